"""Spans given by their offsets, which may nest and overlap."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.labels import refuse_mixed
from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DecisionRule
from fmeasure.core.errors import InputError, counted, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.tally import Outcome
from fmeasure.core.types import Array, Bools, Ints
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tasks.cells import cells, gather_documents
from fmeasure.tasks.classes.names import renamed_columns
from fmeasure.tasks.entities.task import Entities
from fmeasure.tasks.extraction.matching import Pairing, pair_spans
from fmeasure.tasks.extraction.scores import by_document, cut_documents, reaching
from fmeasure.tasks.extraction.task import Facts, Items, ScoredExtraction, removed_types
from fmeasure.tasks.proposing import renaming
from fmeasure.tasks.spans.items import SpanColumn, read_spans
from fmeasure.tasks.spans.texts import are_tags, in_context, read_documents, with_table_text
from fmeasure.tasks.task import task_option

UNTYPED = "span"
"""The one class of spans whose types are not given, or not compared."""

_ROUNDING = 1e-9
"""The share by which an overlap may fall short and still count, since 0.3 - 0.1 is less than 0.2."""

_OFFSET_FACTS = ("true_spans", "predicted_spans", "true_length", "predicted_length", "same_ends", "near_ends")
"""Counted in each batch to tell whether the two sides measure offsets alike, and dropped when settling."""


@dataclass(frozen=True)
class Spans(ScoredExtraction):
    """`(start, end, type)` spans for each document, with the end exclusive, matched one to one.

    A predicted span may have a score, for `threshold=`, average precision and `choose_threshold`.
    With no span in either the truth or the prediction, every measure is NaN.

    Args:
        match: A hit has the same type and "exact" boundaries; the same type and any "overlap"; the same
            type and a least overlap such as "overlap:0.5", which is the length that two spans share over the
            length that they cover together; or the same "boundary" whatever its type, so that there is one
            class.
        id2label: For documents that hold tags on tokens, the tag of each id: a mapping or a list.

    >>> from fmeasure import evaluate
    >>> true, pred = [[(0, 2, "DOSE"), (3, 6, "DRUG")]], [[(1, 6, "DRUG")]]
    >>> evaluate(true, pred, task=Spans(match="overlap"))["recall"].value
    0.5
    """

    name: ClassVar[str] = "spans"
    traits: ClassVar[Traits] = Traits(
        "document", "micro", item="span", class_noun="type", headline="f1", scored_predictions=True
    )

    match: str = task_option(
        "exact", "exact (the default), overlap, a least overlap such as overlap:0.5, or boundary."
    )
    id2label: Container = field(default=None, repr=False, hash=False)

    def __post_init__(self) -> None:
        if (least := _least_overlap(self.match)) is None:
            require_choice("match", self.match, ("exact", "overlap", "overlap:0.5", "boundary"))
        else:
            object.__setattr__(self, "match", f"overlap:{least}")
        object.__setattr__(self, "id2label", Entities(id2label=self.id2label).id2label)

    def gather_outputs(self, request: Request, settings: Settings) -> Rows:
        rows = gather_documents(request, settings)
        if request.data is None or not (request.itemize or any(map(are_tags, _first_cells(rows.truth)))):
            return rows
        if request.itemize:
            return with_table_text(rows)
        # A table's other columns are kept at hand only where its rows are itemized.
        with_text = with_table_text(gather_documents(replace(request, itemize=True), settings))
        return replace(rows, truth=with_text.truth)

    def items(self, columns: Sequence[Column], settings: Settings, *, itemize: bool) -> list[Items]:
        documents = [read_documents(column, Entities(id2label=self.id2label), settings) for column in columns]
        found = [_without_removed(read_spans(own.spans), settings) for own in documents]
        texts = next((own.texts for own in documents if own.texts is not None), None)
        for spans in found[1:] if documents[0].tagged and texts else ():
            _refuse_beyond_text(spans, texts or ())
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
            side = "predicted" if place else "true"
            sizes = (
                {f"{side}_spans": np.ones(len(start), bool), f"{side}_length": end - start} if whole else {}
            )
            facts = {name: (spans.document, amounts) for name, amounts in sizes.items()}
            identity = (start, end) if whole else (start, end, spans.start, spans.end)
            score = spans.scores(required=settings.threshold is not None) if place else None
            items.append(Items(spans.document, label, identity, {}, facts, score))
        if not itemize:
            return items
        details = _details(found, texts if whole else None)
        return [replace(own, detail=detail) for own, detail in zip(items, details, strict=True)]

    @classmethod
    def cut(cls, outputs: Container, rule: DecisionRule, options: Mapping[str, Any]) -> Container:
        def kept(column: Column) -> list[Container]:
            spans = _without_removed(read_spans(column), settings := renaming(options))
            scores, (types,) = spans.scores(required=True), renamed_columns([spans.types], settings)
            flags = np.ones(0, bool) if scores is None else reaching(scores, types, rule)
            return by_document(spans.given, spans.document, flags, len(column.data))

        return cut_documents(outputs, kept)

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
        start, end = identity[:2]
        if not self.match.startswith("overlap"):
            pair_spans(pairing, [unit], key, start, end)
            return
        least = _least_overlap(self.match)
        enough = None if least is None else partial(_overlap_enough, least, *identity[-2:])
        pairing.pair_overlapping(Outcome.HIT, [unit, key], start, end, key, enough)
        pairing.pair_overlapping(Outcome.WRONG_TYPE, [unit], start, end, key, enough)
        if least is not None:
            pairing.pair_overlapping(Outcome.WRONG_BOUNDARY, [unit, key], start, end, key)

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
        for spans in found:
            if (bare := spans.types.missing()) is not None:
                raise spans.fault(bare, "which has no type", f"Give every span a type, or pass {boundary}.")
        return [spans.types for spans in found]


def _least_overlap(match: object) -> float | None:
    """Return the number in a `match` such as "overlap:0.5", or None if it is of another kind."""
    if not (isinstance(match, str) and match.startswith("overlap:")):
        return None
    with suppress(ValueError):
        if 0 < (least := float(match.removeprefix("overlap:"))) <= 1:
            return least
    raise InputError(
        f"In {option('match', match)}, the least overlap is not above 0 and at most 1.\nFor half of what two "
        f"spans cover together, pass {option('match', 'overlap:0.5')}; for any, {option('match', 'overlap')}."
    )


def _overlap_enough(least: float, start: Array, end: Array, true: Ints, pred: Ints) -> Bools:
    """Whether the intersection over the union of each pair of overlapping spans is at least `least`."""
    shared = np.minimum(end[true], end[pred]) - np.maximum(start[true], start[pred])
    covered = np.maximum(end[true], end[pred]) - np.minimum(start[true], start[pred])
    return np.asarray(shared / covered >= least * (1 - _ROUNDING))


def _first_cells(column: Column) -> Iterator[Container]:
    """The first document that holds anything, if there is one."""
    return islice((cell for cell in cells(column) if isinstance(cell, Sized) and len(cell)), 1)


def _without_removed(spans: SpanColumn, settings: Settings) -> SpanColumn:
    removed = removed_types(spans.types.values or (), settings)
    return spans.where(~removed[spans.types.codes]) if removed.any() else spans


def _refuse_beyond_text(spans: SpanColumn, texts: Sequence[str | None]) -> None:
    """Tags are placed in one text, so spans that were counted in another would be scored wrongly."""
    lengths = np.array([np.inf if text is None else len(text) for text in texts])
    if (beyond := spans.end > lengths[spans.document]).any():
        fix = "Give the truth the very text that the model read, and count its offsets in characters."
        raise spans.fault(beyond, "which ends after the text of the truth does", fix)


def _details(found: Sequence[SpanColumn], texts: Sequence[str | None] | None) -> list[dict[str, Array]]:
    """What a list of mistakes shows of each column's spans: offsets, and whatever is known of their text."""
    if texts is not None:
        words = [in_context(texts, spans.document, spans.start, spans.end) for spans in found]
    else:
        words = [{"text": spans.own_texts()} for spans in found]
        words = words if any(own["text"].any() for own in words) else [{} for _ in found]
    return [{"start": spans.start, "end": spans.end, **own} for spans, own in zip(found, words, strict=True)]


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
