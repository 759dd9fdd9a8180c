"""The ways in which a search over thousands of labels saves memory change no threshold."""

import numpy as np
import pytest

import fmeasure as fm
from fmeasure.thresholds import search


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
