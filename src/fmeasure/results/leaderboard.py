"""Which of several models is the best, which cannot be told from it, and how good it really is."""

from collections.abc import Callable, Mapping, Sequence
from math import isnan, nan

import numpy as np

from fmeasure.core.estimate import Estimate, Interval
from fmeasure.core.types import Floats, Label
from fmeasure.inference.selection import optimism
from fmeasure.inference.wilson import normal_quantile
from fmeasure.measures.measure import Measure

UNKNOWN_OPTIMISM = "without a variance, nothing shows how much of its lead is luck"


def ranked(figures: Mapping[Label, Estimate], measure: Measure) -> list[Label]:
    """The names with the best value first and the undefined last. Ties keep their order."""
    sign = -1 if measure.higher_is_better else 1
    return sorted(figures, key=lambda name: (isnan(figures[name].value), sign * figures[name].value))


def not_told_from_first(
    ranking: Sequence[Label], p_value: Callable[[Label], float], level: float
) -> list[Label]:
    """The first model, and those that are not significantly behind it by their two-sided p-value.

    This is Hsu's comparison with the best. The truly best of M models is left out only if one of the M - 1
    others seems to beat it, so each one-sided test is made at (1 - level) / (M - 1). Bonferroni's bound
    stands in for Dunnett's quantile: it holds for any test and correlation, and takes M - 1 tests, not M².
    Two models are tested as three are, which agrees with their two-sided verdict.
    """
    limit = 2 * (1 - level) / max(len(ranking) - 1, 2)
    return [*ranking[:1], *(name for name in ranking[1:] if not p_value(name) < limit)]


def without_optimism(
    contenders: Sequence[Estimate], covariance: Floats | None, measure: Measure, level: float, seed: int
) -> Estimate:
    """The first of some estimates, less what it gained by being picked from them.

    The bound on the good side is its own. On the bad side its margin grows to Bonferroni's for all the
    contenders, which holds whichever was picked, and it reaches at least as far from the corrected value.
    """
    first, sign = contenders[0], 1 if measure.higher_is_better else -1
    if len(contenders) == 1:
        return first
    if covariance is None or not np.isfinite(covariance).all():
        return Estimate(nan, Interval(reason=UNKNOWN_OPTIMISM))
    shift = optimism(np.array([sign * each.value for each in contenders]), covariance, seed)
    bad, good = (first.low, first.high)[::sign]
    margin = abs(first.value - bad)
    joint = margin * normal_quantile(1 - (1 - level) / len(contenders)) / normal_quantile(level)
    value, bad = np.clip(
        first.value - sign * np.array([shift, max(margin + shift, joint)]), *measure.bounds
    ).tolist()
    low, high = (bad, good)[::sign]
    return Estimate(value, Interval(low, high, f"cross-fitted {first.method}", first.reason))
