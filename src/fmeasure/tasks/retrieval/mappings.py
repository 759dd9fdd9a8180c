"""Judgements and runs in Python containers: an entry for each query."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import is_row, packed, to_numpy
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Floats, Label
from fmeasure.inputs.keyed import first_at
from fmeasure.tasks.retrieval.checks import are_plain, checked_ids, checked_values
from fmeasure.tasks.retrieval.listing import Entries, Keyed, Listing, Role, listing_of

_DICTS = {dict, defaultdict}
_FORMS = {
    "y_true": "{document: relevance}, or a list of its relevant documents",
    "y_pred": "a list of documents, the best first; scores go in y_score",
    "y_score": "{document: score}; ranked lists go in y_pred",
}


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

    ids = checked_ids(Column(given, "the document", locate=first_at(place)))
    noun = "the relevance" if role == "y_true" else "the score"
    column = Column(list(chain.from_iterable(numbers for _, numbers in pairs)), noun, locate=first_at(place))
    values = checked_values(_numbers(column), role, lenient=lenient)
    return listing_of(name, queries, Entries(query, values, place), ids, role)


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
    if role == "y_pred" and not isinstance(items, Set):  # A set has no order, so its documents all tie.
        return items, range(0, -len(items), -1)
    return items, [1] * len(items)


def _numbers(column: Column) -> Column:
    """A list in the place of a number would otherwise be read as a row of a matrix."""
    if (values := _ordinary(column.data)) is not None:
        return replace(column, data=values)
    if (nested := np.array([is_row(cell) or isinstance(cell, Mapping) for cell in column.data])).any():
        raise column.fault(
            nested, lambda row: f"holds {quoted(column.data[row])}, which is not a number", "Pass one number."
        )
    return column
