"""The influence functions of the ROC and precision-recall areas: their derivatives in the weight of a row.

A row's derivative depends only on its class and on the positives that it lies between. So it is worked out
once for each step that holds positives, from the same sort that gave the area.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.measures.counts import ratio_or_zero, typical_weight

ABOVE, TIED, POSITIVE = range(3)
"""The three sets of rows at a level, each of which has one derivative."""


@dataclass(frozen=True, eq=False)
class Levels:
    """The steps that hold positives, group after group and by falling score.

    Each group ends in a further level below all scores. Above it lie the last negatives, and its positives
    are the true items that were never proposed, if there are any.

    Attributes:
        edges: Where the levels of each group begin, and where the last end.
        weights: Of shape (3, levels): the weight of the negatives ABOVE a level and below the one before it,
            of the negatives TIED with it, and of its POSITIVE rows.
        tp, fp: The weight of the positives and of the negatives at each level or above.
    """

    edges: Ints
    weights: Floats
    tp: Floats
    fp: Floats

    @staticmethod
    def of(tallies: Sequence[ScoreTally]) -> "Levels":
        """The levels of a tally for each group."""
        most = sum(np.count_nonzero(tally.marks > 0) + 1 for tally in tallies)
        table, edges = np.empty((5, most)), [0]
        above, tied, positive, tp, fp = table
        for tally in tallies:
            at = edges[-1]
            for hits in tally.hits():
                own = slice(at, at := at + len(hits.tp))
                positive[own], tied[own], tp[own], fp[own] = hits
            positive[at], tied[at], (tp[at], fp[at]) = tally.unproposed, 0, tally.totals
            edges.append(at + 1)
        above, tied, positive, tp, fp = table = np.ascontiguousarray(table[:, : edges[-1]])
        np.subtract(fp[1:], fp[:-1], out=above[1:])
        above[edges[:-1]] = fp[edges[:-1]]
        above -= tied
        return Levels(np.array(edges), table[:3], tp, fp)

    @property
    def last(self) -> Ints:
        """The last level of each group, where `tp` and `fp` are its totals."""
        return self.edges[1:] - 1

    def total(self, values: Floats) -> Floats:
        """The sum over each group."""
        return np.add.reduceat(values, self.edges[:-1])

    def each(self, values: Numbers) -> Numbers:
        """The value of each level's group, or one that broadcasts to them."""
        return values if len(values) == 1 else values.repeat(np.diff(self.edges))

    def from_here(self, values: Floats) -> Floats:
        """Replace each value by the sum over its level and those below it in its group."""
        # Group by group, because one running sum would round a light group away beside a heavy one.
        for start, stop in pairwise(self.edges.tolist()):
            upwards = values[start:stop][::-1]
            upwards.cumsum(out=upwards)
        return values


class Slopes(NamedTuple):
    """The derivatives of an area. All but the first have a value for each group.

    Attributes:
        of_rows: The derivative in the weight of each set of rows, shaped like `Levels.weights`.
        of_stray_negative: That for a new negative which ranks as a random positive does.
        of_stray_positive: That for a new positive which ranks as a random negative does.
        bias: By how much the area is too high, on average, in a sample of this size.
    """

    of_rows: Floats
    of_stray_negative: Floats
    of_stray_positive: Floats
    bias: Floats


def roc_slopes(levels: Levels, squares: Floats, max_fpr: float = 1.0) -> Slopes:
    """The ROC area up to a false positive rate, in McClish's scale.

    For the whole area these are the placement values of DeLong et al. (1988), less the area, over the weight
    of the row's class. A positive's placement is the share of negatives below it, and a negative's the share
    of positives above it. For a part, only the negatives within the limit count.
    """
    (_, tied, positive), tp, fp = levels.weights, levels.tp, levels.fp
    positives, negatives = tp[levels.last], fp[levels.last]
    per_positive, per_negative = ratio_or_zero(1, positives), ratio_or_zero(1, negatives)
    # The weight of negatives that the limit leaves room for, and the share of each level that is within it.
    room = levels.each(max_fpr * negatives) - fp + tied
    inside, ties = 1.0 * (room > 0), np.flatnonzero(tied > 0)
    inside[ties] = np.clip(room[ties] / tied[ties], 0, 1)
    found = inside * positive
    tp_at_limit = levels.total(found)

    # Placements are first weights of the other class, and become derivatives in place.
    slopes = np.empty(levels.weights.shape)
    short = tp - positive - levels.each(tp_at_limit)
    np.minimum(short, 0, out=slopes[ABOVE])
    np.multiply(inside, short + found / 2, out=slopes[TIED])
    np.multiply(inside, room - inside * tied / 2, out=slopes[POSITIVE])
    area = levels.total(positive * slopes[POSITIVE]) * per_positive * per_negative
    slopes[:POSITIVE] -= levels.each(area * positives - max_fpr * tp_at_limit)
    slopes[POSITIVE] -= levels.each(area * negatives)
    scale = 2 * max_fpr - max_fpr**2
    slopes *= levels.each(per_positive * per_negative / scale)

    stray_negative = levels.total(positive * slopes[TIED]) * per_positive
    stray_positive = (max_fpr**2 / 2 - area) * per_positive / scale * (negatives > 0)
    return Slopes(slopes, stray_negative, stray_positive, 0 * area)


def precision_slopes(levels: Levels, squares: Floats) -> Slopes:
    """Average precision, AP = Σ w·P / Σ w over the positives, where P is the precision at a row's score.

    A row changes P for every positive at or below it, and a positive also adds its own term. Because each
    positive counts in its own P, a sample's AP is too high by about Σ w²·(1 - P) / flagged / Σ w. `squares`
    holds Σ w² of the positives at each level.
    """
    (above, tied, positive), tp, last = levels.weights, levels.tp, levels.last
    per_positive, flagged = ratio_or_zero(1, tp[last]), tp + levels.fp
    precision = ratio_or_zero(tp, flagged)
    # As in the jackknife, the weight that is flagged is taken without the positive whose term it is.
    per_flagged = ratio_or_zero(1, np.maximum(flagged - typical_weight(positive, squares, 0.0), flagged / 2))
    precision[last] = per_flagged[last] = 0  # No threshold flags an item that was never proposed.
    value = levels.total(positive * precision) * per_positive
    pull, imprecision = positive * per_flagged, 1 - precision

    slopes = np.empty(levels.weights.shape)
    slopes[ABOVE] = slopes[TIED] = -levels.from_here(pull * precision)
    slopes[POSITIVE] = levels.from_here(pull * imprecision) + precision - levels.each(value)
    slopes *= levels.each(per_positive)

    # A positive among the negatives above a level would have the precision at the last of them.
    gain_above = ratio_or_zero(tp - positive, flagged - positive - tied) - precision
    at_negatives = (
        levels.total((above + tied) * slopes[POSITIVE]) + levels.total(above * gain_above) * per_positive
    )
    return Slopes(
        slopes,
        levels.total(positive * slopes[TIED]) * per_positive,
        ratio_or_zero(at_negatives, levels.fp[last]),
        levels.total(squares * imprecision * per_flagged) * per_positive,
    )
