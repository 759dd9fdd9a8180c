"""Spark and Dask tables as chunks of rows, which their workers read just as a frame in memory is read."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import family, has_list_type
from fmeasure.arrays.labels import encode
from fmeasure.core.settings import Settings
from fmeasure.core.units import ones
from fmeasure.inputs.names import Header
from fmeasure.inputs.rows import Request
from fmeasure.tables.engine_source import EngineSource, alias
from fmeasure.tables.frame_source import ColumnsInMemory
from fmeasure.tables.plan import Field, Plan
from fmeasure.tables.table_source import Fetched

CHUNK_ROWS = 100_000
"""A worker counts about so many rows at a time, however large its partition is."""

Count: TypeAlias = Callable[[Iterator[Container]], bytes]
"""From the chunks of one partition, which are Arrow tables or pandas frames, to what was counted."""
Merge: TypeAlias = Callable[[Iterable[bytes]], bytes]


class UnfitWorkers(Exception):
    """Spark's workers run a Python that lacks this package, as they do unless PYSPARK_PYTHON names ours."""


@dataclass(eq=False)
class Planner:
    """A source that fetches no row. It keeps the plan that a task made, and what that took from the table."""

    engine: EngineSource
    plan: Plan | None = None
    classes: dict[Field, Sequence[object]] = field(default_factory=dict)
    shared_truth = False

    @property
    def headers(self) -> Sequence[Header]:
        return self.engine.headers

    def distinct_values(self, field: Field) -> Sequence[object]:
        self.classes[field] = self.engine.distinct_values(field)
        return self.classes[field]

    def fetch(self, plan: Plan, request: Request, settings: Settings) -> Fetched:
        self.plan = plan
        return Fetched({}, 0)


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows of a table. The whole table's `headers` and `classes` lead to the same plan in all."""

    headers: Sequence[Header]
    classes: Mapping[Field, Sequence[object]]
    rows: Container = None
    shared_truth = False

    def distinct_values(self, field: Field) -> Sequence[object]:
        if field in self.classes:
            return self.classes[field]
        return encode(Column(self.rows[alias(field.places[0])], "the truth")).dense()[1]

    def fetch(self, plan: Plan, request: Request, settings: Settings) -> Fetched:
        columns = _ChunkColumns(plan, lambda place: self.rows[alias(place)], ones(len(self.rows)))
        return replace(columns.every_row(request, settings), first_cells=None)


class _ChunkColumns(ColumnsInMemory):
    def field(self, field: Field, settings: Settings) -> Column:
        """Arrow's lists of text stay as they are, since tasks read those without an object for each item."""
        cells = self.container(field.places[0])
        listed = field.kind == "cells" and family(cells) == "arrow" and has_list_type(cells)
        if listed and str(cells.type.value_type).endswith("string"):
            return self.column(field, cells.combine_chunks())
        return super().field(field, settings)


@dataclass(frozen=True, eq=False)
class Partitions(ABC):
    """Some columns of a table that is spread over workers."""

    table: Container

    @staticmethod
    def of(engine: EngineSource, plan: Plan | None) -> "Partitions":
        """The columns that a plan reads, or all."""
        frame = engine.planned(plan)
        return (_Dask if frame.implementation.is_dask() else _Spark)(frame.to_native())

    @abstractmethod
    def head(self, rows: int) -> Container:
        """Up to so many of the first rows, as a chunk."""

    @abstractmethod
    def counted(self, count: Count, merge: Merge | None) -> Iterable[bytes]:
        """Count each partition on its worker. With `merge`, the workers also merge their results into one."""

    @abstractmethod
    def gathered_by(self, column: str) -> "Partitions":
        """The same rows, with those that agree in a column in one partition."""


class _Spark(Partitions):
    def head(self, rows: int) -> Container:
        return self.table.limit(rows).toArrow()

    def counted(self, count: Count, merge: Merge | None) -> Iterable[bytes]:
        import pyarrow as pa
        from pyspark.errors import PythonException

        def as_batches(result: bytes) -> Iterator[Container]:
            yield pa.record_batch({"result": pa.array([result], pa.binary())})

        def results(batches: Iterator[Container]) -> Iterator[bytes]:
            return (cell.as_py() for batch in batches for cell in batch["result"])

        found = self.table.mapInArrow(lambda batches: as_batches(count(_tables(batches))), "result binary")
        if merge is not None:
            merged = found.repartition(1).mapInArrow
            found = merged(lambda batches: as_batches(merge(results(batches))), "result binary")
        try:
            return [bytes(row.result) for row in found.collect()]
        except PythonException as error:
            if cause := re.search(r"No module named .*|\[PYTHON_VERSION_MISMATCH.*", str(error)):
                raise UnfitWorkers(cause[0]) from None
            raise

    def gathered_by(self, column: str) -> Partitions:
        return replace(self, table=self.table.repartition(column))


def _tables(batches: Iterator[Container]) -> Iterator[Container]:
    """Spark's small batches as chunks."""
    import pyarrow as pa

    waiting: list[Container] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= CHUNK_ROWS:
            yield pa.Table.from_batches(waiting)
            waiting = []
    if sum(map(len, waiting)):
        yield pa.Table.from_batches(waiting)


class _Dask(Partitions):
    _FAN_IN = 8
    """So many results are merged in one task."""

    def head(self, rows: int) -> Container:
        for partition in self.table.partitions:
            if len(found := partition.map_partitions(lambda frame: frame[:rows], meta=self.table).compute()):
                break
        return found

    def counted(self, count: Count, merge: Merge | None) -> Iterable[bytes]:
        import dask

        def of_partition(frame: Container) -> bytes:
            return count(frame.iloc[start : start + CHUNK_ROWS] for start in range(0, len(frame), CHUNK_ROWS))

        results = list(map(dask.delayed(of_partition), self.table.to_delayed()))
        while merge is not None and len(results) > 1:
            starts = range(0, len(results), self._FAN_IN)
            results = [dask.delayed(merge)(results[start : start + self._FAN_IN]) for start in starts]
        found: Iterable[bytes] = dask.compute(*results)
        return found

    def gathered_by(self, column: str) -> Partitions:
        return replace(self, table=self.table.shuffle(on=column))


def joined_chunks(chunks: Sequence[Container]) -> Container:
    """Arrow tables, or pandas frames, end to end."""
    if hasattr(chunks[0], "iloc"):
        import pandas as pd

        return pd.concat(chunks, ignore_index=True)
    import pyarrow as pa

    return pa.concat_tables([chunk.cast(chunks[-1].schema) for chunk in chunks])


def with_names(chunk: Container, header: Header) -> Container:
    """A chunk of all columns under the names that the user knows."""
    names = list(header.columns)
    return chunk.set_axis(names, axis=1) if hasattr(chunk, "iloc") else chunk.rename_columns(names)
