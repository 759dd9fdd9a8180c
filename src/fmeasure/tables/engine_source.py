"""Rows from a lazy table: its own engine counts, and only the distinct rows come back."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import to_list
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, listed
from fmeasure.core.limits import MAX_CLASSES
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array
from fmeasure.inputs.ids import keep_once
from fmeasure.inputs.names import Header
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tables import grouping as limits
from fmeasure.tables.assembly import assemble, can_group, can_round
from fmeasure.tables.frame_source import field_column, planned_rows
from fmeasure.tables.grouping import Frame, Grouping
from fmeasure.tables.plan import Field, Plan
from fmeasure.tables.planning import make_plan

MAX_DISTINCT_ROWS = 50_000_000
"""The most grouped rows that may come back from an engine."""


def read_engine(data: Any, name: str, request: Request, form: Form, settings: Settings) -> Rows:
    """Read a DuckDB relation, a Polars LazyFrame, or a Dask or Spark DataFrame."""
    frame = nw.from_native(data)
    names = tuple(frame.collect_schema())
    aliases = [f"c{place}" for place in range(len(names))]
    if frame.implementation.is_spark_like():  # Spark would take a.b for a field of the column a.
        frame = nw.from_native(data.toDF(*aliases))
    else:
        frame = frame.rename(dict(zip(names, aliases, strict=True)))
    schema = frame.collect_schema()

    def classes(field: Field) -> tuple[object, ...]:
        found = collect(frame.select(label=nw.col(aliases[field.places[0]])).unique().head(MAX_CLASSES))
        return encode(Column(found["label"], "the truth")).dense()[1]

    plan = make_plan(request, form, settings, [Header(name, names, from_file=False)], classes)
    places = sorted({place for field in plan.fields() for place in field.places})
    if not can_group(plan, request) or any(schema[aliases[place]].is_nested() for place in places):
        wanted = range(len(names)) if request.itemize else places
        found = collect(frame.select(aliases[place] for place in wanted))
        return planned_rows(plan, lambda place: found[f"c{place}"], request, form, settings)
    if plan.ids and request.ids is not None:
        _refuse_repeated_ids(frame, plan)
    for field in plan.named.values():
        kind = schema[aliases[field.places[0]]]
        if field.kind == "number" and not (kind.is_numeric() or kind == nw.Boolean):
            raise InputError(
                f"In {name}, {plan.title(field)} is of type {kind}, not a number.\nCast it to numbers."
            )
    frame = frame.select(aliases[place] for place in places)
    return _grouped_rows(frame, plan, request, settings)


def _refuse_repeated_ids(frame: Frame, plan: Plan) -> None:
    ids = [f"c{place}" for place in plan.ids[0].places]
    repeated = frame.group_by(ids).agg(nw.len().alias("rows")).filter(nw.col("rows") > 1)
    found = {name: to_list(column) for name, column in collect(repeated.head(1)).items()}
    if found["rows"]:
        raise InputError(
            f"In {plan.headers[0].name}, {plan.title(plan.ids[0])} repeats "
            f"{listed(found[name][0] for name in ids)}.\n{keep_once()}"
        )


def _grouped_rows(frame: Frame, plan: Plan, request: Request, settings: Settings) -> Rows:
    name = plan.headers[0].name
    grouping = Grouping.of(plan, {field: [f"c{place}" for place in field.places] for field in plan.fields()})
    if can_round(plan) and frame.collect_schema()[score := f"c{plan.scores[0].places[0]}"].is_numeric():
        grouping = grouping.within_limits(frame, score, settings, lambda part: _reals(collect(part), "v"))
    width = sum(len(field.places) for field in plan.scores)
    most = min(MAX_DISTINCT_ROWS, limits.MAX_HELD_SCORES // max(width, 1))
    found = collect(grouping.apply(frame).head(most + 1), grouping.order)
    repeats = np.asarray(found["rows"], dtype=np.int64)
    if not len(repeats):
        raise InputError(f"There is nothing to score: {name} has no rows.")
    if len(repeats) > most:
        raise InputError(
            f"In {name}, the columns used have more than the limit of {most:,} distinct rows.\n"
            "Check that no label is an id or a score, leave out clusters or groups, or score a sample."
        )
    if grouping.bits:
        found[grouping.score] = grouping.finish(_reals(found, grouping.score))
    # An engine's rows have no order, so a message can say how many are bad, but not where.
    origin: dict[str, Any] = {"locate": lambda rows: (int(rows[0]), name), "repeats": repeats}
    columns = {
        field: field_column(plan, field, lambda place: found[f"c{place}"], settings, **origin)
        for field in plan.fields()
        if field.kind != "number"
    }
    units = grouping.units(
        plan, partial(_reals, found), lambda f, values: Column(values, plan.title(f), **origin)
    )
    return assemble(plan, request, columns, len(repeats), units, rounded=grouping.bits)


def collect(frame: Frame, order: list[str] | None = None) -> dict[str, Any]:
    """Run a query, and give its columns in the engine's own containers."""
    if frame.implementation.is_duckdb():
        return dict((frame.sort(order) if order else frame).to_native().fetchnumpy())
    table = frame.collect(engine="streaming") if frame.implementation.is_polars() else frame.collect()
    return {
        series.name: series.to_native() for series in (table.sort(order) if order else table).iter_columns()
    }


def _reals(found: Mapping[str, Any], name: str) -> Array:
    """A column of numbers, with NaN for null."""
    column = found[name]
    values = np.ma.filled(column.astype(float), np.nan) if np.ma.isMaskedArray(column) else np.asarray(column)
    return values if values.dtype.kind in "fi" else values.astype(np.float64)
