"""Flat records from files: telling such files from tables of documents, and reading their rows.

The format of a file never changes a score, so a value is given one spelling where two formats have their own.
"""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, NoRows, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.files.database import Database
from fmeasure.files.excel import Worksheet
from fmeasure.files.json_records import JsonRecords
from fmeasure.files.paths import Files
from fmeasure.files.table import Table, open_table
from fmeasure.inputs.cell_syntax import is_structured
from fmeasure.inputs.ids import id_text
from fmeasure.inputs.model_names import model_names
from fmeasure.inputs.names import loose
from fmeasure.inputs.per_row import first_at
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tables.label_types import as_number
from fmeasure.tasks.cells import with_text_parsed
from fmeasure.tasks.sets.copied_keys import INPUT_NAMES
from fmeasure.tasks.sets.field_names import field_keys
from fmeasure.tasks.sets.records import (
    Records,
    has_other_ids,
    id_key_of,
    output_key,
    rows_of_records,
    setting_keys,
    with_output_opened,
)
from fmeasure.tasks.sets.values import usual_spelling

_PADDED = re.compile(r"[-+]?0\d|\+")
"""The start of a code, such as 007, or of a telephone number."""


def read_record_files(
    database: Database, files: Files, request: Request, settings: Settings, ruled: set[str], *, align: bool
) -> Rows | None:
    """The rows of some files, if the truth has a column for each field and not one for whole documents."""
    if len(files.paths) < 2 or files.shared_truth or request.y_true is not None or has_other_ids(request):
        return None
    first, *others = tables = [open_table(database, place, files) for place in files.paths]
    header, id_key = first.header, id_key_of(first.header, request)
    has_ids = id_key is not None and all(table.header.find(id_key) is not None for table in tables)
    if not (has_ids or request.declines_ids):
        return None
    left_out = {header.find(name) for name in setting_keys(header, request)}
    fields = [str(name) for place, name in enumerate(header.columns) if place not in left_out]
    shared = [name for name in fields if any(name in table.header.columns for table in others)]
    if usual := [header.shown(place) for place in header.usual("y_true")]:
        if has_ids and not request.y_pred and (rest := [name for name in shared if name not in usual]):
            _refuse_other_fields(list(map(_read, tables)), id_key, usual[0], rest)
        return None
    outputs = [output_key(header, table.header, request.y_pred) for table in others]
    if request.y_pred and None in outputs:
        return None
    is_json, comparable = _is_json(first), shared or None not in outputs
    if not is_json and (len(fields) < 2 or not comparable or INPUT_NAMES.intersection(map(loose, fields))):
        return None
    truth = _read(first)
    if not _is_flat(truth.column.data[0], fields, may_nest=is_json, align=align):
        return None
    models = [
        model if key is None else with_output_opened(model, key, id_key if has_ids else None, settings)
        for model, key in zip(map(_read, others), outputs, strict=True)
    ]
    rows, names = (
        rows_of_records([truth, *models], request, settings),
        [table.header.name for table in tables],
    )
    predictions = [
        _spelled_alike(replace(truth, column=rows.truth), replace(model, column=column), ruled, settings)
        for model, column in zip(models, rows.predictions, strict=True)
    ]
    source = replace(rows.source, name=", ".join(names), models=request.models or model_names(names[1:], []))
    return replace(rows, predictions=tuple(predictions), source=source)


def _is_flat(record: object, fields: Sequence[str], *, may_nest: bool, align: bool) -> bool:
    """In {"id": 1, "text": "...", "output": {...}} the fields stand in one column, which must be named.

    With `align`, a list beside other values is one of the fields.
    """
    if not isinstance(record, Mapping):
        return False
    values = [record[key] for key in fields if record.get(key) is not None]
    kinds = dict if align and len(values) > 1 else list | dict
    nested = sum(is_structured(v.strip()) if isinstance(v, str) else isinstance(v, kinds) for v in values)
    return len(values) > 2 * nested if may_nest else not nested


def _refuse_other_fields(sides: Sequence[Records], key: object, usual: str, others: Sequence[str]) -> None:
    """A key such as "tags" may hold all the truth, or be one field. Where others differ, they are fields."""
    truth = sides[0]
    true_records = dict(
        zip(map(id_text, encode(truth.values(key, "ids")).tolist()), truth.column.data, strict=True)
    )
    for side in sides[1:]:
        for document, record in zip(encode(side.values(key, "ids")).tolist(), side.column.data, strict=True):
            true = true_records.get(id_text(document))
            if not (isinstance(true, Mapping) and isinstance(record, Mapping)):
                continue
            if differing := [
                name for name in others if name in true and record.get(name, true[name]) != true[name]
            ]:
                raise InputError(
                    f"{truth.column.name} has {quoted(usual)}, a usual name for all of the truth, but the "
                    f"files also differ in {listed(differing)}.\nTo score only it, pass "
                    f"{option('y_true', usual)}. To score every key as a field, rename it."
                )


def _is_json(table: Table) -> bool:
    return all(isinstance(shard, JsonRecords) for shard in table.shards)


def _read(table: Table) -> Records:
    """A file's records. Python reads those of JSON, since their keys may differ from one to the next."""
    header, shards, untyped = table.header, table.shards, ""
    parsed = [row for shard in shards if isinstance(shard, JsonRecords) for _, row in shard.parsed_rows()]
    # One JSON object may also hold all the rows, with a list for each column.
    if not _is_json(table) or (len(parsed) == 1 and table.database.count(table.store([0])) > 1):
        places = [place for place in range(len(header.columns)) if not header.is_index(place)]
        columns = table.fetch(places, np.arange(table.database.count(table.store(places))))
        if any(shard.is_text for shard in shards):
            untyped = "xlsx" if isinstance(shards[0], Worksheet) else "csv"
            columns = [_typed_text(table, *pair) for pair in zip(places, columns, strict=True)]
        keys = list(map(header.shown, places))
        parsed = [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
    if not parsed:
        raise NoRows.of(header.name)
    return Records(Column(parsed, header.name, locate=first_at(table.place)), from_file=True, untyped=untyped)


def _typed_text(table: Table, place: int, texts: Sequence[object]) -> list[Container]:
    """The cells of a CSV file. Lists and mappings are parsed, and 3.0, as pandas writes 3, becomes 3."""
    column = Column(list(map(id_text, texts)), f"column {quoted(table.header.shown(place))}")
    return list(with_text_parsed(replace(column, locate=first_at(table.place))).data)


def _spelled_alike(truth: Records, model: Records, ruled: Collection[str], settings: Settings) -> Column:
    """Give a predicted value the truth's spelling where the two differ only by their files' formats."""
    if not (truth.untyped or model.untyped):
        return model.column
    true_key, pred_key = (
        dict(zip(field_keys(map(str, keys), settings), keys, strict=True))
        for keys in (truth.header.columns, model.header.columns)
    )
    shared = [(true_key[field], pred_key[field]) for field in true_key.keys() & pred_key.keys() - set(ruled)]
    records = list(model.column.data)
    for row, (true, pred) in enumerate(zip(truth.column.data, model.column.data, strict=True)):
        for ours, theirs in shared if isinstance(true, Mapping) and isinstance(pred, Mapping) else ():
            if (one := true.get(ours)) != (other := pred.get(theirs)) and (
                _spells(one, truth.untyped, other, model.untyped)
                or _spells(other, model.untyped, one, truth.untyped)
            ):
                records[row] = {**records[row], theirs: one}
    return replace(model.column, data=records)


def _spells(cell: object, untyped: str, value: object, other_format: str) -> bool:
    """Whether a cell of a file without types is how that file writes a value of another file.

    A CSV file cannot tell the text 12.50 from the number, and a worksheet's lines are joined as it is read.
    A worksheet's numbers arrive as text too, in their shortest spelling, and nothing but a number is spelled
    as 1e-07 is.
    """
    if not (untyped and isinstance(cell, str)):
        return False
    if untyped == "xlsx" and isinstance(value, str) and cell == " ".join(value.splitlines()):
        return True
    if _PADDED.match(cell):
        return False
    if isinstance(value, str) and id_text(value) == cell == value.removesuffix(".0"):
        return True  # The cell lost its ".0" as it was read.
    if isinstance(value, str) and (other_format == "xlsx" or "e" in value) and str(as_number(value)) == value:
        value = as_number(value)
    number = _exactly(as_number(cell))
    return number is not None and number == _exactly(value)


def _exactly(number: object) -> Hashable:
    if isinstance(number, bool) or not isinstance(number, int | float | Decimal):
        return None
    return Decimal(usual_spelling(str(number)))
