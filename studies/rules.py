"""Is each decision rule's held-out figure honest, and does a requirement on a bound hold on new data?

    python -m studies.rules [RUNS] [WORD]

Each run draws 20 of a population's 600 days, which is 2,000 rows, and chooses a rule on them. Its true value
is what it does on the whole population. A run in which no rule meets the requirement ships nothing, and is
counted apart.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, softmax

import fmeasure as fm
from fmeasure.measures.requirement import Requirement

DAYS, ROWS_A_DAY, DAYS_DRAWN = 600, 100, 20


def _flipped(random, truth, wrong):
    return np.where(random.random(len(truth)) < 0.105, wrong(truth), truth)


@cache
def population():
    random, rows = np.random.default_rng(17), DAYS * ROWS_A_DAY
    day = np.arange(rows) // ROWS_A_DAY
    odds = random.normal(-1.6, 2.2, rows) + random.normal(0, 0.3, DAYS)[day]
    few, many = random.integers(0, 4, rows), random.integers(0, 20, rows)
    logits = random.normal(0, 2.5, (rows, 6)) + np.linspace(2, -2, 6)
    chances = softmax(logits, axis=1)
    return {
        "y": random.random(rows) < expit(odds),
        "score": expit(odds),
        "margin": odds,
        "few": few,
        "score of few": expit(odds + np.linspace(-1.5, 1.5, 4)[few]),
        "many": many,
        "score of many": expit(odds + np.linspace(-3, 3, 20)[many]),
        "amount": random.lognormal(3, 1, rows),
        "day": day,
        "class": (chances.cumsum(axis=1) < random.random((rows, 1))).sum(axis=1).clip(max=5),
        "matrix": chances,
        # However sure the model is, it is right a little under 90% of the time.
        "noisy y": _flipped(random, odds > 0, lambda y: ~y),
        "noisy class": _flipped(random, chances.argmax(axis=1), lambda y: (y + 1) % 6),
    }


@dataclass(frozen=True)
class Rule:
    """The columns of a rule, the keywords that its rows need, and those of the search."""

    truth: str
    score: str
    search: dict
    of_rows: Callable = lambda table: {}


def _loss(table):
    return {"cost": fm.Cost(miss=table["amount"], alert=8)}


def _days(table):
    return {"period": table["day"]}


def _priced(**prices):
    return lambda table: {"cost": fm.Cost(**prices)}


_PRECISE = {"maximize": "recall", "require": "precision.low >= 0.7"}
_ACCURATE = {"require": "decided_accuracy.low >= 0.93"}
_OUT_OF_REACH = {"maximize": "recall", "require": "precision.low >= 0.9"}
_BY_LOSS = {"rank": "expected_loss"}

HELD_OUT = {
    "4 segments": Rule("y", "score of few", {}, lambda table: {"per": table["few"]}),
    "20 segments": Rule("y", "score of many", {}, lambda table: {"per": table["many"]}),
    "segments that do not differ": Rule("y", "score", {}, lambda table: {"per": table["few"]}),
    "capacity": Rule("y", "score", {"capacity": 25}, _days),
    "expected loss": Rule("y", "score", _BY_LOSS, _loss),
    "expected loss, calibrated": Rule("y", "margin", _BY_LOSS, _loss),
    "expected loss, capacity": Rule(
        "y", "score", {**_BY_LOSS, "capacity": 20}, lambda t: _loss(t) | _days(t)
    ),
    "band by price": Rule("y", "score", {}, _priced(miss=30, false_alarm=10, defer=3)),
    "band by budget": Rule("y", "score", {"require": "defer_rate <= 0.2"}),
    "floor": Rule("class", "matrix", {"require": "decided_accuracy >= 0.93"}),
    "offsets": Rule("class", "matrix", {"maximize": "macro_f1"}),
    "cost matrix": Rule("class", "matrix", {}, _priced(matrix={(5, 0): 20, (4, 0): 10})),
}
BOUNDS = {
    "threshold": Rule("y", "score", _PRECISE),
    "4 segments": Rule("y", "score of few", {**_PRECISE, "folds": 5}, lambda table: {"per": table["few"]}),
    "20 segments": Rule("y", "score of many", {**_PRECISE, "folds": 5}, lambda table: {"per": table["many"]}),
    "capacity": Rule("y", "score", {**_PRECISE, "capacity": 30}, _days),
    "expected loss": Rule("y", "score", {**_BY_LOSS, "require": "recall.low >= 0.8"}, _loss),
    "expected loss, calibrated": Rule("y", "margin", {**_BY_LOSS, "require": "recall.low >= 0.8"}, _loss),
    "band": Rule("y", "score", _ACCURATE),
    "band, recall": Rule(
        "y", "score", {"require": "recall.low >= 0.95"}, _priced(miss=5, false_alarm=10, defer=3)
    ),
    "floor": Rule("class", "matrix", _ACCURATE),
    "noisy threshold": Rule("noisy y", "score", _OUT_OF_REACH),
    "noisy segments": Rule("noisy y", "score", _OUT_OF_REACH, lambda table: {"per": table["few"]}),
    "noisy capacity": Rule("noisy y", "score", {**_OUT_OF_REACH, "capacity": 30}, _days),
    "noisy band": Rule("noisy y", "score", {"require": "decided_accuracy.low >= 0.9"}),
    "noisy floor": Rule("noisy class", "matrix", {"require": "decided_accuracy.low >= 0.9"}),
}


def _runs(rule, runs, **defaults):
    """Yield each run's point, and its report on the population. A run without a point yields nothing."""
    whole, random = population(), np.random.default_rng(0)
    for _ in range(runs):
        days = random.integers(0, DAYS, DAYS_DRAWN)
        rows = (days[:, None] * ROWS_A_DAY + np.arange(ROWS_A_DAY)).ravel()
        if "capacity" not in rule.search:  # Only a capacity needs whole days.
            rows = random.integers(0, DAYS * ROWS_A_DAY, len(rows))
        sample = {name: column[rows] for name, column in whole.items()}
        sample["day"] = np.arange(len(rows)) // ROWS_A_DAY
        keywords = defaults | rule.search | rule.of_rows(sample)
        try:
            point = fm.choose_threshold(sample[rule.truth], sample[rule.score], **keywords)
        except fm.NoThresholdError:
            continue
        yield (
            point,
            fm.evaluate(whole[rule.truth], y_score=whole[rule.score], threshold=point, **rule.of_rows(whole)),
        )


def held_out_figures(rule, runs):
    """Return the measure, and the means of its true, held-out and tuned values. A cost is that of one row."""
    figures = []
    for point, true in _runs(rule, runs):
        measure = point.measure.replace("cost", "mean_cost")
        figures.append([report[measure].value for report in (true, point.held_out, point.tuned)])
    return measure, *np.mean(figures, axis=0)


def failures(rule, runs):
    """Return how many runs shipped a rule, and how many of those break the requirement on the population."""
    requirement = Requirement.parse(rule.search["require"])
    holding = [requirement.holds(true[requirement.measure].value) for _, true in _runs(rule, runs, folds=0)]
    return len(holding), len(holding) - int(np.sum(holding))


def main(runs="200", word=""):
    print("| rule | measure | true | held out | tuning rows |\n|---|---|---|---|---|")
    for name, rule in HELD_OUT.items():
        if word in f"held out {name}":
            measure, *values = held_out_figures(rule, int(runs))
            print(f"| {name} | {measure} |", " | ".join(f"{value:.3f}" for value in values), "|", flush=True)
    print("\n| rule | requirement | shipped | broken |\n|---|---|---|---|")
    for name, rule in BOUNDS.items():
        if word in f"bounds {name}":
            shipped, broken = failures(rule, int(runs))
            print(f"| {name} | {rule.search['require']} | {shipped} | {broken / int(runs):.1%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
