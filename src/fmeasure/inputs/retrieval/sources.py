"""Opening whatever holds judgements or a run: a TREC file, a table on disk, or a frame."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Ints
from fmeasure.inputs.column import Column
from fmeasure.inputs.containers import headers_of, is_frame
from fmeasure.inputs.retrieval.fields import number
from fmeasure.inputs.retrieval.long_tables import USUAL, FrameCells, LongTable
from fmeasure.inputs.retrieval.trec import TrecFile
from fmeasure.inputs.tables.database import Database
from fmeasure.inputs.tables.files import Files, shards
from fmeasure.inputs.tables.names import Header, loose
from fmeasure.inputs.tables.text import OLD_EXCEL, PARQUET, ZIP, lines, local_file, shown, signature

if TYPE_CHECKING:
    from fmeasure.inputs.tables.table import Table

_TABLE_SUFFIXES = (".csv", ".json", ".jsonl", ".ndjson")
_QUERY_NAMES = frozenset(map(loose, " ".join(USUAL["query"]).split()))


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
        if not isinstance(data, str | os.PathLike | list | tuple):
            return LongTable(_frame_cells(data, name), self.query, self.document)
        paths, database = shards(data), self._database
        local = [(local_file(database, path, self.files.encoding), shown(path)) for path in paths]
        if not self._is_table(*local[0]):
            name = shown(os.fspath(data)) if isinstance(data, str | os.PathLike) else local[0][1]
            return TrecFile(name, local)
        from fmeasure.inputs.tables.table import open_table

        return LongTable(_FileCells(open_table(database, data, self.files)), self.query, self.document)

    def _is_table(self, local: str, name: str) -> bool:
        """A TREC file has no header, and no delimiter but white space, whatever its name ends in."""
        if signature(local) in (PARQUET, ZIP, OLD_EXCEL):
            return True
        line = next((text for text in map(str.strip, lines(local, name)) if text and text[0] != "#"), "")
        words = line.split()
        if line.startswith(("{", "[")):
            return True
        if len(words) >= 4 and not np.isnan(number(words[3])) and not re.search("[,;]", words[0]):
            return self.files.delimiter not in (None, "\t", " ")
        cells = [loose(cell.strip('" ')) for cell in re.split("[\t,;|]", line)]
        return (
            name.lower().removesuffix(".gz").endswith(_TABLE_SUFFIXES)
            or (self.files.delimiter, self.query, self.files.header) != (None, None, True)
            or not _QUERY_NAMES.isdisjoint(cells)
            or (len(words) < 4 and len(cells) > 1 and name.lower().removesuffix(".gz").endswith(".tsv"))
        )


def _frame_cells(data: Any, name: str) -> FrameCells:
    if not is_frame(data) or not hasattr(data, "shape"):
        import narwhals

        try:
            data = narwhals.from_native(data).lazy().collect().to_native()
        except (TypeError, AttributeError):
            raise InputError(f"{name} is a {type(data).__name__}. Pass a path or a table.") from None
    return FrameCells(data, Header(name, headers_of(Column(data, name)) or (), from_file=False))


@dataclass(frozen=True, eq=False)
class _FileCells:
    """A table on disk. Its ids are text, as those of a TREC file are."""

    table: "Table"
    _stored: dict[int, str] = field(default_factory=dict)

    @property
    def header(self) -> Header:
        return self.table.header

    def _column(self, place: int, data: Any) -> Column:
        def locate(rows: Ints) -> tuple[int, str]:
            return int(rows[0]), self.table.place(int(rows[0]))

        return Column(data, f"column {quoted(self.header.shown(place))}", locate=locate)

    def _text(self, place: int) -> str:
        text = "nullif(nfc_normalize(trim(c0::VARCHAR)), '')"
        return f"(SELECT {text} AS v FROM {self.table.store([place])})"

    def labels(self, place: int) -> Column:
        return self._column(place, self.table.database.coded(self._text(place), "v"))

    def ids(self, place: int) -> Column:
        return self._column(place, self.table.database.array(self._text(place), "coalesce(v, '')").tolist())

    def numbers(self, place: int) -> Column:
        database, text = self.table.database, self._text(place)
        spelled = "replace(v, ',', '.')" if self.table.shards[0].decimal_comma else "v"
        value = f"coalesce(try_cast({spelled} AS DOUBLE), try_cast(v AS BOOLEAN)::DOUBLE, 'nan')"
        column = self._column(place, database.array(text, value))
        if np.isnan(column.data).any():
            cells = database.array(text, "coalesce(v, '')")
            if (bad := np.isnan(column.data) & (cells != "")).any():
                raise column.fault(
                    bad, lambda row: f"holds {quoted(cells[row])}, which is not a number", "Fix those rows."
                )
        return column
