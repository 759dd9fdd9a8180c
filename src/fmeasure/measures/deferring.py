"""The measures of a rule that hands some rows to a person. Without such a rule, no row is deferred."""

import numpy as np

from fmeasure.core.errors import InputError
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import deferred_kinds
from fmeasure.core.types import Floats
from fmeasure.core.units import Units
from fmeasure.measures.statistics import MeanStatistic, Statistic, all_right


def defer_rate(evidence: Evidence, beta: float) -> Statistic:
    """The share of rows that are deferred."""
    _require_one_label("defer_rate", evidence)
    return MeanStatistic(_deferred, higher_is_better=False)


def decided_accuracy(evidence: Evidence, beta: float) -> Statistic:
    """Of the rows that are not deferred, the share that are right. A row without an answer is wrong."""
    _require_one_label("decided_accuracy", evidence)
    return MeanStatistic(_right_if_decided)


def _deferred(evidence: Evidence) -> tuple[Units, Floats]:
    return evidence.outcomes.units, 1.0 * deferred_kinds(evidence.outcomes)


def _right_if_decided(evidence: Evidence) -> tuple[Units, Floats]:
    units, right = all_right(evidence)
    return units, np.where(deferred_kinds(evidence.outcomes), np.nan, right)


def _require_one_label(name: str, evidence: Evidence) -> None:
    if not evidence.traits.exclusive:
        raise InputError(f"{name} is defined for one label a row, because only such rows can be deferred.")
