"""One file of a table, in any format, and what its reader is told beforehand."""

import re
from abc import ABC, abstractmethod
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from fmeasure.core.errors import InputError, printable
from fmeasure.files.database import Database, file_literal, literal
from fmeasure.inputs.names import is_usual, loose, role_in_name
from fmeasure.inputs.rows import Form

_AS_JSON = "to_json({})::VARCHAR"


class Expectation(NamedTuple):
    """What is known of a table before it is opened.

    Attributes:
        form: What the truth and a prediction hold for each row; None if the rows are not the examples.
        names: The columns and nested paths that the user has named.
        joined: Whether the table is one of several, and so may hold nothing but ids and labels.
    """

    form: Form | None = None
    names: tuple[str, ...] = ()
    joined: bool = False

    def is_named(self, key: str) -> bool:
        """Whether the user has named a column, or a path into it."""
        return any(f"{loose(name)}.".startswith(f"{loose(key)}.") for name in self.names)

    def is_wanted(self, key: str) -> bool:
        """Whether a column is named, or has a name by which it would be recognised."""
        usual = any(is_usual(key, role) for role in ("y_true", "y_pred", "y_score"))
        return usual or self.is_named(key) or role_in_name(key) is not None


class Shard(ABC):
    """`name` is how messages speak of the file. `columns` holds an empty name for a column without one."""

    name: str
    columns: tuple[str, ...]
    decimal_mark = "."
    """What the file's first rows show it to be; empty if they leave it in doubt."""
    indexes: tuple[str, ...] = ()
    """The columns that the file says were the index of a pandas frame."""
    json_columns: Container[int] = ()
    """The places of the columns that come as JSON text."""
    rough_rows: int
    """About how many rows it has, which is known without reading them."""
    is_text = False
    """Whether every cell comes as text, and reading one column costs nearly as much as reading all."""

    @abstractmethod
    def select(self, columns: Sequence[int]) -> str:
        """SQL for the columns at some places, as c0, c1 and so on.

        Mappings and lists come as JSON text, but a list of floats may come as such.
        """

    def expect_lists(self, columns: Sequence[int], *, of_labels: bool) -> None:
        """Before reading: say which columns hold lists, since a format without nulls writes [] as nothing."""
        return

    def typed(self) -> "Shard":
        """The same rows, read so that each cell's own type can be told."""
        return self

    def place(self, row: int) -> str:
        """Where a row, counted from 0, stands in the file."""
        return f"{self.name}, row {row + 1}"

    def outer_rows(self) -> tuple[Sequence[Sequence[str]], Sequence[str]]:
        """The cells of the first rows and of the last, in a format that people edit as a sheet."""
        return (), ()

    def require_sound(self, columns: Sequence[int]) -> None:
        """After reading: refuse a fault that is harmless in a column of free text, but not in these."""
        return

    def repair(self) -> bool:
        """After DuckDB has failed: name the fault, or say whether the next try will be more careful."""
        return False


class Parquet(Shard):
    """Single values and lists of floats keep their types. As text, float32 scores would become float64."""

    def __init__(self, database: Database, local: str, name: str) -> None:
        import duckdb

        self.name, self._database, self._file = name, database, file_literal(local)
        try:
            relation = database.connection.sql(f"FROM read_parquet({self._file}, hive_partitioning = false)")
            self.columns = tuple(relation.columns)
            if any(column.endswith("_1") for column in self.columns):
                self.columns = self._own_names()
            self.indexes = self._pandas_indexes()
            self.rough_rows = database.count(f"read_parquet({self._file}, hive_partitioning = false)")
        except duckdb.Error as error:
            raise unreadable(name, error) from None
        self._readings = [_reading(kind.id, str(kind)) for kind in relation.types]
        self.json_columns = {place for place, sql in enumerate(self._readings) if sql == _AS_JSON}

    def _own_names(self) -> tuple[str, ...]:
        """The names in the file's schema. Beside a column Label, DuckDB would call label label_1."""
        names, nested = [], 0
        _, *nodes = self._database.rows(f"SELECT name, num_children FROM parquet_schema({self._file})")
        for name, children in nodes:
            if nested:
                nested -= 1
            else:
                names.append(name)
            nested += children or 0
        return tuple(names)

    def _pandas_indexes(self) -> tuple[str, ...]:
        names = "try(json_extract_string(decode(value), '$.index_columns[*]'))"
        found = self._database.rows(
            f"SELECT {names} FROM parquet_kv_metadata({self._file}) WHERE key = 'pandas'"
        )
        return tuple(name for (listed,) in found for name in listed or ())

    def select(self, columns: Sequence[int]) -> str:
        values = [self._readings[place].format(f"f{place}") for place in columns]
        fields = ", ".join(f"f{place}" for place in range(len(self.columns)))
        scan = f"read_parquet({self._file}, hive_partitioning = false) AS file({fields})"
        return f"SELECT {aliased(values)} FROM {scan}"


def _reading(kind: str, full_type: str) -> str:
    """SQL for a column of some type, with {} for its name."""
    if floats := re.fullmatch(r"(FLOAT|DOUBLE)\[\d*\]", full_type):
        return f"{{}}::{floats[1]}[]"
    if kind in ("list", "array", "struct", "map"):
        return _AS_JSON
    return "{}::VARCHAR" if kind.startswith("time") else "{}"  # Time zones would need pytz.


class Partition(Shard):
    """A shard in a folder such as country=BR, where Spark and Dask put a column that they partition by."""

    def __init__(self, shard: Shard, keys: Mapping[str, str]) -> None:
        added = {name: value for name, value in keys.items() if name not in shard.columns}
        self._shard, self._keys, self._width = shard, keys, len(shard.columns)
        self._values = ["NULL" if v == "__HIVE_DEFAULT_PARTITION__" else literal(v) for v in added.values()]
        self.name, self.columns = shard.name, (*shard.columns, *added)
        self.decimal_mark, self.json_columns = shard.decimal_mark, shard.json_columns
        self.rough_rows, self.is_text = shard.rough_rows, shard.is_text

    def select(self, columns: Sequence[int]) -> str:
        own = [place for place in columns if place < self._width] or [0]
        values = [
            f"part.c{own.index(p)}" if p < self._width else self._values[p - self._width] for p in columns
        ]
        return f"SELECT {aliased(values)} FROM ({self._shard.select(own)}) AS part"

    def expect_lists(self, columns: Sequence[int], *, of_labels: bool) -> None:
        self._shard.expect_lists([place for place in columns if place < self._width], of_labels=of_labels)

    def typed(self) -> Shard:
        return Partition(self._shard.typed(), self._keys)

    def place(self, row: int) -> str:
        return self._shard.place(row)

    def require_sound(self, columns: Sequence[int]) -> None:
        self._shard.require_sound(columns)

    def repair(self) -> bool:
        return self._shard.repair()


def aliased(expressions: Sequence[str]) -> str:
    return ", ".join(f"{expression} AS c{place}" for place, expression in enumerate(expressions))


def unreadable(name: str, error: Exception) -> InputError:
    reason = str(error).strip().partition("\n")[0].rstrip(".")
    return InputError(f"{name} cannot be read: {printable(reason[:300])}.")
