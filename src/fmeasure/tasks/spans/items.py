"""Spans, given for each document as tuples or mappings."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import itemgetter

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import flattened, objects, to_numpy
from fmeasure.arrays.encoding import encode_vector, plain_label
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, listed, quoted
from fmeasure.core.types import Array, Bools, Floats, Ints
from fmeasure.tasks.cells import cells, where
from fmeasure.tasks.extraction.scores import as_scores, score_in, scores_in
from fmeasure.tasks.spans.texts import RECORD

_TYPE_KEYS = ("label", "type", "entity_group", "entity_type", "entity")
_PLAINLY_NO_TYPE = re.compile(r"(.+_)?(start|end)|text|word|id|score|confidence|prob|probability")
_FORM = 'Give each document a list of spans, as (start, end, type) or {"start": 0, "end": 5, "label": "PER"}.'


@dataclass(frozen=True, eq=False)
class GivenSpans:
    """The spans of a column's documents end to end, as they were given."""

    column: Column
    document: Ints
    given: Sequence[Container]

    def fault(self, bad: Bools, problem: str, fix: str) -> InputError:
        """The error for some bad spans."""
        row, place = where(self.column, self.document[bad], "document")
        span = quoted(self.given[int((bad & (self.document == row)).argmax())], 100)
        such = counted(bad.sum(), "such span")
        return InputError(f"{place}: {self.column.name} holds {span}, {problem} ({such}).\n{fix}")


@dataclass(frozen=True, eq=False)
class SpanColumn(GivenSpans):
    """The same spans taken apart. One without a type has None."""

    start: Array
    end: Array
    types: Coded

    def where(self, chosen: Bools) -> "SpanColumn":
        """Only some of the spans."""
        given = list(compress(self.given, chosen.tolist()))
        parts = self.start[chosen], self.end[chosen], self.types.take(chosen)
        return SpanColumn(self.column, self.document[chosen], given, *parts)

    def scores(self, *, required: bool) -> Floats | None:
        """The score of each span. If one has none, that is an error where they are `required`."""
        if self.given and not required and _score(self.given[0]) is None:
            return None
        mappings = set(map(type, self.given)) == {dict}
        scores = as_scores(scores_in(self.given) if mappings else list(map(_score, self.given)))
        if not (lacking := np.isnan(scores)).any():
            return scores
        if required:
            fix = 'Give every predicted span a finite number under "score", or as in (0, 5, "PER", 0.9).'
            raise self.fault(lacking, "which has no score to hold against a threshold", fix)
        return None

    def own_texts(self) -> Array:
        """What each span holds under "text" or "word", or None."""
        each = (span if isinstance(span, Mapping) else {} for span in self.given)
        return objects(span.get("text", span.get("word")) for span in each)

    def refuse_unknown_keys(self, otherwise: str) -> None:
        """Where no span has a type, another key may hold it; and ignoring types would raise the score."""
        each = [span if isinstance(span, Mapping) else () for span in self.given]
        keys = set().union(*each).difference(_TYPE_KEYS)
        if unknown := {key for key in keys if not _PLAINLY_NO_TYPE.fullmatch(str(key))}:
            bad = np.array([not unknown.isdisjoint(span) for span in each])
            problem = (
                f"which has no type but has {listed(key for key in each[bad.argmax()] if key in unknown)}"
            )
            raise self.fault(bad, problem, f'Put the type under the key "label", or pass {otherwise}.')


def read_spans(column: Column) -> SpanColumn:
    """Refuses offsets that are not numbers of zero or more, and spans that are empty or reversed."""
    lengths, spans = flattened(replace(column, data=cells(column)))
    given = GivenSpans(column, np.repeat(np.arange(len(lengths)), lengths), spans)
    fields = _uniform_fields(spans)
    if fields is None:
        triples = list(map(_triple, spans))
        if None in triples:
            tags = f" Tags need their tokens and their text, as in {RECORD}."
            fix = _FORM + tags * isinstance(spans[triples.index(None)], str)
            raise given.fault(np.array([triple is None for triple in triples]), "which is not a span", fix)
        fields = _columns(triples, 0, 1, 2)
    start, end = (_offsets(values, given) for values in fields[:2])
    if (bad := start >= end).any():
        fix = "The end is exclusive: a span of one token or character is (3, 4)."
        raise given.fault(bad, "which is reversed" if (start > end)[bad][0] else "which is empty", fix)
    return SpanColumn(column, given.document, spans, start, end, _types(fields[2], given))


def _columns(spans: Sequence[Container], *keys: int | str) -> list[list[Container]]:
    return [list(map(itemgetter(key), spans)) for key in keys]


def _uniform_fields(spans: Sequence[Container]) -> list[list[Container]] | None:
    """Starts, ends and types without a Python step for each span, if all are written alike."""
    kinds = set(map(type, spans))
    sizes = set(map(len, spans)) if kinds <= {tuple, list, dict} else set()
    if dict not in kinds:
        scored = sizes == {4} and all(map(_is_score, _columns(spans, 3)[0]))
        return _columns(spans, 0, 1, 2) if sizes == {3} or scored else None
    keys = set().union(*spans).intersection(_TYPE_KEYS) if kinds == {dict} else set()
    try:
        return _columns(spans, "start", "end", *keys) if len(keys) == 1 else None
    except KeyError:
        return None


def _triple(span: Container) -> tuple[Container, ...] | None:
    if isinstance(span, Mapping):
        kind = next((span[key] for key in _TYPE_KEYS if span.get(key) is not None), None)
        return (span["start"], span["end"], kind) if span.keys() >= {"start", "end"} else None
    span = span.tolist() if hasattr(span, "tolist") else span
    fits = isinstance(span, tuple | list) and (len(span) in (2, 3) or (len(span) == 4 and _is_score(span[3])))
    return (*span, None)[:3] if fits else None


def _is_score(value: Container) -> bool:
    """Whether a fourth field is a number, and not the type of a span such as (text, start, end, type)."""
    return isinstance(value, float | int | np.number | None)


def _score(span: Container) -> Container:
    return score_in(span) if isinstance(span, Mapping) else span[3] if len(span) == 4 else None


def _offsets(values: list[Container], given: GivenSpans) -> Array:
    if not {int, float}.issuperset(map(type, values)):
        values = [plain_label(value) for value in values]
        values = [value if type(value) in (int, float) else -1 for value in values]
    offsets = to_numpy(values)
    with np.errstate(invalid="ignore"):
        if (bad := ~((offsets >= 0) & (offsets < 2**63)).astype(bool)).any():
            raise given.fault(bad, "whose start and end are not both numbers of zero or more", _FORM)
    return offsets if len(offsets) else offsets.astype(np.int64)


def _types(values: list[Container], given: GivenSpans) -> Coded:
    if not {str, int}.issuperset(map(type, values)):
        values = [plain_label(value) for value in values]
        if (bad := np.array([not isinstance(value, str | int | None) for value in values])).any():
            raise given.fault(bad, "whose type is not a name or a whole number", _FORM)
    codes, names = encode_vector(values).dense()
    return Coded(codes, [unicodedata.normalize("NFC", n.strip()) if isinstance(n, str) else n for n in names])
