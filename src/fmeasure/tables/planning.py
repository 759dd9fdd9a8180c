"""Making a plan from a request and the tables' headers: first the columns it names, then the others."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.settings import Settings
from fmeasure.inputs.model_names import model_sources
from fmeasure.inputs.names import Header
from fmeasure.inputs.rows import Form, Request, is_key
from fmeasure.tables.plan import Field, Kind, Plan
from fmeasure.tables.recognition import Classes, with_copies, with_models, with_truth

BY_POSITION = "none"
"""As the id's name, this joins files by position even if they have ids."""


def make_plan(
    request: Request,
    form: Form,
    settings: Settings,
    headers: Sequence[Header],
    classes: Classes,
    *,
    shared_truth: bool = False,
) -> Plan:
    """Find the columns that a request names, and recognise the others."""
    plan = Plan(
        tuple(headers),
        form,
        shared_truth,
        by=tuple(_anywhere(headers, name, "by", "key") for name in _names(request.by, "by")),
        named={
            keyword: _anywhere(headers, name, keyword, "key" if is_key(keyword) else "number")
            for keyword, name in request.per_row.items()
        },
        ids=_ids(headers, _names(request.ids, "ids")),
    )
    predictions, scores = _models(plan, request.y_pred, "y_pred"), _models(plan, request.y_score, "y_score")
    if predictions and scores and len(predictions) != len(scores):
        raise InputError(f"Name as many columns with {option('y_pred')} as with {option('y_score')}.")
    plan = replace(plan, predictions=predictions, scores=scores)
    if request.y_true is None:
        plan = with_truth(plan, classes)
    else:
        plan = replace(plan, truth=_named(plan, 0, request.y_true, "y_true"))
    if not (predictions or scores):
        plan = with_models(plan, request, settings, classes)
    # Ids already pair the rows, so one model may be held to a named truth that was revised since it ran.
    revised = plan.ids and request.y_true is not None and request.needs != "models"
    return plan if revised else with_copies(plan)


def _names(given: Any, keyword: str) -> list[Any]:
    if given is None:
        return []
    names = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str | int | np.integer) for name in names):
        raise InputError(
            f"With data=, {keyword} is the name of a column, but it is of type {type(given).__name__}.\n"
            "Add those values to the table as a column, or pass all columns without data=."
        )
    return names


def _named(plan: Plan, table: int, entry: Any, keyword: str) -> Field:
    """The columns of one role. A name with a star, such as prob_*, stands for all that it fits."""
    header, places = plan.headers[table], []
    for name in _names(entry, keyword):
        starred = "*" in str(name) and header.find(name) is None
        fitting = [p for p, column in enumerate(header.columns) if starred and fnmatchcase(str(column), name)]
        places += fitting or [header.require(name, keyword)]
    if len(set(places)) < len(places) or not places:
        raise InputError(f"{option(keyword)} must name each of its columns once.")
    return plan.field(table, places, keyword)


def _anywhere(headers: Sequence[Header], name: Any, keyword: str, kind: Kind) -> Field:
    """A column of the first table that has it."""
    if len(names := _names(name, keyword)) != 1:
        raise InputError(
            f"With data=, {option(keyword)} is the name of one column, but {len(names):,} values were given."
        )
    table = next((table for table, header in enumerate(headers) if header.find(names[0]) is not None), 0)
    return Field(table, (headers[table].require(names[0], keyword),), kind)


def _models(plan: Plan, entries: Sequence[Any], keyword: str) -> tuple[Field, ...]:
    sources = model_sources(plan.model_tables, entries, keyword)
    return tuple(_named(plan, table, entry, keyword) for table, entry in sources)


def _ids(headers: Sequence[Header], names: Sequence[Any]) -> tuple[Field, ...]:
    """Each table's id: those of the named columns that it has, or else its column with a usual name."""
    if names == [BY_POSITION] and all(header.find(BY_POSITION) is None for header in headers):
        return ()
    for name in names:
        _anywhere(headers, name, "ids", "key")
    found = [_id_places(header, names, joined=len(headers) > 1) for header in headers]
    widths = list(map(len, found))
    if min(widths) < max(widths):
        widest = widths.index(max(widths))
        has, lacks = headers[widest], headers[widths.index(min(widths))]
        raise InputError(
            f"{has.name} has the id {listed(map(has.shown, found[widest]))}, but {lacks.name} does "
            f"not. {lacks.describe()}\nName the id with {option('ids')}, or pass "
            f"{option('ids', BY_POSITION)} if the rows are in the same order."
        )
    return tuple(Field(table, tuple(places), "key") for table, places in enumerate(found) if places)


def _id_places(header: Header, names: Sequence[Any], *, joined: bool) -> list[int]:
    if named := [place for name in names if (place := header.find(name)) is not None]:
        return named
    usual = header.usual("ids")
    if joined:
        header.recognise("ids", usual)
    return usual if len(usual) == 1 else []
