"""Flat records, one for each document, such as {"id": 1, "vendor": "Acme", "total": 3}.

Every key of a record is a field to score, except its id and the keys that settings name. A model copies the
id from its input, so scoring it would hand every document a free hit. Instead the id pairs the records.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import common_length, family, is_frame, joined, to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import encode
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, NoRows, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.files.database import Database
from fmeasure.files.paths import Files
from fmeasure.inputs.cell_syntax import is_structured
from fmeasure.inputs.ids import MAX_CHECKED_IDS, NO_IDS, Unpaired, as_text, id_text, pair_by_id
from fmeasure.inputs.model_names import model_names
from fmeasure.inputs.names import Header, loose
from fmeasure.inputs.per_row import Keys, first_at, model_columns, refuse_shuffled
from fmeasure.inputs.rows import ROW_KEYWORDS, Request, Rows, Source, is_key
from fmeasure.tables.assembly import RoleColumns, build_rows
from fmeasure.tables.gather import as_files
from fmeasure.tables.label_types import as_number, type_keys
from fmeasure.tables.whole_columns import FrameColumns
from fmeasure.tasks.cells import cells
from fmeasure.tasks.extraction.documents import gather_documents, with_text_parsed
from fmeasure.tasks.sets.document_keys import refuse_unnamed_ids
from fmeasure.tasks.sets.field_names import field_key
from fmeasure.tasks.sets.outputs import UNPARSED, read_outputs, with_models_unpacked
from fmeasure.tasks.sets.source_text import INPUT_NAMES
from fmeasure.tasks.sets.spellings import Untyped, spelled_alike

if TYPE_CHECKING:
    from fmeasure.files.table import Table

_OUTPUT_NAMES = frozenset({"output", "rawoutput", "response", "completion", "prediction", "pred", "ypred"})
"""Beside true records that lack it, a key with such a name holds the model's whole output."""


@dataclass(frozen=True, eq=False)
class _Records:
    """The records of the truth or of one model. `column.data` lists them, with None for a missing one."""

    column: Column
    from_file: bool = False
    untyped: Untyped = None

    @cached_property
    def header(self) -> Header:
        return _keys(self.column)

    def values(self, name: object, keyword: str) -> Column:
        """Each record's value for the key that a setting names, typed as a table's column would be."""
        key = self.header.columns[self.header.require(name, keyword)]
        found = [record.get(key) if isinstance(record, Mapping) else None for record in self.column.data]
        column = replace(self.column, data=found, name=f"the key {quoted(key)}")
        if not self.from_file:
            return column
        if keyword in ("by", "ids") or is_key(keyword):
            return replace(column, data=type_keys(Coded(*encode(column).dense())))
        numbers = [as_number(as_text(cell)) if isinstance(cell, str) else None for cell in found]
        return replace(
            column, data=[cell if n is None else n for n, cell in zip(numbers, found, strict=True)]
        )

    def without(self, names: Collection[object]) -> list[Container]:
        """Copies of the records that lack some keys."""
        left_out = {self.header.columns[at] for at in map(self.header.find, names) if at is not None}
        return [
            {key: value for key, value in record.items() if key not in left_out}
            if isinstance(record, Mapping)
            else record
            for record in self.column.data
        ]

    def present(self) -> "_Records":
        """The records that are not missing, each of which keeps its place for messages."""
        rows = np.flatnonzero([plain_label(record) is not None for record in self.column.data])
        locate = first_at(lambda row: self.column.locate(rows[row : row + 1])[1])
        kept = Column([self.column.data[row] for row in rows], self.column.name, locate=locate)
        return replace(self, column=kept)


def gather_sets(request: Request, settings: Settings, ruled: Collection[str], *, align: bool) -> Rows:
    """Read flat records, or else documents that stand in the cells of a table or under their ids.

    `ruled` names the fields that have a rule.
    """
    ruled = {field_key(name, settings) for name in ruled}
    rows = _gathered(request, settings, ruled, align=align)
    has_ids = rows.ids is not None or request.names_ids or "id" in rows.source.columns
    if not (has_ids or isinstance(request.y_true, Mapping)):
        refuse_unnamed_ids(rows, ruled, settings, in_order=request.declines_ids)
    return rows


def _gathered(request: Request, settings: Settings, ruled: Collection[str], *, align: bool) -> Rows:
    files = as_files(request.data)
    request = request if files and files.separator else replace(request, verbatim="predictions")
    read: Callable[[Request], Rows] = partial(gather_documents, settings=settings)
    if files is not None:
        from fmeasure.tables.file_source import read_files

        database = Database()
        if sides := _records_in_files(database, files, request, align=align):
            rows = _rows(_with_outputs_opened(sides, request, settings), request, settings)
            pairs = zip(rows.predictions, sides[1:], strict=True)
            alike = [
                spelled_alike(rows.truth, own, (sides[0].untyped, side.untyped), ruled, settings)
                for own, side in pairs
            ]
            rows, names = replace(rows, predictions=tuple(alike)), [side.column.name for side in sides]
            models = request.models or model_names(names[1:], [])
            return replace(rows, source=replace(rows.source, name=", ".join(names), models=models))
        read = partial(read_files, database, files, form="nested", settings=settings)
    elif request.data is None and (sides := _records_in_arguments(request, settings)):
        return _rows(sides, request, settings)
    try:
        rows = read(request)
    except InputError as error:
        if (
            files is None
            or len(files.paths) < 2
            or request.names_ids
            or "plainly the truth" not in str(error)
        ):
            raise
        raise InputError(f"{error}\nIf each column is a field, name the id with {option('ids')}.") from None
    predictions = tuple(read_outputs(column, settings) for column in rows.predictions)
    rows = replace(rows, truth=with_models_unpacked(rows.truth), predictions=predictions)
    if not (keys := _id_keys_in_cells([rows.truth, *predictions], request)):
        return rows
    ids = rows.ids
    if ids is None and "id" in rows.source.columns:
        ids = read(replace(request, itemize=True)).ids  # Only an itemized request fetches a table's ids.
    return _without_ids_in_cells(rows, keys, ids, request)


def _rows(sides: Sequence[_Records], request: Request, settings: Settings) -> Rows:
    """Pair the truth's records with each model's, and read the keys that settings name."""
    truth, *models = sides
    given, names = _id_key(truth.header, request), _setting_keys(truth.header, request)
    if given is None or request.declines_ids:
        common_length([side.column for side in sides])
        names += _ids_of_models_alone(truth, models, request)
        ids, predictions = None, [replace(side.column, data=side.without(names)) for side in models]
    else:
        ids = truth.values(given, "ids")
        predictions = [_paired(truth, side, given, names) for side in models]

    def read(value: Container, keyword: str) -> Container:
        return truth.values(value, keyword).data if isinstance(value, str) else value

    by_names = _by_names(truth.header, request)
    named = {keyword: read(getattr(request, keyword), keyword) for keyword in ROW_KEYWORDS}
    costs = {keyword: read(value, keyword) for keyword, value in request.costs.items()}
    by = {name: encode(truth.values(name, "by")).tolist() for name in by_names} or request.by
    every: Sequence[Label] = encode(ids).tolist() if ids else range(len(truth.column.data))
    keys = Keys("document", every, every, positions=True)
    per_row, groupings = keys.columns(replace(request, by=by, costs=costs, **named))
    columns = {
        own.role: (name,)
        for key, own in ROW_KEYWORDS.items()
        if isinstance(name := getattr(request, key), str)
    }
    source = Source("", columns | ({"id": (str(given),)} if ids else {}), tuple(groupings), request.models)
    true = replace(truth.column, data=truth.without(names))
    roles = RoleColumns(len(every), true, predictions, (), list(groupings.values()), per_row)
    rows = build_rows(roles, source, request, "nested", settings)
    return rows if ids is None else _identified(rows, ids, given)


def _identified(rows: Rows, ids: Column, key: object) -> Rows:
    """Rows whose ids were under a key of their documents."""
    return replace(rows, ids=ids, leading_ids=lambda: Column(ids.data[:MAX_CHECKED_IDS], str(key)))


def _paired(truth: _Records, model: _Records, key: object, left_out: Collection[object]) -> Column:
    """A model's records in the order of the truth's, with None where it has none."""
    unparsed = sum(record is UNPARSED for record in model.column.data)
    model, names = model.present(), [truth.column.name, model.column.name]
    try:
        theirs = model.values(key, "ids") if model.column.data else model.column
        rows = pair_by_id(truth.values(key, "ids"), theirs, names, may_lack=True)
    except InputError as error:
        raise Unpaired(
            f"{error}\nThe key {quoted(key)} is taken for each document's id. To pair the documents by "
            f"position, pass {option('ids', NO_IDS)}. To score it as a field, rename it."
        ) from None
    records = [*model.without(left_out), None]
    locate = first_at(lambda row: model.column.locate(rows[row : row + 1])[1] if rows[row] >= 0 else names[1])
    paired = [records[row] for row in rows.tolist()]
    # An output that does not parse shows no id. It belongs to one of the documents that have none.
    for row in np.flatnonzero(rows < 0)[:unparsed].tolist():
        paired[row] = UNPARSED
    return Column(paired, model.column.name, locate=locate)


def _ids_of_models_alone(truth: _Records, models: Sequence[_Records], request: Request) -> list[object]:
    """The id keys that only predictions have. Their records may be in any order, unless the user knows."""
    keys = []
    for model in models:
        for key in (model.header.columns[place] for place in model.header.usual("ids")):
            if truth.header.find(key) is None and not request.declines_ids:
                raise InputError(
                    f"{model.column.name} has the id {quoted(key)}, but {truth.column.name} does not.\n"
                    f"Give the truth its ids, or pass {option('ids', NO_IDS)} if the order is the same."
                )
            keys.append(key)
    return keys


def _has_other_ids(request: Request) -> bool:
    """Whether `ids=` gives the ids themselves, or several columns, and so names no key of the records."""
    return request.names_ids and request.id_name is None


def _id_key(header: Header, request: Request) -> object:
    """The key that `ids=` names, or else the one with a usual name for an id, or None."""
    if request.id_name is not None:
        return request.id_name
    place = header.recognise("ids")
    return None if place is None else header.columns[place]


def _by_names(header: Header, request: Request) -> Sequence[str]:
    """The keys that `by=` names. Beside records in memory, a list of texts may be each document's group."""
    names = request.by_names
    are_keys = all(isinstance(name, str) and header.find(name) is not None for name in names)
    return names if are_keys or isinstance(request.by, str) or request.data is not None else []


def _setting_keys(header: Header, request: Request) -> list[object]:
    """The keys that are no fields: the id, and those that settings name."""
    given = [_id_key(header, request), *_by_names(header, request), *request.per_row.values()]
    return [name for name in given if isinstance(name, str)]


def _keys(column: Column) -> Header:
    """Every key that some record has. If one has an id, all must."""
    kinds = set(map(type, column.data))
    mappings = {kind for kind in kinds if issubclass(kind, Mapping)}
    records = column.data if mappings == kinds else [cell for cell in column.data if type(cell) in mappings]
    # Mostly the first record has them all, and a set shows that sooner than the keys can be put in order.
    keys = joined(records[:1] if records and len(set().union(*records)) == len(records[0]) else records)
    return Header(column.name, tuple(dict.fromkeys(keys)), from_file=False)


def _records_in_arguments(request: Request, settings: Settings) -> list[_Records]:
    """The truth and the predictions, if they are lists or tables of records with keys that are no fields."""
    if request.y_true is None or not request.y_pred or request.y_score:
        return []
    given = [Column(request.y_true, "y_true"), *model_columns(request.y_pred, "y_pred", request.models)]
    if any(isinstance(side.data, Mapping) for side in given) or _has_other_ids(request):
        return []
    truth = _Records(with_models_unpacked(with_text_parsed(_in_memory(given[0]))))
    # An id that only later records have is found among the cells, and refused there.
    first = next(([record] for record in truth.column.data if plain_label(record) is not None), [])
    if not _setting_keys(_keys(replace(truth.column, data=first)), request):
        if not (tables := [side.name for side in given if _is_table(side.data)]):
            return []
        if not request.declines_ids:
            raise InputError(
                f"{tables[0]} is a table without an id.\nIf each column is a field, name the id with "
                f"{option('ids')}, or pass {option('ids', NO_IDS)} to pair the rows by position. Otherwise "
                "pass one column, with a list or a mapping in each row."
            )
    if family(request.y_true) == "pandas":
        refuse_shuffled(given[0], request)
    if _id_key(truth.header, request) is None or request.declines_ids:
        common_length([side for side in given if not _is_table(side.data)] or [truth.column])
    models = [_Records(read_outputs(_in_memory(side), settings)) for side in given[1:]]
    key = _id_key(truth.header, request)
    if key is not None and all(_only_beside(key, side.header) for side in models):
        return _with_outputs_opened([truth, *models], replace(request, y_pred=()), settings)
    return [truth, *models]


def _only_beside(key: object, header: Header) -> bool:
    """Whether records have just one more key than this, as {"id": 1, "output": "..."} has."""
    return len(header.columns) == 2 and header.find(key) is not None


def _is_table(data: Container) -> bool:
    """Whether this is a frame of several columns, or an engine's table."""
    return hasattr(type(data), "columns") and not (is_frame(data) and getattr(data, "shape", ())[1:] == (1,))


def _in_memory(column: Column) -> Column:
    """A list of documents. A table has a record in each row."""
    locate = first_at(lambda row: f"{column.name}, row {row}")
    if _is_table(column.data):
        table = FrameColumns.of(column.data, column.name)
        fields = {key: to_list(table.keys(place).data) for place, key in enumerate(table.header.columns)}
        records = [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
        return Column(records, column.name, locate=locate)
    common_length([column])
    return Column(cells(column), column.name, locate=locate)


def _id_keys_in_cells(sides: Sequence[Column], request: Request) -> list[object]:
    """The keys of the documents that have a usual name for an id, or the name that `ids=` gives."""
    keys = []
    for header in map(_keys, sides):
        named = None if request.id_name is None else header.find(request.id_name)
        keys += [header.columns[place] for place in {*header.usual("ids"), named} if place is not None]
    return list(dict.fromkeys(keys))


def _without_ids_in_cells(rows: Rows, keys: Sequence[object], ids: Column | None, request: Request) -> Rows:
    """Take the ids out of documents that came in the cells of a table, or that have other `ids` besides.

    Where the documents have other ids, a key such as "id" is a field, unless it only repeats them.
    """
    truth, *models = (_Records(replace(side, data=cells(side))) for side in (rows.truth, *rows.predictions))
    if ids is not None:
        outer = list(map(id_text, encode(ids).tolist()))
        keys = [key for key in keys if _repeats(key, [truth, *models], outer)]
    elif _id_key(truth.header, request) is None:
        _ids_of_models_alone(truth, models, request)
    if ids is not None or request.declines_ids:
        predictions = [replace(side.column, data=side.without(keys)) for side in models]
    else:
        key = _id_key(truth.header, request)
        predictions = [_paired(truth, side, key, keys) for side in models]
        rows = _identified(rows, truth.values(key, "ids"), key)
    return replace(rows, truth=replace(rows.truth, data=truth.without(keys)), predictions=tuple(predictions))


def _repeats(key: object, sides: Sequence[_Records], ids: Sequence[str | None]) -> bool:
    """Whether a key only repeats the documents' ids, in the truth or else in the first model that has it."""
    inner = next(side for side in sides if side.header.find(key) is not None).values(key, "ids")
    return all(id_text(own) in (None, outer) for own, outer in zip(inner.data, ids, strict=True))


def _records_in_files(database: Database, files: Files, request: Request, *, align: bool) -> list[_Records]:
    """The records of each file, if the truth has a column for each field and not one for whole documents."""
    if len(files.paths) < 2 or files.shared_truth or request.y_true is not None or request.y_score:
        return []
    from fmeasure.files.table import open_table

    tables = [open_table(database, place, files) for place in files.paths]
    header = tables[0].header
    if _has_other_ids(request) or (key := _id_key(header, request)) is None:
        return []
    if any(table.header.find(key) is None for table in tables):
        return []
    left_out = {header.find(name) for name in _setting_keys(header, request)}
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


def _with_outputs_opened(sides: Sequence[_Records], request: Request, settings: Settings) -> list[_Records]:
    """Turn each row that holds a model's whole output into the record that it spells, with the row's id."""
    truth, *models = sides
    opened, id_key = [truth], _id_key(truth.header, request)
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


def _refuse_other_fields(sides: Sequence[_Records], key: object, usual: str, others: Sequence[str]) -> None:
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


def _read(table: "Table") -> _Records:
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
    return _Records(
        Column(parsed, header.name, locate=first_at(table.place)), from_file=True, untyped=untyped
    )


def _typed_text(table: "Table", place: int, texts: Sequence[object]) -> list[Container]:
    """The cells of a CSV file. Lists and mappings are parsed, and 3.0, as pandas writes 3, becomes 3."""
    column = Column(list(map(id_text, texts)), f"column {quoted(table.header.shown(place))}")
    return list(with_text_parsed(replace(column, locate=first_at(table.place))).data)
