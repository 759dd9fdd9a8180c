"""The counts that any threshold would give: what a search reads of the rows.

*Running sums* have the shape (channels, training sets, thresholds, columns). Channels 0 and 1 are tp and fp.
Where prices differ by row, channel 2 is the cost of the rows that are not flagged, and channel 3 the cost of
those that are. So as the threshold falls, the even channels get better and the odd ones worse. If deferring
has a price for each row, channel 4 is what deferring the flagged rows would cost.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.scored import ScoredRows
from fmeasure.core.scored_items import ScoredItems
from fmeasure.core.types import Array, Bools, Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.kernels.runtime import MIN_THREAD_ROWS
from fmeasure.kernels.sorting import begins_step
from fmeasure.measures.costs import cost

THREAD_CELLS = 2 * MIN_THREAD_ROWS
"""From this many scores on, work is shared among threads."""


def cost_channels(positives: Bools, weight: Numbers, prices: Mapping[str, float | Floats]) -> list[Floats]:
    """Return what each row costs if it is not flagged, and if it is."""
    true, zero = weight * positives, np.zeros(1)
    return [
        cost(Counts(zero, zero, true, zero), prices),
        cost(Counts(true, weight - true, zero, zero), prices),
    ]


def reaching(scores: Floats, thresholds: Floats) -> Ints:
    """Return how many of some scores in descending order reach each threshold."""
    # Thresholds are scores, so the cast is exact. With unequal types NumPy would copy every score.
    return len(scores) - scores[::-1].searchsorted(thresholds.astype(scores.dtype, copy=False))


def distinct_scores(scores: Floats) -> Floats:
    """Return sorted scores without their repeats."""
    return scores[begins_step(scores)]


def outside_each(folds: Array) -> Array:
    """Given sums whose axis 1 is the fold, return for each fold the sums of all the others."""
    if folds.dtype.kind == "i":
        return np.asarray(folds.sum(axis=1, keepdims=True) - folds)
    # Add the folds before and those after. The whole minus one fold would leave rounding errors in the
    # weights, and so make the counts step at a score where the training set has no row.
    others = np.zeros_like(folds)
    folds[:, :-1].cumsum(axis=1, out=others[:, 1:])
    others[:, -2::-1] += folds[:, :0:-1].cumsum(axis=1)
    return others


class Outcome(NamedTuple):
    """Counts of shape (..., training sets, thresholds, columns).

    `cost` is given where the counts do not tell it. `deferred` is the weight of the rows that a person
    settles, which are among the counts as right answers.
    """

    counts: Counts
    cost: Floats | None
    deferred: Numbers | float = 0.0

    @staticmethod
    def of(sums: Array, totals: Array) -> "Outcome":
        """Complete running sums with the false and true negatives, given the sums of all rows."""
        tp, fp = sums[0], sums[1]
        counts = Counts(tp, fp, totals[0] - tp, totals[1] - fp)
        return Outcome(counts, sums[2] + sums[3] if len(sums) > 2 else None)

    @property
    def weight(self) -> Numbers:
        """The weight of all rows."""
        return np.asarray(sum(count[..., 0] for count in self.counts))

    @property
    def errors(self) -> Numbers:
        """The weight of the wrong rows with one label. Of two classes, only the positive one has counts."""
        _, fp, fn, _ = self.counts
        return np.asarray(fn.sum(axis=-1) if fn.shape[-1] > 1 else fn[..., 0] + fp[..., 0])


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
class Sweep:
    """Score columns that share one threshold, on one or more training sets.

    Attributes:
        scores: The thresholds to try, in descending order.
        at: Gives the running sums at any thresholds.
        rows: Gives a training set's rows in one column, or all its items. Only confidence bounds call it.
        unit_weight: For items, the weight of each training set's units, with shape (training sets, 1).
    """

    scores: Floats
    at: Callable[[Floats], Array]
    rows: Callable[[int, int], ScoredRows | Proposals]
    unit_weight: Numbers | None = None

    def only(self, training_set: int) -> "Sweep":
        """Return the sweep of one training set of rows."""
        return Sweep(
            self.scores,
            lambda thresholds: self.at(thresholds)[:, training_set, None],
            lambda _, column: self.rows(training_set, column),
        )

    def thresholds(self, cuts: Ints) -> Floats:
        """Return the threshold of each cut. Cut k flags the k highest of `scores`; cut 0 flags none."""
        if not len(self.scores):
            return np.full(cuts.shape, np.inf)
        return np.where(cuts > 0, self.scores[cuts - 1], np.inf)

    @cached_property
    def totals(self) -> Array:
        """The sums when everything is flagged."""
        return self.at(np.array([-np.inf]))

    @cached_property
    def weight(self) -> Numbers:
        """The weight of each training set, with shape (training sets, 1)."""
        return self.totals[:2, ..., 0].sum(axis=0) if self.unit_weight is None else self.unit_weight

    def outcome(self, sums: Array) -> Outcome:
        return Outcome.of(sums, self.totals)
