"""Which format a file is in. Every reader asks here, so that they all see a file alike."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from fmeasure.files.database import Database
from fmeasure.files.paths import Place, shards
from fmeasure.files.unpacking import binary_format, local_file, open_text, require_text, shown, suffix_of

Format: TypeAlias = Literal["parquet", "xlsx", "numpy", "json", "text"]
"""Plain "text" is a delimited table, unless a task finds its own layout there, such as CoNLL or TREC."""

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"([^"\\\n]|\\.)*"\s*:')
_HEAD_CHARACTERS = 1 << 17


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
    local, name, suffix = local_file(database, path, encoding), shown(path), suffix_of(path)
    if binary := binary_format(local):
        return SniffedFile(binary, name, local, suffix)
    with open_text(local) as text:
        starts_as_json = not delimited and _JSON_START.match(text.read(10_000))
    is_json = starts_as_json or suffix in (".json", *JSON_LINES_SUFFIXES)
    return SniffedFile("json" if is_json else "text", name, local, suffix)
