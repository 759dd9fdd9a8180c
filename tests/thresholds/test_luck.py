"""A threshold's required bound is not met by luck, and the guard leaves sound choices alone."""

import numpy as np
import pytest
from scipy.stats import binomtest

import fmeasure as fm
from studies.threshold_bounds import level_at, shares

SCORE = np.linspace(1, 0, 2000)
LUCKY = np.r_[np.ones(40), np.tile([0, 1, 1, 1, 1, 1, 1, 1], 120), np.zeros(1000)] > 0
"""After 40 hits, precision settles at 7 in 8. So long a run is no rarity at a precision of 0.9."""
PRECISE = {"maximize": "recall", "require": "precision.low >= 0.9", "folds": 0}


def wilson_low(hits, rows):
    return binomtest(int(hits), int(rows)).proportion_ci(method="wilson").low


def test_a_lucky_run_is_refused_and_the_advice_leads_to_a_threshold():
    assert wilson_low(40, 40) > 0.9
    with pytest.raises(fm.NoThresholdError, match=r"(?s)luck.*more rows, or lower the limit") as refusal:
        fm.choose_threshold(LUCKY, SCORE, **PRECISE)
    assert refusal.value.nearest.threshold == SCORE[39]
    assert not refusal.value.nearest.met
    assert fm.choose_threshold(LUCKY, SCORE, count=np.full(2000, 5), **PRECISE).met
    assert fm.choose_threshold(LUCKY, SCORE, **PRECISE | {"require": "precision.low >= 0.8"}).met


@pytest.mark.parametrize("per_label", [False, True])
def test_each_label_is_guarded(per_label):
    truth, scores = np.column_stack([SCORE > 0.5, LUCKY]), np.column_stack([SCORE, SCORE])
    keywords = {"task": "multilabel", "per_label": per_label, "folds": 0}
    assert fm.choose_threshold(truth, scores, require="precision[0].low >= 0.9", **keywords).met
    with pytest.raises(fm.NoThresholdError, match="luck"):
        fm.choose_threshold(truth, scores, require="precision[1].low >= 0.9", **keywords)


def test_a_rising_precision_gets_the_last_cut_that_meets_the_bound():
    score = SCORE[::4]
    truth = np.random.default_rng(0).random(500) < score
    passing = [k for k in range(500) if truth[k] and wilson_low(truth[: k + 1].sum(), k + 1) >= 0.75]
    point = fm.choose_threshold(truth, score, **PRECISE | {"require": "precision.low >= 0.75"})
    assert point.threshold == score[passing[-1]]


def test_recall_needs_no_further_margin():
    point = fm.choose_threshold(
        LUCKY[:41], SCORE[::49], minimize="fpr", require="recall.low >= 0.91", folds=0
    )
    assert point.tuned["recall"].low == pytest.approx(wilson_low(40, 40))


def test_a_level_precision_seldom_ships():
    _, unguarded, _, broken = shares(level_at(0.499), 1000, "precision.low >= 0.5", 60)
    assert unguarded > 0.12
    assert broken < 0.09
