"""Decision rules: how a model's scores become its decisions.

Every place that turns scores into decisions builds a `ModelScores` and calls a rule's `apply`, so that a rule
decides alike in a report, an accumulator, a list of mistakes and a saved operating point. A new kind of rule
is one subclass of `DecisionRule`, as those in `core.rules` are. What it needs to know of each row beside the
scores belongs in `ModelScores`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from fmeasure.core.classes import ClassFinder, find_class
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.scored import flagged, in_precision, log_odds, probabilities
from fmeasure.core.types import Bools, Floats, Label, Numbers

PlainRule: TypeAlias = float | dict[Label, float] | tuple[float, ...]
"""A rule as users write it in `threshold=`, and as results show and store it."""


@dataclass(frozen=True, eq=False)
class ModelScores:
    """What a rule decides on.

    Attributes:
        values: The scores, with shape (rows, columns).
        columns: The class that each column scores, where that is known.
        logits: Whether the scores need a sigmoid or softmax to be probabilities.
        exclusive: Whether the columns compete for one label a row, so that logits take the softmax.
        positive: The column of the positive class, if there is one.
        segment: Each row's value of `per=`, numbered from 0 as in settled units.
        period: Each row's value of `period=`, likewise.
        weight: How many rows each stands for, unless that is 1 for all.
        prices: The prices that were given, by name: each a number, or one for each row.
    """

    values: Floats
    columns: tuple[Label, ...] = ()
    logits: bool = False
    exclusive: bool = False
    positive: int = 0
    segment: Coded | None = None
    period: Coded | None = None
    weight: Numbers | None = None
    prices: Mapping[str, float | Floats] = field(default_factory=dict)

    @property
    def on_scale(self) -> Floats:
        """The scores as they are shown to users: as given, except that logits become probabilities."""
        return probabilities(self.values, exclusive=self.exclusive) if self.logits else self.values

    def reach(self, threshold: float | Floats) -> Bools:
        """Return which scores are at or above a threshold, which may differ by column.

        For logits, a threshold from 0 to 1 is a probability. Any other is itself a logit, because the sigmoid
        is exactly 1 from about 37 up and so cannot tell large logits apart.
        """
        if not self.logits:
            return flagged(self.values, threshold)
        as_probability = flagged(probabilities(self.values, exclusive=self.exclusive), threshold)
        as_logit = flagged(log_odds(self.values, exclusive=self.exclusive), threshold)
        return np.where((threshold >= 0) & (threshold <= 1), as_probability, as_logit)


class DecisionRule(ABC):
    """A frozen value that says which scores of one model are flagged."""

    @abstractmethod
    def apply(self, scores: ModelScores) -> Bools:
        """Return which scores are flagged, as a matrix of the same shape."""

    @abstractmethod
    def boundaries(self, columns: tuple[Label, ...]) -> Floats:
        """Return the score at which the decision changes, for each column or as one number for all."""

    @property
    @abstractmethod
    def cuts(self) -> tuple[float, ...]:
        """Every number that scores are compared with. Rounding must not move a score across any of them."""

    @property
    @abstractmethod
    def plain(self) -> PlainRule:
        """The rule's numbers in plain Python values. For thresholds, `rule_from` is the inverse."""

    def deferred(self, scores: ModelScores) -> Bools | None:
        """Return which rows go to a person, or None if the rule never defers."""
        return None

    @property
    def needs(self) -> tuple[str, ...]:
        """What the rule reads of each row beside the scores: "per", "period", or the name of a price."""
        return ()

    def __str__(self) -> str:
        return str(self.plain)


@dataclass(frozen=True)
class Threshold(DecisionRule):
    """Flag every score that is at least `value`.

    >>> Threshold(0.5).apply(ModelScores(np.array([[0.4, 0.5]])))
    array([[False,  True]])
    """

    value: float

    def apply(self, scores: ModelScores) -> Bools:
        return scores.reach(self.value)

    def boundaries(self, columns: tuple[Label, ...]) -> Floats:
        return np.asarray(self.value, np.float64)

    @property
    def cuts(self) -> tuple[float, ...]:
        return (self.value,)

    @property
    def plain(self) -> float:
        return self.value

    def least_flagged(self, *, logits: bool, dtype: DTypeLike = np.float64) -> float:
        """Return the least raw score of a type that is flagged. For logits, `value` may be a probability."""
        if not (logits and 0 <= self.value <= 1):
            return float(in_precision(self.value, dtype))
        if self.value == 0:
            return -inf
        # The inverse of the sigmoid could be off by a last digit, so bisect with the sigmoid itself.
        low, high = -750.0, 40.0
        while low < (middle := (low + high) / 2) < high:
            if self.apply(ModelScores(np.array([[middle]]), logits=True)).item():
                high = middle
            else:
                low = middle
        return least_at_or_above(high, dtype)


def least_at_or_above(number: float, dtype: DTypeLike) -> float:
    """Return the least number of a floating-point type that is not below the given one."""
    near = in_precision(number, dtype)
    return float(near if float(near) >= number else np.nextafter(near, inf))


DEFAULT_RULE = Threshold(0.5)
"""The rule for probabilities when the user gives none."""


@dataclass(frozen=True, eq=False)
class LabelThresholds(DecisionRule):
    """A threshold for each label of multilabel data. Without `labels`, they follow the score columns."""

    values: tuple[float, ...]
    labels: tuple[Label, ...] | None = None

    def apply(self, scores: ModelScores) -> Bools:
        return scores.reach(self.boundaries(scores.columns))

    def boundaries(self, columns: tuple[Label, ...]) -> Floats:
        if self.labels in (None, columns):
            if len(self.values) != len(columns):
                raise InputError(f"There are {len(self.values)} thresholds for {len(columns)} score columns.")
            return np.array(self.values, np.float64)
        thresholds, finder = np.full(len(columns), np.nan), ClassFinder(columns)
        for label, value in zip(self.labels or (), self.values, strict=True):
            thresholds[find_class(label, columns, "The label of a threshold", finder)] = value
        if lacking := [columns[column] for column in np.flatnonzero(np.isnan(thresholds))]:
            raise InputError(f"{option('threshold')} has no value for {listed(lacking)}.")
        return thresholds

    @property
    def cuts(self) -> tuple[float, ...]:
        return self.values

    @property
    def plain(self) -> dict[Label, float] | tuple[float, ...]:
        return self.values if self.labels is None else dict(zip(self.labels, self.values, strict=True))

    def __eq__(self, other: object) -> bool:
        # The order in which named labels were given makes no difference.
        return isinstance(other, LabelThresholds) and self.plain == other.plain

    def __hash__(self) -> int:
        return hash(frozenset(self.values))


@dataclass(frozen=True)
class RulePerModel:
    """A rule for each model of a comparison. Without `models`, they follow the models' order.

    This is no rule itself. Each model's evidence gets its own rule before anything is decided.
    """

    rules: tuple[DecisionRule, ...]
    models: tuple[Label, ...] | None = None

    def in_order_of(self, models: tuple[str, ...]) -> tuple[DecisionRule, ...]:
        """Return the rule of each of these models."""
        names = models if self.models is None else tuple(map(str, self.models))
        if len(self.rules) != len(models) or set(names) != set(models):
            raise InputError(
                f"{option('threshold')} must be one for all, or one for each of {listed(models)}."
            )
        by_name = dict(zip(names, self.rules, strict=True))
        return self.rules if self.models is None else tuple(by_name[name] for name in models)


def rule_from(plain: PlainRule) -> DecisionRule:
    """Return the rule that plain values stand for."""
    if isinstance(plain, dict):
        return LabelThresholds(tuple(plain.values()), tuple(plain))
    return LabelThresholds(plain) if isinstance(plain, tuple) else Threshold(plain)
