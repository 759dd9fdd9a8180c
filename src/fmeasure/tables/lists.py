"""Columns whose cells hold several labels, or any list or mapping. Each distinct cell is parsed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.types import Bools, Ints
from fmeasure.files.database import Database
from fmeasure.inputs.cell_syntax import is_structured, parse_cell
from fmeasure.inputs.ids import as_text
from fmeasure.inputs.rows import Form
from fmeasure.tables.label_types import type_labels

_SEPARATORS = "|;,"


def read_lists(
    columns: Sequence[Column], form: Form, separator: str | None, label_type: Literal["text", "number"] | None
) -> tuple[list[Column], tuple[str, ...]]:
    """`Coded` columns of text as lists with a value for each row, and a note if a separator was found."""
    notes: tuple[str, ...] = ()
    if form == "labels" and separator is None and (separator := _find_separator(columns)):
        notes = (f"The labels in a cell were taken to be separated by {quoted(separator)}.",)
    parsed = [_parse_column(column, separator, names=form == "labels") for column in columns]
    if form == "labels":
        parsed = _type_lists(parsed, label_type)
    return [replace(column, data=column.data.tolist()) for column in parsed], notes


def _find_separator(columns: Sequence[Column]) -> str | None:
    """What stands between the names in plain cells, if only one thing can."""
    plain = [
        text for column in columns for text in map(as_text, column.data.values) if not is_structured(text)
    ]
    found = [mark for mark in _SEPARATORS if any(mark in text for text in plain)]
    spaced = next((text for text in plain if " " in text), None)
    if len(found) > 1 or (spaced and not found):
        example = next(text for text in plain if found[0] in text) if found else spaced
        raise InputError(
            f"Cells such as {quoted(example)} hold {listed(found) if found else 'spaces'}, which may part "
            f"two labels or belong to one.\nSay what stands between labels with {option('separator')}."
        )
    return found[0] if found else None


def _parse_column(column: Column, separator: str | None, *, names: bool) -> Column:
    """Parse the values of a `Coded` column of text. With `names`, a plain cell is a list of one name."""
    values: list[Any] = []
    for code, cell in enumerate(column.data.values):
        try:
            values.append(None if cell is None else _parse(as_text(cell), separator, names=names))
        except InputError as error:
            problem = f"holds {quoted(cell)}, which cannot be read: {error}"
            fix = 'Write a list as ["a", "b"], and a mapping as {"a": 1}.'
            raise column.fault(column.data.codes == code, lambda row, text=problem: text, fix) from None  # type: ignore[misc]
    return replace(column, data=Coded(column.data.codes, values))


def _parse(text: str, separator: str | None, *, names: bool) -> Any:
    if is_structured(text):
        value = parse_cell(text)
        if (
            names
            and value != {}
            and (isinstance(value, dict) or any(isinstance(v, list | dict) for v in value))
        ):
            raise InputError("it is not a flat list of labels")
        return list(value) if names else value
    if separator is None and not names:
        return text or None
    return [item for item in map(as_text, text.split(separator) if separator else [text]) if item]


def _type_lists(columns: Sequence[Column], label_type: Literal["text", "number"] | None) -> list[Column]:
    """Type the labels in parsed lists, all columns together."""
    flat = [_flattened(column) for column in columns]
    typed = []
    for column, items in zip(columns, type_labels(flat, label_type), strict=True):
        labels = iter(items.data.tolist())
        lists: list[Any] = [cell and [next(labels) for _ in cell] for cell in column.data.values]
        typed.append(replace(column, data=Coded(column.data.codes, lists)))
    return typed


def _flattened(column: Column) -> Column:
    """A row for each item of each distinct cell."""
    cells = [cell or () for cell in column.data.values]
    index: dict[str, int] = {}
    codes = np.array(
        [index.setdefault(as_text(item), len(index)) for cell in cells for item in cell], np.int64
    )
    owner = np.repeat(np.arange(len(cells)), list(map(len, cells)))

    def locate(items: Ints) -> tuple[int, str]:
        row, place = column.locate(np.flatnonzero(np.isin(column.data.codes, owner[items])))
        return int(items[owner[items] == column.data.codes[row]][0]), place

    repeats = np.bincount(column.data.codes, minlength=len(cells))[owner]
    return Column(Coded(codes, list(index)), column.name, locate=locate, repeats=repeats)


def refuse_lists(column: Column, otherwise: str) -> None:
    """A column of lists taken for single labels would make a class of each list."""
    texts = [text for text in map(as_text, column.data.values) if text]
    if texts and all(text.startswith(("[", "{")) and text.endswith(("]", "}")) for text in texts):
        try:
            parsed = parse_cell(texts[0])
        except InputError:
            return
        if len(parsed) != 1 or any(mark in text for text in texts for mark in "'\","):
            raise column.fault(
                np.ones(len(column.data), bool),
                lambda row: f"holds {quoted(column.data.label(row))}, not a single label",
                f"Pass {option('task', 'multilabel')}, or entities, spans or sets; for scores, pass "
                f"{option('y_score')}. If these are names of classes, pass {otherwise}.",
            )


@dataclass(frozen=True, eq=False)
class FlatLists:
    """The length of each row's list, which is -1 for a null, and all the items end to end."""

    lengths: Ints
    items: Coded

    def __len__(self) -> int:
        return len(self.lengths)

    def is_null(self) -> Bools:
        return self.lengths < 0

    def tolist(self) -> list[Any]:
        items, ends = self.items.tolist(), self.lengths.clip(0).cumsum().tolist()
        pairs = zip(self.lengths.tolist(), ends, strict=True)
        return [None if length < 0 else items[end - length : end] for length, end in pairs]

    @cached_property
    def _cells(self) -> list[Any]:
        return self.tolist()

    def __getitem__(self, row: int) -> Any:
        return self._cells[row]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._cells)


def flat_lists(database: Database, table: str, column: str) -> FlatLists | None:
    """A stored column of JSON text, if its lists hold nothing but text, or nothing but integers."""
    cell = f"{column}::VARCHAR"
    shape = f"CASE WHEN {cell} <> '[]' THEN coalesce(try(json_structure({cell}))::VARCHAR, '') END"
    # A first look spares columns of spans and mappings a scan.
    for rows in (f"(FROM {table} LIMIT 20)", table):
        shapes = {found for (found,) in database.rows(f"SELECT DISTINCT {shape} FROM {rows}")} - {None}
        if not (shapes <= {'["VARCHAR"]'} or shapes <= {'["UBIGINT"]'}):
            return None
    kind = shapes.pop() if shapes else '["VARCHAR"]'
    lists = database.store(f"SELECT from_json({cell}, '{kind}') AS list FROM {table}")
    items = database.store(f"SELECT unnest(list) AS item FROM {lists}")
    return FlatLists(
        database.array(lists, "coalesce(len(list), -1)").astype(np.int64), database.coded(items, "item")
    )
