"""Columns with a list or a mapping in each row: their cells, and where a row stands in its source."""

from collections.abc import Sequence

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_frame, only_column, to_list
from fmeasure.core.errors import InputError
from fmeasure.core.types import Ints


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
