"""Pairing records one to one, at any depth, so that the most cells match.

A document is a tree: a record holds cells and further records. A true and a predicted cell of one field are
worth 1 if they match. Two records are worth the best one-to-one pairing of what they hold, which is an
assignment problem. So the worth of every possible pair is found from the deepest level up, and the pairs are
then fixed from the documents down. Each level is solved for many documents at once.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.containers import ranges
from fmeasure.core.tally import NONE
from fmeasure.core.types import Bools, Ints
from fmeasure.kernels.grouping import add_at, distinct, scrambled
from fmeasure.tasks.sets.field_column import RecordTree

MAX_PAIRED = 2000
"""The most values of one field in one document that are paired. The work grows with its square."""

_PAIRS_AT_ONCE = 1 << 18


class TooLong(Exception):
    """Its argument is a cell that has more than `MAX_PAIRED` of its field in its document."""


@dataclass(frozen=True, eq=False)
class Cells:
    """One side's cells: the record of `tree` that holds each, its field as a number, and a checksum of both
    its field's name and its value.

    The *nodes* of a side are its records, and then its cells.
    """

    tree: RecordTree
    record: Ints
    field: Ints
    checksum: Ints

    @cached_property
    def parent(self) -> Ints:
        """The record that holds each node."""
        return np.append(self.tree.parent, self.record)

    @cached_property
    def rank(self) -> Ints:
        """An order of the nodes that follows from their contents alone. It decides between equal pairings."""
        tree = self.tree
        sums = add_at(self.record, _mixed(self.checksum), len(tree.parent))
        for depth in range(tree.depth.max(initial=0), 1, -1):
            level = np.flatnonzero(tree.depth == depth)
            sums += add_at(tree.parent[level], _mixed(sums[level]), len(sums))
        order = np.append(sums, self.checksum).argsort()
        rank = np.empty(len(order), np.int64)
        rank[order] = np.arange(len(order))
        return rank


def _mixed(numbers: Ints) -> Ints:
    return scrambled(numbers.astype(np.int64).view(np.uint64)).view(np.int64)


class _Pairs(NamedTuple):
    """Possible pairs of a true and a predicted node, and what each is worth."""

    true: Ints
    pred: Ints
    worth: Ints


class Partners(NamedTuple):
    """For each predicted record and each predicted cell, the true one that it is paired with, or NONE."""

    record: Ints
    cell: Ints


def align(truth: Cells, predicted: Cells, worth: Callable[[Ints, Ints], Ints]) -> Partners:
    """Find the pairing of greatest worth.

    Args:
        worth: What some true cells are worth with some predicted ones of their fields: 0 unless they match.
    """
    records, documents = len(predicted.tree.parent), np.flatnonzero(predicted.tree.depth == 0)
    partner = np.full(len(predicted.parent), NONE)
    partner[documents] = documents
    for true, pred in _candidates(truth, predicted):
        worths = worth(true, pred)
        matching = np.flatnonzero(worths)
        true, pred, worths = true[matching], pred[matching], worths[matching]
        depth = truth.tree.depth[truth.record[true]]
        cells = _Pairs(true + len(truth.tree.parent), pred + records, worths)
        levels, inner = [], _Pairs(true[:0], pred[:0], worths[:0])
        for level in range(depth.max(initial=0), -1, -1):
            pairs = _Pairs(
                *(np.append(own[depth == level], more) for own, more in zip(cells, inner, strict=True))
            )
            parents, problem = distinct([truth.parent[pairs.true], predicted.parent[pairs.pred]])
            best = _best(pairs, problem, truth, predicted)
            levels.append((pairs.true[best], pairs.pred[best]))
            inner = _Pairs(parents[0], parents[1], add_at(problem[best], pairs.worth[best], len(parents[0])))
        for true, pred in reversed(levels):
            fixed = partner[predicted.parent[pred]] == truth.parent[true]
            partner[pred[fixed]] = true[fixed]
    cell = partner[records:]
    return Partners(partner[:records], np.where(cell == NONE, NONE, cell - len(truth.tree.parent)))


def _candidates(truth: Cells, predicted: Cells) -> Iterator[tuple[Ints, Ints]]:
    """Every true cell with every predicted one of its document, depth and field, some documents at a time."""
    keys = [
        (side.tree.document[side.record], side.tree.depth[side.record], side.field)
        for side in (truth, predicted)
    ]
    (document, _, _), slot = distinct([np.append(*columns) for columns in zip(*keys, strict=True)])
    true_slot, pred_slot = slot[: len(truth.record)], slot[len(truth.record) :]
    sizes = [np.bincount(own, minlength=len(document)) for own in (true_slot, pred_slot)]
    if (
        long := np.flatnonzero((np.maximum(*sizes) > MAX_PAIRED)[true_slot] & (sizes[1] > 0)[true_slot])
    ).size:
        raise TooLong(int(long[0]))
    by_slot, first = pred_slot.argsort(kind="stable"), sizes[1].cumsum() - sizes[1]
    true = true_slot.argsort(kind="stable")
    partners, document = sizes[1][true_slot[true]], document[true_slot[true]]
    steps = np.searchsorted(partners.cumsum(), np.arange(0, partners.sum(), _PAIRS_AT_ONCE))
    starts = np.unique(np.searchsorted(document, document[steps])).tolist()
    for start, stop in pairwise([*starts, len(true)]):
        some, times = true[start:stop], partners[start:stop]
        yield some.repeat(times), by_slot[ranges(first[true_slot[some]], times)]


def _best(pairs: _Pairs, problem: Ints, truth: Cells, predicted: Cells) -> Bools:
    """Within each problem, choose the pairs of greatest total worth in which no node stands twice."""
    sides = (pairs.true, truth), (pairs.pred, predicted)
    # Nearly all cells have one possible partner in a record, and need no solver.
    places = [distinct([problem, nodes])[1] for nodes, _ in sides]
    chosen: Bools = np.logical_and(*(np.bincount(place)[place] == 1 for place in places))
    contested = np.flatnonzero(~chosen)
    if len(contested):
        ranks = (side.rank[nodes[contested]] for nodes, side in sides)
        chosen[contested] = _assigned(distinct([problem[contested]])[1], *ranks, worth=pairs.worth[contested])
    return chosen


def _assigned(problem: Ints, *ranks: Ints, worth: Ints) -> Bools:
    """Solve an assignment problem for each number in `problem`. Rows and columns stand by rank."""
    from scipy.optimize import linear_sum_assignment

    def positions(rank: Ints) -> tuple[Ints, Ints]:
        (owner, _), place = distinct([problem, rank])
        sizes = np.bincount(owner)
        return place - (sizes.cumsum() - sizes)[problem], sizes

    (row, heights), (column, widths) = map(positions, ranks)
    starts = (heights * widths).cumsum() - heights * widths
    entry = starts[problem] + row * widths[problem] + column
    costs = np.zeros(int(heights @ widths))
    costs[entry] = -worth
    solutions = [
        linear_sum_assignment(costs[start : start + height * width].reshape(height, width))
        for start, height, width in zip(starts.tolist(), heights.tolist(), widths.tolist(), strict=True)
    ]
    rows, columns = map(np.concatenate, zip(*solutions, strict=True))
    solved = np.arange(len(starts)).repeat(np.minimum(heights, widths))
    taken = np.zeros(len(costs), bool)
    taken[starts[solved] + rows * widths[solved] + columns] = True
    return np.asarray(taken[entry])
