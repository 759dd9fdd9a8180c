"""Cutting a run at a score or at a rank, and the scored items from which such a cut is chosen."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import is_frame, is_row, to_list
from fmeasure.core.decision_rule import DecisionRule, ModelScores
from fmeasure.core.errors import InputError, option
from fmeasure.core.rankings import Rankings, ordinals, top_k
from fmeasure.core.scored_items import NEVER, ScoredItems
from fmeasure.core.tally import NONE
from fmeasure.core.types import Bools, Ints
from fmeasure.tasks.retrieval.hits import Reading
from fmeasure.tasks.retrieval.listing import Listing, Side
from fmeasure.tasks.retrieval.mappings import is_aligned, read_mapping, side_of
from fmeasure.tasks.retrieval.ranks import best_first

CLASSES = ("relevant",)
"""Documents have no classes, so tallies have this one."""


def kept_rows(run: Listing, rule: DecisionRule, *, logits: bool = False) -> Bools:
    """Return which rows of a run reach a score, or are among the top k of their query."""
    if (k := top_k(rule)) is None:
        return rule.apply(ModelScores(run.values[:, None], logits=logits))[:, 0]
    _refuse_unordered(run)
    flags = np.zeros(len(run.values), bool)
    flags[best_first(run)[0]] = ordinals(run.query) <= k
    return flags


def _refuse_unordered(run: Listing) -> None:
    if run.unordered:
        raise InputError(
            f"{run.name} holds sets of documents, which have no top. Pass each query's documents as a list "
            "with the best first, or with their scores."
        )


def scored_items(run: Listing, kind: Ints, rankings: Rankings, *, by_rank: bool) -> ScoredItems:
    """Return an entry for each retrieved document of a judged query, and for each relevant one that is not.

    `kind` is that of each of the run's queries, or NONE for one without judgements.
    """
    _refuse_unordered(run)
    if not (by_rank or (run.scored and np.isfinite(run.values).all())):
        lack = "holds an infinite score" if run.scored else "ranks its documents without scores"
        raise InputError(
            f"{run.name} {lack}, so there is no score to cut at. To choose how many documents to keep, pass "
            f"{option('cut', 'rank')}."
        )
    query, size, level = run.query, len(rankings.units), rankings.level
    score = -1.0 * ordinals(query) if by_rank else run.values[np.lexsort((-run.values, query))]
    start = np.zeros(size + 1, np.int64)
    start[kind] = np.cumsum(run.lengths) - run.lengths
    found, ideal = (own.where(own.relevance >= level) for own in (rankings.found, rankings.ideal))
    real = np.zeros(len(query), bool)
    real[start[found.query] + found.rank - 1] = True
    lacking = np.bincount(ideal.query, minlength=size) - np.bincount(found.query, minlength=size)
    missed, judged = np.arange(size).repeat(lacking), kind[query] != NONE
    kinds = np.append(kind[query][judged], missed)
    return ScoredItems(
        rankings.units,
        CLASSES,
        kinds,
        np.zeros(len(kinds), np.int64),
        np.append(real[judged], np.ones(len(missed), bool)),
        np.append(score[judged], np.full(len(missed), NEVER)),
    )


def cut_run(outputs: Container, rule: DecisionRule, reading: Reading) -> Container:
    """Return what a rule keeps of each query, the best first: `{document: score}`, or a list."""
    entries = dict(enumerate(to_list(outputs))) if is_row(outputs) and not is_frame(outputs) else outputs
    if not isinstance(entries, Mapping) or (is_aligned(entries) and top_k(rule) is None):
        raise InputError(
            "To be cut, a run needs an entry for each query that names its documents, such as "
            '{"q1": {"doc7": 0.9}}. To score a table or a file, pass the point to evaluate as threshold=.'
        )
    side: Side = "y_score" if top_k(rule) is None else side_of(entries, reading)
    run = read_mapping("y_score", entries, side, reading)
    run = run.where(kept_rows(run, rule))
    rows, documents = best_first(run)
    hits = zip(documents, run.values[rows].tolist(), strict=True)
    lists = [dict(islice(hits, length)) for length in run.lengths.tolist()]
    kept = lists if run.scored else list(map(list, lists))
    return dict(zip(entries, kept, strict=True)) if isinstance(outputs, Mapping) else kept
