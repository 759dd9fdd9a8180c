"""Each kind of container as integer codes, without making a Python object for each row."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import chain, count
from numbers import Integral, Number
from operator import itemgetter

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import (
    family,
    flattened,
    has_list_type,
    is_row,
    item_blocks,
    packed,
    to_list,
    to_numpy,
)
from fmeasure.core.coded import Coded
from fmeasure.core.types import Array, Ints, Label
from fmeasure.kernels.conversion import as_integers, distinct_texts
from fmeasure.kernels.grouping import distinct, sample_rows
from fmeasure.kernels.text_lists import numbered_texts

_BOOLEANS = (False, True)
_CHUNK = 4096


def plain_label(value: Container) -> Label:
    """A label as a plain Python value: whole numbers as ints, and None for NaN, NaT, NA and masked."""
    kind = type(value)
    if kind is str or kind is int or kind is bool or kind is datetime or value is None:
        return value  # type: ignore[no-any-return]
    if kind is float:
        return int(value) if value.is_integer() else value if value == value else None
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, tuple):
        return tuple(map(plain_label, value))
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _times(np.array([value]))[0]
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Number) and not isinstance(value, complex | np.complexfloating):
        number = float(value)  # type: ignore[arg-type]
        if isinstance(value, Decimal) and value.is_finite() and value not in (number, Decimal(repr(number))):
            # A float would lose digits, and two keys could become one.
            return int(value) if value == value.to_integral_value() else value
        return int(value) if number.is_integer() else plain_label(number)  # type: ignore[call-overload]
    if kind.__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, np.bool_ | np.ndarray) or family(value) == "torch":
        return plain_label(value.item() if np.prod(value.shape) == 1 else tuple(value.tolist()))
    return plain_label(value.as_py()) if family(value) == "arrow" else value


def _times(times: Array) -> list[Label]:
    # At nanoseconds, tolist gives integers.
    if np.datetime_data(times.dtype)[0] != "ns":
        return list(times.tolist())
    rounded = times.astype(f"{times.dtype.kind}8[us]")
    labels, finer = rounded.astype(object), (rounded != times) & ~np.isnat(times)
    labels[finer] = list(map(str, times[finer]))
    return list(labels.tolist())


def _coded(codes: Ints, values: Sequence[object], *, missing: bool = False) -> Coded:
    """Codes into a library's values. With `missing`, None is appended, which the code -1 then reads."""
    return Coded(codes, [*map(plain_label, values), *[None] * missing])


def encode_vector(data: Container) -> Coded:
    """A container of one dimension as a `Coded`. Values that cannot be hashed raise TypeError."""
    if isinstance(data, np.ndarray):
        return _from_numpy(data)
    encode = _ENCODINGS.get(family(data))
    return _from_list(data) if encode is None else encode(data)


def flat_labels(column: Column) -> tuple[Ints, Container]:
    """As `flattened`, but Python's texts are encoded on the way, while they are in the processor's cache."""
    rows = () if has_list_type(column.data) else to_list(column.data)
    if isinstance(next(chain.from_iterable(filter(is_row, rows)), None), str):
        if (found := numbered_texts(rows)) is not None:
            return found[0], _coded(found[1], found[2])
        lengths = np.empty(len(rows), np.int64)
        with suppress(TypeError):  # An item cannot be hashed, and the caller's refusal will say which.
            return lengths, encode_chunks(item_blocks(column, lengths))
    return flattened(column)


def _from_numpy(array: Array) -> Coded:
    if type(array) is not np.ndarray:
        present = ~np.ma.getmaskarray(array)
        known, values = _from_numpy(np.asarray(array)[present]).dense()
        codes = np.full(len(array), -1)
        codes[present] = known
        return Coded(codes, [*values, None])
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    kind = array.dtype.kind
    if kind == "i" or (kind == "u" and array.itemsize < 8):
        return Coded(array)
    if kind == "b":
        return Coded(array.view(np.uint8), _BOOLEANS)
    if kind == "f":
        return _from_floats(array)
    if kind == "u":
        if array.max(initial=0) < 2**63:
            return Coded(array.view(np.int64))
        (used,), codes = distinct([array])
        return Coded(codes, used.tolist())
    if kind in "mM":
        (used,), codes = distinct([array.view(np.int64)])
        return Coded(codes, _times(used.view(array.dtype)))
    if kind in "US" and array.itemsize and len(array) > _CHUNK // 4 and (found := distinct_texts(array)):
        return _coded(found[1], found[0].tolist())
    return _from_list(array.tolist())


def _from_floats(array: Array) -> Coded:
    if (whole := as_integers(array)) is not None:
        return Coded(whole)
    with np.errstate(over="ignore"):
        (used,), codes = distinct([array.astype(np.float64, copy=False).view(np.int64)])
    return _coded(codes, used.view(np.float64).tolist())


def _from_list(items: Sequence[Container]) -> Coded:
    if len(items) and (coded := _from_whole_numbers(items)):
        return coded
    return encode_chunks(items[start : start + _CHUNK] for start in range(0, len(items), _CHUNK))


def encode_chunks(chunks: Iterable[Sequence[Container]]) -> Coded:
    """Number the items of some chunks as they first occur. `itemgetter` looks up a chunk in one call."""
    index: defaultdict[object, int] = defaultdict(count().__next__)
    parts = [np.empty(0, np.uint8)]
    for chunk in chunks:
        found = itemgetter(*chunk)(index) if len(chunk) > 1 else [index[item] for item in chunk]
        parts.append(np.asarray(packed(found, int), np.uint8 if len(index) <= 256 else np.int32))
    return _coded(np.concatenate(parts), list(index))


def _from_whole_numbers(items: Sequence[Container]) -> Coded | None:
    """Integers, booleans or whole floats, without a look-up for each."""
    kind = type(items[0])
    if kind in (float, np.float64):
        whole = None if (floats := packed(items, float)) is None else as_integers(floats)
    else:
        whole = packed(items, int) if kind in (int, bool, np.int64) else None
    if whole is None:
        return None
    if kind is bool:
        return Coded(whole, _BOOLEANS) if whole.dtype == np.uint8 and whole.max() <= 1 else None
    return Coded(whole)


def _from_pandas(data: Container) -> Coded:
    if hasattr(data.dtype, "pyarrow_dtype") and _is_nanoseconds(data.dtype.pyarrow_dtype):
        return _from_arrow(sys.modules["pyarrow"].array(data))
    if data.dtype.name == "category":
        categorical = data.array if hasattr(data, "array") else data
        codes, values = categorical.codes, categorical.categories
    else:
        codes, values = data.factorize()
    return _coded(codes, values.tolist(), missing=bool(codes.min(initial=0) < 0))


def _from_polars(data: Container) -> Coded:
    polars = sys.modules["polars"]
    times = data.cast(polars.Duration("ns")) if data.dtype == polars.Time else data
    if getattr(times.dtype, "time_unit", None) == "ns" and (times.to_physical() % 1000 != 0).any():
        return _from_numpy(times.to_numpy())  # Python's times end at microseconds, and would merge these.
    if data.dtype == polars.Object or len(data) <= _CHUNK // 4:
        return _from_list(data.to_list())
    exact = data.dtype in (polars.Categorical, polars.Enum)
    keys = data.to_physical().cast(polars.Int32).fill_null(-1) if exact else data.hash()
    (used,), codes = distinct([keys.to_numpy()])
    values = data.gather(sample_rows(codes, len(used)))
    if exact or values.gather(codes).equals(data):
        return _coded(codes, values.to_list())
    return _from_list(data.to_list())  # Two values share a hash.


def _is_nanoseconds(arrow_type: Container) -> bool:
    """Whether these are times of day or durations that Python's own types would cut to microseconds."""
    return str(arrow_type) in ("time64[ns]", "duration[ns]")


def _from_arrow(data: Container) -> Coded:
    if _is_nanoseconds(data.type):
        times = np.asarray(data.cast("int64").cast("duration[ns]"))
        if (times.view(np.int64)[~np.isnat(times)] % 1000).any():
            return _from_numpy(times)
    if not hasattr(data.type, "index_type"):
        data = data.dictionary_encode()
    if hasattr(data, "chunks"):
        data = data.chunk(0) if data.num_chunks == 1 else data.combine_chunks()
    values, codes = data.dictionary.to_pylist(), data.indices
    if codes.null_count:
        codes = codes.cast("int64").fill_null(-1)
    return _coded(to_numpy(codes), values, missing=data.indices.null_count > 0)


_ENCODINGS = {"pandas": _from_pandas, "polars": _from_polars, "arrow": _from_arrow}
