"""A large table piece by piece: blocks of rows that were read, or the partitions of Dask and Spark."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Protocol, TypeVar

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.core.coded import Coded
from fmeasure.core.types import Ints
from fmeasure.inputs.rows import Rows

T = TypeVar("T")

PIECE_ROWS = 1 << 18

Place = tuple[int, int]
"""A piece's partition, and its number within that."""


class Reader(Protocol):
    def __call__(self, table: Container) -> Rows:
        """Read a table in memory."""


def is_partitioned(data: object) -> bool:
    """Whether `data=` is a Dask or Spark table, whose workers can each take their own rows."""
    return any(
        kind.__name__ == "DataFrame" and kind.__module__.partition(".")[0] in ("dask", "pyspark")
        for kind in type(data).__mro__
    )


def blocks(rows: Rows) -> Iterator[tuple[int, Rows]]:
    """Cut rows into blocks, each with its first row's number. Containers of other libraries stay whole."""
    size, columns = len(rows.units), (*rows.predictions, *rows.scores)
    if size <= PIECE_ROWS or not all(type(column.data) in (np.ndarray, Coded) for column in columns):
        yield 0, rows
        return
    for start in range(0, size, PIECE_ROWS):
        kinds = np.arange(start, min(start + PIECE_ROWS, size))
        predictions, scores = (
            tuple(_block(own, kinds) for own in side) for side in (rows.predictions, rows.scores)
        )
        yield start, replace(rows, predictions=predictions, scores=scores, units=rows.units.take(kinds))


def _block(column: Column, kinds: Ints) -> Column:
    start, data = int(kinds[0]), column.data

    def locate(rows: Ints) -> tuple[int, str]:
        row, place = column.locate(rows + start)
        return row - start, place

    taken = data.take(kinds) if isinstance(data, Coded) else data[start : start + len(kinds)]
    return replace(column, data=taken, locate=locate)


@dataclass(frozen=True, eq=False)
class Partitions:
    """A Dask or Spark table, and how to read a piece of it."""

    data: Container
    read: Reader

    def map(self, work: Callable[[Place, Rows], T]) -> dict[Place, T]:
        """Run a function on the workers, for every piece that has rows. Only its results come back."""
        read = self.read  # The workers must not be sent the table itself.

        def of_frame(partition: int, frame: Container) -> list[tuple[Place, T]]:
            return [((partition, 0), work((partition, 0), read(frame)))] if len(frame) else []

        def of_records(partition: int, records: Iterable[Container]) -> Iterator[tuple[Place, T]]:
            remaining = iter(records)
            for number, chunk in enumerate(iter(lambda: list(islice(remaining, PIECE_ROWS)), [])):
                table = dict(zip(chunk[0].__fields__, map(list, zip(*chunk, strict=True)), strict=True))
                yield (partition, number), work((partition, number), read(table))

        if not hasattr(type(self.data), "to_delayed"):
            return dict(self.data.rdd.mapPartitionsWithIndex(of_records).collect())
        dask = sys.modules["dask"]
        tasks = [dask.delayed(of_frame)(*pair) for pair in enumerate(self.data.to_delayed())]
        return dict(pair for pairs in dask.compute(*tasks) for pair in pairs)
