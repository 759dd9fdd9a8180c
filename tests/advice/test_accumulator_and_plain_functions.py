"""The advice of the accumulator and of the plain functions, followed to the right value."""

import pickle
from enum import Enum
from math import log

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fmeasure as fm
from fmeasure.accumulator import state
from fmeasure.integrations.transformers import compute_metrics

TRUE, PRED = [0, 1, 2, 2, 1, 0], [0, 2, 2, 1, 1, 0]
WORDS, ANSWERS = ["ok", "fraud", "fraud", "ok"], ["ok", "fraud", "ok", "ok"]
BINARY, CHANCE = [0, 1, 1, 0], np.array([0.1, 0.8, 0.3, 0.4])
MATRIX = np.array([[6, 3, 1], [2, 3, 5], [1, 2, 7], [3, 4, 3], [1, 8, 1], [3, 5, 2]]) / 10
TWO = np.stack([1 - CHANCE, CHANCE], axis=1)
FLAGS, OTHER_FLAGS = np.array([[1, 0], [1, 1], [0, 1]]), np.array([[1, 1], [1, 0], [0, 1]])
LOGITS = np.array([-2.0, 3.0, -0.5, 1.0])

# A function, its data, its keywords, the advice that they draw, and the change that follows it.
KEYWORD_ADVICE = [
    *(
        (
            "f1_score",
            data,
            {},
            'average="macro", "micro" or "weighted", or average=None',
            {"average": average},
        )
        for average in ("macro", "micro", "weighted", None)
        for data in ((TRUE, PRED), (FLAGS, OTHER_FLAGS))
    ),
    ("f1_score", (TRUE, PRED), {"average": "mean"}, 'Choose one of .*"macro"', {"average": "macro"}),
    ("f1_score", (BINARY, BINARY), {"zero_division": 2}, '"warn", 0, 1 and nan', {"zero_division": 1}),
    ("recall_score", (WORDS, ANSWERS), {}, "with pos_label=", {"pos_label": "fraud"}),
    ("recall_score", (WORDS, ANSWERS), {"pos_label": "fruad"}, 'mean "fraud"', {"pos_label": "fraud"}),
    ("f1_score", (TRUE, PRED), {"labels": [], "average": "macro"}, "leave it out", {"labels": None}),
    (
        "multilabel_confusion_matrix",
        (TRUE, PRED),
        {"samplewise": True},
        "Leave it out",
        {"samplewise": False},
    ),
    ("confusion_matrix", ([*range(10_001)], [0] * 10_001), {}, "with labels=", {"labels": [0, 1]}),
    ("average_precision_score", (WORDS, CHANCE), {}, "with pos_label=", {"pos_label": "fraud"}),
    ("roc_curve", (TRUE, MATRIX[:, 2]), {}, "with pos_label=", {"pos_label": 2}),
    ("roc_auc_score", (TRUE, MATRIX), {}, 'multi_class="ovr" or "ovo"', {"multi_class": "ovr"}),
    ("roc_auc_score", (TRUE, MATRIX), {}, 'multi_class="ovr" or "ovo"', {"multi_class": "ovo"}),
    ("roc_auc_score", (TRUE, MATRIX), {"multi_class": "ovo", "average": None}, "macro", {"average": "macro"}),
    ("roc_auc_score", (BINARY, CHANCE), {"max_fpr": 50}, "at most 1", {"max_fpr": 0.5}),
    ("brier_score_loss", (BINARY, CHANCE), {"scale_by_half": "no"}, "False", {"scale_by_half": False}),
    ("log_loss", (BINARY, MATRIX[:4]), {}, "name them all with labels=", {"labels": [0, 1, 2]}),
    ("log_loss", (TRUE, MATRIX), {"labels": [0, 1]}, "Name every class", {"labels": [0, 1, 2]}),
    ("log_loss", (TRUE, MATRIX), {"labels": [0, 1, 1]}, "Name each once", {"labels": [0, 1, 2]}),
]


def refused(advice, function, *arguments, error=fm.InputError, **keywords):
    with pytest.raises(error, match=advice):
        function(*arguments, **keywords)


@pytest.mark.parametrize(("name", "data", "keywords", "advice", "change"), KEYWORD_ADVICE)
def test_an_advised_keyword_gives_the_value_of_scikit_learn(name, data, keywords, advice, change):
    refused(advice, getattr(fm, name), *data, **keywords)
    ours, theirs = (getattr(library, name)(*data, **keywords | change) for library in (fm, metrics))
    np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize(
    ("name", "wrong", "keywords", "advice", "right"),
    [
        ("roc_auc_score", (BINARY, TWO), {}, r"y_score\[:, 1\]", (BINARY, TWO[:, 1])),
        ("roc_curve", (BINARY, TWO), {}, r"y_score\[:, 1\]", (BINARY, TWO[:, 1])),
        ("brier_score_loss", (WORDS, TWO), {"pos_label": "fraud"}, r"y_proba\[:, 1\]", (WORDS, TWO[:, 1])),
        ("log_loss", (TRUE, MATRIX[:, 0]), {}, "a score column for each class", (TRUE, MATRIX)),
        ("log_loss", (BINARY, LOGITS), {}, "sigmoid or softmax", (BINARY, 1 / (1 + np.exp(-LOGITS)))),
        ("matthews_corrcoef", (np.eye(3)[TRUE], np.eye(3)[PRED]), {}, "take their argmax", (TRUE, PRED)),
    ],
)
def test_advised_data_gives_the_value_of_scikit_learn(name, wrong, keywords, advice, right):
    refused(advice, getattr(fm, name), *wrong, **keywords)
    np.testing.assert_allclose(
        getattr(fm, name)(*right, **keywords), getattr(metrics, name)(*right, **keywords)
    )


def test_score_columns_are_named_after_their_classes():
    truth, frame = ["abc"[label] for label in TRUE], pd.DataFrame(MATRIX[:, ::-1], columns=["c", "x", "a"])
    refused("Name each column after its class", fm.log_loss, truth, frame)
    for names in (["c", "b", "a"], ["p_c", "p_b", "p_a"]):
        assert fm.log_loss(truth, frame.set_axis(names, axis=1)) == pytest.approx(
            metrics.log_loss(TRUE, MATRIX)
        )


def test_another_function_is_advised():
    refused("Use accuracy_score", fm.f1_score, TRUE, PRED, average="samples")
    assert fm.accuracy_score(TRUE, PRED) == 4 / 6
    refused("Use multilabel_confusion_matrix", fm.confusion_matrix, FLAGS, OTHER_FLAGS)
    assert fm.multilabel_confusion_matrix(FLAGS, OTHER_FLAGS).tolist() == [[[1, 0], [0, 2]], [[0, 1], [1, 1]]]
    refused("evaluate has macro_brier and macro_log_loss", fm.log_loss, FLAGS, np.full((3, 2), 0.5))
    report = fm.evaluate(FLAGS, y_score=np.full((3, 2), 0.5))
    assert (report["macro_brier"].value, report["macro_log_loss"].value) == pytest.approx((0.25, log(2)))


@pytest.mark.parametrize(("missing", "recall"), [("miss", 1 / 3), ("drop", 1 / 2)])
def test_evaluate_takes_missing_predictions(missing, recall):
    refused(f'missing="{missing}"', fm.recall_score, [1, 1, 1, 0], [1, None, 0, 0])
    assert fm.evaluate([1, 1, 1, 0], [1, None, 0, 0], missing=missing)["recall"].value == pytest.approx(
        recall
    )


def test_the_advice_of_warnings():
    with pytest.warns(fm.UndefinedMeasureWarning, match="Pass zero_division="):
        fm.precision_score([1, 0], [0, 0])
    assert fm.precision_score([1, 0], [0, 0], zero_division=1) == 1
    with pytest.warns(UserWarning, match="To score one class, pass labels="):
        fm.recall_score(TRUE, PRED, average="macro", pos_label=2)
    assert fm.recall_score(TRUE, PRED, average="macro", labels=[2]) == 0.5


def test_a_share_is_passed_for_a_percentage():
    refused("For 90%, pass 0.9", fm.f_measure, 90, 0.6)
    assert fm.f_measure(0.9, 0.6) == pytest.approx(2 / (1 / 0.9 + 1 / 0.6))


def test_the_rows_of_a_classification_report_are_named():
    named = {"target_names": ["one", "two"], "output_dict": True}
    refused("with labels=", fm.classification_report, TRUE, PRED, **named)
    assert fm.classification_report(TRUE, PRED, labels=[1, 2], **named)["two"]["recall"] == 0.5
    truth, answers = ["accuracy", "accuracy", "speed"], ["accuracy", "speed", "speed"]
    refused(
        "target_names=, or use fmeasure.evaluate", fm.classification_report, truth, answers, output_dict=True
    )
    assert fm.classification_report(truth, answers, **named)["one"]["recall"] == 0.5
    assert fm.evaluate(truth, answers)["recall[accuracy]"].value == 0.5


def updated(total, *arguments, **keywords):
    total.update(*arguments, **keywords)
    return total


@pytest.mark.parametrize(("setting", "precision"), [({"threshold": 2}, 1), ({"logits": True}, 0.5)])
def test_decisions_need_a_threshold_or_logits(setting, precision):
    refused("a threshold=, or logits=True", fm.Accumulator(keep_scores=False).update, BINARY, y_score=LOGITS)
    total = updated(fm.Accumulator(keep_scores=False, **setting), BINARY, y_score=LOGITS)
    assert total.report()["precision"].value == precision


def test_areas_need_the_scores():
    report = updated(fm.Accumulator(keep_scores=False), BINARY, y_score=CHANCE).report()
    refused("leave out keep_scores=False", report.__getitem__, "roc_auc")
    assert updated(fm.Accumulator(), BINARY, y_score=CHANCE).report()["roc_auc"].value == 0.75


def test_too_many_scores_are_not_kept(monkeypatch):
    monkeypatch.setattr(state, "MAX_KEPT_SCORES", 10)
    refused("keep_scores=False", fm.Accumulator().update, TRUE, y_score=MATRIX)
    assert updated(fm.Accumulator(keep_scores=False), TRUE, y_score=MATRIX).report()["accuracy"].value == 0.5


def test_the_task_is_named_for_lists_of_one_label():
    refused(
        r"Accumulator\(task=", updated(fm.Accumulator(), [["a"]], [["a"]]).update, [["a", "b"]], [["b", "c"]]
    )
    total = updated(updated(fm.Accumulator(task="multilabel"), [["a"]], [["a"]]), [["a", "b"]], [["b", "c"]])
    assert total.report()["micro_recall"].value == pytest.approx(2 / 3)


def test_columns_go_to_update_and_settings_to_the_accumulator():
    refused(r"Pass sample_weight to update\(\)", fm.Accumulator, sample_weight=[3, 1], error=TypeError)
    refused(r"settings to Accumulator\(", fm.Accumulator().update, [1], [1], pos_label=0, error=TypeError)
    total = updated(fm.Accumulator(pos_label=0), [0, 0], [0, 1], sample_weight=[3, 1])
    refused("Pass the same columns", total.update, [0, 1], [0, 1])
    assert updated(total, [0, 1], [0, 1], sample_weight=[1, 1]).report()["recall"].value == 0.8


def test_rows_that_are_already_counted_can_be_vouched_for():
    high = updated(fm.Accumulator(threshold=0.8), [0, 0, 1, 1] * 10, y_score=[0.6, 0.7, 0.7, 0.9] * 10)
    refused('scores="positive"', high.report)
    vouching = fm.Accumulator(threshold=0.8, scores="positive")
    assert (vouching + high).report()["recall"].value == (high + vouching).report()["recall"].value == 0.5
    refused('scores="positive"', high.report)
    one_hot = updated(fm.Accumulator(), np.eye(2), y_score=[[0.9, 0.8], [0.1, 0.2]])
    refused('task="multilabel"', one_hot.report)
    assert (fm.Accumulator(task="multilabel") + one_hot).report()["micro_recall"].value == 0.5


def test_a_report_needs_an_update():
    refused(r"Call update\(\) first", (total := fm.Accumulator()).report)
    assert updated(total, [1, 1], [1, 0]).report()["recall"].value == 0.5


def test_ids_name_rows_of_the_whole_data_set():
    total = updated(fm.Accumulator(), [1, 0], [1, 0], ids=[0, 1])
    refused("not a place in a batch", total.update, [0, 1], [0, 0], ids=[0, 1])
    refused("Give every row an id", total.update, [0, 1], [0, 0], ids=[2, None])
    assert updated(total, [0, 1], [0, 0], ids=[2, 3]).report()["recall"].value == 0.5


def test_what_cannot_be_saved_is_converted_or_pickled(tmp_path):
    colours = list(Enum("Colour", "RED BLUE"))
    moments = [pd.Timestamp(1), pd.Timestamp(2)]
    for groups, advice in ((colours, "Convert it"), (moments, "pass it as text")):
        refused(advice, updated(fm.Accumulator(), [1, 1], [1, 0], by=groups).save, tmp_path / "saved")
        updated(fm.Accumulator(), [1, 1], [1, 0], by=list(map(str, groups))).save(tmp_path / "saved")
        assert fm.Accumulator.load(tmp_path / "saved").report().groups[str(groups[0])]["recall"].value == 1
    total = updated(fm.Accumulator(task=fm.Sets(normalize=str.upper)), [["a", "b"]], [["A"]])
    refused("use pickle", total.save, tmp_path / "saved")
    assert pickle.loads(pickle.dumps(total)).report()["recall"].value == 0.5


def test_the_advice_to_a_trainer():
    names, prediction = ["a", "b", "c"], (MATRIX, np.array(TRUE))
    refused("pass exclude=", compute_metrics, id2label=names, labels=["b", "c"])
    refused("each id from 0 up", compute_metrics, id2label={1: "a", 2: "b", 3: "c"})
    refused("id2label of this model", compute_metrics(id2label=names[:2]), prediction)
    refused("label_names=", compute_metrics(id2label=names), (MATRIX, (np.array(TRUE), np.array(PRED))))
    expected = metrics.recall_score(TRUE, MATRIX.argmax(axis=1), labels=[1, 2], average="macro")
    assert compute_metrics(id2label=names, exclude="a")(prediction)["macro_recall"] == expected
