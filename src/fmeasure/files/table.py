"""Opening a file, or several shards, as one table."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf, sqrt
from typing import TypeVar
from urllib.parse import unquote

import duckdb

from fmeasure.core.errors import InputError, listed
from fmeasure.core.types import Ints
from fmeasure.files.database import Database
from fmeasure.files.delimited import Delimited
from fmeasure.files.formats import JSON_LINES_SUFFIXES, sniff
from fmeasure.files.paths import Files, Place, shards
from fmeasure.files.shard import BLOCK_ROWS, Parquet, Partition, Shard, unreadable
from fmeasure.files.unpacking import shown
from fmeasure.inputs.names import Header

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of some shards, end to end. Columns are spoken of by their places in the first shard."""

    database: Database
    header: Header
    shards: tuple[Shard, ...]

    def select(self, columns: Sequence[int]) -> str:
        """SQL for some columns, as c0, c1 and so on. Run it within `attempt`."""
        return " UNION ALL ".join(shard.select(self._own(shard, columns)) for shard in self.shards)

    @property
    def decimal_mark(self) -> str:
        marks = {shard.decimal_mark for shard in self.shards}
        return "," if "," in marks else max(marks)

    def _own(self, shard: Shard, columns: Sequence[int]) -> Sequence[int]:
        if shard.columns == self.header.columns:
            return columns
        header = Header(shard.name, shard.columns)
        places = [header.find(self.header.shown(place)) for place in columns]
        if None in places or self.header.numbered:
            raise InputError(
                f"{shard.name} has the columns {listed(shard.columns)}, but {self.shards[0].name} has "
                f"{listed(self.header.columns)}.\nShards of one table need the same columns."
            )
        return [place for place in places if place is not None]

    def seems_distinct(self, columns: Sequence[int], rows: int) -> bool:
        """Whether a sample of the table's `rows` rows holds no two that agree in some columns.

        Files of text are sampled in blocks of b rows. If a share f of n rows are copies and a share s of the
        blocks is drawn, at least f * s**2 * n / b blocks are expected to meet their copies. So with
        s = 15 * sqrt(b / n), copies that make up 2% of the rows are missed about once in 100 tables.
        """
        share = min(15 * sqrt(BLOCK_ROWS / rows), 1)
        row_bytes = sum(shard.text_bytes for shard in self.shards if shard.text_bytes < inf) / rows
        sample = " UNION ALL ".join(
            f"({shard.sample(self._own(shard, columns), share, row_bytes)})" for shard in self.shards
        )
        names = [f"c{place}" for place in range(len(columns))]
        present = " AND ".join(f"{name} IS NOT NULL" for name in names)
        counts = f"count(*), count(DISTINCT hash({', '.join(names)}))"
        try:
            ((sampled, distinct),) = self.database.rows(f"SELECT {counts} FROM ({sample}) WHERE {present}")
        except duckdb.Error:  # A line is not a whole record.
            return False
        # Too small a sample means that many ids are empty, or that a few fill all the rows.
        return bool(share * rows / 2 < sampled == distinct)

    def expect_lists(self, columns: Sequence[int], *, of_labels: bool) -> None:
        """Before reading: say which columns hold a list or a mapping in each cell."""
        for shard in self.shards if columns else ():
            shard.expect_lists(self._own(shard, columns), of_labels=of_labels)

    def store(self, columns: Sequence[int]) -> str:
        """Load some columns into a table of the database, and return its name."""
        stored = attempt([self], lambda: self.database.store(self.select(columns)))
        self.require_sound(columns)
        return stored

    def require_sound(self, columns: Sequence[int]) -> None:
        """After reading: refuse stray quotes in these columns."""
        for shard in self.shards:
            shard.require_sound(self._own(shard, columns))

    def fetch(self, columns: Sequence[int], rows: Ints) -> list[list[object]]:
        """The cells of some columns in some rows, with the types that they have in the file."""
        typed = replace(self, shards=tuple(shard.typed() for shard in self.shards))
        first, *others = ([p in s.json_columns for p in self._own(s, columns)] for s in typed.shards)
        # Shards of several formats share no type but text.
        table, is_json = (typed, first) if all(o == first for o in others) else (self, [False] * len(first))
        wanted = f"SELECT unnest('{rows.tolist()}'::BIGINT[])"
        query = "FROM (SELECT row_number() OVER () - 1 AS place, * FROM ({})) WHERE place IN ({})"
        found = attempt([table], lambda: self.database.rows(query.format(table.select(columns), wanted)))
        by_row = {row: cells for row, *cells in found}
        cells = (
            [by_row[row][place] if row >= 0 else None for row in rows.tolist()]
            for place in range(len(columns))
        )
        return [list(map(_decoded, own)) if flag else own for own, flag in zip(cells, is_json, strict=True)]

    def _size(self, shard: Shard) -> int:
        return self.database.count(f"({shard.select([0])})")

    def place(self, row: int) -> str:
        """The file and line of a row, counted from 0. This reads the file again."""
        for shard in self.shards[:-1]:
            size = attempt([self], partial(self._size, shard))
            if row < size:
                return shard.place(row)
            row -= size
        return self.shards[-1].place(row)


def _decoded(text: str | None) -> object:
    try:
        return text and json.loads(text)
    except (ValueError, RecursionError):  # Too long a number, or too deep a list, for Python.
        return text


def attempt(tables: Sequence[Table], work: Callable[[], Result]) -> Result:
    """Do some work that reads tables. If DuckDB fails, name the fault or tidy the files and do it again."""
    while True:
        try:
            return work()
        except duckdb.Error as error:
            every = [shard for table in tables for shard in table.shards]
            if isinstance(error, duckdb.OutOfMemoryException) or not [s for s in every if s.repair()]:
                raise unreadable(" or ".join(table.header.name for table in tables), error) from None


def open_table(database: Database, place: Place, options: Files, *, single_labels: bool = False) -> Table:
    """Look at the start of each shard. The options' paths are not used.

    With `single_labels` no cell holds a list, so the lists in a lone JSON object must be columns.
    """
    paths = shards(place)
    # Spark writes an empty file for a partition without rows.
    paths = [path for path in paths if not os.path.isfile(path) or os.path.getsize(path)] or paths[:1]
    opened = [_open_shard(database, path, options, single_labels=single_labels) for path in paths]
    first, delimited = opened[0], isinstance(opened[0], Delimited)
    if isinstance(place, str | os.PathLike):
        name = shown(os.fspath(place))
        if os.path.isdir(place):
            opened = [_partition(s, os.path.relpath(p, place)) for s, p in zip(opened, paths, strict=True)]
    else:
        name = first.name + f" and {len(opened) - 1} more" * (len(opened) > 1)
    if not first.columns:
        raise InputError(f"There is nothing to score: {name} has no columns.")
    numbered = not options.header if delimited else first.columns == ("1",)
    header = Header(name, opened[0].columns, numbered, from_file=delimited, indexes=first.indexes)
    return Table(database, header, tuple(opened))


def _partition(shard: Shard, path: str) -> Shard:
    pairs = (folder.split("=", 1) for folder in path.split(os.sep)[:-1] if "=" in folder)
    keys = {unquote(name): unquote(value) for name, value in pairs}
    return Partition(shard, keys) if keys else shard


def _open_shard(database: Database, path: str, options: Files, *, single_labels: bool) -> Shard:
    file = sniff(database, path, options.encoding, delimited=options.delimiter is not None)
    if file.format == "parquet":
        return Parquet(database, file.local, file.name)
    if file.format == "xlsx":
        from fmeasure.files.excel import Worksheet

        return Worksheet(database, file.local, file.name, options.sheet, header=options.header)
    if file.format == "json":
        from fmeasure.files.json_records import JsonRecords

        one_a_line = file.suffix in JSON_LINES_SUFFIXES
        return JsonRecords(
            database, file.local, file.name, one_a_line=one_a_line, single_labels=single_labels
        )
    return Delimited(database, file.local, file.name, options.delimiter, header=options.header)
