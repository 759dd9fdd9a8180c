"""The compiled twins of the sums over 0/1 matrices. Each also says whether all cells were 0 or 1."""

from typing import Any

import numpy as np

from fmeasure.kernels.compiler import kernel, step
from fmeasure.kernels.runtime import Array


@step
def _is_flag(cell: Any) -> Any:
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
