"""One CoNLL file as offsets into its bytes, so that no Python object is made for a token."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.core.types import Bools, Ints
from fmeasure.kernels.grouping import distinct

MAX_FIELD = 10_000
"""The most bytes in a token or tag."""

MARK = b"-DOCSTART-"

_TAG = re.compile(rb"[OBIELSUM]|[BIELSUM]-.+")
_LOW_BYTES = np.array([(1 << 8 * size) - 1 for size in range(5)], np.uint32)


class ConllFile:
    """The token lines of some shards, end to end, without empty lines and comments.

    `marks` says which lines start a document, and `opens` which follow an empty line.
    """

    def __init__(self, name: str, shards: Mapping[str, bytes]) -> None:
        self.name, self._shards = name, list(shards)
        self._data = b"".join([b"\n", b"\n\n".join(shards.values()), b"\n\0\0\0\0"])
        self._shard_lines = np.cumsum([0, *(text.count(b"\n") + 2 for text in list(shards.values())[:-1])])
        self._bytes = np.frombuffer(self._data, np.uint8)
        blank = self._bytes <= ord(" ")
        self._edges = np.flatnonzero(blank[1:] != blank[:-1]).reshape(-1, 2) + 1
        self._newlines = np.flatnonzero(self._bytes == ord("\n"))
        first = np.searchsorted(self._edges[:, 0], self._newlines)
        widths = np.diff(first)
        lines = np.flatnonzero(widths != 0)
        self._lines: Ints = lines
        self._first, widths = first[lines], widths[lines]
        self.opens: Bools = np.diff(lines, prepend=-2) > 1
        start, end = self._edges.take(self._first, axis=0).T
        hashed, self.marks = self._bytes[start] == ord("#"), (end - start == len(MARK))
        self.marks[self.marks] = [
            self._data[at : at + len(MARK)].upper() == MARK for at in start[self.marks].tolist()
        ]
        usual = widths[~(hashed | self.marks)]
        self.width = int(np.bincount(usual if len(usual) else widths, minlength=1).argmax())
        if hashed.any():
            widths = widths[self._drop_comments(hashed)]
        if self.marks.all():
            raise InputError(f"There is nothing to score: {name} has no tokens.")
        self._odd = np.flatnonzero(widths != self.width)
        self._odd_edges = np.array([self._split_again(row) for row in self._odd.tolist()], np.int64)

    def __len__(self) -> int:
        return len(self._lines)

    def place(self, row: int) -> str:
        line = int(self._lines[row]) + 1
        shard = bisect_left(self._shard_lines.tolist(), line) - 1
        return f"{self._shards[shard]}, line {line - self._shard_lines[shard]}"

    def column(self, place: int) -> "Fields":
        edges = self._edges.take(self._first + place, axis=0, mode="clip")
        if len(self._odd):
            edges[self._odd] = self._odd_edges[:, place]
        found = Fields(self._data, *_sized(edges))
        if found.size.max() > MAX_FIELD:
            raise InputError(
                f"{self.place(int(found.size.argmax()))} has a field that is longer than the limit of "
                f"{MAX_FIELD:,} bytes. Is it a CoNLL file, with one token a line?"
            )
        return found

    def _line(self, row: int) -> tuple[int, bytes]:
        start, end = self._newlines[self._lines[row] : self._lines[row] + 2].tolist()
        return start + 1, self._data[start + 1 : end]

    def _drop_comments(self, hashed: Bools) -> Bools:
        """Comments stand before a sentence. Tokens such as # and #tag may too, but they end with a tag."""
        last = Fields(
            self._data, *_sized(self._edges[np.append(self._first[1:], len(self._edges))[~hashed] - 1])
        )
        tags = set(last.take(last.size <= MAX_FIELD).coded().values or ())
        kept = np.ones(len(self), bool)
        for row in np.flatnonzero(hashed).tolist():
            if self.opens[row] or not kept[row - 1] or self.marks[row - 1]:
                fields = self._line(row)[1].split()
                alone = not fields[0].strip(b"#")
                if _TAG.fullmatch(fields[-1]) or fields[-1].decode() in tags:
                    kept[row] = not (alone and len(fields) > self.width)
                else:
                    kept[row] = not alone and len(fields) == self.width
        self.opens[1:] |= ~kept[:-1]
        self._lines, self._first = self._lines[kept], self._first[kept]
        self.opens, self.marks = self.opens[kept], self.marks[kept]
        return kept

    def _split_again(self, row: int) -> list[tuple[int, int]]:
        """Between tabs, a token may hold spaces or be one."""
        start, line = self._line(row)
        if self.marks[row]:
            return [(start, start)] * self.width
        cells = line.rstrip().split(b"\t")
        if len(cells) != self.width:
            raise InputError(
                f"{self.place(row)} has {counted(len(line.split()), 'field')}, not {self.width}: "
                f"{quoted(line.decode())}.\nA CoNLL file has one token a line, the same columns in each, and "
                "an empty line after each sentence."
            )
        edges = []
        for cell in cells:
            edges.append(
                (
                    start + len(cell) - len(cell.lstrip()) if cell.strip() else start,
                    start + len(cell.rstrip()),
                )
            )
            start += len(cell) + 1
        return edges


def _sized(edges: Ints) -> tuple[Ints, Ints]:
    return edges[:, 0], edges[:, 1] - edges[:, 0]


@dataclass(frozen=True, eq=False)
class Fields:
    """A field of each line, as its place and size in UTF-8 text that ends with spare bytes."""

    data: bytes
    start: Ints
    size: Ints

    def __getitem__(self, row: int) -> str:
        start = int(self.start[row])
        return self.data[start : start + int(self.size[row])].decode()

    def take(self, rows: Ints | Bools) -> "Fields":
        return Fields(self.data, self.start[rows], self.size[rows])

    def coded(self) -> Coded:
        """Tells fields apart by their first byte, and then the longer ones by four more bytes at a time."""
        codes = (np.frombuffer(self.data, np.uint8)[self.start] * (self.size > 0)).astype(np.int64)
        rows, offset, used = np.flatnonzero(self.size > 1), 1, 256
        while len(rows):
            (found,), place = distinct([codes[rows] << 32 | self._words(rows, offset)])
            codes[rows] = used + place
            offset, used = offset + 4, used + len(found)
            rows = rows[self.size[rows] > offset]
        (found,), codes = distinct([codes])
        sample = np.empty(len(found), np.int64)
        sample[codes] = np.arange(len(codes))
        return Coded(codes, [self[row] for row in sample.tolist()])

    def differ(self, other: "Fields") -> Bools:
        found: Bools = self.size != other.size
        rows, offset = np.flatnonzero(~found), 0
        while len(rows):
            found[rows[self._words(rows, offset) != other._words(rows, offset)]] = True
            offset += 4
            rows = rows[self.size[rows] > offset]
        return found

    def _words(self, rows: Ints, offset: int) -> Ints:
        found: Ints = self._at_each_byte[self.start[rows] + offset]
        return found & _LOW_BYTES.take(self.size[rows] - offset, mode="clip")

    @cached_property
    def _at_each_byte(self) -> Ints:
        return np.ndarray(len(self.data) - 3, "<u4", self.data, strides=(1,))
