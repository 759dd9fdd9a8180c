import numpy as np
import pandas as pd
import pytest

import fmeasure as fm
from fmeasure.accumulator import state as total_module
from tests.accumulator.batching import assert_same, fed

pair, eye = np.array([0, 1]), np.eye(3)[:2]
LABELS = {"y_true": pair, "y_pred": pair}
TEXT = {"y_true": ["bug", "idea"], "y_pred": ["bug", "bug"]}
VECTOR = {"y_true": pair, "y_score": np.array([0.2, 0.9])}
MATRIX = {"y_true": pair, "y_score": eye}
FLAGS = {"y_true": eye, "y_pred": eye}
DECISIONS = {"keep_scores": False}
NAN = np.array([[0, 1, 0], [5, np.nan, 9]])


@pytest.mark.parametrize(
    ("options", "good", "change", "message"),
    [
        ({}, LABELS, {"y_pred": np.array([0, 1, 1])}, "2 rows, but y_pred has 3"),
        ({}, LABELS, {"y_pred": np.array([0.5, 1])}, "not a label"),
        ({}, LABELS, {"y_true": np.array([np.nan, 1])}, "missing"),
        ({}, LABELS, {"y_true": np.ma.masked_equal(pair, 0)}, "missing"),
        ({}, LABELS, {"y_true": ["1", "0"], "y_pred": ["1", "1"]}, "mix numbers and text"),
        ({}, LABELS, {"y_score": [0.1, 0.2]}, "no y_score, but this one with a y_score of 1 column"),
        ({}, LABELS, {"by": ["a", "b"]}, "no by"),
        ({}, LABELS, {"ids": [1, 2]}, "no ids"),
        ({}, LABELS, {"cluster": [1, 2]}, "no cluster"),
        ({}, LABELS, {"strata": [1, 1]}, "no strata, but this one with strata"),
        ({}, LABELS | {"strata": [1, 1]}, {"strata": [1, None]}, "stratum that it was drawn from"),
        ({}, LABELS, {"sample_weight": [1, 2]}, "no sample_weight"),
        ({}, LABELS, FLAGS, "task"),
        ({}, LABELS | {"by": ["a", "b"]}, {"by": None}, "this one with no by"),
        ({}, LABELS | {"cost": fm.Cost(miss=[1, 2])}, {"cost": None}, "this one with no cost"),
        ({}, LABELS | {"ids": [1, 2]}, {"ids": [2, 3]}, "id 2 comes twice, with different truths"),
        ({}, LABELS | {"ids": [1, 2]}, {"ids": [7, 7]}, "id 7 comes twice"),
        ({}, LABELS | {"ids": [1, 2]}, {"ids": [7, None]}, "row 1: ids .*missing"),
        ({}, TEXT, {"y_true": ["Bug", "idea"]}, "letter case"),
        ({"labels": ["late"]}, TEXT, {"y_pred": ["BUG", "idea"]}, "letter case"),
        ({}, VECTOR, {"y_score": np.array([0.1, np.nan])}, "row 1: y_score is missing or NaN"),
        ({}, VECTOR, {"y_true": np.array([0, 2])}, "fits two classes"),
        ({}, VECTOR, {"y_score": None, "y_pred": pair}, "no y_pred"),
        (DECISIONS, VECTOR, {"y_score": np.array([-3.0, 2])}, "not probabilities"),
        *(
            (options, MATRIX, change, message)
            for options in ({}, DECISIONS)
            for change, message in [
                ({"y_score": NAN}, "row 1: y_score is missing or NaN"),
                ({"y_score": np.eye(4)[:2]}, "3 columns, but this one with a y_score of 4"),
                ({"y_score": np.eye(3)}, "2 rows, but y_score has 3"),
                ({"y_true": np.array([0, -100])}, "cannot be matched"),
                ({"y_score": pd.DataFrame(eye, columns=list("abc"))}, "unnamed score columns"),
            ]
        ),
        ({}, FLAGS, {"y_true": np.eye(4)[:2], "y_pred": np.eye(4)[:2]}, "matrix of 0, 1, 2, 3"),
        ({}, FLAGS, {"y_pred": 2 * eye}, "neither 0 nor 1"),
        ({}, {"y_true": 1 - eye, "y_score": eye}, {"y_score": NAN}, "NaN"),
        (DECISIONS, {"y_true": 1 - eye, "y_score": eye}, {"y_score": 2 * eye}, "not probabilities"),
        ({}, FLAGS, {"y_true": [[0], [1, 2]], "y_pred": [[0], []]}, "lists of labels"),
    ],
)
def test_a_refused_batch_changes_nothing(options, good, change, message):
    total, untouched = fm.Accumulator(**options), fm.Accumulator(**options)
    for accumulator in (total, total, untouched, untouched):
        accumulator.update(**good)
    with pytest.raises(fm.InputError, match=message):
        total.update(**good | change)
    for accumulator in (total, untouched):
        accumulator.update(**good)
        if "labels" in options:
            accumulator.update(["late"], ["late"])
    assert_same(total.report(), untouched.report())


@pytest.mark.parametrize(
    ("options", "batch", "message"),
    [
        ({}, {"y_true": ["a", "b"], "y_score": [0.1, 0.9]}, "pos_label"),
        ({}, {"y_true": ["a", "b"], "y_score": eye}, "cannot be matched"),
        ({"threshold": 0.5}, MATRIX, "needs two classes"),
        ({"threshold": 0.5} | DECISIONS, MATRIX, "needs two classes"),
        ({"threshold": 0.5}, LABELS, "turns scores into predictions"),
        ({}, {"y_true": [], "y_pred": [1]}, "0 rows"),
    ],
)
def test_a_first_batch_that_can_never_be_scored_is_refused_at_once(options, batch, message):
    total = fm.Accumulator(**options)
    with pytest.raises(fm.InputError, match=message):
        total.update(**batch)
    total.update(**VECTOR)
    assert total.report().rows == 2


def test_a_merge_is_checked_like_a_batch():
    first, second = fm.Accumulator(), fm.Accumulator()
    first.update(**TEXT)
    second.update(["BUG"], ["bug"])
    with pytest.raises(fm.InputError, match="letter case"):
        first + second


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("threshold", 0.3, 0.4),
        ("pos_label", "a", None),
        ("keep_scores", True, False),
        ("task", "labels", "multilabel"),
        ("task", fm.Retrieval(relevance_level=2), "retrieval"),
        ("cost", fm.Cost(miss=1), fm.Cost(miss=2)),
        ("seed", 1, 2),
        ("prevalence", 0.1, 0.2),
        ("sampled_by", "truth", None),
    ],
)
def test_unlike_settings_do_not_merge(name, one, other):
    with pytest.raises(fm.InputError, match=f"differ in {name}"):
        fm.Accumulator(**{name: one}) + fm.Accumulator(**{name: other})


@pytest.mark.parametrize(
    "options", [{"by": "site"}, {"strata": "site"}, {"data": "preds.csv"}, {"cost": fm.Cost(miss=[1, 2])}]
)
def test_columns_are_no_settings(options):
    with pytest.raises(TypeError, match=r"to update\(\)"):
        fm.Accumulator(**options)


def test_a_matrix_past_the_limit_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(total_module, "MAX_KEPT_SCORES", 20)
    total, decided = fm.Accumulator(), fm.Accumulator(keep_scores=False)
    for accumulator in [total] * 3 + [decided] * 9:
        accumulator.update(**MATRIX)
    with pytest.raises(fm.InputError, match="keep_scores=False"):
        total.update(**MATRIX)
    assert (total.report().rows, decided.report().rows) == (6, 18)


@pytest.mark.parametrize("keep_scores", [True, False])
@pytest.mark.parametrize("size", [1, 4, 24])
def test_a_one_hot_truth_is_refused_in_batches_of_any_size(size, keep_scores, tmp_path):
    truth, scores = np.arange(24) % 3, np.random.default_rng(0).normal(size=(24, 3))
    options, cuts = {"logits": True, "keep_scores": keep_scores}, range(0, 25, size)
    fed({"y_true": np.eye(3)[truth], "y_score": scores}, cuts, **options).save(tmp_path / "saved")
    total = fm.Accumulator.load(tmp_path / "saved")
    for ambiguous in (total, total + total):
        with pytest.raises(fm.InputError, match=r'(?s)one-hot.*argmax.*task="multilabel"'):
            ambiguous.report()
    by_class = fed({"y_true": truth, "y_score": scores}, cuts, **options).report()
    assert by_class["accuracy"].value == np.mean(scores.argmax(axis=1) == truth)
    by_label = fed(
        {"y_true": np.eye(3)[truth], "y_score": scores}, cuts, task="multilabel", **options
    ).report()
    assert by_label["micro_recall"].value == np.mean(scores[np.arange(24), truth] >= 0)
    total.update(np.ones((1, 3)), y_score=scores[:1])
    assert total.report().rows == 25


@pytest.mark.parametrize("keep_scores", [True, False])
@pytest.mark.parametrize(("threshold", "scale"), [(None, 1), (0.2, 1), (0.9, 1), (20, 100)])
def test_confidences_are_refused_even_if_no_score_is_kept(threshold, scale, keep_scores):
    columns = {"y_true": np.arange(40) % 2, "y_score": scale * np.repeat([0.95, 0.6, 0.8, 0.7], 10)}
    total = fed(columns, range(0, 41, 10), threshold=threshold, keep_scores=keep_scores)
    with pytest.raises(fm.InputError, match="confidence"):
        total.report()
    total.update(np.arange(40) % 2, y_score=np.full(40, 0.3 * scale))
    assert total.report().rows == 80
