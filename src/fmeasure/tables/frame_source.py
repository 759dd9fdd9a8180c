"""Tables in memory. Their columns go on as they are, and so are read just as arrays are."""

from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import by_column, common_length, family, has_list_type, head, to_list
from fmeasure.arrays.labels import encode
from fmeasure.arrays.numbers import read_scores
from fmeasure.arrays.precision import as_float32, raw_cuts
from fmeasure.core.errors import InputError
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints
from fmeasure.core.units import ones
from fmeasure.inputs.ids import Repeat, first_repeat, joint_ids
from fmeasure.inputs.names import Header
from fmeasure.inputs.nested_paths import nested_paths
from fmeasure.inputs.per_row import taken_rows
from fmeasure.inputs.rows import Request
from fmeasure.tables.engines import alias
from fmeasure.tables.plan import Field, Plan
from fmeasure.tables.table_source import Fetched


class FrameSource:
    """A mapping of columns, a list of records, or a pandas, Polars or Arrow table."""

    shared_truth = False

    def __init__(self, data: Container, names: Sequence[str] = ()) -> None:
        """Those of `names` that are paths into the table's cells become columns too."""
        self._data = by_column(data)
        self.headers = (header := Header("the table", _column_names(self._data), from_file=False),)
        self._nested: dict[int, list[object]] = {}
        paths = nested_paths(header, names)
        for place, path in enumerate(paths, len(header.columns)):
            cells = to_list(self._container(path.column))
            self._nested[place] = values = list(map(path.follow, cells))
            if values and all(value is None for value in values):
                raise path.dead_end(header.name, next((cell for cell in cells if cell is not None), None))
        self.headers = (header.with_nested({path.name: path.column for path in paths}),)

    def distinct_values(self, field: Field) -> Sequence[object]:
        return encode(Column(self._container(field.places[0]), "the truth")).dense()[1]

    def fetch(self, plan: Plan, request: Request, settings: Settings) -> Fetched:
        columns = ColumnsInMemory(plan, self._container)
        fetched = columns.every_row(request, settings)
        return replace(fetched, repeat=columns.repeated_id(fetched.size, named=request.names_ids))

    def _container(self, place: int) -> Container:
        """pandas and Arrow allow two columns of one name, so theirs are taken by position."""
        if place in self._nested:
            return self._nested[place]
        if family(self._data) == "pandas":
            return self._data.iloc[:, place]
        return self._data[place if family(self._data) == "arrow" else self.headers[0].columns[place]]


def _column_names(data: object) -> tuple[object, ...]:
    if isinstance(data, Mapping):
        return tuple(data)
    for names in (
        getattr(data, "column_names", None),
        getattr(data, "columns", None),
        getattr(getattr(data, "dtype", None), "names", None),
    ):
        if names is not None and not isinstance(names, Mapping):
            return tuple(names)
    raise InputError(
        f"data is a {type(data).__name__}, which has no named columns.\n"
        "Pass a path, a dict of columns, or a pandas, Polars, Arrow, DuckDB, Dask or Spark table."
    )


@dataclass(frozen=True, eq=False)
class ColumnsInMemory:
    """The columns of a plan, from a frame or from what an engine has sent back.

    Attributes:
        container: Gives the table's column at a place.
        repeats: If the rows come from an engine, how many of the table's each stands for.
    """

    plan: Plan
    container: Callable[[int], Container]
    repeats: Ints | None = None

    def every_row(self, request: Request, settings: Settings) -> Fetched:
        """All the fields of the plan, where no rows have been merged."""
        columns = {field: self.field(field, settings) for field in self.plan.fields()}
        size = common_length(list(columns.values()))
        ids = joint_ids(self._ids(self.plan.ids[0])) if request.itemize and self.plan.ids else None
        return Fetched(
            columns,
            size,
            ids=ids,
            context=self._context,
            first_cells=partial(self._first_cells, size),
        )

    def _first_cells(self, size: int, places: Sequence[int], rows: int) -> list[Container]:
        return [
            head(cells, rows) if _has_rows(cells, size) else None for cells in map(self.container, places)
        ]

    def field(self, field: Field, settings: Settings) -> Column:
        """A field's container, or a matrix of its containers."""
        parts = [self.column(replace(field, places=(p,)), self.container(p)) for p in field.places]
        if len(parts) > 1:
            common_length(parts)
            parts = (
                [as_float32(part, raw_cuts(settings)) for part in parts] if field.kind == "score" else parts
            )
            # The task says what becomes of a missing cell among the labels.
            allowed = settings.missing == "drop" or field.kind == "indicator"
            matrix = np.hstack([read_scores(part, allow_nan=allowed, droppable=True)[0] for part in parts])
            return self.column(field, matrix)
        cells = parts[0].data
        if field.kind != "cells" or getattr(cells, "ndim", 1) != 1:
            return parts[0]
        # Tasks read Arrow's lists of text without an object for each item.
        if (
            family(cells) == "arrow"
            and has_list_type(cells)
            and str(cells.type.value_type).endswith("string")
        ):
            return self.column(field, cells.combine_chunks() if hasattr(cells, "chunks") else cells)
        return self.column(field, to_list(cells))

    def column(self, field: Field, data: object) -> Column:
        """Some data under a field's name. Merged rows have no order, so their place is just the table."""
        column = Column(data, self.plan.title(field), self.plan.classes(field), repeats=self.repeats)
        if self.repeats is None:
            return column
        return replace(column, locate=lambda rows: (int(rows[0]), self.plan.headers[0].name))

    def repeated_id(self, size: int, *, named: bool) -> Repeat | None:
        """The first repeat in `Plan.unique`. In a mapping, an "id" that was not `named` may name the run."""
        field = self.plan.unique
        if field is None:
            return None
        if all(_has_rows(self.container(place), size) for place in field.places):
            return first_repeat(*self._ids(field))
        if named:
            raise InputError(f"In the table, {self.plan.title(field)} does not have an id for each row.")
        return None

    def _ids(self, field: Field) -> list[Column]:
        return [Column(self.container(place), self.plan.title(field)) for place in field.places]

    def _context(self, rows: Ints, names: Collection[str] | None = None) -> Mapping[str, Container]:
        header = self.plan.headers[0]
        unused = {header.shown(place): self.container(place) for place in self.plan.context(0)}
        # In a mapping, an entry without a value for each row describes the whole run.
        size = len(self.container(next(self.plan.fields()).places[0]))
        wanted = {name: data for name, data in unused.items() if names is None or name in names}
        return {name: taken_rows(data, rows) for name, data in wanted.items() if _has_rows(data, size)}


def _has_rows(data: Container, size: int) -> bool:
    is_column = isinstance(data, Sized) and not isinstance(data, str | bytes | Mapping)
    return is_column and getattr(data, "ndim", 1) > 0 and len(data) == size


@dataclass(frozen=True, eq=False)
class Chunk:
    """A worker's rows of a lazy table. The whole table's `headers` and `classes` give all the same plan."""

    headers: Sequence[Header]
    classes: dict[Field, Sequence[object]]
    rows: Container = None
    shared_truth = False

    def distinct_values(self, field: Field) -> Sequence[object]:
        if field in self.classes:
            return self.classes[field]
        return encode(Column(self.rows[alias(field.places[0])], "the truth")).dense()[1]

    def fetch(self, plan: Plan, request: Request, settings: Settings) -> Fetched:
        columns = ColumnsInMemory(plan, lambda place: self.rows[alias(place)], ones(len(self.rows)))
        return replace(columns.every_row(request, settings), first_cells=None)
