"""The influence of sampling units on the mean, or the total, of a value that each unit has.

A mean is the ratio Σw·x / Σw, so its effects are those of `ratio_influence`. What is particular to it is the
size of an unseen error, which depends on what is known of the values:

- A cost or a loss says what one more mistake adds.
- Values with limits, such as a query's recall, may reach those.
- Values without limits may reach as far as those that were seen, and farther in a long tail.
"""

from dataclasses import replace

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.core.units import is_ones
from fmeasure.inference.design import Design, at_slots, denoised, ranges_at, sum_at
from fmeasure.inference.influence import Effects, Influence
from fmeasure.inference.ratio_influence import LeftOut, ratio_effects
from fmeasure.inference.unseen import unseen_items, unseen_unit
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures.counts import Share, ratio_or_zero
from fmeasure.measures.statistics import MeanStatistic, MistakeSizes


def mean_influence(statistic: MeanStatistic, evidence: Evidence) -> Influence:
    units, values = statistic.per_unit(evidence)
    design, value = Design.of(units, evidence), statistic.values(evidence)
    part, whole = mean_terms(design, values)
    left_out: LeftOut = "itself" if design.clustered else "a typical unit"
    terms = Share(part, design.size if statistic.total else whole)
    seen = ratio_effects(Effects.of_units(design, design.size), terms, left_out, total=statistic.total)
    weight = design.column_per_group(design.weight if statistic.total else whole)
    share = ratio_or_zero(unseen_unit(design), weight)
    found = Influence(value, *seen, fall=value * share, rise=0 * value)
    if statistic.mistakes is not None:
        return _with_mistakes(found, statistic.mistakes(evidence), weight, evidence, total=statistic.total)
    found = replace(found, whole_units=None if design.clustered else ratio_or_zero(1, share))
    if statistic.bounds[0] == -np.inf:
        return _without_limits(found, values, weight)
    fall, rise = _unseen_within(statistic.bounds, design, values, value, weight)
    return replace(
        found, fall=fall, rise=rise, extremes=statistic.bounds if statistic.bounds[1] < np.inf else None
    )


def mean_terms(design: Design, values: Floats) -> Share:
    """What one sampling unit of each kind adds to the two sums of a mean."""
    known, weight = np.isfinite(values), design.unit_weight
    if known.all():
        return Share(design.within_clusters(values if is_ones(weight) else weight * values), design.weight)
    return Share(*map(design.within_clusters, (weight * np.where(known, values, 0), weight * known)))


def _with_mistakes(
    found: Influence, sizes: MistakeSizes, weight: Floats, evidence: Evidence, *, total: bool
) -> Influence:
    """An unseen error is a miss or a false alarm, whichever adds more. `weight` is that of each group."""
    design, scale = found.effects.design, 1.0 if total else ratio_or_zero(1, weight)
    _, of_false_alarm, of_miss, _ = (
        [unseen_unit(design)] * 4 if sizes.classes is None else unseen_items(evidence, sizes.classes)
    )
    rise = np.maximum(sizes.miss[:, None] * of_miss, sizes.false_alarm[:, None] * of_false_alarm) * scale
    extremes = (0.0, sizes.all_wrong[:, None] * weight * scale) if design.clustered else None
    return replace(found, rise=rise, extremes=extremes, graded=sizes.classes is None)


def _unseen_within(
    limits: tuple[float, float], design: Design, values: Floats, mean: Floats, weight: Floats
) -> Floats:
    """How far one unseen unit would lower and raise a mean of values within some limits.

    A unit of average weight lies as far below the mean as the low ones do at their size-biased mean, which is
    σ² / (highest - mean), or at the limit if none is low. Any further weight of an unseen unit lies at the
    limit. Without an upper limit the value counts items, and one more is the most.
    """
    units, heaviest = design.units, unseen_unit(design)
    apart = blockwise(lambda x, m: denoised(x - m, 1.0), values, at_slots(units.group_codes, mean))
    spread = ratio_or_zero(
        sum_at(units.group_codes, design.groups, units.weight, apart, apart)[:, None], weight
    )
    average = heaviest
    if units.weighted:
        each = ratio_or_zero(units.per_group(units.weight), units.per_group(units.n * (units.weight > 0)))
        average = np.minimum(each[:, None], heaviest)
    below, above = mean - limits[0], limits[1] - mean
    moves = [
        average * np.where(spread > 0, ratio_or_zero(spread, opposite), room) + (heaviest - average) * room
        for room, opposite in ((below, above), (above if limits[1] < np.inf else 1.0, below))
    ]
    return ratio_or_zero(np.array(moves), weight)


def _without_limits(found: Influence, values: Floats, weight: Floats) -> Influence:
    """An unseen value lies at a typical distance from the mean, or as far out as a long tail reaches.

    A sample of skewed values usually lacks the largest ones, and then has too low a mean and too little
    variance at once. So, as Fay and Feuer allow for one more of the largest term, the unseen value may lie as
    far as the farthest one on that side lies beyond the farthest on the other. That is little if they are
    symmetric.

    Where a group's values lie from 0 to 1, and either reach 1 or are all 0, they are taken for shares.
    """
    effects, design, mean = found.effects, found.effects.design, found.value
    units, share = design.units, ratio_or_zero(unseen_unit(design), weight)
    kept = np.isfinite(values) & (units.weight > 0)
    least, greatest = (
        ends[:, None] for ends in ranges_at(units.group_codes[kept], design.groups, values[kept])
    )
    typical = share * _typical_distances(design, values, mean)
    tail = share * denoised((greatest - mean) - (mean - least), np.abs(mean))
    unseen = np.maximum(typical, [-tail, tail])
    if design.clustered:
        # Few clusters of skewed values have a skewed mean. As in Johnson's (1978) corrected t interval, the
        # third moment lengthens the margin on the side of the long tail.
        skew = ratio_or_zero(effects.total(*[effects.effect] * 3), effects.total(*[effects.effect] * 2))
        unseen = np.maximum(unseen, [-skew, skew])
    is_share = (least >= 0) & ((greatest == 1) | (greatest == 0))
    if is_share.any():
        unseen = np.where(is_share, _unseen_within((0, 1), design, values, mean, weight), unseen)
    return replace(
        found,
        fall=unseen[0],
        rise=unseen[1],
        disagreement=np.where(is_share, unseen, typical).sum(axis=0),
        extremes=(np.where(is_share, 0, np.nan), np.where(is_share, 1, np.nan)),
        limits=(np.where(is_share, 0, -np.inf), np.where(is_share, 1, np.inf)),
    )


def _typical_distances(design: Design, values: Floats, mean: Floats) -> Floats:
    """How far below the mean a typical low value lies, and how far above it a typical high one.

    Each distance d from the mean counts in proportion to itself, so a side has √(Σ w·d³ / Σ w·d). With
    clusters, a distance is that of a cluster's mean.
    """
    part, weight = mean_terms(design, values)
    own = ratio_or_zero(part, weight)
    apart = denoised(own - at_slots(design.group, mean), np.abs(own))
    sides = [
        np.sqrt(ratio_or_zero(design.column_per_group(weight, d, d, d), design.column_per_group(weight, d)))
        for d in (np.maximum(-apart, 0), np.maximum(apart, 0))
    ]
    return np.array(sides)
