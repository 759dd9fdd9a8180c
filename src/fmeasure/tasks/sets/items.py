"""Extracted items, given for each document as a mapping or a list, as a class and a value each."""

import unicodedata
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from enum import Enum
from itertools import zip_longest
from operator import countOf
from typing import TypeAlias

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_row, joined
from fmeasure.arrays.encoding import encode_vector, plain_label
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Ints
from fmeasure.tasks.cells import cells, where

UNNAMED = "item"
"""The class of items that name no field."""

MAX_DEPTH = 100
MAX_DIGITS = 4300
"""Python turns no longer integer into text."""

_TOO_LARGE = 10**MAX_DIGITS
_TOO_MANY_DIGITS = f"a number longer than the limit of {MAX_DIGITS:,} digits; pass it as text"
_CLASS_KEYS = ("field", "relation", "predicate", "type", "label")
_ENDS = (("subject", "object"), ("head", "tail"))
_FORM = "Give each document a mapping of fields, or a list of strings, (field, value) pairs or triples."


@dataclass(frozen=True)
class Record:
    """A mapping that is compared whole, with its entries in the order of their keys."""

    keys: tuple[str, ...]
    values: "tuple[Value, ...]"


Value: TypeAlias = "str | tuple[Value, ...] | Record"
"""What is compared: text, or text in some structure. Empty text stands for no value."""


@dataclass(frozen=True, eq=False)
class FieldColumn:
    """The items of all documents end to end.

    A value of two parts, such as a triple's subject and object, has the first in `heads` and the second in
    `tails`, since parts repeat far more than pairs do. Any other value has the tail None. If all have,
    `tails` is empty.
    """

    document: Ints
    fields: Coded
    heads: list[Value]
    tails: "list[Value | None]"

    def shown(self) -> list[object]:
        """Each item's value in plain Python types."""
        parts = zip_longest(self.heads, self.tails)
        return [_shown(head if tail is None else (head, tail)) for head, tail in parts]


_Found: TypeAlias = tuple[list[int], list[Container], list[Container], list[Container]]
"""How many items each document has, and each item's field, head and tail."""


class _Malformed(Exception):
    """Its message says what a document holds that is no item."""


def read_fields(column: Column) -> FieldColumn:
    """Take each document apart into its items, with every value as the text that it is compared by."""
    documents = cells(column)
    if documents and all(type(d) is tuple and len(d) in (2, 3) and isinstance(d[0], str) for d in documents):
        raise InputError(
            f"{column.name} holds tuples such as {quoted(documents[0])}, which may be items or documents.\n"
            "Put the items of each document in a list."
        )
    lengths, fields, heads, tails = _uniform_items(documents) or _any_items(column, documents)
    coded = encode_vector(fields)
    names = [unicodedata.normalize("NFC", str(name).strip()) for name in coded.values or ()]
    document = np.arange(len(lengths)).repeat(np.array(lengths, np.int64))
    return FieldColumn(document, Coded(coded.codes, names), heads, tails)


def _uniform_items(documents: Sequence[Container]) -> _Found | None:
    """Flat dicts, pairs or triples throughout, read without a Python step for each text."""
    kinds = set(map(type, documents))
    tails: list[Container] = []
    if kinds == {dict}:
        fields, heads = joined(documents), joined(map(dict.values, documents))
    elif kinds == {list} and set(map(type, items := joined(documents))) <= {tuple, list}:
        sizes, parts = set(map(len, items)), joined(items)
        if sizes == {2}:
            fields, heads = parts[0::2], parts[1::2]
        elif sizes == {3}:
            heads, fields, tails = parts[0::3], parts[1::3], parts[2::3]
        else:
            return None
    else:
        return None
    try:
        return (
            (list(map(len, documents)), fields, _texts(heads), _texts(tails)) if _are_texts(fields) else None
        )
    except _Malformed:
        return None


def _are_texts(values: list[Container]) -> bool:
    return countOf(map(type, values), str) == len(values)


def _texts(values: list[Container]) -> list[Value]:
    if _are_texts(values):
        return values
    if not set(map(type, values)) <= {str, int, float, bool, type(None)}:
        raise _Malformed("more than single values")
    return [value if type(value) is str else _value(value, 0) for value in values]


def _any_items(column: Column, documents: Sequence[Container]) -> _Found:
    """Documents of any shape, read value by value."""
    lengths: list[int] = []
    fields: list[str] = []
    values: list[Value] = []
    try:
        for document in documents:
            before = len(values)
            if type(document) is dict or isinstance(document, Mapping):
                _add_mapping(document, "", fields, values, 0)
            elif type(document) is list or is_row(document) or isinstance(document, Set):
                _add_items(document, fields, values)
            else:
                raise _Malformed(f"{quoted(document)}, which is not a list or a mapping")
            lengths.append(len(values) - before)
    except _Malformed as error:
        place = where(column, np.array([len(lengths)]), "document")[1]
        raise InputError(f"{place}: {column.name} holds {error}.\n{_FORM}") from None
    pairs = [value if type(value) is tuple and len(value) == 2 else None for value in values]
    if not any(pairs):
        return lengths, fields, values, []
    heads = [pair[0] if pair else value for pair, value in zip(pairs, values, strict=True)]
    return lengths, fields, heads, [pair and pair[1] for pair in pairs]


def _add_mapping(
    mapping: Mapping[Container, Container], path: str, fields: list[str], values: list[Value], depth: int
) -> None:
    for key, value in mapping.items():
        name = path + (key if type(key) is str else _name(key))
        if type(value) is str:
            fields.append(name)
            values.append(value)
        elif type(value) is not list and isinstance(value, Mapping):
            _add_mapping(value, name + ".", fields, values, _deeper(depth))
        else:
            for element in value if is_row(value) else (value,):
                fields.append(name)
                values.append(element if type(element) is str else _value(element, depth))


def _add_items(items: Container, fields: list[str], values: list[Value]) -> None:
    for item in items:
        value: Container
        if type(item) is tuple or type(item) is list or (is_row(item) and not isinstance(item, Set)):
            if len(item) == 2:
                name, value = item
            elif len(item) == 3:
                name, value = item[1], (item[0], item[2])
            else:
                raise _Malformed(f"{quoted(item)}, which is neither a pair nor a triple")
        else:
            name, value = (
                _of_record(item) if type(item) is not str and isinstance(item, Mapping) else (UNNAMED, item)
            )
        fields.append(name if type(name) is str else _name(name))
        values.append(value if type(value) is str else _value(value, 0))


def _of_record(record: Mapping[Container, Container]) -> tuple[Container, Container]:
    """A mapping in a list is one item. It equals the pair or the triple that it spells out."""
    key = next((key for key in _CLASS_KEYS if record.get(key) is not None), None)
    if key is None or len(record) == 1:
        return UNNAMED, record
    rest = {other: value for other, value in record.items() if other != key and value is not None}
    for ends in _ENDS:
        if rest.keys() == set(ends):
            return record[key], tuple(rest[end] for end in ends)
    return record[key], rest[min(rest)] if rest.keys() in ({"value"}, {"text"}) else rest


def _name(name: object) -> str:
    text = _value(name, 0)
    if not (text and isinstance(text, str)):
        raise _Malformed(f"{quoted(name)} where the name of a field or relation belongs")
    return text


def _deeper(depth: int) -> int:
    if depth == MAX_DEPTH:
        raise _Malformed(f"a value nested deeper than the limit of {MAX_DEPTH} levels")
    return depth + 1


def _value(value: Container, depth: int) -> Value:
    """Single values become the text that JSON would hold, so that 12, 12.0 and "12" agree."""
    kind = type(value)
    if kind is int and abs(value) >= _TOO_LARGE:
        raise _Malformed(_TOO_MANY_DIGITS)
    if kind is str or kind is int:
        return str(value)
    if kind is tuple or kind is list or is_row(value):
        parts = [part if type(part) is str else _value(part, _deeper(depth)) for part in value]
        return tuple(sorted(parts, key=repr) if kind is not tuple and isinstance(value, Set) else parts)
    if kind is dict or isinstance(value, Mapping):
        entries = {_name(key): _value(part, _deeper(depth)) for key, part in value.items()}
        return Record(tuple(keys := sorted(entries)), tuple(entries[key] for key in keys))
    if isinstance(value, Enum):
        return _value(value.value, depth)
    if isinstance(value, Decimal) and value.is_finite():
        if abs(value.adjusted()) >= MAX_DIGITS:
            raise _Malformed(_TOO_MANY_DIGITS)
        text = format(value, "f")
        return text.rstrip("0").removesuffix(".") if "." in text else text
    value = plain_label(float(str(value)) if isinstance(value, np.floating) else value)
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).lower()
    if isinstance(value, str | int | float):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    raise _Malformed(f"a {kind.__name__}, which cannot be compared")


def _shown(value: Value) -> object:
    if isinstance(value, Record):
        return dict(zip(value.keys, map(_shown, value.values), strict=True))
    return tuple(map(_shown, value)) if isinstance(value, tuple) else value
