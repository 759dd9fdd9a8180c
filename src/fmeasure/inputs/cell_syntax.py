"""Lists and mappings written in a cell, as JSON, Python or NumPy prints them. Nothing is evaluated."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import family, head, is_frame, only_column, to_list
from fmeasure.core.errors import InputError, quoted

MAX_DEPTH = 50
"""The most lists and mappings inside each other."""

_FIRST_CELLS = 20
_TOKEN = re.compile(
    r"""\s*(?:
        (?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
        |(?P<call>(?:np|numpy)\.\w+\(|(?:array|tensor|set|frozenset)\()
        |(?P<mark>[][(){},:])
        |(?P<word>[^][(){},:'"\s](?:[^][(){},:'"\s]|:(?=[^\W\d]))*+)
        |(?P<stray>\S)
    )""",
    re.VERBOSE | re.DOTALL,
)
_OPENINGS = ("[", "{", "array([", "tensor([", "set()", "frozenset(", 'c("', "character(0)")
"""R's vectors are among them so that they are refused, and not cut at their commas."""
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_WORDS = {"True": True, "true": True, "False": False, "false": False}
_MISSING = ("None", "null", "nan", "NaN")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,299})(?P<real>(\.\d*)?([eE][+-]?\d+)?)", re.ASCII)

_decode_json = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word)).decode

Token: TypeAlias = tuple[str, str]
"""The name of the group of `_TOKEN` that matched, and its text."""
Cell: TypeAlias = Container
"""Whatever a user has written in a cell: a single value, or lists and mappings of them."""


def first_cell(data: Container) -> object:
    """The first value near the top of a column of Python objects or text. Any other container gives None."""
    cells: Sequence[object]
    if isinstance(data, list | tuple):
        cells = data[:_FIRST_CELLS]
    elif family(data) in ("pandas", "polars", "arrow") or isinstance(data, np.ndarray):
        data = only_column(data)
        is_numeric = getattr(getattr(data, "dtype", None), "kind", "O") in "biuf"
        if is_numeric or is_frame(data) or getattr(data, "ndim", 1) != 1:
            return None
        cells = to_list(head(data, _FIRST_CELLS))
    else:
        return None
    return next((cell for cell in cells if isinstance(cell, str | bytes | Mapping | list | tuple)), None)


def is_structured(text: str) -> bool:
    """Whether a cell, without its spaces, is meant as a list or a mapping."""
    return text.startswith(_OPENINGS) or bool(re.match(r"""\((\)|\s*['"(\[\d-].*\)$)""", text, re.DOTALL))


def parse_cell(text: str) -> Cell:
    """The value in a cell. Tuples and sets come as lists.

    >>> parse_cell("['a' 'b']"), parse_cell("[(0, 4, 'PER')]"), parse_cell('{"total": 9.5}')
    (['a', 'b'], [[0, 4, 'PER']], {'total': 9.5})
    """
    try:
        value = _decode_json(text)
    except (ValueError, RecursionError):
        tokens = _tokens(text)
        value = _value(next(tokens), tokens, 1)
        if (rest := next(tokens))[0] != "end":
            raise InputError(f"{quoted(rest[1])} follows its end") from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        _check_depth([value])
    return value


def json_object(pairs: list[tuple[str, Cell]]) -> dict[str, Cell]:
    """An `object_pairs_hook` that refuses a repeated key, of which Python's decoder would keep the last."""
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quoted(key)} stands twice")
    return found


def _check_depth(level: list[Cell]) -> None:
    for _ in range(MAX_DEPTH + 1):
        inner = (
            item.values() if isinstance(item, dict) else item
            for item in level
            if isinstance(item, list | dict)
        )
        if not (level := [item for items in inner for item in items]):
            return
    raise _too_deep()


def _too_deep() -> InputError:
    return InputError(f"it is nested more than {MAX_DEPTH} deep")


def _tokens(text: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(text.rstrip()):
        yield str(found.lastgroup), found[str(found.lastgroup)]
    while True:
        yield "end", ""


def _value(token: Token, tokens: Iterator[Token], depth: int) -> Cell:
    kind, text = token
    if kind == "text":
        return _string(text)
    if kind == "word":
        return _word(text)
    if depth > MAX_DEPTH and (kind == "call" or text in _CLOSERS):
        raise _too_deep()
    if kind == "call":
        arguments = _items(")", tokens, depth)  # A second argument is a dtype.
        return arguments[0] if arguments else []
    if text in _CLOSERS:
        return _items(_CLOSERS[text], tokens, depth)
    raise InputError(
        "it is never closed" if kind == "end" or text in "'\"" else f"{quoted(text)} is out of place"
    )


def _items(closer: str, tokens: Iterator[Token], depth: int) -> Cell:
    items: list[Cell] = []
    mapping: dict[Cell, Cell] = {}
    token = next(tokens)
    while token != ("mark", closer):
        item, after = _value(token, tokens, depth + 1), next(tokens)
        if after == ("mark", ":") and closer == "}" and not isinstance(item, list | dict):
            mapping[item], after = _value(next(tokens), tokens, depth + 1), next(tokens)
        else:
            items.append(item)
        # NumPy leaves out commas, but [New York] may be one name or two.
        if token[0] == after[0] == "word" and isinstance(item, str):
            raise InputError(f"{quoted(item)} and {quoted(after[1])} need quotes, or a comma between them")
        token = next(tokens) if after == ("mark", ",") else after
    if items and mapping:
        raise InputError("only some of its items have keys")
    return mapping or items or ({} if closer == "}" else [])


def _string(text: str) -> str:
    if "\\" not in text:
        return text[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(text))
    except (SyntaxError, ValueError):
        raise InputError(f"{quoted(text)} has a broken escape") from None


def _word(text: str) -> Cell:
    if text == "...":
        raise InputError('"..." stands where items were left out in printing')
    if number := _NUMBER.fullmatch(text):
        return float(text) if number["real"] else int(text)
    return None if text in _MISSING else _WORDS.get(text, text)


def spark_vector(cell: Cell) -> list[Cell] | None:
    """The numbers of a Spark ML vector, as an object or as Spark stores one. None for any other cell.

    >>> spark_vector({"type": 0, "size": 3, "indices": [2], "values": [1.0]})
    [0.0, 0.0, 1.0]
    """
    if hasattr(cell, "toArray"):
        return list(cell.toArray())
    keys = set(cell) if isinstance(cell, dict) else set()
    if not {"type", "values"} <= keys <= {"type", "size", "indices", "values"}:
        return None
    if not hasattr(cell["values"], "__len__"):
        return None
    if cell.get("indices") is None:
        return list(cell["values"])
    given = dict(zip(map(int, cell["indices"]), cell["values"], strict=True))
    return [given.get(place, 0.0) for place in range(int(cell["size"]))]
