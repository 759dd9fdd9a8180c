"""What the rules for rows with one label share: their base class, and the calibration that some hold."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar
from zlib import crc32

import numpy as np

from fmeasure.core.coded import places
from fmeasure.core.decision_rule import DEFAULT_RULE, DecisionRule, ModelScores
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.scored import are_probabilities
from fmeasure.core.types import Floats, Ints, Label
from fmeasure.kernels.runtime import blockwise
from fmeasure.kernels.sorting import ranks_among

FAR = 1e300
"""Stands in for an infinite score where scores are subtracted."""


class RowRule(DecisionRule):
    """A rule for rows with one label that is more than a threshold. Only an operating point gives one.

    Attributes:
        kind: Its name in a saved file.
    """

    kind: ClassVar[str]

    @abstractmethod
    def sentence(self, positive: str, score: str) -> str:
        """Say what the rule does, given the positive class and the word for a score."""

    def notes(self, scores: ModelScores) -> list[str]:
        """Say what a reader should know of how the rule met these rows."""
        return []

    @property
    def reads_probabilities(self) -> bool:
        """Whether the rule weighs prices by the scores, so that it matters how well they are calibrated."""
        return False

    @property
    def cuts(self) -> tuple[float, ...]:
        return ()

    def boundaries(self, columns: tuple[Label, ...]) -> Floats:
        return np.asarray(np.mean(self.cuts or DEFAULT_RULE.cuts), np.float64)

    def __str__(self) -> str:
        return f"{self.kind}#{crc32(repr(self).encode()):08x}"


@dataclass(frozen=True)
class Calibration:
    """An isotonic fit: the corners of a rising curve from scores to probabilities, level beyond its ends.

    >>> Calibration((1.0, 3.0), (0.0, 0.5))(np.array([0, 2, 9]))
    array([0.  , 0.25, 0.5 ])
    """

    scores: tuple[float, ...]
    probabilities: tuple[float, ...]

    def __post_init__(self) -> None:
        rising = (np.diff(self.scores) > 0).all() and (np.diff(self.probabilities) >= 0).all()
        if not (rising and len(self.scores) == len(self.probabilities) > 0):
            raise ValueError("its calibration is not a rising curve")

    def __call__(self, scores: Floats) -> Floats:
        """This is `np.interp`, whose search for each score's corners takes several times as long."""
        scores = np.clip(scores, -FAR, FAR, dtype=np.float64)
        corners, heights = np.array(self.scores[::-1], np.float64), np.array(self.probabilities[::-1])
        # Piece k has k corners above it, so the first and the last are the level ends.
        piece = ranks_among(corners, scores) >> 1
        start, base = (np.append(own, own[-1]) for own in (corners, heights))
        width, rise = np.concatenate([[np.inf], -np.diff(corners), [np.inf]]), -np.diff(base, prepend=base[0])
        return blockwise(lambda x, k: base[k] + (x - start[k]) / width[k] * rise[k], scores, piece)


def class_probabilities(scores: Floats, calibrations: Sequence[Calibration]) -> Floats:
    """Calibrate each competing column, and scale each row to a sum of 1. A row of zeros becomes uniform."""
    fitted = np.column_stack([fit(column) for fit, column in zip(calibrations, scores.T, strict=True)])
    fitted[~fitted.any(axis=1)] = 1
    return np.asarray(fitted / fitted.sum(axis=1, keepdims=True))


def require_probabilities(scores: Floats) -> Floats:
    """Return the scores as float64, or refuse them if they are not from 0 to 1."""
    if not are_probabilities(scores):
        raise InputError(
            f"This rule was chosen on probabilities, but these scores run from {scores.min():g} to "
            f"{scores.max():g}.\nPass scores of the kind that chose it."
        )
    return scores.astype(np.float64, copy=False)


def columns_of(classes: tuple[str, ...], scores: ModelScores) -> Ints:
    """Return the score column of each of a rule's classes, or refuse scores of other classes."""
    found = places(classes, [name_of(label) for label in scores.columns])
    if len(classes) != len(scores.columns) or (found < 0).any():
        raise InputError(
            f"This rule is for the classes {listed(classes)}, but the scores are for "
            f"{listed(scores.columns)}.\nPass {option('y_score')} with a column for each of the former."
        )
    return found


def name_of(label: Label) -> str:
    """Spell a class or a segment so that it is the same from a frame, from a file and from a saved rule.

    >>> name_of(7.0), name_of(True), name_of("TRUE")
    ('7', 'true', 'true')
    """
    text = str(int(label) if isinstance(label, float) and label.is_integer() else label)
    return text.lower() if text.lower() in ("true", "false") else text.removesuffix(" 00:00:00")
