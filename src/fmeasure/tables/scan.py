"""Running a plan on files: one pass that leaves distinct rows, or every row's planned columns, in DuckDB."""

import re
from collections.abc import Sequence
from functools import partial

import narwhals as nw
import numpy as np

from fmeasure.core.errors import InputError
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Ints
from fmeasure.files.number_cells import NumberSql, listed_numbers, numbers
from fmeasure.files.table import Table, attempt
from fmeasure.inputs.rows import Request
from fmeasure.tables import group_by
from fmeasure.tables.group_by import Frame, Grouping
from fmeasure.tables.joining import cell, join, select, stays_out
from fmeasure.tables.plan import Field, Plan


class Scan:
    """One pass over the files, whose result stays in a table of the database.

    Attributes:
        stored: The name of that table, which has `size` rows.
        aliases: Each field's column in it.
        numbers: How the cells of each numeric field became numbers.
        grouping: How equal rows were merged, or None if the table has every row.
    """

    def __init__(self, tables: Sequence[Table], plan: Plan, request: Request, settings: Settings) -> None:
        self.tables, self.plan, self.database = tables, plan, tables[0].database
        self.fields = list(dict.fromkeys([*plan.fields(), *plan.ids[: request.itemize]]))
        self._joined = join(tables, plan, by_request=request.declines_ids) if len(tables) > 1 else None
        numeric = [field for field in self.fields if field.kind in ("score", "number", "indicator")]
        self.numbers = attempt(tables, lambda: {field: self.read_numbers(field) for field in numeric})
        self.aliases = {field: f"s{number}" for number, field in enumerate(self.fields)}
        self.grouping: Grouping | None = None
        self.stored = attempt(tables, partial(self._run, request, settings))
        tables[0].require_sound([place for f in plan.fields() if f.table == 0 for place in f.places])
        self.size = self.database.count(self.stored)

    def cells(self, field: Field | None = None, *, numbered: bool = False) -> str:
        """SQL for the cells as they are in the files, if wanted with their row numbers.

        They hold those of the field, or those of all fields that do not stay out of the join.
        """
        apart = [field] if field and stays_out(self.plan, field) else []
        if self._joined is not None and not apart:
            return self._joined
        fields = apart or self.fields
        table, places = fields[0].table, list(dict.fromkeys(place for f in fields for place in f.places))
        query = select(self.tables[table], table, places)
        number = f", row_number() OVER () - 1 AS row{table}" * numbered
        return f"(SELECT *{number} FROM ({query}))"

    def read_numbers(self, field: Field, source: str | None = None) -> NumberSql:
        """How the cells of a field become numbers. `source` is SQL for the cells, if not the usual."""
        source = source or self.cells(field)
        names = [cell(field.table, place) for place in field.places]
        relation = self.database.connection.sql(f"SELECT {', '.join(names)} FROM {source}")
        cells = dict(zip(names, map(str, relation.types), strict=True))
        if field.kind == "score" and (matrix := re.fullmatch(r"\w+\[(\d+)\]", " ".join(cells.values()))):
            return NumberSql(
                f"{names[0]}::{matrix[0].partition('[')[0]}[]", int(matrix[1]), "a list of numbers"
            )
        if field.kind == "score" and list(cells.values()) == ["VARCHAR"]:
            (name,) = cells
            first = self.database.rows(f"SELECT {name} FROM {source} WHERE {name} <> '' LIMIT 1")
            if listed := listed_numbers(name, first and first[0][0]):
                return listed
        return numbers(cells, self.tables[field.table].decimal_mark, booleans=field.kind == "indicator")

    def fetch_numbers(self, field: Field) -> Array:
        """The number, or the numbers, of each stored row, with NaN for a cell that holds none."""
        found, alias, table = self.numbers[field], self.aliases[field], self.tables[field.table]
        shape = (-1,) if found.width is None else (-1, found.width)
        if not stays_out(self.plan, field):
            return self.database.array(self.stored, found.flat(alias)).reshape(shape)

        def read() -> Array:
            source = f"(SELECT {found.expression} AS {alias} FROM {self.cells(field)})"
            return self.database.array(source, found.flat(alias))

        values = attempt([table], read).reshape(shape)
        table.require_sound(field.places)
        return values.take(self.database.array(self.stored, alias), axis=0)

    def _expression(self, field: Field) -> str:
        if stays_out(self.plan, field):
            return f"row{field.table}"
        if field in self.numbers:
            return self.numbers[field].expression
        names = [cell(field.table, place) for place in field.places]
        return names[0] if len(names) == 1 else f"concat_ws(', ', {', '.join(names)})"

    def _values(self, row_of: int | None = None) -> str:
        columns = [f"{self._expression(field)} AS {alias}" for field, alias in self.aliases.items()]
        columns += [] if row_of is None else [f"row{row_of} AS origin"]
        return f"SELECT {', '.join(columns)} FROM {self.cells(numbered=row_of is not None)}"

    def _run(self, request: Request, settings: Settings) -> str:
        plan = self.plan
        width = sum(self.numbers[field].width or 1 for field in plan.scores)
        mergeable = plan.can_merge(request)
        if width or not mergeable:
            roundable = mergeable and plan.can_round and self.numbers[plan.scores[0]].width is None
            most = group_by.MAX_EXACT_ROWS if roundable else group_by.MAX_HELD_SCORES // max(width, 1)
            order = " ORDER BY row0" if self._joined and plan.ids else ""
            # A LIMIT leaves DuckDB one thread, so it is only for files that may hold far more than the most.
            size = sum(shard.text_bytes for shard in self.tables[-1].shards)
            limit = f" LIMIT {most + 1}" if size > 10 * most * max(width, 1) else ""
            stored = self.database.store(f"FROM ({self._values()}{order}){limit}")
            if self.database.count(stored) <= most:
                return stored
            self.database.rows(f"DROP TABLE {stored}")
            if not roundable:
                raise InputError(
                    f"{plan.headers[-1].name} holds more than the limit of {group_by.MAX_HELD_SCORES:,} "
                    "scores or rows.\nPast it, only labels and one model's binary scores can be read, the "
                    "scores without clusters or costs by row. Score a sample."
                )
        grouping = Grouping.of(plan, {field: [alias] for field, alias in self.aliases.items()})
        if width:
            score = self.aliases[plan.scores[0]]
            grouping = grouping.within_limits(self._frame(), score, settings, self._fetch)
        self.grouping = grouping
        return self._grouped(grouping)

    def _fetch(self, frame: Frame) -> Array:
        return self.database.array(self.database.store(frame.to_native()), "coalesce(v, 0)")

    def _frame(self, row_of: int | None = None) -> Frame:
        return nw.from_native(self.database.connection.sql(self._values(row_of)))

    def _grouped(self, grouping: Grouping, row_of: int | None = None) -> str:
        first = [] if row_of is None else [nw.col("origin").min()]
        grouped = grouping.apply(self._frame(row_of), *first)
        return self.database.store(grouped.sort(grouping.order).to_native())

    def origins(self, table: int) -> Ints:
        """For each stored row, the first row of a table that it stands for. This may read the files again.

        It is -1 for a document that a file of predictions lacks.
        """
        if self.grouping is not None:
            return self.database.array(self._grouped(self.grouping, table), "origin")
        if self._joined is None:
            return np.arange(self.size)
        return self.database.array(f"(FROM {self._joined} ORDER BY row0)", f"coalesce(row{table}, -1)")

    def locate(self, table: int, rows: Ints) -> tuple[int, str]:
        """Of some stored rows, the one that comes first in a table, and where it stands there."""
        origins = self.origins(table)[rows]
        if origins.min() < 0:
            row, place = self.locate(0, rows[origins < 0])
            return row, f"{place} has an id that {self.plan.headers[table].name} lacks"
        return int(rows[origins.argmin()]), self.tables[table].place(int(origins.min()))
