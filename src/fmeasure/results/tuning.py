"""From scored evidence to an operating point: the chosen rule, and its reports on tuned and held-out rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf

from fmeasure.core.decision_rule import DEFAULT_RULE, DecisionRule, LabelThresholds, Threshold
from fmeasure.core.errors import InputError, counted, listed, option
from fmeasure.core.estimate import defined
from fmeasure.core.evidence import Evidence
from fmeasure.core.tally import Tally
from fmeasure.core.types import Floats, Label
from fmeasure.inference.cross_fitted import CrossFitted
from fmeasure.measures.measure import THREE, Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.results.comparison import Changes
from fmeasure.results.notes import data_notes
from fmeasure.results.operating_point import POINT_FORMAT, OperatingPoint, ScoreLayout
from fmeasure.results.provenance import Provenance
from fmeasure.results.report import Report
from fmeasure.results.schema import (
    AlternativeJson,
    OutcomeJson,
    PointJson,
    ReportJson,
    RequirementJson,
    json_threshold,
)
from fmeasure.tasks.classes.counting import tally_flags
from fmeasure.tasks.classes.decisions import decide
from fmeasure.thresholds.folds import Folds, possible_folds, split, support
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.per_label import PerLabelSearch, why_only_shared
from fmeasure.thresholds.search import Choice, search
from fmeasure.thresholds.sweep import Sweep, as_thresholds, search_rows

_CLEARLY_BETTER = 0.99
"""The confidence level at which thresholds for each label must beat the shared one on held-out rows.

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


class Tuning:
    """Scored evidence, sorted once for every search and fold."""

    def __init__(self, provenance: Provenance, evidence: Evidence, spec: ThresholdSpec) -> None:
        self.provenance, self.evidence, self.spec = provenance, evidence, spec
        self.columns = evidence.scored_rows.columns or ()
        self.goal = Goal.of(spec.measure, spec.requirements, evidence)
        self.rows = search_rows(evidence)
        self.sweep = Sweep.of(self.rows, evidence)
        self.folds = possible_folds(evidence.units, spec.folds)

    @cached_property
    def split(self) -> Folds:
        return split(self.rows, self.sweep, self.evidence, self.folds)

    def candidates(self) -> "list[Candidate]":
        """Return the kinds of rule that are allowed, with the one to ship first."""
        spec, shared = self.spec, Candidate(self, partial(search, goal=self.goal))
        if self.evidence.positive is not None or spec.per_label is False:
            return [shared]
        if why := why_only_shared(spec.measure, self.goal):
            if spec.per_label:
                raise InputError(f"{option('per_label', True)} cannot be searched exactly here: {why}.")
            return [shared]
        each = PerLabelSearch.of(spec.measure, self.goal, self.evidence, support(self.rows), spec.min_support)
        per_label = Candidate(self, each)
        if spec.per_label:
            return [per_label]
        if not each.goals:
            return [shared]
        # Labels that are searched alone meet whatever a shared threshold meets, and come nearer otherwise.
        if not shared.met:
            return [per_label]
        return [per_label, shared] if self.folds and per_label.clearly_beats(shared) else [shared, per_label]

    def rule(self, chosen: Floats) -> DecisionRule:
        """Return the rule for one row of a search's thresholds."""
        thresholds = as_thresholds(chosen, self.rows, self.evidence).tolist()
        if len(thresholds) == 1:
            return Threshold(thresholds[0])
        return LabelThresholds(tuple(thresholds), self.columns)

    def decided_by(self, rule: DecisionRule) -> Evidence:
        """Return the evidence as `evaluate` would have it under a rule."""
        settings = replace(self.evidence.settings, threshold=rule)
        return decide([replace(self.evidence, settings=settings)])[0]

    def report(self, evidence: Evidence) -> Report:
        return Report(self.provenance, evidence, self.reported)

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


@dataclass(eq=False)
class Candidate:
    """One kind of rule, given by its search: what it chooses on all rows, and how it does on unseen ones."""

    tuning: Tuning
    search: Callable[[Sweep], Choice]

    @cached_property
    def on_all_rows(self) -> Choice:
        return self.search(self.tuning.sweep)

    @cached_property
    def in_folds(self) -> Choice:
        return self.search(self.tuning.split.training)

    @property
    def met(self) -> bool:
        return bool(self.on_all_rows.met[0])

    @cached_property
    def rule(self) -> DecisionRule:
        return self.tuning.rule(self.on_all_rows.thresholds[0])

    @cached_property
    def tuned(self) -> Evidence:
        return self.tuning.decided_by(self.rule)

    @cached_property
    def held_out(self) -> Evidence:
        return CrossFitted.of(self._held_out_tally, self.tuned)

    @cached_property
    def _held_out_tally(self) -> Tally:
        units, truth, flags = self.tuning.split.decide(self.in_folds.thresholds)
        return tally_flags([self.tuning.evidence], [truth], [flags], units)[0]

    def clearly_beats(self, simpler: "Candidate") -> bool:
        """Whether the paired interval of the held-out gain over another candidate lies above 0."""
        tuning = self.tuning
        units, truth, old_flags = tuning.split.decide(simpler.in_folds.thresholds)
        new_flags = tuning.split.decide(self.in_folds.thresholds).flags
        settings = replace(tuning.evidence.settings, level=_CLEARLY_BETTER)
        evidence = replace(tuning.evidence, settings=settings)
        tallies = tally_flags([evidence] * 2, [truth] * 2, [old_flags, new_flags], units)
        old, new = (replace(evidence, tally=tally, scored=None).whole() for tally in tallies)
        change = Changes(old, new)[tuning.spec.measure]
        # The value comes first, to spare the interval where there is no gain at all.
        if tuning.goal.objective.higher_is_better:
            return change.value > 0 and change.low > 0
        return change.value < 0 and change.high < 0


class TunedPoint(OperatingPoint):
    """What `choose_threshold` returns: a point that still has its rows, and makes reports as they are read.

    `headers` names the score columns as the user did.
    """

    def __init__(self, tuning: Tuning, headers: Sequence[Label]) -> None:
        self._tuning = tuning
        self._chosen, *self._rivals = tuning.candidates()
        evidence = tuning.evidence
        positive = None if evidence.positive is None else evidence.classes[evidence.positive]
        columns = evidence.classes, tuning.columns, tuple(map(str, headers))
        layout = ScoreLayout(positive, bool(evidence.settings.logits), *columns)
        # The base class reads its reports from stored JSON. Here they are made from the rows instead.
        self.rule, self.layout, self.test = self._chosen.rule, layout, None

    @property
    def measure(self) -> str:
        return str(self._tuning.spec.measure)

    @property
    def met(self) -> bool:
        """Whether the rule meets the requirements on the rows that chose it."""
        return self._chosen.met

    @cached_property
    def tuned(self) -> Report:
        return self._tuning.report(self._chosen.tuned)

    @cached_property
    def held_out(self) -> Report | None:
        if not self._tuning.folds:
            return None
        evidence = self._chosen.held_out
        note = f"Cross-fitted: each of {self._tuning.folds} folds is decided by what the other folds choose."
        return self._tuning.report(replace(evidence, notes=(*evidence.notes, note)))

    @property
    def notes(self) -> list[str]:
        chosen = self._chosen
        found = [
            *data_notes(self.tuned),
            *_fold_notes(chosen, self.held_out),
            *_label_notes(chosen, self._rivals),
        ]
        if isinstance(self.test, Report):
            found += [f"In the test data: {note}" for note in data_notes(self.test)]
        return found

    def add_test(self, provenance: Provenance, evidence: Evidence) -> None:
        """Add the report on other data, which this point has decided."""
        self.test = Report(provenance, evidence, self._tuning.reported)

    def to_dict(self) -> PointJson:
        tuning = self._tuning
        reports = {"held_out": self.held_out, "tuned": self.tuned, "test": self.test}
        stored = {
            name: _without_score_measures(report, tuning.reported)
            for name, report in reports.items()
            if isinstance(report, Report)
        }
        leading = stored.get("held_out", stored["tuned"])
        prices = tuning.evidence.settings.prices
        return {
            "format": POINT_FORMAT.newest,
            "signature": f"{leading['signature']}|folds:{tuning.folds}",
            **tuning.provenance.heading(tuning.evidence),
            "threshold": json_threshold(self.rule.plain),
            **self.layout.to_dict(),
            "measure": self.measure,
            "higher_is_better": tuning.goal.objective.higher_is_better,
            "prices": None if prices is None else {**prices, **dict.fromkeys(tuning.rows.units.prices)},
            "met": self.met,
            "requirements": [
                _requirement_json(requirement, stored) for requirement in tuning.spec.requirements
            ],
            "folds": tuning.folds,
            "held_out": stored.get("held_out"),
            "tuned": stored["tuned"],
            "test": stored.get("test"),
            "compared": tuning.compared,
            "alternatives": [self._alternative_json(*alternative) for alternative in self._alternatives()],
            "notes": self.notes,
        }

    def _alternative_json(self, name: str, evidence: Evidence, held_out: bool) -> AlternativeJson:
        report = Report(self._tuning.provenance, evidence)
        return {
            "name": name,
            "threshold": json_threshold(evidence.settings.rule.plain),
            "held_out": held_out,
            "measures": {measure: defined(report[measure].value) for measure in self._tuning.compared},
        }

    def _alternatives(self) -> Iterator[tuple[str, Evidence, bool]]:
        """Yield other choices: the name, the evidence, and whether that is cross-fitted."""
        tuning, evidence = self._tuning, self._tuning.evidence
        for rival in self._rivals if tuning.folds else ():
            yield "per label" if isinstance(rival.search, PerLabelSearch) else "shared", rival.held_out, True
        if evidence.has_probabilities:
            yield "default", tuning.decided_by(DEFAULT_RULE), False
        f1 = Measure.parse(tuning.compared[2])
        if tuning.spec.measure != f1 or tuning.spec.requirements:
            found = search(tuning.sweep, Goal.of(f1, (), evidence)).thresholds[0]
            yield f"best {f1}", tuning.decided_by(tuning.rule(found)), False
        yield "flag everything", tuning.decided_by(Threshold(-inf)), False
        if evidence.settings.prices is not None and tuning.sweep.scores[0] < inf:
            yield "flag nothing", tuning.decided_by(Threshold(inf)), False


def _without_score_measures(report: Report, measures: Sequence[str]) -> ReportJson:
    """Return a report's JSON without the measures of scores, which no threshold changes."""
    return Report(report.provenance, replace(report.grouped, scored=None), measures).to_dict()


def _requirement_json(requirement: Requirement, reports: Mapping[str, ReportJson]) -> RequirementJson:
    """Return how a requirement fares in each report."""

    def outcome(report: str, tested: str) -> OutcomeJson:
        estimate = reports[report]["measures"][str(requirement.measure)]
        value = {"value": estimate["value"], "low": estimate["low"], "high": estimate["high"]}[tested]
        return {"of": tested, "value": value, "met": value is not None and bool(requirement.holds(value))}

    entry: RequirementJson = {"requirement": str(requirement), "tuned": outcome("tuned", requirement.bound)}
    if "held_out" in reports:
        # A bound buys a margin, and held-out rows show whether the value itself stays within the limit.
        entry["held_out"] = outcome("held_out", "value")
    if "test" in reports:
        entry["test"] = outcome("test", requirement.bound)
    return entry


def _fold_notes(chosen: Candidate, held_out: Report | None) -> Iterator[str]:
    tuning = chosen.tuning
    spec, folds = tuning.spec, tuning.folds
    if folds < spec.folds:
        unit = "row" if tuning.rows.units.cluster is None else "cluster"
        yield f"With {counted(folds or 1, unit)}, there are {folds or 'no'} folds, not {spec.folds}."
    if held_out is None:
        return
    if reason := held_out[spec.measure].reason:
        yield f"No interval for {spec.measure}: {reason}."
    if not chosen.met:
        return
    if failed := int((~chosen.in_folds.met).sum()):
        yield f"In {failed} of {folds} folds no threshold met the requirements, and the nearest was used."
    for condition in tuning.goal.conditions:
        requirement = condition.requirement
        boundable = condition.bound.statistic.bounds[1] == 1 and condition.evidence.positive is not None
        if (
            boundable
            and not condition.on_bound
            and not requirement.holds(held_out[requirement.measure].value)
        ):
            side = "low" if ">" in requirement.operator else "high"
            yield (
                f"{requirement} holds on the rows that chose the threshold, but not on held-out rows. "
                f"For a margin, require {replace(requirement, bound=side)}."
            )
            return


def _label_notes(chosen: Candidate, rivals: Sequence[Candidate]) -> Iterator[str]:
    tuning, searched = chosen.tuning, chosen.search
    if isinstance(searched, PerLabelSearch) and (
        rare := [label for column, label in enumerate(tuning.columns) if column not in searched.goals]
    ):
        yield (
            f"Excluded, or with fewer than {counted(tuning.spec.min_support, 'true row')}, so given the "
            f"shared threshold: {listed(rare)}."
        )
    if rivals and not tuning.folds:
        yield (
            "Without folds nothing shows that a threshold for each label would do better, so all share one. "
            f"To have one for each, pass {option('per_label', True)}."
        )
