"""Judgements and runs in Python containers: an entry for each query, by its id or by position."""

import struct
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.core.types import Floats, Ints, Label
from fmeasure.inputs.column import Column
from fmeasure.inputs.containers import common_length, is_row, to_numpy
from fmeasure.inputs.encoding import plain_label
from fmeasure.inputs.numbers import read_scores
from fmeasure.inputs.retrieval.checks import checked_ids, checked_values
from fmeasure.inputs.retrieval.listing import Listing, Role

_FORMS = {
    "y_true": "{document: relevance}, or a list of its relevant documents",
    "y_pred": "a list of documents, the best first; scores go in y_score",
    "y_score": "{document: score}; ranked lists go in y_pred",
}


def by_query(column: Column, *, flat: bool) -> Mapping[Any, Any]:
    """Any accepted container as a mapping from queries. If `flat`, a list of numbers is a single query."""
    data = column.data
    if isinstance(data, Mapping):
        return data
    common_length([column])
    entries = data.to_pylist() if hasattr(data, "to_pylist") else list(data)
    if flat and entries and not (is_row(entries[0]) or isinstance(entries[0], Mapping)):
        return {0: data}
    return dict(enumerate(entries))


def is_aligned(run: Mapping[Any, Any]) -> bool:
    """Whether scores come without document ids, so that position pairs each with a relevance."""
    return any(len(entry) for entry in run.values() if _is_list(entry))


def read_mapping(name: str, data: Mapping[Any, Any], role: Role, *, aligned: bool, lenient: bool) -> Listing:
    """If `aligned`, each entry is a list of numbers. If `lenient`, a row without a number is left out."""
    queries, entries = list(data), list(data.values())
    if not set(map(type, queries)) <= {str, int}:
        queries = list(map(plain_label, queries))
    keyed = role != "y_pred" and not aligned and set(map(type, entries)) <= {dict}
    numbers: Sequence[Collection[Any]]
    if keyed:
        documents, numbers = entries, list(map(dict.values, entries))
    else:
        pairs = [_entry(name, *item, role, aligned) for item in data.items()]
        documents, numbers = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    lengths = np.fromiter(map(len, documents), np.int64, len(documents))
    ids = list(chain.from_iterable(documents))

    def place(row: int) -> str:
        ends = np.cumsum(lengths)
        query = int(np.searchsorted(ends, row, side="right"))
        within = ids[row] if isinstance(entries[query], Mapping) else row - ends[query] + lengths[query]
        return f"{name}[{quoted(queries[query])}][{quoted(within)}]"

    def locate(rows: Ints) -> tuple[int, str]:
        return int(rows[0]), place(int(rows[0]))

    ids = checked_ids(Column(ids, "the document", locate=locate))
    noun = "the relevance" if role == "y_true" else "the score"
    column = Column(list(chain.from_iterable(numbers)), noun, locate=locate)
    listing = Listing(name, queries, lengths, ids, _floats(column), scored=role != "y_pred")
    if not (keyed or aligned):
        listing.refuse_repeats(listing.query, place)
    return listing.where(checked_values(replace(column, data=listing.values), role == "y_true", lenient))


def refuse_misaligned(truth: Mapping[Any, Any], run: Mapping[Any, Any], name: str) -> None:
    """Without document ids, a query needs as many scores as relevances."""
    for query in filter(truth.__contains__, run):
        if len(run[query]) not in (0, len(truth[query])):
            raise InputError(
                f"For query {quoted(query)}, y_true has {counted(len(truth[query]), 'value')} but {name} has "
                f"{len(run[query]):,}.\nPass a relevance and a score for each document, in the same order."
            )


def _is_list(entry: object) -> bool:
    return (
        type(entry) is not dict
        and hasattr(entry, "__len__")
        and not (isinstance(entry, str | bytes | Mapping) or getattr(entry, "ndim", 1) != 1)
    )


def _entry(
    name: str, query: Label, entry: Any, role: Role, aligned: bool
) -> tuple[Collection[Any], Collection[Any]]:
    """One query's documents, and their numbers."""
    if isinstance(entry, Mapping) and not aligned and (role != "y_pred" or not entry):
        return entry.keys(), entry.values()
    if not _is_list(entry) or (aligned and isinstance(entry, Set)):
        what = "a mapping" if isinstance(entry, Mapping) else quoted(entry)
        form = "a list of numbers, as y_score has no document ids" if aligned else _FORMS[role]
        raise InputError(f"{name}[{quoted(query)}] is {what}.\nGive each query {form}.")
    items = entry if isinstance(entry, Sequence | Set) else to_numpy(entry).tolist()
    if aligned:
        return range(len(items)), items
    # A set has no order, so its documents all tie.
    return items, range(0, -len(items), -1) if role == "y_pred" and not isinstance(items, Set) else [1] * len(
        items
    )


def _floats(column: Column) -> Floats:
    try:
        # Twice as fast as NumPy, and it does not take text for a number.
        values = np.frombuffer(struct.pack(f"{len(column.data)}d", *column.data))
        if not (np.abs(values) >= 2**53).any():
            return values
    except (struct.error, OverflowError, TypeError, ValueError):
        pass
    if (nested := np.array([is_row(cell) or isinstance(cell, Mapping) for cell in column.data])).any():
        raise column.fault(
            nested, lambda row: f"holds {quoted(column.data[row])}, which is not a number", "Pass one number."
        )
    return read_scores(column, allow_nan=True)[0][:, 0].astype(np.float64)
