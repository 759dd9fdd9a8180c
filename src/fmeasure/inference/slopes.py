"""How fast a measure of scores changes with the weight of a row. Every group is worked out at once."""

from dataclasses import dataclass

import numpy as np

from fmeasure.core.types import Bools, Floats, Ints
from fmeasure.inference.draws import sum_at
from fmeasure.inference.effects import over
from fmeasure.kernels.grouping import in_runs
from fmeasure.kernels.sorting import descending


@dataclass(frozen=True, eq=False)
class Ranked:
    """Rows as runs, by group and then by descending score. Neighbouring negatives are one run, as are ties.

    `weights` has shape (runs, 2), for the negatives and the positives, and `cell` is each row's place in it.
    """

    group: Ints
    groups: int
    weights: Floats
    cell: Ints

    @staticmethod
    def of(positives: Bools, scores: Floats, weight: Floats | None, group: Ints, groups: int) -> "Ranked":
        ordered, rows = descending(scores)
        if groups > 1:
            order = in_runs(group[rows], groups)
            ordered, rows, group = ordered[order], rows[order], group[rows[order]]
        marks, first, opens = positives[rows], np.ones(len(rows), bool), np.ones(len(rows), bool)
        opens[1:] = group[1:] != group[:-1]
        first[1:] = ordered[1:] != ordered[:-1]
        starts = np.flatnonzero(first | opens)
        hit = marks if len(starts) == len(rows) else np.logical_or.reduceat(marks, starts)
        first[starts] = hit | np.roll(hit, 1)
        first |= opens
        cell = np.empty(len(rows), np.int64)
        cell[rows] = 2 * first.cumsum() - 2 + marks
        run_group = group[first]
        weights = np.bincount(cell, weight, 2 * len(run_group)).reshape(-1, 2).astype(np.float64)
        return Ranked(run_group, groups, weights, cell)

    def total(self, values: Floats) -> Floats:
        """The sum over each group."""
        return sum_at(self.group, self.groups, values)

    def so_far(self, values: Floats) -> Floats:
        """The sum over each run and those above it in its group."""
        edges = np.searchsorted(self.group, np.arange(1, self.groups))
        # Group by group, because one running sum would round a light group away after a heavy one.
        return np.concatenate([part.cumsum() for part in np.split(values, edges)])


def roc_slopes(ranked: Ranked, max_fpr: float) -> Floats:
    """Slopes of the ROC area up to a false positive rate, in McClish's scale."""
    group, (negative, positive) = ranked.group, ranked.weights.T
    negatives, positives = ranked.total(negative)[group], ranked.total(positive)[group]
    across, up = over(negative, negatives), over(positive, positives)
    room = max_fpr - (ranked.so_far(across) - across)
    # The share of each run that lies within the limit.
    inside = np.where(across > 0, np.clip(over(room, across), 0, 1), room > 0)
    reach = ranked.total(inside * up)[group]
    of_positive = inside * (room - inside * across / 2)
    of_negative = inside * (ranked.so_far(up) - up + inside * up / 2 - reach)
    cells = [
        over(slope - ranked.total(slope * share)[group], whole)
        for slope, share, whole in ((of_negative, across, negatives), (of_positive, up, positives))
    ]
    return np.stack(cells, axis=1) / (2 * max_fpr - max_fpr**2)


def precision_slopes(ranked: Ranked, row_weight: Floats) -> tuple[Floats, Floats]:
    """Slopes of average precision, and its bias: each positive counts in its own precision."""
    group, (negative, positive) = ranked.group, ranked.weights.T
    positives, one = ranked.total(positive), row_weight[group]
    tp, flagged = ranked.so_far(positive), ranked.so_far(positive + negative)
    precision = over(tp, flagged)
    pull = over(positive, np.maximum(flagged - one, flagged / 2))

    def from_here(values: Floats) -> Floats:
        return ranked.total(values)[group] - ranked.so_far(values) + values

    value = over(ranked.total(positive * precision), positives)[group]
    cells = -from_here(pull * precision), precision - value + from_here(pull * (1 - precision))
    bias = over(ranked.total(pull * (1 - precision) * one), positives)
    return over(np.stack(cells, axis=1), positives[group, None]), bias
