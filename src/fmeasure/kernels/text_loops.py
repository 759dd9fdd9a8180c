"""The compiled loop that numbers the short texts in lists of lists, which it reads as MessagePack.

In that format a list is a header with its length, followed by its items. A text of n < 32 bytes is the byte
0xA0 + n, followed by its UTF-8.
"""

import numpy as np

from fmeasure.kernels.compiler import Scalar, kernel, step
from fmeasure.kernels.runtime import Array

_MASKS = (np.tri(32, dtype=np.uint8) * 0xFF).view("<i8")
"""Row n keeps, of four words, the bytes of a header and of a text of n bytes."""


@step
def _mixed(word: Scalar) -> Scalar:
    word = (word ^ (word >> 32)) * 0x2545F4914F6CDD1D
    return word ^ (word >> 32)


@step
def _key(keys: Array, code: int) -> Scalar:
    return keys[code, 0], keys[code, 1], keys[code, 2], keys[code, 3]


@step
def _list_header(data: Array, at: int) -> tuple[int, int]:
    """The length of the list that starts at some byte, or -1 if none does; and where its items start."""
    mark = np.int64(data[at])
    if 0x90 <= mark <= 0x9F:
        return int(mark - 0x90), at + 1
    if mark != 0xDC and mark != 0xDD:
        return -1, at
    length, end = 0, at + (3 if mark == 0xDC else 5)
    for byte in range(at + 1, end):
        length = length << 8 | int(data[byte])
    return length, end


@kernel
def number_texts(data: Array, words: Array, lengths: Array, codes: Array, firsts: Array) -> int:
    """Number the texts as they first appear, and say how many there are.

    `words[i]` is the little-endian integer in the eight bytes from `data[i]`. A text with its header fills at
    most four words, which are its key. Each row of `firsts` receives the list and the place where a text
    first stands. The result is -1 for anything but short texts, or for more of them than `firsts` holds.
    """
    slots = np.full(2 * len(firsts), -1, np.int32)  # A hash table, whose size is a power of two.
    keys, mask = np.empty((len(firsts), 4), np.int64), len(slots) - 1
    at, item, count = _list_header(data, 0)[1], 0, 0
    for row in range(len(lengths)):
        length, at = _list_header(data, at)
        if length < 0:
            return -1
        lengths[row] = length
        for place in range(length):
            size = int(np.int64(data[at])) - 0xA0
            if not 0 <= size < 32:
                return -1
            key = (
                words[at] & _MASKS[size, 0],
                words[at + 8] & _MASKS[size, 1],
                words[at + 16] & _MASKS[size, 2],
                words[at + 24] & _MASKS[size, 3],
            )
            slot = (_mixed(_mixed(key[0]) + key[1]) ^ _mixed(_mixed(key[2]) - key[3])) & mask
            while slots[slot] >= 0 and _key(keys, slots[slot]) != key:
                slot = (slot + 1) & mask
            if slots[slot] < 0:
                if count == len(firsts):
                    return -1
                keys[count, 0], keys[count, 1], keys[count, 2], keys[count, 3] = key
                slots[slot], firsts[count, 0], firsts[count, 1] = count, row, place
                count += 1
            codes[item] = slots[slot]
            item += 1
            at += 1 + size
    return count
