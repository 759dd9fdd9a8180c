"""Spans given by their offsets, which may nest and overlap."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.labels import refuse_mixed
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Traits
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.types import Ints
from fmeasure.tasks.extraction.matching import Pairing, pair_spans
from fmeasure.tasks.extraction.task import Extraction, Items
from fmeasure.tasks.spans.items import SpanColumn, read_spans
from fmeasure.tasks.task import task_option

UNTYPED = "span"
"""The one class of spans whose types are not given, or not compared."""


@dataclass(frozen=True)
class Spans(Extraction):
    """`(start, end, type)` spans for each document, with the end exclusive, matched one to one.

    With no span in either the truth or the prediction, every measure is NaN.

    Args:
        match: A hit has the same type and "exact" boundaries; the same type and any "overlap"; or the same
            "boundary" whatever its type, so that there is one class.

    >>> from fmeasure import evaluate
    >>> true, pred = [[(0, 2, "DOSE"), (3, 6, "DRUG")]], [[(1, 6, "DRUG")]]
    >>> evaluate(true, pred, task=Spans(match="overlap"))["recall"].value
    0.5
    """

    name: ClassVar[str] = "spans"
    traits: ClassVar[Traits] = Traits("document", "micro", item="span", class_noun="type", headline="f1")

    match: Literal["exact", "overlap", "boundary"] = task_option(
        "exact", "exact (the default), overlap or boundary."
    )

    def __post_init__(self) -> None:
        require_choice("match", self.match, ("exact", "overlap", "boundary"))

    def items(self, columns: Sequence[Column], settings: Settings, *, itemize: bool) -> list[Items]:
        found = list(map(read_spans, columns))
        types = self._types(found, settings)
        refuse_mixed({column.name: coded.values or () for column, coded in zip(columns, types, strict=True)})
        offsets = [side for spans in found for side in (spans.start, spans.end)]
        if any(side.dtype.kind == "f" for side in offsets):  # Times, say: only their order matters.
            every = np.unique(np.concatenate(offsets))
            offsets = [np.searchsorted(every, side) for side in offsets]
        return [
            Items(spans.document, label, ends, {"start": spans.start, "end": spans.end} if itemize else {})
            for spans, label, ends in zip(
                found, types, zip(offsets[::2], offsets[1::2], strict=True), strict=True
            )
        ]

    def pair(self, pairing: Pairing, unit: Ints, key: Ints, *identity: Ints) -> None:
        pair_spans(pairing, [unit], key, *identity, overlap=self.match == "overlap")

    def _types(self, found: Sequence[SpanColumn], settings: Settings) -> list[Coded]:
        boundary = option("match", "boundary")
        if self.match == "boundary" and (settings.labels or settings.exclude):
            raise InputError(
                f"{boundary} ignores types, so leave out {option('labels')} and {option('exclude')}."
            )
        untyped = all(name is None for spans in found for name in spans.types.values or ())
        if self.match == "boundary" or untyped:
            for spans in found if self.match != "boundary" else ():
                spans.refuse_unknown_keys(boundary)
            return [Coded(np.zeros(len(spans.start), np.int64), (UNTYPED,)) for spans in found]
        types = []
        for spans in found:
            if (bare := spans.types.missing()) is not None:
                raise spans.fault(bare, "which has no type", f"Give every span a type, or pass {boundary}.")
            names = spans.types.values or ()
            tidy = [unicodedata.normalize("NFC", n.strip()) if isinstance(n, str) else n for n in names]
            types.append(Coded(spans.types.codes, tidy))
        return types
