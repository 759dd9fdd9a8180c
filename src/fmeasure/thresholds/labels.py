"""A threshold for each label.

A macro average and a cost are sums over the labels, so each label is searched alone. A micro share such as F
is a ratio of two sums, part / whole. Its best value v is the one at which the greatest part - v * whole is 0,
and that difference is again a sum over the labels (Dinkelbach's method).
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
from fmeasure.thresholds.goal import Goal, Objective, included_columns, one_label
from fmeasure.thresholds.search import ROUNDING, Choice, search
from fmeasure.thresholds.sweep import Flagged, Sweep

_SEPARABLE = {
    "macro": ("f", "jaccard", "precision", "recall"),
    "weighted": ("f", "jaccard", "precision", "recall"),
    "micro": ("f", "jaccard", "recall"),
    None: ("cost", "mean_cost"),
}


def why_only_shared(measure: Measure, goal: Goal) -> str:
    """Why no exact search for a threshold for each label exists, or nothing if one does."""
    micro_precision = measure.average == "micro" and measure.beta == 0
    if micro_precision or measure.name not in _SEPARABLE.get(measure.average, ()):
        return f"it takes a macro, weighted or micro F, or a cost, not {measure}"
    together = [check.requirement for check in goal.checks if check.evidence.positive is None]
    return (
        f"it takes requirements on single labels, such as precision[*], not {together[0]}" if together else ""
    )


@dataclass(frozen=True, eq=False)
class PerLabel:
    """`goals` has one for each score column that gets its own threshold. The others take the shared one."""

    goal: Goal
    goals: dict[int, Goal]
    micro: Callable[[Counts], Share] | None
    included: Sequence[bool]

    @staticmethod
    def of(measure: Measure, goal: Goal, evidence: Evidence, support: Ints, least: int) -> "PerLabel":
        """A label that is held to a requirement gets its own threshold, however rare it is."""
        binary, included = one_label(evidence), included_columns(evidence)
        checks = defaultdict(list)
        for check in goal.checks:
            reading = Objective.bound(replace(check.requirement.measure, label=None), binary)
            checks[check.column].append(replace(check, reading=reading, column=0))
        objective = Objective.bound(replace(measure, average=None), binary)
        own = {*np.flatnonzero(included & (support >= least)).tolist(), *checks}
        goals = {column: Goal(objective, tuple(checks[column]), goal.weight) for column in sorted(own)}
        micro = class_formula(measure).share if measure.average == "micro" else None
        return PerLabel(replace(goal, checks=()), goals, micro, included.tolist())

    def __call__(self, sweep: Sweep) -> Choice:
        needed = self.micro is not None or len(self.goals) < len(sweep.ladders)
        shared = search(sweep, self.goal).thresholds if needed else np.zeros(sweep.weight.shape)
        choice = Choice(shared.repeat(len(sweep.ladders), axis=1), np.ones(len(shared), bool))
        columns = {column: sweep.column(column) for column in self.goals}
        if self.micro is None:
            return self._each(choice, columns, None)
        support = sweep.totals[0].sum(axis=-1)
        scale = np.where(support > 0, support, 1)
        # The shared threshold is only a first guess: it may break requirements.
        guess, best = self._value(sweep, choice), np.full(scale.shape, -np.inf)
        while True:
            choice = self._each(choice, columns, self._surplus(guess, scale))
            reached = self._value(sweep, choice)
            if (reached <= best + ROUNDING).all():
                return choice
            guess = best = np.maximum(reached, best)

    def _each(self, start: Choice, columns: dict[int, Sweep], objective: Objective | None) -> Choice:
        thresholds, met = start.thresholds.copy(), np.ones_like(start.met)
        for column, goal in self.goals.items():
            if objective is not None and self.included[column]:
                goal = replace(goal, objective=objective)
            found = search(columns[column], goal)
            thresholds[:, column] = found.thresholds[:, 0]
            met &= found.met
        return Choice(thresholds, met)

    def _value(self, sweep: Sweep, choice: Choice) -> Floats:
        return np.nan_to_num(self.goal.objective.of(sweep.outcome(sweep.at_own(choice.thresholds))))

    def _surplus(self, value: Floats, scale: Numbers) -> Objective:
        def of(outcome: Flagged) -> Numbers:
            assert self.micro is not None
            part, whole = self.micro(outcome.counts)
            return np.asarray((part[..., 0] - value * whole[..., 0]) / scale)

        return Objective(of)
