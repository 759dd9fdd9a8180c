"""Many score columns, each sorted once for every search and fold: labels, classes of items, or segments.

Running sums for each column, fold and score would take many times the room of the scores. So none are kept.
They are added up for the thresholds that are asked for, in one pass over a block of columns at a time.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.score_tally import row_weights
from fmeasure.core.scored import ScoredRows
from fmeasure.core.scored_items import NEVER
from fmeasure.core.types import Array, Bools, Floats, Ints, Numbers
from fmeasure.kernels.grouping import add_at, in_runs
from fmeasure.kernels.sorting import descending, running_within
from fmeasure.measures.costs import prices_of
from fmeasure.thresholds.folds import Folds
from fmeasure.thresholds.sweep import (
    Proposals,
    Sweep,
    cost_channels,
    distinct_scores,
    outside_each,
    reaching,
)

_BLOCK_CELLS = 1 << 16


class Table(NamedTuple):
    """A block of columns, their thresholds with shape (thresholds, columns), and the running sums at those.

    A column with fewer thresholds than the others repeats its last.
    """

    columns: slice
    thresholds: Floats
    sums: Array


class Cells(NamedTuple):
    """Cells by column and then by falling score. Column c is those from `starts[c]` to `starts[c + 1]`."""

    starts: Ints
    score: Floats
    real: Bools
    row: Ints

    @staticmethod
    def of_matrix(truth: Bools, scores: Floats) -> "Cells":
        rows, width = scores.shape
        score, real, row = (
            np.empty((width, rows), own) for own in (scores.dtype, bool, np.min_scalar_type(rows))
        )
        size = max(_BLOCK_CELLS // rows, 16)  # Fewer columns would use little of each line of the cache.
        for first in range(0, width, size):
            block = slice(first, first + size)
            copies = (np.array(matrix[:, block].copy().T, order="C") for matrix in (scores, truth))
            for column, (own, true) in enumerate(zip(*copies, strict=True), first):
                score[column], order = descending(own)
                real[column], row[column] = true.take(order), order
        return Cells(np.arange(width + 1) * rows, score.ravel(), real.ravel(), row.ravel())

    @staticmethod
    def of_rows(column: Ints, width: int, real: Bools, scores: Floats) -> "Cells":
        """Sort rows that each lie in one column."""
        ordered, row = descending(scores)
        by_column = in_runs(column.take(row), width)
        starts, row = np.append(0, np.bincount(column, minlength=width).cumsum()), row.take(by_column)
        return Cells(starts, ordered.take(by_column).astype(scores.dtype, copy=False), real.take(row), row)


@dataclass(frozen=True, eq=False)
class Columns:
    """Sorted cells, on one or more training sets.

    Attributes:
        cells: The cells. The next three attributes have an entry for each of the rows that they name.
        weight: The weights, unless all are 1.
        prices: All prices, if some differ by row.
        fold: The folds, if there is a training set outside each of `sets` folds.
        rows: As in a `Sweep`.
        unit_weight: As in a `Sweep`. Among such items, the score NEVER is no threshold.
    """

    cells: Cells
    rows: Callable[[int, int], ScoredRows | Proposals]
    weight: Numbers | None
    prices: Mapping[str, float | Floats] = field(default_factory=dict)
    fold: Ints | None = None
    sets: int = 1
    unit_weight: Numbers | None = None

    def __len__(self) -> int:
        return len(self.cells.starts) - 1

    def only(self, column: int) -> "Columns":
        cells = self.cells._replace(starts=self.cells.starts[column : column + 2])
        return replace(self, cells=cells, rows=lambda training_set, _: self.rows(training_set, column))

    def take(self, chosen: Bools) -> "Columns":
        """Return a copy of some columns, for their sums alone."""
        if chosen.all():
            return self
        starts, score, real, row = self.cells
        kept, starts = chosen.repeat(np.diff(starts)), np.append(0, np.diff(starts)[chosen].cumsum())
        return replace(self, cells=Cells(starts, score[kept], real[kept], row[kept]))

    def scores(self, column: int, *, of_positives: bool = False) -> Floats:
        """Return a column's scores in descending order, with their repeats."""
        span = slice(*self.cells.starts[column : column + 2])
        scores = self.cells.score[span][self.cells.real[span]] if of_positives else self.cells.score[span]
        return scores if self.unit_weight is None else scores[scores > NEVER]

    def sweep(self, thresholds: Floats | None = None) -> Sweep:
        """Return a sweep over some thresholds in any order, or else over every score."""
        if thresholds is None:
            thresholds = np.concatenate([self.scores(column) for column in range(len(self))])
        elif self.unit_weight is not None:
            thresholds = thresholds[thresholds > NEVER]
        return Sweep(distinct_scores(np.sort(thresholds))[::-1], self.at, self.rows, self.unit_weight)

    @cached_property
    def totals(self) -> Array:
        """The sums when everything is flagged."""
        starts = self.cells.starts
        each = [self._sums_between(starts[block.start : block.stop + 1]) for block in self._blocks]
        return np.concatenate(each, axis=-1)[:, :, None]

    def at(self, thresholds: Floats) -> Array:
        """Return the running sums at thresholds in any order: a vector for all columns, or one for each."""
        if thresholds.shape == (1,) and thresholds[0] == -np.inf and not self.prices:
            return self.totals
        each = np.broadcast_to(thresholds.reshape(len(thresholds), -1), (len(thresholds), len(self)))
        order = each.argsort(axis=0)[::-1]
        sums = np.empty((*self.totals.shape[:2], *each.shape), self.totals.dtype)
        for table in self.tables(list(np.take_along_axis(each, order, axis=0).T)):
            sums[:, :, order[:, table.columns], np.arange(len(self))[table.columns]] = table.sums
        return sums

    def tables(self, thresholds: Sequence[Floats]) -> Iterator[Table]:
        """Yield the running sums of each column at its own thresholds, which are in descending order."""
        starts, scores = self.cells.starts.tolist(), self.cells.score
        for block in self._blocks:
            longest = max(map(len, thresholds[block]))
            padded = np.empty((block.stop - block.start, longest))
            ends = np.empty((len(padded), longest + 1), np.int64)
            for place, own in enumerate(thresholds[block]):
                start, stop = starts[block.start + place : block.start + place + 2]
                padded[place, : len(own)], padded[place, len(own) :] = own, own[-1]
                ends[place, :-1], ends[place, -1] = start + reaching(scores[start:stop], padded[place]), stop
            steps = self._sums_between(np.append(starts[block.start], ends))
            steps = steps.reshape(*steps.shape[:2], *ends.shape).swapaxes(2, 3)
            yield Table(block, padded.T, self._accumulated(steps, block))

    def running(self, cells: Ints, column: Ints) -> Iterator[Array]:
        """Yield, for each training set, what flagging some cells in turn adds to their `column`'s sums."""
        real, row = self.cells.real[cells], self.cells.row[cells]
        weight = np.ones(len(row)) if self.weight is None else self.weight.take(row)
        steps = np.array([weight * real, weight * ~real, *self._costs(real, weight, row)])
        steps[2:3] *= -1
        fold = -1 if self.fold is None else self.fold.take(row)
        return (running_within(steps * (fold != left_out), column) for left_out in range(self.sets))

    def _costs(self, real: Bools, weight: Numbers, row: Ints) -> list[Floats]:
        prices = {name: np.take(own, row) if np.ndim(own) else own for name, own in self.prices.items()}
        return cost_channels(real, weight, prices) if prices else []

    def _accumulated(self, steps: Array, block: slice) -> Array:
        sums = steps[:, :, :-1].cumsum(axis=2)
        if sums.dtype.kind == "f":
            # Floats that are added in another order round differently, and must leave no miss where none is.
            below = steps[:, :, :0:-1].cumsum(axis=2)[:, :, ::-1]
            sums = np.where(below > 0, sums, self.totals[..., block])
            sums[2:3] = below[2:3]
        return sums

    def _sums_between(self, edges: Ints) -> Array:
        """Return the sums of the cells from each edge to the next, as (channels, training sets, runs)."""
        span, runs = slice(edges[0], edges[-1]), len(edges) - 1
        real, row, size = self.cells.real[span], self.cells.row[span], self.sets * runs
        place = np.arange(runs).repeat(np.diff(edges))
        if self.fold is not None:
            place += (np.arange(self.sets) * runs).take(self.fold.take(row))
        weight = np.ones(1) if self.weight is None else self.weight.take(row)
        sides = place + size * ~real
        sums = [
            np.bincount(sides, None, 2 * size) if self.weight is None else add_at(sides, weight, 2 * size)
        ]
        sums += [add_at(place, own, size) for own in self._costs(real, weight, row)]
        of_folds = np.concatenate(sums).reshape(-1, self.sets, runs)
        return of_folds if self.fold is None else outside_each(of_folds)

    @cached_property
    def _blocks(self) -> list[slice]:
        """Runs of columns that would have few cells even if all were as long as the longest of them."""
        blocks, first, longest = [], 0, 0
        for column, length in enumerate(np.diff(self.cells.starts).tolist()):
            longest = max(longest, length)
            if column > first and longest * (column + 1 - first) > _BLOCK_CELLS:
                blocks.append(slice(first, column))
                first, longest = column, length
        return [*blocks, slice(first, len(self))] if len(self) else []


def columns_of_rows(
    rows: ScoredRows, evidence: Evidence, sort: Callable[[ScoredRows], Cells]
) -> Callable[[Folds | None], Columns]:
    """Sort rows into columns, and return what gives those outside each fold, or with None all of them."""

    def of(own: ScoredRows) -> Columns:
        prices = prices_of(evidence, own.units) if own.units.prices else {}
        return Columns(sort(own), lambda _, column: one_column(column), row_weights(own.units), prices)

    def one_column(column: int) -> ScoredRows:
        return ScoredRows(rows.units, rows.positives(column)[:, None], rows.scores[:, column, None])

    whole = of(rows)

    def outside(folds: Folds | None) -> Columns:
        if folds is None:
            return whole
        columns, fold = whole, folds.of_kinds
        if fold is None:
            columns = of(ScoredRows.concat([own.of(rows) for own in folds]))
            fold = np.arange(folds.count).repeat([len(own.kinds) for own in folds])
        return replace(
            columns,
            rows=lambda left_out, column: folds.outside(left_out, one_column(column)),
            fold=fold,
            sets=folds.count,
        )

    return outside
