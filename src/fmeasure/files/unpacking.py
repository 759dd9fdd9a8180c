"""From a name that the user gave to a plain UTF-8 file that can be read many times."""

import gzip
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from typing import IO

from fmeasure.core.errors import InputError, option, printable
from fmeasure.files.database import Database
from fmeasure.files.paths import STANDARD_INPUT

MAX_LINE = 32_000_000
"""The most characters in a line or record."""

PARQUET, ZIP, OLD_EXCEL, _GZIP = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def shown(path: str) -> str:
    """How messages speak of a file."""
    return "standard input" if path == STANDARD_INPUT else printable(path)


def local_file(database: Database, path: str, encoding: str | None = None) -> str:
    """The file itself, or a copy of it if it is a pipe, is compressed or has another encoding."""
    if (path, encoding) not in database.copies:
        database.copies[path, encoding] = _plain_file(database, path, encoding)
    return database.copies[path, encoding]


def _plain_file(database: Database, path: str, encoding: str | None) -> str:
    try:
        local = path
        if path == STANDARD_INPUT:
            local = _copy(database, sys.stdin.buffer)
        elif not (os.path.isfile(path) and os.path.abspath(path).isprintable()):
            with open(path, "rb") as stream:
                local = _copy(database, stream)
        if signature(local).startswith(_GZIP):
            with gzip.open(local) as unpacked:
                local = _copy(database, unpacked)
        if encoding in (None, "utf-8", "utf-8-sig") or signature(local) in (PARQUET, ZIP, OLD_EXCEL):
            return local
        with open(local, encoding=encoding, newline="") as text:
            return copy_text(database, text)
    except UnicodeError as error:
        message = f"{shown(path)} is not {encoding} text: {error}.\nPass the right {option('encoding')}."
        raise InputError(message) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{shown(path)} cannot be read: {reason}.") from None


def signature(local: str) -> bytes:
    with open(local, "rb") as stream:
        return stream.read(4)


def _copy(database: Database, stream: IO[bytes] | gzip.GzipFile) -> str:
    with open(path := database.scratch(), "wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def copy_text(database: Database, text: IO[str]) -> str:
    """Write the rest of a stream to a scratch file."""
    with open(
        path := database.scratch(), "w", encoding="utf-8", errors="surrogateescape", newline=""
    ) as copy:
        shutil.copyfileobj(text, copy)
    return path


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


def too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line} starts a row that is longer than the limit of {MAX_LINE:,} characters."
    )
