"""The evidence of a recipe: a way to train a model, known by several runs or by cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError
from fmeasure.core.evidence import Evidence
from fmeasure.core.rankings import Rankings
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import Tally
from fmeasure.core.types import Array, Ints, Label, Numbers
from fmeasure.core.units import Units
from fmeasure.measures.pooled import defined_mean
from fmeasure.measures.statistics import ScoreStatistic, Statistic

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
            shared |= {"facts": {}, "strays": {}}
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
        return int(self._fold_numbers(split).max()) + 1 if self.divisions else 0

    def values_without_each_fold(self, statistic: Statistic, split: int) -> list[Numbers]:
        """A statistic's mean over the runs of one division, with each fold left out in turn."""
        if not (isinstance(statistic, ScoreStatistic) and statistic.folds):
            return [mean_values(statistic, rest) for rest in self._without_each_fold(split)]
        # A mean over folds needs only their values, and no second sort of the other folds' rows.
        runs, folds = self._runs_of(split), range(self.folds(split))
        return [
            _mean([defined_mean(*statistic.each(run, folds[fold::MOST_FOLDS]))[:, None] for run in runs])
            for fold in folds[:MOST_FOLDS]
        ]

    def _runs_of(self, split: int) -> list[Evidence]:
        return [run for run, own in zip(self.members, self.splits, strict=True) if own == split]

    def _without_each_fold(self, split: int) -> list["Recipe"]:
        """The runs of one division, with each fold left out in turn and the rest weighing as much as all."""
        numbers, runs = self._fold_numbers(split) % MOST_FOLDS, self._runs_of(split)

        def without(fold: int) -> Recipe:
            def kept(units: Units) -> Array:
                return np.asarray(numbers[units.keys["fold"].codes] != fold)

            weight = self.units.weight
            scale = float(weight.sum() / (weight[kept(self.units)].sum() or 1))

            def scaled(units: Units) -> Units:
                return replace(units, weight=units.weight * scale, square=units.square * scale**2)

            return Recipe.of([run.where(kept).with_units(scaled) for run in runs], (), ())

        return self.keep(("without each fold", split), lambda: list(map(without, range(numbers.max() + 1))))

    def _fold_numbers(self, split: int) -> Ints:
        """For each value of `Units.fold`, its fold in one division, numbered from 0."""
        return self.members[self.splits.index(split)].fold_numbers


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
