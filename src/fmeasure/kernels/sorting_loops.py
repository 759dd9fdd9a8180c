"""The compiled sort of scores, and the scans that turn sorted rows into steps of equal score.

The sort deals rows into buckets that fit the cache, and then sorts each bucket alone.
"""

import numpy as np

from fmeasure.kernels.compiler import Scalar, kernel, step
from fmeasure.kernels.runtime import Array, for_loop, in_threads, split, thread_count

_MAGNITUDE = 2**63 - 1
_SAMPLE = 256
_BLOCK = 2048
_MAX_CELLS = 1 << 16
_BUCKETS = 64
"""Writing to more places at once than this costs more than a second round of dealing."""
_BUCKET = 3072
_CACHED = 1 << 15
"""A run of at most this many keys gets two slots for each; a longer one is first cut into buckets."""
_FEW = 24
"""A slot with at most this many keys is left to insertion sort."""
_PROBES = 4


def sort(scores: Array, marks: Array, weight: Array | None) -> tuple[Array, Array]:
    """Contiguous scores in stable descending order, with their marks, or their weights signed by them."""
    rows = len(scores)
    sample = np.sort(scores[:: rows // _SAMPLE | 1])
    # Outliers share the end cells, so that they do not crowd all other rows into a few.
    grid = (
        float(sample[-1 - len(sample) // 128]),
        float(sample[len(sample) // 128]),
        min(rows // 8 + 2, _MAX_CELLS),
    )
    parts = split(rows, thread_count())
    # Kernels are given their arrays: making one takes numba a quarter of a second to compile.
    counts, cells = np.zeros((len(parts), grid[2]), np.uint32), np.empty((len(parts), _BLOCK), np.uint32)
    in_threads(lambda at: _count(scores[parts[at]], grid, cells[at], counts[at]), range(len(parts)))
    buckets, places, edges = _plan(counts, max(_BUCKET, rows // _BUCKETS))
    keys, moved = np.empty(rows, np.int64), np.empty(rows, marks.dtype if weight is None else np.float64)

    def deal(place: int) -> None:
        part = parts[place]
        own = None if weight is None else weight[part]
        _deal(scores[part], marks[part], own, grid, cells[place], buckets, places[place], keys, moved)

    def finish(run: Array) -> None:
        # Made here, because NumPy asks for huge pages.
        most = int((run[1:] - run[:-1]).max(initial=0))
        spare = np.empty(most, np.int64), np.empty(most, moved.dtype)
        slots, waiting = np.empty(2 * _CACHED, np.uint32), np.empty((most // _FEW + 2, 2), np.int64)
        _sort_buckets(keys, moved, run, *spare, slots, waiting)

    in_threads(deal, range(len(parts)))
    runs = len(split(4 * rows, 8 * thread_count()))  # A row takes far longer here than in one pass.
    size = -(-(len(edges) - 1) // runs)
    in_threads(finish, [edges[at : at + size + 1] for at in range(0, len(edges) - 1, size)])
    return keys.view(np.float64), moved


@step
def _key(score: float) -> Scalar:
    """An integer that rises as the score falls, and is the same for both zeros."""
    bits = np.float64(0.0 - np.float64(score)).view(np.int64)
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@step
def _restore(keys: Array) -> None:
    """Turn keys back into the bits of their scores."""
    for i in range(len(keys)):
        negated = np.int64(keys[i] ^ ((keys[i] >> 63) & _MAGNITUDE)).view(np.float64)
        keys[i] = np.float64(0.0 - negated).view(np.int64)


@step
def _shift(low: int, high: int, slots: int) -> Scalar:
    """How many bits to drop for the keys from low to high to fit the slots."""
    span, shift = np.uint64(high) - np.uint64(low), np.uint64(0)
    for bits in (32, 16, 8, 4, 2, 1):
        if span >> (shift + np.uint64(bits - 1)) >= np.uint64(slots):
            shift += np.uint64(bits)
    return shift


@step
def _slot(key: int, low: int, shift: Scalar) -> Scalar:
    return (np.uint64(key) - np.uint64(low)) >> shift


@step
def _locate(scores: Array, grid: tuple[float, float, int], cells: Array) -> None:
    """The cell of each of a block of scores. In a loop of its own, this runs on vector registers."""
    low, high = _key(grid[0]), _key(grid[1])
    shift = _shift(low, high, grid[2])
    for i in range(len(scores)):
        cells[i] = _slot(min(max(_key(scores[i]), low), high), low, shift)


@kernel
def _count(scores: Array, grid: tuple[float, float, int], cells: Array, counts: Array) -> None:
    for start in range(0, len(scores), _BLOCK):
        own = scores[start : start + _BLOCK]
        _locate(own, grid, cells)
        for i in range(len(own)):
            counts[cells[i]] += 1


def _plan(counts: Array, size: int) -> tuple[Array, Array, Array]:
    """Join cells into buckets: each cell's bucket, where each part writes in each, and their edges."""
    starts = np.zeros(counts.shape[1] + 1, np.int64)
    counts.sum(axis=0, dtype=np.uint32).cumsum(out=starts[1:])
    # Every so many rows, the cell at hand gets a bucket to itself, as it may be a long run of ties.
    alone = starts.searchsorted(np.arange(0, starts[-1], size), "right") - 1
    cuts = np.append(np.add.outer(alone, (0, 1)), counts.shape[1])
    edges, first = np.unique(starts[cuts], return_index=True)
    cuts = cuts[first]
    cuts[0], cuts[-1] = 0, counts.shape[1]
    held = np.add.reduceat(counts, cuts[:-1], axis=1, dtype=np.uint32)
    # The padding keeps the parts from competing for the same cache lines.
    places = np.empty((len(counts), len(edges) + 16), np.int64)
    places[:, : len(edges) - 1] = edges[:-1] + (held.cumsum(axis=0, dtype=np.int64) - held)
    return np.arange(len(edges) - 1, dtype=np.uint16).repeat(cuts[1:] - cuts[:-1]), places, edges


@kernel
def _deal(
    scores: Array,
    marks: Array,
    weight: Array | None,
    grid: tuple[float, float, int],
    cells: Array,
    buckets: Array,
    places: Array,
    keys: Array,
    moved: Array,
) -> None:
    for start in range(0, len(scores), _BLOCK):
        own = scores[start : start + _BLOCK]
        _locate(own, grid, cells)
        for i in range(len(own)):
            row, bucket = np.uint64(start + i), buckets[cells[i]]
            at = np.uint64(places[bucket])
            places[bucket] += 1
            keys[at] = _key(own[i])
            if weight is None:
                moved[at] = marks[row]
            else:
                moved[at] = weight[row] * (2 * marks[row] - 1)


@step
def _spread(
    keys: Array, marks: Array, spare_keys: Array, spare_marks: Array, slots: Array, long: Array
) -> int:
    """Copy rows to the spare arrays in rough order, and list the runs too long for insertion sort.

    Returns how many such runs there are, or -1 if all keys are equal.
    """
    low = high = keys[0]
    for i in range(len(keys)):
        low, high = min(low, keys[i]), max(high, keys[i])
    if low == high:
        return -1
    shift = _shift(low, high, 2 * len(keys) if len(keys) <= _CACHED else min(len(keys) // 4096, 4 * _BUCKETS))
    used = np.int64(_slot(high, low, shift)) + 1
    for slot in range(used):
        slots[slot] = 0
    for i in range(len(keys)):
        slots[_slot(keys[i], low, shift)] += 1
    start = found = 0
    for slot in range(used):
        size = slots[slot]
        slots[slot] = start
        if size > _FEW:
            long[found, 0], long[found, 1] = start, start + size
            found += 1
        start += size
    for i in range(len(keys)):
        key = keys[i]
        own = _slot(key, low, shift)
        at = slots[own]
        slots[own] = at + 1
        spare_keys[at], spare_marks[at] = key, marks[i]
    return found


@step
def _insert(spare_keys: Array, spare_marks: Array, keys: Array, marks: Array) -> None:
    """Copy rows back by insertion sort. The first exchange has no branch, as it cannot be predicted."""
    if not len(keys):
        return
    one = np.uint64(1)
    top, top_mark = spare_keys[0], spare_marks[0]
    below = np.int64(-_MAGNITUDE - 1)
    for i in range(len(keys) - 1):
        at = np.uint64(i)
        key, mark = spare_keys[at + one], spare_marks[at + one]
        rises = key >= top
        less, less_mark = (top if rises else key), (top_mark if rises else mark)
        top, top_mark = (key if rises else top), (mark if rises else top_mark)
        if less < below:
            while at and keys[at - one] > less:
                keys[at], marks[at] = keys[at - one], marks[at - one]
                at -= one
        below = max(below, less)
        keys[at], marks[at] = less, less_mark
    keys[-1], marks[-1] = top, top_mark


@kernel
def _sort_buckets(
    keys: Array,
    marks: Array,
    edges: Array,
    spare_keys: Array,
    spare_marks: Array,
    slots: Array,
    waiting: Array,
) -> None:
    for bucket in range(len(edges) - 1):
        waiting[0, 0], waiting[0, 1] = edges[bucket], edges[bucket + 1]
        size = 1
        while size:
            size -= 1
            start, stop = waiting[size, 0], waiting[size, 1]
            own_keys, own_marks, long = keys[start:stop], marks[start:stop], waiting[size:]
            found = _spread(own_keys, own_marks, spare_keys, spare_marks, slots, long)
            done = 0
            for run in range(found + 1):
                first, last = (long[run, 0], long[run, 1]) if run < found else (stop - start, stop - start)
                _insert(spare_keys[done:], spare_marks[done:], own_keys[done:first], own_marks[done:first])
                for i in range(np.uint64(first), np.uint64(last)):
                    own_keys[i], own_marks[i] = spare_keys[i], spare_marks[i]
                done = last
            for run in range(found):
                long[run, 0] += start
                long[run, 1] += start
                size += 1
        _restore(keys[edges[bucket] : edges[bucket + 1]])


def search(levels: Array, scores: Array, ranks: Array) -> None:
    """Fill in the rank of each score among falling levels. A table says where to start each search."""
    outliers = len(levels) // 1024
    grid = float(levels[outliers]), float(levels[-1 - outliers]), 2 * len(levels)
    padded = for_loop(np.append(levels, np.full(_PROBES, np.nan)))
    before = np.zeros(grid[2] + 1, np.uint32)
    _count(padded[: len(levels)], grid, np.empty(_BLOCK, np.uint32), before[1:])
    before.cumsum(out=before)
    in_threads(
        lambda part: _search(padded, grid, before, scores[part], np.empty(_BLOCK, np.uint32), ranks[part]),
        split(len(scores)),
    )


@kernel
def _search(
    levels: Array, grid: tuple[float, float, int], before: Array, scores: Array, cells: Array, ranks: Array
) -> None:
    """Nearly every row needs only a few probes without a branch, so many wait for memory at the same time."""
    one = np.uint64(1)
    for start in range(0, len(scores), _BLOCK):
        own, found = scores[start : start + _BLOCK], ranks[start : start + _BLOCK]
        _locate(own, grid, cells)
        for i in range(len(own)):
            found[i] = before[cells[i]]
        for i in range(len(own)):
            first = np.uint64(found[i])
            width = np.uint64(before[cells[i] + one]) - first
            while width > _PROBES:
                half = width >> one
                first += half * np.uint64(levels[first + half - one] > own[i])
                width -= half
            above = first
            for probe in range(_PROBES):
                above += np.uint64(levels[first + np.uint64(probe)] > own[i])
            found[i] = np.uint64(2) * above + np.uint64(levels[above] == own[i])


_TABLE_BITS = 14
_MAX_REPEATED = 1 << (_TABLE_BITS - 2)


@step
def _sides(mark: Scalar) -> tuple[Scalar, Scalar]:
    """The positive and the negative weight that a mark stands for."""
    if isinstance(mark, float):
        return max(mark, 0.0), max(-mark, 0.0)
    else:  # noqa: RET505 - numba drops the branch of the other type only in this form.
        return np.int64(mark), 1 - np.int64(mark)


@step
def _read_step(scores: Array, marks: Array, row: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """The weights of the step that begins at a row, and the row after it."""
    score, one = scores[row], np.uint64(1)
    up, down = _sides(marks[row])
    row += one
    while row < np.uint64(len(scores)) and scores[row] == score:
        more_up, more_down = _sides(marks[row])
        up, down, row = up + more_up, down + more_down, row + one
    return up, down, row


@kernel
def add_steps(scores: Array, marks: Array) -> tuple[float, float]:
    """The weight of each class, added step by step."""
    row, tp, fp = np.uint64(0), 0.0, 0.0
    while row < np.uint64(len(scores)):
        up, down, row = _read_step(scores, marks, row)
        tp, fp = tp + up, fp + down
    return tp, fp


@kernel
def fill_steps(scores: Array, marks: Array, distinct: Array, positive: Array, negative: Array) -> Scalar:
    """Write the steps that have weight, and say how many there are."""
    row = found = np.uint64(0)
    while row < np.uint64(len(scores)):
        distinct[found] = scores[row]
        up, down, row = _read_step(scores, marks, row)
        positive[found], negative[found] = up, down
        found += np.uint64(up + down > 0)
    return found


@kernel
def fill_hits(
    scores: Array, marks: Array, tp: float, fp: float, out: tuple[Array, Array, Array, Array]
) -> tuple[Scalar, Scalar]:
    """Write steps with positives until `out` is full; say how many there are, and how many rows were read."""
    positive, negative, tps, fps = out
    row = found = np.uint64(0)
    while row < np.uint64(len(scores)) and found < np.uint64(len(fps)):
        up, down, row = _read_step(scores, marks, row)
        tp, fp = tp + up, fp + down
        positive[found], negative[found], tps[found], fps[found] = up, down, tp, fp
        found += np.uint64(up > 0)
    return found, row


@kernel
def add_repeated(scores: Array, positives: Array, weight: Array | None) -> tuple[Array, Array]:
    """The distinct scores of unsorted rows, with the weight of each class; nothing if they are many."""
    slots = np.zeros(1 << _TABLE_BITS, np.uint16)
    distinct, sums, found = np.empty(_MAX_REPEATED + 1), np.zeros((_MAX_REPEATED + 1, 2)), 0
    for i in range(len(scores)):
        score = np.float64(scores[i] + 0.0)
        mixed = score.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        slot = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(
            64 - _TABLE_BITS
        )
        while slots[slot] and distinct[slots[slot]] != score:
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        if not slots[slot]:
            if found == _MAX_REPEATED:
                return distinct[:0], sums[:0]
            found += 1
            slots[slot], distinct[found] = found, score
        if weight is None:
            sums[slots[slot], np.uint64(positives[i] != 0)] += 1
        else:
            sums[slots[slot], np.uint64(positives[i] != 0)] += weight[i]
    return distinct[1 : found + 1], sums[1 : found + 1]
