"""From a name that the user gave to a plain UTF-8 file that can be read many times."""

import os
import re
import shutil
import sys
import zipfile
from collections.abc import Iterator
from importlib import import_module
from typing import IO, Literal

from fmeasure.core.errors import InputError, listed, option, printable
from fmeasure.files.database import Database, TemporaryFolderFull
from fmeasure.files.other_formats import START_BYTES, refuse_other_format
from fmeasure.files.paths import STANDARD_INPUT

MAX_LINE = 32_000_000
"""The most characters in a line or record."""

_ZIP = b"PK\x03\x04"
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2",
    rb"\xfd7zXZ\0": "lzma",
    rb"\x28\xb5\x2f\xfd": _ZSTD,
}
"""By the start of a file: the module that opens it."""
_PACKED_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst|zstd|zip)$")
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def shown(path: str) -> str:
    """How messages speak of a file."""
    return "standard input" if path == STANDARD_INPUT else printable(path)


def suffix_of(path: str) -> str:
    """The end of a name in lower case, such as ".csv", also for "a.CSV.gz"."""
    return os.path.splitext(_PACKED_SUFFIX.sub("", path.lower()))[1]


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
        local = _unpacked(database, local, shown(path))
        refuse_other_format(_start(local), suffix_of(path), shown(path))
        if encoding in (None, "utf-8", "utf-8-sig") or binary_format(local):
            return local
        with open(local, encoding=encoding, newline="") as text:
            return copy_text(database, text)
    except UnicodeError as error:
        message = f"{shown(path)} is not {encoding} text: {error}.\nPass the right {option('encoding')}."
        raise InputError(message) from None
    except (InputError, TemporaryFolderFull):
        raise
    except Exception as error:  # Each library for compression has errors of its own.
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{shown(path)} cannot be read: {reason}.") from None


def _unpacked(database: Database, local: str, name: str) -> str:
    start = _start(local)
    for pattern, module in _COMPRESSIONS.items():
        if re.match(pattern, start):
            with import_module(module).open(local) as stream:
                return _copy(database, stream)
    if not start.startswith(_ZIP) or binary_format(local):
        return local
    refuse_other_format(start, "", name)
    with zipfile.ZipFile(local) as archive:
        members = [m for m in archive.namelist() if not (m.endswith("/") or m.startswith("__MACOSX/"))]
        if len(members) != 1:
            raise InputError(
                f"{name} is a zip archive of {listed(members)}.\nUnpack it, and pass a file or the folder."
            )
        with archive.open(members[0]) as member:
            return _copy(database, member)


def binary_format(local: str) -> Literal["parquet", "numpy", "xlsx"] | None:
    """The format of a table that is not text. A damaged zip file counts as xlsx."""
    start = _start(local)
    if not start.startswith(_ZIP):
        return "parquet" if start.startswith(b"PAR1") else "numpy" if start.startswith(b"\x93NUM") else None
    if not zipfile.is_zipfile(local):
        return "xlsx"
    with zipfile.ZipFile(local) as archive:
        members = archive.namelist()
    if all(member.endswith(".npy") for member in members):
        return "numpy"
    return "xlsx" if "[Content_Types].xml" in members else None


def _start(local: str) -> bytes:
    with open(local, "rb") as stream:
        return stream.read(START_BYTES)


def _copy(database: Database, stream: IO[bytes]) -> str:
    with database.new_file() as copy:
        shutil.copyfileobj(stream, copy)
    return copy.name


def copy_text(database: Database, text: IO[str]) -> str:
    """Write the rest of a stream to a scratch file."""
    with database.new_text_file() as copy:
        shutil.copyfileobj(text, copy)
    return copy.name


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
