"""The isotonic fit of a model's scores, in the form that a rule keeps."""

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.rules.base import FAR, Calibration
from fmeasure.core.score_tally import ScoreTally, row_weights
from fmeasure.core.scored import probabilities
from fmeasure.measures.reliability import isotonic_curve


def calibrations(evidence: Evidence) -> tuple[Calibration, ...]:
    """Return the fit of the positive class's scores, or else that of each column against the rest."""
    rows, settings = evidence.scored_rows, evidence.settings
    scores = (
        probabilities(rows.scores, exclusive=evidence.traits.exclusive) if settings.logits else rows.scores
    )
    columns = list(range(rows.width))
    if evidence.positive is not None:
        columns = [(rows.columns or ()).index(evidence.classes[evidence.positive])]
    fits = []
    for column in columns:
        tally = ScoreTally.of(rows.positives(column), scores[:, column], row_weights(rows.units))
        corners, shares = isotonic_curve(tally) if len(tally) else (np.zeros(1), np.zeros(1))
        fits.append(Calibration(tuple(np.clip(corners, -FAR, FAR).tolist()), tuple(shares.tolist())))
    return tuple(fits)
