"""An operating point that still has its rows, and works out its reports as they are read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any

from fmeasure.core.decision_rule import DEFAULT_RULE, Threshold
from fmeasure.core.errors import counted, listed, option
from fmeasure.core.estimate import defined
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Label
from fmeasure.measures.measure import Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.results.notes import data_notes
from fmeasure.results.operating_point import POINT_FORMAT, OperatingPoint, ScoreLayout
from fmeasure.results.provenance import Provenance
from fmeasure.results.report import Report
from fmeasure.results.schema import ReportJson, json_value
from fmeasure.results.tuning import Trial, Tuning
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.labels import PerLabel
from fmeasure.thresholds.search import search


class TunedPoint(OperatingPoint):
    """What `choose_threshold` returns. `headers` names the score columns as the user did."""

    def __init__(self, tuning: Tuning, headers: Sequence[Label]) -> None:
        self._tuning = tuning
        self._trial, *self._rivals = tuning.trials()
        evidence = tuning.evidence
        positive = None if evidence.positive is None else evidence.classes[evidence.positive]
        columns = evidence.classes, tuning.columns, tuple(map(str, headers))
        layout = ScoreLayout(positive, bool(evidence.settings.logits), *columns)
        super().__init__(self._trial.rule, layout, {"measure": str(tuning.spec.measure), "test": None})

    @property
    def met(self) -> bool:
        return self._trial.met

    @cached_property
    def tuned(self) -> Report:
        return self._tuning.report(self._trial.tuned)

    @cached_property
    def held_out(self) -> Report | None:
        if not self._tuning.folds:
            return None
        evidence = self._trial.held_out
        note = f"Cross-fitted: each of {self._tuning.folds} folds is decided by what the other folds choose."
        return self._tuning.report(replace(evidence, notes=(*evidence.notes, note)))

    @property
    def notes(self) -> list[str]:
        trial = self._trial
        found = [
            *data_notes(self.tuned),
            *_fold_notes(trial, self.held_out),
            *_label_notes(trial, self._rivals),
        ]
        if isinstance(self.test, Report):
            found += [f"In the test data: {note}" for note in data_notes(self.test)]
        return found

    def tested(self, provenance: Provenance, evidence: Evidence) -> None:
        """Add the evidence of other data under this point."""
        self.test = Report(provenance, evidence, self._tuning.asked)

    def to_dict(self) -> dict[str, Any]:
        tuning = self._tuning
        reports = {"held_out": self.held_out, "tuned": self.tuned, "test": self.test}
        stored = {name: _of_decisions(report, tuning.asked) for name, report in reports.items()}
        leading = stored["held_out"] or stored["tuned"]
        assert leading is not None
        prices = tuning.evidence.settings.prices
        return {
            "format": POINT_FORMAT.newest,
            "signature": f"{leading['signature']}|folds:{tuning.folds}",
            **tuning.provenance.heading(tuning.evidence),
            "threshold": json_value(self.threshold),
            **self.layout.to_dict(),
            "measure": self.measure,
            "higher_is_better": tuning.goal.objective.higher_is_better,
            "prices": None if prices is None else {**prices, **dict.fromkeys(tuning.rows.units.prices)},
            "met": self.met,
            "requirements": [_entry(requirement, stored) for requirement in tuning.spec.requirements],
            "folds": tuning.folds,
            **stored,
            "compared": tuning.compared,
            "alternatives": [
                {"name": name, "threshold": json_value(evidence.settings.plain_threshold), "held_out": held}
                | {
                    "measures": {
                        m: defined(Report(tuning.provenance, evidence)[m].value) for m in tuning.compared
                    }
                }
                for name, evidence, held in self._alternatives()
            ],
            "notes": self.notes,
        }

    def _alternatives(self) -> Iterator[tuple[str, Evidence, bool]]:
        """Other choices: a name, the evidence, and whether that is cross-fitted."""
        tuning, evidence = self._tuning, self._tuning.evidence
        for rival in self._rivals if tuning.folds else ():
            yield "per label" if isinstance(rival.plan, PerLabel) else "shared", rival.held_out, True
        if evidence.has_probabilities:
            yield "default", tuning.at(DEFAULT_RULE), False
        f1 = Measure.parse(tuning.compared[2])
        if tuning.spec.measure != f1 or tuning.spec.requirements:
            found = search(tuning.sweep, Goal.of(f1, (), evidence)).thresholds[0]
            yield f"best {f1}", tuning.at(tuning.rule(found)), False
        yield "flag everything", tuning.at(Threshold(-inf)), False
        if evidence.settings.prices is not None and tuning.sweep.scores[0] < inf:
            yield "flag nothing", tuning.at(Threshold(inf)), False


def _of_decisions(report: Any, asked: Sequence[str]) -> ReportJson | None:
    """A report's JSON without the measures of scores, which no threshold changes."""
    if report is None:
        return None
    return Report(report.provenance, replace(report.grouped, scored=None), asked).to_dict()


def _entry(requirement: Requirement, reports: dict[str, Any]) -> dict[str, Any]:
    """How a requirement fares in each report."""
    entry: dict[str, Any] = {"requirement": str(requirement)}
    for name, report in reports.items():
        if report is not None:
            # A bound buys a margin, and held-out rows show whether the value stays within it.
            read = "value" if name == "held_out" else requirement.bound
            value = report["measures"][str(requirement.measure)][read]
            met = value is not None and bool(requirement.holds(value))
            entry[name] = {"of": read, "value": value, "met": met}
    return entry


def _fold_notes(trial: Trial, held_out: Report | None) -> Iterator[str]:
    tuning = trial.tuning
    spec, folds = tuning.spec, tuning.folds
    if folds < spec.folds:
        unit = "row" if tuning.rows.units.cluster is None else "cluster"
        yield f"With {counted(folds or 1, unit)}, there are {folds or 'no'} folds, not {spec.folds}."
    if held_out is None:
        return
    if reason := held_out[spec.measure].reason:
        yield f"No interval for {spec.measure}: {reason}."
    if not trial.met:
        return
    if failed := int((~trial.in_folds.met).sum()):
        yield f"In {failed} of {folds} folds no threshold met the requirements, and the nearest was used."
    for check in tuning.goal.checks:
        requirement = check.requirement
        boundable = check.bound.statistic.bounds[1] == 1 and check.evidence.positive is not None
        if boundable and not check.on_bound and not requirement.holds(held_out[requirement.measure].value):
            side = "low" if ">" in requirement.operator else "high"
            yield (
                f"{requirement} holds on the rows that chose the threshold, but not on held-out rows. "
                f"For a margin, require {replace(requirement, bound=side)}."
            )
            return


def _label_notes(trial: Trial, rivals: Sequence[Trial]) -> Iterator[str]:
    tuning, plan = trial.tuning, trial.plan
    if isinstance(plan, PerLabel) and (
        rare := [label for column, label in enumerate(tuning.columns) if column not in plan.goals]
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
