"""Telling when two pandas indexes hold the same keys in another order.

Rows are paired by position. If one Series is a shuffled copy of the other's keys, that pairs the wrong rows,
even where a trip through a file has changed the keys' type: from integers to floats or text, say, or from
microseconds to nanoseconds.
"""

import sys
from contextlib import suppress
from datetime import date

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.core.types import Array


def is_reordered(first: Container, second: Container) -> bool:
    """Whether two indexes of one length hold the same keys, but not in the same order."""
    if first is second or first.nlevels != second.nlevels:
        return False
    if first.dtype == second.dtype and first.equals(second):
        return False
    if first.names != second.names and len(set(first.names) & set(second.names)) == first.nlevels > 1:
        second = second.reorder_levels(first.names)
    hash_array = sys.modules["pandas"].util.hash_array
    hashes = np.zeros((2, len(first)), np.uint64) if first.nlevels > 1 else None
    for level in range(first.nlevels):
        one, other = _in_one_type(first.get_level_values(level), second.get_level_values(level))
        if one.dtype != other.dtype or (one.dtype.kind == "i" and one.sum() != other.sum()):
            return False
        found = np.stack([hash_array(one), hash_array(other)])
        hashes = found if hashes is None else hash_array((3 * hashes + found).ravel()).reshape(2, -1)
    # The sum of the keys' hashes does not depend on their order.
    return hashes is not None and hashes[0].sum() == hashes[1].sum() and not np.array_equal(*hashes)


def _in_one_type(first: Container, second: Container) -> tuple[Array, Array]:
    """The keys of two flat indexes as arrays, which have one type if the keys can be the same."""
    if type(first[0]) is not type(second[0]):
        first, second = _parsed(first, like=second[0]), _parsed(second, like=first[0])
    one, other = _plain(first), _plain(second)
    if {one.dtype.kind, other.dtype.kind} == {"i", "f"}:
        return one.astype(np.float64), other.astype(np.float64)
    return one, other


def _parsed(index: Container, like: object) -> Container:
    """Text as the times or numbers that it spells, if the other index holds such. Else the same index."""
    pandas = sys.modules["pandas"]
    if isinstance(index[0], str) and not isinstance(like, str):
        with suppress(ValueError, TypeError):
            if isinstance(like, date):
                return pandas.to_datetime(index.astype(object), format="ISO8601", utc=True)
            return pandas.to_numeric(index)
    return index


def _plain(index: Container) -> Array:
    """Numbers as int64 or float64, times as int64 nanoseconds, and anything else as Python objects."""
    pandas = sys.modules["pandas"]
    if not (isinstance(index.dtype, np.dtype) and index.dtype.kind != "O"):
        index = pandas.Index(np.asarray(index)).infer_objects()
    if index.dtype.kind in "biuf":
        return np.asarray(index, dtype=np.float64 if index.dtype.kind == "f" else np.int64)
    if isinstance(index[0], date):
        with suppress(ValueError, TypeError):
            index = pandas.to_datetime(index, utc=True).tz_localize(None)
    if index.dtype.kind in "mM":
        return np.asarray(index).astype(f"{index.dtype.kind}8[ns]").view(np.int64)
    return np.asarray(index, dtype=object)
