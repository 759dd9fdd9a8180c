"""The counts that any threshold would give, from scores that are sorted once.

Running sums have the shape (channels, training sets, thresholds). Channels 0 and 1 are tp and fp. Where
prices differ by row, channel 2 is the cost of the rows that are not flagged, and channel 3 the cost of those
that are. So as the threshold falls, the even channels get better and the odd ones worse.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.score_tally import ScoreTally, row_weights
from fmeasure.core.scored import ScoredRows, flagged, log_odds, probabilities
from fmeasure.core.types import Array, Floats, Ints, Numbers
from fmeasure.kernels.grouping import add_at
from fmeasure.kernels.runtime import MIN_THREAD_ROWS, in_threads
from fmeasure.measures.costs import cost, prices_of
from fmeasure.measures.views import checked_probabilities, class_columns, class_positives, class_view

THREAD_CELLS = 2 * MIN_THREAD_ROWS
"""From this many scores on, work is shared among threads."""

_FLAG_EVERYTHING = np.array([-np.inf])


def search_rows(evidence: Evidence) -> ScoredRows:
    """Return a column of truth and of scores for each yes-or-no decision: the positive class, or each label.

    The scores are on the *search scale*, which is their own unless they are logits. Logits beyond ±1 stay
    as they are, because the sigmoid would tie large ones. Those within become probabilities, because a
    threshold from 0 to 1 is always read as one. The two ranges do not overlap, so the order is kept.
    """
    scored = evidence.scored_rows
    scores = _decided_columns(scored.scores, evidence)
    if evidence.settings.logits:
        odds = _decided_columns(log_odds(scored.scores, exclusive=evidence.traits.exclusive), evidence)
        scores = np.where(
            np.abs(odds) <= 1, _decided_columns(checked_probabilities(evidence), evidence), odds
        )
    if evidence.positive is None:
        return ScoredRows(scored.units, scored.truth, scores)
    return ScoredRows(scored.units, class_positives(evidence, evidence.positive)[:, None], scores)


def as_thresholds(chosen: Floats, rows: ScoredRows, evidence: Evidence) -> Floats:
    """Turn values on the search scale, one for all columns or one for each, into the user's thresholds.

    For logits each becomes a probability, unless the sigmoid cannot tell it from the next score.
    """
    if not evidence.settings.logits:
        return chosen
    converted = probabilities(chosen[:, None], exclusive=False)[:, 0]
    of_rows, flags = _decided_columns(checked_probabilities(evidence), evidence), flagged(rows.scores, chosen)
    if evidence.positive is not None:  # A softmax of two columns may differ from the sigmoid in the last bit.
        converted = np.min(of_rows, axis=0, where=flags, initial=1)
    decides_alike = (flagged(of_rows, converted) == flags).all(axis=0 if len(chosen) > 1 else None)
    usable = (np.abs(chosen) > 1) & decides_alike & (converted > 0) & (converted < 1)
    return np.where(usable, converted, chosen)


def _decided_columns(matrix: Floats, evidence: Evidence) -> Floats:
    """Return the columns that a threshold is applied to: that of the positive class, or else all."""
    if evidence.positive is None:
        return matrix
    return matrix[:, class_columns(evidence)[evidence.positive], None]


class RunningSums(NamedTuple):
    """One score column: its distinct scores in descending order, and the sums that any thresholds give."""

    scores: Floats
    at: Callable[[Floats], Array]

    @staticmethod
    def of(rows: ScoredRows, column: int, evidence: Evidence) -> "RunningSums":
        if not rows.units.prices:
            return RunningSums.of_tally(ScoreTally.of_column(rows, column))
        positives, weight = rows.positives(column), rows.units.weight
        tally, step = ScoreTally.placed(positives, rows.scores[:, column], row_weights(rows.units))
        true, prices, zero = weight * positives, prices_of(evidence, rows.units), np.zeros(1)
        if_unflagged, if_flagged = (
            add_at(step, cost(counts, prices), len(tally) + 1)[:-1]
            for counts in (Counts(zero, zero, true, zero), Counts(true, weight - true, zero, zero))
        )
        # Unflagged rows are summed from the lowest score up. Subtracting from a total instead would leave a
        # rounding error where nothing is missed, and a high price for a miss would make it large.
        sums = _accumulated([tally.positive, tally.negative, if_unflagged[::-1], if_flagged])
        sums[2] = sums[2, ::-1]
        return RunningSums._of_sums(tally.scores, sums)

    @staticmethod
    def of_tally(tally: ScoreTally) -> "RunningSums":
        return RunningSums._of_sums(tally.scores, _accumulated([tally.positive, tally.negative]))

    @staticmethod
    def _of_sums(scores: Floats, sums: Numbers) -> "RunningSums":
        wide = sums.dtype
        if wide.kind == "i" and sums[:, -1].max() < 2**16:  # Thousands of short columns may be held at once.
            sums = sums.astype(np.uint16)

        def at(thresholds: Floats) -> Array:
            # Thresholds are scores, so the cast is exact. With unequal types NumPy would copy every score.
            below = scores[::-1].searchsorted(thresholds.astype(scores.dtype, copy=False))
            return sums.take(len(scores) - below, axis=1).astype(wide, copy=False)[:, None]

        return RunningSums(scores, at)


def _accumulated(channels: Sequence[Numbers]) -> Numbers:
    """Return the cumulative sums of each channel, starting from 0."""
    sums = np.empty((len(channels), len(channels[0]) + 1), channels[-1].dtype)
    sums[:, 0] = 0
    many = len(channels[0]) >= THREAD_CELLS
    in_threads(lambda i: channels[i].cumsum(out=sums[i, 1:]), range(len(channels)), if_so=many)
    return sums


class Outcome(NamedTuple):
    """Counts of shape (..., training sets, thresholds, columns).

    `cost` is given where the counts do not tell it. `deferred` is the weight of the rows that a person
    settles, which are among the counts as right answers.
    """

    counts: Counts
    cost: Floats | None
    deferred: Numbers | float = 0.0

    @property
    def weight(self) -> Numbers:
        """The weight of all rows."""
        return np.asarray(sum(count[..., 0] for count in self.counts))

    @property
    def errors(self) -> Numbers:
        """The weight of the wrong rows with one label. Of two classes, only the positive one has counts."""
        _, fp, fn, _ = self.counts
        return np.asarray(fn.sum(axis=-1) if fn.shape[-1] > 1 else fn[..., 0] + fp[..., 0])

    def of_columns(self, columns: Array | slice) -> "Outcome":
        counts = self.counts.map(lambda count: count[..., columns])
        return Outcome(counts, None if self.cost is None else self.cost[..., columns])


@dataclass(frozen=True, eq=False)
class Sweep:
    """Score columns that share one threshold, on one or more training sets.

    Attributes:
        scores: The distinct scores of all the columns, in descending order. They are the candidates.
        sums: The running sums of each column.
        rows: Gives the rows of a training set. Only bounds that need more than counts call it.
    """

    scores: Floats
    sums: Sequence[RunningSums]
    rows: Callable[[int], ScoredRows]

    @staticmethod
    def of(rows: ScoredRows, evidence: Evidence) -> "Sweep":
        """Return a sweep whose one training set is all the rows."""
        if evidence.positive is not None and not (evidence.settings.logits or rows.units.prices):
            sums = [RunningSums.of_tally(class_view(evidence.positive).tally(evidence))]
        else:
            sums = [RunningSums.of(rows, column, evidence) for column in range(rows.scores.shape[1])]
        scores = sums[0].scores
        if len(sums) > 1:
            scores = np.concatenate([column.scores for column in sums])
            scores.sort()  # In place, since these may be most of the memory in use.
            scores = scores[np.append(True, scores[1:] != scores[:-1])][::-1]
        return Sweep(scores, sums, lambda training_set: rows)

    def column(self, column: int) -> "Sweep":
        """Return the sweep of one column alone."""

        def rows(training_set: int) -> ScoredRows:
            every = self.rows(training_set)
            return ScoredRows(every.units, every.positives(column)[:, None], every.scores[:, column, None])

        return Sweep(self.sums[column].scores, [self.sums[column]], rows)

    def thresholds(self, cuts: Ints) -> Floats:
        """Return the threshold of each cut. Cut k flags the k highest distinct scores; cut 0 flags none."""
        return np.where(cuts > 0, self.scores[cuts - 1], np.inf)

    def at(self, thresholds: Floats) -> Array:
        """Return the sums at some thresholds, with a last axis for the columns."""
        if len(self.sums) == 1:
            return self.sums[0].at(thresholds)[..., None]
        return np.stack([column.at(thresholds) for column in self.sums], axis=-1)

    def at_own(self, thresholds: Floats) -> Array:
        """Return each training set's sums at its own row of thresholds: one for all columns, or for each."""
        sets = np.arange(len(thresholds))
        by_column = np.broadcast_to(thresholds, (len(sets), len(self.sums))).T
        sums = [column.at(at)[:, sets, sets] for column, at in zip(self.sums, by_column, strict=True)]
        return np.stack(sums, axis=-1)[:, :, None]

    @cached_property
    def totals(self) -> Array:
        """The sums when everything is flagged."""
        return self.at(_FLAG_EVERYTHING)

    @cached_property
    def weight(self) -> Numbers:
        """The weight of each training set, with shape (training sets, 1)."""
        weight: Numbers = self.totals[0, ..., 0] + self.totals[1, ..., 0]
        return weight

    def outcome(self, sums: Array) -> Outcome:
        """Complete running sums with the false and true negatives."""
        tp, fp = sums[0], sums[1]
        counts = Counts(tp, fp, self.totals[0] - tp, self.totals[1] - fp)
        return Outcome(counts, sums[2] + sums[3] if len(sums) > 2 else None)
