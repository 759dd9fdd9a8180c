"""One cut on a ranking: by score or by expected loss, and with or without a capacity for each period.

No threshold changes the order within a period, so the rows that miss its capacity are known beforehand. They
are put below every cut, and the ordinary search then gives the exact best one with the capacity enforced.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DecisionRule, Threshold
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import scores_of, true_codes
from fmeasure.core.rules.binary import Capacity, ExpectedLoss, Saving
from fmeasure.core.scored import ScoredRows
from fmeasure.core.units import Units
from fmeasure.measures.costs import fixed_prices
from fmeasure.thresholds.folds import Folds
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.luck import met_beyond_luck
from fmeasure.thresholds.ranking import Ranking
from fmeasure.thresholds.refitting import RuleSearch, TrainingSet, calibrations
from fmeasure.thresholds.scales import as_thresholds, rounded_down
from fmeasure.thresholds.search import search
from fmeasure.thresholds.sweep import Sweep
from fmeasure.thresholds.tuning import Fit


@dataclass(frozen=True, eq=False)
class RankedSearch:
    """Ranks by score, or by `saving` if there is one. `scores` is the ranking by score alone."""

    scores: Ranking
    capacity: int | None = None
    saving: Saving | None = None

    def fits(self, goal: Goal, folds: Folds | None) -> list[Fit]:
        """Return the best rule of each training set."""
        thresholds, met = search(self._sweep(folds), goal)
        if folds is None and self.saving is None:
            thresholds = as_thresholds(thresholds[0], self.scores.evidence)
        return [
            Fit(self._rule(own), holds)
            for own, holds in zip(thresholds.ravel().tolist(), met.tolist(), strict=True)
        ]

    def beyond_luck(self, goal: Goal, tuned: Evidence) -> bool:
        return met_beyond_luck(goal, self._sweep(None), tuned)

    @cached_property
    def _ranking(self) -> Ranking:
        if self.capacity is None and self.saving is None:
            return self.scores
        scores = scores_of(self.scores.evidence)
        rank = self.scores.rows.scores[:, 0] if self.saving is None else self.saving(scores)
        if self.capacity is not None:
            rank = np.where(Capacity(self.capacity, 0, self.saving).places(scores).within, rank, -np.inf)
        return Ranking(self.scores.evidence, rank)

    def _sweep(self, folds: Folds | None) -> Sweep:
        sweep = self._ranking.sweep(folds)
        return sweep if self.capacity is None else replace(sweep, scores=sweep.scores[sweep.scores > -np.inf])

    def _rule(self, value: float) -> DecisionRule:
        if self.saving is not None:
            value = rounded_down(value, self._ranking.sweep(None).scores)
        if self.capacity is not None:
            return Capacity(self.capacity, value, self.saving)
        return Threshold(value) if self.saving is None else ExpectedLoss(value, self.saving)


def by_calibrated_loss(capacity: int | None, training: TrainingSet) -> RuleSearch:
    """Rank by expected loss after calibrating, which is tuned too and so is done for each training set."""
    evidence = training.evidence
    saving = replace(saving_of(evidence), calibration=calibrations(evidence)[0])
    ranked = RankedSearch(Ranking(evidence), capacity, saving)
    return lambda goal: ranked.fits(goal, None)[0]._replace(parameters=2)


def saving_of(evidence: Evidence) -> Saving:
    """Return the expected saving under the evidence's prices, with the scores taken as probabilities."""
    fixed = fixed_prices(evidence)
    return Saving(fixed.get("miss"), fixed.get("false_alarm"), fixed.get("alert"))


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
