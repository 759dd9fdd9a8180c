"""Extracted values that carry a score, as `{"value": 12, "score": 0.9}` or as a record with a key `score`.

A true record may well have a field named score. So scores are looked for only where the user has announced
them: with `y_score=`, `threshold=` or `choose_threshold`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_row
from fmeasure.arrays.encoding import encode_vector, plain_label
from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DecisionRule
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Floats
from fmeasure.tasks.cells import cells, where
from fmeasure.tasks.extraction.scores import SCORE_KEYS, as_scores, reaching, score_in
from fmeasure.tasks.sets.field_names import renamed_fields
from fmeasure.tasks.sets.items import class_and_value, read_fields
from fmeasure.tasks.sets.values import MAX_DEPTH, Malformed, unpacked

_DROPPED = object()
_FORM = (
    'Write each value as {"value": 12, "score": 0.9}, or give a record in a list the key "score". To score '
    "values that have none, pass them as"
)


class _Value(NamedTuple):
    """What `read_fields` takes for one item, without its score; and its field and its score."""

    content: Container
    field: str
    score: Container


@dataclass(frozen=True)
class _Rewriter:
    """Copies documents without their scores, with whatever `visit` returns in the place of each value.

    A score holds for all the values within what it is attached to.
    """

    visit: Callable[[_Value], Container]
    align: bool

    def document(self, document: Container) -> Container:
        document = unpacked(document)
        if isinstance(document, Mapping):
            return self._fields(document, "", None, 0)
        return self._elements(document, None, None, 0) if is_row(document) else document

    def _fields(
        self, record: Mapping[Container, Container], path: str, score: Container, depth: int
    ) -> Container:
        copy = {key: self._value(own, f"{path}{key}", score, depth + 1) for key, own in record.items()}
        return {key: own for key, own in copy.items() if own is not _DROPPED}

    def _value(self, value: Container, field: str, score: Container, depth: int) -> Container:
        value, score = _unwrapped(value, score)
        if depth > MAX_DEPTH:  # Reading it says so.
            return value
        if isinstance(value, Mapping):
            return self._fields(value, f"{field}.", score, depth)
        if is_row(value):
            return self._elements(value, field, score, depth + 1)
        return self.visit(_Value(value, field, score))

    def _elements(self, elements: Container, field: str | None, score: Container, depth: int) -> Container:
        """`field` is None for the list that is a whole document, whose elements name their own fields."""
        copy = []
        for element in elements:
            element, own = _unwrapped(element, score)
            if isinstance(element, Mapping):
                own = own if score_in(element) is None else score_in(element)
                element = {key: value for key, value in element.items() if key not in SCORE_KEYS}
            if self.align and isinstance(element, Mapping):
                # A record whose values are all cut is gone as a whole.
                copy.append(self._fields(element, f"{field}." if field else "", own, depth) or _DROPPED)
            else:
                copy.append(self.visit(_Value(element, field or _field_of(element), own)))
        return [element for element in copy if element is not _DROPPED]


def _unwrapped(value: Container, score: Container) -> tuple[Container, Container]:
    value = unpacked(value)
    if (
        isinstance(value, Mapping)
        and len(value) == 2
        and "value" in value
        and not value.keys().isdisjoint(SCORE_KEYS)
    ):
        return unpacked(value["value"]), score_in(value)
    return value, score


def _field_of(element: Container) -> str:
    try:
        return str(class_and_value(element)[0])
    except Malformed:  # Reading it says so.
        return ""


@dataclass(frozen=True, eq=False)
class ScoredValues:
    """A model's documents without their scores, and the field and the score of each value in turn."""

    column: Column
    fields: Coded
    scores: Floats
    align: bool

    @staticmethod
    def of(column: Column, *, align: bool) -> "ScoredValues":
        """Refuses a value that has no score. One that is empty needs none."""
        values: list[_Value] = []

        def note(value: _Value) -> Container:
            values.append(value)
            return value.content

        rewriter, documents, ends = _Rewriter(note, align), [], []
        for document in cells(column):
            documents.append(rewriter.document(document))
            ends.append(len(values))
        scores = as_scores([value.score for value in values])
        lacking = [
            at for at in np.flatnonzero(np.isnan(scores)).tolist() if not _is_empty(values[at].content)
        ]
        if lacking:
            first, row = values[lacking[0]], np.searchsorted(ends, lacking[:1], side="right")
            raise InputError(
                f"{where(column, row, 'document')[1]}: {column.name} holds {quoted(first.content)} for "
                f"{quoted(first.field)}, which has no score ({counted(len(lacking), 'such value')}).\n"
                f"{_FORM} {option('y_pred')}, with no {option('threshold')}."
            )
        fields = encode_vector([value.field.strip() for value in values])
        return ScoredValues(replace(column, data=documents), fields, scores, align)

    def _with(self, contents: Callable[[_Value], Container]) -> list[Container]:
        return list(map(_Rewriter(contents, self.align).document, self.column.data))

    def cut(self, rule: DecisionRule, settings: Settings) -> list[Container]:
        """Return the documents with only the values that reach a threshold."""
        scored, flags = np.flatnonzero(~np.isnan(self.scores)), np.zeros(len(self.scores), bool)
        fields = Coded(self.fields.codes[scored], renamed_fields(self.fields.values or (), settings))
        flags[scored] = reaching(self.scores[scored], fields, rule)
        kept: Iterator[bool] = iter(flags.tolist())
        return self._with(lambda value: value.content if next(kept) else _DROPPED)

    def of_items(self) -> Floats:
        """Return the scores in the order in which `read_fields` gives the items.

        That order follows from the documents' shape alone, so it is read off a copy with numbered values.
        """
        numbers = iter(range(len(self.scores)))
        numbered = self._with(lambda value: str(next(numbers)))
        order: Sequence[Container] = read_fields(replace(self.column, data=numbered), align=self.align).given
        return self.scores[np.array(list(map(int, order)), np.int64)]


def _is_empty(value: Container) -> bool:
    return not (is_row(value) or isinstance(value, Mapping)) and plain_label(value) in (None, "")
