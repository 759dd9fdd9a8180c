"""How many rows to draw from which strata, so that a measure's interval comes out as narrow as it can.

No truth is known yet, so *working models* guess each cell's chance of each class. A wrong guess costs width
and never coverage, because the interval is later worked out from the labels and the weights alone.

An interval has a variance, which Neyman's allocation minimises by drawing in proportion to the standard
deviation s of a row's effect. It also allows for one unseen error, whose effect is a stratum's weight times
the largest effect r that one of its rows could have. So rows are drawn at the rate

    λ · max(s, κ·r), and at least a fifth of the uniform rate,

where λ spends the budget, and κ is the value with the least expected width.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.types import Bools, Floats, Ints
from fmeasure.inference.wilson import normal_quantile, wilson_bounds
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.measures.statistics import ClassStatistic, PooledStatistic

UNIFORM_SHARE = 0.2
"""Every row has at least this share of its chance under uniform sampling, for other measures' sake."""

_ROWS_PER_BAND, _MOST_BANDS = 20, 12
_KAPPAS = np.geomspace(1e-3, 1, 25)


@dataclass(frozen=True, eq=False)
class Population:
    """Cells of rows, in the order of their part and then of their score.

    Attributes:
        rows: The size of each cell.
        part: Cells of different parts never share a stratum.
        flags: For one or two models, which classes each cell is predicted to have: (models, cells, classes).
        ranking: What orders the cells by how likely each class is, with shape (cells, classes).
        chances: Each cell's mean probability of each class, if the models give any.
        exclusive: Whether a row has exactly one class.
    """

    rows: Ints
    part: Ints
    flags: Bools
    ranking: Floats
    chances: Floats | None
    exclusive: bool


class Goal(NamedTuple):
    """A column of a statistic, or with two models its difference, and the level of its interval."""

    statistic: ClassStatistic | PooledStatistic
    column: int
    level: float


class Allocation(NamedTuple):
    """Each cell's stratum, each stratum's part and number of rows to draw, and the expected width.

    `uniform_width` is that of as many uniform rows. `calibrated` says whether both widths take the scores at
    their word, and not only their order.
    """

    stratum: Ints
    part: Ints
    drawn: Ints
    width: float
    uniform_width: float
    calibrated: bool


class Moments(NamedTuple):
    """The effect of one row on the goal under a working model, for each cell or stratum.

    Attributes:
        value: The goal's value, or None for a difference.
        mean, square: The expected effect, and its expected square.
        fall, rise: The most by which any truth of one row lowers and raises the goal.
    """

    value: float | None
    mean: Floats
    square: Floats
    fall: Floats
    rise: Floats

    @property
    def variance(self) -> Floats:
        return np.maximum(self.square - self.mean**2, 0)

    def pooled(self, stratum: Ints, rows: Ints) -> "Moments":
        """The moments of strata, each of which is a run of cells."""
        starts = np.flatnonzero(np.diff(stratum, prepend=-1))
        mean, square = (np.add.reduceat(rows * x, starts) / np.add.reduceat(rows, starts) for x in self[1:3])
        return Moments(self.value, mean, square, *(np.maximum.reduceat(x, starts) for x in self[3:]))


def allocate(population: Population, goal: Goal, n: int) -> Allocation:
    """Cut the parts into bands of the score, and share out n rows: at least two to a stratum that has two."""
    rows = population.rows
    guesses = [] if population.chances is None else [population.chances]
    guesses.append(np.mean([_by_rank(population, flags) for flags in population.flags], axis=0))
    of_cells = [_moments(population, chances, goal) for chances in guesses]
    planned = _best_shares(of_cells, rows, np.zeros(len(rows)), n, goal)
    # Rows that are drawn only for the sake of an unseen error gain nothing from bands.
    neyman = n * rows * _mean_share([np.sqrt(own.variance) for own in of_cells], rows)
    stratum = _bands(population.part, np.minimum(planned, neyman) + 1e-6 * planned, n)
    sizes, of_strata = np.bincount(stratum, rows), [own.pooled(stratum, rows) for own in of_cells]
    # More than the two rows that a variance needs, so that a sheet which is only partly filled still works.
    least = np.minimum(sizes, np.clip(n // (3 * len(sizes)), 2, 8))
    drawn = _whole_numbers(_best_shares(of_strata, sizes, least, n, goal), n)
    widths = [_widths(own, sizes, drawn[None], goal).item() for own in of_strata]
    # Scores that are all near a half promise so many positives that any sample would do.
    calibrated = len(widths) > 1 and widths[0] > widths[1] / 3
    as_one = of_cells[0 if calibrated else -1].pooled(0 * stratum, rows)
    uniform = _widths(as_one, np.array([rows.sum()]), np.array([[n]]), goal).item()
    part = population.part[np.flatnonzero(np.diff(stratum, prepend=-1))]
    return Allocation(stratum, part, drawn, widths[0 if calibrated else -1], uniform, calibrated)


def _by_rank(population: Population, flags: Bools) -> Floats:
    """A working model that trusts only the order of the scores, and so suits any calibration or none.

    A class has as many true rows as predicted ones, m. The row of rank x·m has it with the chance
    (1 + x²)^(-3/2), whose integral is x / √(1 + x²). Precision and recall are then 0.71.
    """
    rows, chances = population.rows, np.zeros(flags.shape)
    for column, (flagged, ranking) in enumerate(zip(flags.T, population.ranking.T, strict=True)):
        levels = np.unique(-ranking, return_inverse=True)[1]
        tie = np.unique(levels + len(rows) * ~flagged, return_inverse=True)[1]
        sizes, predicted = np.bincount(tie, rows), max(rows[flagged].sum(), 1)
        x = np.append(0, sizes.cumsum()) / predicted
        chances[:, column] = (np.diff(x / np.sqrt(1 + x * x)) * predicted / sizes)[tie]
    if not population.exclusive:
        return chances
    others = chances * ~flags
    others /= np.maximum(others.sum(axis=1, keepdims=True), 1)
    return np.asarray(others + flags * (1 - others.sum(axis=1, keepdims=True)))


def _moments(population: Population, chances: Floats, goal: Goal) -> Moments:
    """Linearise the goal at the expected counts. A row's effect is the sum of one slope for each class."""
    rows, paired = population.rows, len(population.flags) > 1
    if_true, if_false, value = np.zeros(chances.shape), np.zeros(chances.shape), 0.0
    for sign, flags in zip((-1, 1) if paired else (1,), population.flags, strict=True):
        counts = np.array([rows @ (c * f) for f in (flags, ~flags) for c in (chances, 1 - chances)])
        value, (tp, fp, fn, tn) = _slopes(counts, goal)
        if_true += sign * np.where(flags, tp, fn)
        if_false += sign * np.where(flags, fp, tn)
    base, gain = if_false.sum(axis=1), if_true - if_false
    mean = (chances * gain).sum(axis=1)
    if population.exclusive:
        variance, effects = (chances * gain**2).sum(axis=1) - mean**2, base[:, None] + gain
    else:
        variance, effects = (chances * (1 - chances) * gain**2).sum(axis=1), np.hstack([if_true, if_false])
    if paired and not (population.exclusive and chances.shape[1] == 2):
        # Only with two classes do the strata show an interval where the models may disagree.
        effects = np.full((len(rows), 1), np.abs(effects).max())
    fall, rise = (np.maximum(side, 0) for side in (-effects.min(axis=1), effects.max(axis=1)))
    return Moments(None if paired else value, base + mean, variance + (base + mean) ** 2, fall, rise)


def _slopes(counts: Floats, goal: Goal) -> tuple[float, Floats]:
    """The goal's value, and its derivative in the tp, fp, fn and tn of each class."""

    def value(table: Floats) -> Floats:
        return np.asarray(goal.statistic.of(Counts(*table))[..., goal.column], np.float64)

    counts, step = counts + 1e-3, 1e-3
    nudges = step * np.eye(counts.shape[1])
    moved = [value(counts[:, None] + outcome[:, None, None] * nudges) for outcome in np.eye(4)]
    return float(value(counts)), np.nan_to_num((np.array(moved) - value(counts)) / step)


def _best_shares(models: Sequence[Moments], rows: Floats | Ints, least: Floats, n: int, goal: Goal) -> Floats:
    """The rows to draw from each cell or stratum, with the least width on average over the working models."""
    deviation = _mean_share([np.sqrt(own.variance) for own in models], rows)
    reach = _mean_share([np.maximum(own.fall, own.rise) for own in models], rows)
    # With κ at its greatest, every rate follows the reach.
    rates = np.maximum(deviation, _KAPPAS[:, None] * ratio_or_zero(deviation, reach).max() * reach)
    least = np.maximum(least, min(UNIFORM_SHARE * n, n - least.sum()) * rows / rows.sum())
    shares = _spent(rows * (rates + 1e-9 / rows.sum()), least, rows, n)
    widths = np.array([_widths(own, rows, shares, goal) for own in models])
    return np.asarray(shares[ratio_or_zero(widths, widths.min(axis=1, keepdims=True)).sum(axis=0).argmin()])


def _mean_share(values: Sequence[Floats], rows: Floats | Ints) -> Floats:
    """Average a value over the working models, each scaled to add up to 1 over all rows."""
    return np.asarray(np.mean([ratio_or_zero(each, rows @ each) for each in values], axis=0))


def _spent(wishes: Floats, least: Floats, most: Floats | Ints, n: int) -> Floats:
    """Scale each row of wishes so that, within their limits, they add up to n."""
    low, high = np.full((2, len(wishes), 1), [[[-30.0]], [[70.0]]])
    for _ in range(48):
        middle = (low + high) / 2
        over = np.clip(np.exp(middle) * wishes, least, most).sum(axis=1, keepdims=True) > n
        low, high = np.where(over, low, middle), np.where(over, middle, high)
    return np.asarray(np.clip(np.exp(low) * wishes, least, most))


def _widths(moments: Moments, rows: Floats | Ints, drawn: Floats | Ints, goal: Goal) -> Floats:
    """The width of the interval for each row of `drawn`, at the expected variance."""
    weight, z = rows / drawn, normal_quantile(goal.level)
    variance = (weight * rows * moments.variance).sum(axis=1)
    unseen = np.array([(weight * side).max(axis=1) for side in (moments.fall, moments.rise)])
    if moments.value is None:
        return np.asarray(np.minimum(2 * np.sqrt(z * z * variance + z**4 * unseen.max(axis=0) ** 2), 2))
    low, high = wilson_bounds(np.full(len(drawn), moments.value), variance, unseen, goal.statistic.bounds, z)
    return np.nan_to_num(high - low)


def _bands(part: Ints, planned: Floats, n: int) -> Ints:
    """Cut each part into bands that are to give equally many rows."""
    total = np.bincount(part, planned)
    count = np.clip(total // _ROWS_PER_BAND, 1, _MOST_BANDS if 4 * len(total) <= n else 1).astype(np.int64)
    before = planned.cumsum() - planned / 2 - (total.cumsum() - total)[part]
    band = np.clip(before / total[part] * count[part], 0, count[part] - 1).astype(np.int64)
    return np.unique(part * _MOST_BANDS + band, return_inverse=True)[1]


def _whole_numbers(shares: Floats, n: int) -> Ints:
    """Round to a total of n by largest remainders."""
    whole: Ints = np.floor(shares + 1e-9).astype(np.int64)
    whole[np.argsort(whole - shares, kind="stable")[: n - whole.sum()]] += 1
    return whole
