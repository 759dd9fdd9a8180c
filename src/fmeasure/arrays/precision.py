"""Scores of a narrow floating-point type, widened so that a threshold still decides them in that type.

In float16, 0.1 is 0.09998. It reaches a threshold of 0.1, as under NumPy's and PyTorch's `>=`, but its
exact value does not. So such a score is raised to the threshold, which changes no order and no tie.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import all_headers, family, headers_of, is_frame, only_column, to_numpy
from fmeasure.core.scored import in_precision
from fmeasure.core.settings import Settings
from fmeasure.core.types import Floats

_HALF_NAMES = {"float16", "Float16", "halffloat", "halffloat[pyarrow]"}
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
"""Those that float64 holds exactly."""


def raw_cuts(settings: Settings) -> tuple[float, ...]:
    """The thresholds that are compared with the scores as they came, and not with a sigmoid of them."""
    cuts = () if settings.threshold is None else settings.cuts
    return tuple(cut for cut in cuts if not (settings.logits and 0 <= cut <= 1))


def is_narrow(data: Container) -> bool:
    """Whether a container holds floats of fewer than 32 bits."""
    if family(data) == "torch":
        return bool(data.is_floating_point() and data.element_size() < 4)
    if is_frame(data := only_column(data)):
        types = data.schema.types if family(data) == "arrow" else data.dtypes
        return _HALF_NAMES.issuperset(map(str, types))
    return str(getattr(data, "dtype", getattr(data, "type", ""))) in _HALF_NAMES


def as_float32(column: Column, cuts: Sequence[float]) -> Column:
    """Widen a column of float16, bfloat16 or float8 that some thresholds will decide. Any other stays."""
    data = column.data
    if not (cuts and is_narrow(data)):
        return column
    if family(data) == "torch":
        torch = sys.modules["torch"]
        nearest = torch.tensor(cuts, dtype=torch.float64).to(data.dtype).double().numpy()
    else:
        with np.errstate(over="ignore"):
            nearest = np.array(cuts).astype(np.float16)
    headers = headers_of(column) and all_headers(column)
    return replace(column, data=_raised(to_numpy(data), np.float32, cuts, nearest), headers=headers)


def as_float64(scores: Floats, cuts: Sequence[float]) -> Floats:
    """Widen float32 scores that are to be joined with float64 ones."""
    return _raised(scores, np.float64, cuts, in_precision(np.array(cuts), scores.dtype))


def _raised(scores: Floats, dtype: DTypeLike, cuts: Sequence[float], nearest: Floats) -> Floats:
    """Return a wider copy, in which each score that stands for a higher threshold is that threshold."""
    wide = scores.astype(dtype)
    # A threshold too small for the type does not become 0, as that would flag every row.
    raised = {near: cut for cut, near in sorted(zip(cuts, nearest.tolist(), strict=True)) if 0 != near < cut}
    if raised:
        old, new = np.array(list(raised), dtype), np.array(list(raised.values()), dtype)
        found = np.isin(wide, old) & np.isfinite(wide)
        wide[found] = new[np.searchsorted(old, wide[found])]
    return wide


def as_printed(numbers: Floats) -> Floats:
    """Give each float32 that was widened to float64 the value that it prints as. Other numbers stay.

    >>> as_printed(np.array([float(np.float32(0.7)), 0.123456789012, 3.0])).tolist()
    [0.7, 0.123456789012, 3.0]
    """
    with np.errstate(over="ignore"):
        narrow = numbers.astype(np.float32)
    places = np.flatnonzero((narrow == numbers) & (numbers != np.floor(numbers)))
    if not len(places):
        return numbers
    exact, narrow, printed = numbers[places], narrow[places], numbers.copy()
    decimals = -1 - np.floor(np.log10(np.abs(exact))).astype(np.int64)
    for digits in (8, 7, 6):  # The fewest that give the same float32 again. Fewer than six end in zeros.
        scale = _POWERS_OF_TEN[np.clip(decimals + digits, 0, len(_POWERS_OF_TEN) - 1)]
        rounded = np.round(exact * scale) / scale
        fits = rounded.astype(np.float32) == narrow
        printed[places[fits]] = rounded[fits]
    return printed
