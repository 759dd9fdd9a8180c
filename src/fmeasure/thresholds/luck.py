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
from fmeasure.thresholds.columns import Columns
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


def met_beyond_luck(goal: Goal, swept: Sweep | Columns, tuned: Evidence) -> bool:
    """Whether, for each required bound, some threshold meets it with the margin for having tried them all.

    `tuned` holds the decisions of any threshold on the same rows.
    """
    return all(_met(condition, goal, swept, tuned) for condition in goal.conditions if condition.on_bound)


def _met(condition: Condition, goal: Goal, swept: Sweep | Columns, tuned: Evidence) -> bool:
    evidence = condition.evidence
    of_one_class = isinstance(condition.bound.statistic, ClassStatistic) or evidence.items is not None
    if of_one_class and condition.requirement.measure.name in _MONOTONE:
        return True
    level = evidence.settings.level
    z = min(max(_needed_quantile(condition, tuned), normal_quantile(level)), _LARGEST_QUANTILE)
    stricter = replace(evidence, settings=replace(evidence.settings, level=erf(z / sqrt(2))))
    if isinstance(swept, Columns) and evidence.positive is not None:  # It is about one label.
        swept, condition = swept.only(condition.column), condition.on_its_column()
    alone = replace(goal, objective=_ANY, conditions=(replace(condition, evidence=stricter),))
    return bool(search(swept.sweep() if isinstance(swept, Columns) else swept, alone).met[0])


def _needed_quantile(condition: Condition, tuned: Evidence) -> float:
    """Return the z at which a bound is met by luck with the probability 1 - level."""
    requirement, level = condition.requirement, tuned.settings.level
    measure, p = requirement.measure, requirement.number
    of_decided_rows = measure.name in ("precision", "npv") or measure.beta == 0
    if not (of_decided_rows and 0 < p < 1):
        return _scan_quantile(level, _POOLED_SPAN)
    whole = tuned.whole()
    counts, bound = outcome_sums(whole, whole.outcomes.units.n), bind_decisions(measure, whole)
    true = counts.tn + counts.fp if measure.name == "npv" else counts.tp + counts.fn
    # Wilson's bound cannot reach p with fewer rows, nor can the share itself with more.
    fewest = max(normal_quantile(level) ** 2 * p / (1 - p), 1)
    most = float((true[:, bound.column] if isinstance(bound.statistic, ClassStatistic) else true).sum()) / p
    z, typical = _scan_quantile(level, log(max(most / fewest, 1))), sqrt(fewest * max(most, fewest))
    # The formula is for a normal walk in continuous time. These are Cornish and Fisher's correction for the
    # skewness of a binomial, and Siegmund's for whole steps.
    skewness = (1 - 2 * p) / sqrt(typical * p * (1 - p))
    return z + (z * z - 1) * min(skewness, 1) / 6 - 0.583 / sqrt(typical)


def _scan_quantile(level: float, span: float) -> float:
    """Return the z that luck exceeds with the probability 1 - level, and at least the report's own.

    >>> [round(_scan_quantile(0.95, span), 1) for span in (0, 1, 4)]
    [2.0, 2.2, 2.8]
    """
    z = normal_quantile(level)
    while z < _LARGEST_QUANTILE and (
        erfc(z / sqrt(2)) / 2 + z * exp(-z * z / 2) / sqrt(2 * pi) * span / 2 > 1 - level
    ):
        z += 0.01
    return z
