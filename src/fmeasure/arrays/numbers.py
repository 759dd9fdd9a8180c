"""Columns of scores, weights and counts."""

from dataclasses import replace
from math import isnan
from numbers import Number

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import (
    flattened,
    has_list_type,
    headers_of,
    is_row,
    objects,
    only_column,
    to_numpy,
)
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.types import Array, Floats, Ints, Label
from fmeasure.kernels.dense import greatest, plainly_within

_EXACT = 2**53
"""float64 holds every integer up to here."""


def read_scores(
    column: Column, *, allow_nan: bool = False, droppable: bool = False
) -> tuple[Floats, tuple[Label, ...] | None]:
    """Scores as float32 or float64 of shape (rows, columns), perhaps the user's own memory, and headers.

    `droppable` says whether the caller has the option `missing`, which a refusal then advises.
    """
    numbers = read_numbers(column)
    if numbers.dtype.kind != "f":
        _refuse_inexact(column, numbers)
    narrow = numbers.dtype.kind == "f" and numbers.itemsize <= 4
    scores: Array = numbers.astype(np.float32 if narrow else np.float64, copy=False)
    if not allow_nan and scores.size and isnan(greatest(scores)):
        otherwise = f"pass {option('missing', 'drop')}" if droppable else "leave them out"
        fix = f"Fix those rows, or {otherwise}."
        raise column.fault(np.isnan(scores.max(axis=1)), lambda row: "is missing or NaN", fix)
    headers = headers_of(column)
    if headers is None or len(headers) != scores.shape[1] or headers == tuple(range(len(headers))):
        return scores, None
    return scores, tuple(map(plain_label, headers))


def read_weights(column: Column) -> Floats:
    """Finite numbers of zero or more, as float64."""
    return read_amounts(column).astype(np.float64, copy=False)


def read_counts(column: Column) -> Ints:
    """Whole numbers of zero or more."""
    amounts = read_amounts(column)
    if (bad := (amounts > _EXACT) | (amounts != np.floor(amounts))).any():
        fix = "A count is a whole number of rows, up to 2**53. Fractions can be given as weights."
        raise column.fault(bad, lambda row: f"holds {amounts[row]}, which is not a count", fix)
    return amounts.astype(np.int64, copy=False)


def read_amounts(column: Column) -> Array:
    """One finite number of zero or more for each row, in the type that it came in."""
    numbers = read_numbers(column)
    if numbers.shape[1] != 1:
        raise InputError(f"{column.name} has {numbers.shape[1]} columns. Pass one number for each row.")
    amounts = numbers[:, 0]
    if not _are_all_amounts(amounts) and (bad := ~(np.isfinite(amounts) & (amounts >= 0))).any():
        fix = "Each must be a finite number of zero or more."
        raise column.fault(bad, lambda row: f"holds {amounts[row]}".replace("nan", "no number (NaN)"), fix)
    return amounts


def _are_all_amounts(amounts: Array) -> bool:
    """A quick test that makes no temporary array. False only means that a closer look is needed."""
    if amounts.dtype.kind != "f" or amounts.itemsize > 8 or not len(amounts):
        return amounts.dtype.kind != "f" and bool(amounts.min(initial=0) >= 0)
    return plainly_within(amounts, np.finfo(amounts.dtype).max)


def read_numbers(column: Column) -> Array:
    """Booleans, integers or floats of shape (rows, columns), with NaN for what is missing."""
    data = only_column(column.data)
    try:
        array = None if has_list_type(data) else to_numpy(data)
    except ValueError:
        array = None
    if array is None or (array.dtype.kind == "O" and array.ndim == 1 and len(array) and is_row(array[0])):
        array = _from_rows(replace(column, data=data))
    if array.ndim not in (1, 2):
        raise InputError(
            f"{column.name} has shape {array.shape}. Pass a number, or a row of them, for each row."
        )
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind not in "biuf":
        return _from_objects(column, array)
    if type(array) is not np.ndarray:
        # A float32 keeps its type, in which it meets a threshold.
        return np.asarray(np.ma.filled(array.astype(np.float32 if array.dtype == "f4" else float), np.nan))
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _from_rows(column: Column) -> Array:
    lengths, items = flattened(column)
    width = int(lengths[0]) if len(lengths) else 1
    if (lengths != width).any():
        fix = f"Give every row as many numbers as the first, which has {width}."
        raise column.fault(lengths != width, lambda row: f"has length {lengths[row]}", fix)
    cells = objects(items) if isinstance(items, list) else to_numpy(items)
    return cells.reshape(len(lengths), width)


def _from_objects(column: Column, array: Array) -> Floats:
    cells = array.ravel().tolist() if array.dtype.kind not in "mM" else array.astype(str).ravel().tolist()
    if not set(map(type, cells)) <= {float, int, bool, type(None)}:
        cells = list(map(plain_label, cells))
        bad = np.array([not _is_number(cell) for cell in cells]).reshape(array.shape)
        if bad.any():
            raise column.fault(
                np.asarray(bad.any(axis=1)),
                lambda row: f"holds {quoted(array[row][bad[row]].tolist()[0])}, which is not a number",
                "Convert the values to numbers, or leave those rows out.",
            )
    try:
        return np.array(cells, dtype=np.float64).reshape(array.shape)
    except OverflowError:
        raise InputError(f"{column.name} holds an integer too large for a float. Scale the values.") from None


def _is_number(cell: object) -> bool:
    return cell is None or (isinstance(cell, Number) and not isinstance(cell, complex))


def _refuse_inexact(column: Column, whole: Array) -> None:
    """Refuse integers that differ, but would tie as floats."""
    if whole.itemsize < 8 or (int(whole.min(initial=0)) >= -_EXACT and int(whole.max(initial=0)) <= _EXACT):
        return
    values = np.unique(whole)
    tied = values[1:][np.diff(values.astype(np.float64)) == 0]
    if len(tied):
        bad = np.isin(whole, tied)
        raise column.fault(
            np.asarray(bad.any(axis=1)),
            lambda row: f"holds {whole[row][bad[row]][0]}, which a float cannot tell from the next score",
            "Subtract the smallest score from all of them, or pass their ranks.",
        )
