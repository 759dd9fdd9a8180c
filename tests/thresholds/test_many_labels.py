"""The ways in which a search over thousands of labels saves memory change no threshold."""

import numpy as np
import pytest

import fmeasure as fm
from fmeasure.thresholds import labels, search


@pytest.mark.parametrize("count", [1, 1000])  # The sums fit in 16 bits, and they do not.
def test_the_shared_threshold_is_the_best_of_all_scores_in_blocks_of_any_size(count, monkeypatch):
    monkeypatch.setattr(search, "_MOST_CELLS", 60)
    monkeypatch.setattr(search, "_CACHED_CELLS", 1)
    random = np.random.default_rng(0)
    truth = random.random((100, 20)) < 0.2
    scores = (random.random(truth.shape) * 0.7 + 0.3 * truth).round(3)
    flags = scores >= np.unique(scores)[:, None, None]
    micro_f1 = 2 * (flags & truth).sum(axis=(1, 2)) / (flags.sum(axis=(1, 2)) + truth.sum())
    settings = {"maximize": "micro_f1", "per_label": False, "count": np.full(100, count), "folds": 0}
    point = fm.choose_threshold(truth, scores, task="multilabel", **settings)
    assert point.threshold == np.unique(scores)[micro_f1.argmax()]


@pytest.mark.parametrize("measure", ["macro_f1", "cost"])
def test_a_range_of_shared_thresholds_is_rated_alike_in_parts(measure, monkeypatch):
    monkeypatch.setattr(labels, "_CELLS_AT_ONCE", 1)
    random = np.random.default_rng(1)
    truth, weight, miss = random.random((80, 30)) < 0.2, random.lognormal(0, 2, 80), random.integers(1, 9, 80)
    scores = (random.random(truth.shape) * 0.9 + 0.1 * truth).round(3)
    flags = scores >= np.unique(scores)[:, None, None]
    f1 = (2 * weight @ (flags & truth) / (weight @ flags + weight @ truth)).mean(axis=1)
    cost = (weight @ (miss[:, None] * (truth & ~flags) + flags)).sum(axis=1)
    goal = {"cost": fm.Cost(miss=miss, alert=1)} if measure == "cost" else {}
    point = fm.choose_threshold(
        truth, scores, task="multilabel", per_label=False, sample_weight=weight, **goal
    )
    assert point.tuned[measure].value == pytest.approx(cost.min() if goal else f1.max())
