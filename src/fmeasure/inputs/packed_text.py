"""Many texts as one buffer of bytes, without a Python object for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import family, is_frame
from fmeasure.core.coded import Coded
from fmeasure.core.types import Array, Ints
from fmeasure.kernels.grouping import distinct, sample_rows, scrambled

MAX_WINDOW = 24
"""The most bytes that are read at once from the start of a field."""


PADDING = b"\n" + b" " * MAX_WINDOW


_BLOCK = 1 << 15
"""Pieces whose temporary arrays stay in the processor's cache."""


_LOW_BYTES = np.array([256**size - 1 for size in range(9)], np.uint64)


@dataclass(frozen=True, eq=False)
class Fields:
    """Pieces of UTF-8 text. `windows` reads past the last one, so the data ends in padding."""

    data: bytes
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Fields":
        data = "\0".join([*texts, PADDING.decode()]).encode(errors="surrogatepass")
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
        if len(ends) > len(texts):
            ends = np.cumsum([len(text.encode(errors="surrogatepass")) + 1 for text in texts]) - 1
        return cls(data, np.append(0, ends + 1)[:-1], ends)

    @classmethod
    def between(cls, data: bytes | memoryview, offsets: Ints) -> "Fields":
        """Texts that stand end to end, as Arrow keeps them."""
        return cls(b"".join([data, PADDING]), offsets[:-1], offsets[1:])

    def __getitem__(self, row: int) -> str:
        return self.data[self.starts[row] : self.ends[row]].decode("utf-8", "surrogatepass")

    @property
    def sizes(self) -> Ints:
        return self.ends - self.starts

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
        words, starts, left = self.windows("<u8"), self.starts, self.sizes
        hashes = scrambled(words[starts] & _LOW_BYTES.take(left, mode="clip"))
        rows = np.flatnonzero(left > 8)
        starts, left = starts.take(rows), left.take(rows)
        while len(rows):
            starts, left = starts + 8, left - 8
            hashes[rows] = scrambled(hashes.take(rows) + (words[starts] & _LOW_BYTES.take(left, mode="clip")))
            longer = np.flatnonzero(left > 8)
            rows, starts, left = rows.take(longer), starts.take(longer), left.take(longer)
        return hashes

    def coded(self) -> Coded:
        """The pieces as labels, told apart by their hashes."""
        (found,), codes = distinct([self.hashes()])
        return Coded(codes, self.take(sample_rows(codes, len(found))).tolist())

    def windows(self, kind: str) -> Array:
        """Item i is what stands at byte i."""
        return np.ndarray(len(self.data) - np.dtype(kind).itemsize + 1, kind, self.data, strides=(1,))


def packed_text(data: Container) -> Fields | None:
    """A library's column of text, from its buffers with no Python object for each row. A null is empty."""
    if is_frame(data):
        return None
    if family(data) == "polars" and str(data.dtype) == "String":
        offsets = np.append(0, np.cumsum(data.str.len_bytes().fill_null(0).to_numpy(), dtype=np.int64))
        return Fields.between(data.str.join("").item().encode(), offsets)
    if family(data) == "pandas" and getattr(data.dtype, "storage", "") == "pyarrow":
        data = (data.array if hasattr(data, "array") else data).__arrow_array__()
    if family(data) != "arrow" or str(data.type) not in ("string", "large_string", "string_view"):
        return None
    data = data.cast("large_string").fill_null("")
    data = data.combine_chunks() if hasattr(data, "chunks") else data
    _, offsets, text = data.buffers()
    return Fields.between(text or b"", np.frombuffer(offsets, np.int64, len(data) + 1, 8 * data.offset))
