"""From a verb's data arguments to rows: containers as they are, or whatever was passed as `data=`."""

import os
from collections.abc import Mapping
from dataclasses import replace

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import column_name, common_length
from fmeasure.core.errors import InputError
from fmeasure.core.settings import Settings
from fmeasure.files.paths import Files
from fmeasure.inputs.ids import refuse_repeated
from fmeasure.inputs.nested_paths import given_names
from fmeasure.inputs.per_row import grouping_columns, model_columns
from fmeasure.inputs.rows import ROW_KEYWORDS, Form, Request, Rows, Source
from fmeasure.tables.assembly import RoleColumns, build_rows
from fmeasure.tables.engines import DuckDB, Engine, Polars
from fmeasure.tables.frame_source import Chunk, FrameSource
from fmeasure.tables.hub_datasets import in_arrow
from fmeasure.tables.keyed import read_keyed
from fmeasure.tables.partitions import Dask, Spark
from fmeasure.tables.table_source import read_table

_ENGINES: Mapping[tuple[str, str], Engine] = {
    ("polars", "LazyFrame"): Polars(),
    ("duckdb", "DuckDBPyRelation"): DuckDB(),
    ("dask", "DataFrame"): Dask(),
    ("pyspark", "DataFrame"): Spark(),
}
"""The engine of each lazy table, by its library and class."""


def gather(request: Request, form: Form, settings: Settings) -> Rows:
    """The rows of a request. DuckDB and Narwhals are imported only for the tables that need them."""
    request = in_arrow(request)
    data = request.data
    if data is None:
        return _read_containers(request, form, settings)
    if (files := as_files(data)) is not None:
        from fmeasure.files.database import Database
        from fmeasure.tables.file_source import read_files

        return read_files(Database(), files, request, form, settings)
    if engine := engine_of(data):
        from fmeasure.tables.engine_source import EngineSource

        return read_table(EngineSource(engine, data, given_names(request)), request, form, settings)
    source = data if isinstance(data, Chunk) else FrameSource(data, given_names(request))
    return read_table(source, request, form, settings)


def engine_of(data: object) -> Engine | None:
    """The engine of a lazy table. None for anything else."""
    kinds = ((kind.__module__.partition(".")[0], kind.__name__) for kind in type(data).__mro__)
    return next(filter(None, map(_ENGINES.get, kinds)), None)


def as_files(data: object) -> Files | None:
    """The files that `data=` stands for, if it is a path, a list of paths or `Files`."""
    if isinstance(data, str | os.PathLike):
        return Files(data)
    if isinstance(data, list | tuple) and data and all(isinstance(path, str | os.PathLike) for path in data):
        return Files(data)
    return data if isinstance(data, Files) else None


def _read_containers(request: Request, form: Form, settings: Settings) -> Rows:
    """Without `data=`, each argument is a list, an array or a column, and has its role already."""
    if request.y_true is None or not (request.y_pred or request.y_score):
        raise InputError("There is nothing to score: pass y_true, and y_pred or y_score.")
    if any(isinstance(side, Mapping) for side in (request.y_true, *request.y_pred)):
        return read_keyed(request, form, settings)
    truth = Column(request.y_true, "y_true")
    predictions = model_columns(request.y_pred, "y_pred", request.models)
    scores = model_columns(request.y_score, "y_score", request.models)
    by = grouping_columns(request.by)
    per_row = {
        keyword: Column(data, keyword if keyword in ROW_KEYWORDS else f"the {keyword} cost")
        for keyword, data in request.per_row.items()
    }
    ids = [Column(request.ids, "ids")] if request.names_ids else []
    size = common_length([truth, *predictions, *scores, *by.values(), *per_row.values(), *ids])
    if ids and not request.itemize:
        refuse_repeated(ids[0])
    score_names = tuple(filter(None, map(column_name, request.y_score)))
    source = Source(
        columns={"score": score_names} if score_names else {}, by=tuple(by), models=request.models
    )
    columns = RoleColumns(size, truth, predictions, scores, list(by.values()), per_row)
    rows = build_rows(columns, source, request, form, settings)
    return replace(rows, ids=ids[0]) if ids else rows
