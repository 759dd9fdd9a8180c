"""What is compared in a document: single values as text, and the normal forms of that text."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, fields, is_dataclass
from datetime import date, time
from decimal import Decimal
from enum import Enum
from itertools import count
from typing import TypeAlias
from uuid import UUID

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import is_row
from fmeasure.arrays.encoding import encode_vector, plain_label
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Ints
from fmeasure.tasks.sets.spellings import BOOLEANS, SHORTEST_LONG_FORM, usual_spelling

MAX_DEPTH = 100
MAX_DIGITS = 4300
"""Python turns no longer integer into text."""

ABSENT, EMPTY = 0, 1
"""The numbers of a part that an item lacks, as a pair lacks an object, and of a value that holds nothing."""

_TOO_LARGE = 10**MAX_DIGITS
_TOO_MANY_DIGITS = f"a number longer than the limit of {MAX_DIGITS:,} digits; pass it as text"


@dataclass(frozen=True)
class Record:
    """A mapping that is compared whole, with its entries in the order of their keys."""

    keys: tuple[str, ...]
    values: "tuple[Value, ...]"


Value: TypeAlias = "str | tuple[Value, ...] | Record"
"""What is compared: text, or text in some structure. Empty text stands for no value."""
Normalizer: TypeAlias = Callable[[str], Hashable]


class Malformed(Exception):
    """Its message says what a document holds that is no item."""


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
    text = as_value(name)
    if not (text and isinstance(text, str)):
        raise Malformed(f"{quoted(name)} where the name of a field or relation belongs")
    return text


def as_value(value: Container, depth: int = 0) -> Value:
    """Single values become the text that JSON would hold, so that 12, 12.0 and "12" agree."""
    kind = type(value)
    if kind is float:
        return str(int(value)) if value.is_integer() else repr(value) if value == value else ""
    if kind is int and abs(value) >= _TOO_LARGE:
        raise Malformed(_TOO_MANY_DIGITS)
    if kind is str or kind is int:
        return str(value)
    if kind is tuple or kind is list or is_row(value):
        parts = [part if type(part) is str else as_value(part, deeper(depth)) for part in value]
        return tuple(sorted(parts, key=repr) if kind is not tuple and isinstance(value, Set) else parts)
    if kind is dict or isinstance(value, Mapping):
        entries = {as_name(key): as_value(part, deeper(depth)) for key, part in value.items()}
        return Record(tuple(keys := sorted(entries)), tuple(entries[key] for key in keys))
    if isinstance(value, Enum):
        return as_value(value.value, depth)
    if isinstance(value, Decimal) and value.is_finite():
        if abs(value.adjusted()) >= MAX_DIGITS:
            raise Malformed(_TOO_MANY_DIGITS)
        text = format(value, "f")
        return text.rstrip("0").removesuffix(".") if "." in text else text
    value = plain_label(float(str(value)) if isinstance(value, np.floating) else value)
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).lower()
    if isinstance(value, str | int | float | UUID):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if is_model(kind):
        return as_value(unpacked(value), depth)
    raise Malformed(f"a {kind.__name__}, which cannot be compared")


def shown(value: Value) -> object:
    """A value in plain Python types."""
    if isinstance(value, Record):
        return dict(zip(value.keys, map(shown, value.values), strict=True))
    return tuple(map(shown, value)) if isinstance(value, tuple) else value


def normal(value: Value, normalize: Normalizer | None) -> Hashable:
    """The form in which a value is compared. Empty text stands for a value that holds nothing."""
    if isinstance(value, str):
        text = value if value.isascii() else unicodedata.normalize("NFC", value)
        # Times and numbers sort before the colon. This spares most texts a call.
        if (text < ":" and len(text) >= SHORTEST_LONG_FORM) or text in BOOLEANS:
            text = usual_spelling(text)
        if normalize is None or not text:
            return text
        found = normalize(text)
        if found.__hash__ is None:
            raise InputError(
                f"normalize turned {quoted(text)} into a {type(found).__name__}. Return text, or None."
            )
        return "" if found is None else found
    if isinstance(value, Record):
        parts = [normal(part, normalize) for part in value.values]
        entries = [(key, part) for key, part in zip(value.keys, parts, strict=True) if part != ""]
        return frozenset(entries) or ""
    return tuple([normal(part, normalize) for part in value]) or ""


class Numbering:
    """Gives each value a number, the same for all that have one normal form."""

    def __init__(self) -> None:
        self._numbers: defaultdict[Hashable, int] = defaultdict(count(2).__next__, {None: ABSENT, "": EMPTY})

    def __call__(self, values: list[Container], normalize: Normalizer | None) -> Ints:
        coded = encode_vector(values)
        distinct: Sequence[Container] = coded.values or ()
        forms = [None if value is None else normal(value, normalize) for value in distinct]
        found: Ints = np.fromiter(map(self._numbers.__getitem__, forms), np.int64, len(forms))
        return found.take(coded.codes)

    @property
    def forms(self) -> list[Hashable]:
        """The normal form that each number stands for."""
        return list(self._numbers)
