"""Running a plan on files: one pass that leaves distinct rows, or every row's planned columns, in DuckDB."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fmeasure.core.errors import InputError
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Ints
from fmeasure.files.number_cells import NumberSql, listed_numbers, numbers
from fmeasure.files.table import Table
from fmeasure.inputs.ids import Repeat
from fmeasure.inputs.rows import Request
from fmeasure.tables import group_by
from fmeasure.tables.group_by import Grouping
from fmeasure.tables.joining import cell, join_by_id, join_by_position, select
from fmeasure.tables.plan import Field, Plan
from fmeasure.tables.repeated_ids import ID_TOTALS, IdCheck

_TOTALS = {"origin": "min", **ID_TOTALS}
"""How the columns that a scan may add to the fields are combined when rows are merged."""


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
        self.aliases = {field: f"s{number}" for number, field in enumerate(self.fields)}
        numeric = [field for field in self.fields if field.is_numeric]
        self.numbers = {field: self._number_sql(field) for field in numeric}
        self.grouping: Grouping | None = None
        self._joined: str | None = None
        self._id_check = IdCheck.of(tables[0], plan.unique) if plan.unique else None
        every_row = bool(plan.scores) or not plan.can_merge(request)
        if len(tables) > 1 and plan.ids:
            self._joined = join_by_id(tables, plan, self._load, in_order=every_row)
        elif len(tables) > 1:
            self._joined = join_by_position(tables, plan, self._load, by_request=request.declines_ids)
        attempt = tables[0].attempt
        stored = attempt(partial(self._store_rows, request)) if every_row else None
        self.stored = stored or attempt(partial(self._store_distinct_rows, settings))
        self._require_sound(0)
        self.size = self.database.count(self.stored)

    def _number_sql(self, field: Field) -> NumberSql:
        """How the cells of a field become numbers."""
        table, names = self.tables[field.table], [cell(field.table, place) for place in field.places]
        cells = dict(zip(names, table.types(field.places), strict=True))
        if field.kind == "score" and len(cells) == 1:
            ((name, kind),) = cells.items()
            if kind.endswith("[]"):
                lengths = table.rows(field.places, "SELECT len(c0) WHERE len(c0) > 0 LIMIT 1")
                width = lengths[0][0] if lengths else 1
                whole = f"CASE WHEN len({name}) = {width} THEN {name} END"
                return NumberSql(whole, width, f"a list of {width} numbers")
            first = kind == "VARCHAR" and table.first_value(field.places[0], "<> ''")
            if listed := listed_numbers(name, first):
                return listed
        return numbers(cells, table.decimal_mark, booleans=field.kind == "indicator")

    def _expression(self, field: Field) -> str:
        names = [cell(field.table, place) for place in field.places]
        value = names[0] if len(names) == 1 else f"concat_ws(', ', {', '.join(names)})"
        if field in self.numbers:
            value = self.numbers[field].expression
        if field.binning is None:
            return value
        (kind,) = self.tables[field.table].types(field.places)
        return field.binning.coarse_sql(value, kind)

    def _read(self, table: int, places: Sequence[int] = (), more: Sequence[str] = ()) -> str:
        """SQL for the fields of one table, and for some more expressions of its columns at some places."""
        fields = [field for field in self.fields if field.table == table]
        columns = [*(f"{self._expression(field)} AS {self.aliases[field]}" for field in fields), *more]
        every = list(dict.fromkeys([*(place for field in fields for place in field.places), *places]))
        return f"SELECT {', '.join(columns) or 'NULL'} FROM {select(self.tables[table], table, every or [0])}"

    def _load(self, table: int, places: Sequence[int], more: Sequence[str]) -> str:
        stored = self.tables[table].attempt(lambda: self.database.store(self._read(table, places, more)))
        self._require_sound(table)
        return stored

    def _require_sound(self, table: int) -> None:
        fields = [field for field in self.plan.fields() if field.table == table]
        fields += self.plan.ids[table : table + 1] if len(self.tables) > 1 else ()
        self.tables[table].require_sound([place for field in fields for place in field.places])

    def _values(self, row_of: int | None = None) -> str:
        """SQL for every row's fields; and if a table is named, for the row's `origin` in that table."""
        if self._joined is not None:
            origin = [] if row_of is None else [f"row{row_of} AS origin"]
            return f"SELECT {', '.join([*self.aliases.values(), *origin])} FROM {self._joined}"
        if row_of is not None:
            return self._read(0, more=["row_number() OVER () - 1 AS origin"])
        if self._id_check and (more := self._id_check.columns()):
            return self._read(0, self._id_check.ids.places, more)
        return self._read(0)

    def _store_rows(self, request: Request) -> str | None:
        """Store every row. Give None if there are too many, but their scores can be rounded and merged."""
        plan = self.plan
        widths = [self.numbers[field].width for field in plan.scores]
        width = sum(own or 1 for own in widths) or 1
        roundable = plan.can_merge(request) and plan.can_round and widths == [None]
        most = group_by.MAX_EXACT_ROWS if roundable else group_by.MAX_HELD_SCORES // width
        if self._joined is not None and plan.ids:
            stored = self._joined
        else:
            # A LIMIT leaves DuckDB one thread, so it is only for files that seem to hold too many rows.
            limit = f" LIMIT {most + 1}" if self.tables[-1].rough_rows > most else ""
            stored = self.database.store(self._values() + limit)
        if self.database.count(stored) <= most:
            return stored
        if not roundable:
            raise InputError(
                f"{plan.headers[-1].name} holds more than the limit of {group_by.MAX_HELD_SCORES:,} "
                "scores or rows.\nPast it, only labels and one model's binary scores can be read, the "
                "scores without clusters or costs by row. Score a sample."
            )
        if stored != self._joined:
            self.database.rows(f"DROP TABLE {stored}")
        return None

    def _store_distinct_rows(self, settings: Settings) -> str:
        grouping = Grouping.of(self.plan, {field: [alias] for field, alias in self.aliases.items()})
        self.grouping = self._within_limits(grouping, settings) if self.plan.scores else grouping
        return self._grouped(self.grouping)

    def _within_limits(self, grouping: Grouping, settings: Settings) -> Grouping:
        import narwhals as nw

        from fmeasure.tables.group_expressions import Frame, within_limits

        def fetch(frame: Frame) -> Array:
            return self.database.array(self.database.store(frame.to_native()), "coalesce(v, 0)")

        rows = nw.from_native(self.database.connection.sql(self._values()))
        return within_limits(grouping, rows, self.aliases[self.plan.scores[0]], settings, fetch)

    def _grouped(self, grouping: Grouping, row_of: int | None = None) -> str:
        """Store the distinct rows in order, each with its number of `rows`, its sums and its `_TOTALS`."""
        rows = self.database.connection.sql(self._values(row_of))
        if grouping.sums or grouping.bits:
            import narwhals as nw

            from fmeasure.tables.group_expressions import prepared

            rows = prepared(grouping, nw.from_native(rows)).to_native()
        totals = dict.fromkeys(grouping.sums, "sum") | {c: _TOTALS[c] for c in rows.columns if c in _TOTALS}
        keys = ", ".join(grouping.order)
        columns = [
            keys,
            "count(*) AS rows",
            *(f"{total}({name}) AS {name}" for name, total in totals.items()),
        ]
        return self.database.store(rows.aggregate(", ".join(columns), keys).order(keys))

    def repeat(self, rows: int) -> Repeat | None:
        """The first repeat among the ids that must be unique, in a table of so many rows."""
        if self._id_check is None:
            return None
        return self._id_check.first_repeat(self.stored, rows, merged=self.grouping is not None)

    def origins(self, table: int) -> Ints:
        """For each stored row, the first row of a table that it stands for. This may read the files again.

        It is -1 for a document that a file of predictions lacks.
        """
        if self.grouping is not None:
            stored = self.tables[0].attempt(partial(self._grouped, self.grouping, table))
            return self.database.array(stored, "origin")
        if self._joined is None or not self.plan.ids:
            return np.arange(self.size)
        return self.database.array(self._joined, f"coalesce(row{table}, -1)")

    def locate(self, table: int, rows: Ints) -> tuple[int, str]:
        """Of some stored rows, the one that comes first in a table, and where it stands there."""
        origins = self.origins(table)[rows]
        if origins.min() < 0:
            row, place = self.locate(0, rows[origins < 0])
            return row, f"{place} has an id that {self.plan.headers[table].name} lacks"
        return int(rows[origins.argmin()]), self.tables[table].place(int(origins.min()))
