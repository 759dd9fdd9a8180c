"""Queries, or their documents, that come in lists and so are paired by position."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import common_length, family, is_row
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.tasks.retrieval.checks import checked_ids


def keyed_by_position(sides: Sequence[Column], ids: Any, *, flat: bool) -> list[Column]:
    """Lists as mappings from `ids` or from positions. If `flat`, a list of numbers is a single query."""
    listed = [replace(side, data=_entries(side, flat=flat)) for side in sides]
    size = common_length(listed if ids is None else [*listed, Column(ids, "ids")])
    _refuse_other_indexes(sides)
    queries = range(size) if ids is None else _distinct_ids(ids)
    return [replace(side, data=dict(zip(queries, side.data, strict=True))) for side in listed]


def refuse_misaligned(truth: Mapping[Any, Any], run: Mapping[Any, Any], name: str) -> None:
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


def _entries(side: Column, *, flat: bool) -> list[Any]:
    common_length([side])
    entries = side.data.to_pylist() if hasattr(side.data, "to_pylist") else list(side.data)
    single = flat and entries and not (is_row(entries[0]) or isinstance(entries[0], Mapping))
    return [side.data] if single else entries


def _distinct_ids(given: Any) -> list[Any]:
    ids = checked_ids(Column(encode(Column(given, "ids")).tolist(), "ids"))
    if len(set(ids)) < len(ids):
        raise InputError(
            f"ids holds {quoted(Counter(ids).most_common(1)[0][0])} twice. Name each query once."
        )
    return ids


def _refuse_other_indexes(sides: Sequence[Column]) -> None:
    """Series that are keyed by query or document must not be paired by position."""
    indexed = [side for side in sides if family(side.data) == "pandas" and hasattr(side.data, "iloc")]
    for side in indexed[1:]:
        if len(side.data) == len(indexed[0].data) and not side.data.index.equals(indexed[0].data.index):
            raise InputError(
                f"The indexes of {indexed[0].name} and {side.name} differ.\nPass mappings (.to_dict()) to "
                "pair them by key, or lists to pair them by position."
            )
