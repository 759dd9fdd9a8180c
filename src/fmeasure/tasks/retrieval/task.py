"""Retrieval: a ranked list of documents for each query, scored by trec_eval's conventions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, repeat
from math import inf
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import objects
from fmeasure.arrays.encoding import encode_vector
from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DecisionRule, Threshold
from fmeasure.core.errors import InputError, counted, on_command_line, option, quoted
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.rankings import Placed, Rankings, ordinals, top_k
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE, Outcome, Tally
from fmeasure.core.types import Array, Floats, Ints, Label
from fmeasure.core.units import Units, ones
from fmeasure.inputs.names import Header
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tasks.proposing import ProposingTask
from fmeasure.tasks.retrieval.cutting import CLASSES, cut_run, kept_rows, scored_items
from fmeasure.tasks.retrieval.hits import Reading
from fmeasure.tasks.retrieval.listing import Listing
from fmeasure.tasks.retrieval.ranks import best_first, find
from fmeasure.tasks.retrieval.reading import read_queries
from fmeasure.tasks.retrieval.repeats import each_query_once, sightings
from fmeasure.tasks.task import Sighting, task_option

_OUTCOMES = np.array([Outcome.HIT, Outcome.MISSED, Outcome.SPURIOUS], np.int8)
_NO_CURVE = (
    "A report of retrieval keeps ranks, and no scores. Ask for eleven_point_curve(), or for the curves over "
    "all scores take choose_threshold(...).tuned."
)
_NOTES = {
    "unanswered": "Judged, but not answered by the run, and so scored 0: {}.",
    "unjudged": "Left out for lack of judgements: {}.",
    "nothing_relevant": "Scored 0 because no judged document is relevant: {}.",
    "tied": "Tied scores decided the order of documents of unequal relevance in {}. As in trec_eval, the "
    "greater document id comes first.",
}


@dataclass(frozen=True)
class Retrieval(ProposingTask):
    """Each query has judged documents, and a run that scores or ranks some.

    A relevance of `relevance_level` or more is relevant; nDCG takes every positive relevance as a gain.
    `query` and `document` name those columns of a table; `document` also names the id in a hit that is a
    mapping. `keep_first` keeps a document that a run repeats at its best place. A judged query scores 0 if
    the run does not answer it or if nothing is relevant to it, and a query without judgements is left out.

    >>> from fmeasure import evaluate
    >>> qrels = {"q1": {"a": 2, "b": 1}, "q2": {"c": 2}}
    >>> run = {"q1": {"b": 0.9, "a": 0.5}, "q2": {"c": 0.7}}
    >>> evaluate(qrels, y_score=run, task=Retrieval(relevance_level=2))["reciprocal_rank"].value
    0.75
    """

    name: ClassVar[str] = "retrieval"
    traits: ClassVar[Traits] = Traits(
        "query",
        bare="samples",
        item="document",
        has_classes=False,
        headline="ndcg@10",
        measures=(
            "precision", "recall", "f1", "average_precision", "precision@10", "recall@10", "f1@10", "ndcg@10",
            "ndcg", "r_precision", "reciprocal_rank", "hit_rate@10",
        ),
        group_measures=("average_precision",),
        mistake_order="rank",
        empty_is_zero=True,  # As in trec_eval.
        graded=True,
    )  # fmt: skip
    form: ClassVar[Form] = "nested"
    keeps_ids: ClassVar[bool] = True

    relevance_level: float = task_option(1, "the least relevance that counts. Default 1.", float)
    query: str | None = task_option(None, "the query column of a table.", names_column=True)
    document: str | None = task_option(None, "the document column, or a hit's id key.", names_column=True)
    keep_first: bool = task_option(False, "keep a document that a run repeats at its best place.", bool)

    def __post_init__(self) -> None:
        level = self.relevance_level
        if not (isinstance(level, Real) and -inf < level < inf):
            raise InputError(f"{option('relevance_level')} is {quoted(level)}. Pass a number such as 1 or 2.")
        object.__setattr__(self, "relevance_level", float(level) if level % 1 else int(level))

    def gather(self, request: Request, settings: Settings) -> Rows:
        """A row for each judged query."""
        _refuse_foreign(settings)
        lenient, tuning = settings.missing == "miss", request.needs == "scores"
        reading = Reading(self.query, self.document, lenient, self.keep_first, ranks_as_scores=tuning)
        rows = read_queries(request, reading, settings)
        if not tuning and top_k(settings.threshold) is None:
            return rows
        # A top k needs only an order, so here ranked lists stand for scores.
        return replace(rows, predictions=(), scores=rows.scores or rows.predictions)

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        truth = _Judgements.of(rows, self.relevance_level)
        return [_observe(truth, _cut(run.data, settings)) for run in rows.scores or rows.predictions]

    def observe_items(self, rows: Rows, settings: Settings, *, by_rank: bool) -> Observed:
        truth, run = _Judgements.of(rows, self.relevance_level), rows.scores[0].data
        observed = _observe(truth, run)
        return replace(
            observed, items=scored_items(run, truth.kinds_of(run), observed.ranked, by_rank=by_rank)
        )

    def cut_options(self, settings: Settings) -> dict[str, Any]:
        given = {"document": self.document, "keep_first": self.keep_first}
        return {name: value for name, value in given.items() if value}

    @classmethod
    def cut(cls, outputs: Container, rule: DecisionRule, options: Mapping[str, Any]) -> Container:
        document, keep_first = options.get("document"), bool(options.get("keep_first"))
        return cut_run(outputs, rule, Reading(document=document, keep_first=keep_first))

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        """A run that is a set of documents, or that a threshold cuts to one, is summed up by its F1."""
        evidence = super().settle(observed, settings)
        sets = any("unordered" in model.facts or model.items is not None for model in observed)
        traits = (
            replace(self.traits, headline="f1") if sets or settings.threshold is not None else self.traits
        )
        return [replace(model, traits=traits, unscored=_NO_CURVE) for model in evidence]

    def id_column(self, request: Request, header: Header) -> int | None:
        """The query column, by which a cluster brings each query's rows to one worker."""
        if (name := self.query or request.id_name) is not None:
            return header.require(name, "query")
        return (
            None
            if request.declines_ids
            else header.recognise("query" if header.usual("document") else "row_query")
        )

    def new_sightings(self, observed: Observed, seen: Mapping[Label, Sighting]) -> dict[Label, Sighting]:
        return sightings(observed, seen)

    def without_repeats(self, observed: Observed) -> Observed:
        return each_query_once(observed)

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
    """Refuse the settings that are about classes, or that would hide misses."""
    for name in ("labels", "exclude", "pos_label", "case", "prices", "rename"):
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
    if not isinstance(settings.threshold, Threshold | None) and top_k(settings.threshold) is None:
        top = "top=5" if on_command_line.get() else {"top": 5}
        raise InputError(
            f"For retrieval, {option('threshold')} is one number, the least score to retrieve; or how many "
            f"documents to keep, as in {option('threshold', top)}."
        )


def _cut(run: Listing, settings: Settings) -> Listing:
    if settings.threshold is None:
        return run
    return run.where(kept_rows(run, settings.rule, logits=settings.logits))


@dataclass(frozen=True, eq=False)
class _Judgements:
    """What all models share. `documents` and `relevance` are those of `ideal`, but in the truth's order."""

    listing: Listing
    units: Units
    queries: Coded
    kinds: dict[Label, int]
    documents: list[Label]
    relevance: Floats
    ideal: Placed
    relevant: Ints
    level: float

    @classmethod
    def of(cls, rows: Rows, level: float) -> "_Judgements":
        listing: Listing = rows.truth.data
        judged, size = listing.lengths > 0, len(rows.units)
        # Only a judgement that makes a document relevant, or gives it a gain, enters any measure.
        counted = np.flatnonzero(listing.values >= level if level <= 0 else listing.values > 0)
        query, relevance = np.arange(size).repeat(listing.lengths[judged])[counted], listing.values[counted]
        return cls(
            listing,
            rows.units.owned(),
            rows.ids.data if rows.ids else Coded(np.zeros(size, np.int64), [None]),
            dict(zip(compress(listing.queries, judged.tolist()), range(size), strict=True)),
            listing.ids(counted),
            relevance,
            Placed(query, ordinals(query), relevance[np.lexsort((-relevance, query))]),
            np.bincount(query[relevance >= level], minlength=size),
            level,
        )

    def kinds_of(self, run: Listing) -> Ints:
        """The kind of each query of a run, or NONE for one that has no judgements."""
        return np.fromiter(map(self.kinds.get, run.queries, repeat(NONE)), np.int64, len(run))


def _observe(truth: _Judgements, run: Listing) -> Observed:
    units, level, size = truth.units, truth.level, len(truth.units)
    kind = truth.kinds_of(run)
    in_run = np.full(size + 1, NONE)
    in_run[kind] = np.arange(len(run))
    in_run = in_run[:size]
    asked = (query := in_run[truth.ideal.query]) != NONE
    documents = truth.documents if asked.all() else list(compress(truth.documents, asked.tolist()))
    found, tied = find(run, query[asked], documents, truth.relevance[asked])
    found = found._replace(query=kind[found.query])

    retrieved = np.append(run.lengths, 0)[in_run]
    hits = np.bincount(found.query[found.relevance >= level], minlength=size)
    if units.row is not None:
        tally = _itemized(truth, run, kind, in_run)
    else:
        amounts = np.stack([hits, truth.relevant - hits, retrieved - hits], axis=1)
        query, outcome = amounts.nonzero()
        tally = _tally(units, query, _OUTCOMES[outcome], amounts[query, outcome], {})
    left_out = len(truth.listing) > size or NONE in kind
    facts = {
        "unanswered": units.n @ (retrieved == 0),
        "unjudged": left_out and len({*truth.listing.queries, *run.queries}) - size,
        "nothing_relevant": units.n @ (truth.relevant == 0),
        "tied": tied,
        "unordered": run.unordered,
        "retrieved": units.n @ retrieved,
        "hits": units.n @ hits,
    }
    rankings = Rankings(units, truth.queries, retrieved > 0, found, truth.ideal, level)
    return Observed(tally, rankings=rankings, facts={name: int(n) for name, n in facts.items() if n})


def _tally(units: Units, kind: Ints, outcome: Ints, amount: Ints, detail: Mapping[str, Array]) -> Tally:
    true, pred = NONE * (outcome == Outcome.SPURIOUS), NONE * (outcome == Outcome.MISSED)
    return Tally(units, CLASSES, kind, true, pred, outcome, amount, detail)


def _itemized(truth: _Judgements, run: Listing, kind: Ints, in_run: Ints) -> Tally:
    """A cell for each document that a judged query retrieves, the best first, and then for each one missed.

    `kind` is that of each query of the run, and `in_run` the reverse.
    """
    run = run.where(kind[run.query] != NONE)
    rows, documents = best_first(run)
    kinds, judged = kind[run.query], np.flatnonzero(truth.listing.lengths)
    relevance = truth.listing.values_of(judged[kinds], documents)
    query = in_run[truth.ideal.query]
    missed = truth.relevance >= truth.level
    asked = np.flatnonzero(missed & (query != NONE))
    missed[asked] = np.isnan(run.values_of(query[asked], [truth.documents[at] for at in asked.tolist()]))
    hit, retrieved, none = relevance >= truth.level, objects(documents), np.full(missed.sum(), None)
    grades = encode_vector(np.concatenate([relevance, truth.relevance[missed]]))
    detail = {
        "true_document": np.concatenate(
            [np.where(hit, retrieved, objects([None])), objects(truth.documents)[missed]]
        ),
        "pred_document": np.concatenate([retrieved, none]),
        "rank": np.concatenate([ordinals(kinds), none]),
        "score": np.concatenate([run.values[rows] if run.scored else np.full(len(rows), None), none]),
        "relevance": objects(grades.tolist()),
    }
    outcome = _OUTCOMES[np.concatenate([np.where(hit, 0, 2), np.ones(len(none), np.int64)])]
    return _tally(
        truth.units, np.concatenate([kinds, truth.ideal.query[missed]]), outcome, ones(len(outcome)), detail
    )
