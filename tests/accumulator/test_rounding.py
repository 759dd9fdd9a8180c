import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics

import fmeasure as fm
from fmeasure.core import rounding
from fmeasure.core.decision_rule import Threshold
from fmeasure.measures.areas import area_bounds
from fmeasure.measures.views import class_view
from tests.accumulator.batching import assert_same, fed

ROWS = 60_000
rng = np.random.default_rng(0)
TRUTH = rng.integers(2, size=ROWS)
LOGITS = 3 * rng.normal(size=ROWS) + 4 * TRUTH - 1
numbers = st.floats(allow_nan=False) | st.floats(0, 1)


@given(
    st.lists(numbers, min_size=1), numbers, st.lists(st.sampled_from(rounding.GRIDS), min_size=2, max_size=2)
)
def test_grids_are_nested_and_counts_are_exact_at_their_points(scores, cut, grids):
    scores = np.array(scores)
    fine, coarse = (rounding.rounded_down(scores, bits, [cut]) for bits in sorted(grids, reverse=True))
    assert (rounding.rounded_down(fine, min(grids), [cut]) == coarse).all()
    for point in (cut, *coarse):
        assert ((coarse >= point) == (scores >= point)).all()


@pytest.mark.parametrize("threshold", [1e-300, 0.1, 0.5, 0.999, 1.0])
def test_the_least_flagged_logit(threshold):
    cut = Threshold(threshold).least_flagged(logits=True)
    assert expit(np.nextafter(cut, -np.inf)) < threshold <= expit(cut)


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(rounding, "MAX_DISTINCT_SCORES", 10_000)


@pytest.mark.usefixtures("low_limit")
@pytest.mark.parametrize("logits", [False, True])
def test_scores_past_the_limit_keep_exact_counts_and_bounded_areas(logits, tmp_path):
    columns = {"y_true": TRUTH, "y_score": LOGITS if logits else expit(LOGITS)}
    options = {"threshold": 0.3, "logits": logits}
    total = fed(columns, range(0, ROWS + 1, 1000), **options)
    report = total.report()
    assert "scores:rounded" in report.signature
    assert len(report.evidence.scored.scores) <= 20_000
    assert report["f1"].value == pytest.approx(metrics.f1_score(TRUTH, expit(LOGITS) >= 0.3), rel=1e-12)
    bounds = area_bounds(class_view(1).tally(report.evidence))
    for name in ("roc_auc", "average_precision"):
        low, high = getattr(bounds, name)
        assert low <= getattr(metrics, f"{name}_score")(TRUTH, LOGITS) <= high < low + 1e-3

    fed(columns, [0, 55_000], **options).save(tmp_path / "rounded.npz")
    exact = fed(columns, [55_000, ROWS], **options)
    assert "rounded" not in exact.report().signature
    assert_same((exact + fm.Accumulator.load(tmp_path / "rounded.npz")).report(), report)


@pytest.mark.usefixtures("low_limit")
def test_many_rows_with_few_distinct_scores_stay_exact():
    columns = {"y_true": TRUTH, "y_score": expit(LOGITS).round(3).astype(np.float32)}
    report = fed(columns, range(0, ROWS + 1, 1000)).report()
    assert len(report.evidence.scored.scores) <= 2002
    assert_same(report, fm.evaluate(**columns))


@pytest.mark.usefixtures("low_limit")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_strata_survive_rounding(dtype, tmp_path):
    stratum = np.arange(ROWS) % 3
    columns = {"y_true": TRUTH, "y_score": expit(LOGITS).astype(dtype), "strata": stratum}
    columns["sample_weight"] = 1.0 + 50 * stratum
    fed(columns, range(0, ROWS + 1, 5000), threshold=0.7).save(tmp_path / "saved")
    report = fm.Accumulator.load(tmp_path / "saved").report()
    assert "scores:rounded" in report.signature
    units = report.evidence.scored_rows.units
    assert np.bincount(units.stratum.codes, units.weight).tolist() == [20_000, 51 * 20_000, 101 * 20_000]
    ours, exact = report["recall"], fm.evaluate(**columns, threshold=0.7)["recall"]
    assert (ours.value, ours.low, ours.high) == pytest.approx((exact.value, exact.low, exact.high))
