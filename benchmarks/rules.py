"""What the rules beyond a threshold cost, beside the plain search and beside a peer.

Rules differ from the peer's and from a plain threshold, so these are only timed. `studies.rule_peers`
compares what they achieve, and the tests compare each with brute force.
"""

from functools import partial

import numpy as np
from scipy.special import expit

import fmeasure as fm
from benchmarks.harness import Calls, Case
from studies.rule_peers import classes

ROWS = 10**6
RULES = {
    "a band by price": lambda segment, day: {"cost": fm.Cost(miss=30, false_alarm=10, defer=3)},
    "a band by accuracy": lambda segment, day: {"require": "decided_accuracy >= 0.95"},
    "a capacity": lambda segment, day: {"capacity": 30, "period": day},
    "100 segments": lambda segment, day: {"per": segment},
}


def beside_plain(keywords, folds):
    random = np.random.default_rng(0)
    odds, segment, day = (
        random.normal(-2, 2, ROWS),
        random.integers(0, 100, ROWS),
        random.integers(0, 365, ROWS),
    )
    truth, scores = random.random(ROWS) < expit(odds), expit(odds + np.linspace(-1, 1, 100)[segment])

    def choose(**more):
        point = fm.choose_threshold(truth, scores, folds=folds, **more)
        assert (point.held_out or point.tuned)[point.measure].value > 0

    return Calls(partial(choose, **keywords(segment, day)), {"the plain search": choose})


def offsets(rows, width):
    from optimal_cutoffs import get_optimal_threshold

    truth, scores = classes(np.random.default_rng(0), rows, width)

    def ours():
        assert len(fm.choose_threshold(truth, scores, folds=0).threshold) == width

    def peer():
        assert len(get_optimal_threshold(truth, scores, method="coord_ascent").thresholds) == width

    return Calls(ours, {"optimal-classification-cutoffs": peer})


def cases():
    for name, keywords in RULES.items():
        for folds in (0, 10):
            yield Case(f"{name}, 1M rows, {folds} folds", partial(beside_plain, keywords, folds), 1 / 5)
    for rows, width in ((5_000, 10), (20_000, 50)):
        yield Case(f"offsets, {rows:,} x {width}", partial(offsets, rows, width), 10)
