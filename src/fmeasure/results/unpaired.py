"""The changes between two reports on different rows. They need only what a saved report holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import erfc, hypot, isnan, nan, sqrt

from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.estimate import UNDEFINED, Change, Estimate, Interval
from fmeasure.core.types import Label
from fmeasure.inference.wilson import normal_quantile
from fmeasure.inputs.names import is_usual, loose
from fmeasure.measures.measure import Measure
from fmeasure.measures.statistics import ScoreFormula
from fmeasure.results.first_release import REMAKE, changed_bounds, changed_value
from fmeasure.results.provenance import default_options
from fmeasure.results.report import AnyReport
from fmeasure.results.schema import as_label, json_value

_MAY_DIFFER = frozenset(
    {"fmeasure", "measure", "classes", "excluded", "interval", "unit", "seed"}
    | {"threshold", "rule", "logits", "scores", "confidences"}
    | {"missing", "case", "rename", "weighted", "strata", "folds", "sampled_by", "prices"}
)
"""The parts of a signature that describe a model, or how its rows were spelled and sampled."""

_UNNAMED = re.compile(r"group\d*")
"""What a report calls a grouping column that was passed as an array."""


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


@dataclass(frozen=True, eq=False, repr=False)
class UnpairedChanges:
    """New minus old for any measure, between two reports or two of their groups.

    `old` is None for a group that only the new report has. `wholes` are the two reports of all rows.
    """

    old: AnyReport | None
    new: AnyReport
    wholes: tuple[AnyReport, AnyReport]

    identical = False
    fixed_pair = None

    def __getitem__(self, measure: str | Measure) -> Estimate:
        return self.of(measure).difference

    def of(self, measure: str | Measure) -> Change:
        """A measure's change. It is an `InputError` if its name stands for another thing in each report."""
        measure = Measure.parse(measure)
        if measure.is_total:
            instead = "mean_cost" if measure.name == "cost" else "recall, fpr or alert_rate"
            raise InputError(
                f"{measure} is a total, which grows with the number of rows, and the two reports are of "
                f"different rows. Compare {instead} instead."
            )
        if self.old is None:
            return Change(nan, self.new.of_class(measure).value, UNDEFINED)
        if cause := changed_value(*self.wholes, measure):
            raise InputError(
                f"{measure} cannot be compared with a report of 0.1.0, in which {cause}.\n{REMAKE}"
            )
        if measure.label is not None and any(one.has_class(measure.label) for one in self.wholes):
            old, new = self.old.of_class(measure), self.new.of_class(measure)
        else:
            old, new = self.old[measure], self.new[measure]
            if not _averages_alike(measure, self.old, self.new):
                return Change(old.value, new.value, UNDEFINED)
        _refuse_pooled_folds(measure, *self.wholes)
        if measure.name == "mean_cost":
            _refuse_other_prices(self.old, self.new)
        if reason := changed_bounds(*self.wholes):
            return Change(old.value, new.value, Estimate(new.value - old.value, Interval(reason=reason)))
        return Change(old.value, new.value, independent_difference(old, new))

    @cached_property
    def groups(self) -> "dict[Label, UnpairedChanges]":
        old: dict[Label, AnyReport] = {}
        if self.old is not None:
            old = {name: self.old.groups[own] for name, own in _old_names(self.old, self.new).items()}
        groups = self.new.groups.items()
        return {name: UnpairedChanges(old.get(name), new, self.wholes) for name, new in groups}

    @cached_property
    def classes(self) -> dict[Label, Change]:
        """The change in the F1 of each of the new report's classes, if both reports have those."""
        old, new = self.old, self.new
        if old is None or not have_class_tables(old, new):
            return {}
        return {label: self.of(Measure("f", 1.0, label=str(label))) for label in new.classes}

    def test(self, measure: str) -> tuple[float, str]:
        """The margin on the side of zero is taken as z standard errors, so test and interval agree."""
        change, z = self[measure], normal_quantile(self.new.heading["level"])
        margin = change.value - change.low if change.value > 0 else change.high - change.value
        return erfc(z * abs(change.value) / margin / sqrt(2)) if margin else nan, "unpaired z test"

    def moved(self, measure: str) -> tuple[None, None]:
        return None, None


def have_class_tables(old: AnyReport, new: AnyReport) -> bool:
    """Whether both reports have the figures of each class, with the same meaning."""
    return old.has_class_table and new.has_class_table and not changed_value(old, new, Measure("f", 1.0))


def _averages_alike(measure: Measure, old: AnyReport, new: AnyReport) -> bool:
    """Whether a measure covers the same classes in two groups. For whole reports, it is refused if not."""
    classes_weigh_alike = measure.average == "macro" or measure.name in ("balanced_accuracy", "f_of_macro")
    if "positive" in old.definition and not (measure.average or classes_weigh_alike):
        return True
    lone = old.true_classes ^ new.true_classes
    if left_out := lone & (old.excluded_classes | new.excluded_classes):
        raise InputError(
            f"{measure} covers {listed(sorted(left_out))} in one report, and leaves that out in the other.\n"
            f"Evaluate both with the same {option('exclude')} and {option('labels')}."
        )
    ids = [name for name in lone if is_usual(name, "ids")]
    if ids and not new.by and new.definition.get("task") == "sets":
        raise InputError(
            f"Only one report scores the id {quoted(ids[0])} as a field, as an accumulator of 0.1.0 does, "
            "and so gets a free hit in each document.\nCount its records again."
        )
    if classes_weigh_alike and lone and not new.by:
        raise InputError(
            f"{measure} would average other classes in the two reports: only one has true rows of "
            f"{listed(sorted(lone))}.\nName the classes that both have with {option('labels')}, or compare "
            "a micro or weighted average."
        )
    return not (classes_weigh_alike and lone)


def _refuse_pooled_folds(measure: Measure, old: AnyReport, new: AnyReport) -> None:
    """Scores that are ranked across their folds give a lower area, so the other report would seem to gain."""
    formula = measure.definition.formula
    one_has_folds = ("folds" in old.definition) != ("folds" in new.definition)
    if one_has_folds and old.rows == new.rows and isinstance(formula, ScoreFormula) and formula.of_order:
        raise InputError(
            f"Both reports have {old.rows:,} rows, but only one ranks the scores within folds, so their "
            f"{measure} cannot be compared.\nEvaluate both with the same {option('fold')}."
        )


def _refuse_other_prices(*reports: AnyReport) -> None:
    old, new = (report.definition.get("prices", "unknown") for report in reports)
    if old != new or old == "unknown":
        raise InputError(
            f"The reports' costs cannot be compared at different prices: theirs are {old} and {new}.\n"
            "Evaluate both with the same cost."
        )


def refuse_incomparable(reports: Mapping[Label, AnyReport]) -> None:
    """Refuse reports in which one name stands for different measures."""
    # A report of an older version lacks the options that its task has gained since.
    (first, ours), *others = (
        (name, default_options(report.heading["task"]) | report.definition)
        for name, report in reports.items()
    )
    for name, theirs in others:
        keys = (ours.keys() | theirs.keys()) - _MAY_DIFFER
        if not ("positive" in ours and "positive" in theirs):
            keys.discard("positive")  # A measure that needs one is refused by the report itself.
        if {ours.get("missing"), theirs.get("missing")} == {"miss", "drop"}:
            keys.add("missing")  # Only one of them would count the rows that were too hard to answer.
        for key in sorted(keys, key=lambda key: (key != "task", key)):
            if ours.get(key) != theirs.get(key):
                one, other = (quoted(side[key]) if key in side else "none" for side in (ours, theirs))
                raise InputError(
                    f"{quoted(first)} and {quoted(name)} cannot be compared: their {key} is {one} and "
                    f"{other}.\nEvaluate both with the same settings."
                )
        _refuse_other_reading(reports[first], reports[name])


def _refuse_other_reading(old: AnyReport, new: AnyReport) -> None:
    """`rename` and weights may follow a model's spelling or a sample's design, but not change the test."""
    lone = old.true_classes ^ new.true_classes
    if lone and old.definition.get("rename") != new.definition.get("rename"):
        raise InputError(
            f"The reports rename their classes differently, and only one has true rows of "
            f"{listed(sorted(lone))}. Classes that are merged are easier to tell from the rest.\n"
            f"Evaluate both with the same {option('rename')}."
        )
    weighted = [report.definition for report in (old, new) if "weighted" in report.definition]
    if len(weighted) == 1 and old.rows == new.rows:
        (own,) = weighted
        if not (own.keys() & {"strata", "sampled_by"} or own.get("missing") == "estimate"):
            raise InputError(
                f"Both reports have {old.rows:,} rows, but only one weighs them, so the same model could "
                f"seem to gain.\nEvaluate both with the same {option('sample_weight')}. If the weights "
                f"undo how one sample was drawn, say how with {option('sampled_by')} or {option('strata')}."
            )


def lost_groups(old: AnyReport, new: AnyReport) -> dict[Label, AnyReport]:
    """The old report's groups that the new one lacks. One that was not split into groups lacks none."""
    kept = set(_old_names(old, new).values())
    return {name: own for name, own in old.groups.items() if new.groups and name not in kept}


def grouping_of(report: AnyReport) -> list[str]:
    """The names of the columns that a report is grouped by."""
    return next((list(group.by) for group in report.groups.values()), [])


def _old_names(old: AnyReport, new: AnyReport) -> dict[Label, Label]:
    """For each of the new report's groups, the name of the old one with the same value in each column.

    Columns are paired by their names, or in order if one report's had none.
    """
    named = not any(_UNNAMED.fullmatch(column) for side in (old, new) for column in grouping_of(side))

    def cells(group: AnyReport) -> frozenset[tuple[object, Label]]:
        values = (as_label(json_value(value)) for value in group.by.values())  # A saved date is text.
        return frozenset(zip(map(loose, group.by), values, strict=True) if named else enumerate(values))

    earlier = {cells(group): name for name, group in old.groups.items()}
    return {name: earlier[own] for name, group in new.groups.items() if (own := cells(group)) in earlier}
