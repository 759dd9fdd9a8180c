"""Checks and sums over matrices of 0 and 1."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


def as_flags(matrix: Array) -> Array | None:
    """A matrix as booleans, perhaps in the same memory, or None if it holds anything but 0 and 1."""
    if matrix.dtype.kind == "b":
        return matrix
    flags: Array = matrix != 0
    return flags if (flags == matrix).all() else None
