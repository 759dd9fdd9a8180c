"""Retrieval: a ranked list of documents for each query, scored by trec_eval's conventions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress
from math import inf
from numbers import Real
from typing import ClassVar

import numpy as np

from fmeasure.core.coded import Coded, places
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.evidence import Observed, Traits
from fmeasure.core.rankings import Placed, Rankings, ordinals
from fmeasure.core.scored import flagged, probabilities
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE, Outcome, Tally
from fmeasure.core.types import Array, Floats, Ints, Label
from fmeasure.core.units import Units, ones
from fmeasure.inputs.retrieval.listing import Listing
from fmeasure.inputs.retrieval.reading import read_queries
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tasks.ranks import in_order
from fmeasure.tasks.task import Task

_OUTCOMES = np.array([Outcome.HIT, Outcome.MISSED, Outcome.SPURIOUS], np.int8)
_NOTES = {
    "unanswered": "Judged, but not answered by the run, and so scored 0: {}.",
    "unjudged": "Left out for lack of judgements: {}.",
    "nothing_relevant": "Scored 0 because no judged document is relevant: {}.",
    "tied": "Tied scores decided the order of documents of unequal relevance in {}. As in trec_eval, the "
    "greater document id comes first.",
}


@dataclass(frozen=True)
class Retrieval(Task):
    """Each query has judged documents, and a run that scores or ranks some.

    A relevance of `relevance_level` or more is relevant; nDCG takes every positive relevance as a gain.
    `query` and `document` name those columns of a table. A judged query scores 0 if the run does not answer
    it or if nothing is relevant to it, and a query without judgements is left out.

    >>> from fmeasure import evaluate
    >>> qrels = {"q1": {"a": 2, "b": 1}, "q2": {"c": 2}}
    >>> run = {"q1": {"b": 0.9, "a": 0.5}, "q2": {"c": 0.7}}
    >>> evaluate(qrels, y_score=run, task=Retrieval(relevance_level=2))["reciprocal_rank"].value
    0.75
    """

    name: ClassVar[str] = "retrieval"
    traits: ClassVar[Traits] = Traits("query", bare="samples")
    form: ClassVar[Form] = "nested"

    relevance_level: float = 1
    query: str | None = field(default=None, repr=False, compare=False)
    document: str | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        level = self.relevance_level
        if not (isinstance(level, Real) and -inf < level < inf):
            raise InputError(f"{option('relevance_level')} is {quoted(level)}. Pass a number such as 1 or 2.")
        object.__setattr__(self, "relevance_level", float(level) if level % 1 else int(level))

    def gather(self, request: Request, settings: Settings) -> Rows:
        """A row for each judged query."""
        _refuse_foreign(settings)
        return read_queries(request, self.query, self.document, lenient=settings.missing == "miss")

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        truth = _Judgements.of(rows, self.relevance_level)
        return [_observe(truth, _cut(run.data, settings)) for run in rows.scores or rows.predictions]

    def notes(self, facts: Mapping[str, int]) -> list[str]:
        notes = [
            text.format(counted(facts[name], "query")) for name, text in _NOTES.items() if facts.get(name)
        ]
        if facts.get("retrieved") and not facts.get("hits"):
            notes.append(
                "No retrieved document is relevant. Check that the run and the judgements spell document ids "
                "alike."
            )
        return notes


def _refuse_foreign(settings: Settings) -> None:
    for name in ("labels", "exclude", "pos_label", "case", "prices"):
        if getattr(settings, name) not in (None, ()):
            raise InputError(
                f"{'A cost' if name == 'prices' else option(name)} has no meaning for retrieval, where ids "
                f"match exactly and {option('relevance_level')} says what is relevant. Leave it out."
            )
    if settings.missing == "drop":
        raise InputError(
            f"{option('missing', 'drop')} would hide relevant documents that were not retrieved.\nPass "
            f"{option('missing', 'miss')}: a document without a score is then not retrieved, and one "
            "without a relevance is not judged."
        )
    if not isinstance(settings.threshold, float | None):
        raise InputError(f"For retrieval, {option('threshold')} is one number: the least score to retrieve.")


def _cut(run: Listing, settings: Settings) -> Listing:
    if not isinstance(settings.threshold, float):
        return run
    scores = probabilities(run.values[:, None], exclusive=False)[:, 0] if settings.logits else run.values
    return run.where(flagged(scores, settings.threshold))


@dataclass(frozen=True, eq=False)
class _Judgements:
    """What all models share. `counted` leaves out the judgements that no measure reads."""

    counted: Listing
    lookup: list[dict[Label, float]]
    units: Units
    queries: Coded
    ideal: Placed
    relevant: Ints
    level: float
    empty: frozenset[Label]

    @classmethod
    def of(cls, rows: Rows, level: float) -> "_Judgements":
        judged = rows.truth.data.filled()
        empty = frozenset(compress(rows.truth.data.queries, (rows.truth.data.lengths == 0).tolist()))
        counted = judged.where(_counts(judged.values, level))
        query, relevance = counted.query, counted.values
        ideal = Placed(query, ordinals(query), relevance[np.lexsort((-relevance, query))])
        relevant = np.bincount(query[relevance >= level], minlength=len(judged))
        queries = rows.ids.data if rows.ids else Coded(np.zeros(len(judged), np.int64), [None])
        lookup = (judged if "row" in rows.units.apart else counted).mappings()
        return cls(counted, lookup, rows.units.owned(), queries, ideal, relevant, level, empty)


def _counts(relevance: Floats, level: float) -> Array:
    """Where a judgement makes a document relevant, or gives it a gain."""
    return relevance >= level if level <= 0 else relevance > 0


def _observe(truth: _Judgements, run: Listing) -> Observed:
    units, level, itemize = truth.units, truth.level, "row" in truth.units.apart
    kind = places(run.queries, truth.counted.queries)
    unjudged = len(truth.empty.union(run.queries[i] for i in np.flatnonzero(kind < 0).tolist()))
    run = run.where((kind >= 0).repeat(run.lengths)) if unjudged else run
    lookup = [*truth.lookup, {}]
    relevance = run.look_up([lookup[i] for i in kind.tolist()])
    worth = np.where(_counts(relevance, level), relevance, -inf) if itemize else np.fmax(relevance, -inf)
    order = in_order(run, worth, every_tie=itemize)

    at, ends = np.flatnonzero(order.worth > -inf), np.cumsum(run.lengths)
    owner = np.searchsorted(ends, at, side="right")
    found = Placed(kind[owner], at + 1 - (ends - run.lengths)[owner], order.worth[at])
    retrieved = np.zeros(len(units) + 1, np.int64)
    retrieved[kind] = run.lengths
    retrieved = retrieved[:-1]
    hits = np.bincount(found.query[found.relevance >= level], minlength=len(units))
    if itemize:
        tally = _itemized(truth, run, kind, order.rows, relevance[order.rows])
    else:
        amounts = np.stack([hits, truth.relevant - hits, retrieved - hits], axis=1)
        query, outcome = amounts.nonzero()
        tally = _tally(units, query, _OUTCOMES[outcome], amounts[query, outcome], {})
    facts = {
        "unanswered": units.n @ (retrieved == 0),
        "unjudged": unjudged,
        "nothing_relevant": units.n @ (truth.relevant == 0),
        "tied": order.tied,
        "retrieved": units.n @ retrieved,
        "hits": units.n @ hits,
    }
    rankings = Rankings(units, truth.queries, retrieved > 0, found, truth.ideal, level)
    return Observed(tally, rankings=rankings, facts={name: int(n) for name, n in facts.items() if n})


def _tally(units: Units, kind: Ints, outcome: Ints, amount: Ints, detail: Mapping[str, Array]) -> Tally:
    true, pred = NONE * (outcome == Outcome.SPURIOUS), NONE * (outcome == Outcome.MISSED)
    return Tally(units, ("relevant",), kind, true, pred, outcome, amount, detail)


def _itemized(truth: _Judgements, run: Listing, kinds: Ints, rows: Ints, relevance: Floats) -> Tally:
    """A cell for each document: those retrieved, in the order of rank, and then those missed."""
    kind, documents, hit = kinds[run.query], run.ids(rows), relevance >= truth.level
    retrieved = {(int(kind[row]), documents[row]) for row in np.flatnonzero(hit).tolist()}
    missed = [
        (query, document, value)
        for query, judged in enumerate(truth.lookup)
        for document, value in judged.items()
        if value >= truth.level and (query, document) not in retrieved
    ]
    missed_kind, missed_documents, missed_relevance = zip(*missed, strict=True) if missed else ((), (), ())
    nothing = [None] * len(missed)
    judged = [*relevance.tolist(), *missed_relevance]
    columns = {
        "true_document": [
            *(d if h else None for d, h in zip(documents, hit, strict=True)),
            *missed_documents,
        ],
        "pred_document": documents + nothing,
        "rank": ordinals(run.query).tolist() + nothing,
        "score": (run.values[rows].tolist() if run.scored else [None] * len(rows)) + nothing,
        "relevance": [None if value != value else value if value % 1 else int(value) for value in judged],
    }
    kind = np.append(kind, missed_kind).astype(np.int64)
    outcome = _OUTCOMES[np.append(np.where(hit, 0, 2), ones(len(missed)))]
    order = kind.argsort(kind="stable")
    detail = {name: np.fromiter(values, object, len(kind))[order] for name, values in columns.items()}
    return _tally(truth.units, kind[order], outcome[order], ones(len(kind)), detail)
