import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

import fmeasure as fm
from fmeasure.sklearn_api import score_measures as plain

pytestmark = pytest.mark.usefixtures("both_paths")
few = settings(max_examples=15)


@st.composite
def scored(draw, classes=2, most=60):
    """Labels, rows of probabilities with ties, and perhaps weights. Every class has some weight."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.integers(classes, most))
    truth = np.concatenate([np.arange(classes), random.integers(0, classes, rows - classes)])
    scores = random.integers(1, draw(st.sampled_from([2, 4, 10**9])), (rows, classes))
    weight = random.random(rows) * np.where(np.arange(rows) < classes, 1, random.integers(0, 3, rows))
    return truth, scores / scores.sum(axis=1, keepdims=True), weight if draw(st.booleans()) else None


def close(value):
    return pytest.approx(value, abs=1e-12, rel=1e-12)


def agree(name, *arguments, **keywords):
    # From 1.10, scikit-learn divides in the scores' precision, so it gets the same numbers as float64.
    wide = [own.astype(float) if getattr(own, "dtype", None) == np.float32 else own for own in arguments]
    with warnings.catch_warnings(action="error"):
        ours, theirs = getattr(plain, name)(*arguments, **keywords), getattr(metrics, name)(*wide, **keywords)
    for mine, expected in zip(ours, theirs, strict=True) if isinstance(theirs, tuple) else [(ours, theirs)]:
        assert np.shape(mine) == np.shape(expected)
        assert mine == close(expected)
    return theirs


@settings(max_examples=40)
@given(scored(), st.sampled_from([0.01, 0.25, 1 / 3, 0.9, 1]))
def test_binary(rows, max_fpr):
    truth, scores, weight = rows[0], rows[1][:, 1], rows[2]
    report = fm.evaluate(truth, y_score=scores, sample_weight=weight)
    for measure, name, keywords in [
        ("average_precision", "average_precision_score", {}),
        ("roc_auc", "roc_auc_score", {}),
        (f"roc_auc@{max_fpr}", "roc_auc_score", {"max_fpr": max_fpr}),
        ("brier", "brier_score_loss", {}),
        ("log_loss", "log_loss", {}),
    ]:
        assert report[measure].value == close(agree(name, truth, scores, sample_weight=weight, **keywords))
    agree("log_loss", truth, scores, sample_weight=weight, normalize=False)
    agree("brier_score_loss", truth, scores, sample_weight=weight, scale_by_half=False)
    other = metrics.average_precision_score(truth, -scores, pos_label=0, sample_weight=weight)
    assert report["average_precision[0]"].value == close(other)


@settings(max_examples=40)
@given(scored(3), st.booleans(), st.sampled_from([np.float32, np.float64]))
def test_curves(rows, drop, kind):
    truth, scores, weight = rows
    for name in ("roc_curve", "precision_recall_curve"):
        keywords = {"pos_label": 2, "sample_weight": weight, "drop_intermediate": drop}
        agree(name, truth, (scores[:, 2] - 0.3).astype(kind), **keywords)


@few
@given(scored(4), st.sampled_from(["macro", "weighted", "micro", None]))
def test_multiclass(rows, average):
    truth, scores, weight = rows
    report = fm.evaluate(truth, y_score=scores, sample_weight=weight)
    for name, keywords in (("roc_auc", {"multi_class": "ovr"}), ("average_precision", {})):
        expected = agree(f"{name}_score", truth, scores, average=average, sample_weight=weight, **keywords)
        ours = (
            report[f"{average}_{name}"].value if average else [report[f"{name}[{c}]"].value for c in range(4)]
        )
        assert ours == close(expected)


@few
@given(scored(4), st.sampled_from(["macro", "weighted"]))
def test_one_against_one(rows, average):
    truth, scores, _ = rows
    expected = agree("roc_auc_score", truth, scores, multi_class="ovo", average=average)
    assert fm.evaluate(truth, y_score=scores)[f"{average}_roc_auc_ovo"].value == close(expected)


@few
@given(st.sampled_from([2, 3]).flatmap(scored))
def test_losses_of_a_matrix(rows):
    truth, scores, weight = np.array(["a", "b", "c"])[rows[0]], *rows[1:]
    labels = sorted(set(truth.tolist()))
    report = fm.evaluate(truth, y_score=scores, sample_weight=weight, labels=labels)
    assert report["brier"].value == close(agree("brier_score_loss", truth, scores, sample_weight=weight))
    assert report["log_loss"].value == close(agree("log_loss", truth, scores, sample_weight=weight))
    agree("brier_score_loss", truth, scores, scale_by_half=True)


@few
@pytest.mark.parametrize("average", ["macro", "weighted", "micro", "samples"])
@given(rows=scored(4, most=12))
def test_multilabel(rows, average):
    labels, scores, weight = rows
    truth = np.eye(4, dtype=int)[labels] | np.eye(4, dtype=int)[labels[::-1]]
    truth[:4] = np.eye(4)
    report = fm.evaluate(truth, y_score=scores, sample_weight=weight, task="multilabel")
    for measure, name, keywords in [
        ("average_precision", "average_precision_score", {}),
        ("roc_auc", "roc_auc_score", {}),
        ("roc_auc@0.4", "roc_auc_score", {"max_fpr": 0.4}),
    ]:
        expected = agree(name, truth, scores, average=average, sample_weight=weight, **keywords)
        assert report[f"{average}_{measure}"].value == close(expected)
    briers = [
        metrics.brier_score_loss(*pair, sample_weight=weight) for pair in zip(truth.T, scores.T, strict=True)
    ]
    support = np.average(truth, axis=0, weights=weight) if average == "weighted" else None
    assert report[f"{average}_brier"].value == close(np.average(briers, weights=support))


@few
@given(scored(most=2_000))
def test_brier_split(rows):
    scores, weight = rows[1][:, 1], rows[2]
    truth = np.where(np.arange(len(scores)) % 3, scores > 0.5, rows[0]).astype(int)
    fitted = IsotonicRegression().fit(scores, truth, weight)
    given, best, flat = (
        np.average((truth - forecast) ** 2, weights=weight)
        for forecast in (
            scores,
            np.interp(scores, fitted.X_thresholds_, fitted.y_thresholds_),
            np.average(truth, weights=weight),
        )
    )
    report = fm.evaluate(truth, y_score=scores, sample_weight=weight)
    found = [report[name].value for name in ("miscalibration", "discrimination", "uncertainty")]
    assert found == close([given - best, flat - best, flat])


@pytest.mark.parametrize("weighted", [False, True])
def test_many_blocks(weighted):
    random = np.random.default_rng(0)
    scores = random.random(60_000).round(5)
    truth, weight = random.random(60_000) < scores, random.random(60_000) if weighted else None
    for name in ("average_precision_score", "roc_auc_score", "log_loss"):
        agree(name, truth, scores, sample_weight=weight)
    agree("roc_auc_score", truth, scores, sample_weight=weight, max_fpr=0.6)
    agree("average_precision_score", truth, scores + random.random(60_000), sample_weight=weight)


def test_the_samples_average_with_one_label_a_row():
    random = np.random.default_rng(0)
    agree("average_precision_score", np.arange(30) % 3, random.random((30, 3)).round(1), average="samples")
