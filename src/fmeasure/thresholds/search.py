"""The exact best threshold, found by branch and bound.

A *cut* k flags the k highest distinct scores. Each cut has a *rating* of two numbers: its shortfall, which
is 0 if it meets all requirements, and its merit, which is the objective signed so that more is better. The
best cut has the least shortfall, then the most merit, and then the highest threshold.

Within a run of consecutive cuts, tp and fp lie between their values at the run's two ends. That gives a
*ceiling*: a rating that no cut in the run can beat. Runs whose ceiling is worse than the best cut seen so far
are dropped, and the others are split, until only single cuts remain.

Ratings and ceilings are arrays of shape (2, training sets, cuts), with the shortfall first.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Array, Bools, Floats, Ints
from fmeasure.measures.measure import Measure
from fmeasure.thresholds.bounds import bounds_at, bounds_of_rows
from fmeasure.thresholds.goal import Condition, Goal, Objective
from fmeasure.thresholds.ranking import Ranking
from fmeasure.thresholds.scales import as_thresholds
from fmeasure.thresholds.sweep import Outcome, Sweep

ROUNDING = 1e-12
"""Values this close are equally good: shares by their difference, and amounts by their ratio."""

_SHORTFALL, _MERIT = 0, 1

_FIRST_CELLS = 4096
"""Up to this many cuts, times training sets and columns, rating each is faster than ruling some out."""
_BRANCHES = 16
"""How many shorter runs each run is split into."""
_SLOW_BRANCHES = 4
"""The same where every run costs a confidence bound over clusters."""
_CACHED_CELLS = 1 << 15
"""Cuts are rated in blocks of about this many counts, which fit in the processor's cache."""
_MOST_CELLS = 1 << 21
"""With many columns, looking up counts takes a pass over the scores, so this many are had at once."""
_FIRST_BOUNDS = 256
"""How many cuts get their confidence bounds in the first batch. Each later batch is twice the last."""
_MANY_CLUSTERS = 1000


class Choice(NamedTuple):
    """What a search chose on each training set.

    Attributes:
        thresholds: A row for each training set, on the search scale: one for all columns, or one for each.
        met: Whether each row meets the requirements.
    """

    thresholds: Floats
    met: Bools


def best_threshold(evidence: Evidence, measure: str | Measure) -> tuple[float, float]:
    """Return the highest threshold at which a measure is best, and its value there, for two classes."""
    ranking, goal = Ranking(evidence), Goal.of(Measure.parse(measure), (), evidence)
    sweep = ranking.sweep(None)
    chosen = search(sweep, goal).thresholds[0]
    value = goal.objective.of(sweep.outcome(sweep.at(chosen)))
    return as_thresholds(chosen, evidence).item(), float(value.item())


def search(sweep: Sweep, goal: Goal) -> Choice:
    """Return the best threshold that meets the requirements, or else the one that comes nearest."""
    cuts, in_play = promising_cuts(sweep, goal)
    by_values = _in_blocks(lambda sums: goal.rating(sweep.outcome(sums), sweep.weight), sweep, cuts)
    shortfall, merit = _with_bounds(sweep, goal, cuts, by_values, in_play)
    least = shortfall.min(axis=1, keepdims=True)
    chosen = first_best(np.where(shortfall == least, merit, np.nan), goal)
    return Choice(sweep.thresholds(cuts[chosen, None]).astype(np.float64), least[:, 0] == 0)


def first_best(merit: Floats, goal: Goal) -> Ints:
    """Return the first place on the last axis whose merit is the best but for rounding. NaN is left out."""
    return np.asarray(
        (merit >= _least_tie(np.fmax.reduce(merit, axis=-1, keepdims=True), goal)).argmax(axis=-1)
    )


def promising_cuts(sweep: Sweep, goal: Goal) -> tuple[Ints, Bools]:
    """Return the cuts that no ceiling rules out, and for which training sets each is still in play.

    A cut that is ruled out takes with it every threshold from its own down to that of the next cut.
    """
    screened = [condition for condition in goal.conditions if _worth_screening(condition)]
    last, run_length, branches = len(sweep.scores), 1, _SLOW_BRANCHES if screened else _BRANCHES
    while last // run_length > max(branches, _FIRST_CELLS // sweep.totals[0].size):
        run_length *= branches
    cuts = np.arange(0, last + 1, run_length)  # The first cut of each run.
    in_play = np.ones((len(sweep.weight), len(cuts)), bool)

    def rate_runs(first: Array, end: Array) -> Array:
        return np.stack([_ceilings(sweep, goal, first, end), goal.rating(sweep.outcome(first), sweep.weight)])

    while run_length > 1:
        ends = np.minimum(cuts + run_length, last)
        ceiling, by_values = _in_blocks(rate_runs, sweep, cuts, ends)
        rating = _with_bounds(sweep, goal, cuts, by_values, in_play)
        in_play &= ~_ruled_out(ceiling, rating, cuts, goal)
        for condition in screened:
            least = _least_bound_shortfalls(sweep, condition, cuts, ends, in_play)
            # A run is at least as good as its first cut, whatever the screening says.
            ceiling[_SHORTFALL] = np.minimum(np.maximum(ceiling[_SHORTFALL], least), rating[_SHORTFALL])
            in_play &= ~_ruled_out(ceiling, rating, cuts, goal)
        kept, run_length = in_play.any(axis=0), run_length // branches
        cuts = (cuts[kept, None] + run_length * np.arange(branches)).ravel()
        cuts, in_play = cuts[cuts <= last], in_play[:, kept].repeat(branches, axis=1)[:, cuts <= last]
    return cuts, in_play


def _least_tie(merit: Floats, goal: Goal) -> Floats:
    """Return the least merit that still counts as equal to the given one."""
    return merit - ROUNDING * (np.abs(merit) if goal.objective.is_amount else np.maximum(np.abs(merit), 1))


def _ruled_out(ceiling: Array, rating: Array, cuts: Ints, goal: Goal) -> Bools:
    """Return which cuts could not be chosen even at their ceiling, given the ratings known so far."""
    least = rating[_SHORTFALL].min(axis=-1, keepdims=True)
    nearest = rating[_SHORTFALL] == least
    merit = np.where(nearest, rating[_MERIT], -np.inf)
    best = merit.max(axis=-1, keepdims=True)
    best_cut = cuts[(nearest & (merit == best)).argmax(axis=-1, keepdims=True)]
    beaten = (ceiling[_MERIT] < _least_tie(best, goal)) | ((ceiling[_MERIT] <= best) & (cuts > best_cut))
    ruled_out: Bools = (ceiling[_SHORTFALL] > least) | ((ceiling[_SHORTFALL] == least) & beaten)
    return ruled_out


def _with_bounds(sweep: Sweep, goal: Goal, cuts: Ints, rating: Array, in_play: Bools) -> Array:
    """Bring confidence bounds into the ratings. They are worked out only for the cuts still in play."""
    if any(condition.on_bound for condition in goal.conditions):
        for training_set, live in enumerate(in_play):
            rating[_SHORTFALL, training_set, live] = _shortfalls_with_bounds(
                sweep, goal, training_set, cuts[live], rating[:, training_set, live]
            )
        rating[_SHORTFALL, ~in_play] = np.inf
    return rating


def _shortfalls_with_bounds(
    sweep: Sweep, goal: Goal, training_set: int, cuts: Ints, ceiling: Array
) -> Floats:
    """Return the shortfall of each cut on one training set, with the confidence bounds taken into account.

    Bounds are slow, so the most promising cuts go first. Those that they rule out keep an infinite shortfall.
    """
    rating = np.stack([np.full(len(cuts), np.inf), ceiling[_MERIT]])
    evidence = goal.conditions[0].evidence
    clustered = evidence.units.cluster is not None or evidence.items is not None
    waiting = np.lexsort((-ceiling[_MERIT], ceiling[_SHORTFALL]))
    size = _SLOW_BRANCHES if clustered else _FIRST_BOUNDS
    while len(waiting):
        batch, waiting = np.sort(waiting[:size]), waiting[size:]
        thresholds = sweep.thresholds(cuts[batch])
        outcome, shortfall = sweep.outcome(sweep.at(thresholds)), np.zeros(len(batch))
        for condition in goal.conditions:
            values = condition.objective.of(outcome).astype(np.float64)
            if condition.on_bound:
                values[training_set] = bounds_at(condition, sweep, training_set, thresholds, outcome.counts)
            shortfall += condition.shortfall(values * goal.scale(condition, sweep.weight))[training_set]
        rating[_SHORTFALL, batch] = shortfall
        waiting, size = waiting[~_ruled_out(ceiling, rating, cuts, goal)[waiting]], 2 * size
    shortfalls: Floats = rating[_SHORTFALL]
    return shortfalls


def _worth_screening(condition: Condition) -> bool:
    """Whether a bound takes a pass over so many clusters or items that one must rule out a whole run.

    Screening assumes that one more hit, or one false alarm fewer, does not worsen a bound. That is untrue of
    `alert_rate`, and unsafe with few clusters, where a single one can move the bound. Either way, the cut
    that is finally chosen has had its own bound worked out.
    """
    cluster, requirement = condition.evidence.units.cluster, condition.requirement
    many = cluster is not None and len(cluster.values or ()) >= _MANY_CLUSTERS
    many = many or condition.evidence.items is not None
    rewards_hits = not condition.objective.is_amount and requirement.measure.name != "alert_rate"
    limits_bad_side = condition.objective.higher_is_better == (">" in requirement.operator)
    return many and condition.on_bound and condition.limited_by_value and limits_bad_side and rewards_hits


def _least_bound_shortfalls(
    sweep: Sweep, condition: Condition, starts: Ints, ends: Ints, in_play: Bools
) -> Floats:
    """Return the shortfall of the bound if all of each run's positives were flagged, and no negatives."""
    shortfalls = np.zeros(in_play.shape)
    for training_set, live in enumerate(in_play):
        of_negatives, of_positives = sweep.thresholds(starts[live]), sweep.thresholds(ends[live])
        bounds = bounds_of_rows(
            condition, sweep.rows(training_set, condition.column), of_negatives, of_positives
        )
        shortfalls[training_set, live] = np.where(np.isnan(bounds), 0, condition.shortfall(bounds))
    return shortfalls


def _ceilings(sweep: Sweep, goal: Goal, first: Array, last: Array) -> Array:
    """Return the least shortfall and the greatest merit within each run, given the sums at its two ends."""
    corners = _corners(sweep, first, last)
    low, high = _value_range(goal.objective, corners)
    ceiling = np.zeros((2, *low.shape))
    ceiling[_MERIT] = high if goal.objective.higher_is_better else -low
    for condition in goal.conditions:
        if condition.limited_by_value:
            scale = goal.scale(condition, sweep.weight)
            low, high = _value_range(condition.objective, corners)
            ceiling[_SHORTFALL] += condition.least_shortfall(low * scale, high * scale)
    return ceiling


def _corners(sweep: Sweep, first: Array, last: Array) -> Outcome:
    """Return the four corners of the box that holds each run's (tp, fp), along a new first axis.

    They are the run's two ends, the most tp with the fewest fp, and the fewest tp with the most fp.
    """
    corners = np.stack([first, last, first, last], axis=1)
    corners[::2, 2], corners[::2, 3] = last[::2], first[::2]
    return sweep.outcome(corners)


def _value_range(objective: Objective, corners: Outcome) -> tuple[Floats, Floats]:
    """Return the least and the greatest value in each run. An undefined corner rules nothing out."""
    values = objective.of(corners) * (1.0 if objective.extreme_at_corners else np.nan)
    return np.fmax(values.min(axis=0), -np.inf), np.fmin(values.max(axis=0), np.inf)


def _in_blocks(work: Callable[..., Array], sweep: Sweep, *cuts: Ints) -> Array:
    """Apply some work to the sums at one or more equally long lists of cuts, a block of cuts at a time."""
    width, parts = sweep.totals[0].size, []
    block = max(_CACHED_CELLS // width, 1)
    batch = max(_MOST_CELLS // width // len(cuts), block)
    for start in range(0, len(cuts[0]), batch):
        sums = sweep.at(sweep.thresholds(np.concatenate([own[start : start + batch] for own in cuts])))
        each = sums.reshape(*sums.shape[:2], len(cuts), -1, sums.shape[-1]).transpose(2, 0, 1, 3, 4)
        parts += [work(*each[..., at : at + block, :]) for at in range(0, each.shape[3], block)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
