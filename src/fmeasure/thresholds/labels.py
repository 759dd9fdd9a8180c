"""The searches over many score columns: one threshold for all labels, or one for each.

Rating a shared threshold reads every label. So only a few are rated, to find the range where the best lies.
Within that range each score changes the terms of its own label alone, and adding up those changes rates all.

For a threshold for each label, a macro average and a cost are sums over the labels, so each label is searched
alone. A micro average such as micro F is a ratio of two sums, part / whole. Its best value is the v at which
the greatest part - v * whole is 0, and that difference is again a sum over the labels. So the search guesses
v, maximises the difference label by label, sets v to the ratio reached, and repeats until v stops rising
(Dinkelbach's method).
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.kernels.sorting import begins_step, descending
from fmeasure.measures.binding import class_formula
from fmeasure.measures.counts import Share
from fmeasure.measures.measure import Measure
from fmeasure.thresholds.columns import Columns
from fmeasure.thresholds.goal import (
    Condition,
    Goal,
    Objective,
    SumOverColumns,
    as_two_classes,
    included_columns,
)
from fmeasure.thresholds.search import ROUNDING, Choice, first_best, promising_cuts, search
from fmeasure.thresholds.sweep import Outcome, distinct_scores

_SEPARABLE = {
    "macro": ("f", "jaccard", "precision", "recall"),
    "weighted": ("f", "jaccard", "precision", "recall"),
    "micro": ("f", "jaccard", "recall"),
    None: ("cost", "mean_cost"),
}
"""For each average, the measures whose best thresholds can be found label by label."""
_CELLS_AT_ONCE = 1 << 20
"""A wide range of shared thresholds is rated in parts of about this many scores."""
_NEAR = 1e-8
"""A sum of changes has rounding errors, so the thresholds this near its best are rated again from counts."""
_CANCELLED = 1e-4
"""So are those at which a sum has fallen to this share of what it was, since its errors have not."""


def shared_threshold(columns: Columns, goal: Goal) -> Choice:
    """Return the best threshold for all columns together."""
    summed = goal.objective.summed
    if goal.conditions or summed is None:
        return search(columns.sweep(), goal)
    scores = columns.cells.score
    sample = np.random.default_rng(0).choice(scores, len(scores) // len(columns))
    # The grid must reach below every score. Among items -inf is no threshold, so it ends with the lowest.
    lowest = scores.min(where=scores > -np.inf, initial=np.inf)
    grid = columns.sweep(np.append(sample, [lowest, -np.inf]))
    cuts, size = promising_cuts(grid, goal)[0], max(_CELLS_AT_ONCE // len(columns), 1)
    end = min(cuts[-1] + 1, len(grid.scores))
    edges = grid.thresholds(np.append(np.arange(min(cuts[0], end - 1), end, size), end))
    near = [_near_best(columns, goal.objective, summed, high, low) for high, low in pairwise(edges)]
    return search(columns.sweep(np.concatenate(near)), goal)


def _near_best(
    columns: Columns, objective: Objective, summed: SumOverColumns, high: float, low: float
) -> Floats:
    """Return the scores from `high` down to `low` that may be the best of them on some training set."""
    counted, every = np.isin(np.arange(len(columns)), summed.columns), columns.cells.score
    cells = np.flatnonzero((every < high) & (every >= low))
    column = columns.cells.starts.searchsorted(cells, side="right") - 1
    cells, column = cells[counted[column]], column[counted[column]]
    first = np.flatnonzero(begins_step(column))
    scores, order = descending(every[cells])
    scores = np.append(high, scores)
    last_of_ties = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
    near, at_high = np.zeros(len(last_of_ties), bool), columns.at(np.array([high]))
    for training_set, running in enumerate(columns.running(cells, column)):
        start, totals = at_high[:, training_set, 0], columns.totals[:, training_set, 0]
        before = np.array(summed.terms(Outcome.of(start, totals)), np.float64)
        after = np.array(
            summed.terms(Outcome.of(start.take(column, 1) + running, totals.take(column, 1))), np.float64
        )
        changes = np.diff(after, prepend=0)
        changes[:, first] = after[:, first] - before[:, column[first]]
        sums = np.column_stack([before[:, counted].sum(axis=1), changes.take(order, axis=1)])
        sums = sums.cumsum(axis=1).take(last_of_ties, axis=1)
        merit = objective.merit(summed.finish(*sums))
        unsure = (np.abs(sums) < _CANCELLED * np.maximum.accumulate(np.abs(sums), axis=1)).any(axis=0)
        best = merit.max(where=~unsure, initial=-np.inf)
        near |= unsure | (merit >= best - _NEAR * max(abs(best), 1))
    return np.asarray(scores[last_of_ties[near]])


def why_only_shared(measure: Measure, goal: Goal) -> str:
    """Return why there is no exact search for a threshold for each label, or "" if there is one."""
    micro_precision = measure.average == "micro" and measure.beta == 0
    if micro_precision or measure.name not in _SEPARABLE.get(measure.average, ()):
        return f"it takes a macro, weighted or micro F, or a cost, not {measure}"
    for condition in goal.conditions:
        if condition.evidence.positive is None:
            return (
                f"it takes requirements on single labels, such as precision[*], not {condition.requirement}"
            )
    return ""


@dataclass(frozen=True, eq=False)
class PerLabelSearch:
    """A search that gives labels their own thresholds.

    Attributes:
        shared_goal: The goal of the threshold that the remaining labels share.
        objective: What each label makes best by itself.
        conditions: The requirements on each score column that has some.
        own: Whether each score column gets its own threshold.
        included: Whether each score column enters averages.
        micro: The part and the whole of the objective, if that is a micro average.
    """

    shared_goal: Goal
    objective: Objective
    conditions: dict[int, list[Condition]]
    own: Bools
    included: Bools
    micro: Callable[[Counts], Share] | None

    @staticmethod
    def of(measure: Measure, goal: Goal, evidence: Evidence, support: Ints, least: int) -> "PerLabelSearch":
        """Give its own threshold to each label that has `least` true rows, or that a requirement names."""
        included, conditions = included_columns(evidence), defaultdict(list)
        for condition in goal.conditions:
            conditions[condition.column].append(condition.on_its_column())
        own = included & (support >= least)
        own[list(conditions)] = True
        objective = Objective.for_measure(replace(measure, average=None), as_two_classes(evidence))
        micro = class_formula(measure).share if measure.average == "micro" else None
        return PerLabelSearch(replace(goal, conditions=()), objective, conditions, own, included, micro)

    def __call__(self, columns: Columns) -> Choice:
        thresholds = np.zeros((columns.sets, len(columns)))
        if self.micro is not None or not self.own.all():
            thresholds[:] = shared_threshold(columns, self.shared_goal).thresholds
        if self.micro is None:
            return self._search_each(columns, thresholds, self.objective)
        support = columns.totals[0].sum(axis=-1)
        scale = np.where(support > 0, support, 1)
        # The shared threshold's value is only a first guess, and no floor: it may break requirements.
        guess, best = self._value(columns, thresholds), np.full(scale.shape, -np.inf)
        while True:
            choice = self._search_each(columns, thresholds, _surplus(self.micro, guess, scale))
            reached = self._value(columns, choice.thresholds)
            if (reached <= best + ROUNDING).all():
                return choice
            guess = best = np.maximum(reached, best)

    def _search_each(self, columns: Columns, start: Floats, objective: Objective) -> Choice:
        """Search each label alone: for an objective if it enters averages, and else for its own."""
        thresholds, met = start.copy(), np.ones(len(start), bool)
        goal, free = replace(self.shared_goal, objective=objective), self.own.copy()
        free[list(self.conditions)] = False
        # Without requirements a false alarm never helps, so the best threshold is the score of a true row.
        has_positives = columns.totals[0].all(axis=(0, 1)).tolist()
        tried = [
            np.append(np.inf, distinct_scores(columns.scores(column, of_positives=some)) if searched else [])
            for column, (some, searched) in enumerate(zip(has_positives, free.tolist(), strict=True))
        ]
        for table in columns.tables(tried):
            # Each label is a problem of its own, so the labels take a leading axis.
            sums, totals = (
                np.moveaxis(own, -1, 1)[..., None] for own in (table.sums, columns.totals[..., table.columns])
            )
            best = first_best(objective.merit(objective.of(Outcome.of(sums, totals))), goal)
            chosen = np.take_along_axis(table.thresholds, best.T, axis=0)
            np.copyto(thresholds[:, table.columns], chosen, where=free[table.columns])
        for column, conditions in self.conditions.items():
            own = objective if self.included[column] else self.objective
            choice = search(
                columns.only(column).sweep(), replace(goal, objective=own, conditions=tuple(conditions))
            )
            thresholds[:, column] = choice.thresholds[:, 0]
            met &= choice.met
        return Choice(thresholds, met)

    def _value(self, columns: Columns, thresholds: Floats) -> Floats:
        """Return the objective over all labels, for each training set at its own thresholds."""
        sets = np.arange(columns.sets)
        sums = columns.at(thresholds)[:, sets, sets, None]
        return np.nan_to_num(self.shared_goal.objective.of(Outcome.of(sums, columns.totals)))


def _surplus(share: Callable[[Counts], Share], value: Floats, scale: Numbers) -> Objective:
    """Return one label's term of (part - value * whole) / scale. The scale keeps it the size of a share."""

    def of(outcome: Outcome) -> Numbers:
        part, whole = share(outcome.counts)
        return np.asarray((part[..., 0] - value * whole[..., 0]) / scale)

    return Objective(of)
