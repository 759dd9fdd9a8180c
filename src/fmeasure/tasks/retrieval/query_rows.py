"""Files and tables with an entry for each query: a row with lists of documents, or a key of a JSON object."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.types import Ints, Label
from fmeasure.files.formats import JSON_LINES_SUFFIXES, SniffedFile
from fmeasure.files.plain_text import open_text
from fmeasure.inputs.cell_syntax import is_structured
from fmeasure.inputs.ids import refuse_repeated
from fmeasure.inputs.names import is_usual
from fmeasure.tables.whole_columns import WholeColumns
from fmeasure.tasks.cells import with_text_parsed
from fmeasure.tasks.retrieval.hits import Reading, is_list
from fmeasure.tasks.retrieval.listing import Listing, Side
from fmeasure.tasks.retrieval.long_tables import LongTable
from fmeasure.tasks.retrieval.mappings import paired_with_scores, read_mapping, side_of

_FIRST_ROWS = 100
"""So many rows are enough to see whether a column holds lists."""


def has_row_per_query(cells: WholeColumns, names: Sequence[object], separator: str | None) -> bool:
    """Whether a table lists a query's documents in one cell. `names` are the columns that the user named."""
    header = cells.header
    if not header.usual("document") and (header.usual("gold_id") or separator is not None):
        return True
    places = {*header.usual("relevant"), *header.usual("retrieved")}
    places |= {place for name in names if name is not None and (place := header.find(name)) is not None}
    return any(
        is_list(cell) or isinstance(cell, Mapping) or (isinstance(cell, str) and is_structured(cell))
        for place in places
        for cell in cells.values(place, _FIRST_ROWS).data
    )


@dataclass(frozen=True, eq=False)
class QueryRows(LongTable):
    """A table with a row for each query.

    `separator` parts the ids of a cell that has no brackets. A table that stands `alone` needs no query
    column, and uses none if the user `declines_ids`.
    """

    separator: str | None = None
    alone: bool = False
    declines_ids: bool = False

    def judgements(self, column: object, *, alone: bool) -> Listing:
        role = "gold_id" if self.header.usual("gold_id") else "relevant"
        return read_mapping(*self._entries(self._require(role, column), "truth"), "y_true", self.reading)

    def run(self, column: object, side: Side, scores: object = None) -> Listing:
        """`scores` names a column with the score of each id in `column`."""
        place = self._require("retrieved", column)
        self._refuse_truth_as_run(place, side)
        name, entries = self._entries(place, "score" if column and side == "y_score" else "prediction")
        if scores is not None:
            _, numbers = self._entries(self.header.require(scores, "y_score"), "score")
            entries, side = paired_with_scores(name, entries, numbers), "y_score"
        return read_mapping(
            name, entries, side_of(entries, self.reading) if column is None else side, self.reading
        )

    @cached_property
    def query_place(self) -> int | None:
        if self.declines_ids and self.alone:
            return None
        if self.reading.query is None and not self.header.usual("row_query") and self.alone:
            return None
        return self._require("row_query", self.reading.query)

    @cached_property
    def _queries(self) -> tuple[list[Label], Ints, Ints]:
        if self.query_place is None:
            rows = np.arange(len(self.cells.values(0).data))
            return list(range(len(rows))), rows, rows
        queries, firsts, codes = self._read_queries(self.query_place)
        if len(queries) < len(codes):
            lacking = f", or pass {option('ids', 'none')} if each row is a query of its own" * self.alone
            column = self.cells.repeating_ids(self.query_place)
            refuse_repeated(column, f"Give each query one row{lacking}.")
        self.used.append(("query", self.header.shown(self.query_place)))
        return queries, firsts, codes

    def _entries(self, place: int, heading: str) -> tuple[str, dict[Label, Container]]:
        """How messages speak of a column, and its cell for each query."""
        queries = self._queries[0]
        self.used.append((heading, self.header.shown(place)))
        cells = with_text_parsed(self.cells.values(place)).data
        if (separator := self.separator) is not None:
            cells = [_split(cell, separator) if isinstance(cell, str) else cell for cell in cells]
        return f"{self.name}, {self.header.shown(place)}", dict(zip(queries, cells, strict=True))


def _split(cell: str, separator: str) -> list[str]:
    return [part for part in map(str.strip, cell.split(separator)) if part]


@dataclass(frozen=True, eq=False)
class KeyedJson:
    """A JSON object with a key for each query, as pytrec_eval, BEIR and ranx write judgements and runs."""

    name: str
    entries: Mapping[Label, Container]
    reading: Reading

    @classmethod
    def of(cls, file: SniffedFile, names: Sequence[object], reading: Reading) -> "KeyedJson | None":
        """None for any other file, such as an object whose keys are the columns of a table."""
        if file.format != "json" or file.suffix in JSON_LINES_SUFFIXES or file.head.lstrip()[:1] != "{":
            return None
        try:
            with open_text(file.local) as text:
                entries = json.load(text, object_pairs_hook=_object_or_pairs)
        except (ValueError, RecursionError):  # The reader of tables says what is wrong, and where.
            return None
        if isinstance(entries, list):
            refuse_repeated(Column([key for key, _ in entries], f"the keys of {file.name}"), "Keep one.")
        rows = (entry[0] for entry in entries.values() if isinstance(entry, list) and entry)
        keys = {*entries, *(key for row in rows if isinstance(row, dict) for key in row if key != "id")}
        roles = ("query", "relevant", "retrieved")
        columns = any(key in names or any(is_usual(key, role) for role in roles) for key in keys)
        return None if columns else cls(file.name, entries, reading)

    def judgements(self, column: object, *, alone: bool) -> Listing:
        return read_mapping(self.name, self.entries, "y_true", self.reading)

    def run(self, column: object, side: Side, scores: object = None) -> Listing:
        if column is not None:
            raise InputError(f"{self.name} has a key for each query, and no column {quoted(column)}.")
        return read_mapping(self.name, self.entries, side_of(self.entries, self.reading), self.reading)


def _object_or_pairs(pairs: list[tuple[str, Container]]) -> Container:
    """A dict would silently keep the last of two equal keys. As pairs, they are seen to repeat."""
    found = dict(pairs)
    return found if len(found) == len(pairs) else list(map(list, pairs))
