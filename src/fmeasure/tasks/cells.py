"""Columns with a list or a mapping in each row: reading them, their cells, and where a row stands."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import family, has_list_type, is_frame, only_column, to_list
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints
from fmeasure.inputs.cell_syntax import first_cell, is_structured, parse_cell
from fmeasure.inputs.ids import as_text
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tables.gather import gather
from fmeasure.tables.lists import FlatLists


def cells(column: Column) -> Sequence[Container]:
    """A Python object for each row."""
    data = only_column(column.data)
    if is_frame(data):
        raise InputError(f"{column.name} is a table. Pass one column, with a list or a mapping in each row.")
    return to_list(data)


def place_of(column: Column, row: int, unit: str) -> str:
    """Where a row stands, as a message gives it."""
    return where(column, np.array([row]), unit)[1]


def where(column: Column, rows: Ints, unit: str) -> tuple[int, str]:
    """Which of some rows comes first, and its place as a message gives it."""
    row, place = column.locate(rows)
    return row, place.replace("row", unit, 1) if place.startswith("row ") else place


def gather_documents(request: Request, settings: Settings) -> Rows:
    """As `gather`, but documents may be written as text, and may stand in mappings from their ids."""
    rows = gather(request, "nested", settings)
    if request.verbatim is None:
        rows = replace(rows, predictions=tuple(map(with_text_parsed, rows.predictions)))
    return rows if request.verbatim == "all" else replace(rows, truth=with_text_parsed(rows.truth))


def with_text_parsed(column: Column) -> Column:
    """Read the cells that hold a list or a mapping as text, such as a model's JSON. Empty text is missing."""
    data = only_column(column.data)
    if isinstance(data, FlatLists) or has_list_type(data) or is_frame(data) or getattr(data, "ndim", 1) > 1:
        return column
    if family(data) in ("polars", "arrow") and isinstance(first_cell(data), Mapping):
        return column  # A column of structs holds no text.
    documents = to_list(data)
    if not any(issubclass(kind, str) for kind in set(map(type, documents))):
        return column
    parsed = list(documents)
    for row, cell in enumerate(documents):
        if isinstance(cell, str):
            try:
                parsed[row] = parse_cell(text) if is_structured(text := as_text(cell)) else text or None
            except InputError as error:
                place = column.locate(np.array([row]))[1]
                raise InputError(
                    f"{place}: {column.name} holds {quoted(cell)}, which cannot be read: {error}.\n"
                    'Write a list as ["a", "b"], and a mapping as {"a": 1}.'
                ) from None
    # Among tags that are parted by spaces, empty text is a sentence without tokens.
    only_text = all(isinstance(cell, str | None) for cell in parsed)
    return column if only_text else replace(column, data=parsed)
