"""From a verb's arguments to judgements and runs."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.inputs.column import Column
from fmeasure.inputs.containers import common_length, family
from fmeasure.inputs.gather import model_columns
from fmeasure.inputs.labels import encode
from fmeasure.inputs.retrieval.checks import checked_ids, refuse_mismatch
from fmeasure.inputs.retrieval.listing import Listing, Role
from fmeasure.inputs.retrieval.long_tables import LongTable
from fmeasure.inputs.retrieval.mappings import by_query, is_aligned, read_mapping, refuse_misaligned
from fmeasure.inputs.retrieval.per_query import Queries
from fmeasure.inputs.rows import Request, Rows, Source
from fmeasure.inputs.tables.files import Files
from fmeasure.inputs.tables.reading import as_files

if TYPE_CHECKING:
    from fmeasure.inputs.retrieval.sources import Opener
    from fmeasure.inputs.retrieval.trec import TrecFile


def read_queries(request: Request, query: object, document: object, *, lenient: bool) -> Rows:
    """A row for each judged query. The columns' data are `Listing`s, which may have other queries too.

    `query` and `document` name table columns. If `lenient`, a row without its number is left out.
    """
    if request.y_pred and request.y_score:
        raise InputError(
            f"Pass {option('y_score')} or {option('y_pred')}, not both: each is a whole ranking."
        )
    reader = _Reader(request, query, document, lenient)
    truth, runs = reader.arguments() if request.data is None else reader.data()
    judged = list(compress(truth.queries, truth.lengths.tolist()))
    if not judged:
        raise InputError(f"There is nothing to score: {truth.name} has no judgements.")
    for run in runs:
        refuse_mismatch(truth, run)
    units, by = Queries(judged, truth.queries, reader.tables, reader.in_lists).units(request)
    names = list(dict.fromkeys(side.name for side in (truth, *runs)))
    source = Source(", ".join(names) * reader.from_files, reader.columns, by, request.models or reader.models)
    columns = tuple(Column(run, run.name) for run in runs)
    predictions, scores = ((), columns) if all(run.scored for run in runs) else (columns, ())
    ids = (
        None
        if reader.in_lists and request.ids is None
        else Column(Coded(np.arange(len(judged)), judged), "query")
    )
    return Rows(Column(truth, truth.name), predictions, scores, units, source, ids)


@dataclass
class _Reader:
    """Reads one request, and keeps what a heading should say of it."""

    request: Request
    query: object
    document: object
    lenient: bool
    tables: list[LongTable] = field(default_factory=list)
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    models: tuple[str, ...] = ()
    in_lists: bool = False
    from_files: bool = False

    @property
    def role(self) -> Role:
        return "y_pred" if self.request.y_pred else "y_score"

    def arguments(self) -> tuple[Listing, list[Listing]]:
        """Each argument is a Python container, a path or a table."""
        request, role = self.request, self.role
        given = model_columns(request.y_pred or request.y_score, role, request.models)
        if request.y_true is None or not given:
            raise InputError("There is nothing to score: pass y_true, and y_score or y_pred.")
        sides = [Column(request.y_true, "y_true"), *given]
        held = [None if _is_table(side.data) else by_query(side, flat=role == "y_score") for side in sides]
        held = self._paired(sides, held)
        aligned = role == "y_score" and all(side is not None and is_aligned(side) for side in held)
        listings: list[Listing] = []
        for side, entries in zip(sides, held, strict=True):
            own: Role = role if listings else "y_true"
            if entries is None:
                opened = self._opener.open(side.data, side.name)
                listings.append(
                    self._run(opened, None) if listings else self._truth(opened, None, alone=True)
                )
            else:
                listings.append(read_mapping(side.name, entries, own, aligned=aligned, lenient=self.lenient))
                if aligned and held[0] is not None:
                    refuse_misaligned(held[0], entries, side.name)
        self.from_files = all(isinstance(side.data, str | os.PathLike) for side in sides)
        return listings[0], listings[1:]

    def _paired(
        self, sides: Sequence[Column], held: list[Mapping[Any, Any] | None]
    ) -> list[Mapping[Any, Any] | None]:
        """Entries that come in lists are paired by position, and named by `ids` if that is given."""
        listed = [
            entries is not None and entries is not side.data
            for side, entries in zip(sides, held, strict=True)
        ]
        if not any(listed):
            self._refuse_ids()
            return held
        if not all(listed):
            raise InputError(
                f"{sides[listed.index(True)].name} is a list, but {sides[listed.index(False)].name} names "
                "its queries.\nPass a mapping from each query, or lists in both."
            )
        named = [] if self.request.ids is None else [Column(self.request.ids, "ids")]
        common_length(
            [*(Column(range(len(e or ())), side.name) for side, e in zip(sides, held, strict=True)), *named]
        )
        self.in_lists = True
        _refuse_other_indexes(sides)
        if not named:
            return held
        ids = checked_ids(replace(named[0], data=encode(named[0]).tolist()))
        if len(set(ids)) < len(ids):
            raise InputError(
                f"ids holds {quoted(Counter(ids).most_common(1)[0][0])} twice. Name each query once."
            )
        return [dict(zip(ids, (entries or {}).values(), strict=True)) for entries in held]

    def _refuse_ids(self) -> None:
        if self.request.ids is not None:
            raise InputError(
                f"Queries are their own ids here, so leave out {option('ids')}. Name their column "
                f"with {option('query')}."
            )

    def data(self) -> tuple[Listing, list[Listing]]:
        """`data` is one table, or the judgements and then runs. The arguments name columns."""
        request, data = self.request, self.request.data
        self._refuse_ids()
        names = request.y_pred or request.y_score or (None,)
        for name in (request.y_true, *names):
            if not isinstance(name, str | int | None):
                raise InputError("With data, y_true, y_score and y_pred each name one column of it.")
        self.from_files = as_files(data) is not None
        files, opener = self._files, self._opener
        first, *others = (opener.open(one, "data") for one in (files.paths if files is data else [data]))
        holders = [first, *others] if files.shared_truth or not others else others
        if first in holders and not isinstance(first, LongTable):
            raise InputError(
                f"{first.name} is no table with a header, so it cannot hold both judgements and scores.\n"
                "Pass the TREC qrels file, and then each run file."
            )
        truth = self._truth(first, request.y_true, alone=first not in holders)
        for other in others if files.shared_truth else ():
            _refuse_other_truth(truth, self._truth(other, request.y_true, alone=False))
        if len(holders) > 1 and len(names) not in (1, len(holders)):
            raise InputError(f"There are {len(holders)} runs, but {len(names)} columns of scores are named.")
        size = max(len(holders), len(names))
        pairs = list(zip(holders * (size // len(holders)), names * (size // len(names)), strict=True))
        runs = [self._run(*pair) for pair in pairs]
        if size > 1:
            self.models = _distinct([run.name for run in runs] if len(holders) > 1 else list(map(str, names)))
        return truth, runs

    @cached_property
    def _opener(self) -> "Opener":
        """Its scratch copies last as long as it does."""
        from fmeasure.inputs.retrieval.sources import Opener

        return Opener(self._files, self.query, self.document)

    @property
    def _files(self) -> Files:
        return self.request.data if isinstance(self.request.data, Files) else Files(())

    def _truth(self, opened: "TrecFile | LongTable", name: object, *, alone: bool) -> Listing:
        if not isinstance(opened, LongTable):
            return opened.judgements()
        place = opened.relevance_place(name, alone=alone)
        self._used(opened, "truth", place)
        return opened.listing(place, "y_true", lenient=self.lenient)

    def _run(self, opened: "TrecFile | LongTable", name: object) -> Listing:
        if not isinstance(opened, LongTable):
            if name is not None:
                raise InputError(
                    f"{opened.name} is a TREC run, which has no column {quoted(name)} and is ranked by its "
                    f"scores. Leave out {option(self.role)}."
                )
            return opened.run()
        place, role = opened.ranking_place(name, self.role)
        self._used(opened, "score" if role == "y_score" else "rank", place)
        return opened.listing(place, role, lenient=self.lenient)

    def _used(self, table: LongTable, role: str, place: int | None) -> None:
        self.tables += [table] * (table not in self.tables)
        for key, used in {"query": table.query_place, "document": table.document_place, role: place}.items():
            if used is not None:
                self.columns[key] = tuple(
                    dict.fromkeys((*self.columns.get(key, ()), table.header.shown(used)))
                )


def _is_table(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) or hasattr(type(data), "columns")


def _refuse_other_indexes(sides: Sequence[Column]) -> None:
    """Series that are keyed by query or document must not be paired by position."""
    indexed = [side for side in sides if family(side.data) == "pandas" and hasattr(side.data, "iloc")]
    for side in indexed[1:]:
        if len(side.data) == len(indexed[0].data) and not side.data.index.equals(indexed[0].data.index):
            raise InputError(
                f"The indexes of {indexed[0].name} and {side.name} differ.\nPass mappings (.to_dict()) to "
                "pair them by key, or lists to pair them by position."
            )


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    """A run that is compared with itself still needs two names."""
    return tuple(
        f"{name} ({place + 1})" if name in names[:place] else name for place, name in enumerate(names)
    )


def _refuse_other_truth(first: Listing, other: Listing) -> None:
    ours, theirs = (dict(zip(side.queries, side.mappings(), strict=True)) for side in (first, other))
    for query in (*ours, *theirs):
        if ours.get(query) != theirs.get(query):
            raise InputError(
                f"{first.name} and {other.name} judge query {quoted(query)} differently.\n"
                "Pass one file with all judgements first, and then each run."
            )
