"""Intervals and tests against SciPy and pROC."""

import csv

import numpy as np
import pytest
from scipy import stats

import fmeasure as fm
from fmeasure.inference.intervals import influence_on
from fmeasure.inference.paired import difference_influence
from fmeasure.inference.wilson import beta_low, normal_of, normal_quantile, student_of

Z = stats.norm.ppf(0.975)


@pytest.fixture(scope="module")
def asah(reference_data):
    (path,) = (reference_data / "proc_asah").glob("*.csv")
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    scores = {name: [float(row[name]) for row in rows] for name in ("wfns", "s100b", "ndka")}
    return [row["outcome"] == "Poor" for row in rows], scores


@pytest.mark.parametrize(("new", "old"), [("wfns", "s100b"), ("wfns", "ndka"), ("ndka", "s100b")])
def test_paired_delong_is_procs(asah, published, new, old):
    (truth, scores), expected = asah, published("proc_asah")
    result = fm.compare(truth, y_score={old: scores[old], new: scores[new]}, measure="roc_auc")
    effects = difference_influence(
        result.bound.statistic, *(each.evidence for each in result.reports.values())
    )
    gap, error, name = effects.value.item(), np.sqrt(effects.variance.item()), f"delong_paired/{new}-{old}"
    assert gap / error == expected[f"{name}/z"]
    assert result[new].p_value == expected[f"{name}/p"]
    # pROC's bounds are plain normal ones, so they give its variance away.
    assert gap - Z * error == expected[f"{name}/diff_ci95_low"]


@pytest.mark.parametrize("name", ["ndka", "s100b"])
def test_delongs_variance_is_procs(asah, published, name):
    truth, scores = asah
    result = fm.compare(truth, y_score={"a": scores[name], "b": scores[name]}, measure="roc_auc")
    (effects,) = influence_on(result.bound.statistic, [result.reports["a"].evidence])
    high = effects.value + Z * np.sqrt(effects.variance)
    assert high.item() == published("proc_asah")[f"delong_ci95/{name}/high"]


@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
@pytest.mark.parametrize(
    ("hits", "errors"), [(10, 10), (81, 182), (9990, 10), (0, 20), (3, 40), (25, 1), (4, 4), (5, 0)]
)
def test_a_share_has_wilsons_bounds_or_exact_ones_where_it_is_few(hits, errors, level):
    report = fm.evaluate([1, 1, 0], [1, 0, 0], count=[hits, errors, 1], level=level)
    test = stats.binomtest(hits, hits + errors)
    wilson, exact = test.proportion_ci(level, "wilson"), test.proportion_ci(level, "exact")
    low = pytest.approx(wilson.low) if hits >= 10 or not errors else pytest.approx(exact.low, abs=0.006)
    high = pytest.approx(wilson.high) if errors >= 10 or not hits else pytest.approx(exact.high, abs=0.006)
    assert (report["recall"].low, report["recall"].high) == (low, high)


def test_f1_has_the_bounds_of_the_jaccard_index_mapped():
    found = fm.evaluate([1, 1, 0, 0], [1, 0, 1, 0], count=[60, 14, 11, 300])["f1"]
    jaccard = np.array(stats.binomtest(60, 85).proportion_ci(method="wilson"))
    assert (found.low, found.high) == pytest.approx(2 * jaccard / (1 + jaccard))


@pytest.mark.parametrize("level", [0.5, 0.9, 0.95, 0.99])
def test_closed_form_quantiles(level):
    z, tail, freedom = normal_quantile(level), (1 - level) / 2, np.array([3.0, 4, 7, 20, 1e3, 1e9])
    assert z == pytest.approx(stats.norm.isf(tail))
    assert student_of(z, freedom) == pytest.approx(stats.t.isf(tail, freedom), rel=0.03)
    assert normal_of(student_of(z, freedom), freedom) == pytest.approx(z)
    a, b = np.meshgrid([1.0, 2, 5, 30, 1e6], [1.0, 2, 5, 30, 1e6])
    assert (np.abs(beta_low(a, b, z) - stats.beta.ppf(tail, a, b)) < 0.08 * stats.beta.std(a, b)).all()
