"""Splitting the rows into those that are searched and those that confirm, and what each row does."""

from dataclasses import replace

import numpy as np

from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Array, Floats, Ints
from fmeasure.core.units import Units
from fmeasure.inference.intervals import influence_on
from fmeasure.measures import pooled
from fmeasure.measures.binding import BoundMeasure
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.measures.statistics import ClassStatistic, PooledStatistic
from fmeasure.slicing.search import Harms

MOST_SEARCHED, MOST_HELD_OUT = 200_000, 500_000
"""Of a larger table, about so many rows are drawn for each part."""


def halves(evidence: Evidence) -> tuple[Evidence, Evidence]:
    """The rows to search and the rows to hold out. A coin decides for each row or, if given, each cluster.

    The coin does not keep the strata's sizes, so each part is an unstratified sample with the same weights.
    """
    units, random = evidence.units, np.random.default_rng([evidence.settings.seed, 0x511CE])
    size = int(units.positions.max()) + 1
    shares = [min(0.5, most / len(units)) for most in (MOST_SEARCHED, MOST_HELD_OUT)]
    if units.cluster is None:
        draw = random.random(size, np.float32)
    else:
        clusters = int(units.cluster.codes.max()) + 1
        draw = np.ones(size, np.float32)
        draw[units.positions] = ((random.permutation(clusters) + 0.5) / clusters)[units.cluster.codes]
        shares = shares if clusters * shares[0] >= 100 else [0.5, 0.5]
    if units.cluster is None and units.n.max() > 1:  # Each of a row's repeats has a coin of its own.
        count = np.zeros(size, np.int64)
        count[units.positions] = units.n
        searched = random.binomial(count, 0.5)
        return _part(evidence, searched), _part(evidence, count - searched)
    return _part(evidence, draw < shares[0]), _part(evidence, draw >= 1 - shares[1])


def _part(evidence: Evidence, kept: Array) -> Evidence:
    """`kept` says of each row of the table whether it is kept, or how many of its repeats are."""

    def thinned(units: Units) -> Units:
        units = replace(units, stratum=None)
        if kept.dtype == bool:
            return units
        n = kept[units.positions]
        if not units.weighted:
            return replace(units, n=n, weight=n, square=n)
        return replace(units, n=n, weight=units.weight * n / units.n, square=units.square * n / units.n)

    part = evidence.where(lambda units: np.flatnonzero(kept[units.positions] * (units.weight > 0)))
    return replace(part.with_units(thinned), emptied=frozenset())


def unit_harms(bound: BoundMeasure, evidence: Evidence) -> tuple[Units, Floats]:
    """The units, and the harm of each kind per weight: its influence, signed so that more is worse."""
    statistic = bound.statistic
    if isinstance(statistic, ClassStatistic):  # As an average over one class, it has an effect for each unit.
        formula, chosen = statistic.formula, np.arange(len(evidence.classes)) == bound.column
        statistic = PooledStatistic(pooled.micro(formula), chosen, formula, "micro", formula.higher_is_better)
    found = influence_on(statistic, [evidence.with_units(lambda units: replace(units, cluster=None))])
    if not found:
        raise InputError(
            f"{bound.key} has no interval, so no slice could be confirmed.\n"
            f"Name another {option('measure')}, such as brier or log_loss."
        )
    effects = found[0].effects
    units = effects.design.units
    harm = np.nan_to_num(ratio_or_zero(effects.n * effects.effect, units.weight), posinf=0, neginf=0)
    return units, -harm if statistic.higher_is_better else harm


def harms_of(bound: BoundMeasure, evidence: Evidence) -> tuple[Ints, Harms]:
    """The rows of the table that are searched, and their harms.

    A row's variance is two parts that of any row of its weight, and one part its own square. For errors that
    come by chance, z² is then close to the likelihood ratio statistic, even in a small slice.
    """
    units, harm = unit_harms(bound, evidence)
    weight, own = 1.0 * units.weight, harm * harm * units.square
    typical = ratio_or_zero(np.dot(harm * harm, weight), weight.sum()) * units.square
    cluster = None
    if (clusters := evidence.units.cluster) is not None:
        by_row = np.zeros(int(units.positions.max()) + 1, np.int64)
        by_row[evidence.units.positions] = clusters.numbered()
        cluster = by_row[units.positions]
    return units.positions, Harms(harm * weight, (2 * typical + own) / 3, weight, cluster)
