"""One query's entry as retrievers and RAG logs write it: ids, `(id, score)` pairs, or a mapping for each hit.

Each form becomes documents and their numbers. A list has an order of its own, which its scores may
contradict, as distances do. Where that leaves two readings, the run is refused.
"""

import re
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import to_numpy
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.types import Floats, Ints
from fmeasure.inputs.names import Header
from fmeasure.tasks.retrieval.listing import Listing, Side

PADDING = -1
"""What FAISS and its kin put at the end of a list that has too few results."""

_FORMS = {
    "y_true": "{document: relevance}, a list of its relevant documents, or the one that is relevant",
    "y_pred": "a list of documents, the best first; scores go in y_score, negated if less is better",
    "y_score": "{document: score}, or (document, score) pairs; ranked lists go in y_pred",
}
_SEPARATOR = re.compile(r"\s*[,;|]\s*|\s+")
_TELLING_RISES = 10
"""So many rises, besides the first of each query, are no accident of how a small run was typed in."""


@dataclass(frozen=True)
class Reading:
    """How the user wants judgements and runs to be read.

    Attributes:
        query: The name of the query column, if it was given.
        document: The name of the document column, or of the key that holds a hit's id.
        lenient: Whether a document without a number is left out, rather than refused.
        keep_first: Whether a document that a run repeats is kept once, rather than refused.
        ranks_as_scores: Whether a ranking without scores may come as `y_score`, for a verb without `y_pred`.
    """

    query: object = None
    document: object = None
    lenient: bool = False
    keep_first: bool = False
    ranks_as_scores: bool = False


class Hits(NamedTuple):
    """A query's documents, and the relevance or score of each if the entry gave any."""

    documents: Collection[Container]
    numbers: Collection[Container] | None


def is_list(entry: object) -> bool:
    return (
        type(entry) is not dict
        and hasattr(entry, "__len__")
        and not (isinstance(entry, str | bytes | Mapping) or getattr(entry, "ndim", 1) != 1)
    )


def items_of(entry: Container) -> Sequence[Container]:
    return entry if isinstance(entry, Sequence) else to_numpy(entry).tolist()


def names_documents(entry: Container) -> bool:
    """Whether an entry of scores says which document each is for."""
    if isinstance(entry, Mapping):
        return True
    first = next(iter(entry), None) if is_list(entry) else None
    return isinstance(first, Mapping | tuple | list | str)


def read_hits(place: str, entry: Container, side: Side, reading: Reading) -> Hits:
    """Read an entry. `place` is how messages speak of it."""
    if isinstance(entry, Mapping) and (side != "y_pred" or not entry):
        return Hits(entry.keys(), entry.values())
    if side == "y_true" and isinstance(entry, str | Integral) and not isinstance(entry, bool):
        entry = [entry]
    if is_list(entry):
        # A set has no order, so its documents all tie.
        tied = [1] * len(entry) if isinstance(entry, Set) and side != "y_score" else None
        hits = Hits(entry, tied) if tied else _unpadded(_listed_hits(place, entry, side, reading))
        if side != "y_score" or hits.numbers is not None or not hits.documents:
            return hits
    what = "a mapping" if isinstance(entry, Mapping) else quoted(entry)
    raise InputError(f"{place} is {what}.\nGive each query {_FORMS[side]}.")


def _listed_hits(place: str, entry: Container, side: Side, reading: Reading) -> Hits:
    items = list(entry) if isinstance(entry, Set) else items_of(entry)
    if items and all(isinstance(item, Mapping) for item in items):
        return _from_mappings(place, items, side, reading)
    if items and all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        documents, numbers = zip(*items, strict=True)
        # A tuple such as ("report", 3) is an id, unless scores were announced.
        fractional = any(isinstance(n, Real) and not isinstance(n, Integral) for n in numbers)
        if side == "y_score" or fractional or isinstance(items[0], list):
            return Hits(documents, numbers)
    return Hits(items, None)


def _unpadded(hits: Hits) -> Hits:
    """Only the end of a list is padding: to close a gap within it would raise the ranks behind the gap."""
    documents = list(hits.documents)
    while documents and isinstance(documents[-1], Real) and documents[-1] == PADDING:
        documents.pop()
    return Hits(documents, None if hits.numbers is None else list(hits.numbers)[: len(documents)])


def _from_mappings(place: str, hits: Sequence[Mapping[str, Container]], side: Side, reading: Reading) -> Hits:
    try:
        id_key, number_key, rank_key = _hit_keys(tuple(hits[0]), reading.document, side == "y_true")
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if rank_key is not None and all(isinstance(hit.get(rank_key), Real) for hit in hits):
        hits = sorted(hits, key=lambda hit: hit[rank_key])
    documents: list[Container] = list(hits)
    for step in id_key:
        documents = [hit.get(step) if isinstance(hit, Mapping) else None for hit in documents]
    return Hits(documents, None if number_key is None else [hit.get(number_key) for hit in hits])


@lru_cache(maxsize=64)
def _hit_keys(
    keys: tuple[str, ...], document: object, judged: bool
) -> tuple[list[str], str | None, str | None]:
    """The path to a hit's id, and the keys of its number and of its rank."""
    header = Header("a hit", keys, from_file=False)
    path = [] if document is None else [str(document)] if document in keys else str(document).split(".")
    # The judgements need not keep their ids where the run does.
    if (not path or (judged and path[0] not in keys)) and (found := header.recognise("hit")) is not None:
        path = [keys[found]]
    if not path or path[0] not in keys:
        raise InputError(
            f"a hit has the keys {listed(keys)}.\nName the one that holds its id with {option('document')}."
        )
    roles = ("relevance", "hit_score") if judged else ("hit_score",)
    numbers = next(filter(None, map(header.usual, roles)), [])
    if len(numbers) > 1:
        raise InputError(f"a hit has the numbers {listed(keys[at] for at in numbers)}.\nKeep one of them.")
    ranks = header.usual("rank")
    return path, keys[numbers[0]] if numbers else None, keys[ranks[0]] if ranks else None


def with_scores(place: str, ids: Container, scores: Container) -> Container:
    """The entry for a list of ids that stands beside a list of their scores."""
    if ids is None and scores is None:
        return None
    if not (is_list(ids) and is_list(scores) and len(ids) == len(scores)) or names_documents(scores):
        raise InputError(
            f"{place} needs a list of ids in y_pred, and a list of as many numbers in y_score.\nOtherwise "
            f"pass {option('y_score')} or {option('y_pred')}, not both: each is a whole ranking."
        )
    return list(zip(items_of(ids), items_of(scores), strict=True))


def _steps(query: Ints, numbers: Floats) -> tuple[int, int]:
    """How often the numbers rise, and how often they fall, from one row of a query to the next."""
    within = query[1:] == query[:-1]
    rises, falls = (int((test(numbers[1:], numbers[:-1]) & within).sum()) for test in (np.greater, np.less))
    return rises, falls


def rise_throughout(lengths: Ints, numbers: Floats) -> bool:
    """Whether numbers rise down the rows of every query, as ranks do. `lengths` counts each query's rows."""
    first = numbers[: lengths[:1].sum()]
    if (first[1:] < first[:-1]).any():  # The first query settles nearly every run.
        return False
    rises, falls = _steps(np.arange(len(lengths)).repeat(lengths), numbers)
    return not falls and rises >= int((lengths > 1).sum()) + _TELLING_RISES


def rising_scores(name: str, other_way: str) -> InputError:
    """The refusal of scores that may be ranks or distances. `other_way` is what could replace negating."""
    return InputError(
        f"The scores of {name} rise along every list, as distances do, and ranks, so the last document would "
        f"rank first.\nIf the best is first, {other_way}, or negate the scores. If a higher score is better, "
        "list it first."
    )


def refuse_other_order(name: str, query: Ints, scores: Floats, side: Side, reading: Reading) -> None:
    """Refuse lists whose scores and order could each be the ranking. The rows stand as they were listed."""
    rises, falls = _steps(query, scores)
    if side == "y_score" and rises and not falls:
        as_listed = f"pass the lists as {option('y_pred')} with no {option('y_score')}"
        raise rising_scores(name, "keep only the ids" if reading.ranks_as_scores else as_listed)
    if side == "y_pred" and rises and falls:
        raise InputError(
            f"The lists of {name} are not in the order of their scores.\nPass them as {option('y_score')} to "
            "rank by score, or keep only the ids to rank them as they are listed."
        )


def may_be_joined(entry: object) -> bool:
    """Whether a lone gold id could be several, such as "d1,d2"."""
    return isinstance(entry, str) and _SEPARATOR.search(entry) is not None


def refuse_joined_ids(truth: Listing, run: Listing) -> None:
    """Refuse a gold id that could be several if the run retrieves a part of it, and not the whole."""
    if not truth.doubtful:
        return
    lists = dict(zip(map(str, run.queries), run.mappings(), strict=True))
    for query, gold in truth.doubtful.items():
        retrieved, parts = set(map(str, lists.get(str(query), ()))), _SEPARATOR.split(gold.strip())
        if gold.strip() not in retrieved and not retrieved.isdisjoint(parts):
            raise InputError(
                f"{truth.name}[{quoted(query)}] is {quoted(gold)}, which may be one document or several.\n"
                f'Write a list such as ["a", "b"], or for a file pass {option("separator")}.'
            )
