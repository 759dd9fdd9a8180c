"""Users' containers: their length, their alignment, and their numbers as NumPy arrays.

No library is imported here. If an object comes from one, that library is loaded already.
"""

import re
import struct
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import lru_cache, reduce
from operator import iadd
from typing import TypeVar

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.indexes import is_reordered
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.core.types import Array, Ints, Label

Item = TypeVar("Item")

_CHUNK = 4096
_CACHED_ROWS = 1024
"""So many of Python's lists stay in the processor's cache from one pass over them to the next."""
_PLAIN_ROWS = {list, tuple, set, frozenset}
_FIX_LISTS = "Give each row a list, which is empty if the row has nothing."
_POLARS_NUMBERS = {"Boolean", "Float32", "Float64"} | {
    f"{u}Int{n}" for u in ("", "U") for n in (8, 16, 32, 64)
}
_AUTOMATIC_NAME = re.compile(r"(column_?|field_|_c)([01])")
"""How Polars, DuckDB and Spark name the first column of a table that was given no names."""
_FAMILIES = {
    "pandas": "pandas",
    "polars": "polars",
    "pyarrow": "arrow",
    "torch": "torch",
    "scipy": "sparse",
}


def family(data: Container) -> str:
    """The library that a container comes from: pandas, polars, arrow, torch, sparse, or "" for any other."""
    return _family(data.__class__)


@lru_cache(maxsize=256)
def _family(kind: type) -> str:
    libraries = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((_FAMILIES[library] for library in libraries if library in _FAMILIES), "")


def common_length(columns: Sequence[Column]) -> int:
    """The number of rows, which all columns must share. Refuses pandas indexes in different orders."""
    rows = _length(columns[0])
    for column in columns[1:]:
        if (other := _length(column)) != rows:
            raise InputError(
                f"{columns[0].name} has {counted(rows, 'row')}, but {column.name} has {other:,}.\n"
                "Pass one value for each row in both, in the same order."
            )
    indexed = [c for c in columns if family(c.data) == "pandas" and hasattr(c.data, "axes")]
    for place, column in enumerate(indexed):
        for earlier in indexed[:place]:
            if rows and is_reordered(earlier.data.index, column.data.index):
                raise InputError(
                    f"The indexes of {earlier.name} and {column.name} hold the same keys in another order.\n"
                    f"Align them first, with {column.name}.reindex({earlier.name}.index), or pass arrays "
                    "(.to_numpy()) to pair the rows by position."
                )
    return rows


def _length(column: Column) -> int:
    data = column.data
    if not isinstance(data, str | bytes | Set | Mapping):
        try:
            return int(data.shape[0]) if family(data) == "sparse" else len(data)
        except TypeError:
            pass
    what = quoted(data) if data is None or np.isscalar(data) else f"a {type(data).__name__}"
    hint = " To name a column of a table, also pass data=." if isinstance(data, str) else ""
    raise InputError(
        f"{column.name} is {what}. Pass a list, array or column with a value for each row.{hint}"
    )


def is_frame(data: Container) -> bool:
    """Whether this is a table with named columns."""
    return bool(family(data)) and hasattr(data.__class__, "columns")


def headers_of(column: Column) -> tuple[Label, ...] | None:
    """The names that a user gave a matrix's columns, or None if it has none or a library made them up.

    A frame that was made from an array must be read as that array is. Its names 0, 1, 2 or column_0,
    column_1, column_2 are positions, and do not say which class a column belongs to.
    """
    names = all_headers(column)
    if not names:
        return names
    if column.headers is None and type(getattr(column.data, "columns", None)).__name__ == "RangeIndex":
        return None if names == tuple(range(len(names))) else names
    if found := _AUTOMATIC_NAME.fullmatch(str(names[0])):
        numbered = tuple(f"{found[1]}{int(found[2]) + place}" for place in range(len(names)))
        return None if names == numbered else names
    return names


def all_headers(column: Column) -> tuple[Label, ...] | None:
    """The names of a matrix's columns, automatic ones included, or None if it has none."""
    data = column.data
    if column.headers is not None or not family(data):
        return column.headers
    if family(data) == "polars" and (
        fields := getattr(getattr(only_column(data), "dtype", None), "fields", None)
    ):
        return tuple(field.name for field in fields)
    return tuple(data.column_names if family(data) == "arrow" else data.columns) if is_frame(data) else None


def column_name(data: Container) -> str:
    """The name of a Series, or of a frame's only column; else empty."""
    name = getattr(only_column(data), "name", None)
    return name if isinstance(name, str) else ""


def _frame_columns(frame: Container) -> list[Container]:
    if family(frame) == "pandas":
        return [column for _, column in frame.items()]
    return list(frame.get_columns() if family(frame) == "polars" else frame.columns)


def only_column(data: Container) -> Container:
    """The column of a table that has just one. Anything else comes back as it is."""
    return _frame_columns(data)[0] if is_frame(data) and data.shape[1] == 1 else data


def to_numpy(data: Container) -> Array:
    """Any container as an array, without a copy where it can be had. Nulls among integers become masked.

    Lists whose rows differ in length raise ValueError.
    """
    if isinstance(data, np.ndarray):
        return data if type(data) is np.ndarray or np.ma.is_masked(data) else np.asarray(data)
    if isinstance(data, Coded):
        return data.codes if data.values is None else _from_list(list(data.values))[data.codes]
    if is_frame(data):
        return _from_frame(data)
    convert = _CONVERSIONS.get(family(data))
    if convert is not None:
        return convert(data)
    return np.asarray(data) if hasattr(data, "__array__") else _from_list(data)


def to_list(data: Container) -> Sequence[Container]:
    """Any container of one dimension as a Python object for each row."""
    if isinstance(data, list | tuple):
        return data
    method = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(data, name)), None)
    return list(data if method is None else getattr(data, method)())


def head(data: Container, rows: int | None) -> Container:
    """The first rows of a container, in one of its own kind."""
    return (data.iloc if hasattr(data, "iloc") else data)[:rows]


def joined(parts: Iterable[Iterable[Item]]) -> list[Item]:
    """Concatenate some lists, faster than `itertools.chain` does."""
    return reduce(iadd, parts, [])


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """Concatenate runs of consecutive numbers, given the start and the size of each.

    >>> ranges(np.array([10, 0, 5]), np.array([2, 0, 3]))
    array([10, 11,  5,  6,  7])
    """
    return np.asarray(np.arange(sizes.sum()) + (starts + sizes - sizes.cumsum()).repeat(sizes))


def objects(values: Iterable[object]) -> Array:
    """An array of dtype object with one element for each value. Unlike `np.array`, it keeps tuples whole."""
    return np.fromiter(values, dtype=object)


def by_column(data: Container) -> Container:
    """A list of records as a mapping of columns. Anything else comes back as it is."""
    if not (isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data)):
        return data
    return {key: [row.get(key) for row in data] for key in dict.fromkeys(key for row in data for key in row)}


def packed(items: Sequence[Container], kind: type) -> Array | None:
    """A list of `kind` (int or float) as an array, or None if an item is of another type.

    `struct` reads Python numbers several times faster than NumPy does.
    """
    try:
        if kind is int:
            with suppress(ValueError):
                return np.frombuffer(bytearray(items), np.uint8)
        code = "q" if kind is int else "d"
        array = np.empty(len(items), np.int64 if kind is int else np.float64)
        for start in range(0, len(items), _CHUNK):
            chunk = items[start : start + _CHUNK]
            struct.pack_into(f"{len(chunk)}{code}", array.data, 8 * start, *chunk)
    except (TypeError, OverflowError, struct.error):
        return None
    return array


def _from_list(items: Container) -> Array:
    items = items if isinstance(items, list | tuple | range) else list(items)
    if items and type(items[0]) in (int, float) and (numbers := packed(items, type(items[0]))) is not None:
        return numbers.astype(np.int64) if numbers.dtype == np.uint8 else numbers
    if items and family(items[0]) == "torch":
        items = [to_numpy(item) for item in items]
    if items and isinstance(items[0], str):
        return np.array(items, dtype=object)
    array = np.array(items)
    # One string among numbers would turn them all into text.
    return np.array(items, dtype=object) if array.dtype.kind in "US" else array


def _from_frame(frame: Container) -> Array:
    if family(frame) == "pandas":
        kinds = set(frame.dtypes.values)
        if len(kinds) == 1 and isinstance(kinds.pop(), np.dtype):
            return np.asarray(frame.values)
    elif family(frame) == "polars" and len(set(frame.dtypes)) == 1 and frame.dtypes[0].is_numeric():
        return np.asarray(frame.to_numpy())
    columns = [to_numpy(column) for column in _frame_columns(frame)]
    if not columns:
        return np.empty((frame.shape[0], 0))
    if len(columns) == 1 and columns[0].ndim == 2:
        return columns[0]
    masked = set(map(type, columns)) != {np.ndarray}
    return to_numpy((np.ma.stack(columns) if masked else np.stack(columns)).T)


def _from_pandas(data: Container) -> Array:
    dtype = data.dtype
    data = getattr(data, "values", data)  # The array within has far less overhead.
    if isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
        return np.asarray(data)
    plain = getattr(dtype, "numpy_dtype", None)
    if plain is None or not (missing := np.asarray(data.isna())).any():
        return np.asarray(data.to_numpy(plain))
    return np.ma.MaskedArray(data.to_numpy(plain, na_value=plain.type(0)), missing)


def _from_polars(data: Container) -> Array:
    if data.null_count() and (data.dtype.is_integer() or data.dtype == sys.modules["polars"].Boolean):
        return np.ma.MaskedArray(data.fill_null(strategy="zero").to_numpy(), data.is_null().to_numpy())
    return np.asarray(data.to_numpy())


def _from_arrow(data: Container) -> Array:
    arrow = sys.modules["pyarrow"]
    if data.null_count and (arrow.types.is_integer(data.type) or arrow.types.is_boolean(data.type)):
        filled = data.fill_null(arrow.scalar(0).cast(data.type))
        return np.ma.MaskedArray(np.asarray(filled), np.asarray(data.is_null()))
    return np.asarray(data)


def _from_torch(tensor: Container) -> Array:
    if tensor.layout != sys.modules["torch"].strided:
        tensor = tensor.to_dense()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16.
        tensor = tensor.float()
    return np.asarray(tensor.numpy(force=True))  # Detached, and on the CPU.


def _from_sparse(matrix: Container) -> Array:
    return np.asarray(matrix.toarray())


_CONVERSIONS = {
    "pandas": _from_pandas,
    "polars": _from_polars,
    "arrow": _from_arrow,
    "torch": _from_torch,
    "sparse": _from_sparse,
}


def numeric_vector(data: Container) -> Array | None:
    """A library's column of numbers or booleans as an array, and None for any other container."""
    library = family(data)
    if not library or is_frame(data):
        return None
    if library == "pandas":
        numeric = data.dtype.kind in "biuf"
    elif library == "polars":
        numeric = data.dtype.__class__.__name__ in _POLARS_NUMBERS
    elif library == "arrow":
        types, kind = sys.modules["pyarrow"].types, data.type
        numeric = types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)
    else:
        numeric = data.ndim == 1
    return _CONVERSIONS[library](data) if numeric else None


def has_list_type(data: Container) -> bool:
    """Whether this is a Polars or Arrow column whose cells are lists."""
    if family(data) == "polars" and hasattr(data, "dtype"):
        polars = sys.modules["polars"]
        return isinstance(data.dtype, polars.List | polars.Array)
    return family(data) == "arrow" and hasattr(getattr(data, "type", None), "value_field")


def is_row(cell: object) -> bool:
    """Whether a cell is a collection of values: a list, tuple, set or array."""
    return isinstance(cell, list | tuple | set | frozenset) or getattr(cell, "ndim", 0) > 0


def flattened(column: Column) -> tuple[Ints, Container]:
    """The length of each row of a column of lists, and a container with all their items end to end."""
    data = column.data
    if not has_list_type(data):
        lengths = np.empty(len(data), np.int64)
        return lengths, joined(item_blocks(column, lengths))
    if (missing := to_numpy(data.is_null())).any():
        raise column.fault(missing, lambda row: "is missing", _FIX_LISTS)
    if family(data) == "arrow":
        lists = data.combine_chunks() if hasattr(data, "chunks") else data
        return to_numpy(lists.value_lengths()).astype(np.int64), lists.flatten()
    lists = data.arr.to_list() if isinstance(data.dtype, sys.modules["polars"].Array) else data
    sizes = lists.list.len()
    return to_numpy(sizes).astype(np.int64), lists.filter(sizes > 0).explode()


def item_blocks(column: Column, lengths: Ints) -> Iterator[list[object]]:
    """Yield the items of a column of Python's lists, some rows at a time, and fill in the rows' `lengths`."""
    rows = to_list(column.data)
    for start in range(0, len(rows), _CACHED_ROWS):
        block = rows[start : start + _CACHED_ROWS]
        if not _PLAIN_ROWS.issuperset(map(type, block)):
            if not all(map(is_row, block)):
                wrong = np.array([not is_row(row) for row in rows])
                raise column.fault(
                    wrong, lambda row: f"holds {quoted(rows[row])}, which is not a list", _FIX_LISTS
                )
            block = [row.tolist() if hasattr(row, "tolist") else row for row in block]
        lengths[start : start + len(block)] = np.asarray(packed(list(map(len, block)), int))
        yield joined(block)
