"""Columns whose cells hold several labels, or any list or mapping. Each distinct cell is parsed once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import headers_of, only_column, to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import encode
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.types import Bools, Ints, Label
from fmeasure.files.database import Database
from fmeasure.inputs.cell_syntax import Cell, first_cell, is_structured, parse_cell, spark_vector
from fmeasure.inputs.ids import as_text
from fmeasure.inputs.rows import Form
from fmeasure.tables.label_types import MISSING_WORDS, LabelType, type_labels
from fmeasure.tables.pipeline_output import label_scores

_SEPARATORS = "|;,"


def read_lists(
    columns: Sequence[Column], form: Form, separator: str | None, label_type: LabelType | None
) -> tuple[list[Column], tuple[str, ...]]:
    """`Coded` columns of text as lists with a value for each row, and a note if a separator was found."""
    notes: tuple[str, ...] = ()
    if form == "label_set" and separator is None and (separator := _find_separator(columns)):
        notes = (f"The labels in a cell were taken to be separated by {quoted(separator)}.",)
    parsed = [_parse_column(column, separator, names=form == "label_set") for column in columns]
    if form == "label_set":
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
    values: list[Cell] = []
    texts = [None if cell is None else as_text(cell) for cell in column.data.values]
    # Where lists stand in brackets, a row without items is `[]`, so a cell without brackets lacks its list.
    written = [text for text in texts if text and text.lower() not in MISSING_WORDS]
    bracketed = bool(written) and all(map(is_structured, written))
    for code, text in enumerate(texts):
        if text is None or (bracketed and text.lower() in MISSING_WORDS):
            values.append(None)
            continue
        try:
            values.append(_parse(text, separator, names=names))
        except InputError as error:
            raise _unreadable(column, code, error) from None
    return replace(column, data=Coded(column.data.codes, values))


def _unreadable(column: Column, code: int, reason: InputError) -> InputError:
    problem = f"holds {quoted(column.data.values[code])}, which cannot be read: {reason}"
    fix = 'Write a list as ["a", "b"], and a mapping as {"a": 1}.'
    return column.fault(column.data.codes == code, lambda row: problem, fix)


def _parse(text: str, separator: str | None, *, names: bool) -> Cell:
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


def _type_lists(columns: Sequence[Column], label_type: LabelType | None) -> list[Column]:
    """Type the labels in parsed lists, all columns together."""
    flat = [_flattened(column) for column in columns]
    typed = []
    for column, items in zip(columns, type_labels(flat, label_type), strict=True):
        labels = iter(items.data.tolist())
        lists: list[Cell] = [cell and [next(labels) for _ in cell] for cell in column.data.values]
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


def read_score_cells(column: Column) -> Column:
    """Cells that hold a score for each class as a mapping, or as the text of a list or mapping, as a matrix.

    Any other column comes back as it is.

    >>> scores = read_score_cells(Column([{"a": 0.9, "b": 0.1}, {"b": 0.6, "a": 0.4}], "y_score"))
    >>> scores.headers, scores.data
    (('a', 'b'), [[0.9, 0.1], [0.4, 0.6]])
    """
    first = first_cell(column.data)
    if isinstance(first, str) and is_structured(first.strip()):
        parsed = _parse_column(replace(column, data=encode(column)), None, names=False)
        column = replace(column, data=parsed.data.tolist())
    elif spark_vector(first) is not None:
        column = replace(
            column, data=[spark_vector(cell) or cell for cell in to_list(only_column(column.data))]
        )
    elif not (_as_mapping(first) and headers_of(column) is None):
        return column
    cells = to_list(only_column(column.data))
    shape = next((cell for cell in cells if isinstance(cell, Mapping | list)), [])
    absent = [None] * len(shape)
    if not (classes := _as_mapping(shape)):
        return replace(column, data=[absent if cell is None else cell for cell in cells])
    mappings = list(map(_as_mapping, cells))
    missing = np.array(
        [not mapping and plain_label(c) is None for mapping, c in zip(mappings, cells, strict=True)]
    )
    if (bad := np.array([mapping.keys() != classes.keys() for mapping in mappings]) & ~missing).any():
        raise column.fault(
            bad,
            lambda row: f"holds {quoted(cells[row])}, which is not a mapping from the first row's classes",
            f"Give every row a score for each of {listed(classes)}.",
        )
    matrix = [[mapping[label] for label in classes] if mapping else absent for mapping in mappings]
    return replace(column, data=matrix, headers=tuple(classes))


def _as_mapping(cell: object) -> Mapping[Label, object]:
    """A mapping, which Arrow gives as a list of pairs, and Polars and pipelines as records; or else empty."""
    if scores := label_scores(cell):
        return scores
    if isinstance(cell, list) and cell:
        if isinstance(cell[0], tuple) and len(cell[0]) == 2:
            return dict(cell)
        if isinstance(cell[0], dict) and cell[0].keys() == {"key", "value"}:
            return {entry["key"]: entry["value"] for entry in cell}
    return cell if isinstance(cell, Mapping) else {}


class ListsAsLabels(InputError):
    """A column that was to hold one label a row holds lists, written as text."""


def refuse_lists(column: Column, otherwise: str) -> None:
    """A column of lists taken for single labels would make a class of each list."""
    texts = [text for text in map(as_text, column.data.values) if text]
    if texts and all(text.startswith(("[", "{")) and text.endswith(("]", "}")) for text in texts):
        try:
            parsed = parse_cell(texts[0])
        except InputError:
            return
        if len(parsed) != 1 or any(mark in text for text in texts for mark in "'\","):
            error = column.fault(
                np.ones(len(column.data), bool),
                lambda row: f"holds {quoted(column.data.label(row))}, not a single label",
                "If a list holds the labels of many examples, give each example a row of its own. If it "
                f"belongs to one example, pass {option('task', 'multilabel')}, or entities, spans or sets; "
                f"for scores, pass {option('y_score')}. If these are names of classes, pass {otherwise}.",
            )
            raise ListsAsLabels(str(error)) if isinstance(parsed, list) else error


@dataclass(frozen=True, eq=False)
class FlatLists:
    """The length of each row's list, which is -1 for a null, and all the items end to end."""

    lengths: Ints
    items: Coded

    def __len__(self) -> int:
        return len(self.lengths)

    def is_null(self) -> Bools:
        return self.lengths < 0

    def tolist(self) -> list[Cell]:
        items, ends = self.items.tolist(), self.lengths.clip(0).cumsum().tolist()
        pairs = zip(self.lengths.tolist(), ends, strict=True)
        return [None if length < 0 else items[end - length : end] for length, end in pairs]

    @cached_property
    def _cells(self) -> list[Cell]:
        return self.tolist()

    def __getitem__(self, row: int) -> Cell:
        return self._cells[row]

    def __iter__(self) -> Iterator[Cell]:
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
