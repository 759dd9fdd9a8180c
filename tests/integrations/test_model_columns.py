"""Under any options, a model's column i is for its class i, and a lone one for class 1."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

import fmeasure as fm
from fmeasure.integrations.boosting import eval_metric
from fmeasure.integrations.transformers import compute_metrics

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(3, size=200)
CHANCES = (RANDOM.dirichlet([1, 1, 1], 200) + 0.4 * np.eye(3)[TRUTH]) / 1.4
IS_ONE, OF_ONE = 1 * (TRUTH == 1), CHANCES[:, 1]


def of_booster(measure, truth, scores, **options):
    return -eval_metric(measure, **options)(truth, scores)


def of_trainer(measure, truth, scores, **options):
    return compute_metrics(measure, logits=False, **options)((scores.reshape(len(truth), -1), truth))[measure]


pytestmark = pytest.mark.parametrize("route", [of_booster, of_trainer])


@pytest.mark.parametrize(
    "options",
    [
        {"labels": [2, 0, 1]},
        {"labels": ["2", "0", "1"]},
        {"rename": {0: "cat", 1: "ant", 2: "bee"}, "labels": ["ant", "bee", "cat"]},
        {"rename": {0: 1, 1: 2, 2: 0}, "labels": [0, 1, 2]},
    ],
)
def test_the_order_of_labels_does_not_move_the_columns(route, options):
    expected = f1_score(TRUTH, CHANCES.argmax(axis=1), average="macro")
    assert route("macro_f1", TRUTH, CHANCES, **options) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "positive"),
    [
        ({"labels": [1, 0]}, 1),
        ({"rename": {0: 1, 1: 0}}, 0),
        ({"rename": {0: 1, 1: 0}, "pos_label": 0}, 1),
        ({"rename": {0: "bad", 1: "ok"}, "pos_label": "bad"}, 0),
        ({"id2label": ["bad", "ok"], "pos_label": 0}, 0),
        ({"id2label": ["bad", "ok"], "rename": {"bad": "worse"}, "pos_label": "worse"}, 0),
        ({"task": fm.Labels(id2label=["bad", "ok"]), "pos_label": "bad"}, 0),
        ({"task": fm.Labels(id2label=["ok", "bad"])}, 1),
    ],
)
def test_a_lone_output_follows_the_positive_class(route, options, positive):
    expected = f1_score(IS_ONE, OF_ONE >= 0.5, pos_label=positive)
    assert route("f1", IS_ONE, OF_ONE, **options) == pytest.approx(expected)


def test_a_point_brings_its_positive_class(route):
    point = fm.choose_threshold(IS_ONE, 1 - OF_ONE, pos_label=0, folds=0)
    expected = f1_score(IS_ONE == 0, point.threshold <= 1 - OF_ONE)
    assert route("f1", IS_ONE, OF_ONE, threshold=point) == pytest.approx(expected)


def test_renaming_labels_reverses_no_multilabel_score(route):
    truth = np.column_stack([TRUTH > 0, TRUTH < 2]).astype(float)
    expected = f1_score(truth, CHANCES[:, :2] >= 0.5, average="macro")
    assert route("macro_f1", truth, CHANCES[:, :2], rename={0: 1, 1: 0}) == pytest.approx(expected)
