"""Measures of ranked results. Each has a value for every query, which is 0 if nothing is relevant to it."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.rankings import Placed, Rankings, ordinals
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import add_at
from fmeasure.measures.counts import CLASS_FORMULAS, ClassFormula
from fmeasure.measures.statistics import weighted_mean
from fmeasure.measures.views import class_columns

RECALL_LEVELS = tuple(tenths / 10 for tenths in range(11))


class Relevant(NamedTuple):
    """The relevant documents retrieved, each the `nth` of its query, and how many are `relevant` to each."""

    rankings: Rankings
    query: Ints
    rank: Ints
    nth: Ints
    relevant: Ints

    @classmethod
    def of(cls, rankings: Rankings) -> "Relevant":
        found, ideal, level = rankings.found, rankings.ideal, rankings.level
        query, rank, _ = found.where(found.relevance >= level)
        relevant = np.bincount(ideal.query[ideal.relevance >= level], minlength=len(rankings.units))
        return cls(rankings, query, rank, ordinals(query), relevant)

    def total(self, values: Numbers) -> Floats:
        """Sum a value of each hit within each query."""
        return add_at(self.query, values, len(self.relevant))


def counted_at(hits: Relevant, k: float, formula: ClassFormula = CLASS_FORMULAS["precision"]) -> Numbers:
    """A count formula on the top k. As in trec_eval, a shorter list is filled up with wrong documents."""
    tp = hits.total(hits.rank <= k)
    return formula(Counts(tp, k - tp, hits.relevant - tp, 0 * tp))


def average_precision(hits: Relevant, k: float) -> Floats:
    """The mean, over all relevant documents, of the precision at each; 0 for one that is not in the top k."""
    return hits.total(hits.nth / hits.rank * (hits.rank <= k)) / np.maximum(hits.relevant, 1)


def r_precision(hits: Relevant, k: float) -> Floats:
    """Precision at the rank that is the number of relevant documents."""
    return hits.total(hits.rank <= hits.relevant[hits.query]) / np.maximum(hits.relevant, 1)


def reciprocal_rank(hits: Relevant, k: float) -> Floats:
    """One over the rank of the first relevant document, if that is in the top k."""
    return hits.total(((hits.nth == 1) & (hits.rank <= k)) / hits.rank)


def hit_rate(hits: Relevant, k: float) -> Floats:
    """1 if any relevant document is in the top k, and otherwise 0."""
    return hits.total((hits.nth == 1) & (hits.rank <= k))


def ndcg(hits: Relevant, k: float) -> Floats:
    """Discounted gain in the top k, over that of the best order. The gain is the relevance itself."""

    def discounted(placed: Placed) -> Floats:
        query, rank, relevance = placed.where(placed.rank <= k) if k < np.inf else placed
        return add_at(query, np.maximum(relevance, 0) / np.log2(rank + 1), len(hits.relevant))

    best = discounted(hits.rankings.ideal)
    return discounted(hits.rankings.found) / np.where(best > 0, best, 1)


def interpolated_precision(hits: Relevant, level: float) -> Floats:
    """The best precision at any recall of `level` or more. Without a level, its mean over 0, 0.1 ... 1."""
    if level == np.inf:
        return np.asarray(np.mean([interpolated_precision(hits, each) for each in RECALL_LEVELS], axis=0))
    best = np.zeros(len(hits.relevant))
    np.maximum.at(best, hits.query, hits.nth / hits.rank * (hits.nth / hits.relevant[hits.query] >= level))
    return best


class RankFormula(NamedTuple):
    """A value for each query. It is given the number after `@`, or infinity; `at` says what that means."""

    value: Callable[[Relevant, float], Numbers]
    at: Literal["rank", "recall"] | None = "rank"


COUNTED = RankFormula(counted_at)
"""Stands for the measure's own count formula, applied to the top k documents."""


def per_query(
    value: Callable[[Relevant, float], Numbers], at: float, evidence: Evidence
) -> tuple[Units, Floats]:
    """A ranked measure of each query, or else of each row's classes in the order of their scores."""
    hits = evidence.keep(
        "hits", lambda: Relevant.of(evidence.ranked if evidence.rankings else ranked_classes(evidence))
    )
    return hits.rankings.units, value(hits, at)


def ranked_classes(evidence: Evidence) -> Rankings:
    """Each row as a query whose documents are the classes.

    Of equal scores the first column ranks first, as it does when the largest is taken for the prediction.
    """
    scored = evidence.scored_rows
    size, columns = len(scored.units), class_columns(evidence)
    if isinstance(scored.truth, Coded):
        scores, row, column = scored.scores, np.arange(size), columns[scored.truth.codes]
    else:
        kept = np.sort(columns[evidence.included & (columns >= 0)])
        scores, (row, column) = scored.scores[:, kept], scored.truth[:, kept].nonzero()
    ideal = Placed(row, ordinals(row), np.ones(len(row)))
    row, column = row[column >= 0], column[column >= 0]
    own, rank = scores[row, column], np.ones(len(row), np.int64)
    for other in range(scores.shape[1]):
        theirs = scores[row, other]
        rank += (theirs > own) | ((theirs == own) & (other < column))
    found = Placed(row, rank, np.ones(len(row))).where(np.lexsort((rank, row)))
    return Rankings(
        scored.units, Coded(np.zeros(size, np.int64), [None]), np.ones(size, bool), found, ideal, 1
    )


def eleven_point_curve(evidence: Evidence) -> tuple[Floats, Floats]:
    """The recall levels 0, 0.1 ... 1, and the mean interpolated precision at each, over all groups as one."""
    if evidence.rankings is None:
        raise InputError(f"The 11-point curve needs ranked results: pass {option('task', 'retrieval')}.")
    whole = evidence.whole()
    means = [weighted_mean(*per_query(interpolated_precision, level, whole)) for level in RECALL_LEVELS]
    return np.array(RECALL_LEVELS), np.concatenate(means)
