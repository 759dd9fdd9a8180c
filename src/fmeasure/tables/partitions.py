"""Spark and Dask, whose tables lie in partitions that their workers can each read as a frame in memory."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias, TypeVar

from fmeasure.arrays.column import Container
from fmeasure.core.classes import SPACES
from fmeasure.inputs.ids import WHOLE_FLOAT, id_text
from fmeasure.inputs.nested_paths import NestedPath
from fmeasure.tables.engines import Engine, typed_steps

T = TypeVar("T")

CHUNK_ROWS = 100_000
"""A worker reads about so many rows at a time, however large its partition is."""

Place: TypeAlias = tuple[int, int]
"""A chunk's partition, and its number within that."""
Count: TypeAlias = Callable[[Iterator[Container]], bytes]
"""From the chunks of one partition, which are Arrow tables or pandas frames, to what was counted."""
Merge: TypeAlias = Callable[[Iterable[bytes]], bytes]


class UnfitWorkers(Exception):
    """Spark's workers run a Python that lacks this package, as they do unless PYSPARK_PYTHON names ours."""


class Distributed(Engine):
    """An engine whose tables are spread over workers."""

    @abstractmethod
    def head(self, table: Container, rows: int) -> Container:
        """Up to so many of the first rows, as a chunk."""

    @abstractmethod
    def gathered_by(self, table: Container, column: str) -> Container:
        """The same rows, with those that agree in a column in one partition."""

    @abstractmethod
    def counted(self, table: Container, count: Count, merge: Merge | None) -> Iterable[bytes]:
        """Count each partition on its worker. With `merge`, the workers also merge their results into one."""

    @abstractmethod
    def mapped(self, table: Container, work: Callable[[Place, Container], T]) -> dict[Place, T]:
        """Run a function on the workers, for every chunk that has rows. Only its results come back."""


class Spark(Distributed):
    name = "the Spark DataFrame"

    def renamed(self, table: Container, names: Sequence[str]) -> Container:
        return table.toDF(*names)

    def with_path(self, table: Container, column: str, path: NestedPath, name: str) -> Container:
        from pyspark.sql.functions import col, lit, try_element_at

        cell = col(column)
        for step in typed_steps(table, column, path):
            cell = cell[step] if isinstance(step, str) else try_element_at(cell, lit(step + (step >= 0)))
        return table.withColumn(name, cell)

    def with_spelled_ids(self, table: Container, column: str) -> Container:
        from pyspark.sql.functions import btrim, collate, lit, nullif, regexp_replace

        text = regexp_replace(btrim(column, lit(SPACES)), WHOLE_FLOAT, "$1")
        # Spark cannot compose accents, but this collation takes both forms of one for equal.
        return table.withColumn(column, collate(nullif(text, lit("")), "UNICODE"))

    def with_plain_vectors(self, table: Container, used: Sequence[str]) -> Container:
        """Spark ML's vectors as lists in the `used` columns. Any other stays sparse, as text."""
        from pyspark.sql.functions import col, when

        for name in (own.name for own in table.schema if type(own.dataType).__name__ == "VectorUDT"):
            from pyspark.ml.functions import vector_to_array

            cells = vector_to_array(col(name)) if name in used else col(name).cast("string")
            table = table.withColumn(name, when(col(name).isNotNull(), cells))
        return table

    def head(self, table: Container, rows: int) -> Container:
        return table.limit(rows).toArrow()

    def gathered_by(self, table: Container, column: str) -> Container:
        return table.repartition(column)

    def counted(self, table: Container, count: Count, merge: Merge | None) -> Iterable[bytes]:
        import pyarrow as pa
        from pyspark.errors import PythonException

        def as_batches(result: bytes) -> Iterator[Container]:
            yield pa.record_batch({"result": pa.array([result], pa.binary())})

        def results(batches: Iterator[Container]) -> Iterator[bytes]:
            return (cell.as_py() for batch in batches for cell in batch["result"])

        found = table.mapInArrow(lambda batches: as_batches(count(_as_chunks(batches))), "result binary")
        if merge is not None:
            merged = found.repartition(1).mapInArrow
            found = merged(lambda batches: as_batches(merge(results(batches))), "result binary")
        try:
            return [bytes(row.result) for row in found.collect()]
        except PythonException as error:
            if cause := re.search(r"No module named .*|\[PYTHON_VERSION_MISMATCH.*", str(error)):
                raise UnfitWorkers(cause[0]) from None
            raise

    def mapped(self, table: Container, work: Callable[[Place, Container], T]) -> dict[Place, T]:
        def of_records(partition: int, records: Iterable[Container]) -> Iterator[tuple[Place, T]]:
            remaining = iter(records)
            for number, chunk in enumerate(iter(lambda: list(islice(remaining, CHUNK_ROWS)), [])):
                columns = dict(zip(chunk[0].__fields__, map(list, zip(*chunk, strict=True)), strict=True))
                yield (partition, number), work((partition, number), columns)

        return dict(table.rdd.mapPartitionsWithIndex(of_records).collect())


def _as_chunks(batches: Iterator[Container]) -> Iterator[Container]:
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


class Dask(Distributed):
    name = "the Dask DataFrame"

    _FAN_IN = 8
    """So many results are merged in one task."""

    def renamed(self, table: Container, names: Sequence[str]) -> Container:
        table = table.copy()
        table.columns = names
        return table

    def with_path(self, table: Container, column: str, path: NestedPath, name: str) -> Container:
        """Its nested cells are Python objects."""
        values = table[column].map(path.follow, meta=(name, object))
        if not any(part.count().compute() for part in values.partitions):
            for example in table[column].dropna().head(1, npartitions=-1):
                raise path.dead_end(self.name, example)
        return table.assign(**{name: values})

    def with_spelled_ids(self, table: Container, column: str) -> Container:
        spelled = table[column].astype(object).map(id_text, meta=(column, object))
        return table.assign(**{column: spelled.astype("string")})  # Dask cannot sort a column of objects.

    def head(self, table: Container, rows: int) -> Container:
        for partition in table.partitions:
            if len(found := partition.map_partitions(lambda frame: frame[:rows], meta=table).compute()):
                break
        return found

    def gathered_by(self, table: Container, column: str) -> Container:
        return table.shuffle(on=column)

    def counted(self, table: Container, count: Count, merge: Merge | None) -> Iterable[bytes]:
        import dask

        def of_partition(frame: Container) -> bytes:
            return count(frame.iloc[start : start + CHUNK_ROWS] for start in range(0, len(frame), CHUNK_ROWS))

        results = list(map(dask.delayed(of_partition), table.to_delayed()))
        while merge is not None and len(results) > 1:
            starts = range(0, len(results), self._FAN_IN)
            results = [dask.delayed(merge)(results[start : start + self._FAN_IN]) for start in starts]
        found: Iterable[bytes] = dask.compute(*results)
        return found

    def mapped(self, table: Container, work: Callable[[Place, Container], T]) -> dict[Place, T]:
        import dask

        def of_frame(partition: int, frame: Container) -> list[tuple[Place, T]]:
            return [((partition, 0), work((partition, 0), frame))] if len(frame) else []

        tasks = [dask.delayed(of_frame)(*pair) for pair in enumerate(table.to_delayed())]
        return dict(pair for pairs in dask.compute(*tasks) for pair in pairs)


def joined_chunks(chunks: Sequence[Container]) -> Container:
    """Arrow tables, or pandas frames, end to end."""
    if hasattr(chunks[0], "iloc"):
        import pandas as pd

        return pd.concat(chunks, ignore_index=True)
    import pyarrow as pa

    return pa.concat_tables([chunk.cast(chunks[-1].schema) for chunk in chunks])


def with_names(chunk: Container, names: Sequence[object]) -> Container:
    """A chunk of all columns under the names that the user knows."""
    return chunk.set_axis(list(names), axis=1) if hasattr(chunk, "iloc") else chunk.rename_columns(names)
