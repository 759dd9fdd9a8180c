"""Report JSON: laying it out, and opening it again."""

import os
from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from math import nan
from pathlib import Path
from typing import Any

from fmeasure.core.atomic import write_atomically
from fmeasure.core.classes import ClassFinder
from fmeasure.core.errors import InputError, quoted, suggestion
from fmeasure.core.estimate import Estimate, Interval
from fmeasure.core.types import Label
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import Block
from fmeasure.results.report_layout import report_blocks
from fmeasure.results.result import Result, stored_json

FORMAT = 1

_OF_THE_WHOLE: dict[str, Any] = {
    **{key: [] for key in ("groups", "notes", "confusions", "strays")},
    **{key: {} for key in ("errors", "facts", "area_bounds")},
    "clusters": None,
}
"""What is stored for a whole report only, as a group has it."""


class BaseReport(Result):
    """What a report and a reopened one share. Both are laid out from their JSON alone."""

    __iter__ = None  # Any name can be looked up, so there is nothing to iterate.

    @abstractmethod
    def __getitem__(self, measure: str | Measure) -> Estimate: ...

    def blocks(self) -> list[Block]:
        return report_blocks(self.to_dict())

    def records(self) -> list[dict[str, Any]]:
        data = self.to_dict()
        whole = {"by": dict.fromkeys(data["groups"][0]["by"] if data["groups"] else ()), **data}
        return [
            {**group_columns(part["by"], part is whole), "measure": name, **entry, "rows": part["rows"]}
            for part in (whole, *data["groups"])
            for name, entry in part["measures"].items()
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report's JSON, atomically."""
        write_atomically(path, self.to_json().encode())


def group_columns(by: Mapping[str, Label], whole: bool = False) -> dict[str, Label]:
    """The grouping columns of a long table: empty for the whole, and never in place of one of its own."""
    own = ("measure", "value", "low", "high", "rows", "model", "requirement", "passed")
    return {
        f"by_{name}" if name in own else name: "(missing)" if value is None and not whole else value
        for name, value in by.items()
    }


class SavedReport(BaseReport):
    """A report opened from its JSON."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data
        self.rows: int = data["rows"]
        self.classes: tuple[Label, ...] = tuple(data["classes"])
        self.excluded: list[Label] = data["excluded"]
        self.unlisted: list[Label] = data["unlisted"]
        counted = {label: data["measures"].get(f"f1[{label}]", {}).get("value") for label in self.classes}
        decided = "macro_f1" in data["measures"]
        self.present = [label for label, f1 in counted.items() if f1 is not None or not decided]
        self.by: dict[str, Label] = data.get("by", {})
        self.heading = {
            key: data[key] for key in ("rows", "clusters", "task", "unit", "level", "source", "columns")
        }
        self.notes: list[str] = data["notes"]
        self.signature: str = data["signature"]
        self.groups: dict[Label, SavedReport] = {}
        for group in data["groups"]:
            name = tuple(group["by"].values())
            self.groups[name if len(name) > 1 else name[0]] = SavedReport(data | _OF_THE_WHOLE | group)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "SavedReport":
        keys = ("signature", "rows", "classes", "excluded", "unlisted", "measures", "groups", "notes")
        return cls(stored_json(Path(path).read_bytes(), os.fspath(path), "a report", FORMAT, keys))

    def __getitem__(self, measure: str | Measure) -> Estimate:
        measure, stored = Measure.parse(measure), self._data["measures"]
        if measure.label is not None and str(measure) not in stored:
            place = ClassFinder(self.classes)(measure.label)
            measure = measure if place is None else replace(measure, label=str(self.classes[place]))
        if (name := str(measure)) not in stored:
            raise InputError(f"This saved report does not hold {quoted(name)}.{suggestion(name, stored)}")
        value, low, high = (
            nan if stored[name][key] is None else stored[name][key] for key in ("value", "low", "high")
        )
        return Estimate(value, Interval(low, high, "saved"))

    @property
    def measures(self) -> dict[str, Estimate]:
        return {name: self[name] for name in self._data["measures"]}

    def to_dict(self) -> dict[str, Any]:
        return deepcopy(self._data)
