"""What any threshold would do: to all the rows, or to the training rows of every fold at once.

Each set of rows that chooses a threshold is a fit. Amounts have shape (channels, fits, thresholds). The
channels are tp and fp and, where prices differ by row, the cost of the rows left alone and of those flagged.
So as the threshold falls, even channels get better and odd ones worse.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.score_tally import ScoreTally, row_weights
from fmeasure.core.scored import ScoredRows
from fmeasure.core.types import Array, Floats, Ints, Numbers
from fmeasure.kernels.grouping import add_at
from fmeasure.kernels.runtime import MIN_THREAD_ROWS, in_threads
from fmeasure.measures.costs import cost, prices_of
from fmeasure.measures.views import class_view

THREAD_CELLS = 2 * MIN_THREAD_ROWS

_EVERYTHING = np.array([-np.inf])


class Ladder(NamedTuple):
    """One score column: its distinct scores in descending order, and the amounts at any thresholds."""

    scores: Floats
    at: Callable[[Floats], Array]

    @staticmethod
    def of(rows: ScoredRows, column: int, evidence: Evidence) -> "Ladder":
        if not rows.units.prices:
            return Ladder.of_tally(ScoreTally.of_column(rows, column))
        positives, weight = rows.positives(column), rows.units.weight
        tally, place = ScoreTally.placed(positives, rows.scores[:, column], row_weights(rows.units))
        hits, prices, none = weight * positives, prices_of(evidence, rows.units), np.zeros(1)
        alone, flagged = (
            add_at(place, cost(counts, prices), len(tally) + 1)[:-1]
            for counts in (Counts(none, none, hits, none), Counts(hits, weight - hits, none, none))
        )
        sums = _running([tally.positive, tally.negative, alone[::-1], flagged])
        # Summed from the bottom, so that a high price for a miss leaves no residue where nothing is missed.
        sums[2] = sums[2, ::-1]
        return Ladder._of_sums(tally.scores, sums)

    @staticmethod
    def of_tally(tally: ScoreTally) -> "Ladder":
        return Ladder._of_sums(tally.scores, _running([tally.positive, tally.negative]))

    @staticmethod
    def _of_sums(scores: Floats, sums: Numbers) -> "Ladder":
        def at(thresholds: Floats) -> Array:
            # Thresholds are scores, so nothing is rounded; with unequal types NumPy would copy every score.
            below = scores[::-1].searchsorted(thresholds.astype(scores.dtype, copy=False))
            return sums.take(len(scores) - below, axis=1)[:, None]

        return Ladder(scores, at)


def _running(channels: Sequence[Numbers]) -> Numbers:
    sums = np.empty((len(channels), len(channels[0]) + 1), channels[-1].dtype)
    sums[:, 0] = 0
    many = len(channels[0]) >= THREAD_CELLS
    in_threads(lambda i: channels[i].cumsum(out=sums[i, 1:]), range(len(channels)), if_so=many)
    return sums


class Flagged(NamedTuple):
    """Counts of shape (..., fits, thresholds, columns), with their cost where prices differ by row."""

    counts: Counts
    cost: Floats | None

    def of(self, columns: Array | slice) -> "Flagged":
        counts = self.counts.map(lambda count: count[..., columns])
        return Flagged(counts, None if self.cost is None else self.cost[..., columns])


@dataclass(frozen=True, eq=False)
class Sweep:
    """Some score columns under one threshold: their distinct scores, their ladders, and each fit's rows."""

    scores: Floats
    ladders: Sequence[Ladder]
    rows: Callable[[int], ScoredRows]

    @staticmethod
    def of(rows: ScoredRows, evidence: Evidence) -> "Sweep":
        """One fit, to all the rows."""
        if evidence.positive is not None and not (evidence.settings.logits or rows.units.prices):
            ladders = [Ladder.of_tally(class_view(evidence.positive).tally(evidence))]
        else:
            ladders = [Ladder.of(rows, column, evidence) for column in range(rows.scores.shape[1])]
        scores = ladders[0].scores
        if len(ladders) > 1:
            scores = np.concatenate([ladder.scores for ladder in ladders])
            scores = ScoreTally.of(np.zeros(len(scores), bool), scores).scores
        return Sweep(scores, ladders, lambda fit: rows)

    def column(self, column: int) -> "Sweep":
        def rows(fit: int) -> ScoredRows:
            every = self.rows(fit)
            return ScoredRows(every.units, every.positives(column)[:, None], every.scores[:, column, None])

        return Sweep(self.ladders[column].scores, [self.ladders[column]], rows)

    def thresholds(self, cuts: Ints) -> Floats:
        """The threshold that flags so many of the distinct scores."""
        return np.where(cuts > 0, self.scores[cuts - 1], np.inf)

    def at(self, thresholds: Floats) -> Array:
        """The amounts, with a last axis for the columns."""
        if len(self.ladders) == 1:
            return self.ladders[0].at(thresholds)[..., None]
        return np.stack([ladder.at(thresholds) for ladder in self.ladders], axis=-1)

    def at_own(self, thresholds: Floats) -> Array:
        """The amounts of each fit at its own threshold for each column, or for all of them."""
        fits = np.arange(len(thresholds))
        columns = np.broadcast_to(thresholds, (len(fits), len(self.ladders))).T
        own = [ladder.at(at)[:, fits, fits] for ladder, at in zip(self.ladders, columns, strict=True)]
        return np.stack(own, axis=-1)[:, :, None]

    @cached_property
    def totals(self) -> Array:
        """The amounts when everything is flagged."""
        return self.at(_EVERYTHING)

    @cached_property
    def weight(self) -> Numbers:
        """The weight of each fit's rows, of shape (fits, 1)."""
        weight: Numbers = self.totals[0, ..., 0] + self.totals[1, ..., 0]
        return weight

    def outcome(self, amounts: Array) -> Flagged:
        tp, fp = amounts[0], amounts[1]
        counts = Counts(tp, fp, self.totals[0] - tp, self.totals[1] - fp)
        return Flagged(counts, amounts[2] + amounts[3] if len(amounts) > 2 else None)
