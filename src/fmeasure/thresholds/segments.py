"""A threshold for each segment, best for the pooled goal.

F, Jaccard, accuracy, MCC and a cost are best at a corner of the convex hull of all the (tp, fp) that the
segments can reach together. That hull is made of the edges of each segment's own ROC hull, taken in order of
their share of positives, so rating its corners is an exact search. With prices by row, each segment's
cheapest threshold is tried too, which is exact for the cost.

With requirements, or for an average of both classes, the best point may lie inside the hull, as in a knapsack
problem. It is found exactly while the pairs (tp, fp) that no other beats are few. Otherwise the best corner
is improved one segment at a time, which is a local search.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fmeasure.core.coded import Coded, places
from fmeasure.core.decision_rule import Threshold
from fmeasure.core.evidence import Evidence
from fmeasure.core.rules.base import name_of
from fmeasure.core.rules.binary import SegmentThresholds
from fmeasure.core.types import Array, Floats, Ints
from fmeasure.kernels.grouping import add_at, in_runs
from fmeasure.measures.calibration import isotonic
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.rule_search import Fit, RuleSearch, binary_rows, sweep_of
from fmeasure.thresholds.search import search
from fmeasure.thresholds.sweep import RunningSums

_MOST_PAIRS = 20_000
"""The exact search under requirements gives way when adding a segment would make more pairs than this."""
_MOST_MOVES = 5


class _Segment(NamedTuple):
    """Its thresholds from the highest, the running sums at each, and those at the corners of its hull."""

    name: str
    thresholds: Floats
    sums: Array
    corners: Ints

    @staticmethod
    def of(name: str, running: RunningSums) -> "_Segment":
        thresholds = np.append(np.inf, running.scores[running.scores < np.inf])
        sums = running.at(thresholds)[:, 0]
        # A corner follows a step with positives, and comes before one with negatives.
        tp, fp = sums[0], sums[1]
        cuts = np.concatenate(
            [[0], 1 + np.flatnonzero((tp[1:-1] > tp[:-2]) & (fp[2:] > fp[1:-1])), [len(tp) - 1]]
        )
        if len(cuts) == 2:
            return _Segment(name, thresholds, sums, np.unique(cuts))
        return _Segment(
            name, thresholds, sums, np.append(cuts[isotonic(*np.diff(sums[:2, cuts])).start], cuts[-1])
        )


class SegmentSearch(RuleSearch):
    """Gives its own threshold to each segment that has `min_support` rows of each class."""

    def __init__(self, evidence: Evidence, min_support: int) -> None:
        super().__init__(evidence)
        rows = binary_rows(evidence)
        units, segment = rows.units, rows.units.segment or Coded(np.zeros(len(rows.units), np.int64), (None,))
        # Two values with one spelling could not be told apart in a saved rule, so they are one segment.
        spelled = list(map(name_of, segment.values or ()))
        names = tuple(dict.fromkeys(spelled))
        codes = segment.codes if len(names) == len(spelled) else places(spelled, names)[segment.codes]
        n = units.n * (units.weight > 0) if units.weighted else units.n
        support = add_at(2 * codes.astype(np.int64) + rows.positives(0), n, 2 * len(names)).reshape(-1, 2)
        large = support.min(axis=1) >= min_support
        order, edges = (
            in_runs(codes, len(names)),
            [0, *np.bincount(codes, minlength=len(names)).cumsum().tolist()],
        )
        self._sweep = sweep_of(rows, evidence)
        rows = rows.with_units(units.with_keys({}))
        self._segments = [
            _Segment.of(name, RunningSums.of(rows.take(order[start:stop]), 0, evidence))
            for name, (start, stop), own in zip(names, pairwise(edges), large, strict=True)
            if own
        ]
        self._small = (
            None
            if large[support.any(axis=1)].all()
            else sweep_of(rows.take(np.flatnonzero(~large[codes])), evidence)
        )

    def __call__(self, goal: Goal) -> Fit:
        choice, segments = search(self._sweep, goal), self._segments
        shared = choice.thresholds.item()
        if not segments:
            return Fit(Threshold(shared), bool(choice.met[0]))
        fixed = (
            0 * segments[0].sums[:, 0]
            if self._small is None
            else self._small.at(choice.thresholds[0]).ravel()
        )
        by_row = len(fixed) > 2
        tried = [self._best_corner(goal, fixed)]
        if by_row:
            tried.append([int((own.sums[2] + own.sums[3]).argmin()) for own in segments])
        if (
            goal.conditions
            or goal.measure.average in ("macro", "weighted")
            or goal.measure.name == "f_of_macro"
        ):
            exact = None if by_row or not goal.rewards_right_answers else self._best_pair(goal, fixed)
            tried += [self._improved(goal, fixed, cuts) for cuts in tried] if exact is None else [exact]
        sums = np.column_stack([self._sums(fixed, cuts) for cuts in tried])
        best, met = self._best(goal, sums)
        values = tuple(float(own.thresholds[cut]) for own, cut in zip(segments, tried[best], strict=True))
        rule = SegmentThresholds(tuple(own.name for own in segments), values, shared)
        return Fit(rule, met, len(segments) + (self._small is not None))

    def _sums(self, fixed: Array, cuts: list[int]) -> Array:
        return np.asarray(
            fixed + sum(own.sums[:, cut] for own, cut in zip(self._segments, cuts, strict=True))
        )

    def _best(self, goal: Goal, sums: Array) -> tuple[int, bool]:
        """Return the first best of some pooled sums, and whether it meets the requirements."""
        shortfall, merit = (side[0] for side in goal.rating(self._sweep.outcome(sums[:, None, :, None])))
        best = int(np.where(shortfall == shortfall.min(), np.fmax(merit, -1e300), -np.inf).argmax())
        return best, bool(shortfall[best] == 0)

    def _best_corner(self, goal: Goal, fixed: Array) -> list[int]:
        segments = self._segments
        edges = np.concatenate([np.diff(own.sums[:, own.corners]) for own in segments], axis=1)
        owner = np.repeat(np.arange(len(segments)), [len(own.corners) - 1 for own in segments])
        order = (-edges[0] / np.maximum(edges[0] + edges[1], 1e-300)).argsort(kind="stable")
        hull = np.column_stack([self._sums(fixed, [0] * len(segments)), edges[:, order]]).cumsum(axis=1)
        taken = np.bincount(owner[order[: self._best(goal, hull)[0]]], minlength=len(segments))
        return [int(own.corners[edges_taken]) for own, edges_taken in zip(segments, taken, strict=True)]

    def _best_pair(self, goal: Goal, fixed: Array) -> list[int] | None:
        """Add one segment at a time, keeping the pairs (tp, fp) that no other beats. None if too many."""
        sums, cuts = fixed[:, None], np.empty((1, 0), np.int64)
        for own in self._segments:
            useful = _unbeaten(own.sums)
            if len(cuts) * len(useful) > _MOST_PAIRS:
                return None
            sums = (sums[:, :, None] + own.sums[:, None, useful]).reshape(2, -1)
            before, added = np.divmod(kept := _unbeaten(sums), len(useful))
            sums, cuts = sums[:, kept], np.column_stack([cuts[before], useful[added]])
        found: list[int] = cuts[self._best(goal, sums)[0]].tolist()
        return found

    def _improved(self, goal: Goal, fixed: Array, start: list[int]) -> list[int]:
        """Move the one threshold that helps most, a few times over."""
        cuts, segments = list(start), self._segments
        ends = np.cumsum([1] + [len(own.thresholds) for own in segments])
        for _ in range(_MOST_MOVES):
            now = self._sums(fixed, cuts)[:, None]
            moves = (now - own.sums[:, cut, None] + own.sums for own, cut in zip(segments, cuts, strict=True))
            best = self._best(goal, np.concatenate([now, *moves], axis=1))[0]
            if not best:
                break
            moved = int(ends.searchsorted(best, side="right")) - 1
            cuts[moved] = best - int(ends[moved])
        return cuts


def _unbeaten(sums: Array) -> Ints:
    """Return the pairs for which no other has as many tp with as few fp, from the fewest fp up."""
    order = np.lexsort((-sums[0], sums[1]))
    tp = sums[0, order]
    return np.asarray(order[np.append(True, tp[1:] > np.maximum.accumulate(tp)[:-1])])
