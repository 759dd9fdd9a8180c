"""The influence of sampling units on a measure of scores.

A row's effect is its weight times the measure's derivative in that weight, which the catalogue supplies. For
ROC AUC the variance of those effects is that of DeLong, DeLong and Clarke-Pearson (1988).
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.scored_items import NEVER
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.core.units import is_ones
from fmeasure.inference.design import Design, at_slots, denoised
from fmeasure.inference.influence import Effects, Influence, Support, share_of_rare_classes
from fmeasure.inference.unseen import unseen_unit, unseen_weights
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures.calibration import Loss
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.measures.slopes import Runs, Slopes
from fmeasure.measures.statistics import ScoreStatistic
from fmeasure.measures.views import View

T = TypeVar("T")


class _OfView(NamedTuple):
    """What one view gives besides its rows' slopes, for each group. `Influence` explains the names."""

    units: Floats
    effective: Floats
    fall: Floats
    rise: Floats
    bias: Floats
    positives: Floats


class _TwoClasses:
    """How the negatives and the positives of a view lie in the design. Tables have shape (groups, 2).

    Attributes:
        side: For each row, its place in a flattened table.
        weight: The weight of the negatives and of the positives.
        support: The sampling units that hold each.
        own: With clusters, the weight that each row's cluster has on the row's side.
    """

    def __init__(self, view: View, evidence: Evidence, design: Design) -> None:
        self.rows = rows = view.rows(evidence)
        self.kinds = kinds = slice(None) if rows.kinds is None else rows.kinds
        units, size = design.units, 2 * design.groups
        self.design, self.group = design, units.group_codes[kinds]
        self.sampling_unit: Ints | None = (
            design.cluster_of_kind if rows.kinds is None else design.sampling_unit_of(rows.kinds)
        )
        self.side = rows.positives.view(np.int8) if design.groups == 1 else 2 * self.group + rows.positives
        self.square = units.square[kinds] if units.weighted else None
        self.weight = np.array([tally.totals[::-1] for tally in view.tallies(evidence)], np.float64)
        square = (
            self.weight if self.square is None else np.bincount(self.side, self.square, size).reshape(-1, 2)
        )
        self.support = Support(*[ratio_or_zero(self.weight**2, square)] * 2)
        self.own: Numbers | None = None
        if design.cluster_of_kind is not None:
            place = 2 * design.cluster_of_kind[kinds] + rows.positives
            table = np.bincount(place, design.unit_weight[kinds], 2 * len(design.n)).reshape(-1, 2)
            self.own = table.ravel()[place]
            self.support = Support(
                *np.stack([Support.of(design.per_group, x, design) for x in table.T], axis=-1)
            )


def score_influence(statistic: ScoreStatistic, evidence: Evidence) -> Influence | None:
    """The influence on a mean over views; or None for a measure without an influence function."""
    return _shared(statistic, statistic, evidence, partial(_influence, statistic, evidence))


def _influence(statistic: ScoreStatistic, evidence: Evidence) -> Influence | None:
    formula, design = statistic.formula, Design.of(evidence.scored_units, evidence)
    if formula.loss is not None:
        of_view = partial(_loss_slopes, formula.loss)
    elif formula.slopes is not None:
        of_view = partial(_rank_slopes, formula.slopes)
    else:
        return None
    values, weights = statistic.each(evidence)
    value, weights = statistic.values(evidence)[:, 0], np.where(values == values, weights, 0)
    shares, values = ratio_or_zero(weights, weights.sum(axis=0)), np.nan_to_num(values)
    effect, parts = np.zeros(len(design.n)), []
    for view, own, share in zip(statistic.views, values, shares, strict=True):
        classes = _shared("two classes", statistic, evidence, partial(_TwoClasses, view, evidence, design))
        slope, part = of_view(statistic, classes, own, evidence)
        slope *= at_slots(classes.group, share)
        if statistic.average == "weighted":  # A row also adds to the weight of its view.
            counted = classes.rows.positives | formula.of_pairs
            slope += counted * at_slots(classes.group, ratio_or_zero(own - value, weights.sum(axis=0)))
        if not is_ones(weight := design.unit_weight[classes.kinds]):
            slope *= weight
        if classes.sampling_unit is None:
            effect += slope
        else:
            np.add.at(effect, classes.sampling_unit, slope)
        parts.append(part)
    each = _OfView(*np.reshape(parts, (len(parts), len(_OfView._fields), design.groups)).swapaxes(0, 1))
    # A mean of several views rests on more units than each does, but on no more than there are.
    combined = (ratio_or_zero(1, ratio_or_zero(shares * shares, n).sum(axis=0))[:, None] for n in each[:2])
    support = Support(*combined).at_most(Support.of(design.column_per_group, design.weight, design))
    fall, rise = ((shares * move).max(axis=0, initial=0)[:, None] for move in (each.fall, each.rise))
    rare = share_of_rare_classes(each.positives, np.ones(shares.shape, bool), axis=0)
    return Influence(
        value[:, None],
        Effects.of_units(design, blockwise(lambda block: denoised(block, 1.0), effect)),
        support,
        fall,
        rise,
        (shares * each.bias).sum(axis=0)[:, None],
        rare[:, None] * (statistic.average == "macro"),
        statistic.bounds if design.clustered and statistic.bounds[1] < np.inf else None,
        graded=True,
    )


def _shared(name: Hashable, statistic: ScoreStatistic, evidence: Evidence, make: Callable[[], T]) -> T:
    """Keep what is needed again, as by both areas of one class. For many classes, that is too large."""
    return evidence.keep((name, *statistic.views), make) if len(statistic.views) == 1 else make()


def _loss_slopes(
    loss: Loss, statistic: ScoreStatistic, classes: _TwoClasses, value: Floats, evidence: Evidence
) -> tuple[Floats, _OfView]:
    """A mean loss has the derivative (loss - mean) / Σw. An unseen error is a row with the other truth."""
    rows, weight = classes.rows, classes.weight.sum(axis=1)
    apart = loss(rows.positives, rows.scores) - at_slots(classes.group, value)
    wrong = loss(~rows.positives, rows.scores) * (1 if rows.weight is None else rows.weight)
    share = ratio_or_zero(unseen_unit(classes.design)[:, 0], weight)
    rise = share * ratio_or_zero(np.bincount(classes.group, wrong, len(weight)), weight)
    units, effective = (table.max(axis=1) for table in classes.support)
    part = _OfView(units, effective, share * value, rise, 0 * value, classes.support.units[:, 1])
    return ratio_or_zero(apart, at_slots(classes.group, weight)), part


def _rank_slopes(
    slopes_of: Callable[[Runs], Slopes],
    statistic: ScoreStatistic,
    classes: _TwoClasses,
    value: Floats,
    evidence: Evidence,
) -> tuple[Floats, _OfView]:
    """The derivative for each row, enlarged as the jackknife would for leaving out its sampling unit."""
    rows, design, two_sample = classes.rows, classes.design, statistic.formula.two_sample

    def rank() -> Runs:
        runs = Runs.of(rows.positives, rows.scores, rows.weight, classes.square, classes.group, design.groups)
        return runs if evidence.items is None else runs.of_items(rows.scores > NEVER)

    runs = _shared("runs", statistic, evidence, rank)
    by_run, bias = slopes_of(runs)
    if classes.own is None:
        # n / (n - 1) for the row's class. DeLong's variance has it once, and the jackknife's twice.
        factor = ratio_or_zero(classes.support.effective, classes.support.effective - 1) ** (
            0.5 if two_sample else 1
        )
        slope = blockwise((by_run * runs.each(factor)).take, runs.cell)
    else:
        whole = classes.weight.ravel()[classes.side]
        slope = by_run.take(runs.cell) * ratio_or_zero(whole, denoised(whole - classes.own, whole))
    # An unseen error is a negative that ranks as a random positive does, or the reverse.
    at_other_class = [runs.total(by_run[:, side] * runs.weights[:, 1 - side]) for side in (0, 1)]
    moves = ratio_or_zero(np.array(at_other_class), classes.weight.T[::-1])
    if evidence.items is not None:
        # Or it is a true item that was never proposed, which has the derivative -AP / Σw.
        moves[0] = np.minimum(moves[0], -ratio_or_zero(value, classes.weight[:, 1]))
        moves *= unseen_unit(design)[:, 0]
    elif classes.square is not None:
        weights = _shared("unseen rows", statistic, evidence, lambda: _unseen_rows(classes, runs, evidence))
        moves *= [weights.fp[:, 0], weights.fn[:, 0]]
    units, effective = (table.min(axis=1) if two_sample else table[:, 1] for table in classes.support)
    fall, rise = -moves.min(axis=0, initial=0), moves.max(axis=0, initial=0)
    return slope, _OfView(units, effective, fall, rise, bias + 0 * value, classes.support.units[:, 1])


def _unseen_rows(classes: _TwoClasses, runs: Runs, evidence: Evidence) -> Counts:
    """What an unseen row weighs, as it would for a threshold at the median score of the positives."""
    design, positive = classes.design, runs.weights[:, 1]
    above = runs.so_far(positive) - positive < runs.each(runs.total(positive)) / 2
    outcome = np.stack([3 - 2 * above, 2 - 2 * above], axis=1).take(runs.cell)
    units, cells = design.units, len(design.cells.group)
    slot = outcome * cells + design.cells.of_kind[classes.kinds]
    n, weight, square = (
        Counts(*np.bincount(slot, each[classes.kinds], 4 * cells).reshape(4, cells, 1))
        for each in (units.n * (units.weight > 0), units.weight, units.square)
    )
    return unseen_weights(evidence, design, n, weight, square)
