"""Slices are found where they were planted, with the figures that their rows give."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score

import fmeasure as fm
from fmeasure.cli.main import run
from fmeasure.slicing import halves
from studies.slices import SCENARIOS

ROWS = 4_000


def planted(where, seed=0):
    """A table whose model errs on 5% of the rows, and on 60% of those that a function picks."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.integers(18, 90, ROWS),
            "income": np.where(random.random(ROWS) < 0.1, np.nan, random.normal(50, 10, ROWS).round(2)),
            "home region": random.choice(["NA", "EU", 'the "south"', "<b>"], ROWS),
            "zip": random.choice(["01234", "02000", "10115", "20095"], ROWS),
            "text": [f"{'word ' * words}{row}" for row, words in enumerate(random.integers(1, 60, ROWS))],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(300, size=ROWS), "D"),
            "member": random.random(ROWS) < 0.2,
            "label": random.integers(2, size=ROWS),
        }
    )
    wrong = random.random(ROWS) < np.where(where(table), 0.6, 0.05)
    return table.assign(pred=table["label"].to_numpy() ^ wrong)


def old_members(table):
    return (table["age"] >= 60) & table["member"]


@pytest.mark.parametrize(
    ("rule", "where"),
    [
        ('age >= 60 and member = "true"', old_members),
        ("age >= 30 and age < 40", lambda t: t["age"].between(30, 39)),
        ("income is missing", lambda t: t["income"].isna()),
        ("income < 40", lambda t: t["income"] < 40),
        ('"home region" = "NA"', lambda t: t["home region"] == "NA"),
        (r'"home region" = "the \"south\""', lambda t: t["home region"] == 'the "south"'),
        ('zip = "01234"', lambda t: t["zip"] == "01234"),
        ("length(text) < 40", lambda t: t["text"].str.len() < 40),
        ('day >= "2024-09-27"', lambda t: t["day"] >= "2024-09-27"),
    ],
)
def test_a_planted_slice_comes_first_and_errors_lists_its_mistakes(rule, where):
    table = planted(where)
    mistakes = table.index[where(table) & (table["label"] != table["pred"])].tolist()
    assert fm.errors(data=table, where=rule)["row"] == mistakes
    found = fm.slices(data=table)[0]
    assert found["rows"] == pytest.approx(where(table).sum(), rel=0.15)
    assert len(set(fm.errors(data=table, where=found["rule"])["row"]) & set(mistakes)) > 0.85 * len(mistakes)


def test_every_route_finds_the_same(tmp_path, capsys):
    table = planted(lambda t: old_members(t) | (t["zip"] == "01234") | (t["day"] < "2024-02-01"))
    expected = fm.slices(data=table).records()
    assert len(expected) >= 3
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True, date_format="iso")
    columns = {name: table[name].to_numpy() for name in table}
    for data in (
        pl.from_pandas(table),
        pa.table(table),
        columns,
        table.to_dict("records"),
        *tmp_path.iterdir(),
    ):
        assert fm.slices(data=data).records() == expected
    features = table.drop(columns=["label", "pred"])
    assert fm.slices(table["label"], table["pred"], features=features).records() == expected
    assert run(["slices", str(tmp_path / "t.csv"), "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["slices"] == expected
    assert run(["errors", str(tmp_path / "t.csv"), "--where", expected[0]["rule"], "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["total"] == len(
        fm.errors(data=table, where=expected[0]["rule"])
    )


def test_the_figures_are_those_of_rows_that_were_not_searched(monkeypatch):
    table, parts = planted(lambda t: t["member"]), []
    table["weight"] = 1 + table["age"] % 3
    table["customer"] = np.arange(ROWS) // 8
    monkeypatch.setattr("fmeasure.verbs.slices.halves", lambda e: parts.extend(halves.halves(e)) or parts)
    found = fm.slices(data=table, sample_weight="weight", cluster="customer")[0]
    searched, held_out = (table.iloc[part.units.positions] for part in parts)
    assert set(searched["customer"]).isdisjoint(held_out["customer"])
    inside, rest, whole = (
        f1_score(rows["label"], rows["pred"], sample_weight=rows["weight"])
        for rows in (held_out[held_out["member"]], held_out[~held_out["member"]], held_out)
    )
    assert (found["rule"], found["rows"]) == ('member = "true"', table["member"].sum())
    assert (found["value"], found["rest"], found["rise"]) == pytest.approx((inside, rest, rest - whole))
    group = fm.evaluate(data=held_out, sample_weight="weight", cluster="customer", by="member").groups[True]
    assert (found["low"], found["high"]) == pytest.approx((group["f1"].low, group["f1"].high))


@pytest.mark.parametrize(
    "measure", ["recall", "fpr", "accuracy", "mcc", "macro_f1", "f2[0]", "roc_auc", "brier"]
)
def test_any_measure(measure):
    table = planted(lambda t: t["member"])
    table["score"] = 0.1 + 0.5 * table["pred"] + np.random.default_rng(1).random(ROWS) / 4
    found = fm.slices(data=table, measure=measure)[0]
    expected = fm.evaluate(data=table[table["member"]])[measure].value
    assert (found["rule"], found["low"] < expected < found["high"]) == ('member = "true"', True)
    assert found["rise"] > 0


UNITS = {
    "labels": (["a", "b", "c"], ["b", "c", "a"]),
    "multilabel": ([["x", "y"], ["y"], ["x"]], [["y"], ["x"], []]),
    "entities": ([["B-PER", "O"], ["O", "B-LOC"], ["B-LOC", "O"]], [["O", "B-PER"]] * 3),
    "spans": ([[(0, 2, "PER")], [(1, 2, "LOC")], [(0, 1, "LOC")]], [[(3, 4, "PER")]] * 3),
    "sets": ([{"name": "Ada"}, {"city": "Rio"}, {"city": "Oslo"}], [{"city": "Bergen"}] * 3),
    "retrieval": ([["d1", "d2"], ["d2"], ["d3"]], [["d4"]] * 3),
    "answers": (["Paris", "red wine", "six"], ["Rome"] * 3),
}


@pytest.mark.parametrize("task", UNITS)
def test_every_task(task):
    (right, wrong), topics = UNITS[task], ["law", "art", "food", "sport"] * 90
    pred = [(wrong if topic == "law" and row % 5 else right)[row % 3] for row, topic in enumerate(topics)]
    table = {"label": right * 120, "pred": pred, "topic": topics, "shift": [1, 2, 3, 4, 5, 6, 7, 8, 9] * 40}
    (found,) = fm.slices("label", "pred", data=table, task=task)
    assert (found["rule"], found["rows"], found["rest"]) == ('topic = "law"', 90, 1)
    assert len(set(fm.errors("label", "pred", data=table, task=task, where=found["rule"])["row"])) == 72


def test_plain_values_and_features_by_id():
    loss = np.random.default_rng(0).random(400) + (np.arange(400) % 4 == 0)
    table = {"value": loss, "part": np.arange(400) % 4}
    assert fm.slices(data=table, task="values", measure="mean_loss")[0]["rule"] == "part = 0"
    qrels = {f"q{n}": {"a": 1} for n in range(200)}
    ranked = {query: {"b" if n < 50 else "a": 1.0} for n, query in enumerate(qrels)}
    topic = {f"q{n}": "law" if n < 50 else "art" for n in reversed(range(200))}
    (found,) = fm.slices(qrels, y_score=ranked, task="retrieval", features={"topic": topic})
    assert (found["rule"], found["rows"]) == ('topic = "law"', 50)


def test_counts_are_split_like_the_rows_that_they_stand_for():
    table = {"label": [1] * 4, "pred": [1, 0] * 2, "shop": ["a", "a", "b", "b"], "n": [600, 400, 4500, 500]}
    (found,) = fm.slices(data=table, count="n", measure="recall")
    assert (found["rule"], found["rows"]) == ('shop = "a"', 1000)
    assert found["low"] < 0.6 < found["high"] < found["low"] + 0.1
    assert found["held_out"] == pytest.approx(500, abs=60)


def test_weights_strata_and_missing_rows():
    table = planted(lambda t: t["member"])
    table["weight"] = np.where(table["pred"] == 1, 1, 5)
    for design in ({"sample_weight": "weight", "strata": "pred"}, {"prevalence": 0.2}):
        found = fm.slices(data=table, features=["member", "age"], **design)[0]
        expected = fm.evaluate(data=table, by="member", **design).groups[True]["f1"].value
        assert (found["rule"], found["low"] < expected < found["high"]) == ('member = "true"', True)
    table["label"] = table["label"].where(table.index % 3 > 0)
    for missing in ("drop", "estimate"):
        assert fm.slices(data=table, missing=missing)[0]["rule"] == 'member = "true"'


def test_one_bad_cluster_is_no_slice():
    cluster = np.arange(ROWS) // 100
    truth = np.arange(ROWS) % 2
    given = {"y_true": truth, "y_pred": truth ^ (cluster == 7), "features": {"site": cluster % 10}}
    assert fm.slices(**given)[0]["rule"] == "site = 7"
    assert not any(fm.slices(**given, cluster=cluster, seed=seed) for seed in range(5))


def test_ids_and_outputs_are_skipped_unless_named():
    table = planted(lambda t: t["age"] < 0)
    outputs = {
        "is_correct": table["label"] == table["pred"],
        "prob_yes": 0.5,
        "p_0": table["age"] / 100,
        "p_1": 1 - table["age"] / 100,
        "raw": table["pred"] + table["age"] / 100,
        "verdict": table["pred"].map({0: "no", 1: "yes"}),
    }
    ids = {"number": np.arange(ROWS), "key": [f"k{row:05}" for row in range(ROWS)]}
    table = table.assign(**outputs, **ids)
    found = fm.slices(data=table)
    assert found.skipped == dict.fromkeys(outputs, "output") | dict.fromkeys(ids, "id")
    assert (len(found), found.to_metrics(), found.to_csv().count("\n")) == (0, {"slices": 0}, 1)
    assert "No slice was found" in str(found)
    assert fm.slices(data=table, features="is_correct")[0]["rule"] == 'is_correct = "false"'


def test_a_large_table_is_sampled_but_its_slices_are_counted_whole(monkeypatch):
    monkeypatch.setattr(halves, "MOST_SEARCHED", 600)
    monkeypatch.setattr(halves, "MOST_HELD_OUT", 1_000)
    table = planted(lambda t: t["member"])
    found = fm.slices(data=table)
    assert (found.held_out, found[0]["rows"]) == (pytest.approx(1_000, rel=0.1), table["member"].sum())


def test_formats_keep_the_users_text_as_text():
    found = fm.slices(data=planted(lambda t: t["home region"] == "<b>"))
    assert "<b>" in str(found)
    assert "<b>" not in found.to_html()
    assert found.to_frame()["rule"].tolist() == [own["rule"] for own in found]
    assert found.to_metrics()["slice_1.value"] == found[0]["value"]


@pytest.mark.parametrize(
    ("verb", "wrong", "message", "fixed"),
    [
        (fm.slices, {"by": "member"}, "Name the columns to search with features", {"features": "member"}),
        (fm.slices, {"features": ["membr"]}, 'Did you mean "member"', {"features": ["member"]}),
        (fm.slices, {"features": {"m": [1, 2]}}, "Pass one for each row", {}),
        (fm.slices, {"measure": "fn"}, "Use recall", {"measure": "recall"}),
        (fm.errors, {"where": "age > 3 or age < 2"}, "not a rule", {"where": "age > 3 and age < 200"}),
        (fm.errors, {"where": 'age > "3"'}, "without quotes", {"where": "age > 3"}),
        (fm.errors, {"where": "member = 1"}, "holds no numbers", {"where": 'member = "true"'}),
        (fm.errors, {"where": "member = ture"}, 'Did you mean "true"', {"where": "member = true"}),
        (fm.errors, {"where": '"home region" != eu'}, 'Did you mean "EU"', {"where": '"home region" != EU'}),
        (
            fm.errors,
            {"where": "day = 2024-02-01T12:00"},
            "its start with >=",
            {"where": "day >= 2024-02-01 and day < 2024-02-08"},
        ),
    ],
)
def test_refusals_and_their_advice(verb, wrong, message, fixed):
    table = planted(lambda t: t["member"])
    with pytest.raises(fm.InputError, match=message):
        verb(data=table, **wrong)
    assert len(verb(data=table, **fixed)) > 0


def test_a_value_without_mistakes_lists_none():
    table = {"label": [0, 1] * 1000, "pred": [1] * 2000, "shop": ["web"] * 1999 + ["app"]}
    assert len(fm.errors(data=table, where="shop = app")) == 0


def test_a_date_equals_its_midnight():
    table = planted(lambda t: t["age"] > 0)
    expected = table.index[(table["day"] == "2024-02-01") & (table["label"] != table["pred"])].tolist()
    assert fm.errors(data=table, where="day = 2024-02-01")["row"] == expected != []


@pytest.mark.parametrize("seed", range(3))
def test_cuts_of_one_column_do_not_overlap(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"x": random.random(20_000) * 100, "label": random.integers(2, size=20_000)})
    table["pred"] = table["label"] ^ (random.random(20_000) < 0.05 + 0.4 * (table["x"] / 100) ** 3)
    assert max(sum(table.eval(found["rule"]) for found in fm.slices(data=table))) == 1


def test_the_search_goes_on_within_a_rule_that_holds_nearly_everywhere():
    row = np.arange(20_000)
    table = {"label": row % 2, "cached": row % 25 == 0, "shop": np.where(row % 97 == 0, "app", "web")}
    chance = np.where(table["cached"], 0, np.where(table["shop"] == "app", 0.99, 0.8))
    table["pred"] = table["label"] ^ (np.random.default_rng(0).random(20_000) < chance)
    found = fm.slices(data=table, measure="accuracy")
    assert ("shop" in found[0]["columns"], found[0]["rows"] < 300) == (True, True)
    assert [own["rule"] for own in found[1:]] == ['cached = "false"']
    assert "on the few other rows, accuracy is 1.000" in found.notes[0]


def test_too_few_clusters_are_refused():
    table = planted(lambda t: t["member"])
    with pytest.raises(fm.InputError, match="16 clusters or more"):
        fm.slices(data=table.assign(site=np.arange(ROWS) % 14), cluster="site")
    assert fm.slices(data=table.assign(site=np.arange(ROWS) % 16), cluster="site")[0]["columns"] == ["member"]


def test_entries_of_a_mapping_that_are_no_columns_are_not_searched():
    table = planted(lambda t: t["member"])
    data = {"run": "v2", "seed": 3, "sizes": [1, 2], **table[["label", "pred", "member"]].to_dict("list")}
    assert fm.slices(data=data).features == ["member"]
    assert fm.slices(table["label"], table["pred"], features=table["member"]).features == ["member"]


def test_no_columns_to_search():
    with pytest.raises(fm.InputError, match="no other columns"):
        fm.slices([0, 1] * 20, [0, 0] * 20)


def test_a_part_of_the_study():
    assert SCENARIOS["none: 500 rows"].rate(40) <= 0.05
    assert SCENARIOS["none: macro F1, class mix varies"].rate(10) <= 0.1
    assert SCENARIOS["planted: two conditions"].rate(10) >= 0.9


def test_a_rule_reads_a_csv_column_with_empty_cells(tmp_path):
    table, path = planted(lambda table: table.income.isna()), tmp_path / "rows.csv"
    table.to_csv(path, index=False)
    rule = fm.slices(data=path)[0]["rule"]
    assert rule == "income is missing"
    assert fm.errors(data=path, where=rule).total == (table.income.isna() & (table.label != table.pred)).sum()


def test_a_rule_reads_a_float32_as_it_prints(tmp_path):
    tenths = np.arange(ROWS) % 10
    table = planted(lambda table: tenths >= 7)[["label", "pred"]].assign(x=(tenths / 10).astype(np.float32))
    table.to_parquet(tmp_path / "rows.parquet")
    wrong = table.label != table.pred
    for data in (table, pl.from_pandas(table), tmp_path / "rows.parquet"):
        assert fm.slices(data=data)[0]["rule"] == "x >= 0.7"
        for rule, rows in [("x >= 0.7", tenths >= 7), ("x <= 0.3", tenths <= 3), ("x = 0.1", tenths == 1)]:
            assert fm.errors(data=data, where=rule).total == wrong[rows].sum()
