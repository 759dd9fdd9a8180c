"""A condition on a measure, such as `recall[urgent].low >= 0.8`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite

import numpy as np

from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Bools, Numbers
from fmeasure.measures.measure import Measure

_COMPARISON = re.compile(
    r"(>=|<=|==|>|<|≥|≤)\s*([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?)\s*(%?)\Z", re.I
)
_SUFFIX = re.compile(r"(\.change)?(?:\.(low|high|value))?\Z", re.I)
_MAX_LENGTH = 2000


@dataclass(frozen=True)
class Requirement:
    """`MEASURE[.change][.low|.high] OP NUMBER`. An undefined value never meets it.

    >>> str(Requirement.parse("macro_f1.change.low>=-1%"))
    'macro_f1.change.low >= -0.01'
    """

    measure: Measure
    change: bool
    bound: str
    operator: str
    number: float

    @staticmethod
    def parse(text: "str | Requirement") -> "Requirement":
        if isinstance(text, Requirement):
            return text
        found = (
            _COMPARISON.search(text.strip()) if isinstance(text, str) and len(text) < _MAX_LENGTH else None
        )
        if found is None or not isfinite(float(found[2])):
            raise InputError(
                f"{quoted(text)} is not a requirement. Write a measure, one of >= <= > < ==, and a number, "
                'as in "recall[urgent] >= 0.9". In a shell, put it in quotes.'
            )
        left = text.strip()[: found.start()].rstrip()
        suffix = _SUFFIX.search(left)
        assert suffix is not None
        return Requirement(
            Measure.parse(left[: suffix.start()]),
            bool(suffix[1]),
            (suffix[2] or "value").lower(),
            {"≥": ">=", "≤": "<="}.get(found[1], found[1]),
            float(found[2]) / (100 if found[3] else 1),
        )

    @property
    def subject(self) -> str:
        """All that stands left of the operator."""
        return f"{self.measure}{'.change' * self.change}{'' if self.bound == 'value' else '.' + self.bound}"

    def __str__(self) -> str:
        return f"{self.subject} {self.operator} {self.number:.15g}"

    def shortfall(self, values: Numbers | float) -> Numbers:
        """How far each value is from the number on the wrong side: negative on the right side."""
        gap = np.asarray(values, dtype=np.float64) - self.number
        return np.abs(gap) if self.operator == "==" else gap if "<" in self.operator else -gap

    def holds(self, values: Numbers | float) -> Bools:
        """Whether each value meets it. A value that differs from the number only by rounding equals it."""
        rounding = 1e-14 * max(1, abs(self.number))
        return self.shortfall(values) <= (rounding if "=" in self.operator else -rounding)


def parse_requirements(
    texts: "str | Requirement | Iterable[str | Requirement] | None",
) -> tuple[Requirement, ...]:
    """One requirement, or several. Refuses a number out of range, which would decide every case."""
    found = tuple(map(Requirement.parse, [texts] if isinstance(texts, str | Requirement) else texts or ()))
    for requirement in found:
        low, high = requirement.measure.bounds
        low, high = (low - high, high - low) if requirement.change else (low, high)
        if not low <= requirement.number <= high:
            raise InputError(
                f"In {quoted(str(requirement))}, the number is outside the measure's range, {low:g} to "
                f"{high:g}. Write a share as 0.9 or as 90%."
            )
    return found
