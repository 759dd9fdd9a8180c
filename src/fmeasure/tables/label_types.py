"""Whether the labels in a file are numbers or text. The truth and the predictions are decided together."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from types import NoneType
from typing import Literal, TypeAlias

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.classes import BOOLEAN_WORDS
from fmeasure.core.coded import Coded
from fmeasure.core.errors import option, quoted
from fmeasure.core.types import Label
from fmeasure.inputs.ids import BinaryKeys, as_text

MISSING_WORDS = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "\\n"})

_NUMBER = re.compile(
    r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?(\d{1,300}([.,]\d*)?|\.\d+)(e[+-]?\d{1,3})?", re.ASCII
)

_TO_ASCII = {0x2212: "-"} | {0xFF10 + digit: str(digit) for digit in range(10)}
"""The minus sign, and the full-width digits that East Asian keyboards type."""

Number: TypeAlias = bool | int | float
LabelType: TypeAlias = Literal["text", "number"]


def as_number(text: str) -> Number | None:
    """What a number or a boolean word stands for.

    >>> [as_number(text) for text in ("1.0", "TRUE", "2.5", "9007199254740993", "1_0")]
    [1, True, 2.5, 9007199254740993, None]
    """
    text = text.lower().translate(_TO_ASCII)
    if not _NUMBER.fullmatch(text):
        return BOOLEAN_WORDS.get(text)
    exact = Decimal(text.replace(",", "."))
    return int(exact) if exact == exact.to_integral_value() and exact.adjusted() < 300 else float(exact)


@dataclass(frozen=True, eq=False)
class _Texts:
    """A `Coded` column's values as text, and the number that each is, or None. Missing ones have no entry."""

    column: Column
    texts: Sequence[str]
    numbers: Mapping[str, Number | None]

    @classmethod
    def of(cls, column: Column) -> "_Texts":
        texts = list(map(as_text, column.data.values))
        return cls(
            column, texts, {text: as_number(text) for text in texts if text.lower() not in MISSING_WORDS}
        )

    def refuse(self, bad: Collection[str], problem: str, fix: str) -> None:
        """Refuse the rows that hold any of some texts."""
        if bad:
            codes = self.column.data.codes
            rows = np.array([text in bad for text in self.texts])[codes]
            raise self.column.fault(
                rows, lambda row: f"holds {quoted(self.texts[codes[row]])}, {problem}", fix
            )

    def of_type(self, kind: type) -> set[str]:
        return {text for text, number in self.numbers.items() if type(number) is kind}


def type_labels(columns: Sequence[Column], label_type: LabelType | None) -> list[Column]:
    """Give `Coded` columns of cells their labels, with None for the missing ones. The truth comes first."""
    sides = list(map(_Texts.of, columns))
    kinds = {type(number) for side in sides for number in side.numbers.values()}
    # Nothing but "None" and "NA" is no sign of numbers.
    numeric = label_type == "number" or (label_type is None and bool(kinds) and NoneType not in kinds)
    if label_type == "number":
        for side in sides:
            fix = f"Fix those rows, or pass {option('label_type', 'text')}."
            side.refuse(side.of_type(NoneType), "which is not a number", fix)
    elif numeric:
        _refuse_scores(sides)
        for side in sides:
            _refuse_codes(side)
    elif label_type is None:
        _refuse_half_numbers(sides)

    def read(side: _Texts, text: str) -> Label:
        if not numeric:
            return text or None
        number = side.numbers.get(text)
        number = int(number) if isinstance(number, bool) and kinds != {bool} else number
        # Labels are never floats, so codes such as 250.1 become text in their shortest spelling.
        return str(number) if float in kinds and number is not None else number

    return [
        replace(side.column, data=Coded(side.column.data.codes, [read(side, text) for text in side.texts]))
        for side in sides
    ]


def type_keys(coded: Coded) -> Coded:
    """Groups, clusters and ids are numbers only where that merges no two codes and loses no zero."""
    if any(isinstance(value, bytes) for value in (coded.values or ())[:1]):
        return Coded(coded.codes, BinaryKeys(map(plain_label, coded.values or ())))
    texts = [as_text(value) for value in coded.values or ()]
    numbers: dict[str, Number] = {}
    for text in texts:
        if text.isascii() and text.isdigit() and text[0] != "0" and len(text) < 300:
            numbers[text] = int(text)
        elif text.lower() not in MISSING_WORDS:
            number = as_number(text)
            if number is None or text.lower() not in (str(number).lower(), f"{number}.0"):
                numbers = {}
                break
            numbers[text] = number
    return Coded(coded.codes, [numbers.get(text) if numbers else text or None for text in texts])


def _refuse_scores(sides: Sequence[_Texts]) -> None:
    """Fractions are codes only if the truth has some outside 0 to 1, and the predictions mostly repeat it."""
    true, *others = (set(side.numbers.values()) for side in sides)
    repeated = others and all(2 * len(found & true) > len(found) for found in others)
    if repeated and any(isinstance(number, float) and not 0 < number < 1 for number in true):
        return
    fix = (
        f"Name a column of scores with {option('y_score')}. If it is the truth, the columns may be swapped. "
        f"If these are codes, pass {option('label_type', 'text')}."
    )
    for side in sides:
        side.refuse(side.of_type(float), "which looks like a score, not a label", fix)


def _refuse_codes(side: _Texts) -> None:
    """1, 1.0 and TRUE are one label; but 7 and 007, or 250.1 and 250.10, may be two."""
    seen: dict[Number | None, str] = {}
    for text in sorted(side.numbers, key=len):
        first = seen.setdefault(side.numbers[text], text)
        if first != text and not (_is_plain(first) and _is_plain(text)):
            fix = (
                f"Pass {option('label_type', 'text')} if they are two codes, or "
                f"{option('label_type', 'number')} if they are one number."
            )
            side.refuse([text], f"while other rows hold {quoted(first)}", fix)


def _is_plain(text: str) -> bool:
    return text.lower() in BOOLEAN_WORDS or re.fullmatch(r"[+-]?(0|[1-9]\d*)([.,]0?)?", text) is not None


def _refuse_half_numbers(sides: Sequence[_Texts]) -> None:
    """One stray word makes all labels text, and then a true 1 would not meet a predicted 1.0."""
    if all(None in side.numbers.values() for side in sides):
        return
    true = {number: text for text, number in sides[0].numbers.items() if number is not None}
    spellings = {text.lower() for text in sides[0].texts}
    words = (text for side in sides for text, number in side.numbers.items() if number is None)
    for side in sides[1:]:
        for text, number in side.numbers.items():
            if number is not None and number in true and text.lower() not in spellings:
                fix = (
                    f"The labels are read as text because one is {quoted(next(words))}. Fix or empty such "
                    f"cells, or pass {option('label_type', 'text')} if the two spellings are two classes."
                )
                side.refuse([text], f"but the truth spells it {quoted(true[number])}", fix)
