"""What a transformers classification pipeline returns for each row, as a column of labels and one of scores.

A row is `{"label": ..., "score": ...}`, a list of those from `top_k`, or the zero-shot pipeline's
`{"labels": [...], "scores": [...]}`.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import only_column, to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import encode
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.inputs.cell_syntax import first_cell, is_structured, parse_cell

_TELLING_ROWS = 10
"""A classifier with several outputs hardly gives this many rows its first label with little confidence."""


@dataclass(frozen=True, eq=False)
class PipelineScores(Column):
    """Scores that came with their predicted labels.

    Attributes:
        confidences: Whether there is only the confidence in the predicted label, and no score for each class.
        predicted: Those labels, where a threshold is to replace them as predictions.
    """

    confidences: bool = False
    predicted: Column | None = None


def label_scores(cell: Container) -> dict[Label, float]:
    """The score of each label in a pipeline's output for one row. It is empty for any other cell.

    >>> label_scores([{"label": "spam", "score": 0.8}, {"label": "ham", "score": 0.2}])
    {'spam': 0.8, 'ham': 0.2}
    """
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
    return bool(label_scores(_parsed(first_cell(data))))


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
    usable = alike and (settings.missing != "miss" or settings.threshold is not None)
    return [labels for labels, _ in parts], scores or (found if usable else ())


def _parsed(cell: Container) -> Container:
    """Files, and frames that were read from them, hold mappings as text."""
    if isinstance(cell, str) and is_structured(cell.strip()):
        with suppress(InputError):
            return parse_cell(cell.strip())
    return cell


def _apart(column: Column, settings: Settings) -> tuple[Column, PipelineScores]:
    """The best label of each row; and a score for each class, or else the confidence in that label."""
    data = column.data
    cells = (data.values or ()) if isinstance(data, Coded) else to_list(only_column(data))
    cell_of_row = data.codes if isinstance(data, Coded) else np.arange(len(cells))
    rows = [label_scores(_parsed(cell)) for cell in cells]
    fine = [
        all(isinstance(score, Real) and score == score for score in row.values())
        if row
        else not isinstance(cell, list | np.ndarray) and plain_label(cell) is None
        for row, cell in zip(rows, cells, strict=True)
    ]
    if (bad := ~np.array(fine)[cell_of_row]).any():
        fix = 'Give every row a label and a score, as in {"label": "spam", "score": 0.9}.'
        raise column.fault(bad, lambda row: f"holds {quoted(cells[cell_of_row[row]])}", fix)
    best = [max(row, key=row.__getitem__) if row else None for row in rows]
    labels = replace(column, data=encode(Column(best, column.name)).take(cell_of_row), headers=None)
    scores = PipelineScores(None, column.name, locate=column.locate, repeats=column.repeats)
    first = next(filter(None, rows))
    if len(first) > 1 and all(row.keys() == first.keys() for row in rows if row):
        classes = tuple(sorted(first, key=str))
        matrix = np.array([[row.get(label, np.nan) for label in classes] for row in rows])
        # Probabilities that fall short of 1 are those of the best few classes only.
        if settings.logits or not (matrix.sum(axis=1) < 0.99).any():
            return labels, replace(scores, data=matrix[cell_of_row], headers=classes)
    top = np.array([row.get(label, np.nan) for row, label in zip(rows, best, strict=True)])[cell_of_row]
    if set(best) == {"LABEL_0"} and np.count_nonzero(top < 0.5) >= _TELLING_ROWS:
        raise InputError(
            f'{column.name} gives every row "LABEL_0", often with a score under a half, as a model with one '
            f"output does.\nPass only the scores, as {option('y_score')}."
        )
    return labels, replace(scores, data=top, confidences=True)
