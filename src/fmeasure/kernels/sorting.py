"""Sorting rows by score, and reading them off as steps: the distinct scores, with the weight at each.

A row's class travels through the sort as its mark: 0 or 1, or its weight, negated for a negative row. The
sort is stable, so weights are added in the same order whichever twin runs.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmeasure.kernels.runtime import Part, Result, compiled_pays, in_threads

Array = NDArray[Any]
Steps = tuple[Array, Array, Array]

_BLOCK = 1 << 13
"""Steps whose temporary arrays stay in the processor's cache."""
_MAGNITUDE = 2**63 - 1


class Hits(NamedTuple):
    """Some steps that hold positives: the weight of each class there, and there or above. All are float64."""

    positive: Array
    negative: Array
    tp: Array
    fp: Array


def sort_rows(positives: Array, scores: Array, weight: Array | None) -> tuple[Array, Array]:
    """The scores as float64 in descending order, and their marks, in new arrays."""
    return _sort(scores, positives.view(np.uint8), weight)


def descending(scores: Array) -> tuple[Array, Array]:
    """The scores as float64 in descending order, and the row that each came from."""
    return _sort(scores, np.arange(len(scores)), None)


def marks_of(positives: Array, weight: Array | None) -> Array:
    """Each row's mark."""
    if weight is None:
        return positives.view(np.uint8)
    marks: Array = np.multiply(weight, 2 * positives.view(np.int8) - 1, dtype=np.float64)
    return marks


def places(scores: Array, marks: Array, rows: Array) -> Array:
    """The step of each row, from sorted scores and marks and the rows that they came from."""
    step = firsts(scores).astype(np.int64)
    step[:1] = 0
    step.cumsum(out=step)
    if marks.dtype.kind == "f" and not marks.all():
        full = np.zeros(step[-1] + 1, bool)
        full[step[marks != 0]] = True
        step = np.maximum(full.cumsum() - 1, 0)[step]
    place = np.empty(len(rows), np.int64)
    place[rows] = step
    return place


def totals(marks: Array) -> tuple[float, float]:
    """The weight of the positives and of the negatives."""
    if marks.dtype.kind != "f":
        positive = np.count_nonzero(marks)
        return float(positive), float(len(marks) - positive)
    blocks = [marks[start : start + 4 * _BLOCK] for start in range(0, len(marks), 4 * _BLOCK)]
    return (
        float(sum(np.maximum(block, 0.0).sum() for block in blocks)),
        0.0 - float(sum(np.minimum(block, 0.0).sum() for block in blocks)),
    )


def steps(scores: Array, marks: Array, kind: Any) -> Steps:
    """Of sorted rows, the distinct scores that have weight, and that of each class at each."""
    if len(scores) and compiled_pays(len(scores)):
        from fmeasure.kernels.sorting_loops import fill_steps

        size = int(np.count_nonzero(firsts(scores)))
        distinct, positive, negative = (np.empty(size, own) for own in (np.float64, kind, kind))
        size = fill_steps(scores, marks, distinct, positive, negative)
        return distinct[:size], positive[:size], negative[:size]
    first = firsts(scores)
    positive, negative = (side.astype(kind, copy=False) for side in _step_weights(first, marks))
    distinct = scores if len(positive) == len(scores) else scores[first]
    if marks.dtype.kind != "f" or marks.all():
        return distinct, positive, negative
    full = np.logical_or(positive, negative)
    return distinct[full], positive[full], negative[full]


def hits(scores: Array, marks: Array) -> Iterator[Hits]:
    """Of sorted rows, the steps that hold positives, in blocks that are each valid until the next comes."""
    if not compiled_pays(len(scores)):
        yield from hits_of_steps(*_step_weights(firsts(scores), marks))
        return
    from fmeasure.kernels.sorting_loops import fill_hits

    # The padding keeps the four rows from competing for the same cache lines.
    out, start, tp, fp = np.empty((4, _BLOCK + 24)), 0, 0.0, 0.0
    while start < len(scores):
        size, read = fill_hits(scores[start:], marks[start:], tp, fp, out, _BLOCK)
        start, tp, fp = start + read, float(out[2, size - 1]), float(out[3, size - 1])
        if size:
            yield Hits(*out[:, :size])


def hits_of_steps(positive: Array, negative: Array) -> Iterator[Hits]:
    """The steps that hold positives, in the same blocks as `hits` gives."""
    at, fp, above = (positive != 0).nonzero()[0], negative.cumsum(), 0.0
    for start in range(0, len(at), _BLOCK):
        own = at[start : start + _BLOCK]
        found = positive[own].astype(np.float64)
        tp = found.copy()
        tp[0] += above
        above = tp.cumsum(out=tp)[-1]
        yield Hits(found, negative[own].astype(np.float64), tp, fp[own].astype(np.float64))


def over_rankings(work: Callable[[Part], Result], parts: Sequence[Part], rows: int) -> list[Result]:
    """`work` on each part, where it sorts about this many rows: in threads, if Python is then seldom busy."""
    return in_threads(work, parts) if rows >= 4 * _BLOCK else [work(part) for part in parts]


def firsts(scores: Array) -> Array:
    """Which sorted rows begin a step."""
    first = np.empty(len(scores), bool)
    first[:1] = True
    np.not_equal(scores[1:], scores[:-1], out=first[1:])
    return first


def _step_weights(first: Array, marks: Array) -> tuple[Array, Array]:
    positive: Array
    tied = np.count_nonzero(first) < len(first)
    if marks.dtype.kind == "f":
        positive = np.maximum(marks, 0.0) + 0.0
        negative = positive - marks
        if not tied:
            return positive, negative
        place = first.cumsum()
        return np.bincount(place, positive)[1:], np.bincount(place, negative)[1:]
    positive = marks.astype(np.int64)
    if not tied:
        return positive, 1 - positive
    edges = np.concatenate([first, [True]]).nonzero()[0]
    running = np.zeros(len(marks) + 1, np.int64)
    positive.cumsum(out=running[1:])
    running = running[edges]
    positive = running[1:] - running[:-1]
    return positive, edges[1:] - edges[:-1] - positive


def _sort(scores: Array, marks: Array, weight: Array | None) -> tuple[Array, Array]:
    order: Array | slice | None = _given_order(scores)
    if order is None and 0 < len(scores) < 2**32 and compiled_pays(len(scores)):
        from fmeasure.kernels.sorting_loops import sort

        kind = np.float32 if scores.dtype == np.float32 else np.float64
        weight = None if weight is None else _frozen(weight, np.float64)
        return sort(_frozen(scores, kind), _frozen(marks, marks.dtype), weight)
    scores = np.add(scores if order is None else scores[order], 0.0, dtype=np.float64)  # -0.0 becomes 0.0.
    if weight is not None:
        marks = marks_of(marks, weight)
    if order is not None:
        return scores, np.ascontiguousarray(marks[order]) if weight is not None else marks[order].copy()
    order = _rough_order(scores)
    scores, marks = scores.take(order), marks.take(order)
    if np.count_nonzero(scores[1:] > scores[:-1]):
        order = (-scores).argsort(kind="stable")  # Close to linear on rows that are nearly in order.
        scores, marks = scores.take(order), marks.take(order)
    return scores, marks


def _given_order(scores: Array) -> slice | None:
    """Which way to read many scores that came sorted."""
    if len(scores) > _BLOCK:
        for way in (slice(None), slice(None, None, -1)):
            later, earlier = (scores[1:], scores[:-1])[way]
            sample = scores[way][:: len(scores) // 64]
            if (sample[1:] <= sample[:-1]).all() and (later <= earlier).all():
                return way
    return None


def _rough_order(scores: Array) -> Array:
    """A stable descending order that ignores the last bits.

    They make room for the row's number, because NumPy sorts values several times faster than indexes.
    """
    keys, low = scores.view(np.int64), (1 << len(scores).bit_length()) - 1
    keys = keys ^ ((keys >> 63) & _MAGNITUDE)
    keys |= low
    np.subtract(np.arange(len(keys)), keys, out=keys)
    keys -= 1
    keys.sort()
    keys &= low
    return keys


def _frozen(values: Array, kind: Any) -> Array:
    """Contiguous and read-only, so that a loop is compiled once whatever the caller's array allows."""
    view: Array = np.require(values, kind, ["C", "A"]).view()
    view.flags.writeable = False
    return view
