"""The columns that rules are about: a table's other columns, or those that were passed beside arrays."""

from collections.abc import Collection, Mapping, Sequence, Set, Sized
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import column_name, is_frame
from fmeasure.arrays.labels import values_at
from fmeasure.core.errors import InputError, counted, listed, option, quoted, suggestion
from fmeasure.core.types import Bools, Ints
from fmeasure.inputs.names import Header
from fmeasure.inputs.per_row import grouping_columns, taken_rows
from fmeasure.inputs.rows import Context, Request, Rows
from fmeasure.slicing.cells import Cells
from fmeasure.slicing.rule import MISSING, PRESENT, Rule

_BLOCK, _MOST_BLOCKS = 1_000_000, 4
"""A rule is applied to a block of rows at a time. Each block reads a file again, so they stay few."""
_TRIED = 1_000
"""So many rows show what kind of cells a column has."""
_MOST_OFFERED = 10_000
"""The value nearest to a mistyped one is sought among so many."""


@dataclass(frozen=True, eq=False)
class Columns:
    """Named columns, of which only the rows that are asked for are read.

    Attributes:
        chosen: Whether the user picked them, so that none is to be skipped.
    """

    fetch: Context
    names: Sequence[str]
    chosen: bool = False

    @staticmethod
    def of(rows: Rows, request: Request, features: Container = None) -> "Columns":
        """`features` is None for all the other columns, or names some of them, or holds its own."""
        if isinstance(features, Mapping) or is_frame(features) or column_name(features):
            return _given(grouping_columns(features), rows, keyed=isinstance(request.y_true, Mapping))
        others = Columns(rows.context, list(rows.context(np.zeros(1, np.int64))))
        if features is None:
            return others
        names = [features] if isinstance(features, str) or not np.iterable(features) else list(features)
        if not (names and all(isinstance(name, str | int) for name in names)):
            raise InputError(
                f'{option("features")} takes names of columns, or a table such as {{"age": ages}}.'
            )
        return Columns(rows.context, list(dict.fromkeys(others.find(n, "features") for n in names)), True)

    def find(self, name: object, keyword: str) -> str:
        """The column that a name means, as the table spells it."""
        if (place := Header("the table", tuple(self.names)).find(name)) is not None:
            return self.names[place]
        others = f"Those are {listed(self.names, 20)}." if self.names else "Pass a table that has it as data."
        raise InputError(
            f"{option(keyword)} names {quoted(name)}, which is not among the columns beside the truth and "
            f"the model's output.{suggestion(str(name), self.names)}\n{others}"
        )

    def read(self, rows: Ints, names: Collection[str]) -> dict[str, Cells]:
        found = self.fetch(rows, names) if names else {}
        return {name: Cells(found[name]) for name in names}

    def matches(self, rules: Sequence[Rule], rows: Ints) -> list[Bools]:
        """For each rule, which of some rows it holds for."""
        names = {name for rule in rules for name in rule.columns}
        masks = [np.empty(len(rows), bool) for _ in rules]
        for start, stop in _blocks(0, len(rows)):
            table = self.read(rows[start:stop], names)
            for rule, mask in zip(rules, masks, strict=True):
                mask[start:stop] = rule.holds(table)
        return masks

    def rows_where(self, text: object, rows: Ints, size: int) -> Bools:
        """Which of some rows, in a table of `size`, meet `where=`.

        A comparison that means nothing for its column is refused.
        """
        conditions = [replace(c, column=self.find(c.column, "where")) for c in Rule.parse(text).conditions]
        for condition in conditions:
            if condition.category is not None:
                self._require_value(condition.column, condition.category, size)
        table = self.read(rows[:_TRIED], {condition.column for condition in conditions}) if len(rows) else {}
        for condition in conditions if table else ():
            cells, is_text = table[condition.column], isinstance(condition.value, str)
            if (
                condition.of_length
                or condition.relation in (MISSING, PRESENT)
                or condition.category is not None
            ):
                continue
            if np.isnan(cells.times if is_text else cells.numbers).all() and not cells.missing.all():
                raise InputError(
                    f"{option('where')} has {condition}, but that column holds no "
                    f"{'times' if is_text else 'numbers'}.\nCompare it with = and a value in quotes."
                )
        return self.matches([Rule(tuple(conditions))], rows)[0]

    def _require_value(self, name: str, value: str, size: int) -> None:
        """A mistyped value would list no mistakes, which looks like good news."""
        seen: set[str] = set()
        for start, stop in [(0, min(_TRIED, size)), *_blocks(_TRIED, size)]:
            cells = self.read(np.arange(start, stop), [name])[name]
            if cells.equal_to(value).any():
                return
            seen.update(cells.texts[1][: max(_MOST_OFFERED - len(seen), 0)])
        values = sorted(seen - {""})
        advice = f"Its values include {listed(values)}." if values else f"Select its rows with {MISSING}."
        if cells.is_temporal:
            advice = "For a span of time, give its start with >= and its end with <."
        raise InputError(
            f"In {option('where')}, no row has {quoted(value)} in the column {quoted(name)}."
            f"{suggestion(value, values)}\n{advice}"
        )


def _blocks(start: int, stop: int) -> list[tuple[int, int]]:
    return list(pairwise([*range(start, stop, max(_BLOCK, stop // _MOST_BLOCKS + 1)), stop]))


def _given(columns: Mapping[str, Column], rows: Rows, *, keyed: bool) -> Columns:
    """Columns in the order of the rows or, as mappings, by their ids."""
    for name, column in columns.items():
        if isinstance(column.data, Mapping) and rows.ids is not None:
            continue
        if keyed:
            raise InputError(f"The truth is given by id, so give the feature {quoted(name)} by id too.")
        if isinstance(column.data, str | Mapping | Set) or not isinstance(column.data, Sized):
            raise InputError(f"The feature {quoted(name)} is no column. Pass a value for each row, in order.")
        if len(column.data) != len(rows.units):
            raise InputError(
                f"The feature {quoted(name)} has {counted(len(column.data), 'value')}, but there are "
                f"{counted(len(rows.units), 'row')}. Pass one for each row."
            )

    def cells(data: Container, places: Ints) -> object:
        if isinstance(data, Mapping) and rows.ids is not None:
            by_text = {str(key): value for key, value in data.items()}
            return [by_text.get(str(key)) for key in values_at(rows.ids, places)]
        return taken_rows(data, places)

    def fetch(places: Ints, /, names: Collection[str] | None = None) -> Mapping[str, Container]:
        return {name: cells(columns[name].data, places) for name in names or columns}

    return Columns(fetch, list(columns), chosen=True)
