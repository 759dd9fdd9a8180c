"""The effects of draws on measures of scores. For ROC AUC their variance is DeLong's."""

from dataclasses import replace

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Ints
from fmeasure.inference.draws import Draws, draws_of, sum_at
from fmeasure.inference.effects import Effects, denoised, over, unseen_rows
from fmeasure.inference.shares import typical
from fmeasure.inference.slopes import Ranked, precision_slopes, roc_slopes
from fmeasure.measures import calibration
from fmeasure.measures.scores import ScoreStatistic, mean_of_views
from fmeasure.measures.views import BinaryRows, View

BIASED = ("ece", "miscalibration", "discrimination")
"""Chance alone raises these by an amount that the sample does not tell, so no interval around them covers."""

_LOSSES = {"brier": calibration.squared_error, "log_loss": calibration.surprise}


def score_effects(statistic: ScoreStatistic, evidence: Evidence) -> Effects:
    assert evidence.scored is not None
    draws = draws_of(evidence.scored.units, evidence)
    values, weights = statistic.each(evidence)
    value = mean_of_views(values, weights)
    weights = np.where(values == values, weights, 0)
    shares, values = over(weights, weights.sum(axis=0)), np.nan_to_num(values)
    change = np.zeros(len(draws.n))
    bias, fall, rise, scarce, few = np.zeros((5, draws.groups))
    for view, own, share in zip(statistic.views, values, shares, strict=True):
        rows = view.rows(evidence)
        sides = _Sides(rows, draws)
        slope, own_bias, equal_rows = _slopes(statistic, view, rows, sides, own, evidence)
        slope = slope * sides.leverage * sides.of_group(share)
        if statistic.average == "weighted":
            counted = rows.positives | (statistic.name == "roc_auc_ovo")
            slope += counted * sides.of_group(over(own - value, weights.sum(axis=0)))
        if sides.draw is None:
            change += slope * sides.mass
        else:
            np.add.at(change, sides.draw, slope * sides.mass)
        down, up = unseen_rows(own, equal_rows, statistic.bounds)
        bias += share * own_bias
        fall, rise = np.maximum(fall, share * down), np.maximum(rise, share * up)
        scarce += over(share * share, sides.draws.min(axis=1) if _is_roc(statistic) else sides.draws[:, 1])
        few += over(share * share, sides.holders.min(axis=1) if _is_roc(statistic) else sides.holders[:, 1])
    everyone = over(draws.per_group(draws.weight) ** 2, draws.per_group(draws.weight**2))
    holders, equal = (
        np.minimum(over(1, few), draws.per_group(np.ones(1))),
        np.minimum(over(1, scarce), everyone),
    )
    if statistic.name == "uncertainty":
        # At a prevalence of one half the slope is 0, and all the error lies in the curvature.
        holders, equal = draws.per_group(np.ones(1)), everyone
        fall = rise = np.maximum(1 - 2 * value, 0) / (everyone + 1)
    columns = (array[:, None] for array in (value, holders, equal, fall, rise, bias))
    return Effects(draws.group, draws.n, denoised(change, 1.0), *columns)


class _Sides:
    """How the negatives and the positives of a view lie in the draws. Tables have shape (groups, 2)."""

    def __init__(self, rows: BinaryRows, draws: Draws) -> None:
        kinds = slice(None) if rows.kinds is None else rows.kinds
        units, size = draws.units, 2 * draws.groups
        self.draw = draws.place if rows.kinds is None else draws.of_kinds(rows.kinds)
        self.group, self.groups, self.mass = units.group_codes[kinds], draws.groups, draws.mass[kinds]
        side = 2 * self.group + rows.positives
        self.weight = np.bincount(side, rows.weight, size).reshape(-1, 2) * 1.0
        square = (
            np.bincount(side, units.square[kinds], size).reshape(-1, 2) if units.weighted else self.weight
        )
        self.row_weight = typical(self.weight, square, 1.0)
        self.rows = self.draws = self.holders = self.weight / self.row_weight
        held = self.mass
        if draws.place is not None:
            cell = 2 * self.draw + rows.positives
            table = np.bincount(cell, self.mass, 2 * len(draws.n)).reshape(-1, 2)
            held = table.ravel()[cell]
            self.holders = np.stack([draws.per_group(column > 0) for column in table.T], axis=1)
            self.draws = over(self.weight**2, np.stack([draws.per_group(c * c) for c in table.T], axis=1))
        # A draw pulls the value towards itself, which hides some of its own distance from it.
        whole = self.weight.ravel()[side]
        self.leverage = np.sqrt(over(whole, denoised(whole - held, whole)))

    def of_group(self, values: Floats) -> Floats:
        return values if self.groups == 1 else values[self.group]


def _is_roc(statistic: ScoreStatistic) -> bool:
    return statistic.name.startswith("roc_auc")


def _slopes(
    statistic: ScoreStatistic, view: View, rows: BinaryRows, sides: _Sides, value: Floats, evidence: Evidence
) -> tuple[Floats, Floats | float, Floats]:
    """The slope for each entry of a view, the bias of its value, and the equal rows that this is a mean of."""
    whole = sides.weight.sum(axis=1)
    if statistic.name in _LOSSES:
        apart = _LOSSES[statistic.name](rows.positives, rows.scores) - sides.of_group(value)
        return over(apart, sides.of_group(whole)), 0.0, sides.rows.sum(axis=1)
    if statistic.name == "uncertainty":
        prevalence = sides.of_group(over(sides.weight[:, 1], whole))
        return over((1 - 2 * prevalence) * (rows.positives - prevalence), sides.of_group(whole)), 0.0, whole

    def rank() -> Ranked:
        return Ranked.of(rows.positives, rows.scores, rows.weight, sides.group, sides.groups)

    ranked = evidence.keep(("ranked", view), rank) if len(statistic.views) == 1 else rank()
    if _is_roc(statistic):
        limit = statistic.at or 1.0
        slopes, equal = roc_slopes(ranked, limit), (sides.rows * (limit, 1)).min(axis=1)
    else:
        slopes, equal = precision_slopes(ranked, sides.row_weight[:, 1]), sides.rows[:, 1]
    return slopes.cells.ravel()[ranked.cell], slopes.bias, equal
