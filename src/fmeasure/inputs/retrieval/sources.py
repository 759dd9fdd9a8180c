"""Opening whatever holds judgements or a run: a TREC file, a table on disk, or a frame."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from fmeasure.inputs.retrieval.cells import FileCells, FrameCells
from fmeasure.inputs.retrieval.fields import number
from fmeasure.inputs.retrieval.long_tables import USUAL, LongTable
from fmeasure.inputs.retrieval.trec import TrecFile
from fmeasure.inputs.tables.database import Database
from fmeasure.inputs.tables.files import Files, shards
from fmeasure.inputs.tables.names import loose
from fmeasure.inputs.tables.reading import as_files
from fmeasure.inputs.tables.text import OLD_EXCEL, PARQUET, ZIP, lines, local_file, shown, signature

_TITLE_LINES = 5
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_QUERY_NAMES, _DOCUMENT_NAMES = (
    frozenset(map(loose, " ".join(USUAL[keyword]).split())) for keyword in ("query", "document")
)


@dataclass(frozen=True)
class Opener:
    """Opens tables with the same reading options and the same names for the query and document columns."""

    files: Files
    query: object
    document: object

    @cached_property
    def _database(self) -> Database:
        return Database()

    def open(self, data: Any, name: str) -> TrecFile | LongTable:
        if as_files(data) is None:
            return LongTable(FrameCells.of(data, name), self.query, self.document)
        paths, database = shards(data), self._database
        local = [(local_file(database, path, self.files.encoding), shown(path)) for path in paths]
        if not self._is_table(*local[0]):
            name = shown(os.fspath(data)) if isinstance(data, str | os.PathLike) else local[0][1]
            return TrecFile(name, local)
        from fmeasure.inputs.tables.table import open_table

        return LongTable(FileCells(open_table(database, data, self.files)), self.query, self.document)

    def _is_table(self, local: str, name: str) -> bool:
        """A TREC file has no header, and no delimiter but white space, whatever its name ends in."""
        if signature(local) in (PARQUET, ZIP, OLD_EXCEL):
            return True
        filled = (line for line in map(str.strip, lines(local, name)) if line and line[0] != "#")
        head, files = list(islice(filled, _TITLE_LINES)), self.files
        if any(map(_is_header, head)) or "".join(head[:1]).startswith(("{", "[")):
            return True
        shaped = list(map(_is_trec, head))
        if (files.delimiter, self.query, files.header) != (None, None, True):
            return not all(shaped) or files.delimiter not in (None, "\t", " ")
        return not any(shaped) and name.lower().removesuffix(".gz").endswith(_TABLE_SUFFIXES)


def _is_header(line: str) -> bool:
    cells = {loose(cell.strip('" ')) for cell in re.split("[\t,;|]", line[:100_000])}
    return not (_QUERY_NAMES.isdisjoint(cells) or _DOCUMENT_NAMES.isdisjoint(cells))


def _is_trec(line: str) -> bool:
    words = line.replace('"', "").split(maxsplit=4)
    return len(words) >= 4 and not re.search("[,;]", words[0]) and not np.isnan(number(words[3]))
