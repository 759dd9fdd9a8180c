"""Formulas over the counts of one class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from math import inf
from typing import NamedTuple, TypeAlias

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


def ratio_or_zero(part: Numbers | float, whole: Numbers) -> Floats:
    """part / whole, and 0 where the whole is not positive."""
    return np.asarray(part / np.where(whole > 0, whole, np.inf))


def typical_weight(weight: Numbers, square: Numbers, otherwise: Floats | float) -> Floats:
    """Σw² / Σw: the weight of the row that stands for a random member of the population.

    Σw over this weight is Kish's effective sample size. Where there are no rows, it is `otherwise`.
    """
    known = (weight > 0) & (square > 0)
    return np.where(known, square / np.where(known, weight, 1), otherwise)


def _has_no_zero(whole: Numbers) -> bool:
    return not np.count_nonzero(whole == 0)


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


def alert_rate(counts: Counts) -> Share:
    """Of all rows, the share flagged."""
    return Share(counts.tp + counts.fp, counts.tp + counts.fp + counts.fn + counts.tn)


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
class ShareFormula:
    """A share from 0 to 1, worked out for each class.

    `negatives` says that it reads true negatives, and `credits_negatives` that they make it better.
    """

    share: Callable[[Counts], Share]
    higher_is_better: bool = True
    negatives: bool = False
    credits_negatives: bool = False

    def __call__(self, counts: Counts) -> Numbers:
        """The value for each class.

        A share is NaN where there is nothing to score. Precision or recall of 0/0 is 0 for a class that
        does occur, so that never predicting a class cannot raise an average.
        """
        part, whole = self.share(counts)
        if _has_no_zero(whole):
            return np.asarray(part / whole)
        return ratio(part, whole if self.negatives else np.where(whole == 0, counts.present, whole))


@dataclass(frozen=True)
class AmountFormula:
    """A sum of some of a class's counts, which grows with the test set. The fields are a share's."""

    amount: Callable[[Counts], Numbers]
    higher_is_better: bool = True
    negatives: bool = False
    credits_negatives: bool = False
    share: None = None

    def __call__(self, counts: Counts) -> Numbers:
        return self.amount(counts)


ClassFormula: TypeAlias = ShareFormula | AmountFormula

CLASS_FORMULAS: dict[str, ClassFormula] = {
    "precision": ShareFormula(precision),
    "recall": ShareFormula(recall),
    "f": ShareFormula(f_beta),
    "jaccard": ShareFormula(jaccard),
    "specificity": ShareFormula(specificity, negatives=True, credits_negatives=True),
    "npv": ShareFormula(npv, negatives=True, credits_negatives=True),
    "fpr": ShareFormula(fpr, higher_is_better=False, negatives=True, credits_negatives=True),
    "alert_rate": ShareFormula(alert_rate, higher_is_better=False, negatives=True),
    "tp": AmountFormula(lambda counts: counts.tp),
    "fp": AmountFormula(lambda counts: counts.fp, higher_is_better=False),
    "fn": AmountFormula(lambda counts: counts.fn, higher_is_better=False),
    "tn": AmountFormula(lambda counts: counts.tn, negatives=True, credits_negatives=True),
    "alerts": AmountFormula(lambda counts: counts.tp + counts.fp, higher_is_better=False),
    "support": AmountFormula(lambda counts: counts.tp + counts.fn),
}
"""Each of these is a measure by that name, for one class or in any average."""


@lru_cache(maxsize=64)
def f_formula(beta: float) -> ShareFormula:
    return ShareFormula(partial(f_beta, beta=beta))
