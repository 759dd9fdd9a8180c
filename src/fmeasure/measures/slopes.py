"""The influence functions of the ROC and precision-recall areas: their derivatives in the weight of a row.

A row's derivative depends only on its class and its rank, so it is worked out once for each run of rows.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.kernels.grouping import in_runs
from fmeasure.kernels.runtime import blockwise, in_threads, split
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
        marks = blockwise(positives.take, rows, dtype=bool)
        weight, square = (None if each is None else each.take(rows) for each in (weight, square))
        first, opens = np.ones(len(rows), bool), np.zeros(len(rows), bool)
        opens[:1] = True
        if groups > 1:
            opens[1:] = group[1:] != group[:-1]
        first[1:] = opens[1:] | (ordered[1:] != ordered[:-1])
        # A positive without weight must not split a run, or leaving it out would change the result.
        hit = marks if weight is None else marks & (weight > 0)
        starts = slice(None) if first.all() else np.flatnonzero(first)
        hit = hit if isinstance(starts, slice) else np.logical_or.reduceat(hit, starts)
        first[starts] = hit | np.roll(hit, 1)
        first |= opens
        # The sorted scores have served, and their memory is used again: new pages cost more than these steps.
        in_order = ordered.view(np.int64)
        in_order[:] = first
        in_order[:1] = 0
        in_order.cumsum(out=in_order)
        in_order *= 2
        in_order += marks
        cell = np.empty_like(rows)
        in_threads(lambda at: cell.put(rows[at], in_order[at]), split(len(rows), 64))
        runs = int(np.count_nonzero(first))

        def summed(values: Numbers | None) -> Floats:
            return np.bincount(in_order, values, 2 * runs).reshape(-1, 2).astype(np.float64, order="F")

        weights = summed(weight)
        run_group = group[first] if groups > 1 else np.broadcast_to(np.int64(0), runs)
        return Runs(run_group, groups, weights, weights if square is None else summed(square), cell)

    def of_items(self, proposed: Bools) -> "Runs":
        """The same runs, where the rows are the entries of scored items, of which only some were proposed."""
        return replace(self, proposed=np.bincount(self.cell // 2, proposed, len(self.group)) > 0)

    def total(self, values: Floats) -> Numbers:
        """The sum over each group."""
        return values.sum(keepdims=True) if self.groups == 1 else np.bincount(self.group, values, self.groups)

    def each(self, values: Numbers) -> Numbers:
        """The value of each run's group, or one that broadcasts to them."""
        return values if self.groups == 1 else values[self.group]

    def so_far(self, values: Floats) -> Floats:
        """The sum over each run and those above it in its group."""
        edges, sums = np.searchsorted(self.group, np.arange(1, self.groups)), np.empty(len(values))
        # Group by group, because one running sum would round a light group away after a heavy one.
        for part, own in zip(np.split(values, edges), np.split(sums, edges), strict=True):
            part.cumsum(out=own)
        return sums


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
    negative, positive = runs.weights.T
    negatives, positives = runs.each(runs.total(negative)), runs.each(runs.total(positive))
    across, up = ratio_or_zero(negative, negatives), ratio_or_zero(positive, positives)
    room = max_fpr - (runs.so_far(across) - across)
    # The share of each run that lies within the limit.
    inside = np.where(across > 0, np.clip(ratio_or_zero(room, across), 0, 1), room > 0)
    recall_at_limit = runs.each(runs.total(inside * up))
    of_positive = inside * (room - inside * across / 2)
    of_negative = inside * (runs.so_far(up) - up + inside * up / 2 - recall_at_limit)
    centred = [
        ratio_or_zero(placement - runs.each(runs.total(placement * share)), whole)
        for placement, share, whole in ((of_negative, across, negatives), (of_positive, up, positives))
    ]
    return Slopes(np.stack(centred, axis=1) / (2 * max_fpr - max_fpr**2))


def precision_slopes(runs: Runs) -> Slopes:
    """Average precision, AP = Σ w·P / Σ w over the positives, where P is the precision at a row's score.

    A row changes P for every positive at or below it, and a positive also adds its own term. Because each
    positive counts in its own P, a sample's AP is too high by about Σ w²·(1 - P) / flagged / Σ w.
    """
    negative, positive = runs.weights.T
    positives, square = runs.total(positive), runs.squares[:, 1] * runs.proposed
    tp, flagged = runs.so_far(positive), runs.so_far(positive + negative)
    precision = ratio_or_zero(tp, flagged) * runs.proposed
    # As in the jackknife, the weight that is flagged is taken without the positive whose term it is.
    others = np.maximum(flagged - typical_weight(positive, square, 0.0), flagged / 2)
    pull = ratio_or_zero(positive, others) * runs.proposed

    def from_here(values: Floats) -> Floats:
        return runs.each(runs.total(values)) - runs.so_far(values) + values

    value = runs.each(ratio_or_zero(runs.total(positive * precision), positives))
    slopes = -from_here(pull * precision), precision - value + from_here(pull * (1 - precision))
    bias = ratio_or_zero(runs.total(ratio_or_zero(square * (1 - precision), others)), positives)
    return Slopes(ratio_or_zero(np.stack(slopes, axis=1), runs.each(positives)[:, None]), bias)
