"""Running a plan on files: one pass that leaves distinct rows, or every row's planned columns, in DuckDB."""

from collections.abc import Sequence
from functools import partial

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

NUMERIC = ("score", "number", "indicator")


class Scan:
    """`stored` names the result and `aliases` each field's columns in it. `grouping` made it, if any did."""

    def __init__(self, tables: Sequence[Table], plan: Plan, request: Request, settings: Settings) -> None:
        self.tables, self.plan, self.database = tables, plan, tables[0].database
        self.fields = list(dict.fromkeys([*plan.fields(), *plan.ids[: request.itemize]]))
        self._joined = join(tables, plan) if len(tables) > 1 else None
        self.numbers = attempt(tables, self._find_numbers)
        self.aliases = {
            field: [f"s{n}_{part}" for part in range(len(self._expressions(field)))]
            for n, field in enumerate(self.fields)
        }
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

    def _find_numbers(self) -> dict[Field, list[Numbers]]:
        wanted = [field for field in self.fields if field.kind in NUMERIC]
        if not wanted:
            return {}
        relation = self.database.connection.sql(f"FROM {self.cells()}")
        types = dict(zip(relation.columns, map(str, relation.types), strict=True))
        found = {}
        for field in wanted:
            comma = any(shard.decimal_comma for shard in self.tables[field.table].shards)
            names = [cell(field.table, place) for place in field.places]
            found[field] = [
                numbers(name, types[name], comma, booleans=field.kind == "indicator") for name in names
            ]
            if field.kind == "score" and len(names) == 1 and types[names[0]] == "VARCHAR":
                first = self.database.rows(
                    f"SELECT {names[0]} FROM {self.cells()} WHERE {names[0]} <> '' LIMIT 1"
                )
                found[field] = [listed_numbers(names[0], first and first[0][0]) or found[field][0]]
        return found

    def _expressions(self, field: Field) -> list[str]:
        if field in self.numbers:
            return [expression for found in self.numbers[field] for expression in found.expressions]
        names = [cell(field.table, place) for place in field.places]
        if (
            field.kind == "cells"
            and self.plan.form == "labels"
            and not self.tables[field.table].shards[0].has_nulls
        ):
            return [f"coalesce({names[0]}, '')"]
        return names if len(names) == 1 else [f"concat_ws(', ', {', '.join(names)})"]

    def _values(self, row_of: int | None = None) -> str:
        columns = [
            f"{expression} AS {alias}"
            for field, aliases in self.aliases.items()
            for expression, alias in zip(self._expressions(field), aliases, strict=True)
        ]
        columns += [] if row_of is None else [f"row{row_of} AS origin"]
        return f"SELECT {', '.join(columns)} FROM {self.cells(numbered=row_of is not None)}"

    def _run(self, request: Request, settings: Settings) -> str:
        plan = self.plan
        width = sum(len(self.aliases[field]) for field in plan.scores)
        mergeable = can_group(plan, request)
        if width or not mergeable:
            roundable = mergeable and width == 1 and can_round(plan)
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
        self.grouping = Grouping.of(plan, self.aliases)
        if width:
            score = self.aliases[plan.scores[0]][0]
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
