"""From scored evidence to a decision rule, with the evidence of its decisions on tuned and held-out rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf
from typing import NamedTuple, Self, TypeVar

from fmeasure.core.decision_rule import DEFAULT_RULE, DecisionRule, LabelThresholds, Threshold
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import Tally
from fmeasure.core.types import Bools, Floats
from fmeasure.core.units import Units
from fmeasure.inference.cross_fitted import CrossFitted
from fmeasure.inference.paired import difference_intervals
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import THREE, Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.thresholds.folds import Folds, possible_folds, split, support
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.luck import met_beyond_luck
from fmeasure.thresholds.per_label import PerLabelSearch, why_only_shared
from fmeasure.thresholds.search import Choice, search
from fmeasure.thresholds.sweep import Sweep, as_thresholds, search_rows

_CLEARLY_BETTER = 0.99
"""The confidence level at which a rule with more numbers must beat a simpler one on held-out rows.

It is above the usual 0.95 because a paired interval covers the sampling of the rows, but not the chance in
how they fell into folds.
"""

C = TypeVar("C", bound="Candidate")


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


class Counting(NamedTuple):
    """How the task counts decisions, which is all that tuning needs of it.

    Attributes:
        decide: Gives each model's evidence the tally of the rule in its settings.
        tally_flags: Tallies each model's yes-or-no decisions against its truth, over the given units.
    """

    decide: Callable[[Sequence[Evidence]], list[Evidence]]
    tally_flags: Callable[[Sequence[Evidence], Sequence[Bools], Sequence[Bools], Units], list[Tally]]


class Tuning:
    """Scored evidence, sorted once for every search and fold."""

    def __init__(self, evidence: Evidence, spec: ThresholdSpec, counting: Counting) -> None:
        self.evidence, self.spec, self.counting = evidence, spec, counting
        self.columns = evidence.scored_rows.columns or ()
        self.goal = Goal.of(spec.measure, spec.requirements, evidence)
        self.folds = possible_folds(evidence.units, spec.folds)

    @cached_property
    def rows(self) -> ScoredRows:
        return search_rows(self.evidence)

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep.of(self.rows, self.evidence)

    @property
    def has_positives(self) -> bool:
        """Whether some row with weight is truly positive."""
        return bool(self.sweep.totals[0].any())

    @cached_property
    def split(self) -> Folds:
        return split(self.rows, self.sweep, self.evidence, self.folds)

    def candidates(self) -> "list[Candidate]":
        """Return the kinds of rule that are allowed, with the one to ship first."""
        spec, shared = self.spec, Swept(self, "shared", partial(search, goal=self.goal))
        if self.evidence.positive is not None or spec.per_label is False:
            return [shared]
        if why := why_only_shared(spec.measure, self.goal):
            if spec.per_label:
                raise InputError(f"{option('per_label', True)} cannot be searched exactly here: {why}.")
            return [shared]
        each = PerLabelSearch.of(spec.measure, self.goal, self.evidence, support(self.rows), spec.min_support)
        per_label = Swept(self, "per label", each)
        if spec.per_label:
            return [per_label]
        if not each.goals:
            return [shared]
        # Labels that are searched alone meet whatever a shared threshold meets, and come nearer otherwise.
        return self.simplest_first(shared, per_label) if shared.met else [per_label]

    def simplest_first(self, simple: C, elaborate: C) -> "list[Candidate]":
        """Order two candidates. The simple one wins if it meets the requirements and is not clearly worse."""
        if simple.met != elaborate.met:
            return [simple, elaborate] if simple.met else [elaborate]
        return [elaborate, simple] if self.folds and elaborate.clearly_beats(simple) else [simple, elaborate]

    def landmarks(self) -> list[tuple[str, DecisionRule]]:
        """Return the thresholds that any choice is set beside, with their names."""
        evidence, spec = self.evidence, self.spec
        found: list[tuple[str, DecisionRule]] = [("default", DEFAULT_RULE)] * evidence.has_probabilities
        f1 = Measure.parse("f1" if evidence.positive is not None else self.compared[2])
        if spec.measure != f1 or spec.requirements:
            found.append(
                (f"best {f1}", self.rule(search(self.sweep, Goal.of(f1, (), evidence)).thresholds[0]))
            )
        found.append(("flag everything", Threshold(-inf)))
        if evidence.settings.prices is not None and self.sweep.scores[0] < inf:
            found.append(("flag nothing", Threshold(inf)))
        return found

    def rule(self, chosen: Floats) -> DecisionRule:
        """Return the rule for one row of a search's thresholds."""
        thresholds = as_thresholds(chosen, self.rows, self.evidence).tolist()
        if len(thresholds) == 1:
            return Threshold(thresholds[0])
        return LabelThresholds(tuple(thresholds), self.columns)

    def decided_by(self, rule: DecisionRule) -> Evidence:
        """Return the evidence as `evaluate` would have it under a rule."""
        settings = replace(self.evidence.settings, threshold=rule)
        return self.counting.decide([replace(self.evidence, settings=settings)])[0]

    @cached_property
    def compared(self) -> list[str]:
        """The measures by which the chosen rule is set beside other choices."""
        measure, binary = self.spec.measure, self.evidence.positive is not None
        average = "" if binary else f"{measure.average or 'macro'}_"
        names = [average + name for name in THREE]
        costs = [] if self.evidence.settings.prices is None else ["cost"]
        return list(dict.fromkeys([*names, str(measure), *costs, "alerts" if binary else "micro_alerts"]))

    @cached_property
    def reported(self) -> list[str]:
        """The measures that every report of the point holds, beside the defaults."""
        required = [str(requirement.measure) for requirement in self.spec.requirements]
        return list(dict.fromkeys([str(self.spec.measure), *self.compared, *required]))


class Candidate(ABC):
    """One kind of rule, given by its search: what it chooses on all rows, and how it does on unseen ones."""

    tuning: Tuning
    name: str

    @cached_property
    @abstractmethod
    def rule(self) -> DecisionRule:
        """The rule that all rows choose."""

    @property
    @abstractmethod
    def met(self) -> bool:
        """Whether that rule meets the requirements."""

    @property
    @abstractmethod
    def failed_folds(self) -> int:
        """In how many folds no rule met the requirements."""

    @abstractmethod
    def held_out_tallies(self, *others: Self) -> list[Tally]:
        """Tally the held-out decisions of this and other candidates, over shared kinds."""

    @cached_property
    def tuned(self) -> Evidence:
        return self.tuning.decided_by(self.rule)

    @cached_property
    def held_out(self) -> Evidence:
        return CrossFitted.of(self.held_out_tallies()[0], self.tuned)

    def clearly_beats(self, simpler: Self) -> bool:
        """Whether the paired interval of the held-out gain over another candidate lies above 0."""
        tuning = self.tuning
        evidence = replace(tuning.evidence, settings=replace(tuning.evidence.settings, level=_CLEARLY_BETTER))
        old, new = (
            replace(evidence, tally=own, scored=None).whole() for own in simpler.held_out_tallies(self)
        )
        bound, higher_is_better = bind(tuning.spec.measure, new), tuning.goal.objective.higher_is_better
        before, after = (bound.statistic.values(model)[0, bound.column] for model in (old, new))
        # The values come first, to spare the interval where there is no gain at all.
        if not (after > before if higher_is_better else after < before):
            return False
        change = difference_intervals(bound.statistic, old, new).at(0, bound.column)
        return change.low > 0 if higher_is_better else change.high < 0


@dataclass(eq=False)
class Swept(Candidate):
    """Thresholds, which one sweep of the sorted scores serves in all folds at once."""

    tuning: Tuning
    name: str
    search: Callable[[Sweep], Choice]

    @cached_property
    def on_all_rows(self) -> Choice:
        return self.search(self.tuning.sweep)

    @cached_property
    def in_folds(self) -> Choice:
        return self.search(self.tuning.split.training)

    @cached_property
    def met(self) -> bool:
        goal, sweep = self.tuning.goal, self.tuning.sweep
        return bool(self.on_all_rows.met[0]) and all(
            met_beyond_luck(own, goal, sweep, self.tuned) for own in goal.conditions if own.on_bound
        )

    @property
    def failed_folds(self) -> int:
        return int((~self.in_folds.met).sum())

    @cached_property
    def rule(self) -> DecisionRule:
        return self.tuning.rule(self.on_all_rows.thresholds[0])

    def held_out_tallies(self, *others: Self) -> list[Tally]:
        tuning = self.tuning
        decided = [tuning.split.decide(own.in_folds.thresholds) for own in (self, *others)]
        truths, flags = [own.truth for own in decided], [own.flags for own in decided]
        return tuning.counting.tally_flags([tuning.evidence] * len(decided), truths, flags, decided[0].units)
