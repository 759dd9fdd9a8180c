"""How often does a threshold break a required bound, and how often is a sound one refused?

    python -m studies.threshold_bounds [RUNS] [WORD]

Scores are uniform, so the true value of any threshold follows from the chance of a positive at each score.
"Unguarded" counts every threshold that meets the report's bound, whether or not it was refused as luck.
"""

import sys

import numpy as np

import fmeasure as fm
from fmeasure.measures.requirement import Requirement

_GRID = (np.arange(100_000) + 0.5) / 100_000


def level_at(precision, top=None):
    """The upper half of the scores is positive at one rate, apart from the highest 2% if `top` is given."""
    return lambda score: np.select([score > 0.98, score > 0.5], [top or precision, precision], 0.1)


def rising(score):
    return score


CASES = {
    "level, 0.5 points under": (level_at(0.895), 2000, "precision.low >= 0.9"),
    "level, 0.1 points under": (level_at(0.899), 2000, "precision.low >= 0.9"),
    "level, 0.1 points under, many rows": (level_at(0.899), 20_000, "precision.low >= 0.9"),
    "level, 0.1 points under a low limit": (level_at(0.499), 2000, "precision.low >= 0.5"),
    "level, 0.1 points under a tenth": (lambda score: 0.099 + 0 * score, 2000, "precision.low >= 0.1"),
    "level under a perfect top": (level_at(0.89, top=1), 5000, "precision.low >= 0.9"),
    "F1 peaks 0.1 points under": (rising, 2000, "f1.low >= 0.765"),
    "rising, few rows": (rising, 300, "precision.low >= 0.7"),
    "rising, few rows, barely within reach": (rising, 300, "precision.low >= 0.8"),
    "rising": (rising, 2000, "precision.low >= 0.8"),
    "rising, a high limit": (rising, 2000, "precision.low >= 0.9"),
}


def shares(chance, rows, require, runs):
    """Return the shares of runs that ship and that break the limit: first unguarded, and then as they are."""
    random, requirement, outcomes = np.random.default_rng(0), Requirement.parse(require), []
    for _ in range(runs):
        score = random.random(rows)
        truth = random.random(rows) < chance(score)
        try:
            point = fm.choose_threshold(truth, score, maximize="recall", require=require, folds=0)
        except fm.NoThresholdError as error:
            point = error.nearest
        flagged, positive = point.threshold <= _GRID, chance(_GRID)
        hits, alerts = positive[flagged].sum(), max(flagged.sum(), 1)
        true = hits / alerts if require.startswith("precision") else 2 * hits / (alerts + positive.sum())
        passes, broken = requirement.holds(point.tuned[requirement.measure].low), not requirement.holds(true)
        outcomes.append([passes, passes and broken, point.met, point.met and broken])
    return np.mean(outcomes, axis=0)


def main(runs="1000", word=""):
    print("| true precision | rows | requirement | unguarded: ships | breaks | ships | breaks |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for name, (chance, rows, require) in CASES.items():
        if word not in name:
            continue
        figures = " | ".join(f"{share:.1%}" for share in shares(chance, rows, require, int(runs)))
        print(f"| {name} | {rows:,} | `{require}` | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
