"""Documents listed by query, each with a number: the one form of judgements and of runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice, repeat
from typing import Any, Literal, NamedTuple

import numpy as np

from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Array, Bools, Floats, Ints, Label
from fmeasure.inputs.retrieval.fields import Fields, scrambled

Role = Literal["y_true", "y_pred", "y_score"]

Judged = Sequence[Mapping[Label, float]]
"""For each query of a listing, the relevance of some documents."""


class HashedIds(NamedTuple):
    """Document ids that stay in a file's bytes until one is needed."""

    fields: Fields
    hashes: Array


@dataclass(frozen=True, eq=False)
class Listing:
    """The first `lengths[0]` rows belong to `queries[0]`, and so on. No document stands twice for a query.

    `values` are relevances, or else scores: the higher comes first. Unless `scored`, they only give an order.
    """

    name: str
    queries: Sequence[Label]
    lengths: Ints
    documents: list[Label] | HashedIds
    values: Floats
    scored: bool = True

    def __len__(self) -> int:
        return len(self.queries)

    @property
    def query(self) -> Ints:
        """The number of each row's query."""
        return np.arange(len(self)).repeat(self.lengths)

    def ids(self, rows: Ints) -> list[Any]:
        """The documents in some rows."""
        if isinstance(self.documents, HashedIds):
            return self.documents.fields.take(rows).tolist()
        return list(map(self.documents.__getitem__, rows.tolist()))

    def where(self, chosen: Bools) -> "Listing":
        """The same queries with only some of their rows."""
        if chosen.all():
            return self
        rows = np.flatnonzero(chosen)
        return replace(self._take(rows), lengths=np.bincount(self.query[rows], minlength=len(self)))

    def filled(self) -> "Listing":
        """Without the queries that have no rows."""
        if self.lengths.all():
            return self
        queries = list(compress(self.queries, self.lengths.tolist()))
        return replace(self, queries=queries, lengths=self.lengths[self.lengths > 0])

    def mappings(self) -> list[dict[Label, float]]:
        """The value of each document, for each query."""
        pairs = zip(self.ids(np.arange(len(self.values))), self.values.tolist(), strict=True)
        return [dict(islice(pairs, length)) for length in self.lengths.tolist()]

    def look_up(self, judged: Judged) -> Floats:
        """The relevance of each row, or NaN."""
        if not isinstance(self.documents, HashedIds):
            owners = chain.from_iterable(map(repeat, judged, self.lengths.tolist()))
            return _looked_up(owners, self.documents)
        known: list[Any] = list(chain.from_iterable(judged))
        known_query, query = np.arange(len(self)).repeat(list(map(len, judged))), self.query
        rows = _perhaps_among(
            _pairs(query, self.documents.hashes), _pairs(known_query, Fields.of(known).hashes())
        )
        relevance = np.full(len(query), np.nan)
        relevance[rows] = _looked_up(map(judged.__getitem__, query[rows].tolist()), self.ids(rows))
        return relevance

    def _take(self, rows: Ints) -> "Listing":
        ids = self.documents
        hashed = HashedIds(ids.fields.take(rows), ids.hashes[rows]) if isinstance(ids, HashedIds) else None
        return replace(self, documents=hashed or self.ids(rows), values=self.values[rows])

    def grouped(self, query: Ints) -> "Listing":
        """Bring rows that belong to the given queries, in any order, into the order of the queries."""
        if (query[1:] >= query[:-1]).all():
            return self
        return self._take(query.astype(np.min_scalar_type(len(self))).argsort(kind="stable"))

    def refuse_repeats(self, query: Ints, place: Callable[[int], str]) -> None:
        """Refuse a document that stands twice for a query. `place` says where a row came from."""
        ids = self.documents
        if isinstance(ids, HashedIds):
            pairs = _pairs(query, ids.hashes)
        else:
            pairs = _pairs(query, scrambled(np.fromiter(map(hash, ids), np.int64, len(ids)).view(np.uint64)))
        ordered = np.sort(pairs)
        if not len(twice := ordered[1:][ordered[1:] == ordered[:-1]]):
            return
        rows = _perhaps_among(pairs, twice)
        seen: dict[tuple[int, Label], int] = {}
        for row, owner, document in zip(rows.tolist(), query[rows].tolist(), self.ids(rows), strict=True):
            if (first := seen.setdefault((owner, document), row)) != row:
                raise InputError(
                    f"{place(row)}: document {quoted(document)} stands twice for query "
                    f"{quoted(self.queries[owner])}; the first is at {place(first)}.\nKeep one of them."
                )


def numbered(keys: Array) -> tuple[Ints, Ints]:
    """Where each distinct key first stands, and a number for each key, both in the order of appearance."""
    distinct, codes = np.unique(keys, return_inverse=True)
    firsts = np.full(len(distinct), len(keys))
    np.minimum.at(firsts, codes, np.arange(len(keys)))
    order = firsts.argsort()
    return firsts[order], order.argsort()[codes]


def _looked_up(owners: Any, documents: list[Any]) -> Floats:
    return np.fromiter(map(dict.get, owners, documents, repeat(np.nan)), np.float64, len(documents))


def _pairs(query: Ints, hashes: Array) -> Array:
    """A hash of query and document. Equal ones only say which rows are worth comparing."""
    pairs: Array = np.multiply(query, np.uint64(0x9E3779B97F4A7C15), dtype=np.uint64, casting="unsafe")
    pairs += hashes
    return pairs


def _perhaps_among(hashes: Array, known: Array) -> Ints:
    """The rows whose hash is known, and a few more."""
    bits = min(len(known).bit_length() + 6, 26)
    shift, marked = np.uint64(64 - bits), np.zeros(2**bits, dtype=bool)
    marked[(known >> shift).view(np.int64)] = True
    return np.flatnonzero(marked.take((hashes >> shift).view(np.int64)))
