"""The influence of sampling units on a ratio of two sums, R = Σy / Σx.

That covers a class's share, such as precision; a micro average; and a mean over units. A unit with the terms
y and x has the effect (y - R·x) / Σx to first order, and (y - R·x) / (Σx - x) by the jackknife. An amount,
such as tp or a cost, is a ratio to the size of the test set, times that size.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Numbers
from fmeasure.core.units import is_ones
from fmeasure.inference.contributions import Contributions
from fmeasure.inference.design import Design, at_slots, denoised, sum_at
from fmeasure.inference.influence import Effects, Influence, Support
from fmeasure.inference.unseen import outcome_sums, unseen_items, unseen_unit
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures.counts import ClassFormula, Share, ratio_or_zero, typical_weight
from fmeasure.measures.statistics import ClassStatistic, MeanStatistic, PooledStatistic

ONE_OF_EACH = Counts(*np.eye(4))
"""A linear formula of these counts gives its coefficients."""

LeftOut = Literal["nothing", "itself", "a typical unit"]
"""What is taken from Σx in a unit's effect. The last is linear in the weights, and near the jackknife."""


def variance_of_rows(formula: ClassFormula, value: Floats, evidence: Evidence) -> tuple[Floats, Floats]:
    """The linearised variance of each class's share or amount for independent rows, and its fall and rise.

    A row has one of four outcomes for each class, so the sums of weights by outcome are all that is needed.
    """
    units, counts = evidence.outcomes.units, np.array(evidence.counts)
    if formula.share is None:
        slopes = formula(ONE_OF_EACH)[:, None, None] - ratio_or_zero(value, counts.sum(axis=0))
    else:
        slopes = _slopes(_coefficients(formula.share), value, formula.share(evidence.counts).whole)
    moves = slopes * np.array(unseen_items(evidence)) if units.weighted else slopes
    unseen = np.maximum.reduce([-moves, moves], axis=1)
    if units.stratum is not None:
        design = Design.of(units, evidence)
        weights, squares = (np.array(outcome_sums(evidence, each)) for each in (units.weight, units.square))
        slopes = slopes[:, design.cells.group]
        sums = slopes * weights, slopes * slopes * squares, slopes * squares
        return design.stratified_variance(*(each.sum(axis=0) for each in sums)), unseen
    squares = counts
    if units.weighted:
        # A sample that lacks the heaviest errors has too few errors and too little variance at once.
        # So where errors, or the rows of an amount, are lighter than the rows that they are drawn among, they
        # count at the geometric mean of the two weights.
        raised = slice(1, 3) if formula.share else slice(None)
        squares = np.array(outcome_sums(evidence, units.square))
        squares[raised] = np.maximum(squares, np.sqrt(squares * counts * unseen_items(evidence)))[raised]
    return np.add.reduce(slopes * slopes * squares), unseen


@lru_cache(maxsize=64)
def _coefficients(share: Callable[[Counts], Share]) -> Share:
    """What one tp, fp, fn and tn add to the part and to the whole, along the first of three axes."""
    return Share(*(side[:, None, None] for side in share(ONE_OF_EACH)))


def _slopes(coefficients: Share, value: Floats, whole: Floats) -> Floats:
    """The derivative of a share in each of the four counts, along a new first axis."""
    return ratio_or_zero(coefficients.part - value * coefficients.whole, whole)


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
    value, whole_units = formula(counts), None
    if formula.share is None:
        effects, support, _ = _ratio(entries, Share(formula(own), entries.size), left_out, total=True)
        moves = formula(ONE_OF_EACH)[:, None, None] * np.array(weights)
        fall = rise = moves.max(axis=0)
        if entries.design.clustered and not formula(ONE_OF_EACH)[1::2].any():
            support = support.at_most(Support.of(entries.total, own.tp + own.fn, entries.design))
    else:
        coefficients = _coefficients(formula.share)
        effects, support, whole = _ratio(entries, formula.share(own), left_out)
        moves = _slopes(coefficients, value, whole) * np.array(weights)
        if pooled or not evidence.traits.negatives:
            moves[1] += moves[2]  # One wrong answer can be a false alarm and a miss at once.
        fall, rise = -moves.min(axis=0), moves.max(axis=0)
        if entries.design.clustered and not formula.negatives:
            # False alarms all over say nothing of how the clusters differ in what they find.
            reads_misses = coefficients.whole[2].item() > 0
            perfect = Support.of(entries.total, own.tp + own.fn if reads_misses else own.tp, entries.design)
            support, whole_units = perfect if reads_misses else support, perfect.effective
    return Influence(value, effects, support, fall, rise, whole_units=whole_units)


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


def mean_influence(statistic: MeanStatistic, evidence: Evidence) -> Influence:
    """The influence on the mean or the total of a value that each unit has."""
    units, values = statistic.per_unit(evidence)
    design, value = Design.of(units, evidence), statistic.values(evidence)
    terms = mean_terms(design, values)
    terms = Share(terms.part, design.size) if statistic.total else terms
    left_out: LeftOut = "itself" if design.clustered else "a typical unit"
    effects, support, whole = _ratio(
        Effects.of_units(design, design.size), terms, left_out, total=statistic.total
    )
    weight = design.per_group(design.weight)[:, None] if statistic.total else whole
    heaviest = unseen_unit(design)
    if statistic.mistakes is not None:
        sizes = statistic.mistakes(evidence)
        _, of_false_alarm, of_miss, _ = (
            [heaviest] * 4 if sizes.classes is None else unseen_items(evidence, sizes.classes)
        )
        worst = np.maximum(sizes.miss[:, None] * of_miss, sizes.false_alarm[:, None] * of_false_alarm)
        scale = 1.0 if statistic.total else ratio_or_zero(1, weight)
        extremes: tuple[float, Floats | float] | None = (
            (0.0, sizes.all_wrong[:, None] * weight * scale) if design.clustered else None
        )
        return Influence(
            value,
            effects,
            support,
            value * ratio_or_zero(heaviest, weight),
            worst * scale,
            extremes=extremes,
            graded=sizes.classes is None,
        )
    share = ratio_or_zero(heaviest, weight)
    whole_units = None if design.clustered else ratio_or_zero(1, share)

    def unseen_within(least: float, most: float) -> Floats:
        # An unseen unit of average weight lies as far below the mean as the low ones do at their size-biased
        # mean, σ² / (highest - mean), or at the limit if none is low. Any further weight lies at the limit.
        # Without an upper limit the value counts items, and one more is the most.
        spread = ratio_or_zero(_squared_deviations(design, values, value), weight)
        below, above = value - least, most - value
        average = np.minimum(ratio_or_zero(mean_weight(design), weight), share)
        return np.array(
            [
                average * np.where(spread > 0, ratio_or_zero(spread, gap), room) + (share - average) * room
                for room, gap in ((below, above), (above if most < np.inf else 1.0, below))
            ]
        )

    if statistic.bounds[0] > -np.inf:
        fall, rise = unseen_within(*statistic.bounds)
        extremes = statistic.bounds if statistic.bounds[1] < np.inf else None
        return Influence(value, effects, support, fall, rise, extremes=extremes, whole_units=whole_units)
    fall, rise = unseen = _tail_sizes(design, values, value) * share
    # A group's values are shares if they lie from 0 to 1, and either reach 1 or are all 0.
    outside, at_one, above_zero = (
        units.per_group(units.weight * marked)[:, None] > 0
        for marked in ((values < 0) | (values > 1), values == 1, values > 0)
    )
    is_share = ~outside & (at_one | ~above_zero)
    if not is_share.any():
        return Influence(value, effects, support, fall, rise)
    fall, rise = np.where(is_share, unseen_within(0, 1), unseen)
    return Influence(
        value,
        effects,
        support,
        fall,
        rise,
        extremes=(np.where(is_share, 0, np.nan), np.where(is_share, 1, np.nan)),
        whole_units=whole_units,
        limits=(np.where(is_share, 0, -np.inf), np.where(is_share, 1, np.inf)),
    )


def mean_weight(design: Design) -> Floats:
    """The mean weight of the units that have any, with shape (groups, 1)."""
    units = design.units
    if not units.weighted:
        return np.ones((design.groups, 1))
    return ratio_or_zero(units.per_group(units.weight), units.per_group(units.n * (units.weight > 0)))[
        :, None
    ]


def _squared_deviations(design: Design, values: Floats, mean: Floats) -> Floats:
    """Σ w·(x - mean)² within each group, over the units whose value is defined."""
    units = design.units
    apart = blockwise(lambda x, m: denoised(x - m, 1.0), values, at_slots(units.group_codes, mean))
    return sum_at(units.group_codes, design.groups, units.weight, apart, apart)[:, None]


def _tail_sizes(design: Design, values: Floats, mean: Floats) -> Floats:
    """How far below and above the mean an unseen value may lie, where no limit says so.

    As for prices, each distance d on that side counts in proportion to itself: √(Σ w·d³ / Σ w·d). With
    clusters, a distance is that of a cluster's mean.
    """
    part, weight = mean_terms(design, values)
    group = design.cells.group[design.cell]
    own = ratio_or_zero(part, weight)
    apart = denoised(own - at_slots(group, mean), np.abs(own))
    sizes = []
    for side in (np.maximum(-apart, 0), np.maximum(apart, 0)):
        first, third = (design.column_per_group(weight * side**power) for power in (1, 3))
        sizes.append(np.sqrt(ratio_or_zero(third, first)))
    return np.array(sizes)


def mean_terms(design: Design, values: Floats) -> Share:
    """What one sampling unit of each kind adds to the two sums of a mean."""
    known, weight = np.isfinite(values), design.unit_weight
    if known.all():
        return Share(design.within_clusters(values if is_ones(weight) else weight * values), design.weight)
    return Share(*map(design.within_clusters, (weight * np.where(known, values, 0), weight * known)))


def _ratio(
    entries: Effects, terms: Share, left_out: LeftOut, *, total: bool = False
) -> tuple[Effects, Support, Floats]:
    """The effects of entries with these terms y and x, their support, and Σx. A `total` is R times Σx."""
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
    return replace(entries, effect=effects), support, whole
