"""Exact figures at a few hundred thresholds, for plots and the slider."""

from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.rules.base import RowRule
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.scored import are_probabilities
from fmeasure.core.types import Floats, Numbers
from fmeasure.kernels.grouping import add_at
from fmeasure.measures.costs import cost, prices_of
from fmeasure.measures.counts import CLASS_FORMULAS, ratio
from fmeasure.measures.curves import scored_view, thinned
from fmeasure.measures.views import class_matrices

_POINTS = 600


class Stops(NamedTuple):
    """Thresholds in ascending order with the counts at each, and the cost if there are prices."""

    thresholds: Floats
    counts: Counts
    cost: Floats | None

    def values(self, name: str) -> Numbers:
        return CLASS_FORMULAS[name](self.counts)


def has_one_threshold(evidence: Evidence) -> bool:
    """Whether a threshold decides: for the positive class, or shared by all labels or scored items."""
    if isinstance(evidence.settings.threshold, RowRule):
        return False
    if evidence.items is not None:
        return bool(evidence.items.proposed.any())
    return (
        evidence.scored is not None
        and evidence.traits.has_truth
        and (evidence.positive is not None or not evidence.traits.exclusive)
    )


def stops(evidence: Evidence, index: int | None, *, raw: bool = False) -> Stops:
    """Return the counts of one class, or with `index=None` of all labels pooled, at selected thresholds.

    Those are spread along the ROC and precision-recall curves, and include the threshold in use.
    Thresholds of logits are probabilities. With `raw` they stay logits, which the sigmoid cannot tie.
    """
    logits = evidence.settings.logits and not raw
    return evidence.keep(("stops", index, logits), lambda: _stops(evidence, index, logits))


def _stops(evidence: Evidence, index: int | None, logits: bool) -> Stops:
    view = scored_view(evidence, index, calibrated=logits)
    tally = view.tally(evidence)
    tp, fp = (np.concatenate([[0], side]).cumsum() for side in (tally.positive, tally.negative))
    thresholds = _thresholds(tally, tp[1:], fp[1:], evidence)
    flagged = len(tally) - np.searchsorted(tally.scores[::-1].astype(np.float64), thresholds)
    counts = Counts(tp[flagged], fp[flagged], tp[-1] - tp[flagged] + tally.unproposed, fp[-1] - fp[flagged])
    settings = evidence.settings
    priced = settings.prices is not None and index == evidence.positive and logits == settings.logits
    return Stops(
        thresholds, counts, _costs(evidence, view.classes, thresholds) if priced and evidence.scored else None
    )


def _thresholds(tally: ScoreTally, tp: Numbers, fp: Numbers, evidence: Evidence) -> Floats:
    recall = ratio(tp, tp[-1:])
    along = thinned(recall + ratio(fp, fp[-1:]), tp / (tp + fp), _POINTS)
    found = tally.scores[along].astype(np.float64)
    threshold = evidence.settings.plain_threshold
    more = list(np.arange(101) / 100) if are_probabilities(found) else []
    if isinstance(threshold, float) and (0 <= threshold <= 1 or not evidence.settings.logits):
        more.append(threshold)
    found = np.unique(np.append(found, more))
    return found[found != 0] if evidence.settings.logits and len(found) > 1 else found


def _costs(evidence: Evidence, classes: tuple[int, ...], thresholds: Floats) -> Floats:
    """Return the cost at each threshold: that of flagging nothing, plus the change for each flagged row."""
    units = evidence.scored_rows.units
    truth, scores = class_matrices(evidence, classes, calibrated=evidence.settings.logits)
    prices, true = prices_of(evidence, units), truth.T.astype(np.int8)
    none = np.zeros(1, dtype=np.int8)
    unflagged = cost(Counts(none, none, true, none), prices) * units.weight
    change = cost(Counts(true, 1 - true, none, none), prices) * units.weight - unflagged
    reached = np.searchsorted(thresholds, scores.T.ravel(), side="right")
    return np.asarray(
        unflagged.sum() + add_at(reached, change.ravel(), len(thresholds) + 1)[:0:-1].cumsum()[::-1]
    )
