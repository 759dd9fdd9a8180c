"""The unseen row of a difference, where the strata part the rows by both models' decisions.

In general a sample may lack a heavy row on which two models disagree. Here it cannot: each pair of decisions
has its own strata, so a row that is unseen can only have another truth. Where the models agree, that moves
both nearly alike. This is what lets a sample that is rich in disagreements give a narrow difference.
"""

from dataclasses import replace

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.inference.influence import Influence
from fmeasure.measures.counts import typical_weight
from fmeasure.measures.statistics import ClassStatistic, PooledStatistic, Statistic

DRAWN_FOR_PAIR = "drawn_for_pair"
"""The fact that marks two models whose decisions the strata follow."""

_STEP = 1e-6


def with_known_disagreements(
    change: Influence, statistic: Statistic, old: Evidence, new: Evidence
) -> Influence:
    """Let an unseen row have the decisions and the weight of some stratum, and either truth."""
    known = DRAWN_FOR_PAIR in old.facts and DRAWN_FOR_PAIR in new.facts and len(new.classes) == 2
    if not (known and isinstance(statistic, ClassStatistic | PooledStatistic)):
        return change
    units, before, after = new.outcomes.units, old.outcomes.pred, new.outcomes.pred
    if min(before.min(), after.min()) < 0:
        return change
    weight, turn = typical_weight(units.weight, units.square, 0.0), np.zeros(change.value.shape)
    for said, says in np.ndindex(2, 2):
        heaviest = weight[(before == said) & (after == says)].max(initial=0)
        for truth in (0, 1):
            slope = _slope(statistic, new, truth, says) - _slope(statistic, old, truth, said)
            turn = np.fmax(turn, heaviest * np.abs(slope))
    turn = np.minimum(turn, change.fall)
    return replace(change, fall=turn, rise=turn)


def _slope(statistic: ClassStatistic | PooledStatistic, model: Evidence, truth: int, decision: int) -> Floats:
    """The derivative of a statistic in the weight of a row with this true and predicted class."""
    counts, (true, flagged) = np.array(model.counts, np.float64), np.eye(2, dtype=bool)[[truth, decision]]
    row = np.array([true & flagged, ~true & flagged, true & ~flagged, ~true & ~flagged])[:, None]
    step = _STEP * counts.sum(axis=0)[:, :1] / len(model.units) + _STEP
    return np.asarray((statistic.of(Counts(*(counts + step * row))) - statistic.of(Counts(*counts))) / step)
