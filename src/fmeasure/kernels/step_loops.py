"""The compiled scans that turn rows into steps."""

from typing import Any

import numpy as np

from fmeasure.kernels.compiler import kernel, step
from fmeasure.kernels.runtime import Array

_TABLE_BITS = 14
_MAX_REPEATED = 1 << (_TABLE_BITS - 2)


@step
def _sides(mark: Any) -> tuple[Any, Any]:
    """The positive and the negative weight that a mark stands for."""
    if isinstance(mark, float):
        return max(mark, 0.0), max(-mark, 0.0)
    else:  # noqa: RET505 - numba drops the branch of the other type only in this form.
        return np.int64(mark), 1 - np.int64(mark)


@step
def _read_step(scores: Array, marks: Array, row: Any) -> tuple[Any, Any, Any]:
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
def fill_steps(scores: Array, marks: Array, distinct: Array, positive: Array, negative: Array) -> Any:
    """Write the steps that have weight, and say how many there are."""
    row = found = np.uint64(0)
    while row < np.uint64(len(scores)):
        distinct[found] = scores[row]
        up, down, row = _read_step(scores, marks, row)
        positive[found], negative[found] = up, down
        found += np.uint64(up + down > 0)
    return found


@kernel
def fill_hits(scores: Array, marks: Array, fp: Any, out: tuple[Array, Array, Array]) -> tuple[Any, Any]:
    """Write steps with positives until `out` is full; say how many there are, and how many rows were read."""
    positive, negative, fps = out
    row = found = np.uint64(0)
    while row < np.uint64(len(scores)) and found < np.uint64(len(fps)):
        up, down, row = _read_step(scores, marks, row)
        fp += down
        positive[found], negative[found], fps[found] = up, down, fp
        found += np.uint64(up > 0)
    return found, row


@kernel
def finish_hits(found: tuple[Array, Array, Array], size: int, tp: float, out: Array) -> None:
    """Copy what `fill_hits` found as floats, with the running sum of the positives."""
    for i in range(size):
        tp += found[0][i]
        out[0, i], out[1, i], out[2, i], out[3, i] = found[0][i], found[1][i], tp, found[2][i]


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
