"""The columns of a long table, whether it is in memory or on disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import all_headers, by_column, common_length, family, is_frame, to_numpy
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, quoted
from fmeasure.files.fields import Fields
from fmeasure.inputs.keyed import first_at
from fmeasure.inputs.names import Header
from fmeasure.tasks.retrieval.checks import checked_ids

if TYPE_CHECKING:
    from fmeasure.files.table import Table


@dataclass(frozen=True, eq=False)
class FrameCells:
    """A table in memory. Its values keep their types."""

    frame: Any
    header: Header

    @classmethod
    def of(cls, data: Any, name: str) -> "FrameCells":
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

    queries = numbers = keys

    def ids(self, place: int) -> Column:
        """A column whose data is `Fields` for text, and otherwise a list."""
        column = self.keys(place)
        if (packed := _packed_text(column.data)) is not None:
            return replace(column, data=packed)
        ids = column.data if isinstance(column.data, list) else to_numpy(column.data).tolist()
        ids = checked_ids(replace(column, data=ids))
        return replace(column, data=Fields.of(ids) if ids and isinstance(ids[0], str) else ids)


def _collected(data: Any, name: str) -> dict[str, Any]:
    import narwhals as nw

    from fmeasure.tables.engine_source import collect

    try:
        frame = nw.from_native(data).lazy()
    except (TypeError, AttributeError):
        raise InputError(f"{name} is a {type(data).__name__}. Pass a path or a table.") from None
    return collect(frame)


def _packed_text(data: Any) -> Fields | None:
    """A full column of text that its library keeps in bytes, without a Python object for each row."""
    if family(data) == "polars" and str(data.dtype) == "String" and not data.null_count():
        offsets = np.append(0, np.cumsum(data.str.len_bytes().to_numpy(), dtype=np.int64))
        return Fields.between(data.str.join("").item().encode(), offsets)
    if family(data) == "pandas" and hasattr(data.array, "__arrow_array__") and data.dtype.kind in "OU":
        data = data.array.__arrow_array__()
    if family(data) != "arrow" or str(data.type) not in ("string", "large_string") or data.null_count:
        return None
    data = data.cast("large_string")
    data = data.combine_chunks() if hasattr(data, "chunks") else data
    _, offsets, text = data.buffers()
    return Fields.between(text or b"", np.frombuffer(offsets, np.int64, len(data) + 1, 8 * data.offset))


@dataclass(frozen=True, eq=False)
class FileCells:
    """A table on disk. Its ids are text, as those of a TREC file are."""

    table: "Table"
    _stored: dict[int, str] = field(default_factory=dict)

    @property
    def header(self) -> Header:
        return self.table.header

    def expect(self, places: Sequence[int]) -> None:
        """Read some columns in one pass."""
        if wanted := sorted(set(places) - self._stored.keys()):
            stored = self.table.store(wanted)
            self._stored.update(
                {place: f"(SELECT c{n} AS v FROM {stored})" for n, place in enumerate(wanted)}
            )

    def queries(self, place: int) -> Column:
        from fmeasure.inputs.ids import as_text

        coded = self.table.database.coded(self._cells(place), "v")
        return self._column(
            place, Coded(coded.codes, [as_text(value) or None for value in coded.values or ()])
        )

    def keys(self, place: int) -> Column:
        from fmeasure.tables.label_types import type_keys

        return self._column(place, type_keys(self.queries(place).data))

    def ids(self, place: int) -> Column:
        text = "coalesce(nfc_normalize(trim(v::VARCHAR, ' ' || chr(9) || chr(160))), '')"
        ids = Fields.of(self.table.database.array(self._cells(place), text).tolist())
        column = self._column(place, ids)
        if (empty := ids.sizes == 0).any():
            raise column.fault(empty, lambda row: "is missing", "Give every row a document.")
        return column

    def numbers(self, place: int) -> Column:
        from fmeasure.files.number_cells import numbers
        from fmeasure.inputs.ids import as_text
        from fmeasure.tables.label_types import MISSING_WORDS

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

    def _cells(self, place: int) -> str:
        self.expect([place])
        return self._stored[place]

    def _column(self, place: int, data: Any) -> Column:
        return Column(data, f"column {quoted(self.header.shown(place))}", locate=first_at(self.table.place))


Cells: TypeAlias = FrameCells | FileCells
