"""How often the interval of a gap covers, and how often a steady series gets a marked period.

Run `python -m studies.groups`. Each trial draws how many positives of each group were found.
"""

import numpy as np

import fmeasure as fm

GAPS = {
    "2 equal groups of 100": ([0.8] * 2, [100] * 2),
    "2 groups of 100, 0.1 apart": ([0.7, 0.8], [100] * 2),
    "5 groups of 20 to 500, 0.2 apart": (np.linspace(0.7, 0.9, 5), [20, 50, 100, 200, 500]),
    "30 equal groups of 50": ([0.8] * 30, [50] * 30),
    "30 equal groups of 10 to 1,000, recall 0.98": ([0.98] * 30, np.geomspace(10, 1000, 30).astype(int)),
    "30 groups of 200, one 0.2 below": ([0.6] + [0.8] * 29, [200] * 30),
}
STEADY = {"12 months of 100": (0.8, 100), "12 months of 30, recall 0.97": (0.97, 30)}


def _report(recalls, sizes, names, rng):
    found = rng.binomial(sizes, recalls)
    count = np.column_stack([found, np.subtract(sizes, found)]).ravel()
    truth, pred = [1] * len(count), [1, 0] * len(found)
    return fm.evaluate(truth, pred, count=count, by=np.repeat(names, 2), measures=["recall"])


def gap_coverage(recalls, sizes, trials):
    rng = np.random.default_rng(0)
    gaps = [_report(recalls, sizes, range(len(sizes)), rng)["recall.gap"] for _ in range(trials)]
    return np.mean([gap.low <= np.ptp(recalls) <= gap.high for gap in gaps])


def false_marks(recall, size, trials):
    rng, months = np.random.default_rng(0), [f"2026-{month:02}" for month in range(1, 13)]
    return np.mean(["marked" in str(_report([recall] * 12, [size] * 12, months, rng)) for _ in range(trials)])


if __name__ == "__main__":
    for name, groups in GAPS.items():
        print(f"{name}: the gap is covered in {gap_coverage(*groups, trials=500):.1%}")
    for name, series in STEADY.items():
        print(f"{name}: some period is marked in {false_marks(*series, trials=300):.1%}")
