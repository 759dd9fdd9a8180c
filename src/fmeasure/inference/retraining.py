"""Intervals and tests for recipes, which add the variation of training to that of the test rows.

The rows' part is the usual one, for the mean over the runs of each sampling unit's effect. Training adds a
variance B that is estimated with few degrees of freedom. Some of it, C, is noise that the rows' part has
counted already. So a margin m from the rows becomes

    √(m² + Σ max(t²·B - z²·C, 0)),

which is Newcombe's square-and-add, with Student's t for the part that is known only roughly. The sum has a
term for the runs and one for the folds. docs/comparing.md gives B and C for each.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.inference.contributions import canonical
from fmeasure.inference.design import ROUNDING, denoised
from fmeasure.inference.influence import Effects, Influence, Support
from fmeasure.inference.intervals import (
    NO_ROWS,
    Intervals,
    degrees_of_freedom,
    influence_on,
    intervals_from,
    without_rows,
)
from fmeasure.inference.paired import chance_of_missing_heavy_rows, difference_bounds, showing_drops
from fmeasure.inference.ratio_influence import mean_class_effects
from fmeasure.inference.recipe import Recipe, mean_values, values_of_runs
from fmeasure.inference.unseen import in_comparison
from fmeasure.inference.wilson import normal_quantile, normal_tail, student_of
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.measures.statistics import ClassStatistic, CountStatistic, Statistic

ONE_FOLD = "one fold holds all the relevant rows, so nothing shows how the folds vary"

_LARGEST_Z = 12.0
"""The normal quantile of the smallest p-value that is told from 0, about 1e-32."""


class Spread(NamedTuple):
    """A variance from training, its part that the rows' variance holds too, and its degrees of freedom."""

    variance: Floats
    counted: Floats
    freedom: Floats | float

    def beyond_rows(self, z: Floats | float) -> Floats:
        """What it adds to the square of a margin at the normal quantile z."""
        from scipy.special import ndtr, stdtrit

        t = stdtrit(self.freedom, ndtr(-z))
        return np.asarray(np.maximum(t * t * self.variance - z * z * self.counted, 0))


class MeanOfRuns(NamedTuple):
    """The influence of the sampling units on a mean over runs, and how far the runs spread around it."""

    influence: Influence
    spread: Spread


def means_of_runs(statistic: Statistic, models: Sequence[Evidence]) -> list[MeanOfRuns]:
    """One for each recipe or fixed model on shared units, or none if the measure has no influence."""
    runs: Sequence[Evidence] = [run for model in models for run in model.runs]
    runs = canonical(statistic, in_comparison(runs) if models[1:] else runs)
    # Each run's errors fill new places in a joint table, so that would grow with the square of the runs.
    apart = _reads_only_items(statistic)
    tables = [[run] for run in runs] if apart else [runs]
    if not (found := [own for table in tables for own in influence_on(statistic, table)]):
        return []
    spans = list(starmap(slice, pairwise(accumulate((len(model.runs) for model in models), initial=0))))
    effects = [own.effects for own in found]
    if apart and isinstance(statistic, ClassStatistic):
        means = mean_class_effects(runs, effects, spans)
    else:
        means = [_mean_effects(effects[span]) for span in spans]
    values = (values_of_runs(statistic, model) for model in models)
    return list(map(_mean_of, (found[span] for span in spans), means, values))


def _reads_only_items(statistic: Statistic) -> bool:
    """Whether it is a count statistic to which a unit adds nothing in the classes where it has no item."""
    if not isinstance(statistic, CountStatistic):
        return False
    formula = statistic.formula
    return formula is None or (formula.share is not None and not formula.negatives)


def _mean_effects(runs: Sequence[Effects]) -> Effects:
    """The mean of effects that list the same sampling units in the same order."""
    return replace(runs[0], effect=reduce(np.add, (run.effect for run in runs)) / len(runs))


def _mean_of(runs: Sequence[Influence], effects: Effects, values: Sequence[Floats]) -> MeanOfRuns:
    """With R runs, B = s² / R. A run's own noise on the rows gives C = (mean Var(e_r) - Var(ē)) / (R - 1)."""
    first, size = runs[0], len(runs)
    if size == 1:
        nothing = np.zeros(first.value.shape)
        return MeanOfRuns(replace(first, effects=effects), Spread(nothing, nothing, 1.0))
    means = {
        name: reduce(np.add, (getattr(run, name) for run in runs)) / size
        for name in ("value", "fall", "rise", "bias")
    }
    mean = replace(
        first,
        effects=effects,
        support=reduce(Support.at_most, (run.support for run in runs)),
        rare_classes=reduce(np.maximum, (run.rare_classes for run in runs)),
        **means,
    )
    noise = (np.mean([run.effects.variance for run in runs], axis=0) - mean.effects.variance) / (size - 1)
    with np.errstate(invalid="ignore"):  # An infinite log loss has no variance.
        between = denoised(np.std(values, axis=0, ddof=1), np.abs(mean.value)) ** 2 / size
    return MeanOfRuns(mean, Spread(between, np.maximum(noise, 0), size - 1.0))


def _joined(one: Spread, other: Spread) -> Spread:
    """The spread of a difference of two independent means, with Satterthwaite's degrees of freedom."""
    total = one.variance + other.variance
    inverse = sum(ratio_or_zero(part.variance, total) ** 2 / part.freedom for part in (one, other))
    return Spread(total, one.counted + other.counted, 1 / np.where(total > 0, inverse, 1))


def _of_folds(statistic: Statistic, models: Sequence[Evidence], influence: Influence) -> list[Spread]:
    """Nadeau and Bengio's variance of one recipe, or of the second less the first: s²·(1/(PK) + 1/(K - 1)).

    There are P divisions into K folds. The variance s² of the folds' values is found by the jackknife, from
    the pooled value without each fold. For a mean over equal folds that is the same number, and it stays
    defined where a fold is too small to have a value of its own.
    """
    recipes = [model for model in models if isinstance(model, Recipe)]
    if not (divisions := recipes[0].divisions):
        return []
    variance, freedom = np.zeros(influence.value.shape), 0.0
    for split in range(divisions):
        *old, new = (np.array(recipe.values_without_each_fold(statistic, split)) for recipe in recipes)
        folds = len(new)
        with np.errstate(invalid="ignore"):
            jackknife = (folds - 1) * np.var(new - old[0] if old else new, axis=0)
        variance += jackknife * (1 / divisions + folds / (folds - 1)) / divisions
        freedom += folds - 1
    return [Spread(variance, influence.effects.variance, freedom)]


def _widened(
    rows: Intervals, value: Floats, spreads: Sequence[Spread], limits: tuple[float, float], model: Evidence
) -> Intervals:
    extra = sum(spread.beyond_rows(normal_quantile(model.settings.level)) for spread in spreads)
    with np.errstate(invalid="ignore"):
        down, up = (np.sqrt((bound - value) ** 2 + extra) for bound in (rows.low, rows.high))
        low, high = np.maximum(value - down, limits[0]), np.minimum(value + up, limits[1])
    found = Intervals(low, high, rows.method, rows.reasons)
    return found.withheld(np.isfinite(rows.low) & np.isnan(low), ONE_FOLD)


def _over(models: Sequence[Evidence]) -> str:
    """What varies besides the rows, for the name of a method."""
    sources = ["runs"] * any(len(model.runs) > 1 for model in models)
    return " and ".join(sources + ["folds"] * (models[0].units.fold is not None))


def _if_every_run_has_rows(found: Intervals, statistic: Statistic, models: Sequence[Evidence]) -> Intervals:
    empty = reduce(np.logical_or, (without_rows(statistic, run) for model in models for run in model.runs))
    return replace(found.withheld(empty, NO_ROWS), method=f"{found.method} with {_over(models)}")


def recipe_intervals(statistic: Statistic, recipe: Recipe) -> Intervals:
    """Intervals for what a recipe achieves on average, over new runs and new rows."""
    value, found = mean_values(statistic, recipe), means_of_runs(statistic, [recipe])
    if not found:
        return Intervals.unknown(value)
    ((influence, spread),) = found
    rows = intervals_from(influence, statistic, recipe.runs[0])
    spreads = [spread, *_of_folds(statistic, [recipe], influence)]
    found_intervals = _widened(rows, value, spreads, statistic.bounds, recipe)
    return _if_every_run_has_rows(found_intervals, statistic, [recipe])


def _difference(statistic: Statistic, old: Evidence, new: Evidence) -> tuple[Influence, list[Spread]] | None:
    def work() -> tuple[Influence, list[Spread]] | None:
        if not (found := means_of_runs(statistic, [old, new])):
            return None
        influence = found[1].influence.minus(found[0].influence)
        runs = _joined(found[0].spread, found[1].spread)
        return influence, [runs, *_of_folds(statistic, [old, new], influence)]

    key: tuple[object, ...] = "difference of recipes", statistic, old
    return new.keep(key, work)


def recipe_difference_intervals(statistic: Statistic, old: Evidence, new: Evidence) -> Intervals:
    """Intervals for new minus old, of which one or both are recipes."""
    change, found = (
        mean_values(statistic, new) - mean_values(statistic, old),
        _difference(statistic, old, new),
    )
    if found is None:
        return Intervals.unknown(change)
    (influence, spreads), span = found, statistic.bounds[1] - statistic.bounds[0]
    rows = difference_bounds(influence, statistic, new.runs[0])
    wide = _widened(rows, change, spreads, (-span, span), new)
    shown = showing_drops(wide, change, statistic, new, lambda: recipe_p_values(statistic, old, new)[0])
    return _if_every_run_has_rows(shown, statistic, [old, new])


def recipe_p_values(statistic: Statistic, old: Evidence, new: Evidence) -> tuple[Floats, str]:
    """Two-sided p-values for no difference between recipes, and the name of the test.

    The p-value is the level at which the margin, without the allowance for unseen errors, reaches the gap.
    """
    gap = np.abs(mean_values(statistic, new) - mean_values(statistic, old))
    if (found := _difference(statistic, old, new)) is None:
        return np.where(gap == 0, 1.0, np.nan), "no test"
    influence, spreads = found
    effects, freedom = influence.effects, degrees_of_freedom(influence)
    low, high = np.zeros(gap.shape), np.full(gap.shape, _LARGEST_Z)
    for _ in range(32):
        z = (low + high) / 2
        of_rows = (student_of(z, freedom) if effects.design.clustered else z) ** 2 * effects.variance
        square = of_rows + sum(spread.beyond_rows(z) for spread in spreads)
        low, high = np.where(square < gap**2, (z, high), (low, z))
    # A gap that k units of the size-biased effect make up has the chance 2 / 2^k if each might go either way.
    squares = effects.effect**2
    size = np.sqrt(ratio_or_zero(effects.total(squares, squares), effects.total(squares)))
    by_signs = np.minimum(
        2 ** (1 - np.where(size > 0, ratio_or_zero(gap, size), influence.support.effective)), 1
    )
    p = np.maximum(np.maximum(2 * normal_tail(low), by_signs), chance_of_missing_heavy_rows(influence, new))
    unknown = np.isnan(Intervals(square + gap, gap, "").if_supported(influence, new.runs[0]).low)
    return np.where(gap < ROUNDING, 1.0, np.where(unknown, np.nan, p)), f"t test with {_over([old, new])}"
