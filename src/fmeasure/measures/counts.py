"""Formulas over the counts of one class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from math import inf
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Floats, Numbers


class Share(NamedTuple):
    """A part of a whole. Both are linear in the counts, which is all that an interval needs to know."""

    part: Numbers
    whole: Numbers


def ratio(part: Numbers, whole: Numbers) -> Floats:
    """part / whole, and NaN where the whole is 0."""
    return np.asarray(part / (whole if _has_no_zero(whole) else np.where(whole == 0, np.nan, whole)))


def _has_no_zero(whole: Numbers) -> bool:
    return bool(np.count_nonzero(whole) == np.size(whole))


def precision(counts: Counts) -> Share:
    """Of what was flagged, the share that was right."""
    return Share(counts.tp, counts.tp + counts.fp)


def recall(counts: Counts) -> Share:
    """Of what should have been flagged, the share that was."""
    return Share(counts.tp, counts.tp + counts.fn)


def f_beta(counts: Counts, beta: float = 1) -> Share:
    """Weighted harmonic mean of precision and recall; a miss weighs beta squared.

    Computed from counts, so it stays defined when precision is not.
    """
    fp_weight = 1 / (1 + beta * beta)
    fn_weight = 1.0 if fp_weight == 0 else beta * beta * fp_weight
    return Share(counts.tp, counts.tp + fp_weight * counts.fp + fn_weight * counts.fn)


def jaccard(counts: Counts) -> Share:
    """The overlap of what was flagged and what should have been, as a share of their union."""
    return Share(counts.tp, counts.tp + counts.fp + counts.fn)


def specificity(counts: Counts) -> Share:
    """Of the negatives, the share left alone."""
    return Share(counts.tn, counts.tn + counts.fp)


def fpr(counts: Counts) -> Share:
    """Of the negatives, the share flagged."""
    return Share(counts.fp, counts.tn + counts.fp)


def npv(counts: Counts) -> Share:
    """Of what was left alone, the share that was negative."""
    return Share(counts.tn, counts.tn + counts.fn)


def f_of(precision: Numbers, recall: Numbers, beta: float = 1) -> Floats:
    """F-beta from a precision and a recall, by way of counts in the same proportions."""
    tp = precision * recall
    value = ratio(*f_beta(Counts(tp, recall - tp, precision - tp, tp), beta))
    if beta in (0, inf):
        return np.asarray(recall if beta else precision, dtype=np.float64)
    return np.where((precision == 0) & (recall == 0), 0.0, value)


def checked_beta(beta: float) -> float:
    """Refuse a beta that gives no F-measure."""
    if not (isinstance(beta, int | float | np.integer | np.floating) and beta >= 0):
        raise InputError(f"beta is {quoted(beta)}. It must be a number of zero or more; 1 gives F1.")
    return float(beta)


@dataclass(frozen=True)
class ClassFormula:
    """A share or an amount, worked out for each class. `negatives` says that it reads true negatives."""

    share: Callable[[Counts], Share] | None = None
    amount: Callable[[Counts], Numbers] | None = None
    higher_is_better: bool = True
    negatives: bool = False

    def __call__(self, counts: Counts) -> Numbers:
        """The value for each class.

        A share is NaN where there is nothing to score. Precision or recall of 0/0 is 0 for a class that
        does occur, so that never predicting a class cannot raise an average.
        """
        if self.share is None:
            assert self.amount is not None
            return self.amount(counts)
        part, whole = self.share(counts)
        if _has_no_zero(whole):
            return np.asarray(part / whole)
        return ratio(part, whole if self.negatives else np.where(whole == 0, counts.present, whole))


CLASS_FORMULAS = {
    "precision": ClassFormula(precision),
    "recall": ClassFormula(recall),
    "f": ClassFormula(f_beta),
    "jaccard": ClassFormula(jaccard),
    "specificity": ClassFormula(specificity, negatives=True),
    "npv": ClassFormula(npv, negatives=True),
    "fpr": ClassFormula(fpr, higher_is_better=False, negatives=True),
    "tp": ClassFormula(amount=lambda counts: counts.tp),
    "fp": ClassFormula(amount=lambda counts: counts.fp, higher_is_better=False),
    "fn": ClassFormula(amount=lambda counts: counts.fn, higher_is_better=False),
    "tn": ClassFormula(amount=lambda counts: counts.tn, negatives=True),
    "alerts": ClassFormula(amount=lambda counts: counts.tp + counts.fp, higher_is_better=False),
    "support": ClassFormula(amount=lambda counts: counts.tp + counts.fn),
}


@lru_cache(maxsize=64)
def f_formula(beta: float) -> ClassFormula:
    return ClassFormula(partial(f_beta, beta=beta))
