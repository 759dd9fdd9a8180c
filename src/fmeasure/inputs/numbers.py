"""Columns of scores, weights and counts."""

import numpy as np

from fmeasure.core.types import Floats, Ints, Label
from fmeasure.inputs.column import Column


def read_scores(column: Column, *, allow_nan: bool = False) -> tuple[Floats, tuple[Label, ...] | None]:
    """Scores as float32 or float64 of shape (rows, columns), perhaps the user's own memory, and headers."""
    scores = np.asarray(column.data, dtype=np.float64)
    return scores.reshape(len(scores), -1), column.headers


def read_weights(column: Column) -> Floats:
    """Finite numbers of zero or more."""
    return np.asarray(column.data, dtype=np.float64)


def read_counts(column: Column) -> Ints:
    """Whole numbers of zero or more."""
    return np.asarray(column.data, dtype=np.int64)
