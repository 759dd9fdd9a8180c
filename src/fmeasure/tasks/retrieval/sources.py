"""Opening whatever holds judgements or a run: a TREC file, a table on disk, or a frame."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from fmeasure.files.database import Database
from fmeasure.files.fields import number
from fmeasure.files.paths import Files
from fmeasure.files.plain_text import Text, peek
from fmeasure.inputs.names import loose
from fmeasure.tables.reading import as_files
from fmeasure.tasks.retrieval.cells import Cells, FileCells, FrameCells
from fmeasure.tasks.retrieval.long_tables import USUAL, LongTable
from fmeasure.tasks.retrieval.trec import TrecFile

_TITLE_LINES = 5
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_QUERY_NAMES, _DOCUMENT_NAMES = (
    frozenset(map(loose, " ".join(USUAL[keyword]).split())) for keyword in ("query", "document")
)


@dataclass(frozen=True)
class Opener:
    """Opens all of a request's files and tables alike. Their scratch copies last as long as it does."""

    files: Files
    query: object
    document: object
    lenient: bool
    tables: list[LongTable] = field(default_factory=list)

    @cached_property
    def _database(self) -> Database:
        return Database()

    def open(self, data: Any, name: str) -> TrecFile | LongTable:
        cells: Cells
        if as_files(data) is None:
            cells = FrameCells.of(data, name)
        elif self._is_table(*peek(self._database, data, self.files.encoding)):
            from fmeasure.files.table import open_table

            cells = FileCells(open_table(self._database, data, self.files))
        else:
            return TrecFile(Text.read(self._database, data, self.files.encoding))
        self.tables.append(LongTable(cells, self.query, self.document, self.lenient))
        return self.tables[-1]

    def columns(self) -> dict[str, tuple[str, ...]]:
        """The names of the columns that were read, by their role."""
        used = dict.fromkeys(pair for table in self.tables for pair in table.used)
        return {role: tuple(name for own, name in used if own == role) for role, _ in used}

    def _is_table(self, suffix: str, text: str | None) -> bool:
        """A TREC file has no header, and no delimiter but white space, whatever its name ends in."""
        if text is None:
            return True
        filled = (line for line in map(str.strip, text.split("\n")) if line and line[0] != "#")
        head, files = list(islice(filled, _TITLE_LINES)), self.files
        if any(map(_is_header, head)) or "".join(head[:1]).startswith(("{", "[")):
            return True
        shaped = list(map(_is_trec, head))
        if (files.delimiter, self.query, files.header) != (None, None, True):
            return not all(shaped) or files.delimiter not in (None, "\t", " ")
        return not any(shaped) and suffix in _TABLE_SUFFIXES


def _is_header(line: str) -> bool:
    cells = {loose(cell.strip('" ')) for cell in re.split("[\t,;|]", line)}
    return not (_QUERY_NAMES.isdisjoint(cells) or _DOCUMENT_NAMES.isdisjoint(cells))


def _is_trec(line: str) -> bool:
    words = line.replace('"', "").split(maxsplit=4)
    return len(words) >= 4 and not re.search("[,;]", words[0]) and not np.isnan(number(words[3]))
