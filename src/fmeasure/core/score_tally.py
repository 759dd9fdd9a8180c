"""Scores sorted once, for curves, areas, thresholds and calibration to read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.scored import ScoredRows
from fmeasure.core.scored_items import NEVER
from fmeasure.core.types import Array, Bools, Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.kernels import sorting
from fmeasure.kernels.sorting import Hits


@dataclass(frozen=True, eq=False)
class ScoreTally:
    """The distinct scores in descending order, with the weight of the positives and negatives at each.

    Each distinct score is a *step*. A score that only rows without weight have makes no step. The steps can
    take three times the room of the scores, so they are read off the sorted rows only when asked for.

    Attributes:
        ordered, marks: The sorted rows, as `kernels.sorting` gives them.
        score_type: The type that the scores came in.
        weight_type: int64 for counts of rows, and float64 for sample weights.
        unproposed: The weight of the true items that have no score, and are misses at every threshold.

    >>> tally = ScoreTally.of(np.array([True, False, True]), np.array([0.9, 0.4, 0.4]))
    >>> tally.scores, tally.positive, tally.negative
    (array([0.9, 0.4]), array([1, 1]), array([0, 1]))
    """

    ordered: Floats
    marks: Array
    score_type: np.dtype[np.floating]
    weight_type: type[np.int64 | np.float64]
    unproposed: float = 0

    @staticmethod
    def of(positives: Bools, scores: Floats, weight: Numbers | None = None) -> "ScoreTally":
        """Tally rows, whose scores hold no NaN."""
        weight_type = np.float64 if weight is not None and weight.dtype.kind == "f" else np.int64
        return ScoreTally(*sorting.sort_rows(positives, scores, weight), scores.dtype, weight_type)

    @staticmethod
    def of_column(rows: ScoredRows, column: int) -> "ScoreTally":
        """Tally one score column, all groups as one."""
        return ScoreTally.of(rows.positives(column), rows.scores[:, column], row_weights(rows.units))

    @staticmethod
    def of_items(real: Bools, scores: Floats, weight: Numbers | None = None) -> "ScoreTally":
        """Tally the entries of `ScoredItems`."""
        every = ScoreTally.of(real, scores, weight)
        proposed = np.count_nonzero(every.ordered > NEVER)
        unproposed = every.weight_type(np.maximum(every.marks[proposed:], 0).sum()).item()
        return replace(
            every, ordered=every.ordered[:proposed], marks=every.marks[:proposed], unproposed=unproposed
        )

    @staticmethod
    def placed(positives: Bools, scores: Floats, weight: Numbers | None = None) -> "tuple[ScoreTally, Ints]":
        """The tally, and the step of each row."""
        tally = ScoreTally.of(positives, scores, weight)
        return tally, tally.steps_of(scores)

    @cached_property
    def _steps(self) -> tuple[Floats, Numbers, Numbers]:
        scores, positive, negative = sorting.steps(self.ordered, self.marks, self.weight_type)
        return scores.astype(self.score_type, copy=False), positive, negative

    @property
    def scores(self) -> Floats:
        return self._steps[0]

    @property
    def positive(self) -> Numbers:
        return self._steps[1]

    @property
    def negative(self) -> Numbers:
        return self._steps[2]

    @property
    def weight(self) -> Numbers:
        """The weight of all rows at each step."""
        weight: Numbers = self.positive + self.negative
        return weight

    def __len__(self) -> int:
        return len(self.scores)

    def steps_of(self, scores: Floats) -> Ints:
        """The step of each of the tallied rows. A row without weight may be given a neighbouring step."""
        above: Ints = sorting.ranks_among(self.scores, scores) >> 1
        return above.clip(max=max(len(self) - 1, 0))

    def counts(self) -> Counts:
        """The counts when each step's score is the threshold, so that `score >= threshold` is flagged.

        They have shape (steps,). Flagging nothing is not among them.
        """
        tp, fp = self.positive.cumsum(), self.negative.cumsum()
        return Counts(tp, fp, tp[-1:] + self.unproposed - tp, fp[-1:] - fp)

    @cached_property
    def totals(self) -> tuple[float, float]:
        """The weight of all positives and of all negatives."""
        positive, negative = sorting.totals(self.ordered, self.marks)
        return positive + self.unproposed, negative

    def hits(self) -> Iterator[Hits]:
        """The steps that hold positives, which are all that an area reads, a block at a time."""
        return sorting.hits(self.ordered, self.marks)

    def scores_of_hits(self) -> Floats:
        """The scores of the steps that hold positives, as float64."""
        scores: Floats = self.ordered.take(np.flatnonzero(self.marks > 0))
        return scores[sorting.begins_step(scores)]


def row_weights(units: Units) -> Numbers | None:
    """The weight of each kind as a tally takes it: None if each is one row without a sample weight."""
    return None if units.single and not units.weighted else units.weight
