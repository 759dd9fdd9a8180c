"""The answer of `sample`: the rows to label, and the sheet to label them in."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fmeasure.core.errors import InputError, counted, import_extra, printable, quoted
from fmeasure.core.types import Array, Floats, Ints, Label
from fmeasure.inputs.rows import Source
from fmeasure.inputs.sheet import STRATUM, TRUTH, WEIGHT, SheetStratum
from fmeasure.render.blocks import Block, Paragraph, Table, figure
from fmeasure.render.long_table import as_csv
from fmeasure.results.report_layout import MOST_ROWS, interval_name
from fmeasure.results.result import Result
from fmeasure.results.schema import json_value

FORMAT = 1

_SIGNED_NUMBER = re.compile(r"-(0|[1-9][0-9]*)(\.[0-9]+)?")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_EXACT_INTEGERS = 10**15
"""A spreadsheet keeps fifteen digits of a number, so a longer id must be text."""


class Stratum(NamedTuple):
    """How a stratum was drawn, the user's stratum that it lies in, and what is predicted of its rows."""

    design: SheetStratum
    within: Label
    predicted: str


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Result):
    """The rows to label, shuffled. Its long table, as in `to_csv` and `to_frame`, is the sheet.

    Attributes:
        rows: The position of each drawn row in the input, from 0.
        expected_width: How wide the measure's interval should come out. If `calibrated`, that assumes that
            the scores are; otherwise that precision and recall are about 0.7.
        uniform_width: The same for as many rows drawn uniformly.
    """

    rows: Ints
    stratum_of_row: Ints
    strata: tuple[Stratum, ...]
    columns: Mapping[str, list[object]]
    source: Source
    task: str
    measure: str
    level: float
    expected_width: float
    uniform_width: float
    calibrated: bool

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def weight(self) -> Floats:
        """How many rows each drawn row stands for: its `sample_weight`."""
        return np.array([own.design.weight for own in self.strata])[self.stratum_of_row]

    @cached_property
    def stratum(self) -> Array:
        """The name of each drawn row's stratum, for `strata`. It tells every verb how the rows were drawn."""
        return np.array([str(own.design) for own in self.strata])[self.stratum_of_row]

    def table(self) -> dict[str, list[object]]:
        ours = {TRUTH: [None] * len(self), STRATUM: self.stratum.tolist(), WEIGHT: self.weight.tolist()}
        return {**self.columns, **ours}

    def records(self) -> list[dict[str, object]]:
        table = self.table()
        return [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]

    def to_csv(self) -> str:
        """The sheet. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        return as_csv({name: list(map(_as_read, cells)) for name, cells in self.table().items()})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the sheet to a new .csv or .xlsx file. One that exists may hold labels, and is refused."""
        refuse_existing(path)
        suffix = Path(path).suffix.lower()
        if suffix not in SHEET_SUFFIXES:
            raise InputError(
                f"A sheet is a .csv or an .xlsx file, and {quoted(os.fspath(path), 200)} is neither."
            )
        # Without the byte order mark, Excel takes UTF-8 for the local encoding.
        text = self.to_csv()
        as_text = text.encode("ascii" if text.isascii() else "utf-8-sig", errors="backslashreplace")
        content = self._workbook() if suffix == ".xlsx" else as_text
        with open(path, "xb") as file:
            file.write(content)

    def _workbook(self) -> bytes:
        workbook, table = import_extra("openpyxl", "excel").Workbook(), self.table()
        sheet = workbook.active
        sheet.freeze_panes = "A2"
        for column, (name, cells) in enumerate(table.items(), 1):
            for row, value in enumerate(map(_in_workbook, (name, *cells)), 1):
                cell = sheet.cell(row, column, value)
                if isinstance(value, str):
                    cell.data_type = "s"  # Text that starts with "=" would be a formula.
        workbook.save(content := io.BytesIO())
        return content.getvalue()

    def to_dict(self) -> dict[str, object]:
        strata = [
            {"name": str(own), "within": within, "predicted": predicted, "rows": own.rows, "drawn": own.drawn}
            for own, within, predicted in self.strata
        ]
        return {
            "format": FORMAT,
            "task": self.task,
            "source": self.source.name,
            "measure": self.measure,
            "level": self.level,
            "expected_width": self.expected_width,
            "uniform_width": self.uniform_width,
            "strata": json_value(strata),
            "rows": self.rows.tolist(),
            "sheet": json_value(self.records()),
        }

    def blocks(self) -> list[Block]:
        total, paired = sum(own.design.rows for own in self.strata), len(self.source.models) > 1
        strata = "1 stratum" if len(self.strata) == 1 else f"{len(self.strata):,} strata"
        name = f"{self.source.name}: " * bool(self.source.name)
        subject = f"the difference in {self.measure}" if paired else self.measure
        assumed = "the scores are calibrated" if self.calibrated else "precision and recall are about 0.7"
        expected = (
            f"If {assumed}, the {interval_name(self.level)} of {subject} will be about "
            f"{self.expected_width:.2g} wide, against {self.uniform_width:.2g} from as many uniform rows."
        )
        within = ["within"] * any(own.within is not None for own in self.strata)
        rows = [
            [
                str(own.number),
                *[str(part)] * len(within),
                predicted,
                *map(figure, (own.rows, own.drawn, own.weight)),
            ]
            for own, part, predicted in self.strata[:MOST_ROWS]
        ]
        header = ["stratum", *within, "predicted", "rows", "drawn", "weight"]
        caption = f"The first {MOST_ROWS} strata:" * (len(self.strata) > MOST_ROWS)
        advice = f"Fill in the sheet's column {quoted(TRUTH)} from the top down, and keep every row."
        if self.task == "multilabel":
            advice += ' Write ["a", "b"] for two labels, and [] for none. Read it with the task multilabel.'
        return [
            Paragraph(
                f"{name}{len(self):,} of {counted(total, 'row')}, drawn in {strata}",
                "title",
                self.source.name,
            ),
            Paragraph(expected, "answer"),
            Table(header, rows, names=2 + len(within), caption=caption),
            Paragraph(advice),
        ]


SHEET_SUFFIXES = (".csv", ".xlsx")


def refuse_existing(path: str | os.PathLike[str]) -> None:
    if os.path.lexists(path):
        raise InputError(
            f"{quoted(os.fspath(path), 200)} exists, and may hold labels that would be lost. Choose another "
            "name."
        )


def _as_read(cell: object) -> object:
    """A negative number that was read from a file as text is no formula."""
    return Decimal(cell) if isinstance(cell, str) and _SIGNED_NUMBER.fullmatch(cell) else cell


def _in_workbook(cell: object) -> object:
    if cell is None or (isinstance(cell, int | float) and abs(cell) < _EXACT_INTEGERS):
        return cell
    return None if cell != cell else _NOT_IN_XML.sub(lambda found: printable(found[0]), str(cell))
