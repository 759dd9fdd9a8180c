"""Sorting scores into steps: the distinct scores, with the positive and the negative weight at each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Steps = tuple[Array, Array, Array]


def steps(positives: Array, scores: Array, weight: Array | None) -> Steps:
    """The distinct scores in descending order, and the weight of the positives and negatives at each."""
    return placed_steps(positives, scores, weight)[0]


def placed_steps(positives: Array, scores: Array, weight: Array | None) -> tuple[Steps, Array]:
    """The steps, and the step of each row."""
    distinct, place = np.unique(-scores, return_inverse=True)
    kind = np.int64 if weight is None or weight.dtype.kind != "f" else np.float64
    sums = np.bincount(2 * place + positives, weight, 2 * len(distinct)).astype(kind, copy=False)
    return (0 - distinct, sums[1::2], sums[::2]), place
