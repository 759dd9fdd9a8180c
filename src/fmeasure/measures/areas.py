"""Areas under the precision-recall and ROC curves.

Each is a mean over the positives, so it is NaN without one. The ROC areas also need a negative.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import frexp, ldexp, nan
from typing import Any, NamedTuple, Protocol

import numpy as np

from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.types import Bools, Floats
from fmeasure.kernels.runtime import in_threads
from fmeasure.kernels.sorting import Hits
from fmeasure.measures.counts import ratio

_CACHED_CELLS = 1 << 15
_EXACT_TERMS = 10_000


class Ranking(Protocol):
    """A `ScoreTally`, whose areas are numbers, or `RowRankings`, whose areas are arrays."""

    @property
    def totals(self) -> tuple[Any, Any]: ...

    @property
    def unproposed(self) -> float: ...

    def hits(self) -> Iterable[Hits]: ...


Area = Callable[[Ranking], Any]


def average_precision(ranking: Ranking) -> Any:
    """The mean, over the positives, of the precision at their own score. It is 0 for one never proposed."""
    return _mean(ranking, lambda hits: hits.tp / (hits.tp + hits.fp))


def roc_auc(ranking: Ranking) -> Any:
    """The chance that a positive outranks a negative, a tie counting half."""
    negatives = ranking.totals[1]
    return _mean(ranking, lambda hits: negatives - hits.fp + hits.negative * 0.5, negatives)


def partial_roc_auc(ranking: Ranking, max_fpr: float) -> Any:
    """The ROC area up to a false positive rate, scaled as McClish does: 0.5 is chance and 1 is perfect."""
    limit = max_fpr * ranking.totals[1]

    def width(hits: Hits) -> Floats:
        # A positive lifts the curve evenly across the negatives tied with it, and fully after them.
        inside = np.clip(limit - (hits.fp - hits.negative), 0, hits.negative)
        share = inside / np.where(hits.negative > 0, hits.negative, 1)
        return np.asarray(np.maximum(limit - hits.fp, 0) + share * inside / 2)

    chance = max_fpr / 2
    return (1 + (_mean(ranking, width, limit) - chance) / (1 - chance)) / 2


class AreaBounds(NamedTuple):
    """The least and the greatest value of each area."""

    average_precision: tuple[float, float]
    roc_auc: tuple[float, float]


def area_bounds(tally: ScoreTally) -> AreaBounds:
    """What the areas may have been before scores were rounded to the tally's steps, whatever order that hid.

    Bounds are NaN where the area is. Some order of the rows reaches each; but with sample weights, the least
    average precision allows for positives of any lightness.

    >>> tally = ScoreTally.of(np.array([True, True, False, False]), np.array([0.5, 0.0, 0.0, 0.0]))
    >>> area_bounds(tally).roc_auc
    (0.5, 1.0)
    """
    negatives, counted = tally.totals[1], tally.positive.dtype.kind != "f"

    def least_precision(hits: Hits) -> Floats:
        # At worst, a step's positives come one at a time after all of its negatives.
        above = np.where(hits.fp > 0, hits.tp - hits.positive + hits.fp, 1)
        reciprocals = _harmonic(above, hits.positive) if counted else np.log1p(hits.positive / above)
        return np.asarray(1 - hits.fp / hits.positive * reciprocals)

    return AreaBounds(
        (
            float(_mean(tally, least_precision)),
            float(_mean(tally, lambda hits: hits.tp / (hits.tp + (hits.fp - hits.negative)))),
        ),
        (
            float(_mean(tally, lambda hits: negatives - hits.fp, negatives)),
            float(_mean(tally, lambda hits: negatives - hits.fp + hits.negative, negatives)),
        ),
    )


def _harmonic(start: Floats, terms: Floats) -> Floats:
    """The sum of 1 / (start + k) for k from 1 to `terms`."""
    # Far out, a difference of harmonic numbers loses its digits, and the integral is a close upper bound.
    near = np.concatenate([[0], np.cumsum(1 / np.arange(1, _EXACT_TERMS + 1))])
    low, high = (np.minimum(end, _EXACT_TERMS).astype(np.int64) for end in (start, start + terms))
    far = np.log1p((terms - (high - low)) / (np.maximum(start, _EXACT_TERMS) + 0.5))
    return np.asarray(near[high] - near[low] + far)


@dataclass(frozen=True, eq=False)
class RowRankings:
    """Each row of two matrices as a ranking of its own. Its hits have a column for each row."""

    truth: Bools
    scores: Floats
    unproposed: float = 0

    @property
    def totals(self) -> tuple[Floats, Floats]:
        positives = self.truth.sum(axis=1, dtype=np.float64)
        return positives, self.truth.shape[1] - positives

    def hits(self) -> Iterator[Hits]:
        order = np.argsort(-self.scores, axis=1)
        truth, scores = (np.take_along_axis(part, order, axis=1).T for part in (self.truth, self.scores))
        tp = truth.cumsum(axis=0, dtype=np.float64)
        fp = np.arange(1.0, len(tp) + 1)[:, None] - tp
        last: Bools = np.ones_like(truth)
        last[:-1] = scores[1:] != scores[:-1]

        def at_each_step(running: Floats) -> Floats:
            """Tied entries all count at the last of them."""
            return np.diff(np.maximum.accumulate(np.where(last, running, 0)), axis=0, prepend=0)

        yield Hits(at_each_step(tp), at_each_step(fp), tp, fp)


def row_areas(area: Area, truth: Bools, scores: Floats) -> Floats:
    """The area of each row's ranking of its labels."""
    size = max(1, _CACHED_CELLS // max(1, truth.shape[1]))
    blocks = [slice(start, start + size) for start in range(0, len(truth) or 1, size)]
    return np.concatenate(in_threads(lambda rows: area(RowRankings(truth[rows], scores[rows])), blocks))


def _mean(ranking: Ranking, term: Callable[[Hits], Floats], most: Any = 1.0) -> Any:
    """The mean of a term over the positives, as a share of the most that it can be."""
    # Scaling by a power of two is exact, and keeps a product of two sample weights in range.
    scale = ldexp(1.0, min(-frexp(most)[1], 1023)) if isinstance(most, float) else 1.0
    part, whole = most * 0.0, ranking.unproposed * scale * most
    for hits in ranking.hits():
        weight = hits.positive * scale
        part, whole = part + np.add.reduce(weight * term(hits)), whole + np.add.reduce(weight * most)
    if isinstance(whole, float):
        return min(max(part / whole, 0.0), 1.0) if whole else nan
    return ratio(part, whole)
