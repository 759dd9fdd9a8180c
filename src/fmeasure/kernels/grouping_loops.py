"""The compiled twins of the group-by's inner loops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import carray, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from fmeasure.kernels.compiler import kernel, step

Array = NDArray[Any]

_BLOCK = 256
_LANES = 4
_MAX_CELLS_WITH_LANES = 1024


def fill(keys: Sequence[Array], box: Sequence[range], values: Sequence[Array], tables: Array) -> bool:
    """Add contiguous rows to dense tables, or return False on meeting a key outside the box."""
    # Columns travel as addresses, so that one compilation serves any number of keys of any integer types.
    layout = [
        (key.ctypes.data, key.itemsize * (-1 if key.dtype.kind == "i" else 1), span.start % 2**64, len(span))
        for key, span in zip(keys, box, strict=True)
    ]
    columns = [(column.ctypes.data, column.itemsize * (column.dtype.kind == "f")) for column in values]
    described = np.array([(at, kind % 2**64, low, span) for at, kind, low, span in layout], np.uint64)
    return _fill(len(keys[0]), described.view(np.int64), np.array(columns, np.int64).reshape(-1, 2), tables)


def _as_pointer(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), generate


_pointer = intrinsic(_as_pointer)


@step
def _pack(cells: Array, key: Array, low: int, span: int) -> bool:
    outside = False
    for i in range(len(key)):
        offset = np.uint64(np.int64(key[i]) - low)
        outside |= bool(offset >= np.uint64(span))
        cells[i] = cells[i] * np.uint32(span) + np.uint32(offset)
    return outside


@step
def _pack_any(cells: Array, at: int, kind: int, rows: int, low: int, span: int) -> bool:
    """`kind` is the key's size in bytes, negated if it is signed."""
    if kind == 1:
        return _pack(cells, carray(_pointer(at), rows, np.uint8), low, span)
    if kind == -1:
        return _pack(cells, carray(_pointer(at), rows, np.int8), low, span)
    if kind == 2:
        return _pack(cells, carray(_pointer(at), rows, np.uint16), low, span)
    if kind == -2:
        return _pack(cells, carray(_pointer(at), rows, np.int16), low, span)
    if kind == 4:
        return _pack(cells, carray(_pointer(at), rows, np.uint32), low, span)
    if kind == -4:
        return _pack(cells, carray(_pointer(at), rows, np.int32), low, span)
    return _pack(cells, carray(_pointer(at), rows, np.int64), low, span)


@step
def _add(table: Array, cells: Array, values: Array) -> None:
    for i in range(len(values)):
        table[cells[i]] += values[i]


@kernel
def _fill(size: int, layout: Array, columns: Array, tables: Array) -> bool:
    cells, counts = np.empty(_BLOCK, np.uint32), tables[0]
    for start in range(0, size, _BLOCK):
        rows = min(_BLOCK, size - start)
        for i in range(_BLOCK):
            cells[i] = 0
        for k in range(len(layout)):
            kind = layout[k, 1]
            if _pack_any(cells, layout[k, 0] + start * abs(kind), kind, rows, layout[k, 2], layout[k, 3]):
                return False
        for i in range(rows):
            counts[cells[i]] += 1
        for v in range(len(columns)):
            at, width = columns[v, 0], columns[v, 1]
            sums = carray(_pointer(tables[v + 1].ctypes.data), len(counts), np.float64)
            if width == 8:
                _add(sums, cells, carray(_pointer(at + 8 * start), rows, np.float64))
            elif width == 4:
                _add(sums, cells, carray(_pointer(at + 4 * start), rows, np.float32))
            else:
                _add(tables[v + 1], cells, carray(_pointer(at + 8 * start), rows, np.int64))
    return True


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
