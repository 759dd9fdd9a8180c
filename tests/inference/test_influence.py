"""The sparse effects against their definitions, worked out by leaving rows out or nudging their weights."""

import numpy as np
import pytest
from sklearn import metrics

import fmeasure as fm
from fmeasure.inference.intervals import influence_on
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import Measure


def effects_of(report, measure):
    bound = bind(Measure.parse(measure), report.evidence)
    return influence_on(bound.statistic, [report.evidence])[0].effects, bound.column


@pytest.mark.parametrize(
    ("measure", "definition"),
    [
        ("macro_f1", lambda *rows, **weight: metrics.f1_score(*rows, average="macro", **weight)),
        ("weighted_precision", lambda *rows, **w: metrics.precision_score(*rows, average="weighted", **w)),
        ("mcc", metrics.matthews_corrcoef),
        ("kappa", metrics.cohen_kappa_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
    ],
)
def test_a_pooled_effect_is_what_leaving_the_cluster_out_does(measure, definition):
    rng = np.random.default_rng(0)
    truth, cluster, weight = rng.integers(6, size=90), np.arange(90) % 15, rng.lognormal(size=90)
    pred = np.where(rng.random(90) < 0.7, truth, rng.integers(6, size=90))
    left_out = np.array([definition(truth, pred, sample_weight=weight * (cluster != i)) for i in range(15)])
    effects, _ = effects_of(fm.evaluate(truth, pred, cluster=cluster, sample_weight=weight), measure)
    assert effects.effect == pytest.approx(left_out.mean() - left_out)


@pytest.mark.parametrize(
    ("measure", "tolerance"),
    [("f2[1]", 1e-9), ("micro_f1", 1e-9), ("specificity[2]", 1e-9), ("macro_npv", 0.05)],
)
def test_the_variance_of_multilabel_clusters_is_the_jackknifes(measure, tolerance):
    rng = np.random.default_rng(1)
    truth, cluster = rng.random((120, 4)) < 0.2, np.arange(120) // 3
    pred = truth ^ (rng.random((120, 4)) < 0.15)
    report = fm.evaluate(truth, pred, cluster=cluster)
    left_out = np.array(
        [fm.evaluate(truth[cluster != i], pred[cluster != i])[measure].value for i in range(40)]
    )
    effects, column = effects_of(report, measure)
    expected = np.square(left_out - report[measure].value).sum()
    assert effects.variance[0, column] == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("digits", [1, 9])
@pytest.mark.parametrize(
    ("measure", "definition"),
    [
        ("roc_auc", metrics.roc_auc_score),
        ("roc_auc@0.3", lambda *rows, **weight: metrics.roc_auc_score(*rows, max_fpr=0.3, **weight)),
        ("average_precision", metrics.average_precision_score),
    ],
)
def test_the_effect_of_a_score_is_the_slope_in_its_weight(measure, definition, digits):
    rng = np.random.default_rng(2)
    truth = rng.random(3000) < 0.4
    scores = rng.normal(truth).round(digits)
    effects, _ = effects_of(fm.evaluate(truth, y_score=scores), measure)
    value = definition(truth, scores)
    nudged = [definition(truth, scores, sample_weight=1 + 1e-3 * (np.arange(3000) == i)) for i in range(12)]
    assert effects.effect[:12] == pytest.approx((np.array(nudged) - value) / 1e-3, rel=0.02, abs=3e-6)
