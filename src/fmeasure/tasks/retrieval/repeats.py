"""Queries that come in more than one batch of an accumulator.

A sampler may repeat one, and people pass all judgements with each part of a run. A query whose documents are
spread over batches is refused: the ranks within each part say nothing of their order together.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fmeasure.core.errors import InputError, quoted
from fmeasure.core.evidence import Observed
from fmeasure.core.rankings import Placed
from fmeasure.core.types import Label
from fmeasure.tasks.task import Sighting


def sightings(observed: Observed, seen: Mapping[Label, Sighting]) -> dict[Label, Sighting]:
    """What is new of each query in a batch. Refuses one that contradicts an earlier batch."""
    rankings, tally = observed.ranked, observed.outcomes
    size = len(rankings.units)
    judged = _checksums(rankings.ideal, size)
    false_alarms = tally.unit_counts(np.ones(len(tally.classes), bool)).fp.tolist()
    ranked = map(hash, zip(_checksums(rankings.found, size), false_alarms, strict=True))
    new: dict[Label, Sighting] = {}
    for query, truth, run, answered in zip(
        rankings.queries.tolist(), judged, ranked, rankings.answered.tolist(), strict=True
    ):
        earlier = new.get(query, seen.get(query))
        if earlier and (earlier.truth != truth or (answered and earlier.prediction not in (None, run))):
            raise InputError(
                f"The query {quoted(query)} comes twice, with different "
                f"{'results' if earlier.truth == truth else 'judgements'}.\n"
                "Pass all the documents and judgements of a query in one batch."
            )
        if query is not None and (earlier is None or answered):
            new[query] = Sighting(truth, run if answered else None)
    return new


def _checksums(placed: Placed, size: int) -> list[int]:
    sums = [0] * size
    for query, *document in zip(*(column.tolist() for column in placed), strict=True):
        sums[query] = hash((sums[query], *document))
    return sums


def each_query_once(observed: Observed) -> Observed:
    """The first answer to each query, in the place where the query first came."""
    rankings, tally = observed.ranked, observed.outcomes
    answered = rankings.answered.tolist()
    chosen: dict[tuple[Label, int], int] = {}
    for kind, query in enumerate(rankings.queries.tolist()):
        key = (query, kind if query is None else 0)
        if key not in chosen or answered[kind] > answered[chosen[key]]:
            chosen[key] = kind
    if len(chosen) == len(answered):
        return observed
    kept = np.fromiter(chosen.values(), np.int64, len(chosen))
    counts, n = tally.unit_counts(np.ones(len(tally.classes), bool)), rankings.units.n
    shares = {
        "unanswered": ~rankings.answered,
        "nothing_relevant": counts.tp + counts.fn == 0,
        "retrieved": counts.tp + counts.fp,
        "hits": counts.tp,
    }
    facts = {**observed.facts, **{name: int(n[kept] @ share[kept]) for name, share in shares.items()}}
    return replace(observed.where(lambda units: kept), facts={name: n for name, n in facts.items() if n})
