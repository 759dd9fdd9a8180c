"""From a variance to bounds: Wilson's score interval at the effective sample size.

For a share p with variance v, the effective sample size is n = p(1 - p) / v (Korn and Graubard, 1998), and
s = 1 / n is the effect of one error among those seen. Wilson's (1927) lower bound can be written as

    low = p² / (p + a),  where a = z²s/2 + z·√(v + z²s²/4).

Here a is the amount of further errors at which a score test rejects, if each of them adds s² to the variance.
Those errors may be heavier than any that was seen. So, as Fay and Feuer (1997) do for weighted counts, s is
raised to d, the effect of one unseen error, where that is greater.

For independent rows of equal weight d ≤ s, and this is exactly Wilson's interval. Since a ≥ z²d whatever was
seen, no model gets a higher lower bound than a perfect one. The upper bound is the mirror image.

Quantiles are in closed form, because importing SciPy takes longer than a small report does.
"""

from functools import lru_cache
from math import erfc, sqrt
from statistics import NormalDist

import numpy as np

from fmeasure.core.types import Floats
from fmeasure.measures.counts import ratio_or_zero

FEW_HITS = 10
"""Wilson's lower bound is too high with few hits (Brown, Cai and DasGupta, 2001). With fewer than this many
effective ones beside some errors, Clopper and Pearson's is used. So for the upper bound and few errors."""

_FAR = 1e200


def wilson_bounds(
    value: Floats,
    variance: Floats,
    unseen: Floats,
    limits: tuple[Floats | float, Floats | float],
    z: Floats | float,
    bias: Floats | float = 0.0,
) -> tuple[Floats, Floats]:
    """Bounds for a statistic within some limits, which may be infinite.

    `unseen` is how far one unseen row would lower and raise it, along its first axis. The interval is centred
    on the value less its bias, and widened if need be to hold the value. It is NaN if nothing shows how far
    the value could move.

    >>> p = np.array([81 / 263])
    >>> low, high = wilson_bounds(p, p * (1 - p) / 263, np.zeros((2, 1)), (0, 1), 1.959964)
    >>> f"{low[0]:.4f} to {high[0]:.4f}"
    '0.2553 to 0.3662'
    """

    def distances(point: Floats) -> Floats:
        """To the lower limit and to the upper, along a new first axis."""
        return np.array([point - limits[0], limits[1] - point]).clip(0, _FAR)

    centre, room = value, distances(value)
    seen = np.add.reduce(ratio_or_zero(variance, room))
    reach = margin(variance, np.maximum(seen, unseen), z)
    if isinstance(bias, np.ndarray):
        centre = np.clip(value - bias, *limits)
        room = distances(centre)
    step = reach * ratio_or_zero(room, room + reach)
    few = (room < (FEW_HITS - 1e-6) * seen) & (room[::-1] > 0)
    if few.any():
        size, quantile = (np.broadcast_to(each, few.shape)[few] for each in (seen, z))
        hits, errors = room[few] / size, np.minimum(room[::-1][few], 1e9 * size) / size
        exact = hits - (hits + errors) * beta_low(hits, errors + 1, quantile)
        step[few] = np.maximum(step[few], exact * size)
    known = np.where(((reach > 0) | (room == 0)).all(axis=0), value, np.nan)
    low, high = np.maximum(centre - step[0], limits[0]), np.minimum(centre + step[1], limits[1])
    return np.minimum(low, known), np.maximum(high, known)


def margin(variance: Floats, size: Floats, z: Floats | float) -> Floats:
    """The distance a at which a score test rejects, if the variance grows by `size` times the distance.

    It solves a² = z²·(variance + size·a).
    """
    half = z * z * size / 2
    return np.asarray(half + np.sqrt(z * z * variance + half * half))


@lru_cache(maxsize=8)
def normal_quantile(level: float) -> float:
    """The z for which a standard normal lies within ±z with this probability."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def normal_tail(z: Floats) -> Floats:
    """The probability that a standard normal exceeds z."""
    return np.reshape([erfc(each) / 2 for each in (z.ravel() / sqrt(2)).tolist()], z.shape)


def student_of(z: Floats | float, freedom: Floats) -> Floats:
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
