"""What every kind of data and of rule shares: fit a rule, cross-fit it, and report it held out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import NamedTuple, TypeAlias

from fmeasure.core.decision_rule import DEFAULT_RULE, DecisionRule, Threshold
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import Tally
from fmeasure.core.types import Label
from fmeasure.inference.cross_fitted import CrossFitted
from fmeasure.inference.paired import difference_intervals
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.thresholds.folds import Folds, possible_folds
from fmeasure.thresholds.goal import Goal

_CLEARLY_BETTER = 0.99
"""The confidence level at which a rule with more numbers must beat a simpler one on held-out rows.

It is above the usual 0.95 because a paired interval covers the sampling of the rows, but not the chance in
how they fell into folds.
"""


@dataclass(frozen=True)
class ThresholdSpec:
    """What the user asked of the threshold. Requirements name one class each, never `[*]`."""

    measure: Measure
    requirements: tuple[Requirement, ...]
    folds: int
    per_label: bool | None
    min_support: int
    capacity: int | None = None
    by_loss: bool = False
    defer: bool = False


class Fit(NamedTuple):
    """The rule that a search chose, whether it meets the requirements, and how many numbers were tuned."""

    rule: DecisionRule
    met: bool = True
    parameters: int = 1


Search: TypeAlias = Callable[[Folds | None], list[Fit]]
"""Gives the rule that the rows outside each fold choose, or with None the one that all rows choose."""

Decide: TypeAlias = Callable[[Sequence[Evidence]], list[Evidence]]
"""How the task gives each model's evidence the tally of the rule in its settings."""


@dataclass(eq=False)
class Tuning(ABC):
    """Scored evidence and a goal. Each kind of data says which rules to try, and how folds are decided."""

    evidence: Evidence
    spec: ThresholdSpec
    decide: Decide

    @abstractmethod
    def candidates(self) -> "list[Candidate]":
        """Return the kinds of rule that are allowed, with the one to ship first."""

    @abstractmethod
    def held_out(self, folds: Folds, models: Sequence[Sequence[DecisionRule]]) -> list[Observed]:
        """Decide each fold by its own rule, for each of some lists of rules, over shared kinds."""

    @abstractmethod
    def best_for(self, f1: Measure) -> DecisionRule:
        """Return the one threshold at which an F1 is best, without any requirements."""

    @property
    @abstractmethod
    def compared(self) -> list[str]:
        """The measures by which the chosen rule is set beside other choices."""

    @property
    @abstractmethod
    def dealt(self) -> ScoredRows:
        """The rows that are dealt into folds."""

    def also_tried(self) -> "list[Candidate]":
        """Return the kinds of rule that the user did not ask for, but may prefer."""
        return []

    @cached_property
    def goal(self) -> Goal:
        return Goal.of(self.spec.measure, self.spec.requirements, self.evidence)

    @cached_property
    def folds(self) -> Folds | None:
        count = self.spec.folds and possible_folds(self.dealt.units, self.spec.folds)
        return Folds(self.dealt, count, self.evidence.settings.seed) if count else None

    @property
    def columns(self) -> tuple[Label, ...]:
        """What each score column is about."""
        return self.evidence.scored_rows.columns or ()

    @property
    def has_positives(self) -> bool:
        """Whether some row with weight is truly positive."""
        truth, units = self.dealt.truth_matrix, self.dealt.units
        return bool(truth.any(where=(units.weight > 0)[:, None]) if units.weighted else truth.any())

    def landmarks(self) -> list[tuple[str, DecisionRule]]:
        """Return the thresholds that any choice is set beside, with their names."""
        evidence = self.evidence
        found: list[tuple[str, DecisionRule]] = [("default", DEFAULT_RULE)] * evidence.has_probabilities
        found += [*self.f1_landmark(), ("flag everything", Threshold(-inf))]
        if evidence.settings.prices is not None and self.dealt.scores.max() < inf:
            found.append(("flag nothing", Threshold(inf)))
        return found

    def f1_landmark(self) -> list[tuple[str, DecisionRule]]:
        """Return the threshold for the best F1, unless that is what the user asked for."""
        f1 = Measure.parse(self.compared[2] if self.evidence.positive is None else "f1")
        asked = self.spec.measure == f1 and not self.spec.requirements
        return [] if asked else [(f"best {f1}", self.best_for(f1))]

    @property
    def reported(self) -> list[str]:
        """The measures that every report of the point holds, beside the defaults."""
        required = [str(requirement.measure) for requirement in self.spec.requirements]
        return list(dict.fromkeys([str(self.spec.measure), *self.compared, *required]))

    def around_the_goal(self, first: Sequence[str], last: Sequence[str]) -> list[str]:
        """Return some measures, then the goal's and any cost, then some more, without repeats."""
        costs = [] if self.evidence.settings.prices is None else ["cost"]
        return list(dict.fromkeys([*first, str(self.spec.measure), *costs, *last]))

    def decided_by(self, rule: DecisionRule) -> Evidence:
        """Return the evidence as `evaluate` would have it under a rule."""
        settings = replace(self.evidence.settings, threshold=rule)
        return self.decide([replace(self.evidence, settings=settings)])[0]

    def simplest_first(self, simple: "Candidate", elaborate: "Candidate") -> "list[Candidate]":
        """Order two candidates. The simple one wins if it meets the requirements and is not clearly worse."""
        if simple.met != elaborate.met:
            return [simple, elaborate] if simple.met else [elaborate]
        if self.folds:
            rules = [[fit.rule for fit in own.in_folds] for own in (simple, elaborate)]
            if self.clearly_improves(*(own.outcomes for own in self.held_out(self.folds, rules))):
                return [elaborate, simple]
        return [simple, elaborate]

    def clearly_improves(self, *tallies: Tally) -> bool:
        """Whether the paired interval of the second tally's gain over the first lies above 0."""
        evidence = replace(self.evidence, settings=replace(self.evidence.settings, level=_CLEARLY_BETTER))
        old, new = (replace(evidence, tally=tally, scored=None).whole() for tally in tallies)
        bound, higher_is_better = bind(self.spec.measure, new), self.goal.objective.higher_is_better
        before, after = (bound.statistic.values(model)[0, bound.column] for model in (old, new))
        # The values come first, to spare the interval where there is no gain at all.
        if not (after > before if higher_is_better else after < before):
            return False
        change = difference_intervals(bound.statistic, old, new).at(0, bound.column)
        return change.low > 0 if higher_is_better else change.high < 0


@dataclass(eq=False)
class Candidate:
    """One kind of rule: what its search chooses on all rows, and how that does on unseen ones.

    Attributes:
        beyond_luck: Given the tuned decisions, says whether required bounds hold by more than luck.
        note: What the user should know if this candidate ships.
    """

    tuning: Tuning
    name: str
    search: Search
    beyond_luck: Callable[[Evidence], bool] | None = None
    note: str = ""

    @cached_property
    def fit(self) -> Fit:
        return self.search(None)[0]

    @cached_property
    def in_folds(self) -> list[Fit]:
        return self.search(self.tuning.folds) if self.tuning.folds else []

    @cached_property
    def met(self) -> bool:
        """Whether the rule that all rows choose meets the requirements."""
        if self.fit.met and self.beyond_luck and any(own.on_bound for own in self.tuning.goal.conditions):
            return self.beyond_luck(self.tuned)
        return self.fit.met

    @cached_property
    def tuned(self) -> Evidence:
        return self.tuning.decided_by(self.fit.rule)

    @cached_property
    def held_out(self) -> Evidence | None:
        if self.tuning.folds is None:
            return None
        (decided,) = self.tuning.held_out(self.tuning.folds, [[fit.rule for fit in self.in_folds]])
        return replace(CrossFitted.of(decided.outcomes, self.tuned), rankings=decided.rankings)
