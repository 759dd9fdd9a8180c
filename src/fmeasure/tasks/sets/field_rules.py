"""`fields=`: when a predicted value of a field counts as the true one.

A rule first reads the distinct values of its field, and returns a function that judges many pairs of them at
once. It is asked only about values that are not equal as they stand.
"""

import re
from collections.abc import Callable, Hashable, Sequence
from datetime import date
from decimal import Decimal
from functools import partial
from math import inf, nan
from typing import NamedTuple, TypeAlias

import numpy as np

from fmeasure.arrays.containers import objects
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.types import Bools, Floats, Ints
from fmeasure.tasks.sets.values import as_value, normal, spelled

Spelling: TypeAlias = str | Callable[[str, str], object]
"""A rule as the user gives it."""
Judge: TypeAlias = Callable[[Ints, Ints], Bools]
"""Whether true values match predicted ones, all given by their places among the field's distinct values."""


class Unreadable(Exception):
    """A value that a rule cannot judge, by its place among the distinct values."""

    def __init__(self, place: int, problem: str, fix: str) -> None:
        super().__init__(place, problem, fix)
        self.place, self.problem, self.fix = place, problem, fix


class Rule(NamedTuple):
    """How the values of a field are compared.

    Attributes:
        judge: Reads the field's distinct values, given which of them the truth has.
        form: Turns a value as it was given into what the rule reads. None reads it after `normalize`.
    """

    judge: Callable[[Sequence[Hashable], Bools], Judge]
    form: Callable[[object], Hashable] | None = None


def rule_for(field: str, spelling: Spelling) -> Rule:
    """Read a rule as it is spelled in `fields=`."""
    if callable(spelling):
        return Rule(partial(_by_function, spelling))
    match spelling.split(":") if isinstance(spelling, str) else None:
        case ["exact"]:
            return Rule(lambda values, in_truth: lambda true, pred: np.zeros(len(true), bool), _as_written)
        case ["number"]:
            return Rule(partial(_by_number, Decimal(0), None), _written_number)
        case ["number", limit, *mark] if _is_within(limit, inf) and mark in ([], ["point"], ["comma"]):
            return Rule(partial(_by_number, Decimal(limit), next(iter(mark), None)), _written_number)
        case ["date", *order] if len(order) < 2 and set(order) <= set(_ORDERS):
            return Rule(partial(_by_day, next(iter(order), None)), _written_day)
        case ["fuzzy", least] if _is_within(least, 1) and float(least) > 0:
            return Rule(partial(_by_similarity, float(least)))
    raise InputError(
        f"{option('fields')} gives {quoted(field)} the rule {quoted(spelling)}.\n"
        'A rule is "exact", "number:0.01" (a tolerance), "date:dmy" (or mdy, ymd), "fuzzy:0.9" (a similarity '
        "above 0 and up to 1), or a function of the true and the predicted text."
    )


def _is_within(text: str, most: float) -> bool:
    return bool(re.fullmatch(r"[0-9]*\.?[0-9]+(e-?[0-9]{1,2})?", text)) and float(text) <= most


def _as_written(given: object) -> Hashable:
    return normal(as_value(given))


def _require_read(unread_truth: Bools, kind: str) -> None:
    """A prediction that cannot be read is simply wrong. A truth that cannot be read shows a wrong rule."""
    if unread_truth.any():
        fix = "Correct the truth, or give the field another rule, such as a function."
        raise Unreadable(int(unread_truth.argmax()), f"which is not {kind}", fix)


def _by_similarity(least: float, values: Sequence[Hashable], in_truth: Bools) -> Judge:
    """1 - (Levenshtein distance) / (length of the longer text) is at least `least`."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    texts = objects(map(spelled, values))
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))

    def matches(true: Ints, pred: Ints) -> Bools:
        allowed = (1 - least + 1e-9) * np.maximum(lengths[true], lengths[pred])
        found: Bools = np.abs(lengths[true] - lengths[pred]) <= allowed
        if found.any():
            sides = texts[true[found]].tolist(), texts[pred[found]].tolist()
            edits = cpdist(*sides, scorer=Levenshtein.distance, score_cutoff=int(allowed.max()))
            found[found] = edits <= allowed[found]
        return found

    return matches


def _by_function(function: Callable[..., object], values: Sequence[Hashable], in_truth: Bools) -> Judge:
    """The user's function of the true and the predicted text says True."""

    def matches(true: int, pred: int) -> bool:
        verdict = function(values[true], values[pred])
        if not isinstance(verdict, bool | np.bool_):
            problem = f"for which the function returned {quoted(verdict)}"
            raise Unreadable(pred, problem, "Return True or False, as in similarity(a, b) >= 0.9.")
        return bool(verdict)

    def each_once(true: Ints, pred: Ints) -> Bools:
        pairs, place = np.unique(true * len(values) + pred, return_inverse=True)
        return np.array([matches(*divmod(pair, len(values))) for pair in pairs.tolist()], bool)[place]

    return each_once


_SIGNS = "$\u00a2-\u00a5\u0e3f\u20a0-\u20c0\u5143\u5186"
_MAGNITUDES = "TSD|MIO|MIL|MLN|MRD|BIL|BLN"
_CURRENCY = rf"(?:[A-Z]{{0,2}}[{_SIGNS}]|(?!{_MAGNITUDES})[A-Z]{{3}})"
_CODES_OF_SIGN = {
    "$": "..D|ARS|BRL|CLP|COP|CUP|CVE|DOP|MOP|MXN|NIO|TOP|UYU|WST",
    "\u00a3": "..P",
    "\u00a5": "JPY|CNY|CNH|RMB",
    "\u20ac": "EUR",
    "\u20a9": "KRW|KPW",
    "\u20b9": "INR",
}
"""The codes that a common sign may stand for. Those of dollars end in D, and those of pounds in P."""
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?)\s*(?:{_CURRENCY}\s*){{0,2}}(?P<inner>[-+]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'\u2019\s]*[0-9])?(?:[eE][-+]?[0-9]{{1,3}})?)"
    rf"(?:\s*{_CURRENCY}){{0,2}}(?P<last>-?)(?(open)\))"
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.(?![0-9]{3}$)[0-9]+)?")
_WITH_MARK = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:(?:[{other}'\u2019\s][0-9]{{2,3}})*[{other}'\u2019\s][0-9]{{3}}))"
        rf"(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}
"""Digits with this decimal mark. Groups of two are those of India."""


class _Amount(NamedTuple):
    """A number as it reads with a decimal point and with a decimal comma, and its currency sign and code."""

    with_point: str = "nan"
    with_comma: str = "nan"
    sign: str = ""
    code: str = ""


def _amount(text: object) -> _Amount:
    if not isinstance(text, str):
        return _Amount()
    if _PLAIN.fullmatch(text):
        return _Amount(text, text)
    found = _AMOUNT.fullmatch(text.strip().replace("\u2212", "-"))
    if (
        found is None
        or len(marks := "".join(found[part] or "" for part in ("open", "sign", "inner", "last"))) > 1
    ):
        return _Amount()
    digits, minus = found["digits"], "-" * (marks not in "+")
    readings = [
        minus + re.sub(rf"[^0-9eE+\-{mark}]", "", digits).replace(mark, ".")
        for mark, form in _WITH_MARK.items()
        if form.fullmatch(digits)
    ] or ["nan"]
    sign, code = ("".join(re.findall(form, text)[:1]) for form in (f"[{_SIGNS}]", "[A-Z]{3}"))
    return _Amount(readings[0], readings[-1], sign, code)


def _one_currency(true: Sequence[str], pred: Sequence[str]) -> bool:
    """Whether two amounts may be in one currency. Each has a sign and a code, which may be empty."""
    signs, codes = (set(names) - {""} for names in zip(true, pred, strict=True))
    if len(signs) > 1 or len(codes) > 1:
        return False
    if not (signs and codes) or all(true) or all(pred):
        return True
    return re.fullmatch(_CODES_OF_SIGN.get(min(signs), "..."), min(codes)) is not None


def _written_number(given: object) -> Hashable:
    """A number such as 1.125 that did not come as that text gains a zero, lest it be read as thousands."""
    text = _as_written(given)
    return text + "0" if isinstance(text, str) and text[-4:-3] == "." and text != given else text


def _by_number(tolerance: Decimal, mark: str | None, values: Sequence[Hashable], in_truth: Bools) -> Judge:
    """The numbers differ by at most `tolerance`, and no two different currencies are named.

    Only a text such as 1,250 or 1.250 needs the decimal `mark`. Without one it is read with a decimal point,
    and refused where that may be what makes two values differ.
    """
    point, comma, *currencies = zip(*map(_amount, values), strict=True)
    texts = comma if mark == "comma" else point
    numbers = np.array(list(map(float, texts)))
    _require_read(np.isnan(numbers) & in_truth, "a number")
    twofold = objects(point) != objects(comma)
    others = np.array(list(map(float, comma))) if mark is None and twofold.any() else None
    named = {names: place for place, names in enumerate(dict.fromkeys(zip(*currencies, strict=True)))}
    currency = np.array([named[names] for names in zip(*currencies, strict=True)])
    agree = np.array([[_one_currency(true, pred) for pred in named] for true in named])

    def close(texts: Sequence[str], numbers: Floats, true: Ints, pred: Ints) -> Bools:
        with np.errstate(invalid="ignore"):
            excess = np.abs(numbers[true] - numbers[pred]) - float(tolerance)
        found: Bools = excess <= 0
        # In binary, 12.51 - 12.5 is not 0.01. So pairs near the limit are judged in decimal.
        for pair in np.flatnonzero(np.abs(excess) <= 1e-12 * (np.abs(numbers[true]) + float(tolerance))):
            found[pair] = abs(Decimal(texts[true[pair]]) - Decimal(texts[pred[pair]])) <= tolerance
        return found

    def matches(true: Ints, pred: Ints) -> Bools:
        found = close(texts, numbers, true, pred)
        if others is not None:
            otherwise = close(comma, others, true, pred)
            by_tolerance = twofold[true] & twofold[pred] & (numbers[true] != numbers[pred])
            for pair in np.flatnonzero(np.where(found, by_tolerance & ~otherwise, otherwise))[:1]:
                raise Unreadable(
                    int(true[pair] if twofold[true[pair]] else pred[pair]),
                    "whose mark may stand for decimals or for thousands",
                    f'State the decimal mark: "number:{tolerance}:point" or ":comma".',
                )
        return np.asarray(found & agree[currency[true], currency[pred]])

    return matches


_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = {name: n for n, month in enumerate(_MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
_TIME = re.compile(r"[t\s,]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[ap]m|z|[-+]\d\d(?::?\d\d)?)?$", re.I)
_DATE_PART = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|\bof\b|([0-9]+|[^\W\d]+)")
_ORDERS = ("dmy", "mdy", "ymd")


def _written_day(given: object) -> Hashable:
    """A date loses its time of day first, lest the conversion to UTC move it to another day."""
    value = as_value(given)
    return normal(_TIME.sub("", value.strip()) if isinstance(value, str) else value)


def _days(text: object, order: str | None) -> set[int]:
    """Every day that a text may mean. A month's name, or a first part of four digits, needs no order."""
    if not isinstance(text, str):
        return set()
    parts = list(filter(None, _DATE_PART.findall(text.lower())))
    if len(parts) == 1 and len(parts[0]) == 8:
        parts, order = [parts[0][:4], parts[0][4:6], parts[0][6:]], "ymd"
    if len(parts) != 3:
        return set()
    if parts[0] in _MONTH or (len(parts[0]) == 4 and parts[0].isdigit()):
        order = "mdy" if parts[0] in _MONTH else "ymd"
    elif parts[1] in _MONTH and (order == "mdy" or len(parts[2]) == 4):
        order = "dmy"
    days = set()
    for each in (order,) if order else _ORDERS:
        day, month, year = (parts[each.index(letter)] for letter in "dmy")
        try:
            # As in POSIX, the years 69 to 99 are those of the twentieth century.
            number = {2: 1900 + 100 * (year < "69"), 4: 0}[len(year)] + int(year)
            days.add(date(number, _MONTH.get(month) or int(month), int(day)).toordinal())
        except (KeyError, ValueError, OverflowError):
            continue
    return days


def _by_day(order: str | None, values: Sequence[Hashable], in_truth: Bools) -> Judge:
    """The same day. `order` says how to read a date that is all numbers."""
    readings = [_days(value, order) for value in values]
    for place, days in enumerate(readings):
        if len(days) > 1:
            first, second = (date.fromordinal(day) for day in sorted(days)[:2])
            fix = 'State the order of day, month and year: "date:dmy", "date:mdy" or "date:ymd".'
            raise Unreadable(place, f"which may be {first} or {second}", fix)
    day = np.array([min(days, default=nan) for days in readings])
    _require_read(np.isnan(day) & in_truth, f"a date in the order {order}" if order else "a date")
    return lambda true, pred: np.asarray(day[true] == day[pred])
