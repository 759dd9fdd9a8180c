"""From a name that the user gave to a plain file that can be read many times, and the format of that file.

Every reader asks here, so that they all see a file alike.
"""

import os
import re
import sys
import zipfile
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Literal, TypeAlias

from fmeasure.core.errors import InputError, listed, option
from fmeasure.files.database import Database, TemporaryFolderFull
from fmeasure.files.other_formats import START_BYTES, refuse_other_format
from fmeasure.files.paths import STANDARD_INPUT, Place, shards, shown
from fmeasure.files.plain_text import open_text, require_text

Format: TypeAlias = Literal["parquet", "xlsx", "numpy", "json", "text"]
"""Plain "text" is a delimited table, unless a task finds its own layout there, such as CoNLL or TREC."""

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"([^"\\\n]|\\.)*"\s*:')
_HEAD_CHARACTERS = 1 << 17
_ZIP = b"PK\x03\x04"
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_COMPRESSIONS = {
    rb"\x1f\x8b\x08": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2",
    rb"\xfd7zXZ\0": "lzma",
    rb"\x28\xb5\x2f\xfd": _ZSTD,
}
"""By the start of a file: the module that opens it."""
_PACKED_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst|zstd|zip)$")


@dataclass(frozen=True)
class SniffedFile:
    """A file whose format is known.

    Attributes:
        format: What its first bytes show it to be, or else its suffix.
        name: How messages speak of it.
        local: The path of the file, or of a plain UTF-8 copy if it is a pipe, is compressed or is recoded.
        suffix: The end of its name in lower case, such as ".csv", also for "a.CSV.gz".
    """

    format: Format
    name: str
    local: str
    suffix: str

    @cached_property
    def head(self) -> str:
        """The start of a file of text."""
        with open_text(self.local) as stream:
            head = stream.read(_HEAD_CHARACTERS)
        require_text(head, self.name, 1)
        return head


def sniff(database: Database, place: Place, encoding: str | None, *, delimited: bool = False) -> SniffedFile:
    """Look at the start of a file, or of the first of some shards.

    If the user has said that it is `delimited`, only its suffix can make it JSON.
    """
    path = shards(place)[0]
    local, name, suffix = local_file(database, path, encoding), shown(path), _suffix(path)
    if binary := _binary_format(local):
        return SniffedFile(binary, name, local, suffix)
    with open_text(local) as text:
        starts_as_json = not delimited and _JSON_START.match(text.read(10_000))
    is_json = starts_as_json or suffix in (".json", *JSON_LINES_SUFFIXES)
    return SniffedFile("json" if is_json else "text", name, local, suffix)


def _suffix(path: str) -> str:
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
            local = database.copy(sys.stdin.buffer)
        elif not (os.path.isfile(path) and os.path.abspath(path).isprintable()):
            with open(path, "rb") as stream:
                local = database.copy(stream)
        local = _unpacked(database, local, shown(path))
        refuse_other_format(_start(local), _suffix(path), shown(path))
        if encoding in (None, "utf-8", "utf-8-sig") or _binary_format(local):
            return local
        with open(local, encoding=encoding, newline="") as text:
            return database.copy(text)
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
                return database.copy(stream)
    if not start.startswith(_ZIP) or _binary_format(local):
        return local
    refuse_other_format(start, "", name)
    with zipfile.ZipFile(local) as archive:
        members = [m for m in archive.namelist() if not (m.endswith("/") or m.startswith("__MACOSX/"))]
        if len(members) != 1:
            raise InputError(
                f"{name} is a zip archive of {listed(members)}.\nUnpack it, and pass a file or the folder."
            )
        with archive.open(members[0]) as member:
            return database.copy(member)


def _binary_format(local: str) -> Format | None:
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
