"""Paths into the struct and list columns of a lazy table, followed by its own engine."""

import sys

import narwhals as nw

from fmeasure.arrays.column import Container
from fmeasure.core.errors import InputError, listed, quoted
from fmeasure.files.database import identifier
from fmeasure.inputs.nested_paths import NestedPath, position


def with_path(data: Container, column: str, path: NestedPath, alias: str) -> Container:
    """A DuckDB, Polars, Spark or Dask table with one more column, for a path that starts at `column`."""
    if nw.dependencies.is_dask_dataframe(data):  # Its nested cells are Python objects.
        values = data[column].map(path.follow, meta=(alias, object))
        if not any(part.count().compute() for part in values.partitions):
            for example in data[column].dropna().head(1, npartitions=-1):
                raise path.dead_end("the Dask DataFrame", example)
        return data.assign(**{alias: values})
    steps = _typed_steps(nw.from_native(data).collect_schema()[column], path)
    if nw.dependencies.is_duckdb_relation(data):
        parts = (f".{identifier(s)}" if isinstance(s, str) else f"[{s + (s >= 0)}]" for s in steps)
        return data.project(f"*, ({column}){''.join(parts)} AS {alias}")
    if nw.dependencies.is_polars_lazyframe(data):
        polars = sys.modules["polars"]
        value = polars.col(column)
        for step in steps:
            value = (
                value.struct.field(step) if isinstance(step, str) else value.list.get(step, null_on_oob=True)
            )
        return data.with_columns(value.alias(alias))
    from pyspark.sql import functions

    value = functions.col(column)
    for step in steps:
        if isinstance(step, str):
            value = value.getField(step)
        else:
            value = functions.try_element_at(value, functions.lit(step + (step >= 0)))
    return data.withColumn(alias, value)


def _typed_steps(kind: object, path: NestedPath) -> list[str | int]:
    """Each step as the name of a struct's field, or as a position in a list."""
    steps: list[str | int] = []
    for step in path.steps:
        fields = kind.to_schema() if isinstance(kind, nw.Struct) else {}
        if step in fields:
            steps.append(step)
            kind = fields[step]
        elif isinstance(kind, nw.List) and (place := position(step)) is not None:
            steps.append(place)
            kind = kind.inner
        else:
            found = f"the fields {listed(fields, most=20)}" if fields else f"the type {kind}"
            raise InputError(
                f"The path {quoted(path.name, 200)} has no {quoted(step)}: the value before it has {found}.\n"
                "In a lazy table, a path leads through structs and lists. Select anything else as a column."
            )
    return steps
