"""A column of plain lists of text, such as tags, taken apart by DuckDB instead of cell by cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.types import Bools, Ints
from fmeasure.files.database import Database


@dataclass(frozen=True, eq=False)
class FlatLists:
    """The length of each row's list, which is -1 for a null, and all the items end to end."""

    lengths: Ints
    items: Coded

    def __len__(self) -> int:
        return len(self.lengths)

    def is_null(self) -> Bools:
        return self.lengths < 0

    def tolist(self) -> list[Any]:
        items, ends = self.items.tolist(), self.lengths.clip(0).cumsum().tolist()
        pairs = zip(self.lengths.tolist(), ends, strict=True)
        return [None if length < 0 else items[end - length : end] for length, end in pairs]

    @cached_property
    def _cells(self) -> list[Any]:
        return self.tolist()

    def __getitem__(self, row: int) -> Any:
        return self._cells[row]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._cells)


def flat_lists(database: Database, table: str, column: str) -> FlatLists | None:
    """A stored column of JSON text, if its lists hold nothing but text, or nothing but integers."""
    cell = f"{column}::VARCHAR"
    shape = f"CASE WHEN {cell} <> '[]' THEN coalesce(try(json_structure({cell}))::VARCHAR, '') END"
    # A first look spares columns of spans and mappings a scan.
    for rows in (f"(FROM {table} LIMIT 20)", table):
        shapes = {found for (found,) in database.rows(f"SELECT DISTINCT {shape} FROM {rows}")} - {None}
        if not (shapes <= {'["VARCHAR"]'} or shapes <= {'["UBIGINT"]'}):
            return None
    kind = shapes.pop() if shapes else '["VARCHAR"]'
    lists = database.store(f"SELECT from_json({cell}, '{kind}') AS list FROM {table}")
    items = database.store(f"SELECT unnest(list) AS item FROM {lists}")
    return FlatLists(
        database.array(lists, "coalesce(len(list), -1)").astype(np.int64), database.coded(items, "item")
    )
