"""One cut on a ranking: by score or by expected loss, and with or without a capacity for each period.

No threshold changes the order within a period, so the rows that miss its capacity are known beforehand. They
are put below every cut, and the ordinary search then gives the exact best one with the capacity enforced.
"""

from dataclasses import replace
from decimal import ROUND_FLOOR, Context
from math import isfinite

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DecisionRule, Threshold
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import scores_of, true_codes
from fmeasure.core.rules.binary import Capacity, ExpectedLoss, Saving
from fmeasure.core.scored import ScoredRows
from fmeasure.core.types import Floats
from fmeasure.core.units import Units
from fmeasure.measures.costs import fixed_prices
from fmeasure.thresholds.calibrating import calibrations
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.rule_search import Fit, RuleSearch, binary_rows, sweep_of
from fmeasure.thresholds.search import search


class RankedSearch(RuleSearch):
    """Ranks by score, or `by_loss`, where the score may be `calibrated` first."""

    def __init__(
        self,
        evidence: Evidence,
        capacity: int | None = None,
        *,
        by_loss: bool = False,
        calibrated: bool = False,
    ) -> None:
        super().__init__(evidence)
        self._capacity, self._saving = capacity, _saving(evidence, calibrated=calibrated) if by_loss else None
        # A calibration is tuned too, so the bound that a report would show leaves too little margin.
        self.takes_bounds = not calibrated
        scores = scores_of(evidence)
        rank = scores.on_scale[:, scores.positive] if self._saving is None else self._saving(scores)
        if capacity is not None:
            rank = np.where(Capacity(capacity, 0, self._saving).places(scores).within, rank, -np.inf)
        self._sweep = sweep_of(binary_rows(evidence, rank), evidence)
        if capacity is not None:
            candidates = self._sweep.scores[self._sweep.scores > -np.inf]
            self._sweep = replace(self._sweep, scores=candidates if len(candidates) else np.array([np.inf]))

    def __call__(self, goal: Goal) -> Fit:
        choice = search(self._sweep, goal)
        return Fit(self._rule(choice.thresholds.item()), bool(choice.met[0]), 1 if self.takes_bounds else 2)

    def _rule(self, value: float) -> DecisionRule:
        if self._saving is not None and isfinite(value):
            value = _rounded_down(value, self._sweep.scores)
        if self._capacity is not None:
            return Capacity(self._capacity, value, self._saving)
        return Threshold(value) if self._saving is None else ExpectedLoss(value, self._saving)


def _rounded_down(cut: float, savings: Floats) -> float:
    """The cut to four digits, or to as many more as it takes to flag the same rows.

    A saving is computed, so it has digits such as those of 3.2814999999999994, which nobody wants in a rule.
    """
    below = savings.max(where=savings < cut, initial=-np.inf)
    rounded = (float(Context(digits, ROUND_FLOOR).create_decimal(repr(cut))) for digits in range(4, 18))
    return next(value for value in rounded if value > below)


def _saving(evidence: Evidence, *, calibrated: bool) -> Saving:
    fixed = fixed_prices(evidence)
    calibration = calibrations(evidence)[0] if calibrated else None
    return Saving(fixed.get("miss"), fixed.get("false_alarm"), fixed.get("alert"), calibration)


def within_capacity(evidence: Evidence, capacity: int) -> Evidence:
    """Return evidence that any threshold with this capacity decides alike, and that is far smaller.

    The rows that miss the capacity are merged, and get a score that no threshold reaches.
    """
    rows = evidence.scored_rows
    if rows.width > 1 or evidence.settings.logits or not rows.units.mergeable:
        return evidence
    within = Capacity(capacity, 0).places(scores_of(evidence)).within
    left_out = np.flatnonzero(~within)
    if not len(left_out):
        return evidence
    (truth,), units = rows.units.take(left_out).condense([true_codes(rows)[left_out]])
    kept, never = rows.take(np.flatnonzero(within)), np.full((len(units), 1), -np.inf, rows.scores.dtype)
    merged = ScoredRows(
        Units.concat([kept.units, units]),
        Coded(np.concatenate([true_codes(kept), truth]), evidence.classes),
        np.concatenate([kept.scores, never]),
        rows.columns,
    )
    return replace(evidence, scored=merged)
