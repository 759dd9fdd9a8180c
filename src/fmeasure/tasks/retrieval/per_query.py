"""Groups, clusters, weights and counts, which in retrieval belong to whole queries."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.types import Label
from fmeasure.inputs.keyed import has_columns
from fmeasure.inputs.rows import Request
from fmeasure.tasks.retrieval.long_tables import LongTable

_NUMERIC = ("sample_weight", "count")


def with_columns_read(request: Request, tables: Sequence[LongTable], queries: Sequence[Label]) -> Request:
    """The request with a mapping from each query in the place of each column's name."""

    def read(given: Any, keyword: str) -> Any:
        return _named(given, keyword, tables, queries) if isinstance(given, str) else given

    by = request.by
    if isinstance(by, str):
        by = {by: read(by, "by")}
    elif isinstance(by, list | tuple) and by and all(_is_name(name, tables) for name in by):
        by = {name: read(name, "by") for name in by}
    elif isinstance(by, Mapping) and has_columns(by):
        by = {name: read(given, "by") for name, given in by.items()}
    others = {
        keyword: read(getattr(request, keyword), keyword) for keyword in (*_NUMERIC, "cluster", "strata")
    }
    return replace(request, by=by, **others)


def _is_name(item: object, tables: Sequence[LongTable]) -> bool:
    """Without a table, a list of texts is the group of each query."""
    return isinstance(item, str) and (bool(tables) or item == "query")


def _named(
    name: str, keyword: str, tables: Sequence[LongTable], queries: Sequence[Label]
) -> Mapping[Label, Any]:
    for table in tables:
        if (place := table.header.find(name)) not in (None, table.query_place):
            return table.per_query(place, numeric=keyword in _NUMERIC)
        if place is not None:
            name = "query"
            break
    if name == "query" and keyword not in _NUMERIC:
        return dict(zip(queries, queries, strict=True))
    if tables:
        tables[0].header.require(name, keyword)
    raise InputError(
        f"{option(keyword)} is {quoted(name)}, but this input has no such column.\nPass "
        f"{option('by', 'query')} for the figures of each query; for anything else, a table with that "
        "column or, in Python, a mapping from each query to its value."
    )
