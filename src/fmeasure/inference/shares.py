"""Wilson's interval for a share of independent rows, which may differ in how much they count."""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.types import Floats, Numbers
from fmeasure.inference.quantiles import beta_low, normal_quantile
from fmeasure.measures.counts import ClassFormula

FEW = 10
"""With fewer hits than this beside some errors, the exact lower bound replaces Wilson's. So for errors."""

ONE_OF_EACH = Counts(*np.eye(4))
"""A linear formula of these counts gives its coefficients."""


class Side(NamedTuple):
    """The part of a share, or the rest: its sum and sum of squares, and what one more row may add."""

    total: Numbers
    squares: Numbers
    another: Numbers | float

    @property
    def row_size(self) -> Floats:
        """The size of equal rows that would vary as much. One more row keeps it defined without any."""
        size: Floats = (self.squares + self.another * self.another) / (self.total + self.another)
        return size


def share_bounds(
    formula: ClassFormula, counts: Counts, level: float, squares: Counts | None = None
) -> tuple[Floats, Floats]:
    """The bounds of a share such as precision, for counts of any shape. They are NaN where it is 0/0.

    With sample weights, `squares` holds the same counts with each weight squared.

    >>> from fmeasure.measures.counts import CLASS_FORMULAS
    >>> low, high = share_bounds(CLASS_FORMULAS["precision"], Counts(*np.array([81, 182, 0, 0])), 0.95)
    >>> f"{low:.4f} to {high:.4f}"
    '0.2553 to 0.3662'
    """
    assert formula.share is not None
    part, whole = formula.share(ONE_OF_EACH)
    weights = None
    if squares is not None:
        weights = outcome_weights(counts, squares)
        # A sample that lacks the heaviest errors has too few errors and too little spread, both at once.
        squares = Counts(*map(np.maximum, squares, map(np.multiply, counts, weights)))
    sides = (_side(each.tolist(), counts, squares or counts, weights) for each in (part, whole - part))
    return side_bounds(next(sides), next(sides), formula(counts), level)


def _side(coefficients: list[float], counts: Counts, squares: Counts, weights: Counts | None) -> Side:
    used = [(i, each) for i, each in enumerate(coefficients) if each]
    total = reduce(add, [each * counts[i] for i, each in used])
    square = reduce(add, [each * each * squares[i] for i, each in used])
    if weights is None:
        return Side(total, square, max(coefficients))
    return Side(total, square, reduce(np.maximum, [each * weights[i] for i, each in used]))


def outcome_weights(counts: Counts, squares: Counts) -> Counts:
    """The weight to expect of one more row with each outcome, which often depends on its true class."""
    positives, negatives = counts.tp + counts.fn, counts.fp + counts.tn
    of_positives, of_negatives = squares.tp + squares.fn, squares.fp + squares.tn
    overall = typical(positives + negatives, of_positives + of_negatives, 1.0)
    positive, negative = typical(positives, of_positives, overall), typical(negatives, of_negatives, overall)
    return Counts(positive, negative, positive, negative)


def typical(weight: Numbers, square: Numbers, otherwise: Floats | float) -> Floats:
    """The weight of equal rows that have the same sum and sum of squares."""
    known = (weight > 0) & (square > 0)
    return np.where(known, square / np.where(known, weight, 1), otherwise)


def side_bounds(part: Side, rest: Side, value: Floats, level: float) -> tuple[Floats, Floats]:
    """Bound the odds of the numbers of equal rows on the two sides, and scale them by the rows' sizes."""
    sizes = np.array([part.row_size, rest.row_size])
    rows = np.array([part.total, rest.total]) / sizes
    share = _lowest(rows, rows[::-1], normal_quantile(level))
    least = share / (share + (1 - share) * sizes[::-1] / sizes)
    value = np.where(part.total + rest.total > 0, value, np.nan)
    return np.minimum(least[0], value), np.maximum(1 - least[1], value)


def _lowest(hits: Floats, errors: Floats, z: float) -> Floats:
    trials = np.maximum(hits + errors, 1e-100)
    # Wilson's lower root, in the form that is exactly 0 without hits.
    low: Floats = hits * hits / trials / (hits + z * z / 2 + z * np.sqrt(hits * errors / trials + z * z / 4))
    few = (hits < FEW - 1e-6) & (errors > 0)
    if few.any():
        low[few] = np.minimum(low[few], beta_low(hits[few], errors[few] + 1, z))
    return low
