"""From a plain function's arguments to the counts of each class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import common_length, is_frame, is_row
from fmeasure.arrays.indicators import align_indicators, checked_flags, is_matrix
from fmeasure.arrays.labels import read_classes, read_labels, refuse_missing, refuse_mixed
from fmeasure.arrays.numbers import read_amounts
from fmeasure.core.coded import Coded, in_order, places, shared_codes
from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, listed
from fmeasure.core.limits import require_few_classes
from fmeasure.core.types import Array, Label, Numbers
from fmeasure.kernels.agreement import class_sums, condensed
from fmeasure.kernels.dense import sum_type
from fmeasure.kernels.flags import FlagMatrix, column_sums, row_sums

_ASSUMED_CLASSES = range(30)
"""Stands for the classes of an integer column, which are not known before it is counted."""
_FIX_MISSING = 'Fix those rows, or use fmeasure.evaluate, which takes missing="miss" or missing="drop".'


class ClassCounts(NamedTuple):
    """The counts of some classes. No plain measure reads true negatives, so `tn` is left at 0."""

    classes: Sequence[Label]
    counts: Counts

    def of(self, labels: Sequence[Label] | None) -> "ClassCounts":
        """The counts of the named classes, in that order; all zero for one that does not occur."""
        if labels is None:
            return self
        chosen = places(labels, self.classes)
        tp, fp, fn = (np.where(chosen < 0, 0, count[chosen]) for count in self.counts[:3])
        return _class_counts(labels, tp, fp, fn)


def _class_counts(classes: Sequence[Label], tp: Numbers, fp: Numbers, fn: Numbers) -> ClassCounts:
    return ClassCounts(classes, Counts(tp, fp, fn, np.zeros(len(tp), tp.dtype)))


class Pairs(NamedTuple):
    """A true and a predicted label for each row, and the classes that the caller chose, if any."""

    truth: Coded
    prediction: Coded
    weights: Array | None
    labels: tuple[Label, ...] | None

    def by_class(self) -> ClassCounts:
        """The counts of every class that occurs."""
        truth, prediction, weights, _ = self
        if _are_own_codes(truth) and _are_own_codes(prediction):
            codes, tp, fp, fn = class_sums(truth.codes, prediction.codes, weights)
            # A memoryview makes a Python int only of a class that is looked at.
            return _class_counts(self._checked(codes.data), tp, fp, fn)
        # Where pairs of codes repeat, it is less work to count them first and translate the few that remain.
        possible = len(truth.values or _ASSUMED_CLASSES) * len(prediction.values or _ASSUMED_CLASSES)
        few = 8 * possible < len(truth) - 2000
        pairs = self.distinct_pairs()[0] if few else self
        names, (true, pred) = shared_codes([pairs.truth, pairs.prediction])
        codes, tp, fp, fn = class_sums(true, pred, pairs.weights)
        classes = [names[code] for code in codes.tolist()]
        if len(set(map(type, classes))) > 1:
            used = (set(Coded(np.unique(side), names).tolist()) for side in (true, pred))
            refuse_mixed(dict(zip(("y_true", "y_pred"), map(in_order, used), strict=True)))
        return _class_counts(self._checked(classes), tp, fp, fn)

    def distinct_pairs(self) -> "tuple[Pairs, Array]":
        """Each pair of codes once, weighing as much as all its rows; and those weights."""
        truth, prediction, weights, labels = self
        true, pred, weights = condensed(truth.codes, prediction.codes, weights)
        return Pairs(Coded(true, truth.values), Coded(pred, prediction.values), weights, labels), weights

    def _checked(self, classes: Sequence[Label]) -> Sequence[Label]:
        if self.labels is None:
            require_few_classes(len(classes))
        else:
            refuse_mixed({"the data": classes[:1], "labels=": self.labels})
        return classes

    @property
    def rows(self) -> int:
        return len(self.truth)


def _are_own_codes(column: Coded) -> bool:
    return column.values is None or column.values == (False, True)


class Indicators(NamedTuple):
    """A row of flags for each true and predicted set: arrays that are yet to be checked, or CSR."""

    columns: tuple[Column, ...]
    matrices: list[FlagMatrix]
    classes: tuple[Label, ...]
    weights: Array | None
    labels: tuple[Label, ...] | None

    def by_class(self) -> ClassCounts:
        """The counts of every column."""
        tp, true, pred = self._checked(column_sums(self.matrices[0], self.matrices[1], self.weights))
        return _class_counts(self.classes, tp, pred - tp, true - tp)

    def by_row(self) -> Counts:
        """The counts within each row, over the chosen classes."""
        true, pred = self.matrices if self.labels is None else self._flags()
        width = len(self.labels or self.classes)
        if self.labels is not None:
            chosen = places(self.labels, self.classes)
            true, pred = true[:, chosen[chosen >= 0]], pred[:, chosen[chosen >= 0]]
        tp, true, pred = self._checked(row_sums(true, pred))
        return Counts(tp, pred - tp, true - tp, width - true - pred + tp)

    def _checked(self, sums: Array | None) -> Array:
        """A kernel gives no sums if it meets a value other than 0 and 1, and does not say where."""
        if sums is None:
            self._flags()  # This names the row and the value.
            raise InputError("A matrix of labels holds a value that is neither 0 nor 1.")
        return sums

    def _flags(self) -> list[FlagMatrix]:
        return list(map(checked_flags, self.columns, self.matrices))

    @property
    def rows(self) -> int:
        return int(self.matrices[0].shape[0])


def read_arguments(
    y_true: Container, y_pred: Container, sample_weight: Container, labels: Container = None
) -> Pairs | Indicators:
    """Check a plain function's data, and read it as one label a row or as several."""
    columns = Column(y_true, "y_true"), Column(y_pred, "y_pred")
    weight = None if sample_weight is None else Column(sample_weight, "sample_weight")
    if not common_length(columns if weight is None else (*columns, weight)):
        raise InputError("There is nothing to score: y_true and y_pred have no rows.")
    weights = None if weight is None else checked_weights(weight)
    if labels is not None:
        labels = read_classes(labels)
        if not labels or None in labels:
            raise InputError("labels= is empty, or holds a missing value. Name the classes, or leave it out.")
    if is_matrix(columns[0]) or (isinstance(y_true, list) and is_row(y_true[0]) and is_matrix(columns[1])):
        return _indicators(columns, weights, labels)
    truth, prediction = read_labels(columns[0]), read_labels(columns[1], free_text=labels is not None)
    refuse_missing(columns[0], truth, _FIX_MISSING)
    refuse_missing(columns[1], prediction, _FIX_MISSING)
    return Pairs(truth, prediction, weights, labels)


def read_pairs(
    y_true: Container, y_pred: Container, sample_weight: Container, labels: Container = None
) -> Pairs:
    """As `read_arguments`, for the measures that need one label a row."""
    data = read_arguments(y_true, y_pred, sample_weight, labels)
    if isinstance(data, Indicators):
        raise InputError(
            "This function needs one label a row, and y_true has several.\n"
            "Use multilabel_confusion_matrix or f1_score; if the rows are one-hot, take their argmax."
        )
    return data


def checked_weights(column: Column) -> Array:
    """Weights in the type that they came in, of which some must count."""
    weights = read_amounts(column)
    if not (weights[0] or weights.any()):
        raise InputError("There is nothing to score: all weights are zero.")
    return weights


def _indicators(
    columns: tuple[Column, ...], weights: Array | None, labels: tuple[Label, ...] | None
) -> Indicators:
    classes, matrices, named, _ = align_indicators(columns, labels)
    if not classes:
        raise InputError("There is nothing to score: no row of y_true or y_pred has a label.")
    if named and not is_frame(columns[0].data):
        refuse_mixed({"the data": classes, "labels=": labels or ()})
    elif labels is not None and set(labels) <= set(range(len(classes))):
        # To scikit-learn a frame is a bare matrix, so positions choose its columns too.
        labels = tuple(classes[place] for place in places(labels, range(len(classes))))
    elif labels is not None and not set(labels) <= set(classes):
        raise InputError(f"labels= holds {listed(labels)}, but the columns are {listed(classes)}.")
    return Indicators(columns, matrices, classes, weights, labels)


def total_weight(data: Pairs | Indicators) -> Numbers:
    """The number of rows, or the sum of their weights."""
    if data.weights is None:
        return np.asarray(data.rows)
    return np.asarray(data.weights.sum(dtype=sum_type(data.weights)))
