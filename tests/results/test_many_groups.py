"""Groups that are worked out a block at a time have the figures that they have when all are at once."""

import tracemalloc

import numpy as np
import pytest

import fmeasure as fm
from fmeasure.core import group_blocks

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(4, size=400)
GUESS = np.where(RANDOM.random(400) < 0.7, TRUTH, RANDOM.integers(4, size=400))
GROUP = RANDOM.integers(7, size=400)
DESIGNS = {
    "plain": {},
    "weights": {"sample_weight": RANDOM.random(400)},
    "weights of the truth": {"sample_weight": np.where(GROUP < 3, TRUTH + 1.0, GUESS + 1.0)},
    "clusters": {"cluster": RANDOM.integers(60, size=400)},
    "strata": {"strata": RANDOM.integers(3, size=400)},
    "scores": {"y_score": RANDOM.dirichlet(np.ones(4), 400)},
    "dropped": {"y_pred": np.where((GROUP == 1) & (TRUTH == 2), None, GUESS), "missing": "drop"},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_blocks_change_no_figure(design, monkeypatch):
    def figures():
        report = fm.evaluate(TRUTH, **{"y_pred": GUESS, "by": GROUP} | DESIGNS[design])
        return report.to_metrics() | {"direct": report.groups[5]["macro_f1"].low}, str(report)

    numbers, text = figures()
    monkeypatch.setattr(group_blocks, "BLOCK_CELLS", 8)
    assert figures() == (pytest.approx(numbers, nan_ok=True), text)


def test_printing_holds_no_table_of_all_groups_and_classes():
    truth = np.arange(20_000) % 499
    report = fm.evaluate(truth, np.roll(truth, 1) // 2 * 2, by=np.arange(20_000) % 2000)
    tracemalloc.start()
    str(report)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 8 * 499 * 2000  # Less than eight such tables of floats.
