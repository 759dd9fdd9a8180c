"""Labels that are not stored as integers: whole floats, and text of a fixed width."""

import numpy as np

from fmeasure.kernels.cutover import compiled_pays
from fmeasure.kernels.grouping import distinct, sample_rows
from fmeasure.kernels.runtime import Array, for_loop, in_threads, split

_CHUNK = 1 << 15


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
