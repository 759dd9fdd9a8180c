"""Judgements and runs in Python containers, with an entry for each query.

The entries stand in a mapping from query ids, or in a list. An entry is one of the forms of `hits`, or a list
of numbers whose positions serve as the documents.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import common_length, family, is_row, joined, packed
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.types import Floats, Label
from fmeasure.inputs.ids import refuse_repeated
from fmeasure.inputs.per_row import first_at, refuse_shuffled
from fmeasure.inputs.rows import Request
from fmeasure.tasks.retrieval.hits import (
    PADDING,
    Hits,
    Reading,
    is_list,
    items_of,
    may_be_joined,
    names_documents,
    read_hits,
    refuse_other_order,
    rise_throughout,
    rising_scores,
    with_scores,
)
from fmeasure.tasks.retrieval.identifiers import are_plain, checked_ids
from fmeasure.tasks.retrieval.listing import Entries, Keyed, Listing, Side, checked_values, listing_of

_DICTS = {dict, defaultdict}


def is_aligned(run: Mapping[Label, Container]) -> bool:
    """Whether entries are lists of bare numbers. If the scores' are, position pairs them with the truth's."""
    entries = run.values()
    if set(map(type, entries)) <= _DICTS:
        return False
    return any(len(entry) and not names_documents(entry) for entry in entries if is_list(entry))


def side_of(run: Mapping[Label, Container], reading: Reading) -> Side:
    """Whether a run that came without a word holds scores or ranked lists. Its first hits tell."""
    for entry in run.values():
        if isinstance(entry, Mapping) and entry:
            return "y_score"
        if is_list(entry) and not isinstance(entry, Set) and len(entry):
            bare = read_hits("The first list", entry, "y_pred", reading).numbers is None
            return "y_pred" if bare else "y_score"
    return "y_pred"


def paired_with_scores(name: str, ids: Container, scores: Container) -> dict[Label, Container]:
    """A run of `(id, score)` pairs, from lists of ids and lists of their scores."""
    if not (isinstance(ids, Mapping) and isinstance(scores, Mapping)):
        raise InputError(
            f"Pass {option('y_score')} or {option('y_pred')}, not both: each is a whole ranking."
        )
    queries = {**ids, **scores}
    return {key: with_scores(f"{name}[{quoted(key)}]", ids.get(key), scores.get(key)) for key in queries}


def read_mapping(
    name: str, data: Mapping[Label, Container], side: Side, reading: Reading, *, aligned: bool = False
) -> Listing:
    """Read a mapping from query ids. If `aligned`, each entry is a list of numbers."""
    queries, entries = list(data), list(data.values())
    if reading.lenient:
        entries = [[] if entry is None else entry for entry in entries]
    if not are_plain([queries]):
        keys = Column(queries, "the query", locate=first_at(lambda row: f"{name}, key {row}"))
        refuse_repeated(keys, "Give each query one entry.")
        queries = checked_ids(keys)
    if aligned:
        hits = [_by_position(name, *item) for item in zip(queries, entries, strict=True)]
        return _listing(name, queries, entries, hits, side, reading, aligned=True)
    if side == "y_score" and reading.ranks_as_scores and not any(map(_starts_with_pair, entries)):
        side = side_of(data, reading)
    lone = zip(queries, entries, strict=True) if side == "y_true" and str in map(type, entries) else ()
    doubtful = {query: entry for query, entry in lone if may_be_joined(entry)}
    listing: Listing | None = _without_conversion(name, queries, entries, side)
    if listing is None:
        places = (f"{name}[{quoted(query)}]" for query in queries)
        hits = list(map(read_hits, places, entries, repeat(side), repeat(reading)))
        listing = _listing(name, queries, entries, hits, side, reading)
    if side == "y_score" and rise_throughout(listing.lengths, listing.values):
        raise rising_scores(name, "give each query a list of its ids")
    return replace(listing, doubtful=doubtful)


def _starts_with_pair(entry: Container) -> bool:
    return is_list(entry) and isinstance(next(iter(entry), None), tuple | list)


def _listing(
    name: str,
    queries: list[Label],
    entries: list[Container],
    hits: list[Hits],
    side: Side,
    reading: Reading,
    *,
    aligned: bool = False,
) -> Listing:
    """Check the ids and numbers of every query's hits."""
    lengths = np.array([len(documents) for documents, _ in hits], np.int64)
    query, starts = np.arange(len(hits)).repeat(lengths), np.cumsum(lengths) - lengths
    given = list(chain.from_iterable(documents for documents, _ in hits))

    def place(row: int) -> str:
        within = given[row] if isinstance(entries[query[row]], Mapping) else row - starts[query[row]]
        return f"{name}[{quoted(queries[query[row]])}][{quoted(within)}]"

    ids = checked_ids(Column(given, "the document", locate=first_at(place)))
    numbers = chain.from_iterable([1] * len(own) if numbers is None else numbers for own, numbers in hits)
    noun = "the relevance" if side == "y_true" else "the score"
    column = _numbers(Column(list(numbers), noun, locate=first_at(place)))
    values = checked_values(column, side, lenient=reading.lenient or side == "y_pred")
    if side != "y_true":
        # A mapping or a set has no order, and in a list of bare numbers the order is not the model's.
        ordered = [not isinstance(entry, Mapping | Set) and not aligned for entry in entries]
        listed = np.array(ordered, bool)[query]
        refuse_other_order(name, query[listed], values[listed], side, reading)
        if side == "y_pred":
            values = np.where(listed, starts[query] - np.arange(len(query)), values)
    # Judgements may repeat only what cannot disagree, nor be a row of 0/1 flags.
    harmless = side != "y_true" or bool(ids and isinstance(ids[0], str) and (values == 1).all())
    rows = Entries(query, values, place, reading.keep_first and harmless)
    return listing_of(name, queries, rows, ids, scored=side != "y_pred")


def _by_position(name: str, query: Label, entry: Container) -> Hits:
    if not is_list(entry) or isinstance(entry, Set):
        what = "a mapping" if isinstance(entry, Mapping) else quoted(entry)
        raise InputError(
            f"{name}[{quoted(query)}] is {what}.\n"
            "Give each query a list of numbers, as y_score has no document ids."
        )
    return Hits(range(len(entry)), items_of(entry))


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
    if dicts is not entries and any(map(dict.__contains__, dicts, repeat(PADDING))):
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
    """Lists as mappings from `ids` or from positions.

    If `flat`, a list of numbers is a single query, unless the scores name documents: it then holds gold ids.
    """
    flat = flat and not any(map(names_documents, _query_entries(sides[-1], flat=False)))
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
        if relevances is None or scores is None:
            continue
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
