"""Cells as programs print them: one value in a wrapper, such as tensor(1), or a 0 or 1 under each label."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.labels import encode
from fmeasure.arrays.numbers import read_numbers
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError
from fmeasure.core.types import Ints, Label
from fmeasure.inputs.cell_syntax import first_cell, is_structured, parse_cell
from fmeasure.tables.lists import read_score_cells

_WRAPPED = re.compile(
    r"""\s*((tensor|array|(np|numpy)\.\w+)\(.*\)|\[+\s*(["'\d-]|[Tt]rue|[Ff]alse).*\])\s*""", re.S
)
"""A bare word in brackets, such as [PAD], is a label as it stands."""


def unwrapped(column: Column) -> Column:
    """A column whose text such as [1], ["yes"] or tensor(1) has become the one value that it holds.

    If any such cell holds more or fewer values, the column comes back as it is.

    >>> unwrapped(Column(["tensor(1, device='cuda:0')", "[0]", None], "y_pred")).data.tolist()
    [1, 0, None]
    """
    data = column.data
    if not _is_wrapped(_first_text(data)):
        return column
    coded = encode(column)
    values: list[Label] = []
    for cell in coded.values or ():
        try:
            value = parse_cell(str(cell).strip()) if _is_wrapped(cell) else cell
        except InputError:
            return column
        while isinstance(value, list) and len(value) == 1:
            (value,) = value
        if isinstance(value, list | dict) or (value is cell and is_structured(str(cell).strip())):
            return column
        values.append(int(value) if isinstance(value, float) and value.is_integer() else value)
    return replace(column, data=Coded(coded.codes, values))


def _is_wrapped(cell: object) -> bool:
    return isinstance(cell, str) and _WRAPPED.fullmatch(cell) is not None


def _first_text(data: object) -> object:
    """The first cell of a container. Of a file's distinct cells, the first that is wrapped."""
    if not isinstance(data, Coded):
        return first_cell(data)
    return next(filter(_is_wrapped, data.values or ()), None)


def read_flag_cells(column: Column) -> Column:
    """Cells such as {"sport": 1, "news": 0} as a matrix with named columns. Others come back as they are."""
    data = column.data
    is_coded = isinstance(data, Coded)
    first = next(filter(None, data.values or ()), None) if is_coded else first_cell(data)
    if not ((isinstance(first, Mapping) and first) or re.match(r"""\s*\{\s*(["']).*?\1\s*:""", str(first))):
        return column
    if not is_coded:
        cells = read_score_cells(column)
        return replace(cells, data=read_numbers(cells)) if cells.headers else column

    def locate(codes: Ints) -> tuple[int, str]:
        row, place = column.locate(np.flatnonzero(np.isin(data.codes, codes)))
        return int(data.codes[row]), place

    times = np.bincount(data.codes, minlength=len(data.values))
    distinct = read_flag_cells(Column(list(data.values), column.name, locate=locate, repeats=times))
    if not distinct.headers:
        return column
    return replace(column, data=distinct.data[data.codes], headers=distinct.headers)
