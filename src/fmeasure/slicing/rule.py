"""The rule that describes a slice. It prints as words, and those words parse back to the same rule."""

import json
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import isnan

import numpy as np

from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.types import Bools
from fmeasure.slicing.cells import Cells, seconds_of

MISSING, PRESENT = "is missing", "is not missing"

_COMPARISONS = {
    "<=": operator.le, ">=": operator.ge, "!=": operator.ne,
    "==": operator.eq, "=": operator.eq, "<": operator.lt, ">": operator.gt,
}  # fmt: skip
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_BARE_NAME = r"[\w.]+"
_NAME = f"{_QUOTED}|{_BARE_NAME}"
_CONDITION = re.compile(
    rf"\s*(?:length\((?P<measured>{_NAME})\)|(?P<column>{_NAME}))\s*"
    rf"(?:(?P<blank>{MISSING}|{PRESENT})|(?P<relation>{'|'.join(_COMPARISONS)})\s*"
    rf"(?P<value>{_QUOTED}|'[^']*'|[^\s\"'=<>]+))(?:\s+and\s+(?=\S)|\s*\Z)"
)


@dataclass(frozen=True)
class Condition:
    """A comparison of one column, or of the length of its cells, with a value. A missing cell fails it.

    A `value` that is text is a category for `=` and `!=`, and an ISO date or time for the others.
    """

    column: str
    relation: str
    value: float | str = ""
    of_length: bool = False

    @property
    def category(self) -> str | None:
        """The text that cells must equal, or must not, if it is such a condition."""
        return self.value if isinstance(self.value, str) and self.relation in ("=", "==", "!=") else None

    def holds(self, cells: Cells) -> Bools:
        if self.relation in (MISSING, PRESENT):
            return cells.missing if self.relation == MISSING else ~cells.missing
        if not isinstance(self.value, str):
            own, value = cells.lengths if self.of_length else cells.numbers, self.value
        elif self.category is not None:
            equal = cells.equal_to(self.value)
            return ~(equal | cells.missing) if self.relation == "!=" else equal
        else:
            own, value = cells.times, seconds_of(self.value)
        return np.asarray(_COMPARISONS[self.relation](own, value) & (own == own))

    def __str__(self) -> str:
        name = self.column if re.fullmatch(_BARE_NAME, self.column) else _in_quotes(self.column)
        if self.relation in (MISSING, PRESENT):
            return f"{name} {self.relation}"
        value = _in_quotes(self.value) if isinstance(self.value, str) else repr(self.value).removesuffix(".0")
        return f"{f'length({name})' if self.of_length else name} {self.relation} {value}"


@dataclass(frozen=True)
class Rule:
    """The rows that meet all of some conditions.

    >>> print(Rule.parse("age>=62 and region = north"))
    age >= 62 and region = "north"
    """

    conditions: tuple[Condition, ...]

    @staticmethod
    def parse(text: object) -> "Rule":
        conditions, position = [], 0
        while isinstance(text, str) and (found := _CONDITION.match(text, position)):
            conditions.append(_condition(found))
            if (position := found.end()) == len(text):
                return Rule(tuple(conditions))
        raise InputError(
            f"{option('where')} is {quoted(text)}, which is not a rule.\nJoin conditions with and, as in: "
            'age >= 62 and "home region" = "north" and length(text) < 20 and income is missing'
        )

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(condition.column for condition in self.conditions))

    def holds(self, table: Mapping[str, Cells]) -> Bools:
        return np.asarray(np.logical_and.reduce([each.holds(table[each.column]) for each in self.conditions]))

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))


def _in_quotes(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _unquoted(text: str) -> str:
    if text[0] != '"':
        return text.strip("'")
    try:
        return str(json.loads(text, strict=False))
    except ValueError:
        raise InputError(f"In {option('where')}, write each backslash of {text} twice.") from None


def _condition(found: re.Match[str]) -> Condition:
    column, of_length = _unquoted(found["measured"] or found["column"]), bool(found["measured"])
    if found["blank"]:
        return Condition(column, found["blank"])
    relation, written = found["relation"], Cells([_unquoted(found["value"])])
    if not isnan(number := float(written.numbers[0])) and found["value"][0] not in "\"'":
        return Condition(column, relation, number, of_length)
    (text,) = written.texts[1]
    if of_length or (relation not in ("=", "==", "!=") and isnan(seconds_of(text))):
        raise InputError(
            f"In {option('where')}, {quoted(column)} is compared with {quoted(text)}.\n"
            "Write a number without quotes, or a date such as 2024-03-01."
        )
    return Condition(column, relation, text)
