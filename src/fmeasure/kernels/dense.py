"""Counts and sums in a table that has a cell for each combination of keys.

A box gives the range of each key. Filling the table also checks the ranges, so a box may be a guess.
Floats are added in an order that depends on the input alone, not on the path taken or the threads at hand.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import prod
from typing import cast

import numpy as np

from fmeasure.kernels.cutover import compiled_pays
from fmeasure.kernels.flags import column_sums
from fmeasure.kernels.runtime import (
    INT64_END,
    Array,
    for_loop,
    in_threads,
    split,
    split_for_reading,
    wrapped,
)

Box = Sequence[range]

FEW_ROWS = 1 << 13
"""Up to here, guesses and threads cost more than they save. Even large input soon shrinks to such tables."""

_CHUNK = 1 << 16
"""Rows whose temporary arrays stay in the processor's cache."""
_SAMPLE = 256
_LONG_RUN = 32
_FLAGS = range(2)


def value_range(key: Array) -> range:
    """From the least to the greatest value of a column that has rows."""
    if len(key) <= FEW_ROWS:
        return range(key.item(key.argmin()), key.item(key.argmax()) + 1)
    key = key[:1] if key.strides == (0,) else key
    ends = in_threads(lambda rows: (int(key[rows].min()), int(key[rows].max())), split_for_reading(key))
    return range(min(low for low, _ in ends), max(high for _, high in ends) + 1)


def greatest(numbers: Array) -> float:
    """The greatest of some numbers, or NaN if one is."""
    return cast(
        float, reduce(np.maximum, in_threads(lambda at: numbers[at].max(), split_for_reading(numbers)))
    )


def plainly_within(floats: Array, most: float | np.floating) -> bool:
    """Whether some floats all lie from +0.0 to `most`. As unsigned integers, NaN and negatives lie above."""
    bits = f"u{floats.itemsize}"
    return bool(greatest(floats.view(bits)) <= floats.dtype.type(most).view(bits))


def flagged_rows(flags: Array) -> Array:
    """The indexes of the true values."""
    runs = split(len(flags))
    return np.concatenate(in_threads(lambda rows: flags[rows].nonzero()[0] + rows.start, runs))


def likely_range(key: Array) -> range:
    """The range of some rows from all over a column, with room for rare values unless it holds flags."""
    seen = value_range(key[:: len(key) // _SAMPLE | 1].copy())
    if seen.start >= 0 and seen.stop <= 2:
        return _FLAGS
    width = seen.stop - seen.start
    room = max(min(width + 2, 10), width // 8)
    start = 0 if 0 <= seen.start <= room else seen.start
    return range(start, min(seen.stop + room, max(seen.stop, INT64_END)))


def boxes_for(keys: Sequence[Array]) -> Iterator[Box]:
    """Boxes to try in turn: a guess, if the columns are too long to read for nothing, and the true ranges."""
    if len(keys[0]) > FEW_ROWS:
        yield [likely_range(key) for key in keys]
    if len(keys[0]):
        yield [value_range(key) for key in keys]


def size_of(box: Box) -> int:
    return prod([span.stop - span.start for span in box])


def fits_table(size: int, rows: int) -> bool:
    """Whether a table of this size is cheaper than hashing so many rows."""
    return size <= 4 * rows + 8192 and size < 1 << 31


def sum_type(values: Array) -> type:
    return np.float64 if values.dtype.kind == "f" else np.int64


def pack(keys: Sequence[Array], box: Box) -> Array:
    """Each row's cell in the box, in a new array."""
    cells, corner = keys[0].astype(np.int64), box[0].start
    for key, span in zip(keys[1:], box[1:], strict=True):
        cells *= len(span)
        cells += key.astype(np.int64) if key.dtype.char in "LQ" else key
        corner = corner * len(span) + span.start
    if corner:
        cells -= wrapped(corner)
    return cells


def unpack(cells: Array, box: Box) -> list[Array]:
    """The keys of some cells."""
    keys = []
    for span in box[:0:-1]:
        above = cells // len(span)
        rest = above * len(span)
        keys.append(shifted(np.subtract(cells, rest, out=rest), span))
        cells = above
    return [shifted(cells, box[0]), *keys[::-1]]


def shifted(offsets: Array, span: range) -> Array:
    """The values at some offsets into a range: int64, unless they need uint64."""
    offsets = offsets.astype(np.int64, copy=False)
    if span.stop > INT64_END:
        offsets = offsets.view(np.uint64)
    return offsets + span.start if span.start else offsets


def tabulate(keys: Sequence[Array], box: Box, values: Sequence[Array]) -> list[Array]:
    """Flat tables of the rows in each cell and of each sum; none if a key lies outside the box.

    For up to FEW_ROWS rows, the box must be known to hold the keys.
    """
    rows, size = len(keys[0]), size_of(box)
    if rows > 2 * FEW_ROWS and not values and len(box) <= 2 and box[0] == box[-1] == _FLAGS:
        # A single key is counted against itself, so its counts are the diagonal of the 2 x 2 table.
        return [table if len(box) == 2 else table[::3] for table in _tabulate_flags(keys[0], keys[-1])]
    compiled = compiled_pays(rows)
    if rows <= FEW_ROWS and not compiled:
        cells = pack(keys, box)
        return [np.bincount(cells, minlength=size), *[add_at(cells, column, size) for column in values]]
    # Sums get the same parts on any machine; counts are exact however they are split.
    parts = split(rows, 2 if size > _CHUNK // 2 else 8 if values else None)
    first, *others = in_threads(lambda part: _tabulate_part(keys, box, values, part, compiled), parts)
    if not (first and all(others)):
        return []
    for tables in others:
        for total, more in zip(first, tables, strict=True):
            total += more
    return first


def add_at(place: Array, values: Array, size: int) -> Array:
    """Sum values into `size` slots: as int64 if they are integers, and otherwise as float64."""
    sums: Array = np.zeros(size, sum_type(values))
    values = values.astype(sums.dtype, copy=False)
    if len(place) > max(FEW_ROWS, _LONG_RUN * size) and _ascending(place[:_SAMPLE]) and _ascending(place):
        # Each addition to one slot waits for the last, so whole runs are summed several times faster.
        edges = place.searchsorted(np.arange(size + 1))
        used = np.diff(edges) > 0
        sums[used] = np.add.reduceat(values, edges[:-1][used])
    else:
        np.add.at(sums, place, values)
    return sums


def _ascending(place: Array) -> bool:
    """Whether some slots are in order, with none counted from the end."""
    return bool(place[0] >= 0 and (place[1:] >= place[:-1]).all())


def add_taken_at(place: Array, floats: Array, index: Array, size: int) -> Array:
    """Add each `floats[index[i]]` into the slot `place[i]`. Neither may count from the end."""
    sums = np.zeros(size)
    if compiled_pays(len(place) // 8):  # The loop saves an eighth as much on a row as others do.
        from fmeasure.kernels.counting_loops import add_taken

        add_taken(sums, for_loop(place), for_loop(floats), for_loop(index))
    else:
        np.add.at(sums, place, floats.take(index))
    return sums


def _tabulate_flags(first: Array, second: Array) -> list[Array]:
    """Two keys of 0 and 1 need no table: three sums, taken many rows at a time, say it all."""
    sums = column_sums(first[:, None], second[:, None], None)
    if sums is None:
        return []
    both, firsts, seconds = sums[:, 0].tolist()
    return [np.array([len(first) - firsts - seconds + both, seconds - both, firsts - both, both])]


def _tabulate_part(
    keys: Sequence[Array], box: Box, values: Sequence[Array], part: slice, compiled: bool
) -> list[Array]:
    tables: list[Array] = [np.zeros(size_of(box), kind) for kind in (np.int64, *map(sum_type, values))]
    fill, chunk = _fill, _CHUNK
    if compiled:
        from fmeasure.kernels.counting_loops import fill

        in_place = len(keys) == 2 and not values and keys[0].flags.c_contiguous and keys[1].flags.c_contiguous
        chunk = part.stop + 1 if in_place else 2 * _CHUNK
    for start in range(part.start, part.stop, chunk):
        rows = slice(start, min(start + chunk, part.stop))
        columns = [for_loop(v[rows].astype(sum_type(v), copy=False)) for v in values]
        if not fill([for_loop(key[rows]) for key in keys], box, columns, tables):
            return []
    return tables


def _fill(keys: Sequence[Array], box: Box, values: Sequence[Array], tables: Sequence[Array]) -> bool:
    if not all(map(_within, keys, box)):
        return False
    cells = pack(keys, box)
    counts, *sums = tables
    if len(counts) <= _CHUNK // 4:
        counts += np.bincount(cells, minlength=len(counts))
    else:
        np.add.at(counts, cells, 1)
    for total, column in zip(sums, values, strict=True):
        np.add.at(total, cells, column)
    return True


def _within(key: Array, span: range) -> bool:
    if span.start == 0 and span.stop <= 1 << (8 * key.itemsize - 1):
        return int(key.view(f"u{key.itemsize}").max()) < span.stop  # Negative values look huge.
    return int(key.min()) >= span.start and int(key.max()) < span.stop
