"""Rows from a table in memory. Its columns go on as they are, so they are read just as arrays are."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import by_column, common_length, only_column, to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import encode
from fmeasure.arrays.numbers import read_scores
from fmeasure.core.errors import InputError, option
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints
from fmeasure.inputs.names import Header
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tables.assembly import assemble
from fmeasure.tables.lists import read_lists, refuse_lists
from fmeasure.tables.plan import Field, Plan
from fmeasure.tables.planning import make_plan

Containers = Callable[[int], Any]
"""Gives the column at a place."""


def read_frame(data: Any, request: Request, form: Form, settings: Settings) -> Rows:
    """Read a mapping of columns, a list of records, or a pandas, Polars or Arrow table."""
    data = by_column(data)
    names = column_names(data)

    def container(place: int) -> Any:
        return data[names[place]]

    def classes(field: Field) -> tuple[object, ...]:
        return encode(Column(container(field.places[0]), "the truth")).dense()[1]

    plan = make_plan(request, form, settings, [Header("the table", names, from_file=False)], classes)
    return planned_rows(plan, container, request, form, settings)


def column_names(data: Any) -> tuple[object, ...]:
    if isinstance(data, Mapping):
        return tuple(data)
    for names in (
        getattr(data, "column_names", None),
        getattr(data, "columns", None),
        getattr(getattr(data, "dtype", None), "names", None),
    ):
        if names is not None and not isinstance(names, Mapping):
            return tuple(names)
    raise InputError(
        f"data is a {type(data).__name__}, which has no named columns.\n"
        "Pass a path, a dict of columns, or a pandas, Polars, Arrow, DuckDB, Dask or Spark table."
    )


def planned_rows(plan: Plan, container: Containers, request: Request, form: Form, settings: Settings) -> Rows:
    """Every row of the columns that a plan names."""
    columns = {field: field_column(plan, field, container, settings) for field in plan.fields()}
    size = common_length(list(columns.values()))
    notes = _read_lists(columns, form)
    if form == "label" and settings.labels is None and _starts_as_a_list(truth := columns[plan.truth]):
        refuse_lists(replace(truth, data=encode(truth)), option("labels"))
    rows = assemble(replace(plan, notes=plan.notes + notes), request, columns, size)
    if not request.itemize and request.ids is None:
        return rows
    ids = None
    if plan.ids:
        parts = [container(place) for place in plan.ids[0].places]
        if len(parts) > 1:
            parts = [[", ".join(map(str, key)) for key in zip(*map(to_list, parts), strict=True)]]
        ids = Column(parts[0], plan.title(plan.ids[0]))
    return replace(rows, ids=ids, context=partial(_context, plan, container))


def field_column(
    plan: Plan, field: Field, container: Containers, settings: Settings, **origin: Any
) -> Column:
    """A field's container, or a matrix of its containers. `origin` says where the rows came from."""
    parts = [Column(container(p), plan.title(replace(field, places=(p,))), **origin) for p in field.places]
    if len(parts) == 1:
        return parts[0]
    common_length(parts)
    matrix = np.hstack([read_scores(part, allow_nan=settings.missing == "drop")[0] for part in parts])
    return Column(matrix, plan.title(field), plan.classes(field), **origin)


def _starts_as_a_list(column: Column) -> bool:
    data = only_column(column.data)
    first = plain_label(getattr(data, "iat", data)[0]) if hasattr(data, "__getitem__") and len(data) else None
    return isinstance(first, str) and first.startswith(("[", "{"))


def _read_lists(columns: dict[Field, Column], form: Form) -> tuple[str, ...]:
    """Make Python lists of list columns. A frame that was read from CSV holds them as text."""
    written = []
    for field in (field for field in columns if field.kind == "cells"):
        if getattr(columns[field].data, "ndim", 1) == 1:
            cells = to_list(columns[field].data)
            columns[field] = replace(columns[field], data=cells)
            types = set(map(type, cells))
            if any(issubclass(t, str) for t in types) and not any(issubclass(t, list | dict) for t in types):
                written.append(field)
    coded = [replace(columns[field], data=encode(columns[field])) for field in written]
    parsed, notes = read_lists(coded, form, None, None)
    columns.update(zip(written, parsed, strict=True))
    return notes


def _context(plan: Plan, container: Containers, rows: Ints) -> dict[str, list[Any]]:
    def cells(column: Any) -> list[Any]:
        take = getattr(column, "gather", None) or getattr(column, "take", None)
        if take and not hasattr(column, "grad"):
            return list(to_list(take(rows)))
        return [column[row] for row in rows.tolist()]

    return {plan.headers[0].shown(place): cells(container(place)) for place in plan.unused(0)}
