"""Paths into the struct and list columns of a lazy table, followed by its own engine."""

import sys
from typing import Any

import narwhals as nw

from fmeasure.arrays.column import Container
from fmeasure.core.classes import SPACES
from fmeasure.core.errors import InputError, listed, quoted
from fmeasure.files.database import identifier
from fmeasure.inputs.ids import WHOLE_FLOAT, id_sql, id_text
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


def spelled(ids: "nw.LazyFrame[Any]") -> "nw.LazyFrame[Any]":
    """Columns of ids in which those that `id_text` spells alike are equal. Missing ones are null."""
    kinds, table = ids.collect_schema(), ids.to_native()
    for name in (name for name in kinds if kinds[name] in (nw.String, nw.Categorical, nw.Enum, nw.Object)):
        if ids.implementation.is_duckdb():
            table = table.project(f"* REPLACE ({id_sql(name)} AS {name})")
        elif ids.implementation.is_dask():
            table = table.assign(**{name: table[name].astype(object).map(id_text, meta=(name, object))})
        elif ids.implementation.is_polars():
            text = sys.modules["polars"].col(name).cast(str).str.strip_chars(SPACES).str.normalize("NFC")
            table = table.with_columns(text.str.replace(WHOLE_FLOAT, "$1").replace("", None))
        else:
            from pyspark.sql import functions as spark

            text = spark.regexp_replace(spark.btrim(name, spark.lit(SPACES)), WHOLE_FLOAT, "$1")
            # Spark cannot compose accents, but this collation takes both forms of one for equal.
            table = table.withColumn(name, spark.collate(spark.nullif(text, spark.lit("")), "UNICODE"))
    frame: nw.LazyFrame[Any] = nw.from_native(table)
    floats = [name for name in kinds if kinds[name].is_float()]
    return frame.filter(*(~nw.col(name).is_nan() for name in floats)) if floats else frame
