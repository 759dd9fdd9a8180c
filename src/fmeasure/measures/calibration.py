"""Whether probabilities mean what they say: losses, the split of the Brier score, and ECE."""

from collections.abc import Callable
from math import nan
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fmeasure.core.errors import InputError
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures.slopes import Levels

DEFAULT_BINS = 10
MAX_BINS = 1_000_000
_FEW_POOLS = 32
_CACHED_STEPS = 1 << 14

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


def surprise_if_wrong(losses: Floats) -> Floats:
    """The log loss that rows would have if their less likely answer came true: -log(1 - p) for -log(p)."""
    other: Floats = -np.log(-np.expm1(-np.maximum(losses, np.finfo(np.float64).eps)))
    return np.maximum(other, losses, out=other)


def multiclass_squared_error(column: Ints, matrix: Floats) -> Floats:
    """Each row's squared error over all classes. `column` is that of its true class, or -1 if it has none."""
    errors = squared_error(column[:, None] == np.arange(matrix.shape[1]), matrix)
    total: Floats = np.einsum("ij->i", errors) + (column < 0)
    return total


def multiclass_surprise(column: Ints, matrix: Floats) -> Floats:
    """Each row's log loss. A true class without a column was given a probability of 0."""
    return surprise(True, matrix[np.arange(len(column)), column] * (column >= 0))


def not_probabilities(scores: Floats, fix: str) -> InputError:
    """The error for scores outside [0, 1]."""
    return InputError(
        "Calibration needs probabilities from 0 to 1, and the scores run from "
        f"{scores.min()} to {scores.max()}.\n{fix}"
    )


def require_distributions(matrix: Floats) -> None:
    """Refuse rows that add up to more than rounding explains: all ones would have a log loss of 0."""
    sums = np.einsum("ij->i", matrix)
    if sums.max(initial=0) > 1.0001 + min(0.005 * matrix.shape[1], 0.1):
        raise InputError(
            "log_loss needs each row's probabilities to add up to 1, and the sums run from "
            f"{sums.min():.6g} to {sums.max():.6g}.\n"
            "Divide each row by its sum, or score one class at a time."
        )


def mean_loss(tally: ScoreTally, loss: Loss) -> float:
    """The mean loss of all rows."""
    total = 0.0
    for start in range(0, len(tally), _CACHED_STEPS):
        at = slice(start, start + _CACHED_STEPS)
        scores = tally.scores[at]
        total += float(
            (tally.positive[at] * loss(True, scores) + tally.negative[at] * loss(False, scores)).sum()
        )
    return total / sum(tally.totals) if len(tally) else nan


class Pools(NamedTuple):
    """Runs of steps: the first step of each, and its weights."""

    start: Ints
    positive: Numbers
    negative: Numbers

    @property
    def share(self) -> Floats:
        share: Floats = self.positive / (self.positive + self.negative)
        return share


def isotonic(positive: Numbers, negative: Numbers) -> Pools:
    """Pool neighbouring steps until the share of positives falls with the score.

    SciPy has this, but loading it takes longer than all the rest of a small report.
    """
    pools, before = Pools(np.arange(len(positive)), positive, negative), 2 * len(positive) + 1
    # Pooling all violators at once halves typical data in each round. What is left is finished one by one.
    while _FEW_POOLS < len(pools.start) < 0.9 * before:
        share, before = pools.share, len(pools.start)
        kept = np.flatnonzero(np.concatenate([[True], share[1:] < share[:-1]]))
        pools = Pools(pools.start[kept], *(np.add.reduceat(side, kept) for side in pools[1:]))
    stack: list[tuple[int, float, float]] = []
    for start, up, down in zip(*(part.tolist() for part in pools), strict=True):
        while stack and stack[-1][1] / (stack[-1][1] + stack[-1][2]) <= up / (up + down):
            start, up_before, down_before = stack.pop()
            up, down = up + up_before, down + down_before
        stack.append((start, up, down))
    return Pools(*map(np.array, zip(*stack, strict=True))) if stack else pools


def miscalibration(tally: ScoreTally) -> float:
    """How far recalibrating by isotonic regression would lower the Brier score.

    The Brier score is miscalibration - discrimination + uncertainty (Dimitriadis, Gneiting and Jordan).
    """
    return float(np.maximum(mean_loss(tally, squared_error) - _recalibrated_brier(tally), 0))


def discrimination(tally: ScoreTally) -> float:
    """How far the Brier score of the recalibrated scores lies below that of always giving the prevalence."""
    return float(np.maximum(uncertainty(tally) - _recalibrated_brier(tally), 0))


def uncertainty(tally: ScoreTally) -> float:
    """The Brier score of always giving the prevalence."""
    positive, negative = tally.totals
    total = positive + negative
    return positive / total * (negative / total) if total else nan


_RECALIBRATED: WeakKeyDictionary[ScoreTally, float] = WeakKeyDictionary()


def _recalibrated_brier(tally: ScoreTally) -> float:
    """The Brier score after isotonic regression. Two measures read it, so it is kept as long as the tally."""
    if tally not in _RECALIBRATED:
        # Negatives always pool with the next positive below them, and those below all positives add nothing.
        above, tied, positive = Levels.of([tally]).weights[:, :-1]
        pools, total = isotonic(positive, above + tied), sum(tally.totals)
        _RECALIBRATED[tally] = float((pools.share * pools.negative).sum() / total) if total else nan
    return _RECALIBRATED[tally]


class Bins(NamedTuple):
    """The bins that hold rows, from low to high: edges, weight, mean score and share of positives."""

    low: Floats
    high: Floats
    weight: Numbers
    predicted: Floats
    observed: Floats


def binned(tally: ScoreTally, bins: int = DEFAULT_BINS) -> Bins:
    """Bins of equal width. Each includes its lower edge, and the last includes 1."""
    scores, edges = tally.scores, np.arange(bins + 1) / bins
    # In the scores' own type, so that a float32 0.7 lies on the edge and not below it.
    below = np.append(scores[::-1].searchsorted(edges[:-1].astype(scores.dtype)), len(scores))
    full = np.flatnonzero(below[1:] > below[:-1])
    starts = len(scores) - below[full[::-1] + 1]  # The steps run from high to low.
    weighted = blockwise(lambda score, up, down: (up + down) * score, scores, tally.positive, tally.negative)
    predicted, observed, rest = (
        np.add.reduceat(each, starts)[::-1] for each in (weighted, tally.positive, tally.negative)
    )
    total = observed + rest
    return Bins(edges[full], edges[full + 1], total, predicted / total, observed / total)


def ece(tally: ScoreTally, bins: int = DEFAULT_BINS) -> float:
    """The mean gap, over the rows, between their bin's mean score and its share of positives."""
    if not len(tally):
        return nan
    found = binned(tally, bins)
    return float(np.average(np.abs(found.observed - found.predicted), weights=found.weight))
