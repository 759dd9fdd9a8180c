"""Files as a table source: their cells as text or numbers, each able to say in which line it stands."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fmeasure.arrays.column import Column, Container, Unfetched
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.limits import MAX_CLASSES
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Ints
from fmeasure.files.database import Database, literal
from fmeasure.files.paths import Files
from fmeasure.files.table import open_tables
from fmeasure.inputs.cell_syntax import is_structured
from fmeasure.inputs.ids import as_text
from fmeasure.inputs.names import Header
from fmeasure.inputs.nested_paths import given_names
from fmeasure.inputs.rows import Form, Request, Rows, no_context
from fmeasure.tables.assembly import CellText
from fmeasure.tables.joining import cell, select
from fmeasure.tables.label_types import MISSING_WORDS, type_keys
from fmeasure.tables.lists import flat_lists
from fmeasure.tables.margins import refuse_margins
from fmeasure.tables.pipeline_output import stored_entries
from fmeasure.tables.plan import Field, Plan
from fmeasure.tables.scan import Scan
from fmeasure.tables.table_source import Fetched, read_table

_FEW_IDS = 20_000
"""So many ids are fetched whole. Of more, only those of the rows that are shown."""


def read_files(database: Database, files: Files, request: Request, form: Form, settings: Settings) -> Rows:
    """The rows of some files. The database keeps the copies of pipes that a caller has looked into."""
    source = FileSource(database, files, form, given_names(request))
    if not source.shared_truth and _each_holds_scores(request, source.headers):
        request, source.shared_truth = replace(request, y_score=(list(request.y_score),)), True
    return read_table(source, request, form, settings)


def _each_holds_scores(request: Request, headers: Sequence[Header]) -> bool:
    """Whether several scores name the classes of two models' files, not the models beside a file of truth."""
    names = request.y_score
    several = len(headers) == 2 and len(names) > 1 and not (request.y_pred or request.models)
    return several and all(isinstance(n, str) and h.find(n) is not None for h in headers for n in names)


class FileSource:
    """Files of any format, read by the embedded DuckDB."""

    def __init__(self, database: Database, files: Files, form: Form, names: Sequence[str]) -> None:
        self._tables = open_tables(database, files, form, names)
        self._cell_text = CellText(files.separator, files.label_type)
        self.headers = [table.header for table in self._tables]
        self.shared_truth = files.shared_truth

    def distinct_values(self, field: Field) -> Sequence[object]:
        found = self._tables[field.table].rows(field.places, f"SELECT DISTINCT c0 LIMIT {MAX_CLASSES}")
        return [text for (value,) in found if (text := as_text(value))]

    def fetch(self, plan: Plan, request: Request, settings: Settings) -> Fetched:
        for number, table in enumerate(self._tables):
            lists = [f.places[0] for f in plan.fields() if f.table == number and f.kind == "cells"]
            table.expect_lists(lists, of_labels=plan.form == "label_set")
        scan = Scan(self._tables, plan, request, settings)
        for number, table in enumerate(self._tables):
            refuse_margins(table, [p for f in plan.fields() if f.table == number for p in f.places])
        if not scan.size:
            return Fetched({}, 0)
        fetched = _ScannedColumns(scan, settings).fetched(request)
        repeat = scan.repeat(fetched.rows)
        return replace(fetched, cell_text=self._cell_text, repeat=repeat, first_cells=self._first_cells)

    def _first_cells(self, places: Sequence[int], rows: int) -> Sequence[Container]:
        table, database = self._tables[0], self._tables[0].database
        stored = table.attempt(lambda: database.store(f"FROM ({table.select(places)}) LIMIT {rows}"))
        return [database.values(stored, f"c{number}") for number in range(len(places))]

    def whole_table(self, size: int) -> Iterator[dict[str, list[object]]]:
        """All cells of a lone table by column, `size` rows at a time."""
        (table,) = self._tables
        places = range(len(table.header.columns))
        names = list(map(table.header.shown, places))
        return (dict(zip(names, cells, strict=True)) for cells in table.pieces(places, size))


class _ScannedColumns:
    """Brings the result of a scan from DuckDB to NumPy, and names the line of any cell that is no number."""

    def __init__(self, scan: Scan, settings: Settings) -> None:
        self.scan, self.plan, self.settings = scan, scan.plan, settings
        self.repeats = scan.database.array(scan.stored, "rows") if scan.grouping else None

    def fetched(self, request: Request) -> Fetched:
        scan, plan, grouping = self.scan, self.plan, self.scan.grouping
        wanted = set(plan.fields())
        columns = {
            field: self._numbers(field) if field in scan.numbers else self._coded(field)
            for field in scan.fields
            if field in wanted and (grouping is None or field.kind != "number")
        }
        if grouping is None:
            ids = self._ids(plan.ids[0]) if request.itemize and plan.ids else None
            return Fetched(
                columns, scan.size, ids=ids, context=self._context if request.itemize else no_context
            )
        if grouping.bits:
            points = columns[plan.scores[0]]
            columns[plan.scores[0]] = replace(points, data=grouping.finish(points.data))
        units = grouping.units(plan, self._reals, self._checked)
        return Fetched(columns, scan.size, merged=units, rounded=grouping.bits)

    def _column(self, field: Field, data: object) -> Column:
        locate = partial(self.scan.locate, field.table)
        return Column(data, self.plan.title(field), self.plan.classes(field), locate, self.repeats)

    def _coded(self, field: Field) -> Column:
        database, stored, alias = self.scan.database, self.scan.stored, self.scan.aliases[field]
        free_text = self.settings.labels is not None and field != self.plan.truth
        many = field.kind == "label" and self.scan.size > MAX_CLASSES
        if many and field in self.plan.predictions and (entries := stored_entries(database, stored, alias)):
            return self._column(field, entries)
        nested = field.kind == "cells" and self.plan.form == "nested"
        if nested and (lists := flat_lists(database, stored, alias)):
            return self._column(field, lists)
        distinct = database.distinct(stored, alias)
        if many and not free_text and (number := database.count(distinct)) > MAX_CLASSES:
            example = database.value(f"SELECT max(v) FROM {distinct}")
            # The task takes lists and mappings apart, or says why it cannot.
            if not is_structured(str(example)):
                raise InputError(
                    f"{self.plan.headers[field.table].name}: {self.plan.title(field)} holds {number:,} "
                    f"different values, such as {quoted(example)}, past the limit of {MAX_CLASSES:,} "
                    f"classes.\nName ids with {option('ids')} and scores with {option('y_score')}; for free "
                    f"text, name the classes with {option('labels')}."
                )
        coded = database.coded(stored, alias, distinct)
        return self._column(field, type_keys(coded) if field.kind == "key" else coded)

    def _ids(self, field: Field) -> Column:
        """Millions of ids would take longer to fetch than all else, and a list of mistakes shows a few."""
        database, stored, alias = self.scan.database, self.scan.stored, self.scan.aliases[field]

        def fetch(rows: Ints | None) -> Coded:
            if rows is None or self.scan.size <= _FEW_IDS:
                every = type_keys(database.coded(stored, alias))
                return every if rows is None else every.take(rows)
            distinct, place = np.unique(rows, return_inverse=True)
            wanted = f"rowid IN (FROM {database.view({'row': distinct})})"
            found = database.rows(f"SELECT {alias} FROM {stored} WHERE {wanted} ORDER BY rowid")
            return type_keys(Coded(place, [value for (value,) in found]))

        return self._column(field, Unfetched(self.scan.size, fetch))

    def _reals(self, alias: str) -> Array:
        expression = f"{alias}::BIGINT" if alias in ("rows", "n") else f"coalesce({alias}, 'nan'::FLOAT)"
        return self.scan.database.array(self.scan.stored, expression)

    def _numbers(self, field: Field) -> Column:
        scan, found = self.scan, self.scan.numbers[field]
        column = self._checked(field, found.fetch(scan.database, scan.stored, scan.aliases[field]))
        as_floats = field.kind == "indicator" and column.data.dtype != bool
        if as_floats and np.array_equal(flags := column.data == 1, column.data):
            return replace(column, data=flags)
        return replace(column, headers=found.headers or column.headers)

    def _checked(self, field: Field, values: Array) -> Column:
        if values.dtype.kind == "f" and np.isnan(values).any():
            self._refuse_text(field)
        return self._column(field, values)

    def _refuse_text(self, field: Field) -> None:
        """Refuse the first column of a field whose cells are not all numbers. This reads the file again."""
        table, found = self.scan.tables[field.table], self.scan.numbers[field]
        texts = ", ".join(f"{cell(field.table, place)}::VARCHAR" for place in field.places)
        bad = f"[coalesce(isnan(x), true) FOR x IN {found.as_list(found.expression)}]"
        bad = bad if len(field.places) > 1 else f"[list_bool_or({bad})]"
        missing = f"lower(text) IN ({', '.join(map(literal, MISSING_WORDS))})"
        droppable = field.kind == "score"
        # The task says what becomes of a missing cell among the labels.
        may_lack = field.kind in ("indicator", "key") or (droppable and self.settings.missing == "drop")

        def first_fault() -> list[tuple[int, int, int, str, bool]]:
            rows = (
                f"SELECT row_number() OVER () - 1 AS row, [{texts}] AS texts, {bad} AS bad "
                f"FROM {select(table, field.table, field.places)}"
            )
            cells = (
                f"SELECT row, unnest({list(field.places)}) AS place, unnest(bad) AS is_bad, "
                f"trim(coalesce(unnest(texts), '')) AS text FROM ({rows}) WHERE list_bool_or(bad)"
            )
            return table.database.rows(
                f"SELECT place, count(*), min(row), arg_min(text, row), bool_and({missing}) FROM ({cells}) "
                f"WHERE is_bad AND NOT ({may_lack} AND {missing}) GROUP BY place ORDER BY place LIMIT 1"
            )

        for place, number, row, value, only_missing in table.attempt(first_fault):
            absent = "is missing or NaN" if droppable else "is empty or missing"
            problem = f"holds {quoted(value)}, which is not {found.expected}" if value else absent
            fix = _number_fix(value, droppable=droppable and only_missing)
            raise InputError(
                f"{table.place(row)}: {self.plan.title(replace(field, places=(place,)))} {problem} "
                f"({counted(number, 'such row')}).\n{fix}"
            )

    def _context(self, rows: Ints, names: Collection[str] | None = None) -> Mapping[str, Container]:
        context: dict[str, list[object]] = {}
        for number, table in enumerate(self.scan.tables):
            places = [
                place for place in self.plan.context(number) if table.header.shown(place) not in context
            ]
            places = [place for place in places if names is None or table.header.shown(place) in names]
            if places:
                found = table.fetch(places, self.scan.origins(number)[rows])
                context |= dict(zip(map(table.header.shown, places), found, strict=True))
        return context


def _number_fix(value: str, *, droppable: bool) -> str:
    if value.replace(",", "").replace(".", "").lstrip("+-").isdigit():
        return (
            "Write numbers without a mark between thousands, and all with the same decimal mark. "
            "If the mark in a number such as 1.250 is the decimal one, write 1.25 or 1.2500."
        )
    return f"Fix those rows, or pass {option('missing', 'drop')}." if droppable else "Fix those rows."
