"""Fields as numbers, rounded exactly as `float` rounds them."""

import numpy as np

from fmeasure.core.types import Array, Bools, Floats
from fmeasure.files.text.fields import MAX_WINDOW, Fields

_MAX_DIGITS = 19
"""Any whole number of this many digits fits in 64 bits."""
_POWERS = np.array([float(10**power) for power in range(MAX_WINDOW + 1)])
_WIDE_FLOATS = np.finfo(np.longdouble).nmant in (63, 112)


def number(text: str) -> float:
    """A number as C reads it, or NaN."""
    try:
        return float(text) if text.isascii() and "_" not in text else np.nan
    except ValueError:
        return np.nan


def numbers(fields: Fields) -> Floats:
    """The nearest float to each piece, or NaN if it is not a number.

    >>> numbers(Fields.of(["-1.25", "3e2", "1,5"])).tolist()
    [-1.25, 300.0, nan]
    """
    values, plain = _decimals(fields)
    others = np.flatnonzero(~plain)
    values[others] = list(map(number, fields.take(others).tolist()))
    return values


def _decimals(fields: Fields) -> tuple[Floats, Bools]:
    """The values of pieces such as -12.5, and which those are. `float` takes five times as long."""
    lengths = np.minimum(fields.sizes, MAX_WINDOW + 1).astype(np.uint8)
    width = min(int(lengths.max(initial=1)), MAX_WINDOW)
    columns = fields.windows(f"S{width}")[fields.starts].view(np.uint8).reshape(-1, width).T.copy()
    places = np.arange(width, dtype=np.uint8)[:, None]
    columns *= places < lengths
    digits = columns - np.uint8(ord("0"))
    is_digit, is_point, negative = digits < 10, columns == ord("."), columns[0] == ord("-")
    count, points, point_at = (
        cells.sum(axis=0, dtype=np.uint8) for cells in (is_digit, is_point, is_point * places)
    )
    whole = np.zeros(len(lengths), np.uint64)
    for digit, factor in zip(digits * is_digit, is_digit * np.uint8(9) + np.uint8(1), strict=True):
        whole *= factor
        whole += digit
    plain = (count + points + negative == lengths) & (points <= 1) & (count > 0) & (count <= _MAX_DIGITS)
    values, exact = _quotients(whole, _POWERS.take((lengths - point_at - 1) * points, mode="clip"))
    return np.where(negative, -values, values), plain & exact


def _quotients(whole: Array, powers: Floats) -> tuple[Floats, Bools]:
    """whole / powers, and where that is sure to be rounded right: one division of two exact numbers is."""
    values, exact = whole / powers, whole <= 2**53
    if _WIDE_FLOATS and len(rows := np.flatnonzero(~exact)):
        wide = whole[rows].astype(np.longdouble) / powers[rows]
        values[rows] = near = wide.astype(np.float64)
        # Rounding twice can go wrong only from exactly half way between two floats.
        twice = 2 * (wide - near).astype(np.float64)
        exact[rows] = (twice == 0) | (near + twice - near != twice)
    return values, exact
