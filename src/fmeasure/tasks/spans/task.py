"""Spans given by their offsets, which may nest and overlap."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.labels import refuse_mixed
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.types import Ints
from fmeasure.tasks.extraction.matching import Pairing, pair_spans
from fmeasure.tasks.extraction.task import Extraction, Facts, Items
from fmeasure.tasks.spans.items import SpanColumn, read_spans
from fmeasure.tasks.task import task_option

UNTYPED = "span"
"""The one class of spans whose types are not given, or not compared."""

_OFFSET_FACTS = ("true_spans", "predicted_spans", "true_length", "predicted_length", "same_ends", "near_ends")
"""Counted in each batch to tell whether the two sides measure offsets alike, and dropped when settling."""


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
        whole = all(side.dtype.kind != "f" for side in offsets)
        if not whole:  # Times, say: only their order matters.
            every = np.unique(np.concatenate(offsets))
            offsets = [np.searchsorted(every, side) for side in offsets]
        items = []
        for place, (spans, label) in enumerate(zip(found, types, strict=True)):
            start, end = offsets[2 * place : 2 * place + 2]
            side, detail = "predicted" if place else "true", {"start": spans.start, "end": spans.end}
            sizes = (
                {f"{side}_spans": np.ones(len(start), bool), f"{side}_length": end - start} if whole else {}
            )
            facts = {name: (spans.document, amounts) for name, amounts in sizes.items()}
            items.append(Items(spans.document, label, (start, end), detail if itemize else {}, facts))
        return items

    def pair_facts(self, truth: Items, predicted: Items, true: Ints, pred: Ints) -> Facts:
        if not truth.facts:
            return {}
        start, end = (
            ours[true] - theirs[pred] for ours, theirs in zip(truth.identity, predicted.identity, strict=True)
        )
        unit, aligned = truth.unit[true], start == 0
        return {"same_ends": (unit, aligned & (end == 0)), "near_ends": (unit, aligned & (abs(end) == 1))}

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        return super().settle([replace(model, facts=_diagnosed(model.facts)) for model in observed], settings)

    def notes(self, facts: Mapping[str, int]) -> list[str]:
        notes = super().notes(facts)
        if near := facts.get("ends_off_by_one"):
            notes.append(
                f"Hardly any span is exact, but {counted(near, 'predicted span')} would be if the end moved "
                "by one. Ends are exclusive: if one side includes its end, add 1 to its ends."
            )
        if ratio := facts.get("length_ratio"):
            notes.append(
                f"Hardly any span is exact, and those of one side are about {ratio} times as long as the "
                "other's. If one side counts tokens and the other characters, convert them to the same unit."
            )
        return notes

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


def _diagnosed(facts: Mapping[str, int]) -> dict[str, int]:
    """Replace the facts about offsets by the likely cause, if hardly any span has the right boundaries."""
    kept, count = {name: n for name, n in facts.items() if name not in _OFFSET_FACTS}, Counter(facts)
    spans = min(count["true_spans"], count["predicted_spans"])
    if not spans or count["same_ends"] > 0.1 * spans:
        return kept
    if count["near_ends"] > 0.5 * spans:
        return kept | {"ends_off_by_one": count["near_ends"]}
    short, long = sorted(count[f"{side}_length"] / count[f"{side}_spans"] for side in ("true", "predicted"))
    return kept | {"length_ratio": round(long / short)} if long >= 2.5 * short else kept
