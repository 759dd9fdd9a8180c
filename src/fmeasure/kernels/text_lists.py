"""Numbering the texts in Python's lists of lists without a look-up in Python for each."""

from collections.abc import Collection, Sequence
from operator import length_hint

import numpy as np

from fmeasure.kernels.cutover import compiled_pays
from fmeasure.kernels.runtime import Array

_PROBED_ROWS = 1000
_MOST_TEXTS = 1 << 14
_KEY_BYTES = 32
"""The loop reads so many bytes from the start of each text, the last one included."""


def numbered_texts(rows: Sequence[Collection[object]]) -> tuple[Array, Array, list[object]] | None:
    """The length of each row, a code for each of its texts, and the text of each code.

    msgspec writes out lists three times as fast as Python looks up their items, and a compiled loop reads
    that. The result is None where this does not pay, and unless the items are short texts that repeat.
    """
    probe = rows[:_PROBED_ROWS]
    if not compiled_pays(len(rows) * sum(map(length_hint, probe)) // len(probe)):
        return None
    return _numbered(probe) and _numbered(rows)  # Other items mostly show in the first rows.


def _numbered(rows: Sequence[Collection[object]]) -> tuple[Array, Array, list[object]] | None:
    import msgspec

    from fmeasure.kernels.text_loops import number_texts

    packed = bytearray()
    try:
        msgspec.msgpack.Encoder().encode_into(rows, packed)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return None
    size = len(packed)
    packed += bytes(_KEY_BYTES)
    data, words = np.frombuffer(packed, np.uint8), np.ndarray(len(packed) - 7, "<i8", packed, strides=(1,))
    lengths, codes = np.empty(len(rows), np.int64), np.empty(size, np.int16)
    firsts = np.empty((_MOST_TEXTS, 2), np.int64)
    if (count := number_texts(data, words, lengths, codes, firsts)) < 0:
        return None
    places = firsts[:count].tolist()
    listed = {row: list(rows[row]) for row in {row for row, _ in places}}  # A row may be a set.
    texts = [listed[row][place] for row, place in places]
    # msgspec writes dates, decimals and the members of an Enum as text too.
    return (lengths, codes[: lengths.sum()], texts) if set(map(type, texts)) <= {str} else None
