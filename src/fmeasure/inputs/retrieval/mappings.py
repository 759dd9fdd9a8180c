"""Judgements and runs in Python containers: an entry for each query, by its id or by position."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.core.types import Floats, Ints, Label
from fmeasure.inputs.column import Column
from fmeasure.inputs.containers import common_length, is_row, packed, to_numpy
from fmeasure.inputs.encoding import plain_label
from fmeasure.inputs.numbers import read_scores
from fmeasure.inputs.retrieval.checks import are_plain, checked_ids, refuse_bad_values
from fmeasure.inputs.retrieval.listing import Keyed, Listing, Role

_DICTS = {dict, defaultdict}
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
    """Whether entries are lists. If the truth's and the scores' are, position pairs their numbers."""
    entries = run.values()
    return not set(map(type, entries)) <= _DICTS and any(len(entry) for entry in entries if _is_list(entry))


def read_mapping(name: str, data: Mapping[Any, Any], role: Role, *, aligned: bool, lenient: bool) -> Listing:
    """If `aligned`, each entry is a list of numbers. If `lenient`, a row without a number is left out."""
    queries, entries = list(data), list(data.values())
    if not set(map(type, queries)) <= {str, int}:
        queries = list(map(plain_label, queries))
    if not aligned and (ready := _without_conversion(name, queries, entries, role)):
        return ready
    pairs = [_entry(name, *item, role, aligned) for item in data.items()]
    lengths = np.array([len(documents) for documents, _ in pairs], np.int64)
    query, starts = np.arange(len(pairs)).repeat(lengths), np.cumsum(lengths) - lengths
    given = list(chain.from_iterable(documents for documents, _ in pairs))

    def place(row: int) -> str:
        within = given[row] if isinstance(entries[query[row]], Mapping) else row - starts[query[row]]
        return f"{name}[{quoted(queries[query[row]])}][{quoted(within)}]"

    def locate(rows: Ints) -> tuple[int, str]:
        return int(rows[0]), place(int(rows[0]))

    ids = checked_ids(Column(given, "the document", locate=locate))
    noun = "the relevance" if role == "y_true" else "the score"
    column = Column(list(chain.from_iterable(numbers for _, numbers in pairs)), noun, locate=locate)
    column = replace(column, data=_floats(column))
    refuse_bad_values(column, role, lenient)
    listing = Keyed.of(name, queries, query, ids, column.data, place, scored=role != "y_pred")
    return listing.where(listing.values == listing.values)


def _without_conversion(name: str, queries: list[Label], entries: list[Any], role: Role) -> Keyed | None:
    """The usual containers with plain ids and ordinary numbers, or None if any needs a closer look."""
    kinds = set(map(type, entries))
    if kinds <= _DICTS and role != "y_pred" and are_plain(entries):
        dicts = entries
    elif kinds == {list} and role == "y_pred" and are_plain(entries):
        order = (-np.arange(max(map(len, entries)), dtype=np.float64)).tolist()
        dicts = list(map(dict, map(zip, entries, repeat(order))))
    elif kinds <= {list, set} and role == "y_true" and are_plain(entries):
        dicts = list(map(dict.fromkeys, entries, repeat(1)))
    else:
        return None
    values = _ordinary(list(chain.from_iterable(map(dict.values, dicts))))
    lengths = np.fromiter(map(len, entries), np.int64, len(entries))
    if values is None or len(values) < lengths.sum():
        return None
    return Keyed(name, queries, lengths, values, dicts, scored=role != "y_pred")


def _ordinary(numbers: list[Any]) -> Floats | None:
    """Numbers as floats, unless one is missing, is not a number, or may be too large to stay exact."""
    values = packed(numbers, int) if numbers and type(numbers[0]) is int else None
    values = packed(numbers, float) if values is None else values.astype(np.float64)
    fine = values is not None and values.min(initial=0) > -(2**53) and values.max(initial=0) < 2**53
    return values if fine else None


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
    if not _is_list(entry) or (isinstance(entry, Set) if aligned else role == "y_score" and len(entry)):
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
    if (values := _ordinary(column.data)) is not None:
        return values
    if (nested := np.array([is_row(cell) or isinstance(cell, Mapping) for cell in column.data])).any():
        raise column.fault(
            nested, lambda row: f"holds {quoted(column.data[row])}, which is not a number", "Pass one number."
        )
    return read_scores(column, allow_nan=True)[0][:, 0].astype(np.float64)
