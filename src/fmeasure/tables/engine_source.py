"""Lazy tables. Their own engine counts, and only the distinct rows come back."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import TypeAlias

import narwhals as nw
import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_row, objects, to_list
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, option
from fmeasure.core.limits import MAX_CLASSES
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array
from fmeasure.inputs.ids import NO_IDS, Fingerprints, Repeat
from fmeasure.inputs.names import Header
from fmeasure.inputs.nested_paths import nested_paths
from fmeasure.inputs.rows import Request
from fmeasure.tables import group_by
from fmeasure.tables.engines import Engine, alias
from fmeasure.tables.frame_source import ColumnsInMemory
from fmeasure.tables.group_by import Grouping
from fmeasure.tables.group_expressions import Frame, grouped, within_limits
from fmeasure.tables.partitions import Spark
from fmeasure.tables.plan import Field, Plan, ReadOnce
from fmeasure.tables.table_source import Fetched

Collected: TypeAlias = dict[str, Container]
"""The columns of a query's result, in the engine's own containers."""

MAX_DISTINCT_ROWS = 50_000_000
"""The most grouped rows that may come back from an engine."""


_EXACT_DIGITS = 15
"""A float holds every number of this many digits."""


class EngineSource:
    """A DuckDB relation, a Polars LazyFrame, or a Dask or Spark DataFrame.

    Its columns are renamed c0, c1 and so on. Engines differ in what they make of names that hold a dot, that
    stand twice, or that differ only in letter case.
    """

    shared_truth = False

    def __init__(self, engine: Engine, table: Container, given: Sequence[str] = ()) -> None:
        """Those of the `given` names that are paths into the table's cells become columns too."""
        header = Header(engine.name, engine.column_names(table), from_file=False)
        table = engine.renamed(table, list(map(alias, range(len(header.columns)))))
        paths = nested_paths(header, given)
        for place, path in enumerate(paths, len(header.columns)):
            table = engine.with_path(table, alias(path.column), path, alias(place))
        self.headers = (header.with_nested({path.name: path.column for path in paths}),)
        self._engine, self._name = engine, engine.name
        self._frame: Frame = nw.from_native(table)

    def distinct_values(self, field: Field) -> Sequence[object]:
        column = alias(field.places[0])
        found = collect(self._frame.select(column).unique().head(MAX_CLASSES))
        return encode(Column(found[column], "the truth")).dense()[1]

    def size(self) -> int:
        """The number of rows, which takes a query."""
        return int(np.asarray(collect(self._frame.select(rows=nw.len()))["rows"])[0])

    def planned(self, plan: Plan | None) -> Container:
        """The engine's own table of the columns that a plan reads, with its ids; or else of all."""
        if plan is None:
            return self._frame.to_native()
        return self._readable(plan).select(_aliases([*plan.fields(), *plan.ids])).to_native()

    def holds_matrix(self, field: Field) -> bool:
        """Whether a field of scores has several in each row."""
        return len(field.places) > 1 or self._is_nested(alias(field.places[0]))

    def can_group(self, plan: Plan) -> bool:
        """Whether every column of a plan holds single values, which a group-by can take for keys."""
        schema = self._frame.collect_schema()
        return not (
            any(schema[name].is_nested() or schema[name] == nw.Object for name in _aliases(plan.fields()))
            or any(map(self._is_nested, _aliases(plan.scores)))
        )

    def _is_nested(self, name: str) -> bool:
        """Dask does not know what a column of objects holds, so its first value is fetched."""
        kind = self._frame.collect_schema()[name]
        if kind.is_numeric() or not self._frame.implementation.is_dask():
            return kind.is_nested() or kind in (nw.Object, nw.Unknown)
        first = self._first(self._frame, name)
        return isinstance(first, Mapping) or is_row(first)

    def _first(self, frame: Frame, name: str) -> Container:
        """The first value of a column that is not null, or None."""
        return next(iter(to_list(collect(frame.select(name).drop_nulls().head(1))[name])), None)

    def _readable(self, plan: Plan) -> Frame:
        if not isinstance(self._engine, Spark):
            return self._frame
        frame: Frame = nw.from_native(
            self._engine.with_plain_vectors(self._frame.to_native(), _aliases(plan.fields()))
        )
        return frame

    def _every_row(self, frame: Frame, plan: Plan) -> Collected:
        """Fetch all rows, unless their scores are past the limit."""
        firsts = (self._first(frame, name) for name in _aliases(plan.scores) if plan.form != "nested")
        width = sum(len(cell) if isinstance(cell, Mapping) or is_row(cell) else 1 for cell in firsts)
        if width and self.size() * width > group_by.MAX_HELD_SCORES:
            raise InputError(
                f"In {self._name}, there are more than the limit of {group_by.MAX_HELD_SCORES:,} scores.\n"
                "Score a sample, or pass its batches to an Accumulator with keep_scores=False."
            )
        return collect(frame)

    def fetch(self, plan: Plan, request: Request, settings: Settings) -> Fetched:
        used = _aliases(plan.fields())
        if plan.can_merge(request) and self.can_group(plan):
            fetched = self._distinct_rows(self._frame.select(used), plan, settings)
        else:
            frame = self._readable(plan)
            found = self._every_row(frame if request.itemize else frame.select(used), plan)
            fetched = ColumnsInMemory(plan, lambda place: found[alias(place)]).every_row(request, settings)
        repeat = self.repeated_id(plan.unique) if plan.unique and fetched.size else None
        return replace(fetched, repeat=repeat, first_cells=self._first_cells)

    def _first_cells(self, places: Sequence[int], rows: int) -> Sequence[Container]:
        if rows > MAX_DISTINCT_ROWS:
            raise InputError(
                f"In {self._name}, there are more than {MAX_DISTINCT_ROWS:,} ids to compare with "
                f"other batches.\nPass {option('ids', NO_IDS)} if no row stands in two batches."
            )
        names = list(map(alias, places))
        return list(map(collect(self._frame.select(names).head(rows)).get, names))

    def _distinct_rows(self, frame: Frame, plan: Plan, settings: Settings) -> Fetched:
        if frame.implementation.is_dask():  # It does not know the type of what a path leads to.
            numbers = {field.places[0] for field in plan.named.values() if field.kind == "number"}
            for place in numbers.intersection(self.headers[0].nested):
                frame = frame.with_columns(nw.col(alias(place)).cast(nw.Float64))
        schema = frame.collect_schema()
        for field in plan.named.values():
            kind = schema[alias(field.places[0])]
            if field.kind == "number" and not (kind.is_numeric() or kind == nw.Boolean):
                raise InputError(
                    f"In {self._name}, {plan.title(field)} is of type {kind}, not a number.\n"
                    "Cast it to numbers."
                )
        aliases = {field: list(map(alias, field.places)) for field in plan.fields()}
        coarse = {}  # These get names of their own, since a column may be both binned and scored.
        for number, field in enumerate(plan.by):
            if field.binning is not None:
                name, aliases[field] = alias(field.places[0]), [f"binned{number}"]
                coarse[f"binned{number}"] = field.binning.coarse(name, schema[name])
        frame, grouping = frame.with_columns(**coarse) if coarse else frame, Grouping.of(plan, aliases)
        if plan.can_round and schema[score := alias(plan.scores[0].places[0])].is_numeric():
            grouping = within_limits(grouping, frame, score, settings, lambda own: _reals(collect(own), "v"))
        width = sum(len(field.places) for field in plan.scores)
        most = min(MAX_DISTINCT_ROWS, group_by.MAX_HELD_SCORES // max(width, 1))
        found = collect(grouped(grouping, frame).head(most + 1), grouping.order)
        repeats = np.asarray(found["rows"], dtype=np.int64)
        if not len(repeats):
            return Fetched({}, 0)
        if len(repeats) > most:
            raise InputError(
                f"In {self._name}, the columns used have more than the limit of {most:,} distinct rows.\n"
                "Check that no label is an id or a score, leave out clusters or groups, or score a sample."
            )
        if grouping.bits:
            found[grouping.score] = grouping.finish(_reals(found, grouping.score))
        merged = ColumnsInMemory(plan, lambda place: found[alias(place)], repeats)
        columns = {
            field: merged.column(field, found[names[0]]) if field.binning else merged.field(field, settings)
            for field, names in aliases.items()
            if field.kind != "number"
        }
        units = grouping.units(plan, partial(_reals, found), merged.column)
        return Fetched(columns, len(repeats), merged=units, rounded=grouping.bits)

    def repeated_id(self, field: Field) -> Repeat | None:
        """The least of the ids that stand twice. The engine groups them all, by their spellings."""
        names = list(map(alias, field.places))
        ids = self._frame.select(names)
        for name, kind in ids.collect_schema().items():
            if kind in (nw.String, nw.Categorical, nw.Enum, nw.Object):
                ids = nw.from_native(self._engine.with_spelled_ids(ids.to_native(), name))
            elif kind.is_float():
                ids = ids.filter(~nw.col(name).is_nan())
        repeated = ids.drop_nulls().group_by(names).agg(rows=nw.len()).filter(nw.col("rows") > 1)
        found = collect(repeated.sort(names).head(1))
        parts = [Column(found[name], "the id") for name in names]
        return Repeat(Fingerprints.of(*parts).label(0), self._name) if len(found["rows"]) else None


def _aliases(fields: Iterable[Field]) -> list[str]:
    return list(map(alias, sorted({place for field in fields for place in field.places})))


def collect(frame: Frame, order: list[str] | None = None) -> Collected:
    """Run a query, and sort its rows by some columns."""
    if frame.implementation.is_duckdb():
        return _collect_duckdb(frame.sort(order) if order else frame)
    table = frame.collect(engine="streaming") if frame.implementation.is_polars() else frame.collect()
    return {
        series.name: series.to_native() for series in (table.sort(order) if order else table).iter_columns()
    }


def _collect_duckdb(frame: Frame) -> Collected:
    """DuckDB would round wide numbers and nanoseconds, making distinct keys equal. So they travel as text."""
    relation = frame.to_native()
    types = dict(zip(relation.columns, relation.types, strict=True))
    wide = [name for name, kind in types.items() if _is_wide(str(kind))]
    times = [name for name, kind in types.items() if str(kind) == "TIME_NS"]
    if wide or times:
        relation = frame.with_columns(nw.col(wide + times).cast(nw.String)).to_native()
    try:
        found: Collected = relation.fetchnumpy()
    except sys.modules["duckdb"].InvalidInputException as error:
        if "already been consumed" not in str(error):
            raise
        raise ReadOnce(
            "The DuckDB relation is over a stream that can be read only once, but it must be read again.\n"
            f"Store it as a table first. To leave its ids unchecked, pass {option('ids', NO_IDS)}."
        ) from None
    blobs = [name for name, kind in types.items() if kind.id == "blob"]  # A bytearray cannot be a key.
    for name in wide + blobs:
        convert = Decimal if name in wide else bytes
        found[name] = objects(None if cell is None else convert(cell) for cell in found[name].tolist())
    return found


def _is_wide(kind: str) -> bool:
    """Whether a type of DuckDB has numbers that a float cannot hold, and that NumPy has no type for."""
    if decimal := re.fullmatch(r"DECIMAL\((\d+),\d+\)", kind):
        return int(decimal[1]) > _EXACT_DIGITS
    return kind in ("HUGEINT", "UHUGEINT")


def _reals(found: Mapping[str, Container], name: str) -> Array:
    """A column of numbers, with NaN for null."""
    column = found[name]
    values = np.ma.filled(column.astype(float), np.nan) if np.ma.isMaskedArray(column) else np.asarray(column)
    return values if values.dtype.kind in "fi" else values.astype(np.float64)
