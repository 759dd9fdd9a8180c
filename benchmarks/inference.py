"""Intervals and paired tests."""

import numpy as np

import fmeasure as fm
from benchmarks.harness import Calls, Case

RESAMPLES = 499
"""For SciPy. Our test counts the swaps out, so its time is the same for any number."""


def outputs(rows, classes, *accuracies, seed=4):
    """The truth, and the predictions of models that share most of their luck."""
    rng = np.random.default_rng(seed)
    true, luck = rng.integers(classes, size=rows), rng.random(rows)
    wrong = rng.integers(classes, size=(len(accuracies), rows))
    return true, *(np.where(luck < each, true, other) for each, other in zip(accuracies, wrong, strict=True))


def f1_interval(rows):
    import rapidstats

    true, pred = outputs(rows, 2, 0.7)
    flags = true.astype(bool), pred.astype(bool)
    bootstrap = rapidstats.Bootstrap(iterations=1000, method="percentile", seed=0)
    return Calls(
        lambda: fm.evaluate(true, pred)["f1"].low,
        {"rapidstats": lambda: bootstrap.confusion_matrix(*flags).fbeta[0]},
    )


def macro_comparison(rows, classes=10):
    from scipy.stats import permutation_test

    true, old, new = outputs(rows, classes, 0.8, 0.8006)

    def ours():
        found = fm.compare(true, {"old": old, "new": new}, measure="macro_f1")["new"]
        assert found.difference.low < found.difference.high
        return found.p_value

    def macro_f1(pred):
        table = np.bincount(true * classes + pred, minlength=classes**2).reshape(classes, classes)
        return np.mean(2 * table.diagonal() / (table.sum(axis=0) + table.sum(axis=1)))

    def scipy():
        options = {"permutation_type": "samples", "n_resamples": RESAMPLES, "batch": 20, "rng": 0}
        return permutation_test((new, old), lambda a, b: macro_f1(a) - macro_f1(b), **options).pvalue

    return Calls(ours, {"SciPy": scipy})


def whole_report(rows, classes, **keys):
    from sklearn.metrics import classification_report

    true, pred = outputs(rows, classes, 0.8)
    rng = np.random.default_rng(5)
    options = {name: rng.integers(number, size=rows) for name, number in keys.items()}
    return Calls(
        lambda: fm.evaluate(true, pred, **options).to_dict()["measures"]["macro_f1"]["value"],
        {
            "scikit-learn": lambda: classification_report(true, pred, output_dict=True)["macro avg"][
                "f1-score"
            ]
        },
    )


def auc_interval(rows):
    import rapidstats

    rng = np.random.default_rng(6)
    true = rng.random(rows) < 0.2
    score = rng.normal(1.5 * true)
    bootstrap = rapidstats.Bootstrap(iterations=1000, method="percentile", seed=0)
    return Calls(
        lambda: fm.evaluate(true, y_score=score)["roc_auc"].low,
        {"rapidstats": lambda: bootstrap.roc_auc(true, score)[0]},
    )


def cases():
    yield Case("F1 interval, 100k rows", lambda: f1_interval(10**5), target=500, tolerance=1e-3)
    yield Case("ROC AUC interval, 10k rows", lambda: auc_interval(10**4), tolerance=2e-3)
    yield Case("macro F1 comparison, 100k rows", lambda: macro_comparison(10**5), target=100, tolerance=0.08)
    for name, calls in {
        "1,000 groups": lambda: whole_report(10**6, 10, by=1000),
        "100,000 clusters": lambda: whole_report(10**6, 10, cluster=100_000),
        "5,000 classes": lambda: whole_report(10**6, 5000),
    }.items():
        yield Case(f"whole report, 1M rows, {name}", calls, target=2 if "classes" in name else 5, max_mb=1000)
