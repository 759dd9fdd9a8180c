"""Hits, false alarms and misses of each class, from a true and a predicted code for each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmeasure.kernels.grouping import add_at, distinct, sum_by, value_range

Array = NDArray[Any]

_FEW_ROWS = 8192
_MAX_PAIRS = 1 << 18


def class_sums(true: Array, pred: Array, weights: Array | None) -> tuple[Array, Array, Array, Array]:
    """The codes that occur in either column, in order, and the tp, fp and fn of each."""
    if len(true) <= _FEW_ROWS:
        return _directly(true, pred, weights)
    values = [] if weights is None else [weights]
    if has_few_pairs(true, pred):
        (true, pred), rows, sums = sum_by([true, pred], values)
        return _directly(true, pred, sums[0] if sums else rows)
    # A table of pairs would not fit in the cache, but one for each column does.
    hit = true == pred
    sides = [sum_by([codes, hit], values) for codes in (true, pred)]
    (codes,), place = distinct([np.concatenate([found[0] for found, _, _ in sides])])
    tables = []
    for ((found, hits), rows, sums), at in zip(sides, np.split(place, [len(sides[0][1])]), strict=True):
        tables.append(add_at(2 * at + hits, sums[0] if sums else rows, 2 * len(codes)))
    return codes, tables[0][1::2], tables[1][::2], tables[0][::2]


def has_few_pairs(true: Array, pred: Array) -> bool:
    """Whether, going by a sample, a table of all pairs of codes is small."""
    step = len(true) // 512 | 1
    spans = [value_range(codes[::step]) for codes in (true, pred)]
    if (spans[0].stop - spans[0].start) * (spans[1].stop - spans[1].start) <= min(_MAX_PAIRS, len(true)):
        return True
    return max(len(np.unique(codes[::step])) for codes in (true, pred)) <= 32


def _directly(true: Array, pred: Array, weights: Array | None) -> tuple[Array, Array, Array, Array]:
    both = np.concatenate((true, pred), dtype=np.int64)
    rows, codes = len(true), None
    # As unsigned integers, negative codes are huge.
    if (size := both.view(np.uint64).item(both.view(np.uint64).argmax()) + 1) > 4 * rows + 256:
        (codes,), both = distinct([both])
        size = len(codes)
    # Slots for the misses, the false alarms, and the hits as each column sees them.
    hit = true == pred
    sides = both.reshape(2, rows)
    sides += hit * (2 * size)
    both[rows:] += size
    table = seen = np.bincount(both, minlength=4 * size).reshape(4, size)
    if weights is not None:
        table = add_at(both, np.concatenate((weights, weights)), 4 * size).reshape(4, size)
    used = (seen[0] + seen[1] + seen[2]).nonzero()[0]
    table = table if len(used) == size else table[:, used]
    return used if codes is None else codes, table[2], table[1], table[0]
