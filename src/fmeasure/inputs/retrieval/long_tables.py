"""Long tables: a row for each query and document, with a relevance, a score or a rank."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.types import Floats, Ints, Label
from fmeasure.inputs.column import Column
from fmeasure.inputs.labels import encode, refuse_missing
from fmeasure.inputs.numbers import read_scores
from fmeasure.inputs.retrieval.cells import Cells
from fmeasure.inputs.retrieval.checks import checked_ids, refuse_bad_values
from fmeasure.inputs.retrieval.fields import Fields
from fmeasure.inputs.retrieval.listing import Hashed, Keyed, Listing, Role, numbered
from fmeasure.inputs.tables.names import Header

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
    """A table, and the names that the user gave its query and document columns."""

    cells: Cells
    query_name: object
    document_name: object

    @property
    def header(self) -> Header:
        return self.cells.header

    def usual(self, keyword: str) -> int | None:
        """The one column with a usual name. Refuses to choose among several."""
        for names in USUAL[keyword]:
            found = sorted({p for name in names.split() if (p := self.header.find(name)) is not None})
            if len(found) > 1:
                raise InputError(
                    f"In {self.header.name}, each of {listed(map(self.header.shown, found))} could be the "
                    f"{_NOUNS.get(keyword, keyword)}.\nName the column with {option(keyword)}."
                )
            if found:
                return found[0]
        return None

    def require(self, keyword: str, name: object) -> int:
        """The column that was named, or else the usual one."""
        if name is not None:
            return self.header.require(name, keyword)
        if (place := self.usual(keyword)) is None:
            raise InputError(
                f"{self.header.name} has no {_NOUNS.get(keyword, keyword)} column with a usual name. Name it "
                f"with {option(keyword)}.\n{self.header.describe()}"
            )
        return place

    @cached_property
    def query_place(self) -> int:
        return self.require("query", self.query_name)

    @cached_property
    def document_place(self) -> int:
        return self.require("document", self.document_name)

    def relevance_place(self, name: object, *, alone: bool) -> int | None:
        """The column of judgements. A table that is `alone` holds no run, and may just list pairs."""
        if name is None and alone and self.usual("y_true") is None:
            if len(self.header.columns) == 2:
                return None
            # BEIR calls its grades "score". A run's scores, in a swapped pair of files, are seldom whole.
            if (place := self.header.find("score")) is not None:
                if (np.round(values := self._floats(self.cells.numbers(place))) == values).all():
                    return place
                raise InputError(
                    f"{self.header.name} has scores, but no relevance column with a usual name.\nPass the "
                    f"judgements first if the files are swapped, or name the column with {option('y_true')}."
                )
        return self.require("y_true", name)

    def ranking_place(self, name: object, role: Role) -> tuple[int, Role]:
        """The column that orders a run, and whether it holds scores ("y_score") or ranks ("y_pred")."""
        if name is None:
            role = (
                "y_pred" if self.usual("y_score") is None and self.usual("y_pred") is not None else "y_score"
            )
        return self.require(role, name), role

    @cached_property
    def _queries(self) -> tuple[list[Label], Ints, Ints]:
        """The distinct queries, the first row of each, and the number of each row's."""
        column = self.cells.queries(self.query_place)
        refuse_missing(column, coded := encode(column), "Give every row a query.")
        firsts, codes = numbered(coded.dense()[0])
        named = replace(
            column, data=coded.take(firsts).tolist(), locate=lambda r: (r[0], _at(column, firsts[r[0]]))
        )
        return checked_ids(named), firsts, codes

    @cached_property
    def _documents(self) -> Column:
        return self.cells.ids(self.document_place)

    def listing(self, place: int | None, role: Role, *, lenient: bool) -> Listing:
        """The rows that have a number in a column. Without a column, every row is relevant."""
        self.cells.expect([self.query_place, self.document_place] + ([] if place is None else [place]))
        (queries, _, query), documents = self._queries, self._documents
        values: Floats = np.ones(len(query))
        if place is not None:
            column = self.cells.numbers(place)
            column = replace(column, data=self._floats(column))
            refuse_bad_values(column, role, lenient)
            if role == "y_pred":
                _refuse_non_ranks(column, query)
            values = -column.data if role == "y_pred" else column.data
        name, ids, at, scored = self.header.name, documents.data, partial(_at, documents), role != "y_pred"
        listing: Listing = (
            Hashed.of(name, queries, query, ids, ids.hashes(), values, at, scored=scored)
            if isinstance(ids, Fields)
            else Keyed.of(name, queries, query, ids, values, at, scored=scored)
        )
        return listing.where(listing.values == listing.values)

    def per_query(self, place: int, *, numeric: bool) -> dict[Label, Any]:
        """A column's value for each query, which must be the same in all its rows."""
        queries, firsts, query = self._queries
        column = self.cells.numbers(place) if numeric else self.cells.keys(place)
        coded = encode(replace(column, data=self._floats(column)) if numeric else column)
        codes = coded.dense()[0]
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

    @staticmethod
    def _floats(column: Column) -> Floats:
        numbers = read_scores(column, allow_nan=True)[0]
        if numbers.shape[1] != 1:
            raise InputError(f"{column.name} holds lists. Pass a row for each query and document.")
        return numbers[:, 0].astype(np.float64)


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
