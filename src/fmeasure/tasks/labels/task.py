"""Binary and multiclass classification: one label a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.labels import read_labels
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Observed, Traits
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Floats, Label
from fmeasure.inputs.rows import Form, Rows
from fmeasure.kernels.runtime import copied
from fmeasure.tasks.classes.counting import tally_labels
from fmeasure.tasks.classes.renaming import as_number, renamed_columns
from fmeasure.tasks.classes.score_columns import model_scores
from fmeasure.tasks.missing import Lacking, ignored_labels, screen
from fmeasure.tasks.task import Task


@dataclass(frozen=True)
class Labels(Task):
    """Each row has one true class, and a predicted class, a score, or a score for each class."""

    name: ClassVar[str] = "labels"
    traits: ClassVar[Traits] = Traits("row", "positive", exclusive=True, negatives=True)
    form: ClassVar[Form] = "one_label"
    ignores: ClassVar[bool] = True

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        truth, units = read_labels(rows.truth), rows.units
        predictions = [read_labels(column, free_text=bool(settings.labels)) for column in rows.predictions]
        scores = model_scores(rows.scores, allow_nan=settings.missing == "drop")
        ignored = ignored_labels(truth, settings)
        lacking = map(_lacking, rows.predictions, predictions)
        matrices = [matrix for matrix, _ in scores]
        gaps = screen(_lacking(rows.truth, truth), list(lacking), matrices, settings, "row", ignored)
        kept = gaps.kept(units, truth)
        if (unscored := gaps.unscored) is not None:
            # A row that is left out keeps only its true class, and an ignored one not even that.
            truth = truth if ignored is None else _blanked(truth, ignored)
            predictions = [_blanked(column, unscored) for column in predictions]
            matrices = [np.where(unscored[:, None], 0, matrix) for matrix in matrices]
            units = gaps.emptied(units)
        truth, *predictions = renamed_columns([truth, *predictions], settings)
        if settings.scores == "confidence":
            matrices = _of_positive_class(rows, truth, predictions, matrices, units.n > 0, settings)
        if kept is not None:
            truth, *predictions = (column.take(kept) for column in (truth, *predictions))
            units, matrices = units.take(kept), [matrix[kept] for matrix in matrices]

        tallies = tally_labels(truth, predictions, units) if predictions else []
        if scores:
            truth, units = truth.owned(), units.owned()
        scored = [
            ScoredRows(units, truth, copied(matrix), headers)
            for matrix, (_, headers) in zip(matrices, scores, strict=True)
        ]
        return [
            Observed(
                tallies[model] if tallies else None,
                scored[model] if scored else None,
                facts=gaps.facts(model, rows.units),
            )
            for model in range(max(len(tallies), len(scored)))
        ]


def _lacking(column: Column, labels: Coded) -> Lacking:
    return Lacking(column, labels.missing(), "is empty or missing")


def _blanked(labels: Coded, rows: Bools) -> Coded:
    """Return a copy in which some rows have no label."""
    codes, values = labels.dense() if labels.values is None else (labels.codes, labels.values)
    return Coded(np.where(rows, np.int64(len(values)), codes % np.int64(len(values))), (*values, None))


def _of_positive_class(
    rows: Rows,
    truth: Coded,
    predictions: Sequence[Coded],
    confidences: Sequence[Floats],
    scored: Bools,
    settings: Settings,
) -> list[Floats]:
    """Turn each confidence in a predicted label into the probability, or the logit, of the positive class."""
    setting = option("scores", "confidence")
    if not (predictions and confidences) or any(matrix.shape[1] > 1 for matrix in confidences):
        raise InputError(
            f"{setting} needs a predicted label and one score in each row. To use the scores alone, take "
            f"1 - score wherever the negative class was predicted, and pass {option('scores', 'positive')}."
        )

    def key(label: Label) -> Label:
        return as_number(label if settings.case == "keep" else folded(label))

    found = (label for column in (truth, *predictions) for label in column.take(scored).dense()[1])
    classes = {key(label) for label in settings.labels or found if label is not None}
    if len(classes) > 2:  # There is no positive class, and the scores only put the mistakes in order.
        return list(confidences)
    positive = 1 if settings.pos_label is None else key(settings.pos_label)
    converted = []
    for model, (predicted, matrix) in enumerate(zip(predictions, confidences, strict=True)):
        codes, labels = predicted.dense()
        if (stray := np.array([key(label) not in classes for label in labels])[codes] & scored).any():
            fix = f"A confidence in no class says nothing of the positive one. Leave out {option('y_score')}."
            raise rows.predictions[model].fault(stray, lambda row: "holds neither of the two classes", fix)
        if not settings.logits and (outside := (matrix[:, 0] < 0) | (matrix[:, 0] > 1)).any():
            fix = f"Divide percentages by 100, or pass {option('logits', True)} for logits."
            raise rows.scores[model].fault(
                outside, lambda row: f"is not from 0 to 1, as {setting} needs", fix
            )
        flagged = np.array([key(label) == positive for label in labels])[codes]
        converted.append(np.where(flagged[:, None], matrix, -matrix if settings.logits else 1 - matrix))
    return converted
