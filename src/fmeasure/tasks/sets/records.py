"""Flat records, one for each document, such as {"id": 1, "vendor": "Acme", "total": 3}.

Every key of a record is a field to score, except its id and the keys that settings name. A model copies the
id from its input, so scoring it would hand every document a free hit. Instead the id pairs the records.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import common_length, family, is_frame, to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, NoTruthColumn, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.files.database import Database
from fmeasure.inputs.ids import NO_IDS, Unpaired, id_text, pair_by_id
from fmeasure.inputs.model_names import model_names
from fmeasure.inputs.names import Header
from fmeasure.inputs.per_row import Keys, first_at, model_columns, refuse_shuffled
from fmeasure.inputs.rows import ROW_KEYWORDS, Request, Rows, Source
from fmeasure.tables.assembly import RoleColumns, build_rows
from fmeasure.tables.gather import as_files
from fmeasure.tables.whole_columns import FrameColumns
from fmeasure.tasks.cells import cells
from fmeasure.tasks.extraction.documents import gather_documents, with_text_parsed
from fmeasure.tasks.sets.document_keys import refuse_unnamed_ids
from fmeasure.tasks.sets.field_names import field_key
from fmeasure.tasks.sets.outputs import UNPARSED, read_outputs, with_models_unpacked
from fmeasure.tasks.sets.record_files import records_in_files, with_outputs_opened
from fmeasure.tasks.sets.record_keys import (
    Records,
    grouping_keys,
    has_other_ids,
    id_key_of,
    keys_of,
    setting_keys,
)
from fmeasure.tasks.sets.spellings import spelled_alike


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
        if sides := records_in_files(database, files, request, align=align):
            rows = _rows(with_outputs_opened(sides, request, settings), request, settings)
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
    except NoTruthColumn as error:
        if files is None or len(files.paths) < 2 or request.names_ids:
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


def _rows(sides: Sequence[Records], request: Request, settings: Settings) -> Rows:
    """Pair the truth's records with each model's, and read the keys that settings name."""
    truth, *models = sides
    given, names = id_key_of(truth.header, request), setting_keys(truth.header, request)
    if given is None or request.declines_ids:
        common_length([side.column for side in sides])
        names += _ids_of_models_alone(truth, models, request)
        ids, predictions = None, [replace(side.column, data=side.without(names)) for side in models]
    else:
        ids = truth.values(given, "ids")
        predictions = [_paired(truth, side, given, names) for side in models]

    def read(value: Container, keyword: str) -> Container:
        return truth.values(value, keyword).data if isinstance(value, str) else value

    by_names = grouping_keys(truth.header, request)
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
    return replace(rows, ids=ids, id_columns=lambda: [replace(ids, name=str(key))])


def _paired(truth: Records, model: Records, key: object, left_out: Collection[object]) -> Column:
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


def _ids_of_models_alone(truth: Records, models: Sequence[Records], request: Request) -> list[object]:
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


def _records_in_arguments(request: Request, settings: Settings) -> list[Records]:
    """The truth and the predictions, if they are lists or tables of records with keys that are no fields."""
    if request.y_true is None or not request.y_pred or request.y_score:
        return []
    given = [Column(request.y_true, "y_true"), *model_columns(request.y_pred, "y_pred", request.models)]
    if any(isinstance(side.data, Mapping) for side in given) or has_other_ids(request):
        return []
    truth = Records(with_models_unpacked(with_text_parsed(_in_memory(given[0]))))
    # An id that only later records have is found among the cells, and refused there.
    first = next(([record] for record in truth.column.data if plain_label(record) is not None), [])
    if not setting_keys(keys_of(replace(truth.column, data=first)), request):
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
    if id_key_of(truth.header, request) is None or request.declines_ids:
        common_length([side for side in given if not _is_table(side.data)] or [truth.column])
    models = [Records(read_outputs(_in_memory(side), settings)) for side in given[1:]]
    key = id_key_of(truth.header, request)
    if key is not None and all(_only_beside(key, side.header) for side in models):
        return with_outputs_opened([truth, *models], replace(request, y_pred=()), settings)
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
    for header in map(keys_of, sides):
        named = None if request.id_name is None else header.find(request.id_name)
        keys += [header.columns[place] for place in {*header.usual("ids"), named} if place is not None]
    return list(dict.fromkeys(keys))


def _without_ids_in_cells(rows: Rows, keys: Sequence[object], ids: Column | None, request: Request) -> Rows:
    """Take the ids out of documents that came in the cells of a table, or that have other `ids` besides.

    Where the documents have other ids, a key such as "id" is a field, unless it only repeats them.
    """
    truth, *models = (Records(replace(side, data=cells(side))) for side in (rows.truth, *rows.predictions))
    if ids is not None:
        outer = list(map(id_text, encode(ids).tolist()))
        keys = [key for key in keys if _repeats(key, [truth, *models], outer)]
    elif id_key_of(truth.header, request) is None:
        _ids_of_models_alone(truth, models, request)
    if ids is not None or request.declines_ids:
        predictions = [replace(side.column, data=side.without(keys)) for side in models]
    else:
        key = id_key_of(truth.header, request)
        predictions = [_paired(truth, side, key, keys) for side in models]
        rows = _identified(rows, truth.values(key, "ids"), key)
    return replace(rows, truth=replace(rows.truth, data=truth.without(keys)), predictions=tuple(predictions))


def _repeats(key: object, sides: Sequence[Records], ids: Sequence[str | None]) -> bool:
    """Whether a key only repeats the documents' ids, in the truth or else in the first model that has it."""
    inner = next(side for side in sides if side.header.find(key) is not None).values(key, "ids")
    return all(id_text(own) in (None, outer) for own, outer in zip(inner.data, ids, strict=True))
