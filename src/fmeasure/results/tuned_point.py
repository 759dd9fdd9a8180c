"""An operating point that still has its rows, and works out its reports as they are read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

from fmeasure.core.errors import counted
from fmeasure.core.estimate import defined
from fmeasure.core.evidence import Evidence
from fmeasure.core.rules.base import Calibration, RowRule
from fmeasure.core.rules.stored import rule_json
from fmeasure.core.types import Label
from fmeasure.measures.requirement import Requirement
from fmeasure.render.interactive import Limit, PageExtras
from fmeasure.results.everyday import prices_in_words
from fmeasure.results.explorer import explorer_of
from fmeasure.results.mistakes import Relisting, report_listing
from fmeasure.results.notes import data_notes
from fmeasure.results.operating_point import POINT_FORMAT, OperatingPoint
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
from fmeasure.results.score_layout import ScoreLayout
from fmeasure.tasks.classes.decisions import RULE_NOTE
from fmeasure.tasks.proposing import ProposingTask, stored_renaming
from fmeasure.thresholds.refitting import calibrations
from fmeasure.thresholds.tuning import Candidate, Tuning

_UNPAIRED = "For confusions and kinds of error, evaluate with this threshold."


class TunedPoint(OperatingPoint):
    """What `choose_threshold` returns: a point that still has its rows, and makes reports as they are read.

    `headers` names the score columns as the user did.
    """

    relist: Relisting | None = None
    """Lists the mistakes for the page, if the rows can be read again."""

    def __init__(self, provenance: Provenance, tuning: Tuning, headers: Sequence[Label]) -> None:
        self._provenance, self._tuning = provenance, tuning
        self._chosen, *self._rivals = tuning.candidates()
        evidence = tuning.evidence
        positive = None if evidence.positive is None else evidence.classes[evidence.positive]
        columns = evidence.classes, tuning.columns, tuple(map(str, headers))
        layout = ScoreLayout(
            positive,
            bool(evidence.settings.logits),
            *columns,
            cut_options=stored_renaming(evidence.settings),
            confidences=evidence.settings.scores == "confidence",
        )
        if isinstance(task := provenance.task, ProposingTask):
            layout = replace(layout, items_of=type(task), cut_options=task.cut_options(evidence.settings))
        # The base class reads its reports from stored JSON. Here they are made from the rows instead.
        self.rule, self.layout, self.test = self._chosen.fit.rule, layout, None

    @property
    def measure(self) -> str:
        return str(self._tuning.spec.measure)

    @property
    def met(self) -> bool:
        """Whether the rule meets the requirements on the rows that chose it."""
        return self._chosen.met

    @cached_property
    def tuned(self) -> Report:
        return self._report(self._chosen.tuned)

    @cached_property
    def held_out(self) -> Report | None:
        if (evidence := self._chosen.held_out) is None:
            return None
        folds = len(self._chosen.in_folds)
        note = f"Cross-fitted: each of {folds} folds is decided by what the other folds choose."
        return self._report(replace(evidence, notes=(*evidence.notes, note)))

    @cached_property
    def calibrations(self) -> tuple[Calibration, ...]:
        return calibrations(self._tuning.evidence)

    @property
    def notes(self) -> list[str]:
        chosen = self._chosen
        found = [
            *data_notes(self.tuned),
            *_fold_notes(chosen, self.held_out),
            *filter(None, [chosen.note]),
        ]
        if isinstance(self.test, Report):
            found += [f"In the test data: {note}" for note in data_notes(self.test)]
        # The answer states the rule, and shows no kinds of error.
        return [note for note in found if RULE_NOTE not in note and note != _UNPAIRED]

    def add_test(self, provenance: Provenance, evidence: Evidence) -> None:
        """Add the report on other data, which this point has decided."""
        self.test = Report(provenance, evidence, self._tuning.reported)

    def page_extras(self, show: Sequence[str]) -> PageExtras:
        tuned, explorer = self.tuned, explorer_of(self.tuned)
        limits = [
            Limit(str(own), str(own.measure) * (own.bound == "value"), own.operator, own.number)
            for own in self._tuning.spec.requirements
        ]
        return PageExtras(
            [*super().page_extras(show).lead, *prices_in_words(tuned.evidence)],
            explorer and replace(explorer, limits=limits),
            report_listing(self.relist and partial(self.relist, threshold=self), tuned.grouped, show),
            "Everything below is of the tuning rows, which chose the rule, and none of it is held out.",
        )

    @cached_property
    def _data(self) -> PointJson:  # type: ignore[override]
        tuning, folds = self._tuning, len(self._chosen.in_folds)
        reports = {"held_out": self.held_out, "tuned": self.tuned, "test": self.test}
        stored = {
            name: _without_score_measures(report, tuning.reported)
            for name, report in reports.items()
            if isinstance(report, Report)
        }
        leading = stored.get("held_out", stored["tuned"])
        prices = tuning.evidence.settings.prices
        data: PointJson = {
            "format": POINT_FORMAT.newest,
            "signature": f"{leading['signature']}|folds:{folds}",
            **self._provenance.heading(tuning.evidence),
            "threshold": json_threshold(self.rule.plain),
            **self.layout.to_dict(),  # type: ignore[typeddict-item]
            "measure": self.measure,
            "higher_is_better": tuning.goal.objective.higher_is_better,
            "prices": None if prices is None else {**prices, **dict.fromkeys(tuning.evidence.units.prices)},
            "met": self.met,
            "requirements": [
                _requirement_json(requirement, stored) for requirement in tuning.spec.requirements
            ],
            "folds": folds,
            "held_out": stored.get("held_out"),
            "tuned": stored["tuned"],
            "test": stored.get("test"),
            "compared": tuning.compared,
            "alternatives": [self._alternative_json(*alternative) for alternative in self._alternatives()],
            "notes": self.notes,
        }
        if isinstance(self.rule, RowRule):
            data["rule"] = rule_json(self.rule)
            if self.rule.reads_probabilities:
                data["calibration"] = [
                    {"scores": list(fit.scores), "probabilities": list(fit.probabilities)}
                    for fit in self.calibrations
                ]
        return data

    def _report(self, evidence: Evidence) -> Report:
        if self.layout.items_of and evidence.traits.has_classes:
            evidence = replace(evidence, notes=(*evidence.notes, _UNPAIRED), errors_paired=False)
        return Report(self._provenance, evidence, self._tuning.reported)

    def _alternative_json(self, name: str, evidence: Evidence, held_out: bool) -> AlternativeJson:
        report = Report(self._provenance, evidence)
        return {
            "name": name,
            "threshold": json_threshold(evidence.settings.rule.plain),
            "held_out": held_out,
            "measures": {measure: defined(report[measure].value) for measure in self._tuning.compared},
            # As for the chosen rule, held-out rows are held to the value, and the tuning rows to any bound.
            "met": all(
                own.holds(getattr(report[own.measure], "value" if held_out else own.bound))
                for own in self._tuning.spec.requirements
            ),
        }

    def _alternatives(self) -> Iterator[tuple[str, Evidence, bool]]:
        """Yield other choices: the name, the evidence, and whether that is cross-fitted."""
        tuning = self._tuning
        others = tuning.also_tried() if tuning.folds else []
        for rival in [*self._rivals, *(other for other in others if other.met)]:
            if rival.held_out is not None:
                yield rival.name, rival.held_out, True
        for name, rule in tuning.landmarks():
            yield name, tuning.decided_by(rule), False


def _without_score_measures(report: Report, measures: Sequence[str]) -> ReportJson:
    """Return a report's JSON without the measures of scores, which no threshold changes."""
    return Report(report.provenance, replace(report.grouped, scored=None, items=None), measures).to_dict()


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
    spec, folds = tuning.spec, len(chosen.in_folds)
    if folds < spec.folds:
        units = tuning.evidence.units
        unit = "period" if units.period else "cluster" if units.cluster else tuning.evidence.traits.unit
        yield f"With {counted(folds or 1, unit)}, there are {folds or 'no'} folds, not {spec.folds}."
    if held_out is None:
        return
    if reason := held_out[spec.measure].reason:
        yield f"No interval for {spec.measure}: {reason}."
    if not chosen.met:
        return
    if failed := sum(not fit.met for fit in chosen.in_folds):
        yield f"In {failed} of {folds} folds no threshold met the requirements, and the nearest was used."
    for condition in tuning.goal.conditions:
        requirement = condition.requirement
        boundable = condition.bound.statistic.bounds[1] == 1 and (
            condition.evidence.traits.exclusive or condition.evidence.items
        )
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
