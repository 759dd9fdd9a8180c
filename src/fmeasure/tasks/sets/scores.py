"""Extracted values that carry a score, as `{"value": 12, "score": 0.9}` or as a record with a key `score`.

A true record may well have a field named score. So scores are looked for only where the user has announced
them: with `y_score=`, `threshold=` or `choose_threshold`.
"""

from collections.abc import Collection, Mapping

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_row
from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DecisionRule
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Floats
from fmeasure.tasks.cells import cells
from fmeasure.tasks.extraction.scores import SCORE_KEYS, as_scores, reaching, score_in
from fmeasure.tasks.sets.field_column import FieldColumn, Scored
from fmeasure.tasks.sets.field_names import renamed_fields
from fmeasure.tasks.sets.items import holds_records, read_fields
from fmeasure.tasks.sets.values import ValueTable, deeper, unpacked


def read_scored(column: Column, table: ValueTable, *, align: bool) -> tuple[FieldColumn, Floats]:
    """Return a model's items and their scores. A value without a score is refused, unless it is empty."""
    found = read_fields(column, table, align=align, mark=lambda document: _marked(document, None, align, 0))
    scores = as_scores([value.score for value in found.scored])
    if len(lacking := np.flatnonzero(np.isnan(scores))):
        item = int(lacking[found.document[lacking].argmin()])
        raise InputError(
            f"{found.place(item)}: {column.name} holds {quoted(found.scored[item].content)} for "
            f"{quoted(found.fields.label(item))}, which has no score "
            f"({counted(len(lacking), 'such value')}).\n"
            'Write each value as {"value": 12, "score": 0.9}, or give a record in a list the key "score". To '
            f"score values that have none, pass them as {option('y_pred')}, with no {option('threshold')}."
        )
    return found, scores


def cut_values(rule: DecisionRule, settings: Settings, column: Column, *, align: bool) -> list[Container]:
    """Return the documents with only the values that reach a threshold, and without their scores."""
    found, scores = read_scored(column, ValueTable(), align=align)
    fields = Coded(found.fields.codes, renamed_fields(found.fields.values or (), settings))
    kept = set(found.scored[reaching(scores, fields, rule)])
    return [_only(document, kept) for document in found.tree.contents[: len(cells(column))]]


def _marked(node: Container, score: Container, align: bool, depth: int, *, listed: bool = False) -> Container:
    """Copy part of a document, with a `Scored` in the place of each value that will be one item.

    A score holds for all the values within what it is attached to. A node is `listed` if a list holds it.
    """
    if depth and type(node) is dict and len(node) == 2 and "value" in node and node.keys() & SCORE_KEYS:
        node, score = node["value"], score_in(node)
    if depth and type(node) in (str, int, float):
        return Scored(node, score)
    if type(node) is not dict and isinstance(node := unpacked(node), Mapping):
        return _marked(dict(node), score, align, depth, listed=listed)
    if isinstance(node, dict):
        if listed:
            score = score if score_in(node) is None else score_in(node)
            node = {key: value for key, value in node.items() if key not in SCORE_KEYS}
        if align or not listed:
            depth = deeper(depth)
            return {key: _marked(value, score, align, depth) for key, value in node.items()}
    elif is_row(node) and (not listed or (align and depth > 1 and holds_records(node))):
        return [_marked(element, score, align, deeper(depth), listed=True) for element in node]
    return Scored(node, score) if depth else node


def _only(node: Container, kept: Collection[Scored]) -> Container:
    """Undo `_marked`, and leave out the values that are not kept."""

    def stays(part: Container) -> bool:
        return not isinstance(part, Scored) or part in kept

    if isinstance(node, dict):
        return {key: _only(part, kept) for key, part in node.items() if stays(part)}
    return [_only(part, kept) for part in node if stays(part)] if isinstance(node, list) else node.content
