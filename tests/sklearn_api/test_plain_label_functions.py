"""Where the plain label functions must differ from scikit-learn, refuse, or just work."""

import tracemalloc
from math import inf, isnan, nan

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import fmeasure as fm

pytestmark = pytest.mark.filterwarnings("error")


def test_f_is_zero_when_there_are_only_errors():
    assert fm.f1_score([1, 1, 0, 0, 0], [0, 0, 1, 0, 0], zero_division=1) == 0
    assert fm.f1_score([0, 1, 0, 1, 1, 0], [0] * 6) == 0
    with pytest.warns(fm.UndefinedMeasureWarning, match="Precision is 0/0 for class 1") as caught:
        assert fm.precision_score([0, 1, 0, 1, 1, 0], [0] * 6) == 0
    assert caught[0].filename == __file__


def test_nothing_to_score_is_nan_and_is_left_out_of_averages():
    with pytest.warns(fm.UndefinedMeasureWarning, match="nothing to score for class 1"):
        assert isnan(fm.f1_score([0] * 4, [0] * 4))
    with pytest.warns(fm.UndefinedMeasureWarning, match="classes 1, 2"):
        assert fm.f1_score([0, 0, 3, 3, 3], [0, 0, 3, 3, 3], labels=[0, 1, 2, 3], average="macro") == 1
    with pytest.warns(fm.UndefinedMeasureWarning, match=r"1 row \(first: row 1\)"):
        assert fm.f1_score([[1, 0], [0, 0]], [[1, 0], [0, 0]], average="samples") == 1


def test_never_predicting_a_class_cannot_raise_an_average():
    with pytest.warns(fm.UndefinedMeasureWarning, match='class "b"'):
        assert fm.precision_score(["a", "b"], ["a", "a"], average="macro") == 0.25


@pytest.mark.parametrize(
    ("true", "pred", "labels", "value"),
    [
        (list("aaaab"), list("abbbb"), None, 0.4),
        (["bug"] * 3 + ["ask"] * 3, ["bug", "bug", "Bug.", "ask", "ask", "not sure"], ["ask", "bug"], 0.8),
        (np.uint8([19, 18, 3, 19]), np.uint8([19, 18, 3, 18]), None, 7 / 9),
        ([10**12, 5, 5], [10**12, 10**12, 5], None, 2 / 3),
        (["spam", "ham"], ["SPAM", "ham"], None, 1 / 3),
        ([["a"], ["b"]], [["a", "b"], ["b"]], None, 5 / 6),
        (np.array([2**63, 1], np.uint64), np.array([-(2**63), 1]), None, 1 / 3),
        (pd.Categorical(["a", "b"], ["a", "b", 3]), pd.Categorical(["a", "b"], ["b", "a"]), None, 1),
    ],
)
def test_macro_f1(both_paths, true, pred, labels, value):
    assert fm.f1_score(true, pred, labels=labels, average="macro") == pytest.approx(value)


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "category", "object", "float32"])
def test_the_container_does_not_change_the_counts(dtype):
    true, pred = (pd.Series(labels).astype(dtype) for labels in ([1, 0, 1, 1, 0], [1, 1, 0, 1, 0]))
    assert fm.f1_score(true, pred) == pytest.approx(2 / 3)


def test_indexes_with_other_keys_pair_by_position():
    assert fm.f1_score(pd.Series([1, -1, 1], index=[9, 4, 7]), pd.Series([1, -1, 1])) == 1


def test_mcc_does_not_overflow(both_paths):
    true, pred = (np.repeat(side, [56_000, 14_000, 14_000, 56_000]) for side in ([1, 0, 1, 0], [1, 1, 0, 0]))
    assert fm.matthews_corrcoef(true, pred) == pytest.approx(0.6)


def test_float32_weights_are_summed_in_float64(both_paths):
    weights = np.ones(20_001, np.float32)
    weights[0] = 2**24
    ones = np.ones(20_001, np.int8)
    assert fm.accuracy_score(ones, ones, sample_weight=weights, normalize=False) == 2**24 + 20_000


@pytest.mark.parametrize(("rows", "classes", "most"), [(4_000_000, 20, 8e6), (200_000, 50_000, 50e6)])
def test_memory(both_paths, rows, classes, most):
    true = np.arange(rows) % classes
    fm.f1_score(true, true, average="macro")
    tracemalloc.start()
    value = fm.f1_score(true, true, average="macro")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value == 1
    assert peak < most


@pytest.mark.parametrize("name", ["accuracy", "macro avg"])
def test_a_class_named_like_a_summary_keeps_its_row(name):
    true, pred = ["speed", name, name, "price"], ["speed", name, "price", "price"]
    assert fm.f1_score(true, pred, labels=[name], average=None) == pytest.approx([2 / 3])
    assert fm.classification_report(true, pred).count(name) == 2
    with pytest.raises(fm.InputError, match=name):
        fm.classification_report(true, pred, output_dict=True)


def test_f_measure():
    assert fm.f_measure(0.99, 0.10) == pytest.approx(0.1817, abs=5e-5)
    assert [fm.f_measure(0.5, 0.25, beta) for beta in (0, 2, inf)] == pytest.approx([0.5, 5 / 18, 0.25])
    assert fm.f_measure([0, 1], [0, 1]).tolist() == [0, 1]
    with pytest.raises(fm.InputError, match="precision is 90"):
        fm.f_measure(90, 0.5)


BAD_DATA = [
    ([], [], {}, "nothing to score"),
    ([0, 1], [0, 1], {"sample_weight": [0, 0]}, "nothing to score"),
    ([1] * 10, [1], {}, "y_true has 10 rows, but y_pred has 1"),
    ([0, 1], [0, 1], {"sample_weight": [1]}, "sample_weight has 1"),
    (["cat", "dog", "dog"], ["cat", None, None], {}, r"row 1: y_pred is empty or missing \(2 such rows"),
    (["cat", "dog"], ["cat", nan], {}, "row 1: y_pred is empty or missing"),
    (np.array([0, nan]), [0, 1], {}, "row 1: y_true is empty or missing"),
    (pd.array([0, pd.NA]), [0, 1], {}, "row 1: y_true is empty or missing"),
    (np.ma.array([0, 1], mask=[0, 1]), [0, 1], {}, "row 1: y_true is empty or missing"),
    (pl.Series([True, None]), [0, 1], {}, "row 1: y_true is empty or missing"),
    *(([0, 1], [0, 1], {"sample_weight": [1, bad]}, "row 1: sample_weight") for bad in (-1, -0.5, nan, inf)),
    ([0, 1], ["0", "1"], {}, r'y_true holds 0 \(int\) and y_pred holds "0" \(str\)'),
    ([1, "1"], [1, 1], {}, r"\(int\).*\(str\)"),
    ([0, 1], [0.2, 0.7], {}, "y_score"),
    (np.array([0.2, 0.7]), [0, 1], {}, "swapped"),
    ([0, 1], np.array([0, inf]), {}, "row 1: y_pred holds inf"),
    ([0, 1], np.full((2, 2), 0.5), {}, "y_score"),
    ([0, 1], [[0.5, 0.5], [0.5, 0.5]], {}, "y_pred holds"),
    (pd.Series([0, 1]), pd.Series([1, 0], index=[1, 0]), {}, "same keys in another order"),
    ("truth", "guess", {}, "data="),
    ({0, 1}, [0, 1], {}, "y_true is a set"),
    (iter([0, 1]), [0, 1], {}, "Pass a list"),
    (None, [0], {}, "y_true is None"),
    ([{"label": 1}], [1], {}, "not one label"),
    (np.zeros((2, 2, 2)), np.zeros((2, 2, 2)), {}, "shape"),
]


@pytest.mark.parametrize(("true", "pred", "options", "message"), BAD_DATA)
def test_bad_data_is_refused_by_every_function(both_paths, true, pred, options, message):
    for function in (
        fm.precision_recall_fscore_support,
        fm.f1_score,
        fm.accuracy_score,
        fm.confusion_matrix,
        fm.multilabel_confusion_matrix,
        fm.classification_report,
    ):
        with pytest.raises(fm.InputError, match=message):
            function(true, pred, **options)


@pytest.mark.parametrize(
    ("true", "pred", "options", "message"),
    [
        ([1, 2], [1, 2], {}, "classes are 1, 2. Name the positive"),
        (["fraud", "ok"], ["ok", "ok"], {}, '"fraud", "ok"'),
        ([0, 1], [0, 2], {}, "there are 0, 1, 2"),
        (["fraud", "ok"], ["ok", "ok"], {"pos_label": "fruad"}, 'Did you mean "fraud"'),
        ([1, 1], [1, 1], {"pos_label": "1"}, "mix numbers and text"),
        ([0, 1], [0, 1], {"beta": -1}, "beta is -1"),
        ([0, 1], [0, 1], {"beta": nan}, "beta is nan"),
        ([0, 1], [0, 1], {"average": "mean"}, '"mean"'),
        ([0, 1], [0, 1], {"average": "samples"}, "several labels"),
        ([0, 1], [0, 1], {"zero_division": 0.5}, "0.5"),
        ([0, 1], [0, 1], {"average": "macro", "labels": ["0", "1"]}, "mix numbers and text"),
        ([0, 1], [0, 1], {"average": "macro", "labels": []}, "empty"),
        (np.eye(2), np.eye(2), {}, "no positive class"),
    ],
)
def test_bad_settings(true, pred, options, message):
    with pytest.raises(fm.InputError, match=message):
        fm.fbeta_score(true, pred, **{"beta": 1} | options)


@pytest.mark.parametrize("average", ["macro", "samples"])
@pytest.mark.parametrize(
    ("true", "pred", "message"),
    [
        (np.eye(2), np.eye(2) / 2, r"row 0: y_pred holds 0\.5(.|\n)*y_score"),
        (np.eye(2), np.array([[1, 0], [nan, 1]]), "row 1: y_pred has a missing value"),
        (sparse.eye(2), sparse.csr_array([[1, 0], [0, 2]]), "row 1: y_pred holds 2"),
        (np.eye(2), np.ones((2, 3)), "2 columns, but y_pred has 3"),
        (np.eye(2), [0, 1], "y_pred has one value a row"),
        (
            pd.DataFrame(np.eye(2), columns=["a", "b"]),
            pd.DataFrame(np.eye(2), columns=["a", "c"]),
            '"b".*"c"',
        ),
        ([[1, 0, 0], [0, 1, 0]], [[1, 0, 0], [0, 1]], "neither a list of different labels"),
        ([[1, 0, 0], [0, 1, 0]], [[1, 0, 0], [0, 2, 0]], "neither a list of different labels"),
        ([["a", "b"], []], [["a"], None], "row 1: y_pred holds None"),
        ([["a", "b"], []], [["a"], ["b", None]], "row 1: y_pred is empty or missing"),
        ([["a", "b"], []], [["a"], "b"], 'row 1: y_pred holds "b"'),
        ([[1, 2], []], [["1"], []], "mix numbers and text"),
        ([["a", "b"], []], np.eye(2), "no names"),
    ],
)
def test_bad_multilabel_data(both_paths, true, pred, message, average):
    with pytest.raises(fm.InputError, match=message):
        fm.f1_score(true, pred, average=average)


@pytest.mark.parametrize(
    ("bad", "message"), [(0.5, "holds 0.5"), (nan, "is empty or missing"), (2, "0, 1, 2"), (-1, "-1, 0, 1")]
)
def test_one_bad_row_among_many_is_found(both_paths, bad, message):
    true = np.arange(600_000) % 2
    pred = true.astype(type(bad))
    pred[599_998] = bad
    with pytest.raises(fm.InputError, match=message):
        fm.f1_score(true, pred)


def test_a_confusion_matrix_too_large_to_hold_is_refused():
    with pytest.raises(fm.InputError, match="50,000 classes is past the limit"):
        fm.confusion_matrix(np.arange(50_000), np.arange(50_000))
