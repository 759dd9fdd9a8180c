"""The scale that a search runs on, and the way back from it to thresholds."""

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.scored import ScoredRows, flagged, log_odds, probabilities
from fmeasure.core.types import Floats
from fmeasure.measures.views import checked_probabilities, class_columns, class_positives


def search_rows(evidence: Evidence) -> ScoredRows:
    """A column of truth and of scores for each yes-or-no decision: the positive class, or every label."""
    scored = evidence.scored
    assert scored is not None
    scores = _own(scored.scores, evidence)
    if evidence.settings.logits:
        # Large logits stay raw, because the sigmoid would tie them. Those near 0 could only be stored as
        # probabilities. The two ranges do not overlap, so the order is kept.
        odds = _own(log_odds(scored.scores, exclusive=evidence.traits.exclusive), evidence)
        scores = np.where(np.abs(odds) <= 1, _probabilities(evidence), odds)
    if evidence.positive is None:
        return ScoredRows(scored.units, scored.truth, scores)
    return ScoredRows(scored.units, class_positives(evidence, evidence.positive)[:, None], scores)


def as_thresholds(found: Floats, rows: ScoredRows, evidence: Evidence) -> Floats:
    """Values on the search's scale, one for all columns or one for each, as thresholds that decide alike.

    For logits each is a probability, unless the sigmoid cannot tell it from the next score.
    """
    if not evidence.settings.logits:
        return found
    chances = probabilities(found[:, None], exclusive=False)[:, 0]
    seen = _probabilities(evidence)
    if evidence.positive is not None:  # A softmax of two columns may differ from the sigmoid in the last bit.
        chances = np.min(seen, axis=0, where=flagged(rows.scores, found), initial=1)
    alike = (flagged(seen, chances) == flagged(rows.scores, found)).all(axis=0 if len(found) > 1 else None)
    return np.where((np.abs(found) > 1) & alike & (chances > 0) & (chances < 1), chances, found)


def _own(matrix: Floats, evidence: Evidence) -> Floats:
    if evidence.positive is None:
        return matrix
    return matrix[:, class_columns(evidence)[evidence.positive], None]


def _probabilities(evidence: Evidence) -> Floats:
    return _own(checked_probabilities(evidence), evidence)
