"""Every kind of table gives what its columns give as arrays: the same counts, and the same refusals."""

import json
import os
import signal
import time
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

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
from fmeasure.tables import group_by
from fmeasure.tables.gather import gather

CLUSTERS = [pytest.param(name, marks=pytest.mark.integration) for name in ("dask", "spark")]
LAZY = ["lazyframe", "relation", *CLUSTERS]
FILES = ["csv", "parquet"]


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
    "keywords",
    [
        {},
        {"by": "country", "cluster": "customer", "sample_weight": "w", "count": "n"},
        {"strata": "new", "sample_weight": "w"},
    ],
)
def test_labels(table, keywords):
    columns = sample()
    if "strata" in keywords:  # The rows of a stratum were drawn with one chance.
        columns["w"] = [{"cat": 0.5, "dog": 2.0, "eel": 7.0}[stratum] for stratum in columns["new"]]
    ours = fm.evaluate("label", "new", data=table(columns), **keywords)
    arrays = fm.evaluate(
        columns["label"], columns["new"], **{k: columns[name] for k, name in keywords.items()}
    )
    assert (ours.rows, list(ours.groups)) == (arrays.rows, list(arrays.groups))
    assert figures(ours, ["macro_f1", "recall[eel]"]).expected == figures(arrays, ["macro_f1", "recall[eel]"])
    weights = np.multiply(columns["w"], columns["n"] if "count" in keywords else 1) if keywords else None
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
    scores = {"p_c": [0.1, 0.6, 0.8, 0.1], "p_a": [0.8, 0.1, 0.1, 0.8], "p_b": [0.1, 0.3, 0.1, 0.1]}
    data = table({"label": ["a", "b", "c", "a"], **scores})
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
    rows = gather(
        Request("label", ("new",), data=table(sample()), sample_weight="w"), "one_label", Settings()
    )
    assert (len(rows.units), rows.units.rows) == (9, 300)


@kinds(*FILES, *LAZY)
def test_scores_past_the_limit_are_rounded_down(table, monkeypatch):
    monkeypatch.setattr(group_by, "MAX_EXACT_ROWS", 1000)
    monkeypatch.setattr(rounding, "MAX_DISTINCT_SCORES", 2000)
    columns = sample(5000)
    edges = [0.0, 1.0, 0.5, 0.3, 0.25, 2.0**-40, 1e-300, 5e-324, -0.7, 3.0, 1e300]
    odd = [np.nextafter(edge, side) for edge in edges for side in (-np.inf, edge, np.inf)] + [np.inf, -np.inf]
    flag, p = columns["flag"], np.array(odd + columns["p"][len(odd) :])
    data, settings = table({"label": flag, "score": p}), Settings(threshold=Threshold(0.3))
    rows = gather(Request(data=data), "one_label", settings)
    expected = rounding.rounded_down(p, rows.source.rounded, rounding.decisive_cuts(settings))
    assert len(rows.units) < 2000
    np.testing.assert_array_equal(np.sort(np.repeat(rows.scores[0].data, rows.units.n)), np.sort(expected))
    report, finite = fm.evaluate(data=data, threshold=0.3), p.clip(-1e301, 1e301)
    assert "rounded" in report.signature
    assert report["tp"].value == (p[flag] >= 0.3).sum()
    assert report["roc_auc"].value == pytest.approx(roc_auc_score(flag, finite), abs=1e-3)
    assert report["average_precision"].value == pytest.approx(average_precision_score(flag, finite), abs=5e-3)
    few = table({"label": flag, "score": p.clip(0, 1).round(2)})
    assert not gather(Request(data=few), "one_label", settings).source.rounded


@kinds("parquet", "lazyframe")
def test_scores_that_cannot_be_rounded_stop_at_the_limit(table, monkeypatch):
    monkeypatch.setattr(group_by, "MAX_HELD_SCORES", 100)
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


@every_kind
def test_strata_are_kept_and_named(table):
    columns = sample()
    rows = gather(Request("label", ("new",), data=table(columns), strata="flag"), "one_label", Settings())
    sizes = pd.Series(rows.units.n).groupby(rows.units.stratum.tolist()).sum().to_dict()
    assert sizes == pd.Series(columns["flag"]).value_counts().to_dict()
    assert rows.source.columns["stratum"] == ("flag",)
    with pytest.raises(fm.InputError, match="stratum that it was drawn from"):
        fm.evaluate("label", "new", data=table(columns), strata="country")


def stacked(rows, runs, spell=int):
    """Several runs on the same examples, one under the other."""
    random = np.random.default_rng(0)
    return {
        "id": [spell(n) for n in range(rows)] * runs,
        "label": random.integers(2, size=rows).tolist() * runs,
        "pred": random.integers(2, size=rows).tolist() * runs,
    }


@every_kind
def test_repeats_under_a_recognised_id_are_refused(table):
    columns = stacked(50, 4)
    data = table(columns)
    for verb in (fm.evaluate, partial(fm.choose_threshold, y_score="pred")):
        with pytest.raises(fm.InputError, match=r'(?s)column "id" repeats.*cluster="id".*ids="none"'):
            verb(data=data)
    arrays = columns["label"], columns["pred"]
    clustered = fm.evaluate(*arrays, cluster=columns["id"])
    assert figures(fm.evaluate(data=data, cluster="id"), ["f1"]).expected == figures(clustered, ["f1"])
    assert figures(fm.evaluate(data=data, ids="none"), ["f1"]).expected == figures(
        fm.evaluate(*arrays), ["f1"]
    )
    assert len(fm.errors(data=data).records()) == np.not_equal(*arrays).sum()


@kinds("pandas", "polars", "arrow", *FILES, "jsonl", *LAZY)
@pytest.mark.parametrize(
    "spell", [int, lambda n: 7 * n, "example number {}".format], ids=["numbers", "gaps", "text"]
)
def test_repeats_among_many_ids_are_found(table, spell):
    once = stacked(60_000, 1, spell)
    expected = f1_score(once["label"], once["pred"])
    assert fm.evaluate(data=table(once))["f1"].value == pytest.approx(expected)
    assert fm.evaluate("label", y_score="pred", data=table(once))["f1"].value == pytest.approx(expected)
    late_copies = {name: values + values[-1:] for name, values in once.items()}
    for columns in (late_copies, stacked(2, 30_000, spell)):
        with pytest.raises(fm.InputError, match='column "id" repeats'):
            fm.evaluate(data=table(columns))


@kinds("pandas", "csv", "lazyframe", "relation")
def test_every_one_of_many_named_ids_is_checked(table):
    columns = {name: values + values[-1:] for name, values in stacked(60_000, 1).items()}
    with pytest.raises(fm.InputError, match=r'repeats "?59999'):
        fm.evaluate(data=table(columns), ids="id")


@every_kind
def test_rows_without_a_recognised_id_repeat_nothing(table):
    assert fm.evaluate(data=table({"id": ["a", None, None], "label": [0, 1, 1], "pred": [0, 1, 0]})).rows == 3


@kinds("dict", "pandas", "polars", "arrow", *FILES, "jsonl", "lazyframe", *CLUSTERS)
def test_names_that_differ_in_case_are_two_columns(table):
    data = table({"Label": [0, 1, 1], "meta": [1, 2, 3], "label": [1, 0, 0]})
    assert fm.evaluate("Label", "label", data=data)["accuracy"].value == 0
    assert fm.evaluate("label", "Label", data=data)["fn"].value == 1


def test_names_that_duckdb_takes_for_one(tmp_path):
    relation = duckdb.sql("SELECT n % 2 AS Label, 1 - n % 2 AS label FROM range(4) AS t(n)")
    assert fm.evaluate("Label", "label", data=relation)["accuracy"].value == 0
    columns = {"nested": [{"a": [1], "b": 2}] * 2, "Label": [0, 1], "label": [1, 0], "pred": [1, 0]}
    pl.DataFrame(columns).write_parquet(path := tmp_path / "table.parquet")
    assert fm.evaluate("label", "pred", data=path)["accuracy"].value == 1
    renamed = duckdb.read_parquet(str(path))
    with pytest.raises(fm.InputError, match='"Label", "label_1"'):
        fm.evaluate("label", "pred", data=renamed)
    assert fm.evaluate("label_1", "pred", data=renamed)["accuracy"].value == 1


@every_kind
@pytest.mark.parametrize("keyword", ["y_pred", "y_score"])
def test_the_truth_is_not_its_own_prediction(table, keyword):
    with pytest.raises(fm.InputError, match='"label" is both the truth and'):
        fm.evaluate("label", data=table({"label": [0, 1], "pred": [1, 0]}), **{keyword: "LABEL"})


KEYS = {
    "decimal": pa.array([Decimal(10**30 + n) for n in range(200)], pa.decimal128(38, 0)),
    "decimal with a scale": pa.array([Decimal(10**20 + n) for n in range(200)], pa.decimal128(38, 9)),
    "nanoseconds in a zone": pa.array(range(10**18, 10**18 + 200), pa.timestamp("ns", "UTC")),
    "nanoseconds": pa.array(range(10**18, 10**18 + 200), pa.timestamp("ns")),
    "binary": pa.array([bytes([n]) for n in range(200)]),
}


@kinds("pandas", "polars", "arrow", "parquet", "lazyframe", "relation")
@pytest.mark.parametrize("kind", KEYS)
def test_distinct_keys_are_kept_apart(table, kind):
    data = table({"id": KEYS[kind], "label": [0, 1] * 100, "pred": [1] * 200})
    assert len(fm.evaluate(data=data, by="id").groups) == 200
    assert fm.evaluate(data=data, cluster="id").to_dict()["clusters"] == 200


def test_times_of_day_are_kept_apart():
    frame = pl.DataFrame({"time": pl.Series(range(9)).cast(pl.Time), "label": 1, "pred": 1})
    assert [len(fm.evaluate(data=data, by="time").groups) for data in (frame, frame.lazy())] == [9, 9]


def test_wide_decimals_as_scores_and_weights():
    columns = "n % 2 AS label, (n / 4)::DECIMAL(38, 9) AS score, (n + 1)::HUGEINT AS w"
    report = fm.evaluate(data=duckdb.sql(f"SELECT {columns} FROM range(4) AS t(n)"), sample_weight="w")
    expected = roc_auc_score([0, 1, 0, 1], [0, 0.25, 0.5, 0.75], sample_weight=[1, 2, 3, 4])
    assert report["roc_auc"].value == pytest.approx(expected)


def test_huge_integers_are_kept_apart():
    relation = duckdb.sql(
        "SELECT (1::HUGEINT << 100) + n AS key, 1 AS label, 1 AS pred FROM range(9) AS t(n)"
    )
    assert list(fm.evaluate(data=relation, by="key").groups) == [2**100 + n for n in range(9)]


@every_kind
def test_groups_are_spelled_alike(table):
    country = ["US", "us", "US ", "\u00c5", "A\u030a", ""]
    columns = {"label": [0, 1] * 3, "pred": [1] * 6, "country": country}
    for report in (
        fm.evaluate(data=table(columns), by="country"),
        fm.evaluate(columns["label"], columns["pred"], by=country),
    ):
        assert {name: group.rows for name, group in report.groups.items()} == {
            "US": 2,
            "us": 1,
            "\u00c5": 2,
            None: 1,
        }
        assert sum('"US", "us" differ only in letter case' in note for note in report.notes) == 1


SCORES = [{"a": 0.9, "b": 0.1}, {"b": 0.3, "a": 0.7}, {"a": 0.2, "b": 0.8}, None]
SCORE_CELLS = {
    "mappings": SCORES,
    "maps": pa.array([cell and list(cell.items()) for cell in SCORES], pa.map_(pa.string(), pa.float64())),
    "json": [cell and json.dumps(cell) for cell in SCORES],
    "python": [cell and repr(cell) for cell in SCORES],
    "lists": [cell and str([cell["a"], cell["b"]]) for cell in SCORES],
}


@kinds("dict", "records", "pandas", "polars", "arrow", "parquet", "lazyframe", "relation")
@pytest.mark.parametrize("cells", SCORE_CELLS)
def test_a_score_for_each_class_in_one_cell(table, cells):
    truth, scores = ["a", "b", "b", "a"], SCORE_CELLS[cells]
    for report in (
        fm.evaluate(data=table({"label": truth, "score": scores}), missing="drop", labels=["a", "b"]),
        fm.evaluate(truth, y_score=scores, missing="drop", labels=["a", "b"]),
    ):
        assert (report.rows, report["precision[a]"].value, report["recall[b]"].value) == (3, 0.5, 0.5)


@kinds("dict", "pandas", *FILES, "lazyframe")
def test_score_mappings_must_name_the_same_classes(table):
    data = table({"label": ["a", "b"], "score": ['{"a": 0.9, "b": 0.1}', '{"a": 0.2, "c": 0.8}']})
    with pytest.raises(fm.InputError, match="not a mapping from the first row's classes"):
        fm.evaluate(data=data)


@every_kind
def test_documents_written_as_json(table):
    truth, extracted = ['{"a": 1, "b": "x"}', '{"a": 2}'], ['{"a": 1, "b": "y"}', '{"a": 2}']
    for report in (
        fm.evaluate(data=table({"gold": truth, "pred": extracted}), task="sets"),
        fm.evaluate(truth, extracted, task="sets"),
    ):
        assert report["micro_f1"].value == pytest.approx(2 / 3)


def joined_tables():
    truth = pd.DataFrame({"id": [1, 2, 3], "label": [0, 1, 1]})
    run = pd.DataFrame({"id": [1, 2, 3], "pred": [0, 1, 0]})
    frame = pd.concat([truth, run], axis=1)
    return {
        "pandas": frame,
        "arrow": pa.table([frame.iloc[:, n] for n in range(4)], list(frame)),
        "relation": duckdb.from_df(truth)
        .set_alias("a")
        .join(duckdb.from_df(run).set_alias("b"), "a.id = b.id"),
    }


@pytest.mark.parametrize("kind", ["pandas", "arrow", "relation"])
def test_a_joined_table_with_two_id_columns(kind):
    data = joined_tables()[kind]
    assert fm.evaluate(data=data)["recall"].value == 0.5
    assert [row["id"] for row in fm.errors(data=data).records()] == [3]
    with pytest.raises(fm.InputError, match='more than one column "id"'):
        fm.evaluate(data=data, cluster="id")


@kinds("records", "pandas", "polars", "jsonl", "parquet", "lazyframe", "relation")
def test_ids_that_are_mappings(table):
    columns = {"_id": [{"oid": "a"}, {"oid": "b"}], "label": [1, 1], "pred": [1, 0]}
    assert fm.evaluate(data=table(columns))["recall"].value == 0.5
    with pytest.raises(fm.InputError, match='column "_id" repeats'):
        fm.evaluate(data=table({name: values * 2 for name, values in columns.items()}))


@pytest.mark.parametrize("run", ["aa", 3, None])
def test_an_id_of_a_whole_mapping(run):
    columns = {"id": run, "label": [1, 1], "pred": [1, 0]}
    assert fm.evaluate(data=columns)["recall"].value == 0.5
    with pytest.raises(fm.InputError, match="an id for each row"):
        fm.evaluate(data=columns, ids="id")


@kinds(*LAZY)
@pytest.mark.parametrize("copy", ["A\u030a", " \u00c5\u00a0", "7.0"])
def test_an_engine_finds_a_repeat_in_another_spelling(table, copy):
    columns = {"id": ["\u00c5", "7", "\u00e5", "A", "", " "], "label": [1] * 6, "pred": [1] * 6}
    assert fm.evaluate(data=table(columns)).rows == 6
    with pytest.raises(fm.InputError, match='column "id" repeats'):
        fm.evaluate(data=table(columns | {"id": [*columns["id"][:5], copy]}))


@kinds(*LAZY)
def test_an_engine_cuts_bins_and_periods(table):
    times = [datetime(2026, 3, day, 12, minute) for day, minute in ((1, 0), (1, 59), (2, 30))]
    texts = ["2026-03-01T23:59:59.5Z", "2026-03-02T05:29:00+05:30", "2026-03-02"]
    data = table({"label": [1] * 3, "pred": [1] * 3, "time": times, "text": texts, "x": [0.5, None, 2.0]})
    for by, expected in (
        (fm.Periods("time", "day"), {"2026-03-01": 2, "2026-03-02": 1}),
        (fm.Periods("text", "day"), {"2026-03-01": 2, "2026-03-02": 1}),
        (fm.Bins("x", [1, 2]), {"1: under 1": 1, "3: 2 and over": 1, None: 1}),
    ):
        assert {name: own.rows for name, own in fm.evaluate(data=data, by=by).groups.items()} == expected


@kinds(*LAZY)
def test_an_engine_refuses_a_table_of_counts(table):
    data = table({"label": [1, 1, 0, 0], "pred": [1, 0, 1, 0], "tickets": [20, 10, 50, 20]})
    with pytest.raises(fm.InputError, match='count="tickets"'):
        fm.evaluate(data=data)
    assert fm.evaluate(data=data, count="tickets")["f1"].value == 0.4


def test_a_stream_that_can_be_read_once_is_counted():
    rows = pa.table({"label": [1, 1, 0, 0, 0], "pred": [1, 0, 1, 0, 0], "age": [20, 10, 50, 20, 30]})
    assert fm.evaluate(data=duckdb.from_arrow(rows.to_reader())).rows == 5
    with pytest.raises(fm.InputError, match='count="age"'):
        fm.evaluate(data=duckdb.from_arrow(rows[:4].to_reader()))
    named = rows.rename_columns(["label", "pred", "id"])
    with pytest.raises(fm.InputError, match=r'(?s)only once.*ids="none"'):
        fm.evaluate(data=duckdb.from_arrow(named.to_reader()))
    assert fm.evaluate(data=duckdb.from_arrow(named.to_reader()), ids="none").rows == 5
