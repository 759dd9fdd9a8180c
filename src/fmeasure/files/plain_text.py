"""Reading a file of UTF-8 text in Python, within a limit on the length of its lines."""

import os
import re
from collections.abc import Iterator
from typing import IO

from fmeasure.core.errors import InputError, option

MAX_LINE = 32_000_000
"""The most characters in a line or record."""

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def open_text(local: str) -> IO[str]:
    """Without a byte-order mark, and with every line end as \\n. Pass what is read to `require_text`."""
    return open(local, encoding="utf-8-sig", errors="surrogateescape")


def require_text(text: str, name: str, line: int) -> None:
    """Refuse a piece of a file, which starts in the given line, if it is not UTF-8."""
    if (not text.isascii() or "\0" in text) and (found := _NOT_TEXT.search(text)):
        line += text.count("\n", 0, found.start())
        raise InputError(
            f"{name}, line {line} is not UTF-8 text (byte 0x{ord(found[0]) & 255:02x}).\n"
            f"Name the file's encoding, as in {option('encoding', 'cp1252')} or "
            f"{option('encoding', 'utf-16')}."
        )


def lines(local: str, name: str) -> Iterator[str]:
    """A file's lines with their ends. Refuses what is not UTF-8, and lines past the limit."""
    with open_text(local) as text:
        number = 1
        while piece := text.read(1 << 16):
            piece += text.readline(MAX_LINE)
            require_text(piece, name, number)
            *whole, last = piece.split("\n")
            if len(last) >= MAX_LINE:
                raise too_long(name, number + len(whole))
            yield from [line + "\n" for line in whole]
            if last:
                yield last
            number += len(whole)


def rough_count(local: str, character: str) -> int:
    """About how often a character stands in a file, to judge by its start."""
    with open_text(local) as text:
        start = text.read(1 << 16)
    return os.path.getsize(local) * start.count(character) // max(len(start), 1)


def too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line} starts a row that is longer than the limit of {MAX_LINE:,} characters."
    )
