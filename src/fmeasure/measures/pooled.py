"""Formulas over all classes: averages, and measures of the whole table.

Each is a function of a few sums over the classes. So leaving out a unit changes only the terms of the
classes that it touches, however many classes there are.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.types import Floats, Numbers
from fmeasure.measures.counts import CLASS_FORMULAS, ClassFormula, f_of, ratio

Terms = tuple[Numbers, ...]

_PRECISION, _RECALL, _SUPPORT = (CLASS_FORMULAS[name] for name in ("precision", "recall", "support"))


class Pooling(NamedTuple):
    """`terms` gives some numbers for each class, and `finish` makes the measure of their sums."""

    terms: Callable[[Counts], Terms]
    finish: Callable[..., Numbers]

    def __call__(self, counts: Counts) -> Numbers:
        return self.finish(*(np.add.reduce(term, -1) for term in self.terms(counts)))


def mean_terms(values: Floats, weights: Numbers) -> Terms:
    """The terms of a weighted mean that leaves out undefined values."""
    known = values == values
    if np.count_nonzero(known) == known.size and weights.shape == values.shape:
        return values * weights, weights
    return np.where(known, values, 0) * weights, known * weights


def defined_mean(values: Floats, weights: Numbers) -> Floats:
    """The weighted mean along the first axis, leaving out undefined values. It is NaN if none is left."""
    return ratio(*(term.sum(axis=0, dtype=np.float64) for term in mean_terms(values, weights)))


def macro(formula: ClassFormula) -> Pooling:
    """The mean over the classes that have something to score."""
    return Pooling(lambda counts: mean_terms(formula(counts), counts.present.astype(np.float64)), ratio)


def weighted(formula: ClassFormula) -> Pooling:
    """The mean over the classes, each weighing as much as it truly occurs."""
    return Pooling(lambda counts: mean_terms(formula(counts), _SUPPORT(counts)), ratio)


def micro(formula: ClassFormula) -> Pooling:
    """The formula on the counts of all classes added up."""

    def terms(counts: Counts) -> Terms:
        return counts.tp, counts.fp, counts.fn, counts.tn * counts.present

    return Pooling(terms, lambda *sums: formula(Counts(*sums)))


def f_of_macro(beta: float) -> Pooling:
    """F-beta of macro precision and macro recall, which is not the mean of each class's F-beta."""

    def finish(precisions: Floats, recalls: Floats, classes: Floats) -> Floats:
        return f_of(ratio(precisions, classes), ratio(recalls, classes), beta)

    return Pooling(lambda counts: (macro(_PRECISION).terms(counts)[0], *macro(_RECALL).terms(counts)), finish)


def _margins(counts: Counts) -> Terms:
    # Floats, because products of counts outgrow 64 bits.
    tp, fp, fn, _ = counts.map(lambda count: count.astype(np.float64))
    true, predicted = tp + fn, tp + fp
    return tp, true, predicted, true * predicted, true * true, predicted * predicted


def _mcc(right: Floats, rows: Floats, answered: Floats, both: Floats, true: Floats, pred: Floats) -> Floats:
    # Rows without an answer are one more predicted class.
    spreads = rows * rows - true, rows * rows - pred - (rows - answered) ** 2
    varied = np.minimum(*spreads) > 1e-14 * rows * rows
    scale = np.sqrt(np.where(varied, spreads[0] * spreads[1], np.inf))
    return np.where(rows > 0, np.clip((right * rows - both) / scale, -1, 1) + 0.0, np.nan)


def _kappa(right: Floats, rows: Floats, answered: Floats, both: Floats, *squares: Floats) -> Floats:
    return ratio(right * rows - both, rows * rows - both)


balanced_accuracy = Pooling(lambda counts: mean_terms(_RECALL(counts), 1.0 * (_SUPPORT(counts) > 0)), ratio)
"""The mean recall of the classes that truly occur."""

mcc = Pooling(_margins, _mcc)
"""Matthews' correlation of truth and prediction; 0 if either never varies."""

kappa = Pooling(_margins, _kappa)
"""Cohen's agreement beyond chance."""
