"""Every kind of table gives what its columns give as arrays: the same counts, and the same refusals."""

import os
import signal
import time
from datetime import UTC, datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

import fmeasure as fm
from fmeasure.core import rounding
from fmeasure.core.decision_rule import Threshold
from fmeasure.core.settings import Settings
from fmeasure.inputs.rows import Request
from fmeasure.tables import grouping
from fmeasure.tables.reading import gather

CLUSTERS = [pytest.param(name, marks=pytest.mark.integration) for name in ("dask", "spark")]
LAZY = ["lazyframe", "relation", *CLUSTERS]
FILES = ["csv", "parquet"]


@pytest.fixture(scope="session")
def spark():
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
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
        if kind in FILES:
            getattr(pl.from_arrow(arrow), f"write_{kind}")(path := tmp_path / f"table.{kind}")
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


def kinds(*names):
    return pytest.mark.parametrize("table", names, indirect=True)


every_kind = kinds("dict", "records", "pandas", "polars", "arrow", *FILES, *LAZY)


def sample(rows=300):
    random = np.random.default_rng(0)
    flag = random.random(rows) < 0.3
    names = np.array(["cat", "dog", "eel"])
    columns = {name: names[random.integers(3, size=rows)] for name in ("label", "old", "new")} | {
        "flag": flag,
        "p": 1 / (1 + np.exp(1 - 2 * flag - random.normal(size=rows))),
        "country": random.choice(np.array(["BR", "DE", None]), rows),
        "customer": random.integers(40, size=rows),
        "w": random.random(rows),
        "n": random.integers(4, size=rows),
    }
    return {name: values.tolist() for name, values in columns.items()}


def figures(report, measures):
    every = [report, *report.groups.values()]
    return pytest.approx(
        [x for r in every for name in measures for x in (r[name].value, r[name].low, r[name].high)], rel=1e-9
    )


@every_kind
@pytest.mark.parametrize(
    "keywords", [{}, {"by": "country", "cluster": "customer", "sample_weight": "w", "count": "n"}]
)
def test_labels(table, keywords):
    columns = sample()
    ours = fm.evaluate("label", "new", data=table(columns), **keywords)
    arrays = fm.evaluate(
        columns["label"], columns["new"], **{k: columns[name] for k, name in keywords.items()}
    )
    assert (ours.rows, list(ours.groups)) == (arrays.rows, list(arrays.groups))
    assert figures(ours, ["macro_f1", "recall[eel]"]).expected == figures(arrays, ["macro_f1", "recall[eel]"])
    weights = np.multiply(columns["w"], columns["n"]) if keywords else None
    expected = f1_score(columns["label"], columns["new"], average="macro", sample_weight=weights)
    assert ours["macro_f1"].value == pytest.approx(expected, abs=1e-12)


@every_kind
def test_scores_comparisons_and_mistakes(table):
    columns = sample()
    data, flag, p = table(columns), columns["flag"], columns["p"]
    ours, arrays = fm.evaluate("flag", y_score="p", data=data), fm.evaluate(flag, y_score=p)
    assert figures(ours, ["f1", "roc_auc", "brier"]).expected == figures(arrays, ["f1", "roc_auc", "brier"])
    chosen = fm.choose_threshold("flag", "p", data=data, cost=fm.Cost(miss="w", alert=0.1), folds=0)
    assert (
        chosen.threshold
        == fm.choose_threshold(flag, p, cost=fm.Cost(miss=columns["w"], alert=0.1), folds=0).threshold
    )
    assert fm.choose_threshold("flag", "p", data=data).threshold == fm.choose_threshold(flag, p).threshold
    compared = fm.compare("label", {"old": "old", "new": "new"}, data=data)["new"]
    expected = fm.compare(columns["label"], {name: columns[name] for name in ("old", "new")})["new"]
    assert (compared.difference.value, compared.p_value) == pytest.approx(
        (expected.difference.value, expected.p_value)
    )
    wrong = [
        w for w, true, new in zip(columns["w"], columns["label"], columns["new"], strict=True) if true != new
    ]
    assert sorted(float(row["w"]) for row in fm.errors("label", "new", data=data).records()) == sorted(wrong)


@every_kind
def test_class_columns_are_found(table):
    data = table(
        {"label": ["a", "b", "c"], "p_c": [0.1, 0.6, 0.8], "p_a": [0.8, 0.1, 0.1], "p_b": [0.1, 0.3, 0.1]}
    )
    assert fm.evaluate(data=data)["precision[c]"].value == 0.5


@kinds("pandas", "polars", "arrow", "parquet", "lazyframe", "relation", *CLUSTERS)
def test_list_columns(table):
    data = table({"labels": [["a", "b"], [], ["b"]], "predictions": [["a"], ["a"], ["b"]]})
    assert fm.evaluate(data=data, task="multilabel")["micro_f1"].value == pytest.approx(2 / 3)


@kinds("pandas", "parquet", *LAZY)
@pytest.mark.parametrize(
    ("keyword", "values", "message"),
    [
        ("y_pred", [1, None, None], r"missing \(2 such rows"),
        ("y_pred", [1.0, float("nan"), None], r"missing \(2 such rows"),
        ("y_pred", [1.0, 0.3, 0.3], r"0.3.*\(2 such rows"),
        ("y_score", [0.5, None, float("nan")], r"missing.*\(2 such rows"),
        ("cluster", ["a", None, None], r"missing \(2 such rows"),
        ("sample_weight", [1.0, -2.0, -2.0], r"holds -2.0 \(2 such rows"),
        ("sample_weight", [1.0, None, float("nan")], r"\(2 such rows"),
        ("sample_weight", [1.0, 1.0, float("inf")], r"holds inf \(1 such row"),
        ("sample_weight", ["1", "x", "1"], "not a number"),
        ("count", [1.0, 1.0, 0.5], r"holds 0.5, which is not a count \(1 such row"),
    ],
)
def test_bad_values(table, keyword, values, message):
    data = table({"label": [0, 1, 1], "pred": [0, 1, 1], "x": values})
    with pytest.raises(fm.InputError, match=f'column "x".*{message}'):
        fm.evaluate(data=data, **{"y_pred": "pred", keyword: "x"})


@kinds("parquet", *LAZY)
def test_odd_types_and_names(table):
    day = datetime(2026, 1, 1, tzinfo=UTC)
    data = table({"a.b": [0.0, -0.0, 1.0], "c0": [-0.0, 1.0, 1.0], "day": [day, day, None]})
    report = fm.evaluate("a.b", "c0", data=data, by="day")
    assert (report["precision"].value, [group.rows for group in report.groups.values()]) == (0.5, [2, 1])


@kinds("parquet", *LAZY)
def test_only_distinct_rows_come_back(table):
    rows = gather(Request("label", ("new",), data=table(sample()), sample_weight="w"), "label", Settings())
    assert (len(rows.units), rows.units.rows) == (9, 300)


@kinds(*FILES, *LAZY)
def test_scores_past_the_limit_are_rounded_down(table, monkeypatch):
    monkeypatch.setattr(grouping, "MAX_EXACT_ROWS", 1000)
    monkeypatch.setattr(rounding, "MAX_DISTINCT_SCORES", 2000)
    columns = sample(5000)
    edges = [0.0, 1.0, 0.5, 0.3, 0.25, 2.0**-40, 1e-300, 5e-324, -0.7, 3.0, 1e300]
    odd = [np.nextafter(edge, side) for edge in edges for side in (-np.inf, edge, np.inf)] + [np.inf, -np.inf]
    flag, p = columns["flag"], np.array(odd + columns["p"][len(odd) :])
    data, settings = table({"label": flag, "score": p}), Settings(threshold=Threshold(0.3))
    rows = gather(Request(data=data), "label", settings)
    expected = rounding.rounded_down(p, rows.source.rounded, rounding.decisive_cuts(settings))
    assert len(rows.units) < 2000
    np.testing.assert_array_equal(np.sort(np.repeat(rows.scores[0].data, rows.units.n)), np.sort(expected))
    report, finite = fm.evaluate(data=data, threshold=0.3), p.clip(-1e301, 1e301)
    assert "rounded" in report.signature
    assert report["tp"].value == (p[flag] >= 0.3).sum()
    assert report["roc_auc"].value == pytest.approx(roc_auc_score(flag, finite), abs=1e-3)
    assert report["average_precision"].value == pytest.approx(average_precision_score(flag, finite), abs=5e-3)
    few = table({"label": flag, "score": p.clip(0, 1).round(2)})
    assert not gather(Request(data=few), "label", settings).source.rounded


@kinds("parquet", "lazyframe")
def test_scores_that_cannot_be_rounded_stop_at_the_limit(table, monkeypatch):
    monkeypatch.setattr(grouping, "MAX_HELD_SCORES", 100)
    with pytest.raises(fm.InputError, match="limit of 100 "):
        fm.evaluate("flag", y_score="p", cluster="customer", data=table(sample()))


def test_frame_that_was_read_from_csv():
    frame = pd.DataFrame({"labels": ["['a', 'b']", "[]"], "predictions": ["['a']", "['b']"]})
    assert fm.evaluate(data=frame, task="multilabel")["micro_f1"].value == 0.5


@pytest.mark.integration
def test_a_killed_dask_worker_changes_nothing(tmp_path):
    import dask.dataframe
    from distributed import Client, LocalCluster

    columns, mark = sample(2000), tmp_path / "killed"

    def kill_once(part, partition_info=None):
        if partition_info["number"] == 5 and not mark.exists():
            mark.touch()
            time.sleep(0.3)
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame = dask.dataframe.from_pandas(pd.DataFrame(columns), npartitions=8)
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**settings) as cluster, Client(cluster):
        ours = fm.evaluate("label", "new", by="country", data=frame.map_partitions(kill_once, meta=frame))
    assert mark.exists()
    arrays = fm.evaluate(columns["label"], columns["new"], by=columns["country"])
    assert figures(ours, ["macro_f1", "tp[cat]"]).expected == figures(arrays, ["macro_f1", "tp[cat]"])


@kinds("parquet", *LAZY)
def test_repeated_ids(table):
    columns = {"y_true": [0, 1, 1], "y_pred": [0, 1, 0], "key": ["a", "b", "a"], "row": [1, 2, 3]}
    assert fm.evaluate(data=table(columns), ids="row").rows == 3
    with pytest.raises(fm.InputError, match='repeats "a"'):
        fm.evaluate(data=table(columns), ids="key")
