"""Tuning a threshold on scored items, such as spans, fields or retrieved documents.

The search and the kinds of threshold are those of multilabel rows. What differs is that the unit of sampling,
and so of folds and confidence bounds, is the document or query that holds the items.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf
from typing import Self

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.decision_rule import DEFAULT_RULE, DecisionRule, LabelThresholds, Threshold
from fmeasure.core.errors import InputError, option, plural
from fmeasure.core.evidence import Evidence
from fmeasure.core.rankings import top_k, top_k_rule
from fmeasure.core.scored import are_probabilities
from fmeasure.core.scored_items import ScoredItems
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Floats, Numbers
from fmeasure.core.units import Units
from fmeasure.inference.cross_fitted import CrossFitted
from fmeasure.measures.binding import bind_decisions, class_formula
from fmeasure.measures.costs import cost, prices_of
from fmeasure.measures.counts import ratio
from fmeasure.measures.measure import THREE, Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.thresholds.folds import possible_folds
from fmeasure.thresholds.goal import Condition, Goal, Objective
from fmeasure.thresholds.item_sweep import ItemSweep, Proposals, UnitValue, folds_by_unit, held_out
from fmeasure.thresholds.per_label import PerLabelSearch, why_only_shared
from fmeasure.thresholds.search import Choice, search
from fmeasure.thresholds.sweep import Outcome
from fmeasure.thresholds.tuning import Candidate, Swept, ThresholdSpec, Tuning

_DIGITS = 11
"""A sum of rises and falls is rounded to this many decimals, so that one which equals a limit meets it."""


class ItemTuning(Tuning):
    """Scored items, sorted once for every search and fold.

    Attributes:
        by_rank: Whether each item's score is minus its rank, so that a threshold is a number of top items.
        summed: The sums over units that the goal needs, in the order of their columns after the classes.
    """

    def __init__(self, evidence: Evidence, items: ScoredItems, spec: ThresholdSpec, *, by_rank: bool) -> None:
        _refuse_pointless(evidence, items, spec)
        self.evidence, self.spec, self.by_rank = evidence, spec, by_rank
        self.whole, self.summed = Proposals(items, evidence), dict[Measure | None, UnitValue]()
        self.columns = top_k_rule(0).labels or () if by_rank else evidence.classes
        self.folds = possible_folds(evidence.units, spec.folds)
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

    @cached_property
    def sweep(self) -> ItemSweep:
        return ItemSweep.of_items(self.whole, list(self.summed.values()))

    @cached_property
    def parts(self) -> list[Proposals]:
        return folds_by_unit(self.whole, self.folds)

    @cached_property
    def training(self) -> ItemSweep:
        return self.sweep.outside_each(self.parts, list(self.summed.values()))

    def candidates(self) -> list[Candidate]:
        """The classes share a threshold unless the user asks otherwise, so that it fits new classes too."""
        spec, evidence, items = self.spec, self.evidence, self.whole.items
        shared = _ItemCandidate(self, "shared", partial(search, goal=self.goal))
        if not spec.per_label:
            return [shared]
        slow = self.summed or any(condition.on_bound for condition in self.goal.conditions)
        why = "it takes no cost, no confidence bound and no mean over units" if slow else ""
        measure = bind_decisions(spec.measure, evidence).key
        if why := why or why_only_shared(measure, self.goal):
            raise InputError(f"{option('per_label', True)} cannot be searched exactly here: {why}.")
        counted = items.units.n * (items.units.weight > 0)
        support = np.bincount(items.label + 1, counted[items.kind] * items.real, len(items.classes) + 1)[1:]
        each = PerLabelSearch.of(measure, self.goal, evidence, support.astype(np.int64), spec.min_support)
        return [_ItemCandidate(self, "per label", each), *[shared] * bool(self.folds and shared.met)]

    def landmarks(self) -> list[tuple[str, DecisionRule]]:
        spec, best_f1, scores = self.spec, self._best_f1, self.sweep.scores
        found: list[tuple[str, DecisionRule]] = []
        if are_probabilities(scores):
            found.append(("one half", DEFAULT_RULE))
        if spec.measure != best_f1.measure or spec.requirements:
            found.append((f"best {best_f1.measure}", self.rule(search(self.sweep, best_f1).thresholds[0])))
        everything = self.rule(scores[-1:]) if self.by_rank else Threshold(-inf)
        return [*found, (f"keep all {plural(self.evidence.traits.item)}", everything)]

    def rule(self, chosen: Floats) -> DecisionRule:
        if self.by_rank:
            return top_k_rule(int(max(-chosen[0], 0)))
        if len(chosen) == 1:
            return Threshold(float(chosen[0]))
        return LabelThresholds(tuple(chosen.tolist()), self.columns)

    def decided_by(self, rule: DecisionRule) -> Evidence:
        thresholds = -(top_k(rule) or 0) if self.by_rank else rule.boundaries(self.columns)
        decided = self.whole.decided(self.whole.items.reach(thresholds))
        # Minus a rank is no score for a curve to show.
        items = None if self.by_rank else decided.items
        return replace(decided, settings=replace(decided.settings, threshold=rule), items=items)

    @cached_property
    def compared(self) -> list[str]:
        measure = self.spec.measure
        names = [f"{measure.average}_{name}" if measure.average else name for name in THREE]
        costs = [] if self.evidence.settings.prices is None else ["cost"]
        return list(dict.fromkeys([*names, str(measure), *costs, "alerts"]))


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


@dataclass(eq=False)
class _ItemCandidate(Swept):
    tuning: ItemTuning

    @cached_property
    def in_folds(self) -> Choice:
        return self.search(self.tuning.training)

    def held_out_tallies(self, *others: Self) -> list[Tally]:
        return [held_out(self.tuning.parts, own.in_folds.thresholds).outcomes for own in (self, *others)]

    @cached_property
    def held_out(self) -> Evidence:
        decided = held_out(self.tuning.parts, self.in_folds.thresholds)
        return replace(CrossFitted.of(decided.outcomes, self.tuned), rankings=decided.rankings)
