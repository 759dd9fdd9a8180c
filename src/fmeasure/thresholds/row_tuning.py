"""Tuning on rows with one label: which rules to try for what the user asked, and how folds are decided.

Each fold's rule is chosen on the rows outside it, together with any calibration, so that nothing which was
tuned has seen the rows that it decides.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from math import inf

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DecisionRule, Threshold
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.row_decisions import Decisions, tally_decisions
from fmeasure.core.rules.binary import ReviewBand
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import NONE
from fmeasure.core.units import Units
from fmeasure.measures.binding import bind_decisions
from fmeasure.measures.measure import THREE, Measure
from fmeasure.measures.statistics import PooledStatistic
from fmeasure.thresholds.classes import OffsetSearch, largest_score, least_expected_cost
from fmeasure.thresholds.deferral import FloorSearch, Predictions, best_bands
from fmeasure.thresholds.folds import Folds, dealt_by_score
from fmeasure.thresholds.ranked import RankedSearch, by_calibrated_loss, saving_of, within_capacity
from fmeasure.thresholds.ranking import Ranking
from fmeasure.thresholds.refitting import RuleSearch, TrainingSet, fit_each
from fmeasure.thresholds.search import best_threshold
from fmeasure.thresholds.segments import SegmentSearch
from fmeasure.thresholds.tuning import Candidate, Fit, Tuning

_COSTS = ("cost", "mean_cost")


class RowTuning(Tuning):
    """The tuning of two classes, or of several that compete."""

    @cached_property
    def searched(self) -> Evidence:
        """The evidence that rules are chosen on, which may have merged the rows that none can flag."""
        capacity = self.spec.capacity
        return self.evidence if capacity is None else within_capacity(self.evidence, capacity)

    @cached_property
    def ranking(self) -> Ranking:
        """The rows of two classes by their score."""
        return Ranking(self.searched)

    @property
    def dealt(self) -> ScoredRows:
        return self.searched.scored_rows if self.evidence.positive is None else self.ranking.rows

    def candidates(self) -> list[Candidate]:
        spec, goal = self.spec, self.goal
        if spec.defer:
            self._require_monotone_goal()
        if self.evidence.positive is None:
            return self._of_classes()
        if spec.defer:
            return [Candidate(self, "band", partial(best_bands, self.ranking, goal))]
        by_score = self._ranked("by score", RankedSearch(self.ranking, spec.capacity))
        if spec.by_loss:
            return [self._by_expected_loss(), by_score]
        if self.evidence.units.segment is None:
            return [by_score]
        why = "was not clearly better on held-out rows" if self.folds else "needs folds to prove itself"
        shared = replace(
            by_score, name="shared", note=f"A threshold for each segment {why}, so all share one."
        )
        segments = Candidate(self, "per segment", SegmentSearch(self.ranking, goal, spec.min_support))
        return self.simplest_first(shared, segments)

    def also_tried(self) -> list[Candidate]:
        """Where prices differ by row and the goal is their cost, ranking by expected loss may be cheaper."""
        spec, units = self.spec, self.evidence.units
        cheapest = spec.measure.name in _COSTS and units.prices.keys() - {"defer"}
        combines = not (spec.by_loss or spec.defer or units.segment is not None)
        return (
            [self._by_expected_loss()] if cheapest and combines and self.evidence.positive is not None else []
        )

    def _ranked(self, name: str, search: RankedSearch) -> Candidate:
        return Candidate(self, name, partial(search.fits, self.goal), partial(search.beyond_luck, self.goal))

    def _refitted(self, name: str, prepare: Callable[[TrainingSet], RuleSearch]) -> Candidate:
        return Candidate(self, name, partial(fit_each, prepare, self.searched, self.goal))

    def _fixed(self, name: str, rule: DecisionRule) -> Candidate:
        return Candidate(self, name, lambda folds: [Fit(rule)] * (1 if folds is None else folds.count))

    def _by_expected_loss(self) -> Candidate:
        capacity = self.spec.capacity
        return self._calibrated_if_needed(
            self._ranked("expected loss", RankedSearch(self.ranking, capacity, saving_of(self.evidence))),
            partial(by_calibrated_loss, capacity),
        )

    def _calibrated_if_needed(
        self, as_given: Candidate, prepare: Callable[[TrainingSet], RuleSearch]
    ) -> Candidate:
        """Probabilities are taken as they are, unless calibrating them is clearly better."""
        calibrated = self._refitted(as_given.name, prepare)
        if not self.evidence.has_probabilities:
            return calibrated
        if self.folds and as_given.met and calibrated.met:
            # The tuning rows flatter a calibration. If even they show no clear gain, the folds are spared.
            decisions = [Decisions.of(own.fit.rule, self.searched) for own in (as_given, calibrated)]
            if not self.clearly_improves(
                *tally_decisions(self.searched.scored_rows, decisions, self.searched.classes)
            ):
                return as_given
        return self.simplest_first(as_given, calibrated)[0]

    def _of_classes(self) -> list[Candidate]:
        spec, evidence = self.spec, self.evidence
        by_matrix, start = evidence.settings.cost_matrix is not None, largest_score(evidence)
        largest = self._fixed("largest score", start)
        if spec.defer:
            least_cost = least_expected_cost(evidence, calibrated=False) if by_matrix else None
            predictions = cache(partial(Predictions, evidence, least_cost))  # All folds share them.
            floor = self._refitted("floor", lambda training: FloorSearch(predictions(), training))
            return [self._calibrated_if_needed(floor, _calibrated_floor) if by_matrix else floor, largest]
        if spec.requirements:
            raise InputError(
                f"With more than two classes, {option('require')} goes with {option('defer', True)}. Offsets "
                "and a cost matrix take no requirements: choose without them, and check the result."
            )
        if by_matrix and spec.measure.name in _COSTS:
            as_given = self._fixed("least expected cost", least_expected_cost(evidence, calibrated=False))
            return [self._calibrated_if_needed(as_given, _calibrated_least_cost), largest]
        statistic = bind_decisions(spec.measure, evidence).statistic
        if not isinstance(statistic, PooledStatistic):
            raise InputError(
                f"Offsets are chosen for a measure of all classes, such as macro_f1, and {spec.measure} is "
                "none. For the least cost among several classes, give a cost matrix."
            )
        search = partial(OffsetSearch, start=start, statistic=statistic, min_support=spec.min_support)
        note = "The offsets come from a local search, so better ones may exist."
        return [replace(self._refitted("offsets", search), note=note), largest]

    def _require_monotone_goal(self) -> None:
        """The search for rows to defer takes fewer errors and fewer deferrals to be better."""
        for requirement in self.spec.requirements:
            if not requirement.limits_bad_side or requirement.operator == "==":
                raise InputError(
                    f"With {option('defer', True)}, {quoted(str(requirement))} would rule out better rules. "
                    "Limit a measure on its bad side, as in decided_accuracy >= 0.95 or defer_rate <= 0.1."
                )
        if not self.goal.rewards_right_answers:
            raise InputError(
                f"With {option('defer', True)}, a count of alerts would mix the flagged rows with the "
                "deferred ones. Limit defer_rate, fp or fpr instead."
            )

    def held_out(self, folds: Folds, models: Sequence[Sequence[DecisionRule]]) -> list[Observed]:
        searched = self.searched
        by_counts = (
            searched.positive is not None and dealt_by_score(searched.units) and not searched.units.keyed
        )
        if by_counts and len(models) == 1:
            return [self._held_out_by_counts(folds, models[0])]
        parts = [replace(searched, scored=fold.of(searched.scored_rows)) for fold in folds]
        decisions = [Decisions.concat(list(map(Decisions.of, rules, parts))) for rules in models]
        rows = ScoredRows.concat([part.scored_rows for part in parts])
        return list(map(Observed, tally_decisions(rows, decisions, searched.classes)))

    def _held_out_by_counts(self, folds: Folds, rules: Sequence[DecisionRule]) -> Observed:
        """For a threshold or a band on bare rows, the sweeps count the flagged, deferred and passed."""
        classes, positive = self.evidence.classes, self.evidence.positive or 0
        negative = 1 - positive if len(classes) > 1 else NONE
        high, low = (np.array([rule.cuts[end] for rule in rules]) for end in (-1, 0))
        reaching = [self.ranking.flagged_in_folds(folds, own) for own in (high, low)]
        n = np.diff([*reaching, self.ranking.sweep(None).totals.ravel()], axis=0, prepend=0)
        zone, side = n.nonzero()
        truth = Coded(np.where(side == 0, positive, negative), classes)
        rows = ScoredRows(Units.of(len(zone), count=n[zone, side]), truth, np.empty((len(zone), 0)))
        deferred = zone == 1 if isinstance(rules[0], ReviewBand) else None
        decisions = Decisions(np.where(zone == 0, positive, negative), deferred)
        return Observed(tally_decisions(rows, [decisions], classes)[0])

    @property
    def compared(self) -> list[str]:
        binary = self.evidence.positive is not None
        usual = list(THREE) if binary else ["accuracy", "macro_f1"]
        if self.spec.defer:
            return self.around_the_goal(["defer_rate", "decided_accuracy", *usual[:2]], [])
        return self.around_the_goal(usual, ["alerts"] * binary)

    def best_for(self, f1: Measure) -> DecisionRule:
        return Threshold(best_threshold(self.evidence, f1)[0])

    def landmarks(self) -> list[tuple[str, DecisionRule]]:
        if self.evidence.positive is None:
            return []
        if self.spec.capacity:  # Any other threshold would be shown without the capacity.
            return [("flag nothing", Threshold(inf))] * (self.evidence.settings.prices is not None)
        return super().landmarks()


def _calibrated_least_cost(training: TrainingSet) -> RuleSearch:
    return lambda goal: Fit(least_expected_cost(training.evidence, calibrated=True))


def _calibrated_floor(training: TrainingSet) -> RuleSearch:
    least_cost = least_expected_cost(training.evidence, calibrated=True)
    return FloorSearch(Predictions(training.whole, least_cost), training)
