"""Precision, recall and F-measure of labels, with scikit-learn's arguments.

Each returns a float, or with `average=None` an array with a value for each class in sorted order, or in the
order of `labels`. `pos_label` may be left out only for the classes {0, 1}, {-1, 1} and booleans.
"""

from collections.abc import Collection

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Floats, Label
from fmeasure.measures.counts import CLASS_FORMULAS, ClassFormula, checked_beta, f_formula, f_of
from fmeasure.sklearn_api.averaging import Average, Averaging, Values, ZeroDivision
from fmeasure.sklearn_api.label_counts import read_arguments


def f_measure(precision: Container, recall: Container, beta: float = 1) -> Values:
    """The weighted harmonic mean of a precision and a recall, or of two arrays of them.

    It is 0 when both are 0, and NaN when either is NaN.

    >>> round(f_measure(0.99, 0.10), 4)
    0.1817
    """
    value = f_of(_shares(precision, "precision"), _shares(recall, "recall"), checked_beta(beta))
    return value if value.ndim else float(value)


def _shares(values: Container, name: str) -> Floats:
    shares = np.asarray(values)
    if shares.dtype.kind not in "biuf":
        raise InputError(f"{name} is {quoted(values)}. Pass a number from 0 to 1, or an array of them.")
    if (bad := (shares < 0) | (shares > 1)).any():
        raise InputError(f"{name} is {shares[bad][0]}, outside 0 to 1. For 90%, pass 0.9.")
    return shares.astype(np.float64)


def precision_recall_f(beta: float) -> dict[str, ClassFormula]:
    """The three formulas, under the names that `warn_for` knows them by."""
    return _named("precision", "recall") | _f(beta)


def _named(*names: str) -> dict[str, ClassFormula]:
    return {name: CLASS_FORMULAS[name] for name in names}


def _f(beta: float) -> dict[str, ClassFormula]:
    return {"f-score": f_formula(checked_beta(beta))}


def f1_score(
    y_true: Container,
    y_pred: Container,
    *,
    labels: Container = None,
    pos_label: Label = None,
    average: Average | None = "binary",
    sample_weight: Container = None,
    zero_division: ZeroDivision = "warn",
) -> Values:
    """The harmonic mean of precision and recall.

    A class that is neither true nor predicted has nothing to score: it is NaN, and is left out of averages.

    >>> f1_score([1, 1, 1, 0], [1, 1, 0, 0])
    0.8
    >>> f1_score(["a", "a", "b"], ["a", "b", "b"], average=None)
    array([0.66666667, 0.66666667])
    """
    data = read_arguments(y_true, y_pred, sample_weight, labels)
    return Averaging(data, average, zero_division, pos_label).score({"f-score": CLASS_FORMULAS["f"]})[0]


def fbeta_score(
    y_true: Container,
    y_pred: Container,
    *,
    beta: float,
    labels: Container = None,
    pos_label: Label = None,
    average: Average | None = "binary",
    sample_weight: Container = None,
    zero_division: ZeroDivision = "warn",
) -> Values:
    """The harmonic mean of precision and recall in which recall counts `beta` times as much.

    A beta of 0 gives precision, and one of infinity recall. It is undefined where F1 is.

    >>> round(fbeta_score([1, 1, 1, 0], [1, 1, 0, 0], beta=2), 3)
    0.714
    """
    data = read_arguments(y_true, y_pred, sample_weight, labels)
    return Averaging(data, average, zero_division, pos_label).score(_f(beta))[0]


def precision_score(
    y_true: Container,
    y_pred: Container,
    *,
    labels: Container = None,
    pos_label: Label = None,
    average: Average | None = "binary",
    sample_weight: Container = None,
    zero_division: ZeroDivision = "warn",
) -> Values:
    """Of what was flagged, the share that was right.

    It is 0 for a true class that is never predicted, and NaN for one that does not occur at all; both warn.

    >>> precision_score([1, 0, 0], [1, 1, 0])
    0.5
    """
    data = read_arguments(y_true, y_pred, sample_weight, labels)
    return Averaging(data, average, zero_division, pos_label).score(_named("precision"))[0]


def recall_score(
    y_true: Container,
    y_pred: Container,
    *,
    labels: Container = None,
    pos_label: Label = None,
    average: Average | None = "binary",
    sample_weight: Container = None,
    zero_division: ZeroDivision = "warn",
) -> Values:
    """Of what should have been flagged, the share that was.

    It is 0 for a predicted class that is never true, and NaN for one that does not occur at all; both warn.

    >>> recall_score(["fraud", "fraud", "ok"], ["fraud", "ok", "ok"], pos_label="fraud")
    0.5
    """
    data = read_arguments(y_true, y_pred, sample_weight, labels)
    return Averaging(data, average, zero_division, pos_label).score(_named("recall"))[0]


def jaccard_score(
    y_true: Container,
    y_pred: Container,
    *,
    labels: Container = None,
    pos_label: Label = None,
    average: Average | None = "binary",
    sample_weight: Container = None,
    zero_division: ZeroDivision = "warn",
) -> Values:
    """The overlap of what was flagged and what should have been, as a share of their union.

    It is undefined where F1 is.

    >>> jaccard_score([1, 1, 0], [1, 0, 0])
    0.5
    """
    data = read_arguments(y_true, y_pred, sample_weight, labels)
    return Averaging(data, average, zero_division, pos_label).score(_named("jaccard"))[0]


def precision_recall_fscore_support(
    y_true: Container,
    y_pred: Container,
    *,
    beta: float = 1.0,
    labels: Container = None,
    pos_label: Label = None,
    average: Average | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Container = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[Values, Values, Values, Values]:
    """Precision, recall, F-beta and the number of true rows of each class, from one pass over the data.

    With an average, the last is None. Each of the others is undefined where its own function says.

    >>> precision_recall_fscore_support([1, 1, 1, 1], [1, 0, 0, 0], average="binary")
    (1.0, 0.25, 0.4, None)
    """
    formulas = precision_recall_f(beta)
    averaging = Averaging(
        read_arguments(y_true, y_pred, sample_weight, labels), average, zero_division, pos_label
    )
    precision, recall, f = averaging.score(formulas, warn_for)
    return precision, recall, f, CLASS_FORMULAS["support"](averaging.counts) if average is None else None
