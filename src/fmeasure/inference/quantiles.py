"""Quantiles in closed form, because importing SciPy takes longer than a small report does."""

from functools import lru_cache
from math import erfc, sqrt
from statistics import NormalDist

import numpy as np

from fmeasure.core.types import Floats


@lru_cache(maxsize=8)
def normal_quantile(level: float) -> float:
    """The z for which a standard normal lies within ±z with this probability."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def normal_tail(z: Floats) -> Floats:
    """The probability that a standard normal exceeds z."""
    return np.reshape([erfc(each) / 2 for each in (z.ravel() / sqrt(2)).tolist()], z.shape)


def student_of(z: float, freedom: Floats) -> Floats:
    """The quantile of Student's t that matches a normal one (Gaver and Kafadar), for 3 or more degrees."""
    return np.sqrt(freedom * np.expm1(z * z * (freedom - 1.5) / (freedom - 1) ** 2))


def normal_of(t: Floats, freedom: Floats) -> Floats:
    """The inverse of `student_of`."""
    return np.sqrt(np.log1p(t * t / freedom) * (freedom - 1) ** 2 / (freedom - 1.5))


def beta_low(a: Floats, b: Floats, z: Floats | float) -> Floats:
    """The quantile of Beta(a, b) that matches the normal -z, by Paulson's cube roots. b is at least 1/2.

    Where a is small it errs towards 0.
    """
    of_a, of_b = 1 / (9 * np.maximum(a, 1 / 9)), 1 / (9 * b)
    room = np.maximum((1 - of_a) ** 2 - z * z * of_a, 0)
    root = room / ((1 - of_a) * (1 - of_b) + z * np.sqrt(of_a * (1 - of_b) ** 2 + of_b * room))
    scaled = a * root * root * root
    low: Floats = scaled / (scaled + b)
    return low
