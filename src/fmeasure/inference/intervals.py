"""The interval of any statistic of one model, or the reason why there is none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.estimate import Interval
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Array, Bools, Floats
from fmeasure.inference.contributions import canonical
from fmeasure.inference.cross_fitted import CrossFitted
from fmeasure.inference.design import AUDITED, ESTIMATED, Design
from fmeasure.inference.influence import Influence
from fmeasure.inference.mean_influence import mean_influence
from fmeasure.inference.pooled_influence import pooled_influence
from fmeasure.inference.ratio_influence import (
    class_influence,
    micro_influence,
    variance_of_rows,
)
from fmeasure.inference.score_influence import score_influence
from fmeasure.inference.wilson import normal_quantile, student_of, wilson_bounds
from fmeasure.kernels.runtime import MIN_THREAD_ROWS, in_threads
from fmeasure.measures.counts import ClassFormula, ratio_or_zero
from fmeasure.measures.statistics import (
    ClassStatistic,
    CountStatistic,
    MeanStatistic,
    PooledStatistic,
    ScoreStatistic,
    Statistic,
)
from fmeasure.measures.views import class_positives

MIN_CLUSTERS = 8
MIN_EFFECTIVE_CLUSTERS = 3.5
MAX_RARE_CLASSES = 0.1
"""Past each of these three limits, the coverage study found intervals that covered too seldom."""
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

    @staticmethod
    def concat(blocks: "Sequence[Intervals]") -> "Intervals":
        """The intervals of several blocks of groups, end to end."""
        if len(blocks) == 1:
            return blocks[0]
        low, high = np.concatenate([own.low for own in blocks]), np.concatenate([own.high for own in blocks])
        reasons = [
            np.full(own.low.shape, "", object) if own.reasons is None else own.reasons for own in blocks
        ]
        return Intervals(low, high, blocks[0].method, np.concatenate(reasons))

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

    def if_design_allows(self, value: Floats, evidence: Evidence) -> "Intervals":
        """The same intervals without those that nothing varies for, or whose strata give no variance."""
        defined = value == value
        found = self.withheld(defined & np.isnan(self.low), NO_SPREAD)
        if evidence.units.stratum is not None:
            design, reweighted = Design.of(evidence.units, evidence), evidence.settings.prevalence is not None
            counted = AUDITED in evidence.facts or ESTIMATED in evidence.facts
            faults = evidence.keep(
                "faulty strata", lambda: design.faulty_strata(post_stratified=reweighted, counted=counted)
            )
            for reason, groups in faults.items():
                found = found.withheld(defined & groups[:, None], reason)
        return found

    def if_supported(self, influence: Influence, evidence: Evidence) -> "Intervals":
        """The same intervals without those that rest on too little."""
        defined, support = influence.value == influence.value, influence.support
        found = self.if_design_allows(influence.value, evidence)
        if evidence.units.cluster is None:
            return found.withheld(defined & too_many_units(evidence), TOO_MANY)
        found = found.withheld(defined & (support.effective < MIN_EFFECTIVE_CLUSTERS), UNEVEN_CLUSTERS)
        return found.withheld(defined & (support.units < MIN_CLUSTERS - 1e-6), FEW_CLUSTERS)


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
    if isinstance(statistic, ClassStatistic) and evidence.traits.negatives and evidence.units.cluster is None:
        return _of_rows(statistic.formula, evidence)
    if isinstance(statistic, ScoreStatistic) and statistic.formula.of_prevalence and not statistic.average:
        return _of_prevalence(statistic.formula.of_prevalence, statistic, evidence)
    found = influence_on(statistic, [evidence], by_unit=False)
    return (
        intervals_from(found[0], statistic, evidence)
        if found
        else Intervals.unknown(statistic.values(evidence))
    )


def intervals_from(influence: Influence, statistic: Statistic, evidence: Evidence) -> Intervals:
    """The intervals that follow from the influence of the sampling units on one model's statistic."""
    value, effects, level = influence.value, influence.effects, evidence.settings.level
    unseen, limits = np.array([influence.fall, influence.rise]), influence.limits or statistic.bounds
    z = quantile(influence, level)
    low, high = wilson_bounds(
        value, effects.variance, unseen, limits, z, effects.rising_share, influence.bias
    )
    if (extremes := influence.extremes or _extremes(statistic, evidence)) is not None:
        low, high = _allowing_for_whole_units(low, high, extremes, influence, statistic, level)
    checked = Intervals(low, high, method_of(statistic, evidence)).if_supported(influence, evidence)
    return checked.withheld((value == value) & (influence.rare_classes > MAX_RARE_CLASSES), THIN_CLASSES)


def _of_rows(formula: ClassFormula, evidence: Evidence) -> Intervals:
    """The share or amount of each class where rows are independent, which needs no list of effects."""
    value = formula(evidence.counts)
    variance, unseen, rising_share = variance_of_rows(formula, value, evidence)
    units, z = evidence.units, normal_quantile(evidence.settings.level)
    most = np.maximum(units.per_group(units.weight)[:, None], value) if formula.share is None else 1.0
    low, high = wilson_bounds(value, variance, unseen, (0.0, most), z, lambda: rising_share)
    return Intervals(low, high, "wilson").if_design_allows(value, evidence)


def influence_on(
    statistic: Statistic, models: Sequence[Evidence], *, by_unit: bool = True
) -> list[Influence]:
    """The influence under each of some canonical models, or none if the measure has no such function.

    Unless the effects are wanted `by_unit`, as for pairing, units with equal effects may be listed together.
    """
    if isinstance(statistic, MeanStatistic):
        return [mean_influence(statistic, model) for model in models]
    if isinstance(statistic, ClassStatistic):
        return class_influence(statistic, models)
    if isinstance(statistic, ScoreStatistic):
        large = len(models[0].scored_units) >= MIN_THREAD_ROWS
        of_model = partial(score_influence, statistic, by_unit=by_unit)
        return list(filter(None, in_threads(of_model, models, if_so=large)))
    if formula := _micro_formula(statistic):
        return [micro_influence(statistic, formula, model) for model in models]
    return pooled_influence(statistic, models)


def _micro_formula(statistic: Statistic) -> ClassFormula | None:
    """The formula of a micro average that is a plain ratio of two sums over the units."""
    if isinstance(statistic, PooledStatistic) and statistic.average == "micro" and statistic.formula:
        return None if statistic.formula.negatives else statistic.formula
    return None


def degrees_of_freedom(influence: Influence) -> Floats:
    """The number of sampling units less the number of strata (Korn and Graubard), and at least 3.

    Unequal units count as e² / n, where e is the effective number of n. The variance of a variance rests on
    fourth powers of their sizes, so Kish's discount e / n is applied twice.
    """
    units, effective = influence.support
    strata = influence.effects.design.strata_per_group[:, None]
    return np.maximum(ratio_or_zero(effective**2, units) - strata, 3)


def quantile(influence: Influence, level: float) -> Floats | float:
    """The normal quantile or, for clusters of rows or of ranked items, which are often few, Student's t."""
    z = normal_quantile(level)
    clustered = influence.effects.design.clustered or influence.of_items
    return student_of(z, degrees_of_freedom(influence)) if clustered else z


def _extremes(statistic: Statistic, evidence: Evidence) -> tuple[Floats, Floats] | None:
    """With clusters, the least and the greatest value that any predictions would give a count statistic."""
    if evidence.units.cluster is None or not isinstance(statistic, CountStatistic):
        return None
    counts, traits = evidence.counts, evidence.traits
    true, other = counts.tp + counts.fn, counts.fp + counts.tn
    wrong = (
        other / max(len(evidence.classes) - 1, 1) if traits.exclusive else other if traits.negatives else true
    )
    corners = [Counts(tp, fp, true - tp, other - fp) for tp in (0 * true, true) for fp in (0 * true, wrong)]
    values = list(map(statistic.of, corners))
    return np.fmin.reduce(values), np.fmax.reduce(values)


def _allowing_for_whole_units(
    low: Floats,
    high: Floats,
    extremes: tuple[Floats | float, Floats | float],
    influence: Influence,
    statistic: Statistic,
    level: float,
) -> tuple[Floats, Floats]:
    """Keep the bounds as far from the extremes as Wilson's are when n of n sampling units are right.

    Units that fail as a whole leave no trace until one is drawn. They may be z² / (n + z²) of all.
    """
    (least, most), z = extremes, normal_quantile(level)
    bad = influence.support.effective
    good = bad if influence.whole_units is None else influence.whole_units
    at_top, at_bottom = (
        z * z / (n + z * z) for n in ((good, bad) if statistic.higher_is_better else (bad, good))
    )
    top, bottom = most - (most - least) * at_top, least + (most - least) * at_bottom
    return np.where(top < low, top, low), np.where(bottom > high, bottom, high)


def without_rows(statistic: Statistic, evidence: Evidence) -> Bools:
    """Where a share counts as 0 though no row bears on it, as the precision of a model that flags nothing.

    Its interval would be [0, 1], and the upper bound would pass any requirement.
    """
    if not isinstance(statistic, CountStatistic):
        return np.zeros((), bool)
    formula, counts = statistic.formula, evidence.counts
    if formula is None or formula.share is None or formula.negatives:
        return np.zeros((), bool)
    if isinstance(statistic, PooledStatistic):
        counts = counts.of(statistic.classes).pooled()
    empty = formula.share(counts).whole == 0
    return empty & counts.present if empty.any() else np.zeros((), bool)


def too_many_units(evidence: Evidence) -> Bools:
    return evidence.rows[:, None] > MAX_UNITS


def method_of(statistic: Statistic, evidence: Evidence | None = None) -> str:
    """The name of the method: that of the variance, or Wilson's where it is a plain share of rows."""
    if isinstance(statistic, ScoreStatistic) and statistic.formula.two_sample:
        return "delong"
    single_rows = evidence is not None and evidence.traits.exclusive and evidence.units.cluster is None
    return "wilson" if single_rows and _micro_formula(statistic) else "jackknife"


def _of_prevalence(
    function: Callable[[Floats], Floats], statistic: ScoreStatistic, evidence: Evidence
) -> Intervals:
    """The image of the prevalence's interval under a function that is greatest at one half."""
    positives = class_positives(evidence, statistic.views[0].classes[0])
    (positive,), units = evidence.scored_rows.units.condense([positives.view(np.uint8)])
    prevalence = MeanStatistic(lambda _: (units, 1.0 * positive))
    found, value = _of_sample(prevalence, evidence), statistic.values(evidence)
    ends = function(np.array([found.low, found.high, np.clip(0.5, found.low, found.high)]))
    low, high = np.minimum(ends.min(axis=0), value), np.maximum(ends[2], value)
    return Intervals(low, high, found.method, found.reasons)
