"""Flat records from files: telling such files from tables of documents, and reading their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, NoRows, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.files.database import Database
from fmeasure.files.paths import Files
from fmeasure.inputs.cell_syntax import is_structured
from fmeasure.inputs.ids import id_text
from fmeasure.inputs.names import Header, loose
from fmeasure.inputs.per_row import first_at
from fmeasure.inputs.rows import Request
from fmeasure.tasks.extraction.documents import with_text_parsed
from fmeasure.tasks.sets.outputs import read_outputs
from fmeasure.tasks.sets.record_keys import Records, has_other_ids, id_key_of, setting_keys
from fmeasure.tasks.sets.source_text import INPUT_NAMES
from fmeasure.tasks.sets.spellings import Untyped

if TYPE_CHECKING:
    from fmeasure.files.table import Table

_OUTPUT_NAMES = frozenset({"output", "rawoutput", "response", "completion", "prediction", "pred", "ypred"})
"""Beside true records that lack it, a key with such a name holds the model's whole output."""


def records_in_files(database: Database, files: Files, request: Request, *, align: bool) -> list[Records]:
    """The records of each file, if the truth has a column for each field and not one for whole documents."""
    if len(files.paths) < 2 or files.shared_truth or request.y_true is not None or request.y_score:
        return []
    from fmeasure.files.table import open_table

    tables = [open_table(database, place, files) for place in files.paths]
    header = tables[0].header
    if has_other_ids(request) or (key := id_key_of(header, request)) is None:
        return []
    if any(table.header.find(key) is None for table in tables):
        return []
    left_out = {header.find(name) for name in setting_keys(header, request)}
    fields = [str(name) for place, name in enumerate(header.columns) if place not in left_out]
    shared = [name for name in fields if any(name in table.header.columns for table in tables[1:])]
    if usual := [header.shown(place) for place in header.usual("y_true")]:
        if not request.y_pred and (others := [name for name in shared if name not in usual]):
            _refuse_other_fields(list(map(_read, tables)), key, usual[0], others)
        return []
    whole_outputs = all(_output_key(header, table.header, request) is not None for table in tables[1:])
    if request.y_pred and not whole_outputs:
        return []
    is_json, comparable = _is_json(tables[0]), shared or whole_outputs
    if not is_json and (len(fields) < 2 or not comparable or INPUT_NAMES.intersection(map(loose, fields))):
        return []
    truth = _read(tables[0])
    is_flat = _is_flat(truth.column.data[0], fields, may_nest=is_json, align=align)
    return [truth, *map(_read, tables[1:])] if is_flat else []


def _output_key(truth: Header, model: Header, request: Request) -> object:
    """The key of a model's file that holds its whole output, as in {"id": 1, "output": "..."}, or None."""
    usual = (key for key in model.columns if loose(key) in _OUTPUT_NAMES)
    keys = [key for key in request.y_pred or usual if isinstance(key, str) and truth.find(key) is None]
    return keys[0] if len(keys) == 1 and model.find(keys[0]) is not None else None


def with_outputs_opened(sides: Sequence[Records], request: Request, settings: Settings) -> list[Records]:
    """Turn each row that holds a model's whole output into the record that it spells, with the row's id."""
    truth, *models = sides
    opened, id_key = [truth], id_key_of(truth.header, request)
    for side in models:
        if (key := _output_key(truth.header, side.header, request)) is not None:
            as_written = replace(side, from_file=False)
            outputs = read_outputs(as_written.values(key, "y_pred"), settings, only_records=True)
            records = [
                {**output, id_key: own_id} if isinstance(output, Mapping) else output
                for output, own_id in zip(outputs.data, as_written.values(id_key, "ids").data, strict=True)
            ]
            side = replace(side, column=replace(side.column, data=records), untyped=None)
        opened.append(side)
    return opened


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


def _is_json(table: "Table") -> bool:
    from fmeasure.files.json_records import JsonRecords

    return all(isinstance(shard, JsonRecords) for shard in table.shards)


def _read(table: "Table") -> Records:
    """A file's records. Python reads those of JSON, since their keys may differ from one to the next."""
    from fmeasure.files.excel import Worksheet
    from fmeasure.files.json_records import JsonRecords

    header, shards = table.header, table.shards
    untyped: Untyped = None
    parsed = [row for shard in shards if isinstance(shard, JsonRecords) for _, row in shard.parsed_rows()]
    # One JSON object may also hold all the rows, with a list for each column.
    if not _is_json(table) or (len(parsed) == 1 and table.database.count(table.store([0])) > 1):
        places = [place for place in range(len(header.columns)) if not header.is_index(place)]
        columns = table.fetch(places, np.arange(table.database.count(table.store(places))))
        if any(isfinite(shard.text_bytes) for shard in shards):
            untyped = "xlsx" if isinstance(shards[0], Worksheet) else "csv"
            columns = [_typed_text(table, *pair) for pair in zip(places, columns, strict=True)]
        keys = list(map(header.shown, places))
        parsed = [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
    if not parsed:
        raise NoRows.of(header.name)
    return Records(Column(parsed, header.name, locate=first_at(table.place)), from_file=True, untyped=untyped)


def _typed_text(table: "Table", place: int, texts: Sequence[object]) -> list[Container]:
    """The cells of a CSV file. Lists and mappings are parsed, and 3.0, as pandas writes 3, becomes 3."""
    column = Column(list(map(id_text, texts)), f"column {quoted(table.header.shown(place))}")
    return list(with_text_parsed(replace(column, locate=first_at(table.place))).data)
