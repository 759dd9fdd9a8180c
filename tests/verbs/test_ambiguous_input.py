"""Input that has a tempting wrong reading: it is read rightly, or refused."""

import enum
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import fmeasure as fm


class Pet(enum.Enum):
    CAT = "cat"
    DOG = "dog"


def multilabel(*columns, **options):
    return fm.evaluate(*columns, task="multilabel", **options)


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
@pytest.mark.parametrize("header", ["prob_ham", "P(ham)", "ham score", ".pred_ham", "ham"])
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
    true, pred = ([[{"start": 0, "end": 3, "category": name}]] for name in ("PER", "ORG"))
    with pytest.raises(fm.InputError, match='has no type but has "category"'):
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
        multilabel(TRUTH, y_score=SCORES, threshold=[0.2, 0.8], labels=["a", "b"])


@pytest.mark.parametrize("keep_scores", [True, False])
def test_a_list_of_thresholds_follows_the_first_batch(keep_scores):
    total = fm.Accumulator(task="multilabel", threshold=[0.8, 0.2], keep_scores=keep_scores)
    total.update(TRUTH, y_score=SCORES)
    total.update(TRUTH, y_score=SCORES[["a", "b"]])
    assert total.report()["micro_f1"].value == 1


def test_repeated_ids_cannot_choose_a_threshold():
    with pytest.raises(fm.InputError, match="repeats 7"):
        fm.choose_threshold([1, 0, 1], [0.9, 0.1, 0.8], ids=[7, 8, 7])


def test_accumulators_whose_thresholds_follow_different_orders():
    one, other = (fm.Accumulator(threshold=[0.8, 0.2]) for _ in range(2))
    one.update(TRUTH, y_score=SCORES)
    other.update(TRUTH, y_score=SCORES[["a", "b"]])
    with pytest.raises(fm.InputError, match="order of the score columns"):
        one + other


def test_unnamed_scores_that_could_follow_two_orders():
    with pytest.raises(fm.InputError, match="different orders"):
        multilabel(TRUTH, y_score=SCORES.to_numpy(), labels=["a", "b"])
    assert multilabel(TRUTH, y_score=SCORES.to_numpy(), labels=["b"])["macro_recall"].value == 1


BACKWARDS = pd.DataFrame({"y": [0, 1], "p0": [0.9, 0.1]})


@pytest.mark.parametrize(
    "call",
    [
        lambda: fm.evaluate(BACKWARDS.y, y_score=BACKWARDS.p0),
        lambda: fm.evaluate(BACKWARDS.y, y_score=BACKWARDS[["p0"]]),
        lambda: fm.Accumulator().update("y", y_score="p0", data=BACKWARDS),
        lambda: fm.Accumulator().update(BACKWARDS.y, y_score=BACKWARDS.p0),
        lambda: fm.choose_threshold([0, 1], [0.1, 0.9]).apply(BACKWARDS.p0),
        lambda: fm.choose_threshold([0, 1], [0.1, 0.9]).apply(BACKWARDS[["p0"]]),
    ],
)
def test_the_negative_class_by_any_way_in(call):
    with pytest.raises(fm.InputError, match="named after 0"):
        call()


def test_a_score_named_after_minus_one():
    data = {"y": [-1, 1], "p_-1": [0.9, 0.1]}
    assert fm.evaluate("y", y_score="p_-1", data=data, pos_label=-1)["f1"].value == 1
    with pytest.raises(fm.InputError, match="named after -1"):
        fm.evaluate("y", y_score="p_-1", data=data, pos_label=1)


def test_confidences_are_not_scores_of_the_positive_class():
    truth, predicted, confidence = [0, 1, 1] * 10, [0, 1, 0] * 10, [0.9, 0.8, 0.6] * 10
    report = fm.evaluate(truth, predicted, y_score=confidence)
    assert report["recall"].value == 0.5
    with pytest.raises(fm.InputError, match="confidence in a predicted label"):
        report["roc_auc"]
    assert fm.evaluate(truth, [1] * 30, y_score=confidence)["roc_auc"].value == 0


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_one_hot_truth_with_competing_scores(container):
    truth = np.tile(np.eye(3, dtype=int), (4, 1))
    scores = 0.3 + 0.1 * truth
    with pytest.raises(fm.InputError, match="one-hot"):
        fm.evaluate(container(truth), y_score=container(scores))
    assert fm.evaluate(container(truth), y_score=container(scores), task="multilabel")["micro_f1"].value == 0


def test_sequences_are_no_sets_of_labels():
    true, pred = [["DET", "NOUN", "DET"], ["VERB", "NOUN"]], [["NOUN", "DET", "DET"], ["NOUN", "VERB"]]
    with pytest.raises(fm.InputError, match="repeat their labels"):
        fm.evaluate(true, pred)
    assert fm.evaluate(true, pred, task="multilabel")["micro_f1"].value == 1


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame])
def test_printed_lists_in_a_frame_are_no_labels(container):
    data = container({"label": ["['a', 'b']", "['a']"], "pred": ["['b', 'a']", "['a']"]})
    with pytest.raises(fm.InputError, match="not a single label"):
        fm.evaluate(data=data)
    assert fm.evaluate(data=data, task="multilabel")["micro_f1"].value == 1


def test_a_vector_as_r_prints_it(tmp_path):
    (path := tmp_path / "a.csv").write_text('labels,prediction\n"c(""a"", ""b"")","c(""b"", ""a"")"\n')
    with pytest.raises(fm.InputError, match="cannot be read"):
        fm.evaluate(data=path, task="multilabel")


def test_a_stray_comma_does_not_set_the_decimal_mark(tmp_path):
    (path := tmp_path / "a.tsv").write_text("label\tscore\tnote\n1\t1.250\t,5\n0\t0.125\tx\n")
    assert fm.evaluate(data=path)["roc_auc"].value == 1


def test_a_type_beside_an_empty_label_and_numbers_beside_no_type():
    true, pred = ([[{"start": 0, "end": 3, "label": None, "type": name}]] for name in ("PER", "ORG"))
    assert fm.evaluate(true, pred, task="spans")["f1"].value == 0
    untyped = [[{"start": 0, "end": 3, "confidence": 0.9, "token_start": 0}]]
    assert fm.evaluate(untyped, untyped, task="spans")["f1"].value == 1


def test_one_field_with_a_usual_name_for_the_truth(tmp_path):
    def files(vendor):
        for name, own in (("true", "Acme"), ("pred", vendor)):
            record = {"id": 1, "vendor": own, "total": 3, "tags": ["x"]}
            (tmp_path / f"{name}.jsonl").write_text(json.dumps(record))
        return fm.Files(tmp_path / "true.jsonl", tmp_path / "pred.jsonl")

    assert fm.evaluate(data=files("Acme"), task="sets")["tp"].value == 1
    with pytest.raises(fm.InputError, match='also differ in "vendor"'):
        fm.evaluate(data=files("Zeta"), task="sets")


def test_files_in_different_orders_with_one_repeated_text(tmp_path):
    truth = pd.DataFrame({"text": [*"zyxwvu", "z"], "label": [0, 1, 1, 0, 1, 1, 0]})
    truth.to_csv(tmp_path / "true.csv", index=False)
    truth.rename(columns={"label": "pred"}).sort_values("text").to_csv(tmp_path / "pred.csv", index=False)
    with pytest.raises(fm.InputError, match="not in the same order"):
        fm.evaluate(data=fm.Files(tmp_path / "true.csv", tmp_path / "pred.csv"))


def test_a_point_keeps_the_order_of_its_unnamed_columns():
    truth, scores = [1, 0, 1, 0], np.array([[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.4, 0.6]])
    point = fm.choose_threshold(truth, scores, labels=[1, 0])
    assert fm.evaluate(truth, y_score=scores, threshold=point)["accuracy"].value == 1


@pytest.mark.parametrize("logits", [True, False])
def test_a_point_on_another_scale(logits):
    point = fm.choose_threshold([0, 1], [-1, 0.4], logits=logits)
    with pytest.raises(fm.InputError, match="was chosen with"):
        fm.evaluate([0, 1], y_score=[-1, 0.4], threshold=point, logits=not logits)


def test_pickled_mistakes_keep_their_columns():
    mistakes = fm.errors([0, 1, 1], [0, 0, 1])
    assert pickle.loads(pickle.dumps(mistakes)).records() == [{"row": 1, "true": 1, "pred": 0}]


@pytest.mark.parametrize(
    ("true", "classes"),
    [
        ([True, False, True], (False, True)),
        ([True, 0, 2], (0, 1, 2)),
        ([1.0, 0.0, -3.0], (-3, 0, 1)),
        ([np.float64(1), 0, 2.0], (0, 1, 2)),
        ([np.int64(300), np.int64(0), 1], (0, 1, 300)),
    ],
)
def test_lists_of_whole_numbers_of_any_type(true, classes):
    report = fm.evaluate(true, true)
    assert (report.classes, report["accuracy"].value) == (classes, 1)


@pytest.mark.parametrize("true", [[1.0, 0.5], [1.0, float("nan")], [True, None], [1.0, "1"]])
def test_a_list_that_only_starts_with_whole_numbers(true):
    with pytest.raises(fm.InputError):
        fm.evaluate(true, [1, 0])


def test_points_that_were_chosen_on_different_orders():
    truth, scores = [0, 1], np.array([[0.9, 0.1], [0.2, 0.8]])
    models = {"a": scores, "b": scores[:, ::-1]}
    points = {
        "a": fm.choose_threshold(truth, scores),
        "b": fm.choose_threshold(truth, models["b"], labels=[1, 0]),
    }
    with pytest.raises(fm.InputError, match="different orders"):
        fm.compare(truth, y_score=models, threshold=points)
    assert fm.evaluate([-1, 1], y_score=[0.1, 0.8], threshold=points["a"])["f1"].value == 1


@pytest.mark.parametrize(("key", "value"), [("trend", "up"), ("category", 1.0)])
def test_other_keys_that_may_hold_a_span_type(key, value):
    spans = [[{"start": 0, "end": 3, key: value}]]
    with pytest.raises(fm.InputError, match="has no type but has"):
        fm.evaluate(spans, spans, task="spans")


def test_only_rows_that_are_all_one_hot_are_refused():
    truth = np.vstack([np.tile(np.eye(3), (4, 1)), [1, 1, 0]])
    for scores in (truth, truth.tolist(), sparse.coo_matrix(truth)):
        assert fm.evaluate(truth, y_score=scores)["micro_f1"].value == 1
    with pytest.raises(fm.InputError, match="one-hot"):
        fm.evaluate(truth[:-1], y_score=truth[:-1].tolist())


def test_mistakes_give_counts_that_add_up_to_the_rows():
    assert fm.errors([0, 1, 1], [0, 0, 1], count=[0, 2, 1])["count"] == [2]
