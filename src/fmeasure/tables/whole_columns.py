"""Whole columns of one table, in memory or on disk, for tables whose rows are not yet the rows to score.

Retrieval's tables have a row for each query and document, and a table of extracted records has a column for
each field. Their readers fetch columns here, and reshape them.
"""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partialmethod
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import (
    all_headers,
    by_column,
    common_length,
    is_frame,
    to_list,
    to_numpy,
)
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Ints
from fmeasure.files.number_cells import numbers
from fmeasure.inputs.ids import as_text, id_sql
from fmeasure.inputs.names import Header
from fmeasure.inputs.packed_text import Fields, packed_text
from fmeasure.inputs.per_row import first_at, taken
from fmeasure.tables.label_types import MISSING_WORDS, type_keys

if TYPE_CHECKING:
    from fmeasure.files.table import Table


@dataclass(frozen=True, eq=False)
class FrameColumns:
    """A table in memory. Its values keep their types."""

    frame: Container
    header: Header

    @classmethod
    def of(cls, data: Container, name: str) -> "FrameColumns":
        """Take a frame, a mapping of columns or a list of records as it is, and collect an engine's table."""
        data = by_column(data)
        if not isinstance(data, Mapping) and not (is_frame(data) and hasattr(data, "shape")):
            data = _collected(data, name)
        names = tuple(data) if isinstance(data, Mapping) else all_headers(Column(data, name)) or ()
        return cls(data, Header(name, names, from_file=False))

    def expect(self, places: Sequence[int]) -> None:
        """Say which columns are about to be read together."""
        common_length(list(map(self.keys, places)))

    def keys(self, place: int) -> Column:
        name, data = f"column {quoted(self.header.shown(place))}", self.frame[self.header.columns[place]]
        return Column(data, name, locate=first_at(lambda row: f"{self.header.name}, row {row}"))

    repeating_ids = numbers = keys

    def values(self, place: int, most: int | None = None) -> Column:
        """The first so many cells, or all, as a list of Python's values."""
        column = self.keys(place)
        return replace(column, data=to_list(column.data if most is None else column.data[:most]))

    def ids(self, place: int) -> Column:
        """A column whose data is a list; or `Fields`, if its library keeps it as bytes of composed text."""
        column = self.keys(place)
        packed = packed_text(column.data)
        if packed and (packed.data.isascii() or unicodedata.is_normalized("NFC", packed.data.decode())):
            return replace(column, data=packed)
        return (
            column if isinstance(column.data, list) else replace(column, data=to_numpy(column.data).tolist())
        )


def _collected(data: Container, name: str) -> Mapping[str, Container]:
    import narwhals as nw

    from fmeasure.tables.engine_source import collect

    try:
        frame = nw.from_native(data).lazy()
    except (TypeError, AttributeError):
        raise InputError(f"{name} is a {type(data).__name__}. Pass a path or a table.") from None
    return collect(frame)


@dataclass(frozen=True, eq=False)
class FileColumns:
    """A table on disk. Its ids are text."""

    table: "Table"
    _stored: dict[int, str] = field(default_factory=dict)

    @property
    def header(self) -> Header:
        return self.table.header

    def expect(self, places: Sequence[int]) -> None:
        """Read some columns in one pass over the file."""
        if wanted := sorted(set(places) - self._stored.keys()):
            stored = self.table.store(wanted)
            self._stored.update(
                {place: f"(SELECT c{n} AS v FROM {stored})" for n, place in enumerate(wanted)}
            )

    def keys(self, place: int) -> Column:
        """Groups, clusters or strata, typed as those of any file are."""
        return self._column(place, type_keys(self.table.database.coded(self._cells(place), "v")))

    def repeating_ids(self, place: int) -> Column:
        """Ids that each stand in many rows, as a `Coded`."""
        coded = self.table.database.coded(f"(SELECT v::VARCHAR AS v FROM {self._cells(place)})", "v")
        return self._column(place, Coded(coded.codes, [as_text(text) or None for text in coded.values or ()]))

    def ids(self, place: int) -> Column:
        """Ids that seldom repeat, as `Fields`. A missing one is empty."""
        spelled = self.table.database.array(self._cells(place), f"coalesce({id_sql('v')}, '')")
        return self._column(place, Fields.of(spelled.tolist()))

    def numbers(self, place: int) -> Column:
        """Floats, with NaN for a missing value. Any other text is refused."""
        database, cells = self.table.database, self._cells(place)
        kind = str(database.connection.sql(f"FROM {cells}").types[0])
        value = numbers({"v": kind}, self.table.decimal_mark, booleans=True).expression
        column = self._column(place, database.array(cells, f"coalesce({value}::DOUBLE, 'nan')"))
        if (bad := np.isnan(column.data)).any():
            texts = database.array(cells, "coalesce(v::VARCHAR, '')")
            bad[bad] = [as_text(text).lower() not in MISSING_WORDS for text in texts[bad]]
            if bad.any():
                fix = "Fix those rows."
                raise column.fault(bad, lambda row: f"holds {quoted(texts[row])}, which is not a number", fix)
        return column

    def values(self, place: int, most: int | None = None) -> Column:
        """The first so many cells, or all, as a list. Those of a file of text stay text."""
        rows = self.table.rows([place], first=most)
        if most is None:
            self.table.require_sound([place])
        return self._column(place, [cell for (cell,) in rows])

    def _cells(self, place: int) -> str:
        """SQL for a stored column, under the name v."""
        self.expect([place])
        return self._stored[place]

    def _column(self, place: int, data: Container) -> Column:
        return Column(data, f"column {quoted(self.header.shown(place))}", locate=first_at(self.table.place))


@dataclass(frozen=True, eq=False)
class SomeRows:
    """A part of a table, such as one model's rows. All parts share `read`, the columns read so far."""

    whole: "WholeColumns"
    rows: Ints
    header: Header
    read: dict[tuple[str, int], Column]

    def expect(self, places: Sequence[int]) -> None:
        self.whole.expect(places)

    def _part(self, kind: str, place: int, most: int | None = None) -> Column:
        if (kind, place) not in self.read:
            self.read[kind, place] = getattr(self.whole, kind)(place)
        return taken(self.read[kind, place], self.rows[:most])

    keys = partialmethod(_part, "keys")
    repeating_ids = partialmethod(_part, "repeating_ids")
    ids = partialmethod(_part, "ids")
    numbers = partialmethod(_part, "numbers")
    values = partialmethod(_part, "values")


WholeColumns: TypeAlias = FrameColumns | FileColumns | SomeRows
