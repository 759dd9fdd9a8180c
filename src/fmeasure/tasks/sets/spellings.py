"""One value as different file formats spell it, so that the format never changes a score."""

import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Literal, TypeAlias

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.settings import Settings
from fmeasure.inputs.ids import id_text
from fmeasure.tables.label_types import as_number
from fmeasure.tasks.sets.field_names import field_keys

Untyped: TypeAlias = Literal["csv", "xlsx"] | None
"""The format of a file, if all its cells arrive as text."""

BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
SHORTEST_LONG_FORM = 12
_LONG_FORMS = re.compile(
    r"(?P<moment>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6}0*)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)"
    r"|-?(?:0|[1-9]\d{0,6})\.\d{5,20}(?:e-\d\d)?",
    re.ASCII,
)
_PADDED = re.compile(r"[-+]?0\d|\+")
"""The start of a code, such as 007, or of a telephone number."""


def usual_spelling(text: str) -> str:
    """One spelling for a boolean, for an ISO timestamp, and for a float32 that was widened to a float64.

    Spreadsheets and pandas hold a date as its midnight, and Parquet holds a time with a zone in UTC.

    >>> [usual_spelling(text) for text in ("TRUE", "2020-01-01 00:00:00", "12.100000381469727", "12.50")]
    ['true', '2020-01-01', '12.1', '12.50']
    """
    if len(text) < SHORTEST_LONG_FORM:
        return BOOLEANS.get(text, text)
    if (found := _LONG_FORMS.fullmatch(text)) is None:
        return text
    if not found["moment"]:
        narrow = np.float32(text)
        return repr(float(str(narrow))) if repr(float(narrow)) == text else text
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            return moment.astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        return text
    return (moment.date() if moment.time() == time() else moment).isoformat()


def spelled_alike(
    truth: Column, model: Column, formats: tuple[Untyped, Untyped], ruled: Collection[str], settings: Settings
) -> Column:
    """Give a predicted value the truth's spelling where the two differ only by their files' formats.

    A CSV file cannot tell the text 12.50 from the number, and a worksheet's lines are joined as it is read.
    """
    if not any(formats):
        return model

    def alike(true: object, pred: object) -> bool:
        return any(
            _spells_number(cell, other, in_sheet=theirs == "xlsx")
            or (own == "xlsx" and isinstance(other, str) and cell == " ".join(other.splitlines()))
            for cell, other, own, theirs in ((true, pred, *formats), (pred, true, *formats[::-1]))
            if own
        )

    true_key, pred_key = (
        dict(zip(field_keys(map(str, keys), settings), keys, strict=True))
        for keys in map(_keys, (truth, model))
    )
    shared = [(true_key[field], pred_key[field]) for field in true_key.keys() & pred_key.keys() - set(ruled)]
    records = list(model.data)
    for row, (true, pred) in enumerate(zip(truth.data, model.data, strict=True)):
        for ours, theirs in shared if isinstance(true, Mapping) and isinstance(pred, Mapping) else ():
            if true.get(ours) != pred.get(theirs) and alike(true.get(ours), pred.get(theirs)):
                records[row] = {**records[row], theirs: true[ours]}
    return replace(model, data=records)


def _keys(column: Column) -> list[object]:
    return list({key: None for record in column.data if isinstance(record, Mapping) for key in record})


def _spells_number(cell: object, value: object, *, in_sheet: bool) -> bool:
    """Whether a cell without a type is a number that another file holds as a number.

    A worksheet's numbers arrive as text too, in their shortest spelling, and nothing but a number is spelled
    as 1e-07 is.
    """
    if not isinstance(cell, str) or _PADDED.match(cell):
        return False
    if isinstance(value, str) and id_text(value) == cell == value.removesuffix(".0"):
        return True  # The cell lost its ".0" as it was read.
    if isinstance(value, str) and (in_sheet or "e" in value) and str(as_number(value)) == value:
        value = as_number(value)
    number = as_number(cell)
    return _as_number(number) is not None and _as_number(number) == _as_number(value)


def _as_number(value: object) -> Hashable:
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    return Decimal(usual_spelling(str(value)))
