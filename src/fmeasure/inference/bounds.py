"""From the effects of draws to bounds.

Each bound is a quantile of the beta distribution that fits the sample with one more bad, or good, draw. For a
plain proportion that is close to Clopper and Pearson's interval. The constants were set on the development
scenarios of studies/coverage.py; a change to any needs that study again.
"""

import numpy as np

from fmeasure.core.types import Floats
from fmeasure.inference.effects import Effects, carriers, doubt, over
from fmeasure.inference.quantiles import beta_low, normal_quantile, student_of

Limits = tuple[float, float]

_UNSEEN_ROW = 0.7
"""How much of an unseen row's effect counts once the sample has many like it. Until then, all of it does."""
_UNSEEN_PAIR = 0.5
"""The same for a difference."""
_SKEW = 1.1
_HEAVY_SKEW = 1.5
"""The extra draw is at least this many times the third moment over the second. Samples understate a tail."""
_BIAS_ERROR = 0.25
"""The standard error of a correction for bias, as a share of it."""


def value_bounds(effects: Effects, limits: Limits, level: float) -> tuple[Floats, Floats]:
    """Bounds for one model's value. Both are NaN if nothing shows how far it could move."""
    if limits[1] == np.inf:
        return _bounds(effects, _UNSEEN_ROW * effects.fall, effects.rise, limits, level)
    below, above = effects.value - limits[0], limits[1] - effects.value
    moves = []
    for row, held, room in ((effects.fall, above, below), (effects.rise, below, above)):
        # Where few draws hold the errors, the next may be wrong throughout. So for hits, and where none vary.
        unsure = doubt(carriers(held, effects.variance, effects.draws) * (effects.variance > 0))
        moves.append(_extra(row, room / (effects.draws + 1), unsure, _UNSEEN_ROW))
    return _bounds(effects, moves[0], moves[1], limits, level)


def difference_bounds(effects: Effects, limits: Limits, level: float) -> tuple[Floats, Floats]:
    """Bounds for the difference between two values that lie within these limits."""
    span, unsure = limits[1] - limits[0], doubt(effects.movers)
    whole = (span if span < np.inf else 0) / (effects.draws + 1)
    fall, rise = (_extra(row, whole, unsure, _UNSEEN_PAIR) for row in (effects.fall, effects.rise))
    # Both models lack the same classes, so only a share of the difference is in doubt.
    return _bounds(effects, fall, rise, (-span, span), level, effects.thin * effects.value)


def _extra(row: Floats, draw: Floats, unsure: Floats, least: float) -> Floats:
    """The effect of the extra draw, from that of one row and that of a whole draw at the limit."""
    return (least + (1 - least) * unsure) * np.maximum(row, unsure * draw)


def _bounds(
    effects: Effects,
    fall: Floats,
    rise: Floats,
    limits: Limits,
    level: float,
    more_bias: Floats | float = 0.0,
) -> tuple[Floats, Floats]:
    value, (variance, third, _) = effects.value, effects.moments
    skew = (_HEAVY_SKEW if effects.heavy else _SKEW) * over(third, variance)
    fall, rise = np.maximum(fall, -skew), np.maximum(rise, skew)
    variance = variance + _BIAS_ERROR**2 * (np.square(effects.bias) + np.square(more_bias))
    quantile = student_of(normal_quantile(level), effects.freedom)
    # A beta distribution with one far limit is a gamma distribution, and with two a normal one.
    far = 1e3 * (np.abs(value) + np.sqrt(variance) + fall + rise)
    least, most = (np.sign(limit) * far if np.isinf(limit) else np.full_like(far, limit) for limit in limits)
    centre = np.clip(value - effects.bias, least, most)
    low = least + _above_limit(centre - fall - least, variance + fall * fall, most - least, quantile)
    high = most - _above_limit(most - centre - rise, variance + rise * rise, most - least, quantile)
    known = ((variance + fall > 0) | (value <= limits[0])) & ((variance + rise > 0) | (value >= limits[1]))
    return np.where(known, np.minimum(low, value), np.nan), np.where(known, np.maximum(high, value), np.nan)


def _above_limit(mean: Floats, variance: Floats, span: Floats, z: Floats) -> Floats:
    """The lower quantile of the beta distribution from 0 to `span` that has this mean and variance."""
    spread = over(np.sqrt(variance), span)
    # Any nearer the top, nearly all of the distribution would lie at the top, whatever its variance.
    share = np.clip(over(mean, span), 0, np.maximum(1 - 0.75 * spread, 0))
    trials = over(share * (1 - share), spread * spread)
    return span * beta_low(share * trials, np.maximum((1 - share) * trials, 0.5), z)
