"""What `missing` and `ignore` leave out is counted, and never helps a model pass a check."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fmeasure as fm

# For each task: a unit of the class "a", and one of the class "b".
UNITS = {
    "labels": ("a", "b"),
    "multilabel": (["a"], ["b"]),
    "entities": (["B-a", "O"], ["O", "B-b"]),
    "spans": ([(0, 1, "a")], [(0, 1, "b")]),
    "sets": ({"a": "x"}, {"b": "y"}),
}


@pytest.fixture(params=["whole", "row by row", "with ids", "saved"])
def report_of(request, tmp_path):
    def report(truth, pred=None, by=None, y_score=None, **settings):
        if request.param in ("whole", "saved"):
            found = fm.evaluate(truth, pred, y_score=y_score, by=by, **settings)
            found.save(tmp_path / "report.json")
            return found if request.param == "whole" else fm.Report.load(tmp_path / "report.json")
        total = fm.Accumulator(**settings)
        columns = {"y_true": truth, "y_pred": pred, "y_score": y_score, "by": by}
        repeats = 2 if request.param == "with ids" else 1
        for row in [*reversed(range(len(truth)))] * repeats:
            given = {name: column[row : row + 1] for name, column in columns.items() if column is not None}
            total.update(**given, ids=[row] if repeats > 1 else None)
        total.save(tmp_path / "total")
        return fm.Accumulator.load(tmp_path / "total").report()

    return report


@pytest.mark.parametrize("task", UNITS)
@pytest.mark.parametrize("lacking", ["truth", "prediction"])
def test_an_emptied_group_fails_its_check(task, lacking, report_of):
    a, b = UNITS[task]
    truth, pred = [a, b, a], [a, b, None]
    truth, pred = (pred, truth) if lacking == "truth" else (truth, pred)
    report = report_of(truth, pred, by=["g", "g", "h"], task=task, missing="drop")
    assert {name: group.rows for name, group in report.groups.items()} == {"g": 2, "h": 0}
    assert [found.by for found in fm.check(report, "macro_f1 >= 0.9").failures] == [{"group": "h"}]
    assert "Dropped for a missing value: 1 " in str(report)


@pytest.mark.parametrize("task", UNITS)
def test_an_emptied_class_fails_its_check(task, report_of):
    a, b = UNITS[task]
    report = report_of([a, a, b], [a, a, None], task=task, missing="drop")
    assert report.classes == ("a", "b")
    assert fm.check(report, ["recall[a] >= 0.9", "micro_support >= 2"]).passed
    assert not fm.check(report, "recall[*] >= 0.9").passed


@pytest.mark.parametrize("task", UNITS)
def test_a_model_does_not_pass_by_skipping_its_hard_rows(task, report_of):
    a, b = UNITS[task]
    whole, half = [a, b, a, b], [a, b, None, None]
    skipping = report_of(whole, half, task=task, missing="drop")
    for no_floor in ([], ["micro_support <= 4"], ["micro_support >= 0"]):
        with pytest.raises(fm.InputError, match=r"left out 2 \w+ for lack of a model's output"):
            fm.check(skipping, ["micro_recall >= 0.9", *no_floor])
    assert fm.check(skipping, ["micro_recall >= 0.9", "micro_support >= 2"])
    assert not fm.check(skipping, ["micro_recall >= 0.9", "micro_support >= 3"])
    assert report_of(whole, half, task=task, missing="miss")["micro_recall"].value == 0.5
    assert fm.check(report_of(half, whole, task=task, missing="drop"), "micro_recall >= 0.9")


def test_skipping_hard_rows_passes_no_check_of_scores_runs_or_changes(tmp_path):
    truth, old, new = [1, 0] * 10, [0.9, 0.1] * 9 + [0.2, 0.8], [0.9, 0.1] * 5 + [np.nan] * 10
    runs = fm.evaluate(truth, y_score=fm.Runs([old, new]), missing="drop")
    runs.save(tmp_path / "runs.json")
    for result, requirement in [
        (fm.evaluate(truth, y_score=new, missing="drop"), "roc_auc >= 0.99"),
        (fm.evaluate(y_score=new, task="values", missing="drop"), "mean >= 0.4"),
        (fm.compare(truth, y_score={"old": old, "new": new}, missing="drop"), "f1.gain >= 0"),
        (fm.evaluate(["a"] * 20, ["a", None] * 10, task="answers", missing="drop"), "f1 >= 0.99"),
        (runs, "f1 >= 0.99"),
        (fm.Report.load(tmp_path / "runs.json"), "f1 >= 0.99"),
    ]:
        with pytest.raises(fm.InputError, match="left out 10 "):
            fm.check(result, requirement)


@pytest.mark.parametrize("task", UNITS)
def test_a_class_emptied_in_one_group_fails_there(task, report_of):
    a, b = UNITS[task]
    report = report_of([a, b, a, b, a], [a, b, a, None, a], by=list("gghhk"), task=task, missing="drop")
    assert [found.by for found in fm.check(report, "recall[*] >= 0.9").failures] == [{"group": "h"}]


def test_missing_scores_empty_a_group_and_a_class(report_of):
    scores = np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [np.nan] * 3, [0.3, 0.3, 0.4]])
    report = report_of([0, 1, 2, None], y_score=scores, by=list("gggh"), missing="drop")
    assert report.groups["h"].rows == 0
    assert report["macro_f1"].value == 1
    assert {"group": "g"} in [found.by for found in fm.check(report, "recall[*] >= 0.9").failures]


@pytest.mark.usefixtures("both_paths")
@pytest.mark.parametrize("key", ["by", "cluster", "strata"])
def test_dropping_equals_filtering(key):
    rng = np.random.default_rng(0)
    truth, column, weight = rng.integers(0, 2, 300), rng.integers(0, 30, 300), rng.uniform(1, 3, 300)
    scores = np.clip(0.3 * truth + rng.uniform(0, 0.7, 300), 0, 1)
    kept = (column != 3) & (rng.random(300) < 0.8)
    dropped = fm.evaluate(
        truth, y_score=np.where(kept, scores, np.nan), sample_weight=weight, missing="drop", **{key: column}
    )
    filtered = fm.evaluate(
        truth[kept], y_score=scores[kept], sample_weight=weight[kept], **{key: column[kept]}
    )
    for name in ("f1", "roc_auc", "brier"):
        assert dropped[name].to_dict() == pytest.approx(filtered[name].to_dict())
    assert dropped.heading == filtered.heading


TRUTH = np.array([[1, 0, np.nan], [0, 1, 1], [1, 1, 0], [np.nan, 0, 1]])
PRED = np.array([[1, 1, 1], [0, 1, 0], [1, 0, 0], [1, 0, 1]])
KNOWN = ~np.isnan(TRUTH)


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_missing_cells_of_a_multilabel_truth(container, report_of):
    report = report_of(container(TRUTH), PRED, task="multilabel", missing="drop")
    assert report["micro_f1"].value == pytest.approx(metrics.f1_score(TRUTH[1:3], PRED[1:3], average="micro"))
    for outputs in ({"pred": PRED}, {"y_score": 0.2 + 0.6 * PRED}):
        report = report_of(container(TRUTH), **outputs, task="multilabel", ignore=np.nan)
        assert report["micro_f1"].value == pytest.approx(metrics.f1_score(TRUTH[KNOWN], PRED[KNOWN]))
        assert "Ignored: 2 cells." in str(report)


def test_missing_cells_in_a_table(tmp_path):
    table = pd.DataFrame(np.hstack([TRUTH, PRED]), columns=[*"abc", *"xyz"]).astype("Int64")
    table.columns = ["true_a", "true_b", "true_c", "pred_a", "pred_b", "pred_c"]
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    columns = list(table.columns[:3]), list(table.columns[3:])
    for data in (table, tmp_path / "t.csv", tmp_path / "t.parquet"):
        assert fm.evaluate(*columns, data=data, missing="drop").rows == 2
        report = fm.evaluate(*columns, data=data, ignore=np.nan)
        assert report["micro_f1"].value == pytest.approx(metrics.f1_score(TRUTH[KNOWN], PRED[KNOWN]))


def test_ignored_cells_are_never_taken_for_true_negatives():
    report = fm.evaluate(np.nan_to_num(TRUTH, nan=-1), y_score=0.2 + 0.6 * PRED, ignore=-1)
    assert report["micro_f1"].value == pytest.approx(metrics.f1_score(TRUTH[KNOWN], PRED[KNOWN]))
    for name in ("micro_specificity", "macro_roc_auc"):
        with pytest.raises(fm.InputError):
            report[name]
    with pytest.raises(fm.InputError, match="ignored cells"):
        fm.choose_threshold(TRUTH, 0.2 + 0.6 * PRED, ignore=np.nan)


def test_an_unanswered_multilabel_row_is_marked_but_is_no_mistake():
    truth, pred = [["a", "b"], [], ["a"]], [["a", "b"], None, None]
    report = fm.evaluate(truth, pred, missing="miss")
    tally = report.evidence.outcomes
    assert tally.kind[(tally.true < 0) & (tally.pred < 0)].tolist() == [1, 2]
    assert [report[f"micro_{name}"].value for name in ("tp", "fp", "fn")] == [2, 0, 1]
    assert report.confusion.matrix.sum() == 3
    assert fm.errors(truth, pred, missing="miss")["row"] == [2]


def test_ignored_rows(report_of):
    report = report_of([1, 255, 0, 1, 255], [1, 1, 1, 0, None], ignore=255)
    assert (report.classes, report.rows, report["f1"].value) == ((0, 1), 3, 0.5)
    assert "Ignored: 2 rows." in report.notes
    assert "ignore:255" in report.signature


def test_ignored_rows_in_plain_batches():
    rng = np.random.default_rng(0)
    truth, scores = rng.choice([0, 1, 2, 9], 200), rng.dirichlet([1, 1, 1], 200)
    total, kept = fm.Accumulator(ignore=9), truth != 9
    for rows in np.split(np.arange(200), 10):
        total.update(truth[rows], scores[rows].argmax(1), scores[rows])
    expected = metrics.roc_auc_score(truth[kept], scores[kept], multi_class="ovr")
    assert total.report()["macro_roc_auc"].value == pytest.approx(expected)


def test_ignored_tokens(report_of):
    truth, pred = [["B-a", "X", "I-a"], ["X", "B-b"]], [["B-a", "O", "I-a"], ["B-a", "B-b"]]
    report = report_of(truth, pred, task="entities", ignore="X")
    assert report["f1"].value == 1
    assert "Ignored: 2 tokens." in report.notes


def test_a_missing_sentence_among_logits():
    truth, logits = [[1, 0], [0, 1]], [[[0.1, 0.9], [0.9, 0.1]], None]
    for missing, recall in (("drop", 1), ("miss", 0.5)):
        report = fm.evaluate(truth, logits, task="entities", id2label=["O", "B-a"], missing=missing)
        assert report["recall"].value == recall


@pytest.mark.parametrize("unasked", [np.nan, -1, 1, 0])
@pytest.mark.parametrize("form", [lambda frame: frame[["b", "a"]], np.asarray], ids=["reordered", "bare"])
@pytest.mark.parametrize("missing", ["error", "miss", "drop"])
def test_nothing_is_asked_of_a_prediction_in_an_ignored_cell(unasked, form, missing):
    truth = pd.DataFrame({"a": [-1, 1, 0], "b": [1, 0, 1]})
    predicted = pd.DataFrame({"a": [unasked, 1, 1], "b": [1, 0, 1]})
    report = fm.evaluate(truth, form(predicted), ignore=-1, missing=missing)
    assert [report[f"micro_{count}"].value for count in ("tp", "fp", "fn")] == [3, 1, 0]


def test_a_merged_label_that_is_true_is_found_by_any_of_its_parts():
    truth = pd.DataFrame({"cat": [1, 0, 0], "kitten": [-1, -1, 0]})
    predicted = pd.DataFrame({"cat": [0, 1, 0], "kitten": [1, 1, 1]})
    report = fm.evaluate(truth, predicted, ignore=-1, rename={"kitten": "cat"})
    assert [report[f"{count}[cat]"].value for count in ("tp", "fp", "fn")] == [1, 1, 0]


def test_an_empty_cell_that_pandas_made_missing_is_not_simply_dropped():
    table = pd.DataFrame({"label": ["a;b", None, "a"], "pred": ["a;b", "b", "a"]})
    with pytest.raises(fm.InputError, match=r'If those rows have no labels.*""'):
        fm.evaluate(data=table, task="multilabel")
    assert fm.evaluate(data=table.fillna(""), task="multilabel")["micro_precision"].value == 0.75


@pytest.mark.parametrize("spelling", ["A", " a"])
def test_an_ignored_cell_is_ignored_under_any_spelling_of_its_label(spelling):
    truth = pd.DataFrame({"a": [-1, 1, 0], "b": [1, 0, 0]})
    report = fm.evaluate(truth, [[spelling, "b"], [spelling], [spelling]], ignore=-1)
    assert [report[f"micro_{count}"].value for count in ("tp", "fp", "fn")] == [2, 1, 0]
