"""From a variance to bounds: Wilson's score interval at the effective sample size.

For a share p with variance v, the effective sample size is n = p(1 - p) / v (Korn and Graubard, 1998), and
s = 1 / n is the effect of one error among those seen. Wilson's (1927) lower bound can be written as

    low = p² / (p + a),  where a = z²s/2 + z·√(v + z²s²/4).

Here a is the amount of further errors at which a score test rejects, if each of them adds s² to the variance.
Those errors may be heavier than any that was seen. So, as Fay and Feuer (1997) do for weighted counts, s is
raised to d, the effect of one unseen error, where that is greater.

For independent rows of equal weight d ≤ s, and this is exactly Wilson's interval. Since a ≥ z²d whatever was
seen, no model gets a higher lower bound than a perfect one. The upper bound is the mirror image, so arrays
here have a first axis of two: the way down, and the way up.

Quantiles are in closed form, because importing SciPy takes longer than a small report does.
"""

from collections.abc import Callable
from math import erfc, sqrt
from statistics import NormalDist

import numpy as np

from fmeasure.core.types import Floats
from fmeasure.measures.counts import ratio_or_zero

FEW_HITS = 10
"""Wilson's lower bound is too high with few hits (Brown, Cai and DasGupta, 2001). With fewer than this many
effective ones beside some errors, the exact bound is used. So for the upper bound and few errors."""

_FAR = 1e200
"""Stands for the distance to an infinite limit, so that no formula needs a case for it."""


def wilson_bounds(
    value: Floats,
    variance: Floats,
    unseen: Floats,
    limits: tuple[Floats | float, Floats | float],
    z: Floats | float,
    rising_share: Callable[[], Floats] | None = None,
    bias: Floats | float = 0.0,
) -> tuple[Floats, Floats]:
    """Bounds for a statistic within some limits, which may be infinite. NaN if nothing could move the value.

    Args:
        unseen: How far one unseen row would lower the statistic, and how far one would raise it.
        rising_share: Gives the share of the variance that is due to the units which raise the statistic. It
            is asked only where counts may be few. For rows of equal weight it is 1 - p, which is the default.
        bias: By how much the value is expected to be too high. That is only an estimate, so it moves one
            bound outwards and leaves the other.

    >>> p = np.array([81 / 263])
    >>> low, high = wilson_bounds(p, p * (1 - p) / 263, np.zeros((2, 1)), (0, 1), 1.959964)
    >>> f"{low[0]:.4f} to {high[0]:.4f}"
    '0.2553 to 0.3662'
    """
    room = np.array([value - limits[0], limits[1] - value]).clip(0, _FAR)
    seen = ratio_or_zero(variance, room).sum(axis=0)
    reach = margin(variance, np.maximum(seen, unseen), z)
    step = reach * ratio_or_zero(room, room + reach)
    # The variance over (p(1 - p))² is that of the log odds: 1 / hits + 1 / errors.
    of_log_odds = seen * ratio_or_zero(1, room).sum(axis=0) * (room > 0).all(axis=0)
    if (of_log_odds > 1 / FEW_HITS).any():
        rising = ratio_or_zero(room[1], room.sum(axis=0)) if rising_share is None else rising_share()
        counts = 1 / np.maximum(of_log_odds * np.array([rising, 1 - rising]), 1e-9)
        step = np.maximum(step, _exact_step(room, counts, z))
    step += np.maximum(np.multiply.outer([1, -1], np.broadcast_to(bias, value.shape)), 0) * (
        1 - ratio_or_zero(step, room)
    )
    known = np.where(((reach > 0) | (room == 0)).all(axis=0), value, np.nan)
    return np.maximum(known - step[0], limits[0]), np.minimum(known + step[1], limits[1])


def _exact_step(room: Floats, counts: Floats, z: Floats | float) -> Floats:
    """How far the exact bound lies from the value where the hits, or the errors, are few; elsewhere 0.

    `counts` are the effective numbers h of hits and e of errors, which may weigh very differently. The odds
    are a ratio of two weighted Poisson counts, whose lower bound is the odds times (e / h) · q / (1 - q), for
    the lower quantile q of Beta(h, e + 1). With equal weights this is Clopper and Pearson's (1934) bound.
    """
    few, step = counts < FEW_HITS - 1e-6, np.zeros(room.shape)
    hits, errors, near, far = counts[few], counts[::-1][few], room[few], room[::-1][few]
    quantile = beta_low(hits, errors + 1, np.broadcast_to(z, few.shape)[few])
    odds_ratio = errors / hits * quantile / (1 - quantile)
    step[few] = near * (1 - odds_ratio) / (1 + odds_ratio * near / far)
    return step


def margin(variance: Floats, size: Floats, z: Floats | float) -> Floats:
    """The distance a at which a score test rejects, if the variance grows by `size` times the distance.

    It solves a² = z²·(variance + size·a).
    """
    half = z * z * size / 2
    return np.asarray(half + np.sqrt(z * z * variance + half * half))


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
