"""Putting a run in order, as trec_eval does: by score, and then by document id, both descending."""

from dataclasses import dataclass

import numpy as np

from fmeasure.core.types import Floats, Ints
from fmeasure.inputs.retrieval.listing import Listing


@dataclass(frozen=True, eq=False)
class Order:
    """`rows` lists a run's rows, query by query and the best first. `worth` is theirs, in that order.

    `tied` is the number of queries in which ids ordered documents of unequal worth.
    """

    rows: Ints
    worth: Floats
    tied: int


def in_order(run: Listing, worth: Floats, *, every_tie: bool) -> Order:
    """Rank the rows. Unless `every_tie`, tied documents of the same worth stay in any order."""
    scores, rows = run.values, np.arange(len(run.values))
    ends = np.cumsum(run.lengths)
    starts = ends - run.lengths
    goes_on = np.ones(len(rows) + 1, dtype=bool)  # Whether a row has the same query as the row before.
    goes_on[0] = goes_on[ends] = False
    rising = goes_on.copy()
    rising[1:-1] &= scores[1:] > scores[:-1]
    if rising.any():
        unsorted = np.logical_or.reduceat(rising, starts)
        for start, end in zip(starts[unsorted].tolist(), ends[unsorted].tolist(), strict=True):
            rows[start:end] = scores[start:end].argsort()[::-1]
        rows += np.where(unsorted, starts, 0).repeat(run.lengths)
        scores, worth = scores[rows], worth[rows]

    tied = goes_on
    tied[1:-1] &= scores[1:] == scores[:-1]
    deciding = np.flatnonzero(tied[1:-1] & (worth[1:] != worth[:-1])) + 1
    if len(to_break := np.flatnonzero(tied) if every_tie else deciding):
        places, sources = _broken_ties(run, rows, np.flatnonzero(~tied), to_break)
        worth = worth.copy()
        rows[places], worth[places] = rows[sources], worth[sources]
        return Order(rows, worth, len(np.unique(np.searchsorted(ends, deciding, side="right"))))
    return Order(rows, worth, 0)


def _broken_ties(run: Listing, rows: Ints, steps: Ints, inside: Ints) -> tuple[Ints, Ints]:
    """The places within some ties, and the place that each should be filled from.

    `steps` are the places where a new score starts, and `inside` names the ties by any of their places.
    """
    ties = np.unique(np.searchsorted(steps, inside, side="right"))
    sizes = steps[ties] - steps[ties - 1]
    ends = np.cumsum(sizes)
    places = np.arange(ends[-1]) + (steps[ties] - ends).repeat(sizes)
    text = list(map(str, run.ids(rows[places]))).__getitem__
    order: list[int] = []
    for end in ends.tolist():
        order += sorted(range(len(order), end), key=text, reverse=True)
    return places, places[order]
