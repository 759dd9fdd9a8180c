"""Measures of ranked results. Each has a value for every query, which is 0 if nothing is relevant to it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.rankings import Placed, Rankings, ordinals
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import add_at
from fmeasure.measures.binding import class_formula
from fmeasure.measures.counts import ClassFormula
from fmeasure.measures.measure import Measure
from fmeasure.measures.statistics import MeanStatistic, Statistic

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


def counted_at(formula: ClassFormula, hits: Relevant, k: float) -> Numbers:
    """A count formula on the top k. As in trec_eval, a shorter list is filled up with wrong documents."""
    tp = hits.total(hits.rank <= k)
    return formula(Counts(tp, k - tp, hits.relevant - tp, 0 * tp))


def average_precision(hits: Relevant, k: float) -> Floats:
    """The mean, over all relevant documents, of the precision at each; 0 for one that is not in the top k."""
    return hits.total(hits.nth / hits.rank * (hits.rank <= k)) / np.maximum(hits.relevant, 1)


def r_precision(hits: Relevant) -> Floats:
    """Precision at the rank that is the number of relevant documents."""
    return hits.total(hits.rank <= hits.relevant[hits.query]) / np.maximum(hits.relevant, 1)


def reciprocal_rank(hits: Relevant, k: float) -> Floats:
    """One over the rank of the first relevant document, if that is in the top k."""
    return hits.total(((hits.nth == 1) & (hits.rank <= k)) / hits.rank)


def ndcg(hits: Relevant, k: float) -> Floats:
    """Discounted gain in the top k, over that of the best order. The gain is the relevance itself."""

    def discounted(placed: Placed) -> Floats:
        query, rank, relevance = placed.where(placed.rank <= k) if k < np.inf else placed
        return add_at(query, np.maximum(relevance, 0) / np.log2(rank + 1), len(hits.relevant))

    best = discounted(hits.rankings.ideal)
    return discounted(hits.rankings.found) / np.where(best > 0, best, 1)


def interpolated_precision(hits: Relevant, level: float) -> Floats:
    """The best precision at any recall of `level` or more."""
    best = np.zeros(len(hits.relevant))
    np.maximum.at(best, hits.query, hits.nth / hits.rank * (hits.nth / hits.relevant[hits.query] >= level))
    return best


def eleven_point_average(hits: Relevant) -> Floats:
    """The mean of the interpolated precisions at recall 0, 0.1 ... 1."""
    return np.asarray(np.mean([interpolated_precision(hits, level) for level in RECALL_LEVELS], axis=0))


_WITH_CUT_OFF = {"average_precision": average_precision, "reciprocal_rank": reciprocal_rank, "ndcg": ndcg}
_COUNTED = ("precision", "recall", "f", "jaccard")


def bind_ranking(measure: Measure) -> Statistic:
    """The mean over queries that a measure names, or an InputError that says why it names none."""
    if measure.label is not None or measure.average not in (None, "samples"):
        bare = Measure(measure.name, measure.beta, measure.at)
        raise InputError(f"{bare} is a mean over queries, so it takes no class or average.")
    return MeanStatistic(partial(_per_query, _formula(measure)))


def eleven_point_curve(evidence: Evidence) -> tuple[Floats, Floats]:
    """The recall levels 0, 0.1 ... 1, and the mean interpolated precision at each, over all groups as one."""
    if evidence.rankings is None:
        raise InputError(f"The 11-point curve needs ranked results: pass {option('task', 'retrieval')}.")
    whole = evidence.whole()
    means = [bind_ranking(Measure("interpolated_precision", at=level)) for level in RECALL_LEVELS]
    return np.array(RECALL_LEVELS), np.array([mean.values(whole).item() for mean in means])


def _formula(measure: Measure) -> Callable[[Relevant], Numbers]:
    name, at, text = measure.name, measure.at, quoted(str(measure))
    if name == "interpolated_precision":
        if at is not None and at > 1:
            raise InputError(f"In {text}, the number after @ is a level of recall, from 0 to 1.")
        return eleven_point_average if at is None else partial(interpolated_precision, level=at)
    if name == "r_precision" and at is None:
        return r_precision
    if name not in (*_WITH_CUT_OFF, *_COUNTED):
        raise InputError(
            f"{text} is not a measure of ranked results. A cut-off goes with precision, recall, f1, jaccard, "
            "average_precision, reciprocal_rank and ndcg."
        )
    if at is not None and (at < 1 or at % 1):
        raise InputError(f"In {text}, the number after @ is a rank: a whole number of 1 or more.")
    formula = _WITH_CUT_OFF.get(name) or partial(counted_at, class_formula(measure))
    return partial(formula, k=at or np.inf)


def _per_query(formula: Callable[[Relevant], Numbers], evidence: Evidence) -> tuple[Units, Floats]:
    rankings = evidence.rankings
    assert rankings is not None
    return rankings.units, formula(evidence.keep("hits", lambda: Relevant.of(rankings)))
