"""Under any options, a filled sheet gives the weighted figures of its rows, or advice that leads to them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import f1_score, roc_auc_score

import fmeasure as fm

RANDOM = np.random.default_rng(0)
CHANCE = RANDOM.beta(1, 2, 1000)
TRUE = RANDOM.random(1000) < CHANCE
TRUTH, ANSWER = (np.where(flag, "bad", "ok") for flag in (TRUE, CHANCE >= 0.5))
CONFIDENCE = np.maximum(CHANCE, 1 - CHANCE)


def filled(columns, truth=TRUTH, **options):
    chosen = fm.sample(data=pd.DataFrame({"id": range(1000), **columns}), n=200, **options)
    return chosen.to_frame("pandas").assign(label=[truth[row] for row in chosen.rows])


def f1_of(sheet, threshold=0.5, positive=True):
    rows, weight = sheet.id, sheet.audit_weight
    return pytest.approx(
        f1_score(TRUE[rows], CHANCE[rows] >= threshold, pos_label=positive, sample_weight=weight)
    )


def auc_of(sheet):
    return pytest.approx(roc_auc_score(TRUE[sheet.id], CHANCE[sheet.id], sample_weight=sheet.audit_weight))


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_confidences_are_converted_once(threshold):
    options = {"pos_label": "bad", "scores": "confidence", "threshold": threshold}
    sheet = filled({"pred": ANSWER, "score": CONFIDENCE}, **options)
    with pytest.raises(fm.InputError, match=r'second time.\nPass scores="positive"'):
        fm.evaluate(data=sheet, **options)
    report = fm.evaluate(data=sheet, **options | {"scores": "positive"})
    assert (report["f1"].value, report["roc_auc"].value) == (f1_of(sheet, threshold or 0.5), auc_of(sheet))


def test_confidences_that_the_sheet_only_copied_are_for_its_positive_class():
    columns = {"y_pred": "answer", "y_score": "sure", "scores": "confidence"}
    sheet = filled({"answer": ANSWER, "sure": CONFIDENCE}, pos_label="bad", **columns)
    assert fm.evaluate(data=sheet, **columns)["roc_auc"].value == auc_of(sheet)


@pytest.mark.parametrize(
    "option", [{"rename": {"bad": "ok", "ok": "bad"}}, {"normalize": {"bad": "ok", "ok": "bad"}.get}]
)
def test_classes_are_renamed_once(option):
    sheet = filled({"pred": np.where(CHANCE >= 0.5, "ok", "bad")}, pos_label="bad", **option)
    with pytest.raises(fm.InputError, match=r"second time.\nLeave it out, and write the truth"):
        fm.evaluate(data=sheet, **option)
    assert fm.evaluate(data=sheet)["f1"].value == f1_of(sheet)


def test_a_rename_that_is_harmless_twice_may_be_given_again():
    sheet = filled({"pred": ANSWER}, rename={"bad": 1, "ok": 0})
    assert fm.evaluate(data=sheet, rename={"bad": 1, "ok": 0})["f1"].value == f1_of(sheet)


def test_each_model_has_its_own_scale_on_a_sheet_of_logits():
    columns = {"score": logit(CHANCE), "new": CHANCE, "raw": logit(CHANCE)}
    sheet = filled(columns, pos_label="bad", logits=True, threshold=0.3)
    reports = [fm.evaluate(data=sheet, y_score=name) for name in columns]
    reports += fm.compare("label", y_score=list(columns), data=sheet).reports.values()
    assert [report["f1"].value for report in reports] == [f1_of(sheet, 0.3)] * 6


def test_the_score_of_a_sheet_is_not_read_for_another_class():
    sheet = filled({"score": CHANCE}, pos_label="bad")
    with pytest.raises(fm.InputError, match=r"read backwards.\n.* as in f1\[ok\]"):
        fm.evaluate(data=sheet, pos_label="ok")
    assert fm.evaluate(data=sheet)["f1[ok]"].value == f1_of(sheet, positive=False)
    both = filled({"pred": ANSWER, "score": CHANCE}, pos_label="bad")
    report = fm.evaluate(data=both, pos_label="ok")
    assert report["f1"].value == f1_of(both, positive=False)
    with pytest.raises(fm.InputError, match="read backwards"):
        report["roc_auc"]


@pytest.mark.parametrize("task", ["labels", "multilabel"])
def test_the_threshold_also_applies_to_several_score_columns(task):
    options = {"y_score": ["p_ok", "p_bad"], "task": task}
    truth = TRUTH if task == "labels" else [json.dumps([own]) for own in TRUTH.tolist()]
    positive = "bad" if task == "labels" else None
    sheet = filled({"p_ok": 1 - CHANCE, "p_bad": CHANCE}, truth, pos_label=positive, threshold=0.3, **options)
    assert fm.evaluate(data=sheet, **options)["f1[bad]"].value == f1_of(sheet, 0.3)


@pytest.mark.parametrize("logits", [False, True])
def test_an_accumulator_keeps_the_scores_for_the_threshold_of_the_sheet(logits):
    sheet = filled(
        {"score": logit(CHANCE) if logits else CHANCE}, pos_label="bad", threshold=0.3, logits=logits
    )
    with pytest.raises(fm.InputError, match="Leave out keep_scores=False"):
        fm.Accumulator(keep_scores=False).update(data=sheet)
    total = fm.Accumulator()
    for start in (0, 100):
        total.update(data=sheet[start : start + 100])
    assert total.report()["f1"].value == f1_of(sheet, 0.3)


def test_unnamed_multilabel_scores_beside_labels_in_another_order():
    scores, options = np.column_stack([CHANCE, 1 - CHANCE]), {"task": "multilabel", "labels": [1, 0]}
    with pytest.raises(fm.InputError, match="Name each column after its label, as in p_1"):
        fm.sample(y_score=scores, n=200, **options)
    truth = [json.dumps([int(own)]) for own in TRUE]
    sheet = filled({"p_1": CHANCE, "p_0": 1 - CHANCE}, truth, y_score=["p_1", "p_0"], **options)
    assert fm.evaluate(data=sheet, **options)["f1[1]"].value == f1_of(sheet)
