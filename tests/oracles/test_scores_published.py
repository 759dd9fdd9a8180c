import pandas as pd
import pytest

import fmeasure as fm
from fmeasure.sklearn_api.score_measures import brier_score_loss, log_loss

AREAS = {"average_precision": fm.average_precision_score, "roc_auc": fm.roc_auc_score}
HPC_CLASSES = ["VF", "F", "M", "L"]


@pytest.fixture
def table(reference_data):
    return lambda path: pd.read_csv(reference_data / path)


@pytest.mark.parametrize("weighted", ["", "/sample_weight"])
@pytest.mark.parametrize("name", AREAS)
def test_yardstick_areas(table, published, name, weighted):
    figures, rows = published("yardstick"), table("yardstick/two_class_example.csv")
    keywords = {"pos_label": "Class1", "sample_weight": rows.weight if weighted else None}
    expected = figures[f"two_class_example/{name}/binary{weighted}"]
    assert AREAS[name](rows.truth, rows.Class1, **keywords) == expected
    for scores in (rows.Class1, rows[["Class2", "Class1"]]):
        assert fm.evaluate(rows.truth, y_score=scores, **keywords)[name].value == expected

    rows = table("yardstick/hpc_cv.csv")
    keywords = {"sample_weight": rows.weight if weighted else None}
    report = fm.evaluate(rows.obs, y_score=rows[HPC_CLASSES], **keywords)
    keywords |= {"multi_class": "ovr"} if name == "roc_auc" else {}
    for average in ("macro", "weighted"):
        expected = figures[f"hpc_cv/{name}/{average}{weighted}"]
        assert AREAS[name](rows.obs, rows[HPC_CLASSES], average=average, **keywords) == expected
        assert report[f"{average}_{name}"].value == expected


def test_yardstick_hand_till(table, published):
    figures, rows = published("yardstick"), table("yardstick/hpc_cv.csv")
    matrix, expected = rows[HPC_CLASSES].to_numpy(), figures["hpc_cv/roc_auc/hand_till"]
    assert fm.roc_auc_score(rows.obs, matrix, multi_class="ovo", labels=HPC_CLASSES) == expected
    report = fm.evaluate(rows.obs, y_score=rows[HPC_CLASSES], by=rows.Resample)
    assert report["roc_auc_ovo"].value == expected
    for fold in rows.Resample.unique():
        assert report.groups[fold]["roc_auc_ovo"].value == figures[f"hpc_cv/roc_auc/hand_till/{fold}"]


def test_yardstick_brier(table, published):
    figures, rows = published("yardstick"), table("yardstick/two_class_example.csv")
    assert brier_score_loss(rows.truth, rows.Class1, pos_label="Class1") == figures["two_class_example/brier"]
    report = fm.evaluate(rows.truth, y_score=rows[["Class1", "Class2"]])
    assert report["brier"].value == figures["two_class_example/brier"]
    rows, halved = table("yardstick/hpc_cv.csv"), figures["hpc_cv/brier (multiclass, halved)"]
    assert brier_score_loss(rows.obs, rows[HPC_CLASSES], scale_by_half=True) == halved
    assert fm.evaluate(rows.obs, y_score=rows[HPC_CLASSES])["brier"].value / 2 == halved


@pytest.mark.parametrize(
    ("figure", "marker", "max_fpr"),
    [
        ("auc/wfns", "wfns", 1),
        ("auc/ndka", "ndka", 1),
        ("auc/s100b", "s100b", 1),
        ("partial_auc_mcclish/wfns/max_fpr=0.1", "wfns", 0.1),
    ],
)
def test_proc(table, published, figure, marker, max_fpr):
    expected, rows = published("proc_asah")[figure], table("proc_asah/asah.csv")
    assert fm.roc_auc_score(rows.outcome, rows[marker], pos_label="Poor", max_fpr=max_fpr) == expected
    report = fm.evaluate(rows.outcome, y_score=rows[marker], pos_label="Poor")
    assert report[f"roc_auc@{max_fpr}"].value == expected


@pytest.mark.parametrize(("name", "function"), [*AREAS.items(), ("log_loss", log_loss)])
def test_scores_only(table, published, name, function):
    rows = table("messy_scores_only/predictions_validation.csv")
    expected = published("messy_scores_only")[name]
    assert function(rows.target, rows.prediction) == expected
    assert fm.evaluate(rows.target, y_score=rows.prediction)[name].value == expected


def test_ecg(table, published):
    truth, scores = table("ecg_multilabel/gold_standard.csv"), table("ecg_multilabel/dnn_scores.csv")
    expected = published("ecg_multilabel")["DNN/average_precision/macro"]
    for columns in (scores, scores[scores.columns[::-1]]):
        assert fm.average_precision_score(truth, columns) == expected
        assert fm.evaluate(truth, y_score=columns)["macro_average_precision"].value == expected
