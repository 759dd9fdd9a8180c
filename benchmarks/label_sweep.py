"""F1 of labels over containers, sizes and shapes of data, through `f1_score` and through `evaluate`.

`evaluate` does more than its peers here: it keeps what intervals need, and is then asked for one estimate.
The cases share a process, so all but the first few find the compiled loops loaded.
"""

from functools import partial

import numpy as np

import fmeasure as fm
from benchmarks.harness import Calls, Case
from benchmarks.label_peers import f1_peers, indicators, labels, names, zero_division

SMALL = 1000
"""A call this small is held to ten times the speed of scikit-learn, not twice that of the fastest peer."""
SIZES = {"1k": SMALL, "100k": 10**5, "10M": 10**7}
CUT_OVERS = (3999, 4000, 8192, 8193, 499_999, 500_000)


def containers():
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    import torch
    from scipy import sparse

    return {
        "NumPy": np.asarray,
        "list": np.ndarray.tolist,
        "object array": lambda array: array.astype(object),
        "strided": lambda array: np.repeat(array, 2)[::2],
        "pandas": pd.Series,
        "pandas nullable": lambda array: pd.Series(array).convert_dtypes(),
        "pandas category": lambda array: pd.Series(array, dtype="category"),
        "pandas frame": pd.DataFrame,
        "Polars": pl.Series,
        "Polars categorical": lambda array: pl.Series(array, dtype=pl.Categorical),
        "Polars frame": pl.DataFrame,
        "Arrow": pa.array,
        "tensor": torch.from_numpy,
        "CSR": sparse.csr_array,
    }


# What the labels are, their container, how many classes, and what else is special.
VECTORS = [
    *(("int64", box, 2, "") for box in ("NumPy", "list", "pandas", "Polars", "tensor")),
    *((dtype, "NumPy", 2, "") for dtype in ("bool", "float32")),
    *(("int64", "NumPy", 2, special) for special in ("weighted", "skewed")),
    *(("int64", box, 20, "") for box in ("NumPy", "list", "strided", "pandas nullable", "Arrow", "tensor")),
    *((dtype, "NumPy", 20, "") for dtype in ("uint8", "float64")),
    *(("int64", "NumPy", 20, special) for special in ("weighted", "skewed", "far apart")),
    *(("int64", "NumPy", classes, special) for classes in (1000, 50_000) for special in ("", "skewed")),
    ("int64", "list", 1000, ""),
    *(("str", box, 20, "") for box in ("NumPy", "list", "object array", "pandas", "pandas category")),
    *(("str", box, 20, "") for box in ("Polars", "Polars categorical", "Arrow")),
    ("str", "pandas", 1000, ""),
]
MATRICES = [
    *(("int64", box, 20, "") for box in ("NumPy", "list", "pandas frame", "Polars frame", "tensor")),
    *((dtype, "NumPy", width, "") for dtype in ("bool", "float32") for width in (3, 20)),
    *(("int64", "NumPy", 20, special) for special in ("weighted", "samples")),
    ("int64", "CSR", 100, ""),
]


def calls(verb, true, pred, average, classes, weights, only):
    def evaluate():
        report = fm.evaluate(true, pred, sample_weight=weights)
        return report["f1" if average == "binary" else f"{average}_f1"].value

    plain = partial(
        fm.f1_score, true, pred, average=average, sample_weight=weights, zero_division=zero_division(average)
    )
    peers = f1_peers(true, pred, average, classes, weights=weights, only=only)
    if len(true.indptr if only == "sparse" else true) <= SMALL + 1:
        peers = {"scikit-learn": peers["scikit-learn"]}
    return Calls(evaluate if verb == "evaluate" else plain, peers)


def weights_for(rows, special):
    return np.random.default_rng(1).random(rows) if special == "weighted" else None


def vectors(verb, rows, dtype, box, classes, special):
    spelled = (
        names(classes) if dtype == "str" else np.arange(classes, dtype=None if dtype == "bool" else dtype)
    )
    spelled = (
        spelled.astype(bool) if dtype == "bool" else spelled * 10**11 if special == "far apart" else spelled
    )
    true, pred = (
        containers()[box](spelled[side]) for side in labels(rows, classes, skewed=special == "skewed")
    )
    only = "values" if dtype == "str" or special == "far apart" else ""
    return calls(
        verb, true, pred, "binary" if classes == 2 else "macro", classes, weights_for(rows, special), only
    )


def matrices(verb, rows, dtype, box, width, special):
    flags = indicators(rows, width, 0.02 if box == "CSR" else 0.3)
    true, pred = (containers()[box](side.astype(dtype)) for side in flags)
    average, only = "samples" if special == "samples" else "macro", "sparse" if box == "CSR" else ""
    return calls(verb, true, pred, average, width, weights_for(rows, special), only)


def cases():
    for verb in ("f1_score", "evaluate"):
        for size, rows in SIZES.items():
            case = partial(Case, target=10 if rows <= SMALL else 2, tolerance=1e-5)
            for dtype, box, classes, special in VECTORS:
                name = f"{verb}, {size} rows, {dtype} {box}, {classes:,} classes {special}"
                yield case(name.strip(), partial(vectors, verb, rows, dtype, box, classes, special))
            size, rows = ("1M", 10**6) if rows > 10**6 else (size, rows)
            for dtype, box, width, special in MATRICES:
                name = f"{verb}, multilabel {size} x {width}, {dtype} {box} {special}"
                yield case(name.strip(), partial(matrices, verb, rows, dtype, box, width, special))
    for rows in CUT_OVERS:
        work = partial(vectors, "f1_score", rows, "int64", "NumPy", 20, "")
        yield Case(f"f1_score, cut-over at {rows:,}", work, target=2 if rows >= 10**5 else None)
