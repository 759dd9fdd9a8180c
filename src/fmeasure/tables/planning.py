"""Making a plan from a request and the tables' headers: first the columns it names, then the others."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import zip_longest

import numpy as np

from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.inputs.ids import NO_IDS
from fmeasure.inputs.model_names import model_sources
from fmeasure.inputs.names import Header
from fmeasure.inputs.rows import Form, Request, is_key
from fmeasure.tables.plan import Field, Kind, Plan
from fmeasure.tables.recognition import Classes, with_copies, with_models, with_truth, with_values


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
        shared_truth or not request.has_truth,
        by=tuple(
            replace(_anywhere(headers, name, "by", "key"), binning=binning)
            for name, binning in zip_longest(_names(request.by, "by"), request.binnings)
        ),
        named={
            keyword: _anywhere(headers, name, keyword, "key" if is_key(keyword) else "number")
            for keyword, name in request.per_row.items()
        },
        ids=() if request.declines_ids else _ids(headers, _names(request.ids, "ids")),
    )
    plan = replace(plan, unique=_unique(plan, request))
    if len(headers) > 1 and not plan.ids:
        plan = replace(plan, notes=("The rows of the files are paired by position, not by an id.",))
    predictions, scores = _models(plan, request.y_pred, "y_pred"), _models(plan, request.y_score, "y_score")
    if predictions and scores and len(predictions) != len(scores):
        raise InputError(f"Name as many columns with {option('y_pred')} as with {option('y_score')}.")
    plan = replace(plan, predictions=predictions, scores=scores)
    if not request.has_truth:
        return with_values(plan)
    if request.y_true is not None:
        plan = replace(plan, truth=named_field(plan, 0, request.y_true, "y_true"))
    elif request.needs != "outputs":
        plan = with_truth(plan, classes)
    if not (predictions or scores):
        plan = with_models(plan, request, settings, classes)
    _refuse_truth_as_output(plan)
    # Ids already pair the rows, so one model may be held to a named truth that was revised since it ran.
    revised = plan.ids and request.y_true is not None and request.needs != "models"
    return plan if revised else with_copies(plan)


def _unique(plan: Plan, request: Request) -> Field | None:
    """The columns of a lone table whose values may not repeat. Joined tables are checked as they are paired.

    A column with a usual name for ids counts too, unless clusters already say which rows belong together.
    Where mistakes are listed or batches are tracked, ids only name the rows.
    """
    if len(plan.headers) > 1 or request.itemize or request.declines_ids:
        return None
    if request.names_ids:
        return plan.ids[0] if plan.ids else None
    usual = plan.headers[0].usual("ids")
    return Field(0, tuple(usual), "key") if usual and "cluster" not in plan.named else None


def _refuse_truth_as_output(plan: Plan) -> None:
    """A column that is held against itself has a perfect score."""
    for field in (*plan.predictions, *plan.scores):
        if field.table == plan.truth.table and (both := set(field.places) & set(plan.truth.places)):
            header, keyword = plan.headers[field.table], "y_score" if field.kind == "score" else "y_pred"
            raise InputError(
                f"In {header.name}, column {quoted(header.shown(min(both)))} is both the truth and the "
                f"model's output.\nName another with {option(keyword)}. {header.describe()}"
            )


def _names(given: object, keyword: str) -> list[object]:
    if given is None:
        return []
    names = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str | int | np.integer) for name in names):
        raise InputError(
            f"With data=, {keyword} is the name of a column, but it is of type {type(given).__name__}.\n"
            "Add those values to the table as a column, or pass all columns without data=."
        )
    return names


def named_field(plan: Plan, table: int, entry: object, keyword: str) -> Field:
    """The columns of one role. A name with a star, such as prob_*, stands for all that it fits."""
    header, places = plan.headers[table], []
    for name in _names(entry, keyword):
        starred = "*" in str(name) and header.find(name) is None
        fitting = [
            p for p, column in enumerate(header.columns) if starred and fnmatchcase(str(column), str(name))
        ]
        places += fitting or [header.require(name, keyword)]
    if len(set(places)) < len(places) or not places:
        raise InputError(f"{option(keyword)} must name each of its columns once.")
    return plan.field(table, places, keyword)


def _anywhere(headers: Sequence[Header], name: object, keyword: str, kind: Kind) -> Field:
    """A column of the first table that has it."""
    if len(names := _names(name, keyword)) != 1:
        raise InputError(
            f"With data=, {option(keyword)} is the name of one column, but {len(names):,} values were given."
        )
    table = next((table for table, header in enumerate(headers) if header.find(names[0]) is not None), 0)
    return Field(table, (headers[table].require(names[0], keyword),), kind)


def _models(plan: Plan, entries: Sequence[object], keyword: str) -> tuple[Field, ...]:
    sources = model_sources(plan.model_tables, entries, keyword)
    return tuple(named_field(plan, table, entry, keyword) for table, entry in sources)


def _ids(headers: Sequence[Header], names: Sequence[object]) -> tuple[Field, ...]:
    """Each table's id: those of the named columns that it has, or else its column with a usual name."""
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
            f"{option('ids', NO_IDS)} if the rows are in the same order."
        )
    return tuple(Field(table, tuple(places), "key") for table, places in enumerate(found) if places)


def _id_places(header: Header, names: Sequence[object], *, joined: bool) -> list[int]:
    if named := [place for name in names if (place := header.find(name)) is not None]:
        return named
    usual = header.usual("ids")
    if joined:
        header.recognise("ids", usual)
    return usual if len(usual) == 1 else []
