from itertools import product
from math import isnan

import numpy as np
import pytest
from scipy.stats import binomtest, permutation_test

import fmeasure as fm
from fmeasure.inference.paired import holm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def compared(truth, old, new, measure, keyword="y_pred", **options):
    return fm.compare(truth, **{keyword: {"old": old, "new": new}}, measure=measure, **options)["new"]


def macro_f1(truth, pred):
    """Of each row of a matrix of predictions."""
    true, flagged = truth[:, None] == np.unique(truth), pred[..., None] == np.unique(truth)
    return (2 * (true & flagged).sum(axis=1) / (true.sum(axis=0) + flagged.sum(axis=1))).mean(axis=1)


def share_of_swaps(truth, old, new, swapped):
    """The swap test by its definition. The first row of `swapped` swaps nothing."""
    gaps = macro_f1(truth, np.where(swapped, old, new)) - macro_f1(truth, np.where(swapped, new, old))
    return np.mean(np.abs(gaps) >= abs(gaps[0]) - 1e-12)


@pytest.mark.parametrize("measure", ["f1", "macro_f1", "tp", "cost", "brier", "roc_auc", "average_precision"])
@pytest.mark.parametrize("design", ["sample_weight", "cluster", "count"])
def test_a_model_does_not_differ_from_itself(measure, design):
    rng = np.random.default_rng(0)
    truth, scores = rng.random(80) < 0.5, rng.random(80)
    options = {design: rng.integers(1, 20, 80), "cost": fm.Cost(miss=2)}
    found = compared(truth, scores, scores, measure, "y_score", **options)
    assert (found.p_value, found.difference.value) == (1, 0)
    assert found.difference.low < 0 < found.difference.high


@pytest.mark.parametrize(
    ("fixed", "broken"), [(1, 0), (3, 0), (6, 0), (7, 7), (12, 3), (540, 470), (9100, 8800)]
)
def test_accuracy_has_mcnemars_exact_p(fixed, broken):
    found = compared([1, 1, 0], [0, 1, 0], [1, 0, 0], "accuracy", count=[fixed, broken, 50])
    assert found.p_value == pytest.approx(binomtest(fixed, fixed + broken).pvalue, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("size", [1, 4])
def test_few_swaps_of_rows_or_clusters_are_counted_out(seed, size):
    rng = np.random.default_rng(seed)
    truth, cluster = rng.integers(3, size=60), np.arange(60) // size
    old, new = (np.where(rng.random(60) < right, truth, rng.integers(3, size=60)) for right in (0.3, 0.8))
    new = np.where(cluster < 10, new, old)
    swapped = np.array(list(product([False, True], repeat=10)))[:, np.minimum(cluster, 9)]
    found = compared(truth, old, new, "macro_f1", cluster=cluster if size > 1 else None)
    assert found.p_value == pytest.approx(share_of_swaps(truth, old, new, swapped), abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_tiny_test_sets_have_the_p_of_scipys_enumeration(seed):
    rng = np.random.default_rng(seed)
    truth, (old, new) = np.arange(9) % 3, rng.integers(3, size=(2, 9))
    statistics = {
        "macro_f1": lambda pred: macro_f1(truth, pred),
        "f1[1]": lambda pred: 2 * (pred[:, truth == 1] == 1).sum(axis=1) / (3 + (pred == 1).sum(axis=1)),
    }
    for measure, of in statistics.items():

        def gap(a, b, axis, of=of):
            return (of(np.atleast_2d(a)) - of(np.atleast_2d(b))).reshape(a.shape[:-1]).round(12)

        expected = permutation_test((new, old), gap, permutation_type="samples", vectorized=True).pvalue
        assert compared(truth, old, new, measure).p_value == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_many_swaps_agree_with_random_ones(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(5, size=150)
    old, new = (np.where(rng.random(150) < right, truth, rng.integers(5, size=150)) for right in (0.6, 0.7))
    swapped = (rng.random((4000, 150)) < 0.5) & (np.arange(4000) > 0)[:, None]
    expected = share_of_swaps(truth, old, new, swapped)
    error = np.sqrt(expected * (1 - expected) / 4000)
    assert compared(truth, old, new, "macro_f1").p_value == pytest.approx(expected, abs=3.5 * error + 0.002)


def test_models_with_other_thresholds_but_the_same_value_do_not_differ():
    # Precision is 0.8 for both, but one flags ten times as many rows.
    rows = {"y_true": [1, 0, 1, 0, 0], "count": [800, 200, 7200, 1800, 5000]}
    found = fm.compare(**rows, y_pred={"few": [1, 1, 0, 0, 0], "many": [1, 1, 1, 1, 0]}, measure="precision")
    assert found["many"].p_value == 1


@pytest.mark.parametrize("measure", ["f1", "mcc", "brier", "roc_auc", "average_precision"])
@pytest.mark.parametrize("design", ["sample_weight", "cluster"])
def test_exchanging_the_models_mirrors_the_difference(measure, design):
    rng = np.random.default_rng(1)
    truth = rng.random(150) < 0.4
    old, new = (1 / (1 + np.exp(-rng.normal(apart * (truth - 0.5)))) for apart in (1, 2))
    options = {design: rng.integers(1, 30, 150)}
    there, back = (compared(truth, *pair, measure, "y_score", **options) for pair in ((old, new), (new, old)))
    assert there.p_value == pytest.approx(back.p_value)
    assert there.difference.interval[:2] == pytest.approx((-back.difference.high, -back.difference.low))


def test_three_clusters_cannot_show_a_difference_however_many_rows_they_hold():
    truth, cluster = np.arange(900) % 2, np.arange(900) // 300
    noise = np.random.default_rng(0).random(900)
    assert compared(truth, noise, truth * 1.0, "f1", "y_score", cluster=cluster).p_value == 0.25
    found = compared(truth, noise, truth * 1.0, "roc_auc", "y_score", cluster=cluster)
    assert isnan(found.p_value)
    assert found.difference.reason
    assert found.verdict == "inconclusive"


def test_holm_is_monotone_and_capped():
    assert holm(np.array([0.6, 0.011, 0.01, 0.7])) == pytest.approx([1, 0.04, 0.04, 1])
    assert holm(np.array([])).size == 0
