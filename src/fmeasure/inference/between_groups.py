"""Groups against each other: the gap between the extremes, and the periods that differ from earlier ones.

Both are built from each group's own interval, by Newcombe's (1998) square-and-add. So they hold for every
measure and sampling design that has intervals, and for a saved report.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np

from fmeasure.core.estimate import Interval
from fmeasure.core.types import Floats, Ints
from fmeasure.inference.wilson import normal_quantile

_MOST_PAIRED = 1000
"""With more groups than this, margins are added and not squared, which needs no look at each pair."""


@dataclass(frozen=True, eq=False)
class GroupFigures:
    """One measure in each group.

    Attributes:
        value, low, high: The estimates, with NaN for what is undefined or withheld.
        level: The level of each interval by itself.
        bounds: The range that the measure never leaves.
        independent: Whether the groups were sampled apart. With clusters, one may reach into several groups.
    """

    value: Floats
    low: Floats
    high: Floats
    level: float
    bounds: tuple[float, float]
    independent: bool

    @classmethod
    def of(
        cls,
        figures: Sequence[Sequence[float | None]],
        level: float,
        bounds: tuple[float, float],
        clusters: bool,
    ) -> "GroupFigures":
        """From a value, a lower bound and an upper bound for each group."""
        value, low, high = np.array(figures, dtype=np.float64).reshape(-1, 3).T
        return cls(value, np.minimum(low, value), np.maximum(high, value), level, bounds, not clusters)

    def simultaneous(self, comparisons: int) -> "GroupFigures":
        """The intervals at Bonferroni's level for so many comparisons."""
        level = 1 - (1 - self.level) / max(comparisons, 1)
        factor = normal_quantile(level) / normal_quantile(self.level)
        return replace(self, low=self._moved(self.low, factor), high=self._moved(self.high, factor))

    def _moved(self, bound: Floats, factor: float) -> Floats:
        """Where a bound lies if z is multiplied by a factor.

        A bound b of a share p is moved as Wilson's is. It solves (b - p)² = c b (1 - b), where c = z² / n.
        """
        start, width = self.bounds[0], self.bounds[1] - self.bounds[0]
        if not isfinite(width):
            return self.value + (bound - self.value) * factor
        p, b = (self.value - start) / width, (bound - start) / width
        with np.errstate(divide="ignore", invalid="ignore"):
            c = (factor * (b - p)) ** 2 / (b * (1 - b))
            moved = (p + c / 2 + np.sign(b - p) * np.sqrt(c * p * (1 - p) + c**2 / 4)) / (1 + c)
        return np.where((b > 0) & (b < 1), start + width * moved, bound)


def gap_interval(groups: GroupFigures) -> Interval:
    """Bounds for the largest true value less the smallest.

    Among many equal groups some pair differs by chance, so the lower bound holds for all pairs at once. The
    upper bound needs no such correction: it is at least that of the one pair which is truly farthest apart.
    """
    size, value = len(groups.value), groups.value
    wide = groups.simultaneous(size * (size - 1) // 2)
    if groups.independent and size <= _MOST_PAIRED:
        apart, pairs = value[:, None] - value, ~np.eye(size, dtype=bool)
        low = (apart - np.hypot((value - wide.low)[:, None], wide.high - value))[pairs].max()
        high = (apart + np.hypot((groups.high - value)[:, None], value - groups.low))[pairs].max()
    else:
        low, high = wide.low.max() - wide.high.min(), _farthest(groups.high, groups.low)
    widest = groups.bounds[1] - groups.bounds[0]
    return Interval(float(np.maximum(low, 0)), float(np.minimum(high, widest)), "simultaneous")


def _farthest(high: Floats, low: Floats) -> float:
    """The largest distance from one group's lower bound up to another group's upper bound."""
    highest, lowest = np.argsort(-high)[:2], np.argsort(low)[:2]
    return float(max(high[top] - low[bottom] for top in highest for bottom in lowest if top != bottom))


def shifts(periods: GroupFigures, rows: Ints) -> Ints:
    """For periods in order: 1 where one is surely above the mean of the earlier ones, -1 if below, else 0.

    Earlier periods weigh by their rows. Those without an interval are left out. Where nothing ever changes,
    the chance that any period is marked is at most 1 - level.
    """
    known = np.flatnonzero(~np.isnan(periods.low + periods.high) & (rows > 0))
    wide, weight = periods.simultaneous(len(known) - 1), rows[known]
    value, before = wide.value[known], weight.cumsum()[:-1]
    down, up = value - wide.low[known], wide.high[known] - value
    power = 2 if periods.independent else 1

    def margin(own: Floats, earlier: Floats) -> Floats:
        of_mean = ((weight * earlier) ** power).cumsum()[:-1] / before.astype(np.float64) ** power
        combined: Floats = (own[1:] ** power + of_mean) ** (1 / power)
        return combined

    change = value[1:] - (weight * value).cumsum()[:-1] / before
    found = np.zeros(len(rows), dtype=np.int64)
    found[known[1:]] = 1 * (change > margin(down, up) + 1e-12) - (-change > margin(up, down) + 1e-12)
    return found
