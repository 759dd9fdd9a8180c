"""Columns with one label a row."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from types import NoneType

import numpy as np

from fmeasure.arrays.column import Column, Container, Unfetched
from fmeasure.arrays.containers import (
    family,
    flattened,
    has_list_type,
    head,
    is_frame,
    is_row,
    numeric_vector,
    only_column,
    to_numpy,
)
from fmeasure.arrays.encoding import encode_vector, plain_label
from fmeasure.core.classes import trimmed
from fmeasure.core.coded import Coded, naturally
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.limits import MAX_CLASSES
from fmeasure.core.types import Bools, Ints, Label
from fmeasure.kernels.grouping import sum_by

_PROBE = 1000


def encode(column: Column) -> Coded:
    """Any container of single values as a `Coded`, with None for each kind of missing value."""
    return _encode(column, _vector(column))


def values_at(column: Column, rows: Ints) -> list[Label]:
    """The values of some rows. Of an `Unfetched` column, no others are read."""
    data = column.data
    return (data.fetch(rows) if isinstance(data, Unfetched) else encode(column).take(rows)).tolist()


def read_labels(column: Column, *, free_text: bool = False) -> Coded:
    """A truth or a prediction: as `encode`, but probabilities and columns of ids are refused.

    `free_text` allows any number of distinct values, for predictions that are held to a list of classes.
    """
    data = _vector(column)
    kind = data.dtype.kind if isinstance(data, np.ndarray) else ""
    if kind == "f" and len(data) > _PROBE and _fractional(data[:_PROBE]).any():  # Spares encoding them all.
        raise _probabilities(column, _fractional(data), lambda row: data[row])
    if len(data) > MAX_CLASSES and not (free_text or kind == "b"):
        _refuse_ids(column, data)
    coded = _encode(column, data)
    if coded.values is not None and not {str, int, bool}.issuperset(map(type, coded.values)):
        if (bad := _rows_where(coded, lambda label: isinstance(label, float | Decimal))).any():
            raise _probabilities(column, bad, coded.label)
        if (bad := _rows_where(coded, lambda label: isinstance(label, tuple | frozenset | complex))).any():
            raise _not_labels(column, bad, coded.label)
    return coded


def blank_as_missing(labels: Coded) -> Coded:
    """Text that is empty, or only spaces, is missing, as it is in a file."""
    if labels.values is None or "" not in map(trimmed, labels.values):
        return labels
    return Coded(labels.codes, [None if trimmed(label) == "" else label for label in labels.values])


def refuse_missing(column: Column, coded: Coded, fix: str) -> None:
    """Refuse a column in which some row has no label."""
    if (missing := coded.missing()) is not None:
        raise column.fault(missing, lambda row: "is empty or missing", fix)


def refuse_mixed(found: Mapping[str, Collection[Label]]) -> None:
    """Refuse labels that can never be equal, as 1 and "1". `found` has each column's labels by its name."""
    kinds = {_kind(own) for labels in found.values() for own in set(map(type, labels))} - {NoneType}
    if len(kinds) < 2:
        return
    first, second, *_ = sorted(kinds, key=lambda kind: (kind is not int, kind is not str, kind.__name__))
    every = [(name, label) for name, labels in found.items() for label in labels]
    ours, theirs = ([pair for pair in every if _kind(type(pair[1])) is kind] for kind in (first, second))
    spelled = {str(pair[1]): pair for pair in ours}
    theirs = [pair for pair in theirs if str(pair[1]) in spelled] or theirs
    sides = spelled.get(str(theirs[0][1]), ours[0]), theirs[0]
    one, other = (f"{name} holds {quoted(label)} ({type(label).__name__})" for name, label in sides)
    what = "numbers and text" if (first, second) == (int, str) else "types that never match"
    raise InputError(f"The labels mix {what}: {one} and {other}.\nConvert them all to one type.")


def _kind(own: type) -> type:
    return int if issubclass(own, int | float) else datetime if issubclass(own, datetime) else own


def read_classes(labels: Container, name: str = "labels") -> tuple[Label, ...]:
    """A user's list of classes as plain values. A set has no order of its own, so it is sorted."""
    if isinstance(labels, str | bytes | Mapping) or not isinstance(labels, Iterable):
        raise InputError(f"{option(name)} is {quoted(labels)}. Pass a list of the classes, in their order.")
    found = tuple(map(plain_label, labels.tolist() if hasattr(labels, "tolist") else labels))
    return naturally(found) if isinstance(labels, set | frozenset) else found


def _vector(column: Column) -> Container:
    """A `Coded`, a list, an array of one dimension, or a library's column of text or categories."""
    data = column.data.fetch(None) if isinstance(column.data, Unfetched) else column.data
    if isinstance(data, Coded):
        return data
    data = only_column(data)
    if (numbers := numeric_vector(data)) is not None:
        return numbers
    if family(data) in ("pandas", "polars", "arrow") and not is_frame(data):
        holds_objects = isinstance(getattr(data, "dtype", None), np.dtypes.ObjectDType)
        if not (has_list_type(data) or holds_objects):
            return data
    if not has_list_type(data) and (hasattr(data, "__array__") or family(data)):
        data = to_numpy(data)
        if data.ndim != 1 and data.shape[1:] != (1,):
            raise InputError(
                f"{column.name} has shape {data.shape}, but one label a row is needed.\nIf these are scores "
                f"for each class, pass them as {option('y_score')}, or take their argmax. To score each "
                f"position of masks or sequences, pass {option('task', 'labels')}."
            )
        data = data.reshape(len(data))
    elif not (has_list_type(data) or isinstance(data, list | tuple)):
        data = list(data)
    if has_list_type(data) or (len(data) and is_row(data[0]) and len(data[0]) == 1):
        lengths, items = flattened(replace(column, data=data))
        if (lengths != 1).any():
            raise _not_labels(column, lengths != 1, lambda row: data[row])
        return _vector(replace(column, data=items))
    return data


def _encode(column: Column, data: Container) -> Coded:
    if isinstance(data, Coded):
        return data
    try:
        return encode_vector(data)
    except (TypeError, NotImplementedError):
        cells = [plain_label(cell) for cell in data]
    if (bad := np.array([cell.__hash__ is None for cell in cells])).any():
        raise _not_labels(column, bad, cells.__getitem__)
    return encode_vector(cells)


def _rows_where(coded: Coded, test: Callable[[Label], bool]) -> Bools:
    chosen = np.array([test(label) for label in coded.values or ()], dtype=bool)
    return chosen[coded.codes] if chosen.any() else chosen


def _fractional(numbers: Container) -> Bools:
    found: Bools = (
        np.floor(numbers) < numbers if type(numbers) is np.ndarray else _fractional(numbers.filled(0))
    )
    return found


def _probabilities(column: Column, bad: Bools, value: Callable[[int], object]) -> InputError:
    fix = (
        f"Pass probabilities as {option('y_score')}, or turn them into labels with a threshold. "
        "If this is the truth, the arguments may be swapped: the truth comes first."
    )
    return column.fault(bad, lambda row: f"holds {value(row)}, which is not a label", fix)


def _not_labels(column: Column, bad: Bools, value: Callable[[int], object]) -> InputError:
    fix = "Give each row one label, such as a string or an integer; or give every row of each column a list."
    return column.fault(bad, lambda row: f"holds {quoted(value(row))}, which is not one label", fix)


def _refuse_ids(column: Column, data: Container) -> None:
    """Refuse a column with more distinct values than there may be classes.

    The sample grows only while its values hardly repeat, so a column of real classes costs one small probe.
    """
    for rows in (_PROBE, 20 * _PROBE, 2 * MAX_CLASSES):
        codes = data.codes[:rows] if isinstance(data, Coded) else _encode(column, head(data, rows)).codes
        if (found := len(sum_by([codes])[1])) < min(0.9 * len(codes), MAX_CLASSES + 1):
            return
    if found > MAX_CLASSES:
        raise InputError(
            f"{column.name} has more than {MAX_CLASSES:,} different values, the limit for classes. It looks "
            f"like ids or free text.\nPass the column of labels; for free-text answers, name the classes "
            f"with {option('labels')}."
        )
