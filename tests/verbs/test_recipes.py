"""Runs and folds: means over runs, intervals that allow for training, and long tables."""

import json
import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from sklearn import metrics

import fmeasure as fm
from fmeasure.cli.main import run as command
from fmeasure.kernels.cutover import forced
from tests.verbs.test_every_task import UNITS

ROWS = 600
RNG = np.random.default_rng(0)
TRUTH = (RNG.random(ROWS) < 0.4).astype(int)


def noisy(rate):
    return np.where(RNG.random(ROWS) < rate, 1 - TRUTH, TRUTH)


RECIPES = {
    "a": [noisy(rate) for rate in (0.15, 0.2, 0.3)],
    "b": [noisy(rate) for rate in (0.05, 0.1, 0.2, 0.1)],
}
AS_RUNS = {name: fm.Runs(runs) for name, runs in RECIPES.items()}
COLUMNS = {
    "w": RNG.choice([1.0, 3.0], ROWS),
    "n": RNG.integers(1, 4, ROWS),
    "c": RNG.integers(60, size=ROWS),
    "g": RNG.choice(["x", "y"], ROWS),
    "f": np.arange(ROWS) % 5,
}
DESIGNS = [
    {},
    {"sample_weight": "w"},
    {"sample_weight": "w", "strata": "w"},
    {"count": "n"},
    {"cluster": "c", "by": "g"},
    {"fold": "f", "by": "g", "sample_weight": "w"},
]


def long_table(recipes=RECIPES):
    return pd.concat(
        pd.DataFrame({"id": range(ROWS), "label": TRUTH, "pred": run, "model": name, "seed": seed, **COLUMNS})
        for name, runs in recipes.items()
        for seed, run in enumerate(runs, 1)
    ).reset_index(drop=True)


def figures(difference):
    change = difference.difference
    return [change.value, change.low, change.high, difference.p_value]


def test_a_recipe_has_the_mean_of_its_runs():
    scores = [0.3 * TRUTH + 0.7 * RNG.random(ROWS) for _ in range(3)]
    report = fm.evaluate(TRUTH, fm.Runs(RECIPES["a"]), y_score=fm.Runs(scores), by=COLUMNS["g"])
    peers = {"f1": metrics.f1_score, "mcc": metrics.matthews_corrcoef, "accuracy": metrics.accuracy_score}
    for name, peer in peers.items():
        assert report[name].value == pytest.approx(np.mean([peer(TRUTH, run) for run in RECIPES["a"]]))
    for name, peer in {"roc_auc": metrics.roc_auc_score, "brier": metrics.brier_score_loss}.items():
        assert report[name].value == pytest.approx(np.mean([peer(TRUTH, run) for run in scores]))
    x = COLUMNS["g"] == "x"
    in_group = [metrics.f1_score(TRUTH[x], run[x]) for run in RECIPES["a"]]
    assert report.groups["x"]["f1"].value == pytest.approx(np.mean(in_group))
    assert [run["f1"].value for run in report.groups["x"].runs.values()] == pytest.approx(in_group)
    assert "3 runs" in str(report)
    assert "<figure" in report.to_html()
    assert pickle.loads(pickle.dumps(report)).to_json() == report.to_json()


@pytest.mark.parametrize("ask", ["pr_curve", "thresholds"])
def test_one_runs_figures_never_pass_for_the_recipes(ask):
    report = fm.evaluate(TRUTH, y_score=fm.Runs(RNG.random((2, ROWS))))
    with pytest.raises(fm.InputError, match=r"report\.runs"):
        getattr(report, ask)()


def test_the_margin_is_the_documented_sum_of_rows_and_runs():
    hits = [np.array(runs) == TRUTH for runs in RECIPES.values()]
    rows = np.var(hits[1].mean(axis=0) - hits[0].mean(axis=0)) / ROWS
    between = np.array([np.var(own.mean(axis=1), ddof=1) / len(own) for own in hits])
    noise = sum((own.var(axis=1).mean() - own.mean(axis=0).var()) / (len(own) - 1) / ROWS for own in hits)
    freedom = between.sum() ** 2 / (between**2 / [2, 3]).sum()

    def margin(p):
        z, t = stats.norm.isf(p / 2), stats.t.isf(p / 2, freedom)
        return np.sqrt(z**2 * (rows - noise) + t**2 * between.sum())

    found = fm.compare(TRUTH, AS_RUNS, measure="accuracy")["b"]
    assert (found.difference.high - found.difference.low) / 2 == pytest.approx(margin(0.05), rel=0.01)
    assert margin(found.p_value) == pytest.approx(hits[1].mean() - hits[0].mean())


def test_with_rows_beyond_doubt_it_is_welchs_test():
    found = fm.compare(TRUTH, AS_RUNS, count=np.full(ROWS, 10**6))["b"]
    values = ([metrics.f1_score(TRUTH, run) for run in runs] for runs in RECIPES.values())
    assert found.p_value == pytest.approx(stats.ttest_ind(*values, equal_var=False).pvalue, rel=1e-3)


def test_folds_give_nadeau_and_bengios_test():
    old, new, fold = RECIPES["a"][0], RECIPES["b"][0], COLUMNS["f"]
    gaps = [np.mean((new == TRUTH)[fold == k]) - np.mean((old == TRUTH)[fold == k]) for k in range(5)]
    t = np.mean(gaps) / np.sqrt(np.var(gaps, ddof=1) * (1 / 5 + 1 / 4))
    result = fm.compare(TRUTH, {"old": old, "new": new}, fold=fold, measure="accuracy")
    assert result["new"].p_value == pytest.approx(2 * stats.t.sf(t, 4), rel=1e-4)
    assert "5 folds" in result.question


def test_leave_one_out_has_an_interval():
    fixed, pooled = (fm.evaluate(TRUTH, RECIPES["a"][0], fold=fold)["f1"] for fold in (None, np.arange(ROWS)))
    assert pooled.value == fixed.value
    assert pooled.low <= fixed.low < fixed.high <= pooled.high


def test_runs_that_differ_more_than_the_recipes_leave_it_open():
    first_runs = fm.compare(TRUTH, {name: runs[0] for name, runs in RECIPES.items()})
    recipes = fm.compare(TRUTH, AS_RUNS)
    assert (first_runs["b"].verdict, recipes["b"].verdict) == ("better", "inconclusive")
    assert "fixed models" in str(first_runs)
    assert "recipes" in str(recipes)
    assert fm.check(first_runs, "f1.change.low > 0").passed
    assert not fm.check(recipes, "f1.change.low > 0").passed


def test_a_fixed_model_can_be_the_baseline_of_a_recipe():
    result = fm.compare(TRUTH, {"shipped": 1 - TRUTH, "b": AS_RUNS["b"]})
    assert result["b"].verdict == "better"
    assert any("fixed" in note and "shipped" in note for note in result.notes)


def test_a_few_rows_that_every_run_agrees_on_prove_nothing():
    worse = np.append(1 - TRUTH[:4], TRUTH[4:])
    result = fm.compare(TRUTH, {"a": fm.Runs([worse] * 5), "b": fm.Runs([TRUTH] * 5)}, measure="accuracy")
    assert result["b"].p_value == pytest.approx(stats.binomtest(4, 4).pvalue, rel=0.05)


def test_each_recipe_or_run_may_have_its_own_threshold():
    scores = {name: [0.3 * TRUTH + 0.7 * RNG.random(ROWS) for _ in range(2)] for name in "ab"}
    runs = {name: fm.Runs(own) for name, own in scores.items()}
    for given, cuts in [({"b": 0.6, "a": 0.4}, [0.6, 0.6]), ([0.3, 0.4, 0.5, 0.6], [0.5, 0.6])]:
        expected = np.mean(
            [metrics.f1_score(TRUTH, s >= cut) for s, cut in zip(scores["b"], cuts, strict=True)]
        )
        assert fm.compare(TRUTH, y_score=runs, threshold=given).reports["b"]["f1"].value == pytest.approx(
            expected
        )


@pytest.mark.parametrize("design", DESIGNS, ids=" ".join)
def test_long_tables_of_every_kind_equal_runs(design, tmp_path):
    arrays = {keyword: COLUMNS[name] for keyword, name in design.items()}
    expected = fm.compare(TRUTH, AS_RUNS, **arrays)["b"]
    table = long_table()
    table = pd.concat([table[:1], table[1:].sample(frac=1, random_state=0)])
    table.to_csv(tmp_path / "long.csv", index=False)
    frame = pl.from_pandas(table)
    for data in (
        table,
        frame,
        frame.lazy(),
        pa.Table.from_pandas(table),
        table.to_dict("list"),
        tmp_path / "long.csv",
    ):
        found = fm.compare("label", "pred", data=data, ids="id", model="model", run="seed", **design)["b"]
        assert figures(found) == pytest.approx(figures(expected))
        for group, changes in expected.groups.items():
            assert found.groups[group]["f1"].to_dict() == pytest.approx(changes["f1"].to_dict())
    columns = {keyword: table[name] for keyword, name in design.items()}
    found = fm.compare(table.label, table.pred, ids=table.id, model=table.model, run=table.seed, **columns)
    assert figures(found["b"]) == pytest.approx(figures(expected))


def test_a_long_table_without_runs_is_of_fixed_models():
    first = {name: runs[:1] for name, runs in RECIPES.items()}
    found = fm.compare(data=long_table(first), model="model")["b"]
    expected = fm.compare(TRUTH, {name: run for name, (run,) in first.items()})["b"]
    assert (found.fixed, *figures(found)) == pytest.approx((expected.fixed, *figures(expected)))


def test_a_row_that_one_run_lacks_is_dropped_for_all_or_is_its_miss():
    table = long_table().astype({"pred": "Int64"})
    table.loc[ROWS + 7, "pred"] = None
    with pytest.raises(fm.InputError, match=f"row {ROWS + 7}"):
        fm.compare(data=table, model="model", run="seed")
    assert fm.compare(data=table, model="model", run="seed", missing="miss").heading["rows"] == ROWS


def test_repeats_of_a_cross_validation_have_their_own_folds():
    table = long_table({name: runs[:2] for name, runs in RECIPES.items()})
    table["f"] = np.where(table.seed == 1, table.id % 5, table.id // 120)
    result = fm.compare(data=table, model="model", run="seed", fold="f", measure="accuracy")
    assert "2 runs of 5 folds" in result.question
    table["f"] = np.where(table.model == "a", table.id % 5, table.id // 120)
    with pytest.raises(fm.InputError, match="same folds"):
        fm.compare(data=table, model="model", run="seed", fold="f")


@pytest.mark.parametrize("task", UNITS)
def test_every_task_takes_runs_folds_and_long_tables(task, tmp_path):
    right, wrong = UNITS[task]
    truth, fold = right * 20, [row % 4 for row in range(60)]

    def with_errors(errors):
        return [*right[:2], wrong] * errors + right * (20 - errors)

    def on(true, outputs):
        return {"y_score": outputs} if task == "values" else {"y_true": true, "y_pred": outputs}

    recipes = {"old": list(map(with_errors, (14, 16, 18))), "new": list(map(with_errors, (1, 2, 3)))}
    models = {name: fm.Runs(runs) for name, runs in recipes.items()}
    result = fm.compare(**on(truth, models), task=task, fold=fold)
    each = [fm.evaluate(**on(truth, run), task=task)[result.measure].value for run in recipes["old"]]
    assert result.reports["old"][result.measure].value == pytest.approx(np.mean(each))
    assert result["new"].verdict == ("higher" if task == "values" else "better")
    for shown in (result, result.reports["new"]):
        assert json.loads(shown.to_json())["task"] == task
        assert "<table" in shown.to_html()
    records = [
        {"id": row, "label": truth[row], "pred": run[row], "model": name, "seed": seed, "fold": fold[row]}
        for name, runs in recipes.items()
        for seed, run in enumerate(runs)
        for row in range(60)
    ]
    (path := tmp_path / "long.jsonl").write_text("\n".join(map(json.dumps, records)))
    for data in (records, path):
        found = fm.compare(
            **on("label", "pred"), data=data, task=task, ids="id", model="model", run="seed", fold="fold"
        )
        assert figures(found["new"]) == pytest.approx(figures(result["new"]))


def test_the_commands_take_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = long_table()
    table.to_csv("long.csv", index=False)
    for name, own in table.groupby("model"):
        own.to_csv(f"{name}.csv", index=False)

    def printed(line):
        command([*line.split(), "--format", "json"])
        return json.loads(capsys.readouterr().out)

    expected = fm.compare(TRUTH, AS_RUNS)
    change = pytest.approx(expected["b"].difference.to_dict())
    for line in ("compare long.csv --model model --run seed", "compare a.csv b.csv --run seed --pred pred"):
        assert printed(line)["comparisons"]["b"]["difference"] == change
    assert printed("report b.csv --run seed")["measures"]["f1"] == pytest.approx(
        expected.reports["b"]["f1"].to_dict()
    )
    assert (
        printed("check b.csv --baseline a.csv --run seed --require f1.change>0")["requirements"][0]["change"]
        == change
    )


def changed(table, row, **cells):
    table = table.copy()
    table.loc[row, list(cells)] = list(cells.values())
    return table


@pytest.mark.parametrize(
    ("damage", "keywords", "message"),
    [
        (lambda t: t.drop(len(t) - 1), {}, 'model "b", run 4 lacks 1 id .* 599.*\n.*unpaired=True'),
        (lambda t: t.drop(0), {}, 'model "a", run 1 lacks 1 id'),
        (lambda t: t[(t.model == "b") | (t.seed == 1)], {}, '"a" has only the run 1'),
        (lambda t: t, {"run": None}, "row 600: the id 0 stands twice.*\n.*run="),
        (lambda t: t.drop(columns="id"), {}, 'ids="none"'),
        (lambda t: changed(t, 700, label=1 - t.label[700]), {}, 'row 700: the truth of model "a", run 2'),
        (lambda t: changed(t, 700, w=9.0), {"sample_weight": "w"}, "row 700: the weight"),
        (lambda t: changed(t, 700, c=99), {"cluster": "c"}, "row 700: the cluster"),
        (lambda t: changed(t, 700, model=None), {}, 'row 700: column "model" is empty'),
        (lambda t: t.assign(f=0), {"fold": "f"}, "one fold"),
        (lambda t: t[t.model == "a"], {}, "two or more models"),
    ],
)
def test_faulty_long_tables_are_refused(damage, keywords, message):
    with pytest.raises(fm.InputError, match=message):
        fm.compare(data=damage(long_table()), **{"model": "model", "run": "seed"} | keywords)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fm.Runs([TRUTH]), "1 run"),
        (lambda: fm.Runs("pred"), "Pass a list"),
        (lambda: fm.evaluate(TRUTH, fm.Runs(TRUTH)), "one run"),
        (lambda: fm.evaluate(TRUTH, fm.Runs([TRUTH, TRUTH[1:]])), "run 2"),
        (lambda: fm.evaluate(TRUTH, AS_RUNS["a"], y_score=TRUTH / 2), "different runs"),
        (lambda: fm.errors(TRUTH, AS_RUNS["a"]), "output of one run"),
        (lambda: fm.compare(TRUTH, AS_RUNS["a"]), "must name each model"),
    ],
)
def test_faulty_runs_are_refused(call, message):
    with pytest.raises(fm.InputError, match=message):
        call()


def test_a_long_table_of_plain_values_needs_no_truth():
    values = RNG.random((3, 50))
    table = {"id": np.tile(range(50), 3), "value": values.ravel(), "seed": np.repeat([1, 2, 3], 50)}
    found = fm.evaluate(y_score="value", data=table, task="values", run="seed")["mean"]
    assert found.value == pytest.approx(values.mean())
    assert found == fm.evaluate(y_score=fm.Runs(values), task="values")["mean"]


@pytest.mark.parametrize("measure", ["macro_f1", "mcc", "specificity[1]", "recall[2]"])
@pytest.mark.parametrize("cluster", [None, COLUMNS["c"]])
def test_many_copies_of_a_run_have_its_interval(measure, cluster):
    truth = RNG.integers(4, size=ROWS)
    old, new = (np.where(RNG.random(ROWS) < rate, RNG.integers(4, size=ROWS), truth) for rate in (0.3, 0.2))
    fixed = fm.compare(truth, {"a": old, "b": new}, measure=measure, cluster=cluster)
    copies = fm.compare(
        truth, {"a": fm.Runs([old] * 9), "b": fm.Runs([new] * 9)}, measure=measure, cluster=cluster
    )
    assert copies["b"].difference.to_dict() == pytest.approx(fixed["b"].difference.to_dict())
    own = copies.reports["b"][measure].to_dict()
    assert own == pytest.approx(fixed.reports["b"][measure].to_dict(), abs=0.002)


def test_a_missing_column_of_runs_is_named_by_its_own_keyword():
    with pytest.raises(fm.InputError, match='no column "seed", which run= names'):
        fm.evaluate(data={"id": [1, 2], "label": [0, 1], "pred": [0, 1]}, run="seed")


@forced(False)  # Otherwise numba may happen to load while memory is traced.
def peak_bytes(work):
    work()  # Whatever is imported on first use does not count.
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_grows_no_faster_than_the_runs():
    random = np.random.default_rng(0)
    truth = random.integers(200, size=4000)
    runs = np.where(random.random((2, 16, 4000)) < 0.7, truth, random.integers(200, size=(2, 16, 4000)))

    def peak(number):
        recipes = {name: fm.Runs(own[:number]) for name, own in zip("ab", runs, strict=True)}
        return peak_bytes(lambda: fm.compare(truth, recipes).to_dict())

    assert peak(16) < 5 * peak(4)


def test_memory_does_not_grow_with_the_folds():
    random = np.random.default_rng(0)
    truth = random.random(50_000) < 0.3
    score = (truth + 2 * random.random(len(truth))) / 3

    def peak(folds):
        report = partial(fm.evaluate, truth, y_score=score, fold=np.arange(len(truth)) % folds)
        return peak_bytes(lambda: [report()[measure].low for measure in ("f1", "brier")])

    assert peak(20) < 2 * peak(4)


@pytest.mark.parametrize("gate", ["accuracy.gain.high >= 0", "fpr.change.low <= 0"])
@pytest.mark.parametrize("paired", [True, False])
def test_a_collapsed_run_does_not_pass_where_a_steady_drop_fails(gate, paired):
    rng = np.random.default_rng(1)
    truth = rng.integers(2, size=5000)

    def recipe(*rates):
        return fm.Runs([np.where(rng.random(5000) < rate, 1 - truth, truth) for rate in rates])

    def passes(*rates):
        if paired:
            return fm.check(fm.compare(truth, {"old": old, "new": recipe(*rates)}), gate).passed
        return fm.check(fm.evaluate(truth, recipe(*rates)), gate, baseline=fm.evaluate(truth, old)).passed

    old = recipe(0.05, 0.05, 0.05)
    assert [passes(0.05, 0.05, 0.05), passes(0.04, 0.05, 0.065)] == [True, True]
    assert [passes(0.1, 0.1, 0.1), passes(0.1, 0.1, 0.5), passes(0.05, 0.05, 0.5)] == [False] * 3
