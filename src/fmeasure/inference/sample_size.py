"""How many units a bound or a test needs, projected from the influence of those that were seen.

With k times the units of the same design, a variance, a bias and the effect of an unseen error all shrink by
1 / k. The projected influence goes through the very interval that will later judge the result.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from math import inf, log, sqrt
from statistics import NormalDist

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.inference.contributions import canonical
from fmeasure.inference.design import are_equal
from fmeasure.inference.influence import Effects, Influence, Support
from fmeasure.inference.intervals import MAX_UNITS, influence_on, intervals_from, quantile
from fmeasure.inference.paired import difference_bounds, difference_influence
from fmeasure.inference.ratio_influence import variance_of_rows
from fmeasure.measures.binding import BoundMeasure
from fmeasure.measures.statistics import ClassStatistic


@dataclass(frozen=True, eq=False)
class _GivenEffects(Effects):
    """Effects of which only the variance, the skew and the rising share are known."""

    given: tuple[Floats, ...] = ()

    @property
    def variance(self) -> Floats:
        return self.given[0]

    @property
    def skew(self) -> Floats:
        return self.given[1]

    def rising_share(self) -> Floats:
        return self.given[2]


@dataclass(frozen=True, eq=False)
class Pilot:
    """What a sample shows of how a measure, or its change between two models, varies.

    Attributes:
        evidence: The (new) model's evidence, without groups.
        variance, skew: Those of the influence's effects.
    """

    bound: BoundMeasure
    evidence: Evidence
    influence: Influence
    variance: Floats
    skew: Floats
    paired: bool

    @staticmethod
    def of(bound: BoundMeasure, evidence: Evidence, old: Evidence | None = None) -> "Pilot | None":
        """The pilot of one model or, beside an `old` one, of the change. None if it has no interval."""
        statistic = bound.statistic
        if old is not None:
            change = difference_influence(statistic, old, evidence)
            if change is None:
                return None
            return Pilot(bound, evidence, change, change.effects.variance, change.effects.skew, True)
        (evidence,) = canonical(statistic, [evidence])
        if not (found := influence_on(statistic, [evidence])):
            return None
        influence, variance = found[0], found[0].effects.variance
        if isinstance(statistic, ClassStatistic) and evidence.traits.negatives and not evidence.units.cluster:
            variance, (fall, rise), _ = variance_of_rows(statistic.formula, influence.value, evidence)
            influence = replace(influence, fall=fall, rise=rise)
        return Pilot(bound, evidence, influence, variance, 0 * variance, False)

    def own(self, table: Floats | float) -> float:
        """The measure's own entry in a table with a column for each class."""
        return float(np.broadcast_to(table, self.influence.value.shape)[0, self.bound.column])

    def variance_at(self, value: float) -> float:
        """The variance in a sample of the present size, if this were the true value.

        A change, and a mean of any numbers, keep the variance that was seen. Otherwise the effective sample
        size stays the same: for a share p the variance follows p(1 - p), and for F p(1 - p)(2 - p).
        """
        influence, (least, most) = self.influence, self.bound.statistic.bounds
        if self.paired or least == -inf:
            return self.own(self.variance)

        def shape(p: float) -> float:
            spread = (p - least) * (1 if most == inf else (most - p) / (most - least))
            return max(spread, 0) * (2 - p if self.bound.key.name == "f" else 1)

        seen = self.own(influence.value)
        if shape(seen) > 1e-12 and self.own(self.variance) > 0:
            return self.own(self.variance) * shape(value) / shape(seen)
        return self.own(influence.rise if seen <= least else influence.fall) * shape(value)

    def projected(self, times: float, value: float) -> Influence:
        """The influence in a sample of `times` the size, in which the estimate came out as `value`."""
        seen = self.influence
        least, most = self.bound.statistic.bounds
        rising = (most - value) / (most - least) if most < inf else 1.0  # As for rows of equal weight.
        shape = seen.value.shape
        given = np.full(shape, self.variance_at(value) / times), self.skew / times, np.full(shape, rising)
        effects = {field.name: getattr(seen.effects, field.name) for field in fields(Effects)}
        return replace(
            seen,
            value=np.full(seen.value.shape, value),
            effects=_GivenEffects(**effects, given=given),
            support=Support(seen.support.units * times, seen.support.effective * times),
            fall=seen.fall / times,
            rise=seen.rise / times,
            bias=seen.bias / times,
            rare_classes=0.0,
            whole_units=None if seen.whole_units is None else seen.whole_units * times,
        )


def units_for_bound(pilot: Pilot, limit: float, truth: float, power: float) -> int | None:
    """The fewest units with which the interval excludes a limit with some probability, at a true value.

    That is so when the estimate at the quantile 1 - power, on the side of the limit, has such an interval.
    """
    statistic, side = pilot.bound.statistic, 1 if truth > limit else -1
    intervals = difference_bounds if pilot.paired else intervals_from

    def enough(times: float) -> bool:
        estimate = truth - side * NormalDist().inv_cdf(power) * sqrt(pilot.variance_at(truth) / times)
        estimate = estimate if pilot.paired else float(np.clip(estimate, *statistic.bounds))
        influence = pilot.projected(times, estimate + pilot.own(pilot.influence.bias) / times)
        found = intervals(influence, statistic, pilot.evidence)
        return side * (pilot.own(found.low if side > 0 else found.high) - limit) >= 0

    return _fewest(pilot, enough)


def units_for_test(pilot: Pilot, gap: float, power: float, level: float) -> int | None:
    """The fewest units with which the two-sided paired test finds a true gap with some probability.

    This is Connor's (1987) formula for McNemar's test, with a continuity correction of one unit's effect u:

        gap ≥ z·√v₀ + z_power·√v₁ + u.

    The models are taken to disagree as often as they did, or as the gap needs if that is more. So v₀, the
    variance of the swaps, is at least gap·u, and v₁ = v₀ - gap² / n for n relevant units.
    """
    influence, units = pilot.influence, pilot.evidence.units
    seen, turn, relevant = map(pilot.own, (influence.value, influence.fall, influence.support.effective))
    if not relevant:
        return None
    bounded = not influence.graded and pilot.bound.statistic.bounds[1] < inf
    step, per_unit = (min(turn, 1 / relevant), 1 / relevant) if bounded else (0.0, 0.0)
    swaps = max(pilot.own(pilot.variance) + seen**2 * per_unit, gap * step, turn**2 * (not step))
    # Where units have effects of several sizes, their sums lie closer together than one effect.
    correction = step if pilot.bound.key.name in ("recall", "accuracy") else step / 3
    equal = are_equal(*map(units.per_group, (units.n, units.weight, units.square))).all()

    def enough(times: float) -> bool:
        larger = pilot.projected(times, gap)
        if np.isnan(pilot.own(difference_bounds(larger, pilot.bound.statistic, pilot.evidence).low)):
            return False
        spread = NormalDist().inv_cdf(power) * sqrt(max(swaps - gap**2 * per_unit, 0) / times)
        critical = pilot.own(quantile(larger, level)) * sqrt(swaps / times) + correction / times
        # With unequal weights, no p-value is below 2·exp(-gap / d).
        return gap - spread >= max(critical, 0 if equal else log(2 / (1 - level)) * turn / times)

    return _fewest(pilot, enough)


def _fewest(pilot: Pilot, enough: Callable[[float], bool]) -> int | None:
    """Bisect for the fewest units that are enough, or return None if no test set could hold so many."""
    seen, low, high = pilot.evidence.units.rows, 1, MAX_UNITS
    if not enough(high / seen):
        return None
    while high > low + 1 and high > 1.001 * low:
        middle = max(round(sqrt(low * high)), low + 1)
        low, high = (low, middle) if enough(middle / seen) else (middle, high)
    return high
