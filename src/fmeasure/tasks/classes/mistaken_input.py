"""Input that could be scored, but is near-certain to be a mistake."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, on_command_line, option, plural, quoted
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.tasks.classes.names import as_number, rename_advice

_TELLING_ITEMS = 10
"""This many true and predicted items do not miss each other's classes by chance."""
_TELLING_SCORES = 20
"""This many probabilities of the positive class do not all pass a half by chance."""
_TOOLS_NAME = re.compile(r"__label__|LABEL_\d+$")
"""How fastText and transformers spell classes. On one side only, that is no chance however few the rows."""


def refuse_one_hot(observed: Observed) -> None:
    """Refuse scores beside a matrix with one true label in every row, where no task says how to read them.

    Cut at a threshold, competing scores would leave rows without a class, or with several.
    """
    scored = observed.scored
    if scored is None or isinstance(scored.truth, Coded) or scored.truth.shape[1] < 2:
        return
    for rows in (slice(64), slice(None)):  # Real multilabel data shows itself in its first rows.
        if ((scored.truth[rows].sum(axis=1) != 1) & (scored.units.n[rows] > 0)).any():
            return
    if scored.units.rows:
        example = "one column" if on_command_line.get() else "y_true.argmax(1)"
        raise InputError(
            "The truth is one-hot, with exactly one label in every row, so the classes may compete.\n"
            f"To predict the class with the largest score, pass each row's class as the truth ({example}). "
            f"To judge each column by itself, pass {option('task', 'multilabel')}."
        )


def refuse_unshared_classes(evidence: Evidence) -> None:
    """Refuse predictions that name none of the true classes, which would score 0 however good they are."""
    if evidence.tally is None or not evidence.traits.has_classes:
        return
    true_times, predicted_times = evidence.tally.occurrences()
    if np.count_nonzero(np.minimum(true_times, predicted_times)):
        return
    true = list(compress(evidence.classes, true_times))
    predicted = [*compress(evidence.classes, predicted_times), *evidence.strays]
    if not (true and predicted) or set(predicted) & set(evidence.settings.labels or ()):
        return
    numbers = {not isinstance(as_number(label), str) for label in (*true, *predicted)}
    items = min(true_times.sum(), predicted_times.sum() + sum(evidence.strays.values()))
    if evidence.traits.exclusive:
        # One class that is always taken for one other may be a slice of a bad model's output.
        several = len(true) + len(predicted) > 2 and items >= _TELLING_ITEMS
        telling = several or len(numbers) > 1
    else:
        # The columns of a matrix are known to both sides.
        telling = items >= _TELLING_ITEMS and not (evidence.traits.negatives and numbers == {True})
    if telling or len({bool(_TOOLS_NAME.match(str(label))) for label in (*true, *predicted)}) > 1:
        noun = evidence.traits.class_noun
        raise InputError(
            f"The truth and the prediction have no {noun} in common: the truth holds {listed(true, most=4)}, "
            f"and the prediction {listed(predicted, most=4)}.\n{rename_advice(predicted[0])} If the model is "
            f"always wrong, name the {plural(noun)} of both sides with {option('labels')}."
        )


def refuse_joined_labels(evidence: Evidence) -> None:
    """Refuse true classes such as "calm, glad" beside "calm" and "glad", where no task says how to read them.

    Each combination of labels would count as a class of its own.
    """
    if not evidence.traits.exclusive or evidence.tally is None or evidence.settings.labels:
        return
    if not isinstance(evidence.classes[-1], str):
        return
    true = [str(label).strip() for label in compress(evidence.classes, evidence.tally.occurrences()[0])]
    every = {str(label).strip() for label in evidence.classes}
    for mark in ",;| ":
        joined = {label: {part.strip() for part in label.split(mark)} for label in true if mark in label}
        uses = Counter(part for parts in joined.values() for part in parts)
        combined = [
            label
            for label, parts in joined.items()
            if parts & every and all(part in every or (uses[part] > 1 and mark != " ") for part in parts)
        ]
        if len(combined) > (mark == " "):  # "science fiction" may well stand beside "science" and "fiction".
            raise InputError(
                f"The truth holds {quoted(combined[0])}, whose parts are labels too, so a row may have "
                f"several.\nIf so, pass {option('task', 'multilabel')}, on a table or on lists. "
                f"If each combination is one class, pass {option('task', 'labels')}."
            )


def without_confidences(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Refuse scores that look like confidences in the predicted label; beside predictions, set them aside."""
    if evidence[0].settings.scores or not any(map(_looks_like_confidences, evidence)):
        return list(evidence)
    decided = evidence[0].tally is not None
    fix = (
        f"pass {option('scores', 'confidence')}"
        if decided
        else "take 1 - score wherever the negative class was predicted"
    )
    why = (
        "Nearly every score is a half or more, even in negative rows, like the confidence in a predicted "
        f"label.\nIf that is what they are, {fix} (divide percentages by 100 first). If they are scores "
        f"of the positive class, pass {option('scores', 'positive')}."
    )
    if not decided:
        raise InputError(why)
    return [unscored(model, why) for model in evidence]


def unscored(evidence: Evidence, why: str) -> Evidence:
    """The same evidence without its scores. A measure that needs them is refused with the reason."""
    note = "The scores are not used. " + why.replace("\n", " ")
    return replace(evidence, scored=None, unscored=why, notes=(*evidence.notes, note))


def _looks_like_confidences(evidence: Evidence) -> bool:
    """The probability of whichever of two classes was predicted is hardly ever below a half."""
    scored, positive = evidence.scored, evidence.positive
    if scored is None or positive is None or scored.scores.shape[1] > 1 or evidence.settings.logits:
        return False
    scores, n, rows = scored.scores[:, 0], scored.units.n, scored.units.rows
    if rows < _TELLING_SCORES:
        return False
    # Ordinary scores show themselves in a sample, which spares a pass over them all.
    sample = scores[:: max(1, len(scores) // 200)]
    if scored.units.single and np.count_nonzero(sample < 0.5) > 0.3 * len(sample):
        return False
    least, most = scores.min(), scores.max()
    if not 0 <= least < most <= 100:
        return False
    low, negative = scores < (0.5 if most <= 1 else 50), ~scored.positives(0)
    if evidence.tally is not None and not evidence.tally.occurrences()[1].take(1 - positive, mode="clip"):
        return False  # If every prediction is positive, the two readings agree.
    negatives, low_negatives = n[negative].sum(), n[low & negative].sum()
    few = n[low].sum() <= max(1, 0.05 * rows) and low_negatives <= max(1, 0.1 * negatives)
    return bool(few and 2 * low_negatives < negatives)
