"""Scores sorted once, for curves, areas, thresholds and calibration to read."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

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

    Each is a step. Weights are int64 for counts of rows and float64 otherwise. A score that only rows without
    weight have makes no step. `unproposed` is the weight of the true items that have no score at all, and are
    misses at every threshold.

    >>> tally = ScoreTally.of(np.array([True, False, True]), np.array([0.9, 0.4, 0.4]))
    >>> tally.scores, tally.positive, tally.negative
    (array([0.9, 0.4]), array([1, 1]), array([0, 1]))
    """

    scores: Floats
    positive: Numbers
    negative: Numbers
    unproposed: float = 0

    @staticmethod
    def of(positives: Bools, scores: Floats, weight: Numbers | None = None) -> "ScoreTally":
        """Tally rows, whose scores hold no NaN."""
        return _SortedRows(*sorting.sort_rows(positives, scores, weight), scores, weight)

    @staticmethod
    def of_column(rows: ScoredRows, column: int) -> "ScoreTally":
        """Tally one score column, all groups as one."""
        return ScoreTally.of(rows.positives(column), rows.scores[:, column], row_weights(rows.units))

    @staticmethod
    def of_items(real: Bools, scores: Floats, weight: Numbers | None = None) -> "ScoreTally":
        """Tally the entries of `ScoredItems`."""
        every = ScoreTally.of(real, scores, weight)
        steps = np.count_nonzero(every.scores > NEVER)
        unproposed = every.positive[steps:].sum().item()
        return ScoreTally(every.scores[:steps], every.positive[:steps], every.negative[:steps], unproposed)

    @staticmethod
    def placed(positives: Bools, scores: Floats, weight: Numbers | None = None) -> "tuple[ScoreTally, Ints]":
        """The tally, and the step of each row. A row without weight may be given a neighbouring step."""
        ordered, rows = sorting.descending(scores)
        marks = sorting.marks_of(positives, weight).take(rows)
        return _SortedRows(ordered, marks, scores, weight), sorting.places(ordered, marks, rows)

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
        return Counts(tp, fp, tp[-1:] + self.unproposed - tp, fp[-1:] - fp)

    @property
    def totals(self) -> tuple[float, float]:
        """The weight of all positives and of all negatives."""
        positive, negative = sorting.totals_of_steps(self.positive, self.negative)
        return positive + self.unproposed, negative

    def hits(self) -> Iterator[Hits]:
        """The steps that hold positives, which are all that an area reads, a block at a time."""
        return sorting.hits_of_steps(self.positive, self.negative)


class _SortedRows(ScoreTally):
    """A tally that works out its steps on demand. They can take three times the room of the scores."""

    _rows: tuple[Floats, Array]
    _types: tuple[np.dtype[Any], type]

    def __init__(self, ordered: Floats, marks: Array, scores: Floats, weight: Numbers | None) -> None:
        kind = np.float64 if weight is not None and weight.dtype.kind == "f" else np.int64
        vars(self).update(_rows=(ordered, marks), _types=(scores.dtype, kind))

    def __getattr__(self, name: str) -> Array:
        if name not in ("scores", "positive", "negative"):
            raise AttributeError(name)
        scores, positive, negative = sorting.steps(*self._rows, self._types[1])
        found = {
            "scores": scores.astype(self._types[0], copy=False),
            "positive": positive,
            "negative": negative,
        }
        vars(self).update(found)
        return found[name]

    @cached_property
    def totals(self) -> tuple[float, float]:
        return sorting.totals(*self._rows)

    def hits(self) -> Iterator[Hits]:
        return sorting.hits(*self._rows)


def row_weights(units: Units) -> Numbers | None:
    """The weight of each kind as a tally takes it: None if each is one row without a sample weight."""
    return None if units.single and not units.weighted else units.weight
