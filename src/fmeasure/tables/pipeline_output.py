"""What a transformers classification pipeline returns for each row, as a column of labels and one of scores.

A row is `{"label": ..., "score": ...}`, a list of those from `top_k`, or the zero-shot pipeline's
`{"labels": [...], "scores": [...]}`.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_row, joined, only_column, to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import encode
from fmeasure.core.classes import ClassFinder
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Floats, Label
from fmeasure.files.database import Database, literal
from fmeasure.inputs.cell_syntax import first_cell
from fmeasure.inputs.nested_paths import parsed

_TELLING_ROWS = 10
"""A classifier with several outputs hardly gives this many rows its first label with little confidence."""


@dataclass(frozen=True, eq=False)
class PipelineScores(Column):
    """Scores that came with their predicted labels.

    Attributes:
        confidences: Whether there is only the confidence in the predicted label, and no score for each class.
        predicted: Those labels, where a threshold is to replace them as predictions.
        many_classes: Whether the output shows that the model has more than two classes.
    """

    confidences: bool = False
    predicted: Column | None = None
    many_classes: bool = False


@dataclass(frozen=True, eq=False)
class Entries:
    """The labels of all rows end to end, and their scores as a matrix. Short rows end in None and NaN."""

    labels: Coded
    scores: Floats

    def __len__(self) -> int:
        return len(self.scores)


def label_scores(cell: Container) -> dict[Label, float]:
    """The score of each label in a pipeline's output for one row. It is empty for any other cell.

    >>> label_scores([{"label": "spam", "score": 0.8}, {"label": "ham", "score": 0.2}])
    {'spam': 0.8, 'ham': 0.2}
    """
    if type(cell) is dict and cell.keys() == {"label", "score"} and isinstance(cell["label"], str):
        return {cell["label"]: cell["score"]}
    with suppress(KeyError, TypeError, ValueError):
        if isinstance(cell, Mapping) and "labels" in cell:
            return dict(zip(cell["labels"], cell["scores"], strict=True))
        entries = cell if isinstance(cell, list | np.ndarray) else [cell]
        # An entry with more keys, such as a box or offsets, is about a part of the row.
        if all(isinstance(entry, Mapping) and len(entry) == 2 for entry in entries):
            return {entry["label"]: entry["score"] for entry in entries}
    return {}


def is_pipeline_output(column: Column) -> bool:
    data = column.data
    if isinstance(data, Coded):
        data = [value for value in (data.values or ())[:2] if value]
    return isinstance(data, Entries) or bool(label_scores(parsed(first_cell(data))))


def unpacked(
    predictions: Sequence[Column], scores: Sequence[Column], settings: Settings
) -> tuple[Sequence[Column], Sequence[Column]]:
    """Return the predictions and the scores of each model, with any pipeline's output taken apart."""
    given, scores = (predictions, scores) if predictions else (scores, ())
    if not any(map(is_pipeline_output, given)):
        return (predictions, scores) if predictions else ((), given)
    parts = [_apart(column, settings) if is_pipeline_output(column) else (column, None) for column in given]
    found = [own for _, own in parts if own is not None]
    if not predictions and len(found) < len(given):
        raise InputError(f"Only some models' scores are a pipeline's output. Pass all as {option('y_pred')}.")
    # Scores are of use only if every model has them alike, and a row that counts as a miss has none.
    alike = len(found) == len(given) and len({own.confidences for own in found}) == 1
    # The logit of the best label alone says nothing of the other's.
    usable = alike and not (settings.logits and found[0].confidences)
    usable = usable and (settings.missing != "miss" or settings.threshold is not None)
    return [labels for labels, _ in parts], scores or (found if usable else ())


def class_scores(column: Column, classes: Sequence[Label]) -> Column:
    """A pipeline's output as a score for each class, for a rule to decide. Any other column stays."""
    if not is_pipeline_output(column):
        return column
    labels, scores = _apart(column, Settings())
    if not scores.confidences:
        return scores
    codes, names = labels.data.dense()
    found = [None if name is None else ClassFinder(classes)(name) for name in names]
    if len(classes) != 2 or None in found or scores.many_classes:
        raise InputError(
            f"{column.name} holds only the confidence in {listed(names)}, and the rule needs scores for "
            f"{listed(classes)}.\nRun the pipeline with top_k=None, and pass the scores in that order."
        )
    predicted = np.array(found)[codes, None] == np.arange(2)
    matrix = np.where(predicted, scores.data[:, None], 1 - scores.data[:, None])
    return replace(column, data=matrix, headers=tuple(classes))


def stored_entries(database: Database, table: str, column: str) -> Entries | None:
    """A stored column of JSON text, parsed by DuckDB, if every cell holds as many labels with scores."""
    cell = f"{column}::VARCHAR"
    first = database.rows(f"SELECT {cell} FROM {table} WHERE {cell} IS NOT NULL LIMIT 1")
    if not (width := len(label_scores(parsed(first[0][0]))) if first else 0):
        return None
    listed_cell = f"CASE WHEN starts_with({cell}, '[') THEN {cell} ELSE '[' || {cell} || ']' END"
    shape = literal('[{"label": "VARCHAR", "score": "DOUBLE"}]')
    lists = database.store(f"SELECT try(from_json({listed_cell}, {shape})) AS list FROM {table}")
    items = database.store(f"SELECT unnest(list, recursive := true) FROM {lists}")
    scores = database.array(items, "CASE WHEN label IS NULL THEN 'nan' ELSE coalesce(score, 'nan') END")
    if (database.array(lists, "coalesce(len(list), 0)") != width).any() or np.isnan(scores).any():
        return None
    return Entries(database.coded(items, "label"), scores.reshape(-1, width))


def _entries(column: Column) -> Entries:
    """Read the cells one by one, and refuse any that is neither a pipeline's output nor missing."""
    data = column.data
    cells = (data.values or ()) if isinstance(data, Coded) else to_list(only_column(data))
    cell_of_row = data.codes if isinstance(data, Coded) else np.arange(len(cells))
    rows = [label_scores(parsed(cell)) for cell in cells]
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    filled = np.arange(lengths.max()) < lengths[:, None]
    scores = np.full(filled.shape, np.nan)
    numbers = joined(row.values() for row in rows)
    scores[filled] = [number if isinstance(number, float | Real) else np.nan for number in numbers]
    bad = (np.isnan(scores) & filled).any(axis=1)
    for row in np.flatnonzero(lengths == 0).tolist():
        bad[row] = is_row(cells[row]) or plain_label(cells[row]) is not None
    if bad[cell_of_row].any():
        fix = 'Give every row a label and a score, as in {"label": "spam", "score": 0.9}.'
        raise column.fault(bad[cell_of_row], lambda row: f"holds {quoted(cells[cell_of_row[row]])}", fix)
    own, names = encode(Column(joined(rows), column.name)).dense()
    codes = np.full(filled.shape, len(names))
    codes[filled] = own
    return Entries(Coded(codes[cell_of_row].ravel(), (*names, None)), scores[cell_of_row])


def _apart(column: Column, settings: Settings) -> tuple[Column, PipelineScores]:
    """The best label of each row; and a score for each class, or else the confidence in that label."""
    entries = column.data if isinstance(column.data, Entries) else _entries(column)
    (codes, names), given = entries.labels.dense(), entries.scores
    codes, classes = codes.reshape(given.shape), tuple(name for name in names if name is not None)
    rows, absent = np.arange(len(given)), np.isnan(given)
    best = np.where(absent, -np.inf, given).argmax(axis=1)
    labels = replace(column, data=Coded(codes[rows, best], names), headers=None)
    scores = PipelineScores(None, column.name, locate=column.locate, repeats=column.repeats)
    whole = 1 < given.shape[1] == len(classes) and np.array_equal(absent.any(axis=1), absent.all(axis=1))
    # Competing probabilities that fall short of 1 are those of the best few classes only.
    totals = given.sum(axis=1)
    if whole and (settings.logits or (totals > 1.01).any() or not (totals < 0.99).any()):
        matrix = np.take_along_axis(given, codes.argsort(axis=1), axis=1)
        return labels, replace(scores, data=matrix, headers=classes)
    top = given[rows, best]
    if classes == ("LABEL_0",) and np.count_nonzero(top < 0.5) >= _TELLING_ROWS:
        raise InputError(
            f'{column.name} gives every row "LABEL_0", often with a score under a half, as a model with one '
            f"output does.\nPass only the scores, as {option('y_score')}."
        )
    # Of two classes, the best has at least a half, both together have all, and none is numbered 2.
    short = (top < 0.5).any() or ((totals < 0.99).any() and given.shape[1] > 1)
    third = len(classes) > 2 or any(re.fullmatch(r"LABEL_([2-9]|\d\d+)", str(name)) for name in classes)
    return labels, replace(scores, data=top, confidences=True, many_classes=bool(short or third))
