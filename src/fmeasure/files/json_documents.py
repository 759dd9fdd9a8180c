"""One JSON value that holds a whole table, and the columns within it."""

import json
import mmap
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TypeAlias

from fmeasure.core.errors import InputError, listed, quoted
from fmeasure.files.shard import Expectation
from fmeasure.inputs.cell_syntax import Cell
from fmeasure.inputs.names import is_usual

Columns: TypeAlias = dict[str, list[Cell]]

KEY_SAMPLE = 1000
"""The columns are the keys of this many first rows."""

INDEX = "index"
"""The name of the column for a pandas index."""

_SOME_ROWS = re.compile(
    "error|mistake|misclass|mismatch|wrong|correct|fail|false|worst|hardest|top|first|preview", re.I
)
"""Words in the name of a list that holds only some of the rows."""
_NUMBER_OF_ROWS = re.compile(
    r"(n|num|total)(_?(rows|samples|examples|items|instances|predictions))?|count", re.I
)


def load_document(local: str) -> Cell:
    """The one value in a file, quickly. It is None where the file needs the careful reader, or has more."""
    import msgspec

    try:
        with open(local, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            with memoryview(data)[len(BOM_UTF8) * (data[:3] == BOM_UTF8) :] as text:
                document = msgspec.json.decode(text)
            quotes = data[:].count(b'"')
        # Of a key that stands twice, msgspec keeps the last. The quotes of the other are then gone.
        return document if msgspec.json.encode(document).count(b'"') == quotes else None
    except (ValueError, RecursionError):
        return None


def document_columns(document: Cell, name: str, expected: Expectation) -> Columns:
    """The table in a file's only value. There is none if that value is itself one row.

    >>> document_columns({"run": 3, "rows": [{"label": 1, "pred": 0}]}, "a.json", Expectation("one_label"))
    {'label': [1], 'pred': [0]}
    >>> document_columns({"a": "yes", "b": "no"}, "a.json", Expectation("one_label", joined=True))
    {'id': ['a', 'b'], 'value': ['yes', 'no']}
    """
    if isinstance(document, str) and document.startswith(("{", "[")):  # json.dump(frame.to_json(), file)
        try:
            document = json.loads(document)
        except (ValueError, RecursionError):
            return {}
    if isinstance(document, list):
        return _from_rows(document) if _are_rows(document) else {"1": document}
    if not (isinstance(document, dict) and document):
        return {}
    return (
        _from_split(document)
        or _wrapped_rows(document, name, expected)
        or _by_id(document, name, expected)
        or _from_columns(document)
        or (_among_other_things(document, expected) if expected.form == "one_label" else {})
    )


def _are_rows(value: Cell) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {dict}


def _from_rows(rows: list[dict[str, Cell]]) -> Columns:
    keys = dict.fromkeys(key for row in rows[:KEY_SAMPLE] for key in row)
    return {key: [row.get(key) for row in rows] for key in keys}


def _from_split(document: Mapping[str, Cell]) -> Columns:
    """The layout of pandas' orient="split": the names of the columns, and a list of values for each row."""
    names, rows = document.get("columns"), document.get("data")
    if not (isinstance(names, list) and isinstance(rows, list) and len(set(map(str, names))) == len(names)):
        return {}
    if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return {}
    index = document.get("index")
    columns = {str(name): [row[place] for row in rows] for place, name in enumerate(names)}
    return {INDEX: index} | columns if isinstance(index, list) and len(index) == len(rows) else columns


def _wrapped_rows(document: Mapping[str, Cell], name: str, expected: Expectation) -> Columns:
    """A list of rows that stands beside other things, such as a model's name or its measures."""
    found = dict(_lists_of_rows(document, expected, depth=2))
    beside = dict(islice(document.items(), KEY_SAMPLE))
    # In {"y_true": [0], "y_pred": [{"label": 0}]}, the list of objects is a column and not the table.
    columns = [
        v for k, v in beside.items() if isinstance(v, list) and k not in found and expected.is_wanted(k)
    ]
    if columns:
        most = max(map(len, columns))
        found = {key: rows for key, rows in found.items() if len(rows) >= most and _has_both_sides(rows[0])}
    if len(found) > 1:
        raise InputError(
            f"{name} holds several lists of rows: {listed(found)}.\nSave the one to score by itself."
        )
    if not found:
        return {}
    ((key, rows),) = found.items()
    stated = [v for k, v in beside.items() if type(v) is int and _NUMBER_OF_ROWS.fullmatch(k)]
    if _SOME_ROWS.search(key) or max(stated, default=0) > len(rows):
        raise InputError(
            f"In {name}, the list {quoted(key)} seems to hold only some of the examples.\n"
            "Pass a file that has them all. If this list does, save it by itself."
        )
    return _from_rows(rows)


def _lists_of_rows(
    document: Mapping[str, Cell], expected: Expectation, depth: int
) -> Iterator[tuple[str, list[dict[str, Cell]]]]:
    for key, value in islice(document.items(), KEY_SAMPLE):
        if expected.is_named(key):
            continue
        if isinstance(value, dict) and depth > 1 and not any(map(expected.is_wanted, islice(value, 1))):
            inner = _lists_of_rows(value, expected, depth - 1)
            yield from ((f"{key}.{path}", rows) for path, rows in inner)
        elif _are_rows(value):
            cells = [cell for column, cell in value[0].items() if expected.is_wanted(column)]
            # The spans of one document have a "label" too, but it is no list.
            if any(expected.form == "one_label" or isinstance(cell, list | dict) for cell in cells):
                yield key, value


def _has_both_sides(row: Mapping[str, Cell]) -> bool:
    return all(any(is_usual(key, role) for key in row) for role in ("y_true", "y_pred"))


def _by_id(document: Mapping[str, Cell], name: str, expected: Expectation) -> Columns:
    """An object whose keys are the ids of the examples, and whose values are their rows or their labels."""
    keys = list(islice(document, KEY_SAMPLE))
    if expected.form is None or any(expected.is_wanted(key) or is_usual(key, "ids") for key in keys):
        return {}
    values = list(document.values())
    kinds = set(map(type, values)) - {type(None)}
    if _are_rows(values) and any(map(expected.is_wanted, islice(values[0], KEY_SAMPLE))):
        columns = _from_rows(values)
        return {"key" if any(is_usual(name, "ids") for name in columns) else "id": list(document)} | columns
    if not expected.joined:
        return {}
    if expected.form == "nested":  # pandas writes {"column": {"0": ..., "1": ...}}.
        fits = list in kinds or any(isinstance(v, dict) and not all(map(str.isdigit, v)) for v in values)
    elif width := _matrix_width(values):
        fits = _rows_are_keyed(document, width, name, expected)
    else:
        fits = expected.form == "label_set" or not kinds & {list, dict}
    return {"id": list(document), "value": values} if fits else {}


def _matrix_width(values: list[Cell]) -> int:
    """The length that some lists or mappings of numbers share, or 0 if they are anything else."""
    first = values[0]
    if not isinstance(first, list | dict) or any(
        type(v) is not type(first) or len(v) != len(first) for v in values
    ):
        return 0
    cells = first.values() if isinstance(first, dict) else first
    return len(first) if all(isinstance(cell, int | float) for cell in cells) else 0


def _rows_are_keyed(document: Mapping[str, Cell], width: int, name: str, expected: Expectation) -> bool:
    """Whether the keys of a matrix are ids and not classes. Ids are more, and have digits.

    With several labels a row, a matrix that is read the wrong way round still gives a number.
    """
    many, numbered = len(document) > width, all(re.search(r"\d", key) for key in islice(document, KEY_SAMPLE))
    if many != numbered and expected.form == "label_set":
        raise InputError(
            f"In {name}, the keys {listed(document, most=3)} may be ids or the names of labels.\n"
            'If they are ids, write rows such as {"id": ..., "labels": [...]}. If they are labels, add a '
            'list "id" beside them.'
        )
    return many


def _from_columns(document: Mapping[str, Cell]) -> Columns:
    """Lists of one length, or pandas' mappings from an index to a value."""
    columns = list(document.values())
    if not columns:
        return {}
    if all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        index = list(columns[0])
        found = {name: list(map(column.get, index)) for name, column in document.items()}
        return {INDEX: index} | found if index else {}
    if all(isinstance(column, list) and len(column) == len(columns[0]) > 0 for column in columns):
        return _from_rows(columns[0]) if len(columns) == 1 and _are_rows(columns[0]) else dict(document)
    return {}


def _among_other_things(document: Mapping[str, Cell], expected: Expectation) -> Columns:
    """The columns of an object that also holds other things, such as a model's name or a list of classes."""
    mappings = {k: v for k, v in document.items() if isinstance(v, dict) and expected.is_wanted(k)}
    by_id = mappings if all(len(mapping) > 1 for mapping in mappings.values()) and expected.joined else {}
    return _from_columns(_longest_lists(document)) or _from_columns(by_id)


def _longest_lists(document: Mapping[str, Cell]) -> Columns:
    """An object's longest lists; but none if one with a usual name for a model's output is shorter."""
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    rows = max(map(len, lists.values()), default=0)
    outputs = [value for key, value in lists.items() if is_usual(key, "y_pred") or is_usual(key, "y_score")]
    if any(len(value) < rows for value in outputs):
        return {}
    return {key: value for key, value in lists.items() if len(value) == rows}
