"""The weight of a row that the sample happens to lack.

A sample with no heavy error shows no variance from heavy errors, though the population may be full of them.
As Fay and Feuer (1997) do for weighted counts, an interval therefore allows for one more row, and must know
what that row would weigh. This depends on what decided the rows' chances of being drawn:

- By their truth, as when negatives are down-sampled: a miss weighs what a positive does, and a false alarm
  what a negative does.
- By anything else, as in an audit by prediction or score: a miss is an unflagged row that turns out positive,
  so it weighs what an unflagged row does, and a false alarm what a flagged row does.

What a set of rows weighs is Σw² / Σw or, with strata, the greatest such value of any stratum.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.counts import Counts
from fmeasure.core.decision_rule import Threshold
from fmeasure.core.evidence import Evidence
from fmeasure.core.scored import flagged as reaching
from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.inference.design import Design, are_equal, at_slots, ranges_at
from fmeasure.inference.influence import Influence
from fmeasure.kernels.grouping import distinct, sum_by
from fmeasure.measures.counts import ratio_or_zero, typical_weight
from fmeasure.measures.statistics import CountStatistic, Statistic
from fmeasure.measures.views import class_scores, true_classes

DRAWN_FOR_PAIR = "drawn_for_pair"
"""The fact that marks two models whose decisions the strata follow."""

_BY_TRUTH, _OVERLAP = "sampled by truth", "overlapping strata"
_SCORES_BESIDE_GAP = 10
_TP, _FP, _FN, _TN = range(4)


def outcome_sums(evidence: Evidence, per_kind: Numbers) -> Counts:
    """The counts of each cell of the design and each class, if each kind of unit weighs so much."""
    tally = evidence.outcomes
    units, cells = tally.units, Design.of(tally.units, evidence).cells
    if cells.stratum is None and per_kind is units.weight:
        return evidence.counts

    def count() -> Counts:
        group = units.group if cells.stratum is None else Coded(cells.of_kind, range(len(cells.group)))
        return tally.with_units(replace(units, weight=per_kind, group=group)).counts()

    return evidence.keep(("outcome sums", id(per_kind)), count)


def unseen_items(evidence: Evidence, pooled: Bools | None = None) -> Counts:
    """The weight of one more item with each outcome: for each group and class, or for some classes as one."""
    units = evidence.outcomes.units
    design = Design.of(units, evidence)
    if not units.weighted:
        return Counts(*np.ones((4, design.groups, len(evidence.classes) if pooled is None else 1)))

    def sums(per_kind: Numbers) -> Counts:
        counts = outcome_sums(evidence, per_kind)
        counts = counts if pooled is None else counts.of(pooled).pooled()
        if evidence.traits.negatives:
            return counts
        # Without true negatives to count, any unit may hide a miss.
        every = np.bincount(design.cells.of_kind, per_kind, len(design.cells.group))
        return counts._replace(tn=np.broadcast_to(every[:, None], counts.tp.shape))

    def weigh() -> Counts:
        n = evidence.keep("units with weight", lambda: units.n * (units.weight > 0))
        in_gap = _weight_in_gap(evidence)[:, None]
        if pooled is None:
            in_gap = in_gap * (np.arange(len(evidence.classes)) == evidence.positive)
        return unseen_weights(evidence, design, sums(n), sums(units.weight), sums(units.square), in_gap)

    return evidence.keep(("unseen items", None if pooled is None else pooled.tobytes()), weigh)


def unseen_weights(
    evidence: Evidence,
    design: Design,
    n: Counts,
    weight: Counts,
    square: Counts,
    in_gap: Floats | float = 0.0,
) -> Counts:
    """The weight of one more row with each outcome, from the number, Σw and Σw² of those in each cell.

    `in_gap` is the weight of flagged rows that the sample is known to lack.
    """
    sampled_by, strata = evidence.settings.sampled_by, design.cells.stratum

    def heaviest(*outcomes: int) -> Floats:
        """Σw² / Σw of the rows with some outcomes, in the stratum where that is greatest."""
        weights, squares = (np.sum([table[own] for own in outcomes], axis=0) for table in (weight, square))
        return design.over_strata(typical_weight(weights, squares, 0.0), np.maximum)

    def mean(*outcomes: int) -> Floats:
        """Σw / n of the rows with some outcomes."""
        weights, rows = (np.sum([1.0 * table[own] for own in outcomes], axis=0) for table in (weight, n))
        return ratio_or_zero(design.over_strata(weights), design.over_strata(rows))

    def if_drawn_by_truth(error: int, same_truth: int, same_output: int, opposite: int) -> Floats:
        """Where no such error was seen, the weights may follow the truth after all, at least in part.

        It would then weigh what the other rows of its true class do on average, less whatever part of that
        the rows of the other class show to be due to the prediction.
        """
        due = np.where((other := heaviest(opposite)) > 0, ratio_or_zero(heaviest(same_output), other), 1)
        return np.where(heaviest(error) > 0, 0, mean(same_truth) * np.minimum(due, 1))

    any_row = heaviest(_TP, _FP, _FN, _TN)
    positive, negative, flagged, unflagged = (
        np.where((found := heaviest(*outcomes)) > 0, found, any_row)
        for outcomes in ((_TP, _FN), (_FP, _TN), (_TP, _FP), (_FN, _TN))
    )
    hit, miss = np.maximum(flagged, in_gap), unflagged
    false_alarm = hit
    if sampled_by == "other":
        # The sample was not drawn for this model, which may flag heavy rows of which none was drawn.
        false_alarm = np.maximum(hit, mean(_FN, _TN) if strata is None else unflagged)
    elif strata is not None and (overlapping := _overlapping_weights(evidence)) is not None:
        beside_flagged = (weight.tp + weight.fp > 0) * overlapping[strata, None]
        false_alarm = np.maximum(hit, design.over_strata(beside_flagged, np.maximum))
    if sampled_by != "prediction":
        false_alarm = np.maximum(false_alarm, if_drawn_by_truth(_FP, _TN, same_output=_TP, opposite=_FN))
        miss = np.maximum(miss, if_drawn_by_truth(_FN, _TP, same_output=_TN, opposite=_FP))
    by_truth, by_output = (positive, negative, positive, negative), (hit, false_alarm, miss, unflagged)
    return Counts(*np.where(sampled_by_truth(evidence)[:, None], by_truth, by_output))


def unseen_unit(design: Design) -> Floats:
    """The weight of one more unit of any sort, with shape (groups, 1)."""
    units, cells = design.units, design.cells
    if not units.weighted:
        return np.ones((design.groups, 1))
    weight, square = (
        np.bincount(cells.of_kind, each, len(cells.group)) for each in (units.weight, units.square)
    )
    return design.over_strata(typical_weight(weight, square, 0.0), np.maximum)[:, None]


def sampled_by_truth(evidence: Evidence) -> Bools:
    """For each group, whether its rows were drawn by their true class, as the user says or the data shows.

    The data shows it if weights, or strata, follow the true classes and not the model's outputs. A sample
    without an error follows both, and so shows nothing.
    """
    return evidence.keep(_BY_TRUTH, lambda: _sampled_by_truth(evidence))


def as_sampled_in(original: Evidence, derived: Evidence, copies: int = 1) -> Evidence:
    """Evidence that holds the rows of another, which knows more of how they were sampled.

    It may hold several `copies` of them, each as a group with its own strata, numbered copy by copy.
    """
    if original.units.weighted:
        derived.keep(_BY_TRUTH, lambda: np.tile(sampled_by_truth(original), copies))
        if (reach := _overlapping_weights(original)) is not None:
            derived.keep(_OVERLAP, lambda: np.tile(reach, copies))
    return derived


def in_comparison(models: Sequence[Evidence]) -> Sequence[Evidence]:
    """Models that share a sample. It was drawn for one of them at most, unless it was drawn by the truth."""
    if not models[0].units.weighted:
        return models

    by_truth = np.any([sampled_by_truth(model) for model in models], axis=0)

    def of_another(model: Evidence) -> Evidence:
        found = replace(model, settings=replace(model.settings, sampled_by="other"))
        found.keep(_BY_TRUTH, lambda: by_truth)
        return found

    # A model has one such copy, and so one design and one table, however many others it is compared with.
    return [model.keep(("in comparison", by_truth.tobytes()), partial(of_another, model)) for model in models]


def with_known_disagreements(
    change: Influence, statistic: Statistic, old: Evidence, new: Evidence
) -> Influence:
    """Narrow the unseen row of a difference, where the strata part the rows by both models' decisions.

    In general a sample may lack a heavy row on which two models disagree. Here it cannot: an unseen row has
    the decisions and the weight of some stratum, and either truth. Where the models agree, that moves both
    nearly alike. This is what lets a sample that is rich in disagreements give a narrow difference.
    """
    known = DRAWN_FOR_PAIR in old.facts and DRAWN_FOR_PAIR in new.facts and len(new.classes) == 2
    if not (known and isinstance(statistic, CountStatistic)):
        return change
    units, before, after = new.outcomes.units, old.outcomes.pred, new.outcomes.pred
    if min(before.min(), after.min()) < 0:
        return change
    weight, turn = typical_weight(units.weight, units.square, 0.0), np.zeros(change.value.shape)
    for said, says in np.ndindex(2, 2):
        heaviest = weight[(before == said) & (after == says)].max(initial=0)
        for truth in (0, 1):
            slope = _slope(statistic, new, truth, says) - _slope(statistic, old, truth, said)
            turn = np.fmax(turn, heaviest * np.abs(slope))
    turn = np.minimum(turn, change.fall)
    return replace(change, fall=turn, rise=turn)


def _slope(statistic: CountStatistic, model: Evidence, truth: int, decision: int) -> Floats:
    """The derivative of a statistic in the weight of a row with this true and predicted class."""
    counts, (true, flagged) = np.array(model.counts, np.float64), np.eye(2, dtype=bool)[[truth, decision]]
    row = np.array([true & flagged, ~true & flagged, true & ~flagged, ~true & ~flagged])[:, None]
    step = 1e-6 * (counts.sum(axis=0)[:, :1] / len(model.units) + 1)
    return np.asarray((statistic.of(Counts(*(counts + step * row))) - statistic.of(Counts(*counts))) / step)


def _overlapping_weights(evidence: Evidence) -> Floats | None:
    """For each stratum, the weight of the heaviest one whose scores reach above its own lowest score.

    Strata that are bands of the score do not overlap. Where strata do, a stratum without a flagged row in the
    sample may have some in the population.
    """

    def find() -> Floats | None:
        rows = evidence.scored
        if rows is None or rows.scores.shape[1] > 1 or rows.units.stratum is None or rows.units.cluster:
            return None
        units, stratum = rows.units, rows.units.stratum.codes
        weight = typical_weight(np.bincount(stratum, units.weight), np.bincount(stratum, units.square), 0.0)
        least, greatest = _score_ranges(units, rows.scores[:, 0], stratum, len(weight))
        order = greatest.argsort()
        heaviest_above = np.append(np.maximum.accumulate(weight[order][::-1])[::-1], 0)
        return np.asarray(heaviest_above[greatest[order].searchsorted(least, side="right")])

    return evidence.keep(_OVERLAP, find)


def _weight_in_gap(evidence: Evidence) -> Floats:
    """For each group, the weight of the highest unflagged row, if no flagged row lies near the threshold.

    Such a gap means that the threshold lies within a band of the score that was sampled thinly, as when an
    audit that was drawn at 0.5 is read at 0.3. The population has flagged rows there, though the sample has
    none. A gap counts if ten distinct scores lie as close above the lowest flagged one as that lies above
    the threshold. Where the sample is as dense below as above, that has a chance of about one in a
    thousand.
    """

    def find() -> Floats:
        rows, rule, groups = evidence.scored, evidence.settings.threshold, len(evidence.units.groups)
        if rows is None or evidence.positive is None or not isinstance(rule, Threshold):
            return np.zeros(groups)
        units = rows.units
        scores = class_scores(evidence, evidence.positive, calibrated=evidence.settings.logits)
        if scores is None:
            return np.zeros(groups)
        group, is_flagged = units.group_codes, reaching(scores, rule.value)
        least, greatest = _score_ranges(units, scores, 2 * group + is_flagged, 2 * groups)
        with np.errstate(invalid="ignore"):  # An infinite threshold flags nothing.
            near = is_flagged & (units.weight > 0) & (scores <= at_slots(group, 2 * least[1::2] - rule.value))
        (of_score, _), _ = distinct([group[near], scores[near].astype(np.float64).view(np.int64)])
        top = np.flatnonzero(scores == at_slots(group, greatest[::2]))
        weight, square = (np.bincount(group[top], each[top], groups) for each in (units.weight, units.square))
        return typical_weight(weight, square, 0.0) * (
            np.bincount(of_score, minlength=groups) > _SCORES_BESIDE_GAP
        )

    return evidence.keep("weight in gap", find)


def _score_ranges(units: Units, scores: Floats, slot: Ints, size: int) -> tuple[Floats, Floats]:
    """The least and the greatest score in each slot, among the rows that have any weight."""
    kept = units.weight > 0
    return ranges_at(slot[kept], size, scores[kept])


def _sampled_by_truth(evidence: Evidence) -> Bools:
    settings, groups = evidence.settings, len(evidence.units.groups)
    if settings.sampled_by is not None or not evidence.traits.exclusive:
        return np.full(groups, settings.sampled_by == "truth")
    tally, scored = evidence.tally, evidence.scored
    if tally is None:
        found = _follow(evidence.scored_rows.units, true_classes(evidence))
    else:
        units = tally.units.take(tally.kind)
        found = _follow(units, tally.true)
        if settings.prevalence is None:
            found &= ~_follow(units, tally.pred)
    if settings.prevalence is not None:
        return np.asarray(found[0])  # The strata are then the classes, whatever the design was.
    by_truth: Bools = found[0] | found[1]
    if by_truth.any() and scored is not None and scored.scores.shape[1] == 1:
        by_truth &= _classes_overlap(evidence)
    return by_truth


def _follow(units: Units, label: Ints) -> Bools:
    """Two rows, with a column for each group: has each label one weight, and each stratum one label?"""
    groups, kept = len(units.groups), units.weight > 0
    group, label = units.group_codes[kept], label[kept]
    (of_label, _), _, sums = sum_by([group, label], [units.n[kept], units.weight[kept], units.square[kept]])
    follow = np.zeros((2, groups), bool)
    follow[0] = np.bincount(of_label, ~are_equal(*sums), groups) == 0
    if units.stratum is not None:
        (of_pair, stratum, _), _, _ = sum_by([group, units.stratum.codes[kept], label])
        mixed = (of_pair[1:] == of_pair[:-1]) & (stratum[1:] == stratum[:-1])
        follow[1] = np.bincount(of_pair[1:], mixed, groups) == 0
    return follow


def _classes_overlap(evidence: Evidence) -> Bools:
    """Whether, in each group, no threshold parts the positives from the negatives."""
    rows = evidence.scored_rows
    slot = 2 * rows.units.group_codes + rows.positives(0)
    least, greatest = _score_ranges(rows.units, rows.scores[:, 0], slot, 2 * len(rows.units.groups))
    return np.asarray(least[1::2] <= greatest[::2])
