"""The counts that any threshold would give to scored items, on all units or on those outside each fold.

A sweep of items has a column for each class, as one of multilabel data does. A true item that was never
proposed has the score NEVER: it counts in the totals, and so is a miss at every threshold, but it is no
candidate.

Some measures are no function of those counts, but a sum over the units: a mean over queries, or a cost whose
prices differ by document. Each item changes its own unit's value when it is flagged, so such a measure gets a
further column, with the rises in the place of hits and the falls in the place of false alarms.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.score_tally import ScoreTally, row_weights
from fmeasure.core.scored import ScoredRows
from fmeasure.core.scored_items import NEVER, ScoredItems
from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import add_at, in_runs, scrambled
from fmeasure.thresholds.folds import leaving_one_out, rows_of_each_fold
from fmeasure.thresholds.sweep import RunningSums, Sweep

UnitValue: TypeAlias = Callable[[Counts, Units], Numbers]
"""What each of some units adds to a sum, given its counts."""


class Proposals(NamedTuple):
    """Some units' scored items, and the evidence of those units, which has no decisions yet."""

    items: ScoredItems
    evidence: Evidence

    def decided(self, flags: Bools) -> Evidence:
        """Return the evidence if only the flagged items are kept. They lead the ranking of their unit."""
        items, rankings = self.items, self.evidence.rankings
        rankings = rankings and rankings.top(np.bincount(items.kind[flags], minlength=len(items.units)))
        return replace(self.evidence, tally=items.tally(flags), rankings=rankings, items=items)

    def of_units(self, kinds: Ints, units: Units) -> "Proposals":
        """Return only some kinds, of which `units` may hold fewer than there are."""
        items, rankings = self.items.take(kinds).with_units(units), self.evidence.rankings
        rankings = rankings and rankings.take(kinds).with_units(units)
        return Proposals(items, replace(self.evidence, tally=None, rankings=rankings, items=items))


@dataclass(frozen=True, eq=False)
class ItemSweep(Sweep):
    """A sweep whose training sets are sets of units.

    Attributes:
        training: Gives the items of a training set. Only confidence bounds call it.
        unit_weight: The weight of each training set's units, with shape (training sets, 1).
    """

    training: Callable[[int], Proposals]
    unit_weight: Numbers

    @staticmethod
    def of_items(whole: Proposals, summed: Sequence[UnitValue]) -> "ItemSweep":
        """Return a sweep whose one training set is all the units."""
        sums, classes = _columns(whole, summed), len(whole.items.classes)
        scores = np.concatenate([column.scores for column in sums[:classes]])
        scores = ScoreTally.of(np.zeros(len(scores), bool), scores).scores
        weight = whole.items.units.weight.sum(keepdims=True)[:, None]
        return ItemSweep(scores, sums, _no_rows, lambda training_set: whole, weight)

    def outside_each(self, folds: Sequence[Proposals], summed: Sequence[UnitValue]) -> "ItemSweep":
        """Return a sweep with a training set for each fold, which holds the units of all the others."""
        by_column = zip(self.sums, *(_columns(fold, summed) for fold in folds), strict=True)
        sums = [RunningSums(whole.scores, leaving_one_out(parts)) for whole, *parts in by_column]
        weights = np.array([fold.items.units.weight.sum() for fold in folds])

        def training(left_out: int) -> Proposals:
            others = [fold.items for number, fold in enumerate(folds) if number != left_out]
            items = ScoredItems.concat(others)
            return Proposals(items, replace(folds[0].evidence, rankings=None, items=items))

        return ItemSweep(self.scores, sums, _no_rows, training, (weights.sum() - weights)[:, None])

    def column(self, column: int) -> "ItemSweep":
        return replace(self, scores=self.sums[column].scores, sums=[self.sums[column]])

    @cached_property
    def weight(self) -> Numbers:
        return self.unit_weight


def _no_rows(training_set: int) -> ScoredRows:
    raise TypeError("Scored items are not rows.")


def _columns(proposals: Proposals, summed: Sequence[UnitValue]) -> list[RunningSums]:
    """Return the running sums of each class, and then those of each sum over the units."""
    items, weight = proposals.items, row_weights(proposals.items.units)
    order = in_runs(items.label + 1, len(items.classes) + 1)
    _, *of_classes = np.split(
        order, np.bincount(items.label + 1, minlength=len(items.classes) + 1).cumsum()[:-1]
    )
    columns = []
    for own in of_classes:
        tally = ScoreTally.of(
            items.real[own], items.score[own], None if weight is None else weight[items.kind[own]]
        )
        columns.append(RunningSums.of_tally(tally)._replace(scores=tally.scores[tally.scores > NEVER]))
    if summed:
        counted = items.entries(np.flatnonzero(np.append(proposals.evidence.included, False)[items.label]))
        columns += _sums_over_units(counted, summed)
    return columns


def _sums_over_units(items: ScoredItems, summed: Sequence[UnitValue]) -> list[RunningSums]:
    units = items.units
    true = np.bincount(items.kind[items.real], minlength=len(units))
    items = items.entries(np.flatnonzero(items.proposed))
    items = items.entries(np.lexsort((-items.score, items.kind)))
    first = np.searchsorted(items.kind, items.kind)

    def counts(flagged: Ints) -> Counts:
        """Return each item's unit's counts once the first `flagged` of all the sorted items are flagged."""
        hits = np.append(0, items.real.cumsum())
        tp = hits[flagged] - hits[first]
        return Counts(tp, flagged - first - tp, true[items.kind] - tp, 0 * tp)

    before, after = counts(np.arange(len(first))), counts(np.arange(len(first)) + 1)
    nothing, of_items = Counts(0 * true, 0 * true, true, 0 * true), units.take(items.kind)
    # What the units add while nothing is flagged enters at an infinite score, which every threshold reaches.
    scores = np.append(np.full(1, np.inf, items.score.dtype), items.score)
    columns = []
    for value in summed:
        start = (value(nothing, units) * units.weight).sum(dtype=np.float64)
        change = np.append(start, (value(after, of_items) - value(before, of_items)) * of_items.weight)
        columns.append(RunningSums.of_tally(ScoreTally.of(change > 0, scores, np.abs(change))))
    return columns


def folds_by_unit(whole: Proposals, folds: int) -> list[Proposals]:
    """Split the units into folds, each with all its items. Units that hold a true item are spread evenly."""
    items = whole.items
    units, has_truth = items.units, np.bincount(items.kind, items.real, len(items.units)) > 0
    # Folds must not depend on the order of the units, so they are dealt by a hash of what each one holds.
    bits = np.add(items.score, 0.0, dtype=np.float64).view(np.uint64)
    hashes = scrambled(scrambled(bits) + (2 * items.label + items.real).astype(np.int64).view(np.uint64))
    content = add_at(items.kind, hashes.view(np.int64), len(units)).astype(np.float64)
    stand_ins = ScoredRows(replace(units, row=np.arange(len(units))), has_truth[:, None], content[:, None])
    parts = rows_of_each_fold(stand_ins, folds, whole.evidence.settings.seed)
    return [whole.of_units(part.units.positions, replace(part.units, row=None)) for part in parts]


def held_out(folds: Sequence[Proposals], thresholds: Floats) -> Observed:
    """Decide each fold by its own row of thresholds, and join them."""
    decided = [fold.decided(fold.items.reach(own)) for fold, own in zip(folds, thresholds, strict=True)]
    return Observed.concat([Observed(own.tally, rankings=own.rankings) for own in decided])
