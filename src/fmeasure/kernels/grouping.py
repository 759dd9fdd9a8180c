"""Group-by over columns of integers.

Keys with small ranges index a dense table, in one pass that also checks the ranges. Others are packed into
one integer a row, which is hashed or sorted. Floats are added in an order that depends on the input alone.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmeasure.kernels.runtime import MIN_COMPILED_ROWS, compiled_pays, in_threads, split

Array = NDArray[Any]
Sums = tuple[list[Array], Array, list[Array]]

_CHUNK = 1 << 15
"""Rows whose temporary arrays stay in the processor's cache."""
_SAMPLE = 512
_MAX_PARTS = 8
_SPARE_CELLS = 1 << 20
"""How many cells the tables of all threads may hold, if there are to be several."""
_INT64_END = 1 << 63


def distinct(keys: Sequence[Array]) -> tuple[list[Array], Array]:
    """The distinct rows of integer columns in ascending order, and each row's place among them."""
    rows = len(keys[0])
    if not rows:
        return [np.empty(0, np.int64) for _ in keys], np.empty(0, np.int64)
    box = [value_range(key) for key in keys]
    size = _size(box)
    if size >= _INT64_END:
        return _distinct_wide(keys, box)
    cells = _pack(keys, box)
    if not _is_dense(size, rows):
        used, place = _rank(cells)
        return _unpack(used, box), place
    seen = np.zeros(size, dtype=bool)
    seen[cells] = True
    used = seen.nonzero()[0]
    if len(used) < size:
        places = np.empty(size, np.int64)
        places[used] = np.arange(len(used))
        cells = places.take(cells)
    return _unpack(used, box), cells


def sum_by(keys: Sequence[Array], values: Sequence[Array] = ()) -> Sums:
    """The distinct rows of integer columns in ascending order, how often each occurs, and sums of values.

    Keys come back as int64, unless they need uint64. Integer values are summed as int64, others as float64.
    """
    rows = len(keys[0])
    if rows > _CHUNK:
        box = _guess_box(keys)
        if _is_dense(_size(box), rows) and (sums := _sum_dense(keys, box, values)):
            return sums
    if rows:
        box = [value_range(key) for key in keys]
        if _is_dense(_size(box), rows) and (sums := _sum_dense(keys, box, values)):
            return sums
    return _sum_sparse(keys, values)


def add_at(place: Array, values: Array, size: int) -> Array:
    """Sum values into `size` slots: as int64 if they are integers, and otherwise as float64."""
    sums = np.zeros(size, _sum_type(values))
    np.add.at(sums, place, values.astype(sums.dtype, copy=False))
    return sums


def value_range(key: Array) -> range:
    """From the least to the greatest value of a column that has rows."""
    if len(key) <= _CHUNK:  # Far less overhead than a reduction, but may copy.
        return range(int(key.item(key.argmin())), int(key.item(key.argmax())) + 1)
    if key.strides == (0,):
        return value_range(key[:1])
    return range(int(key.min()), int(key.max()) + 1)


def _sum_type(values: Array) -> type:
    return np.float64 if values.dtype.kind == "f" else np.int64


def _size(box: Sequence[range]) -> int:
    return prod([span.stop - span.start for span in box])


def _is_dense(size: int, rows: int) -> bool:
    return size <= 4 * rows + 8192 and size < 1 << 31


def _guess_box(keys: Sequence[Array]) -> list[range]:
    """The ranges of a sample, with room for rare values where that costs little."""
    rows = len(keys[0])
    box = [value_range(key[:: rows // _SAMPLE | 1]) for key in keys]
    roomy = []
    for key, span in zip(keys, box, strict=True):
        # Codes start at 0, or at -1 for a missing value.
        start = -(key.dtype.kind == "i") if 0 <= span.start < 64 else span.start
        stop = span.stop + (span.stop - start) // 2 + 2
        roomy.append(range(start, min(stop, max(span.stop, _INT64_END))))
    return roomy if _size(roomy) <= min(rows // 8, 1 << 16) else [value_range(key) for key in keys]


def _offsets(key: Array, span: range) -> Array:
    """A key less its least value, as int64, perhaps without a copy. Wrapping around does no harm."""
    key = key.astype(np.int64, copy=False)
    return key - ((span.start + _INT64_END) % 2**64 - _INT64_END) if span.start else key


def _pack(keys: Sequence[Array], box: Sequence[range]) -> Array:
    """Each row's cell in the box, in a new array."""
    if len(keys) == 1:
        cells = _offsets(keys[0], box[0])
        return cells.copy() if cells is keys[0] else cells
    cells = np.multiply(keys[0], len(box[1]), dtype=np.int64, casting="unsafe")
    corner = box[0].start
    for place in range(1, len(keys)):
        if place > 1:
            cells *= len(box[place])
        np.add(cells, keys[place], out=cells, dtype=np.int64, casting="unsafe")
        corner = corner * len(box[place]) + box[place].start
    if corner:
        cells -= (corner + _INT64_END) % 2**64 - _INT64_END
    return cells


def _unpack(cells: Array, box: Sequence[range]) -> list[Array]:
    keys = []
    for span in box[:0:-1]:
        cells, offsets = np.divmod(cells, len(span))
        keys.append(_shifted(offsets, span))
    return [_shifted(cells, box[0]), *keys[::-1]]


def _shifted(offsets: Array, span: range) -> Array:
    if span.stop > _INT64_END:
        offsets = offsets.view(np.uint64)
    return offsets + span.start if span.start else offsets


def _sum_dense(keys: Sequence[Array], box: Sequence[range], values: Sequence[Array]) -> Sums | None:
    """Sums by way of a table with a cell for each point of the box; None if a key lies outside it."""
    rows, size = len(keys[0]), _size(box)
    compiled = compiled_pays(rows)
    if rows <= _CHUNK and not (compiled and (rows > 4 * MIN_COMPILED_ROWS or rows < MIN_COMPILED_ROWS)):
        cells = _pack(keys, box)
        counts, sums = np.bincount(cells), [add_at(cells, column, size) for column in values]
    else:
        parts = split(rows, min(_MAX_PARTS, max(2, _SPARE_CELLS // (size * (1 + len(values))))))
        filled = in_threads(lambda part: _fill_part(keys, box, values, part, compiled), parts)
        tables = [table for table in filled if table is not None]
        if len(tables) < len(parts):
            return None
        counts, *sums = _typed(tables[0], values)
        for other in tables[1:]:
            for total, more in zip([counts, *sums], _typed(other, values), strict=True):
                total += more
    used = counts.nonzero()[0]
    return _unpack(used, box), counts[used], [column[used] for column in sums]


def _typed(tables: Array, values: Sequence[Array]) -> list[Array]:
    """The counts and the sums, which share one array of 64-bit words."""
    return [tables[0], *(row.view(_sum_type(column)) for row, column in zip(tables[1:], values, strict=True))]


def _fill_part(
    keys: Sequence[Array], box: Sequence[range], values: Sequence[Array], part: slice, compiled: bool
) -> Array | None:
    tables = np.zeros((1 + len(values), _size(box)), np.int64)
    columns = [*keys, *values]
    types = [key.dtype.newbyteorder("=") for key in keys]
    types += [np.dtype(np.float32 if column.dtype == np.float32 else _sum_type(column)) for column in values]
    fill, chunk = _fill, _CHUNK
    if compiled:
        from fmeasure.kernels.grouping_loops import fill

        ready = all(c.flags.c_contiguous and c.dtype == t for c, t in zip(columns, types, strict=True))
        chunk = part.stop if ready else 4 * _CHUNK
    for start in range(part.start, part.stop, chunk):
        rows = slice(start, min(start + chunk, part.stop))
        pieces = [np.require(c[rows], t, "CA") for c, t in zip(columns, types, strict=True)]
        if not fill(pieces[: len(keys)], box, pieces[len(keys) :], tables):
            return None
    return tables


def _fill(keys: Sequence[Array], box: Sequence[range], values: Sequence[Array], tables: Array) -> bool:
    if any(int(k.min()) < span.start or int(k.max()) >= span.stop for k, span in zip(keys, box, strict=True)):
        return False
    cells = _pack(keys, box)
    counts, *sums = _typed(tables, values)
    if len(counts) <= _CHUNK:
        counts += np.bincount(cells, minlength=len(counts))
    else:
        np.add.at(counts, cells, 1)
    for total, column in zip(sums, values, strict=True):
        np.add.at(total, cells, column.astype(total.dtype, copy=False))
    return True


def _sum_sparse(keys: Sequence[Array], values: Sequence[Array]) -> Sums:
    """If rows repeat a lot, chunks are summed first, so that nothing as long as the input is made."""
    rows, chunk = len(keys[0]), 4 * _CHUNK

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
    found, place = distinct(keys)
    size = len(found[0])
    return found, np.bincount(place, minlength=size), [add_at(place, column, size) for column in values]


def _distinct_wide(keys: Sequence[Array], box: Sequence[range]) -> tuple[list[Array], Array]:
    """Keys that do not fit in one integer together are replaced by their ranks, two at a time."""
    if len(keys) == 1:
        used, place = _rank(keys[0].astype(np.uint64 if box[0].stop > _INT64_END else np.int64, copy=False))
        return [used], place
    widest = max(range(len(keys)), key=lambda k: box[k].stop - box[k].start)
    start, stop = (widest, widest + 1) if _size([box[widest]]) > len(keys[0]) else (0, 2)
    inner, ranks = distinct(keys[start:stop])
    found, place = distinct([*keys[:start], ranks, *keys[stop:]])
    return [*found[:start], *(key[found[start]] for key in inner), *found[start + 1 :]], place


def _rank(keys: Array) -> tuple[Array, Array]:
    """The distinct values of a column of 64-bit integers, in order, and each row's place among them."""
    if compiled_pays(len(keys)):
        from fmeasure.kernels.grouping_loops import number

        words, place = np.require(keys.view(np.int64), requirements="CA"), np.empty(len(keys), np.int64)
        for room in (1 << 10, 1 << 15, 1 << 20):
            found = np.empty(room, np.int64)
            count = number(words, np.zeros(4 * room, np.uint32), found, place)
            if count >= 0:
                found = found[:count].view(keys.dtype)
                order = found.argsort()
                ranks = np.empty(count, np.int64)
                ranks[order] = np.arange(count)
                return found[order], ranks.take(place, out=place, mode="clip")
    return np.unique(keys, return_inverse=True)
