"""The exact best threshold, without working out the measure at every one.

A cut says how many of the distinct scores are flagged. Within a run of cuts, tp and fp lie between their
values at the two ends, which limits how good any cut in the run can be. Runs that cannot match the best cut
seen so far are dropped, and the rest are split until single cuts remain.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Array, Bools, Floats, Ints
from fmeasure.measures.measure import Measure
from fmeasure.thresholds.bounds import bounds_at
from fmeasure.thresholds.goal import Condition, Goal, Objective
from fmeasure.thresholds.scale import as_thresholds, search_rows
from fmeasure.thresholds.sweep import Flagged, Sweep

ROUNDING = 1e-12
"""Values this close are equally good: shares by their difference, and amounts by their ratio."""

_FIRST_CELLS = 4096
"""Up to this many cuts, times fits and columns, trying each is faster than ruling some out."""
_FAN = 16
_CACHED_CELLS = 1 << 15
_FIRST_BOUNDS = 256
_DEAR_FAN = 4
_MANY_CLUSTERS = 1000


class Choice(NamedTuple):
    """For each fit, a row of thresholds on the search's scale, and whether they meet the requirements.

    A row has one threshold for all columns, or one for each.
    """

    thresholds: Floats
    met: Bools


def best_threshold(evidence: Evidence, measure: str | Measure) -> tuple[float, float]:
    """The highest threshold at which a measure is best, and its value there, for scores of two classes."""
    rows, goal = search_rows(evidence), Goal.of(Measure.parse(measure), (), evidence)
    sweep = Sweep.of(rows, evidence)
    found = search(sweep, goal).thresholds[0]
    value = goal.objective.of(sweep.outcome(sweep.at(found)))
    return as_thresholds(found, rows, evidence).item(), float(value.item())


def search(sweep: Sweep, goal: Goal) -> Choice:
    """Of the thresholds that meet the requirements, or else come nearest, the highest of the best."""
    screened = [check for check in goal.checks if _worth_screening(check)]
    last, width, fan = len(sweep.scores), 1, _DEAR_FAN if screened else _FAN
    while last // width > max(fan, _FIRST_CELLS // sweep.totals[0].size):
        width *= fan
    cuts = np.arange(0, last + 1, width)
    alive = np.ones((len(sweep.weight), len(cuts)), bool)
    while width > 1:
        ends = np.minimum(cuts + width - 1, last)
        hoped, known = _best_within(sweep, goal, cuts, ends), _judged(sweep, goal, cuts, alive)
        alive &= ~_hopeless(hoped, known, cuts, goal)
        for check in screened:
            hoped[0] = np.maximum(hoped[0], _least_bound_gaps(sweep, check, cuts, ends, alive))
            # A run's first cut is known to be as good as it is, whatever the screening says.
            hoped[0] = np.minimum(hoped[0], known[0])
            alive &= ~_hopeless(hoped, known, cuts, goal)
        kept, width = alive.any(axis=0), width // fan
        cuts = (cuts[kept, None] + width * np.arange(fan)).ravel()
        cuts, alive = cuts[cuts <= last], alive[:, kept].repeat(fan, axis=1)[:, cuts <= last]
    gap, merit = _judged(sweep, goal, cuts, alive)
    least = gap.min(axis=1, keepdims=True)
    best = merit.max(axis=1, where=gap == least, initial=-np.inf, keepdims=True)
    chosen = ((gap == least) & (merit >= _as_good(best, goal))).argmax(axis=1)
    return Choice(sweep.thresholds(cuts[chosen, None]).astype(np.float64), least[:, 0] == 0)


def _as_good(merit: Floats, goal: Goal) -> Floats:
    return merit - ROUNDING * (np.abs(merit) if goal.objective.amount else np.maximum(np.abs(merit), 1))


def _hopeless(hoped: Array, known: Array, cuts: Ints, goal: Goal) -> Bools:
    """Which cuts cannot be chosen, even with the gap and merit hoped for. Both have a row for each fit."""
    least = known[0].min(axis=-1, keepdims=True)
    merit = np.where(known[0] == least, known[1], -np.inf)
    best = merit.max(axis=-1, keepdims=True)
    first = cuts[((known[0] == least) & (merit == best)).argmax(axis=-1, keepdims=True)]
    outdone = (hoped[1] < _as_good(best, goal)) | ((hoped[1] <= best) & (cuts > first))
    found: Bools = (hoped[0] > least) | ((hoped[0] == least) & outdone)
    return found


def _judged(sweep: Sweep, goal: Goal, cuts: Ints, alive: Bools) -> Array:
    """How far each cut is from the requirements, and its merit, as an array of shape (2, fits, cuts)."""

    def judge(part: slice) -> Array:
        outcome = sweep.outcome(sweep.at(sweep.thresholds(cuts[part])))
        values = goal.objective.of(outcome)
        found = np.zeros((2, *values.shape))
        np.fmax(values if goal.objective.higher_is_better else -values, -np.inf, out=found[1])
        for check in goal.checks:
            if check.limited_by_value:
                found[0] += check.gap(check.reading.of(outcome) * goal.scale(check.reading, sweep))
        return found

    judged = _in_blocks(judge, len(cuts), sweep)
    if any(check.on_bound for check in goal.checks):
        for fit, own in enumerate(alive):
            judged[0, fit, own] = _gaps_with_bounds(sweep, goal, fit, cuts[own], judged[:, fit, own])
        judged[0, ~alive] = np.inf
    return judged


def _gaps_with_bounds(sweep: Sweep, goal: Goal, fit: int, cuts: Ints, hoped: Array) -> Floats:
    """Bounds are dear, so the likeliest cuts go first, and those that they rule out keep an infinite gap."""
    known = np.stack([np.full(len(cuts), np.inf), hoped[1]])
    clustered = goal.checks[0].evidence.units.cluster is not None
    waiting, size = np.lexsort((-hoped[1], hoped[0])), _DEAR_FAN if clustered else _FIRST_BOUNDS
    while len(waiting):
        now, waiting = np.sort(waiting[:size]), waiting[size:]
        thresholds = sweep.thresholds(cuts[now])
        outcome, gap = sweep.outcome(sweep.at(thresholds)), np.zeros(len(now))
        for check in goal.checks:
            values = check.reading.of(outcome).astype(np.float64)
            if check.on_bound:
                values[fit] = bounds_at(check, sweep, fit, thresholds)
            gap += check.gap(values * goal.scale(check.reading, sweep))[fit]
        known[0, now] = gap
        waiting, size = waiting[~_hopeless(hoped, known, cuts, goal)[waiting]], 2 * size
    gaps: Floats = known[0]
    return gaps


def _worth_screening(check: Condition) -> bool:
    """Whether each bound takes a pass over so many clusters that runs must be ruled out by theirs.

    That takes it that one more hit, or one false alarm fewer, does not worsen a bound: unsafe where one
    cluster can move it. Either way, the cut that is chosen has had its own bound worked out.
    """
    cluster, reading = check.evidence.units.cluster, check.reading
    wants_better = reading.higher_is_better == (">" in check.requirement.operator)
    many = cluster is not None and len(cluster.values or ()) >= _MANY_CLUSTERS
    return many and check.on_bound and check.limited_by_value and wants_better and not reading.amount


def _least_bound_gaps(sweep: Sweep, check: Condition, starts: Ints, ends: Ints, alive: Bools) -> Floats:
    """The gap of the bound with all of each run's positives flagged and none of its negatives."""
    gaps = np.zeros(alive.shape)
    for fit, own in enumerate(alive):
        bounds = bounds_at(check, sweep, fit, sweep.thresholds(starts[own]), sweep.thresholds(ends[own]))
        gaps[fit, own] = np.where(np.isnan(bounds), 0, check.gap(bounds))
    return gaps


def _best_within(sweep: Sweep, goal: Goal, starts: Ints, ends: Ints) -> Array:
    """The least gap and the greatest merit that any cut in each run could have."""

    def limits(part: slice) -> Array:
        corners = _corners(sweep, starts[part], ends[part])
        low, high = _range(goal.objective, corners)
        found = np.zeros((2, *low.shape))
        found[1] = high if goal.objective.higher_is_better else -low
        for check in goal.checks:
            if check.limited_by_value:
                scale = goal.scale(check.reading, sweep)
                found[0] += check.least_gap(*(limit * scale for limit in _range(check.reading, corners)))
        return found

    return _in_blocks(limits, len(starts), sweep)


def _corners(sweep: Sweep, starts: Ints, ends: Ints) -> Flagged:
    """Each run's two ends, and the best and the worst of both, along a new first axis."""
    first, last = sweep.at(sweep.thresholds(starts)), sweep.at(sweep.thresholds(ends))
    corners = np.stack([first, last, first, last], axis=1)
    corners[::2, 2], corners[::2, 3] = last[::2], first[::2]
    return sweep.outcome(corners)


def _range(reading: Objective, corners: Flagged) -> tuple[Floats, Floats]:
    """The least and the greatest value in each run. An undefined corner rules nothing out."""
    values = reading.of(corners) * (1.0 if reading.cornered else np.nan)
    return np.fmax(values.min(axis=0), -np.inf), np.fmin(values.max(axis=0), np.inf)


def _in_blocks(work: Callable[[slice], Array], size: int, sweep: Sweep) -> Array:
    block = max(_FAN**2, _CACHED_CELLS // sweep.totals[0].size)
    parts = [work(slice(start, start + block)) for start in range(0, size, block)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
