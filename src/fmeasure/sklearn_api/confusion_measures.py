"""The confusion matrix and the measures of the whole table, with scikit-learn's arguments."""

from typing import Literal

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.core.coded import places, shared_codes
from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, UndefinedMeasureWarning, listed
from fmeasure.core.limits import MAX_CONFUSION_CLASSES
from fmeasure.core.settings import require_choice
from fmeasure.core.types import Numbers
from fmeasure.kernels.grouping import add_at
from fmeasure.measures import pooled
from fmeasure.measures.counts import CLASS_FORMULAS, ratio
from fmeasure.sklearn_api.averaging import warn
from fmeasure.sklearn_api.label_counts import Indicators, Pairs, read_arguments, read_pairs, total_weight

_AXES = {"true": 1, "pred": 0, "all": None}


def confusion_matrix(
    y_true: Container,
    y_pred: Container,
    *,
    labels: Container = None,
    sample_weight: Container = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> Numbers:
    """How often each true class (a row) was predicted as each class (a column).

    With `labels`, only those classes are shown. A row or column of zeros stays zero under `normalize`.

    >>> confusion_matrix(["a", "a", "b"], ["a", "b", "b"])
    array([[1, 1],
           [0, 1]])
    """
    if normalize is not None:
        require_choice("normalize", normalize, tuple(_AXES))
    table = _table(read_pairs(y_true, y_pred, sample_weight, labels))
    if normalize is None:
        return table
    return np.nan_to_num(ratio(table, table.sum(axis=_AXES[normalize], keepdims=True)), copy=False)


def _table(data: Pairs) -> Numbers:
    """The confusion matrix of the chosen classes."""
    data, weights = data.distinct_pairs()
    found = data.by_class().classes
    classes = data.labels or found
    if (size := len(classes)) > MAX_CONFUSION_CLASSES:
        raise InputError(
            f"A confusion matrix of {size:,} classes is past the limit of {MAX_CONFUSION_CLASSES:,}.\n"
            "Choose some with labels=, or use multilabel_confusion_matrix for the counts of each class."
        )
    names, (true, pred) = shared_codes([data.truth, data.prediction])
    place = places(names, classes)
    true, pred = place[true], place[pred]
    if true.max() < 0:
        raise InputError(
            f"None of labels= ({listed(classes)}) is in y_true. The classes are {listed(found)}."
        )
    shown = (true >= 0) & (pred >= 0)
    return add_at((true * size + pred)[shown], weights[shown], size * size).reshape(size, size)


def multilabel_confusion_matrix(
    y_true: Container,
    y_pred: Container,
    *,
    sample_weight: Container = None,
    labels: Container = None,
    samplewise: bool = False,
) -> Numbers:
    """The table [[tn, fp], [fn, tp]] of each class, or with `samplewise` of each row.

    >>> multilabel_confusion_matrix([[1, 0], [1, 1]], [[1, 1], [0, 1]]).tolist()
    [[[0, 0], [1, 1]], [[0, 1], [0, 1]]]
    """
    data = read_arguments(y_true, y_pred, sample_weight, labels)
    if not samplewise:
        counts = Counts.among(total_weight(data), *data.by_class().of(data.labels).counts[:3])
    elif isinstance(data, Indicators):
        counts = data.by_row().map(lambda count: count * (1 if data.weights is None else data.weights))
    else:
        raise InputError("samplewise=True is for rows with several labels. Leave it out.")
    table = np.stack([counts.tn, counts.fp, counts.fn, counts.tp], axis=1).reshape(-1, 2, 2)
    return table if data.weights is None else table.astype(np.float64, copy=False)


def accuracy_score(
    y_true: Container, y_pred: Container, *, normalize: bool = True, sample_weight: Container = None
) -> float:
    """The share of rows that are wholly right, or with `normalize=False` their number.

    >>> accuracy_score([0, 1, 2, 2], [0, 1, 2, 1])
    0.75
    """
    data = read_arguments(y_true, y_pred, sample_weight)
    if isinstance(data, Pairs):
        tp, _, fn, _ = data.by_class().counts
        wrong, right = fn.sum(), tp.sum()
    else:
        _, fp, fn, _ = data.by_row()
        weights = np.ones(data.rows, np.int64) if data.weights is None else data.weights
        right, wrong = add_at(np.sign(fp + fn), weights, 2)
    return float(right / (right + wrong) if normalize else right)


def balanced_accuracy_score(
    y_true: Container, y_pred: Container, *, sample_weight: Container = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes that truly occur; `adjusted` rescales it so that chance scores 0.

    Adjusted, it is NaN when there is one true class.

    >>> balanced_accuracy_score([0, 0, 1], [0, 1, 1])
    0.75
    """
    counts = read_pairs(y_true, y_pred, sample_weight).by_class().counts
    value = pooled.balanced_accuracy(counts)
    if adjusted:
        classes = np.count_nonzero(CLASS_FORMULAS["support"](counts))
        value = ratio(value * classes - 1, np.asarray(classes - 1))
    return _defined(value, "Adjusted balanced accuracy is NaN, because y_true has one class.")


def matthews_corrcoef(y_true: Container, y_pred: Container, *, sample_weight: Container = None) -> float:
    """The correlation of truth and prediction, from -1 to 1; 0 if either never varies.

    >>> matthews_corrcoef([1, 1, 0, 0], [0, 0, 1, 1])
    -1.0
    """
    return float(pooled.mcc(read_pairs(y_true, y_pred, sample_weight).by_class().counts))


def cohen_kappa_score(
    y1: Container,
    y2: Container,
    *,
    labels: Container = None,
    weights: Literal["linear", "quadratic"] | None = None,
    sample_weight: Container = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """Agreement beyond chance; with `weights`, a disagreement counts by how far apart the two classes stand.

    It is undefined when both columns hold one and the same class. Rows outside `labels` are left out.

    >>> cohen_kappa_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    data = read_pairs(y1, y2, sample_weight, labels)
    if weights is None and labels is None:
        value = pooled.kappa(data.by_class().counts)
    else:
        if weights is not None:
            require_choice("weights", weights, ("linear", "quadratic"))
        table = _table(data).astype(np.float64)
        apart = abs(np.subtract.outer(*[np.arange(len(table))] * 2))
        penalty = apart > 0 if weights is None else apart if weights == "linear" else apart**2
        by_chance = table.sum(axis=1) @ penalty @ table.sum(axis=0)
        value = 1 - ratio((penalty * table).sum() * table.sum(), by_chance)
    kappa = _defined(value, "Kappa is undefined, because chance alone would make the columns agree.")
    return kappa if kappa == kappa else replace_undefined_by


def _defined(value: Numbers, otherwise: str) -> float:
    if value != value:
        warn(otherwise, UndefinedMeasureWarning)
    return float(value)
