"""The influence of sampling units on a measure of scores.

A row's effect is its weight times the measure's derivative in that weight, which the catalogue supplies. For
ROC AUC the variance of those effects is that of DeLong, DeLong and Clarke-Pearson (1988).
"""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.core.units import is_ones, ones
from fmeasure.inference.design import Design, at_slots, denoised
from fmeasure.inference.influence import Effects, Influence, Support, share_of_rare_classes
from fmeasure.inference.unseen import unseen_unit, unseen_weights
from fmeasure.kernels.runtime import blockwise
from fmeasure.kernels.sorting import ranks_among
from fmeasure.measures.calibration import Loss
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.measures.slopes import POSITIVE, Levels
from fmeasure.measures.statistics import ScoreFormula, ScoreStatistic
from fmeasure.measures.views import View, group_members


class _OfView(NamedTuple):
    """What one view gives besides its derivatives, for each group. `Influence` explains the names."""

    units: Floats
    effective: Floats
    fall: Floats
    rise: Floats
    bias: Floats
    positives: Floats


class _TwoClasses:
    """How the negatives and the positives of a view lie in the design, and how they rank.

    Attributes:
        weight: The weight of the negatives and of the positives, of shape (groups, 2).
        support: The sampling units that hold each, of the same shape.
        sampling_unit: That of each row, or None if each kind of row is in turn its own.
        own_cluster: The weight of each row's class within its cluster, or of each item's within its unit.
    """

    def __init__(self, view: View, evidence: Evidence, design: Design) -> None:
        self.rows = rows = view.rows(evidence)
        self.kinds = kinds = slice(None) if rows.kinds is None else rows.kinds
        self.tallies, self.members = view.tallies(evidence), group_members(rows, evidence)
        units = design.units
        self.view, self.design, self.group = view, design, units.group_codes[kinds]
        self.square = units.square[kinds] if units.weighted else None
        self.weight = np.array([tally.totals[::-1] for tally in self.tallies], np.float64)
        square: Numbers = self.weight
        if self.square is not None:
            square = np.bincount(self.side, self.square, self.weight.size).reshape(-1, 2)
        self.support = Support(*[ratio_or_zero(self.weight**2, square)] * 2)
        self.own_cluster: Numbers | None = None
        self.sampling_unit = (
            design.cluster_of_kind if rows.kinds is None else design.sampling_unit_of(rows.kinds)
        )
        if self.sampling_unit is not None and (design.clustered or evidence.items is not None):
            place = 2 * self.sampling_unit + rows.positives
            table = np.bincount(place, design.unit_weight[kinds], 2 * len(design.n)).reshape(-1, 2)
            self.own_cluster = table.ravel()[place]
            self.support = Support(
                *np.stack([Support.of(design.per_group, x, design) for x in table.T], axis=-1)
            )

    @cached_property
    def side(self) -> Ints:
        """For each row, the place of its group and class in the flattened `weight`."""
        return 2 * self.group + self.rows.positives

    @cached_property
    def levels(self) -> Levels:
        return Levels.of(self.tallies)

    @cached_property
    def place(self) -> Ints:
        """For each row, its place in the flattened `levels.weights`."""
        (positives, scores, *_), edges = self.rows, self.levels.edges.tolist()
        if self.design.groups == 1:
            ranks = ranks_among(self.tallies[0].scores_of_hits(), scores)
        else:
            ranks = np.empty(len(scores), np.int64)
            for tally, at, first in zip(self.tallies, self.members, edges, strict=False):
                ranks[at] = ranks_among(tally.scores_of_hits(), scores[at]) + 2 * first

        def place(ranks: Numbers, positives: Numbers) -> Numbers:
            row_set = np.maximum(ranks & 1, positives * np.int8(POSITIVE))
            return np.asarray(row_set * edges[-1] + (ranks >> 1))

        return blockwise(place, ranks, positives, out=ranks)

    @cached_property
    def squares(self) -> Floats:
        """Σw² of the positives at each level."""
        weights = self.levels.weights
        if self.square is None:
            return np.asarray(weights[POSITIVE])
        return np.asarray(np.bincount(self.place, self.square, weights.size).reshape(3, -1)[POSITIVE])


def score_influence(
    statistic: ScoreStatistic, evidence: Evidence, *, by_unit: bool = True
) -> Influence | None:
    """The influence on a mean over views; or None for a measure without an influence function."""
    if statistic.formula.loss is None and statistic.formula.slopes is None:
        return None
    make = partial(_influence, statistic, evidence, by_unit)
    return evidence.keep((statistic, by_unit), make) if len(statistic.views) == 1 else make()


def _influence(statistic: ScoreStatistic, evidence: Evidence, by_unit: bool) -> Influence:
    design = Design.of(evidence.scored_units, evidence)
    values, weights = statistic.each(evidence)
    shares, values = ratio_or_zero(weights, weights.sum(axis=0)), np.nan_to_num(values)
    if by_unit or not _rows_are_alike(statistic, evidence):
        effects, parts = _effects_by_unit(statistic, evidence, values, shares)
    else:
        effects, parts = _effects_by_level(statistic, evidence, values[0])
    blockwise(lambda block: denoised(block, 1.0), effects.effect, out=effects.effect)
    each = _OfView(*np.reshape(parts, (len(parts), len(_OfView._fields), design.groups)).swapaxes(0, 1))
    # A mean of several views rests on more units than each does, but on no more than there are.
    combined = (ratio_or_zero(1, ratio_or_zero(shares * shares, n).sum(axis=0))[:, None] for n in each[:2])
    support = Support(*combined).at_most(Support.of(design.column_per_group, design.weight, design))
    fall, rise = ((shares * move).max(axis=0, initial=0)[:, None] for move in (each.fall, each.rise))
    rare = share_of_rare_classes(each.positives, np.ones(shares.shape, bool), axis=0)
    return Influence(
        statistic.values(evidence),
        effects,
        support,
        fall,
        rise,
        (shares * each.bias).sum(axis=0)[:, None],
        rare[:, None] * (statistic.average == "macro"),
        statistic.bounds if design.clustered and statistic.bounds[1] < np.inf else None,
        graded=True,
        of_items=evidence.items is not None,
    )


def _rows_are_alike(statistic: ScoreStatistic, evidence: Evidence) -> bool:
    """Whether each row is a sampling unit of its own, and differs from others only in its class and rank."""
    units, views = evidence.scored_units, statistic.views
    one_ranking = statistic.formula.slopes is not None and len(views) == 1 and views[0].kind == "class"
    if not one_ranking or evidence.items is not None or units.weighted:
        return False
    return units.cluster is None and units.stratum is None and units.fold is None


def _two_classes(view: View, statistic: ScoreStatistic, evidence: Evidence) -> _TwoClasses:
    """Both areas of one class read the same ranks. For many classes, those are too large to keep."""
    make = partial(_TwoClasses, view, evidence, Design.of(evidence.scored_units, evidence))
    return evidence.keep(("two classes", view), make) if len(statistic.views) == 1 else make()


def _effects_by_level(
    statistic: ScoreStatistic, evidence: Evidence, value: Floats
) -> tuple[Effects, list[_OfView]]:
    """One effect for each set of rows at each level, which needs no row's rank."""
    classes = _two_classes(statistic.views[0], statistic, evidence)
    by_level, part = _rank_slopes(statistic.formula, classes, value, evidence)
    levels, design = classes.levels, classes.design
    group = np.broadcast_to(levels.each(np.arange(design.groups)), by_level.shape).reshape(-1)
    return Effects(design, group, levels.weights.ravel(), ones(by_level.size), by_level.ravel()), [part]


def _effects_by_unit(
    statistic: ScoreStatistic, evidence: Evidence, values: Floats, shares: Floats
) -> tuple[Effects, list[_OfView]]:
    """The effect of each sampling unit: the weight of each of its rows times its derivative, over all views.

    `values` and `shares` hold each view's own value and its share of the mean.
    """
    formula, design = statistic.formula, Design.of(evidence.scored_units, evidence)
    effect: Floats = np.zeros(len(design.n))
    parts: list[_OfView] = []
    for view, value, share, pull in zip(
        statistic.views, values, shares, statistic.pulls(evidence), strict=True
    ):
        classes = _two_classes(view, statistic, evidence)
        if formula.loss is not None:
            slope, part = _loss_slopes(formula.loss, classes, value)
        else:
            by_level, part = _rank_slopes(formula, classes, value, evidence)
            slope = _row_slopes(by_level, classes)
        if len(statistic.views) > 1:
            slope *= at_slots(classes.group, share)
        if statistic.average == "weighted":  # A row also adds to the weight of its view.
            slope += (classes.rows.positives | formula.of_pairs) * at_slots(classes.group, pull)
        if not is_ones(weight := design.unit_weight[classes.kinds]):
            slope *= weight
        if classes.sampling_unit is None:
            effect = np.add(effect, slope, out=effect) if parts else slope
        else:
            np.add.at(effect, classes.sampling_unit, slope)
        parts.append(part)
    return Effects.of_units(design, effect), parts


def _row_slopes(by_level: Floats, classes: _TwoClasses) -> Floats:
    """The derivative for each row. With clusters it is enlarged, as leaving one out would enlarge it."""
    slope = blockwise(by_level.take, classes.place)
    if classes.own_cluster is not None:
        whole = classes.weight.ravel()[classes.side]
        slope *= 1 + ratio_or_zero(classes.own_cluster, denoised(whole - classes.own_cluster, whole))
    return slope


def _loss_slopes(loss: Loss, classes: _TwoClasses, value: Floats) -> tuple[Floats, _OfView]:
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
    formula: ScoreFormula, classes: _TwoClasses, value: Floats, evidence: Evidence
) -> tuple[Floats, _OfView]:
    """The derivatives at each level. An unseen error is a row that ranks as the other class does."""
    if formula.slopes is None:
        raise TypeError("A measure of the order of scores must bring its influence function.")
    levels, support, two_sample = classes.levels, classes.support, formula.two_sample
    slopes = formula.slopes(levels, classes.squares)
    if classes.own_cluster is None:
        # n / (n - 1) for the row's class. DeLong's variance has it once, and the jackknife's twice.
        factor = ratio_or_zero(support.effective, support.effective - 1) ** (0.5 if two_sample else 1)
        slopes.of_rows[:POSITIVE] *= levels.each(factor[:, 0])
        slopes.of_rows[POSITIVE] *= levels.each(factor[:, 1])
    moves = np.array([slopes.of_stray_negative, slopes.of_stray_positive])
    if evidence.items is not None:
        # Or it is a true item that was never proposed, which has the derivative -AP / Σw.
        moves[0] = np.minimum(moves[0], -ratio_or_zero(value, classes.weight[:, 1]))
        moves *= unseen_unit(classes.design)[:, 0]
    elif classes.square is not None:
        weights = evidence.keep(("unseen rows", classes.view), lambda: _unseen_rows(classes, evidence))
        moves *= [weights.fp[:, 0], weights.fn[:, 0]]
    units, effective = (table.min(axis=1) if two_sample else table[:, 1] for table in support)
    fall, rise = -moves.min(axis=0, initial=0), moves.max(axis=0, initial=0)
    return slopes.of_rows, _OfView(units, effective, fall, rise, slopes.bias, support.units[:, 1])


def _unseen_rows(classes: _TwoClasses, evidence: Evidence) -> Counts:
    """What an unseen row weighs, as it would for a threshold at the median score of the positives."""
    design, levels = classes.design, classes.levels
    flagged = levels.tp - levels.weights[POSITIVE] < levels.each(levels.tp[levels.last]) / 2
    tp, fp, fn, tn = range(4)
    negative = np.where(flagged, fp, tn)
    outcome = np.concatenate([negative, negative, np.where(flagged, tp, fn)]).take(classes.place)
    units, cells = design.units, len(design.cells.group)
    slot = outcome * cells + design.cells.of_kind[classes.kinds]
    n, weight, square = (
        Counts(*np.bincount(slot, each[classes.kinds], 4 * cells).reshape(4, cells, 1))
        for each in (units.n * (units.weight > 0), units.weight, units.square)
    )
    return unseen_weights(evidence, design, n, weight, square)
