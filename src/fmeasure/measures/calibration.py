"""Whether probabilities mean what they say: losses, the split of the Brier score, and ECE."""

from collections.abc import Callable
from math import nan
from typing import NamedTuple

import numpy as np

from fmeasure.core.errors import InputError
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.types import Bools, Floats, Ints, Numbers

DEFAULT_BINS = 10

Loss = Callable[[Bools | bool, Floats], Floats]


def squared_error(positives: Bools | bool, probability: Floats) -> Floats:
    """Each row's term of the Brier score."""
    error: Floats = np.subtract(probability, positives, dtype=np.float64)
    return np.square(error, out=error)


def surprise(positives: Bools | bool, probability: Floats) -> Floats:
    """Each row's term of the log loss. As in scikit-learn, 0 and 1 are moved in by the type's epsilon."""
    least = float(np.finfo(probability.dtype).eps)
    given: Floats = np.subtract(np.logical_not(positives), probability, dtype=np.float64)
    np.abs(given, out=given).clip(least, 1 - least, out=given)
    return np.negative(np.log(given, out=given), out=given)


def multiclass_squared_error(column: Ints, matrix: Floats) -> Floats:
    """Each row's squared error over all classes. `column` is that of its true class, or -1 if it has none."""
    errors = squared_error(column[:, None] == np.arange(matrix.shape[1]), matrix)
    total: Floats = np.einsum("ij->i", errors) + (column < 0)
    return total


def multiclass_surprise(column: Ints, matrix: Floats) -> Floats:
    """Each row's log loss. A true class without a column was given a probability of 0."""
    return surprise(True, matrix[np.arange(len(column)), column] * (column >= 0))


def require_distributions(matrix: Floats) -> None:
    """Refuse rows that add up to more than rounding explains: all ones would have a log loss of 0."""
    sums = np.einsum("ij->i", matrix)
    if sums.max(initial=0) > 1.0001 + min(0.005 * matrix.shape[1], 0.1):
        raise InputError(
            "log_loss needs each row's probabilities to add up to 1, and the sums run from "
            f"{sums.min():.6g} to {sums.max():.6g}.\nDivide each row by its sum, or score one class at a time."
        )


def mean_loss(tally: ScoreTally, loss: Loss) -> float:
    """The mean loss of all rows."""
    total = tally.positive * loss(True, tally.scores) + tally.negative * loss(False, tally.scores)
    return float(total.sum() / tally.weight.sum()) if len(tally) else nan


def recalibrated(tally: ScoreTally) -> Floats:
    """The share of positives at each step, pooled until it never rises as the score falls."""
    from scipy.optimize import isotonic_regression

    weight = tally.weight
    fitted: Floats = isotonic_regression(tally.positive / weight, weights=weight, increasing=False).x
    return fitted


class BrierSplit(NamedTuple):
    """The Brier score is miscalibration - discrimination + uncertainty (Dimitriadis, Gneiting and Jordan)."""

    miscalibration: float
    discrimination: float
    uncertainty: float


def brier_split(tally: ScoreTally) -> BrierSplit:
    """Set the Brier score beside that of the recalibrated scores, and that of always giving the prevalence."""
    if not len(tally):
        return BrierSplit(nan, nan, nan)
    best = mean_loss(ScoreTally(recalibrated(tally), tally.positive, tally.negative), squared_error)
    flat = uncertainty(tally)
    return BrierSplit(max(0.0, mean_loss(tally, squared_error) - best), max(0.0, flat - best), flat)


def miscalibration(tally: ScoreTally) -> float:
    """How far recalibrating would lower the Brier score."""
    return brier_split(tally).miscalibration


def discrimination(tally: ScoreTally) -> float:
    """How far the recalibrated scores beat always giving the prevalence."""
    return brier_split(tally).discrimination


def uncertainty(tally: ScoreTally) -> float:
    """The Brier score of always giving the prevalence."""
    positive, negative = float(tally.positive.sum()), float(tally.negative.sum())
    return positive / (positive + negative) * (negative / (positive + negative)) if len(tally) else nan


class Bins(NamedTuple):
    """The bins that hold rows, from low to high: edges, weight, mean score and share of positives."""

    low: Floats
    high: Floats
    weight: Numbers
    predicted: Floats
    observed: Floats


def binned(tally: ScoreTally, bins: int = DEFAULT_BINS) -> Bins:
    """Bins of equal width. Each includes its lower edge, and the last includes 1."""
    scores, weight = tally.scores[::-1], tally.weight[::-1]
    edges = np.arange(bins + 1) / bins
    # In the scores' own type, so that a float32 0.7 lies on the edge and not below it.
    starts = np.append(np.searchsorted(scores, edges[:-1].astype(scores.dtype)), len(scores))
    full = np.flatnonzero(starts[1:] > starts[:-1])
    total, predicted, observed = (
        np.add.reduceat(values, starts[full]) for values in (weight, weight * scores, tally.positive[::-1])
    )
    return Bins(edges[full], edges[full + 1], total, predicted / total, observed / total)


def ece(tally: ScoreTally, bins: int = DEFAULT_BINS) -> float:
    """The mean gap, over the rows, between their bin's mean score and its share of positives."""
    if not len(tally):
        return nan
    found = binned(tally, bins)
    return float(np.average(np.abs(found.observed - found.predicted), weights=found.weight))
