"""Extracted fields, pairs and relation triples, compared as multisets within each document."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import ClassVar

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import joined, objects
from fmeasure.arrays.encoding import encode_vector
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.evidence import Traits
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.tally import Outcome
from fmeasure.core.types import Ints
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tasks.extraction.matching import Pairing
from fmeasure.tasks.extraction.task import Extraction, Items
from fmeasure.tasks.normalizers import NORMALIZERS
from fmeasure.tasks.sets.items import Record, Value, read_fields
from fmeasure.tasks.sets.records import gather_sets
from fmeasure.tasks.task import task_option

_ABSENT, _EMPTY = 0, 1
"""The numbers of a part that an item lacks, as a pair lacks an object, and of a value that holds nothing."""


@dataclass(frozen=True)
class Sets(Extraction):
    """The items extracted from each document: a mapping of fields, or a list of strings, pairs or triples.

    The classes are the fields or relations. With no item on either side, every measure is NaN.

    Args:
        normalize: A function from text to text that every value passes through, or the name of one: "strip"
            (white space), "casefold" (letter case too) or "loose" (also quotes, stops and commas around
            words, and the zeros that end a decimal number).

    >>> from fmeasure import evaluate
    >>> true, pred = [{"vendor": "Acme", "total": 12}], [{"vendor": "ACME ", "total": "12", "tax": 2}]
    >>> report = evaluate(true, pred, task=Sets(normalize="casefold"))
    >>> report["recall"].value, report["fp[tax]"].value
    (1.0, 1)
    """

    name: ClassVar[str] = "sets"
    traits: ClassVar[Traits] = Traits("document", "micro", item="value", class_noun="field", headline="f1")

    normalize: str | Callable[[str], Hashable] | None = task_option(  # noqa: RUF009
        None, "strip, casefold or loose: how values are normalised before they are compared."
    )

    def __post_init__(self) -> None:
        if self.normalize is not None and not callable(self.normalize):
            require_choice("normalize", self.normalize, tuple(NORMALIZERS))

    def gather(self, request: Request, settings: Settings) -> Rows:
        return gather_sets(request, settings)

    def items(self, columns: Sequence[Column], settings: Settings, *, itemize: bool) -> list[Items]:
        found = list(map(read_fields, columns))
        parts = [part for column in found for part in (column.heads, column.tails)]
        numbers = np.split(self._numbered(joined(parts)), np.cumsum(list(map(len, parts))))
        items = []
        for column, head, tail in zip(found, numbers[0::2], numbers[1::2], strict=False):
            tail = tail if len(tail) else np.full(len(head), _ABSENT)
            kept = np.flatnonzero((head != _EMPTY) | (tail != _ABSENT))
            detail = {"value": objects(column.shown())[kept]} if itemize else {}
            items.append(
                Items(column.document[kept], column.fields.take(kept), (head[kept], tail[kept]), detail)
            )
        return items

    def pair(self, pairing: Pairing, unit: Ints, key: Ints, *identity: Ints) -> None:
        pairing.pair_equal(Outcome.HIT, [unit, *identity, key])
        pairing.pair_equal(Outcome.WRONG_TYPE, [unit, *identity])
        pairing.pair_equal(Outcome.WRONG_VALUE, [unit, key])

    def _numbered(self, values: list[Container]) -> Ints:
        """A number for each value, the same for those that are equal once normalised."""
        normalize = NORMALIZERS[self.normalize] if isinstance(self.normalize, str) else self.normalize
        coded = encode_vector(values)
        distinct: Sequence[Container] = coded.values or ()
        normal = [None if value is None else _normal(value, normalize) for value in distinct]
        numbers: defaultdict[Hashable, int] = defaultdict(count(2).__next__, {None: _ABSENT, "": _EMPTY})
        found: Ints = np.fromiter(map(numbers.__getitem__, normal), np.int64, len(normal)).take(coded.codes)
        return found


def _normal(value: Value, normalize: Callable[[str], Hashable] | None) -> Hashable:
    """The form in which a value is compared. Empty text stands for a value that holds nothing."""
    if isinstance(value, str):
        text = value if value.isascii() else unicodedata.normalize("NFC", value)
        if normalize is None or not text:
            return text
        found = normalize(text)
        if found.__hash__ is None:
            raise InputError(
                f"normalize turned {quoted(text)} into a {type(found).__name__}. Return text, or None."
            )
        return "" if found is None else found
    if isinstance(value, Record):
        parts = [_normal(part, normalize) for part in value.values]
        entries = [(key, part) for key, part in zip(value.keys, parts, strict=True) if part != ""]
        return frozenset(entries) or ""
    return tuple([_normal(part, normalize) for part in value]) or ""
