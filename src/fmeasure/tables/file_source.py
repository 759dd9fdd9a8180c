"""Rows from files: typed, checked, and able to say in which line each stands."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.core.limits import MAX_CLASSES
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Ints
from fmeasure.files.database import Database, literal
from fmeasure.files.paths import Files
from fmeasure.files.table import Table, attempt, open_table
from fmeasure.inputs.ids import as_text
from fmeasure.inputs.names import Header
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tables.assembly import assemble
from fmeasure.tables.joining import cell, require_distinct_ids
from fmeasure.tables.label_types import MISSING_WORDS, type_keys, type_labels
from fmeasure.tables.lists import flat_lists, read_lists, refuse_lists
from fmeasure.tables.plan import Field
from fmeasure.tables.planning import make_plan
from fmeasure.tables.same_truth import require_same_truth
from fmeasure.tables.scan import Scan


def read_files(database: Database, files: Files, request: Request, form: Form, settings: Settings) -> Rows:
    """Open, plan, scan and type. The database keeps the copies of pipes that a caller has looked into."""
    tables = [open_table(database, place, files) for place in files.paths]
    headers = [table.header for table in tables]
    shared_truth = files.shared_truth
    if not shared_truth and _each_holds_scores(request, headers):
        request, shared_truth = replace(request, y_score=(list(request.y_score),)), True
    plan = make_plan(request, form, settings, headers, partial(_classes, tables), shared_truth=shared_truth)
    for number, table in enumerate(tables):
        lists = {f.places[0] for f in plan.fields() if f.table == number and f.kind == "cells"}
        for shard in table.shards:
            shard.keep_empty = len(lists) == len(table.header.columns)
    if len(tables) == 1 and plan.ids and request.ids is not None and not request.itemize:
        require_distinct_ids(tables[0], plan)
    scan = Scan(tables, plan, request, settings)
    if not scan.size:
        raise InputError(f"There is nothing to score: {headers[0].name} has no rows.")
    return _Fetcher(scan, settings).rows(files, request, form)


def _each_holds_scores(request: Request, headers: Sequence[Header]) -> bool:
    """Whether several scores name the classes of two models' files, not the models beside a file of truth."""
    names = request.y_score
    several = len(headers) == 2 and len(names) > 1 and not (request.y_pred or request.models)
    return several and all(isinstance(n, str) and h.find(n) is not None for h in headers for n in names)


def _classes(tables: Sequence[Table], field: Field) -> list[str]:
    table = tables[field.table]
    query = "SELECT DISTINCT c0 FROM ({}) LIMIT {}"
    found = attempt(
        [table], lambda: table.database.rows(query.format(table.select(field.places), MAX_CLASSES))
    )
    return [text for (value,) in found if (text := as_text(value))]


class _Fetcher:
    def __init__(self, scan: Scan, settings: Settings) -> None:
        self.scan, self.plan, self.settings = scan, scan.plan, settings
        self.repeats = scan.database.array(scan.stored, "rows") if scan.grouping else None

    def rows(self, files: Files, request: Request, form: Form) -> Rows:
        scan, plan, grouping = self.scan, self.plan, self.scan.grouping
        columns = {
            field: self._numbers(field) if field in scan.numbers else self._coded(field)
            for field in scan.fields
            if grouping is None or field.kind != "number"
        }
        notes = _type_together(columns, files, form)
        notes += tuple(note for field in plan.by for note in _case_note(columns[field]))
        for copy in plan.copies:
            require_same_truth(plan.headers[0].name, columns[plan.truth], columns[copy], form, self.settings)
        units = grouping.units(plan, self._reals, self._checked) if grouping else None
        rounded = grouping.bits if grouping else 0
        if grouping and rounded:
            points = columns[plan.scores[0]]
            columns[plan.scores[0]] = replace(points, data=grouping.finish(points.data))
        rows = assemble(
            replace(plan, notes=plan.notes + notes), request, columns, scan.size, units, rounded=rounded
        )
        if not request.itemize:
            return rows
        return replace(rows, ids=columns[plan.ids[0]] if plan.ids else None, context=self._context)

    def _column(self, field: Field, data: Any) -> Column:
        locate = partial(self.scan.locate, field.table)
        return Column(data, self.plan.title(field), self.plan.classes(field), locate, self.repeats)

    def _coded(self, field: Field) -> Column:
        database, stored, alias = self.scan.database, self.scan.stored, self.scan.aliases[field]
        free_text = self.settings.labels is not None and field != self.plan.truth
        if field.kind == "label" and self.scan.size > MAX_CLASSES and not free_text:
            ((number, example),) = database.rows(
                f"SELECT count(DISTINCT {alias}), max({alias}) FROM {stored}"
            )
            if number > MAX_CLASSES:
                raise InputError(
                    f"{self.plan.headers[field.table].name}: {self.plan.title(field)} holds {number:,} "
                    f"different values, such as {quoted(example)}, past the limit of {MAX_CLASSES:,} "
                    f"classes.\nName ids with {option('ids')} and scores with {option('y_score')}; for free "
                    f"text, name the classes with {option('labels')}."
                )
        nested = field.kind == "cells" and self.plan.form == "nested"
        if nested and (lists := flat_lists(database, stored, alias)):
            return self._column(field, lists)
        coded = database.coded(stored, alias)
        return self._column(field, type_keys(coded) if field.kind == "key" else coded)

    def _reals(self, alias: str) -> Array:
        expression = f"{alias}::BIGINT" if alias in ("rows", "n") else f"coalesce({alias}, 'nan'::FLOAT)"
        return self.scan.database.array(self.scan.stored, expression)

    def _numbers(self, field: Field) -> Column:
        column = self._checked(field, self.scan.fetch_numbers(field))
        if field.kind == "indicator" and np.array_equal(flags := column.data == 1, column.data):
            return replace(column, data=flags)
        return replace(column, headers=self.scan.numbers[field].headers or column.headers)

    def _checked(self, field: Field, values: Array) -> Column:
        scan, holes = self.scan, np.isnan(values)
        if holes.any():
            source = scan.cells(field, numbered=True)
            if len(field.places) > 1:  # One pass over the file serves all the columns.
                source = scan.database.store(f"FROM {source} WHERE {scan.numbers[field].is_bad}")
            for part in np.flatnonzero(holes.reshape(len(values), len(field.places), -1).any(axis=(0, 2))):
                self._refuse_text(replace(field, places=(field.places[part],)), source)
        return self._column(field, values)

    def _refuse_text(self, field: Field, source: str) -> None:
        """Refuse the cells of one column that are no numbers. Their text is fetched only now."""
        found, row = self.scan.read_numbers(field, source), f"row{field.table}"
        droppable = field.kind == "score"
        text = f"trim(coalesce({cell(field.table, field.places[0])}::VARCHAR, ''))"
        missing = f"lower({text}) IN ({', '.join(map(literal, MISSING_WORDS))})"
        allowed = missing if droppable and self.settings.missing == "drop" else "false"
        ((number, first, value, only_missing),) = self.scan.database.rows(
            f"SELECT count(*), min({row}), arg_min({text}, {row}), bool_and({missing}) "
            f"FROM {source} WHERE {found.is_bad} AND NOT {allowed}"
        )
        if number:
            problem = (
                f"holds {quoted(value)}, which is not {found.expected}" if value else "is empty or missing"
            )
            fix = _number_fix(value, droppable=droppable and only_missing)
            raise InputError(
                f"{self.scan.tables[field.table].place(first)}: {self.plan.title(field)} {problem} "
                f"({counted(number, 'such row')}).\n{fix}"
            )

    def _context(self, rows: Ints) -> dict[str, list[Any]]:
        context: dict[str, list[Any]] = {}
        for number, table in enumerate(self.scan.tables):
            places = [place for place in self.plan.unused(number) if table.header.shown(place) not in context]
            if places:
                found = table.fetch(places, self.scan.origins(number)[rows])
                context |= dict(zip(map(table.header.shown, places), found, strict=True))
        return context


def _case_note(groups: Column) -> list[str]:
    seen: dict[object, object] = {}
    for name in groups.data.values:
        if (first := seen.setdefault(folded(name), name)) != name:
            return [f"The groups {listed([first, name])} differ only in letter case, and are kept apart."]
    return []


def _number_fix(value: str, *, droppable: bool) -> str:
    if value.replace(",", "").replace(".", "").lstrip("+-").isdigit():
        return (
            "Write numbers without a mark between thousands, and all with the same decimal mark. "
            "If the mark in a number such as 1.250 is the decimal one, write 1.25 or 1.2500."
        )
    return f"Fix those rows, or pass {option('missing', 'drop')}." if droppable else "Fix those rows."


def _type_together(columns: dict[Field, Column], files: Files, form: Form) -> tuple[str, ...]:
    """Replace the columns of labels and lists with typed ones, and return notes on how that went."""
    fields = [f for f in columns if f.kind in ("label", "cells") and isinstance(columns[f].data, Coded)]
    raw = [columns[field] for field in fields]
    notes: tuple[str, ...] = ()
    if form == "label":
        for column in raw if files.label_type is None else ():
            refuse_lists(column, option("label_type", "text"))
        typed = type_labels(raw, files.label_type)
    else:
        typed, notes = read_lists(raw, form, files.separator, files.label_type)
    columns.update(zip(fields, typed, strict=True))
    return notes
