"""The difference between two reports on different rows. It needs only what a saved report holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import erfc, hypot, isnan, nan, sqrt
from typing import TypeAlias

from fmeasure.core.classes import ClassFinder
from fmeasure.core.errors import InputError, listed, option, plural, quoted
from fmeasure.core.estimate import Estimate, Interval, defined
from fmeasure.core.types import Label
from fmeasure.inference.wilson import normal_quantile
from fmeasure.measures.measure import Measure
from fmeasure.results.difference import Difference
from fmeasure.results.report import Report
from fmeasure.results.saved import SavedReport
from fmeasure.results.schema import ChangeJson

EitherReport: TypeAlias = Report | SavedReport

UNDEFINED = Estimate(nan, Interval())

_MAY_DIFFER = frozenset(
    {"fmeasure", "measure", "classes", "excluded", "interval", "unit", "seed"}
    | {"threshold", "logits", "scores", "confidences"}
    | {"missing", "case", "rename", "weighted", "strata", "sampled_by", "prices"}
)
"""The parts of a signature that describe a model, or how its rows were spelled and sampled."""


def independent_difference(old: Estimate, new: Estimate) -> Estimate:
    """New minus old, with Newcombe's (1998) square-and-add of the two intervals' margins.

    >>> old, new = Estimate(0.6, Interval(0.56, 0.63)), Estimate(0.7, Interval(0.66, 0.73))
    >>> independent_difference(old, new)
    Estimate(value=0.1, low=0.05, high=0.15, method='square-and-add')
    """
    change = new.value - old.value

    def interval() -> Interval:
        low = change - hypot(new.value - new.low, old.high - old.value)
        high = change + hypot(new.high - new.value, old.value - old.low)
        reason = old.reason or new.reason or "a saved report holds no interval for this measure"
        return Interval(low, high, "square-and-add", reason if isnan(low) and not isnan(change) else "")

    return Estimate(change, interval)


@dataclass(frozen=True, eq=False)
class UnpairedChanges:
    """The changes between two reports, or two of their groups. `old` is None for a group that is new."""

    old: EitherReport | None
    new: EitherReport

    def __getitem__(self, measure: str | Measure) -> Estimate:
        measure = Measure.parse(measure)
        _refuse_total(measure)
        if self.old is None:
            return UNDEFINED
        if measure.label is not None and any(has_class(side, measure.label) for side in (self.old, self.new)):
            return independent_difference(of_class(self.old, measure), of_class(self.new, measure))
        old, new = self.old[measure], self.new[measure]
        classes_weigh_alike = measure.average == "macro" or measure.name in (
            "balanced_accuracy",
            "f_of_macro",
        )
        if classes_weigh_alike and (lone := true_classes(self.old) ^ true_classes(self.new)):
            if self.new.by:
                return UNDEFINED
            raise _other_classes(measure, lone)
        if measure.name == "mean_cost":
            _refuse_other_prices(self.old, self.new)
        return independent_difference(old, new)


def has_class(report: EitherReport, label: Label) -> bool:
    return ClassFinder(report.classes)(label) is not None


def of_class(report: EitherReport, measure: Measure) -> Estimate:
    """A measure, which is undefined if it is about a class that these rows lack."""
    return report[measure] if measure.label is None or has_class(report, measure.label) else UNDEFINED


def has_class_table(report: EitherReport) -> bool:
    """Whether a report has the precision, recall and support of each class."""
    if isinstance(report, Report):
        return report.grouped.classified
    return any(name.startswith("support[") for name in report.measures)


def true_classes(report: EitherReport) -> set[str]:
    """The classes that enter a report's averages, less those that are only predicted."""
    included = {str(label) for label in report.classes} - set(map(str, report.excluded))
    if not has_class_table(report):
        return included
    return {label for label in included if report[Measure("support", label=label)].value > 0}


def has_true_rows(report: EitherReport, measure: Measure) -> bool:
    """Whether the class that a measure is about, or any of those that it averages, has a true row."""
    if isinstance(report, Report):
        support = Measure("support", average=measure.average and "micro", label=measure.label)
        return of_class(report, support).value > 0
    label = None if measure.average else measure.label or definition_of(report).get("positive")
    if label is None or not has_class_table(report):
        return bool(true_classes(report))
    return of_class(report, Measure("support", label=label)).value > 0


def _refuse_total(measure: Measure) -> None:
    if measure.is_total:
        instead = "mean_cost" if measure.name == "cost" else "recall, fpr or alert_rate"
        raise InputError(
            f"{measure} is a total, which grows with the number of rows, and the two reports are of "
            f"different rows. Compare {instead} instead."
        )


def _refuse_other_prices(*reports: EitherReport) -> None:
    old, new = (definition_of(report).get("prices", "unknown") for report in reports)
    if old != new or old == "unknown":
        raise InputError(
            f"The reports' costs cannot be compared at different prices: theirs are {old} and {new}.\n"
            "Evaluate both with the same cost."
        )


def _other_classes(measure: Measure, lone: set[str]) -> InputError:
    return InputError(
        f"{measure} would average other classes in the two reports: only one has true rows of "
        f"{listed(sorted(lone))}.\nName the classes that both have with {option('labels')}, or compare "
        "a micro or weighted average."
    )


def refuse_incomparable(reports: Mapping[Label, EitherReport]) -> None:
    """Refuse reports in which one name stands for different measures."""
    (first, ours), *others = ((name, definition_of(report)) for name, report in reports.items())
    for name, theirs in others:
        # A report of an older version lacks the options that tasks have gained since.
        same_version = ours["fmeasure"] == theirs["fmeasure"]
        keys = ours.keys() | theirs.keys() if same_version else ours.keys() & theirs.keys() | {"prevalence"}
        for key in sorted(keys - _MAY_DIFFER, key=lambda key: (key != "task", key)):
            # Without a positive class, a measure that needs one is refused by the report itself.
            if ours.get(key) != theirs.get(key) and (key != "positive" or (key in ours and key in theirs)):
                one, other = (quoted(side[key]) if key in side else "none" for side in (ours, theirs))
                raise InputError(
                    f"{quoted(first)} and {quoted(name)} cannot be compared: their {key} is {one} and "
                    f"{other}.\nEvaluate both with the same settings."
                )


def definition_of(report: EitherReport) -> dict[str, str]:
    """The parts of a report's signature, and its level."""
    parts = dict(part.partition(":")[::2] for part in report.signature.split("|"))
    return {"fmeasure": "", **parts, "level": f"{report.heading['level']:g}"}


class UnpairedDifference(Difference[EitherReport]):
    """The difference between two reports whose rows were drawn independently."""

    @cached_property
    def changes(self) -> UnpairedChanges:
        return UnpairedChanges(self.baseline, self.report)

    @cached_property
    def groups(self) -> dict[Label, UnpairedChanges]:
        old = self.baseline.groups
        return {name: UnpairedChanges(old.get(name), new) for name, new in self.report.groups.items()}

    @cached_property
    def classes(self) -> dict[Label, Estimate]:
        return {label: independent_difference(*pair) for label, pair in self._class_f1.items()}

    @cached_property
    def _class_f1(self) -> dict[Label, tuple[Estimate, Estimate]]:
        if not (has_class_table(self.baseline) and has_class_table(self.report)):
            return {}
        measures = {label: Measure("f", 1.0, label=str(label)) for label in self.report.classes}
        return {label: (of_class(self.baseline, f1), self.report[f1]) for label, f1 in measures.items()}

    def _json_classes(self) -> list[ChangeJson]:
        return [
            {
                "old": defined(old.value),
                "new": defined(new.value),
                "difference": self.classes[label].to_dict(),
            }
            for label, (old, new) in self._class_f1.items()
        ]

    @cached_property
    def _test(self) -> tuple[float, str]:
        """The margin on the side of zero is taken as z standard errors, so test and interval agree."""
        change, z = self.difference, normal_quantile(self.report.heading["level"])
        margin = change.value - change.low if change.value > 0 else change.high - change.value
        p = erfc(z * abs(change.value) / margin / sqrt(2)) if margin else nan
        return p, "unpaired z test"

    def notes(self, old: Label) -> list[str]:
        """What keeps the two reports from being alike in all but the model. `old` names the baseline."""
        found = []
        if lost := [name for name in self.baseline.groups if name not in self.report.groups]:
            found.append(
                f"{self.name} lacks these groups of {old}, so they are not compared: {listed(lost)}."
            )
        if self.baseline.rows == self.report.rows and self._class_f1:
            supports = (Measure("support", label=str(label)) for label in self.report.classes)
            if all(of_class(self.baseline, each).value == self.report[each].value for each in supports):
                units = plural(self.report.heading["unit"])
                found.append(
                    f"{old} and {self.name} have the same number of {units} in every class. If they are the "
                    f"same {units}, compare the predictions themselves, which finds smaller differences."
                )
        return found
