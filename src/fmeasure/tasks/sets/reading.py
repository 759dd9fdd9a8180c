"""The documents of a request: flat records in files or arguments, or else the cells of a table or a list."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import common_length, family, is_frame, to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.errors import InputError, NoTruthColumn, option
from fmeasure.core.settings import Settings
from fmeasure.inputs.ids import NO_IDS
from fmeasure.inputs.per_row import first_at, model_columns, refuse_shuffled
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tables.gather import as_files
from fmeasure.tables.whole_columns import FrameColumns
from fmeasure.tasks.cells import cells, gather_documents, with_text_parsed
from fmeasure.tasks.sets.outputs import read_outputs, with_models_unpacked
from fmeasure.tasks.sets.records import (
    Records,
    has_other_ids,
    id_key_of,
    output_key,
    rows_of_records,
    setting_keys,
    with_output_opened,
    without_ids_in_cells,
)


def gather_sets(request: Request, settings: Settings, ruled: set[str], *, align: bool) -> Rows:
    """Read the documents, each with only its fields. `ruled` has the keys of the fields with a rule."""
    files = as_files(request.data)
    request = request if files and files.separator else replace(request, verbatim="predictions")
    if files is None:
        if request.data is None and (sides := _records_in_arguments(request, settings)):
            return rows_of_records(sides, request, settings)
        return _documents_in_cells(partial(gather_documents, settings=settings), request, settings)
    from fmeasure.files.database import Database
    from fmeasure.tables.file_source import read_files
    from fmeasure.tasks.sets.record_files import read_record_files

    database = Database()
    try:
        return read_record_files(
            database, files, request, settings, ruled, align=align
        ) or _documents_in_cells(
            partial(read_files, database, files, form="nested", settings=settings), request, settings
        )
    except NoTruthColumn as error:
        if len(files.paths) < 2 or request.ids is not None:
            raise
        raise InputError(f"{error}\n{_name_the_id()}") from None


def _name_the_id() -> str:
    return (
        f"If each column is a field, name the id with {option('ids')}, or pass {option('ids', NO_IDS)} if "
        "there is none, to pair the rows by position."
    )


def _documents_in_cells(read: Callable[[Request], Rows], request: Request, settings: Settings) -> Rows:
    rows = read(request)
    predictions = tuple(read_outputs(column, settings) for column in rows.predictions)
    rows = replace(rows, truth=with_models_unpacked(rows.truth), predictions=predictions)
    sides, keys = [Records(column) for column in (rows.truth, *predictions)], dict[object, None]()
    for header in (side.header for side in sides):
        named = None if request.id_name is None else header.find(request.id_name)
        keys |= {header.columns[place]: None for place in {*header.usual("ids"), named} if place is not None}
    if not keys:
        return rows
    if rows.ids is None and "id" in rows.source.columns:  # Only an itemized request fetches a table's ids.
        rows = replace(rows, ids=read(replace(request, itemize=True)).ids)
    return without_ids_in_cells(rows, sides, list(keys), request)


def _records_in_arguments(request: Request, settings: Settings) -> list[Records]:
    """The truth and the predictions, if they are lists or tables of records with keys that are no fields."""
    if request.y_true is None or not request.y_pred or has_other_ids(request):
        return []
    given = [Column(request.y_true, "y_true"), *model_columns(request.y_pred, "y_pred", request.models)]
    if any(isinstance(side.data, Mapping) for side in given):
        return []
    truth = Records(with_models_unpacked(with_text_parsed(_in_memory(given[0]))))
    # An id that only later records have is found among the cells, and refused there.
    first = next(([record] for record in truth.column.data if plain_label(record) is not None), [])
    if not setting_keys(Records(replace(truth.column, data=first)).header, request):
        if not (tables := [side.name for side in given if _is_table(side.data)]):
            return []
        if not request.declines_ids:
            raise InputError(
                f"{tables[0]} is a table without an id.\n{_name_the_id()} Otherwise pass one column, with a "
                "list or a mapping in each row."
            )
    if family(request.y_true) == "pandas":
        refuse_shuffled(given[0], request)
    id_key = id_key_of(truth.header, request)
    if id_key is None or request.declines_ids:
        common_length([side for side in given if not _is_table(side.data)] or [truth.column])

    def records_of(side: Column) -> Records:
        """Rows that have only an id and one more key may hold the whole output under that."""
        model = Records(read_outputs(_in_memory(side), settings))
        header = model.header
        is_pair = id_key is not None and len(header.columns) == 2 and header.find(id_key) is not None
        key = output_key(truth.header, header, ()) if is_pair else None
        return model if key is None else with_output_opened(model, key, id_key, settings)

    return [truth, *map(records_of, given[1:])]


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
