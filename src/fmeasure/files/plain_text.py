"""A file, or its shards end to end, as clean UTF-8."""

import os
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np

from fmeasure.core.types import Ints
from fmeasure.files.database import Database
from fmeasure.files.paths import Place, shards
from fmeasure.files.unpacking import local_file, open_text, require_text, shown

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
