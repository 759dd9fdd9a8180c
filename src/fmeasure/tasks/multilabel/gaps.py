"""Missing rows, missing cells and ignored cells of multilabel columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import all_headers, family, is_row, only_column
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.numbers import read_numbers
from fmeasure.core.coded import places
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Bools, Floats
from fmeasure.tasks.cells import cells
from fmeasure.tasks.missing import Gaps, Lacking, filled, ignored_values, missing_cells, screen


class Screened(NamedTuple):
    """The truth and the predictions with nothing missing, and the truth's ignored cells if it has any."""

    columns: list[Column]
    gaps: Gaps
    ignored: Bools | None = None


def screened(columns: Sequence[Column], scores: Sequence[Floats], settings: Settings) -> Screened:
    """Apply `ignore` to single cells, and `missing` to rows: a row with a missing cell is a missing row."""
    marks = _marks(settings)
    grids = [_grid(column, marks) for column in columns]
    if shape := next((grid.shape for grid in grids if grid is not None), None):
        # A column that is missing throughout, as in a small batch, has the form of the others.
        grids = [
            np.full(shape, np.nan) if grid is None and _all_missing(column) else grid
            for column, grid in zip(columns, grids, strict=True)
        ]
    ignored = _ignored_cells(grids[0], marks, settings)
    grids = [
        grid if grid is None else _excused(column, grid, columns[0], ignored)
        for column, grid in zip(columns, grids, strict=True)
    ]
    lacking = [
        missing_cells(column) if grid is None else _lacking(column, grid)
        for column, grid in zip(columns, grids, strict=True)
    ]
    try:
        gaps = screen(lacking[0], lacking[1:], scores, settings, "row")
    except InputError as error:
        if not np.any(lacking[0].rows):
            raise
        if grids[0] is None:  # pandas reads the empty cell of a row without labels as NaN.
            advice = (
                'If those rows have no labels, do none of that: give them [], or "" among separated names.'
            )
        else:
            advice = f"To skip only the missing cells, pass {option('ignore', np.nan)}."
        raise InputError(f"{error} {advice}") from None
    whole = []
    for place, (grid, (column, rows, _)) in enumerate(zip(grids, lacking, strict=True)):
        if grid is None:
            whole.append(filled(column, rows, lambda row: []))
            continue
        # A dropped row keeps the true labels that it has, and an unanswered one predicts none.
        blank = np.isnan(grid) | (rows[:, None] if place and rows is not None else False)
        if ignored is not None or blank.any():
            column = replace(column, data=np.where(blank, 0, grid), headers=all_headers(column))
        whole.append(column)
    return Screened(whole, gaps, ignored)


def with_zeros_in_gaps(column: Column, settings: Settings) -> Column:
    """A 0/1 matrix with 0 in its missing and ignored cells. A column of another form stays as it is."""
    if (grid := _grid(column, _marks(settings))) is None:
        return column
    gaps = np.isnan(grid) | np.isin(grid, _marks(settings))
    return replace(column, data=np.where(gaps, 0, grid), headers=all_headers(column))


def _excused(column: Column, grid: Array, truth: Column, ignored: Bools | None) -> Array:
    """Nothing is asked of the cells that the truth ignores: they keep a 1, and all else there becomes 0."""
    if ignored is None or grid.shape != ignored.shape:
        return grid
    ours, theirs = all_headers(truth), all_headers(column)
    if ours and theirs and Counter(ours) == Counter(theirs):
        ignored = ignored[:, places(theirs, ours)]
    return np.where(ignored & ((grid != 1) | (column is truth)), 0, grid)


def _lacking(column: Column, grid: Array) -> Lacking:
    """The rows of a matrix that have a missing cell."""
    missing, headers = np.isnan(grid), all_headers(column)
    labels = list(compress(headers or (), np.asarray(missing.any(axis=0))))
    problem = "has a missing value" + (f" for {listed(labels, most=3)}" if labels else "")
    return Lacking(column, np.asarray(missing.any(axis=1)), problem)


def _all_missing(column: Column) -> bool:
    rows = missing_cells(column).rows
    return rows is not None and bool(rows.all())


def _marks(settings: Settings) -> list[float]:
    """The numbers that mark an ignored cell."""
    return [value for value in ignored_values(settings) if isinstance(value, int | float)]


def _grid(column: Column, marks: Sequence[float]) -> Array | None:
    """A dense 0/1 matrix as numbers, with NaN where they are missing. None for any other form."""
    data = only_column(column.data)
    if family(data) == "sparse" or "sparse" in str(getattr(data, "layout", "")):
        return None
    if len(getattr(data, "shape", ())) == 2:
        return read_numbers(column)
    rows = cells(column)
    given = [row for row in rows if is_row(row) or plain_label(row) is not None]
    if not all(isinstance(row, list | tuple | np.ndarray) for row in given):
        return None
    widths, allowed = set(map(len, given)), (0, 1, None, *marks)
    if len(widths) != 1 or (width := widths.pop()) < 2:
        return None
    if not all(plain_label(cell) in allowed for row in given for cell in row):
        return None
    return np.array([list(map(plain_label, row)) if is_row(row) else [None] * width for row in rows], float)


def _ignored_cells(truth: Array | None, marks: Sequence[float], settings: Settings) -> Bools | None:
    if not settings.ignore:
        return None
    if truth is None or not (marks or None in settings.ignore):
        named = listed(np.nan if name is None else name for name in settings.ignore)
        raise InputError(
            f"On multilabel data, {option('ignore')} marks cells of a dense 0/1 matrix, as NaN or -1 may. It "
            f"cannot find {named} here.\nTo leave a label out, pass {option('exclude')}."
        )
    ignored: Bools = np.isin(truth, marks) | (np.isnan(truth) & (None in settings.ignore))
    return ignored if ignored.any() else None
