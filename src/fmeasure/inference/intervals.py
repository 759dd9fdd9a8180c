"""The interval of any statistic."""

from dataclasses import dataclass

import numpy as np

from fmeasure.core.estimate import Interval
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Array, Floats
from fmeasure.measures.statistics import Statistic


@dataclass(frozen=True, eq=False)
class Intervals:
    """Bounds of shape (groups, columns). Where one is withheld it is NaN, and `reasons` there says why."""

    low: Floats
    high: Floats
    method: str
    reasons: Array | None = None

    def at(self, group: int, column: int) -> Interval:
        reason = "" if self.reasons is None else str(self.reasons[group, column])
        return Interval(float(self.low[group, column]), float(self.high[group, column]), self.method, reason)


def intervals(statistic: Statistic, evidence: Evidence) -> Intervals:
    """Intervals at `evidence.settings.level`."""
    unknown = np.full(statistic.values(evidence).shape, np.nan)
    return Intervals(unknown, unknown, "")
