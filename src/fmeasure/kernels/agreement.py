"""Hits, false alarms and misses of each class, from a true and a predicted code for each row."""

from collections.abc import Sequence

import numpy as np

from fmeasure.kernels.dense import boxes_for, fits_table, shifted, tabulate
from fmeasure.kernels.grouping import distinct_among, sum_by
from fmeasure.kernels.runtime import Array

ClassSums = tuple[Array, Array, Array, Array]

_MAX_PAIRS = 1 << 17
"""A larger table of pairs would not fit in the cache, where one for each column does."""


def class_sums(true: Array, pred: Array, weights: Array | None) -> ClassSums:
    """The codes that occur in either column, in order, and the tp, fp and fn of each."""
    rows, values = len(true), () if weights is None else (weights,)
    for first, second in boxes_for([true, pred]):
        span = range(min(first.start, second.start), max(first.stop, second.stop))
        size = span.stop - span.start
        if not fits_table(size, rows):
            break
        count = _from_pairs if size * size <= min(_MAX_PAIRS, rows // 2 + 512) else _from_margins
        if sums := count(true, pred, span, values):
            seen, tp, fp, fn = sums
            used = seen.nonzero()[0]
            return shifted(used, span), tp[used], fp[used], fn[used]
    # The codes lie far apart, so they are numbered from 0 first.
    true, pred, weights = condensed(true, pred, weights)
    codes, (true, pred) = distinct_among([true, pred])
    return codes, *class_sums(true, pred, weights)[1:]


def condensed(true: Array, pred: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """Each pair of codes once, and the weight of all its rows."""
    (true, pred), rows, sums = sum_by([true, pred], () if weights is None else (weights,))
    return true, pred, sums[0] if sums else rows


def _from_pairs(true: Array, pred: Array, span: range, values: Sequence[Array]) -> ClassSums | None:
    tables, size = tabulate((true, pred), (span, span), values), len(span)
    if not tables:
        return None
    tp = tables[-1][:: size + 1].copy()
    tables[-1][:: size + 1] = 0
    errors = tables[-1].reshape(size, size)
    fp, fn = np.add.reduce(errors, 0), np.add.reduce(errors, 1)
    if not values:
        return tp + fp + fn, tp, fp, fn
    # A class occurs even if its rows have no weight.
    rows = tables[0].reshape(size, size)
    return rows.sum(axis=0) + rows.sum(axis=1), tp, fp, fn


def _from_margins(true: Array, pred: Array, span: range, values: Sequence[Array]) -> ClassSums | None:
    hit, size = true == pred, len(span)
    by_true = tabulate((hit, true), (range(2), span), values)
    by_pred = by_true and tabulate((hit, pred), (range(2), span), values)
    if not by_pred:
        return None
    seen = by_true[0][:size] + by_true[0][size:] + by_pred[0][:size]
    return seen > 0, by_true[-1][size:], by_pred[-1][:size], by_true[-1][:size]


def outcome_sums(
    hit: Array, sides: tuple[Array, Array], group: Array | None, shape: tuple[int, int], mass: Array | None
) -> tuple[Array, Array, Array]:
    """tp, fp and fn by group and class, from each item's true and predicted class, where -1 is none."""
    groups, slots = shape[0], shape[1] + 1
    keys, box = ([hit], [range(2)]) if group is None else ([hit, group], [range(2), range(groups)])
    values = () if mass is None else (mass,)
    true, pred = (tabulate([*keys, side], [*box, range(-1, shape[1])], values)[-1] for side in sides)
    true, pred = true.reshape(2, groups, slots), pred.reshape(2, groups, slots)
    return true[1, :, 1:], pred[0, :, 1:], true[0, :, 1:]
