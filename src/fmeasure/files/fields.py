"""Text split into lines and fields, and fields read as numbers, without a Python object for each."""

from typing import NamedTuple

import numpy as np

from fmeasure.core.types import Array, Bools, Floats, Ints
from fmeasure.inputs.packed_text import MAX_WINDOW, PADDING, Fields


class Lines(NamedTuple):
    """Line i has `widths[i]` fields, from number `firsts[i]` on.

    >>> Lines.of(b"# note\\n a  b\\n\\nc\\td#1 e").records().field(1).tolist()
    ['b', 'd#1']
    """

    fields: Fields
    firsts: Ints
    widths: Ints

    @classmethod
    def of(cls, text: bytes | memoryview) -> "Lines":
        """The offsets of the fields are those in `text`, plus 1."""
        data = b"".join([b"\n", text, PADDING])
        codes = np.frombuffer(data, np.uint8)[: len(text) + 2]
        gaps = np.flatnonzero(codes <= ord(" "))
        breaks = np.flatnonzero(codes.take(gaps) == ord("\n"))
        fields = Fields(data, gaps[:-1] + 1, gaps[1:])
        if not (filled := fields.starts < fields.ends).all():
            fields, breaks = fields.take(np.flatnonzero(filled)), np.append(0, np.cumsum(filled))[breaks]
        return cls(fields, breaks[:-1], np.diff(breaks))

    def records(self) -> "Lines":
        """Without empty lines and those that start with #."""
        lines = self.where(self.widths > 0)
        return lines.where(lines.field(0).initials() != ord("#"))

    def where(self, chosen: Bools) -> "Lines":
        return self if chosen.all() else Lines(self.fields, self.firsts[chosen], self.widths[chosen])

    def field(self, place: int) -> Fields:
        """One field of lines that all have it."""
        return self.fields.take(self.firsts + place)

    def field_or_last(self, place: int | Ints) -> Fields:
        """One field of each line, or its last if it has too few."""
        return self.fields.take(self.firsts + np.minimum(place, self.widths - 1))

    def line(self, row: int) -> list[str]:
        return self.fields.take(self.firsts[row] + np.arange(min(self.widths[row], 20))).tolist()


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
