"""Rows of two classes in the order of one score, sorted once for every search and fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.scored import ScoredRows
from fmeasure.core.types import Array, Floats, Ints, Numbers
from fmeasure.kernels.runtime import in_threads
from fmeasure.kernels.sorting import descending
from fmeasure.measures.costs import prices_of
from fmeasure.measures.views import class_positives, class_view
from fmeasure.thresholds.folds import Folds, dealt_by_score, fold_sequences
from fmeasure.thresholds.scales import search_rows
from fmeasure.thresholds.sweep import (
    THREAD_CELLS,
    Sweep,
    cost_channels,
    distinct_scores,
    outside_each,
    reaching,
)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The rows of binary evidence, ranked by the positive class's score or else by `rank`."""

    evidence: Evidence
    rank: Floats | None = None
    _sweeps: dict[Folds, Sweep] = field(default_factory=dict, init=False)

    @cached_property
    def rows(self) -> ScoredRows:
        """One column of truth and of scores."""
        if self.rank is None:
            return search_rows(self.evidence)
        positives = class_positives(self.evidence, self.evidence.positive or 0)
        return ScoredRows(self.evidence.scored_rows.units, positives[:, None], self.rank[:, None])

    def sweep(self, folds: Folds | None) -> Sweep:
        """Return the sweep of the rows outside each fold, or with None that of all rows."""
        if folds is None:
            return self._whole
        if folds not in self._sweeps:
            rows = self.rows
            at = self._outside_by_counts(folds) if dealt_by_score(rows.units) else self._outside(folds)
            self._sweeps[folds] = Sweep(self._whole.scores, at, lambda fold, _: folds.outside(fold, rows))
        return self._sweeps[folds]

    def flagged_in_folds(self, folds: Folds, thresholds: Floats) -> Ints:
        """Return the tp and fp of all folds together, each at its own threshold."""
        outside = self.sweep(folds).at(thresholds)[..., 0].diagonal(axis1=1, axis2=2)
        return np.asarray((self._whole.at(thresholds)[:, 0, :, 0] - outside).sum(axis=1))

    @cached_property
    def _whole(self) -> Sweep:
        if self.rank is None and not (self.evidence.settings.logits or self.rows.units.prices):
            # The reports' curves share this sort.
            tally = class_view(self.evidence.positive or 0).tally(self.evidence)
            return _sweep_of(self.rows, tally.scores, tally.scores, [tally.positive, tally.negative])
        return self._sorted(self.rows)

    def _outside(self, folds: Folds) -> Callable[[Floats], Array]:
        many = len(self.rows.units) >= THREAD_CELLS
        each = in_threads(lambda fold: self._sorted(fold.of(self.rows)).at, list(folds), if_so=many)
        return lambda thresholds: outside_each(np.concatenate([at(thresholds) for at in each], axis=1))

    def _outside_by_counts(self, folds: Folds) -> Callable[[Floats], Array]:
        """No row is touched. A threshold flags the first k rows of a class, whose folds are known."""
        whole = self._whole
        sequences = fold_sequences(whole.totals.ravel().tolist(), folds.count, folds.seed)

        def at(thresholds: Floats) -> Array:
            counts = whole.at(thresholds)
            inside = [own.among_first(k) for own, k in zip(sequences, counts[:, 0, :, 0], strict=True)]
            return np.asarray(counts - np.stack(inside)[..., None])

        return at

    def _sorted(self, rows: ScoredRows) -> Sweep:
        units = rows.units
        if not units.prices:
            tally = ScoreTally.of_column(rows, 0)
            return _sweep_of(rows, tally.scores, tally.scores, [tally.positive, tally.negative])
        scores, order = descending(rows.scores[:, 0])
        scores, units = scores.astype(rows.scores.dtype, copy=False), units.with_keys({}).take(order)
        real, weight = rows.positives(0).take(order), units.weight
        channels = [weight * real, weight * ~real]
        channels += cost_channels(real, weight, prices_of(self.evidence, units))
        channels += [weight * units.prices["defer"]] if "defer" in units.prices else []
        return _sweep_of(rows, distinct_scores(scores[weight > 0]), scores, channels)


def _sweep_of(rows: ScoredRows, thresholds: Floats, scores: Floats, channels: Sequence[Numbers]) -> Sweep:
    """Return the sweep of some rows, given what each of their falling scores adds to each channel."""
    sums = np.empty((len(channels), len(scores) + 1), np.result_type(*channels))

    def accumulate(channel: int) -> None:
        # Unflagged rows are summed from the lowest score up. Subtracting from a total instead would leave a
        # rounding error where nothing is missed, and a high price for a miss would make it large.
        way = slice(None, None, -1 if channel == 2 else 1)
        sums[channel, way][0] = 0
        channels[channel][way].cumsum(out=sums[channel, way][1:])

    in_threads(accumulate, range(len(channels)), if_so=len(scores) >= THREAD_CELLS)
    return Sweep(
        thresholds, lambda at: sums.take(reaching(scores, at), axis=1)[:, None, :, None], lambda *_: rows
    )
