"""Input that has a tempting wrong reading: it is read rightly, or refused."""

import enum

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fmeasure as fm


class Pet(enum.Enum):
    CAT = "cat"
    DOG = "dog"


def test_a_set_of_labels_stands_in_sorted_order():
    truth = ["ant", "bee", "cat", "dog", "eel"]
    assert fm.evaluate(truth, y_score=np.eye(5), labels=set(truth))["accuracy"].value == 1


def test_a_mapping_is_no_list_of_labels():
    with pytest.raises(fm.InputError, match="Pass a list of the classes"):
        fm.evaluate(["a", "b"], y_score=np.eye(2), labels={"b": 1, "a": 0})


def test_the_fields_of_a_struct_name_the_scores():
    scores = pl.Series([{"dog": 0.1, "cat": 0.9}, {"dog": 0.8, "cat": 0.2}])
    assert fm.evaluate(["cat", "dog"], y_score=scores, labels=["cat", "dog"])["accuracy"].value == 1
    frame = pl.DataFrame({"y": ["cat", "dog"], "p": scores})
    assert fm.evaluate("y", y_score="p", data=frame)["accuracy"].value == 1


@pytest.mark.parametrize("labels", [None, ["LABEL_0", "LABEL_1"]])
def test_score_columns_of_classes_that_share_a_word(labels):
    scores = pd.DataFrame({"prob_LABEL_1": [0.1, 0.8], "prob_LABEL_0": [0.9, 0.2]})
    report = fm.evaluate(["LABEL_0", "LABEL_1"], y_score=scores, labels=labels)
    assert report["accuracy"].value == 1


@pytest.mark.parametrize("verb", [fm.evaluate, fm.choose_threshold, fm.errors])
@pytest.mark.parametrize("header", ["prob_ham", "P(ham)", "ham score"])
def test_a_score_named_after_the_negative_class(verb, header):
    data = {"y": ["ham", "spam"], header: [0.9, 0.1]}
    with pytest.raises(fm.InputError, match='named after "ham"'):
        verb("y", y_score=header, data=data, pos_label="spam")


@pytest.mark.parametrize("header", ["score_0", "model_0", "prob_1", "prob_10"])
def test_a_numbered_model_is_not_taken_for_a_class(header):
    assert fm.evaluate("y", y_score=header, data={"y": [0, 1], header: [0.1, 0.9]})["f1"].value == 1


DAYS = np.array(["2020-01-01", "2020-01-02"], "M8[D]")


@pytest.mark.parametrize("score", [fm.accuracy_score, fm.evaluate])
@pytest.mark.parametrize(("true", "pred"), [(DAYS, DAYS.astype("M8[ns]")), (list(Pet), ["cat", "dog"])])
def test_labels_of_types_that_never_match(score, true, pred):
    with pytest.raises(fm.InputError, match="types that never match"):
        score(true, pred)


def test_rows_of_signs_are_no_lists_of_labels():
    with pytest.raises(fm.InputError, match="holds only 0 and 1"):
        fm.evaluate([[1, -1], [-1, 1]], [[-1, 1], [1, -1]])


def test_a_span_type_under_an_unknown_key():
    true, pred = ([[{"start": 0, "end": 3, "entity": name}]] for name in ("PER", "ORG"))
    with pytest.raises(fm.InputError, match='has no type but has "entity"'):
        fm.evaluate(true, pred, task="spans")
    assert fm.evaluate(true, pred, task=fm.Spans(match="boundary"))["f1"].value == 1
    assert fm.evaluate(*[[[{"start": 0, "end": 3, "text": "Ann"}]]] * 2, task="spans")["f1"].value == 1


def test_id2label_in_a_series_goes_by_its_index():
    names = pd.Series({1: "B-A", 2: "I-A", 0: "O"})
    assert fm.evaluate([[0, 1, 2, 0]], [[0, 1, 0, 0]], task="entities", id2label=names)["f1"].value == 0


TRUTH = pd.DataFrame({"b": [1, 0], "a": [0, 1]})
SCORES = pd.DataFrame({"b": [0.9, 0.6], "a": [0.1, 0.3]})


def test_a_list_of_thresholds_that_could_follow_two_orders():
    with pytest.raises(fm.InputError, match="different orders"):
        fm.evaluate(TRUTH, y_score=SCORES, threshold=[0.2, 0.8], labels=["a", "b"])


@pytest.mark.parametrize("keep_scores", [True, False])
def test_a_list_of_thresholds_follows_the_first_batch(keep_scores):
    total = fm.Accumulator(threshold=[0.8, 0.2], keep_scores=keep_scores)
    total.update(TRUTH, y_score=SCORES)
    total.update(TRUTH, y_score=SCORES[["a", "b"]])
    assert total.report()["micro_f1"].value == 1


def test_repeated_ids_cannot_choose_a_threshold():
    with pytest.raises(fm.InputError, match="repeats 7"):
        fm.choose_threshold([1, 0, 1], [0.9, 0.1, 0.8], ids=[7, 8, 7])
