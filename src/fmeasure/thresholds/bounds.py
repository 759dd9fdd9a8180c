"""The confidence bound that a report would give at each of some thresholds.

Each threshold becomes a group of one tally, so the bounds are the report's own, whatever the method.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import Tally
from fmeasure.core.types import Floats, Numbers
from fmeasure.core.units import Units
from fmeasure.inference.intervals import intervals
from fmeasure.kernels.grouping import add_at
from fmeasure.thresholds.goal import Condition
from fmeasure.thresholds.sweep import Sweep

_MOST_CELLS = 1 << 18

Cells = list[Numbers]
"""Rows and, with weights, their sums and squares, each of shape (thresholds, flagged, clusters, positive)."""


def bounds_at(
    check: Condition, sweep: Sweep, fit: int, thresholds: Floats, of_positives: Floats | None = None
) -> Floats:
    """The bound that a requirement is about, on the rows of one fit, at thresholds in descending order.

    Positive rows may be given thresholds of their own.
    """
    both = np.stack([thresholds, thresholds if of_positives is None else of_positives])
    return np.concatenate([_bounds(check, cells) for cells in _cells(check, sweep, fit, both)])


def _cells(check: Condition, sweep: Sweep, fit: int, thresholds: Floats) -> Iterator[Cells]:
    units, sweep = check.evidence.units, sweep.column(check.column)
    if units.cluster is None and not units.weighted:
        no, yes = (sweep.outcome(sweep.at(own)).counts for own in thresholds)
        cells = np.hstack([count[fit] for count in (no.tn, yes.fn, no.fp, yes.tp)])
        yield [cells.astype(np.int64).reshape(-1, 2, 1, 2)]
        return
    rows, clusters = sweep.rows(fit), 1 if units.cluster is None else len(units.cluster.values or ())
    size = max(1, _MOST_CELLS // (4 * clusters))
    for start in range(0, thresholds.shape[1], size):
        yield _row_cells(rows, clusters, thresholds[:, start : start + size])


def _row_cells(rows: ScoredRows, clusters: int, thresholds: Floats) -> Cells:
    units, shape = rows.units, (thresholds.shape[1] + 1, clusters, 2)
    positives, first_flagged = rows.positives(0), np.empty(len(units), np.int64)
    for own, at in zip((~positives, positives), thresholds, strict=True):
        first_flagged[own] = len(at) - at[::-1].searchsorted(rows.scores[own, 0], side="right")
    cluster = 0 if units.cluster is None else units.cluster.codes
    place = (first_flagged * clusters + cluster) * 2 + positives
    cells = []
    for values in (units.n, units.weight, units.square) if units.weighted else (units.n,):
        sums = add_at(place, values, int(np.prod(shape))).reshape(shape)
        cells.append(np.stack([sums[:0:-1].cumsum(axis=0)[::-1], sums[:-1].cumsum(axis=0)], axis=1))
    return cells


def _bounds(check: Condition, cells: Cells) -> Floats:
    evidence, found = check.evidence, cells[0].nonzero()
    threshold, flagged, cluster, positive = found
    n, *weights = (values[found] for values in cells)
    weight, square = weights or (n, n)
    clusters = None if evidence.units.cluster is None else Coded(cluster, evidence.units.cluster.values)
    units = Units(n, weight, square, Coded(threshold, range(len(cells[0]))), clusters)
    assert evidence.positive is not None
    sides = np.array([1 - evidence.positive if len(evidence.classes) > 1 else -1, evidence.positive])
    tally = Tally.of_pairs(units, evidence.classes, np.arange(len(n)), sides[positive], sides[flagged])
    both = intervals(check.bound.statistic, replace(evidence, tally=tally, scored=None))
    return (both.low if check.requirement.bound == "low" else both.high)[:, check.bound.column]
