"""The effects of draws on measures of scores. For ROC AUC their variance is DeLong's."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Ints
from fmeasure.core.units import is_ones
from fmeasure.inference.draws import Draws, draws_of, sum_at
from fmeasure.inference.effects import (
    Effects,
    carriers,
    denoised,
    doubt,
    over,
    spread_over,
    thin_share,
    unseen_rows,
)
from fmeasure.inference.shares import typical
from fmeasure.inference.slopes import Ranked, precision_slopes, roc_slopes
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures.pooled import defined_mean
from fmeasure.measures.scores import LOSSES, ScoreStatistic
from fmeasure.measures.views import View

T = TypeVar("T")

_STRAY_ROC, _STRAY_PRECISION = 0.45, 0.9
"""An unseen row is taken to rank at about a random place, where it loses this share of what it could add."""


def is_smooth(statistic: ScoreStatistic) -> bool:
    """Whether slopes tell how a measure varies. Those of calibration are flat or bent at their best value."""
    return statistic.name.startswith("roc_auc") or statistic.name in ("average_precision", *LOSSES)


def score_effects(statistic: ScoreStatistic, evidence: Evidence) -> Effects:
    assert evidence.scored is not None
    draws = draws_of(evidence.scored.units, evidence)
    values, weights = statistic.each(evidence)
    value, weights = defined_mean(values, weights), np.where(values == values, weights, 0)
    shares, values = over(weights, weights.sum(axis=0)), np.nan_to_num(values)
    change, parts = np.zeros(len(draws.n)), []
    for view, own, share in zip(statistic.views, values, shares, strict=True):
        sides = _shared("sides", statistic, evidence, partial(_Sides, view, evidence, draws))
        slope, part = _view_effects(statistic, view, sides, own, evidence)
        slope *= spread_over(sides.group, share)
        if statistic.average == "weighted":  # A row also adds to the weight of its view.
            counted = sides.rows.positives | (statistic.name == "roc_auc_ovo")
            slope += counted * spread_over(sides.group, over(own - value, weights.sum(axis=0)))
        if not is_ones(sides.mass):
            slope *= sides.mass
        if sides.draw is None:
            change += slope
        else:
            np.add.at(change, sides.draw, slope)
        parts.append(part)
    each = _Part(*np.reshape(parts, (len(parts), len(_Part._fields), draws.groups)).swapaxes(0, 1))
    everyone = draws.holding(draws.weight)
    # A mean of several views rests on more draws than each does, but on no more than there are.
    holders, equal = (
        np.minimum(over(1, over(shares * shares, number).sum(axis=0)), most)
        for number, most in zip((each.holders, each.draws), everyone, strict=True)
    )
    fall, rise = ((shares * move).max(axis=0, initial=0) for move in (each.fall, each.rise))
    thin = thin_share(each.positives, np.ones(shares.shape, bool), axis=0) * (statistic.average == "macro")
    columns = value, holders, equal, fall, rise, (shares * each.bias).sum(axis=0), thin
    value, holders, equal, fall, rise, bias, thin = (column[:, None] for column in columns)
    heavy = statistic.name == "log_loss"
    change = blockwise(lambda block: denoised(block, 1.0), change)
    return Effects(draws.group, draws.n, change, value, holders, equal, fall, rise, bias, thin, heavy)


def _shared(name: str, statistic: ScoreStatistic, evidence: Evidence, make: Callable[[], T]) -> T:
    """What both areas of one class need is kept. For many classes, that would take too much memory."""
    return evidence.keep((name, *statistic.views), make) if len(statistic.views) == 1 else make()


class _Part(NamedTuple):
    """What one view gives besides its slopes, for each group. The names are those of `Effects`."""

    holders: Floats
    draws: Floats
    fall: Floats
    rise: Floats
    bias: Floats
    positives: Floats


class _Sides:
    """How the negatives and the positives of a view lie in the draws. Tables have shape (groups, 2)."""

    def __init__(self, view: View, evidence: Evidence, draws: Draws) -> None:
        rows = view.rows(evidence)
        kinds = slice(None) if rows.kinds is None else rows.kinds
        units, size = draws.units, 2 * draws.groups
        self.rows, self.groups = rows, draws.groups
        self.draw: Ints | None = draws.place if rows.kinds is None else draws.of_kinds(rows.kinds)
        self.group, self.mass, self.square = units.group_codes[kinds], draws.mass[kinds], units.square[kinds]
        self.side = rows.positives.astype(np.int64) if draws.groups == 1 else 2 * self.group + rows.positives
        self.weight = np.bincount(self.side, rows.weight, size).reshape(-1, 2) * 1.0
        square = np.bincount(self.side, self.square, size).reshape(-1, 2) if units.weighted else self.weight
        self.row_weight = typical(self.weight, square, 1.0)
        self.equal_rows = self.draws = self.holders = self.weight / self.row_weight
        self.held = self.mass if units.weighted else None
        if draws.place is not None:
            cell = 2 * draws.place[kinds] + rows.positives
            table = np.bincount(cell, self.mass, 2 * len(draws.n)).reshape(-1, 2)
            self.held = table.ravel()[cell]
            self.holders = np.stack([draws.per_group(column > 0) for column in table.T], axis=1)
            self.draws = over(self.weight**2, np.stack([draws.per_group(c, c) for c in table.T], axis=1))

    def levered(self, cells: Floats, ranked: Ranked, power: float) -> Floats:
        """Each entry's slope, times the weight of its side over that left without its draw, to a power."""
        if self.held is None:
            cells = cells * (over(self.weight, self.weight - 1) ** power)[ranked.group]
            return blockwise(cells.take, ranked.cell)
        whole = self.weight.ravel()[self.side]
        return cells.take(ranked.cell) * over(whole, denoised(whole - self.held, whole)) ** power


def _view_effects(
    statistic: ScoreStatistic, view: View, sides: _Sides, value: Floats, evidence: Evidence
) -> tuple[Floats, _Part]:
    """How far a unit of weight in each entry moves the view's value, once its own draw is left out."""
    rows = sides.rows
    bias: Floats = np.zeros(sides.groups)
    if statistic.name in LOSSES:
        apart = LOSSES[statistic.name](rows.positives, rows.scores) - spread_over(sides.group, value)
        slope = over(apart, spread_over(sides.group, sides.weight.sum(axis=1)))
        moves = unseen_rows(value, sides.equal_rows.sum(axis=1), statistic.bounds)
        return slope, _Part(
            sides.holders.max(axis=1), sides.draws.max(axis=1), *moves, bias, sides.holders[:, 1]
        )

    def rank() -> Ranked:
        return Ranked.of(rows.positives, rows.scores, rows.weight, sides.group, sides.groups)

    ranked = _shared("ranked", statistic, evidence, rank)
    if statistic.name == "average_precision":
        cells, bias = precision_slopes(ranked, sides.row_weight[:, 1])
        stray = _STRAY_PRECISION
        power, tables = 1.0, [table[:, 1] for table in (sides.holders, sides.draws, sides.equal_rows)]
    else:
        limit, stray = statistic.at or 1.0, _STRAY_ROC
        # The square root gives DeLong's variance. Clusters need the whole jackknife.
        cells, power = roc_slopes(ranked, limit), 0.5 if evidence.units.cluster is None else 1.0
        tables = [table.min(axis=1) for table in (sides.holders, sides.draws, sides.equal_rows * (limit, 1))]
    holders, draws, equal_rows = tables
    slope = sides.levered(cells, ranked, power)
    # Rows slightly out of place show little of the tail, so it takes four times as many carriers.
    variance = sum_at(sides.group, sides.groups, slope, slope, sides.square)
    fall, rise = (
        stray * doubt(carriers(gap, variance, equal_rows) / 4) * (1 - gap) / (equal_rows + 1)
        for gap in (1 - value, value)
    )
    return slope, _Part(holders, draws, fall, rise, bias, sides.holders[:, 1])
