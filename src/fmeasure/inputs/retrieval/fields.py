"""Lines of fields between white space, read in bulk, so that no Python object is made for a line."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fmeasure.core.types import Array, Bools, Floats, Ints

_BLOCK = 1 << 15
"""Pieces whose temporary arrays stay in the processor's cache."""
_MAX_DIGITS = 19
"""Any whole number of this many digits fits in 64 bits."""
_WIDTH = _MAX_DIGITS + 5
_PADDING = b"\n" + b" " * _WIDTH
_LOW_BYTES = np.array([256**size - 1 for size in range(9)], np.uint64)
_POWERS = np.array([float(10**power) for power in range(_WIDTH + 1)])
_WIDE_FLOATS = np.finfo(np.longdouble).nmant in (63, 112)


@dataclass(frozen=True, eq=False)
class Fields:
    """Pieces of UTF-8 text. `hashes` and `numbers` read past the last one, so the data ends in padding."""

    data: bytes
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Fields":
        data = "\0".join([*texts, _PADDING.decode()]).encode(errors="surrogatepass")
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
        if len(ends) > len(texts):
            ends = np.cumsum([len(text.encode(errors="surrogatepass")) + 1 for text in texts]) - 1
        return cls(data, np.append(0, ends + 1)[:-1], ends)

    @classmethod
    def between(cls, data: bytes | memoryview, offsets: Ints) -> "Fields":
        """Texts that stand end to end, as Arrow keeps them."""
        return cls(b"".join([data, _PADDING]), offsets[:-1], offsets[1:])

    def take(self, rows: Array | slice) -> "Fields":
        return Fields(self.data, self.starts[rows], self.ends[rows])

    def tolist(self) -> list[str]:
        data, spans = self.data, zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [data[start:end].decode("utf-8", "surrogatepass") for start, end in spans]

    def initials(self) -> Array:
        return np.frombuffer(self.data, np.uint8).take(self.starts)

    def hashes(self) -> Array:
        """64 bits for each piece, which depend on its text alone."""
        if len(self.starts) > _BLOCK:
            blocks = (slice(start, start + _BLOCK) for start in range(0, len(self.starts), _BLOCK))
            return np.concatenate([self.take(block).hashes() for block in blocks])
        words, starts, left = self._windows("<u8"), self.starts, self.ends - self.starts
        hashes = _scrambled(words[starts] & _LOW_BYTES.take(left, mode="clip"))
        rows = np.flatnonzero(left > 8)
        starts, left = starts.take(rows), left.take(rows)
        while len(rows):
            starts, left = starts + 8, left - 8
            hashes[rows] = _scrambled(
                hashes.take(rows) + (words[starts] & _LOW_BYTES.take(left, mode="clip"))
            )
            longer = np.flatnonzero(left > 8)
            rows, starts, left = rows.take(longer), starts.take(longer), left.take(longer)
        return hashes

    def numbers(self) -> Floats:
        """The nearest float to each piece, or NaN if it is not a number.

        >>> Fields.of(["-1.25", "3e2", "1,5"]).numbers().tolist()
        [-1.25, 300.0, nan]
        """
        values, plain = self._decimals()
        others = np.flatnonzero(~plain)
        values[others] = list(map(number, self.take(others).tolist()))
        return values

    def _windows(self, kind: str) -> Array:
        """Item i is what stands at byte i."""
        return np.ndarray(len(self.data) - np.dtype(kind).itemsize + 1, kind, self.data, strides=(1,))

    def _decimals(self) -> tuple[Floats, Bools]:
        """The values of pieces such as -12.5, and which those are. `float` takes five times as long."""
        lengths = np.minimum(self.ends - self.starts, _WIDTH + 1).astype(np.uint8)
        width = min(int(lengths.max(initial=1)), _WIDTH)
        columns = self._windows(f"S{width}")[self.starts].view(np.uint8).reshape(-1, width).T.copy()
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


def number(text: str) -> float:
    """A number as C reads it, or NaN."""
    try:
        return float(text) if text.isascii() and "_" not in text else np.nan
    except ValueError:
        return np.nan


def _scrambled(words: Array) -> Array:
    """A one-to-one mix of 64-bit words."""
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        words = (words ^ (words >> np.uint64(31))) * np.uint64(factor)
    return words


class Lines(NamedTuple):
    """Line i has `widths[i]` fields, from number `firsts[i]` on. Empty lines and # comments are left out.

    >>> Lines.of(b"# note\\n a  b\\r\\n\\nc\\td#1 e").field(1).tolist()
    ['b', 'd#1']
    """

    fields: Fields
    firsts: Ints
    widths: Ints

    @classmethod
    def of(cls, text: bytes | memoryview) -> "Lines":
        """The offsets of the fields are those in `text`, plus 1."""
        data = b"".join([b"\n", text, _PADDING])
        codes = np.frombuffer(data, np.uint8)[: len(text) + 2]
        gaps = np.flatnonzero(codes <= ord(" "))
        spaces = codes.take(gaps)
        breaks = np.flatnonzero((spaces == ord("\n")) | (spaces == ord("\r")))
        fields = Fields(data, gaps[:-1] + 1, gaps[1:])
        if not (filled := fields.starts < fields.ends).all():
            fields, breaks = fields.take(np.flatnonzero(filled)), np.append(0, np.cumsum(filled))[breaks]
        widths = np.diff(breaks)
        lines = cls(fields, breaks[:-1], widths).where(widths > 0)
        return lines.where(lines.field(0).initials() != ord("#"))

    def where(self, chosen: Bools) -> "Lines":
        return self if chosen.all() else Lines(self.fields, self.firsts[chosen], self.widths[chosen])

    def field(self, place: int) -> Fields:
        """One field of lines that all have it."""
        return self.fields.take(self.firsts + place)

    def line(self, row: int) -> list[str]:
        return self.fields.take(self.firsts[row] + np.arange(min(self.widths[row], 20))).tolist()
