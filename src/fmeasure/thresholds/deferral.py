"""The exact best rows to defer: a band of binary scores, or the least confident rows of several classes.

A *pair* (i, j) of cuts defers the distinct scores between them. Widening it removes errors and adds
deferrals. So no pair in a box of pairs can beat one that had the errors of the box's widest pair and the
deferrals of its narrowest. Boxes whose ceiling does not beat the best pair so far are dropped, and the others
are split.

A *rating* has five numbers, of which more is better and the first counts most: minus the shortfall, the
merit, minus whichever of the deferrals and the errors the goal leaves open, and, to settle ties, -i and -j.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial

import numpy as np

from fmeasure.core.coded import places
from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import scores_of, true_codes
from fmeasure.core.rules.base import name_of
from fmeasure.core.rules.binary import ReviewBand
from fmeasure.core.rules.multiclass import ConfidenceFloor, LeastExpectedCost
from fmeasure.core.types import Array, Bools, Floats, Ints, Numbers
from fmeasure.kernels.grouping import add_at, in_runs
from fmeasure.kernels.sorting import descending
from fmeasure.measures.costs import cost, cost_matrix, prices_of
from fmeasure.thresholds.folds import Folds
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.ranking import Ranking
from fmeasure.thresholds.refitting import TrainingSet, fit_each
from fmeasure.thresholds.scales import at_most_printed, rounded_down
from fmeasure.thresholds.sweep import Outcome, Sweep, distinct_scores
from fmeasure.thresholds.tuning import Fit

_BRANCHES = 4
"""Each side of a box is split into this many."""
_RUN_BRANCHES = 16
"""In the search for the cheapest band, each run of cuts is split into this many."""
_FIRST_BOXES = 32
"""How many boxes the longer side starts with, at most."""


class _DeferralSearch(ABC):
    """Branch and bound over the pairs (i, j) with i <= j, up to `last`."""

    last: tuple[int, int]

    @abstractmethod
    def outcome(self, wide: Ints, narrow: Ints) -> Outcome:
        """Return the errors of some pairs with the deferrals of others. Each has the shape (2, pairs)."""

    def best_pair(self, goal: Goal) -> tuple[Ints, bool]:
        """Return the best pair, and whether it meets the requirements."""
        last, size = np.array(self.last)[:, None], 1
        while last.max() // size >= _FIRST_BOXES:
            size *= _BRANCHES
        starts = np.stack(np.meshgrid(*(np.arange(0, end + 1, size) for end in self.last))).reshape(2, -1)
        best, best_rating = np.zeros((2, 1), np.int64), np.full((5, 1), -np.inf)
        while (starts := starts[:, (starts <= last).all(axis=0) & (starts[0] <= starts[1])]).size:
            ends = np.minimum(starts + size - 1, last)
            wide, narrow = np.stack([starts[0], ends[1]]), np.stack([ends[0], starts[1]])
            pairs = np.hstack([wide, np.stack([narrow.min(axis=0), narrow[1]])]) if size > 1 else wide
            ratings = np.hstack([best_rating, self.rating(goal, pairs, pairs)])
            first = _first_best(ratings)
            best, best_rating = np.hstack([best, pairs])[:, first, None], ratings[:, first, None]
            if size == 1:
                break
            starts, size = starts[:, _beats(self.rating(goal, wide, narrow), best_rating)], size // _BRANCHES
            steps = size * np.stack(np.divmod(np.arange(_BRANCHES**2), _BRANCHES))
            starts = (starts[:, :, None] + steps[:, None]).reshape(2, -1)
        return best[:, 0], bool(best_rating[0, 0] == 0)

    def rating(self, goal: Goal, wide: Ints, narrow: Ints) -> Floats:
        outcome = self.outcome(wide, narrow)
        shortfall, merit = goal.rounded_rating(outcome)
        left_open = outcome.errors if goal.measure.name == "defer_rate" else outcome.deferred
        return np.stack([-shortfall, merit, -1.0 * left_open, -wide[0], -narrow[1]])


def _first_best(ratings: Floats) -> int:
    tied = np.arange(ratings.shape[1])
    for row in ratings:
        tied = tied[row[tied] == row[tied].max()]
    return int(tied[0])


def _beats(ratings: Floats, other: Floats) -> Bools:
    first_unequal = (ratings != other).argmax(axis=0)
    return np.asarray((ratings > other)[first_unequal, np.arange(len(first_unequal))])


def best_bands(ranking: Ranking, goal: Goal, folds: Folds | None) -> list[Fit]:
    """Return the best review band of each training set. One sweep serves them all."""
    return fit_each(partial(_BandSearch, ranking.sweep(folds)), ranking.evidence, goal, folds)


class _BandSearch(_DeferralSearch):
    """Cut i flags the i highest distinct scores, and the scores below cut j pass."""

    def __init__(self, sweep: Sweep, training: TrainingSet) -> None:
        self._sweep, self._training = sweep.only(training.number), training
        self._prices, self.last = prices_of(training.whole, training.whole.units), (len(sweep.scores),) * 2

    def __call__(self, goal: Goal) -> Fit:
        # A cost is flat near its least value, so the bounds of boxes would rule out few of them.
        pair = self._cheapest() if goal.measure.name in ("cost", "mean_cost") else None
        met = pair is not None and self.rating(goal, pair[:, None], pair[:, None])[0, 0] == 0
        if pair is None or not met:
            pair, met = self.best_pair(goal)
        chosen = self._sweep.thresholds(np.array(list(map(self._first_alike, pair))))
        high, low = self._training.stated(chosen)
        if low > high:  # Only the upper logit became a probability.
            high, low = chosen.tolist()
        return Fit(ReviewBand(low, high), bool(met), parameters=2)

    def _sums(self, cuts: Ints) -> Array:
        return self._sweep.at(self._sweep.thresholds(cuts))[:, 0]

    def _first_alike(self, cut: int) -> int:
        """Return the first cut that flags the same rows. A later one is the score of a held-out row."""
        reach = _RUN_BRANCHES
        while True:
            cuts = np.arange(max(cut - reach, 0), cut + 1)
            flagged = self._sums(cuts)[:2, :, 0].sum(axis=0)
            if flagged[0] < flagged[-1] or not cuts[0]:
                return int(cuts[flagged.searchsorted(flagged[-1])])
            reach *= _RUN_BRANCHES

    def _costs(self, sums: Array) -> Floats:
        """Return what it costs to flag the rows above each cut, to pass the rest, and to defer the first."""
        tp, fp, none, prices = sums[0], sums[1], np.zeros(1), self._prices
        deferring = sums[4] if len(sums) > 4 else prices["defer"] * (tp + fp)
        if len(sums) > 2:
            return np.stack([sums[3], sums[2], deferring])
        flagged, passed = Counts(tp, fp, none, none), Counts(none, none, self._sweep.totals[0, 0] - tp, none)
        return np.stack([cost(flagged, prices), cost(passed, prices), deferring])

    def _cheapest(self) -> Ints:
        """A cost is a term in i plus a term in j, so each j takes the best i up to it.

        Runs of cuts are ruled out by the least that either term can be within them, and the others split.
        """
        last, length = self.last[0], 1
        while last // length > _RUN_BRANCHES**2:
            length *= _RUN_BRANCHES
        cuts = np.arange(0, last + 1, length)
        while True:
            flagging, passing, deferring = self._costs(self._sums(cuts))[..., 0]
            of_i = flagging - deferring
            costs = np.minimum.accumulate(of_i) + passing + deferring
            if length == 1:
                j = int(costs.argmin())
                return np.asarray(cuts[[j - int(of_i[j::-1].argmin()), j]])
            ends = self._costs(self._sums(np.minimum(cuts + length - 1, last)))[..., 0]
            least_i, least_j = flagging - ends[2], ends[1] + deferring
            as_i = least_i + np.minimum.accumulate(least_j[::-1])[::-1]
            as_j = least_j + np.minimum.accumulate(least_i)
            kept = cuts[np.minimum(as_i, as_j) <= costs.min() + 1e-9 * (costs.min() + ends[2, -1])]
            length //= _RUN_BRANCHES
            cuts = np.minimum(kept[:, None] + length * np.arange(_RUN_BRANCHES), last).ravel()

    def outcome(self, wide: Ints, narrow: Ints) -> Outcome:
        cuts = wide if narrow is wide else np.vstack([wide, narrow])
        sums, totals = np.split(self._sums(cuts.ravel()), len(cuts), axis=1), self._sweep.totals[:, 0]
        tp, fp = sums[1][0], sums[0][1]
        deferred = np.maximum(sums[-1][:2].sum(axis=0) - sums[-2][:2].sum(axis=0), 0)
        costs = list(map(self._costs, sums))
        priced = costs[0][0] + costs[1][1] + np.maximum(costs[-1][2] - costs[-2][2], 0)
        return Outcome(Counts(tp, fp, totals[0] - tp, totals[1] - fp), priced, deferred[:, 0])


class Predictions:
    """Each row's predicted class, from the least confident up. A cost matrix, if any, picks the classes.

    Attributes:
        rule: What predicts them. Its floor is yet to be found.
        order: The kind that each row came from.
        deciding, deferring: What each row costs for a unit of weight, if it is decided and if it is not.
    """

    def __init__(self, evidence: Evidence, least_cost: LeastExpectedCost | None) -> None:
        scores, rows = scores_of(evidence), evidence.scored_rows
        self.rule = ConfidenceFloor(tuple(map(name_of, scores.columns)), 0, least_cost)
        self.classes = len(evidence.classes)
        column, confidence = self.rule.best(scores)
        self.order = descending(confidence)[1][::-1].copy()
        self.confidence = confidence.take(self.order)
        true, predicted = true_codes(rows), places(scores.columns, evidence.classes)[column]
        prices = prices_of(evidence, rows.units)
        if least_cost is not None:
            deciding = cost_matrix(evidence)[true, predicted]
        else:
            is_true, is_predicted = evidence.included[true], evidence.included[predicted]
            hit = 1 * (is_true & (true == predicted))
            deciding = cost(Counts(hit, is_predicted - hit, is_true - hit, hit), prices)
        self.true, self.predicted, self.deciding, self.deferring = (
            np.broadcast_to(own, len(true))[self.order]
            for own in (true, predicted, deciding, prices["defer"])
        )


class FloorSearch(_DeferralSearch):
    """Cut j defers the j lowest distinct confidences of a training set, and i is 0."""

    def __init__(self, rows: Predictions, training: TrainingSet) -> None:
        self._rule, weight = rows.rule, training.weight.take(rows.order)
        confidences = distinct_scores(rows.confidence[weight > 0])
        # No floor defers an infinite confidence.
        self._floors = (
            confidences if np.inf in confidences[-1:] else np.append(confidences, np.float32(np.inf))
        )
        self._confidence, self.last = rows.confidence, (0, len(self._floors) - 1)
        wrong = np.flatnonzero(rows.true != rows.predicted)
        self._support = add_at(rows.true, weight, rows.classes)
        self._fn, self._fp = (
            _Errors(side, wrong, weight, rows.classes) for side in (rows.true, rows.predicted)
        )
        self._deferred, self._deferring = (
            np.append(0, own.cumsum()) for own in (weight, weight * rows.deferring)
        )
        self._deciding = np.append((weight * rows.deciding)[::-1].cumsum()[::-1], 0)

    def __call__(self, goal: Goal) -> Fit:
        (_, j), met = self.best_pair(goal)
        floor = at_most_printed(self._floors[j, None], self._confidence.dtype).item() if j else -np.inf
        if self._rule.least_cost is not None:
            floor = rounded_down(floor, self._floors)
        return Fit(replace(self._rule, floor=floor), met)

    def outcome(self, wide: Ints, narrow: Ints) -> Outcome:
        widest, narrowest = (self._confidence.searchsorted(self._floors[own[1]]) for own in (wide, narrow))
        fn, fp = self._fn.decided(widest), self._fp.decided(widest)
        counts = Counts.among(self._support.sum(), self._support - fn, fp, fn)
        priced = self._deciding[widest] + self._deferring[narrowest]
        return Outcome(counts, priced[:, None], self._deferred[narrowest])


class _Errors:
    """The `wrong` rows sorted by their class, so that no table of rows by classes is needed."""

    def __init__(self, class_of: Ints, wrong: Ints, weight: Numbers, classes: int) -> None:
        wrong = wrong[in_runs(class_of[wrong], classes)]
        self._starts = np.arange(classes + 1) * len(weight)
        self._keys, self._sums = self._starts[class_of[wrong]] + wrong, np.append(0, weight[wrong].cumsum())

    def decided(self, rows: Ints) -> Numbers:
        """Return the weight of each class's errors from each of some rows on, with shape (rows, classes)."""
        first, end = (
            self._keys.searchsorted(own) for own in (self._starts[:-1] + rows[:, None], self._starts[1:])
        )
        return np.asarray(self._sums[end] - self._sums[first])
