"""Rows with their scores, and the arithmetic on scores that decision rules share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from fmeasure.core.coded import Coded, places
from fmeasure.core.types import Array, Bools, Floats, Ints, Label
from fmeasure.core.units import Units
from fmeasure.kernels.conversion import largest
from fmeasure.kernels.dense import plainly_within


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The truth and the scores of each kind of row, in arrays of our own.

    `scores` has shape (kinds, columns), is float32 or float64, and holds no NaN. `truth` is one label a row,
    or a matrix like `scores`. Once settled, `columns` gives the class that each column scores, and the codes
    of a `truth` with one label a row index the settled classes; before, it holds the headers, if any.

    An accumulator may keep only which of several competing scores was the largest. `largest_of` is then their
    number, and `scores` has a single column, which holds the index of the largest.
    """

    units: Units
    truth: Coded | Bools
    scores: Floats
    columns: tuple[Label, ...] | None = None
    largest_of: int = 0

    @property
    def width(self) -> int:
        """The number of score columns that the model gave."""
        return self.largest_of or self.scores.shape[1]

    def largest_columns(self) -> Ints:
        """The first largest score column of each kind."""
        return self.scores[:, 0].astype(np.int64) if self.largest_of else largest(self.scores)

    @cached_property
    def within_unit(self) -> bool:
        """Whether every score is from 0 to 1."""
        return are_probabilities(self.scores)

    def positives(self, column: int) -> Bools:
        """Return which kinds truly belong to the class that a column scores."""
        if not isinstance(self.truth, Coded):
            return self.truth[:, column]
        label = (self.columns or ())[column]
        positives: Bools = self.truth.codes == (self.truth.values or ()).index(label)
        return positives

    @property
    def truth_matrix(self) -> Bools:
        """The truth as a matrix like `scores`: whether each kind has the class of each column."""
        if not isinstance(self.truth, Coded):
            return self.truth
        return np.column_stack([self.positives(column) for column in range(self.scores.shape[1])])

    def with_units(self, units: Units) -> "ScoredRows":
        return replace(self, units=units)

    def take(self, kinds: Array) -> "ScoredRows":
        truth = self.truth.take(kinds) if isinstance(self.truth, Coded) else self.truth[kinds]
        return replace(self, units=self.units.take(kinds), truth=truth, scores=self.scores[kinds])

    def arranged(self, columns: tuple[Label, ...] | None) -> "ScoredRows":
        """Return a copy with the columns in the given order, or the same rows if they have other columns."""
        if not (columns and self.columns and columns != self.columns and set(columns) == set(self.columns)):
            return self
        order = places(columns, self.columns)
        truth = self.truth if isinstance(self.truth, Coded) else self.truth[:, order]
        return ScoredRows(self.units, truth, self.scores[:, order], columns)

    @staticmethod
    def concat(parts: "Sequence[ScoredRows]") -> "ScoredRows":
        """Join rows with the same score columns end to end."""
        parts = [part.arranged(parts[0].columns) for part in parts]
        coded = [part.truth for part in parts if isinstance(part.truth, Coded)]
        matrices = [part.truth for part in parts if not isinstance(part.truth, Coded)]
        return ScoredRows(
            Units.concat([part.units for part in parts]),
            Coded.concat(coded) if coded else np.concatenate(matrices),
            np.concatenate([part.scores for part in parts]),
            parts[0].columns,
        )


def probabilities(scores: Floats, *, exclusive: bool) -> Floats:
    """Turn a matrix of logits into probabilities: by softmax where columns compete, and else by sigmoid."""
    from scipy.special import expit, softmax

    wide = scores.astype(np.float64)
    if exclusive and scores.shape[1] > 1:
        # Infinite logits would give inf - inf.
        return np.asarray(softmax(np.clip(wide, -1e300, 1e300), axis=1))
    return np.asarray(expit(wide))


def flagged(scores: Floats, threshold: float | Floats) -> Bools:
    """Return which scores are at or above a threshold, compared in the scores' own precision."""
    return scores >= in_precision(threshold, scores.dtype)


def in_precision(threshold: float | Floats, dtype: DTypeLike) -> Floats:
    """Return a threshold as the nearest number of the scores' type.

    The float32 that prints as 0.7 is 0.699999988. It must reach a threshold of 0.7, as it does under NumPy's
    `>=` and after a trip through a CSV file. A threshold too small for the type does not become 0, nor one
    too large infinite, because either would flag scores that are below it.

    >>> in_precision(np.array([0.7, 1e-60]), np.float32)
    array([7.e-01, 1.e-45], dtype=float32)
    """
    wide = np.asarray(threshold, np.float64)
    if np.dtype(dtype) != np.float32:
        return wide
    with np.errstate(over="ignore", under="ignore"):
        near = wide.astype(np.float32)
        lost = (near < wide) & ((near == 0) | np.isinf(near))
        return np.where(lost, np.nextafter(near, np.float32(np.inf)), near)


def log_odds(scores: Floats, *, exclusive: bool) -> Floats:
    """Turn a matrix of logits into each column's log-odds. Of two that compete, that is their difference."""
    if not (exclusive and scores.shape[1] == 2):
        return scores
    wide = np.clip(scores.astype(np.float64), -1e300, 1e300)
    return wide - wide[:, ::-1]


def are_probabilities(scores: Floats) -> bool:
    return not scores.size or plainly_within(scores, 1) or bool(scores.min() >= 0 and scores.max() <= 1)
