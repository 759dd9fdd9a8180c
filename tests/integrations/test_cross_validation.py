"""`compare_estimators` against scikit-learn's own cross-validation."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Perceptron
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fmeasure as fm

X, Y = make_classification(200, 6, random_state=0)
ESTIMATORS = {"tree": DecisionTreeClassifier(max_depth=3, random_state=0), "bayes": GaussianNB()}


def held_out(y=Y, **keywords):
    return {
        name: model_selection.cross_val_predict(one, X, y, **keywords) for name, one in ESTIMATORS.items()
    }


def test_it_equals_a_comparison_of_the_held_out_predictions():
    groups, weight = np.arange(200) % 40, 1.0 + Y
    cv, fold = model_selection.GroupKFold(5), np.zeros(200, int)
    for number, (_, test) in enumerate(cv.split(X, Y, groups)):
        fold[test] = number
    keywords = {"sample_weight": weight, "by": groups % 2, "cost": fm.Cost(miss=weight), "measure": "cost"}
    expected = fm.compare(Y, held_out(cv=cv, groups=groups), fold=fold, cluster=groups, **keywords)["bayes"]
    found = fm.compare_estimators(ESTIMATORS, pd.DataFrame(X), pd.Series(Y), groups=groups, **keywords)[
        "bayes"
    ]
    assert found.difference.to_dict() == pytest.approx(expected.difference.to_dict())
    assert found.groups[1]["f1"].value == pytest.approx(expected.groups[1]["f1"].value)


@pytest.mark.parametrize("positive", ["ham", "spam"])
def test_scores_belong_to_their_classes(positive):
    y = np.array(["spam", "ham"])[Y]
    result = fm.compare_estimators(ESTIMATORS, X, y, measure="average_precision", pos_label=positive)
    scorer = metrics.make_scorer(
        metrics.average_precision_score, response_method="predict_proba", pos_label=positive
    )
    expected = model_selection.cross_val_score(ESTIMATORS["bayes"], X, y, scoring=scorer).mean()
    assert result.reports["bayes"]["average_precision"].value == pytest.approx(expected)


def test_repeats_are_runs():
    cv = model_selection.RepeatedStratifiedKFold(n_splits=4, n_repeats=2, random_state=0)
    result, splits = fm.compare_estimators(ESTIMATORS, X, Y, cv=cv), list(cv.split(X, Y))
    each = [metrics.f1_score(Y, held_out(cv=own)["tree"]) for own in (splits[:4], splits[4:])]
    assert result.reports["tree"]["f1"].value == pytest.approx(np.mean(each))
    assert "2 runs of 4 folds" in result.question


def test_a_time_series_is_scored_on_the_rows_that_were_tested():
    assert (
        fm.compare_estimators(ESTIMATORS, X, Y, cv=model_selection.TimeSeriesSplit(4)).heading["rows"] == 160
    )


@pytest.mark.parametrize("measure", ["micro_f1", "macro_roc_auc"])
def test_multilabel(measure):
    features, labels = make_multilabel_classification(100, 6, n_classes=3, random_state=0)
    trees = {str(depth): DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (1, 4)}
    result = fm.compare_estimators(trees, features, labels, measure=measure)
    predicted = model_selection.cross_val_predict(trees["4"], features, labels, method="predict_proba")
    scores = np.column_stack([own[:, 1] for own in predicted])
    peer = {
        "micro_f1": metrics.f1_score(labels, scores > 0.5, average="micro"),
        "macro_roc_auc": model_selection.cross_val_score(
            trees["4"], features, labels, scoring="roc_auc"
        ).mean(),
    }
    assert result.reports["4"][measure].value == pytest.approx(peer[measure])


def test_overlapping_test_sets_and_missing_scores_are_refused():
    with pytest.raises(fm.InputError, match="RepeatedStratifiedKFold"):
        fm.compare_estimators(ESTIMATORS, X, Y, cv=model_selection.ShuffleSplit(5, random_state=0))
    with pytest.raises(fm.InputError, match="LinearSVC has no predict_proba"):
        fm.compare_estimators(ESTIMATORS | {"svm": LinearSVC()}, X, Y, measure="brier")
    with pytest.raises(fm.InputError, match="Leave out logits"):
        fm.compare_estimators(ESTIMATORS, X, Y, measure="average_precision", logits=True)
    calibrated = ESTIMATORS | {"svm": CalibratedClassifierCV(LinearSVC(), cv=2)}
    result = fm.compare_estimators(calibrated, X, Y, measure="brier")
    scores = model_selection.cross_val_predict(calibrated["svm"], X, Y, method="predict_proba")[:, 1]
    assert result.reports["svm"][result.measure].value == pytest.approx(metrics.brier_score_loss(Y, scores))


@pytest.mark.parametrize("first", ["guess", "perceptron"])
@pytest.mark.parametrize("positive", [0, 1])
def test_roc_auc_is_the_mean_over_the_folds_whatever_their_scales(first, positive):
    estimators = {"guess": DummyClassifier(), "perceptron": Perceptron(), "bayes": GaussianNB()}
    cv = model_selection.RepeatedKFold(n_splits=4, n_repeats=2, random_state=0)
    result = fm.compare_estimators(
        {first: estimators[first]} | estimators, X, Y, cv=cv, measure="roc_auc", pos_label=positive
    )
    for name, one in estimators.items():
        expected = model_selection.cross_val_score(one, X, Y, cv=cv, scoring="roc_auc").mean()
        assert result.reports[name]["roc_auc"].value == pytest.approx(expected)
    assert result.ranking[-1] == "guess"
    assert all("roc_auc" in text for text in (str(result), result.to_json(), result.to_html()))


def test_average_precision_of_a_decision_function_is_that_of_cross_val_score():
    estimators = {"bayes": GaussianNB(), "perceptron": Perceptron()}
    result = fm.compare_estimators(estimators, X, Y, measure="average_precision")
    for name, one in estimators.items():
        expected = model_selection.cross_val_score(one, X, Y, scoring="average_precision").mean()
        assert result.reports[name]["average_precision"].value == pytest.approx(expected)
