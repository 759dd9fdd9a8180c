"""A threshold for each label.

A macro average and a cost are sums over the labels, so each label is searched alone. A micro average such as
micro F is a ratio of two sums, part / whole. Its best value is the v at which the greatest part - v * whole
is 0, and that difference is again a sum over the labels. So the search guesses v, maximises the difference
label by label, sets v to the ratio reached, and repeats until v stops rising (Dinkelbach's method).
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.measures.binding import class_formula
from fmeasure.measures.counts import Share
from fmeasure.measures.measure import Measure
from fmeasure.thresholds.goal import Goal, Objective, as_two_classes, included_columns
from fmeasure.thresholds.search import ROUNDING, Choice, search
from fmeasure.thresholds.sweep import Outcome, Sweep

_SEPARABLE = {
    "macro": ("f", "jaccard", "precision", "recall"),
    "weighted": ("f", "jaccard", "precision", "recall"),
    "micro": ("f", "jaccard", "recall"),
    None: ("cost", "mean_cost"),
}
"""For each average, the measures whose best thresholds can be found label by label."""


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
    """A search that gives labels their own thresholds. Call it with a sweep.

    Attributes:
        shared_goal: The goal of the threshold that the remaining labels share.
        goals: The goal of each score column that gets its own threshold.
        micro: The part and the whole of the objective, if that is a micro average.
        included: Whether each score column enters averages.
    """

    shared_goal: Goal
    goals: dict[int, Goal]
    micro: Callable[[Counts], Share] | None
    included: Sequence[bool]

    @staticmethod
    def of(measure: Measure, goal: Goal, evidence: Evidence, support: Ints, least: int) -> "PerLabelSearch":
        """Give its own threshold to each label that has `least` true rows, or that a requirement names."""
        binary, included = as_two_classes(evidence), included_columns(evidence)
        conditions = defaultdict(list)
        for condition in goal.conditions:
            required = Objective.for_measure(replace(condition.requirement.measure, label=None), binary)
            conditions[condition.column].append(replace(condition, objective=required, column=0))
        objective = Objective.for_measure(replace(measure, average=None), binary)
        columns = sorted({*np.flatnonzero(included & (support >= least)).tolist(), *conditions})
        goals = {
            column: Goal(objective, tuple(conditions[column]), goal.weight, measure) for column in columns
        }
        micro = class_formula(measure).share if measure.average == "micro" else None
        return PerLabelSearch(replace(goal, conditions=()), goals, micro, included.tolist())

    def __call__(self, sweep: Sweep) -> Choice:
        needs_shared = self.micro is not None or len(self.goals) < len(sweep.sums)
        shared = search(sweep, self.shared_goal).thresholds if needs_shared else np.zeros(sweep.weight.shape)
        choice = Choice(shared.repeat(len(sweep.sums), axis=1), np.ones(len(shared), bool))
        columns = {column: sweep.column(column) for column in self.goals}
        if self.micro is None:
            return self._search_each(choice, columns, None)
        support = sweep.totals[0].sum(axis=-1)
        scale = np.where(support > 0, support, 1)
        # The shared threshold's value is only a first guess, and no floor: it may break requirements.
        guess, best = self._value(sweep, choice), np.full(scale.shape, -np.inf)
        while True:
            choice = self._search_each(choice, columns, _surplus(self.micro, guess, scale))
            reached = self._value(sweep, choice)
            if (reached <= best + ROUNDING).all():
                return choice
            guess = best = np.maximum(reached, best)

    def _search_each(self, start: Choice, columns: dict[int, Sweep], objective: Objective | None) -> Choice:
        """Search each label alone, for its own objective or, if it enters averages, for the given one."""
        thresholds, met = start.thresholds.copy(), np.ones_like(start.met)
        for column, goal in self.goals.items():
            if objective is not None and self.included[column]:
                goal = replace(goal, objective=objective)
            chosen = search(columns[column], goal)
            thresholds[:, column] = chosen.thresholds[:, 0]
            met &= chosen.met
        return Choice(thresholds, met)

    def _value(self, sweep: Sweep, choice: Choice) -> Floats:
        """Return the objective over all labels, for each training set at its own thresholds."""
        return np.nan_to_num(self.shared_goal.objective.of(sweep.outcome(sweep.at_own(choice.thresholds))))


def _surplus(share: Callable[[Counts], Share], value: Floats, scale: Numbers) -> Objective:
    """Return one label's term of (part - value * whole) / scale. The scale keeps it the size of a share."""

    def of(outcome: Outcome) -> Numbers:
        part, whole = share(outcome.counts)
        return np.asarray((part[..., 0] - value * whole[..., 0]) / scale)

    return Objective(of)
