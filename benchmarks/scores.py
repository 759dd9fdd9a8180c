"""Areas, curves and losses."""

from functools import cache, partial

import numpy as np

import fmeasure as fm
from benchmarks.harness import Calls, Case
from benchmarks.labels import first_call

AREAS = {"average precision": "average_precision", "ROC AUC": "roc_auc"}
SIZES = {"1,000": 1_000, "100k": 100_000, "1M": 10**6, "10M": 10**7}
FORMS = {
    "float64": lambda scores: scores,
    "weights": lambda scores: scores,
    "float32": lambda scores: scores.astype(np.float32),
    "heavy ties": lambda scores: scores.round(2),
    "sorted": lambda scores: scores,
    "piled near 0": lambda scores: scores**40,
    "logits": lambda scores: np.log(scores / (1 - scores)),
}
SCRIPT = """
import numpy as np
from fmeasure import roc_auc_score
truth, scores = np.random.default_rng(0).random((2, 10**7))
print(roc_auc_score(truth < 0.3, scores))
"""


@cache
def binary_rows(rows, form="float64"):
    random = np.random.default_rng(rows)
    truth = (random.random(rows) < 0.3).astype(np.int64)
    scores = FORMS[form](1 / (1 + np.exp(1 - random.normal(size=rows) - truth)))
    if form == "sorted":
        order = np.argsort(-scores)
        truth, scores = truth[order], scores[order]
    binary_rows.cache_clear()
    return truth, scores, random.random(rows) if form == "weights" else None


def class_rows(rows, classes):
    random = np.random.default_rng(classes)
    truth = random.integers(0, classes, rows)
    scores = np.exp(random.normal(size=(rows, classes)) + (truth[:, None] == np.arange(classes)))
    return truth, scores / scores.sum(axis=1, keepdims=True)


def torch_call(name, truth, scores, **keywords):
    """torchmetrics sums in float32, so it is only timed."""
    import torch
    from torchmetrics.functional import classification

    def call():
        getattr(classification, name)(*tensors, validate_args=False, **keywords)

    tensors = torch.from_numpy(scores), torch.from_numpy(truth)
    return call


def area(name, rows, form="float64", verb=False):
    import polars as pl
    import polars_ds
    import rapidstats.metrics
    import scors
    import sklearn.metrics

    truth, scores, weight = binary_rows(rows, form)
    plain = f"{name}_score"
    peers = {"scikit-learn": partial(getattr(sklearn.metrics, plain), truth, scores, sample_weight=weight)}
    if rows > 1_000:
        peers["scors"] = partial(getattr(scors, name), truth, scores, weights=weight)
        peers["rapidstats"] = partial(getattr(rapidstats.metrics, name), truth, scores, weight)
    if rows > 1_000 and weight is None and name == "roc_auc":
        frame = pl.DataFrame({"truth": truth, "score": scores})
        peers["polars-ds"] = lambda: frame.select(polars_ds.query_roc_auc("truth", "score")).item()
    if rows > 1_000 and weight is None:
        function = "binary_auroc" if name == "roc_auc" else "binary_average_precision"
        peers["torchmetrics"] = torch_call(function, truth, scores)
    if verb:
        return Calls(lambda: fm.evaluate(truth, y_score=scores)[name].value, peers)
    return Calls(partial(getattr(fm, plain), truth, scores, sample_weight=weight), peers)


def plain_function(name, rows, torch_name=None):
    import sklearn.metrics

    truth, scores, _ = binary_rows(rows)
    peers = {"scikit-learn": partial(getattr(sklearn.metrics, name), truth, scores)}
    if torch_name and rows > 1_000:
        peers["torchmetrics"] = torch_call(torch_name, truth, scores)
    return Calls(partial(getattr(fm, name), truth, scores), peers)


def matrix(name, rows, classes, torch_name=None, multilabel=False, **keywords):
    import sklearn.metrics

    truth, scores = class_rows(rows, classes)
    if multilabel:
        truth = (truth[:, None] % 5 == np.arange(classes) % 5).astype(np.int64)
    peers = {"scikit-learn": partial(getattr(sklearn.metrics, name), truth, scores, **keywords)}
    if torch_name and rows > 1_000:
        size = {"num_labels" if multilabel else "num_classes": classes}
        peers["torchmetrics"] = torch_call(torch_name, truth, scores, **size, average=keywords["average"])
    return Calls(partial(getattr(fm, name), truth, scores, **keywords), peers)


def grouped(rows, groups):
    import polars as pl
    import rapidstats.metrics

    truth, scores, _ = binary_rows(rows)
    by = np.random.default_rng(0).integers(0, groups, rows)
    frame = pl.DataFrame({"truth": truth, "score": scores, "by": by})

    def ours():
        report = fm.evaluate(truth, y_score=scores, by=by)
        return [report.groups[group]["roc_auc"].value for group in range(groups)]

    def theirs():
        parts = frame.partition_by("by", as_dict=True)
        return [rapidstats.metrics.roc_auc(parts[g,]["truth"], parts[g,]["score"]) for g in range(groups)]

    return Calls(ours, {"rapidstats": theirs})


def growth(rows):
    (truth, scores, _), tenth = binary_rows(rows), slice(rows // 10)
    return Calls(
        partial(fm.roc_auc_score, truth, scores), tenth=partial(fm.roc_auc_score, truth[tenth], scores[tenth])
    )


def cases():
    for size, rows in SIZES.items():
        target = 10 if rows == 1_000 else 2
        for form in FORMS if size in ("100k", "10M") else ["float64", "weights"]:
            large = size == "10M"
            limit = 3 * rows * (4 if form == "float32" else 8) / 1e6 if large else None
            for title, name in AREAS.items():
                asked = 6 if large and form == "float64" else target
                yield Case(
                    f"{title}, {size} rows, {form}", partial(area, name, rows, form), asked, max_mb=limit
                )
        if rows > 1_000:
            yield Case(f"evaluate, ROC AUC, {size} rows", partial(area, "roc_auc", rows, verb=True))
        for name, torch_name in (
            ("precision_recall_curve", "binary_precision_recall_curve"),
            ("roc_curve", "binary_roc"),
            ("brier_score_loss", None),
            ("log_loss", None),
        ):
            yield Case(f"{name}, {size} rows", partial(plain_function, name, rows, torch_name), target)
    yield Case("script that ranks 10M rows once, compiling first", partial(first_call, SCRIPT), max_seconds=3)
    yield from matrix_cases()
    yield Case("evaluate, ROC AUC of 1,000 groups, 1M rows", partial(grouped, 10**6, 1_000))
    for size, rows in (("10M", 10**7), ("100M", 10**8)):
        yield Case(f"growth of ROC AUC to {size} rows", partial(growth, rows), target=1 / 1.5)


def matrix_cases():
    auc, ap = partial(matrix, "roc_auc_score"), partial(matrix, "average_precision_score")
    for rows, classes in ((1_000, 10), (100_000, 20), (10_000, 1_000)):
        shape, target = f"{rows:,} x {classes:,}", 10 if rows == 1_000 else 2
        calls = partial(auc, rows, classes, "multiclass_auroc", multi_class="ovr", average="macro")
        yield Case(f"matrix, one-vs-rest ROC AUC, {shape}", calls, target)
        for average in ("macro", "micro"):
            calls = partial(ap, rows, classes, "multilabel_average_precision", True, average=average)
            yield Case(f"matrix, multilabel {average} average precision, {shape}", calls, target)
        if classes < 100:
            calls = partial(auc, rows, classes, multi_class="ovo")
            yield Case(f"matrix, one-vs-one ROC AUC, {shape}", calls, target)
            yield Case(f"matrix, log loss, {shape}", partial(matrix, "log_loss", rows, classes), target)
    calls = partial(ap, 2_000, 20, multilabel=True, average="samples")
    yield Case("matrix, multilabel samples average precision, 2,000 x 20", calls, 10)
