"""Group-by over columns of integers.

Keys with small ranges index a dense table. Others are packed into one integer a row, which is hashed if
rows repeat and sorted if they do not.
"""

from collections.abc import Sequence

import numpy as np

from fmeasure.kernels.cutover import compiled_pays
from fmeasure.kernels.dense import (
    FEW_ROWS,
    boxes_for,
    fits_table,
    likely_range,
    pack,
    size_of,
    tabulate,
    unpack,
)
from fmeasure.kernels.dense import add_at as add_at
from fmeasure.kernels.dense import value_range as value_range
from fmeasure.kernels.runtime import INT64_END, MIN_THREAD_ROWS, Array, for_loop, in_threads

Sums = tuple[list[Array], Array, list[Array]]

_CHUNK = 1 << 17
_KEYS_AT_ONCE = 8
_SLOT_BITS = 16
_SAMPLE = 1 << 12


def distinct(keys: Sequence[Array]) -> tuple[list[Array], Array]:
    """The distinct rows of integer columns in ascending order, and each row's place among them."""
    rows = len(keys[0])
    if not rows:
        return [np.empty(0, np.int64) for _ in keys], np.empty(0, np.int64)
    box = [value_range(key) for key in keys]
    size = size_of(box)
    if fits_table(size, rows):
        used, place = _rank_dense(pack(keys, box), size)
    elif size << rows.bit_length() < INT64_END and _seldom_repeat(keys, box):
        used, place = _rank_sorted(pack(keys, box))
    elif size < INT64_END and len(keys) > 1:
        used, place = _rank(pack(keys, box))
    else:
        return _distinct_wide(keys, box)
    return unpack(used, box), place


def sum_by(keys: Sequence[Array], values: Sequence[Array] = ()) -> Sums:
    """The distinct rows of integer columns in ascending order, how often each occurs, and sums of values.

    Keys come back as int64, unless they need uint64. Integer values are summed as int64, others as float64.
    """
    for box in boxes_for(keys):
        if fits_table(size_of(box), len(keys[0])) and (tables := tabulate(keys, box, values)):
            used = (tables[0] > 0).nonzero()[0]
            counts, *sums = (table[used] for table in tables)
            return unpack(used, box), counts, sums
    return _sum_sparse(keys, values)


def distinct_among(columns: Sequence[Array]) -> tuple[Array, list[Array]]:
    """The distinct values of several columns in ascending order, and each column as places among them.

    Where all values from 0 up occur, the places are the columns themselves.
    """
    rows, large = len(columns[0]), len(columns[0]) >= MIN_THREAD_ROWS
    spans = [value_range(column) for column in columns if rows]
    size = max([span.stop if span.start >= 0 else INT64_END for span in spans], default=INT64_END)
    if not fits_table(size, rows):
        (found,), place = distinct([np.concatenate(columns, dtype=np.int64)])
        return found, list(place.reshape(len(columns), rows))
    times: Array = np.zeros(size, np.int64)
    for column in columns:
        times += (
            np.bincount(column, None, size) if rows <= FEW_ROWS else tabulate([column], [range(size)], ())[0]
        )
        if len(found := times.nonzero()[0]) == size:
            return found, list(columns)
    places = np.empty(size, np.int32)
    places[found] = np.arange(len(found))
    return found, in_threads(places.take, columns, if_so=large)


def rows_repeat(keys: Sequence[Array]) -> bool:
    """Whether rows are so many, and so often equal, that merging them costs less than keeping them."""
    rows = len(keys[0])
    if rows <= _SAMPLE:
        return False
    if size_of(list(map(likely_range, keys))) <= rows:
        return True
    sample = [key[:: rows // _SAMPLE] for key in keys]
    return 4 * len(sum_by(sample)[1]) < len(sample[0])


def in_runs(codes: Array, size: int) -> Array:
    """The rows in the stable order of codes from 0 to size - 1. NumPy sorts 16-bit integers by radix."""
    return codes.astype(np.int16 if size <= 1 << 15 else np.int32).argsort(kind="stable")


def scrambled(words: Array) -> Array:
    """A one-to-one mix of unsigned 64-bit words."""
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        words = (words ^ (words >> np.uint64(31))) * np.uint64(factor)
    return words


def sample_rows(place: Array, size: int) -> Array:
    """For each of `size` places, a row that has it."""
    sample = np.empty(size, np.int64)
    sample[place] = np.arange(len(place))
    return sample


def _sum_sparse(keys: Sequence[Array], values: Sequence[Array]) -> Sums:
    """If rows repeat a lot, chunks are summed first, so that nothing as long as the input is made."""
    rows, chunk = len(keys[0]), _CHUNK

    def sum_chunk(start: int) -> Sums:
        return sum_by(*([column[start : start + chunk] for column in group] for group in (keys, values)))

    if rows > 2 * chunk and len((first := sum_chunk(0))[1]) <= chunk // 16:
        parts = [first, *in_threads(sum_chunk, range(chunk, rows, chunk))]
        types = [np.uint64 if key.dtype.kind == "u" else np.int64 for key in keys]
        keys = [np.concatenate([p[0][k].view(kind) for p in parts]) for k, kind in enumerate(types)]
        found, place = distinct(keys)
        columns = zip(*([counts, *sums] for _, counts, sums in parts), strict=True)
        counts, *sums = (add_at(place, np.concatenate(column), len(found[0])) for column in columns)
        return found, counts, sums
    if rows and len(keys) > 1 and not values and size_of(box := list(map(value_range, keys))) < INT64_END:
        return _count_sorted(keys, box)
    found, place = distinct(keys)
    size = len(found[0])
    return found, np.bincount(place, minlength=size), [add_at(place, column, size) for column in values]


def _count_sorted(keys: Sequence[Array], box: Sequence[range]) -> Sums:
    """Mere counts need no row's place, and NumPy sorts values several times faster than they are ranked."""
    cells = np.empty(len(keys[0]), np.uint32 if size_of(box) < 1 << 32 else np.int64)
    for start in range(0, len(cells), _CHUNK):
        cells[start : start + _CHUNK] = pack([key[start : start + _CHUNK] for key in keys], box)
    cells.sort()
    edges = np.concatenate([[True], cells[1:] != cells[:-1], [True]]).nonzero()[0]
    return unpack(cells.take(edges[:-1]), box), np.diff(edges), []


def _distinct_wide(keys: Sequence[Array], box: Sequence[range]) -> tuple[list[Array], Array]:
    """Keys that do not fit in one integer together are replaced by their ranks, two at a time."""
    if len(keys) == 1:
        used, place = _rank(keys[0].astype(np.uint64 if box[0].stop > INT64_END else np.int64, copy=False))
        return [used], place
    if len(keys) > 2 * _KEYS_AT_ONCE:  # Two at a time would take quadratic time, as for many models' outputs.
        place = np.zeros(len(keys[0]), np.int64)
        for first in range(0, len(keys), _KEYS_AT_ONCE):
            ranked, place = distinct([place, *keys[first : first + _KEYS_AT_ONCE]])
        sample = sample_rows(place, len(ranked[0]))
        types = (np.uint64 if span.stop > INT64_END else np.int64 for span in box)
        return [key[sample].astype(own) for key, own in zip(keys, types, strict=True)], place
    widest = max(range(len(keys)), key=lambda k: box[k].stop - box[k].start)
    start, stop = (widest, widest + 1) if size_of([box[widest]]) > len(keys[0]) else (0, 2)
    inner, ranks = distinct(keys[start:stop])
    found, place = distinct([*keys[:start], ranks, *keys[stop:]])
    return [*found[:start], *(key[found[start]] for key in inner), *found[start + 1 :]], place


def _rank_dense(cells: Array, size: int) -> tuple[Array, Array]:
    """The cells that are used, and each row's place among them, perhaps in the same array."""
    seen = np.zeros(size, dtype=bool)
    seen[cells] = True
    used = seen.nonzero()[0]
    if len(used) == size:
        return used, cells
    places = np.empty(size, np.int64)
    places[used] = np.arange(len(used))
    return used, places.take(cells, out=cells, mode="clip")


def _seldom_repeat(keys: Sequence[Array], box: Sequence[range]) -> bool:
    """Whether the rows are many, and a sample shows too many distinct ones for a hash table in the cache."""
    if (step := len(keys[0]) // _SAMPLE) < 4:
        return False
    sample = np.sort(pack([key[::step] for key in keys], box))
    return int(np.count_nonzero(sample[1:] == sample[:-1])) < len(sample) // 32


def _rank_sorted(cells: Array) -> tuple[Array, Array]:
    """As `_rank_dense`. Each cell takes its row along in its low bits, which is faster than an argsort."""
    bits = len(cells).bit_length()
    cells <<= bits
    cells |= np.arange(len(cells))
    cells.sort()
    rows = cells & ((1 << bits) - 1)
    cells >>= bits
    is_new = np.append(True, cells[1:] != cells[:-1])
    used = cells.take(np.flatnonzero(is_new))
    cells[rows] = is_new.cumsum() - 1
    return used, cells


def _rank(keys: Array) -> tuple[Array, Array]:
    """The distinct values of a column of 64-bit integers, in order, and each row's place among them."""
    number = _number_compiled if compiled_pays(2 * len(keys)) else _number
    found, place = number(keys.view(np.int64))
    found = found.view(keys.dtype)
    order = found.argsort()
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    return found[order], ranks.take(place, out=place, mode="clip")


def _number(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in any order, and places. Each takes a slot by its hash; the losers are sorted."""
    if len(keys) <= _SAMPLE:  # The table would be mostly empty.
        return np.unique(keys, return_inverse=True)
    slots = keys * -0x61C8864680B583EB
    slots.view(np.uint64)[:] >>= 64 - _SLOT_BITS
    table = np.empty(1 << _SLOT_BITS, np.int64)
    table[slots] = keys
    losers = (table.take(slots) != keys).nonzero()[0]
    used, place = _rank_dense(slots, len(table))
    rest, rest_place = np.unique(keys[losers], return_inverse=True)
    place[losers] = len(used) + rest_place
    return np.concatenate([table[used], rest]), place


def _number_compiled(keys: Array) -> tuple[Array, Array]:
    from fmeasure.kernels.counting_loops import number

    place, room, count = np.empty(len(keys), np.int64), 1 << 6, -1
    while count < 0:  # A small table is much faster, and one that proves too small is given up early.
        room = min(room << 5, 1 << len(keys).bit_length())
        found = np.empty(room, np.int64)
        count = number(for_loop(keys), np.zeros(2 * room, np.uint32), found, place)
    return found[:count], place
