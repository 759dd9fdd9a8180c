"""Long tables: a row for each query and document, with a relevance, a score or a rank."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.labels import encode, refuse_missing
from fmeasure.core.coded import places
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.rankings import ordinals
from fmeasure.core.types import Floats, Ints, Label
from fmeasure.inputs.ids import id_text, read_key
from fmeasure.inputs.names import VOCABULARY, Header
from fmeasure.inputs.packed_text import Fields
from fmeasure.inputs.per_row import first_at, has_columns
from fmeasure.inputs.rows import ROW_KEYWORDS, Request, is_key
from fmeasure.tables.whole_columns import WholeColumns
from fmeasure.tasks.retrieval.hits import Reading, rise_throughout
from fmeasure.tasks.retrieval.identifiers import checked_ids, may_need_spelling, spelled_fields
from fmeasure.tasks.retrieval.listing import (
    Entries,
    Listing,
    Side,
    checked_values,
    listing_of,
    numbered,
    read_floats,
)

_ROLES = {"y_true": "relevance", "y_score": "ranking_score", "y_pred": "rank"}
"""Each side's entry in the vocabulary of column names."""
_HEADINGS = {"y_true": "truth", "y_score": "score", "y_pred": "rank"}
"""What a result's heading calls each side's column."""


@dataclass(frozen=True, eq=False)
class LongTable:
    """A table, and how to read it. `used` gathers the role and name of each column that was read."""

    cells: WholeColumns
    reading: Reading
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

    def run(self, column: object, side: Side, scores: object = None) -> Listing:
        """Ordered by a column of scores ("y_score"), or of ranks or distances ("y_pred")."""
        if scores is not None:
            raise InputError(
                f"Pass {option('y_score')} or {option('y_pred')}, not both: each is a whole ranking."
            )
        if column is not None:
            place = self._require(_ROLES[side], column)
            return self._listing(place, side if side == "y_pred" else self._side_of_scores(place))
        if self.header.numbered and len(self.header.columns) == 3:
            return self._listing(2, self._unnamed_side(2))
        only_ranks = self.header.usual("rank") and not self.header.usual("ranking_score")
        side = "y_pred" if only_ranks else "y_score"
        run = self._listing(place := self._require(_ROLES[side], None), side)
        if run.scored and (ranks := self.header.usual("rank")) and rise_throughout(run.lengths, run.values):
            self._refuse_ranks_against_scores(ranks[0], place)
        return run

    def _refuse_ranks_against_scores(self, ranks: int, scores: int) -> None:
        """Ranks that rise with the scores show that less may be better, as it is for distances."""
        order = self._queries[2].argsort(kind="stable")
        values = read_floats(self.cells.numbers(ranks))[order]
        if rise_throughout(np.bincount(self._queries[2]), values):
            rank, score = self.header.shown(ranks), self.header.shown(scores)
            raise InputError(
                f"In {self.name}, the columns {quoted(rank)} and {quoted(score)} put the documents in "
                f"opposite orders.\nName the one to rank by, as {option('y_pred', rank)} or "
                f"{option('y_score', score)}, or remove the other."
            )

    def _side_of_scores(self, place: int) -> Side:
        """Refuse a column that was passed as scores and holds ranks or distances, where less is better."""
        values, query = read_floats(self.cells.numbers(place)), self._queries[2]
        if place in self.header.usual("rank") and not (values % 1 > 0).any():
            sign = "has the name and the whole numbers of ranks"
        elif place in self.header.usual("distance"):
            sign = "has the name of distances, of which the least is best"
        elif _counts_up(values, query) and len(query) > query.max() + 1:
            sign = "counts up within each query, so it holds ranks"
        else:
            return "y_score"
        if self.reading.ranks_as_scores:
            return "y_pred"
        column = place + 1 if self.header.numbered else self.header.shown(place)
        raise InputError(
            f"Column {quoted(column)} of {self.name} {sign}. Pass {option('y_pred', column)}.\n"
            f"If a higher number is better, give it the header score and leave out {option('y_score')}."
        )

    def _unnamed_side(self, place: int) -> Side:
        """Whether a column without a header holds ranks, as in MS MARCO's runs, or scores, with fractions."""
        values = read_floats(self.cells.numbers(place))
        if _counts_up(values, self._queries[2]):
            return "y_pred"
        if not (values % 1 > 0).any():
            ranks, scores = (option(side, place + 1) for side in ("y_pred", "y_score"))
            raise InputError(
                f"Column {place + 1} of {self.name} may hold ranks or scores.\n"
                f"Pass {ranks} for ranks, or {scores} for scores."
            )
        return "y_score"

    def _require(self, role: str, name: object) -> int:
        """The column that was named, or else the one with a usual name for a role."""
        keyword, noun = VOCABULARY[role].keyword, VOCABULARY[role].noun
        if name is not None:
            return self.header.require(name, keyword)
        if (place := self.header.recognise(role)) is None:
            raise InputError(
                f"{self.name} has no column with a usual name for {noun}. Name it with {option(keyword)}.\n"
                f"{self.header.describe()}"
            )
        return place

    @cached_property
    def query_place(self) -> int | None:
        """None if the queries have only positions."""
        return self._require("query", self.reading.query)

    @cached_property
    def _document_place(self) -> int:
        return self._require("document", self.reading.document)

    def _relevance_place(self, name: object, *, alone: bool) -> int | None:
        if name is None and alone and not self.header.usual("relevance"):
            if len(self.header.columns) == 2:
                return None
            # BEIR calls its grades "score". A run's scores, in a swapped pair of files, are seldom whole.
            if (place := self.header.find("score")) is not None:
                if (np.round(values := read_floats(self.cells.numbers(place))) == values).all():
                    return place
                raise InputError(
                    f"{self.name} has scores, but no relevance column with a usual name.\nPass the "
                    f"judgements first if the files are swapped, or name the column with {option('y_true')}."
                )
        return self._require("relevance", name)

    @cached_property
    def _queries(self) -> tuple[list[Label], Ints, Ints]:
        """The distinct queries, the first row of each, and the number of each row's."""
        return self._read_queries(self._require("query", self.reading.query))

    def _read_queries(self, place: int) -> tuple[list[Label], Ints, Ints]:
        column = self.cells.repeating_ids(place)
        refuse_missing(column, coded := encode(column), "Give every row a query.")
        firsts, codes = numbered(coded.numbered())
        locate = first_at(lambda row: _at(column, firsts[row]))
        queries = checked_ids(Column(coded.take(firsts).tolist(), column.name, locate=locate))
        if len(distinct := list(dict.fromkeys(queries))) < len(queries):  # One query had several spellings.
            firsts, codes = numbered(places(queries, distinct)[codes])
        return distinct, firsts, codes

    @cached_property
    def _documents(self) -> Column:
        """A column whose data is `Fields` for text, and otherwise a list."""
        column = self.cells.ids(self._document_place)
        if isinstance(column.data, Fields):
            texts = spelled_fields(column.data, may_need_spelling(column.data))
        elif (ids := checked_ids(column)) and isinstance(ids[0], str):
            texts = Fields.of(ids)
        else:
            return replace(column, data=ids)
        if (empty := texts.sizes == 0).any():
            raise column.fault(empty, lambda row: "is missing", "Give every row a document.")
        return replace(column, data=texts)

    def _listing(self, place: int | None, side: Side) -> Listing:
        """Without a column of numbers, every row is relevant."""
        wanted = {"query": self._require("query", self.reading.query), "document": self._document_place}
        if place is not None:
            self._refuse_truth_as_run(place, side)
            wanted[_HEADINGS[side]] = place
        self.used.extend((heading, self.header.shown(own)) for heading, own in wanted.items())
        self.cells.expect(list(wanted.values()))
        (queries, _, query), documents = self._queries, self._documents
        values = np.ones(len(query)) if place is None else self._values(place, side, query)
        entries = Entries(
            query, values, partial(_at, documents), self.reading.keep_first and side != "y_true"
        )
        return listing_of(self.name, queries, entries, documents.data, scored=side != "y_pred")

    def _refuse_truth_as_run(self, place: int, side: Side) -> None:
        if side != "y_true" and (_HEADINGS["y_true"], self.header.shown(place)) in self.used:
            raise self.header.truth_as_output(place, side)

    def _values(self, place: int, side: Side, query: Ints) -> Floats:
        column = self.cells.numbers(place)
        values = checked_values(column, side, lenient=self.reading.lenient)
        if side != "y_pred":
            return values
        if place in self.header.usual("distance"):
            return np.nanmin(values, initial=0) - values  # Like negated ranks, none is above 0.
        _refuse_non_ranks(replace(column, data=values), query)
        return -values

    def per_query(self, place: int, keyword: str) -> dict[Label, Label]:
        """A column's value for each query, which must be the same in all its rows."""
        queries, firsts, query = self._queries
        numeric = keyword != "by" and not is_key(keyword)
        if keyword in ROW_KEYWORDS:
            self.used.append((ROW_KEYWORDS[keyword].role, self.header.shown(place)))
        self.cells.expect([place])
        column = self.cells.numbers(place) if numeric else self.cells.keys(place)
        coded = encode(replace(column, data=read_floats(column))) if numeric else read_key(column)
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


def with_columns_read(request: Request, tables: Sequence[LongTable], queries: Sequence[Label]) -> Request:
    """The request with a mapping from each judged query wherever `by` or a row keyword names a column."""

    def read(given: Container, keyword: str) -> Container:
        return _by_query(given, keyword, tables, queries) if isinstance(given, str) else given

    by = request.by
    if isinstance(by, str):
        by = {by: read(by, "by")}
    elif isinstance(by, list | tuple) and by and all(_is_name(name, tables) for name in by):
        by = {name: read(name, "by") for name in by}
    elif isinstance(by, Mapping) and has_columns(by):
        by = {name: read(given, "by") for name, given in by.items()}
    return replace(request, by=by, **{name: read(getattr(request, name), name) for name in ROW_KEYWORDS})


def query_columns(
    tables: Sequence[LongTable], queries: Sequence[Label], rows: Ints, names: Collection[str] | None = None
) -> dict[str, list[Label]]:
    """The `Context` of judged queries: the unused columns that have one value for each query."""
    found: dict[str, list[Label]] = {}
    for table in tables:
        used = {name for _, name in table.used}
        for place in range(len(table.header.columns)):
            name = table.header.shown(place)
            if name not in used and name not in found and (names is None or name in names):
                with suppress(InputError):  # The column describes documents.
                    values = table.per_query(place, "by")
                    found[name] = [values.get(queries[row]) for row in rows.tolist()]
    return found


def _is_name(item: object, tables: Sequence[LongTable]) -> bool:
    """Without a table, a list of texts is the group of each query."""
    return isinstance(item, str) and (bool(tables) or item == "query")


def _by_query(
    name: str, keyword: str, tables: Sequence[LongTable], queries: Sequence[Label]
) -> Mapping[Label, Label]:
    """Each query's value in the first table that has a column. The name "query" stands for its id."""
    for table in tables:
        if (place := table.header.find(name)) is not None and place == table.query_place:
            name = "query"
            break
        if place is not None:
            found = {id_text(query): value for query, value in table.per_query(place, keyword).items()}
            return {query: found[text] for query in queries if (text := id_text(query)) in found}
    if name == "query" and (keyword == "by" or is_key(keyword)):
        return dict(zip(queries, queries, strict=True))
    if tables:
        tables[0].header.require(name, keyword)
    raise InputError(
        f"{option(keyword)} is {quoted(name)}, but this input has no such column.\nPass "
        f"{option('by', 'query')} for the figures of each query; for anything else, a table with that "
        "column or, in Python, a mapping from each query to its value."
    )


def _counts_up(values: Floats, query: Ints) -> bool:
    """Whether the rows of every query are numbered from 0, or those of every query from 1."""
    if values[:1].tolist() not in ([0], [1]):
        return False
    order = query.argsort(kind="stable")
    return np.unique(values[order] - ordinals(query[order])).tolist() in ([-1], [0])


def _refuse_non_ranks(column: Column, query: Ints) -> None:
    """Scores or yes-or-no predictions, taken for ranks, would put the worst document first."""
    ranks = column.data
    order = np.lexsort((ranks, query))
    bad = (np.floor(ranks) < ranks) | (ranks < 0) | np.isinf(ranks)
    bad[order[1:]] |= (np.diff(query[order]) == 0) & (ranks[order[1:]] == ranks[order[:-1]])
    if bad.any():
        fix = (
            f"Ranks are whole numbers that differ within a query. Pass scores as {option('y_score')}. If "
            "less is better, give the column the header distance."
        )
        raise column.fault(bad, lambda row: f"holds {ranks[row]:g}, which is no rank of its own", fix)


def _at(column: Column, row: int) -> str:
    return column.locate(np.array([row]))[1]
