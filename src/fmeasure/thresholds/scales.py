"""The scale that scores are searched on, and how a value on it becomes a threshold that ships."""

from decimal import ROUND_FLOOR, Context
from math import isinf

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.scored import ScoredRows, log_odds, probabilities
from fmeasure.core.types import Floats
from fmeasure.measures.views import checked_probabilities, class_columns, class_positives


def search_rows(evidence: Evidence) -> ScoredRows:
    """Return a column of truth and of scores for each yes-or-no decision: the positive class, or each label.

    The scores are on the *search scale*, which is their own unless they are logits. Logits beyond ±1 stay
    as they are, because the sigmoid would tie large ones. Those within become probabilities, because a
    threshold from 0 to 1 is always read as one. The two ranges do not overlap, so the order is kept.
    """
    scored = evidence.scored_rows
    scores = _decided_columns(scored.scores, evidence)
    if evidence.settings.logits:
        odds = _decided_columns(log_odds(scored.scores, exclusive=evidence.traits.exclusive), evidence)
        scores = np.where(
            np.abs(odds) <= 1, _decided_columns(checked_probabilities(evidence), evidence), odds
        )
    if evidence.positive is None:
        return ScoredRows(scored.units, scored.truth, scores)
    return ScoredRows(scored.units, class_positives(evidence, evidence.positive)[:, None], scores)


def as_thresholds(chosen: Floats, evidence: Evidence) -> Floats:
    """Turn values on the search scale into the user's thresholds, which flag the same rows.

    With several columns, there is one value for all or one for each.
    """
    if not evidence.settings.logits:
        scores = evidence.scored_rows.scores if evidence.items is None else evidence.items.score
        return at_most_printed(chosen, scores.dtype)
    scores, chances = (
        search_rows(evidence).scores,
        _decided_columns(checked_probabilities(evidence), evidence),
    )
    if len(chosen) == scores.shape[1]:
        return np.concatenate(list(map(_as_probabilities, chosen[:, None], scores.T, chances.T)))
    return _as_probabilities(chosen, scores.ravel(), chances.ravel())


def at_most_printed(chosen: Floats, dtype: np.dtype[np.floating]) -> Floats:
    """Lower a float32 score to the number that it prints as, so that it reaches itself from a CSV file too.

    >>> at_most_printed(np.float32([0.28, 0.7]).astype(float), np.dtype(np.float32)).tolist()
    [0.28, 0.699999988079071]
    """
    return np.asarray(np.minimum(chosen, chosen.astype(dtype).astype(str).astype(np.float64)))


def _as_probabilities(chosen: Floats, scores: Floats, chances: Floats) -> Floats:
    """Each logit becomes a probability, unless the sigmoid cannot tell it from the next score."""
    levels, place = np.unique(chosen, return_inverse=True)
    reached = levels.searchsorted(scores, side="right")
    least, greatest = np.ones(len(levels) + 1), np.zeros(len(levels) + 1)
    np.minimum.at(least, reached, chances)
    np.maximum.at(greatest, reached, chances)
    # A softmax of two columns may differ from the sigmoid in the last bit.
    converted = np.minimum(least[1:], probabilities(levels[:, None], exclusive=False)[:, 0])
    usable = (np.abs(levels) > 1) & (np.maximum.accumulate(greatest[:-1]) < converted) & (converted < 1)
    return np.where(usable, converted, levels)[place]


def _decided_columns(matrix: Floats, evidence: Evidence) -> Floats:
    """Return the columns that a threshold is applied to: that of the positive class, or else all."""
    if evidence.positive is None:
        return matrix
    return matrix[:, class_columns(evidence)[evidence.positive], None]


def rounded_down(cut: float, values: Floats) -> float:
    """Return a cut to four digits, or to as many more as it takes for the same values to reach it.

    This is for computed values such as 3.2814999999999994, whose last digits are only rounding errors.
    """
    if isinf(cut):
        return cut
    below = values.max(where=values < cut, initial=-np.inf)
    rounded = (float(Context(digits, ROUND_FLOOR).create_decimal(repr(cut))) for digits in range(4, 18))
    return next(value for value in rounded if value > below)
