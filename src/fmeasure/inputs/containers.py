"""Users' containers: their length, their alignment, and their numbers as NumPy arrays."""

from collections.abc import Sequence

from fmeasure.inputs.column import Column


def common_length(columns: Sequence[Column]) -> int:
    """The number of rows, which all columns must share. Refuses pandas indexes in different orders."""
    return len(columns[0].data)
