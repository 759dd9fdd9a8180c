"""Documents listed by query, each with a number: the one form of judgements and of runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Array, Bools, Floats, Ints, Label
from fmeasure.files.fields import Fields
from fmeasure.kernels.grouping import distinct, in_runs

Role = Literal["y_true", "y_pred", "y_score"]


class Entries(NamedTuple):
    """Rows in any order: the number of each one's query, its value, and where it came from."""

    query: Ints
    values: Floats
    place: Callable[[int], str] = str


@dataclass(frozen=True, eq=False)
class Listing(ABC):
    """The first `lengths[0]` rows belong to `queries[0]`, and so on. No document stands twice for a query.

    `values` are relevances, or else scores: the higher comes first. Unless `scored`, they only give an order.
    """

    name: str
    queries: Sequence[Label]
    lengths: Ints
    values: Floats
    scored: bool = field(default=True, kw_only=True)

    def __len__(self) -> int:
        return len(self.queries)

    @property
    def query(self) -> Ints:
        """The number of each row's query."""
        return np.arange(len(self)).repeat(self.lengths)

    @abstractmethod
    def ids(self, rows: Ints) -> list[Any]:
        """The documents in some rows."""

    @abstractmethod
    def mappings(self) -> Sequence[dict[Any, Any]]:
        """The value of each document, for each query."""

    @abstractmethod
    def values_of(self, query: Ints, documents: list[Any]) -> Floats:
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

    dicts: Sequence[dict[Any, Any]]

    @classmethod
    def of(cls, name: str, queries: Sequence[Label], entries: Entries, ids: list[Any]) -> Self:
        """Refuses a document that stands twice for a query."""
        query, values, _ = entries
        lengths, rows = np.bincount(query, minlength=len(queries)), _grouping(query)
        if rows is not None:
            values = values[rows]
        pairs = zip(
            ids if rows is None else map(ids.__getitem__, rows.tolist()), values.tolist(), strict=True
        )
        dicts = [dict(islice(pairs, length)) for length in lengths.tolist()]
        if sum(map(len, dicts)) < len(ids):
            _refuse_repeats(entries, np.arange(len(ids)), ids, queries)
        return cls(name, queries, lengths, values, dicts)

    @cached_property
    def _ids(self) -> list[Any]:
        return list(chain.from_iterable(self.dicts))

    def ids(self, rows: Ints) -> list[Any]:
        if len(rows) < len(self.values) // 500:  # A few rows are not worth a list of all.
            ends = np.cumsum(self.lengths)
            query = np.searchsorted(ends, rows, side="right").tolist()
            listed = {number: list(self.dicts[number]) for number in set(query)}
            return [
                listed[number][at] for number, at in zip(query, (rows - ends[query]).tolist(), strict=True)
            ]
        return list(map(self._ids.__getitem__, rows.tolist()))

    def mappings(self) -> Sequence[dict[Any, Any]]:
        return self.dicts

    def values_of(self, query: Ints, documents: list[Any]) -> Floats:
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
        query, values, _ = entries
        pairs = _pairs(query, hashes)
        ordered = np.sort(pairs)
        if len(twice := ordered[1:][ordered[1:] == ordered[:-1]]):
            near = _perhaps_among(pairs, twice)
            _refuse_repeats(entries, near, documents.take(near).tolist(), queries)
        if (rows := _grouping(query)) is not None:
            values, documents, pairs = values[rows], documents.take(rows), pairs[rows]
        lengths = np.bincount(query, minlength=len(queries))
        return cls(name, queries, lengths, values, documents, pairs)

    def ids(self, rows: Ints) -> list[Any]:
        return self.documents.take(rows).tolist()

    def mappings(self) -> Sequence[dict[Any, Any]]:
        return self._keyed(np.arange(len(self.values))).dicts

    def values_of(self, query: Ints, documents: list[Any]) -> Floats:
        near = _perhaps_among(self.pairs, _pairs(query, Fields.of(documents).hashes()))
        return self._keyed(near).values_of(query, documents)

    def where(self, chosen: Bools) -> "Hashed":
        if chosen.all():
            return self
        lengths, documents = np.bincount(self.query[chosen], minlength=len(self)), self.documents.take(chosen)
        return replace(
            self, lengths=lengths, values=self.values[chosen], documents=documents, pairs=self.pairs[chosen]
        )


def listing_of(
    name: str, queries: Sequence[Label], entries: Entries, ids: list[Any] | Fields, role: Role
) -> Listing:
    """A listing of the rows that have a number."""
    listing: Listing
    if isinstance(ids, Fields):
        listing = Hashed.of(name, queries, entries, ids, ids.hashes())
    else:
        listing = Keyed.of(name, queries, entries, ids)
    return replace(listing, scored=role != "y_pred").where(~np.isnan(listing.values))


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


def _refuse_repeats(entries: Entries, rows: Ints, ids: list[Any], queries: Sequence[Label]) -> None:
    seen: dict[tuple[int, Label], int] = {}
    for row, owner, document in zip(rows.tolist(), entries.query[rows].tolist(), ids, strict=True):
        if (first := seen.setdefault((owner, document), row)) != row:
            raise InputError(
                f"{entries.place(row)}: document {quoted(document)} stands twice for query "
                f"{quoted(queries[owner])}; the first is at {entries.place(first)}.\nKeep one of them."
            )


def _pairs(query: Ints, hashes: Array) -> Array:
    pairs: Array = np.multiply(query, np.uint64(0x9E3779B97F4A7C15), dtype=np.uint64, casting="unsafe")
    pairs += hashes
    return pairs


def _perhaps_among(hashes: Array, known: Array) -> Ints:
    """The rows whose hash is known, and a few more."""
    bits = min(max(len(known), len(hashes) // 64).bit_length() + 7, 26)
    shift, marked = np.uint64(64 - bits), np.zeros(2**bits, dtype=bool)
    marked[(known >> shift).view(np.int64)] = True
    return np.flatnonzero(marked.take((hashes >> shift).view(np.int64)))
