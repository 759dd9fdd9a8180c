"""The best-F1 threshold, and what cross-fitting, requirements and labels add to it.

No peer has the search itself, so each is given its curve and an argmax. scors has no curve.
"""

from functools import partial

import numpy as np

import fmeasure as fm
from benchmarks.harness import Calls, Case
from benchmarks.scores import binary_rows

SIZES = {"1,000": 1_000, "100k": 100_000, "10M": 10**7}
FORMS = ("float64", "weights", "float32", "heavy ties", "sorted", "piled near 0")


def best_of_curve(precision, recall, thresholds):
    f1 = 2 * precision * recall / (precision + recall + 1e-30)
    best = f1[:-1].argmax()
    return float(thresholds[best]), float(f1[best])


def sklearn_peer(truth, scores, weight=None):
    from sklearn.metrics import precision_recall_curve

    return lambda: best_of_curve(*precision_recall_curve(truth, scores, sample_weight=weight))[0]


def rapidstats_peer(truth, scores, weight):
    from rapidstats.metrics import confusion_matrix_at_thresholds

    def call():
        table = confusion_matrix_at_thresholds(truth, scores, metrics=["fbeta"], sample_weight=weight)
        return table["threshold"][table["value"].arg_max()]

    return call


def torch_peers(truth, scores):
    """Both work in float32, which moves the argmax, so they are only timed."""
    import torch
    from torcheval.metrics.functional import binary_precision_recall_curve as eval_curve
    from torchmetrics.functional.classification import binary_precision_recall_curve as metrics_curve

    def call(curve):
        best_of_curve(*curve(*tensors))

    tensors = torch.from_numpy(scores), torch.from_numpy(truth)
    return {
        "torchmetrics": partial(call, partial(metrics_curve, validate_args=False)),
        "torcheval": partial(call, eval_curve),
    }


def single(truth, scores, **keywords):
    return fm.choose_threshold(truth, scores, folds=0, **keywords).threshold


def best_f1(rows, form):
    truth, scores, weight = binary_rows(rows, form)
    peers = {
        "scikit-learn": sklearn_peer(truth, scores, weight),
        "rapidstats": rapidstats_peer(truth, scores, weight),
        **(torch_peers(truth, scores) if weight is None else {}),
    }
    return Calls(partial(single, truth, scores, sample_weight=weight), peers)


def cross_fitted(rows, form="float64", more=lambda random, rows: {}):
    """The peer is our own single search, so a ratio of 0.2 is five times as long."""
    truth, scores, weight = binary_rows(rows, form)
    keywords = {"sample_weight": weight, **more(np.random.default_rng(0), rows)}

    def ours():
        point = fm.choose_threshold(truth, scores, **keywords)
        assert point.held_out["f1"].value > 0
        return point.threshold

    return Calls(ours, {"folds=0": partial(single, truth, scores, **keywords)})


def multilabel(rows, labels):
    random = np.random.default_rng(labels)
    truth = random.random((rows, labels)) < random.uniform(0.01, 0.2, labels)
    scores = random.normal(size=truth.shape) + 2 * truth + random.normal(size=labels)
    each = list(map(sklearn_peer, truth.T, scores.T))
    return Calls(
        lambda: list(single(truth, scores, per_label=True, min_support=1).values()),
        {"scikit-learn": lambda: [call() for call in each]},
    )


EXTRAS = {
    "groups": lambda random, rows: {"by": random.integers(0, 20, rows)},
    "clusters": lambda random, rows: {"cluster": random.integers(0, rows // 10, rows)},
    "prices by row": lambda random, rows: {"cost": fm.Cost(miss=random.exponential(10, rows), alert=3)},
    "a bound": lambda random, rows: {"maximize": "recall", "require": "precision.low >= 0.6"},
}


def cases():
    for size, rows in SIZES.items():
        for form in FORMS if rows > 1_000 else FORMS[:2]:
            target = 5 if (size, form) == ("10M", "float64") else 2
            yield Case(f"best F1, {size} rows, {form}", partial(best_f1, rows, form), target)
        for form in FORMS[:2]:
            yield Case(f"cross-fitting, {size} rows, {form}", partial(cross_fitted, rows, form), 1 / 5)
    for name, more in EXTRAS.items():
        yield Case(f"cross-fitting, 1M rows, {name}", partial(cross_fitted, 10**6, more=more), 1 / 5)
    for rows, labels in ((2_000, 20), (100_000, 50)):
        yield Case(f"a threshold for each label, {rows:,} x {labels}", partial(multilabel, rows, labels))
