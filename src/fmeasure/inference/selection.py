"""By how much the best of several figures is too good, because it was picked for being the best."""

from collections.abc import Sequence

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.inference.design import sum_at
from fmeasure.inference.influence import Effects
from fmeasure.inference.retraining import means_of_runs
from fmeasure.measures.binding import BoundMeasure
from fmeasure.measures.counts import ratio_or_zero

FOLDS = 10
"""The choice is made with the precision that all but one of this many folds would give."""

_DRAWS = 4000


def optimism(values: Floats, covariance: Floats, seed: int) -> float:
    """The largest of some estimates, less the cross-fitted value of picking the largest.

    Splitting the sampling units at random into K - 1 folds and one moves the estimates x on the two parts by
    g·ε and -ε/g, where g² = 1 / (K - 1) and ε is normal with the covariance of x. The two results are
    independent, so the second judges the pick of the first without bias. Drawing ε in place of folds also
    works for merged rows, for runs, and for reports whose rows are gone.

    >>> round(optimism(np.array([0.8, 0.8]), np.eye(2) * 0.01**2, seed=0), 3)  # 0.01 / (g·√π)
    0.017
    """
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(np.maximum(variances, 0)) @ axes.T
    noise = np.random.default_rng(seed).standard_normal((_DRAWS, len(values))) @ root
    noise, scale = np.concatenate([noise, -noise]), (FOLDS - 1) ** -0.5
    picked = (values + scale * noise).argmax(axis=1)
    held_out = values[picked] - noise[np.arange(len(noise)), picked] / scale
    return max(float(values.max() - held_out.mean()), 0.0)


def covariance_of(bound: BoundMeasure, models: Sequence[Evidence]) -> Floats | None:
    """The covariance of a measure between models on the same units, with each recipe's own variance added.

    It is None if the measure has no influence function. The models have no groups.
    """
    if not (found := means_of_runs(bound.statistic, models)):
        return None
    effects = np.array([_centred(mean.influence.effects, bound.column) for mean in found])
    of_runs = [np.maximum(mean.spread.variance - mean.spread.counted, 0)[0, bound.column] for mean in found]
    return np.asarray(effects @ effects.T + np.diag(of_runs))


def _centred(effects: Effects, column: int) -> Floats:
    """The effects on one column, less their stratum's mean, with squares that add up to the variance."""
    own = slice(None) if effects.column is None else effects.column == column
    every = np.broadcast_arrays(effects.cell, effects.n, effects.size, effects.effect)
    cell, n, size, effect = (values[own] for values in every)
    if effects.design.cells.stratum is not None:
        cells = len(effects.design.cells.group)
        effect = (
            effect - size * ratio_or_zero(sum_at(cell, cells, n, effect), sum_at(cell, cells, n, size))[cell]
        )
    return np.asarray(effect * np.sqrt(n))
