"""Exact figures at a few hundred thresholds, for plots and the page."""

from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.rules.base import RowRule
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.scored import are_probabilities, in_precision
from fmeasure.core.types import Floats, Numbers
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import add_at
from fmeasure.measures.costs import cost, fixed_prices
from fmeasure.measures.counts import CLASS_FORMULAS, ratio
from fmeasure.measures.curves import scored_view, thinned
from fmeasure.measures.views import class_matrices

_POINTS = 600
_UNPRICED = {"miss": 0.0, "false_alarm": 0.0, "alert": 0.0}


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
    thresholds = _thresholds(tally, evidence)
    counts, settings = counts_at(tally, thresholds), evidence.settings
    priced = settings.prices is not None and index == evidence.positive and logits == settings.logits
    if not (priced and evidence.scored):
        return Stops(thresholds, counts, None)
    costs = cost(counts, {**_UNPRICED, **fixed_prices(evidence)})
    if evidence.scored.units.prices:
        costs = costs + row_costs_at(evidence, view.classes, thresholds).sum(axis=0)
    return Stops(thresholds, counts, costs)


def counts_at(tally: ScoreTally, thresholds: Floats) -> Counts:
    """Return the counts at each threshold, which is compared in the scores' own precision."""
    tp, fp = (np.concatenate([[0], side]).cumsum() for side in (tally.positive, tally.negative))
    flagged = len(tally) - np.searchsorted(tally.scores[::-1], in_precision(thresholds, tally.scores.dtype))
    return Counts(tp[flagged], fp[flagged], tp[-1] - tp[flagged] + tally.unproposed, fp[-1] - fp[flagged])


def as_typed(scores: Floats) -> Floats:
    """Return scores as thresholds with no more digits than it takes: the float32 0.699999988 as 0.7."""
    return np.array([float(str(score)) for score in scores])


def _thresholds(tally: ScoreTally, evidence: Evidence) -> Floats:
    tp, fp = tally.positive.cumsum(), tally.negative.cumsum()
    recall = ratio(tp, tp[-1:])
    along = thinned(recall + ratio(fp, fp[-1:]), tp / (tp + fp), _POINTS)
    found = as_typed(tally.scores[along])
    threshold = evidence.settings.plain_threshold
    more = list(np.arange(101) / 100) if are_probabilities(found) else []
    if isinstance(threshold, float) and (0 <= threshold <= 1 or not evidence.settings.logits):
        more.append(threshold)
    found = np.unique(np.append(found, more))
    return found[found != 0] if evidence.settings.logits and len(found) > 1 else found


def row_prices(units: Units) -> dict[str, float | Floats]:
    """The prices that differ by row, and 0 for the others."""
    return {**_UNPRICED, **units.prices}


def row_costs_at(evidence: Evidence, classes: tuple[int, ...], thresholds: Floats) -> Floats:
    """Return what the prices that differ by row add up to, with shape (groups, thresholds).

    That is the cost of leaving the rows below a threshold alone, and of flagging the others.
    """
    units = evidence.scored_rows.units
    truth, scores = class_matrices(evidence, classes, calibrated=evidence.settings.logits)
    prices, true = row_prices(units), truth.T.astype(np.int8)
    none = np.zeros(1, dtype=np.int8)
    missed = cost(Counts(none, none, true, none), prices) * units.weight
    flagged = cost(Counts(true, 1 - true, none, none), prices) * units.weight
    reached = np.searchsorted(in_precision(thresholds, scores.dtype), scores.T, side="right")
    shape = len(units.groups), len(thresholds) + 1
    cells = (reached + units.group_codes * np.int64(shape[1])).ravel()
    below, above = (
        add_at(cells, own.ravel(), shape[0] * shape[1]).reshape(shape) for own in (missed, flagged)
    )
    return np.asarray(below.cumsum(axis=1)[:, :-1] + above[:, :0:-1].cumsum(axis=1)[:, ::-1])
