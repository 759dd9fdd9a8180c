"""The evidence of a recipe: a way to train a model, known by several runs or by cross-validation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError
from fmeasure.core.evidence import Evidence
from fmeasure.core.rankings import Rankings
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import Tally
from fmeasure.core.types import Array, Label, Numbers
from fmeasure.core.units import Units
from fmeasure.measures.pooled import defined_mean
from fmeasure.measures.statistics import (
    CountStatistic,
    ScoreStatistic,
    Statistic,
)
from fmeasure.measures.unit_values import as_counted

MOST_FOLDS = 20
"""More folds are merged into this many, so that leave-one-out does not take quadratic time."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Recipe(Evidence):
    """Runs that were scored on the same units. A measure of the recipe is its mean over the runs.

    What only one model has, such as a curve, is refused, so that no figure of one run passes for that of all.

    Attributes:
        members: The evidence of each run.
        names: What each run is called.
        splits: For each run, which division into folds it used. If there are several divisions, each value of
            `Units.fold` is a tuple with the unit's fold in each.
    """

    members: tuple[Evidence, ...]
    names: tuple[Label, ...]
    splits: tuple[int, ...]

    @staticmethod
    def of(runs: Sequence[Evidence], names: Sequence[Label], splits: Sequence[int]) -> "Recipe":
        if any(splits):
            runs = [replace(run, division=split) for run, split in zip(runs, splits, strict=True)]
        first = runs[0]
        shared = {field.name: getattr(first, field.name) for field in fields(Evidence) if field.init}
        if any(run.settings.threshold != first.settings.threshold for run in runs):
            shared["settings"] = replace(first.settings, threshold=None)
        if len(runs) > 1:
            # What holds for every run, such as the number of dropped rows, holds for the recipe.
            facts = {name: n for name, n in first.facts.items() if all(r.facts.get(name) == n for r in runs)}
            shared |= {"facts": facts, "strays": {}}
        return Recipe(**shared, members=tuple(runs), names=tuple(names), splits=tuple(splits))

    @property
    def runs(self) -> tuple[Evidence, ...]:
        return self.members

    @property
    def counts(self) -> Counts:
        """The mean counts of a run."""
        each = zip(*(run.counts for run in self.members), strict=True)
        return self.keep("counts", lambda: Counts(*map(_mean, each)))

    @property
    def outcomes(self) -> Tally:
        return self._only_run.outcomes

    @property
    def scored_rows(self) -> ScoredRows:
        return self._only_run.scored_rows

    @property
    def scored_units(self) -> Units:
        return self._only_run.scored_units

    @property
    def ranked(self) -> Rankings:
        return self._only_run.ranked

    @property
    def units(self) -> Units:
        return self.members[0].units

    @property
    def _only_run(self) -> Evidence:
        if len(self.members) > 1:
            raise InputError(
                f"This describes one model, and there are {len(self.members)} runs. "
                "Ask the report of one run, which is in report.runs."
            )
        return self.members[0]

    def with_units(self, change: Callable[[Units], Units]) -> Self:
        members = tuple(run.with_units(change) for run in self.members)
        return replace(super().with_units(change), members=members)

    def where(self, chosen: Callable[[Units], Array]) -> Self:
        return replace(super().where(chosen), members=tuple(run.where(chosen) for run in self.members))

    @property
    def divisions(self) -> int:
        """How many different divisions into folds the runs used; 0 without cross-validation."""
        return 0 if self.units.fold is None else max(self.splits) + 1

    def folds(self, split: int = 0) -> int:
        """The number of folds in one division."""
        return int(self.members[self.splits.index(split)].fold_numbers.max()) + 1 if self.divisions else 0

    def values_without_each_fold(self, statistic: Statistic, split: int) -> list[Numbers]:
        """A statistic's mean over the runs of one division, with each fold left out in turn."""
        runs = (run for run, own in zip(self.members, self.splits, strict=True) if own == split)
        each = zip(*(_values_without_each_fold(statistic, run) for run in runs), strict=True)
        return list(map(_mean, each))


def _values_without_each_fold(statistic: Statistic, run: Evidence) -> list[Numbers]:
    if isinstance(statistic, CountStatistic):
        run = as_counted(statistic.formula, run)
        only_tally = replace(run, scored=None, rankings=None, items=None)
        each = run.keep(
            "counts without each fold", lambda: [rest.counts for rest in _without_each_fold(only_tally)]
        )
        return list(map(statistic.of, each))
    if isinstance(statistic, ScoreStatistic) and statistic.folds:
        # A mean over folds needs only their values, and no second sort of the other folds' rows.
        folds = range(run.fold_numbers.max() + 1)
        left_out = (folds[first::MOST_FOLDS] for first in folds[:MOST_FOLDS])
        return [defined_mean(*statistic.each(run, without))[:, None] for without in left_out]
    return list(map(statistic.values, _without_each_fold(run)))


def _without_each_fold(run: Evidence) -> Iterator[Evidence]:
    """A run with each fold left out in turn and the rest weighing as much as all, one copy at a time."""
    numbers, weight = run.fold_numbers % MOST_FOLDS, run.units.weight

    def without(fold: int) -> Evidence:
        rest = run.where(lambda units: numbers[units.keys["fold"].codes] != fold)
        scale = float(weight.sum() / (rest.units.weight.sum() or 1))
        return rest.with_units(
            lambda own: replace(own, weight=own.weight * scale, square=own.square * scale**2)
        )

    return map(without, range(numbers.max() + 1))


def values_of_runs(statistic: Statistic, evidence: Evidence) -> list[Numbers]:
    """A statistic of each run. A fixed model is its own only run."""
    return evidence.keep(("each run", statistic), lambda: [statistic.values(run) for run in evidence.runs])


def mean_values(statistic: Statistic, evidence: Evidence) -> Numbers:
    """A statistic's mean over the runs. It is undefined if that of any run is."""
    if not isinstance(evidence, Recipe):
        return statistic.values(evidence)
    return _mean(values_of_runs(statistic, evidence))


def _mean(arrays: Sequence[Numbers]) -> Numbers:
    """What all runs agree on, as they do on the support, stays exactly as it is."""
    same = all(np.array_equal(arrays[0], other) for other in arrays[1:])
    return arrays[0] if same else np.mean(arrays, axis=0)
