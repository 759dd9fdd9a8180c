"""NumPy's npy and npz files. An array is a column, and a matrix a column of lists. Nothing is unpickled."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from fmeasure.arrays.encoding import encode_vector
from fmeasure.core.errors import InputError, NoRows, counted, quoted
from fmeasure.core.types import Array
from fmeasure.files.database import Database, literal
from fmeasure.files.shard import Expectation, Shard, aliased, unreadable

_DAMAGE = (ValueError, EOFError, SyntaxError, MemoryError, zipfile.BadZipFile, zlib.error)
_FEW_TEXTS = 1000


class _Stored(NamedTuple):
    """An array in a file, which is loaded only if it is used."""

    shape: tuple[int, ...]
    dtype: np.dtype[np.generic]
    load: Callable[[], Array]


class NumpyArrays(Shard):
    """The columns of an npz file are its arrays; those of an npy file, the fields of its records.

    A lone array without a name is called "score" if it holds fractions, and otherwise 1.
    """

    def __init__(self, database: Database, local: str, name: str, expected: Expectation) -> None:
        self.name, self._database = name, database
        try:
            arrays = _arrays_in(local)
        except _DAMAGE as error:
            raise unreadable(name, error) from None
        wanted = [key for key in arrays if len(arrays) == 1 or expected.is_wanted(key)]
        for key in wanted:
            _require_column(arrays[key], name if len(arrays) == 1 else f"In {name}, {quoted(key)}")
        arrays = {key: own for key, own in arrays.items() if not _unfitness(own)}
        rows = self._rows({key: own.shape[0] for key, own in arrays.items()}, wanted, expected)
        self._arrays = [own for own in arrays.values() if own.shape[0] == rows]
        self.columns = tuple(key for key, own in arrays.items() if own.shape[0] == rows)
        self.rough_rows = rows
        self._load = cache(self._loaded)
        if self.columns == ("arr_0",):
            lone = self._load(0)
            self.columns = ("score",) if lone.dtype.kind == "f" and (np.floor(lone) < lone).any() else ("1",)
        self._queries: dict[tuple[int, ...], str] = {}

    def _rows(self, lengths: dict[str, int], wanted: Sequence[str], expected: Expectation) -> int:
        """Arrays of another length than the rows', such as a list of the classes, are no columns."""
        rows = max([lengths[key] for key in wanted], default=0)
        rows = rows or next(iter(Counter(sorted(lengths.values(), reverse=True)).most_common()), (0,))[0]
        if not rows:
            raise NoRows.of(self.name)
        for key in wanted:
            if lengths[key] != rows and (key != "labels" or expected.is_named(key)):
                longest = max(wanted, key=lengths.__getitem__)
                raise InputError(
                    f"In {self.name}, {quoted(longest)} has {counted(rows, 'row')}, but {quoted(key)} has "
                    f"{lengths[key]:,}.\nSave one value for each row in both."
                )
        return rows

    def _loaded(self, place: int) -> Array:
        try:
            array = self._arrays[place].load()
        except _DAMAGE as error:
            raise unreadable(self.name, error) from None
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        if array.dtype.kind == "f" and array.itemsize not in (4, 8):
            array = array.astype(np.float32 if array.itemsize < 4 else np.float64)
        return array.reshape(-1) if array.size == len(array) else array

    def select(self, columns: Sequence[int]) -> str:
        if (key := tuple(columns)) not in self._queries:
            vectors: dict[str, Array] = {}
            cells = [self._cell(self._load(place), vectors) for place in columns]
            self._queries[key] = f"SELECT {aliased(cells)} FROM {self._database.view(vectors)}"
        return self._queries[key]

    def _cell(self, array: Array, vectors: dict[str, Array]) -> str:
        """SQL for a row of an array. The vectors that it reads are added to `vectors`."""
        if array.ndim == 2:
            items = f"[{', '.join(self._cell(part, vectors) for part in array.T)}]"
            return items if array.dtype.kind == "f" else f"to_json({items})::VARCHAR"
        name = f"f{len(vectors)}"
        if array.dtype.kind in "biuf":
            vectors[name] = np.ascontiguousarray(array)
            return name
        codes, values = encode_vector(array).dense()
        texts = [None if value is None else str(value) for value in values]
        if len(texts) > _FEW_TEXTS:
            vectors[name] = np.array(texts, dtype=object)[codes]
            return f"{name}::VARCHAR"
        vectors[name] = codes.astype(np.int64) + 1
        return f"[{', '.join('NULL' if text is None else literal(text) for text in texts)}][{name}]"


def _arrays_in(local: str) -> dict[str, _Stored]:
    if zipfile.is_zipfile(local):
        with zipfile.ZipFile(local) as archive:
            members = archive.namelist()
        return {m.removesuffix(".npy"): _described(zipfile.Path(local, m).open) for m in members}
    whole = _described(Path(local).open)
    if whole.dtype.names is None or whole.dtype.hasobject:
        return {"arr_0": whole}
    records = whole.load()
    return {
        field: _Stored(records[field].shape, records[field].dtype, partial(records.__getitem__, field))
        for field in whole.dtype.names
    }


def _described(opener: Callable[..., IO[bytes]]) -> _Stored:
    def load() -> Array:
        with opener("rb") as stream:
            return npy.read_array(stream, allow_pickle=False)

    with opener("rb") as stream:
        first_version = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(stream)
    return _Stored(shape, dtype, load)


def _unfitness(array: _Stored) -> str:
    """Why an array is no column, and what to do; or nothing if it is one."""
    if array.dtype.hasobject:
        return (
            "holds pickled Python objects. Loading those can run any code, so they are never opened.\n"
            "Save numbers or text, as array.astype(str) or array.astype(float) gives."
        )
    if not 1 <= len(array.shape) <= 2 or 0 in array.shape[1:] or array.dtype.kind in "cV":
        return (
            f"has shape {array.shape} and type {array.dtype}, not a value or a list of values for each row.\n"
            'To score masks pixel by pixel, load them in Python and pass them with task="labels".'
        )
    return ""


def _require_column(array: _Stored, subject: str) -> None:
    if reason := _unfitness(array):
        raise InputError(f"{subject} {reason}")
