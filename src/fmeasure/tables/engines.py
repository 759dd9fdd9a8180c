"""What each engine for lazy tables must do in its own words, because Narwhals has no common way to say it.

The tables here are the engine's own. Spark and Dask, which also have workers, are in `partitions`.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence

from fmeasure.arrays.column import Container
from fmeasure.core.classes import SPACES
from fmeasure.core.errors import InputError, listed, quoted
from fmeasure.files.database import identifier
from fmeasure.inputs.ids import WHOLE_FLOAT, id_sql
from fmeasure.inputs.nested_paths import NestedPath, position


class Engine(ABC):
    """A library of lazy tables. `name` is how messages speak of one of its tables."""

    name: str

    def column_names(self, table: Container) -> tuple[object, ...]:
        return tuple(table.columns)

    @abstractmethod
    def renamed(self, table: Container, names: Sequence[str]) -> Container:
        """The table with new names for all its columns."""

    @abstractmethod
    def with_path(self, table: Container, column: str, path: NestedPath, name: str) -> Container:
        """The table with one more column of this `name`, for a path that starts at `column`."""

    @abstractmethod
    def with_spelled_ids(self, table: Container, column: str) -> Container:
        """The table with a column of text as `id_text` spells it, and with null for a missing id."""


class DuckDB(Engine):
    name = "the DuckDB relation"

    def renamed(self, table: Container, names: Sequence[str]) -> Container:
        return table.project(", ".join(f"#{number} AS {name}" for number, name in enumerate(names, 1)))

    def with_path(self, table: Container, column: str, path: NestedPath, name: str) -> Container:
        steps = typed_steps(table, column, path)
        parts = (f".{identifier(s)}" if isinstance(s, str) else f"[{s + (s >= 0)}]" for s in steps)
        return table.project(f"*, ({column}){''.join(parts)} AS {name}")

    def with_spelled_ids(self, table: Container, column: str) -> Container:
        return table.project(f"* REPLACE ({id_sql(column)} AS {column})")


class Polars(Engine):
    name = "the LazyFrame"

    def column_names(self, table: Container) -> tuple[object, ...]:
        return tuple(table.collect_schema())

    def renamed(self, table: Container, names: Sequence[str]) -> Container:
        return table.rename(dict(zip(self.column_names(table), names, strict=True)))

    def with_path(self, table: Container, column: str, path: NestedPath, name: str) -> Container:
        cell = sys.modules["polars"].col(column)
        for step in typed_steps(table, column, path):
            cell = cell.struct.field(step) if isinstance(step, str) else cell.list.get(step, null_on_oob=True)
        return table.with_columns(cell.alias(name))

    def with_spelled_ids(self, table: Container, column: str) -> Container:
        text = sys.modules["polars"].col(column).cast(str).str.strip_chars(SPACES).str.normalize("NFC")
        return table.with_columns(text.str.replace(WHOLE_FLOAT, "$1").replace("", None))


def typed_steps(table: Container, column: str, path: NestedPath) -> list[str | int]:
    """Each step as the name of a struct's field, or as a position in a list."""
    import narwhals as nw

    kind: object = nw.from_native(table).collect_schema()[column]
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


def alias(place: int) -> str:
    """The name that the column at a place has within the engine."""
    return f"c{place}"
