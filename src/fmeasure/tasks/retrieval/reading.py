"""From a verb's arguments to judgements and runs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.files.paths import Files
from fmeasure.inputs.gather import model_columns
from fmeasure.inputs.keyed import Keys
from fmeasure.inputs.model_names import model_names, model_sources
from fmeasure.inputs.rows import Request, Rows, Source
from fmeasure.tables.reading import as_files
from fmeasure.tasks.retrieval.checks import refuse_mismatch
from fmeasure.tasks.retrieval.listing import Listing, Role
from fmeasure.tasks.retrieval.long_tables import LongTable
from fmeasure.tasks.retrieval.mappings import is_aligned, read_mapping
from fmeasure.tasks.retrieval.per_query import with_columns_read
from fmeasure.tasks.retrieval.positions import keyed_by_position, refuse_misaligned
from fmeasure.tasks.retrieval.sources import Opener


@dataclass(frozen=True, eq=False)
class _Sides:
    """The judgements and each run, and how they came."""

    truth: Listing
    runs: list[Listing]
    from_files: bool
    in_lists: bool = False
    models: tuple[str, ...] = ()


def read_queries(request: Request, query: object, document: object, *, lenient: bool) -> Rows:
    """A row for each judged query. The columns' data are `Listing`s, which may have other queries too.

    `query` and `document` name table columns. If `lenient`, a row without its number is left out.
    """
    if request.y_pred and request.y_score:
        raise InputError(
            f"Pass {option('y_score')} or {option('y_pred')}, not both: each is a whole ranking."
        )
    role: Role = "y_pred" if request.y_pred else "y_score"
    opener = Opener(request.data if isinstance(request.data, Files) else Files(()), query, document, lenient)
    sides = (_from_arguments if request.data is None else _from_data)(request, role, opener)
    truth, runs = sides.truth, sides.runs
    judged = list(compress(truth.queries, truth.lengths.tolist()))
    if not judged:
        raise InputError(f"There is nothing to score: {truth.name} has no judgements.")
    for run in runs:
        refuse_mismatch(truth, run)
    keys = Keys("query", judged, truth.queries, sides.in_lists, "judged query")
    units, by = keys.units(with_columns_read(request, opener.tables, judged))
    name = ", ".join(dict.fromkeys(side.name for side in (truth, *runs))) if sides.from_files else ""
    source = Source(name, opener.columns(), by, request.models or sides.models)
    columns = tuple(Column(run, run.name) for run in runs)
    predictions, scores = ((), columns) if all(run.scored for run in runs) else (columns, ())
    nameless = sides.in_lists and request.ids is None
    ids = None if nameless else Column(Coded(np.arange(len(judged)), judged), "query")
    return Rows(Column(truth, truth.name), predictions, scores, units, source, ids)


def _from_arguments(request: Request, role: Role, opener: Opener) -> _Sides:
    """Each argument is a mapping, a list, a path or a table."""
    given = model_columns(request.y_pred or request.y_score, role, request.models)
    if request.y_true is None or not given:
        raise InputError("There is nothing to score: pass y_true, and y_score or y_pred.")
    sides = [Column(request.y_true, "y_true"), *given]
    listed = [side for side in sides if not _names_queries(side.data)]
    if not listed:
        _refuse_ids(request)
    elif len(listed) == len(sides):
        sides = keyed_by_position(sides, request.ids, flat=role == "y_score")
    else:
        named = next(side for side in sides if side not in listed)
        raise InputError(
            f"{listed[0].name} is a list, but {named.name} names its queries.\n"
            "Pass a mapping from each query, or lists in both."
        )
    aligned = role == "y_score" and all(isinstance(s.data, Mapping) and is_aligned(s.data) for s in sides)

    def read(side: Column, role: Role) -> Listing:
        if isinstance(side.data, Mapping):
            return read_mapping(side.name, side.data, role, aligned=aligned, lenient=opener.lenient)
        opened = opener.open(side.data, side.name)
        return opened.judgements(None, alone=True) if role == "y_true" else opened.run(None, role)

    truth, runs = read(sides[0], "y_true"), [read(side, role) for side in sides[1:]]
    for side in sides[1:] if aligned else ():
        refuse_misaligned(sides[0].data, side.data, side.name)
    from_files = all(isinstance(side.data, str | os.PathLike) for side in sides)
    return _Sides(truth, runs, from_files, in_lists=bool(listed))


def _from_data(request: Request, role: Role, opener: Opener) -> _Sides:
    """`data` is one table, or the judgements and then runs. The arguments name columns."""
    _refuse_ids(request)
    data, names = request.data, request.y_pred or request.y_score or (None,)
    if not all(isinstance(name, str | int | None) for name in (request.y_true, *names)):
        raise InputError("With data, y_true, y_score and y_pred each name one column of it.")
    first, *others = (opener.open(one, "data") for one in (data.paths if isinstance(data, Files) else [data]))
    shared = opener.files.shared_truth or not others
    if shared and not isinstance(first, LongTable):
        raise InputError(
            f"{first.name} is no table with a header, so it cannot hold both judgements and scores.\n"
            "Pass the TREC qrels file, and then each run file."
        )
    truth = first.judgements(request.y_true, alone=not shared)
    for other in others if shared else ():
        _refuse_other_truth(truth, other.judgements(request.y_true, alone=False))
    holders = [first, *others] if shared else others
    sources = model_sources(holders, names, role)
    paths = [holder.name for holder, _ in sources] if others else []
    models = model_names(paths, [str(name) for _, name in sources]) if len(sources) > 1 else ()
    runs = [holder.run(name, role) for holder, name in sources]
    return _Sides(truth, runs, as_files(data) is not None, models=models)


def _names_queries(data: Any) -> bool:
    return isinstance(data, Mapping | str | os.PathLike) or hasattr(type(data), "columns")


def _refuse_ids(request: Request) -> None:
    if request.ids is not None:
        raise InputError(
            f"Queries are their own ids here, so leave out {option('ids')}. Name their column "
            f"with {option('query')}."
        )


def _refuse_other_truth(first: Listing, other: Listing) -> None:
    ours, theirs = (dict(zip(side.queries, side.mappings(), strict=True)) for side in (first, other))
    for query in (*ours, *theirs):
        if ours.get(query) != theirs.get(query):
            raise InputError(
                f"{first.name} and {other.name} judge query {quoted(query)} differently.\n"
                "Pass one file with all judgements first, and then each run."
            )
