"""What is compared in a document: single values as text, the normal forms of that text, and their numbers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from dataclasses import fields, is_dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum
from itertools import count, repeat
from operator import itemgetter
from struct import Struct
from typing import TypeAlias, TypeGuard
from uuid import UUID

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import is_row
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Bools, Ints
from fmeasure.kernels.grouping import distinct

Value: TypeAlias = "str | tuple[Value, ...] | Record"
"""What is compared: text, or text in some structure. Empty text stands for no value."""
Normalizer: TypeAlias = Callable[[str], Hashable]

MAX_DEPTH = 100
MAX_DIGITS = 4300
"""Python turns no longer integer into text."""

ABSENT, EMPTY = 0, 1
"""The numbers of a part that an item lacks, as a pair lacks an object, and of a value that holds nothing."""

NOTHING = "\uffff"
"""The text whose number is ABSENT. Unicode keeps this character for a program's own use."""

_TOO_LARGE = 10**MAX_DIGITS
_TOO_MANY_DIGITS = f"a number longer than the limit of {MAX_DIGITS:,} digits; pass it as text"
_BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_SHORTEST_LONG_FORM = 12
_LONG_FORMS = re.compile(
    r"(?P<moment>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6}0*)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)"
    r"|-?(?:0|[1-9]\d{0,6})\.\d{5,20}(?:e-\d\d)?",
    re.ASCII,
)
_OWN_KEYS = frozenset({str, int, float, type(None)})
"""Equal values of these types have one text, so they are looked up as they are. True and 1 do not."""


class Record(frozenset[tuple[str, Value]]):
    """A mapping that is compared whole, as the set of its entries."""

    __slots__ = ()


class Malformed(Exception):
    """Its message says what a document holds that is no item."""


def are_texts(values: Sequence[Container]) -> bool:
    """Whether all of some values are text. No test is quicker than joining them."""
    try:
        "".join(values)
    except TypeError:
        return False
    return True


def is_record(document: object) -> TypeGuard[Mapping[Container, Container]]:
    """Whether this is a mapping. Python takes ten times as long to tell that of a dict by its base class."""
    return type(document) is dict or isinstance(document, Mapping)


def is_model(kind: type) -> bool:
    """Whether this is a dataclass or a Pydantic model."""
    return is_dataclass(kind) or hasattr(kind, "model_dump")


def unpacked(value: Container) -> Container:
    """A dataclass or a Pydantic model as a mapping of its fields. Anything else comes back as it is."""
    if is_dataclass(type(value)):
        return {own.name: getattr(value, own.name) for own in fields(value)}
    return value.model_dump() if is_model(type(value)) else value


def deeper(depth: int) -> int:
    if depth == MAX_DEPTH:
        raise Malformed(f"a value nested deeper than the limit of {MAX_DEPTH} levels")
    return depth + 1


def as_name(name: object) -> str:
    """The name of a field or a relation, as text."""
    text = name if type(name) is str else as_value(name)
    if not (text and isinstance(text, str)):
        raise Malformed(f"{quoted(name)} where the name of a field or relation belongs")
    return text


def as_value(value: Container, depth: int = 0) -> Value:
    """Single values become the text that JSON would hold, so that 12, 12.0 and "12" agree."""
    kind = type(value)
    if kind is int and abs(value) >= _TOO_LARGE:
        raise Malformed(_TOO_MANY_DIGITS)
    if kind is str or kind is int:
        return str(value)
    if kind is float:
        return str(int(value)) if value.is_integer() else repr(value) if value == value else ""
    if kind is bool or value is None:
        return "" if value is None else str(value).lower()
    if isinstance(value, Record):
        return value
    if kind is dict or isinstance(value, Mapping):
        depth = deeper(depth)
        return Record([(as_name(key), as_value(part, depth)) for key, part in value.items()])
    if is_row(value):
        parts = [as_value(part, deeper(depth)) for part in value]
        return tuple(sorted(parts, key=spelled) if isinstance(value, Set) else parts)
    if isinstance(value, Enum):
        return as_value(value.value, depth)
    if isinstance(value, Decimal) and value.is_finite():
        if abs(value.adjusted()) >= MAX_DIGITS:
            raise Malformed(_TOO_MANY_DIGITS)
        text = format(value, "f")
        return text.rstrip("0").removesuffix(".") if "." in text else text
    value = plain_label(float(str(value)) if isinstance(value, np.floating) else value)
    if isinstance(value, UUID | date | time):
        return str(value) if isinstance(value, UUID) else value.isoformat()
    if not (type(value) in _OWN_KEYS or type(value) is bool or is_model(kind)):
        raise Malformed(f"a {kind.__name__}, which cannot be compared")
    return as_value(unpacked(value), depth)


def shown(value: Value) -> object:
    """A value in plain Python types."""
    if isinstance(value, frozenset):
        return {key: shown(part) for key, part in sorted(value, key=itemgetter(0))}
    return tuple(map(shown, value)) if isinstance(value, tuple) else value


def spelled(form: Hashable) -> str:
    """Text for a value or its normal form that does not depend on the order in which a set iterates."""
    if isinstance(form, frozenset | tuple):
        parts = list(map(repr, map(spelled, form)))
        return str(sorted(parts) if isinstance(form, frozenset) else parts)
    return str(form)


def usual_spelling(text: str) -> str:
    """One spelling for a boolean, for an ISO timestamp, and for a float32 that was widened to a float64.

    Spreadsheets and pandas hold a date as its midnight, and Parquet holds a time with a zone in UTC.

    >>> [usual_spelling(text) for text in ("TRUE", "2020-01-01 00:00:00", "12.100000381469727", "12.50")]
    ['true', '2020-01-01', '12.1', '12.50']
    """
    if len(text) < _SHORTEST_LONG_FORM:
        return _BOOLEANS.get(text, text)
    if (found := _LONG_FORMS.fullmatch(text)) is None:
        return text
    if not found["moment"]:
        narrow = np.float32(text)
        return repr(float(str(narrow))) if repr(float(narrow)) == text else text
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            return moment.astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        return text
    return (moment.date() if moment.time() == time() else moment).isoformat()


def normal(value: Value, normalize: Normalizer | None = None) -> Hashable:
    """The form in which a value is compared. Empty text stands for a value that holds nothing."""
    if isinstance(value, str):
        text = usual_spelling(unicodedata.normalize("NFC", value))
        if normalize is None or not text:
            return text
        found = normalize(text)
        if found.__hash__ is None:
            raise InputError(
                f"normalize turned {quoted(text)} into a {type(found).__name__}. Return text, or None."
            )
        return "" if found is None else found
    if isinstance(value, frozenset):
        return (
            frozenset([(key, form) for key, part in value if (form := normal(part, normalize)) != ""]) or ""
        )
    return tuple([normal(part, normalize) for part in value]) or ""


class ValueTable:
    """Numbers the values of all documents, so that Python takes a step only for each distinct one.

    Values as they were given and their normal forms share one sequence of numbers.
    """

    def __init__(self, normalize: Normalizer | None = None) -> None:
        self.normalize = normalize
        self._numbers: defaultdict[Hashable, int] = defaultdict(
            count(2).__next__, {NOTHING: ABSENT, "": EMPTY}
        )
        self._values: list[Container] = []
        self._normal: Ints = np.array([ABSENT, EMPTY], np.int32)
        """The number of each value's normal form, or -1 if that has not been asked for."""
        self._has_structures = False

    @property
    def values(self) -> Sequence[Container]:
        """What each number stands for."""
        if len(self._values) < len(self._numbers):
            self._values = list(self._numbers)
        return self._values

    def numbered(self, values: Sequence[Container]) -> Ints:
        """Return the number of each value as it was given. `itemgetter` looks up all in one call."""
        keys = values if are_texts(values) else [v if type(v) in _OWN_KEYS else self._key(v) for v in values]
        found = itemgetter(*keys)(self._numbers) if len(keys) > 1 else [self._numbers[key] for key in keys]
        return np.frombuffer(Struct(f"{len(keys)}i").pack(*found), np.int32)

    def _key(self, value: Container) -> Hashable:
        """A number stays one, since a rule reads the number 1.125 and the text "1.125" differently."""
        if isinstance(value, np.floating):
            return float(str(value))
        key = value if isinstance(value, Decimal) and value.is_finite() else as_value(value)
        self._has_structures |= isinstance(key, tuple | Record)
        return key

    def normalised(self, numbers: Ints) -> Ints:
        """Return the numbers of the normal forms of some values."""
        values = self.values
        known = self._normal = np.append(self._normal, np.full(len(values) - len(self._normal), -1, np.int32))
        wanted = np.zeros(len(values), bool)
        wanted[numbers] = True
        new = np.flatnonzero(wanted & (known < 0))
        known[new], changing = new, new.tolist()
        if self.normalize is None:
            # Most texts are their own form. Times and numbers, which may not be, sort before the colon.
            changing = [
                number
                for number in changing
                if type(text := values[number]) is not str
                or text < ":"
                or not text.isascii()
                or text in _BOOLEANS
            ]
        known[changing] = [self._numbers[normal(as_value(values[n]), self.normalize)] for n in changing]
        return known.take(numbers)

    def mapped(self, numbers: Ints, form: Callable[[Container], Hashable]) -> Ints:
        """Return the numbers of what a function makes of some values. It is called once for each."""
        (used,), place = distinct([numbers])
        values = self.values
        return np.array([self._numbers[form(values[number])] for number in used.tolist()], np.int64)[place]

    def are(self, numbers: Ints, kind: type) -> Bools:
        """Return which numbers stand for a list, or for a record."""
        if not self._has_structures:
            return np.zeros(len(numbers), bool)
        return np.fromiter(map(isinstance, self._numbers, repeat(kind)), bool)[numbers]
