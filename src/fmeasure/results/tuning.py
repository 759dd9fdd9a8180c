"""From scored evidence to thresholds, and to the evidence of their decisions, tuned and held out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from fmeasure.core.decision_rule import DecisionRule, LabelThresholds, Threshold
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.tally import Tally
from fmeasure.core.types import Floats
from fmeasure.inference.cross_fitted import CrossFitted
from fmeasure.measures.measure import THREE, Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.results.provenance import Provenance
from fmeasure.results.report import Report
from fmeasure.tasks.classes.counting import tally_flags
from fmeasure.tasks.classes.decisions import decide
from fmeasure.thresholds.dealing import support
from fmeasure.thresholds.folds import Folds, possible_folds, split
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.labels import PerLabel, why_only_shared
from fmeasure.thresholds.scale import as_thresholds, search_rows
from fmeasure.thresholds.search import Choice, search
from fmeasure.thresholds.sweep import Sweep


@dataclass(frozen=True)
class ThresholdSpec:
    """What the user asked of the threshold. Requirements name one class each, never `[*]`."""

    measure: Measure
    requirements: tuple[Requirement, ...]
    folds: int
    per_label: bool | None
    min_support: int


class Tuning:
    """Scored evidence, sorted once for every search and fold."""

    def __init__(self, provenance: Provenance, evidence: Evidence, spec: ThresholdSpec) -> None:
        self.provenance, self.evidence, self.spec = provenance, evidence, spec
        assert evidence.scored is not None
        self.columns = evidence.scored.columns or ()
        self.goal = Goal.of(spec.measure, spec.requirements, evidence)
        self.rows = search_rows(evidence)
        self.sweep = Sweep.of(self.rows, evidence)
        self.folds = possible_folds(evidence.units, spec.folds)

    @cached_property
    def split(self) -> Folds:
        return split(self.rows, self.sweep, self.evidence, self.folds)

    def trials(self) -> "list[Trial]":
        """The ways to set thresholds that are allowed, the best first."""
        spec, shared = self.spec, partial(search, goal=self.goal)
        if self.evidence.positive is not None or spec.per_label is False:
            return [Trial(self, shared)]
        if why := why_only_shared(spec.measure, self.goal):
            if spec.per_label:
                raise InputError(f"{option('per_label', True)} cannot be searched exactly here: {why}.")
            return [Trial(self, shared)]
        plan = PerLabel.of(spec.measure, self.goal, self.evidence, support(self.rows), spec.min_support)
        own = Trial(self, plan)
        if spec.per_label:
            return [own]
        one = Trial(self, shared)
        if not plan.goals:
            return [one]
        # Labels that are searched alone meet whatever a shared threshold meets, and come nearer otherwise.
        if not one.met:
            return [own]
        return [own, one] if self.folds and own.held_out_merit > one.held_out_merit else [one, own]

    def rule(self, found: Floats) -> DecisionRule:
        """A row of a search's choice as the user's threshold."""
        thresholds = as_thresholds(found, self.rows, self.evidence).tolist()
        if len(thresholds) == 1:
            return Threshold(thresholds[0])
        return LabelThresholds(tuple(thresholds), self.columns)

    def at(self, rule: DecisionRule) -> Evidence:
        """The evidence as `evaluate` would have it with this threshold."""
        settings = replace(self.evidence.settings, threshold=rule)
        return decide([replace(self.evidence, settings=settings)])[0]

    def report(self, evidence: Evidence) -> Report:
        return Report(self.provenance, evidence, self.asked)

    @cached_property
    def compared(self) -> list[str]:
        """The measures by which choices are set side by side."""
        measure, binary = self.spec.measure, self.evidence.positive is not None
        average = "" if binary else f"{measure.average or 'macro'}_"
        names = [average + name for name in THREE]
        costs = [] if self.evidence.settings.prices is None else ["cost"]
        return list(dict.fromkeys([*names, str(measure), *costs, "alerts" if binary else "micro_alerts"]))

    @cached_property
    def asked(self) -> list[str]:
        required = [str(requirement.measure) for requirement in self.spec.requirements]
        return list(dict.fromkeys([str(self.spec.measure), *self.compared, *required]))


@dataclass(eq=False)
class Trial:
    """One way to set thresholds: what it chooses on all the rows, and how it does on unseen ones."""

    tuning: Tuning
    plan: Callable[[Sweep], Choice]

    @cached_property
    def choice(self) -> Choice:
        return self.plan(self.tuning.sweep)

    @property
    def met(self) -> bool:
        return bool(self.choice.met[0])

    @cached_property
    def rule(self) -> DecisionRule:
        return self.tuning.rule(self.choice.thresholds[0])

    @cached_property
    def tuned(self) -> Evidence:
        return self.tuning.at(self.rule)

    @cached_property
    def in_folds(self) -> Choice:
        return self.plan(self.tuning.split.training)

    @cached_property
    def held_out(self) -> Evidence:
        return CrossFitted.of(self._held_out_tally, self.tuned)

    @cached_property
    def _held_out_tally(self) -> Tally:
        units, truth, flags = self.tuning.split.decide(self.in_folds.thresholds)
        return tally_flags([self.tuning.evidence], [truth], [flags], units)[0]

    @property
    def held_out_merit(self) -> float:
        evidence = replace(self.tuning.evidence, tally=self._held_out_tally)
        value = Report(self.tuning.provenance, evidence)[self.tuning.spec.measure].value
        return value if self.tuning.goal.objective.higher_is_better else -value
