"""Refusing ids and numbers that would silently score 0."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.numbers import read_scores
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.types import Floats, Label
from fmeasure.tasks.retrieval.listing import Listing, Role


def are_plain(groups: Sequence[Iterable[Any]]) -> bool:
    """Whether some collections of ids hold only text, or only Python's integers."""
    try:
        deque(map("".join, groups), 0)  # The quickest test of every item's type.
    except TypeError:
        return set(map(type, chain.from_iterable(groups))) == {int}
    return True


def checked_ids(column: Column) -> list[Any]:
    """A list of ids as plain values of one type."""
    ids: list[Any] = column.data
    if are_plain([ids]):
        return ids
    ids = list(map(plain_label, ids))
    if (bad := np.array([not _is_id(value) for value in ids])).any():
        fix = f"An id is text or a whole number. Scores are passed as {option('y_score')}."
        raise column.fault(
            bad,
            lambda row: "is missing" if ids[row] is None else f"is {quoted(ids[row])}, which is no id",
            fix,
        )
    if (bad := np.array([type(value) is not type(ids[0]) for value in ids])).any():
        fix = "Convert all ids to one type."
        raise column.fault(bad, lambda row: f"is {_typed(ids[row])}, but the first is {_typed(ids[0])}", fix)
    return ids


def _is_id(value: Label) -> bool:
    return (
        all(map(_is_id, value))
        if isinstance(value, tuple)
        else value is not None and not (isinstance(value, float | bool) or value.__hash__ is None)
    )


def _typed(value: Label) -> str:
    return f"{quoted(value)} ({type(value).__name__})"


def floats(column: Column) -> Floats:
    """One number for each row, or NaN."""
    numbers = read_scores(column, allow_nan=True)[0]
    if numbers.shape[1] != 1:
        raise InputError(f"{column.name} holds lists. Pass a row for each query and document.")
    return numbers[:, 0].astype(np.float64)


def checked_values(column: Column, role: Role, *, lenient: bool) -> Floats:
    """Refuses an infinite relevance and, unless `lenient`, a row without a number."""
    values = floats(column)
    if not lenient and (bad := np.isnan(values)).any():
        meaning = "not judged" if role == "y_true" else "not retrieved"
        fix = f"Fix those rows, or pass {option('missing', 'miss')} to take their documents as {meaning}."
        raise column.fault(bad, lambda row: "is missing or NaN", fix)
    if role == "y_true" and (bad := np.isinf(values)).any():
        raise column.fault(bad, lambda row: f"is {values[row]}", "A relevance is a finite number.")
    return values


def refuse_mismatch(truth: Listing, run: Listing) -> None:
    """Refuse a run whose ids cannot be those of the judgements, or are so only in another spelling."""
    judged, answered = set(truth.queries), set(run.queries)
    if (unjudged := answered - judged) and (unanswered := judged - answered):
        spellings = {_loose(query): query for query in truth.queries if query in unanswered}
        for query in run.queries:
            if query in unjudged and _loose(query) in spellings:
                raise InputError(
                    f"{truth.name} has query {_typed(spellings[_loose(query)])}, but {run.name} has "
                    f"{_typed(query)}, which does not match it.\nGive the ids one type and spelling in both."
                )
    if judged.isdisjoint(answered):
        raise InputError(
            f"{run.name} shares no query with {truth.name}: it has {_some(run.queries)}, and the judged ones "
            f"are {_some(truth.queries)}.\nPass the judgements that belong to this run."
        )
    if len(truth.values) and len(run.values):
        first, other = (plain_label(side.ids(np.zeros(1, np.int64))[0]) for side in (truth, run))
        if type(first) is not type(other):
            raise InputError(
                f"{truth.name} has documents such as {_typed(first)}, but {run.name} has {_typed(other)}, "
                "so none would match.\nConvert all ids to one type."
            )


def _some(queries: Sequence[Label]) -> str:
    return listed(queries, most=3) or "none"


def _loose(query: Label) -> str:
    """051, "51" and 51.0 are all one topic to a person, as are Q1 and q1."""
    text = str(query).strip().strip("\"'").casefold()
    return text.lstrip("0").removesuffix(".0")
