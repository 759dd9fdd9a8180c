"""A search for two conditions among 20 columns. Both sides must name the planted slice's columns."""

from functools import cache

import numpy as np

import fmeasure as fm
from benchmarks.harness import Calls, Case


@cache
def table(rows, *, binned):
    """Errors are three times as common where x0 and x1 are both in their lowest tenth."""
    random = np.random.default_rng(0)
    columns = {f"x{place}": random.random(rows, np.float32) for place in range(20)}
    wrong = random.random(rows, np.float32) < np.where(
        (columns["x0"] < 0.1) & (columns["x1"] < 0.1), 0.3, 0.1
    )
    truth = random.integers(2, size=rows, dtype=np.int8)
    if binned:
        columns = {name: (10 * values).astype(np.int8) for name, values in columns.items()}
    return {**columns, "label": truth, "prediction": truth ^ wrong}


def ours(data):
    return " ".join(sorted(fm.slices(data=data)[0]["columns"]))


def against_sliceline(rows, *, binned):
    """sliceline takes only categories, so it always gets the columns in ten bins."""
    from sliceline.slicefinder import Slicefinder

    data, bins = table(rows, binned=binned), table(rows, binned=True)
    matrix = np.column_stack([bins[f"x{place}"] for place in range(20)]).astype(np.int64)
    errors = 1.0 * (bins["label"] != bins["prediction"])

    def theirs():
        best = Slicefinder(alpha=0.99, k=1, max_l=2, verbose=False).fit(matrix, errors).top_slices_[0]
        return " ".join(f"x{place}" for place, value in enumerate(best) if value is not None)

    return Calls(lambda: ours(data), {"sliceline": theirs})


def alone(rows):
    data = table(rows, binned=False)
    return Calls(lambda: ours(data), {})


def cases():
    yield Case(
        "slices, 100,000 rows x 20 categories", lambda: against_sliceline(10**5, binned=True), target=50
    )
    yield Case("slices, 100,000 rows x 20 numbers", lambda: against_sliceline(10**5, binned=False), target=50)
    yield Case("slices, 10M rows x 20 numbers", lambda: alone(10**7), max_mb=2000)
