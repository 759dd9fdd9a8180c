"""Making a plan from a request and the tables' headers: first the columns it names, then the others.

A column that the request does not name is chosen only if no other could be meant.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import zip_longest

import numpy as np

from fmeasure.core.errors import InputError, NoTruthColumn, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.inputs.ids import NO_IDS
from fmeasure.inputs.model_names import model_sources
from fmeasure.inputs.names import VOCABULARY, Header, is_usual, loose, role_in_name
from fmeasure.inputs.rows import Form, Request, is_key
from fmeasure.tables.plan import Field, Kind, Plan
from fmeasure.tables.summaries import confusion_matrix_refusal, has_confusion_layout

Classes = Callable[[Field], Sequence[object]]
"""Reads the distinct values of a column."""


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
    for keyword, name in request.stacked.items():  # They are read among the groups, but are no `by`.
        _anywhere(headers, name, keyword, "key")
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
        return _with_values(plan)
    if request.y_true is not None:
        plan = replace(plan, truth=named_field(plan, 0, request.y_true, "y_true"))
    elif request.needs != "outputs":
        plan = _with_truth(plan, classes)
    if not (predictions or scores):
        plan = _with_models(plan, request, settings, classes)
    _refuse_truth_as_output(plan)
    # Ids already pair the rows, so one model may be held to a named truth that was revised since it ran.
    revised = plan.ids and request.y_true is not None and request.needs != "models"
    return plan if revised else _with_copies(plan)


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
    for field in (*plan.predictions, *plan.scores):
        if field.table == plan.truth.table and (both := set(field.places) & set(plan.truth.places)):
            keyword = "y_score" if field.kind == "score" else "y_pred"
            raise plan.headers[field.table].truth_as_output(min(both), keyword)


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


def _with_truth(plan: Plan, classes: Classes) -> Plan:
    """By its name; or, in a file of its own, the only column left or the shared indicator columns."""
    header, spare = plan.headers[0], plan.spare(0)
    place = header.recognise("y_true", plan.unused(0))
    if 0 not in plan.model_tables:
        shared = [p for p in spare if all(h.find(header.shown(p)) is not None for h in plan.headers[1:])]
        if plan.form == "label_set" and len(shared) > 1 and place not in header.usual("lists"):
            return _with_indicators(plan, shared, [place for place in spare if place not in shared], classes)
        place = _sole(header, spare, unless=("y_pred", "y_score")) if place is None else place
    if place is None and len(pairs := _named_pairs(header)) == 1 and pairs[0][0] in plan.unused(0):
        place = pairs[0][0]
    if place is None:
        if has_confusion_layout(plan, classes):
            raise confusion_matrix_refusal(plan)
        raise _not_found(header, "y_true", _other_tasks() if plan.form == "one_label" else "")
    return replace(plan, truth=plan.field(0, [place], "y_true"))


def _named_pairs(header: Header) -> list[tuple[int, int]]:
    """Columns of truth and prediction whose names say so: true_mood or mood, beside predicted_mood."""
    roles = [role_in_name(name) or ("", loose(name)) for name in header.columns]
    marked = {rest: place for place, (role, rest) in enumerate(roles) if role == "y_true"}
    truths = {rest: place for place, (role, rest) in enumerate(roles) if not role} | marked
    return [
        (truths[rest], place)
        for place, (role, rest) in enumerate(roles)
        if role == "y_pred" and rest and rest in truths
    ]


def _with_values(plan: Plan) -> Plan:
    """Where there is no truth: each table's column of numbers, of which the first also stands in for one."""
    scores = list(plan.scores)
    for table, header in enumerate(() if scores else plan.headers):
        place = header.recognise("value", plan.unused(table))
        place = _sole(header, plan.spare(table), unless=()) if place is None else place
        if place is None:
            raise _not_found(header, "y_score")
        scores.append(plan.field(table, [place], "y_score"))
    return replace(plan, truth=scores[0], scores=tuple(scores))


def _with_indicators(plan: Plan, shared: Sequence[int], left: Sequence[int], classes: Classes) -> Plan:
    header, bits = plan.headers[0], {"0", "1", "true", "false"}
    names = [header.shown(place) for place in left]
    values = (set(map(_spelled, classes(Field(0, (place,), "label")))) for place in left)
    unmatched = tuple(name for name, found in zip(names, values, strict=True) if found and found <= bits)
    notes = (f"Not scored, as only {header.name} has them: {listed(names)}.",) if left else ()
    return replace(plan, truth=plan.field(0, shared, "y_true"), unmatched=unmatched, notes=plan.notes + notes)


def _sole(header: Header, spare: Sequence[int], unless: Sequence[str]) -> int | None:
    """The only column left. If it is the only one at all, its name may really be the first label."""
    if len(spare) != 1 or any(spare[0] in header.usual(keyword) for keyword in unless):
        return None
    known = any(is_usual(header.columns[spare[0]], role) for role in ("y_true", "y_pred", "y_score", "ids"))
    return spare[0] if known or header.numbered or not header.from_file or len(header.columns) > 1 else None


def _with_models(plan: Plan, request: Request, settings: Settings, classes: Classes) -> Plan:
    """Each table's predictions, scores or both; but only those that every table has."""
    tables = plan.model_tables
    if request.needs == "models" and len(tables) == 1:
        raise InputError(
            f"Name a column for each model, the baseline first, with {option('y_pred')} or "
            f"{option('y_score')}.\n{plan.headers[tables[0]].describe()}"
        )
    wanted = "y_score" if request.needs == "scores" or settings.threshold is not None else "y_pred"
    found, unsure = [], []
    for table in tables:
        fields = _by_name(plan, table, wanted, logits=settings.logits)
        if not fields and plan.form == "one_label" and (matrix := _by_class(plan, table, classes, settings)):
            fields = [matrix]
            unsure += [matrix] if _is_doubtful(plan, matrix) and not settings.logits else []
        if not fields and plan.truth.places == (0,) and has_confusion_layout(plan, classes):
            raise confusion_matrix_refusal(plan)
        if not fields:
            star = f"\nA star stands for a column for each class, as in {option('y_score', 'prob_*')}."
            raise _not_found(plan.headers[table], wanted, star * (len(plan.spare(table)) > 1))
        found += fields
    predictions = tuple(field for field in found if field.kind != "score")
    scores = tuple(field for field in found if field.kind == "score")
    if len(tables) not in (len(predictions), len(scores)):
        raise InputError(
            f"{plan.headers[predictions[0].table].name} holds predictions, but another file holds only "
            f"scores.\nName columns of one kind, with {option('y_pred')} or {option('y_score')}."
        )
    predictions, scores = (side if len(side) == len(tables) else () for side in (predictions, scores))
    return replace(plan, predictions=predictions, scores=scores, unsure=tuple(unsure))


def _by_name(plan: Plan, table: int, wanted: str, *, logits: bool) -> list[Field]:
    header, unused = plan.headers[table], plan.unused(table)
    scores = [place for place in header.usual("y_score") if place in unused and plan.form != "nested"]
    place = header.recognise("y_pred", unused) if wanted == "y_pred" else None
    if place is None and wanted == "y_pred" and table == plan.truth.table and not logits:
        partners = [p for true, p in _named_pairs(header) if (true,) == plan.truth.places and p in unused]
        place = partners[0] if len(partners) == 1 else None
    if place is not None:
        beside = (
            [plan.field(table, scores, "y_score")] if len(scores) == 1 and plan.form == "one_label" else []
        )
        return [plan.field(table, [place], "y_pred"), *beside]
    wanted = "y_score" if logits else wanted
    if 0 not in plan.model_tables and (places := _like_truth(plan, table, wanted, scored=bool(scores))):
        return [plan.field(table, places, wanted)]
    header.recognise("y_score", scores)
    return [plan.field(table, scores, "y_score")] if scores else []


def _like_truth(plan: Plan, table: int, wanted: str, *, scored: bool) -> list[int]:
    """In a file of predictions: the columns named like the truth's, or the only one there is."""
    header, spare, same = plan.headers[table], plan.spare(table), _same_as_truth(plan, table)
    if len(plan.truth.places) > 1:
        return same
    answers = [place for place in header.usual("either") if place in spare]
    if scored:
        if answers and wanted == "y_pred":
            raise InputError(
                f"In {header.name}, {quoted(header.shown(answers[0]))} may be the prediction or a copy of "
                f"the truth.\nName the model's columns with {option('y_pred')}, {option('y_score')} or both."
            )
        return []
    answers = same or answers
    # Beside a column of the model's own, one named like the truth may be a copy, which would score 100%.
    shared = [p for p in spare if not header.numbered and plan.headers[0].find(header.shown(p)) is not None]
    own = [place for place in spare if place not in answers + shared]
    if answers:
        return answers if len(answers) == 1 and not own else []
    sole = _sole(header, own, unless=("y_true",))
    return [] if sole is None else [sole]


def _same_as_truth(plan: Plan, table: int) -> list[int]:
    """A table's unused columns with the names of the truth's, if it has all of them."""
    unused = set(plan.unused(table))
    found = map(plan.headers[table].find, plan.names(plan.truth))
    places = [place for place in found if place is not None and place in unused]
    return places if len(places) == len(plan.truth.places) else []


def _by_class(plan: Plan, table: int, read: Classes, settings: Settings) -> Field | None:
    """Score columns named after the classes, perhaps with the same words around each: prob_cat, prob_dog."""
    header = plan.headers[table]
    names = {place: header.shown(place).casefold() for place in plan.spare(table)}
    if len(names) < 2 or header.numbered or not plan.truth.places:
        return None
    classes = {_spelled(label) for label in read(plan.truth) if label is not None} - {""}
    if not 1 < len(classes) <= len(names):
        return None
    around = rf"(.*[\W_]|){re.escape(max(sorted(classes), key=len))}([\W_].*|)"
    affixes = {found.groups() for name in names.values() if (found := re.fullmatch(around, name))}
    fitting = [(a, z) for a, z in affixes if {a + label + z for label in classes} <= set(names.values())]
    if len(fitting) != 1:
        return None
    ((start, end),) = fitting
    if start or end:
        places = [place for place, name in names.items() if name.startswith(start) and name.endswith(end)]
    else:
        classes.update(map(_spelled, settings.labels or ()))
        places = [place for place, name in names.items() if name in classes]
    return plan.field(table, places, "y_score")


def _spelled(label: object) -> str:
    return re.sub(r"^(-?\d+)\.0$", r"\1", str(label).strip().casefold())


def _is_doubtful(plan: Plan, matrix: Field) -> bool:
    """Another column may belong to a class without true rows; and pred_0 and pred_1 may be two models."""
    numbered = all(re.fullmatch(r"\D+\d+\D*", name) for name in plan.names(matrix))
    return numbered or len(matrix.places) < len(plan.spare(matrix.table))


def _with_copies(plan: Plan) -> Plan:
    """The truth as the other tables hold it. Beside scores alone, a column "label" may be the prediction."""
    copies = []
    for table, header in list(enumerate(plan.headers))[1:]:
        usual = [place for place in header.usual("y_true") if place in plan.unused(table)]
        places = _same_as_truth(plan, table) or (usual if len(usual) == len(plan.truth.places) == 1 else [])
        if plan.shared_truth and not places:
            raise _not_found(header, "y_true")
        if places and not (header.numbered and not plan.shared_truth):
            plainly_truth = places[0] in usual and places[0] not in header.usual("either")
            if plan.shared_truth or plan.predictions or plainly_truth:
                copies.append(replace(plan.truth, table=table, places=tuple(places)))
    return replace(plan, copies=tuple(copies))


def _other_tasks() -> str:
    return (
        f"\nFor a 0/1 column for each label, pass {option('task', 'multilabel')}; for CoNLL files, "
        f"{option('task', 'entities')}; for TREC files, {option('task', 'retrieval')}."
    )


def _not_found(header: Header, keyword: str, hint: str = "") -> InputError:
    other = f", or the scores with {option('y_score')}" if keyword == "y_pred" else ""
    return (NoTruthColumn if keyword == "y_true" else InputError)(
        f"In {header.name}, no column is plainly {VOCABULARY[keyword].noun}. "
        f"Name it with {option(keyword)}{other}.\n{header.describe()}{hint}"
    )
