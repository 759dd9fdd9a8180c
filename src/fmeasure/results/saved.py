"""A report as its JSON holds it: what all reports share, and one that was opened from a file."""

import os
import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from math import nan
from typing import TYPE_CHECKING, Any

from fmeasure.core.atomic import write_atomically
from fmeasure.core.classes import ClassFinder
from fmeasure.core.errors import InputError, quoted, suggestion
from fmeasure.core.estimate import UNDEFINED, Estimate, Interval
from fmeasure.core.types import Label
from fmeasure.measures.catalogue import ValueFormula
from fmeasure.measures.costs import measures_against_deferring
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import Block
from fmeasure.render.flat_metrics import Metric, estimate_metrics, group_path
from fmeasure.render.long_table import Backend, GroupCells, Record, as_columns, as_frame, flattened
from fmeasure.results.groups import gap
from fmeasure.results.report_layout import report_blocks
from fmeasure.results.result import Result
from fmeasure.results.schema import GroupJson, Heading, ReportJson
from fmeasure.results.stored import StoredFormat

if TYPE_CHECKING:
    from fmeasure.render.interactive import PageExtras

REPORT_FORMAT = StoredFormat("a report", 2, ReportJson, telling_key="measures")

_OPENING = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"format"\s*:\s*\d+\s*,\s*"signature"\s*:\s*"fmeasure:')


def is_saved_report(path: object) -> bool:
    """Whether this names a file that opens as the JSON of a result does, and so is no table of rows."""
    if not (isinstance(path, str | os.PathLike) and os.path.isfile(path)):
        return False
    with open(path, "rb") as file:
        return _OPENING.match(file.read(200)) is not None


class BaseReport(Result):
    """What a report and a reopened one share. Both are laid out from their JSON alone."""

    __iter__ = None  # Any name can be looked up, so there is nothing to iterate.

    @property
    @abstractmethod
    def classes(self) -> tuple[Label, ...]: ...

    @property
    @abstractmethod
    def excluded(self) -> list[Label]: ...

    @property
    @abstractmethod
    def has_class_table(self) -> bool:
        """Whether this has the precision, recall and support of each class."""

    @abstractmethod
    def __getitem__(self, measure: str | Measure) -> Estimate: ...

    @abstractmethod
    def to_dict(self) -> ReportJson: ...

    @property
    @abstractmethod
    def signature(self) -> str: ...

    @cached_property
    def definition(self) -> dict[str, str]:
        """The parts of the signature by name, and the level."""
        parts = dict(part.partition(":")[::2] for part in self.signature.split("|"))
        return parts | {"level": parts.get("interval", "").rpartition("@")[2]}

    @cached_property
    def _finder(self) -> ClassFinder:
        return ClassFinder(self.classes)

    def has_class(self, label: Label) -> bool:
        return self._finder(label) is not None

    def of_class(self, measure: str | Measure) -> Estimate:
        """As `report[measure]`, but undefined if the measure is about a class that these rows lack."""
        measure = Measure.parse(measure)
        return self[measure] if measure.label is None or self.has_class(measure.label) else UNDEFINED

    @cached_property
    def true_classes(self) -> set[str]:
        """The names of the classes that enter the averages, less those that are only predicted."""
        return self._with_true_rows(set(self.classes) - set(self.excluded))

    @cached_property
    def excluded_classes(self) -> set[str]:
        """The names of the classes that have true rows, but stay out of the averages."""
        return self._with_true_rows(self.excluded)

    def _with_true_rows(self, classes: Iterable[Label]) -> set[str]:
        names = set(map(str, classes))
        return {name for name in names if not self.has_class_table or self[f"support[{name}]"].value > 0}

    def blocks(self) -> list[Block]:
        return report_blocks(self.to_dict())

    def page_extras(self, show: Sequence[str]) -> "PageExtras":
        from fmeasure.results.everyday import report_lead

        return replace(super().page_extras(show), lead=report_lead(self.to_dict()))

    def records(self) -> list[dict[str, object]]:
        return flattened(measure_records(self.to_dict()))

    def metrics(self) -> list[Metric]:
        return report_metrics(self.to_dict())

    def class_table(self, backend: Backend | None = None) -> Any:
        """A frame with a row for each class, and a column for each of its measures and their bounds.

        `backend` is as for `to_frame`. A group's classes are in `report.groups[name].class_table()`.
        """
        data = self.to_dict()
        rows: dict[str, dict[str, object]] = {str(label): {"class": label} for label in data["classes"]}
        for name, estimate in data["measures"].items():
            measure, bracket, label = name.partition("[")
            if bracket and (row := rows.get(label.removesuffix("]"))) is not None:
                figures = list(estimate_metrics((measure,), estimate))[: 1 if measure == "support" else None]
                row |= {"_".join(path): value for path, value in figures}
        if not rows:
            raise InputError(f"The task {data['task']} has no classes. For its measures, use to_frame().")
        return as_frame(as_columns(list(rows.values())), backend)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report's JSON, atomically."""
        write_atomically(path, self.to_json().encode())


def measure_records(data: ReportJson) -> list[Record]:
    """A record for each measure of the whole, and then of each group. They are yet to be `flattened`."""
    groups = data["groups"]
    parts = [(GroupCells(groups[0]["by"] if groups else {}, whole=True), data["measures"], data["rows"])]
    parts += [(GroupCells(group["by"]), group["measures"], group["rows"]) for group in groups]
    return [
        {"by": by, "measure": name, **estimate, "rows": rows}
        for by, measures, rows in parts
        for name, estimate in measures.items()
    ]


def report_metrics(data: ReportJson, *prefix: str) -> list[Metric]:
    """The number of rows and every measure, of the whole and then of each group."""
    parts = [(prefix, data["rows"], data["measures"])]
    parts += [((*prefix, *group_path(one["by"])), one["rows"], one["measures"]) for one in data["groups"]]
    metrics = []
    for path, rows, measures in parts:
        metrics.append(Metric((*path, "rows"), rows))
        for name, estimate in measures.items():
            metrics += estimate_metrics((*path, name), estimate)
    return metrics


class SavedReport(BaseReport):
    """A report opened from its JSON. It has the measures that were stored, and can work out no others."""

    def __init__(self, data: ReportJson, by: dict[str, Label] | None = None) -> None:
        self.data = data
        self.rows = data["rows"]
        self.unlisted = data["unlisted"]
        self.by = by or {}
        self.notes = self.input_notes = data["notes"]  # The file does not tell them apart.
        self.headline = data["headline"]
        self.threshold = data["threshold"]
        self.groups: dict[Label, SavedReport] = {}
        for group in data["groups"]:
            values = tuple(group["by"].values())
            name = values if len(values) > 1 else values[0]
            self.groups[name] = SavedReport(_only_group(data, group), group["by"])
        if len(self.groups) < len(data["groups"]):
            raise InputError("two groups have the same name")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "SavedReport":
        return REPORT_FORMAT.open(path, cls)

    @property
    def heading(self) -> Heading:
        data = self.data
        return {
            "rows": data["rows"],
            "clusters": data["clusters"],
            **({"strata": data["strata"]} if "strata" in data else {}),  # type: ignore[typeddict-item]
            "task": data["task"],
            "unit": data["unit"],
            "level": data["level"],
            "source": data["source"],
            "columns": data["columns"],
        }

    @property
    def classes(self) -> tuple[Label, ...]:
        return tuple(self.data["classes"])

    @property
    def signature(self) -> str:
        return self.data["signature"]

    @property
    def excluded(self) -> list[Label]:
        return self.data["excluded"]

    @cached_property
    def has_class_table(self) -> bool:
        return any(name.startswith("support[") for name in self.data["measures"])

    @property
    def limits_on_deferring(self) -> Collection[str]:
        return measures_against_deferring(None)

    @property
    def defer_rate(self) -> float:
        return self["defer_rate"].value if self.holds("defer_rate") else 0.0

    def holds(self, measure: str) -> bool:
        return measure in self.data["measures"]

    @cached_property
    def present(self) -> list[Label]:
        """The classes that are true or predicted somewhere, which are those with a defined F1."""
        measures = self.data["measures"]
        if "macro_f1" not in measures:
            return list(self.classes)
        f1 = {label: measures.get(f"f1[{label}]") for label in self.classes}
        if self.by:  # A group stores only its own classes, among them those whose rows were all dropped.
            return [label for label, estimate in f1.items() if estimate]
        return [label for label, estimate in f1.items() if estimate and estimate["value"] is not None]

    def __getitem__(self, measure: str | Measure) -> Estimate:
        measure, stored = Measure.parse(measure), self.data["measures"]
        if measure.gap:
            return gap(measure, self.groups, self.data["level"], clusters=bool(self.data["clusters"]))
        if measure.label is not None and str(measure) not in stored:
            index = self._finder(measure.label)
            measure = measure if index is None else replace(measure, label=str(self.data["classes"][index]))
        if isinstance(measure.definition.formula, ValueFormula) and "mean" in stored:
            measure = replace(measure, name="mean")  # Its other names only give it a direction.
        if (name := str(measure)) not in stored:
            if self.by and measure.label in self._absent:
                return Estimate(nan, Interval(nan, nan, "saved"))  # The group has no such row.
            raise InputError(f"This saved report does not hold {quoted(name)}.{suggestion(name, stored)}")
        figures = stored[name]["value"], stored[name]["low"], stored[name]["high"]
        value, low, high = (nan if figure is None else figure for figure in figures)
        return Estimate(value, Interval(low, high, "saved"))

    @cached_property
    def _absent(self) -> set[str]:
        return set(map(str, set(self.classes) - set(self.present)))

    @property
    def measures(self) -> dict[str, Estimate]:
        return {name: self[name] for name in self.data["measures"]}

    def to_dict(self) -> ReportJson:
        return deepcopy(self.data)


def _only_group(data: ReportJson, group: GroupJson) -> ReportJson:
    """The JSON of one group's report, without what is stored only for the whole."""
    own = data.copy()
    own.update({"rows": group["rows"], "measures": group["measures"], "clusters": None})
    own.update({"groups": [], "notes": [], "confusions": [], "strays": []})
    own.update({"errors": {}, "facts": {}, "area_bounds": {}})
    own.pop("strata", None)
    return own
