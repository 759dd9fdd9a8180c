"""A column's cells as numbers, times, texts or lengths, alike whether they came from a frame or a file."""

import re
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import chain
from math import isnan
from types import NoneType

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import numeric_vector, to_list
from fmeasure.arrays.encoding import encode_vector, plain_label
from fmeasure.arrays.precision import as_printed
from fmeasure.core.coded import Coded
from fmeasure.core.types import Array, Bools, Floats, Ints, Label
from fmeasure.inputs.binning import utc_times
from fmeasure.kernels.grouping import distinct, sample_rows
from fmeasure.tables.label_types import MISSING_WORDS, as_number

_CODE = re.compile(r"0\d+")
"""A leading zero marks a code, such as a postcode, which has no order."""
_CODE_LINE = re.compile(r"^0\d+$", re.MULTILINE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True, eq=False)
class Cells:
    """Some rows of one column. Each reading has an entry for every row, and NaN where there is none.

    Numbers and times that are stored as such are taken as they are. Any other value is read once, however
    many rows hold it.
    """

    column: Container

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def _distinct(self) -> tuple[Ints, list[Label]]:
        """Each row's place among the values that occur, and those values in order of appearance."""
        try:
            coded = encode_vector(self.column if getattr(self.column, "ndim", 1) == 1 else list(self.column))
        except (TypeError, NotImplementedError):  # Lists and mappings cannot be hashed.
            return np.arange(len(self)), list(to_list(self.column))
        (used,), place = distinct([coded.codes])
        order = np.argsort(-sample_rows(place[::-1], len(used)))
        return np.argsort(order)[place], Coded(used[order], coded.values).tolist()

    @cached_property
    def texts(self) -> tuple[Ints, list[str]]:
        """Each row's place among the distinct texts, and those texts. A blank or a list is empty text."""
        codes, values = self._distinct
        places: dict[str, int] = {}
        found = [places.setdefault(_text(value), len(places)) for value in values]
        return np.array(found, np.int64)[codes], list(places)

    def _read(self, read: Callable[[str], float]) -> Floats:
        codes, texts = self.texts
        return np.fromiter(map(read, texts), np.float64, len(texts))[codes]

    def _all_read_as(self, read: Callable[[str], float]) -> bool:
        filled = (text for text in map(_text, self._distinct[1]) if text.lower() not in MISSING_WORDS)
        first = next(filled, None)
        return first is not None and not any(map(isnan, map(read, chain([first], filled))))

    @cached_property
    def _plain_numbers(self) -> Floats | None:
        """The cells at once, if they are stored as numbers, or if NumPy can read all their text."""
        stored = self.column if isinstance(self.column, np.ndarray) else numeric_vector(self.column)
        if stored is not None and stored.ndim == 1 and stored.dtype.kind in "iuf":
            return np.asarray(np.ma.filled(stored.astype(np.float64, copy=False), np.nan))
        if not isinstance(self.column, list):
            return None
        kinds = set(map(type, self.column)) - {NoneType}
        if kinds <= {int, float} or kinds == {str}:
            with suppress(ValueError):
                numbers = np.array(self.column, np.float64)
                has_codes = kinds == {str} and _CODE_LINE.search("\n".join(filter(None, self.column)))
                return None if has_codes else numbers
        return None

    @cached_property
    def _stored_times(self) -> Array | None:
        return utc_times(self.column)

    @cached_property
    def numbers(self) -> Floats:
        """A float32 is the number that it prints as, so that `x >= 0.7` holds for its 0.7."""
        return as_printed(self._read(_number) if self._plain_numbers is None else self._plain_numbers)

    @cached_property
    def times(self) -> Floats:
        """Seconds since 1970. A time without a zone is taken as UTC."""
        if self._stored_times is None:
            return self._read(seconds_of)
        since = self._stored_times.astype("datetime64[us]") - np.datetime64(0, "us")
        return np.asarray(since / np.timedelta64(1, "s"))

    @cached_property
    def lengths(self) -> Floats:
        """The characters of a text, or the items of a list."""
        if not self.has_lists:
            return self._read(lambda text: len(text) or np.nan)
        codes, values = self._distinct
        return np.array(list(map(_length, values)), np.float64)[codes]

    @cached_property
    def has_lists(self) -> bool:
        return any(map(_is_list, {type(value): value for value in self._distinct[1]}.values()))

    @cached_property
    def is_numeric(self) -> bool:
        if self._plain_numbers is not None:
            return True
        return self._stored_times is None and self._all_read_as(_number)

    @cached_property
    def is_temporal(self) -> bool:
        return not self.is_numeric and (self._stored_times is not None or self._all_read_as(seconds_of))

    @cached_property
    def missing(self) -> Bools:
        """Words such as "NA" are missing among numbers and times. Among texts they are values."""
        return np.isnan(self.numbers if self.is_numeric else self.times if self.is_temporal else self.lengths)

    def equal_to(self, text: str) -> Bools:
        """Times are equal however they are spelled, so a date equals its midnight."""
        if not isnan(time := seconds_of(text)) and self.is_temporal:
            return np.asarray(self.times == time)
        return np.asarray(self._read(text.__eq__) == 1)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | Set | Mapping) or getattr(value, "ndim", 0) > 0


def _text(value: object) -> str:
    if not isinstance(value, str):
        label = None if _is_list(value) else plain_label(value)
        value = "" if label is None else label.isoformat() if isinstance(label, date) else str(label)
    text = value.strip()
    return text.lower() if text in ("True", "TRUE", "False", "FALSE") else text


def _number(text: str) -> float:
    number = None if _CODE.fullmatch(text) else as_number(text)
    return np.nan if number is None or isinstance(number, bool) else float(number)


def seconds_of(text: str) -> float:
    """An ISO 8601 date or time in seconds since 1970, or NaN for any other text."""
    if _ISO_DATE.match(text):
        with suppress(ValueError):
            time = datetime.fromisoformat(text)
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return np.nan


def _length(value: Container) -> float:
    return len(value) if _is_list(value) else len(_text(value)) or np.nan
