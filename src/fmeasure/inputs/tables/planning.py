"""Making a plan from a request and the tables' headers. A column is chosen only if no other could be meant."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.inputs.rows import Form, Request
from fmeasure.inputs.tables.names import ROLES, Header, loose
from fmeasure.inputs.tables.plan import Field, Kind, Plan

BY_POSITION = "none"
"""As the id's name, this joins files by position even if they have ids."""

_EITHER_SIDE = {"label", "labels", "target", "targets", "y", "tags", "nertags"}
"""Usual names of the truth that files of predictions also give to their answers."""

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
    return _Planner(request, form, settings, tuple(headers), classes, shared_truth).plan()


@dataclass
class _Planner:
    request: Request
    form: Form
    settings: Settings
    headers: tuple[Header, ...]
    classes: Classes
    shared_truth: bool
    taken: list[Field] = field(default_factory=list)
    unsure: list[Field] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def plan(self) -> Plan:
        request = self.request
        by = tuple(self._anywhere(name, "by", "key") for name in _names(request.by, "by"))
        given = {name: getattr(request, name) for name in ("sample_weight", "count", "cluster")}
        named = {
            keyword: self._anywhere(name, keyword, "key" if keyword == "cluster" else "number")
            for keyword, name in (given | dict(request.costs)).items()
            if name is not None
        }
        self.taken += [f for keyword, f in named.items() if keyword != "cluster"]
        ids = self._ids()
        predictions = self._named_models(request.y_pred, "y_pred")
        scores = self._named_models(request.y_score, "y_score")
        self.taken += [*ids, *predictions, *scores]
        truth = self._truth([*by, *named.values()])
        self.taken += [truth]
        if not (predictions or scores):
            predictions, scores = self._recognised_models(truth, [*by, *named.values()])
        if predictions and scores and len(predictions) != len(scores):
            raise InputError(f"Name as many columns with {option('y_pred')} as with {option('y_score')}.")
        copies = self._copies(truth, predictions, scores)
        notes = tuple(dict.fromkeys(self.notes))
        return Plan(
            self.headers, truth, predictions, scores, by, named, ids, copies, tuple(self.unsure), notes
        )

    @property
    def _model_tables(self) -> range:
        return range(0 if self.shared_truth or len(self.headers) == 1 else 1, len(self.headers))

    def _field(self, table: int, places: Iterable[int], keyword: str) -> Field:
        places = tuple(places)
        if keyword == "y_score":
            return Field(table, places, "score")
        if len(places) == 1:
            return Field(table, places, "label" if self.form == "label" else "cells")
        if self.form != "labels":
            raise InputError(
                f"{option(keyword)} names {len(places)} columns. Name one; for a 0/1 column for each label, pass "
                f"{option('task', 'multilabel')}, and for a score for each class, {option('y_score')}."
            )
        return Field(table, places, "indicator")

    def _named(self, table: int, entry: Any, keyword: str) -> Field:
        header, places = self.headers[table], []
        for name in _names(entry, keyword):
            pattern = "*" in str(name) and header.find(name) is None
            matches = [p for p, c in enumerate(header.columns) if pattern and fnmatchcase(str(c), str(name))]
            places += matches or [header.require(name, keyword)]
        if len(set(places)) < len(places) or not places:
            raise InputError(f"{option(keyword)} must name each of its columns once.")
        return self._field(table, places, keyword)

    def _anywhere(self, name: Any, keyword: str, kind: Kind) -> Field:
        """A column of the first table that has it."""
        if len(names := _names(name, keyword)) != 1:
            raise InputError(f"{option(keyword)} names {len(names)} columns. Name one.")
        table = next((t for t, header in enumerate(self.headers) if header.find(names[0]) is not None), 0)
        return Field(table, (self.headers[table].require(names[0], keyword),), kind)

    def _free(self, table: int, also: Sequence[Field] = ()) -> list[int]:
        """The columns that have no role yet, and are no id or index."""
        header = self.headers[table]
        taken = {place for f in (*self.taken, *also) if f.table == table for place in f.places}
        taken.update(header.usual("ids"))
        return [p for p in range(len(header.columns)) if p not in taken and not header.is_index(p)]

    def _ids(self) -> tuple[Field, ...]:
        names = _names(self.request.ids, "ids")
        if names == [BY_POSITION] and all(header.find(BY_POSITION) is None for header in self.headers):
            return ()
        for name in names:
            self._anywhere(name, "ids", "key")
        found = [_id_places(header, names, joined=len(self.headers) > 1) for header in self.headers]
        if len({len(places) for places in found}) > 1:
            (has, ids), (lacks, _) = (
                pick(zip(self.headers, found, strict=True), key=lambda pair: len(pair[1]))
                for pick in (max, min)
            )
            raise InputError(
                f"{has.name} has the id {listed(map(has.shown, ids))}, but {lacks.name} does not. {lacks.describe()}\n"
                f"Name each file's id with {option('ids')}, or pass {option('ids', BY_POSITION)} if the rows are in the same order."
            )
        return tuple(Field(table, tuple(places), "key") for table, places in enumerate(found) if places)

    def _named_models(self, entries: Sequence[Any], keyword: str) -> tuple[Field, ...]:
        tables = self._model_tables
        if len(tables) > 1 and len(entries) not in (0, 1, len(tables)):
            raise InputError(
                f"{option(keyword)} names {counted(len(entries), 'column')} for {len(tables)} files of "
                "predictions. Name one for all the files, or one for each."
            )
        pairs = (
            zip(tables, entries, strict=True)
            if len(tables) == len(entries)
            else ((t, e) for t in tables for e in entries)
        )
        return tuple(self._named(table, entry, keyword) for table, entry in pairs)

    def _truth(self, keys: Sequence[Field]) -> Field:
        if self.request.y_true is not None:
            return self._named(0, self.request.y_true, "y_true")
        header, free = self.headers[0], self._free(0)
        apart = 0 not in self._model_tables
        place = header.recognise("y_true", free)
        if apart and self.form == "labels":
            free = self._free(0, keys)
            shared = [p for p in free if all(h.find(header.shown(p)) is not None for h in self.headers[1:])]
            if len(shared) > 1 and (
                place is None or loose(header.columns[place]) not in ("labels", "label", "tags", "ytrue")
            ):
                if left := [header.shown(p) for p in free if p not in shared]:
                    self.notes.append(
                        f"Not scored, as only {header.name} has them: the columns {listed(left)}."
                    )
                return self._field(0, shared, "y_true")
        if place is None and apart:
            place = self._sole(0, self._free(0, keys), unless=("y_pred", "y_score"))
        if place is None:
            raise _not_found(header, "y_true")
        return self._field(0, [place], "y_true")

    def _sole(self, table: int, free: Sequence[int], unless: Sequence[str]) -> int | None:
        """The only column left. If it is the only one at all, its name may really be the first label."""
        header = self.headers[table]
        if len(free) != 1 or any(free[0] in header.usual(keyword) for keyword in unless):
            return None
        known = any(free[0] in header.usual(keyword) for keyword in ROLES)
        return (
            free[0] if known or header.numbered or not header.from_file or len(header.columns) > 1 else None
        )

    def _recognised_models(
        self, truth: Field, keys: Sequence[Field]
    ) -> tuple[tuple[Field, ...], tuple[Field, ...]]:
        tables = self._model_tables
        if self.request.needs == "models" and len(tables) == 1:
            header = self.headers[tables[0]]
            raise InputError(
                f"Name a column for each model, the baseline first, with {option('y_pred')} or "
                f"{option('y_score')}.\n{header.describe()}"
            )
        found = [self._recognised(table, truth, keys) for table in tables]
        predictions, scores = (tuple(f for f in side if f is not None) for side in zip(*found, strict=True))
        if len(tables) not in (len(predictions), len(scores)):
            names = [self.headers[side[0].table].name for side in (predictions, scores)]
            raise InputError(
                f"{names[0]} holds predictions, but {names[1]} holds only scores.\n"
                f"Name columns of one kind, with {option('y_pred')} or {option('y_score')}."
            )
        return predictions * (len(predictions) == len(tables)), scores * (len(scores) == len(tables))

    def _recognised(
        self, table: int, truth: Field, keys: Sequence[Field]
    ) -> tuple[Field | None, Field | None]:
        """A table's prediction and score, of which it has at least one."""
        header, free, settings = self.headers[table], self._free(table), self.settings
        scores_only = self.request.needs == "scores" or settings.threshold is not None or settings.logits
        keyword = "y_score" if scores_only else "y_pred"
        if not scores_only and (place := header.recognise("y_pred", free)) is not None:
            beside = [p for p in header.usual("y_score") if p in free and self.form == "label"]
            return self._field(table, [place], "y_pred"), Field(table, tuple(beside), "score") if len(
                beside
            ) == 1 else None
        score = header.recognise("y_score", free) if self.form != "nested" else None
        if 0 not in self._model_tables:
            places = self._like_truth(
                table, truth, self._free(table, keys), scored=score is not None, keyword=keyword
            )
            if places:
                found = self._field(table, places, keyword)
                return (None, found) if scores_only else (found, None)
        if score is not None:
            return None, Field(table, (score,), "score")
        if self.form == "label" and (by_class := self._class_columns(table, truth, self._free(table, keys))):
            return None, by_class
        raise _not_found(header, keyword)

    def _like_truth(
        self, table: int, truth: Field, free: Sequence[int], *, scored: bool, keyword: str
    ) -> list[int]:
        """In a file of predictions: the columns named like the truth's, or the only one there is."""
        header, first = self.headers[table], self.headers[0]
        same = [
            place
            for p in truth.places
            if (place := header.find(first.shown(p))) in free and place is not None
        ]
        if len(truth.places) > 1:
            return same if len(same) == len(truth.places) else []
        either = same or [p for p in free if loose(header.columns[p]) in _EITHER_SIDE]
        if scored:
            if either and keyword == "y_pred" and loose(header.columns[either[0]]) in _EITHER_SIDE:
                raise InputError(
                    f"In {header.name}, {quoted(header.shown(either[0]))} may be the prediction or a copy of the "
                    f"truth.\nName the model's columns with {option('y_pred')}, {option('y_score')} or both."
                )
            return []
        # Beside a column of the model's own, one named like the truth may be a copy, which would score 100%.
        own = [
            p for p in free if p not in either and (header.numbered or first.find(header.shown(p)) is None)
        ]
        if len(either) == 1 and not own:
            return either
        sole = None if either else self._sole(table, own, unless=("y_true",))
        return [] if sole is None else [sole]

    def _class_columns(self, table: int, truth: Field, free: Sequence[int]) -> Field | None:
        """Score columns named after the classes, perhaps with the same words around each: prob_cat, prob_dog."""
        if len(free) < 2 or self.headers[table].numbered:
            return None
        names = {place: self.headers[table].shown(place).casefold() for place in free}
        classes = {_plain(label) for label in self.classes(truth) if label is not None} - {""}
        if not 1 < len(classes) <= len(free):
            return None
        around = rf"(.*[\W_]|)(?:{re.escape(max(sorted(classes), key=len))})([\W_].*|)"
        affixes = {found.groups() for name in names.values() if (found := re.fullmatch(around, name))}
        fitting = [(a, z) for a, z in affixes if {a + label + z for label in classes} <= set(names.values())]
        if len(fitting) != 1:
            return None
        ((start, end),) = fitting
        classes |= {_plain(label) for label in self.settings.labels or ()}
        if start or end:
            places = [p for p, name in names.items() if name.startswith(start) and name.endswith(end)]
        else:
            places = [p for p, name in names.items() if name in classes]
        found = Field(table, tuple(places), "score")
        # Another column may belong to a class without true rows; and pred_0 and pred_1 may be two models.
        doubtful = all(map(str.isdigit, classes)) if start or end else len(places) < len(free)
        if doubtful and not self.settings.logits:
            self.unsure.append(found)
        return found

    def _copies(
        self, truth: Field, predictions: Sequence[Field], scores: Sequence[Field]
    ) -> tuple[Field, ...]:
        """The truth as the other tables hold it."""
        self.taken += [*predictions, *scores]
        copies = []
        for table, header in list(enumerate(self.headers))[1:]:
            free = self._free(table)
            same = [header.find(self.headers[0].shown(place)) for place in truth.places]
            usual = [place for place in header.usual("y_true") if place in free]
            found = [p for p in same if p in free and p is not None] or usual * (len(usual) == 1)
            if len(found) != len(truth.places):
                if self.shared_truth:
                    raise _not_found(header, "y_true")
            elif (
                self.shared_truth or (not header.numbered and (predictions or _is_plainly_truth(header, found)))
            ):
                copies.append(replace(truth, table=table, places=tuple(found)))
        return tuple(copies)


def _is_plainly_truth(header: Header, places: Sequence[int]) -> bool:
    return places[0] in header.usual("y_true") and loose(header.columns[places[0]]) not in _EITHER_SIDE


def _plain(label: object) -> str:
    return re.sub(r"^(-?\d+)\.0$", r"\1", str(label).strip().casefold())


def _id_places(header: Header, names: Sequence[Any], *, joined: bool) -> list[int]:
    if named := [place for name in names if (place := header.find(name)) is not None]:
        return named
    usual = header.usual("ids")
    if plain := [place for place in usual if loose(header.columns[place]) == "id"]:
        usual = plain
    if joined and len(usual) > 1:
        header.recognise("ids", usual)
    return usual if len(usual) == 1 else []


def _names(given: Any, keyword: str) -> list[Any]:
    if given is None:
        return []
    names = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str | int | np.integer) for name in names):
        raise InputError(
            f"With data=, {keyword} is the name of a column, but a {type(given).__name__} of values was given.\n"
            "Add those values to the table as a column, or pass all columns without data=."
        )
    return names


def _not_found(header: Header, keyword: str) -> InputError:
    other = f", or the scores with {option('y_score')}" if keyword == "y_pred" else ""
    return InputError(
        f"In {header.name}, no column is plainly {ROLES[keyword]}. Name it with {option(keyword)}{other}.\n"
        + header.describe()
    )
