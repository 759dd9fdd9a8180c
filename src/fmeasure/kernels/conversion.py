"""Labels that are not stored as integers: whole floats, text of a fixed width, and rows of scores."""

import numpy as np

from fmeasure.kernels.cutover import compiled_pays
from fmeasure.kernels.grouping import distinct, sample_rows
from fmeasure.kernels.runtime import Array, blockwise, for_loop, in_threads, split

_CHUNK = 1 << 15
_WIDE = 64
"""From this many columns on, NumPy's own loop is as fast."""


def as_integers(floats: Array) -> Array | None:
    """Floats as narrow integers, or None unless all are whole numbers that int32 holds."""
    floats = for_loop(floats.astype(np.float32) if floats.itemsize < 4 else floats)
    convert = _to_integers
    if floats.itemsize <= 8 and compiled_pays(len(floats)):
        from fmeasure.kernels.counting_loops import to_integers as convert
    for kind, limit in ((np.int8, 127), (np.int32, 2**30)):
        integers = np.empty(len(floats), kind)
        pieces = [(floats[rows], integers[rows], limit) for rows in split(len(floats), 8)]
        if convert(floats[:64], integers[:64], limit) and all(in_threads(lambda p: convert(*p), pieces)):
            return integers
    return None


def _to_integers(floats: Array, integers: Array, limit: int) -> bool:
    for start in range(0, len(floats), _CHUNK):
        rows = slice(start, start + _CHUNK)
        with np.errstate(invalid="ignore"):
            integers[rows] = floats[rows]
        if not (integers[rows] == floats[rows]).all():
            return False
    return True


def distinct_texts(texts: Array) -> tuple[Array, Array] | None:
    """The distinct items of an array of str or bytes and each row's place; None if two share a hash."""
    word = next(size for size in (8, 4, 2, 1) if texts.itemsize % size == 0)
    words = np.ascontiguousarray(texts).view(f"u{word}").reshape(len(texts), -1)
    factors = np.cumprod(np.full(words.shape[1], 0x9E3779B97F4A7C15, np.uint64))
    step = max(1, 4 * _CHUNK // words.shape[1])
    chunks = [slice(start, start + step) for start in range(0, len(texts), step)]
    # Characters sit low in their 32 bits, so the high half of a word would otherwise fall off the product.
    hashes = [(words[rows] ^ (words[rows] >> 29 if word == 8 else 0)) @ factors for rows in chunks]
    (found,), place = distinct([np.concatenate(hashes)])
    sample = sample_rows(place, len(found))
    known = words[sample]
    same = all(np.array_equal(known.take(place[rows], axis=0), words[rows]) for rows in chunks)
    return (texts[sample], place) if same else None


def largest(scores: Array) -> Array:
    """The first largest column of each row of a matrix without NaN."""
    rows, width = scores.shape
    narrow = 0 < width < _WIDE and scores.dtype.char in "fd" and scores.flags.c_contiguous
    if not (narrow and compiled_pays(rows * 4)):
        return blockwise(lambda block: block.argmax(axis=1), scores, dtype=np.int64)
    from fmeasure.kernels.counting_loops import fill_largest

    found = np.empty(rows, np.int8)
    in_threads(lambda part: fill_largest(for_loop(scores[part]), found[part]), split(rows, cost=width / 2))
    return found
