"""Reading whatever was passed as `data=`."""

import os

from fmeasure.core.settings import Settings
from fmeasure.files.paths import Files
from fmeasure.inputs.gather import gather_containers
from fmeasure.inputs.rows import Form, Request, Rows

_ENGINES = {
    ("polars", "LazyFrame"): "the LazyFrame",
    ("duckdb", "DuckDBPyRelation"): "the DuckDB relation",
    ("dask", "DataFrame"): "the Dask DataFrame",
    ("pyspark", "DataFrame"): "the Spark DataFrame",
}


def gather(request: Request, form: Form, settings: Settings) -> Rows:
    """Read the columns that a request names, or that have usual names."""
    data = request.data
    if data is None:
        return gather_containers(request)
    if (files := as_files(data)) is not None:
        from fmeasure.files.database import Database
        from fmeasure.tables.file_source import read_files

        return read_files(Database(), files, request, form, settings)
    for kind in type(data).__mro__:
        if name := _ENGINES.get((kind.__module__.partition(".")[0], kind.__name__)):
            from fmeasure.tables.engine_source import read_engine

            return read_engine(data, name, request, form, settings)
    from fmeasure.tables.frame_source import read_frame

    return read_frame(data, request, form, settings)


def as_files(data: object) -> Files | None:
    """The files that `data=` stands for, if it is a path, a list of paths or `Files`."""
    if isinstance(data, str | os.PathLike):
        return Files(data)
    if isinstance(data, list | tuple) and data and all(isinstance(path, str | os.PathLike) for path in data):
        return Files(data)
    return data if isinstance(data, Files) else None
