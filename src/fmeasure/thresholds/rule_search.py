"""What the searches for the rules beyond a threshold share, and how they meet requirements on bounds.

A search is prepared once for a training set, and then called with a goal. Most search by the values of
measures alone. For a requirement such as `precision.low >= 0.9` they are given a stricter one on the value,
which is raised until the bound of the rule that they find holds.

A rule with d numbers can be fitted to the sample's luck in d directions, so its bound is taken at the
quantile √χ²(d) in place of z (Scheffé). For d = 1 that is the bound which the report shows.

That is enough where the measure falls through its limit. Where it runs level just below the limit, as
accuracy does under label noise, every cut is another chance to pass by luck. So a rule ships only if some
rule of its kind also passes at √χ²(d + 2), which luck does in under 5% of such samples.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import erf, inf, sqrt
from typing import NamedTuple

import numpy as np

from fmeasure.core.decision_rule import DecisionRule
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import Decisions, scores_of, tally_decisions
from fmeasure.core.scored import ScoredRows
from fmeasure.core.types import Floats
from fmeasure.inference.intervals import intervals
from fmeasure.measures.binding import bind_decisions
from fmeasure.measures.measure import Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.measures.views import class_positives
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.sweep import RunningSums, Sweep

_MOST_TRIES = 12
"""How often a requirement's margin is adjusted. It usually settles within four tries."""
_LUCK = 2
"""The degrees of freedom that are added for trying every cut."""
_LARGEST_QUANTILE = 6.0
"""Beyond this, a confidence level rounds to 1, so the margin is scaled up instead."""


class Fit(NamedTuple):
    """The rule that a search chose, whether it meets the requirements, and how many numbers were tuned."""

    rule: DecisionRule
    met: bool = True
    parameters: int = 1


class RuleSearch(ABC):
    """The search for one kind of rule, on the rows of one training set.

    Attributes:
        takes_bounds: Whether it meets requirements on confidence bounds by itself.
    """

    takes_bounds = False

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    @abstractmethod
    def __call__(self, goal: Goal) -> Fit:
        """Return the best rule that meets the requirements, or else the one that comes nearest."""

    def fit(self, measure: Measure, requirements: Sequence[Requirement]) -> Fit:
        """Search, with a margin for each requirement that is about a bound."""
        if self.takes_bounds or all(requirement.bound == "value" for requirement in requirements):
            return self(Goal.of(measure, requirements, self.evidence))
        tried = dict(self._tries(measure, requirements, 0))
        return max((fit for fit in tried if fit.met), key=tried.__getitem__, default=list(tried)[-1])

    def beyond_luck(self, measure: Measure, requirements: Sequence[Requirement]) -> bool:
        """Whether some rule meets the bounds by more than trying so many rules would give by chance."""
        if all(requirement.bound == "value" for requirement in requirements):
            return True
        if self.takes_bounds:
            return self(Goal.of(measure, requirements, _allowing_for(1 + _LUCK, self.evidence))).met
        return any(fit.met for fit, _ in self._tries(measure, requirements, _LUCK))

    def _tries(
        self, measure: Measure, requirements: Sequence[Requirement], extra: int
    ) -> Iterator[tuple[Fit, float]]:
        """Yield each rule, with its merit, as the margins are adjusted, until one comes a second time."""
        evidence, targets, seen = self.evidence, list(map(_Target, requirements)), set()
        for _ in range(_MOST_TRIES):
            fit = self(Goal.of(measure, [target.on_value for target in targets], evidence))
            if fit.rule in seen:
                return
            seen.add(fit.rule)
            (tally,) = tally_decisions(
                evidence.scored_rows, [Decisions.of(fit.rule, evidence)], evidence.classes
            )
            freedom = fit.parameters + extra
            tuned = replace(_allowing_for(freedom, evidence), tally=tally).whole()
            holding = [target.adjust(tuned, evidence.settings.level, freedom) for target in targets]
            _, statistic, column = bind_decisions(measure, tuned)
            value = float(np.nan_to_num(statistic.values(tuned)[0, column]))
            yield fit._replace(met=all(holding)), value if measure.higher_is_better else -value


def _quantile(level: float, parameters: int) -> float:
    from scipy.special import chdtri

    return sqrt(chdtri(parameters, 1 - level))


def _allowing_for(parameters: int, evidence: Evidence) -> Evidence:
    """Return the evidence at the confidence level that allows for tuning so many numbers."""
    z = min(_quantile(evidence.settings.level, parameters), _LARGEST_QUANTILE)
    return replace(evidence, settings=replace(evidence.settings, level=erf(z / sqrt(2))))


class _Target:
    """The limit on a value that stands in for a requirement, with the limits that were too lax and enough."""

    def __init__(self, requirement: Requirement) -> None:
        self.requirement, self.on_value = requirement, replace(requirement, bound="value")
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
        self.on_value = replace(self.on_value, number=float(np.clip(sign * limit, *statistic.bounds)))
        return holds


def binary_rows(evidence: Evidence, scores: Floats | None = None) -> ScoredRows:
    """Return the rows of two classes with one score each: the given one, or that of the positive class."""
    if scores is None:
        own = scores_of(evidence)
        scores = own.on_scale[:, own.positive]
    positives = class_positives(evidence, evidence.positive or 0)
    return ScoredRows(evidence.scored_rows.units, positives[:, None], scores[:, None])


def sweep_of(rows: ScoredRows, evidence: Evidence) -> Sweep:
    """Return the sweep of `binary_rows`."""
    sums = RunningSums.of(rows, 0, evidence)
    return Sweep(sums.scores if len(sums.scores) else np.array([inf]), [sums], lambda training_set: rows)
