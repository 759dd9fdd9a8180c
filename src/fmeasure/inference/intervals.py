"""The interval of any statistic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fmeasure.core.estimate import Interval
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Array, Bools, Floats
from fmeasure.inference.draws import canonical
from fmeasure.inference.effects import Effects, value_bounds
from fmeasure.inference.pooled import pooled_effects
from fmeasure.inference.ratios import class_effects, mean_effects, square_counts
from fmeasure.inference.shares import ONE_OF_EACH, Side, share_bounds, side_bounds, typical
from fmeasure.measures.statistics import ClassStatistic, MeanStatistic, PooledStatistic, Statistic

MIN_CLUSTERS = 8
MIN_EQUAL_CLUSTERS = 3.5

FEW_CLUSTERS = f"fewer than {MIN_CLUSTERS} clusters hold the relevant rows"
UNEVEN_CLUSTERS = "a few clusters hold most of the relevant rows"
NO_SPREAD = "too little varies to show how far the value could move"
BIASED = "chance alone raises this measure, by an amount that the sample does not tell"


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

    def withheld(self, where: Bools, reason: str) -> "Intervals":
        """The same intervals without some."""
        if not where.any():
            return self
        reasons = np.full(where.shape, "", dtype=object) if self.reasons is None else self.reasons.copy()
        reasons[where] = reason
        return Intervals(
            np.where(where, np.nan, self.low), np.where(where, np.nan, self.high), self.method, reasons
        )


def intervals(statistic: Statistic, evidence: Evidence) -> Intervals:
    """Intervals at `evidence.settings.level`."""
    if (bounds := _wilson(statistic, evidence)) is not None:
        return Intervals(*bounds, "wilson")
    if (found := effects_on(statistic, [evidence])) is None:
        return biased(statistic.values(evidence))
    least, most = statistic.bounds
    bounds = value_bounds(found[0], (least, most), evidence.settings.level)
    if isinstance(statistic, ClassStatistic) and most == np.inf and evidence.traits.negatives:
        units = evidence.units
        bounds = (
            bounds[0],
            np.minimum(bounds[1], np.maximum(units.per_group(units.weight)[:, None], found[0].value)),
        )
    return checked(Intervals(*bounds, method_of(statistic)), found[0], evidence)


def effects_on(statistic: Statistic, models: Sequence[Evidence]) -> list[Effects] | None:
    """The effects of the draws under each model, or None if they are known not to give an interval that covers."""
    if isinstance(statistic, MeanStatistic):
        return mean_effects(statistic, canonical(models))
    if isinstance(statistic, ClassStatistic):
        return class_effects(statistic, canonical(models))
    if isinstance(statistic, PooledStatistic):
        return pooled_effects(statistic, canonical(models))
    from fmeasure.inference import scored

    assert isinstance(statistic, scored.ScoreStatistic)
    return None if statistic.name in scored.BIASED else [scored.score_effects(statistic, m) for m in models]


def method_of(statistic: Statistic) -> str:
    name = getattr(statistic, "name", "")
    return "delong" if name.startswith("roc_auc") else "influence" if name else "jackknife"


def biased(values: Floats) -> Intervals:
    unknown = np.full(values.shape, np.nan)
    return Intervals(unknown, unknown, "").withheld(values == values, BIASED)


def checked(found: Intervals, effects: Effects, evidence: Evidence) -> Intervals:
    """Without the intervals that rest on too little."""
    defined = effects.value == effects.value
    found = found.withheld(defined & np.isnan(found.low), NO_SPREAD)
    if evidence.units.cluster is None:
        return found
    found = found.withheld(defined & (effects.draws < MIN_EQUAL_CLUSTERS), UNEVEN_CLUSTERS)
    return found.withheld(defined & (effects.holders < MIN_CLUSTERS - 1e-6), FEW_CLUSTERS)


def _wilson(statistic: Statistic, evidence: Evidence) -> tuple[Floats, Floats] | None:
    """Bounds for a share to which each independent row adds one hit or one error at most."""
    if not isinstance(statistic, ClassStatistic | PooledStatistic) or evidence.units.cluster is not None:
        return None
    formula, level, tally = statistic.formula, evidence.settings.level, evidence.tally
    if formula is None or formula.share is None or tally is None:
        return None
    if isinstance(statistic, ClassStatistic):
        rows = evidence.traits.negatives
        return share_bounds(formula, evidence.counts, level, square_counts(evidence)) if rows else None
    if statistic.average != "micro" or formula.negatives or not evidence.traits.exclusive:
        return None
    units, (part, whole) = tally.units, formula.share(tally.unit_counts(statistic.classes))
    one = typical(units.per_group(units.weight), units.per_group(units.square), 1.0)[:, None]
    error = formula.share(ONE_OF_EACH).whole[1:3].sum()
    sides = (
        Side(
            units.per_group(units.weight * each)[:, None],
            units.per_group(units.square * each**2)[:, None],
            more,
        )
        for each, more in ((part, one), (whole - part, one * error))
    )
    return side_bounds(*sides, statistic.values(evidence), level)
