"""Documents listed by query, each with a number: the one form of judgements and of runs.

Every reader ends in a `Listing`. It has two implementations, so that none has to convert millions of ids:
`Keyed` keeps Python's dicts, and `Hashed` keeps the bytes of a file or of a column of text.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.numbers import read_scores
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.types import Array, Bools, Floats, Ints, Label
from fmeasure.inputs.ids import Repeat
from fmeasure.inputs.packed_text import Fields
from fmeasure.kernels.grouping import distinct, in_runs

Side = Literal["y_true", "y_pred", "y_score"]
"""What a listing's numbers are: relevances, ranks or scores."""

DocumentId: TypeAlias = Any
"""Text, an integer or a tuple. All of one listing are of the same type, so they can be sorted."""


class Entries(NamedTuple):
    """Rows in any order: the index of each one's query, its number, and its place for a message.

    With `keep_first`, a document that stands twice for a query keeps its best number, and is not refused.
    """

    query: Ints
    values: Floats
    place: Callable[[int], str] = str
    keep_first: bool = False

    def take(self, rows: Ints) -> "Entries":
        return Entries(self.query[rows], self.values[rows])


@dataclass(frozen=True, eq=False)
class Listing(ABC):
    """The first `lengths[0]` rows belong to `queries[0]`, and so on. No document stands twice for a query.

    `values` are relevances, or else scores: the higher comes first. Unless `scored`, they only give an order.
    `doubtful` holds the queries whose judgement was a lone text that could also be several ids.
    """

    name: str
    queries: Sequence[Label]
    lengths: Ints
    values: Floats
    scored: bool = field(default=True, kw_only=True)
    doubtful: Mapping[Label, str] = field(default_factory=dict, kw_only=True)

    def __len__(self) -> int:
        return len(self.queries)

    @property
    def query(self) -> Ints:
        """The number of each row's query."""
        return np.arange(len(self)).repeat(self.lengths)

    @property
    def unordered(self) -> bool:
        """Whether a run holds sets, whose documents have the value 1. Places in a list count down from 0."""
        return not self.scored and bool((self.values > 0).any())

    @abstractmethod
    def ids(self, rows: Ints) -> list[DocumentId]:
        """The documents in some rows."""

    @abstractmethod
    def mappings(self) -> Sequence[dict[Label, float]]:
        """The value of each document, for each query."""

    @abstractmethod
    def values_of(self, query: Ints, documents: Sequence[DocumentId]) -> Floats:
        """The value of each document for the query of that number, or NaN where it is not listed."""

    def where(self, chosen: Bools) -> "Listing":
        """The same queries with only some of their rows."""
        return self if chosen.all() else self._keyed(np.flatnonzero(chosen))

    def _keyed(self, rows: Ints) -> "Keyed":
        query = np.searchsorted(np.cumsum(self.lengths), rows, side="right")
        keyed = Keyed.of(self.name, self.queries, Entries(query, self.values[rows]), self.ids(rows))
        return replace(keyed, scored=self.scored)


@dataclass(frozen=True, eq=False)
class Keyed(Listing):
    """A dict for each query. They may be the user's own, so that no run is copied or walked in Python."""

    dicts: Sequence[dict[Label, float]]

    @classmethod
    def of(cls, name: str, queries: Sequence[Label], entries: Entries, ids: Sequence[Label]) -> Self:
        """Refuses a document that stands twice for a query."""
        query, values = entries.query, entries.values
        lengths, rows = np.bincount(query, minlength=len(queries)), _grouping(query)
        if rows is not None:
            values = values[rows]
        pairs = zip(
            ids if rows is None else map(ids.__getitem__, rows.tolist()), values.tolist(), strict=True
        )
        dicts = [dict(islice(pairs, length)) for length in lengths.tolist()]
        if sum(map(len, dicts)) < len(ids):
            kept = _without_repeats(entries, np.arange(len(ids)), ids, queries)
            return cls.of(name, queries, entries.take(kept), [ids[row] for row in kept.tolist()])
        return cls(name, queries, lengths, values, dicts)

    @cached_property
    def _ids(self) -> list[Label]:
        return list(chain.from_iterable(self.dicts))

    def ids(self, rows: Ints) -> list[DocumentId]:
        if len(rows) < len(self.values) // 500:  # A few rows are not worth a list of all.
            ends = np.cumsum(self.lengths)
            query = np.searchsorted(ends, rows, side="right").tolist()
            listed = {number: list(self.dicts[number]) for number in set(query)}
            return [
                listed[number][at] for number, at in zip(query, (rows - ends[query]).tolist(), strict=True)
            ]
        return list(map(self._ids.__getitem__, rows.tolist()))

    def mappings(self) -> Sequence[dict[Label, float]]:
        return self.dicts

    def values_of(self, query: Ints, documents: Sequence[DocumentId]) -> Floats:
        owners = map(self.dicts.__getitem__, query.tolist())
        return np.fromiter(map(dict.get, owners, documents, repeat(np.nan)), np.float64, len(documents))


@dataclass(frozen=True, eq=False)
class Hashed(Listing):
    """Document ids that stay in the bytes of a file or column until one is needed.

    `pairs` hashes each row's query and document. Equal hashes only say which rows are worth comparing.
    """

    documents: Fields
    pairs: Array

    @classmethod
    def of(
        cls, name: str, queries: Sequence[Label], entries: Entries, documents: Fields, hashes: Array
    ) -> Self:
        """Refuses a document that stands twice for a query."""
        query, values = entries.query, entries.values
        pairs = _pairs(query, hashes)
        ordered = np.sort(pairs)
        if len(twice := ordered[1:][ordered[1:] == ordered[:-1]]):
            near = _perhaps_among(pairs, twice)
            kept = _without_repeats(entries, near, documents.take(near).tolist(), queries)
            query, values, documents, pairs = query[kept], values[kept], documents.take(kept), pairs[kept]
        if (rows := _grouping(query)) is not None:
            values, documents, pairs = values[rows], documents.take(rows), pairs[rows]
        lengths = np.bincount(query, minlength=len(queries))
        return cls(name, queries, lengths, values, documents, pairs)

    def ids(self, rows: Ints) -> list[DocumentId]:
        return self.documents.take(rows).tolist()

    def mappings(self) -> Sequence[dict[Label, float]]:
        return self._keyed(np.arange(len(self.values))).dicts

    def values_of(self, query: Ints, documents: Sequence[DocumentId]) -> Floats:
        near = _perhaps_among(self.pairs, _pairs(query, Fields.of(documents).hashes()))
        return self._keyed(near).values_of(query, documents)

    def where(self, chosen: Bools) -> "Hashed":
        if chosen.all():
            return self
        lengths, documents = np.bincount(self.query[chosen], minlength=len(self)), self.documents.take(chosen)
        return replace(
            self, lengths=lengths, values=self.values[chosen], documents=documents, pairs=self.pairs[chosen]
        )


def read_floats(column: Column) -> Floats:
    """One number for each row, or NaN."""
    numbers = read_scores(column, allow_nan=True)[0]
    if numbers.shape[1] != 1:
        raise InputError(f"{column.name} holds lists. Pass a row for each query and document.")
    return numbers[:, 0].astype(np.float64)


def checked_values(column: Column, side: Side, *, lenient: bool) -> Floats:
    """Refuses an infinite relevance and, unless `lenient`, a row without a number."""
    values = read_floats(column)
    if not lenient and (bad := np.isnan(values)).any():
        meaning = "not judged" if side == "y_true" else "not retrieved"
        fix = f"Fix those rows, or pass {option('missing', 'miss')} to take their documents as {meaning}."
        raise column.fault(bad, lambda row: "is missing or NaN", fix)
    if side == "y_true" and (bad := np.isinf(values)).any():
        raise column.fault(bad, lambda row: f"is {values[row]}", "A relevance is a finite number.")
    return values


def listing_of(
    name: str, queries: Sequence[Label], entries: Entries, ids: list[Label] | Fields, *, scored: bool
) -> Listing:
    """A listing of the rows whose number is not NaN. Refuses a document that stands twice for a query."""
    listing: Listing
    if isinstance(ids, Fields):
        listing = Hashed.of(name, queries, entries, ids, ids.hashes())
    else:
        listing = Keyed.of(name, queries, entries, ids)
    return replace(listing, scored=scored).where(~np.isnan(listing.values))


def numbered(keys: Array) -> tuple[Ints, Ints]:
    """Where each distinct key first stands, and a number for each key, both in the order of appearance."""
    (found,), codes = distinct([keys])
    firsts = np.full(len(found), len(keys))
    np.minimum.at(firsts, codes, np.arange(len(keys)))
    order = firsts.argsort()
    return firsts[order], order.argsort()[codes]


def _grouping(query: Ints) -> Ints | None:
    """The rows in the order of their queries, or None if they are so already."""
    if (query[1:] >= query[:-1]).all():
        return None
    return in_runs(query, query.max() + 1)


def _without_repeats(entries: Entries, rows: Ints, ids: Sequence[Label], queries: Sequence[Label]) -> Ints:
    """The rows to keep, of which only `rows` may repeat a document. `ids` are the documents of those."""
    best: dict[tuple[int, Label], int] = {}
    kept, values = np.ones(len(entries.query), bool), entries.values
    for row, owner, document in zip(rows.tolist(), entries.query[rows].tolist(), ids, strict=True):
        if (first := best.setdefault((owner, document), row)) == row:
            continue
        if not entries.keep_first:
            twice = Repeat(str(document), entries.place(row), entries.place(first))
            fix = f"Keep each document once. In a run, {option('keep_first', True)} keeps its best place."
            raise twice.refusal(f"the list for query {quoted(queries[owner])}", fix)
        if values[row] > values[first] or np.isnan(values[first]):
            best[owner, document], kept[first] = row, False
        else:
            kept[row] = False
    return np.flatnonzero(kept)


def _pairs(query: Ints, hashes: Array) -> Array:
    """One hash of each row's query and document together."""
    pairs: Array = np.multiply(query, np.uint64(0x9E3779B97F4A7C15), dtype=np.uint64, casting="unsafe")
    pairs += hashes
    return pairs


def _perhaps_among(hashes: Array, known: Array) -> Ints:
    """The rows whose hash is among the known ones, and a few more: a Bloom filter with one hash function."""
    bits = min(max(len(known), len(hashes) // 64).bit_length() + 7, 26)
    shift, marked = np.uint64(64 - bits), np.zeros(2**bits, dtype=bool)
    marked[(known >> shift).view(np.int64)] = True
    return np.flatnonzero(marked.take((hashes >> shift).view(np.int64)))
