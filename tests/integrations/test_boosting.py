"""Early stopping keeps the round that scikit-learn's measure finds best, through every interface."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.datasets import make_classification

import fmeasure as fm
from fmeasure.integrations.boosting import eval_metric

ROUNDS = 12
WEIGHTS = np.random.default_rng(0).integers(1, 5, 200).astype(float)
CASES = [
    ("precision", 2, lambda y, p, w: metrics.precision_score(y, p >= 0.5, sample_weight=w)),
    ("brier", 2, lambda y, p, w: -metrics.brier_score_loss(y, p, sample_weight=w)),
    ("macro_f1", 3, lambda y, p, w: metrics.f1_score(y, p.argmax(axis=1), average="macro", sample_weight=w)),
]


def lightgbm_train(metric, classes, train, held_out, weights):
    import lightgbm

    objective = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
    settings = {**objective, "metric": "None", "learning_rate": 0.7, "verbose": -1, "num_threads": 1}
    given = {"valid_sets": [lightgbm.Dataset(*held_out, weight=weights)], "feval": metric}
    stop = lightgbm.early_stopping(ROUNDS, verbose=False)
    model = lightgbm.train(settings, lightgbm.Dataset(*train), ROUNDS, **given, callbacks=[stop])
    return model.best_iteration, lightgbm.train(settings, lightgbm.Dataset(*train), ROUNDS)


def lightgbm_fit(metric, classes, train, held_out, weights):
    import lightgbm

    settings = {"n_estimators": ROUNDS, "metric": "None", "learning_rate": 0.7, "verbose": -1, "n_jobs": 1}
    given = {"eval_X": held_out[0], "eval_y": held_out[1], "eval_sample_weight": [weights]}
    stop = lightgbm.early_stopping(ROUNDS, verbose=False)
    model = lightgbm.LGBMClassifier(**settings).fit(*train, **given, eval_metric=metric, callbacks=[stop])
    return model.best_iteration_, lightgbm.LGBMClassifier(**settings).fit(*train).booster_


def xgboost_train(metric, classes, train, held_out, weights):
    import xgboost

    objective = (
        {"objective": "multi:softprob", "num_class": 3} if classes > 2 else {"objective": "binary:logistic"}
    )
    given = {"evals": [(xgboost.DMatrix(*held_out, weight=weights), "held_out")], "custom_metric": metric}
    model = xgboost.train(
        {**objective, "nthread": 1}, xgboost.DMatrix(*train), ROUNDS, **given, early_stopping_rounds=ROUNDS
    )
    return model.best_iteration + 1, model


def xgboost_fit(metric, classes, train, held_out, weights):
    import xgboost

    model = xgboost.XGBClassifier(
        n_estimators=ROUNDS, eval_metric=metric, early_stopping_rounds=ROUNDS, n_jobs=1
    )
    model.fit(*train, eval_set=[held_out], sample_weight_eval_set=[weights])
    return model.best_iteration + 1, model.get_booster()


@pytest.mark.integration
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(("measure", "classes", "goodness"), CASES)
@pytest.mark.parametrize("fit", [lightgbm_train, lightgbm_fit, xgboost_train, xgboost_fit])
def test_the_best_round_is_kept(fit, measure, classes, goodness, weights):
    rows, truth = make_classification(500, n_informative=4, n_classes=classes, flip_y=0.2, random_state=0)
    held_out = rows[300:], truth[300:]
    best, booster = fit(eval_metric(measure), classes, (rows[:300], truth[:300]), held_out, weights)

    def chances(rounds):
        if fit in (lightgbm_train, lightgbm_fit):
            return booster.predict(held_out[0], num_iteration=rounds)
        return booster.inplace_predict(held_out[0], iteration_range=(0, rounds))

    values = [goodness(held_out[1], chances(rounds), weights) for rounds in range(1, ROUNDS + 1)]
    assert values[best - 1] == pytest.approx(max(values), abs=1e-6)
    assert max(values) > min(values) + 1e-3


def test_classes_margins_and_what_cannot_guide_a_booster():
    assert eval_metric("accuracy")(np.array([0, 1, 2, 2]), np.array([0.0, 1, 2, 1])) == -0.75
    assert eval_metric("fn", logits=True)(np.array([1, 1, 0]), np.array([0.2, -3, 1])) == 1
    with pytest.raises(fm.InputError, match="undefined on this evaluation set"):
        eval_metric("recall")(np.array([0, 0]), np.array([0.1, 0.2]))
    with pytest.raises(fm.InputError, match="several numbers"):
        eval_metric("f1[*]")


def logistic_loss(truth, margins):
    chances = expit(margins)
    return chances - truth, chances * (1 - chances)


def last_round(interface, metric, objective):
    """Return the metric's value after three small steps, with the truth and the margins, all in [0, 1]."""
    import lightgbm
    import xgboost

    rows, truth = make_classification(300, weights=[0.38], random_state=0)
    history, start = {}, np.full(300, 0.5)
    custom = objective is None and (lambda margins, data: logistic_loss(data.get_label(), margins))
    if interface == "xgboost.train":
        data = xgboost.DMatrix(rows, truth, base_margin=start)
        settings = {"objective": objective or "binary:logistic", "eta": 0.03, "nthread": 1}
        given = {"obj": custom or None, "custom_metric": metric, "evals_result": history}
        model = xgboost.train(settings, data, 3, evals=[(data, "valid")], **given)
        margins = model.predict(data, output_margin=True)
    elif interface == "XGBClassifier":
        settings = {"n_estimators": 3, "learning_rate": 0.03, "n_jobs": 1, "eval_metric": metric}
        model = xgboost.XGBClassifier(objective=objective or logistic_loss, **settings)
        model.fit(rows, truth, base_margin=start, eval_set=[(rows, truth)], base_margin_eval_set=[start])
        history, margins = model.evals_result(), model.predict(rows, output_margin=True, base_margin=start)
    else:
        settings = {"learning_rate": 0.03, "metric": "None", "verbose": -1, "n_jobs": 1}
        record = [lightgbm.record_evaluation(history)]
        if interface == "lightgbm.train":
            data = lightgbm.Dataset(rows, truth, init_score=start)
            settings["objective"] = objective or custom
            model = lightgbm.train(settings, data, 3, [data], feval=metric, callbacks=record)
        else:
            model = lightgbm.LGBMClassifier(objective=objective or logistic_loss, n_estimators=3, **settings)
            given = {"eval_X": rows, "eval_y": truth, "eval_init_score": [start], "eval_metric": metric}
            model.fit(rows, truth, init_score=start, **given, callbacks=record)
        margins = start + model.predict(rows, raw_score=True)
    assert 0 < margins.min() < 0.5 < margins.max() < 1
    (logged,) = history.values()
    return abs(list(logged.values())[-1][-1]), truth, margins


@pytest.mark.integration
@pytest.mark.parametrize("interface", ["xgboost.train", "XGBClassifier", "lightgbm.train", "LGBMClassifier"])
def test_the_margins_of_a_custom_objective_are_never_taken_for_probabilities(interface):
    with pytest.raises(fm.InputError, match=r"(?s)A custom objective gives raw scores.*pass logits=True"):
        last_round(interface, eval_metric("f1"), None)
    for metric, oracle in (
        (eval_metric("f1", logits=True), lambda y, margins: metrics.f1_score(y, margins >= 0)),
        (eval_metric("f1", logits=False), lambda y, margins: metrics.f1_score(y, margins >= 0.5)),
        (eval_metric("roc_auc"), metrics.roc_auc_score),
    ):
        value, truth, margins = last_round(interface, metric, None)
        assert value == pytest.approx(oracle(truth, margins), abs=1e-5)


@pytest.mark.integration
@pytest.mark.parametrize("interface", ["xgboost.train", "XGBClassifier"])
def test_the_margins_of_logitraw_are_logits(interface):
    value, truth, margins = last_round(interface, eval_metric("brier"), "binary:logitraw")
    assert value == pytest.approx(metrics.brier_score_loss(truth, expit(margins)), abs=1e-5)
    with pytest.raises(fm.InputError, match="any threshold as a probability"):
        last_round(interface, eval_metric("f1", threshold=0.62), "binary:logitraw")
    value, *_ = last_round(interface, eval_metric("f1", threshold=0.62, logits=True), "binary:logitraw")
    assert value == pytest.approx(metrics.f1_score(truth, expit(margins) >= 0.62), abs=1e-5)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("interface", "objective"), [("XGBClassifier", "binary:logistic"), ("lightgbm.train", "xentropy")]
)
def test_probabilities_are_never_taken_for_logits(interface, objective):
    with pytest.raises(fm.InputError, match="Leave out logits=True"):
        last_round(interface, eval_metric("brier", logits=True), objective)
    value, truth, margins = last_round(interface, eval_metric("brier"), objective)
    assert value == pytest.approx(metrics.brier_score_loss(truth, expit(margins)), abs=1e-5)


@pytest.mark.parametrize("logits", [False, True])
def test_a_binary_booster_scores_class_1_whichever_is_positive(logits):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200)
    margin = rng.normal(size=200) + 2 * truth - 1
    for measure, expected in [
        ("f1", metrics.f1_score(truth == 0, expit(-margin) >= 0.7)),
        ("average_precision", metrics.average_precision_score(truth == 0, -margin)),
    ]:
        metric = eval_metric(measure, pos_label=0, threshold=0.7, logits=logits)
        assert metric(truth, margin if logits else expit(margin)) == pytest.approx(-expected)
