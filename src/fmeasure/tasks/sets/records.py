"""JSON files with a flat record for each document, such as {"id": 1, "vendor": "Acme", "total": 3}."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fmeasure.arrays.encoding import plain_label
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.files.database import Database
from fmeasure.files.json_records import JsonRecords
from fmeasure.files.paths import Files
from fmeasure.files.table import Table, open_table
from fmeasure.inputs.cell_syntax import is_structured
from fmeasure.inputs.model_names import model_names
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tables.file_source import read_files
from fmeasure.tasks.extraction.documents import gather_documents

_KEYS = ("cluster", "sample_weight", "count")


def read_set_files(files: Files, request: Request, settings: Settings) -> Rows:
    """Read flat records, or tables with a list or a mapping in each cell."""
    database = Database()
    names_columns = request.y_true is not None or request.y_pred or request.y_score or request.costs
    if len(files.paths) > 1 and not (files.shared_truth or names_columns):
        tables = [open_table(database, place, files) for place in files.paths]
        id_name = "id" if request.ids is None else request.ids
        if all(_is_keyed_json(table, id_name) for table in tables):
            if tables[0].header.usual("y_true"):
                _refuse_other_fields(tables, id_name, request)
            elif _is_flat(tables[0], id_name, request):
                return _rows(tables, id_name, request, settings)
    return read_files(database, files, request, "nested", settings)


def _is_keyed_json(table: Table, id_name: Any) -> bool:
    return len(_json_shards(table)) == len(table.shards) and table.header.find(id_name) is not None


def _json_shards(table: Table) -> list[JsonRecords]:
    return [shard for shard in table.shards if isinstance(shard, JsonRecords)]


def _is_flat(truth: Table, id_name: Any, request: Request) -> bool:
    """In {"id": 1, "text": "...", "output": {...}} the fields stand in one column, which must be named."""
    first = next(_json_shards(truth)[0].parsed_rows())[1]
    if not isinstance(first, dict):
        return False
    settings = _setting_keys(truth, id_name, request)
    values = [value for key, value in first.items() if key not in settings and value is not None]
    nested = sum(
        is_structured(v.strip()) if isinstance(v, str) else isinstance(v, list | dict) for v in values
    )
    return len(values) > 2 * nested


def _refuse_other_fields(tables: Sequence[Table], id_name: Any, request: Request) -> None:
    """A key such as "tags" may hold all the truth, or be one field. Where others differ, they are fields."""
    header = tables[0].header
    usual = [header.shown(place) for place in header.usual("y_true")]
    others = set(header.columns) - {*usual, *_setting_keys(tables[0], id_name, request)}
    sharing = [table for table in tables[1:] if others.intersection(table.header.columns)]
    truth = _by_id(tables[0], id_name) if sharing else {}
    for table in sharing:
        for document, record in _by_id(table, id_name).items():
            shared = (pair for pair in truth.get(document, {}).items() if pair[0] in others)
            if differing := [key for key, value in shared if record.get(key, value) != value]:
                raise InputError(
                    f"{header.name} has {quoted(usual[0])}, a usual name for all of the truth, but the files "
                    f"also differ in {listed(differing)}.\nTo score only it, pass "
                    f"{option('y_true', usual[0])}. To score every key as a field, rename it."
                )


def _setting_keys(table: Table, id_name: Any, request: Request) -> set[str]:
    """The keys that hold the id, or that a setting names."""
    names = [id_name, *request.by_names, *(getattr(request, keyword) for keyword in _KEYS)]
    places = (table.header.find(name) for name in names if name is not None)
    return {table.header.shown(place) for place in places if place is not None}


def _key(table: Table, name: Any, keyword: str) -> str:
    return table.header.shown(table.header.require(name, keyword))


def _rows(tables: Sequence[Table], id_name: Any, request: Request, settings: Settings) -> Rows:
    """Every key is a field, but for the id and those that settings name."""
    documents = [_by_id(table, id_name) for table in tables]
    named = {keyword: name for keyword in _KEYS if (name := getattr(request, keyword)) is not None}

    def column(name: Any, keyword: str) -> dict[str, Any]:
        key = _key(tables[0], name, keyword)
        return {document: record.get(key) for document, record in documents[0].items()}

    keyed: dict[str, Any] = {keyword: column(name, keyword) for keyword, name in named.items()}
    keyed["by"] = {name: column(name, "by") for name in request.by_names} or None
    for table, records in zip(tables, documents, strict=True):
        for key in _setting_keys(table, id_name, request):
            for record in records.values():
                record.pop(key, None)
    names = [table.header.name for table in tables]
    models = request.models or model_names(names[1:], [])
    truth, *predictions = documents
    mappings = Request(truth, tuple(predictions), models=models, itemize=request.itemize, **keyed)
    rows = gather_documents(mappings, settings)
    columns = {"id": (_key(tables[0], id_name, "ids"),)}
    return replace(rows, source=replace(rows.source, name=", ".join(names), columns=columns))


def _by_id(table: Table, id_name: Any) -> dict[str, dict[str, Any]]:
    """Ids are compared as text, so that 1 in one file meets "1" in the other."""
    key = _key(table, id_name, "ids")
    found: dict[str, dict[str, Any]] = {}
    for shard in _json_shards(table):
        for line, record in shard.parsed_rows():
            given = plain_label(record.get(key)) if isinstance(record, dict) else None
            if given is None or (document := str(given)) in found:
                problem = "has no id" if given is None else f"repeats the id {quoted(given)}"
                raise InputError(f"{shard.name}, line {line} {problem}.\nGive each record an id of its own.")
            found[document] = record
    return found
