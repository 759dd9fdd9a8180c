"""Opening the JSON that an earlier run stored, and a report that was opened so."""

import json
import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import fsum, nan
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from fmeasure.core.errors import InputError, quoted, suggestion
from fmeasure.core.estimate import Estimate, Interval
from fmeasure.core.types import Label
from fmeasure.measures.catalogue import ValueFormula
from fmeasure.measures.costs import measures_against_deferring
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import Block
from fmeasure.results.base_report import BaseReport
from fmeasure.results.groups import gap
from fmeasure.results.report_layout import report_blocks
from fmeasure.results.result import Result
from fmeasure.results.schema import GroupJson, Heading, ReportJson, as_label

if TYPE_CHECKING:
    from fmeasure.render.interactive import PageExtras

J = TypeVar("J")
R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class StoredFormat(Generic[J]):
    """A kind of stored result.

    Attributes:
        noun: What it is called in messages, with its article.
        newest: The number of the format that this release writes. It reads all earlier ones.
        schema: The type of its JSON.
        telling_key: A key that no other kind of result has.
    """

    noun: str
    newest: int
    schema: type[J]
    telling_key: str

    def open(self, path: str | os.PathLike[str], build: Callable[[J], R]) -> R:
        """Build the result in a file. Any damage shows now, as an `InputError` that names the file."""
        import msgspec

        name = os.fspath(path)
        data = self._parsed(Path(path).read_bytes(), name)
        try:
            result = build(msgspec.convert(data, self.schema, dec_hook=lambda _, value: as_label(value)))
            # Types cannot say that a name is a measure's or that a number is finite. Showing the result does.
            str(result), result.to_json().encode()
        except (LookupError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            cause = f"it lacks {quoted(error.args[0])}" if type(error) is KeyError else str(error).rstrip(".")
            raise InputError(f"{name} is {self.noun}, but damaged: {cause}.\nSave it again.") from None
        return result

    def _parsed(self, text: bytes, name: str) -> dict[str, object]:
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not {self.noun}: it is not JSON ({error}).") from None
        if not isinstance(data, dict) or not isinstance(data.get("format"), int):
            raise InputError(f"{name} is not {self.noun}: it has no format number.")
        if not 1 <= data["format"] <= self.newest:
            raise InputError(
                f"{name} has format {data['format']}; this release reads up to {self.newest}. "
                "Upgrade fmeasure."
            )
        if self.telling_key not in data:
            raise InputError(f"{name} is not {self.noun}: it has no {quoted(self.telling_key)}.")
        return data


REPORT_FORMAT = StoredFormat("a report", 2, ReportJson, telling_key="measures")

_OPENING = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"format"\s*:\s*\d+\s*,\s*"signature"\s*:\s*"fmeasure:')


def is_saved_report(path: object) -> bool:
    """Whether this names a file that opens as the JSON of a result does, and so is no table of rows."""
    if not (isinstance(path, str | os.PathLike) and os.path.isfile(path)):
        return False
    with open(path, "rb") as file:
        return _OPENING.match(file.read(200)) is not None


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

    @property
    def heading(self) -> Heading:
        return cast(
            Heading, {key: value for key, value in self.data.items() if key in Heading.__annotations__}
        )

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
        return any(name.startswith("support[") for name in reversed(self.data["measures"]))

    @cached_property
    def _supported(self) -> Collection[Label]:
        if not self.has_class_table:
            return self.classes
        supports = ((label, self.data["measures"].get(f"support[{label}]")) for label in self.classes)
        return [label for label, support in supports if support and support["value"]]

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
            if name == "micro_support" and self.has_class_table:
                supports = (self[Measure("support", label=label)].value for label in self.true_classes)
                return Estimate(fsum(supports), Interval(nan, nan, "saved"))
            if self.by and measure.label in self._absent:
                return Estimate(nan, Interval(nan, nan, "saved"))  # The group has no such row.
            raise InputError(
                f"This saved report does not hold {quoted(name)}.{suggestion(name, stored)}\n"
                "Evaluate its predictions again, ask for that measure, and save the report."
            )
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
        import msgspec

        copy: ReportJson = msgspec.to_builtins(self.data)
        return copy

    def blocks(self) -> list[Block]:
        return report_blocks(self.data)

    def page_extras(self, show: Sequence[str]) -> "PageExtras":
        from fmeasure.results.everyday import report_lead

        return replace(super().page_extras(show), lead=report_lead(self.data))


def _only_group(data: ReportJson, group: GroupJson) -> ReportJson:
    """The JSON of one group's report, without what is stored only for the whole."""
    own = data.copy()
    own.update({"rows": group["rows"], "measures": group["measures"], "clusters": None})
    own.update({"groups": [], "notes": [], "confusions": [], "strays": []})
    own.update({"errors": {}, "facts": {}, "area_bounds": {}})
    own.pop("strata", None)
    return own
