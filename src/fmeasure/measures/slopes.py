"""The influence functions of the ROC and precision-recall areas: their derivatives in the weight of a row.

A row's derivative depends only on its class and its rank, so it is worked out once for each run of rows.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.kernels.grouping import in_runs
from fmeasure.kernels.sorting import descending
from fmeasure.measures.counts import ratio_or_zero, typical_weight


@dataclass(frozen=True, eq=False)
class Runs:
    """Rows sorted by group and then by falling score. Tied rows are one run, and so are adjacent negatives.

    Attributes:
        group: The group of each run.
        groups: The number of groups.
        weights: Of shape (runs, 2): the weight of each run's negatives and of its positives.
        squares: The same for the squares of the weights.
        cell: Each row's place in the flattened `weights`.
        proposed: For scored items, which runs have a score. The others hold the truth that was never found.
    """

    group: Ints
    groups: int
    weights: Floats
    squares: Floats
    cell: Ints
    proposed: Bools | bool = True

    @staticmethod
    def of(
        positives: Bools,
        scores: Floats,
        weight: Numbers | None,
        square: Floats | None,
        group: Ints,
        groups: int,
    ) -> "Runs":
        ordered, rows = descending(scores)
        if groups > 1:
            order = in_runs(group[rows], groups)
            ordered, rows, group = ordered[order], rows[order], group[rows[order]]
        marks, first, opens = positives[rows], np.ones(len(rows), bool), np.ones(len(rows), bool)
        opens[1:] = group[1:] != group[:-1]
        first[1:] = ordered[1:] != ordered[:-1]
        starts = np.flatnonzero(first | opens)
        # A positive without weight must not split a run, or leaving it out would change the result.
        counted = marks if weight is None else marks & (weight[rows] > 0)
        hit = counted if len(starts) == len(rows) else np.logical_or.reduceat(counted, starts)
        first[starts] = hit | np.roll(hit, 1)
        first |= opens
        cell = np.empty(len(rows), np.int64)
        cell[rows] = 2 * first.cumsum() - 2 + marks
        run_group = group[first]

        def summed(values: Numbers | None) -> Floats:
            return np.bincount(cell, values, 2 * len(run_group)).reshape(-1, 2).astype(np.float64)

        weights = summed(weight)
        return Runs(run_group, groups, weights, weights if square is None else summed(square), cell)

    def of_items(self, proposed: Bools) -> "Runs":
        """The same runs, where the rows are the entries of scored items, of which only some were proposed."""
        return replace(self, proposed=np.bincount(self.cell // 2, proposed, len(self.group)) > 0)

    def total(self, values: Floats) -> Numbers:
        """The sum over each group."""
        return values.sum(keepdims=True) if self.groups == 1 else np.bincount(self.group, values, self.groups)

    def so_far(self, values: Floats) -> Floats:
        """The sum over each run and those above it in its group."""
        edges = np.searchsorted(self.group, np.arange(1, self.groups))
        # Group by group, because one running sum would round a light group away after a heavy one.
        return np.concatenate([part.cumsum() for part in np.split(values, edges)])


class Slopes(NamedTuple):
    """The derivative for a negative and a positive row in each run, and the measure's bias in each group."""

    by_run: Floats
    bias: Floats | float = 0.0


def roc_slopes(runs: Runs, max_fpr: float = 1.0) -> Slopes:
    """The ROC area up to a false positive rate, in McClish's scale.

    For the whole area these are the placement values of DeLong et al. (1988), less the area, over the weight
    of the row's class. A positive's placement is the share of negatives below it, and a negative's the share
    of positives above it.
    """
    group, (negative, positive) = runs.group, runs.weights.T
    negatives, positives = runs.total(negative)[group], runs.total(positive)[group]
    across, up = ratio_or_zero(negative, negatives), ratio_or_zero(positive, positives)
    room = max_fpr - (runs.so_far(across) - across)
    # The share of each run that lies within the limit.
    inside = np.where(across > 0, np.clip(ratio_or_zero(room, across), 0, 1), room > 0)
    recall_at_limit = runs.total(inside * up)[group]
    of_positive = inside * (room - inside * across / 2)
    of_negative = inside * (runs.so_far(up) - up + inside * up / 2 - recall_at_limit)
    centred = [
        ratio_or_zero(placement - runs.total(placement * share)[group], whole)
        for placement, share, whole in ((of_negative, across, negatives), (of_positive, up, positives))
    ]
    return Slopes(np.stack(centred, axis=1) / (2 * max_fpr - max_fpr**2))


def precision_slopes(runs: Runs) -> Slopes:
    """Average precision, AP = Σ w·P / Σ w over the positives, where P is the precision at a row's score.

    A row changes P for every positive at or below it, and a positive also adds its own term. Because each
    positive counts in its own P, a sample's AP is too high by about Σ w²·(1 - P) / flagged / Σ w.
    """
    group, (negative, positive) = runs.group, runs.weights.T
    positives, square = runs.total(positive), runs.squares[:, 1] * runs.proposed
    tp, flagged = runs.so_far(positive), runs.so_far(positive + negative)
    precision = ratio_or_zero(tp, flagged) * runs.proposed
    # As in the jackknife, the weight that is flagged is taken without the positive whose term it is.
    others = np.maximum(flagged - typical_weight(positive, square, 0.0), flagged / 2)
    pull = ratio_or_zero(positive, others) * runs.proposed

    def from_here(values: Floats) -> Floats:
        return runs.total(values)[group] - runs.so_far(values) + values

    value = ratio_or_zero(runs.total(positive * precision), positives)[group]
    slopes = -from_here(pull * precision), precision - value + from_here(pull * (1 - precision))
    bias = ratio_or_zero(runs.total(ratio_or_zero(square * (1 - precision), others)), positives)
    return Slopes(ratio_or_zero(np.stack(slopes, axis=1), positives[group, None]), bias)
