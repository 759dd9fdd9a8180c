"""Long tables: a row for each query and document, with a relevance, a score or a rank."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.labels import encode, refuse_missing
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.types import Floats, Ints, Label
from fmeasure.inputs.keyed import first_at
from fmeasure.inputs.names import Header
from fmeasure.tasks.retrieval.cells import Cells
from fmeasure.tasks.retrieval.checks import checked_ids, checked_values, floats
from fmeasure.tasks.retrieval.listing import Entries, Listing, Role, listing_of, numbered

USUAL = {
    "query": ("query_id qid q_id topic_id question_id", "query topic", "user_id user"),
    "document": ("doc_id document_id docno corpus_id passage_id pid did", "doc document", "item_id item"),
    "y_true": ("relevance rel relevant judgement judgment grade label y_true target gold",),
    "y_score": ("score y_score similarity", "prediction y_pred pred"),
    "y_pred": ("rank position",),
}
"""Column names for each keyword. A later group counts only if no name of an earlier one is there."""

_NOUNS = {"y_true": "relevance", "y_score": "score", "y_pred": "rank"}


@dataclass(frozen=True, eq=False)
class LongTable:
    """A table, and the names that the user gave its query and document columns.

    If `lenient`, a row without its number is left out. `used` gathers the role and name of each column read.
    """

    cells: Cells
    query_name: object
    document_name: object
    lenient: bool
    used: list[tuple[str, str]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.header.name

    @property
    def header(self) -> Header:
        return self.cells.header

    def judgements(self, column: object, *, alone: bool) -> Listing:
        """A table that is `alone` holds no run, and may just list the relevant pairs."""
        return self._listing(self._relevance_place(column, alone=alone), "y_true")

    def run(self, column: object, role: Role) -> Listing:
        """Ordered by a column of scores ("y_score") or of ranks ("y_pred")."""
        if column is None:
            only_ranks = self._usual("y_score") is None and self._usual("y_pred") is not None
            role = "y_pred" if only_ranks else "y_score"
        return self._listing(self._require(role, column), role)

    def _usual(self, keyword: str) -> int | None:
        """The one column with a usual name. Refuses to choose among several."""
        for names in USUAL[keyword]:
            found = sorted({p for name in names.split() if (p := self.header.find(name)) is not None})
            if len(found) > 1:
                raise InputError(
                    f"In {self.name}, each of {listed(map(self.header.shown, found))} could be the "
                    f"{_NOUNS.get(keyword, keyword)}.\nName the column with {option(keyword)}."
                )
            if found:
                return found[0]
        return None

    def _require(self, keyword: str, name: object) -> int:
        """The column that was named, or else the usual one."""
        if name is not None:
            return self.header.require(name, keyword)
        if (place := self._usual(keyword)) is None:
            raise InputError(
                f"{self.name} has no {_NOUNS.get(keyword, keyword)} column with a usual name. Name it "
                f"with {option(keyword)}.\n{self.header.describe()}"
            )
        return place

    @cached_property
    def query_place(self) -> int:
        return self._require("query", self.query_name)

    @cached_property
    def _document_place(self) -> int:
        return self._require("document", self.document_name)

    def _relevance_place(self, name: object, *, alone: bool) -> int | None:
        if name is None and alone and self._usual("y_true") is None:
            if len(self.header.columns) == 2:
                return None
            # BEIR calls its grades "score". A run's scores, in a swapped pair of files, are seldom whole.
            if (place := self.header.find("score")) is not None:
                if (np.round(values := floats(self.cells.numbers(place))) == values).all():
                    return place
                raise InputError(
                    f"{self.name} has scores, but no relevance column with a usual name.\nPass the "
                    f"judgements first if the files are swapped, or name the column with {option('y_true')}."
                )
        return self._require("y_true", name)

    @cached_property
    def _queries(self) -> tuple[list[Label], Ints, Ints]:
        """The distinct queries, the first row of each, and the number of each row's."""
        column = self.cells.queries(self.query_place)
        refuse_missing(column, coded := encode(column), "Give every row a query.")
        firsts, codes = numbered(coded.numbered())
        locate = first_at(lambda row: _at(column, firsts[row]))
        return checked_ids(Column(coded.take(firsts).tolist(), column.name, locate=locate)), firsts, codes

    @cached_property
    def _documents(self) -> Column:
        return self.cells.ids(self._document_place)

    def _listing(self, place: int | None, role: Role) -> Listing:
        """Without a column of numbers, every row is relevant."""
        places = {"query": self.query_place, "document": self._document_place}
        if place is not None:
            places["truth" if role == "y_true" else _NOUNS[role]] = place
        self.used.extend((noun, self.header.shown(used)) for noun, used in places.items())
        self.cells.expect(list(places.values()))
        (queries, _, query), documents = self._queries, self._documents
        values = np.ones(len(query)) if place is None else self._values(place, role, query)
        entries = Entries(query, values, partial(_at, documents))
        return listing_of(self.name, queries, entries, documents.data, role)

    def _values(self, place: int, role: Role, query: Ints) -> Floats:
        column = self.cells.numbers(place)
        values = checked_values(column, role, lenient=self.lenient)
        if role != "y_pred":
            return values
        _refuse_non_ranks(replace(column, data=values), query)
        return -values

    def per_query(self, place: int, *, numeric: bool) -> dict[Label, Any]:
        """A column's value for each query, which must be the same in all its rows."""
        queries, firsts, query = self._queries
        column = self.cells.numbers(place) if numeric else self.cells.keys(place)
        coded = encode(replace(column, data=floats(column)) if numeric else column)
        codes = coded.numbered()
        if (bad := codes != codes[firsts][query]).any():
            raise column.fault(
                bad,
                lambda row: (
                    f"holds {quoted(coded.label(row))}, but query {quoted(queries[query[row]])} began "
                    f"with {quoted(coded.label(firsts[query[row]]))}"
                ),
                "A group, cluster, weight or count belongs to a whole query. Give its rows the same value.",
            )
        return dict(zip(queries, coded.take(firsts).tolist(), strict=True))


def _refuse_non_ranks(column: Column, query: Ints) -> None:
    """Scores or yes-or-no predictions, taken for ranks, would put the worst document first."""
    ranks = column.data
    order = np.lexsort((ranks, query))
    bad = (np.floor(ranks) < ranks) | (ranks < 0) | np.isinf(ranks)
    bad[order[1:]] |= (np.diff(query[order]) == 0) & (ranks[order[1:]] == ranks[order[:-1]])
    if bad.any():
        fix = f"Ranks are whole numbers that differ within a query. Pass scores as {option('y_score')}."
        raise column.fault(bad, lambda row: f"holds {ranks[row]:g}, which is no rank of its own", fix)


def _at(column: Column, row: int) -> str:
    return column.locate(np.array([row]))[1]
