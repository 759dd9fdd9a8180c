"""Is the held-out F1 of a threshold on spans honest, and do intervals hold when spans fail together?

    python -m studies.scored_spans [RUNS]

Each run draws documents from a population of 40,000 and chooses a threshold on them. Its true F1 is that of
the whole population. A fifth of the documents are hard: the model proposes less of their truth, and invents
more.
"""

import sys
from functools import cache
from typing import NamedTuple

import numpy as np

import fmeasure as fm
from studies.worlds import scored_spans

DOCUMENTS, FLOOR = 40_000, 0.85


@cache
def population(size=DOCUMENTS):
    return scored_spans(np.random.default_rng(18), size)


class Findings(NamedTuple):
    """Means over the runs. An error is an estimate less the truth."""

    held_out_error: float
    tuned_error: float
    held_out_covers: float
    average_precision_covers: float
    bound_holds: float


def study(documents, runs, match="exact", size=DOCUMENTS):
    truth, found = population(size)
    task, random, results = fm.Spans(match), np.random.default_rng(documents), []
    whole = fm.evaluate(truth, found, task=task)
    table, area = whole.thresholds(), whole["average_precision"].value

    def true_value(measure, point):
        return table[measure][np.searchsorted(-table["threshold"], -point.threshold, side="right") - 1]

    for _ in range(runs):
        rows = random.integers(size, size=documents).tolist()
        sample = [truth[row] for row in rows], [found[row] for row in rows]
        point = fm.choose_threshold(*sample, task=task)
        f1, held, ours = true_value("f1", point), point.held_out["f1"], point.tuned["average_precision"]
        try:
            floor = f"precision.low >= {FLOOR}"
            safe = fm.choose_threshold(*sample, task=task, maximize="recall", require=floor, folds=0)
            holds = true_value("precision", safe) >= FLOOR
        except fm.NoThresholdError:
            holds = np.nan
        errors = held.value - f1, point.tuned["f1"].value - f1
        results.append([*errors, held.low <= f1 <= held.high, ours.low <= area <= ours.high, holds])
    return Findings(*np.nanmean(results, axis=0))


def main(runs=400):
    errors, shares = "held-out less true F1 | tuned less true", "F1 covered | AP covered | bound held"
    print(f"| match | documents | {errors} | {shares} |")
    print("|---|---|---|---|---|---|---|")
    for match, documents in (("exact", 30), ("exact", 100), ("exact", 1000), ("overlap:0.5", 100)):
        held, tuned, *shares = study(documents, int(runs), match)
        cells = [
            match,
            f"{documents:,}",
            f"{held:+.3f}",
            f"{tuned:+.3f}",
            *(f"{share:.1%}" for share in shares),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
