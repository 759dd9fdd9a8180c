"""The largest column of each row."""

import numpy as np

from fmeasure.kernels.cutover import compiled_pays
from fmeasure.kernels.runtime import (
    Array,
    blockwise,
    for_loop,
    in_threads,
    split,
    thread_count,
)

_WIDE = 64
"""From this many columns on, NumPy's own loop is as fast."""


def largest(scores: Array) -> Array:
    """The first largest column of each row of a matrix without NaN."""
    rows, width = scores.shape
    narrow = 0 < width < _WIDE and scores.dtype.char in "fd" and scores.flags.c_contiguous
    if not (narrow and compiled_pays(rows * 4)):
        return blockwise(lambda block: block.argmax(axis=1), scores, dtype=np.int64)
    from fmeasure.kernels.counting_loops import fill_largest

    found = np.empty(rows, np.int8)
    in_threads(
        lambda part: fill_largest(for_loop(scores[part]), found[part]), split(rows, thread_count(), width / 2)
    )
    return found
