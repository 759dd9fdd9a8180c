"""Names for the array and label types."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fmeasure.kernels.runtime import Array as Array

Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Numbers: TypeAlias = NDArray[Any]
"""int64 for counts of rows, float64 for sums of weights."""

Label: TypeAlias = Hashable
"""A plain Python value such as an int, bool or str. None stands for a missing one."""
