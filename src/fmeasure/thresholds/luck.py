"""Whether a required bound is met by more than trying every threshold would give by chance.

Where a measure falls through its limit, only the thresholds near that place can pass wrongly, and the
report's bound allows for them. Where it runs level just under the limit, every threshold is another chance.
The largest of their standardised errors then exceeds z with a probability of about

    1 - Φ(z) + z φ(z) L / 2    (Miller and Siegmund, 1982),

where L = log(most / fewest) for a share of the flagged rows that runs level from `fewest` of them to `most`.
So some threshold must also meet the bound at the z which makes that probability 1 - level. This test only
says whether anything ships. The threshold is still the best one by the report's own bound.
"""

from dataclasses import replace
from math import erf, erfc, exp, log, pi, sqrt

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.inference.unseen import outcome_sums
from fmeasure.inference.wilson import normal_quantile
from fmeasure.measures.binding import bind_decisions
from fmeasure.measures.statistics import ClassStatistic
from fmeasure.thresholds.goal import Condition, Goal, Objective
from fmeasure.thresholds.search import search
from fmeasure.thresholds.sweep import Sweep

_MONOTONE = ("recall", "specificity", "fpr", "alert_rate", "alerts", "tp", "fp", "fn", "tn", "support")
"""These move one way with the threshold, so the first that truly fails passes whenever a later one does."""
_POOLED_SPAN = 1.0
"""L for a measure such as F1 or accuracy, which reads much the same rows at every threshold."""
_LARGEST_QUANTILE = 8.0
"""Beyond this, a confidence level rounds to 1."""
_ANY = Objective(lambda outcome: np.zeros(outcome.counts.tp.shape[:-1]))
"""Every threshold is as good as another, so a search ends at the first that meets the requirement."""


def met_beyond_luck(condition: Condition, goal: Goal, sweep: Sweep, tuned: Evidence) -> bool:
    """Whether some threshold meets a requirement with the margin for having tried them all.

    `tuned` holds the decisions of any threshold on the rows of the sweep.
    """
    evidence = condition.evidence
    of_one_class = isinstance(condition.bound.statistic, ClassStatistic) or evidence.items is not None
    if of_one_class and condition.requirement.measure.name in _MONOTONE:
        return True
    z = _scan_quantile(evidence.settings.level, _span(condition, tuned))
    stricter = replace(evidence, settings=replace(evidence.settings, level=erf(z / sqrt(2))))
    return bool(
        search(sweep, replace(goal, objective=_ANY, conditions=(replace(condition, evidence=stricter),))).met[0]
    )


def _span(condition: Condition, tuned: Evidence) -> float:
    """Return L. A precision of p can hold for true rows / p flagged ones, and its bound from z² p / (1 - p)."""
    measure, limit = condition.requirement.measure, condition.requirement.number
    if not ((measure.name in ("precision", "npv") or measure.beta == 0) and 0 < limit < 1):
        return _POOLED_SPAN
    whole = tuned.whole()
    counts, bound = outcome_sums(whole, whole.outcomes.units.n), bind_decisions(measure, whole)
    true = counts.tn + counts.fp if measure.name == "npv" else counts.tp + counts.fn
    rows = float((true[:, bound.column] if isinstance(bound.statistic, ClassStatistic) else true).sum())
    fewest = max(normal_quantile(tuned.settings.level) ** 2 * limit / (1 - limit), 1)
    return log(max(rows / limit / fewest, 1))


def _scan_quantile(level: float, span: float) -> float:
    """Return the z that luck exceeds with the probability 1 - level, and at least the report's own.

    >>> [round(_scan_quantile(0.95, span), 2) for span in (0, 1, 4)]
    [1.96, 2.18, 2.8]
    """
    z = normal_quantile(level)
    while z < _LARGEST_QUANTILE and (
        erfc(z / sqrt(2)) / 2 + z * exp(-z * z / 2) / sqrt(2 * pi) * span / 2 > 1 - level
    ):
        z += 0.01
    return z
