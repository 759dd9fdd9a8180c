"""Judgements and runs in Python containers, with an entry for each query.

The entries stand in a mapping from query ids, or in a list. An entry is `{document: number}`, a list of
documents, or a list of numbers whose positions serve as the documents.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import common_length, family, is_row, joined, packed, to_numpy
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.core.types import Floats, Label
from fmeasure.inputs.ids import refuse_repeated
from fmeasure.inputs.per_row import first_at, refuse_shuffled
from fmeasure.inputs.rows import Request
from fmeasure.tasks.retrieval.identifiers import are_plain, checked_ids
from fmeasure.tasks.retrieval.listing import Entries, Keyed, Listing, Side, checked_values, listing_of

_DICTS = {dict, defaultdict}
_FORMS = {
    "y_true": "{document: relevance}, or a list of its relevant documents",
    "y_pred": "a list of documents, the best first; scores go in y_score",
    "y_score": "{document: score}; ranked lists go in y_pred",
}


def is_aligned(run: Mapping[Label, Container]) -> bool:
    """Whether entries are lists. If the truth's and the scores' are, position pairs their numbers."""
    entries = run.values()
    return not set(map(type, entries)) <= _DICTS and any(len(entry) for entry in entries if _is_list(entry))


def with_empty_entries(side: Column) -> Column:
    """A mapping with an empty entry for each query whose entry is None. Other data stays as it is."""
    if not isinstance(side.data, Mapping):
        return side
    return replace(side, data={query: [] if entry is None else entry for query, entry in side.data.items()})


def read_mapping(
    name: str, data: Mapping[Label, Container], side: Side, *, aligned: bool, lenient: bool
) -> Listing:
    """Read a mapping from query ids.

    If `aligned`, each entry is a list of numbers. If `lenient`, a document without a number is left out.
    """
    queries, entries = list(data), list(data.values())
    if not are_plain([queries]):
        keys = Column(queries, "the query", locate=first_at(lambda row: f"{name}, key {row}"))
        refuse_repeated(keys, "Give each query one entry.")
        queries = checked_ids(keys)
    if not aligned and (ready := _without_conversion(name, queries, entries, side)):
        return ready
    pairs = [_entry(name, *item, side, aligned) for item in data.items()]
    lengths = np.array([len(documents) for documents, _ in pairs], np.int64)
    query, starts = np.arange(len(pairs)).repeat(lengths), np.cumsum(lengths) - lengths
    given = list(chain.from_iterable(documents for documents, _ in pairs))

    def place(row: int) -> str:
        within = given[row] if isinstance(entries[query[row]], Mapping) else row - starts[query[row]]
        return f"{name}[{quoted(queries[query[row]])}][{quoted(within)}]"

    ids = checked_ids(Column(given, "the document", locate=first_at(place)))
    noun = "the relevance" if side == "y_true" else "the score"
    column = Column(list(chain.from_iterable(numbers for _, numbers in pairs)), noun, locate=first_at(place))
    values = checked_values(_numbers(column), side, lenient=lenient)
    return listing_of(name, queries, Entries(query, values, place), ids, scored=side != "y_pred")


def _without_conversion(
    name: str, queries: list[Label], entries: list[Container], side: Side
) -> Keyed | None:
    """The fast path, which keeps the user's dicts. None if an entry, id or number needs a closer look."""
    kinds = set(map(type, entries))
    if kinds <= _DICTS and side != "y_pred" and are_plain(entries):
        dicts = entries
    elif kinds == {list} and side == "y_pred" and are_plain(entries):
        order = (-np.arange(max(map(len, entries)), dtype=np.float64)).tolist()
        dicts = list(map(dict, map(zip, entries, repeat(order))))
    elif kinds <= {list, set} and side == "y_true" and are_plain(entries):
        dicts = list(map(dict.fromkeys, entries, repeat(1)))
    else:
        return None
    values = _ordinary(joined(map(dict.values, dicts)))
    lengths = np.fromiter(map(len, entries), np.int64, len(entries))
    if values is None or len(values) < lengths.sum():
        return None
    return Keyed(name, queries, lengths, values, dicts, scored=side != "y_pred")


def _ordinary(numbers: list[Container]) -> Floats | None:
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
    name: str, query: Label, entry: Container, side: Side, aligned: bool
) -> tuple[Collection[Container], Collection[Container]]:
    """One query's documents, and their numbers."""
    if isinstance(entry, Mapping) and not aligned and (side != "y_pred" or not entry):
        return entry.keys(), entry.values()
    if not _is_list(entry) or (isinstance(entry, Set) if aligned else side == "y_score" and len(entry)):
        what = "a mapping" if isinstance(entry, Mapping) else quoted(entry)
        form = "a list of numbers, as y_score has no document ids" if aligned else _FORMS[side]
        raise InputError(f"{name}[{quoted(query)}] is {what}.\nGive each query {form}.")
    items = entry if isinstance(entry, Sequence | Set) else to_numpy(entry).tolist()
    if aligned:
        return range(len(items)), items
    if side == "y_pred" and not isinstance(items, Set):  # A set has no order, so its documents all tie.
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


def keyed_by_position(sides: Sequence[Column], request: Request, *, flat: bool) -> list[Column]:
    """Lists as mappings from `ids` or from positions. If `flat`, a list of numbers is a single query."""
    listed = [replace(side, data=_query_entries(side, flat=flat)) for side in sides]
    ids = request.ids if request.names_ids else None
    size = common_length(listed if ids is None else [*listed, Column(ids, "ids")])
    _refuse_other_indexes(sides)
    if len(sides[0].data) == size:
        refuse_shuffled(sides[0], request)
    queries = range(size) if ids is None else _distinct_ids(ids)
    return [replace(side, data=dict(zip(queries, side.data, strict=True))) for side in listed]


def refuse_misaligned(truth: Mapping[Label, Container], run: Mapping[Label, Container], name: str) -> None:
    """Without document ids, a query needs a score for each relevance, in the same order."""
    for query in filter(truth.__contains__, run):
        relevances, scores = truth[query], run[query]
        if len(scores) not in (0, len(relevances)):
            raise InputError(
                f"For query {quoted(query)}, y_true has {counted(len(relevances), 'value')} but {name} has "
                f"{len(scores):,}.\nPass a relevance and a score for each document, in the same order."
            )
        if family(scores) == "pandas":
            key = f"[{quoted(query)}]"
            _refuse_other_indexes([Column(relevances, "y_true" + key), Column(scores, name + key)])


def _query_entries(side: Column, *, flat: bool) -> list[Container]:
    common_length([side])
    entries = side.data.to_pylist() if hasattr(side.data, "to_pylist") else list(side.data)
    first = next((entry for entry in entries if entry is not None), None)
    single = flat and entries and not (is_row(first) or isinstance(first, Mapping))
    return [side.data] if single else entries


def _distinct_ids(given: Container) -> list[Label]:
    refuse_repeated(Column(given, "ids"))
    return checked_ids(Column(encode(Column(given, "ids")).tolist(), "ids"))


def _refuse_other_indexes(sides: Sequence[Column]) -> None:
    """Series that are keyed by query or document must not be paired by position."""
    indexed = [side for side in sides if family(side.data) == "pandas" and hasattr(side.data, "iloc")]
    for side in indexed[1:]:
        if len(side.data) == len(indexed[0].data) and not side.data.index.equals(indexed[0].data.index):
            raise InputError(
                f"The indexes of {indexed[0].name} and {side.name} differ.\nPass mappings (.to_dict()) to "
                "pair them by key, or lists to pair them by position."
            )
