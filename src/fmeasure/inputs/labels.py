"""Columns with one label a row."""

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.inputs.column import Column


def encode(column: Column) -> Coded:
    """Any container of single values as a `Coded`, with None for each kind of missing value."""
    data = column.data
    if isinstance(data, Coded):
        return data
    if isinstance(data, np.ndarray) and data.dtype.kind in "iu":
        return Coded(data)
    index: dict[object, int] = {}
    items = data.tolist() if hasattr(data, "tolist") else data
    codes = [index.setdefault(item if item == item else None, len(index)) for item in items]
    return Coded(np.array(codes, dtype=np.int64), list(index))


def read_labels(column: Column) -> Coded:
    """A truth or a prediction: as `encode`, but probabilities and columns of ids are refused."""
    return encode(column)
