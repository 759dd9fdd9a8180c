"""Group-by over columns of integers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def distinct(keys: Sequence[Array]) -> tuple[list[Array], Array]:
    """The distinct rows of integer columns in ascending order, and each row's place among them."""
    order = np.lexsort(keys[::-1])
    first = np.zeros(len(order), dtype=bool)
    first[:1] = True
    for key in keys:
        ordered = key[order]
        first[1:] |= ordered[1:] != ordered[:-1]
    place = np.empty(len(order), dtype=np.int64)
    place[order] = np.cumsum(first) - 1
    return [key[order[first]].astype(np.int64) for key in keys], place


def sum_by(keys: Sequence[Array], values: Sequence[Array] = ()) -> tuple[list[Array], Array, list[Array]]:
    """The distinct rows of integer columns in ascending order, how often each occurs, and sums of values.

    Keys come back as int64. Integer values are summed as int64, and others as float64.
    """
    found, place = distinct(keys)
    size = len(found[0])
    return found, np.bincount(place, minlength=size), [add_at(place, column, size) for column in values]


def add_at(place: Array, values: Array, size: int) -> Array:
    """Sum values into `size` slots: as int64 if they are integers, and otherwise as float64."""
    sums = np.bincount(place, values, minlength=size)
    return sums.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)
