"""A measure made concrete for some classes: what inference and the threshold search are given.

There is a type for each input that a formula can read. None holds data, so one statistic serves every model
in a comparison. `values` always has shape (groups, columns), with one column unless it is one per class.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.types import Bools, Floats, Numbers
from fmeasure.core.units import Units, is_ones
from fmeasure.kernels.runtime import in_threads
from fmeasure.kernels.sorting import THREAD_ROWS
from fmeasure.measures.calibration import Loss
from fmeasure.measures.counts import ClassFormula, ratio, ratio_or_zero
from fmeasure.measures.folds import ranked_groups
from fmeasure.measures.pooled import Pooling, defined_mean, mean_terms
from fmeasure.measures.slopes import Levels, Slopes
from fmeasure.measures.unit_values import as_counted
from fmeasure.measures.views import View


@dataclass(frozen=True, eq=False)
class ClassStatistic:
    """A count formula for every class at once."""

    formula: ClassFormula

    @property
    def higher_is_better(self) -> bool:
        return self.formula.higher_is_better

    @property
    def bounds(self) -> tuple[float, float]:
        return (0, np.inf if self.formula.share is None else 1)

    def of(self, counts: Counts) -> Numbers:
        return self.formula(counts)

    def values(self, evidence: Evidence) -> Numbers:
        return self.of(as_counted(self.formula, evidence).counts)


@dataclass(frozen=True, eq=False)
class PooledStatistic:
    """One number from the counts of some classes. If it averages a class formula, it says which and how."""

    pooling: Pooling
    classes: Bools
    formula: ClassFormula | None = None
    average: str | None = None
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)

    def of(self, counts: Counts) -> Numbers:
        return np.asarray(self.pooling(counts if self.classes.all() else counts.of(self.classes)))[..., None]

    def values(self, evidence: Evidence) -> Numbers:
        return self.of(as_counted(self.formula, evidence).counts)


class MistakeSizes(NamedTuple):
    """For each group: what a typical miss and false alarm add to a unit's value, and its mean if all fail.

    `classes` are those whose misses and false alarms are meant, if the value is one of predictions.
    """

    miss: Floats
    false_alarm: Floats
    all_wrong: Floats
    classes: Bools | None = None


@dataclass(frozen=True, eq=False)
class MeanStatistic:
    """The weighted mean, or the `total`, of a value that each unit has. Units with NaN are left out.

    A value without an upper limit says through `mistakes` how large one more error would be.
    """

    per_unit: Callable[[Evidence], tuple[Units, Floats]]
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    total: bool = False
    mistakes: Callable[[Evidence], MistakeSizes] | None = None

    def values(self, evidence: Evidence) -> Numbers:
        summary = weighted_total if self.total else weighted_mean
        return evidence.keep(self, lambda: summary(*self.per_unit(evidence))[:, None])


def _sums(units: Units, values: Floats) -> tuple[Numbers, Numbers]:
    with np.errstate(invalid="ignore"):
        part = units.per_group(values if is_ones(units.weight) else values * units.weight)
    if not np.isnan(part).any():
        return part, units.per_group(units.weight)
    # A unit without weight adds nothing, even if its value is infinite.
    part, whole = map(units.per_group, mean_terms(np.where(units.weight > 0, values, np.nan), units.weight))
    return part, whole


def weighted_total(units: Units, values: Floats) -> Floats:
    """Σ w·x within each group, over the units whose value is defined."""
    return 1.0 * _sums(units, values)[0]


def weighted_mean(units: Units, values: Floats) -> Floats:
    """Σ w·x / Σ w within each group, over the units whose value is defined."""
    return ratio(*_sums(units, values))


@dataclass(frozen=True)
class ScoreFormula:
    """A measure of the scores for one yes-or-no question, and its influence function if it has one.

    Attributes:
        value: The measure of some sorted scores.
        calibrated: Whether it reads the scores as probabilities.
        slopes: For a measure of their order, its derivative in the weight of a row at each rank.
        two_sample: Whether it compares the positives with the negatives, as ROC AUC does.
        loss: For a mean over rows, the term of each row.
        of_prevalence: For a measure that depends only on the share of positives, that function.
        of_pairs: Whether it is averaged over pairs of classes.
        of_top_class: Whether, without a class, it asks if each row's highest score is right.
        of_items: Whether it has a meaning for scored items, which have no true negatives.
        at: The formula with a number after `@`, if it takes one.
    """

    value: Callable[[ScoreTally], float]
    calibrated: bool = False
    slopes: Callable[[Levels, Floats], Slopes] | None = None
    two_sample: bool = False
    loss: Loss | None = None
    of_prevalence: Callable[[Floats], Floats] | None = None
    of_pairs: bool = False
    of_top_class: bool = False
    of_items: bool = False
    at: "Callable[[float], ScoreFormula] | None" = None

    @property
    def of_order(self) -> bool:
        """Whether it reads only the order of the scores, whatever their scale."""
        return not self.calibrated


@dataclass(frozen=True)
class ScoreStatistic:
    """A formula on the `ScoreTally` of one view, or its mean over several views that leaves out NaN.

    If `average` is `weighted`, a class weighs as much as its positives, and a pair of classes as its rows.
    With `folds`, each question has so many views in a row, one for each fold.
    """

    formula: ScoreFormula
    views: tuple[View, ...]
    average: str | None = None
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    folds: int = 0

    def each(self, evidence: Evidence, without: Collection[int] = ()) -> tuple[Floats, Floats]:
        """Each view's value and weight in the mean, of shape (views, groups). Some folds may be left out."""
        values, weights = self._by_fold(evidence)
        weights[:, list(without)] = 0
        if self.folds:
            # All folds of a weighted mean count alike. Otherwise all classes do, even if some folds lack one.
            totals = weights.sum(axis=0 if self.average == "weighted" else 1, keepdims=True)
            weights = ratio_or_zero(weights, totals)
        shape = len(self.views), values.shape[-1]
        return values.reshape(shape), weights.reshape(shape)

    def pulls(self, evidence: Evidence) -> Floats:
        """The derivative of a weighted mean in the weight of each view, of shape (views, groups)."""
        values, weights = self._by_fold(evidence)
        totals, apart = weights.sum(axis=0), np.nan_to_num(values - defined_mean(values, weights))
        pulls = ratio_or_zero(apart, totals * np.count_nonzero(totals, axis=0))
        return pulls.reshape(len(self.views), values.shape[-1])

    def _by_fold(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """Values and weights of shape (questions, folds, groups). An undefined value has no weight."""

        def weight(tally: ScoreTally) -> float:
            if self.average != "weighted":
                return 1.0
            return sum(tally.totals) if self.formula.of_pairs else tally.totals[0]

        def work(view: View) -> list[tuple[float, float]]:
            return [(self.formula.value(tally), weight(tally)) for tally in view.tallies(evidence)]

        groups, folds = len(evidence.units.groups), self.folds or 1
        rows = len(evidence.scored_units) // groups
        found = evidence.keep(self, lambda: in_threads(work, self.views, if_so=rows >= THREAD_ROWS))
        values, weights = np.moveaxis(np.reshape(found, (len(self.views) // folds, folds, groups, 2)), -1, 0)
        if self.folds:
            values = np.where(ranked_groups(evidence), values, np.nan)
        return values, np.where(values == values, weights, 0)

    def values(self, evidence: Evidence) -> Floats:
        return defined_mean(*self.each(evidence))[:, None]


CountStatistic: TypeAlias = ClassStatistic | PooledStatistic
Statistic: TypeAlias = CountStatistic | MeanStatistic | ScoreStatistic
