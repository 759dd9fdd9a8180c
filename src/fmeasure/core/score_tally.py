"""Scores sorted once, for curves, areas, thresholds and calibration to read."""

from dataclasses import dataclass

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.scored import ScoredRows
from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.kernels.sorting import placed_steps, steps


@dataclass(frozen=True, eq=False)
class ScoreTally:
    """The distinct scores in descending order, with the weight of the positives and negatives at each.

    Each is a step. Weights are int64 for counts of rows and float64 otherwise. A score that only rows without
    weight have makes no step.

    >>> tally = ScoreTally.of(np.array([True, False, True]), np.array([0.9, 0.4, 0.4]))
    >>> tally.scores, tally.positive, tally.negative
    (array([0.9, 0.4]), array([1, 1]), array([0, 1]))
    """

    scores: Floats
    positive: Numbers
    negative: Numbers

    @staticmethod
    def of(positives: Bools, scores: Floats, weight: Numbers | None = None) -> "ScoreTally":
        """Tally rows, whose scores hold no NaN."""
        tally = ScoreTally(*steps(positives, scores, weight))
        return tally if weight is None else tally._without_empty_steps()

    @staticmethod
    def of_column(rows: ScoredRows, column: int) -> "ScoreTally":
        """Tally one score column, all groups as one."""
        return ScoreTally.of(rows.positives(column), rows.scores[:, column], row_weights(rows.units))

    @staticmethod
    def placed(positives: Bools, scores: Floats, weight: Numbers | None = None) -> "tuple[ScoreTally, Ints]":
        """The tally, and the step of each row. A row without weight may be given a neighbouring step."""
        found, place = placed_steps(positives, scores, weight)
        tally = ScoreTally(*found)
        full = tally if weight is None else tally._without_empty_steps()
        if full is tally:
            return tally, place
        return full, np.maximum(np.cumsum(tally.weight > 0) - 1, 0)[place]

    def __len__(self) -> int:
        return len(self.scores)

    def __add__(self, other: "ScoreTally") -> "ScoreTally":
        return ScoreTally.of(
            np.arange(2 * (len(self) + len(other))) < len(self) + len(other),
            np.concatenate([self.scores, other.scores] * 2),
            np.concatenate([self.positive, other.positive, self.negative, other.negative]),
        )

    @property
    def weight(self) -> Numbers:
        """The weight of all rows at each step."""
        weight: Numbers = self.positive + self.negative
        return weight

    def counts(self) -> Counts:
        """The counts when each step's score is the threshold, so that `score >= threshold` is flagged.

        They have shape (steps,). Flagging nothing is not among them.
        """
        tp, fp = self.positive.cumsum(), self.negative.cumsum()
        return Counts(tp, fp, tp[-1:] - tp, fp[-1:] - fp)

    def _without_empty_steps(self) -> "ScoreTally":
        full = np.logical_or(self.positive, self.negative)
        return self if full.all() else ScoreTally(self.scores[full], self.positive[full], self.negative[full])


def row_weights(units: Units) -> Numbers | None:
    """The weight of each kind as a tally takes it: None if each is one row without a sample weight."""
    return None if units.single and not units.weighted else units.weight
