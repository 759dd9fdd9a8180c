"""The influence of sampling units on a share or an amount of counts, which is a ratio R = Σy / Σx.

That covers a class's share, such as precision, and a micro average. A unit with the terms y and x has the
effect (y - R·x) / Σx to first order, and (y - R·x) / (Σx - x) by the jackknife. An amount, such as tp, is a
ratio to the size of the test set, times that size.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Numbers
from fmeasure.core.units import is_ones
from fmeasure.inference.contributions import Contributions, filled_places
from fmeasure.inference.design import Design, at_slots, denoised, sum_at
from fmeasure.inference.influence import Effects, Influence, Support
from fmeasure.inference.unseen import outcome_sums, unseen_items
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures.counts import ClassFormula, Share, ratio_or_zero, typical_weight
from fmeasure.measures.statistics import ClassStatistic, PooledStatistic

ONE_OF_EACH = Counts(*np.eye(4))
"""A linear formula of these counts gives its coefficients."""

LeftOut = Literal["nothing", "itself", "a typical unit"]
"""What is taken from Σx in a unit's effect. The last is linear in the weights, and near the jackknife."""


class RowVariance(NamedTuple):
    """What `wilson_bounds` needs to know of each class's share or amount."""

    variance: Floats
    unseen: Floats
    rising_share: Floats


def variance_of_rows(formula: ClassFormula, value: Floats, evidence: Evidence) -> RowVariance:
    """The linearised variance for independent rows: Σ slope² · Σw² over the four outcomes of a row."""
    units, counts = evidence.outcomes.units, np.array(evidence.counts)
    slopes = _slopes(formula, value, evidence.counts)
    if formula.share is None:  # The size of the test set is fixed, so a row also displaces an average one.
        slopes = slopes - ratio_or_zero(value, counts.sum(axis=0))
    unseen_weight, design = np.array(unseen_items(evidence)), Design.of(units, evidence)
    moves, squares = slopes * unseen_weight, np.array(outcome_sums(evidence, units.square))
    if units.stratum is not None:
        slopes = slopes[:, design.cells.group]
    elif units.weighted:
        # A sample that lacks the heaviest errors has too few errors and too little variance at once.
        # So where errors, or the rows of an amount, are lighter than the rows that they are drawn among, they
        # count at the geometric mean of the two weights.
        raised = slice(1, 3) if formula.share else slice(None)
        squares[raised] = np.maximum(squares, np.sqrt(squares * counts * unseen_weight))[raised]
    terms = slopes * slopes * squares
    variance, rising = (design.over_strata(own.sum(axis=0)) for own in (terms, terms * (slopes > 0)))
    rising_share = ratio_or_zero(rising, variance)
    if units.stratum is not None:
        sums = slopes * np.array(outcome_sums(evidence, units.weight)), terms, slopes * squares
        variance = design.stratified_variance(*(each.sum(axis=0) for each in sums))
    return RowVariance(variance, np.array([-moves.min(axis=0), moves.max(axis=0)]), rising_share)


def _slopes(formula: ClassFormula, value: Floats, counts: Counts) -> Floats:
    """The derivative of a share or an amount in each of the four counts, along a new first axis."""
    if formula.share is None:
        return 1.0 * formula(ONE_OF_EACH)[:, None, None]
    y, x = (side[:, None, None] for side in formula.share(ONE_OF_EACH))
    return ratio_or_zero(y - value * x, formula.share(counts).whole)


def class_influence(statistic: ClassStatistic, models: Sequence[Evidence]) -> list[Influence]:
    """The influence on a share or an amount of each class, for each model."""
    table, formula, found = Contributions.of(models), statistic.formula, []
    for own, evidence in zip(table.counts, models, strict=True):
        design, cell, label, n, weight = table.design, table.cell, table.label, table.n, table.weight
        if formula.negatives or formula.share is None:
            cell, label, n, weight, own = _with_true_negatives(table, own, evidence)
        size = 1.0 * (n > 0) if design.clustered else weight
        effects = Effects(design, cell, n, size, size, label, table.classes)
        weights = unseen_items(evidence)
        found.append(_count_influence(formula, effects, own, evidence.counts, weights, evidence, "itself"))
    return found


def mean_class_effects(
    runs: Sequence[Evidence], effects: Sequence[Effects], spans: Sequence[slice]
) -> list[Effects]:
    """The mean over each span of runs, whose effects were worked out each on its own `Contributions`.

    All means list the same pairs of a sampling unit and a class: those that any run fills.
    """
    tables = [Contributions.of([run]) for run in runs]
    design, classes = tables[0].design, tables[0].classes
    places = [table.unit * classes + table.per_place(table.label) for table in tables]
    unit, label, places = filled_places(places, design, classes)
    cell, n, size = design.cell.take(unit), design.n.take(unit), design.size.take(unit)
    means = []
    for span in spans:
        mean = np.zeros(len(unit))
        for table, place, own in zip(tables[span], places[span], effects[span], strict=True):
            mean[place] += table.per_place(own.effect) / len(tables[span])
        means.append(Effects(design, cell, n, size, mean, label, classes))
    return means


def micro_influence(statistic: PooledStatistic, formula: ClassFormula, evidence: Evidence) -> Influence:
    """The influence on a formula of the summed counts of some classes."""
    tally, classes = evidence.outcomes, statistic.classes
    design = Design.of(tally.units, evidence)

    def per_sampling_unit() -> Counts:
        tp, fp, fn = (design.within_clusters(design.unit_weight * c) for c in tally.unit_counts(classes)[:3])
        return Counts(tp, fp, fn, np.zeros(1))

    own = evidence.keep(("pooled counts", classes.tobytes()), per_sampling_unit)
    effects, counts = Effects.of_units(design, design.size), evidence.counts.of(classes).pooled()
    single_rows = evidence.traits.exclusive and not design.clustered
    weights = unseen_items(evidence, classes)
    left_out: LeftOut = "nothing" if single_rows else "itself"
    return _count_influence(formula, effects, own, counts, weights, evidence, left_out, pooled=True)


def _count_influence(
    formula: ClassFormula,
    entries: Effects,
    own: Counts,
    counts: Counts,
    weights: Counts,
    evidence: Evidence,
    left_out: LeftOut,
    *,
    pooled: bool = False,
) -> Influence:
    """`own` is what each entry adds to the `counts`, and `weights` what one unseen item would add."""
    value, clustered = formula(counts), entries.design.clustered
    moves = _slopes(formula, value, counts) * np.array(weights)
    if formula.share is None:
        effects, support = ratio_effects(entries, Share(formula(own), entries.size), left_out, total=True)
        if clustered and not formula(ONE_OF_EACH)[1::2].any():  # An amount of positives rests on those alone.
            support = support.at_most(Support.of(entries.total, own.tp + own.fn, entries.design))
        return Influence(value, effects, support, moves.max(axis=0), moves.max(axis=0))
    (effects, support), whole_units = ratio_effects(entries, formula.share(own), left_out), None
    if pooled or not evidence.traits.negatives:
        moves[1] += moves[2]  # One wrong answer can be a false alarm and a miss at once.
    if clustered and not formula.negatives:
        # False alarms all over say nothing of how the clusters differ in what they find.
        reads_misses = formula.share(ONE_OF_EACH).whole[2] > 0
        perfect = Support.of(entries.total, own.tp + own.fn if reads_misses else own.tp, entries.design)
        support, whole_units = perfect if reads_misses else support, perfect.effective
    return Influence(value, effects, support, -moves.min(axis=0), moves.max(axis=0), whole_units=whole_units)


def _with_true_negatives(
    table: Contributions, own: Counts, evidence: Evidence
) -> tuple[Numbers, Numbers, Floats, Floats, Counts]:
    """Add an entry for each cell and class that stands for all units which hold only true negatives of it."""

    def work() -> tuple[Numbers, Numbers, Floats, Floats, Counts]:
        design, classes = table.design, table.classes
        cells, slot, sums = len(design.cells.group), table.cell * classes + table.label, []
        for power in (1, 2):
            everyone = np.repeat(sum_at(design.cell, cells, design.n, design.weight**power), classes)
            sums.append(
                denoised(everyone - sum_at(slot, cells * classes, table.n, table.weight**power), everyone)
            )
        each, none = typical_weight(sums[0], sums[1], 0.0), np.zeros(cells * classes)
        cell, label = np.divmod(np.arange(cells * classes), classes)
        return (
            np.append(table.cell, cell),
            np.append(table.label, label),
            np.append(table.n, ratio_or_zero(sums[0], each)),
            np.append(table.weight, each),
            Counts(*map(np.append, own, (none, none, none, each))),
        )

    return evidence.keep(("with true negatives", table), work)


def ratio_effects(
    entries: Effects, terms: Share, left_out: LeftOut, *, total: bool = False
) -> tuple[Effects, Support]:
    """The effects of entries with these terms y and x, and their support. A `total` is R times Σx."""
    y, x = terms
    design, part, whole = entries.design, entries.total(y), entries.total(x)
    support = Support.of(entries.total, x, design)
    group = entries.cell if design.cells.stratum is None else design.cells.group[entries.cell]
    slot = group if entries.column is None else group * entries.columns + entries.column
    own = x[:1] if is_ones(x) else x
    taken = {"nothing": np.zeros(1), "itself": own}.get(left_out)
    taken = at_slots(slot, ratio_or_zero(whole, support.effective)) if taken is None else taken

    def effect(y: Numbers, x: Numbers, ratio: Floats, whole: Floats, taken: Floats) -> Floats:
        change = ratio_or_zero(denoised(y - ratio * x, np.abs(y)), denoised(whole - taken, whole))
        return change * whole if total else change

    effects = blockwise(
        effect, y, own, at_slots(slot, ratio_or_zero(part, whole)), at_slots(slot, whole), taken
    )
    if total and design.clustered:  # Clusters count alike in a total's x, however they differ in size.
        support = support.at_most(Support.of(design.column_per_group, design.weight, design))
    return replace(entries, effect=effects), support
