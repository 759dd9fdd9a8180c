"""Testing the rules that the search proposed, on rows that it did not see."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import erfc, hypot, isnan, sqrt
from typing import NamedTuple

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.estimate import Estimate
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Floats
from fmeasure.core.units import Units
from fmeasure.inference.intervals import intervals
from fmeasure.inference.paired import holm
from fmeasure.inference.wilson import normal_quantile
from fmeasure.measures.binding import BoundMeasure
from fmeasure.measures.statistics import MeanStatistic, PooledStatistic, ScoreStatistic
from fmeasure.slicing.halves import unit_harms
from fmeasure.slicing.rule import Rule
from fmeasure.slicing.search import is_broad

_TEST_LEVEL = 0.99
"""A test reads the margins of intervals at this level, which is near where Holm's correction decides."""


class Finding(NamedTuple):
    """A confirmed slice. All its figures are those of the held-out rows.

    Attributes:
        rest: The measure on the rows outside the slice.
        p_value: Two-sided, and corrected for the number of rules that were tested.
        broad: Whether it is nearly the whole table.
    """

    rule: Rule
    rows: int
    estimate: Estimate
    rest: float
    p_value: float
    broad: bool


class _Test(NamedTuple):
    """By how many standard errors a slice is worse than the rest, or why that is not known."""

    z: float
    reason: str = ""

    @property
    def p_value(self) -> float:
        return erfc(self.z / sqrt(2)) if self.z > 0 else 1.0


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The held-out rows. Each mask has an entry for every row of the table."""

    bound: BoundMeasure
    evidence: Evidence

    def confirm(self, masks: Mapping[Rule, Bools]) -> tuple[list[Finding], list[str]]:
        """The slices that are worse, the surest first and broad ones last; and why some could not be tested.

        A slice that overlaps an earlier one must be worse even without the rows that they share.
        """
        tests = {rule: self._test(mask) for rule, mask in masks.items()}
        corrected = dict(
            zip(tests, holm(np.array([t.p_value for t in tests.values()])).tolist(), strict=True)
        )
        alpha, found = 1 - self.evidence.settings.level, list[Finding]()
        units = self.evidence.units
        broad = {rule: is_broad(mask[units.positions], units.weight) for rule, mask in masks.items()}
        for rule in sorted(tests, key=lambda rule: (broad[rule], -tests[rule].z)):
            if corrected[rule] > alpha:
                continue
            explained = np.any([masks[surer.rule] for surer in found], axis=0)
            if (masks[rule] & explained).any() and self._test(masks[rule], ~explained).p_value > alpha:
                continue
            split = _split(self.evidence, masks[rule])
            inside, rest = self._estimates(self.bound, split)
            rows = int(split.units.per_group(split.units.n)[0])
            found.append(Finding(rule, rows, inside, rest.value, corrected[rule], broad[rule]))
        return found, list(dict.fromkeys(test.reason for test in tests.values() if test.reason))

    def _test(self, mask: Bools, among: Bools | None = None) -> _Test:
        """Newcombe's square-and-add of the margins with which the two intervals face each other."""
        evidence = (
            self.evidence if among is None else self.evidence.where(lambda units: among[units.positions])
        )
        inside = mask[evidence.units.positions]
        if inside.all() or not inside.any():
            return _Test(0)
        split = _split(replace(evidence, settings=replace(evidence.settings, level=_TEST_LEVEL)), mask)
        tested, values = self._tested, self.bound.statistic.values(split)[:, self.bound.column]
        worse, better = self._estimates(tested, split)[:: 1 if tested.statistic.higher_is_better else -1]
        sign = 1 if self.bound.statistic.higher_is_better else -1
        if not (sign * (values[1] - values[0]) > 0 and better.value > worse.value):
            return _Test(0)
        margin = hypot(worse.high - worse.value, better.value - better.low)
        if isnan(margin) or not margin:
            return _Test(0, worse.reason or better.reason)
        # A share of a few rows moves in steps, so half a step is taken off (Yates's correction).
        is_share = np.isfinite(tested.statistic.bounds).all()
        gap = better.value - worse.value - is_share * 0.5 / evidence.units.n.sum(where=inside)
        return _Test(float(normal_quantile(_TEST_LEVEL) * gap / margin))

    @cached_property
    def _tested(self) -> BoundMeasure:
        """The measure; or, if it pools the classes unevenly, the mean of the rows' harms to it.

        A macro average is low wherever some classes are all but absent, however seldom the model errs there.
        The harms weigh each row as the average of the whole table does.
        """
        statistic = self.bound.statistic
        is_pooled = isinstance(statistic, PooledStatistic) and statistic.average != "micro"
        if not (is_pooled or (isinstance(statistic, ScoreStatistic) and statistic.average)):
            return self.bound
        units, harm = unit_harms(self.bound, self.evidence)
        by_row = np.zeros(int(units.positions.max()) + 1)
        by_row[units.positions] = harm * units.weight.sum()

        def harms(evidence: Evidence) -> tuple[Units, Floats]:
            return evidence.units, by_row[evidence.units.positions]

        return BoundMeasure(self.bound.key, MeanStatistic(harms, False, (-np.inf, np.inf)))

    @staticmethod
    def _estimates(bound: BoundMeasure, split: Evidence) -> list[Estimate]:
        values, bounds = bound.statistic.values(split), intervals(bound.statistic, split)
        return [Estimate(float(values[side, bound.column]), bounds.at(side, bound.column)) for side in (0, 1)]


def _split(evidence: Evidence, mask: Bools) -> Evidence:
    """The evidence in two groups: the slice, and then the rest."""

    def grouped(units: Units) -> Units:
        return replace(units, group=Coded((~mask[units.positions]).astype(np.int64), ("slice", "rest")))

    return evidence.with_units(grouped)
