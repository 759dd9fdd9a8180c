"""Searches that take one training set at a time, and how they meet requirements on bounds.

Such a search is prepared once for its training set, and then called with a goal, which it meets by the values
of measures alone. For a requirement such as `precision.low >= 0.9` it is given a stricter one on the value,
which is raised until the bound of the rule that it finds holds.

A rule with d numbers can be fitted to the sample's luck in d directions, so its bound is taken at the
quantile √χ²(d) in place of z (Scheffé). For d = 1 that is the bound which the report shows.

That is enough where the measure falls through its limit. Where it runs level just below the limit, as
accuracy does under label noise, every cut is another chance to pass by luck. So a rule ships only if some
rule of its kind also passes at √χ²(d + 2), which luck does in under 5% of such samples.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import erf, inf, sqrt
from typing import TypeAlias

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import Decisions, tally_decisions
from fmeasure.core.rules.base import FAR, Calibration
from fmeasure.core.score_tally import ScoreTally, row_weights
from fmeasure.core.scored import probabilities
from fmeasure.core.types import Floats, Numbers
from fmeasure.inference.intervals import intervals
from fmeasure.kernels.runtime import in_threads
from fmeasure.measures.binding import bind_decisions
from fmeasure.measures.reliability import isotonic_curve
from fmeasure.thresholds.folds import Folds
from fmeasure.thresholds.goal import Condition, Goal
from fmeasure.thresholds.scales import as_thresholds
from fmeasure.thresholds.sweep import THREAD_CELLS
from fmeasure.thresholds.tuning import Fit

_MOST_TRIES = 12
"""How often a requirement's margin is adjusted. It usually settles within four tries."""
_LUCK = 2
"""The degrees of freedom that are added for trying every cut."""
_LARGEST_QUANTILE = 6.0
"""Beyond this, a confidence level rounds to 1, so the margin is scaled up instead."""


RuleSearch: TypeAlias = Callable[[Goal], Fit]
"""Gives the best rule that meets the requirements on one training set, or else the one that comes nearest."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows outside the fold `number`, or without folds all the rows."""

    whole: Evidence
    folds: Folds | None
    number: int

    @cached_property
    def evidence(self) -> Evidence:
        if self.folds is None:
            return self.whole
        return replace(self.whole, scored=self.folds.outside(self.number, self.whole.scored_rows))

    @property
    def weight(self) -> Numbers:
        """The weight that each kind of the whole has here."""
        folds = self.folds
        return self.whole.scored_rows.units.weight if folds is None else folds.weight_outside(self.number)

    def stated(self, chosen: Floats) -> list[float]:
        """Return values on the search scale as thresholds. Those that ship are put in the user's terms."""
        chosen = chosen.astype(np.float64)
        return list((as_thresholds(chosen, self.whole) if self.folds is None else chosen).tolist())

    def scaled(self, condition: Condition) -> Condition:
        """A required amount is for all rows, so nine tenths of them get nine tenths of it."""
        if self.folds is None or not condition.objective.is_amount:
            return condition
        weights = [fold.units.weight.sum() for fold in self.folds]
        return condition.with_limit(condition.requirement.number * (1 - weights[self.number] / sum(weights)))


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
        corners, first = np.unique(np.clip(corners, -FAR, FAR), return_index=True)
        fits.append(Calibration(tuple(corners.tolist()), tuple(shares[first].tolist())))
    return tuple(fits)


def fit_each(
    prepare: Callable[[TrainingSet], RuleSearch], evidence: Evidence, goal: Goal, folds: Folds | None
) -> list[Fit]:
    """Return the rule that the rows outside each fold choose, or with None the one that all rows choose."""

    def fit(number: int) -> Fit:
        training = TrainingSet(evidence, folds, number)
        search, own = (
            prepare(training),
            replace(goal, conditions=tuple(map(training.scaled, goal.conditions))),
        )
        if not any(condition.on_bound for condition in own.conditions):
            return search(own)
        tried = dict(_tries(search, own, training.evidence, 0))
        best = max((fit for fit in tried if fit.met), key=tried.__getitem__, default=list(tried)[-1])
        if folds is None and best.met:
            return best._replace(met=any(fit.met for fit, _ in _tries(search, own, evidence, _LUCK)))
        return best

    many = evidence.scored_rows.scores.size >= THREAD_CELLS
    return in_threads(fit, range(1 if folds is None else folds.count), if_so=many)


def _tries(search: RuleSearch, goal: Goal, evidence: Evidence, extra: int) -> Iterator[tuple[Fit, float]]:
    """Yield each rule, with its merit, as the margins are adjusted, until one comes a second time."""
    targets, seen = list(map(_Target, goal.conditions)), set()
    for _ in range(_MOST_TRIES):
        fit = search(replace(goal, conditions=tuple(target.on_value for target in targets)))
        if fit.rule in seen:
            return
        seen.add(fit.rule)
        (tally,) = tally_decisions(evidence.scored_rows, [Decisions.of(fit.rule, evidence)], evidence.classes)
        freedom = fit.parameters + extra
        tuned = replace(_allowing_for(freedom, evidence), tally=tally).whole()
        holding = [target.adjust(tuned, evidence.settings.level, freedom) for target in targets]
        _, statistic, column = bind_decisions(goal.measure, tuned)
        value = float(np.nan_to_num(statistic.values(tuned)[0, column]))
        yield fit._replace(met=all(holding)), value if goal.measure.higher_is_better else -value


def _quantile(level: float, parameters: int) -> float:
    from scipy.special import chdtri

    return sqrt(chdtri(parameters, 1 - level))


def _allowing_for(parameters: int, evidence: Evidence) -> Evidence:
    """Return the evidence at the confidence level that allows for tuning so many numbers."""
    z = min(_quantile(evidence.settings.level, parameters), _LARGEST_QUANTILE)
    return replace(evidence, settings=replace(evidence.settings, level=erf(z / sqrt(2))))


class _Target:
    """The limit on a value that stands in for a requirement, with the limits that were too lax and enough."""

    def __init__(self, condition: Condition) -> None:
        requirement = self.requirement = condition.requirement
        self.on_value = replace(condition, requirement=replace(requirement, bound="value"))
        self._sign = 1 if ">" in requirement.operator else -1
        self._too_lax, self._enough = -inf, inf

    def adjust(self, tuned: Evidence, level: float, parameters: int) -> bool:
        """Return whether the requirement holds, and move the limit by the margin that was found."""
        requirement, sign = self.requirement, self._sign
        _, statistic, column = bind_decisions(requirement.measure, tuned)
        value = float(statistic.values(tuned)[0, column])
        if requirement.bound == "value":
            return bool(requirement.holds(value))
        margin = value - getattr(intervals(statistic, tuned).at(0, column), requirement.bound)
        if sign * margin > 0:
            margin *= max(_quantile(level, parameters) / _LARGEST_QUANTILE, 1)
        if margin != margin:
            return False
        holds = bool(requirement.holds(value - margin))
        if holds:
            self._enough = min(self._enough, sign * value)
        else:
            self._too_lax = max(self._too_lax, sign * value)
        limit = sign * (requirement.number + margin)
        if -inf < self._too_lax < self._enough < inf and not self._too_lax < limit < self._enough:
            limit = (self._too_lax + self._enough) / 2
        self.on_value = self.on_value.with_limit(float(np.clip(sign * limit, *statistic.bounds)))
        return holds
