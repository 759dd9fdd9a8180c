"""Tuning a threshold on scored items, such as spans, fields or retrieved documents.

The search and the kinds of threshold are those of multilabel rows. What differs is that the unit of sampling,
and so of folds and confidence bounds, is the document or query that holds the items.

A true item that was never proposed has the score NEVER. It counts in the totals, and so is a miss at every
threshold.

Some measures are no function of those counts, but a sum over the units: a mean over queries, or a cost whose
prices differ by document. Each item changes its own unit's value when it is flagged, so such a measure gets a
further column, with the rises in the place of hits and the falls in the place of false alarms.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from math import inf
from typing import TypeAlias

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.decision_rule import DEFAULT_RULE, DecisionRule, Threshold
from fmeasure.core.errors import InputError, option, plural
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.rankings import top_k, top_k_rule
from fmeasure.core.scored import ScoredRows, are_probabilities
from fmeasure.core.scored_items import ScoredItems
from fmeasure.core.tally import NONE
from fmeasure.core.types import Floats, Ints, Label, Numbers
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import add_at, scrambled
from fmeasure.measures.binding import bind_decisions, class_formula
from fmeasure.measures.costs import cost, prices_of
from fmeasure.measures.counts import ratio
from fmeasure.measures.measure import THREE, Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.thresholds.columns import Cells, Columns
from fmeasure.thresholds.folds import Folds
from fmeasure.thresholds.goal import Condition, Goal, Objective
from fmeasure.thresholds.label_tuning import LabelTuning
from fmeasure.thresholds.sweep import Outcome, Proposals
from fmeasure.thresholds.tuning import Candidate, ThresholdSpec

UnitValue: TypeAlias = Callable[[Counts, Units], Numbers]
"""What each of some units adds to a sum, given its counts."""

_DIGITS = 11
"""A sum of rises and falls is rounded to this many decimals, so that one which equals a limit meets it."""


class ItemTuning(LabelTuning):
    """Scored items, sorted once for every search and fold.

    Attributes:
        by_rank: Whether each item's score is minus its rank, so that a threshold is a number of top items.
        summed: The sums over units that the goal needs, in the order of their columns after the classes.
    """

    def __init__(self, evidence: Evidence, items: ScoredItems, spec: ThresholdSpec, *, by_rank: bool) -> None:
        _refuse_pointless(evidence, items, spec)
        self.evidence, self.spec, self.by_rank = evidence, spec, by_rank
        self.whole, self.summed = Proposals(items, evidence), dict[Measure | None, UnitValue]()
        self.goal = self._goal(spec.measure, spec.requirements)
        self._best_f1 = self._goal(Measure.parse(self.compared[2]), ())

    def _goal(self, measure: Measure, requirements: tuple[Requirement, ...]) -> Goal:
        weight = float(self.evidence.units.weight.sum())
        return Goal(self._objective(measure), tuple(map(self._condition, requirements)), weight, measure)

    def _condition(self, requirement: Requirement) -> Condition:
        measure, evidence = requirement.measure, self.evidence
        if requirement.contrast or (requirement.bound == "value" and self._unit_value(measure) is None):
            return Condition.of(requirement, evidence)
        return Condition(
            requirement, self._objective(measure), bind_decisions(measure, evidence), evidence, 0
        )

    def _unit_value(self, measure: Measure) -> UnitValue | None:
        """Return what each unit adds to a measure that is a sum or a mean over units, and else None."""
        evidence = self.evidence
        if measure.reads in ("scores", "rankings"):
            return None
        key = bind_decisions(measure, evidence).key
        if measure.name in ("cost", "mean_cost"):
            return lambda counts, units: cost(counts, prices_of(evidence, units))
        if key.average == "samples" and evidence.traits.empty_is_zero:
            return lambda counts, units: np.fmax(class_formula(measure)(counts), 0)
        return None

    def _objective(self, measure: Measure) -> Objective:
        if (value := self._unit_value(measure)) is None:
            return Objective.for_measure(measure, self.evidence)
        total, better = self._total(measure, value), measure.higher_is_better
        if measure.name == "cost":
            return Objective(lambda outcome: total(outcome).round(_DIGITS), better, is_amount=True)
        weight = self._total(None, _one_each)
        return Objective(lambda outcome: ratio(total(outcome), weight(outcome)).round(_DIGITS), better)

    def _total(self, name: Measure | None, value: UnitValue) -> Callable[[Outcome], Numbers]:
        """Give a sum over the units a column, and return what reads it: its rises less its falls."""
        self.summed.setdefault(name, value)
        column = len(self.evidence.classes) + list(self.summed).index(name)
        return lambda outcome: outcome.counts.tp[..., column] - outcome.counts.fp[..., column]

    @property
    def columns(self) -> tuple[Label, ...]:
        return top_k_rule(0).labels or () if self.by_rank else self.evidence.classes

    @cached_property
    def dealt(self) -> ScoredRows:
        """A row for each unit: whether it holds a true item, and in place of a score a hash of its items.

        So units with a true item are spread evenly, and their order makes no difference.
        """
        items = self.whole.items
        has_truth = np.bincount(items.kind, items.real, len(items.units)) > 0
        bits = np.add(items.score, 0.0, dtype=np.float64).view(np.uint64)
        hashes = scrambled(scrambled(bits) + (2 * items.label + items.real).astype(np.int64).view(np.uint64))
        content = add_at(items.kind, hashes.view(np.int64), len(items.units)).astype(np.float64)
        return ScoredRows(items.units, has_truth[:, None], content[:, None])

    @cached_property
    def sorted_columns(self) -> Callable[[Folds | None], Columns]:
        def outside(folds: Folds | None) -> Columns:
            if folds is None:
                weight = self.whole.items.units.weight.sum(keepdims=True)[:, None]
                return self._columns(self.whole.items, None, lambda training_set, column: self.whole, weight)
            parts = [self.whole.of_units(*fold).items for fold in folds]

            def training(left_out: int, column: int) -> Proposals:
                items = ScoredItems.concat(parts[:left_out] + parts[left_out + 1 :])
                return Proposals(items, replace(self.evidence, rankings=None, items=items))

            fold = np.arange(folds.count).repeat([len(part.units) for part in parts])
            weights = np.array([[part.units.weight.sum()] for part in parts])
            return self._columns(ScoredItems.concat(parts), fold, training, weights.sum() - weights)

        return cache(outside)

    def _columns(
        self, items: ScoredItems, fold: Ints | None, rows: Callable[[int, int], Proposals], weight: Numbers
    ) -> Columns:
        """Return a column for each class, and then one for each sum over the units."""
        own, classes = items.entries(np.flatnonzero(items.label != NONE)), len(items.classes)
        cells = [(own.label, own.real, own.score, own.kind, items.units.weight[own.kind])]
        for column, value in enumerate(self.summed.values(), classes):
            kind, score, change = _changes(
                own.entries(np.flatnonzero(self.evidence.included[own.label])), value
            )
            cells.append((np.full(len(kind), column), change > 0, score, kind, np.abs(change)))
        label, real, score, kind, amount = map(np.concatenate, zip(*cells, strict=True))
        ordered = Cells.of_rows(label, classes + len(self.summed), real, score)
        return Columns(ordered, rows, amount, {}, None if fold is None else fold[kind], len(weight), weight)

    def candidates(self) -> list[Candidate]:
        """The classes share a threshold unless the user asks otherwise, so that it fits new classes too."""
        shared, items = self.shared(self.goal), self.whole.items
        if not self.spec.per_label:
            return [shared]
        slow = self.summed or any(condition.on_bound for condition in self.goal.conditions)
        why_not = "it takes no cost, no confidence bound and no mean over units" if slow else ""
        counted = items.units.n * (items.units.weight > 0)
        true = add_at(items.label + 1, counted[items.kind] * items.real, len(items.classes) + 1)[1:]
        per_label = self.per_label(bind_decisions(self.spec.measure, self.evidence).key, true, why_not)
        return [per_label, *[shared] * bool(self.folds and shared.met)]

    def best_for(self, f1: Measure) -> DecisionRule:
        return self.shared(self._best_f1).fit.rule

    def landmarks(self) -> list[tuple[str, DecisionRule]]:
        scores = self.whole.items.score[self.whole.items.proposed]
        half: list[tuple[str, DecisionRule]] = [("one half", DEFAULT_RULE)] * are_probabilities(scores)
        everything = self.rule(scores.min(keepdims=True)) if self.by_rank else Threshold(-inf)
        return [
            *half,
            *self.f1_landmark(),
            (f"keep all {plural(self.evidence.traits.item)}", everything),
        ]

    def rule(self, thresholds: Floats) -> DecisionRule:
        return top_k_rule(int(max(-thresholds[0], 0))) if self.by_rank else super().rule(thresholds)

    def decided_by(self, rule: DecisionRule) -> Evidence:
        decided = self._decided(self.whole, rule)
        # Minus a rank is no score for a curve to show.
        items = None if self.by_rank else decided.items
        return replace(decided, settings=replace(decided.settings, threshold=rule), items=items)

    def held_out(self, folds: Folds, models: Sequence[Sequence[DecisionRule]]) -> list[Observed]:
        parts = [self.whole.of_units(*fold) for fold in folds]
        decided = (map(self._decided, parts, rules) for rules in models)
        return [
            Observed.concat([Observed(own.tally, rankings=own.rankings) for own in each]) for each in decided
        ]

    def _decided(self, proposals: Proposals, rule: DecisionRule) -> Evidence:
        thresholds = -(top_k(rule) or 0) if self.by_rank else rule.boundaries(self.columns)
        return proposals.decided(proposals.items.reach(thresholds))

    @property
    def compared(self) -> list[str]:
        average = self.spec.measure.average
        return self.around_the_goal([f"{average}_{name}" if average else name for name in THREE], ["alerts"])


def _refuse_pointless(evidence: Evidence, items: ScoredItems, spec: ThresholdSpec) -> None:
    traits, counted = evidence.traits, (items.units.weight[items.kind] > 0) & (items.label != NONE)
    for side, entries in (("model's output", items.proposed), ("truth", items.real)):
        if not (entries & counted).any():
            raise InputError(f"The {side} holds no {traits.item}, so no threshold is better than another.")
    if evidence.settings.logits:
        raise InputError(
            f"The scores of {plural(traits.item)} are cut as they are. Leave out {option('logits')}."
        )
    if spec.per_label and not traits.has_classes:
        raise InputError(f"The {plural(traits.item)} have no classes. Leave out {option('per_label')}.")


def _one_each(counts: Counts, units: Units) -> Numbers:
    return np.ones(len(units))


def _changes(items: ScoredItems, value: UnitValue) -> tuple[Ints, Floats, Floats]:
    """Return each change to a sum over the units as the threshold falls: its unit, its score and its size."""
    units = items.units
    true = np.bincount(items.kind[items.real], minlength=len(units))
    items = items.entries(np.flatnonzero(items.proposed))
    items = items.entries(np.lexsort((-items.score, items.kind)))
    first = np.searchsorted(items.kind, items.kind)

    def counts(flagged: Ints) -> Counts:
        """Return each item's unit's counts once the first `flagged` of all the sorted items are flagged."""
        hits = np.append(0, items.real.cumsum())
        tp = hits[flagged] - hits[first]
        return Counts(tp, flagged - first - tp, true[items.kind] - tp, 0 * tp)

    before, after = counts(np.arange(len(first))), counts(np.arange(len(first)) + 1)
    nothing, of_items = Counts(0 * true, 0 * true, true, 0 * true), units.take(items.kind)
    change = (value(after, of_items) - value(before, of_items)) * of_items.weight
    # What a unit adds while nothing is flagged enters at an infinite score, which every threshold reaches.
    return (
        np.append(np.arange(len(units)), items.kind),
        np.append(np.full(len(units), np.inf, items.score.dtype), items.score),
        np.append(1.0 * value(nothing, units) * units.weight, change),
    )
