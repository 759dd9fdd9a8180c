import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import metrics
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import fmeasure as fm
from fmeasure.integrations.sklearn import ThresholdClassifier

X, y = make_classification(240, 6, weights=[0.75], flip_y=0.15, random_state=0)
words = np.array(["ok", "fraud"])[y]
X3, y3 = make_classification(240, 6, n_informative=4, n_classes=3, random_state=0)
amounts = np.random.default_rng(0).integers(1, 50, 240).astype(float)
F2 = metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="fraud")


@pytest.mark.parametrize("weights", [None, amounts])
@pytest.mark.parametrize(
    ("ours", "theirs", "model", "data"),
    [
        (fm.scorer("f2", pos_label="fraud"), F2, LinearSVC(), (X, words)),
        (fm.scorer("roc_auc", pos_label="fraud"), "roc_auc", LinearSVC(), (X, words)),
        (fm.scorer("average_precision"), "average_precision", LinearSVC(), (X, y)),
        (fm.scorer("brier"), "neg_brier_score", LogisticRegression(), (X, y)),
        (fm.scorer("log_loss", logits=True), "neg_log_loss", LogisticRegression(), (X, y == 1)),
        (fm.scorer("macro_f1"), "f1_macro", LogisticRegression(), (X3, y3)),
        (fm.scorer("macro_roc_auc"), "roc_auc_ovr", LogisticRegression(), (X3, np.array([2, 5, 1])[y3])),
        (fm.scorer("log_loss"), "neg_log_loss", LogisticRegression(), (X3, np.array(["c", "a", "b"])[y3])),
    ],
)
def test_scorers_agree_with_scikit_learn(ours, theirs, model, data, weights):
    model.fit(*data)
    expected = metrics.get_scorer(theirs)(model, *data, sample_weight=weights)
    assert pickle.loads(pickle.dumps(ours))(model, *data, sample_weight=weights) == pytest.approx(expected)


def test_multilabel_probabilities_come_from_each_output():
    features, labels = make_multilabel_classification(80, random_state=0)
    model = RandomForestClassifier(5, max_depth=2, random_state=0).fit(features, labels)
    expected = metrics.get_scorer("roc_auc")(model, features, labels)
    assert fm.scorer("macro_roc_auc")(model, features, labels) == pytest.approx(expected)


def test_a_threshold_applies_to_the_probability_of_the_positive_class():
    model = LogisticRegression().fit(X, words)
    expected = metrics.recall_score(y, model.predict_proba(X)[:, 0] >= 0.2)
    assert fm.scorer("recall", pos_label="fraud", threshold=0.2)(model, X, words) == pytest.approx(expected)


def test_columns_keep_their_classes_when_folds_hold_different_ones():
    model = LogisticRegression().fit(X3, np.array([0, 2, 3])[y3])
    expected = metrics.roc_auc_score(y3 == 2, model.predict_proba(X3)[:, 1])
    assert fm.scorer("roc_auc[2]")(model, X3, y3) == pytest.approx(expected)


def test_scores_of_pairs_of_classes_are_refused():
    with pytest.raises(fm.InputError, match="a column for each class"):
        fm.scorer("macro_roc_auc")(SVC(decision_function_shape="ovo").fit(X3, y3), X3, y3)


def test_a_weighted_grid_search_in_two_processes():
    scoring = {"ours": fm.scorer("f2", pos_label="fraud"), "theirs": F2}
    search = GridSearchCV(
        LogisticRegression(), {"C": [0.001, 1]}, scoring=scoring, refit="ours", n_jobs=2, cv=3
    )
    results = search.fit(X, words, sample_weight=amounts).cv_results_
    assert results["mean_test_ours"] == pytest.approx(results["mean_test_theirs"])
    assert results["mean_test_ours"].min() > 0


def _loss(truth, predicted, amount, sample_weight):
    return -np.sum(sample_weight * (amount * (truth > predicted) + 2 * predicted))


def test_weights_and_costs_are_routed():
    with sklearn.config_context(enable_metadata_routing=True):
        scoring = {
            "ours": fm.scorer("cost", cost=fm.Cost(miss="amount", alert=2)).set_score_request(
                sample_weight="w"
            ),
            "theirs": metrics.make_scorer(_loss).set_score_request(amount=True, sample_weight="w"),
        }
        params = {"amount": amounts, "w": amounts[::-1]}
        results = cross_validate(LogisticRegression(), X, y, scoring=scoring, params=params)
    assert results["test_ours"] == pytest.approx(results["test_theirs"])


def test_a_cost_may_be_a_column_of_x():
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(amount=amounts)
    model = LogisticRegression().fit(frame, y)
    score = fm.scorer("cost", cost=fm.Cost(miss="amount", alert=2))
    assert score(model, frame, y) == pytest.approx(_loss(y, model.predict(frame), amounts, 1))
    with pytest.raises(fm.InputError, match="neither a column"):
        score(model, X, y)


@pytest.mark.parametrize(
    ("measure", "options", "message"),
    [
        ("f1_macro", {}, "macro_f1"),
        ("f1[*]", {}, "several numbers"),
        ("cost", {}, "needs prices"),
        ("cost", {"cost": fm.Cost(miss=amounts)}, "Name it instead"),
        ("f1", {"sample_weight": amounts}, "fit"),
        ("f1", {"positive": 1}, "Unexpected keyword"),
    ],
)
def test_a_bad_scorer_fails_before_the_search(measure, options, message):
    with pytest.raises((fm.InputError, TypeError), match=message):
        fm.scorer(measure, **options)


def test_making_a_scorer_does_not_import_scikit_learn():
    code = "import sys, fmeasure; fmeasure.scorer('f2'); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("labels", [y, words])
@pytest.mark.parametrize(
    ("model", "method"), [(LogisticRegression(), "predict_proba"), (SVC(), "decision_function")]
)
def test_the_threshold_is_the_best_on_out_of_fold_scores(model, method, labels):
    positive, negative = labels[y == 1][0], labels[y == 0][0]
    tuned = ThresholdClassifier(model, maximize="f2", pos_label=positive, cv=3).fit(X, labels)
    second = positive > negative

    def of_positive(scores):
        return scores[:, int(second)] if scores.ndim == 2 else scores if second else -scores

    held_out = of_positive(cross_val_predict(model, X, labels, cv=StratifiedKFold(3), method=method))
    flags = held_out >= np.sort(held_out)[::-1, None]
    best = np.argmax(5 * (flags @ y) / (4 * y.sum() + flags.sum(axis=1)))
    assert tuned.threshold_ == pytest.approx(np.sort(held_out)[::-1][best])
    scores = of_positive(getattr(model.fit(X, labels), method)(X))
    tuned = pickle.loads(pickle.dumps(tuned))
    assert tuned.predict(X).tolist() == np.where(scores >= tuned.threshold_, positive, negative).tolist()
    tuned.threshold_ = scores[0]
    assert tuned.predict(X)[0] == positive


def test_groups_weights_and_costs_reach_the_threshold():
    frame, groups = pd.DataFrame(X, columns=list("abcdef")).assign(amount=amounts), np.arange(240) // 4
    weights, cost = amounts[::-1] / 25, partial(fm.Cost, alert=9)
    tuned = ThresholdClassifier(LogisticRegression(), cost=cost(miss="amount"), cv=GroupKFold(3))
    tuned.fit(frame, y, sample_weight=weights, groups=groups)
    scores = cross_val_predict(
        LogisticRegression(), frame, y, groups=groups, cv=GroupKFold(3), method="predict_proba",
        params={"sample_weight": weights},
    )[:, 1]  # fmt: skip
    point = fm.choose_threshold(y, scores, cost=cost(miss=amounts), sample_weight=weights)
    assert tuned.threshold_ == pytest.approx(point.threshold)


@pytest.mark.parametrize(
    "goal", [{"maximize": "f2"}, {"require": "recall >= 0.5"}, {"cost": fm.Cost(miss=1)}]
)
def test_the_positive_class_is_never_guessed(goal):
    with pytest.raises(fm.InputError, match="needs a positive class"):
        ThresholdClassifier(LogisticRegression(), **goal).fit(X, words)


def test_a_model_that_flags_nothing_still_ranks():
    tuned = ThresholdClassifier(LogisticRegression(), cost=fm.Cost(miss=1, alert=100)).fit(X, y)
    assert not tuned.predict(X).any()
    assert fm.scorer("roc_auc")(tuned, X, y) == pytest.approx(fm.scorer("roc_auc")(tuned.estimator_, X, y))


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_checks_pass():
    results = check_estimator(ThresholdClassifier(LogisticRegression(), cv=2), on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_scores_of_labels_follow_the_columns_of_y():
    features, truth = make_multilabel_classification(100, n_classes=3, random_state=0)
    truth = pd.DataFrame(truth, columns=list("zam"))
    model = OneVsRestClassifier(LogisticRegression()).fit(features, truth)
    found = fm.scorer("macro_roc_auc", labels=sorted(truth))(model, features, truth)
    assert found == pytest.approx(metrics.roc_auc_score(truth, model.predict_proba(features)))


def test_a_threshold_that_is_no_probability_is_a_margin():
    model = LogisticRegression().fit(X, y)
    expected = metrics.f1_score(y, model.decision_function(X) >= -0.7)
    assert fm.scorer("f1", threshold=-0.7)(model, X, y) == pytest.approx(expected)


def test_a_threshold_is_not_applied_twice():
    model = ThresholdClassifier(LogisticRegression()).fit(X, y)
    with pytest.raises(fm.InputError, match="its own threshold"):
        fm.scorer("f1", threshold=model.operating_point_)(model, X, y)


def test_margins_for_each_label():
    features, truth = make_multilabel_classification(100, n_classes=2, random_state=0)
    model = OneVsRestClassifier(LogisticRegression()).fit(features, truth)
    expected = metrics.f1_score(truth, model.decision_function(features) >= [-0.3, 0.2], average="macro")
    for threshold in ([-0.3, 0.2], {0: -0.3, 1: 0.2}):
        assert fm.scorer("macro_f1", threshold=threshold)(model, features, truth) == pytest.approx(expected)


def test_scorers_agree_with_scikit_learns_on_awkward_estimators():
    from sklearn.datasets import make_classification
    from sklearn.ensemble import IsolationForest
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import get_scorer
    from sklearn.model_selection import TunedThresholdClassifierCV

    rows, flags = make_classification(120, weights=[0.7], flip_y=0.2, random_state=0)
    letters = np.array(["c", "C"])[flags]
    model = LogisticRegression().fit(rows, letters)
    assert fm.scorer("macro_f1")(model, rows, letters) == pytest.approx(
        get_scorer("f1_macro")(model, rows, letters)
    )
    forest, signs = IsolationForest(n_estimators=10, random_state=0).fit(rows), 1 - 2 * flags
    for name in ("roc_auc", "average_precision", "f1"):
        assert fm.scorer(name)(forest, rows, signs) == pytest.approx(get_scorer(name)(forest, rows, signs))
    ours = [
        fm.scorer("f1"),
        fm.scorer("f1", pos_label="C"),
        fm.scorer("cost", cost=fm.Cost(miss=1, false_alarm=1)),
    ]
    for scoring, truth, theirs in zip(ours, (flags, letters, flags), ("f1", "f1", "accuracy"), strict=True):
        tuned, expected = (
            TunedThresholdClassifierCV(LogisticRegression(), scoring=one, thresholds=10, cv=2).fit(rows, y)
            for one, y in ((scoring, truth), (theirs, flags))
        )
        assert tuned.best_threshold_ == pytest.approx(expected.best_threshold_, abs=1e-3)


def test_a_search_that_picks_one_against_one_scores_is_refused():
    from sklearn.datasets import load_iris
    from sklearn.model_selection import GridSearchCV
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    rows, truth = load_iris(return_X_y=True)
    search = GridSearchCV(make_pipeline(SVC()), {"svc__decision_function_shape": ["ovo"]}, cv=2)
    with pytest.raises(fm.InputError, match='"ovr"'):
        fm.scorer("macro_roc_auc")(search.fit(rows, truth), rows, truth)
    wrapped = OneVsRestClassifier(SVC(decision_function_shape="ovo")).fit(rows, truth)
    assert fm.scorer("macro_roc_auc")(wrapped, rows, truth) > 0.9


def test_an_ignored_truth_is_no_class_that_the_estimator_lacks():
    X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 1, 0, 1, 1, 1])
    model, kept = LogisticRegression().fit(X, y), np.arange(8) != 1
    flagged = model.predict_proba(X)[kept, 1] >= 0.3
    score = fm.scorer("precision", threshold=0.3, ignore=-1)(model, X, np.where(kept, y, -1))
    assert score == pytest.approx(y[kept][flagged].mean())
