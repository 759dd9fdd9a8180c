"""What a search is after: a measure to make best, and requirements to meet."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.measures.binding import BoundMeasure, bind_decisions
from fmeasure.measures.costs import cost
from fmeasure.measures.counts import ratio
from fmeasure.measures.measure import RANK_MEASURES, SCORE_MEASURES, Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.measures.statistics import ClassStatistic, PooledStatistic
from fmeasure.measures.views import class_columns
from fmeasure.thresholds.sweep import Flagged, Sweep

_UNDEFINED_GAP = 1e100
_LEAST_GAP = 1e-300


@dataclass(frozen=True, eq=False)
class Objective:
    """A measure's value at each threshold.

    An `amount` grows with the number of rows. A `cornered` value has its extremes over a range of tp and a
    range of fp at the corners, which lets a search rule out whole runs of thresholds.
    """

    of: Callable[[Flagged], Numbers]
    higher_is_better: bool = True
    amount: bool = False
    cornered: bool = True

    @staticmethod
    def bound(measure: Measure, evidence: Evidence) -> "Objective":
        if measure.name in SCORE_MEASURES:
            raise InputError(
                f"{measure} is the same at every threshold, so it cannot choose one. "
                "Name a measure of decisions, such as f1, recall or cost."
            )
        if measure.name in RANK_MEASURES or measure.at is not None:
            raise InputError(f"{measure} is about ranked results. For a budget, require alerts <= N instead.")
        _, statistic, column = bind_decisions(measure, evidence)
        better, amount = statistic.higher_is_better, statistic.bounds[1] == inf
        if measure.name in ("cost", "mean_cost"):
            return Objective(_cost(evidence, mean=measure.name == "mean_cost"), False, measure.name == "cost")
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
        return Objective(lambda outcome: statistic.pooling(counts(outcome)), better, amount, not erratic)


def _class_counts(evidence: Evidence, classes: Ints) -> Callable[[Flagged], Counts]:
    """From the counts of the score columns to those of some classes."""
    if evidence.positive is None:
        columns = class_columns(evidence)[classes]
        # A label without scores is neither true nor flagged, and adds nothing to an average.
        columns = columns[columns >= 0]
        if not len(columns):
            raise InputError(f"There are no scores for {quoted(evidence.classes[classes[0]])}.")
        return lambda outcome: outcome.counts.of(columns)
    own = (classes == evidence.positive).tolist()

    def counts(outcome: Flagged) -> Counts:
        sides = [outcome.counts if positive else Counts(*outcome.counts[::-1]) for positive in own]
        if len(sides) == 1:
            return sides[0]
        return Counts(*(np.concatenate(count, axis=-1) for count in zip(*sides, strict=True)))

    return counts


def _cost(evidence: Evidence, *, mean: bool) -> Callable[[Flagged], Numbers]:
    prices = evidence.settings.prices or {}
    columns = slice(None) if evidence.positive is not None else included_columns(evidence)

    def of(outcome: Flagged) -> Numbers:
        counts, priced = outcome.of(columns)
        total: Numbers = (cost(counts, prices) if priced is None else priced).sum(axis=-1)
        return ratio(total, sum(count[..., 0] for count in counts)) if mean else total  # type: ignore[arg-type]

    return of


def included_columns(evidence: Evidence) -> Bools:
    """Which score columns of multilabel evidence enter averages."""
    assert evidence.scored is not None
    return np.isin(np.arange(evidence.scored.scores.shape[1]), class_columns(evidence)[evidence.included])


def one_label(evidence: Evidence) -> Evidence:
    """The terms under which any one label of multilabel evidence is a problem with two classes."""
    traits = replace(evidence.traits, bare="positive", exclusive=True)
    return replace(evidence, traits=traits, classes=(False, True), included=np.ones(2, bool), positive=1)


@dataclass(frozen=True, eq=False)
class Condition:
    """A requirement, and the two-class evidence and the score column that a bound on it is read from."""

    requirement: Requirement
    reading: Objective
    bound: BoundMeasure
    evidence: Evidence
    column: int

    @staticmethod
    def of(requirement: Requirement, evidence: Evidence) -> "Condition":
        measure, column = requirement.measure, 0
        if requirement.change:
            raise InputError(f"{quoted(str(requirement))} needs a baseline, which a threshold does not have.")
        reading, bound = Objective.bound(measure, evidence), bind_decisions(measure, evidence)
        if evidence.positive is None and isinstance(bound.statistic, ClassStatistic):
            column, evidence = int(class_columns(evidence)[bound.column]), one_label(evidence)
            bound = bind_decisions(replace(measure, label=None), evidence)
        priced = measure.name in ("cost", "mean_cost") and evidence.units.prices
        if requirement.bound != "value" and (evidence.positive is None or priced):
            what = "a cost with prices for each row" if priced else "an average over labels"
            raise InputError(
                f"{option('require')} cannot hold a bound of {what}, as in {quoted(str(requirement))}. "
                f"Leave out .{requirement.bound}."
            )
        return Condition(requirement, reading, bound, evidence, column)

    @property
    def on_bound(self) -> bool:
        return self.requirement.bound != "value"

    @property
    def limited_by_value(self) -> bool:
        """Whether it fails wherever the value itself would: a lower bound is never above the value."""
        bound, operator = self.requirement.bound, self.requirement.operator
        return bound == "value" or (">" if bound == "low" else "<") in operator

    def gap(self, values: Numbers) -> Floats:
        """0 where it is met, and elsewhere how far off it is; for an amount, as a share of the number."""
        requirement = self.requirement
        scale = (abs(requirement.number) or 1) if self.bound.statistic.bounds[1] == inf else 1
        short = np.fmin(np.maximum(requirement.shortfall(values) / scale, _LEAST_GAP), _UNDEFINED_GAP)
        return np.where(requirement.holds(values), 0.0, short)

    def least_gap(self, low: Numbers, high: Numbers) -> Floats:
        """The gap of the best value in a range."""
        operator, number = self.requirement.operator, self.requirement.number
        return self.gap(high if ">" in operator else low if "<" in operator else np.clip(number, low, high))


@dataclass(frozen=True, eq=False)
class Goal:
    """`weight` is that of all rows. A fit to part of them scales its amounts up to it."""

    objective: Objective
    checks: tuple[Condition, ...]
    weight: float

    @staticmethod
    def of(measure: Measure, requirements: Iterable[Requirement], evidence: Evidence) -> "Goal":
        checks = tuple(Condition.of(requirement, evidence) for requirement in requirements)
        units = evidence.units
        weight = float(units.weight.sum()) if units.weighted else units.rows
        return Goal(Objective.bound(measure, evidence), checks, weight)

    def scale(self, reading: Objective, sweep: Sweep) -> Numbers | int:
        """What turns each fit's value into one for all the rows."""
        if not reading.amount or len(sweep.weight) == 1:
            return 1
        return ratio(np.asarray(self.weight), sweep.weight)
