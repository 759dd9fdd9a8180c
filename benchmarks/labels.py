"""F1 of labels in memory: the headline cases, memory, and what a fresh process pays."""

from functools import partial

import numpy as np

import fmeasure as fm
from benchmarks.harness import Calls, Case, Command, scratch_folder
from benchmarks.label_peers import f1_peers, indicators, labels, names

TORCHMETRICS = {
    "accuracy_score": "multiclass_accuracy",
    "confusion_matrix": "multiclass_confusion_matrix",
    "matthews_corrcoef": "multiclass_matthews_corrcoef",
    "multilabel_confusion_matrix": None,
    "classification_report": None,
}
SCRIPT = """
import numpy as np
from {} import f1_score
true, pred = np.random.default_rng(0).integers(20, size=(2, {}))
print(f1_score(true, pred, average="macro"))
"""


def f1(true, pred, average, classes, **options):
    ours = partial(fm.f1_score, true, pred, average=average)
    return Calls(ours, f1_peers(true, pred, average, classes, **options))


def strings(shared):
    """A model's answers are a few objects over and over; each line from a file is an object of its own."""
    spelled = names(20).astype(object) if shared else names(20)
    return f1(*(spelled[codes].tolist() for codes in labels(10**6, 20)), "macro", 20, only="values")


def multilabel(dtype):
    return f1(*(matrix.astype(dtype) for matrix in indicators(200_000, 100)), "macro", 100)


def other_function(name, rows):
    import sklearn.metrics
    import torch
    import torchmetrics.functional.classification as torchmetrics

    true, pred = labels(rows, 20)
    peers = {"scikit-learn": partial(getattr(sklearn.metrics, name), true, pred)}
    if twin := TORCHMETRICS.get(name):
        tensors = torch.from_numpy(pred), torch.from_numpy(true)
        call = partial(getattr(torchmetrics, twin), *tensors, 20, validate_args=False)
        call = partial(call, average="micro") if name == "accuracy_score" else call
        peers["torchmetrics"] = lambda: call().numpy()
    return Calls(partial(getattr(fm, name), true, pred), peers)


def script(rows):
    ours, theirs = (
        Command.python(SCRIPT.format(name, rows), float) for name in ("fmeasure", "sklearn.metrics")
    )
    return Calls(ours, {"scikit-learn": theirs})


def first_call(code):
    folder = f"tempfile.mkdtemp(dir={str(scratch_folder())!r})"
    empty_cache = f"import os, tempfile; os.environ['NUMBA_CACHE_DIR'] = {folder}"
    return Calls(Command.python(empty_cache + code))


def cases():
    yield Case("binary F1, 10M int64 rows", lambda: f1(*labels(10**7, 2), "binary", 2), 10, max_mb=20)
    yield Case("macro F1, 10M rows, 20 classes", lambda: f1(*labels(10**7, 20), "macro", 20), 8, max_mb=20)
    yield Case("macro F1, 1,000 rows, one call", lambda: f1(*labels(1000, 20), "macro", 20))
    yield Case("macro F1, 1M strings in lists, 20 objects", partial(strings, shared=True), 3)
    yield Case("macro F1, 1M strings in lists, an object a row", partial(strings, shared=False), 3)
    yield Case("multilabel macro F1, 200,000 x 100 int64", partial(multilabel, np.int64), 20)
    yield Case("multilabel macro F1, 200,000 x 100 bool", partial(multilabel, bool), 20)
    yield Case(
        "macro F1, 1M rows, 50,000 classes", lambda: f1(*labels(10**6, 50_000), "macro", 50_000), max_mb=1000
    )
    for name in TORCHMETRICS:
        yield Case(f"{name}, 1M rows, 20 classes", partial(other_function, name, 10**6))
    yield Case("script that scores 1M rows once", partial(script, 10**6))
    compiling = partial(first_call, SCRIPT.format("fmeasure", 10**7))
    yield Case("script that scores 10M rows once, compiling first", compiling, max_seconds=3)
