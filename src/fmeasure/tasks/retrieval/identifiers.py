"""The ids of queries and documents: spelling them alike, and refusing those that could never match.

Ids match by their spelling, as they do when tables are joined (see `inputs.ids`), so 7, 7.0 and "7" are one
document. A run holds millions of ids, nearly always spelled plainly, so most of this module is about seeing
that quickly.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.types import Bools, Label
from fmeasure.inputs.ids import id_text
from fmeasure.inputs.packed_text import Fields
from fmeasure.tasks.retrieval.listing import DocumentId, Entries, Listing, listing_of


def are_plain(groups: Sequence[Iterable[Label]]) -> bool:
    """Whether some collections of ids hold only Python's integers, or only text that needs no respelling."""
    try:
        # Joining is also the quickest test that every item is text.
        text = "".join(map("".join, groups))  # type: ignore[arg-type]
    except TypeError:
        return set(map(type, chain.from_iterable(groups))) == {int}
    if text.isascii() and not any(map(text.__contains__, ". \t\r\n")):
        return True
    texts = Fields.of(list(chain.from_iterable(groups)))  # type: ignore[arg-type]
    return unicodedata.is_normalized("NFC", text) and not may_need_spelling(texts).any()


def may_need_spelling(ids: Fields) -> Bools:
    """Which ids end in ".0", or start or end with a byte that could belong to a space."""
    data = np.frombuffer(ids.data, np.uint8)
    # As signed bytes, those outside ASCII are less than a space too.
    first, last = ids.initials().view(np.int8), data.take(ids.ends - 1).view(np.int8)
    whole_float = (last == ord("0")) & (data.take(ids.ends - 2) == ord("."))
    return np.asarray(whole_float | (np.minimum(first, last) <= ord(" ")))


def spelled_fields(ids: Fields, chosen: Bools) -> Fields:
    """The same ids, with the chosen ones respelled by `id_text`. A missing one becomes empty."""
    if not chosen.any():
        return ids
    spelled = Fields.of([id_text(text) or "" for text in ids.take(chosen).tolist()])
    starts, ends = ids.starts.astype(np.int64), ids.ends.astype(np.int64)
    starts[chosen], ends[chosen] = spelled.starts + len(ids.data), spelled.ends + len(ids.data)
    return Fields(ids.data + spelled.data, starts, ends)


def checked_ids(column: Column) -> list[DocumentId]:
    """A list of ids as plain values: all integers, all tuples, or else all spelled as text."""
    ids: list[Label] = column.data
    if are_plain([ids]):
        return ids
    ids = [id_text(value) if isinstance(value, str) else value for value in map(plain_label, ids)]
    if (bad := np.array([not _is_id(value) for value in ids])).any():
        fix = f"An id is text or a whole number. Scores are passed as {option('y_score')}."
        raise column.fault(
            bad,
            lambda row: "is missing" if ids[row] is None else f"is {quoted(ids[row])}, which is no id",
            fix,
        )
    if set(map(type, ids)) == {int, str}:
        return list(map(str, ids))
    if (bad := np.array([type(value) is not type(ids[0]) for value in ids])).any():
        fix = "Convert all ids to one type."
        raise column.fault(bad, lambda row: f"is {_typed(ids[row])}, but the first is {_typed(ids[0])}", fix)
    return ids


def _is_id(value: Label) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_id, value))
    return value is not None and not (isinstance(value, float | bool) or value.__hash__ is None)


def matched(truth: Listing, runs: Sequence[Listing]) -> tuple[Listing, list[Listing]]:
    """The judgements and the runs with ids that compare equal wherever their spellings do.

    Refuses a run whose ids cannot be those of the judgements, since it would score 0 without a word.
    """
    runs = [_with_queries_of(truth, run) for run in runs]
    sides = [truth, *runs]
    filled = [(side, first) for side in sides if (first := _first_document(side)) is not None]
    for side, first in filled[1:]:
        if type(first) is not type(filled[0][1]) and not (_is_numbered(side) and _is_numbered(filled[0][0])):
            raise InputError(
                f"{filled[0][0].name} has documents such as {_typed(filled[0][1])}, but {side.name} has "
                f"{_typed(first)}, so none would match.\nGive the ids one type and spelling in both."
            )
    if len({type(first) for _, first in filled}) > 1:
        truth, *runs = (_as_text(side) if type(_first_document(side)) is int else side for side in sides)
    return truth, runs


def _with_queries_of(truth: Listing, run: Listing) -> Listing:
    """The run with its queries of the types that they have in the judgements."""
    if run.queries == truth.queries:
        return run
    judged, answered = set(truth.queries), set(run.queries)
    if (unjudged := answered - judged) and (unanswered := judged - answered):
        near = {_loose(query): query for query in truth.queries if query in unanswered}
        twins = {query: near[_loose(query)] for query in unjudged if _loose(query) in near}
        for query in filter(twins.__contains__, run.queries):
            if id_text(query) != id_text(twins[query]):
                raise InputError(
                    f"{truth.name} has query {_typed(twins[query])}, but {run.name} has {_typed(query)}, "
                    "which does not match it.\nGive the ids one spelling in both."
                )
        run = replace(run, queries=[twins.get(query, query) for query in run.queries])
    if judged.isdisjoint(run.queries):
        raise InputError(
            f"{run.name} shares no query with {truth.name}: it has {_some(run.queries)}, and the judged ones "
            f"are {_some(truth.queries)}.\nPass the judgements that belong to this run."
        )
    return run


def _first_document(listing: Listing) -> Label:
    return plain_label(listing.ids(np.zeros(1, np.int64))[0]) if len(listing.values) else None


def _is_numbered(listing: Listing) -> bool:
    """Whether some documents are spelled as integers are, and none is a number with leading zeros."""
    if not isinstance(first := _first_document(listing), str):
        return type(first) is int
    numbers = list(filter(str.isdigit, listing.ids(np.arange(len(listing.values)))))
    return bool(numbers) and not any(number[0] == "0" and number != "0" for number in numbers)


def _as_text(listing: Listing) -> Listing:
    documents: list[Label] = list(map(str, listing.ids(np.arange(len(listing.values)))))
    entries = Entries(listing.query, listing.values)
    return listing_of(listing.name, listing.queries, entries, documents, scored=listing.scored)


def _typed(value: Label) -> str:
    return f"{quoted(value)} ({type(value).__name__})"


def _some(queries: Sequence[Label]) -> str:
    return listed(queries, most=3) or "none"


def _loose(query: Label) -> str:
    """051 and 51 are one topic to a person, as are Q1 and q1."""
    return (id_text(query) or "").strip("\"'").casefold().lstrip("0")
