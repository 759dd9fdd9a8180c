"""Time against the number of models and of runs: `python -m benchmarks.comparisons`.

Each comparison is printed in full, on 20,000 rows. The leader's F1 is checked against scikit-learn's.
"""

from time import process_time

import numpy as np
from sklearn.metrics import f1_score

import fmeasure as fm

ROWS = 20_000


def seconds(models, runs):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=ROWS)
    outputs = np.where(random.random((models, runs, ROWS)) < 0.1, 1 - truth, truth)
    start = process_time()
    result = fm.compare(truth, {n: fm.Runs(own) if runs > 1 else own[0] for n, own in enumerate(outputs)})
    str(result)
    taken, first = process_time() - start, result.ranking[0]
    assert np.isclose(
        result.reports[first]["f1"].value, np.mean([f1_score(truth, run) for run in outputs[first]])
    )
    return taken


if __name__ == "__main__":
    for models, runs in [(25, 1), (50, 1), (100, 1), (2, 20), (2, 40), (2, 80), (10, 5), (20, 5), (40, 5)]:
        taken = min(seconds(models, runs) for _ in range(2))  # The first may load the compiled loops.
        print(f"{models} models x {runs} runs: {taken:.2f} s", flush=True)
