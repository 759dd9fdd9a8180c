"""What a search is after: a measure to make best, and requirements to meet."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.measures.binding import BoundMeasure, bind_decisions
from fmeasure.measures.costs import cost, fixed_prices
from fmeasure.measures.counts import ratio
from fmeasure.measures.measure import Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.measures.statistics import ClassStatistic, PooledStatistic
from fmeasure.measures.views import class_columns
from fmeasure.thresholds.sweep import Outcome

_ALERTS = ("alerts", "alert_rate")
_UNDEFINED_SHORTFALL = 1e100
"""An undefined value is further from a requirement than any other, and yet several such can be added."""
_LEAST_SHORTFALL = 1e-300
"""A value that equals the number fails a strict inequality, so it must not have a shortfall of 0."""


class SumOverColumns(NamedTuple):
    """A measure as `finish` of some sums, to which each of the score `columns` adds its `terms`."""

    terms: Callable[[Outcome], Sequence[Numbers]]
    finish: Callable[..., Numbers]
    columns: Ints


@dataclass(frozen=True, eq=False)
class Objective:
    """A measure as a function of the counts at each threshold.

    Attributes:
        of: The function.
        higher_is_better: The direction in which the measure improves.
        is_amount: Whether it grows with the number of rows, as a count or a total cost does.
        extreme_at_corners: Whether, over a range of tp and a range of fp, its least and greatest values lie
            where both are at an end of their ranges. This lets a search rule out whole runs of thresholds.
        summed: For an average or a cost over labels, a measure of that form which is best where this one is.
    """

    of: Callable[[Outcome], Numbers]
    higher_is_better: bool = True
    is_amount: bool = False
    extreme_at_corners: bool = True
    summed: SumOverColumns | None = None

    @staticmethod
    def for_measure(measure: Measure, evidence: Evidence) -> "Objective":
        """Return a measure as a function of the counts, or refuse one that cannot choose a threshold."""
        if measure.reads == "scores":
            raise InputError(
                f"{measure} is the same at every threshold, so it cannot choose one. "
                "Name a measure of decisions, such as f1, recall or cost."
            )
        if measure.reads == "rankings":
            raise InputError(f"{measure} is about ranked results. For a budget, require alerts <= N instead.")
        _, statistic, column = bind_decisions(measure, evidence)
        better, amount = statistic.higher_is_better, statistic.bounds[1] == inf
        if measure.name in ("cost", "mean_cost"):
            return _cost(evidence, mean=measure.name == "mean_cost")
        if measure.name == "defer_rate":
            return Objective(lambda outcome: ratio(np.asarray(outcome.deferred), outcome.weight), False)
        if measure.name == "decided_accuracy":
            return Objective(_decided_accuracy)
        if isinstance(statistic, ClassStatistic):
            counts = _class_counts(evidence, np.array([column]))
            return Objective(lambda outcome: statistic.of(counts(outcome))[..., 0], better, amount)
        if not isinstance(statistic, PooledStatistic):
            raise InputError(
                f"{measure} judges whole rows, and thresholds are chosen from the counts of each label. "
                "Name an average such as micro_f1 or macro_f1."
            )
        counts, formula = _class_counts(evidence, np.flatnonzero(statistic.classes)), statistic.formula
        # A label without positives joins an average at its first false alarm, and may then raise it.
        erratic = formula is not None and (formula.negatives or (amount and statistic.average != "micro"))
        pooling, summed = statistic.pooling, None
        if not (evidence.traits.exclusive or amount):
            columns = _scored_columns(evidence, np.flatnonzero(statistic.classes))
            summed = SumOverColumns(lambda outcome: pooling.terms(outcome.counts), pooling.finish, columns)
        return Objective(lambda outcome: pooling(counts(outcome)), better, amount, not erratic, summed)

    def merit(self, values: Numbers) -> Floats:
        """Return values signed so that more is better. An undefined one is the worst."""
        return np.fmax(values if self.higher_is_better else -values, -np.inf)


def _decided_accuracy(outcome: Outcome) -> Floats:
    decided = outcome.weight - outcome.deferred
    decided = decided * (decided > 1e-12 * outcome.weight)  # Deferring every row leaves a rounding residue.
    return ratio(decided - outcome.errors, decided)


def _class_counts(evidence: Evidence, classes: Ints) -> Callable[[Outcome], Counts]:
    """Return a function from the counts of the score columns to those of some classes."""
    if evidence.positive is None and evidence.traits.exclusive:
        return lambda outcome: outcome.counts.of(classes)
    if evidence.positive is None:
        columns = _scored_columns(evidence, classes)
        return lambda outcome: outcome.counts.of(columns)
    is_positive = (classes == evidence.positive).tolist()

    def counts(outcome: Outcome) -> Counts:
        # The negative class has the positive one's counts in reverse: its tp is the other's tn.
        sides = [outcome.counts if positive else Counts(*outcome.counts[::-1]) for positive in is_positive]
        if len(sides) == 1:
            return sides[0]
        return Counts(*(np.concatenate(count, axis=-1) for count in zip(*sides, strict=True)))

    return counts


def _scored_columns(evidence: Evidence, classes: Ints) -> Ints:
    """A label without scores is neither true nor flagged, and adds nothing to an average."""
    columns: Ints = class_columns(evidence)[classes]
    if not (columns >= 0).any():
        raise InputError(f"There are no scores for {quoted(evidence.classes[classes[0]])}.")
    return columns[columns >= 0]


def _cost(evidence: Evidence, *, mean: bool) -> Objective:
    prices, summed = fixed_prices(evidence), None

    def each(outcome: Outcome) -> Floats:
        return cost(outcome.counts, prices) if outcome.cost is None else outcome.cost

    if evidence.positive is None and not evidence.traits.exclusive:
        columns = np.flatnonzero(included_columns(evidence))
        summed = SumOverColumns(lambda outcome: [each(outcome)], np.asarray, columns)

    def of(outcome: Outcome) -> Numbers:
        total: Numbers = each(outcome)[..., slice(None) if summed is None else summed.columns].sum(axis=-1)
        return ratio(total, outcome.weight) if mean else total

    return Objective(of, higher_is_better=False, is_amount=not mean, summed=summed)


def included_columns(evidence: Evidence) -> Bools:
    """Return which score columns of multilabel evidence enter averages."""
    width = len(evidence.classes) if evidence.items else evidence.scored_rows.scores.shape[1]
    return np.isin(np.arange(width), class_columns(evidence)[evidence.included])


def as_two_classes(evidence: Evidence) -> Evidence:
    """Describe any one label of multilabel evidence as a problem with the classes False and True."""
    traits = replace(evidence.traits, bare="positive", exclusive=True)
    return replace(evidence, traits=traits, classes=(False, True), included=np.ones(2, bool), positive=1)


@dataclass(frozen=True, eq=False)
class Condition:
    """A requirement, prepared for a search.

    Attributes:
        requirement: What the user asked for.
        objective: The value of its measure at each threshold.
        bound: Its measure, bound to `evidence`, for working out confidence bounds.
        evidence: What those bounds are about. For one label of multilabel data it has two classes.
        column: The score column that those bounds are worked out from.
    """

    requirement: Requirement
    objective: Objective
    bound: BoundMeasure
    evidence: Evidence
    column: int

    @staticmethod
    def of(requirement: Requirement, evidence: Evidence) -> "Condition":
        measure, column = requirement.measure, 0
        if requirement.contrast:
            raise InputError(f"{quoted(str(requirement))} needs a baseline, which a threshold does not have.")
        objective, bound = Objective.for_measure(measure, evidence), bind_decisions(measure, evidence)
        if not evidence.traits.exclusive and isinstance(bound.statistic, ClassStatistic):
            column, evidence = int(class_columns(evidence)[bound.column]), as_two_classes(evidence)
            bound = bind_decisions(replace(measure, label=None), evidence)
        priced = measure.name in ("cost", "mean_cost") and evidence.units.prices
        if requirement.bound != "value" and (not evidence.traits.exclusive or priced):
            what = "a cost with prices for each row" if priced else "an average over labels"
            raise InputError(
                f"{option('require')} cannot hold a bound of {what}, as in {quoted(str(requirement))}. "
                f"Leave out .{requirement.bound}."
            )
        return Condition(requirement, objective, bound, evidence, column)

    def on_its_column(self) -> "Condition":
        """Return a requirement on one label as one on a sweep of that label's column alone."""
        objective = Objective.for_measure(replace(self.requirement.measure, label=None), self.evidence)
        return replace(self, objective=objective, column=0)

    def with_limit(self, number: float) -> "Condition":
        return replace(self, requirement=replace(self.requirement, number=number))

    @property
    def on_bound(self) -> bool:
        """Whether it is about a confidence bound, and not about the value."""
        return self.requirement.bound != "value"

    @property
    def limited_by_value(self) -> bool:
        """Whether it fails wherever the plain value would, as a floor on a lower bound does."""
        bound, operator = self.requirement.bound, self.requirement.operator
        return bound == "value" or (">" if bound == "low" else "<") in operator

    def shortfall(self, values: Numbers) -> Floats:
        """Return 0 where it is met, and elsewhere how far off it is: for an amount, as a share of it."""
        requirement = self.requirement
        scale = (abs(requirement.number) or 1) if self.bound.statistic.bounds[1] == inf else 1
        short = np.fmin(
            np.maximum(requirement.shortfall(values) / scale, _LEAST_SHORTFALL), _UNDEFINED_SHORTFALL
        )
        return np.where(requirement.holds(values), 0.0, short)

    def least_shortfall(self, low: Numbers, high: Numbers) -> Floats:
        """Return the shortfall of the best value in each range."""
        operator, number = self.requirement.operator, self.requirement.number
        return self.shortfall(
            high if ">" in operator else low if "<" in operator else np.clip(number, low, high)
        )


@dataclass(frozen=True, eq=False)
class Goal:
    """What to make best, what must hold, the total weight of all rows, and the objective's measure."""

    objective: Objective
    conditions: tuple[Condition, ...]
    weight: float
    measure: Measure

    @staticmethod
    def of(measure: Measure, requirements: Iterable[Requirement], evidence: Evidence) -> "Goal":
        conditions = tuple(Condition.of(requirement, evidence) for requirement in requirements)
        units = evidence.units
        weight = float(units.weight.sum()) if units.weighted else units.rows
        return Goal(Objective.for_measure(measure, evidence), conditions, weight, measure)

    @property
    def rewards_right_answers(self) -> bool:
        """Whether one more hit, or one false alarm fewer, never counts against a rule."""
        requirements = [condition.requirement for condition in self.conditions]
        names = {self.measure.name, *(requirement.measure.name for requirement in requirements)}
        floors = all(own.limits_bad_side and own.operator != "==" for own in requirements)
        return floors and names.isdisjoint(_ALERTS)

    @property
    def cuts_at_positives(self) -> bool:
        """Whether a false alarm never helps, so that only the scores of positive rows need be tried."""

        def is_budget(own: Requirement) -> bool:
            return own.measure.name in _ALERTS and own.measure.label is None and "<" in own.operator

        others = tuple(own for own in self.conditions if not is_budget(own.requirement))
        return replace(self, conditions=others).rewards_right_answers

    def rating(self, outcome: Outcome, weight: Numbers) -> Floats:
        """Return the shortfall and the merit of outcomes by their values alone, along a new first axis.

        `weight` is that of each training set. A confidence bound can only add to this shortfall.
        """
        merit = self.objective.merit(self.objective.of(outcome))
        shortfall = np.zeros(merit.shape)
        for condition in self.conditions:
            if condition.limited_by_value:
                shortfall += condition.shortfall(
                    condition.objective.of(outcome) * self.scale(condition, weight)
                )
        return np.stack([shortfall, merit])

    def rounded_rating(self, outcome: Outcome) -> Floats:
        """Rate outcomes on one training set, with the merits rounded so that equal ones tie."""
        rating = self.rating(outcome, np.array([self.weight]))
        if not self.objective.is_amount:
            rating[1] = rating[1].round(12)
        return rating

    def scale(self, condition: Condition, weight: Numbers) -> Numbers | int:
        """Return the factor that scales the value on training sets of some weights up to all the rows.

        A budget of 100 alerts is for all rows, so nine tenths of them may raise only 90.
        """
        return (
            ratio(np.asarray(self.weight), weight) if condition.objective.is_amount and len(weight) > 1 else 1
        )
