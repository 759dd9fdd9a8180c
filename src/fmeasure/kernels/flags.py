"""Checks and sums over matrices of 0 and 1: arrays, or CSR matrices that store only ones."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np

from fmeasure.kernels.cutover import compiled_pays
from fmeasure.kernels.runtime import Array, for_loop, in_threads, split

FlagMatrix: TypeAlias = Any
"""A NumPy array or a SciPy CSR array. SciPy ships no types, and takes too long to import for a name."""

_CHUNK_CELLS = 1 << 17
_CELLS_PER_ROW = 4
"""A cell costs NumPy about a quarter of what a row of a group-by does."""
_COMPILED_TYPES = tuple(map(np.dtype, ("?", "i1", "u1", "i2", "i4", "i8", "f4", "f8")))


def as_flags(matrix: Array) -> Array | None:
    """A matrix as booleans, perhaps in the same memory, or None if it holds anything but 0 and 1."""
    if matrix.dtype.kind == "b":
        return matrix
    if matrix.dtype.kind in "iu" and matrix.itemsize == 1:
        return matrix.view(bool) if matrix.view(np.uint8).max(initial=0) <= 1 else None
    if _by_column(matrix):
        turned = as_flags(matrix.T)
        return None if turned is None else turned.T
    flags = np.empty(matrix.shape, bool)

    def convert(part: slice) -> bool:
        return all(_convert(matrix[rows], flags[rows]) for rows in _chunks(part, matrix.shape[1]))

    return flags if not matrix.size or all(in_threads(convert, _parts(matrix))) else None


def column_sums(true: FlagMatrix, pred: FlagMatrix, weights: Array | None) -> Array | None:
    """For each column, the rows flagged in both, in `true` and in `pred`. None unless all are 0 or 1."""
    if isinstance(true, np.ndarray):
        sums = _in_parts(true, pred, lambda a, b, rows, fast: _column_sums(a, b, weights, rows, fast))
    else:
        sums = [np.array([_stored_sums(matrix, weights) for matrix in (true.multiply(pred), true, pred)])]
    if sums is None:
        return None
    total: Array = sum(sums[1:], sums[0])
    whole = weights is None or weights.dtype.kind != "f"
    return total.astype(np.int64 if whole else np.float64, copy=False)


def _stored_sums(matrix: FlagMatrix, weights: Array | None) -> Array:
    each = None if weights is None else weights.repeat(np.diff(matrix.indptr))
    return np.bincount(matrix.indices, each, matrix.shape[1])


def row_sums(true: FlagMatrix, pred: FlagMatrix) -> Array | None:
    """For each row, the columns flagged in both, in `true` and in `pred`. None unless all are 0 or 1."""
    if not isinstance(true, np.ndarray):
        return np.array([np.diff(matrix.indptr) for matrix in (true.multiply(pred), true, pred)], np.int64)
    sums = np.empty((3, len(true)), np.int64)
    done = _in_parts(true, pred, lambda a, b, rows, fast: _row_sums(a, b, sums, rows, fast))
    return None if done is None else sums


def flagged_cells(true: FlagMatrix, pred: FlagMatrix) -> tuple[Array, Array, Array, Array]:
    """The row and column of each cell that either boolean matrix flags, and whether each does."""
    if not isinstance(true, np.ndarray):
        both = true.astype(np.int8) + 2 * pred.astype(np.int8)
        return (
            np.arange(both.shape[0]).repeat(np.diff(both.indptr)),
            both.indices,
            both.data != 2,
            both.data != 1,
        )
    width, true, pred = true.shape[1], true.ravel(), pred.ravel()
    at = np.flatnonzero(true | pred)
    row = at // width
    return row, (at - row * width).astype(np.int32), true[at], pred[at]


def _in_parts(true: Array, pred: Array, work: Callable[..., Array | None]) -> list[Array] | None:
    """Run `work` on runs of rows, telling it whether the compiled loops can read them."""
    compiled = compiled_pays(max(len(true), true.size // _CELLS_PER_ROW))
    if not (compiled and all(m.dtype in _COMPILED_TYPES and m.flags.c_contiguous for m in (true, pred))):
        flags = as_flags(true), as_flags(pred)
        if flags[0] is None or flags[1] is None:
            return None
        true, pred = flags[0], flags[1]
    if not (_by_column(true) and _by_column(pred)):
        true, pred = for_loop(true), for_loop(pred)
    true, pred = (m if m.dtype.kind == "f" else m.view(f"u{m.itemsize}") for m in (true, pred))
    fast = compiled and true.flags.c_contiguous
    results = in_threads(lambda rows: work(true[rows], pred[rows], rows, fast), _parts(true))
    return None if any(result is None for result in results) else cast(list[Array], results)


def _column_sums(
    true: Array, pred: Array, weights: Array | None, part: slice, compiled: bool
) -> Array | None:
    width = true.shape[1]
    sums = np.zeros((3, width), np.int64 if weights is None else np.float64)
    if weights is not None:
        weights = np.array(weights[part], np.float64)
    if compiled:
        from fmeasure.kernels import counting_loops as loops

        valid = loops.count(true, pred, sums) if weights is None else loops.weigh(true, pred, weights, sums)
        return sums if valid else None
    for total, side in zip(sums, (true & pred, true, pred), strict=True):
        if weights is None:
            total += count_columns(side)
            continue
        for rows in _chunks(slice(0, len(side)), width):
            terms = np.multiply(side[rows], weights[rows, None], order="C")
            terms[0] += total  # Row after row, as the compiled loop adds them.
            terms.sum(axis=0, out=total)
    return sums


def count_columns(flags: Array) -> Array:
    """How many rows of each column are flagged."""
    if _by_column(flags) or flags.shape[1] <= 1:
        return np.array([np.count_nonzero(column) for column in flags.T], np.int64)
    # Bytes add up many at a time, and 255 of them cannot overflow.
    whole = len(flags) // 255 * 255
    folded = flags[:whole].reshape(255, -1).sum(axis=0, dtype=np.uint8).reshape(-1, flags.shape[1])
    return np.asarray(folded.sum(axis=0, dtype=np.int64) + flags[whole:].sum(axis=0, dtype=np.int64))


def _row_sums(true: Array, pred: Array, sums: Array, part: slice, compiled: bool) -> Array | None:
    if compiled:
        from fmeasure.kernels.counting_loops import count_rows

        return sums if count_rows(true, pred, sums, part.start) else None
    for total, side in zip(sums, (true & pred, true, pred), strict=True):
        total[part] = np.einsum("ij->i", side, dtype=np.uint8 if side.shape[1] < 256 else np.int32)
    return sums


def _by_column(matrix: Array) -> bool:
    return abs(matrix.strides[0]) < abs(matrix.strides[1]) and not matrix.flags.c_contiguous


def _convert(cells: Array, flags: Array) -> bool:
    np.equal(cells, 1, out=flags)
    if cells.dtype.kind != "f":
        return bool(cells.view(cells.dtype.str.replace("i", "u")).max() <= 1)
    return bool(np.count_nonzero(flags) == np.count_nonzero(cells != 0))


def _parts(matrix: Array) -> list[slice]:
    """Runs of rows. A single column is counted as fast as it is read, so its cost goes by its bytes."""
    width = matrix.shape[1]
    return split(len(matrix), 8, max(width / _CELLS_PER_ROW if width > 1 else 0, matrix.itemsize / 8))


def _chunks(part: slice, width: int) -> list[slice]:
    step = max(1, _CHUNK_CELLS // width)
    return [slice(start, min(start + step, part.stop)) for start in range(part.start, part.stop, step)]
