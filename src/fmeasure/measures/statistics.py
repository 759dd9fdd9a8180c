"""A measure made concrete for some classes: what inference and threshold search are given.

There is a type for each input that a formula can read. None holds data, so one statistic serves every model
in a comparison. `values` always has shape (groups, columns), with one column unless it is one per class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan
from typing import Protocol

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Floats, Numbers
from fmeasure.core.units import Units, is_ones
from fmeasure.measures.counts import ClassFormula, ratio
from fmeasure.measures.pooled import Pooling, mean_terms


class Statistic(Protocol):
    @property
    def higher_is_better(self) -> bool: ...

    @property
    def bounds(self) -> tuple[float, float]:
        """The range that no value leaves."""

    def values(self, evidence: Evidence) -> Numbers: ...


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
        return self.of(evidence.counts)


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
        every = np.count_nonzero(self.classes) == len(self.classes)
        return np.asarray(self.pooling(counts if every else counts.of(self.classes)))[..., None]

    def values(self, evidence: Evidence) -> Numbers:
        return self.of(evidence.counts)


@dataclass(frozen=True, eq=False)
class MeanStatistic:
    """The weighted mean, or the `total`, of a value that each unit has. Units with NaN are left out."""

    per_unit: Callable[[Evidence], tuple[Units, Floats]]
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    total: bool = False

    def values(self, evidence: Evidence) -> Numbers:
        units, values = self.per_unit(evidence)
        if is_ones(units.weight) and not isnan((part := units.per_group(values)).sum()):
            whole = units.per_group(units.n)
        else:
            # A unit without weight adds nothing, even if its value is infinite.
            terms = mean_terms(np.where(units.weight > 0, values, np.nan), units.weight)
            part, whole = map(units.per_group, terms)
        return (1.0 * part if self.total else ratio(part, whole))[:, None]
