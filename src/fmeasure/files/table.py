"""Opening a file, or several shards, as one table."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, TypeVar
from urllib.parse import unquote

import duckdb
import numpy as np

from fmeasure.arrays.containers import objects
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.types import Ints
from fmeasure.files.annotations import BratDocuments, brat_files, fasttext_labels, is_fasttext
from fmeasure.files.database import Database, TemporaryFolderFull, literal
from fmeasure.files.delimited import Delimited
from fmeasure.files.formats import JSON_LINES_SUFFIXES, sniff
from fmeasure.files.json_records import JsonRecords
from fmeasure.files.numpy_arrays import NumpyArrays
from fmeasure.files.paths import Files, Place, shards, shown
from fmeasure.files.shard import Expectation, Parquet, Partition, Shard, aliased, unreadable
from fmeasure.inputs.names import Header, loose
from fmeasure.inputs.nested_paths import NestedPath, nested_paths, position
from fmeasure.inputs.rows import Form

Result = TypeVar("Result")

_NO_ROOM = re.compile("No space left on device|Disk quota exceeded|File too large|failed to offload")
_NO_EXPECTATION = Expectation()


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of some shards, end to end. Columns are spoken of by their places in the first shard.

    After those come the `paths` into other columns' cells. Each makes SQL for its value from that for a cell.
    """

    database: Database
    header: Header
    shards: tuple[Shard, ...]
    paths: Mapping[int, Callable[[str], str]] = field(default_factory=dict)

    def select(self, columns: Sequence[int]) -> str:
        """SQL for some columns, as c0, c1 and so on. Run it within `attempt`."""
        if self.paths.keys().isdisjoint(columns):
            return " UNION ALL ".join(shard.select(self._own(shard, columns)) for shard in self.shards)
        sources = [self.header.nested.get(place, place) for place in columns]
        read = list(dict.fromkeys(sources))
        cells = [f"part.c{read.index(source)}" for source in sources]
        cells = [self.paths[p](c) if p in self.paths else c for p, c in zip(columns, cells, strict=True)]
        return f"SELECT {aliased(cells)} FROM ({self.select(read)}) AS part"

    def rows(
        self, columns: Sequence[int], clauses: str = "", first: int | None = None
    ) -> list[tuple[Any, ...]]:
        """Query some columns, or their `first` rows. The clauses follow FROM, as "SELECT min(c0)" does."""
        limit = "" if first is None else f"LIMIT {first}"
        return self.attempt(
            lambda: self.database.rows(f"FROM (FROM ({self.select(columns)}) {limit}) {clauses}")
        )

    def types(self, columns: Sequence[int]) -> list[str]:
        """The SQL types of some columns."""
        return list(map(str, self.attempt(lambda: self.database.connection.sql(self.select(columns)).types)))

    def attempt(self, work: Callable[[], Result]) -> Result:
        """Do some work that reads the table. If DuckDB fails, name the fault or tidy the files and retry."""
        while True:
            try:
                return work()
            except duckdb.Error as error:
                if full := _NO_ROOM.search(str(error)):
                    raise TemporaryFolderFull(full[0]) from None
                if isinstance(error, duckdb.OutOfMemoryException):
                    again = self.database.allow_more_memory()
                else:
                    again = any([shard.repair() for shard in self.shards])  # noqa: C419
                if not again:
                    raise unreadable(self.header.name, error) from None

    @property
    def decimal_mark(self) -> str:
        marks = {shard.decimal_mark for shard in self.shards}
        return "," if "," in marks else max(marks)

    @property
    def rough_rows(self) -> int:
        return sum(shard.rough_rows for shard in self.shards)

    def _own(self, shard: Shard, columns: Sequence[int]) -> Sequence[int]:
        """The places of some columns in one shard. A path stands for the column that it leads into."""
        first, columns = self.shards[0], [self.header.nested.get(place, place) for place in columns]
        if shard.columns == first.columns:
            return columns
        header = Header(shard.name, shard.columns)
        places = [header.find(self.header.shown(place)) for place in columns]
        if None in places or self.header.numbered:
            raise InputError(
                f"{shard.name} has the columns {listed(shard.columns)}, but {first.name} has "
                f"{listed(first.columns)}.\nShards of one table need the same columns."
            )
        return [place for place in places if place is not None]

    def with_paths(self, paths: Sequence[NestedPath]) -> "Table":
        """The same rows, with one more column for each of some paths into their cells."""
        header = self.header.with_nested({path.name: path.column for path in paths})
        followed = {p: _path_sql(self.database, path) for p, path in zip(header.nested, paths, strict=True)}
        return replace(self, header=header, paths=followed)

    def first_value(self, place: int, condition: str = "IS NOT NULL") -> object:
        """The text of the first cell of a column that meets a condition in SQL, or None."""
        found = self.rows([place], f"SELECT c0::VARCHAR WHERE c0 {condition} LIMIT 1")
        return found[0][0] if found else None

    def expect_lists(self, columns: Sequence[int], *, of_labels: bool) -> None:
        """Before reading: say which columns hold a list or a mapping in each cell."""
        columns = [place for place in columns if place not in self.paths]
        for shard in self.shards if columns else ():
            shard.expect_lists(self._own(shard, columns), of_labels=of_labels)

    def store(self, columns: Sequence[int]) -> str:
        """Load some columns into a table of the database, and return its name."""
        stored = self.attempt(lambda: self.database.store(self.select(columns)))
        self.require_sound(columns)
        return stored

    def require_sound(self, columns: Sequence[int]) -> None:
        """After reading: refuse stray quotes in these columns."""
        for shard in self.shards:
            shard.require_sound(self._own(shard, columns))

    def fetch(self, columns: Sequence[int], rows: Ints) -> list[list[object]]:
        """The cells of some columns in some rows, with the types that they have in the file."""
        table, is_json = self._typed(columns)
        database, (distinct, order) = self.database, np.unique(rows, return_inverse=True)
        wanted = f"FROM {database.view({'row': distinct.astype(np.int64)})}"
        query = "FROM (SELECT row_number() OVER () - 1 AS place, * FROM ({})) WHERE place IN ({})"
        query += " ORDER BY place"
        stored = table.attempt(lambda: database.store(query.format(table.select(columns), wanted)))
        absent = [None] * int((distinct < 0).sum())  # The row -1 is that of an id which the table lacks.
        cells = [objects(absent + own)[order].tolist() for own in _cells(database, stored, is_json)]
        database.rows(f"DROP TABLE {stored}")
        return cells

    def pieces(self, columns: Sequence[int], size: int) -> Iterator[list[list[object]]]:
        """As `fetch` for every row. The file is read at once, and its cells come `size` rows at a time."""
        (table, is_json), database = self._typed(columns), self.database
        stored = table.attempt(lambda: database.store(table.select(columns)))
        return (
            _cells(database, f"{stored} WHERE rowid >= {start} AND rowid < {start + size}", is_json)
            for start in range(0, database.count(stored), size)
        )

    def _typed(self, columns: Sequence[int]) -> "tuple[Table, list[bool]]":
        """The table with the types that its files have, and which of some columns then hold JSON."""
        typed = replace(self, shards=tuple(shard.typed() for shard in self.shards))
        first, *others = ([p in s.json_columns for p in self._own(s, columns)] for s in typed.shards)
        # Shards of several formats share no type but text.
        table = typed if all(other == first for other in others) else self
        return table, [
            table is typed and j and p not in self.paths for p, j in zip(columns, first, strict=True)
        ]

    def place(self, row: int) -> str:
        """The file and line of a row, counted from 0. This reads the file again."""
        for shard in self.shards[:-1]:
            ((size,),) = replace(self, shards=(shard,), paths={}).rows([0], "SELECT count(*)")
            if row < size:
                return shard.place(row)
            row -= size
        return self.shards[-1].place(row)


def _path_sql(database: Database, path: NestedPath) -> Callable[[str], str]:
    """DuckDB follows a path through plain JSON. Where it finds nothing, Python has a look.

    That covers cells as Python prints them, JSON within a string, and a bare NaN.
    """

    def in_python(cell: str | None) -> str | None:
        value = path.follow(cell)
        return value if isinstance(value, str | None) else json.dumps(value)

    function = database.function(in_python)

    def sql(cell: str) -> str:
        found = f"{cell}::VARCHAR"
        for from_end, run in groupby(path.steps, lambda step: (position(step) or 0) < 0):
            if from_end:
                pointer = "$" + "".join(f"[#{step}]" for step in run)
            else:
                pointer = "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in run)
            found = f"json_extract_string({found}, {literal(pointer)})"
        quick = f"[value FOR value IN [try({found})] IF value NOT IN ('NaN', 'nan')][1]"
        return f"coalesce({quick}, {function}({cell}::VARCHAR))"

    return sql


def _cells(database: Database, rows: str, is_json: Sequence[bool]) -> list[list[object]]:
    """The columns c0, c1 and so on of some stored rows, with those that hold JSON decoded."""
    columns = (database.values(rows, f"c{place}") for place in range(len(is_json)))
    return [list(map(_decoded, own)) if flag else own for own, flag in zip(columns, is_json, strict=True)]


def _decoded(text: object) -> object:
    try:
        return json.loads(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):  # Too long a number, or too deep a list, for Python.
        return text


def open_tables(database: Database, files: Files, form: Form, names: Sequence[str]) -> list[Table]:
    """Open each of some files, with a column for each of `names` that is a path into its cells."""
    expected = Expectation(form, tuple(names), joined=len(files.paths) > 1)
    tables, reached = [], set()
    dead_ends: dict[str, tuple[NestedPath, Table]] = {}
    for place in files.paths:
        table = open_table(database, place, files, expected)
        paths, width = nested_paths(table.header, names), len(table.header.columns)
        wide = table.with_paths(paths)
        found = [path for n, path in enumerate(paths, width) if wide.first_value(n) is not None]
        dead_ends |= {path.name: (path, table) for path in paths if path not in found}
        tables.append(wide if len(found) == len(paths) else table.with_paths(found))
        reached |= set(tables[-1].header.columns)
    for name, (path, table) in dead_ends.items():
        if name not in reached:
            raise path.dead_end(table.header.name, table.first_value(path.column))
    return tables


def open_table(
    database: Database, place: Place, options: Files, expected: Expectation = _NO_EXPECTATION
) -> Table:
    """Look at the start of each shard. The options' paths are not used."""
    paths = shards(place)
    given = os.fspath(place) if isinstance(place, str | os.PathLike) else None
    if annotated := brat_files(paths):
        if expected.form in ("one_label", "label_set"):
            raise InputError(
                f"{shown(annotated[0])} holds brat annotations.\nPass {option('task', 'spans')}."
            )
        documents = BratDocuments(database, annotated, given or "the .ann files", options.encoding)
        return Table(database, Header(documents.name, documents.columns, from_file=False), (documents,))
    # Spark writes an empty file for a partition without rows.
    paths = [path for path in paths if not os.path.isfile(path) or os.path.getsize(path)] or paths[:1]
    opened = [_open_shard(database, path, options, expected) for path in paths]
    _share_keys([shard for shard in opened if isinstance(shard, JsonRecords)], paths)
    first = opened[0]
    name = shown(given) if given else first.name + f" and {len(opened) - 1} more" * (len(opened) > 1)
    if given and os.path.isdir(given):
        opened = [_partition(s, os.path.relpath(p, given)) for s, p in zip(opened, paths, strict=True)]
    if not first.columns:
        raise InputError(f"There is nothing to score: {name} has no columns.")
    delimited = isinstance(first, Delimited)
    numbered = not first.has_header if isinstance(first, Delimited) else first.columns == ("1",)
    header = Header(name, opened[0].columns, numbered, from_file=delimited, indexes=first.indexes)
    return Table(database, header, tuple(opened))


def _is_spark_part(path: str) -> bool:
    return re.match(r"part-\d{5}-", os.path.basename(path)) is not None


def _share_keys(opened: Sequence[JsonRecords], paths: Sequence[str]) -> None:
    """Spark leaves a null out of its row, so a shard lacks the key of a column that is null throughout.

    Shards that each have a key of their own, and are not Spark's, are more likely of two different tables.
    """
    every = {loose(key): key for shard in opened for key in shard.columns}
    owned = [set(map(loose, shard.columns)) for shard in opened]
    if set(every) in owned or all(map(_is_spark_part, paths)):
        for shard, own in zip(opened, owned, strict=True):
            if lacking := [key for spelled, key in every.items() if spelled not in own]:
                shard.add_columns(lacking)


def _partition(shard: Shard, path: str) -> Shard:
    pairs = (folder.split("=", 1) for folder in path.split(os.sep)[:-1] if "=" in folder)
    keys = {unquote(name): unquote(value) for name, value in pairs}
    return Partition(shard, keys) if keys else shard


def _open_shard(database: Database, path: str, options: Files, expected: Expectation) -> Shard:
    file = sniff(database, path, options.encoding, delimited=options.delimiter is not None)
    if file.format == "parquet":
        return Parquet(database, file.local, file.name)
    if file.format == "xlsx":
        from fmeasure.files.excel import Worksheet

        return Worksheet(database, file.local, file.name, options.sheet, header=options.header)
    if file.format == "numpy":
        return NumpyArrays(database, file.local, file.name, expected)
    if file.format == "json":
        one_a_line = file.suffix in JSON_LINES_SUFFIXES or _is_spark_part(path)
        return JsonRecords(database, file.local, file.name, expected, one_a_line=one_a_line)
    if options.delimiter is None and is_fasttext(file.head, expected):
        return fasttext_labels(database, file.local, file.name)
    return Delimited(database, file.local, file.name, options.delimiter, header=options.header)
