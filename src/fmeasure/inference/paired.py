"""Differences between two models that were scored on the same units."""

from dataclasses import replace

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.inference.bounds import difference_bounds
from fmeasure.inference.effects import ROUNDING, Effects, doubt, over
from fmeasure.inference.entries import canonical
from fmeasure.inference.intervals import NO_ROWS, Intervals, effects_on, method_of, too_many, without_rows
from fmeasure.inference.quantiles import normal_of, normal_tail
from fmeasure.inference.recount import recounted
from fmeasure.inference.swaps import class_shifts, mean_shifts, pooled_shifts, swap_p_values
from fmeasure.measures.statistics import ClassStatistic, MeanStatistic, PooledStatistic, Statistic


def difference_intervals(statistic: Statistic, old: Evidence, new: Evidence) -> Intervals:
    """Intervals for new minus old."""
    effects = difference_effects(statistic, old, new)
    if effects is None:
        return Intervals.unknown(statistic.values(new) - statistic.values(old))
    if not isinstance(statistic, ClassStatistic | PooledStatistic):
        # Where many rows' values differ a little, a row at one extreme says nothing of the difference.
        unsure = doubt(effects.movers)
        effects = replace(effects, fall=unsure * effects.fall, rise=unsure * effects.rise)
    bounds = difference_bounds(effects, statistic.bounds, new.settings.level)
    found = Intervals(*bounds, f"paired {method_of(statistic)}").checked(effects, new)
    return found.withheld(without_rows(statistic, old) | without_rows(statistic, new), NO_ROWS)


def difference_effects(statistic: Statistic, old: Evidence, new: Evidence) -> Effects | None:
    """The effects of the draws on new minus old."""

    def work() -> Effects | None:
        found = effects_on(statistic, canonical(statistic, [old, new]))
        return found[1].minus(found[0]) if found else None

    key: tuple[object, ...] = "difference", statistic, old
    return new.keep(key, work)


def p_values(statistic: Statistic, old: Evidence, new: Evidence) -> tuple[Floats, str]:
    """Two-sided p-values of shape (groups, columns) for no difference, and the name of the test."""
    if not isinstance(statistic, ClassStatistic | PooledStatistic | MeanStatistic):
        return _score_p_values(statistic, old, new)
    models, gap = canonical(statistic, [old, new]), statistic.values(new) - statistic.values(old)
    if isinstance(statistic, MeanStatistic):
        return swap_p_values(mean_shifts(statistic, models), gap), "swap test"
    if isinstance(statistic, ClassStatistic):
        p = swap_p_values(class_shifts(statistic, models), gap)
    else:
        p = swap_p_values(pooled_shifts(statistic, models), gap)
    for group, exact in recounted(statistic, models):
        p[group] = exact
    return np.where(too_many(new), np.nan, p), "swap test"


def _score_p_values(statistic: Statistic, old: Evidence, new: Evidence) -> tuple[Floats, str]:
    """Scores on two scales cannot be swapped, so the gap is set against its variance."""
    effects = difference_effects(statistic, old, new)
    if effects is None:
        gap = statistic.values(new) - statistic.values(old)
        return np.where(gap == 0, 1.0, np.nan), "no test"
    gap, delong = np.abs(effects.value), method_of(statistic) == "delong"
    z = over(gap, np.sqrt(effects.variance))
    units = new.units
    if not delong or units.weighted or units.cluster is not None:
        z = normal_of(z, effects.freedom)
    p = np.maximum(2 * normal_tail(z), np.finfo(float).tiny)
    # Without any variance, every draw tells the same story, and each might have told the opposite.
    p = np.where(effects.variance > 0, p, np.minimum(2 ** (1 - effects.draws), 1))
    too_few = np.isnan(Intervals(gap, gap, "").checked(effects, new).low)
    p = np.where(gap < ROUNDING, 1.0, np.where(too_few, np.nan, p))
    return p, "paired DeLong test" if delong else "paired t test"


def holm(p: Floats) -> Floats:
    """Holm's correction of a vector of p-values. NaN stays NaN and is not counted.

    >>> holm(np.array([0.04, np.nan, 0.01, 0.03])).tolist()
    [0.06, nan, 0.03, 0.06]
    """
    order = np.argsort(p)
    corrected = np.empty(len(p))
    tests = np.count_nonzero(p == p)
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * (tests - np.arange(len(p)))), 1)
    return corrected
