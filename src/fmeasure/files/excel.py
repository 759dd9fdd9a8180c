"""A worksheet, copied to CSV so that titles, blank rows and typing are handled in one place."""

import csv
import warnings
from itertools import islice
from typing import Any

from fmeasure.core.errors import InputError, import_extra, listed, option, quoted
from fmeasure.files.database import Database
from fmeasure.files.shard import unreadable
from fmeasure.inputs.names import Header


def sheet_as_csv(database: Database, local: str, name: str, sheet: str | None) -> str:
    """The path of a copy in which line N is row N. Numbers keep every digit."""
    openpyxl = import_extra("openpyxl", "excel")
    path = database.scratch()
    with (
        open(local, "rb") as stream,
        open(path, "w", encoding="utf-8", newline="") as copy,
        warnings.catch_warnings(action="ignore"),  # They are about styles.
    ):
        try:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            rows = [list(map(_text, row)) for row in _rows(_chosen(book.worksheets, name, sheet))]
        except InputError:
            raise
        except Exception as error:  # A damaged workbook may fail in the zip, XML or cell layer.
            raise unreadable(f"{name}, taken for an xlsx workbook,", error) from None
        used = sorted({place for row in rows for place, cell in enumerate(row) if cell})
        span = range(used[0], used[-1] + 1) if used else ()
        while rows and not any(rows[-1]):
            rows.pop()
        csv.writer(copy, lineterminator="\n").writerows(
            [row[place] if place < len(row) else "" for place in span] if any(row) or len(span) > 1 else []
            for row in rows
        )
    return path


def _chosen(sheets: list[Any], name: str, wanted: str | None) -> Any:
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


def _has_usual_names(sheet: Any) -> bool:
    """Whether a sheet plainly holds labels or predictions, as one of notes does not."""
    headers = (Header(sheet.title, tuple(row)) for row in islice(_rows(sheet), 30))
    return any(header.usual(role) for header in headers for role in ("y_true", "y_pred", "y_score"))


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Some writers state too small a range, which would cut rows off.
    return sheet.iter_rows(values_only=True)


def _text(cell: object) -> str:
    return "" if cell is None else " ".join(str(cell).splitlines())
