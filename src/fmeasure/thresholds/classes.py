"""Picking one of several classes: an offset for each class, or the least expected cost.

The offsets come from coordinate ascent, which is a local search. Raising one class's offset takes rows from
the other classes in a known order, so one sort rates every value of it. The classes take turns until a
whole round gains next to nothing.

The very best value mostly fits the luck of a few rows. So the ratings are smoothed first, and the offset
moves to their peak if that raises the measure.
"""

import numpy as np

from fmeasure.core.coded import places
from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import scores_of, true_codes
from fmeasure.core.rules.base import FAR, name_of
from fmeasure.core.rules.multiclass import ClassOffsets, LeastExpectedCost
from fmeasure.core.types import Floats, Ints
from fmeasure.kernels.grouping import in_runs
from fmeasure.kernels.sorting import begins_step, running_within
from fmeasure.measures.costs import cost_matrix
from fmeasure.measures.statistics import PooledStatistic
from fmeasure.thresholds.goal import Goal
from fmeasure.thresholds.refitting import TrainingSet, calibrations
from fmeasure.thresholds.tuning import Fit

_MOST_ROUNDS = 20
_LEAST_GAIN = 1e-9
_LEAST_GAIN_OF_A_ROUND = 1e-4
"""On many rows, round after round would still find a few more of them by luck."""
_LEAST_GAP = 1e-9
"""An offset is never put between two rows that are closer than this, where rounding would decide them."""
_LARGEST_IN_LOGS = 300
_SMOOTHING = 0.75
"""Ratings are averaged over this many times n^0.8 rows to each side, for a class of n. The power is that of a
kernel's best width, and the factor did best on new rows in simulation."""
_GRID = 512
_GROWTH = 3
"""In one turn, a class may come to be predicted this many times as often as it is now, or as it is true."""


def least_expected_cost(evidence: Evidence, *, calibrated: bool) -> LeastExpectedCost:
    """Return the rule for the cost matrix in the settings."""
    columns = evidence.scored_rows.columns or ()
    scored = places(columns, evidence.classes)
    costs = tuple(map(tuple, cost_matrix(evidence)[np.ix_(scored, scored)].tolist()))
    return LeastExpectedCost(
        tuple(map(name_of, columns)), costs, calibrations(evidence) if calibrated else ()
    )


def largest_score(evidence: Evidence) -> ClassOffsets:
    """Return the rule without offsets."""
    rows = evidence.scored_rows
    in_logs = rows.within_unit and not evidence.settings.logits
    return ClassOffsets(tuple(map(name_of, rows.columns or ())), (0.0,) * rows.width, in_logs)


class OffsetSearch:
    """Gives an offset to each class that has `min_support` true rows. The others keep 0."""

    def __init__(
        self, training: TrainingSet, start: ClassOffsets, statistic: PooledStatistic, min_support: int
    ) -> None:
        evidence = training.evidence
        rows, self._start, self._statistic = evidence.scored_rows, start, statistic
        kept = np.flatnonzero(rows.units.weight > 0) if rows.units.weighted else slice(None)
        self._merits = np.asfortranarray(start.merits(scores_of(evidence))[kept])
        self._true, self._weight = true_codes(rows)[kept].astype(np.intp), 1.0 * rows.units.weight[kept]
        self._class_of = places(rows.columns or (), evidence.classes)
        self._support = np.bincount(self._true, self._weight, len(evidence.classes))
        self._n = rows.units.n[kept]
        self._true_rows = np.bincount(self._true, self._n, len(evidence.classes))
        self._tuned = np.flatnonzero(self._true_rows[self._class_of] >= min_support).tolist()
        self._offsets = np.zeros(rows.width)
        self._chosen, self._top = self._merits.argmax(axis=1), self._merits.max(axis=1, initial=-np.inf)
        self._merit = (
            self._sign * statistic.of(self._counts(*self._sums(self._class_of[self._chosen]))).item()
        )

    def __call__(self, goal: Goal) -> Fit:
        for _ in range(_MOST_ROUNDS):
            before = self._merit
            for column in self._tuned:
                self._move(column)
            if self._merit - before < _LEAST_GAIN_OF_A_ROUND:
                break
        return Fit(ClassOffsets(self._start.classes, tuple(self._offsets.tolist()), self._start.in_logs))

    def _move(self, column: int) -> None:
        """Give one class its best offset, if that raises the measure."""
        own, label = np.flatnonzero(self._chosen == column), self._class_of[column]
        others = self._merits[own] + self._offsets
        others[:, column] = -np.inf
        rival, rival_merit = self._chosen.copy(), self._top.copy()
        rival[own], rival_merit[own] = others.argmax(axis=1), others.max(axis=1)
        needed = rival_merit - self._merits[:, column]  # The offset above which a row goes to this class.

        reach = _GROWTH * max(self._weight[own].sum(), self._support[label])
        order = _first_in_order(needed, self._weight, reach)
        steps = needed[order]
        # With k rows taken, the offset lies between steps k - 1 and k. Tied rows are taken together.
        beyond = needed.min(where=needed > steps[-1], initial=FAR)
        low, high = np.append(-FAR, steps), np.append(steps, beyond)
        cuts = np.flatnonzero(high - low > _LEAST_GAP)
        if len(cuts) < 2:
            return
        low, high, rows = low[cuts], high[cuts], np.append(0, self._n[order].cumsum())[cuts]
        values = np.nan_to_num(self._values(label, self._class_of[rival], order)[cuts])
        clearance = np.minimum((high - low) / 2, 1)
        offsets = np.clip(0, low + clearance, high - clearance)
        # An offset must not outweigh a probability of 0, or an infinite score.
        usable = np.abs(offsets) < (_LARGEST_IN_LOGS if self._start.in_logs else FAR / 2)
        smooth = _smoothed(values, rows, _SMOOTHING * self._true_rows[label] ** 0.8)
        best = int(np.where(usable, smooth, -np.inf).argmax())
        if not (usable[best] and values[best] > self._merit + _LEAST_GAIN):
            return
        self._offsets[column], taken = offsets[best], order[: cuts[best]]
        rival[taken], rival_merit[taken] = column, self._merits[taken, column] + self._offsets[column]
        self._chosen, self._top, self._merit = rival, rival_merit, values[best]

    @property
    def _sign(self) -> int:
        return 1 if self._statistic.higher_is_better else -1

    def _sums(self, predicted: Ints) -> tuple[Floats, Floats]:
        """Return the weight of each class's hits, and of its false alarms."""
        sums = np.bincount(2 * predicted + (predicted != self._true), self._weight, 2 * len(self._support))
        return 1.0 * sums[::2], 1.0 * sums[1::2]

    def _counts(self, tp: Floats, fp: Floats, classes: Ints | slice = slice(None)) -> Counts:
        total, support = self._support.sum(), self._support[classes]
        # Weights that are taken away again leave a rounding residue, which must not pass for a row.
        tp, fp, fn = (count * (count > 1e-13 * total) for count in (tp, fp, support - tp))
        return Counts.among(total, tp, fp, fn)

    def _terms(self, tp: Floats, fp: Floats, classes: Ints) -> Floats:
        """Return what classes with these counts add to the sums that the measure is made of."""
        statistic = self._statistic
        terms = statistic.pooling.terms(self._counts(tp, fp, classes))
        return np.asarray(np.array(terms) * statistic.classes[classes])

    def _values(self, label: int, rival: Ints, order: Ints) -> Floats:
        """Return the merit when the first 0, 1, 2, ... rows of an order go from their rival to one class."""
        (tp, fp), every = self._sums(rival), np.arange(len(self._support))
        before = self._terms(tp, fp, every)
        true, weight, loser = self._true[order], self._weight[order], rival[order]

        by_loser = in_runs(loser, len(every))
        losers, hit = loser[by_loser], (true == loser)[by_loser]
        first = np.flatnonzero(begins_step(losers))
        running = running_within(np.array([hit, ~hit]) * weight[by_loser], losers)
        after = self._terms(tp[losers] - running[0], fp[losers] - running[1], losers)
        previous = np.hstack([after[:, :1], after[:, :-1]])
        previous[:, first] = before[:, losers[first]]
        changes = np.empty(after.shape)
        changes[:, by_loser] = after - previous

        gained = (np.array([true == label, true != label]) * weight).cumsum(axis=1)
        own = self._terms(gained[0], gained[1], np.full(len(order), label)) - before[:, label, None]
        start = before.sum(axis=1, keepdims=True)
        sums = np.hstack([start, start + changes.cumsum(axis=1) + own])
        return np.asarray(self._sign * self._statistic.pooling.finish(*sums))


def _smoothed(values: Floats, rows: Ints, radius: float) -> Floats:
    """Return the values at rising numbers of rows under a triangular kernel, which is two running means."""
    grid, spacing = np.linspace(rows[0], rows[-1], _GRID, retstep=True)
    smooth, reach = np.interp(grid, rows, values), min(int(radius / spacing), _GRID)
    for _ in range(2):
        sums = np.concatenate([np.full(reach + 1, smooth[0]), smooth, np.full(reach, smooth[-1])]).cumsum()
        smooth = (sums[2 * reach + 1 :] - sums[:_GRID]) / (2 * reach + 1)
    return np.interp(rows, grid, smooth)


def _first_in_order(keys: Floats, weight: Floats, reach: float) -> Ints:
    """Return the rows with the least keys in order, until they weigh `reach`. Ties are taken together."""
    size = int(reach / weight.mean()) + 1
    while True:
        limit = np.partition(keys, size)[size] if size < len(keys) else np.inf
        rows = np.flatnonzero(keys <= limit)
        rows = rows[keys[rows].argsort()]
        enough = weight[rows].cumsum().searchsorted(reach)
        if enough < len(rows):
            return rows[: keys[rows].searchsorted(keys[rows[enough]], side="right")]
        if limit == np.inf:
            return rows
        size *= 2
