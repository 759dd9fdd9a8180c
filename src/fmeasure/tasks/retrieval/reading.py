"""From a verb's arguments to judgements and runs, whether they are mappings, lists, tables or files."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress, islice
from typing import TypeAlias

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.labels import refuse_missing
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.files.database import Database
from fmeasure.files.fields import Text, number
from fmeasure.files.formats import SniffedFile, sniff
from fmeasure.files.paths import Files, shards
from fmeasure.inputs.ids import read_key
from fmeasure.inputs.model_names import model_names, model_sources
from fmeasure.inputs.names import is_usual
from fmeasure.inputs.per_row import Keys, model_columns
from fmeasure.inputs.rows import Request, Rows, Source
from fmeasure.tables.assembly import RoleColumns, build_rows
from fmeasure.tables.gather import as_files
from fmeasure.tables.stacked import parts_of, title_of
from fmeasure.tables.whole_columns import FileColumns, FrameColumns, SomeRows, WholeColumns
from fmeasure.tasks.retrieval.hits import Reading, refuse_joined_ids
from fmeasure.tasks.retrieval.identifiers import matched
from fmeasure.tasks.retrieval.listing import Listing, Side
from fmeasure.tasks.retrieval.long_tables import LongTable, query_columns, with_columns_read
from fmeasure.tasks.retrieval.mappings import (
    is_aligned,
    keyed_by_position,
    paired_with_scores,
    read_mapping,
    refuse_misaligned,
)
from fmeasure.tasks.retrieval.query_rows import KeyedJson, QueryRows, has_row_per_query
from fmeasure.tasks.retrieval.trec import TrecFile, is_trec_line

_Opened: TypeAlias = TrecFile | KeyedJson | LongTable

_FIRST_LINES = 5
"""So many lines are enough to tell a TREC file from a table, even under a title."""


@dataclass(frozen=True)
class _Opener:
    """Opens all of a request's files and tables alike. Their scratch copies last as long as it does.

    `names` gathers how messages speak of all that it has opened, and `tables` those that are tables.
    """

    request: Request
    reading: Reading
    names: list[str] = field(default_factory=list)
    tables: list[LongTable] = field(default_factory=list)

    @cached_property
    def _database(self) -> Database:
        return Database()

    @property
    def files(self) -> Files:
        return self.request.data if isinstance(self.request.data, Files) else Files(())

    def open(self, data: Container, name: str, *, alone: bool = False, is_run: bool = False) -> _Opened:
        """A table that is `alone` holds both the judgements and the runs."""
        opened = self._open(data, name, alone=alone, is_run=is_run)
        self.names.append(opened.name)
        return opened

    def _open(self, data: Container, name: str, *, alone: bool, is_run: bool) -> _Opened:
        columns: WholeColumns
        request, files, reading = self.request, self.files, self.reading
        names = [] if request.data is None else [request.y_true, *request.y_pred, *request.y_score]
        if as_files(data) is None:
            columns = FrameColumns.of(data, name)
        else:
            file = sniff(self._database, data, files.encoding)
            if reading.query is None and is_run and _is_bare_run(file):
                files = Files((), header=False, delimiter="\t", encoding=files.encoding)
                reading = replace(reading, query=1, document=2)
            elif self._is_trec(file):
                return TrecFile(Text.read(self._database, data, files.encoding), reading.keep_first)
            elif len(shards(data)) == 1 and (keyed := KeyedJson.of(file, [*names, reading.query], reading)):
                return keyed
            from fmeasure.files.table import open_table

            columns = FileColumns(open_table(self._database, data, files))
        if has_row_per_query(columns, names, files.separator):
            self.tables.append(QueryRows(columns, reading, [], files.separator, alone, request.declines_ids))
        else:
            self.tables.append(LongTable(columns, reading))
        return self.tables[-1]

    def columns(self) -> dict[str, tuple[str, ...]]:
        """The names of the columns that were read, by their role."""
        used = dict.fromkeys(pair for table in self.tables for pair in table.used)
        return {role: tuple(name for own, name in used if own == role) for role, _ in used}

    def _is_trec(self, file: SniffedFile) -> bool:
        """A TREC file has no header, and no delimiter but white space, whatever its name ends in."""
        if file.format != "text":
            return False
        head, files = _first_lines(file), self.files
        if any(map(_is_header, head)):
            return False
        shaped = list(map(is_trec_line, head))
        if (files.delimiter, self.reading.query, files.header) != (None, None, True):
            return all(shaped) and files.delimiter in (None, "\t", " ")
        return any(shaped) or file.suffix not in (".csv", ".tsv")


def _first_lines(file: SniffedFile) -> list[str]:
    filled = (line for line in map(str.strip, file.head.split("\n")) if line and line[0] != "#")
    return list(islice(filled, _FIRST_LINES))


def _is_bare_run(file: SniffedFile) -> bool:
    """Whether a file has MS MARCO's layout: a query, a document and a number between tabs, and no header."""
    lines = [line.split("\t") for line in _first_lines(file)] if file.format == "text" else []
    return bool(lines) and all(len(cells) == 3 and not np.isnan(number(cells[2])) for cells in lines)


def _is_header(line: str) -> bool:
    names = [cell.strip('" ') for cell in re.split("[\t,;|]", line)]
    return all(any(is_usual(name, role) for name in names) for role in ("query", "document"))


@dataclass(frozen=True, eq=False)
class _Sides:
    """The judgements and each run, and how they came."""

    truth: Listing
    runs: list[Listing]
    from_files: bool
    in_lists: bool = False
    models: tuple[str, ...] = ()
    parts: tuple[Mapping[str, Label], ...] = ()


def read_queries(request: Request, reading: Reading, settings: Settings) -> Rows:
    """A row for each judged query. The columns' data are `Listing`s, which may have other queries too."""
    if request.y_pred and request.y_score and len(request.y_pred) != len(request.y_score):
        raise InputError(f"Pass {option('y_score')} for each {option('y_pred')}, or only one of the two.")
    side: Side = "y_pred" if request.y_pred else "y_score"
    # The rows that are scored are the queries, so the column of ids is theirs.
    opener = _Opener(request, replace(reading, query=reading.query or request.id_name))
    if request.stacked:
        sides = _from_stacked(request, side, opener)
    else:
        sides = (_from_arguments if request.data is None else _from_data)(request, side, opener)
    for run in sides.runs:
        refuse_joined_ids(sides.truth, run)
    judged = list(compress(sides.truth.queries, sides.truth.lengths.tolist()))
    if not judged:
        raise InputError(f"There is nothing to score: {sides.truth.name} has no judgements.")
    truth, runs = matched(sides.truth, sides.runs)
    keys = Keys("query", judged, truth.queries, sides.in_lists, "judged query")
    per_row, by = keys.columns(with_columns_read(request, opener.tables, judged))
    name = ", ".join(dict.fromkeys(opener.names)) if sides.from_files else ""
    source = Source(name, opener.columns(), tuple(by), request.models or sides.models, parts=sides.parts)
    columns = tuple(Column(run, run.name) for run in runs)
    predictions, scores = ((), columns) if all(run.scored for run in runs) else (columns, ())
    nameless = sides.in_lists and not request.names_ids
    ids = None if nameless else Column(Coded(np.arange(len(judged)), judged), "query")
    roles = RoleColumns(
        len(judged), Column(truth, truth.name), predictions, scores, list(by.values()), per_row
    )
    context = partial(query_columns, opener.tables, judged)
    return replace(build_rows(roles, source, request, "nested", settings), ids=ids, context=context)


def _from_arguments(request: Request, side: Side, opener: _Opener) -> _Sides:
    """Each argument is a mapping, a list, a path or a table."""
    given = model_columns(request.y_pred or request.y_score, side, request.models)
    if request.y_true is None or not given:
        raise InputError("There is nothing to score: pass y_true, and y_score or y_pred.")
    beside = model_columns(request.y_score, "y_score", request.models) if request.y_pred else ()
    sides = [Column(request.y_true, "y_true"), *given, *beside]
    listed = [column for column in sides if not _names_queries(column.data)]
    if not listed:
        _refuse_other_ids(request, opener)
    elif len(listed) == len(sides):
        sides = keyed_by_position(sides, request, flat=side == "y_score")
    else:
        named = next(column for column in sides if column not in listed)
        raise InputError(
            f"{listed[0].name} is a list, but {named.name} names its queries.\n"
            "Pass a mapping from each query, or lists in both."
        )
    if beside:
        pairs = zip(sides[1 : -len(beside)], sides[-len(beside) :], strict=True)
        scored = [replace(own, data=paired_with_scores(ids.name, ids.data, own.data)) for ids, own in pairs]
        sides, side = [sides[0], *scored], "y_score"
    aligned = side == "y_score" and all(isinstance(s.data, Mapping) and is_aligned(s.data) for s in sides)

    def read(column: Column, side: Side) -> Listing:
        if isinstance(column.data, Mapping):
            return read_mapping(column.name, column.data, side, opener.reading, aligned=aligned)
        opened = opener.open(column.data, column.name, is_run=side != "y_true")
        return opened.judgements(None, alone=True) if side == "y_true" else opened.run(None, side)

    truth, runs = read(sides[0], "y_true"), [read(column, side) for column in sides[1:]]
    for column in sides[1:] if aligned else ():
        refuse_misaligned(sides[0].data, column.data, column.name)
    from_files = all(isinstance(column.data, str | os.PathLike) for column in sides)
    return _Sides(truth, runs, from_files, in_lists=bool(listed))


def _from_data(request: Request, side: Side, opener: _Opener) -> _Sides:
    """`data` is one table, or the judgements and then runs. The arguments name columns."""
    _refuse_other_ids(request, opener)
    data, names = request.data, request.y_pred or request.y_score or (None,)
    if not all(isinstance(name, str | int | None) for name in (request.y_true, *names)):
        raise InputError("With data, y_true, y_score and y_pred each name one column of it.")
    places = data.paths if isinstance(data, Files) else [data]
    first = opener.open(places[0], "data", alone=len(places) == 1)
    others = [opener.open(place, "data", is_run=True) for place in places[1:]]
    shared = opener.files.shared_truth or not others
    if shared and not isinstance(first, LongTable):
        raise InputError(
            f"{first.name} is no table with a header, so it cannot hold both judgements and scores.\n"
            "Pass the TREC qrels file, and then each run file."
        )
    truth = first.judgements(request.y_true, alone=not shared)
    for other in others if shared else ():
        _refuse_other_truth(truth, other.judgements(request.y_true, alone=False))
    holders = [first, *others] if shared else others
    sources = model_sources(holders, names, side)
    paths = [holder.name for holder, _ in sources] if others else []
    models = model_names(paths, [str(name) for _, name in sources]) if len(sources) > 1 else ()
    beside = dict(zip(request.y_pred, request.y_score, strict=False))
    runs = [holder.run(name, side, beside.get(name)) for holder, name in sources]
    by_position = isinstance(first, LongTable) and first.query_place is None
    return _Sides(truth, runs, as_files(data) is not None, by_position, models)


def _from_stacked(request: Request, side: Side, opener: _Opener) -> _Sides:
    """`data` is one table with the judgements and all runs; or the judgements, and then such a table."""
    _refuse_other_ids(request, opener)
    places = request.data.paths if isinstance(request.data, Files) else [request.data]
    usable = request.data is not None and len(places) <= 2 and len(request.y_pred or request.y_score) <= 1
    judged = [opener.open(place, "data") for place in places] if usable else []
    table = judged.pop() if judged else None
    if not isinstance(table, LongTable):
        raise InputError(
            f"With {option(next(iter(request.stacked)))}, pass one table with a header that holds every "
            "ranking, alone or after the file of judgements."
        )
    keys = {}
    for role, name in request.stacked.items():
        column = table.cells.keys(place := table.header.require(name, role))
        keys[role] = read_key(column)
        refuse_missing(column, keys[role], f"Give every row its {role}.")
        table.used.append((role, table.header.shown(place)))
    parts, read = parts_of(keys), dict[tuple[str, int], Column]()
    headers = (replace(table.header, name=f"{table.name} ({title_of(names)})") for names, _ in parts)
    holders = [
        replace(table, cells=SomeRows(table.cells, rows, header, read))
        for (_, rows), header in zip(parts, headers, strict=True)
    ]
    truth = (judged[0] if judged else holders[0]).judgements(request.y_true, alone=bool(judged))
    for other in () if judged else holders[1:]:
        _refuse_other_truth(truth, other.judgements(request.y_true, alone=False))
    # A query's weight or group must be the same for all models, which reading the whole table checks.
    query = None if holders[0].query_place is None else table.header.columns[holders[0].query_place]
    opener.tables[-1] = LongTable(table.cells, replace(table.reading, query=query), table.used)
    name, *scores = (*request.y_pred, *request.y_score) or (None,)
    runs = [holder.run(name, side, *scores) for holder in holders]
    return _Sides(truth, runs, as_files(request.data) is not None, parts=tuple(names for names, _ in parts))


def _names_queries(data: Container) -> bool:
    return isinstance(data, Mapping | str | os.PathLike) or hasattr(type(data), "columns")


def _refuse_other_ids(request: Request, opener: _Opener) -> None:
    if request.names_ids and (request.id_name is None or request.id_name != opener.reading.query):
        raise InputError(
            f"Queries are their own ids here, so leave out {option('ids')}. Name their column "
            f"with {option('query')}."
        )


def _refuse_other_truth(first: Listing, other: Listing) -> None:
    """Tables that each hold a run beside the judgements must agree on the judgements."""
    ours, theirs = (dict(zip(column.queries, column.mappings(), strict=True)) for column in (first, other))
    for query in (*ours, *theirs):
        if ours.get(query) != theirs.get(query):
            raise InputError(
                f"{first.name} and {other.name} judge query {quoted(query)} differently.\n"
                "Pass one file with all judgements first, and then each run."
            )
