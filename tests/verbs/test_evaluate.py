import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn import metrics

import fmeasure as fm


def multilabel(*columns, **options):
    return fm.evaluate(*columns, task="multilabel", **options)


def refused(*words):
    return pytest.raises(fm.InputError, match="(?s)" + "".join(f"(?=.*{re.escape(word)})" for word in words))


def test_f_is_zero_not_undefined_without_a_hit():
    report = fm.evaluate([0, 1, 0, 1, 1, 0], [0] * 6)
    assert (report["precision"].value, report["f1"].value) == (0, 0)
    assert any("Never predicted" in note for note in report.notes)


def test_nothing_to_score_is_nan_and_left_out_of_averages():
    assert np.isnan(fm.evaluate([0] * 4, [0] * 4)["f1"].value)
    report = fm.evaluate([0, 0, 3, 3, 3], [0, 0, 3, 3, 3], labels=[0, 1, 2, 3])
    assert report["macro_f1"].value == 1
    assert any("Nothing to score" in note and "1, 2" in note for note in report.notes)


def test_the_two_macro_f1s_have_two_names():
    report = fm.evaluate(list("aaaab"), list("abbbb"))
    assert report["macro_f1"].value == pytest.approx(0.4)
    assert report["f1_of_macro"].value == pytest.approx(0.625)


def test_an_answer_outside_the_labels_is_a_miss():
    answers = ["bug", "bug", "Bug.", "ask", "ask", "not sure"]
    report = fm.evaluate(["bug"] * 3 + ["ask"] * 3, answers, labels=["ask", "bug"])
    assert report["macro_f1"].value == pytest.approx(0.8)
    assert report.classes == ("ask", "bug")
    assert any("66.7%" in note and '"not sure"' in note for note in report.notes)


def test_prose_among_numbered_labels_is_a_miss_but_a_quoted_number_is_refused():
    assert fm.evaluate([1, 2], [1, "no idea"], labels=[1, 2])["accuracy"].value == 0.5
    with refused("int", "str"):
        fm.evaluate([1, 2], [1, "2"], labels=[1, 2])


def test_labels_choose_the_classes_of_an_average():
    truth, predicted = [0, 1, 2, 2, 1, 0], [0, 2, 2, 1, 1, 1]
    report = fm.evaluate(truth, predicted, labels=[2, 1])
    for average in ("macro", "micro", "weighted"):
        expected = metrics.f1_score(truth, predicted, labels=[2, 1], average=average)
        assert report[f"{average}_f1"].value == pytest.approx(expected)


@pytest.mark.parametrize("absent", [None, float("nan"), pd.NA])
def test_a_missing_prediction(absent):
    columns = ["cat", "dog", "dog", "cat"], ["cat", absent, "dog", "cat"]
    with refused("row 1", "y_pred", "missing"):
        fm.evaluate(*columns)
    assert fm.evaluate(*columns, missing="miss")["macro_f1"].value == pytest.approx(5 / 6)
    dropped = fm.evaluate(*columns, missing="drop")
    assert (dropped.rows, dropped["macro_f1"].value) == (3, 1)
    assert "Dropped for a missing value: 1 row." in dropped.notes


def test_a_missing_truth_cannot_be_a_miss():
    with refused("y_true", "row 0"):
        fm.evaluate([None, 1], [1, 1], missing="miss")


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "category", "object"])
def test_the_container_changes_nothing(dtype):
    truth, predicted = (pd.Series(column).astype(dtype) for column in ([1, 0, 1, 1, 0], [1, 1, 0, 1, 0]))
    assert fm.evaluate(truth, predicted)["f1"].value == pytest.approx(2 / 3)


def test_a_class_named_like_a_summary_row_keeps_its_row():
    report = fm.evaluate(["speed", "accuracy", "accuracy", "price"], ["speed", "accuracy", "price", "price"])
    assert report["f1[accuracy]"].value == pytest.approx(2 / 3)
    assert report["accuracy"].value == 0.75


def test_narrow_and_huge_labels(both_paths):
    truth, predicted = np.uint8([19, 18, 3, 19]), np.uint8([19, 18, 3, 18])
    assert fm.evaluate(truth, predicted)["macro_f1"].value == pytest.approx(7 / 9)
    assert fm.evaluate([10**12, 5], [10**12, 10**12])[f"f1[{10**12}]"].value == pytest.approx(2 / 3)
    assert fm.evaluate([-1, 1, 1], [1, 1, -1])["f1"].value == 0.5


def test_mcc_of_counts_whose_product_outgrows_64_bits():
    report = fm.evaluate([1, 0, 1, 0], [1, 1, 0, 0], count=[56000, 14000, 14000, 56000])
    assert report["mcc"].value == pytest.approx(0.6)
    assert report.rows == 140_000


def test_an_unanswered_row_is_one_more_predicted_class_for_mcc_and_kappa():
    report = fm.evaluate(list("aabbc"), ["a", None, "b", "a", "c"], missing="miss")
    assert report["mcc"].value == pytest.approx(metrics.matthews_corrcoef(list("aabbc"), list("azbac")))
    assert report["kappa"].value == pytest.approx(metrics.cohen_kappa_score(list("aabbc"), list("azbac")))


def test_letter_case():
    assert fm.evaluate(["spam", "ham"], ["SPAM", "HAM"])["f1[spam]"].value == 1
    columns = ["bug", "bug", "ask"], ["bug", "Bug", "ask"]
    for labels in (None, ["bug", "ask"]):
        with refused('"bug"', '"Bug"', "y_pred", "case="):
            fm.evaluate(*columns, labels=labels)
    assert fm.evaluate(*columns, case="fold")["macro_f1"].value == 1
    assert fm.evaluate(*columns, case="keep").classes == ("Bug", "ask", "bug")


def test_letter_case_in_lists_of_labels():
    assert fm.evaluate([["a", "b"], ["b"]], [["A"], ["B"]])["micro_f1"].value == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("truth", "predicted", "options", "words"),
    [
        ([], [], {}, ["nothing to score"]),
        ([0, 1], [0, 1], {"sample_weight": [0, 0]}, ["nothing to score"]),
        ([None], [1], {"missing": "drop"}, ["nothing to score", "dropped"]),
        ([0] * 10, [0], {}, ["10", "1"]),
        ([1, 0], ["1", "0"], {}, ["int", "str"]),
        ([1, 0], [0.9, 0.2], {}, ["y_score"]),
        ([0, 1], [0, 1], {"sample_weight": [1, -1]}, ["row 1"]),
        ([0, 1], [0, 1], {"level": 95}, ["95"]),
        ([0, 1], [0, 1], {"missing": "skip"}, ["skip", "drop"]),
        ([0, 1], [0, 1], {"threshold": 0.3}, ["y_score"]),
        ([0, 1], [0, 1], {"cluster": ["a", None]}, ["cluster", "row 1"]),
        (["fraud", "ok"], ["ok", "ok"], {"pos_label": "fruad"}, ["fraud", "ok"]),
        (["a", "b"], ["a", "b"], {"exclude": ["c"]}, ["exclude", '"a", "b"']),
        (["a", "b"], ["a", "b"], {"labels": ["x", "y"]}, ['"x"', '"a"']),
        (["a", "b"], ["a", "b"], {"labels": ["a", "a"]}, ["twice"]),
        ([["B-PER", "O"]], [["O", "O"]], {}, ["entities"]),
        ([[(0, 1, "PER")]], [[]], {}, ["spans"]),
        ({"q": {"d": 1}}, {"q": ["d"]}, {}, ["retrieval"]),
        ([0, 1] * 150, list(range(300)), {}, ["prediction", "ids"]),
        ([f"r{row}" for row in range(300)], ["a", "b"] * 150, {}, ["truth", "ids"]),
        ([0, 1], [0, 1], {"task": "ner"}, ["entities"]),
    ],
)
def test_bad_input_is_refused(truth, predicted, options, words):
    with refused(*words):
        fm.evaluate(truth, predicted, **options)


@pytest.mark.parametrize(
    ("truth", "options", "measure", "words"),
    [
        ([1, 2], {}, "f1", ["1, 2", "pos_label"]),
        ([0, 1, 2], {}, "f1", ["macro_f1", "micro_f1", "weighted_f1"]),
        ([0, 1, 2], {"pos_label": 1}, "recall", ["0, 1, 2"]),
        ([[0, 1], [1, 1]], {}, "f1", ["macro_f1"]),
        (["urgent", "other"], {}, "recall[urgnet]", ['Did you mean "urgent"']),
        ([0, 1], {}, "f1_macro", ['Did you mean "macro_f1"']),
        ([0, 1], {}, "roc_auc", ["y_score"]),
        ([0, 1], {}, "ndcg@10", ["retrieval"]),
        ([0, 1], {}, "cost", ["Cost"]),
        ([0, 1], {}, "samples_f1", ["accuracy"]),
    ],
)
def test_a_measure_without_a_meaning_is_refused(truth, options, measure, words):
    report = fm.evaluate(truth, truth, **options)
    with refused(*words):
        report[measure]


def test_an_unknown_keyword_offers_the_nearest():
    with pytest.raises(TypeError, match="pos_label"):
        fm.evaluate([0], [0], poslabel=1)


def test_a_score_at_the_threshold_is_positive():
    assert fm.evaluate([1, 0], y_score=[0.5, 0.49])["f1"].value == 1
    assert fm.evaluate([1, 0], y_score=[3, 2], threshold=3)["f1"].value == 1


def test_other_scores_than_probabilities_are_only_ranked():
    report = fm.evaluate([0, 0, 1, 1], y_score=[21.0, 24.0, 30.0, 45.0])
    assert report["roc_auc"].value == 1
    with refused("threshold", "logits"):
        report["f1"]


def test_logits_are_declared():
    truth, logits = [1, 1, 0, 0], np.array([2.0, 0.3, 0.2, -1.0])
    report = fm.evaluate(truth, y_score=logits, logits=True, threshold=0.56)
    assert report["f1"].value == metrics.f1_score(truth, expit(logits) >= 0.56) == 1
    assert fm.evaluate(truth, y_score=[130, 90, 60, 45], logits=True, threshold=90)["f1"].value == 1


def test_scores_need_a_named_positive_class_only_for_what_reads_them():
    with refused("pos_label", '"fraud", "ok"'):
        fm.evaluate(["fraud", "ok"], y_score=[0.9, 0.1])
    report = fm.evaluate(["fraud", "ok"], ["fraud", "ok"], y_score=[0.9, 0.1])
    assert report["macro_f1"].value == 1
    with refused("pos_label"):
        report["roc_auc"]


SCORES = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6]])


@pytest.mark.parametrize(
    ("truth", "scores", "labels"),
    [
        (["z", "a", "m"], pd.DataFrame(SCORES, columns=["z", "a", "m"]), None),
        (["z", "a", "m"], pd.DataFrame(SCORES, columns=["z", "a", "m"]), ["a", "m", "z"]),
        (["cz", "ca", "cm"], pd.DataFrame(SCORES, columns=["prob_cz", "prob_ca", "prob_cm"]), None),
        ([2, 0, 1], pd.DataFrame(SCORES, columns=["P(2)", "P(0)", "P(1)"]), None),
        (["z", "a", "m"], SCORES, ["z", "a", "m"]),
        ([1, 2, 3], pd.DataFrame(SCORES), [1, 2, 3]),
        ([0, 1, 2], SCORES, None),
    ],
)
def test_score_columns_meet_their_classes(truth, scores, labels):
    assert fm.evaluate(truth, y_score=scores, labels=labels)["accuracy"].value == 1


@pytest.mark.parametrize(
    ("truth", "scores", "labels"),
    [
        (["z", "a", "m"], SCORES, None),
        ([1, 2, 3], SCORES, None),
        (["z", "a", "m"], pd.DataFrame(SCORES, columns=["z", "a", "x"]), ["a", "z", "m"]),
    ],
)
def test_score_columns_are_never_guessed(truth, scores, labels):
    with refused("cannot be matched"):
        fm.evaluate(truth, y_score=scores, labels=labels)


def test_multilabel_forms_agree():
    truth, predicted = (
        np.array([[1, 0, 1], [0, 0, 0], [0, 1, 1]]),
        np.array([[1, 1, 0], [0, 0, 0], [0, 1, 1]]),
    )
    lists = [[np.flatnonzero(row).tolist() for row in matrix] for matrix in (truth, predicted)]
    expected = metrics.f1_score(truth, predicted, average="macro")
    for columns in ((truth, predicted), (sparse.csr_array(truth), sparse.csr_array(predicted)), lists):
        report = fm.evaluate(*columns)
        assert report["macro_f1"].value == pytest.approx(expected)
        assert report["samples_f1"].value == pytest.approx((0.5 + 1) / 2)


def test_multilabel_scores_take_a_threshold_for_each_label():
    scores = pd.DataFrame({"b": [0.3, 0.1], "a": [0.6, 0.9]})
    truth = [{"b"}, {"a"}]
    assert multilabel(truth, y_score=scores, threshold={"a": 0.8, "b": 0.2})["micro_f1"].value == 1
    with refused('no value for "b"'):
        multilabel(truth, y_score=scores, threshold={"a": 0.8})


def test_cost_adds_misses_false_alarms_and_alerts():
    report = fm.evaluate(
        [1, 1, 0, 0], [1, 0, 1, 0], cost=fm.Cost(miss=[100, 30, 7, 7], false_alarm=2, alert=5)
    )
    assert report["cost"].value == 30 + 2 + 2 * 5
    assert report["mean_cost"].value == 42 / 4


def test_groups_of_several_columns_and_a_missing_group():
    by = {"country": ["BR", "BR", None, "DE"], "paid": [True, False, True, True]}
    report = fm.evaluate([1, 1, 1, 0], [1, 0, 1, 0], by=by)
    assert list(report.groups) == [("BR", False), ("BR", True), ("DE", True), (None, True)]
    assert report.groups["BR", False]["recall"].value == 0
    assert report.to_dict()["groups"][0]["by"] == {"country": "BR", "paid": False}
    with pytest.raises(KeyError, match="no group"):
        report.groups["FR"]


def test_a_report_never_reads_the_callers_arrays_again():
    truth, scores = np.array([1, 0, 1, 0] * 9), np.array([0.9, 0.6, 0.4, 0.1] * 9)
    columns = {"sample_weight": np.ones(36), "by": np.arange(36) % 3, "cluster": np.arange(36) // 2}
    expected = fm.evaluate(truth, y_score=scores, **columns).to_dict()
    report = fm.evaluate(truth, y_score=scores, **columns)
    for array in (truth, scores, *columns.values()):
        array[:] = 0
    assert report.to_dict() == expected
    assert pickle.loads(pickle.dumps(report)).to_dict() == expected


def test_a_value_does_not_pay_for_its_interval(monkeypatch):
    monkeypatch.setattr("fmeasure.results.estimates.intervals", None)
    assert fm.evaluate([1, 0], [1, 1])["precision"].value == 0.5


def test_five_hits_do_not_prove_a_perfect_model():
    found = fm.evaluate([1] * 5 + [0] * 5, [1] * 5 + [0] * 5)["f1"]
    assert (found.value, found.high) == (1, 1)
    assert found.low == pytest.approx(0.7225, abs=0.015)


def test_numbered_multilabel_columns_are_matched_by_name():
    truth = np.eye(3, dtype=int)
    scores = pd.DataFrame(SCORES)
    assert multilabel(truth, y_score=scores[[2, 0, 1]])["macro_f1"].value == 1
    assert multilabel(pd.DataFrame(truth)[[2, 0, 1]], y_score=scores)["macro_f1"].value == 1
    assert multilabel(truth, y_score=scores.set_axis(["z", "a", "m"], axis=1))["f1[z]"].value == 1


@pytest.mark.parametrize(("truth", "task"), [([0, 1, 2], None), (np.eye(3), "multilabel")])
def test_the_models_score_columns_may_stand_in_different_orders(truth, task):
    old = pd.DataFrame(SCORES, columns=["x", "y", "z"])
    result = fm.compare(truth, y_score={"old": old, "new": old[["z", "x", "y"]]}, task=task)
    assert result.reports["new"]["macro_f1"].value == 1


def test_two_competing_logits_are_ranked_by_their_difference():
    truth, logits = [1, 0, 1, 0], np.array([[-9, -5], [9, 5], [100, 160], [0, 50.0]])
    expected = metrics.roc_auc_score(truth, logits[:, 1] - logits[:, 0])
    assert fm.evaluate(truth, y_score=logits, logits=True)["roc_auc"].value == expected == 0.75


def test_repeated_ids_are_refused():
    with refused("row 2", 'repeats "a"'):
        fm.evaluate([0, 1, 1], [0, 1, 1], ids=["a", "b", "a"])


def test_a_tasks_options_may_be_keywords():
    report = fm.evaluate([[1, 0, -100]], [[1, 1, 0]], task="entities", id2label={0: "O", 1: "B-X"})
    assert report["precision"].value == 0.5
    with refused("scheme", "task"):
        fm.evaluate([0], [0], scheme="IOB2")


@pytest.mark.parametrize(
    "columns",
    [
        ([["a", "b"], ["a"], ["b"]], [["a", "b"], None, ["b"]]),
        ([[1, 1], [1, 0], [0, 1]], [[1, 1], None, [0, 1]]),
    ],
)
def test_a_missing_multilabel_prediction(columns):
    with refused("row 1"):
        fm.evaluate(*columns)
    assert fm.evaluate(*columns, missing="miss")["micro_recall"].value == 0.75
    dropped = fm.evaluate(*columns, missing="drop")
    assert (dropped.rows, dropped["micro_tp"].value, dropped["micro_f1"].value) == (2, 3, 1)
    assert "Dropped for a missing value: 1 row." in dropped.notes


def test_multilabel_scores_meet_folded_labels_and_may_be_dropped():
    scores = pd.DataFrame({"a": [0.9, 0.8, 0.1, np.nan], "b": [0.1, 0.1, 0.9, 0.1]})
    report = multilabel([["a"], ["A"], ["b"], []], y_score=scores, case="fold", missing="drop")
    assert (report.rows, report["micro_tp"].value, report["micro_f1"].value) == (3, 3, 1)


def test_any_group_names_give_strict_json():
    for by in (pd.to_datetime(["2026-01-01", "2026-02-01"]), [np.inf, 1.5], pd.cut([1, 9], 2)):
        assert (
            len(
                json.loads(json.dumps(fm.evaluate([0, 1], [0, 1], by=by).to_dict(), allow_nan=False))[
                    "groups"
                ]
            )
            == 2
        )


def test_numbered_headers_are_names_and_others_are_taken_in_order_with_a_note():
    numbered = fm.evaluate([0, 1, 2], y_score=pd.DataFrame(SCORES[:, ::-1], columns=["p2", "p1", "p0"]))
    assert numbered["accuracy"].value == 1
    assert not any("in order" in note for note in numbered.notes)
    named = fm.evaluate([0, 1, 2], y_score=pd.DataFrame(SCORES, columns=["x", "y", "z"]))
    assert any("taken in order" in note for note in named.notes)


def test_cost_needs_to_know_which_of_two_classes_is_positive():
    truth, cost = ["f", "ok", "ok", "f"], fm.Cost(miss=10, alert=1)
    for predicted, options in ((truth, {}), (["f", "ok", "huh", "ok"], {"pos_label": "f"})):
        with refused("pos_label", '"f"'):
            fm.evaluate(truth, predicted, cost=cost, **options)
    report = fm.evaluate(truth, ["f", "ok", "huh", "ok"], cost=cost, pos_label="f", labels=["f", "ok"])
    assert report["cost"].value == 10 + 1 + 1  # A miss, a right alert, and a stray answer on a negative row.


def test_a_forgotten_score_column_cannot_raise_an_average():
    scores = pd.DataFrame({"a": [0.9, 0.1, 0.5], "b": [0.1, 0.9, 0.5]})
    with refused('"c"', "exclude"):
        fm.evaluate(list("abc"), y_score=scores)["macro_roc_auc"]
    assert fm.evaluate(list("abc"), y_score=scores, exclude="c")["macro_roc_auc"].value == 1


def test_a_threshold_of_zero_for_logits_is_ambiguous():
    with refused("0.5"):
        fm.evaluate([0, 1], y_score=[-1, 1], logits=True, threshold=0)


def test_a_points_decisions_keep_their_column_names():
    truth = pd.DataFrame(np.tile(np.eye(3, dtype=int), (4, 1)), columns=list("abc"))
    point = fm.choose_threshold(truth, truth * 0.5, task="multilabel")
    assert fm.evaluate(truth, point.apply(truth[list("cba")] * 0.5))["macro_f1"].value == 1
    assert fm.choose_threshold([0, 1], [0.2, 0.7]).apply(0.9) is True


def test_a_result_keeps_the_weights_that_it_was_given():
    weights = np.array([1.0, 2.0, 3.0])
    report = fm.evaluate([1, 1, 0], y_score=[0.9, 0.2, 0.4], sample_weight=weights)
    weights[:] = 1
    assert report["roc_auc"].value == pytest.approx(1 / 3)
