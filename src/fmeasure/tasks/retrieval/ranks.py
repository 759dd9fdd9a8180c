"""Where documents stand in a run, as in trec_eval: by score, and then by id as text, both descending.

Only the few judged documents are looked for. Each one's rank is the number of scores above its own, so the
other documents' ids matter only where they tie with it.
"""

from bisect import bisect_right

import numpy as np

from fmeasure.arrays.containers import ranges
from fmeasure.core.rankings import Placed
from fmeasure.core.types import Floats, Ints
from fmeasure.tasks.retrieval.listing import DocumentId, Listing


def find(run: Listing, query: Ints, documents: list[DocumentId], relevance: Floats) -> tuple[Placed, int]:
    """The ranks of the judged documents that a run retrieves, and how many queries had a tie that mattered.

    The arguments have an entry for each judgement. `query` holds indexes into the run's queries.
    """
    own = run.values_of(query, documents)
    listed = np.flatnonzero(own == own)
    query, relevance, own = query[listed], relevance[listed], own[listed]
    ends = np.cumsum(run.lengths)
    starts = ends - run.lengths
    rows, scores = _by_score(run, starts, ends)
    start, end = starts[query], ends[query]
    at = _first_not(np.greater, scores, own, start, end)
    tied = np.flatnonzero((at + 1 < end) & (scores.take(at + 1, mode="clip") == own))
    decided = 0
    if len(tied):
        firsts, one, tie = np.unique(at[tied], return_index=True, return_inverse=True)
        sizes = _first_not(np.greater_equal, scores, own[tied[one]], firsts, end[tied[one]]) - firsts
        places = ranges(firsts, sizes)
        rivals = run.ids(places if rows is None else rows[places])
        at[tied] += _greater_ids([documents[row] for row in listed[tied].tolist()], tie, rivals, sizes)
        alike = np.bincount(tie, relevance[tied] == relevance[tied[one]][tie])
        decided = len(np.unique(query[tied[one]][alike < sizes]))
    return Placed(query, at + 1 - start, relevance).where(at.argsort()), decided


def best_first(run: Listing) -> tuple[Ints, list[DocumentId]]:
    """The rows of a run with each query's best first, and their documents."""
    ends = np.cumsum(run.lengths)
    order, scores = _by_score(run, ends - run.lengths, ends)
    rows, query = np.arange(len(scores)) if order is None else order, run.query
    ids = run.ids(rows)
    same = (scores[1:] == scores[:-1]) & (query[1:] == query[:-1])
    for first, last in np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2).tolist():
        tie = slice(first, last + 1)
        tied = sorted(zip(map(str, ids[tie]), ids[tie], rows[tie].tolist(), strict=True), reverse=True)
        _, ids[tie], rows[tie] = zip(*tied, strict=True)
    return rows, ids


def _by_score(run: Listing, starts: Ints, ends: Ints) -> tuple[Ints | None, Floats]:
    """The rows and their scores, descending within each query. None stands for rows that are so already."""
    scores = run.values
    rising = np.zeros(len(scores) + 1, dtype=bool)
    np.greater(scores[1:], scores[:-1], out=rising[1:-1])
    rising[ends] = False
    if not rising.any():
        return None, scores
    unsorted, rows = np.logical_or.reduceat(rising, starts), np.arange(len(scores))
    for start, end in zip(starts[unsorted].tolist(), ends[unsorted].tolist(), strict=True):
        np.add(scores[start:end].argsort()[::-1], start, out=rows[start:end])
    return rows, scores[rows]


def _first_not(test: np.ufunc, scores: Floats, own: Floats, start: Ints, end: Ints) -> Ints:
    """A binary search in each stretch of descending scores, for the first that fails `test(score, own)`."""
    at = start.copy()
    for power in reversed(range(int((end - start).max(initial=0)).bit_length())):
        probe = at + (2**power - 1)
        at += ((probe < end) & test(scores.take(probe, mode="clip"), own)) << power
    return at


def _greater_ids(documents: list[DocumentId], tie: Ints, rivals: list[DocumentId], sizes: Ints) -> list[int]:
    """For each document, how many ids in its tie are greater. `rivals` holds the ties end to end."""
    if not isinstance(rivals[0], str):
        documents, rivals = list(map(str, documents)), list(map(str, rivals))
    ends = np.cumsum(sizes).tolist()
    ties = [sorted(rivals[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    own = map(ties.__getitem__, tie.tolist())
    return [len(ids) - bisect_right(ids, document) for ids, document in zip(own, documents, strict=True)]
