"""Each fold of a cross-validation is scored by another model, which may have its own scale."""

from functools import partial

import numpy as np
import pytest
from sklearn.metrics import auc, average_precision_score, roc_auc_score

import fmeasure as fm

ROW = np.arange(400)
FOLD, TRUTH = ROW % 5, 1 * (np.random.default_rng(0).random(400) < 0.3)
SCORES = TRUTH + np.random.default_rng(1).normal(size=400)
RESCALED = SCORES * (1 + FOLD) + 3 * FOLD


def mean_over_folds(truth, scores, weight, rows):
    folds = [own for own in (rows & (fold == FOLD) for fold in range(5)) if truth[own].any()]
    return np.mean([roc_auc_score(truth[own], scores[own], sample_weight=weight[own]) for own in folds])


def test_roc_auc_and_its_interval_do_not_depend_on_the_scales():
    weight, group = 1.0 + ROW % 3, ROW % 2
    design = {"fold": FOLD, "sample_weight": weight, "by": group, "cluster": ROW % 100}
    plain, rescaled = (fm.evaluate(TRUTH, y_score=scores, **design) for scores in (SCORES, RESCALED))
    assert rescaled["roc_auc"].to_dict() == pytest.approx(plain["roc_auc"].to_dict())
    for report, rows in ((rescaled, ROW >= 0), (rescaled.groups[1], group == 1)):
        found = report["roc_auc"]
        assert found.low < found.value < found.high
        assert found.value == pytest.approx(mean_over_folds(TRUTH, SCORES, weight, rows))
    assert all("roc_auc" in text for text in (str(rescaled), rescaled.to_json(), rescaled.to_html()))


def test_a_class_that_some_folds_lack_counts_in_full():
    truth = np.where(ROW < 2, 2, TRUTH)
    scores = np.random.default_rng(2).normal(size=(400, 3)) + np.eye(3)[TRUTH]
    each = [mean_over_folds(truth == c, scores[:, c], np.ones(400), ROW >= 0) for c in range(3)]
    assert fm.evaluate(truth, y_score=scores, fold=FOLD)["macro_roc_auc"].value == pytest.approx(
        np.mean(each)
    )


@pytest.mark.parametrize("scores", [RESCALED, 1 / (1 + np.exp(-RESCALED / 9)), RESCALED.round()])
def test_areas_and_curves_are_the_means_of_those_of_the_folds(scores):
    weight = 1.0 + ROW % 3
    report = fm.evaluate(TRUTH, y_score=scores, fold=FOLD, sample_weight=weight)
    folds = [(TRUTH[k == FOLD], scores[k == FOLD], weight[k == FOLD]) for k in range(5)]
    precision, area, partial_area = (
        np.mean([peer(y, s, sample_weight=w) for y, s, w in folds])
        for peer in (average_precision_score, roc_auc_score, partial(roc_auc_score, max_fpr=0.2))
    )
    pr, roc = report.pr_curve(), report.roc_curve()
    assert report["average_precision"].value == pytest.approx(precision)
    assert report["roc_auc@0.2"].value == pytest.approx(partial_area)
    assert np.diff(pr.recall, prepend=0) @ pr.precision == pytest.approx(precision)
    assert auc(roc.fpr, roc.recall) == pytest.approx(area)
    assert (roc.fpr[0], roc.recall[0], roc.fpr[-1], roc.recall[-1]) == (0, 0, 1, 1)
    assert "ROC, mean of the folds" in report.to_html()


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_an_average_over_classes_is_the_mean_of_unequal_folds(average):
    truth, fold = np.random.default_rng(3).integers(3, size=400), np.minimum(ROW // 50, 2)
    flags = np.eye(3, dtype=bool)[truth]
    scores = (np.random.default_rng(4).normal(size=(400, 3)) + flags * [0, 1, 2]) * (1 + fold[:, None])
    report = fm.evaluate(truth, y_score=scores, fold=fold)
    for name, peer in (("roc_auc", roc_auc_score), ("average_precision", average_precision_score)):
        each = [peer(flags[fold == k], scores[fold == k], average=average) for k in range(3)]
        assert report[f"{average}_{name}"].value == pytest.approx(np.mean(each))


def test_scored_spans_are_ranked_within_their_fold():
    gold = [[{"start": 0, "end": 2, "label": "A"}]] * 400
    proposed = [
        [{"start": 0, "end": 3 - int(right), "label": "A", "score": score}]
        for right, score in zip(TRUTH, RESCALED, strict=True)
    ]
    # The true spans that were never proposed have a precision of 0.
    each = [
        average_precision_score(TRUTH[k == FOLD], SCORES[k == FOLD]) * TRUTH[k::5].mean() for k in range(5)
    ]
    report = fm.evaluate(gold, proposed, task="spans", fold=FOLD, threshold=0.0)
    found, curve = report["average_precision"], report.pr_curve()
    assert found.low < found.value == pytest.approx(np.mean(each))
    assert np.diff(curve.recall, prepend=0) @ curve.precision == pytest.approx(np.mean(each))
    lacking = [spans if fold else [] for spans, fold in zip(gold, FOLD, strict=True)]
    with pytest.raises(fm.InputError, match="one fold has no true"):
        fm.evaluate(lacking, proposed, task="spans", fold=FOLD, threshold=0.0)["average_precision"]


def test_leave_one_out_has_no_areas():
    report = fm.evaluate(TRUTH, y_score=1 / (1 + np.exp(-SCORES)), fold=ROW)
    assert "roc_auc" not in report.measures
    assert "mean of the folds" not in report.to_html()
    for ask in (lambda: report["roc_auc"], lambda: report["average_precision"], report.pr_curve):
        with pytest.raises(fm.InputError, match="leave out fold"):
            ask()
    assert fm.evaluate(TRUTH, y_score=SCORES)["roc_auc"].value == pytest.approx(roc_auc_score(TRUTH, SCORES))


def test_the_curve_of_one_run_of_scored_spans_does_not_pass_for_that_of_all():
    gold = [[{"start": 0, "end": 2, "label": "A"}]] * 9
    runs = [[[{"start": 0, "end": end, "label": "A", "score": 0.8}]] * 9 for end in (2, 3)]
    report = fm.evaluate(gold, fm.Runs(runs), task="spans")
    assert report["average_precision"].value == 0.5
    assert "average_precision" in report.to_html()
    with pytest.raises(fm.InputError, match=r"report\.runs"):
        report.pr_curve()
    assert [run.pr_curve().recall[-1] for run in report.runs.values()] == [1, 0]


@pytest.mark.parametrize("alone", [0, 1])
def test_a_group_has_no_area_that_leaves_out_some_of_its_folds(alone):
    """The group has both classes in one fold only, and its rows in the others are all ranked wrongly."""
    member = (ROW < 200) & ((alone == TRUTH) | (FOLD == 0))
    scores = np.where(member & (FOLD > 0), 9 - 18 * alone, SCORES + 3 * TRUTH)
    report = fm.evaluate(TRUTH, y_score=scores, fold=FOLD, by=member)
    for measure in ("roc_auc", "average_precision"):
        assert np.isnan(report.groups[True][measure].value)
        assert [finding.by for finding in fm.check(report, f"{measure} >= 0.3").failures] == [{"group": True}]
    expected = mean_over_folds(TRUTH, scores, np.ones(400), ~member)
    assert report.groups[False]["roc_auc"].value == pytest.approx(expected)
    assert "undefined in 1 group, where some fold has no positives or no negatives" in " ".join(report.notes)
    with pytest.raises(fm.InputError, match="one fold has rows that all have the same truth"):
        fm.evaluate(TRUTH[member], y_score=scores[member], fold=FOLD[member])["roc_auc"]


def test_ranking_within_folds_is_no_gain_over_a_baseline_that_pooled_them(tmp_path):
    def gate(rows=slice(None), **design):
        fm.evaluate(TRUTH[rows], y_score=RESCALED[rows], **design).save(tmp_path / "old.json")
        new = fm.evaluate(TRUTH, y_score=RESCALED, fold=FOLD)
        return fm.compare({"old": fm.Report.load(tmp_path / "old.json"), "new": new}, measure="roc_auc")

    with pytest.raises(fm.InputError, match="only one ranks the scores within folds"):
        gate()
    assert gate(fold=FOLD)["new"].difference.value == 0
    one_model = roc_auc_score(TRUTH[FOLD == 0], SCORES[FOLD == 0])
    recipe = mean_over_folds(TRUTH, SCORES, np.ones(400), ROW >= 0)
    assert gate(FOLD == 0)["new"].difference.value == pytest.approx(recipe - one_model)
