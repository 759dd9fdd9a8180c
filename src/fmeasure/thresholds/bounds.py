"""The confidence bound that a report would give at each of some thresholds.

Each threshold becomes a group of one tally, so the bounds are the report's own, whatever the method.
"""

from dataclasses import replace

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.counts import Counts
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.inference.intervals import intervals
from fmeasure.inference.unseen import as_sampled_in
from fmeasure.kernels.grouping import add_at, distinct
from fmeasure.thresholds.goal import Condition
from fmeasure.thresholds.sweep import Proposals, Sweep

_MOST_CELLS = 1 << 18
_DESIGN = ("cluster", "stratum")

Sums = list[Numbers]
"""Rows and, with weights, their sums and squares, each of shape (thresholds, flagged, parts, positive).

A part is a cluster, a stratum, or a pair of the two.
"""


def bounds_at(
    check: Condition, sweep: Sweep, training_set: int, thresholds: Floats, counts: Counts
) -> Floats:
    """Return a requirement's bound on one training set, at thresholds in descending order.

    `counts` are the sweep's at those thresholds. For plain rows they are all that a bound reads.
    """
    units = check.evidence.units
    if check.evidence.items or units.weighted or not units.keys.keys().isdisjoint(_DESIGN):
        return bounds_of_rows(check, sweep.rows(training_set, check.column), thresholds, thresholds)
    tp, fp, fn, tn = (count[training_set, :, check.column] for count in counts)
    return _bounds(check, [np.column_stack([tn, fn, fp, tp]).astype(np.int64).reshape(-1, 2, 1, 2)], {})


def bounds_of_rows(
    check: Condition, rows: ScoredRows | Proposals, of_negatives: Floats, of_positives: Floats
) -> Floats:
    """Return a requirement's bound where negative and positive rows each have their own thresholds."""
    both = np.stack([of_negatives, of_positives])
    if isinstance(rows, Proposals):
        return np.array([_bound_of_items(check, rows, *pair) for pair in both.T.tolist()])
    names = [name for name in rows.units.keys if name in _DESIGN]
    keys, part = distinct([rows.units.keys[name].codes for name in names] or [0 * rows.units.n])
    parts, keys_of_part = len(keys[0]), dict(zip(names, keys, strict=False))
    size = max(1, _MOST_CELLS // (4 * parts))
    batches = (both[:, start : start + size] for start in range(0, both.shape[1], size))
    return np.concatenate(
        [_bounds(check, _sums_of_rows(rows, part, parts, own), keys_of_part) for own in batches]
    )


def _bound_of_items(check: Condition, proposals: Proposals, of_others: float, of_real: float) -> float:
    """Items share their units, so each threshold takes a tally and an interval of its own."""
    items = proposals.items
    decided = proposals.decided(np.where(items.real, items.reach(of_real), items.reach(of_others)))
    both = intervals(check.bound.statistic, replace(decided, settings=check.evidence.settings).whole())
    return float((both.low if check.requirement.bound == "low" else both.high)[0, check.bound.column])


def _sums_of_rows(rows: ScoredRows, part: Ints, parts: int, thresholds: Floats) -> Sums:
    units, shape = rows.units, (thresholds.shape[1] + 1, parts, 2)
    positives, first_flagged = rows.positives(0), np.empty(len(units), np.int64)
    for own, at in zip((~positives, positives), thresholds, strict=True):
        first_flagged[own] = len(at) - at[::-1].searchsorted(rows.scores[own, 0], side="right")
    place = (first_flagged * parts + part) * 2 + positives
    found = []
    for values in (
        (units.n * (units.weight > 0), units.weight, units.square) if units.weighted else (units.n,)
    ):
        sums = add_at(place, values, int(np.prod(shape))).reshape(shape)
        found.append(np.stack([sums[:0:-1].cumsum(axis=0)[::-1], sums[:-1].cumsum(axis=0)], axis=1))
    return found


def _bounds(check: Condition, sums: Sums, keys_of_part: dict[str, Ints]) -> Floats:
    evidence, found = check.evidence, sums[0].nonzero()
    threshold, flagged, part, positive = found
    n, *weights = (values[found] for values in sums)
    weight, square = weights or (n, n)
    keys = {"group": Coded(threshold, range(len(sums[0])))}
    for name, codes in keys_of_part.items():
        # Each threshold has the whole sample to itself, so it shares no cluster or stratum with another.
        keys[name] = Coded(threshold * (int(evidence.units.keys[name].codes.max()) + 1) + codes[part])
    units, index = Units(n, weight, square).with_keys(keys), evidence.positive or 0
    sides = np.array([1 - index if len(evidence.classes) > 1 else NONE, index])
    tally = Tally.of_pairs(units, evidence.classes, np.arange(len(n)), sides[positive], sides[flagged])
    whole = evidence.keep("whole", evidence.whole)
    regrouped = as_sampled_in(whole, replace(evidence, tally=tally, scored=None), len(sums[0]))
    both = intervals(check.bound.statistic, regrouped)
    return (both.low if check.requirement.bound == "low" else both.high)[:, check.bound.column]
