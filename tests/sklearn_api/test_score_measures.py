import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import fmeasure as fm
from fmeasure.sklearn_api.score_measures import brier_score_loss, log_loss

pytestmark = [pytest.mark.usefixtures("both_paths"), pytest.mark.filterwarnings("error")]

INF = np.inf
FUNCTIONS = [fm.average_precision_score, fm.roc_auc_score, fm.precision_recall_curve, fm.roc_curve]
MATRIX = np.array([[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.6, 0.3], [0.3, 0.3, 0.4]])


@pytest.mark.parametrize(
    ("truth", "scores", "keywords", "ap", "auc"),
    [
        (["fraud", "ok", "fraud", "ok"], [0.9, 0.7, 0.4, 0.1], {"pos_label": "fraud"}, 5 / 6, 0.75),
        ([1, 0, 0, 0, 0, 0, 0, 1], [0.3] * 8, {}, 0.25, 0.5),
        ([1, 0, 1, 0, 0], [0.8, 0.8, 0.4, 0.4, 0.1], {}, 0.5, 2 / 3),
        ([0, 0, 1, 1], [21.0, 45.0, 100.0, 130.0], {}, 1, 1),
        ([1, 1, 0], [-0.5, -1.5, -4.0], {}, 1, 1),
        ([1, 0, 1, 0], [INF, INF, 0, -INF], {}, 7 / 12, 5 / 8),
        ([1, -1], [0.0, -0.0], {}, 0.5, 0.5),
        ([10**12, 3], [2, 1], {"pos_label": 10**12}, 1, 1),
        ([0, 1, 0], [0.9, 0.5, 0.1], {"sample_weight": [0, 1, 1]}, 1, 1),
        ([[1], [0], [1]], np.array([[3], [2], [1]], ">f8"), {}, 5 / 6, 0.5),
        (pd.Categorical(["a", "b"], ["z", "b", "a"]), [1, 0], {"pos_label": "a"}, 1, 1),
        (
            [0, 1, 0, 0],
            [0.9, 0.5, 0.3, 0.2],
            {"sample_weight": np.float32([2**24, 1, 1, 1])},
            1 / (2**24 + 1),
            2 / (2**24 + 2),
        ),
    ],
)
def test_areas_worked_by_hand(truth, scores, keywords, ap, auc):
    report = fm.evaluate(truth, y_score=scores, **keywords)
    for name, expected in (("average_precision", ap), ("roc_auc", auc)):
        assert getattr(fm, f"{name}_score")(truth, scores, **keywords) == pytest.approx(expected, 1e-14, 0)
        assert report[name].value == pytest.approx(expected, 1e-14, 0)


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e160, 1e300])
def test_the_scale_of_weights_does_not_matter(scale):
    rows = [1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]
    assert fm.roc_auc_score(*rows, sample_weight=[scale] * 4) == pytest.approx(0.75)
    assert fm.average_precision_score(*rows, sample_weight=[scale] * 4) == pytest.approx(5 / 6)


def test_the_best_and_worst_rankings_score_exactly():
    weight, scores = np.random.default_rng(0).random((2, 30_000))
    assert fm.roc_auc_score(scores > 0.4, scores, sample_weight=weight) == 1
    assert fm.roc_auc_score(scores > 0.4, scores, sample_weight=weight, max_fpr=0.3) == 1
    assert fm.average_precision_score(scores > 0.4, scores, sample_weight=weight) == 1
    assert fm.roc_auc_score(scores < 0.4, scores, sample_weight=weight) == 0


@pytest.mark.parametrize("function", [*FUNCTIONS, brier_score_loss, log_loss])
@pytest.mark.parametrize(
    ("truth", "scores", "keywords", "message"),
    [
        ([], [], {}, "nothing to score"),
        ([0, 1], [0.1, 0.2], {"sample_weight": [0, 0]}, "nothing to score"),
        ([0, 1] * 5, [0.1], {}, "10 rows.* 1"),
        ([0, None], [0.1, 0.2], {}, "row 1: y_true is .*missing"),
        ([0, 1], [0.1, np.nan], {}, "row 1: y_.* NaN"),
        ([0, 1], [0.1, 0.2], {"sample_weight": [1, -1]}, "row 1: sample_weight"),
        ([0, 1], [0.1, 0.2], {"sample_weight": [INF, 1]}, "row 0: sample_weight"),
        ([1, "1"], [0.1, 0.2], {}, "int.*str"),
        ([0, 0], [0.1, 0.2], {"pos_label": "1"}, "int.*str"),
        ([0.1, 0.2], [0, 1], {}, "swapped"),
        ([1, 2], [0.1, 0.2], {}, "(?s)1, 2.*pos_label"),
        (["fraud", "ok"], [0.1, 0.2], {}, '(?s)"fraud", "ok".*pos_label'),
        (["fraud", "ok"], [0.1, 0.2], {"pos_label": "spam"}, '"spam".*"fraud", "ok"'),
        ([0, 1, 2], [0.1, 0.2, 0.3], {}, "0, 1, 2"),
        (["a", "b"], [[0.1, 0.9], [0.2, 0.8]], {"pos_label": "a"}, r"\[:, 1\]"),
        (pd.Series([0, 1]), pd.Series([0.1, 0.2], [1, 0]), {}, "another order"),
    ],
)
def test_bad_input(function, truth, scores, keywords, message):
    with pytest.raises(fm.InputError, match=message):
        function(truth, scores, **keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"multi_class": "raise"}, "ovr"),
        ({"multi_class": "all"}, "Choose one"),
        ({"average": "binary"}, "Choose one"),
        ({"average": "samples"}, "macro_roc_auc"),
        ({"max_fpr": 0}, "max_fpr is 0"),
        ({"max_fpr": np.nan}, "max_fpr is nan"),
        ({"multi_class": "ovo", "average": "micro"}, "weighted"),
        ({"labels": [0, 1, 1]}, "twice"),
        ({"labels": [0, 1, 3]}, "holds 2"),
        ({"labels": [0, 1, 2, 3]}, "3 columns.*4 classes"),
    ],
)
def test_bad_settings_for_a_matrix(keywords, message):
    with pytest.raises(fm.InputError, match=message):
        fm.roc_auc_score([0, 1, 2, 2], MATRIX, **{"multi_class": "ovr", **keywords})


def test_losses_need_probabilities():
    with pytest.raises(fm.InputError, match=r"from -2\.0 to 3\.0"):
        brier_score_loss([0, 1], [-2, 3])
    with pytest.raises(fm.InputError, match="add up to 1"):
        log_loss([0, 1, 2], np.ones((3, 3)))


def test_what_is_undefined_is_nan_with_a_warning_at_the_caller():
    with pytest.warns(fm.UndefinedMeasureWarning) as caught:
        ap, auc, pr, roc = (function([0, 0, 0], [0.2, 0.6, 0.4]) for function in FUNCTIONS)
    assert np.isnan([ap, auc, *pr[1][:-1], *roc[1]]).all()
    assert [warning.filename for warning in caught] == [__file__] * 4


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
def test_an_average_leaves_out_a_class_that_never_occurs(multi_class):
    with pytest.warns(fm.UndefinedMeasureWarning, match='NaN for "c"'):
        found = fm.roc_auc_score(list("abab"), MATRIX, labels=list("abc"), multi_class=multi_class)
    assert found == (0.5 + 0.375) / 2


def test_the_samples_average_leaves_out_rows_without_a_label():
    truth = csr_array(np.array([[1, 0, 0], [0, 0, 0], [0, 0, 1], [0, 0, 1]]))
    with pytest.warns(fm.UndefinedMeasureWarning, match="1 row"):
        assert fm.average_precision_score(truth, MATRIX, average="samples") == pytest.approx(2.5 / 3)


def test_named_columns_meet_their_classes():
    truth, frame = ["c", "a", "a", "b"], pd.DataFrame(MATRIX, columns=["c", "a", "b"])
    assert fm.average_precision_score(truth, frame, average=None).tolist() == [1, 1, 1]
    assert fm.average_precision_score(truth, MATRIX, labels=["c", "a", "b"]) == 1
    assert log_loss(truth, frame) == pytest.approx(-np.log([0.6, 0.5, 0.6, 0.4]).mean())
    with pytest.raises(fm.InputError, match="Name each column"):
        fm.average_precision_score(truth, frame.rename(columns={"b": "other"}))
