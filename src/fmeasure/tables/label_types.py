"""Whether the labels in a file are numbers or text. The truth and the predictions are decided together."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Literal, TypeAlias

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.classes import BOOLEAN_WORDS
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.types import Label
from fmeasure.inputs.ids import BinaryKeys, as_text

MISSING_WORDS = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "\\n"})

_NUMBER = re.compile(
    r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?(\d{1,300}([.,]\d*)?|\.\d+)(e[+-]?\d{1,3})?", re.ASCII
)

Number: TypeAlias = bool | int | float
LabelType: TypeAlias = Literal["text", "number"]


def as_number(text: str) -> Number | None:
    """What a number or a boolean word stands for.

    >>> [as_number(text) for text in ("1.0", "TRUE", "2.5", "9007199254740993", "1_0")]
    [1, True, 2.5, 9007199254740993, None]
    """
    text = text.lower().replace("\u2212", "-")
    if not _NUMBER.fullmatch(text):
        return BOOLEAN_WORDS.get(text)
    exact = Decimal(text.replace(",", "."))
    return int(exact) if exact == exact.to_integral_value() and exact.adjusted() < 300 else float(exact)


def type_labels(columns: Sequence[Column], label_type: LabelType | None) -> list[Column]:
    """Give `Coded` columns of cells their labels, with None for the missing ones."""
    texts = [[as_text(value) for value in column.data.values] for column in columns]
    numbers = {
        text: as_number(text) for found in texts for text in found if text.lower() not in MISSING_WORDS
    }
    # Nothing but "None" and "NA" is no sign of numbers.
    numeric = label_type == "number" or (
        label_type is None and bool(numbers) and None not in numbers.values()
    )
    kinds = set(map(type, numbers.values()))
    if label_type is None and not numeric:
        _refuse_half_numbers(columns, texts, numbers)
    elif label_type is None and float in kinds:
        _refuse_scores(columns, texts, numbers)
    for column, found in zip(columns, texts, strict=True) if numeric else ():
        (_refuse_codes if label_type is None else _require_numbers)(column, found, numbers)

    def read(text: str) -> Label:
        if not numeric:
            return text or None
        number = numbers.get(text)
        number = int(number) if isinstance(number, bool) and kinds != {bool} else number
        # Labels are never floats, so codes such as 250.1 become text in their shortest spelling.
        return str(number) if float in kinds and number is not None else number

    return [
        replace(column, data=Coded(column.data.codes, list(map(read, found))))
        for column, found in zip(columns, texts, strict=True)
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


def _holding(
    column: Column, texts: Sequence[str], wanted: Callable[[str], bool], problem: str, fix: str
) -> InputError:
    codes = column.data.codes
    bad = np.array(list(map(wanted, texts)))[codes]
    return column.fault(bad, lambda row: f"holds {quoted(texts[codes[row]])}, {problem}", fix)


def _require_numbers(column: Column, texts: Sequence[str], numbers: dict[str, Number | None]) -> None:
    if any(numbers.get(text, 0) is None for text in texts):
        fix = f"Fix those rows, or pass {option('label_type', 'text')}."
        raise _holding(column, texts, lambda text: numbers.get(text, 0) is None, "which is not a number", fix)


def _refuse_scores(
    columns: Sequence[Column], texts: Sequence[Sequence[str]], numbers: dict[str, Number | None]
) -> None:
    """Fractions are codes only if the truth has some outside 0 to 1, and the predictions mostly repeat it."""
    true, *others = ({n for text in found if (n := numbers.get(text)) is not None} for found in texts)
    if (
        any(isinstance(n, float) and not 0 < n < 1 for n in true)
        and others
        and all(2 * len(found & true) > len(found) for found in others)
    ):
        return
    fix = (
        f"Name a column of scores with {option('y_score')}. If it is the truth, the columns may be swapped. "
        f"If these are codes, pass {option('label_type', 'text')}."
    )
    for column, found in zip(columns, texts, strict=True):
        if fractions := {text for text in found if isinstance(numbers.get(text), float)}:
            raise _holding(
                column, found, fractions.__contains__, "which looks like a score, not a label", fix
            )


def _refuse_codes(column: Column, texts: Sequence[str], numbers: dict[str, Number | None]) -> None:
    """1, 1.0 and TRUE are one label; but 7 and 007, or 250.1 and 250.10, may be two."""
    seen: dict[Number | None, str] = {}
    for text in sorted(filter(numbers.__contains__, texts), key=len):
        first = seen.setdefault(numbers[text], text)
        if first != text and not (_is_plain(first) and _is_plain(text)):
            fix = (
                f"Pass {option('label_type', 'text')} if they are two codes, or "
                f"{option('label_type', 'number')} if they are one number."
            )
            raise _holding(column, texts, text.__eq__, f"while other rows hold {quoted(first)}", fix)


def _is_plain(text: str) -> bool:
    return text.lower() in BOOLEAN_WORDS or re.fullmatch(r"[+-]?(0|[1-9]\d*)([.,]0?)?", text) is not None


def _refuse_half_numbers(
    columns: Sequence[Column], texts: Sequence[Sequence[str]], numbers: dict[str, Number | None]
) -> None:
    """One stray word makes all labels text, and then a true 1 would not meet a predicted 1.0."""
    if all(any(numbers.get(text, 0) is None for text in found) for found in texts):
        return
    true = {numbers.get(text): text for text in texts[0]}
    spellings = {text.lower() for text in texts[0]}
    for column, found in zip(columns[1:], texts[1:], strict=True):
        for text in found:
            number = numbers.get(text)
            if number is not None and number in true and text.lower() not in spellings:
                word = next(text for text, number in numbers.items() if number is None)
                fix = (
                    f"The labels are read as text because one is {quoted(word)}. Fix or empty such cells, "
                    f"or pass {option('label_type', 'text')} if the two spellings are two classes."
                )
                raise _holding(
                    column, found, text.__eq__, f"but the truth spells it {quoted(true[number])}", fix
                )
