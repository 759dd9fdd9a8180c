"""A column's cells as numbers, times, texts or lengths, alike whether they came from a frame or a file."""

import re
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import numeric_vector, to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.types import Bools, Floats, Ints
from fmeasure.tables.label_types import MISSING_WORDS, as_number

_CODE = re.compile(r"0\d+")
"""A leading zero marks a code, such as a postcode, which has no order."""
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True, eq=False)
class Cells:
    """Some rows of one column. Each reading has an entry for every row, and NaN where there is none."""

    column: Container

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def _stored_numbers(self) -> Floats | None:
        found = numeric_vector(self.column)
        if found is None or found.dtype.kind not in "iuf":
            return None
        return np.asarray(np.ma.filled(found.astype(np.float64, copy=False), np.nan))

    @cached_property
    def _values(self) -> Sequence[object]:
        if isinstance(self.column, np.ndarray) and self.column.dtype.kind == "M":
            return to_list(self.column.astype("datetime64[us]"))  # Finer units would become plain integers.
        return to_list(self.column)

    @cached_property
    def texts(self) -> tuple[Ints, list[str]]:
        """Each row's place among the distinct texts, and those texts. A blank or a list is empty text."""
        places: dict[str, int] = {}
        codes = [places.setdefault(_text(value), len(places)) for value in self._values]
        return np.array(codes, np.int64), list(places)

    @cached_property
    def _written_numbers(self) -> Floats | None:
        """The cells of a list or of a file of text, if all are numbers or missing."""
        kinds = set(map(type, self._values))
        if kinds <= {int, float, type(None)}:
            return np.array(self._values, np.float64)
        if kinds <= {str, type(None)} and not any(map(_is_code, self._values)):
            with suppress(ValueError):
                return np.array(self._values, np.float64)
        return None

    @cached_property
    def numbers(self) -> Floats:
        if (found := self._stored_numbers) is not None or (found := self._written_numbers) is not None:
            return found
        codes, texts = self.texts
        return np.array(list(map(_number, texts)), np.float64)[codes]

    @cached_property
    def times(self) -> Floats:
        """Seconds since 1970. A time without a zone is taken as UTC."""
        codes, texts = self.texts
        return np.array(list(map(seconds_of, texts)), np.float64)[codes]

    @cached_property
    def lengths(self) -> Floats:
        """The characters of a text, or the items of a list."""
        return np.array(list(map(_length, self._values)), np.float64)

    @cached_property
    def has_lists(self) -> bool:
        return any(map(_is_list, self._values))

    @cached_property
    def is_numeric(self) -> bool:
        if self._stored_numbers is not None or self._written_numbers is not None:
            return True
        return self._all_read_as(_number)

    @cached_property
    def is_temporal(self) -> bool:
        return not self.is_numeric and self._all_read_as(seconds_of)

    def _all_read_as(self, read: Callable[[str], float]) -> bool:
        filled = [text for text in self.texts[1] if text.lower() not in MISSING_WORDS]
        return bool(filled) and not any(np.isnan(read(text)) for text in filled)

    @cached_property
    def missing(self) -> Bools:
        """Words such as "NA" are missing among numbers and times. Among texts they are values."""
        if self.is_numeric or self.is_temporal:
            return np.isnan(self.numbers if self.is_numeric else self.times)
        return np.isnan(self.lengths)

    def equal_to(self, text: str) -> Bools:
        """Times are equal however they are spelled, so a date equals its midnight."""
        if not np.isnan(time := seconds_of(text)) and self.is_temporal:
            return np.asarray(self.times == time)
        codes, texts = self.texts
        return np.array([own == text for own in texts], bool)[codes]


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | Set | Mapping) or getattr(value, "ndim", 0) > 0


def _is_code(value: object) -> bool:
    return (
        isinstance(value, str)
        and value[:1] == "0"
        and value[1:2] != "."
        and _CODE.fullmatch(value) is not None
    )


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
