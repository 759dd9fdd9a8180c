"""Rows with a label at each of many positions, as masks and tagged sentences have: each position is scored.

The positions of one row are not independent, so the row becomes their cluster.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import (
    all_headers,
    has_list_type,
    is_row,
    only_column,
    to_list,
    to_numpy,
)
from fmeasure.arrays.encoding import flat_labels
from fmeasure.arrays.indicators import is_matrix
from fmeasure.arrays.labels import encode, refuse_missing
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Ints
from fmeasure.inputs.rows import Rows
from fmeasure.tables.lists import FlatLists
from fmeasure.tasks.missing import PADDING, ignored_values, unpadded


class _Flat(NamedTuple):
    """The shape of each row, as an array (rows, dimensions), and the items of all rows end to end."""

    shapes: Ints
    items: Container


def has_positions(truth: Column) -> bool:
    return isinstance(truth.data, FlatLists) or getattr(truth.data, "ndim", 1) > 2 or is_matrix(truth)


def by_position(rows: Rows, settings: Settings) -> Rows:
    """Return a row for each position. Weights, groups and the like are those of the row that it lies in."""
    if not rows.units.single and (rows.units.n != 1).any():
        raise InputError(
            "Rows with a label at each position cannot be counted as repeats of each other.\n"
            f"Pass every row by itself, from memory or a file, and without {option('count')}."
        )
    for column in (*rows.predictions, *rows.scores):
        _refuse_other_columns(rows.truth, column)
    shapes, items = _flat(rows.truth)
    sizes = shapes.prod(axis=1)
    starts, owner = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    truth = encode(Column(items, rows.truth.name))
    _refuse_one_hot(truth, shapes)
    kept = None if PADDING in ignored_values(settings) else unpadded(truth)
    owner = owner if kept is None else owner[kept]

    def position(place: int) -> str:
        row = owner[place]
        offset = (place if kept is None else kept[place]) - starts[row]
        return ", ".join(map(str, np.unravel_index(offset, shapes[row])))

    def spread(column: Column, data: Coded | Array) -> Column:
        def locate(places: Ints) -> tuple[int, str]:
            row, where = column.locate(owner[places])
            first = int(places[owner[places] == row][0])
            return first, f"{where}, position {position(first)}"

        if kept is not None:
            data = data.take(kept) if isinstance(data, Coded) else data[kept]
        return Column(data, column.name, locate=locate)

    def context(places: Ints, /, names: Collection[str] | None = None) -> Mapping[str, Container]:
        own = {"example": owner[places].tolist(), "position": list(map(position, places.tolist()))}
        return {**rows.context(owner[places], names), **own}

    units, ids = rows.units.take(owner), rows.ids
    itemized = units.row is not None
    units = replace(
        units, cluster=units.cluster or Coded(owner), row=np.arange(len(owner)) if itemized else None
    )
    if ids is not None and itemized:
        refuse_missing(ids, names := encode(ids), "Give every row an id.")
        each = enumerate(names.take(owner).tolist())
        ids = Column([f"{name}[{position(place)}]" for place, name in each], ids.name)
    return Rows(
        spread(rows.truth, truth),
        tuple(spread(column, _labels_like(column, shapes)) for column in rows.predictions),
        tuple(spread(column, _scores_like(column, shapes)) for column in rows.scores),
        units,
        rows.source,
        ids if itemized else None,
        context,
        rows.id_columns,
    )


def _flat(column: Column) -> _Flat:
    data = only_column(column.data)
    if isinstance(data, FlatLists) and not data.is_null().any():
        return _Flat(data.lengths[:, None], data.items)
    if getattr(data, "ndim", len(getattr(data, "shape", "1"))) > 1:
        array = to_numpy(data)
        return _Flat(np.tile(array.shape[1:], (len(array), 1)), array.ravel())
    if not has_list_type(data) and any(isinstance(row, set | frozenset) for row in to_list(data)):
        raise InputError(
            f"{column.name} holds sets, which have no positions. Pass {option('task', 'multilabel')}."
        )
    lengths, items = flat_labels(replace(column, data=data))
    if isinstance(items, Coded) or not (has_list_type(items) or (len(items) and is_row(items[0]))):
        return _Flat(lengths[:, None], items)
    arrays = [_array(column, row) for row in to_list(data)]
    if len({array.ndim for array in arrays}) > 1:
        raise InputError(
            f"The rows of {column.name} differ in their number of dimensions. Give all the same."
        )
    return _Flat(np.array([array.shape for array in arrays]), np.concatenate([one.ravel() for one in arrays]))


def _array(column: Column, data: Container) -> Array:
    try:
        return to_numpy(data)
    except ValueError:
        raise InputError(
            f"A row of {column.name} holds lists of different lengths. Make each an array."
        ) from None


def _squeezed(shapes: Ints) -> Ints:
    """Without the dimensions that are 1 throughout, such as the one channel of a mask."""
    return shapes[:, (shapes != 1).any(axis=0)]


def _labels_like(column: Column, shapes: Ints) -> Coded:
    own, items = _flat(column)
    ours, theirs = (own, shapes) if own.shape == shapes.shape else (_squeezed(own), _squeezed(shapes))
    if not np.array_equal(ours, theirs):
        raise column.fault(
            np.asarray((ours != theirs).any(axis=1))
            if ours.shape == theirs.shape
            else np.ones(len(own), bool),
            lambda row: f"has shape {tuple(own[row].tolist())}, but the truth {tuple(shapes[row].tolist())}",
            f"Give both a label at every position. Pass scores for each class as {option('y_score')}.",
        )
    return encode(Column(items, column.name))


def _scores_like(column: Column, shapes: Ints) -> Array:
    """A score, or a row of scores for the classes, at each position."""
    data = only_column(column.data)
    if getattr(data, "ndim", 1) > 1 and (shapes == shapes[0]).all():
        return _by_class(column, to_numpy(data), shapes[0].tolist())
    pairs = zip(to_list(data), shapes.tolist(), strict=True)
    parts = [_by_class(column, _array(column, row)[None], shape) for row, shape in pairs if all(shape)]
    if len({part.shape[1] for part in parts}) > 1:
        raise InputError(f"The rows of {column.name} score different numbers of classes. Give all the same.")
    return np.concatenate(parts) if parts else np.empty((0, 1))


def _by_class(column: Column, scores: Array, shape: list[int]) -> Array:
    """Turn the scores of rows of one shape into (positions, classes). The classes' axis is first or last."""
    own, wanted = ([size for size in sizes if size != 1] for sizes in (scores.shape[1:], shape))
    if own == wanted:
        return scores.reshape(-1, 1)
    first, last = own[1:] == wanted, own[:-1] == wanted
    # Along one dimension, as for tokens, no library puts the classes first when it returns scores.
    if last and (not first or len(wanted) < 2):
        return scores.reshape(-1, own[-1])
    if first and not last:
        return np.moveaxis(scores.reshape(len(scores), own[0], -1), 1, 2).reshape(-1, own[0])
    problem = "so its classes could be first or last" if first else f"but those of the truth {tuple(shape)}"
    raise InputError(
        f"The rows of {column.name} have shape {scores.shape[1:]}, {problem}.\n"
        "Pass scores of shape (rows, positions, classes), beside a truth of shape (rows, positions)."
    )


def _refuse_other_columns(truth: Column, column: Column) -> None:
    """Two frames are paired by position, which must not contradict their columns' names."""
    ours, theirs = all_headers(truth), all_headers(column)
    if ours and theirs and ours != theirs and not set(ours).isdisjoint(theirs):
        raise InputError(
            f"{truth.name} has the columns {listed(ours)}, but {column.name} has {listed(theirs)}.\n"
            "Give both the same columns in the same order."
        )


def _refuse_one_hot(truth: Coded, shapes: Ints) -> None:
    """Scored cell by cell, a one-hot matrix of many classes would be nearly all true negatives."""
    if shapes.shape[1] > 1 or (shapes != shapes[:1]).any() or not len(truth):
        return
    codes, values = truth.dense()
    if values == (0, 1) and (codes.reshape(len(shapes), -1).sum(axis=1) == 1).all():
        raise InputError(
            "The truth has exactly one 1 in every row, so it may be one-hot or a mask.\n"
            "For one class a row, pass y_true.argmax(1). To score every cell, flatten each with ravel()."
        )
