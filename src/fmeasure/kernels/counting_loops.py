"""The compiled twins of the inner loops of the group-by, and of the sums over 0/1 matrices.

The loops over matrices also return whether all cells were 0 or 1.
"""

from collections.abc import Sequence

import numpy as np

from fmeasure.kernels.compiler import Scalar, kernel, step
from fmeasure.kernels.runtime import Array, wrapped

_BLOCK = 64
_LANES = 4
_MAX_CELLS_WITH_LANES = 1024


def fill(
    keys: Sequence[Array], box: Sequence[range], values: Sequence[Array], tables: Sequence[Array]
) -> bool:
    """Add rows to the dense tables of counts and sums, or return False on meeting a key outside the box."""
    sides = [(key, wrapped(span.start), len(span)) for key, span in zip(keys, box, strict=True)]
    counts, *sums = tables
    if len(keys) == 2 and not values:
        lanes = _LANES if len(counts) <= _MAX_CELLS_WITH_LANES else 1
        copies = np.zeros((lanes, len(counts)), np.int64) if lanes > 1 else counts[None]
        inside = _count_pairs(*sides[0], *sides[1], copies)
        if lanes > 1:
            counts += copies.sum(axis=0)
        return inside
    cells = np.zeros(len(keys[0]), np.uint32)
    if not all(_pack(cells, *side) for side in sides):
        return False
    if not values:
        _count(counts, cells)
    # A sum waits for the last one in its cell, so a second costs little more in the same loop.
    for at in range(0, len(values), 2):
        _add(cells, tuple(sums[at : at + 2]), tuple(values[at : at + 2]), counts, int(at == 0))
    return True


@kernel
def _count_pairs(a: Array, a_low: int, a_span: int, b: Array, b_low: int, b_span: int, copies: Array) -> bool:
    """A count waits for the last one in its cell, so neighbouring rows use different copies of the table."""
    lanes, cells, counts = len(copies), np.empty(_BLOCK, np.uint32), copies.reshape(copies.size)
    starts = np.empty(_BLOCK, np.uint32)
    for i in range(_BLOCK):
        starts[i] = (i & (lanes - 1)) * copies.shape[1]
    for start in range(0, len(a), _BLOCK):
        rows, signs = min(_BLOCK, len(a) - start), np.int64(0)
        for i in range(rows):  # No branch, so that it runs in vector registers.
            at = np.uint64(start + i)
            row, column = np.int64(a[at]) - a_low, np.int64(b[at]) - b_low
            signs |= row | column | (a_span - 1 - row) | (b_span - 1 - column)
            cells[i] = starts[i] + row * b_span + column
        if signs < 0:
            return False
        for i in range(rows):
            counts[cells[i]] += 1
    return True


@kernel
def _pack(cells: Array, key: Array, low: int, span: int) -> bool:
    signs = np.int64(0)
    for i in range(len(key)):
        offset = np.int64(key[i]) - low
        signs |= offset | (span - 1 - offset)
        cells[i] = cells[i] * span + offset
    return bool(signs >= 0)


@kernel
def _count(counts: Array, cells: Array) -> None:
    for cell in cells:
        counts[cell] += 1


@kernel
def _add(cells: Array, sums: tuple[Array, ...], values: tuple[Array, ...], counts: Array, count: int) -> None:
    """Add one column of values, or two."""
    for i in range(len(cells)):
        cell = cells[i]
        sums[0][cell] += values[0][i]
        if len(values) == 2:
            sums[-1][cell] += values[-1][i]
        if count:
            counts[cell] += 1


@kernel
def add_taken(sums: Array, place: Array, floats: Array, index: Array) -> None:
    for i in range(len(place)):
        sums[np.uint64(place[i])] += floats[np.uint64(index[i])]


@kernel
def number(keys: Array, slots: Array, found: Array, place: Array) -> int:
    """Number 64-bit keys as they first appear, and say how many there are: -1 if `found` cannot hold them.

    `slots` is a hash table of zeros, whose size is a power of two and more than that of `found`.
    """
    mask, count = np.uint64(len(slots) - 1), 0
    for i in range(len(keys)):
        key = keys[i]
        mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
        slot = ((mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(32)) & mask
        while slots[slot] and found[slots[slot] - np.uint32(1)] != key:
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot]:
            if count == len(found):
                return -1
            found[count] = key
            count += 1
            slots[slot] = count
        place[i] = np.int64(slots[slot]) - 1
    return count


@kernel
def to_integers(floats: Array, integers: Array, limit: int) -> bool:
    """Convert, and say whether all were whole numbers of at most this size."""
    whole = True
    for i in range(len(floats)):
        fits = abs(floats[i]) <= limit
        value = floats[i] if fits else floats.dtype.type(0)
        integers[i] = np.int32(value)
        whole &= fits & (np.floor(value) == value)
    return whole


@kernel
def fill_largest(scores: Array, found: Array) -> None:
    """First the largest score and then its column, since a branch on each score could not be predicted."""
    width = np.int32(scores.shape[1])
    for i in range(len(scores)):
        best = scores[i, 0]
        for j in range(1, width):
            best = best if best > scores[i, j] else scores[i, j]
        column = width
        for j in range(width):
            column = min(column, np.int32(j + width * (scores[i, j] != best)))
        found[i] = column


@step
def _is_flag(cell: Scalar) -> Scalar:
    return (cell == 0) | (cell == 1)


@step
def _add_flags(true: Array, pred: Array, both: Array, trues: Array, preds: Array) -> bool:
    valid = True
    for j in range(len(true)):
        valid &= _is_flag(true[j]) & _is_flag(pred[j])
        a, b = np.uint8(true[j] != 0), np.uint8(pred[j] != 0)
        both[j] += a & b
        trues[j] += a
        preds[j] += b
    return valid


@kernel
def count(true: Array, pred: Array, sums: Array) -> bool:
    """Count in bytes, several rows side by side, so that a narrow matrix fills vector registers too."""
    width = true.shape[1]
    tile = width * max(1, 2048 // width)
    true, pred, counts = true.reshape(true.size), pred.reshape(pred.size), np.zeros((3, tile), np.uint8)
    for block in range(0, len(true), 255 * tile):
        for start in range(block, min(block + 255 * tile, len(true)), tile):
            stop = start + tile
            if not _add_flags(true[start:stop], pred[start:stop], counts[0], counts[1], counts[2]):
                return False
        for side in range(3):
            for start in range(0, tile, width):
                for j in range(width):
                    sums[side, j] += counts[side, start + j]
                    counts[side, start + j] = 0
    return True


@kernel
def weigh(true: Array, pred: Array, weights: Array, sums: Array) -> bool:
    both, trues, preds, valid = sums[0], sums[1], sums[2], True
    for i in range(len(true)):
        weight, true_row, pred_row = weights[i], true[i], pred[i]
        for j in range(len(true_row)):
            a, b = true_row[j], pred_row[j]
            valid &= _is_flag(a) & _is_flag(b)
            both[j] += weight if (a != 0) & (b != 0) else 0.0
            trues[j] += weight if a != 0 else 0.0
            preds[j] += weight if b != 0 else 0.0
    return valid


@kernel
def count_rows(true: Array, pred: Array, sums: Array, first: int) -> bool:
    valid = True
    for i in range(len(true)):
        both = trues = preds = 0
        for j in range(true.shape[1]):
            a, b = true[i, j], pred[i, j]
            valid &= _is_flag(a) & _is_flag(b)
            both += (a != 0) & (b != 0)
            trues += a != 0
            preds += b != 0
        sums[0, first + i], sums[1, first + i], sums[2, first + i] = both, trues, preds
    return valid
