"""What a report that holds its rows shares with one that was opened from a file."""

import os
from abc import abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import Any

from fmeasure.core.atomic import write_atomically
from fmeasure.core.classes import ClassFinder
from fmeasure.core.errors import InputError
from fmeasure.core.estimate import UNDEFINED, Estimate
from fmeasure.core.types import Label
from fmeasure.measures.measure import Measure
from fmeasure.render.flat_metrics import Metric, estimate_metrics, group_path
from fmeasure.render.long_table import Backend, GroupCells, Record, as_columns, as_frame, flattened
from fmeasure.results.result import Result
from fmeasure.results.schema import ReportJson


class BaseReport(Result):
    """A report, as far as its JSON and its look-up of measures tell."""

    __iter__ = None  # Any name can be looked up, so there is nothing to iterate.

    @abstractmethod
    def __getitem__(self, measure: str | Measure) -> Estimate: ...

    @abstractmethod
    def to_dict(self) -> ReportJson: ...

    @property
    @abstractmethod
    def classes(self) -> tuple[Label, ...]: ...

    @property
    @abstractmethod
    def excluded(self) -> list[Label]: ...

    @property
    @abstractmethod
    def signature(self) -> str: ...

    @property
    @abstractmethod
    def _supported(self) -> Collection[Label]:
        """The classes that have true rows. Without predictions of classes, all are taken to."""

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
        return set(map(str, set(self._supported) - set(self.excluded)))

    @cached_property
    def excluded_classes(self) -> set[str]:
        """The names of the classes that have true rows, but stay out of the averages."""
        return set(map(str, self._supported)) - self.true_classes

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
