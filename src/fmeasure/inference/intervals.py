"""The interval of any statistic."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.estimate import Interval
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Array, Bools, Floats
from fmeasure.core.units import Units
from fmeasure.inference.bounds import value_bounds
from fmeasure.inference.cross_fitted import CrossFitted
from fmeasure.inference.effects import Effects
from fmeasure.inference.entries import canonical
from fmeasure.inference.pooled import pooled_effects
from fmeasure.inference.ratios import class_effects, item_weights, mean_effects, square_counts
from fmeasure.inference.shares import ONE_OF_EACH, Side, share_bounds, side_bounds, typical
from fmeasure.measures.counts import Share
from fmeasure.measures.statistics import ClassStatistic, MeanStatistic, PooledStatistic, Statistic

MIN_CLUSTERS = 8
MIN_EQUAL_CLUSTERS = 3.5
MAX_THIN_SHARE = 0.1
MAX_UNITS = 10**10
"""Past this, what one unit does to a value is lost in its rounding."""

FEW_CLUSTERS = f"fewer than {MIN_CLUSTERS} clusters hold the relevant rows"
UNEVEN_CLUSTERS = "a few clusters hold most of the relevant rows"
THIN_CLASSES = "many classes have at most one true example, so the test set is likely to lack others"
NO_SPREAD = "too little varies to show how far the value could move"
TOO_MANY = f"with over {MAX_UNITS:,} units, rounding hides the effect of one"
NO_ROWS = "the value is 0/0, which only counts as 0"
NO_METHOD = "chance alone shifts this measure, by an amount that the sample does not tell"


@dataclass(frozen=True, eq=False)
class Intervals:
    """Bounds of shape (groups, columns). Where one is withheld it is NaN, and `reasons` there says why."""

    low: Floats
    high: Floats
    method: str
    reasons: Array | None = None

    @staticmethod
    def unknown(values: Floats) -> "Intervals":
        """None at all, for a measure that has no method."""
        nothing = np.full(values.shape, np.nan)
        return Intervals(nothing, nothing, "").withheld(values == values, NO_METHOD)

    def at(self, group: int, column: int) -> Interval:
        reason = "" if self.reasons is None else str(self.reasons[group, column])
        return Interval(float(self.low[group, column]), float(self.high[group, column]), self.method, reason)

    def withheld(self, where: Bools, reason: str) -> "Intervals":
        """The same intervals without some."""
        if not where.any():
            return self
        reasons = np.full(where.shape, "", dtype=object) if self.reasons is None else self.reasons.copy()
        reasons[where] = reason
        low, high = (np.where(where, np.nan, bound) for bound in (self.low, self.high))
        return Intervals(low, high, self.method, reasons)

    def checked(self, effects: Effects, evidence: Evidence) -> "Intervals":
        """The same intervals without those that rest on too little."""
        defined = effects.value == effects.value
        found = self.withheld(defined & np.isnan(self.low), NO_SPREAD)
        if evidence.units.cluster is None:
            return found.withheld(defined & too_many(evidence), TOO_MANY)
        found = found.withheld(defined & (effects.draws < MIN_EQUAL_CLUSTERS), UNEVEN_CLUSTERS)
        return found.withheld(defined & (effects.holders < MIN_CLUSTERS - 1e-6), FEW_CLUSTERS)


def intervals(statistic: Statistic, evidence: Evidence) -> Intervals:
    """Intervals at `evidence.settings.level`."""
    found = _of_sample(statistic, evidence).withheld(without_rows(statistic, evidence), NO_ROWS)
    if not isinstance(evidence, CrossFitted):
        return found
    tuned = _of_sample(statistic, evidence.tuned)
    low = np.where(tuned.low < found.low, tuned.low, found.low)
    high = np.where(tuned.high > found.high, tuned.high, found.high)
    return Intervals(low, high, found.method, found.reasons)


def _of_sample(statistic: Statistic, evidence: Evidence) -> Intervals:
    (evidence,) = canonical(statistic, [evidence])
    if (bounds := _wilson(statistic, evidence)) is not None:
        return Intervals(*bounds, "wilson")
    found = effects_on(statistic, [evidence])
    if not found:
        return _of_calibration(statistic, evidence)
    effects, units = found[0], evidence.units
    low, high = value_bounds(effects, statistic.bounds, evidence.settings.level)
    # The effects and the value may round differently.
    value = statistic.values(evidence) if isinstance(statistic, MeanStatistic) else effects.value
    low, high = np.minimum(low, value), np.maximum(high, value)
    if isinstance(statistic, ClassStatistic) and evidence.traits.negatives and units.cluster is None:
        high = np.minimum(high, np.maximum(units.per_group(units.weight)[:, None], value))
    long_tail = (value == value) & (effects.thin > MAX_THIN_SHARE)
    checked = Intervals(low, high, method_of(statistic)).checked(effects, evidence)
    return checked.withheld(long_tail, THIN_CLASSES)


def effects_on(statistic: Statistic, models: Sequence[Evidence]) -> list[Effects]:
    """The effects of draws under canonical models; none if they do not tell how the statistic varies."""
    if isinstance(statistic, MeanStatistic):
        return [mean_effects(statistic, model) for model in models]
    if isinstance(statistic, ClassStatistic):
        return class_effects(statistic, models)
    if isinstance(statistic, PooledStatistic):
        return pooled_effects(statistic, models)
    from fmeasure.inference.scored import is_smooth, score_effects
    from fmeasure.measures.scores import ScoreStatistic

    assert isinstance(statistic, ScoreStatistic)
    return [score_effects(statistic, model) for model in models if is_smooth(statistic)]


def without_rows(statistic: Statistic, evidence: Evidence) -> Bools:
    """Where a share counts as 0 though no row bears on it, as the precision of a model that flags nothing.

    Its interval would be [0, 1], and the upper bound would pass any requirement.
    """
    if not isinstance(statistic, ClassStatistic | PooledStatistic):
        return np.zeros((), bool)
    formula, counts = statistic.formula, evidence.counts
    if formula is None or formula.share is None or formula.negatives:
        return np.zeros((), bool)
    if isinstance(statistic, PooledStatistic):
        counts = counts.of(statistic.classes).pooled()
    empty = formula.share(counts).whole == 0
    return empty & counts.present if empty.any() else np.zeros((), bool)


def too_many(evidence: Evidence) -> Bools:
    units = evidence.units
    return units.per_group(units.n)[:, None] > MAX_UNITS


def method_of(statistic: Statistic) -> str:
    return "delong" if getattr(statistic, "name", "").startswith("roc_auc") else "jackknife"


def _wilson(statistic: Statistic, evidence: Evidence) -> tuple[Floats, Floats] | None:
    """Bounds for a share to which each independent row adds one hit or one error at most."""
    if not isinstance(statistic, ClassStatistic | PooledStatistic) or evidence.units.cluster is not None:
        return None
    formula, level = statistic.formula, evidence.settings.level
    if formula is None or formula.share is None or not evidence.traits.negatives:
        return None
    if isinstance(statistic, ClassStatistic):
        return share_bounds(formula, evidence.counts, level, square_counts(evidence))
    if statistic.average != "micro" or formula.negatives or not evidence.traits.exclusive:
        return None
    return side_bounds(*_micro_sides(statistic, formula.share, evidence), statistic.values(evidence), level)


def _micro_sides(
    statistic: PooledStatistic, share: Callable[[Counts], Share], evidence: Evidence
) -> tuple[Side, Side]:
    """A wrong row is both a false positive and a false negative, so the sums go by row and not by outcome."""
    tally = evidence.tally
    assert tally is not None
    units, key = tally.units, ("row counts", statistic.classes.tobytes())
    part, whole = share(evidence.keep(key, lambda: tally.unit_counts(statistic.classes)))
    row = typical(units.per_group(units.weight), units.per_group(units.square), 1.0)[:, None]
    expected = units.square
    if units.weighted:  # As in `share_bounds`, the squares are at least what the true classes suggest.
        of_class = item_weights(evidence).tp[units.group_codes[tally.kind], tally.true]
        expected = units.weight * np.bincount(tally.kind, of_class, len(units))

    def side(size: Floats, another: float) -> Side:
        squares = np.maximum(units.per_group(units.square * size**2), units.per_group(expected * size**2))
        return Side(units.per_group(units.weight * size)[:, None], squares[:, None], another * row)

    return side(part, 1), side(whole - part, share(ONE_OF_EACH).whole[1:3].sum())


def _of_calibration(statistic: Statistic, evidence: Evidence) -> Intervals:
    """Only a class's uncertainty has an interval. It is p(1 - p), which follows from the prevalence."""
    from fmeasure.measures.scores import ScoreStatistic
    from fmeasure.measures.views import class_positives

    assert isinstance(statistic, ScoreStatistic)
    value = statistic.values(evidence)
    if statistic.name != "uncertainty" or statistic.average is not None:
        return Intervals.unknown(value)

    def is_positive(evidence: Evidence) -> tuple[Units, Floats]:
        assert evidence.scored is not None
        return evidence.scored.units, 1.0 * class_positives(evidence, statistic.views[0].classes[0])

    found = _of_sample(MeanStatistic(is_positive), evidence)
    ends = np.array([found.low, found.high, np.clip(0.5, found.low, found.high)])
    ends *= 1 - ends
    return Intervals(
        np.minimum(ends.min(axis=0), value), np.maximum(ends[2], value), found.method, found.reasons
    )
