"""From a verb's arguments to judgements and runs, whether they are mappings, lists, tables or TREC files."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, islice

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.files.database import Database
from fmeasure.files.formats import SniffedFile, sniff
from fmeasure.files.paths import Files
from fmeasure.files.plain_text import Text
from fmeasure.inputs.model_names import model_names, model_sources
from fmeasure.inputs.names import is_usual
from fmeasure.inputs.per_row import Keys, model_columns
from fmeasure.inputs.rows import Request, Rows, Source
from fmeasure.tables.assembly import RoleColumns, build_rows
from fmeasure.tables.gather import as_files
from fmeasure.tables.whole_columns import FileColumns, FrameColumns, WholeColumns
from fmeasure.tasks.retrieval.identifiers import matched
from fmeasure.tasks.retrieval.listing import Listing, Side
from fmeasure.tasks.retrieval.long_tables import LongTable, with_columns_read
from fmeasure.tasks.retrieval.mappings import (
    is_aligned,
    keyed_by_position,
    read_mapping,
    refuse_misaligned,
    with_empty_entries,
)
from fmeasure.tasks.retrieval.trec import TrecFile, is_trec_line

_FIRST_LINES = 5
"""So many lines are enough to tell a TREC file from a table, even under a title."""


@dataclass(frozen=True)
class _Opener:
    """Opens all of a request's files and tables alike. Their scratch copies last as long as it does.

    `query` and `document` are the names that the user gave those columns. `tables` gathers all it has opened.
    """

    files: Files
    query: object
    document: object
    lenient: bool
    tables: list[LongTable] = field(default_factory=list)

    @cached_property
    def _database(self) -> Database:
        return Database()

    def open(self, data: Container, name: str) -> TrecFile | LongTable:
        columns: WholeColumns
        if as_files(data) is None:
            columns = FrameColumns.of(data, name)
        elif self._is_trec(sniff(self._database, data, self.files.encoding)):
            return TrecFile(Text.read(self._database, data, self.files.encoding))
        else:
            from fmeasure.files.table import open_table

            columns = FileColumns(open_table(self._database, data, self.files))
        self.tables.append(LongTable(columns, self.query, self.document, self.lenient))
        return self.tables[-1]

    def columns(self) -> dict[str, tuple[str, ...]]:
        """The names of the columns that were read, by their role."""
        used = dict.fromkeys(pair for table in self.tables for pair in table.used)
        return {role: tuple(name for own, name in used if own == role) for role, _ in used}

    def _is_trec(self, file: SniffedFile) -> bool:
        """A TREC file has no header, and no delimiter but white space, whatever its name ends in."""
        if file.format != "text":
            return False
        filled = (line for line in map(str.strip, file.head.split("\n")) if line and line[0] != "#")
        head, files = list(islice(filled, _FIRST_LINES)), self.files
        if any(map(_is_header, head)):
            return False
        shaped = list(map(is_trec_line, head))
        if (files.delimiter, self.query, files.header) != (None, None, True):
            return all(shaped) and files.delimiter in (None, "\t", " ")
        return any(shaped) or file.suffix not in (".csv", ".tsv")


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


def read_queries(request: Request, query: object, document: object, settings: Settings) -> Rows:
    """A row for each judged query. The columns' data are `Listing`s, which may have other queries too.

    `query` and `document` name table columns. Under missing="miss", a row without its number is left out.
    """
    if request.y_pred and request.y_score:
        raise InputError(
            f"Pass {option('y_score')} or {option('y_pred')}, not both: each is a whole ranking."
        )
    side: Side = "y_pred" if request.y_pred else "y_score"
    # The rows that are scored are the queries, so the column of ids is theirs.
    query, lenient = request.id_name if query is None else query, settings.missing == "miss"
    opener = _Opener(request.data if isinstance(request.data, Files) else Files(()), query, document, lenient)
    sides = (_from_arguments if request.data is None else _from_data)(request, side, opener)
    judged = list(compress(sides.truth.queries, sides.truth.lengths.tolist()))
    if not judged:
        raise InputError(f"There is nothing to score: {sides.truth.name} has no judgements.")
    truth, runs = matched(sides.truth, sides.runs)
    keys = Keys("query", judged, truth.queries, sides.in_lists, "judged query")
    per_row, by = keys.columns(with_columns_read(request, opener.tables, judged))
    name = ", ".join(dict.fromkeys(column.name for column in (truth, *runs))) if sides.from_files else ""
    source = Source(name, opener.columns(), tuple(by), request.models or sides.models)
    columns = tuple(Column(run, run.name) for run in runs)
    predictions, scores = ((), columns) if all(run.scored for run in runs) else (columns, ())
    nameless = sides.in_lists and not request.names_ids
    ids = None if nameless else Column(Coded(np.arange(len(judged)), judged), "query")
    roles = RoleColumns(
        len(judged), Column(truth, truth.name), predictions, scores, list(by.values()), per_row
    )
    return replace(build_rows(roles, source, request, "nested", settings), ids=ids)


def _from_arguments(request: Request, side: Side, opener: _Opener) -> _Sides:
    """Each argument is a mapping, a list, a path or a table."""
    given = model_columns(request.y_pred or request.y_score, side, request.models)
    if request.y_true is None or not given:
        raise InputError("There is nothing to score: pass y_true, and y_score or y_pred.")
    sides = [Column(request.y_true, "y_true"), *given]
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
    if opener.lenient:
        sides = list(map(with_empty_entries, sides))
    aligned = side == "y_score" and all(isinstance(s.data, Mapping) and is_aligned(s.data) for s in sides)

    def read(column: Column, side: Side) -> Listing:
        if isinstance(column.data, Mapping):
            return read_mapping(column.name, column.data, side, aligned=aligned, lenient=opener.lenient)
        opened = opener.open(column.data, column.name)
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
    first, *others = (opener.open(one, "data") for one in (data.paths if isinstance(data, Files) else [data]))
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
    runs = [holder.run(name, side) for holder, name in sources]
    return _Sides(truth, runs, as_files(data) is not None, models=models)


def _names_queries(data: Container) -> bool:
    return isinstance(data, Mapping | str | os.PathLike) or hasattr(type(data), "columns")


def _refuse_other_ids(request: Request, opener: _Opener) -> None:
    if request.names_ids and (request.id_name is None or request.id_name != opener.query):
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
