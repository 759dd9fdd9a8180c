"""Which rules beyond a threshold to try for what the user asked, and their cross-fitting.

Each fold's rule is chosen afresh on the rows outside it, together with its calibration, so that nothing which
was tuned has seen the rows that it decides.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf
from typing import Self

from fmeasure.core.decision_rule import DecisionRule, Threshold
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import Decisions, tally_decisions
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import Tally
from fmeasure.core.units import Units
from fmeasure.kernels.runtime import in_threads
from fmeasure.measures.binding import bind_decisions
from fmeasure.measures.statistics import PooledStatistic
from fmeasure.measures.views import class_positives
from fmeasure.thresholds.classes import LargestScore, LeastCostSearch, OffsetSearch, largest_score
from fmeasure.thresholds.deferral import BandSearch, FloorSearch
from fmeasure.thresholds.folds import possible_folds, rows_of_each_fold
from fmeasure.thresholds.ranked import RankedSearch, within_capacity
from fmeasure.thresholds.rule_search import Fit, RuleSearch
from fmeasure.thresholds.segments import SegmentSearch
from fmeasure.thresholds.sweep import THREAD_CELLS
from fmeasure.thresholds.tuning import Candidate, Counting, ThresholdSpec, Tuning


def tuning_for(evidence: Evidence, spec: ThresholdSpec, counting: Counting) -> Tuning:
    """Return the tuning of a threshold, or of the rule that the request or the classes call for."""
    several = evidence.traits.exclusive and evidence.positive is None
    beyond = spec.capacity or spec.by_loss or spec.defer or evidence.units.segment is not None
    return (RuleTuning if beyond or several else Tuning)(evidence, spec, counting)


def expected_loss_beside(tuning: Tuning) -> Candidate | None:
    """Where prices differ by row and the goal is their cost, return the rule that ranks by expected loss."""
    spec, evidence = tuning.spec, tuning.evidence
    cheapest = spec.measure.name in ("cost", "mean_cost") and evidence.units.prices.keys() - {"defer"}
    combines = not (spec.by_loss or spec.defer or evidence.units.segment is not None)
    if not (cheapest and combines and tuning.folds and evidence.positive is not None):
        return None
    return RuleTuning(evidence, replace(spec, by_loss=True), tuning.counting).candidates()[0]


class RuleTuning(Tuning):
    """The tuning of rows with one label, for any rule but a single threshold.

    Attributes:
        searched: The evidence that rules are chosen on, which may have merged the rows that none can flag.
    """

    def __init__(self, evidence: Evidence, spec: ThresholdSpec, counting: Counting) -> None:
        super().__init__(evidence, spec, counting)
        self.searched = evidence if spec.capacity is None else within_capacity(evidence, spec.capacity)
        self.folds = possible_folds(self._fold_units, spec.folds)

    @property
    def has_positives(self) -> bool:
        searched = self.searched
        return searched.positive is None or bool(
            searched.units.weight[class_positives(searched, searched.positive)].any()
        )

    @property
    def _fold_units(self) -> Units:
        """The rows of a period compete for its capacity, so it stays in one fold as a cluster does."""
        units = self.searched.scored_rows.units
        return units if units.period is None else replace(units, cluster=units.period, period=units.cluster)

    @cached_property
    def parts(self) -> list[ScoredRows]:
        """The rows of each fold."""
        rows, swapped = self.searched.scored_rows, self.searched.units.period is not None
        parts = rows_of_each_fold(rows.with_units(self._fold_units), self.folds, self.evidence.settings.seed)
        if not swapped:
            return parts
        return [p.with_units(replace(p.units, cluster=p.units.period, period=p.units.cluster)) for p in parts]

    def candidates(self) -> list[Candidate]:
        spec, evidence = self.spec, self.evidence
        if spec.defer:
            self._require_monotone_goal()
        if evidence.positive is None:
            return self._of_classes()
        if spec.defer:
            return [Refitted(self, "band", BandSearch)]
        by_score = Refitted(self, "by score", partial(RankedSearch, capacity=spec.capacity))
        if spec.by_loss:
            by_loss = partial(RankedSearch, capacity=spec.capacity, by_loss=True)
            return [self._calibrated_if_needed("expected loss", by_loss), by_score]
        if spec.capacity:
            return [by_score]
        segments = Refitted(self, "per segment", partial(SegmentSearch, min_support=spec.min_support))
        return self.simplest_first(replace(by_score, name="shared"), segments)

    def _of_classes(self) -> list[Candidate]:
        spec, evidence = self.spec, self.evidence
        by_matrix = evidence.settings.cost_matrix is not None
        largest = Refitted(self, "largest score", LargestScore)
        if spec.defer:
            floor = (
                self._calibrated_if_needed("floor", FloorSearch)
                if by_matrix
                else Refitted(self, "floor", FloorSearch)
            )
            return [floor, largest]
        if spec.requirements:
            raise InputError(
                f"With more than two classes, {option('require')} goes with {option('defer', True)}. Offsets "
                "and a cost matrix take no requirements: choose without them, and check the result."
            )
        if by_matrix and spec.measure.name in ("cost", "mean_cost"):
            return [self._calibrated_if_needed("least expected cost", LeastCostSearch), largest]
        statistic = bind_decisions(spec.measure, evidence).statistic
        if not isinstance(statistic, PooledStatistic):
            raise InputError(
                f"Offsets are chosen for a measure of all classes, such as macro_f1, and {spec.measure} is "
                "none. For the least cost among several classes, give a cost matrix."
            )
        offsets = partial(
            OffsetSearch, start=largest_score(evidence), statistic=statistic, min_support=spec.min_support
        )
        return [Refitted(self, "offsets", offsets), largest]

    def _calibrated_if_needed(self, name: str, search: Callable[..., RuleSearch]) -> Candidate:
        """Probabilities are taken as they are, unless calibrating them is clearly better."""
        as_given, calibrated = (Refitted(self, name, partial(search, calibrated=c)) for c in (False, True))
        return self.simplest_first(as_given, calibrated)[0] if self.evidence.has_probabilities else calibrated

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

    @cached_property
    def compared(self) -> list[str]:
        spec, binary = self.spec, self.evidence.positive is not None
        usual = ["precision", "recall", "f1"] if binary else ["accuracy", "macro_f1"]
        names = ["defer_rate", "decided_accuracy", *usual[:2]] if spec.defer else usual
        costs = [] if self.evidence.settings.prices is None else ["cost"]
        return list(
            dict.fromkeys([*names, str(spec.measure), *costs, *["alerts"] * (binary and not spec.defer)])
        )

    def landmarks(self) -> list[tuple[str, DecisionRule]]:
        if self.evidence.positive is None:
            return []
        if self.spec.capacity:  # Any other threshold would be shown without the capacity.
            return [("flag nothing", Threshold(inf))] * (self.evidence.settings.prices is not None)
        return super().landmarks()


@dataclass(eq=False)
class Refitted(Candidate):
    """A kind of rule whose search is prepared anew for each training set."""

    tuning: RuleTuning
    name: str
    search: Callable[[Evidence], RuleSearch]

    @cached_property
    def on_all_rows(self) -> Fit:
        spec, search = self.tuning.spec, self.search(self.tuning.searched)
        fit = search.fit(spec.measure, spec.requirements)
        return fit._replace(met=fit.met and search.beyond_luck(spec.measure, spec.requirements))

    @cached_property
    def in_folds(self) -> list[Fit]:
        searched, parts = self.tuning.searched, self.tuning.parts

        def fit(fold: int) -> Fit:
            return self._fit(replace(searched, scored=ScoredRows.concat(parts[:fold] + parts[fold + 1 :])))

        return in_threads(fit, range(len(parts)), if_so=searched.scored_rows.scores.size >= THREAD_CELLS)

    def _fit(self, training: Evidence) -> Fit:
        """A required amount is for all rows, so nine tenths of them get nine tenths of it."""
        spec, goal = self.tuning.spec, self.tuning.goal
        share = float(training.units.weight.sum()) / goal.weight
        requirements = [
            replace(
                own.requirement, number=own.requirement.number * (share if own.objective.is_amount else 1)
            )
            for own in goal.conditions
        ]
        return self.search(training).fit(spec.measure, requirements)

    @cached_property
    def rule(self) -> DecisionRule:
        return self.on_all_rows.rule

    @property
    def met(self) -> bool:
        return self.on_all_rows.met

    @property
    def failed_folds(self) -> int:
        return sum(not fit.met for fit in self.in_folds)

    def held_out_tallies(self, *others: Self) -> list[Tally]:
        decisions = [own.held_out_decisions for own in (self, *others)]
        return tally_decisions(ScoredRows.concat(self.tuning.parts), decisions, self.tuning.evidence.classes)

    @cached_property
    def held_out_decisions(self) -> Decisions:
        searched, pairs = self.tuning.searched, zip(self.in_folds, self.tuning.parts, strict=True)
        return Decisions.concat(
            [Decisions.of(fit.rule, replace(searched, scored=part)) for fit, part in pairs]
        )
