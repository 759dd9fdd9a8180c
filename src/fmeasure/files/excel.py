"""A worksheet, copied to CSV so that titles, blank rows and typing are handled in one place."""

import csv
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any, TypeAlias

from fmeasure.core.errors import InputError, import_extra, listed, option, quoted
from fmeasure.files.database import Database
from fmeasure.files.delimited import Delimited
from fmeasure.files.shard import unreadable
from fmeasure.inputs.names import is_usual

Sheet: TypeAlias = Any
"""A read-only worksheet of openpyxl, which is an optional dependency without types."""

_ERROR = "#N/A"
"""Stands in the copy for every error value. Unlike an empty cell, it keeps its row from being skipped."""
_ERRORS = {_ERROR, "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell\s+ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_TO_BE_CALCULATED = re.compile(rb"fullCalcOnLoad=[\"'](1|true)")


class Worksheet(Delimited):
    """A copy in which line N is row N. Numbers keep every digit, and merged cells are filled down."""

    def __init__(self, database: Database, local: str, name: str, sheet: str | None, *, header: bool) -> None:
        with open(local, "rb") as stream, warnings.catch_warnings(action="ignore"):  # They are about styles.
            try:
                rows, uncalculated = _read_sheet(stream, name, sheet, header=header)
            except (InputError, ModuleNotFoundError):
                raise
            except Exception as error:  # A damaged workbook may fail in the zip, XML or cell layer.
                raise unreadable(f"{name}, taken for an xlsx workbook,", error) from None
        used = sorted({place for row in rows for place, cell in enumerate(row) if cell} | set(uncalculated))
        span = range(used[0], used[-1] + 1) if used else range(0)
        self._uncalculated = {place - span.start: row for place, row in uncalculated.items()}
        while rows and not any(rows[-1]):
            rows.pop()
        with database.new_text_file() as copy:
            csv.writer(copy, lineterminator="\n").writerows(
                [row[p] if p < len(row) else "" for p in span] if any(row) or len(span) > 1 else []
                for row in rows
            )
        super().__init__(database, copy.name, name, ",", header=header, unit="row")

    def _cell(self, place: int) -> str:
        return f"nullif({super()._cell(place)}, '{_ERROR}')"

    def require_sound(self, columns: Sequence[int]) -> None:
        for place in self._uncalculated.keys() & set(columns):
            raise InputError(
                f"{self.name}, row {self._uncalculated[place]}: column {quoted(self.columns[place])} holds "
                "formulas that were never calculated, so the file has no values for them.\n"
                "Open the workbook in a spreadsheet program, recalculate it and save it; or write values."
            )
        super().require_sound(columns)


def _read_sheet(
    stream: IO[bytes], name: str, wanted: str | None, *, header: bool
) -> tuple[list[list[str]], dict[int, int]]:
    """The cells as text, and for each column of formulas that were never calculated, the row of its first."""
    openpyxl = import_extra("openpyxl", "excel")
    sheet = _chosen(openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets, name, wanted)
    rows = [list(map(_text, row)) for row in _rows(sheet)]
    with sheet._get_source() as source:  # A read-only sheet does not tell its merged cells.
        xml = source.read()
    uncalculated: dict[int, int] = {}
    if _FORMULA.search(xml) and _TO_BE_CALCULATED.search(zipfile.ZipFile(stream).read("xl/workbook.xml")):
        uncalculated = _uncalculated(openpyxl.load_workbook(stream, read_only=True)[sheet.title], rows)
    header_row = next((n for n, row in enumerate(rows, 1) if sum(map(bool, row)) > 1), 1) if header else 0
    for cells in _MERGED.findall(xml):
        left, top, _, bottom = openpyxl.utils.range_boundaries(cells.decode())
        if header_row < top <= len(rows) and left <= len(rows[top - 1]):
            for row in filter(any, rows[top:bottom]):
                row.extend([""] * (left - len(row)))
                row[left - 1] = rows[top - 1][left - 1]
    return rows, uncalculated


def _uncalculated(formulas: Sheet, values: Sequence[Sequence[str]]) -> dict[int, int]:
    """Libraries that write formulas store 0 or nothing as the result of each, and ask for a calculation."""
    first: dict[int, int] = {}
    calculated = set()
    formulas.reset_dimensions()
    for number, (cells, texts) in enumerate(zip(formulas.iter_rows(), values, strict=True), 1):
        for place, (cell, text) in enumerate(zip(cells, texts, strict=True)):
            if cell.data_type == "f":
                first.setdefault(place, number)
                if text not in ("", "0"):
                    calculated.add(place)
    return {place: number for place, number in first.items() if place not in calculated}


def _chosen(sheets: list[Sheet], name: str, wanted: str | None) -> Sheet:
    if wanted is None:
        filled = (sheet for sheet in sheets if any(cell is not None for row in _rows(sheet) for cell in row))
        found = [sheet for sheet in filled if sheet.sheet_state == "visible"] or sheets[:1]
        found = [sheet for sheet in found if _has_usual_names(sheet)] or found
    else:
        found = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
    if len(found) == 1:
        return found[0]
    problem = "has several sheets" if wanted is None else f"has no sheet {quoted(wanted)}"
    raise InputError(
        f"{name} {problem}.\nPass {option('sheet')} with one of {listed(s.title for s in sheets)}."
    )


def _has_usual_names(sheet: Sheet) -> bool:
    """Whether a sheet plainly holds labels or predictions, as one of notes does not."""
    cells = (cell for row in islice(_rows(sheet), 30) for cell in row)
    return any(is_usual(cell, role) for cell in cells for role in ("y_true", "y_pred", "y_score"))


def _rows(sheet: Sheet) -> Iterator[Sequence[object]]:
    sheet.reset_dimensions()  # Some writers state too small a range, which would cut rows off.
    yield from sheet.iter_rows(values_only=True)


def _text(cell: object) -> str:
    text = "" if cell is None else " ".join(str(cell).splitlines())
    return _ERROR if text in _ERRORS else text
