import json
import os
import sys

import duckdb
import polars as pl
import pyarrow as pa
import pytest

from fmeasure.cli.main import run


@pytest.fixture
def write(tmp_path, monkeypatch):
    """`write(name, content)` makes a file in the working folder, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def make(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return make


@pytest.fixture
def report(capsys):
    """Runs `fmeasure report`, and gives the value of each measure and the number of rows."""

    def values(*arguments):
        status = run(["report", *map(str, arguments), "--format", "json"])
        output = capsys.readouterr()
        assert status == 0, output.err
        found = json.loads(output.out)
        return {name: estimate["value"] for name, estimate in found["measures"].items()} | {
            "n": found["rows"]
        }

    return values


@pytest.fixture
def refusal(capsys):
    """Runs a command that must refuse its input, and gives the message."""

    def message(*arguments):
        status = run(list(map(str, arguments)))
        output = capsys.readouterr()
        assert (status, output.out) == (2, "")
        return output.err

    return message


@pytest.fixture(scope="session")
def spark():
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "driver.bindAddress": "127.0.0.1",
        "driver.host": "127.0.0.1",
        "ui.enabled": "false",
        "sql.shuffle.partitions": "2",
    }
    builder = SparkSession.builder.master("local[2]").config(
        map={f"spark.{k}": v for k, v in settings.items()}
    )
    with builder.getOrCreate() as session:
        yield session


@pytest.fixture
def table(request, tmp_path):
    """Turns a dict of columns into the kind of table that the test is run for."""

    def make(columns):
        kind, arrow = request.param, pa.table(columns)
        if kind in ("csv", "parquet"):
            getattr(pl.from_arrow(arrow), f"write_{kind}")(path := tmp_path / f"table.{kind}")
            return path
        if kind == "jsonl":
            pl.from_arrow(arrow).write_ndjson(path := tmp_path / "table.jsonl")
            return path
        if kind == "spark":
            return request.getfixturevalue("spark").createDataFrame(arrow).repartition(3)
        if kind == "dask":
            import dask.dataframe

            return dask.dataframe.from_pandas(arrow.to_pandas(), npartitions=3)
        return {
            "dict": lambda: columns,
            "records": arrow.to_pylist,
            "pandas": arrow.to_pandas,
            "polars": lambda: pl.from_arrow(arrow),
            "arrow": lambda: arrow,
            "lazyframe": lambda: pl.from_arrow(arrow).lazy(),
            "relation": lambda: duckdb.connect().from_arrow(arrow),
        }[kind]()

    return make
