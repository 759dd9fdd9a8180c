"""How far each draw moves a statistic."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.inference.draws import sum_at
from fmeasure.kernels.runtime import blockwise

ROUNDING = 1e-13
"""A change this small beside its statistic is no change."""


@dataclass(frozen=True, eq=False)
class Effects:
    """`n[i]` draws each add `change[i]` to the value in `slot[i]`. The rest have shape (groups, columns).

    The squares of the changes add up to the variance. `holders` is the number of draws that hold the rows
    that matter, and `draws` the number of equal ones that they are worth. A small sample often lacks a rare
    kind of row altogether, so `fall` and `rise` say how far one such row could move the value. `thin` is the
    share of classes that were barely seen, and `heavy` says that nothing limits what one row may add.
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
    thin: Floats | float = 0.0
    heavy: bool = False

    def total(self, *factors: Numbers) -> Floats:
        """Sum a product of values of one draw over all draws of each slot."""
        return sum_at(self.slot, self.value.size, self.n, *factors).reshape(self.value.shape)

    @cached_property
    def moments(self) -> tuple[Floats, Floats, Floats]:
        """The sums of the changes to the powers 2, 3 and 4."""
        square = self.change * self.change
        return self.total(square), self.total(square, self.change), self.total(square, square)

    @property
    def variance(self) -> Floats:
        return self.moments[0]

    @property
    def freedom(self) -> Floats:
        """Degrees of freedom: fewer where draws differ in size, or a few make most of the variance."""
        variance, _, fourth = self.moments
        by_size = np.maximum(over(self.draws**2, self.holders) - 1, 10)
        by_variance = 12 * over(variance * variance, fourth)
        return np.maximum(np.minimum(np.minimum(by_size, by_variance), self.draws - 1), 3)

    @cached_property
    def movers(self) -> Floats:
        """The number of equal draws that would move the value as much."""
        return over(self.total(np.abs(self.change)) ** 2, self.variance)

    def minus(self, old: "Effects") -> "Effects":
        """The effects on a difference. Both have the same draws in the same order."""
        return Effects(
            self.slot,
            self.n,
            blockwise(lambda ours, theirs: denoised(ours - theirs, np.abs(ours)), self.change, old.change),
            self.value - old.value,
            np.minimum(self.holders, old.holders),
            np.minimum(self.draws, old.draws),
            np.maximum(self.fall, old.rise) + np.minimum(self.rise, old.fall),
            np.maximum(self.rise, old.fall) + np.minimum(self.fall, old.rise),
            self.bias - old.bias,
            np.maximum(self.thin, old.thin),
            self.heavy,
        )


def spread_over(slot: Ints, table: Numbers) -> Numbers:
    """A table's value for each slot, or one that broadcasts to them."""
    return table.ravel() if table.size == 1 else table.ravel()[slot]


def over(part: Numbers | float, whole: Numbers) -> Floats:
    """part / whole, and 0 where the whole is not positive."""
    return np.asarray(part / np.where(whole > 0, whole, np.inf))


def denoised(change: Floats, scale: Floats | float) -> Floats:
    """Zero in place of rounding residues, and of the changes that leave nothing to score."""
    return np.where(np.abs(change) > ROUNDING * scale, change, 0)


def doubt(seen: Floats) -> Floats:
    """From 1 when none of something was seen, to nearly 0 at five, when the sample speaks for itself."""
    return np.exp(-np.square(np.minimum(seen, 50) / 2.5))


def carriers(gap: Floats, variance: Floats, draws: Floats) -> Floats:
    """The number of equal draws that would make up the gap between a value and its limit."""
    return over(gap * gap, variance + over(gap * gap, draws))


def thin_share(true_rows: Floats, present: Bools, axis: int) -> Floats:
    """The share of classes with at most one true row. As Good and Turing saw, it tells how many have none.

    A handful of such classes does not make a long tail.
    """
    thin = (present & (true_rows < 1.5)).sum(axis=axis)
    return over(thin * (thin >= 4), present.sum(axis=axis))


def unseen_rows(value: Floats, rows: Floats, limits: tuple[float, float]) -> tuple[Floats, Floats]:
    """How far one more row could lower and raise a mean, if its rows add up to only a few at that extreme."""
    low, high = limits
    if high == np.inf:
        # A log loss of x is a probability of about 1 - x, and such a row costs -log(x) when it is wrong.
        surprise = -np.log(np.clip(value, 1e-16, 1 / np.e))
        return value / (rows + 1), doubt(value * rows / surprise) * surprise / (rows + 1)
    below, above = value - low, high - value
    scale = rows / (high - low)
    return doubt(above * scale) * below / (rows + 1), doubt(below * scale) * above / (rows + 1)
