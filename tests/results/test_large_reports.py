"""Many rows are worked out in blocks and threads, which must not change a figure."""

import numpy as np
import pytest
from scipy.stats import binomtest, norm, rankdata

import fmeasure as fm
from fmeasure.kernels.runtime import MIN_THREAD_ROWS


def placements(true, score):
    """DeLong's placement values of the positives and of the negatives, from midranks."""
    every = rankdata(score)
    return [(every[side] - rankdata(score[side])) / (~side).sum() for side in (true, ~true)]


@pytest.mark.parametrize("decimals", [3, 17])
def test_the_intervals_of_many_scores_are_delongs_and_wilsons(decimals):
    random = np.random.default_rng(0)
    true = random.random(2 * MIN_THREAD_ROWS + 1) < 0.2
    old, new = (norm.cdf(random.normal(gap * true)).round(decimals) for gap in (1, 1.01))

    def width(sides):
        return 2 * norm.ppf(0.975) * np.sqrt(sum(side.var(ddof=1) / len(side) for side in sides))

    measures = fm.evaluate(true, y_score=new).to_dict()["measures"]
    auc, uncertainty = measures["roc_auc"], measures["uncertainty"]
    assert auc["high"] - auc["low"] == pytest.approx(width(placements(true, new)), rel=1e-3)
    shares = np.array(binomtest(true.sum(), len(true)).proportion_ci(method="wilson"))
    assert [uncertainty["low"], uncertainty["high"]] == pytest.approx(shares * (1 - shares), rel=1e-6)
    change = fm.compare(true, y_score={"old": old, "new": new}, measure="roc_auc")["new"].difference
    paired = map(np.subtract, placements(true, new), placements(true, old))
    assert change.high - change.low == pytest.approx(width(paired), rel=1e-3)
