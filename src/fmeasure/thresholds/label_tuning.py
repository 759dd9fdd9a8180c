"""Tuning on multilabel rows: one threshold for all labels, or one for each."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from fmeasure.core.decision_rule import DecisionRule, LabelThresholds, ModelScores, Threshold
from fmeasure.core.errors import InputError, counted, listed, option
from fmeasure.core.evidence import Observed
from fmeasure.core.row_tallies import FlagTally
from fmeasure.core.scored import ScoredRows
from fmeasure.core.types import Floats, Ints
from fmeasure.core.units import Units
from fmeasure.measures.measure import THREE, Measure
from fmeasure.thresholds.columns import Cells, Columns, columns_of_rows
from fmeasure.thresholds.folds import Folds, support
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.labels import PerLabelSearch, shared_threshold, why_only_shared
from fmeasure.thresholds.luck import met_beyond_luck
from fmeasure.thresholds.scales import as_thresholds, search_rows
from fmeasure.thresholds.search import Choice
from fmeasure.thresholds.tuning import Candidate, Fit, Tuning


class LabelTuning(Tuning):
    """The tuning of a score column for each label."""

    @cached_property
    def dealt(self) -> ScoredRows:
        return search_rows(self.evidence)

    @cached_property
    def sorted_columns(self) -> Callable[[Folds | None], Columns]:
        """Gives the sorted scores outside each fold, or with None all of them."""
        return columns_of_rows(
            self.dealt, self.evidence, lambda rows: Cells.of_matrix(rows.truth_matrix, rows.scores)
        )

    def candidates(self) -> list[Candidate]:
        spec, shared = self.spec, self.shared(self.goal)
        if spec.per_label:
            return [self.per_label(spec.measure, support(self.dealt))]
        if spec.per_label is False or why_only_shared(spec.measure, self.goal):
            return [shared]
        true_rows = support(self.dealt)
        if not PerLabelSearch.of(
            spec.measure, self.goal, self.evidence, true_rows, spec.min_support
        ).own.any():
            return [shared]
        per_label = self.per_label(spec.measure, true_rows)
        if not self.folds:
            shared.note = (
                "Without folds nothing shows that a threshold for each label would do better, so all share "
                f"one. To have one for each, pass {option('per_label', True)}."
            )
        # Labels that are searched alone meet whatever a shared threshold meets, and come nearer otherwise.
        return self.simplest_first(shared, per_label) if shared.met else [per_label]

    def shared(self, goal: Goal) -> Candidate:
        """Return the candidate with one threshold for all."""
        return self._candidate("shared", partial(shared_threshold, goal=goal))

    def per_label(self, measure: Measure, true_rows: Ints, why_not: str = "") -> Candidate:
        """Return the candidate with a threshold for each label, or refuse a goal that has no exact search."""
        if why := why_not or why_only_shared(measure, self.goal):
            raise InputError(f"{option('per_label', True)} cannot be searched exactly here: {why}.")
        search = PerLabelSearch.of(measure, self.goal, self.evidence, true_rows, self.spec.min_support)
        candidate = self._candidate("per label", search)
        if rare := [label for label, own in zip(self.columns, search.own, strict=True) if not own]:
            candidate.note = (
                f"Excluded, or with fewer than {counted(self.spec.min_support, 'true row')}, so given the "
                f"shared threshold: {listed(rare)}."
            )
        return candidate

    def _candidate(self, name: str, choose: Callable[[Columns], Choice]) -> Candidate:
        def search(folds: Folds | None) -> list[Fit]:
            thresholds, met = choose(self.sorted_columns(folds))
            if folds is None:
                thresholds = as_thresholds(thresholds[0], self.evidence)[None]
            return [Fit(self.rule(own), bool(holds)) for own, holds in zip(thresholds, met, strict=True)]

        return Candidate(
            self, name, search, lambda tuned: met_beyond_luck(self.goal, self.sorted_columns(None), tuned)
        )

    def rule(self, thresholds: Floats) -> DecisionRule:
        """Return the rule for one threshold, or for one for each column."""
        if len(thresholds) == 1:
            return Threshold(float(thresholds[0]))
        return LabelThresholds(tuple(thresholds.tolist()), self.columns)

    def held_out(self, folds: Folds, models: Sequence[Sequence[DecisionRule]]) -> list[Observed]:
        rows, logits = self.evidence.scored_rows, self.evidence.settings.logits
        units = Units.concat([fold.units for fold in folds])
        truth = rows.truth_matrix[np.concatenate([fold.kinds for fold in folds])]

        def decided(rules: Sequence[DecisionRule]) -> Observed:
            flags = [
                rule.apply(ModelScores(rows.scores[fold.kinds], self.columns, logits))
                for rule, fold in zip(rules, folds, strict=True)
            ]
            return Observed(
                FlagTally(units, self.columns, truth, np.concatenate(flags)).relabel(self.evidence.classes)
            )

        return list(map(decided, models))

    @property
    def compared(self) -> list[str]:
        average = self.spec.measure.average or "macro"
        return self.around_the_goal([f"{average}_{name}" for name in THREE], ["micro_alerts"])

    def best_for(self, f1: Measure) -> DecisionRule:
        return self.shared(Goal.of(f1, (), self.evidence)).fit.rule
