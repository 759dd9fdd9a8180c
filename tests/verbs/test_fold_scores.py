"""Each fold of a cross-validation is scored by another model, which may have its own scale."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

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


def test_average_precision_pools_only_probabilities():
    with pytest.raises(fm.InputError, match="Pass probabilities"):
        fm.evaluate(TRUTH, y_score=RESCALED, fold=FOLD)["average_precision"]
    report = fm.evaluate(TRUTH, y_score=1 / (1 + np.exp(-SCORES)), fold=FOLD)
    assert report["average_precision"].value == pytest.approx(average_precision_score(TRUTH, SCORES))


def test_leave_one_out_has_no_roc_auc():
    report = fm.evaluate(TRUTH, y_score=1 / (1 + np.exp(-SCORES)), fold=ROW)
    assert "roc_auc" not in report.measures
    with pytest.raises(fm.InputError, match="leave out fold"):
        report["roc_auc"]
    assert fm.evaluate(TRUTH, y_score=SCORES)["roc_auc"].value == pytest.approx(roc_auc_score(TRUTH, SCORES))
