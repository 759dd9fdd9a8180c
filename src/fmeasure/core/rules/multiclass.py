"""Rules that pick one of several classes: offsets, the least expected cost, and a floor on the confidence."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fmeasure.core.decision_rule import ModelScores, PlainRule
from fmeasure.core.rules.base import (
    FAR,
    Calibration,
    RowRule,
    class_probabilities,
    columns_of,
    require_probabilities,
)
from fmeasure.core.scored import flagged
from fmeasure.core.types import Bools, Floats, Ints, Label
from fmeasure.kernels.conversion import largest

_LEAST_PROBABILITY = 1e-300


@dataclass(frozen=True)
class ClassRule(RowRule):
    """Predict the class with the greatest merit; among equals, the first of `classes`."""

    classes: tuple[str, ...]

    @abstractmethod
    def merits(self, scores: ModelScores) -> Floats:
        """Return the merit of each class in each row, with the columns in the order of `classes`."""

    def arranged(self, scores: ModelScores) -> ModelScores:
        """Return a copy in the order of `classes`, so that no rounding depends on the columns' order."""
        return ModelScores(
            scores.values.take(columns_of(self.classes, scores), axis=1),
            self.classes,
            scores.logits,
            exclusive=True,
        )

    def best(self, scores: ModelScores) -> tuple[Ints, Floats]:
        """Return the score column of each row's class, and its merit."""
        merits = self.merits(scores)
        best = largest(merits)
        return columns_of(self.classes, scores)[best], merits[np.arange(len(best)), best]

    def choose(self, scores: ModelScores) -> tuple[Ints, Bools | None]:
        """Return the score column of each row's class, and which rows are deferred if the rule may defer."""
        return self.best(scores)[0], None

    def apply(self, scores: ModelScores) -> Bools:
        return np.asarray(self.best(scores)[0][:, None] == np.arange(len(scores.columns)))

    @property
    def plain(self) -> PlainRule:
        return ()


@dataclass(frozen=True)
class ClassOffsets(ClassRule):
    """Add an offset to each class's score, or with `in_logs` to the logarithm of its probability."""

    kind: ClassVar[str] = "offsets"

    offsets: tuple[float, ...]
    in_logs: bool

    def __post_init__(self) -> None:
        if len(self.offsets) != len(self.classes) or not np.isfinite(self.offsets).all():
            raise ValueError("its classes and their offsets do not agree")

    def merits(self, scores: ModelScores) -> Floats:
        own = self.arranged(scores).values.astype(np.float64, copy=False)
        if self.in_logs:
            return np.asarray(
                np.log(np.maximum(require_probabilities(own), _LEAST_PROBABILITY)) + self.offsets
            )
        return np.asarray(np.clip(own, -FAR, FAR) + self.offsets)

    def sentence(self, positive: str, score: str) -> str:
        scale = "log probability" if self.in_logs else "logit" if score == "probability" else score
        return f"predict the class with the largest {scale}{' plus offset' * any(self.offsets)}"

    @property
    def plain(self) -> dict[Label, float]:
        return dict(zip(self.classes, self.offsets, strict=True))


@dataclass(frozen=True)
class LeastExpectedCost(ClassRule):
    """Predict the class j with the least Σᵢ pᵢ·costs[i][j]. The pᵢ pass through any `calibrations`."""

    kind: ClassVar[str] = "least_cost"

    costs: tuple[tuple[float, ...], ...]
    calibrations: tuple[Calibration, ...] = ()

    def __post_init__(self) -> None:
        size = len(self.classes)
        if np.shape(self.costs) != (size, size) or len(self.calibrations) not in (0, size):
            raise ValueError("its classes and their costs do not agree")

    def merits(self, scores: ModelScores) -> Floats:
        own = self.arranged(scores).on_scale
        chances = (
            class_probabilities(own, self.calibrations) if self.calibrations else require_probabilities(own)
        )
        # For most true classes any error costs 1, so they need no product with their row of the matrix.
        costs = np.array(self.costs)
        priced = np.flatnonzero((costs != 1 - np.eye(len(costs))).any(axis=1))
        of_priced = chances.take(priced, axis=1)
        chances[:, priced] = 0
        # A matrix product rounds differently with the number of rows, which could move a row across a floor.
        return np.asarray(-_sums_of_others(chances) - np.einsum("ij,jk->ik", of_priced, costs[priced]))

    def sentence(self, positive: str, score: str) -> str:
        how = ", by the calibrated scores" * bool(self.calibrations)
        return f"predict the class with the least expected cost{how}"

    @property
    def reads_probabilities(self) -> bool:
        return True


def _sums_of_others(chances: Floats) -> Floats:
    """Return each row's sum without each of its cells, which stays precise beside a cell that is nearly 1.

    >>> _sums_of_others(np.array([[1.0, 1e-30, 0.0]])).tolist()
    [[1e-30, 1.0, 1.0]]
    """
    top, rest = (np.arange(len(chances)), largest(chances)), chances.copy()
    rest[top] = 0
    return np.asarray((chances[top][:, None] - chances) + rest.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class ConfidenceFloor(ClassRule):
    """Predict the class with the largest score, and defer the row if that score is below `floor`.

    With `least_cost`, that rule picks the class, and the confidence is minus its expected cost.
    """

    kind: ClassVar[str] = "floor"

    floor: float
    least_cost: LeastExpectedCost | None = None

    def merits(self, scores: ModelScores) -> Floats:
        if self.least_cost is not None:
            return self.least_cost.merits(scores)
        return self.arranged(scores).on_scale

    def choose(self, scores: ModelScores) -> tuple[Ints, Bools]:
        column, confidence = self.best(scores)
        return column, ~flagged(confidence, self.floor)

    def deferred(self, scores: ModelScores) -> Bools:
        return self.choose(scores)[1]

    def sentence(self, positive: str, score: str) -> str:
        if self.least_cost is not None:
            return f"{self.least_cost.sentence(positive, score)}, and defer when that is above {-self.floor}"
        return f"predict the class with the largest {score}, and defer when that is below {self.floor}"

    @property
    def reads_probabilities(self) -> bool:
        return self.least_cost is not None

    @property
    def plain(self) -> float:
        return self.floor
