"""A condition on a measure, such as `recall[urgent].low >= 0.8`, and the conditions that guard nothing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isfinite

import numpy as np

from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Bools, Numbers
from fmeasure.measures.measure import EVERY_CLASS, Measure

_COMPARISON = re.compile(
    r"(>=|<=|==|>|<|≥|≤)\s*([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?)\s*(%?)\Z", re.I
)
_MAX_LENGTH = 2000

_SHARE_FOR_COUNT = {"alerts": "alert_rate", "tp": "recall", "fp": "fpr", "tn": "specificity"}
OF_THE_TRUTH = ("support", "uncertainty")
"""Measures that describe the test set, and are the same for every model."""
_VOLUMES = ("alerts", "alert_rate")
"""Measures for which too little can be as much a fault as too much."""


@dataclass(frozen=True)
class Requirement:
    """`MEASURE[.change|.gain][.low|.high] OP NUMBER`. An undefined value never meets it.

    Attributes:
        measure: What is measured.
        contrast: "change" for new minus old, "gain" for the same signed so that more is better, and ""
            for the model's own value.
        bound: "value", or the end of its interval that is tested: "low" or "high".
        operator: One of >=, <=, >, < and ==.
        number: The limit.

    >>> str(Requirement.parse("macro_f1.change.low>=-1%"))
    'macro_f1.change.low >= -0.01'
    """

    measure: Measure
    contrast: str
    bound: str
    operator: str
    number: float

    @staticmethod
    def parse(text: "str | Requirement") -> "Requirement":
        """Read a requirement. A percentage of something that is no share is refused."""
        if isinstance(text, Requirement):
            return text
        readable = isinstance(text, str) and len(text) < _MAX_LENGTH
        comparison = _COMPARISON.search(text.strip()) if readable else None
        if comparison is None or not isfinite(float(comparison[2])):
            raise InputError(
                f"{quoted(text)} is not a requirement. Write a measure, one of >= <= > < ==, and a number, "
                'as in "recall[urgent] >= 0.9". In a shell, put it in quotes.'
            )
        operator, number, percent = comparison.groups()
        subject, bound = _split_suffix(text.strip()[: comparison.start()].rstrip(), ("low", "high", "value"))
        name, contrast = _split_suffix(subject, ("change", "gain"))
        requirement = Requirement(
            Measure.parse(name),
            contrast,
            bound or "value",
            {"≥": ">=", "≤": "<="}.get(operator, operator),
            float(number) / (100 if percent else 1),
        )
        if contrast:
            requirement.measure.refuse_gap()
        if contrast == "gain":
            requirement.measure.require_direction(f"{requirement.measure}.gain")
        if percent and requirement.measure.bounds[1] == inf:
            raise InputError(
                f"In {quoted(text.strip())}, {requirement.measure} is an amount, not a share, so it has no "
                f"percentage.\n{share_advice(requirement)}"
            )
        return requirement

    def of_class(self, label: str) -> "Requirement":
        """The same requirement for one class. It is made once, however many groups have that class."""
        if label not in self._of_classes:
            self._of_classes[label] = replace(self, measure=replace(self.measure, label=label))
        return self._of_classes[label]

    @cached_property
    def _of_classes(self) -> "dict[str, Requirement]":
        return {}

    @property
    def subject(self) -> str:
        """All that stands left of the operator."""
        parts = str(self.measure), self.contrast, "" if self.bound == "value" else self.bound
        return ".".join(filter(None, parts))

    @property
    def possible_range(self) -> tuple[float, float]:
        """The least and the greatest number that the subject can be."""
        low, high = self.measure.bounds
        return (low - high, high - low) if self.contrast else (low, high)

    @property
    def limits_bad_side(self) -> bool:
        """Whether this stands in the way of a worse model, as a floor on recall or a cap on cost does."""
        more_is_better = self.contrast == "gain" or self.measure.higher_is_better
        either_side = self.operator == "==" or not (self.measure.gap or self.measure.definition.directed)
        return either_side or (">" in self.operator) == more_is_better

    def __str__(self) -> str:
        return f"{self.subject} {self.operator} {self.number:.15g}"

    def shortfall(self, values: Numbers | float) -> Numbers:
        """Return how far each value is on the wrong side of the number. On the right side it is negative."""
        gap = np.asarray(values, dtype=np.float64) - self.number
        return np.abs(gap) if self.operator == "==" else gap if "<" in self.operator else -gap

    def holds(self, values: Numbers | float) -> Bools:
        """Return whether each value meets it. One that differs from the number only by rounding equals it."""
        rounding = 1e-14 * max(1, abs(self.number))
        return self.shortfall(values) <= (rounding if "=" in self.operator else -rounding)


def _split_suffix(text: str, words: tuple[str, ...]) -> tuple[str, str]:
    """Return a text without its last dotted word if that is one of `words`, and the word or else ""."""
    stem, dot, word = text.rpartition(".")
    return (stem, word.lower()) if dot and word.lower() in words else (text, "")


def share_advice(requirement: Requirement) -> str:
    """Say how to require a share, to a user who gave one as the limit of an amount."""
    measure = requirement.measure
    if measure.name in _SHARE_FOR_COUNT:
        share = replace(requirement, measure=replace(measure, name=_SHARE_FOR_COUNT[measure.name]))
        return f"For a share, require {quoted(str(share), 200)}. For an amount, write the number itself."
    if measure.name == "fn":
        return "For a share of the positives, set a floor on recall. For an amount, write the number itself."
    return f"Write the limit as a number, in the unit of {measure}."


def parse_requirements(
    texts: "str | Requirement | Iterable[str | Requirement] | None",
) -> tuple[Requirement, ...]:
    """Read one requirement or several. A number out of range, which would decide every case, is refused."""
    parsed = tuple(map(Requirement.parse, [texts] if isinstance(texts, str | Requirement) else texts or ()))
    for requirement in parsed:
        low, high = requirement.possible_range
        if not low <= requirement.number <= high:
            raise InputError(
                f"In {quoted(str(requirement))}, the number is outside the measure's range, {low:g} to "
                f"{high:g}. Write a share as 0.9 or as 90%."
            )
    return parsed


def refuse_idle_gates(requirements: Sequence[Requirement], *, with_baseline: bool) -> None:
    """Refuse a requirement of a release check that even the worst model would meet.

    That is one which every possible value meets, or one which limits a measure only on its good side. A
    limit on the good side may stand beside one on the bad side, so that the two make a band.

    Of a single model, "f1 >= 0" demands that F1 is defined, and is allowed. Beside a baseline it is far more
    likely to be "f1.gain >= 0" with a word left out.
    """
    for requirement in requirements:
        if why := _why_always_met(requirement, with_baseline):
            raise InputError(f"{quoted(str(requirement), 200)} cannot fail: {why}")
    for requirement in requirements:
        undirected = not requirement.contrast and requirement.measure.name in (*OF_THE_TRUTH, *_VOLUMES)
        if not (undirected or any(_guards(other, requirement) for other in requirements)):
            raise InputError(_only_good_side(requirement))


def _why_always_met(requirement: Requirement, with_baseline: bool) -> str:
    measure, number = requirement.measure, requirement.number
    if requirement.contrast and measure.name in OF_THE_TRUTH:
        return f"{measure} describes the truth, which both models share.\nLeave out .{requirement.contrast}."
    low, high = requirement.possible_range
    if (requirement.operator, number) not in ((">=", low), ("<=", high)):
        return ""
    if number == 0 and requirement.limits_bad_side:
        gain = quoted(str(replace(requirement, contrast="gain")), 200)
        advice = f"To compare with the baseline, require {gain}."
        return f"{requirement.subject} is never below 0.\n{advice}" if with_baseline else ""
    advice = "Set a limit that a bad model would miss."
    if abs(number) == 1 and measure.bounds[1] < inf:
        advice += f" For one in a hundred, write {number:g}%."
    return f"{requirement.subject} is never {'below' if number == low else 'above'} {number:g}.\n{advice}"


def _guards(guard: Requirement, requirement: Requirement) -> bool:
    """Whether one requirement limits the bad side of what another is about."""
    measures = requirement.measure, replace(requirement.measure, label=EVERY_CLASS)
    same_subject = guard.measure in measures and bool(guard.contrast) == bool(requirement.contrast)
    return same_subject and guard.limits_bad_side


def _only_good_side(requirement: Requirement) -> str:
    measure, operator = requirement.measure, requirement.operator
    turned = operator.translate(str.maketrans("<>", "><"))
    if not requirement.contrast:
        meant = replace(requirement, operator=turned)
    elif ">" in operator:
        # The user wrote a floor, as for F1, on the change in a measure where less is better.
        meant = replace(requirement, contrast="gain")
    else:
        # The user capped a loss, as for a cost. Negating both sides turns that into a floor on the gain.
        bound = {"low": "high", "high": "low"}.get(requirement.bound, "value")
        meant = Requirement(measure, "gain", bound, turned, 0.0 - requirement.number)
    better = "more" if requirement.contrast == "gain" or measure.higher_is_better else "less"
    subject = f"{measure}.gain" if requirement.contrast == "gain" else measure
    return (
        f"{quoted(str(requirement), 200)} would pass a far worse model: {better} {subject} is better, and "
        f"this limits only the good side.\nTo stop a worse model, require {quoted(str(meant), 200)}. "
        "For a band, limit both sides."
    )
