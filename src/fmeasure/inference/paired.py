"""Differences between two models that were scored on the same units."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.inference.contributions import canonical
from fmeasure.inference.design import ROUNDING, are_equal
from fmeasure.inference.influence import Influence
from fmeasure.inference.intervals import (
    NO_ROWS,
    Intervals,
    degrees_of_freedom,
    influence_on,
    method_of,
    quantile,
    too_many_units,
    without_rows,
)
from fmeasure.inference.permutation import permutation_p_values
from fmeasure.inference.unseen import in_comparison, with_known_disagreements
from fmeasure.inference.wilson import margin, normal_of, normal_quantile, normal_tail
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.measures.statistics import PooledStatistic, ScoreStatistic, Statistic


def difference_intervals(statistic: Statistic, old: Evidence, new: Evidence) -> Intervals:
    """Intervals for new minus old, from each sampling unit's effect on that difference.

    The margins are those of `wilson`, with the skew of the effects in the place of s. For the accuracy of
    independent rows the result is close to Tango's (1998) score interval for paired proportions.
    """
    influence = difference_influence(statistic, old, new)
    if influence is None:
        return Intervals.unknown(statistic.values(new) - statistic.values(old))
    found = difference_bounds(influence, statistic, new)
    found = showing_drops(found, influence.value, statistic, new, lambda: p_values(statistic, old, new)[0])
    return found.withheld(without_rows(statistic, old) | without_rows(statistic, new), NO_ROWS)


def difference_bounds(influence: Influence, statistic: Statistic, new: Evidence) -> Intervals:
    """The intervals that follow from the influence of the sampling units on a difference."""
    value, effects, z = influence.value, influence.effects, quantile(influence, new.settings.level)
    skew, centre, span = effects.skew, value - influence.bias, statistic.bounds[1] - statistic.bounds[0]
    # The skew of a few clusters is too noisy to shorten a margin.
    least = 0 if effects.design.clustered else -np.inf
    down, up = (_margin(influence.variance, np.maximum(s, least), influence.fall, z) for s in (-skew, skew))
    known = np.where(down + up > 0, value, np.nan)
    low, high = (
        np.minimum(np.maximum(centre - down, -span), known),
        np.maximum(np.minimum(centre + up, span), known),
    )
    return Intervals(low, high, f"paired {method_of(statistic)}").if_supported(influence, new)


def showing_drops(
    found: Intervals, change: Floats, statistic: Statistic, new: Evidence, test: Callable[[], Floats]
) -> Intervals:
    """Keep an interval from admitting a gain where the test finds the new model worse.

    One row in a class of its own widens the interval of an average over classes without limit, and a far
    worse model would then pass as "no significant drop". The bound becomes Miettinen's (1976) test-based
    one, change · (1 - z / z_p), where z_p is the normal quantile of the p-value.
    """
    if not isinstance(statistic, PooledStatistic) or statistic.average == "micro":
        return found
    better, level = statistic.higher_is_better, new.settings.level
    bound = (found.high if better else found.low).copy()
    doubtful = (change < 0) & (bound >= 0) if better else (change > 0) & (bound <= 0)
    if doubtful.any():
        p = test()
        worse = doubtful & (p < 1 - level)
        reached = np.array([normal_quantile(1 - max(each, 1e-15)) for each in p[worse].tolist()])
        bound[worse] = change[worse] * (1 - normal_quantile(level) / reached)
    return replace(found, high=bound) if better else replace(found, low=bound)


def _margin(variance: Floats, seen: Floats, unseen: Floats, z: Floats | float) -> Floats:
    """The score margin for the disagreements seen, squared and added to that for one unseen (Newcombe, 1998).

    With s the skew and d the effect of an unseen disagreement, it is √(a² + z⁴·max(d² - max(s, 0)², 0)).
    """
    excess = np.maximum(unseen**2 - np.maximum(seen, 0) ** 2, 0)
    return np.asarray(np.sqrt(margin(variance, seen, z) ** 2 + z**4 * excess))


def difference_influence(statistic: Statistic, old: Evidence, new: Evidence) -> Influence | None:
    """The influence of the sampling units on new minus old."""

    def work() -> Influence | None:
        found = influence_on(statistic, canonical(statistic, in_comparison([old, new])))
        return with_known_disagreements(found[1].minus(found[0]), statistic, old, new) if found else None

    key: tuple[object, ...] = "difference", statistic, old
    return new.keep(key, work)


def p_values(statistic: Statistic, old: Evidence, new: Evidence) -> tuple[Floats, str]:
    """Two-sided p-values of shape (groups, columns) for no difference, and the name of the test."""
    if isinstance(statistic, ScoreStatistic):
        p, test = _score_p_values(statistic, old, new)
    else:
        p = permutation_p_values(statistic, canonical(statistic, in_comparison([old, new])))
        p, test = np.where(too_many_units(new), np.nan, p), "swap test"
    influence = difference_influence(statistic, old, new) if new.units.weighted else None
    return p if influence is None else np.maximum(p, chance_of_missing_heavy_rows(influence, new)), test


def chance_of_missing_heavy_rows(influence: Influence, new: Evidence) -> Floats:
    """A floor for the p-value where weights are unequal, since a test sees only the rows that were drawn.

    Light rows may all favour one model while heavy rows, none of them drawn, make up for it. If one has the
    effect d, that takes |gap| / d of them on average, and none is drawn with the chance exp(-|gap| / d).
    """
    units = new.units
    equal = are_equal(*map(units.per_group, (units.n * (units.weight > 0), units.weight, units.square)))
    chance = np.minimum(2 * np.exp(-ratio_or_zero(np.abs(influence.value), influence.fall)), 1)
    return np.where(equal[:, None] | (influence.fall == 0), 0, chance)


def _score_p_values(statistic: ScoreStatistic, old: Evidence, new: Evidence) -> tuple[Floats, str]:
    """Scores on two scales cannot be swapped, so the gap is set against its standard error."""
    influence = difference_influence(statistic, old, new)
    if influence is None:
        gap = statistic.values(new) - statistic.values(old)
        return np.where(gap == 0, 1.0, np.nan), "no test"
    gap, variance, delong = np.abs(influence.value), influence.effects.variance, statistic.formula.two_sample
    z = ratio_or_zero(gap, np.sqrt(variance))
    if not delong or new.units.weighted or new.units.cluster is not None:
        z = normal_of(z, degrees_of_freedom(influence))
    p = np.maximum(2 * normal_tail(z), np.finfo(float).tiny)
    # Without any variance, every unit tells the same story, and each might have told the opposite.
    p = np.where(variance > 0, p, np.minimum(2 ** (1 - influence.support.effective), 1))
    too_few = np.isnan(Intervals(gap, gap, "").if_supported(influence, new).low)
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
