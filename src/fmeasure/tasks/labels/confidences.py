"""The confidence in a predicted label, which gives the positive class's score only among two classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fmeasure.core.classes import name_key
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Floats, Label
from fmeasure.inputs.rows import Rows
from fmeasure.tasks.classes.mistaken_input import unscored
from fmeasure.tasks.classes.names import as_number, class_key

_PREDICTED = "predicted with a confidence: "
"""With a label, the fact that the model has that class. One batch may show only two of many."""
_MANY_CLASSES = "confidences among many classes"
_NO_POSITIVE_SCORE = (
    "The model has more than two classes, so the confidence in its best label does not give the score of any "
    "other.\nPass a score for each class, as a pipeline gives with top_k=None; or score only the labels."
)


def of_positive_class(
    rows: Rows,
    truth: Coded,
    predictions: Sequence[Coded],
    confidences: Sequence[Floats],
    scored: Bools,
    settings: Settings,
) -> list[Floats] | None:
    """Turn each confidence in a predicted label into the probability, or the logit, of the positive class.

    Among more than two classes that cannot be done, and the result is None.
    """
    setting = option("scores", "confidence")
    if not (predictions and confidences) or any(matrix.shape[1] > 1 for matrix in confidences):
        raise InputError(
            f"{setting} needs a predicted label and one score in each row. To use the scores alone, take "
            f"1 - score wherever the negative class was predicted, and pass {option('scores', 'positive')}."
        )

    def key(label: Label) -> Label:
        return as_number(class_key(label, settings))

    found = (label for column in (truth, *predictions) for label in column.take(scored).dense()[1])
    classes = {key(label) for label in settings.labels or found if label is not None}
    if len(classes) > 2:
        return None
    positive = 1 if settings.pos_label is None else key(settings.pos_label)
    converted = []
    for model, (predicted, matrix) in enumerate(zip(predictions, confidences, strict=True)):
        codes, labels = predicted.dense()
        if (stray := np.array([key(label) not in classes for label in labels])[codes] & scored).any():
            fix = (
                f"If it means one of them, say which with {option('rename')}. Or pass only the labels, "
                f"without {option('y_score')}: a confidence in no class says nothing of the positive one."
            )
            raise rows.predictions[model].fault(stray, lambda row: "holds neither of the two classes", fix)
        if not settings.logits and (outside := (matrix[:, 0] < 0) | (matrix[:, 0] > 1)).any():
            fix = f"Divide percentages by 100, or pass {option('logits', True)} for logits."
            raise rows.scores[model].fault(
                outside, lambda row: f"is not from 0 to 1, as {setting} needs", fix
            )
        flagged = np.array([key(label) == positive for label in labels])[codes]
        converted.append(np.where(flagged[:, None], matrix, -matrix if settings.logits else 1 - matrix))
    return converted


def class_signs(predicted: Coded | None, *, many: bool) -> dict[str, int]:
    """The facts by which `settled_confidences` counts a model's classes, from its labels before `rename`."""
    labels = () if many or predicted is None else predicted.dense()[1]
    facts = {_PREDICTED + name_key(label, fold=True): 1 for label in labels if label is not None}
    return {_MANY_CLASSES: 1} if many else facts


def settled_confidences(evidence: list[Evidence]) -> list[Evidence]:
    """Keep the confidences of a model with more than two classes from standing for a positive class."""
    signs = [
        {name for name in model.facts if name.startswith((_PREDICTED, _MANY_CLASSES))} for model in evidence
    ]
    if not any(signs):
        return evidence
    if any(_MANY_CLASSES in own or len(own) > 2 for own in signs):
        if evidence[0].tally is None:
            raise InputError(_NO_POSITIVE_SCORE)
        if len(evidence[0].classes) <= 2:  # Among more, they only put the mistakes in order.
            evidence = [unscored(model, _NO_POSITIVE_SCORE) for model in evidence]
    return [
        replace(model, facts={name: n for name, n in model.facts.items() if name not in own})
        for model, own in zip(evidence, signs, strict=True)
    ]
