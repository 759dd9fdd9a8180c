"""Spark and Dask count on their workers, and give what the same rows give in memory."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import fmeasure as fm
from fmeasure.tables import engine_source, group_by, partitions
from fmeasure.verbs import on_workers

ROWS = 120
pytestmark = pytest.mark.integration


@pytest.fixture(params=["dask", "spark"])
def spread(request, monkeypatch):
    """Turns a dict of columns into a table of three partitions, which must never be fetched whole."""
    monkeypatch.setattr(on_workers, "_LEAD_ROWS", 5)
    monkeypatch.setattr(partitions, "CHUNK_ROWS", 25)
    monkeypatch.delattr(engine_source.EngineSource, "_every_row")

    def make(columns):
        if request.param == "spark":
            return request.getfixturevalue("spark").createDataFrame(pa.table(columns)).repartition(3)
        import dask.dataframe

        return dask.dataframe.from_pandas(pd.DataFrame(columns), npartitions=3)

    if request.param == "spark":
        yield make
        return
    import dask

    with dask.config.set({"dataframe.convert-string": False}):
        yield make


def table(cell):
    random = np.random.default_rng(0)
    return {name: [cell(random, name) for _ in range(ROWS)] for name in ("gold", "old", "new")} | {
        "country": random.choice(["BR", "DE"], ROWS).tolist(),
        "customer": random.integers(30, size=ROWS).tolist(),
        "w": random.random(ROWS).tolist(),
    }


def some(random, items, most=3):
    return [items[at] for at in random.permutation(len(items))[: random.integers(most + 1)]]


SPANS = [{"start": start, "end": start + 2, "label": label} for start in (0, 3) for label in ("A", "B")]
CASES = {
    "multilabel": ("multilabel", "y_pred", lambda r, _: some(r, "abcd")),
    "flags": ("multilabel", "y_pred", lambda r, _: r.integers(2, size=3).tolist()),
    "label scores": (
        "multilabel",
        "y_score",
        lambda r, name: (r.integers(2, size=3) if name == "gold" else r.random(3)).tolist(),
    ),
    "class scores": (
        "labels",
        "y_score",
        lambda r, name: int(r.integers(3)) if name == "gold" else r.dirichlet([1, 1, 1]).tolist(),
    ),
    "two scores": (
        "labels",
        "y_score",
        lambda r, name: int(r.integers(2)) if name == "gold" else r.dirichlet([1, 1]).tolist(),
    ),
    "entities": ("entities", "y_pred", lambda r, _: r.choice(["O", "B-X", "I-X", "B-Y"], 4).tolist()),
    "spans": ("spans", "y_pred", lambda r, _: some(r, SPANS)),
    "scored spans": (
        "spans",
        "y_pred",
        lambda r, name: [one | ({} if name == "gold" else {"score": r.random()}) for one in some(r, SPANS)],
    ),
    "sets": ("sets", "y_pred", lambda r, _: {"vendor": str(r.integers(2)), "total": str(r.integers(3))}),
    "retrieval": ("retrieval", "y_pred", lambda r, _: ["z", *some(r, "abcd")][::-1]),
}


def flat(value, path=()):
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, item in pairs for key, leaf in flat(item, (*path, name)).items()}
    return {} if "source" in path else {path: value}


def assert_same(ours, theirs):
    one, other = (flat(json.loads(result.to_json())) for result in (ours, theirs))
    assert one == {key: pytest.approx(leaf) if type(leaf) is float else leaf for key, leaf in other.items()}


@pytest.mark.parametrize("case", CASES)
def test_every_verb_gives_what_it_gives_in_memory(spread, case):
    task, side, cell = CASES[case]
    columns = table(cell) | {"qid": list(range(ROWS))}
    engine = spread(columns)
    design = {"task": task, "by": "country", "cluster": "customer", "sample_weight": "w"}
    assert_same(*(fm.evaluate("gold", data=data, **{side: "new"}, **design) for data in (engine, columns)))
    both = [fm.compare("gold", data=data, task=task, **{side: ["old", "new"]}) for data in (engine, columns)]
    assert_same(*(fm.check(one, "micro_f1.change.low > -0.2") for one in both))
    ours, theirs = (one["new"] for one in both)
    assert (ours.fixed, ours.broken) == (theirs.fixed, theirs.broken)
    assert ours.p_value == pytest.approx(theirs.p_value, abs=0.03)  # Some tests draw permutations.


@pytest.mark.parametrize("case", ["class scores", "two scores", "label scores", "scored spans"])
def test_of_too_many_scores_only_the_decisions_come_back(spread, case, monkeypatch):
    monkeypatch.setattr(on_workers, "MAX_FETCHED_SCORES", 100)
    task, side, cell = CASES[case]
    columns = table(cell)
    settings = {
        "task": task,
        "threshold": None if case in ("class scores", "scored spans") else 0.3,
        side: ["old", "new"],
    }
    ours, theirs = (fm.compare("gold", data=data, **settings) for data in (spread(columns), columns))
    assert ours["new"].difference.to_dict() == pytest.approx(theirs["new"].difference.to_dict())
    with pytest.raises(fm.InputError, match="sent only what they decide"):
        ours.reports["new"]["macro_average_precision"]


def test_a_long_table_is_gathered_by_query(spread):
    random = np.random.default_rng(1)
    columns = {"qid": list(range(12)) * 10, "doc": np.arange(ROWS).tolist()}
    columns |= {"relevance": random.integers(3, size=ROWS).tolist(), "score": random.random(ROWS).tolist()}
    assert_same(*(fm.evaluate(data=data, task="retrieval") for data in (spread(columns), columns)))


def test_refusals_count_the_rows_of_all_partitions(spread):
    columns = table(CASES["entities"][2])
    columns["new"][10::10] = [None] * 11
    engine = spread(columns)
    with pytest.raises(fm.InputError, match=r'DataFrame: column "new" is missing \(11 such sentences\)'):
        fm.evaluate("gold", "new", data=engine, task="entities")
    with pytest.raises(fm.InputError, match="repeats"):
        fm.evaluate("gold", "old", data=engine, task="entities", ids="customer")
    settings = {"task": "entities", "missing": "drop", "by": "country"}
    assert_same(*(fm.evaluate("gold", "new", data=data, **settings) for data in (engine, columns)))


def test_lists_that_look_like_flags_in_one_partition_are_never_read_so(spread):
    columns = {"gold": [[2]] * 30 + [[0, 1]] * 70, "new": [[1, 0]] * 100}
    engine = spread(columns)
    engine = engine.orderBy("gold", ascending=False) if hasattr(engine, "orderBy") else engine
    report = fm.evaluate("gold", "new", data=engine, task="multilabel")
    assert report["micro_f1"].value == pytest.approx(2 * 140 / (170 + 200))


def test_partitions_that_would_be_read_differently_are_refused():
    import dask.dataframe

    frame = pd.DataFrame({"gold": ["[0, 1]"] * 1000 + ["[2]"] * 1000, "new": "[1, 0]"})
    with pytest.raises(fm.InputError, match="differ in form"):
        fm.evaluate("gold", "new", data=dask.dataframe.from_pandas(frame, npartitions=2), task="multilabel")


def test_a_spark_ml_pipeline_and_the_parquet_that_it_writes(spark, tmp_path):
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import NaiveBayes
    from pyspark.ml.feature import StringIndexer, VectorAssembler

    random = np.random.default_rng(0)
    kind = random.integers(3, size=200)
    rows = {
        "kind": np.array(["a", "b", "c"])[kind],
        "x": kind + random.normal(size=200),
        "z": random.random(200),
    }
    stages = [
        StringIndexer(inputCol="kind", outputCol="label"),
        VectorAssembler(inputCols=["x", "z"], outputCol="features"),
        NaiveBayes(modelType="gaussian"),
    ]
    frame = spark.createDataFrame(pa.table(rows))
    scored = Pipeline(stages=stages).fit(frame).transform(frame)
    scored.write.parquet(path := str(tmp_path / "scored"))
    local = scored.toPandas()
    scores = np.stack([vector.toArray() for vector in local.probability])
    expected = [
        f1_score(local.label, local.prediction, average="macro"),
        roc_auc_score(local.label, scores, multi_class="ovr"),
    ]
    for data in (scored, path, local, pd.read_parquet(path)):
        report = fm.evaluate(data=data)
        assert [report["macro_f1"].value, report["macro_roc_auc"].value] == pytest.approx(expected)
    assert len(fm.errors(data=scored)) == (local.label != local.prediction).sum()


def test_workers_without_the_package_leave_the_counting_to_the_driver(spark, monkeypatch):
    class Absent:
        def __reduce__(self):
            return __import__, ("a_module_that_no_worker_has",)

    monkeypatch.setattr(on_workers._Worker, "count_partition", partial(print, Absent()))
    data = spark.createDataFrame(pa.table({"gold": [["a"], ["b"]], "new": [["a"], ["a", "b"]]}))
    with pytest.warns(UserWarning, match="PYSPARK_PYTHON"):
        assert fm.evaluate("gold", "new", data=data, task="multilabel")["micro_f1"].value == 0.8


def test_dask_reads_listed_scores_as_it_keeps_them(tmp_path):
    import dask.dataframe

    columns = table(CASES["class scores"][2])
    pd.DataFrame(columns).to_parquet(path := tmp_path / "scores.parquet")
    expected = roc_auc_score(columns["gold"], columns["new"], multi_class="ovr")
    for data in (dask.dataframe.read_parquet(path), dask.dataframe.from_pandas(pd.DataFrame(columns), 3)):
        assert fm.evaluate("gold", y_score="new", data=data)["macro_roc_auc"].value == pytest.approx(expected)


def test_listed_scores_past_the_limit_are_not_fetched_from_polars(monkeypatch):
    import polars as pl

    monkeypatch.setattr(group_by, "MAX_HELD_SCORES", 2 * ROWS)
    with pytest.raises(fm.InputError, match="more than the limit of 240 scores"):
        fm.evaluate("gold", y_score="new", data=pl.LazyFrame(table(CASES["class scores"][2])))
