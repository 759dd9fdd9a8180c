"""CoNLL and TREC text in memory, split into lines and fields without a Python object for each."""

import os
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fmeasure.core.types import Bools, Floats, Ints
from fmeasure.files.database import Database
from fmeasure.files.formats import local_file
from fmeasure.files.paths import Place, shards, shown
from fmeasure.files.plain_text import open_text, require_text
from fmeasure.inputs.packed_text import MAX_WINDOW, PADDING, Fields

_BETWEEN = b"\n\n"
_QUOTED = re.compile(rb'"(?<!\S")([^"\s]+)"(?!\S)')
_BYTE_ORDER_MARK = re.compile("\ufeff(?![ \t])")
"""Files that were joined end to end may each have brought one. Before a space, it is a token."""


@dataclass(frozen=True, eq=False)
class Text:
    """With one kind of line end, composed accents, no quotes around fields, and a gap after each shard."""

    name: str
    data: bytes
    shard_names: Sequence[str]
    shard_starts: Sequence[int]

    @classmethod
    def read(cls, database: Database, place: Place, encoding: str | None) -> "Text":
        paths = shards(place)
        names = list(map(shown, paths))
        texts = [_cleaned(local_file(database, path, encoding), shown(path)) for path in paths]
        starts = list(accumulate((len(text) + len(_BETWEEN) for text in texts[:-1]), initial=0))
        name = shown(os.fspath(place)) if isinstance(place, str | os.PathLike) else names[0]
        return cls(name, _BETWEEN.join(texts), names, starts)

    def place(self, offset: int) -> str:
        """The file and line of a byte."""
        shard = bisect_right(self.shard_starts, offset) - 1
        return f"{self.shard_names[shard]}, line {self.lines(np.array([offset]))[0]}"

    def lines(self, offsets: Ints) -> Ints:
        """The line of each of some bytes within its shard, from 1."""
        starts = np.array(self.shard_starts)
        ends = np.flatnonzero(np.frombuffer(self.data, np.uint8, offsets.max(initial=0)) == ord("\n"))
        own = starts[starts.searchsorted(offsets, "right") - 1]
        return 1 + ends.searchsorted(offsets) - ends.searchsorted(own)


def _cleaned(local: str, name: str) -> bytes:
    data = Path(local).read_bytes()
    if not data.isascii() or b"\0" in data or b"\r" in data:
        with open_text(local) as stream:
            text = stream.read()
        require_text(text, name, 1)
        data = unicodedata.normalize("NFC", _BYTE_ORDER_MARK.sub("", text)).encode()
    # R and spreadsheets put quotes around text, and then no id or tag would match.
    return _QUOTED.sub(rb"\1", data) if b'"' in data else data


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
    width = int(fields.sizes.max(initial=1))
    if width <= MAX_WINDOW:
        texts = fields.windows(f"S{width}")[fields.starts].view(np.uint8).reshape(-1, width)
        texts *= np.arange(width, dtype=np.uint8) < fields.sizes.astype(np.uint8)[:, None]
        if not (texts == ord("_")).any():  # NumPy, as Python, would read 1_000.
            with suppress(ValueError):
                return texts.view(f"S{width}").ravel().astype(np.float64)
    return np.array(list(map(number, fields.tolist())), np.float64)
