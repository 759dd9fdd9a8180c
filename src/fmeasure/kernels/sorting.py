"""Sorting rows by score, and reading them off as steps: the distinct scores, with the weight at each.

A row's class travels through the sort as its mark: 0 or 1, or its weight, negated for a negative row. The
sort is stable, so weights are added in the same order whichever twin runs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fmeasure.kernels.cutover import compiled_pays
from fmeasure.kernels.runtime import Array, copied, for_loop

Steps = tuple[Array, Array, Array]

_BLOCK = 1 << 13
"""Steps whose temporary arrays stay in the processor's cache."""
THREAD_ROWS = 4 * _BLOCK
"""A sort of fewer rows leaves Python too busy for threads to gain."""
_MAGNITUDE = 2**63 - 1
_ZEROS, _ONES, _COUNTING = np.zeros(_BLOCK), np.ones(_BLOCK), np.arange(_BLOCK, dtype=np.float64)


class Hits(NamedTuple):
    """Some steps that hold positives: the weight of each class there, and there or above. All are float64."""

    positive: Array
    negative: Array
    tp: Array
    fp: Array


def sort_rows(positives: Array, scores: Array, weight: Array | None) -> tuple[Array, Array]:
    """The scores as float64 in descending order, and their marks, in new arrays. Tied rows may be merged."""
    if (way := _given_order(scores)) is not None:
        return _widened(scores[way]), _marks_of(
            positives[way].copy(), None if weight is None else weight[way]
        )
    if not _compiled_sort_pays(len(scores)):
        if weight is None and len(scores) and scores.item(scores.argmin()) >= 0:
            return _sort_with_class_bit(positives, scores)
        ordered, order = _sort_with_row_bits(scores)
        return ordered, _marks_of(positives, weight).take(order)
    from fmeasure.kernels.sorting_loops import add_repeated, sort

    weight = None if weight is None else for_loop(weight.astype(np.float64, copy=False))
    rows = for_loop(scores), for_loop(positives.view(np.uint8)), weight
    sample = np.sort(scores[:: len(scores) // 512 | 1])
    if (sample[1:] == sample[:-1]).any():
        distinct, sums = add_repeated(*rows)
        if len(distinct):
            order = np.argsort(-distinct)
            return distinct[order].repeat(2), (sums[order] * [-1, 1]).ravel()
    return sort(*rows)


def descending(scores: Array) -> tuple[Array, Array]:
    """The scores as float64 in descending order, and the row that each came from."""
    rows = np.arange(len(scores), dtype=np.int32 if len(scores) < 2**30 else np.int64)
    if (way := _given_order(scores)) is not None:
        return _widened(scores[way]), rows[way]
    if not _compiled_sort_pays(len(scores)):
        return _sort_with_row_bits(scores)
    from fmeasure.kernels.sorting_loops import sort

    return sort(for_loop(scores), rows, None)


def _marks_of(positives: Array, weight: Array | None) -> Array:
    """Each row's mark."""
    if weight is None:
        return positives.view(np.uint8)
    marks: Array = np.multiply(weight, 2 * positives.view(np.int8) - 1, dtype=np.float64)
    return marks


def ranks_among(levels: Array, scores: Array) -> Array:
    """For each score, twice the number of some distinct falling levels above it, and 1 more if it equals one.

    >>> ranks_among(np.array([0.8, 0.3]), np.array([0.9, 0.8, 0.5, 0.3, 0.1])).tolist()
    [0, 1, 2, 3, 4]
    """
    rank_type = np.int32 if len(levels) < 2**29 else np.int64
    if len(levels) and _compiled_sort_pays(len(scores)):
        from fmeasure.kernels.sorting_loops import search

        search(levels, for_loop(scores), found := np.empty(len(scores), rank_type))
        return found
    # Sorted together, a level comes before the scores that equal it. This is faster than searching for each.
    ordered, rows = _sort_with_row_bits(np.concatenate([levels, scores]))
    reached = (rows < len(levels)).cumsum(dtype=rank_type)
    tied = np.append(np.nan, levels).take(reached) == ordered
    ranks: Array = np.empty(len(rows), rank_type)
    ranks[rows] = 2 * reached - tied
    return ranks[len(levels) :]


def totals(scores: Array, marks: Array) -> tuple[float, float]:
    """Of sorted rows, the weight of the positives and of the negatives, added step by step."""
    if marks.dtype.kind != "f":
        positives = np.count_nonzero(marks)
        return float(positives), float(len(marks) - positives)
    if compiled_pays(len(scores)):
        from fmeasure.kernels.sorting_loops import add_steps

        return add_steps(scores, marks)
    # The last of the running sums, which a sum in another order might miss by a rounding.
    positive, negative = _step_weights(begins_step(scores), marks)
    return (float(positive.cumsum()[-1]), float(negative.cumsum()[-1])) if len(positive) else (0.0, 0.0)


def steps(scores: Array, marks: Array, kind: np.dtype[np.generic] | type[np.generic]) -> Steps:
    """Of sorted rows, the distinct scores that have weight, and that of each class at each."""
    first = begins_step(scores)
    if len(scores) and compiled_pays(len(scores)):
        size = int(np.count_nonzero(first))
        if size == len(scores) and marks.dtype.kind != "f":  # Each row is a step.
            return scores, copied(marks, kind), copied(marks == 0, kind)
        from fmeasure.kernels.sorting_loops import fill_steps

        distinct, positive, negative = (np.empty(size, own) for own in (np.float64, kind, kind))
        size = fill_steps(scores, marks, distinct, positive, negative)
        return distinct[:size], positive[:size], negative[:size]
    positive, negative = (side.astype(kind, copy=False) for side in _step_weights(first, marks))
    distinct = scores if len(positive) == len(scores) else scores[first]
    if marks.dtype.kind != "f" or marks.all():
        return distinct, positive, negative
    full = np.logical_or(positive, negative)
    return distinct[full], positive[full], negative[full]


def hits(scores: Array, marks: Array) -> Iterator[Hits]:
    """Of sorted rows, the steps that hold positives, in blocks that are each valid until the next comes."""
    first = begins_step(scores)
    if marks.dtype.kind != "f" and np.count_nonzero(first) == len(first):
        return _hits_without_ties(marks)
    if compiled_pays(len(scores)):
        return _compiled_hits(scores, marks)
    return _hits_of_steps(*_step_weights(first, marks))


def _hits_without_ties(marks: Array) -> Iterator[Hits]:
    at = marks.view(bool).nonzero()[0]
    for start in range(0, len(at), _BLOCK):
        own = at[start : start + _BLOCK]
        above = _COUNTING[: len(own)] + start
        yield Hits(_ONES[: len(own)], _ZEROS[: len(own)], above + 1.0, own - above)


def _compiled_hits(scores: Array, marks: Array) -> Iterator[Hits]:
    from fmeasure.kernels.sorting_loops import fill_hits

    # The padding keeps the rows from competing for the same cache lines.
    out, start, tp, fp = np.empty((4, _BLOCK + 24))[:, :_BLOCK], 0, 0.0, 0.0
    while start < len(scores):
        size, read = fill_hits(scores[start:], marks[start:], tp, fp, tuple(out))
        if size:
            tp, fp = out[2:, size - 1].tolist()
            yield Hits(*out[:, :size])
        start += read


def _hits_of_steps(positive: Array, negative: Array) -> Iterator[Hits]:
    """The steps that hold positives, in the same blocks as `hits` gives."""
    at, fp, above = (positive != 0).nonzero()[0], negative.cumsum(), 0.0
    for start in range(0, len(at), _BLOCK):
        own = at[start : start + _BLOCK]
        found = positive[own].astype(np.float64)
        tp = found.copy()
        tp[0] += above
        above = tp.cumsum(out=tp)[-1]
        yield Hits(found, negative[own].astype(np.float64), tp, fp[own].astype(np.float64))


def begins_step(scores: Array) -> Array:
    """Which sorted rows begin a step."""
    first = np.empty(len(scores), bool)
    first[:1] = True
    np.not_equal(scores[1:], scores[:-1], out=first[1:])
    return first


def running_within(values: Array, codes: Array) -> Array:
    """Running sums along the last axis, which start afresh with each run of equal codes.

    >>> running_within(np.array([1.0, 2.0, 3.0, 4.0]), np.array([0, 0, 0, 5]))
    array([1., 3., 6., 4.])
    """
    starts, sums = np.flatnonzero(begins_step(codes)), values.copy()
    # Taking each run's total away again keeps the sums small, and so their rounding errors too.
    sums[..., starts[1:]] -= np.add.reduceat(values, starts, axis=-1)[..., :-1]
    sums.cumsum(axis=-1, out=sums)
    sums -= (sums[..., starts] - values[..., starts]).repeat(np.diff(starts, append=len(codes)), axis=-1)
    return sums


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


def _compiled_sort_pays(rows: int) -> bool:
    # NumPy's own sort is the faster one while the rows fit the cache.
    return 0 < rows < 2**32 and compiled_pays(rows if rows > 4 * _BLOCK else 0)


def _widened(scores: Array) -> Array:
    """A copy as float64 in which -0.0 is 0.0."""
    widened: Array = np.add(scores, 0.0, dtype=np.float64)
    return widened


def _given_order(scores: Array) -> slice | None:
    """Which way to read many scores that came sorted."""
    if len(scores) > _BLOCK:
        for way in (slice(None), slice(None, None, -1)):
            later, earlier = (scores[1:], scores[:-1])[way]
            sample = scores[way][:: len(scores) // 64]
            if (sample[1:] <= sample[:-1]).all() and (later <= earlier).all():
                return way
    return None


def _sort_with_class_bit(positives: Array, scores: Array) -> tuple[Array, Array]:
    """NumPy sorts values several times faster than indexes. Scores without a sign have a bit to spare."""
    keys = scores.astype(np.float64, copy=False).view(np.uint64) << 1
    keys |= positives
    keys.sort()
    return (keys[::-1] >> 1).view(np.float64), keys[::-1].astype(np.uint8) & 1


def _sort_with_row_bits(scores: Array) -> tuple[Array, Array]:
    """Sort values whose last bits give way to the row's number, then mend the few that this misplaces."""
    scores, low = _widened(scores), (1 << len(scores).bit_length()) - 1
    keys = scores.view(np.int64)
    keys = keys ^ ((keys >> 63) & _MAGNITUDE)
    keys |= low
    np.subtract(np.arange(-1, len(keys) - 1), keys, out=keys)
    keys.sort()
    keys &= low
    scores = scores.take(keys)
    if np.count_nonzero(scores[1:] > scores[:-1]):
        order = (-scores).argsort(kind="stable")  # Close to linear on rows that are nearly in order.
        return scores.take(order), keys.take(order)
    return scores, keys
