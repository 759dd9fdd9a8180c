"""A result's long table, as CSV or as a frame, with the user's columns kept apart from its own."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from itertools import chain
from typing import Any, Literal, get_args

from fmeasure.core.errors import printable
from fmeasure.core.settings import require_choice
from fmeasure.core.types import Array, Label

Backend = Literal["pandas", "polars", "pyarrow"]
Record = Mapping[str, object]
Columns = Mapping[str, Sequence[object] | Array]

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_PLAIN = re.compile(r"\w[\w .-]*").fullmatch
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
_SIGNED_NUMBER = re.compile(r"[-+](?:[0-9.,]+(?:e[-+]?[0-9]+)?|inf(?:inity)?)", re.IGNORECASE)
_FORMULA = re.compile(r"\n[^\S\n]*[-=+@]")
_FORMULA_BUT_NO_NUMBER = re.compile(rf"\n(?=[^\S\n]*[-=+@])(?!{_SIGNED_NUMBER.pattern}\n)", re.IGNORECASE)
"""These two look through a whole column at once, with a line for each cell."""


@dataclass(frozen=True)
class GroupCells:
    """Stands in a record where the grouping columns go. `whole` marks a record about all the groups."""

    by: Mapping[str, Label]
    whole: bool = False

    def cells(self, headers: Mapping[str, str]) -> dict[str, object]:
        """The group's values under their headers. They are empty for the whole, and so never for a group."""
        return {
            headers[name]: None if self.whole else "(missing)" if value is None else value
            for name, value in self.by.items()
        }


def flattened(records: Sequence[Record]) -> list[dict[str, object]]:
    """Records with a column for each value of their `GroupCells`, which never replaces another column.

    >>> flattened([{"new": 0.9, "by": GroupCells({"new": True, "region": "north"})}])
    [{'new': 0.9, 'by_new': True, 'region': 'north'}]
    """
    own: set[str] = set()
    grouping: dict[str, Label] = {}
    for record in records:
        for name, value in record.items():
            if isinstance(value, GroupCells):
                grouping.update(value.by)
            else:
                own.add(name)
    headers = free_headers(grouping, own, "by_{}")
    flat: list[dict[str, object]] = [{} for _ in records]
    for record, cells in zip(records, flat, strict=True):
        for name, value in record.items():
            if isinstance(value, GroupCells):
                cells.update(value.cells(headers))
            else:
                cells[name] = value
    return flat


def free_headers(names: Collection[str], taken: Iterable[str], pattern: str) -> dict[str, str]:
    """A header for each of the user's columns: its name, put into `pattern` for as long as that is in use.

    >>> free_headers(["rows", "by_rows"], ["rows"], "by_{}")
    {'rows': 'by_by_rows', 'by_rows': 'by_rows'}
    """
    own = set(taken)
    used, headers = own | set(names), {}
    for name in names:
        header = name
        while name in own and header in used:
            header = pattern.format(header)
        used.add(header)
        headers[name] = header
    return headers


def as_columns(records: Sequence[Record]) -> dict[str, list[object]]:
    """The records by column, with None where a record lacks one."""
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def as_csv(columns: Columns, *, header: bool = True, from_file: bool = False) -> str:
    """The table as CSV in which text stays text, in a spreadsheet and on a terminal.

    The csv module is not used, because it cannot be told to quote the delimiters of other locales. In cells
    `from_file`, a negative number may have been read as text, and is no formula.
    """
    fields = [_fields(cells, from_file) for cells in columns.values()]
    rows = chain([list(map(_field, columns))] * header, zip(*fields, strict=True))
    return "\r\n".join([*(line or '""' * len(fields) for line in map(",".join, rows)), ""])


def _fields(cells: Sequence[Any] | Array, from_file: bool) -> Iterable[str]:
    """Most columns need no escaping at all."""
    types = set(map(type, cells))
    if types <= {int, float, bool}:
        return map(str, cells)
    texts = cells if types == {str} else ["" if cell is None else str(cell) for cell in cells]
    lines, formula = "\n".join(["", *texts, ""]), _FORMULA_BUT_NO_NUMBER if from_file else _FORMULA
    if "".join(texts).isprintable() and not (any(mark in lines for mark in ',;"') or formula.search(lines)):
        return texts
    return (_field(cell, from_file) for cell in cells)


def _field(cell: object, from_file: bool = False) -> str:
    """Escape terminal codes, and put an apostrophe before text that a spreadsheet would run as a formula."""
    if type(cell) is str and _PLAIN(cell):
        return cell
    text = "" if cell is None else _CONTROL.sub(lambda found: printable(found[0]), str(cell))
    like_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    if like_formula and isinstance(cell, str) and not (from_file and _SIGNED_NUMBER.fullmatch(cell)):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def as_frame(columns: Columns, backend: Backend | None) -> Any:
    """A frame of the named library, or else of the first one that is installed."""
    choices: tuple[str, ...] = get_args(Backend)
    name: str = backend or next((library for library in choices if find_spec(library)), "pandas")
    require_choice("backend", name, choices)
    library = import_module(name)
    if name == "pandas":
        return library.DataFrame(columns)
    columns = {header: _of_one_type(values) for header, values in columns.items()}
    return library.DataFrame(columns, strict=False) if name == "polars" else library.table(columns)


def _of_one_type(values: Sequence[object] | Array) -> Sequence[object] | Array:
    """Polars and Arrow cannot hold text beside numbers in a column, so such a column becomes text."""
    types = set(map(type, values)) - {type(None)}
    if len(types) < 2 or types == {int, float}:
        return values
    return [None if value is None else str(value) for value in values]
