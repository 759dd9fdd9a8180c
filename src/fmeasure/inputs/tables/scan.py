"""Running a plan on files: one pass that leaves distinct rows, or every row's planned columns, in DuckDB."""

from collections.abc import Sequence
from functools import cached_property, partial

import narwhals as nw
import numpy as np

from fmeasure.core.errors import InputError
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Ints
from fmeasure.inputs.rows import Request
from fmeasure.inputs.tables import grouping as limits
from fmeasure.inputs.tables.assembly import can_group, can_round
from fmeasure.inputs.tables.grouping import Frame, Grouping
from fmeasure.inputs.tables.joining import cell, join, select
from fmeasure.inputs.tables.number_cells import Numbers, listed_numbers, numbers
from fmeasure.inputs.tables.plan import Field, Plan
from fmeasure.inputs.tables.table import Table, attempt


class Scan:
    """`stored` names the result and `aliases` each field's column in it. `grouping` made it, if any did."""

    def __init__(self, tables: Sequence[Table], plan: Plan, request: Request, settings: Settings) -> None:
        self.tables, self.plan, self.database = tables, plan, tables[0].database
        self.fields = list(dict.fromkeys([*plan.fields(), *plan.ids[: request.itemize]]))
        self._joined = join(tables, plan) if len(tables) > 1 else None
        numeric = [field for field in self.fields if field.kind in ("score", "number", "indicator")]
        self.numbers = attempt(tables, lambda: {field: self.read_numbers(field) for field in numeric})
        self.aliases = {field: f"s{number}" for number, field in enumerate(self.fields)}
        self.grouping: Grouping | None = None
        self.stored = attempt(tables, partial(self._run, request, settings))
        tables[0].require_sound([place for f in plan.fields() if f.table == 0 for place in f.places])
        self.size = self.database.count(self.stored)

    def cells(self, *, numbered: bool = False) -> str:
        """SQL for the cells as they are in the files, if wanted with their row numbers."""
        if self._joined is not None:
            return self._joined
        places = list(dict.fromkeys(place for field in self.fields for place in field.places))
        query = select(self.tables[0], 0, places)
        return f"(SELECT *, row_number() OVER () - 1 AS row0 FROM ({query}))" if numbered else f"({query})"

    @cached_property
    def _types(self) -> dict[str, str]:
        relation = self.database.connection.sql(f"FROM {self.cells()}")
        return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def read_numbers(self, field: Field) -> Numbers:
        """How the cells of a field become numbers."""
        cells = {name: self._types[name] for name in (cell(field.table, place) for place in field.places)}
        if field.kind == "score" and list(cells.values()) == ["VARCHAR"]:
            (name,) = cells
            first = self.database.rows(f"SELECT {name} FROM {self.cells()} WHERE {name} <> '' LIMIT 1")
            if listed := listed_numbers(name, first and first[0][0]):
                return listed
        comma = any(shard.decimal_comma for shard in self.tables[field.table].shards)
        return numbers(cells, decimal_comma=comma, booleans=field.kind == "indicator")

    def _expression(self, field: Field) -> str:
        if field in self.numbers:
            return self.numbers[field].expression
        names = [cell(field.table, place) for place in field.places]
        has_nulls = self.tables[field.table].shards[0].has_nulls
        if field.kind == "cells" and self.plan.form == "labels" and not has_nulls:
            return f"coalesce({names[0]}, '')"
        return names[0] if len(names) == 1 else f"concat_ws(', ', {', '.join(names)})"

    def _values(self, row_of: int | None = None) -> str:
        columns = [f"{self._expression(field)} AS {alias}" for field, alias in self.aliases.items()]
        columns += [] if row_of is None else [f"row{row_of} AS origin"]
        return f"SELECT {', '.join(columns)} FROM {self.cells(numbered=row_of is not None)}"

    def _run(self, request: Request, settings: Settings) -> str:
        plan = self.plan
        width = sum(self.numbers[field].width or 1 for field in plan.scores)
        mergeable = can_group(plan, request)
        if width or not mergeable:
            roundable = mergeable and can_round(plan) and self.numbers[plan.scores[0]].width is None
            most = limits.MAX_EXACT_ROWS if roundable else limits.MAX_HELD_SCORES // max(width, 1)
            order = " ORDER BY row0" if self._joined and plan.ids else ""
            stored = self.database.store(f"FROM ({self._values()}{order}) LIMIT {most + 1}")
            if self.database.count(stored) <= most:
                return stored
            self.database.rows(f"DROP TABLE {stored}")
            if not roundable:
                raise InputError(
                    f"{plan.headers[-1].name} holds more than the limit of {limits.MAX_HELD_SCORES:,} "
                    "scores or rows.\nPast it, only labels and one model's binary scores can be read, the "
                    "scores without clusters or costs by row. Score a sample."
                )
        self.grouping = Grouping.of(plan, {field: [alias] for field, alias in self.aliases.items()})
        if width:
            score = self.aliases[plan.scores[0]]
            self.grouping = self.grouping.within_limits(self._frame(), score, settings, self._fetch)
        return self._grouped()

    def _fetch(self, frame: Frame) -> Array:
        return self.database.array(self.database.store(frame.to_native()), "coalesce(v, 0)")

    def _frame(self, row_of: int | None = None) -> Frame:
        return nw.from_native(self.database.connection.sql(self._values(row_of)))

    def _grouped(self, row_of: int | None = None) -> str:
        assert self.grouping is not None
        first = [] if row_of is None else [nw.col("origin").min()]
        return self.database.store(
            self.grouping.apply(self._frame(row_of), *first).sort(self.grouping.order).to_native()
        )

    def origins(self, table: int) -> Ints:
        """For each stored row, the first row of a table that it stands for. This may read the files again.

        It is -1 for a document that a file of predictions lacks.
        """
        if self.grouping is not None:
            return self.database.array(self._grouped(table), "origin")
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
