"""The confidence bound that a report would give at each of some thresholds.

Each threshold becomes a group of one tally, so the bounds are the report's own, whatever the method.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.inference.intervals import intervals
from fmeasure.inference.unseen import as_sampled_in
from fmeasure.kernels.grouping import add_at, distinct
from fmeasure.thresholds.goal import Condition
from fmeasure.thresholds.item_sweep import ItemSweep, Proposals
from fmeasure.thresholds.sweep import Sweep

_MOST_CELLS = 1 << 18

Sums = list[Numbers]
"""Rows and, with weights, their sums and squares, each of shape (thresholds, flagged, parts, positive).

A part is a cluster, a stratum, or a pair of the two.
"""


def bounds_at(
    check: Condition, sweep: Sweep, fit: int, thresholds: Floats, of_positives: Floats | None = None
) -> Floats:
    """The bound that a requirement is about, on the rows of one fit, at thresholds in descending order.

    Positive rows may be given thresholds of their own.
    """
    both = np.stack([thresholds, thresholds if of_positives is None else of_positives])
    if isinstance(sweep, ItemSweep):
        proposals = sweep.training(fit)
        return np.array([_bound_of_items(check, proposals, *pair) for pair in both.T.tolist()])
    return np.concatenate([_bounds(check, *found) for found in _sums(check, sweep, fit, both)])


def _bound_of_items(check: Condition, proposals: Proposals, of_others: float, of_real: float) -> float:
    """Items share their units, so each threshold takes a tally and an interval of its own."""
    items = proposals.items
    decided = proposals.decided(np.where(items.real, items.reach(of_real), items.reach(of_others)))
    both = intervals(check.bound.statistic, decided.whole())
    return float((both.low if check.requirement.bound == "low" else both.high)[0, check.bound.column])


def _sums(
    check: Condition, sweep: Sweep, fit: int, thresholds: Floats
) -> Iterator[tuple[Sums, dict[str, Ints]]]:
    """The sums for some thresholds at a time, with the cluster and the stratum of each part."""
    units, sweep = check.evidence.units, sweep.column(check.column)
    names = [name for name in units.keys if name in ("cluster", "stratum")]
    if not (names or units.weighted):
        no, yes = (sweep.outcome(sweep.at(own)).counts for own in thresholds)
        cells = np.hstack([count[fit] for count in (no.tn, yes.fn, no.fp, yes.tp)])
        yield [cells.astype(np.int64).reshape(-1, 2, 1, 2)], {}
        return
    rows = sweep.rows(fit)
    keys, part = distinct([rows.units.keys[name].codes for name in names] or [0 * rows.units.n])
    size = max(1, _MOST_CELLS // (4 * len(keys[0])))
    for start in range(0, thresholds.shape[1], size):
        sums = _sums_of_rows(rows, part, len(keys[0]), thresholds[:, start : start + size])
        yield sums, dict(zip(names, keys, strict=False))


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
