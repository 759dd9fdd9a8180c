"""Labels to score, and each peer's F1 of them. A peer's time includes converting what it cannot read."""

import logging
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np


def labels(rows: int, classes: int, *, skewed: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """A truth, and a prediction that copies it in 80% of the rows."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, classes + 1) ** 2
    true = rng.choice(classes, rows, p=shares / shares.sum()) if skewed else rng.integers(classes, size=rows)
    return true, np.where(rng.random(rows, np.float32) < 0.8, true, np.roll(true, 1))


def indicators(rows: int, width: int, density: float = 0.1) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    true = rng.random((rows, width), np.float32) < density
    return true, true ^ (rng.random((rows, width), np.float32) < density / 4)


def names(classes: int) -> np.ndarray:
    return np.array([f"class_{number}" for number in range(classes)])


def _tensor(data: Any) -> Any:
    import torch

    with warnings.catch_warnings(action="ignore"):  # Read-only arrays.
        return data if isinstance(data, torch.Tensor) else torch.from_numpy(np.asarray(data))


def zero_division(average: str) -> float:
    """`evaluate` leaves rows without any label out of a samples average, as scikit-learn does for NaN."""
    return np.nan if average == "samples" else 0


def f1_peers(
    true: Any, pred: Any, average: str, classes: int, *, weights: Any = None, only: str = ""
) -> dict[str, Callable[[], Any]]:
    """The peers that can do this job. `only` is "values" for labels that are not 0 to K-1, or "sparse"."""
    logging.getLogger().setLevel(logging.ERROR)  # torcheval logs each absent class.
    import pycm
    import rapidstats.metrics
    import sklearn.metrics
    import torcheval.metrics.functional as torcheval
    import torchmetrics.functional.classification as torchmetrics

    def by_pycm() -> float:
        vectors = (data if isinstance(data, list) else np.asarray(data) for data in (true, pred))
        table = pycm.ConfusionMatrix(*vectors, sample_weight=weights)
        return table.F1[table.classes[1]] if average == "binary" else table.F1_Macro

    def by_torchmetrics() -> float:
        pair = _tensor(pred), _tensor(true)
        if average == "binary":
            return float(torchmetrics.binary_f1_score(*pair, validate_args=False))
        f1 = torchmetrics.multilabel_f1_score if several else torchmetrics.multiclass_f1_score
        return float(f1(*pair, classes, average=average, validate_args=False))

    def by_torcheval() -> float:
        if average == "binary":
            return float(torcheval.binary_f1_score(_tensor(pred), _tensor(true)))
        pair = _tensor(pred).long(), _tensor(true).long()
        return float(torcheval.multiclass_f1_score(*pair, num_classes=classes, average=average))

    several, tensors = (
        np.ndim(true[:1] if isinstance(true, list) else true) == 2,
        not only and weights is None,
    )
    options = {"average": average, "sample_weight": weights, "zero_division": zero_division(average)}
    peers = {
        "scikit-learn": (True, lambda: sklearn.metrics.f1_score(true, pred, **options)),
        # These two make a table of all pairs of classes.
        "torchmetrics": (
            tensors and average != "samples" and (several or classes <= 10_000),
            by_torchmetrics,
        ),
        "PyCM": (not several and classes <= 100, by_pycm),
        "torcheval": (tensors and not several, by_torcheval),
        "rapidstats": (
            average == "binary" and not only,
            lambda: rapidstats.metrics.confusion_matrix(*map(_column, (true, pred)), 1, weights).fbeta,
        ),
    }
    return {name: call for name, (able, call) in peers.items() if able}


def _column(data: Any) -> Any:
    return data.numpy() if type(data).__name__ == "Tensor" else data
