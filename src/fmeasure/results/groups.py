"""What a report says of its groups taken together: their gap, their ranking, and their course over time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isnan, nan
from typing import Protocol

import numpy as np

from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.estimate import Estimate, EstimateJson, Interval
from fmeasure.core.types import Label
from fmeasure.inference.between_groups import GroupFigures, gap_interval, shifts
from fmeasure.measures.measure import Measure


class Group(Protocol):
    def __getitem__(self, measure: str | Measure) -> Estimate: ...


def gap(measure: Measure, groups: Mapping[Label, Group], level: float, *, clusters: bool) -> Estimate:
    """A measure's largest value in any group, less its smallest.

    It is undefined if any group's value is. Leaving that group out could only make the gap smaller.
    """
    if len(groups) < 2:
        found = "there is only one" if groups else f"there are none: pass {option('by')}"
        raise InputError(f"{measure} is a difference between groups, and {found}.")
    plain = replace(measure, gap=False)
    estimates = {name: group[plain] for name, group in groups.items()}
    value = np.ptp([estimate.value for estimate in estimates.values()]).item()

    def interval() -> Interval:
        for name, estimate in estimates.items():
            if isnan(estimate.value if isnan(value) else estimate.low + estimate.high):
                lack = "is undefined" if isnan(value) else "has no interval"
                return Interval(nan, nan, "simultaneous", f"{plain} {lack} in the group {quoted(name)}")
        figures = [(estimate.value, estimate.low, estimate.high) for estimate in estimates.values()]
        return gap_interval(GroupFigures.of(figures, level, plain.bounds, clusters))

    return Estimate(value, interval)


def surest_weakness(estimate: EstimateJson, higher_is_better: bool) -> tuple[int, float, float]:
    """A key that ranks groups by the best value that each could still have, the worst first.

    A group of one wrong row could be nearly perfect, so it does not lead. Groups without an interval follow
    in the order of their values, and those without a value come last.
    """
    sign = 1 if higher_is_better else -1
    value, best = estimate["value"], estimate["high" if higher_is_better else "low"]
    return (value is None) + (best is None), sign * (best or 0), sign * (value or 0)


def lowest_value(estimate: EstimateJson, higher_is_better: bool = True) -> tuple[int, float, float]:
    """A key that ranks by value alone, the worst first and the undefined last."""
    return surest_weakness({"value": estimate["value"], "low": None, "high": None}, higher_is_better)


def period_shifts(
    measure: str, periods: Sequence[tuple[EstimateJson, int]], level: float, *, clusters: bool
) -> list[int]:
    """From each period's estimate and rows: 1 where it is surely above the earlier ones, and -1 if below."""
    parsed = Measure.parse(measure)
    if parsed.is_total:
        return [0] * len(periods)
    figures = [(own["value"], own["low"], own["high"]) for own, _ in periods]
    rows = np.array([rows for _, rows in periods], dtype=np.int64)
    return [int(shift) for shift in shifts(GroupFigures.of(figures, level, parsed.bounds, clusters), rows)]
