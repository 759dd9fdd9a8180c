"""How far each draw moves a statistic, and the bounds that follow from that."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.inference.draws import sum_at
from fmeasure.inference.quantiles import beta_low, normal_quantile, student_of

ROUNDING = 1e-13
"""A change this small beside its statistic is no change."""

P = dict(skew=1.0, df=3.0, bias=0.25, few=3.0, kappa=1.0, pk=0.5, open=1.5)


@dataclass(frozen=True, eq=False)
class Effects:
    """`n[i]` draws each add `change[i]` to the value in `slot[i]`. The rest have shape (groups, columns).

    The squares of the changes add up to the variance. `holders` is the number of draws that hold the rows
    that matter, and `draws` the number of equal ones that they are worth. A small sample often lacks a rare
    kind of row altogether, so `fall` and `rise` say how far one such row could move the value.
    """

    slot: Ints
    n: Numbers
    change: Floats
    value: Floats
    holders: Floats
    draws: Floats
    fall: Floats
    rise: Floats
    bias: Floats | float = 0.0

    def total(self, values: Floats) -> Floats:
        return sum_at(self.slot, self.n * values, self.value.size).reshape(self.value.shape)

    @cached_property
    def moments(self) -> tuple[Floats, Floats, Floats]:
        """The sums of the changes to the powers 2, 3 and 4."""
        square = self.change * self.change
        return self.total(square), self.total(square * self.change), self.total(square * square)

    @property
    def variance(self) -> Floats:
        return self.moments[0]

    @property
    def freedom(self) -> Floats:
        """Degrees of freedom. They are fewer where a few draws make most of the variance."""
        variance, _, fourth = self.moments
        return np.maximum(np.minimum(self.draws - 1, P["df"] * over(variance * variance, fourth)), 3)

    def times(self, scale: Floats) -> "Effects":
        value, fall, rise = self.value * scale, self.fall * scale, self.rise * scale
        return replace(self, change=self.change * scale.ravel()[self.slot], value=value, fall=fall, rise=rise)

    def minus(self, old: "Effects") -> "Effects":
        """The effects on a difference. Both have the same draws in the same order."""
        change = self.change - old.change
        return Effects(
            self.slot,
            self.n,
            denoised(change, np.abs(self.change)),
            self.value - old.value,
            np.minimum(self.holders, old.holders),
            np.minimum(self.draws, old.draws),
            np.maximum(self.fall, old.rise) + np.minimum(self.rise, old.fall),
            np.maximum(self.rise, old.fall) + np.minimum(self.fall, old.rise),
            self.bias - old.bias,
        )


def over(part: Numbers | float, whole: Numbers) -> Floats:
    """part / whole, and 0 where the whole is not positive."""
    return np.asarray(part / np.where(whole > 0, whole, np.inf))


def denoised(change: Floats, scale: Floats | float) -> Floats:
    """Zero in place of rounding residues, and of the changes that leave nothing to score."""
    return np.where(np.abs(change) > ROUNDING * scale, change, 0)


def doubt(seen: Floats) -> Floats:
    """From 1 when none of something was seen, to 0 when enough was seen for the sample to speak for itself."""
    return np.exp(-np.square(seen / P["few"]))


def unseen_rows(value: Floats, rows: Floats, limits: tuple[float, float]) -> tuple[Floats, Floats]:
    """How far one more row could lower and raise a mean whose rows add up to only a few at that extreme."""
    low, high = limits
    if high == np.inf:
        return over(value - low, rows + 1), np.zeros_like(value)
    below, above = value - low, high - value
    scale = rows / (high - low)
    return doubt(above * scale) * below / (rows + 1), doubt(below * scale) * above / (rows + 1)


def value_bounds(
    effects: Effects, limits: tuple[float, Floats | float], level: float
) -> tuple[Floats, Floats]:
    """Bounds for one model's value."""
    below, above = effects.value - limits[0], np.where(np.isinf(limits[1]), 0, limits[1] - effects.value)
    # Where few draws hold the errors, the next may be wrong throughout. So for hits.
    fall, rise = (
        np.maximum(row, doubt(_carriers(held, effects)) * room / (effects.draws + 1))
        for row, held, room in ((effects.fall, above, below), (effects.rise, below, above))
    )
    fall = np.where(np.isinf(limits[1]), effects.fall, fall)
    return _bounds(effects, fall, rise, limits, level)


def difference_bounds(effects: Effects, span: float, level: float) -> tuple[Floats, Floats]:
    """Bounds for a difference between values whose range has this length."""
    unsure = doubt(over(effects.total(np.abs(effects.change)) ** 2, effects.variance))
    whole = unsure * (span if span < np.inf else 0) / (effects.draws + 1)
    part = P["pk"] + (1 - P["pk"]) * unsure
    fall, rise = (np.maximum(part * row, whole) for row in (effects.fall, effects.rise))
    return _bounds(effects, fall, rise, (-span, span), level)


def _carriers(gap: Floats, effects: Effects) -> Floats:
    """The number of equal draws that would make up the gap between a value and its limit."""
    return over(gap * gap, effects.variance + over(gap * gap, effects.draws))


def _bounds(
    effects: Effects, fall: Floats, rise: Floats, limits: tuple[float, Floats | float], level: float
) -> tuple[Floats, Floats]:
    """Each bound is a quantile of the beta distribution that fits the sample with one more bad, or good, draw.

    For a plain proportion that is close to Clopper and Pearson's interval. Both are NaN if nothing shows how
    far the value could move.
    """
    value, (variance, third, _) = effects.value, effects.moments
    skew = (P["open"] if np.isinf(limits[1]).all() else P["skew"]) * over(third, variance)
    fall, rise = np.maximum(fall, -skew), np.maximum(rise, skew)
    variance = variance + np.square(P["bias"] * effects.bias)
    quantile = student_of(normal_quantile(level), effects.freedom)
    # A beta distribution with a far limit is a gamma distribution, and with two a normal one.
    far = 1e4 * (np.abs(value) + np.sqrt(variance) + fall + rise)
    least, most = np.maximum(limits[0], -far), np.where(np.isinf(limits[1]), far, limits[1])
    centre = np.clip(value - effects.bias, least, most)
    low = least + _above_limit(centre - fall - least, variance + fall * fall, most - least, quantile)
    high = most - _above_limit(most - centre - rise, variance + rise * rise, most - least, quantile)
    known = ((variance + fall > 0) | (value <= limits[0])) & ((variance + rise > 0) | (value >= limits[1]))
    return np.where(known, np.minimum(low, value), np.nan), np.where(known, np.maximum(high, value), np.nan)


def _above_limit(mean: Floats, variance: Floats, span: Floats, z: Floats) -> Floats:
    """The lower quantile of the beta distribution from 0 to `span` that has this mean and variance."""
    spread = over(np.sqrt(variance), span)
    share = np.clip(over(mean, span), 0, np.maximum(1 - 0.75 * spread, 0))
    trials = over(share * (1 - share), spread * spread)
    return span * beta_low(share * trials, np.maximum((1 - share) * trials, 0.5), z)
