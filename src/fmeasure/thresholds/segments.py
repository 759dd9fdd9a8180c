"""A threshold for each segment, best for the pooled goal.

F, Jaccard, accuracy, MCC and a cost are best at a corner of the convex hull of all the (tp, fp) that the
segments can reach together. That hull is made of the edges of each segment's own ROC hull, taken in order of
their share of positives, so rating its corners is an exact search. With prices by row, each segment's
cheapest threshold is tried too, which is exact for the cost.

With requirements, or for an average of both classes, the best point may lie inside the hull, as in a knapsack
problem. It is found exactly while the pairs (tp, fp) that no other beats are few. Otherwise the best corner
is improved one segment at a time, which is a local search.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from fmeasure.core.coded import places
from fmeasure.core.decision_rule import Threshold
from fmeasure.core.rules.base import name_of
from fmeasure.core.rules.binary import SegmentThresholds
from fmeasure.core.scored import ScoredRows
from fmeasure.core.types import Array, Bools, Floats, Ints
from fmeasure.kernels.grouping import add_at
from fmeasure.thresholds.columns import Cells, Columns, Table, columns_of_rows
from fmeasure.thresholds.folds import Folds
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.ranking import Ranking
from fmeasure.thresholds.refitting import RuleSearch, TrainingSet, fit_each
from fmeasure.thresholds.search import search
from fmeasure.thresholds.sweep import Sweep, distinct_scores
from fmeasure.thresholds.tuning import Fit

_MOST_PAIRS = 20_000
"""The exact search under requirements gives way when adding a segment would make more pairs than this."""
_MOST_MOVES = 5


class SegmentSearch:
    """Gives its own threshold to each segment that has `min_support` rows of each class."""

    def __init__(self, ranking: Ranking, goal: Goal, min_support: int) -> None:
        self._ranking, self._goal, self._min_support = ranking, goal, min_support
        # Two values with one spelling could not be told apart in a saved rule, so they are one segment.
        spelled = list(map(name_of, ranking.rows.units.keys["segment"].values or ()))
        self._names = tuple(dict.fromkeys(spelled))
        self._place = places(spelled, self._names)
        self._columns = columns_of_rows(ranking.rows, ranking.evidence, self._sorted)

    def __call__(self, folds: Folds | None) -> list[Fit]:
        rows, sweep, columns = self._ranking.rows, self._ranking.sweep(folds), self._columns(folds)
        support = self._support(rows)[None]
        if folds is not None:
            support = support - np.array([self._support(fold.of(rows)) for fold in folds])
        large = support.min(axis=2) >= self._min_support
        ever_large, ever_small = large.any(axis=0), ~large.all(axis=0)
        tables, small = _tables(columns.take(ever_large), self._goal), columns.take(ever_small)

        def prepare(training: TrainingSet) -> RuleSearch:
            number, own = training.number, large[training.number]
            names, alone = tuple(compress(self._names, own)), sweep.only(number)
            points = _Points.of(tables, number, own[ever_large], self._goal) if names else None

            def fit(goal: Goal) -> Fit:
                (shared,), (met,) = search(alone, goal)
                if points is None:
                    return Fit(Threshold(*training.stated(shared)), bool(met))
                fixed, has_small = 0 * points.sums[:, 0], bool(support[number, ~own].any())
                if has_small:
                    fixed = small.at(shared)[:, number, 0, ~own[ever_small]].sum(axis=-1)
                chosen, met = _Pooled(points, fixed, goal, alone).best()
                *values, of_others = training.stated(np.append(points.thresholds[chosen], shared))
                return Fit(SegmentThresholds(names, tuple(values), of_others), met, len(names) + has_small)

            return fit

        return fit_each(prepare, self._ranking.evidence, self._goal, folds)

    def _segments(self, rows: ScoredRows) -> Ints:
        return self._place.take(rows.units.keys["segment"].codes)

    def _sorted(self, rows: ScoredRows) -> Cells:
        return Cells.of_rows(self._segments(rows), len(self._names), rows.positives(0), rows.scores[:, 0])

    def _support(self, rows: ScoredRows) -> Ints:
        """Return how many rows with weight each segment has of each class."""
        units = rows.units
        n = units.n * (units.weight > 0) if units.weighted else units.n
        return add_at(2 * self._segments(rows) + rows.positives(0), n, 2 * len(self._names)).reshape(-1, 2)


def _tables(columns: Columns, goal: Goal) -> list[Table]:
    """Return the sums of each segment at every threshold that may be its best."""
    scores = (columns.scores(column, of_positives=goal.cuts_at_positives) for column in range(len(columns)))
    return list(columns.tables([np.append(np.inf, distinct_scores(own)) for own in scores]))


@dataclass(frozen=True, eq=False)
class _Points:
    """The thresholds of each large segment from the highest, one segment after another, with their sums."""

    segment: Ints
    thresholds: Floats
    sums: Array

    @staticmethod
    def of(tables: Sequence[Table], training_set: int, large: Bools, goal: Goal) -> "_Points":
        """Keep the thresholds that are scores of this training set, and not those of the fold outside it."""
        sizes, thresholds, sums = [], [], []
        for table in tables:
            own = table.sums[:, training_set].swapaxes(1, 2)
            steps = own[: 1 if goal.cuts_at_positives else 2]
            kept = np.ones(own.shape[1:], bool)
            kept[:, 1:] = (steps[..., 1:] > steps[..., :-1]).any(axis=0)
            kept &= large[table.columns, None]
            at = np.flatnonzero(kept)
            sizes.append(kept.sum(axis=1))
            thresholds.append(table.thresholds.T.take(at))
            sums.append(own.reshape(len(own), -1).take(at, axis=1))
        segment = np.arange(large.sum()).repeat(np.concatenate(sizes)[large])
        return _Points(segment, np.concatenate(thresholds), np.concatenate(sums, axis=1))

    @cached_property
    def starts(self) -> Ints:
        """The first point of each segment, which flags nothing."""
        return self.segment.searchsorted(np.arange(self.segment[-1] + 1))

    @cached_property
    def corners(self) -> Ints:
        """The points on the segments' ROC hulls. One that is not above the line of its neighbours is none."""
        kept, sums = np.arange(len(self.segment)), self.sums[:2].astype(np.float64)
        is_end = np.zeros(len(kept), bool)
        is_end[self.starts] = is_end[self.starts - 1] = True
        while True:
            tp, fp = np.diff(sums)
            convex = is_end.copy()
            convex[1:-1] |= tp[:-1] * fp[1:] > tp[1:] * fp[:-1]
            if len(left := np.flatnonzero(convex)) == len(kept):
                return kept
            kept, sums, is_end = kept.take(left), sums.take(left, axis=1), is_end.take(left)


@dataclass(frozen=True, eq=False)
class _Pooled:
    """The search for a point in each large segment. `fixed` are the sums of the small segments."""

    points: _Points
    fixed: Array
    goal: Goal
    sweep: Sweep

    def best(self) -> tuple[Ints, bool]:
        """Return the best point of each segment, and whether they meet the requirements."""
        goal, by_row, tried = self.goal, len(self.fixed) > 2, [self._best_corner()]
        if by_row:
            points = self.points
            cost = points.sums[2] + points.sums[3]
            least = np.flatnonzero(cost == np.minimum.reduceat(cost, points.starts)[points.segment])
            tried.append(least[least.searchsorted(points.starts)])
        of_both_classes = goal.measure.average in ("macro", "weighted") or goal.measure.name == "f_of_macro"
        if goal.conditions or of_both_classes:
            exact = None if by_row or not goal.cuts_at_positives else self._best_pair()
            tried += list(map(self._improved, tried)) if exact is None else [exact]
        best, met = self._first_best(np.hstack(list(map(self._sums, tried))))
        return tried[best], met

    def _sums(self, chosen: Ints) -> Array:
        return np.asarray((self.fixed + self.points.sums[:, chosen].sum(axis=1))[:, None])

    def _first_best(self, sums: Array) -> tuple[int, bool]:
        """Return the first best of some pooled sums, and whether it meets the requirements."""
        shortfall, merit = self.goal.rounded_rating(self.sweep.outcome(sums[:, None, :, None]))[:, 0]
        best = int(np.where(shortfall == shortfall.min(), np.fmax(merit, -1e300), -np.inf).argmax())
        return best, bool(shortfall[best] == 0)

    def _best_corner(self) -> Ints:
        points, corners = self.points, self.points.corners
        segment = points.segment[corners]
        within = np.flatnonzero(segment[1:] == segment[:-1])
        edges = np.diff(points.sums[:, corners])[:, within]
        order = (-edges[0] / (edges[0] + edges[1])).argsort(kind="stable")
        hull = np.hstack([self._sums(points.starts), edges[:, order]]).cumsum(axis=1)
        taken = np.bincount(segment[within[order[: self._first_best(hull)[0]]]], minlength=len(points.starts))
        return np.asarray(corners[corners.searchsorted(points.starts) + taken])

    def _best_pair(self) -> Ints | None:
        """Add one segment at a time, keeping the pairs (tp, fp) that no other beats. None if too many."""
        points, sums, chosen = self.points, self.fixed[:, None], np.empty((1, 0), np.int64)
        for start, stop in pairwise([*points.starts, len(points.segment)]):
            useful = start + self._unbeaten(points.sums[:, start:stop])
            if len(chosen) * len(useful) > _MOST_PAIRS:
                return None
            sums = (sums[:, :, None] + points.sums[:, None, useful]).reshape(2, -1)
            before, added = np.divmod(kept := self._unbeaten(sums), len(useful))
            sums, chosen = sums[:, kept], np.column_stack([chosen[before], useful[added]])
        return np.asarray(chosen[self._first_best(sums)[0]])

    def _unbeaten(self, sums: Array) -> Ints:
        """Return the pairs that no other beats on tp and on fp, or under a budget on tp and on alerts."""
        order = np.lexsort((-sums[0], sums[1] if self.goal.rewards_right_answers else sums[0] + sums[1]))
        tp = sums[0, order]
        return np.asarray(order[np.append(True, tp[1:] > np.maximum.accumulate(tp)[:-1])])

    def _improved(self, start: Ints) -> Ints:
        """Move the one threshold that helps most, a few times over."""
        points, chosen = self.points, start.copy()
        for _ in range(_MOST_MOVES):
            now = self._sums(chosen)
            moves = (now - points.sums[:, chosen]).take(points.segment, axis=1) + points.sums
            best = self._first_best(np.hstack([now, moves]))[0]
            if not best:
                break
            chosen[points.segment[best - 1]] = best - 1
        return chosen
