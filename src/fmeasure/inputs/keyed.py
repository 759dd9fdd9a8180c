"""Groups, clusters, weights and counts for units that have ids: documents and queries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import common_length, family, is_row
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.types import Ints, Label
from fmeasure.inputs.gather import grouping_columns
from fmeasure.inputs.rows import Request


def first_at(place: Callable[[int], str]) -> Callable[[Ints], tuple[int, str]]:
    """A `Column.locate` for rows that stand in the order of their source."""
    return lambda rows: (int(rows[0]), place(int(rows[0])))


@dataclass(frozen=True, eq=False)
class Keys:
    """The ids of the units to score, out of `every` one of the truth.

    Messages call a unit `noun`, and one that is scored `scored_noun` if that differs.
    A value for each is given in a mapping, in a Series indexed by id, or in a list in the truth's order.
    Ids that are `positions` in the user's lists say nothing of a Series' index.
    """

    noun: str
    scored: Sequence[Label]
    every: Sequence[Label]
    positions: bool = False
    scored_noun: str = ""

    def columns(self, request: Request) -> tuple[dict[str, Column], dict[str, Column]]:
        """With a row for each scored id: a column for each entry of `Request.per_row`, and each grouping."""
        named = {name: self._column(data, name) for name, data in request.per_row.items()}
        return named, {name: self._column(data, "by") for name, data in _groupings(request.by).items()}

    def _column(self, data: Any, keyword: str) -> Column:
        locate = first_at(lambda row: f"{self.noun} {quoted(self.scored[row])}")
        column = Column(data, keyword, locate=locate)
        if isinstance(data, Mapping) or self._indexed_by_id(data):
            return replace(column, data=self._looked_up(dict(data.items()), keyword))
        if (size := common_length([column])) != len(self.every):
            raise InputError(
                f"{keyword} has {counted(size, 'value')}, but the truth has "
                f"{counted(len(self.every), self.noun)}.\nPass one for each {self.noun}, or a mapping."
            )
        if size == len(self.scored):
            return column
        values = dict(zip(self.every, encode(Column(data, keyword)).tolist(), strict=True))
        return replace(column, data=self._looked_up(values, keyword))

    def _indexed_by_id(self, data: Any) -> bool:
        """Whether this is a Series whose index holds ids, and not the row numbers of some table."""
        index = getattr(data, "index", None) if family(data) == "pandas" else None
        if index is None or self.positions or type(index).__name__ == "RangeIndex":
            return False
        return index.dtype.kind not in "iu" or len(index) <= len(self.every)

    def _looked_up(self, values: Mapping[Any, Any], keyword: str) -> list[Any]:
        if lacking := [key for key in self.scored if key not in values]:
            unit = self.scored_noun or self.noun
            alike = [key for key in values if str(key) == str(lacking[0])]
            hint = f" It has {quoted(alike[0])} ({type(alike[0]).__name__})." if alike else ""
            raise InputError(
                f"{option(keyword)} has no value for the {unit} {quoted(lacking[0])}.{hint}\n"
                f"Give one for every {unit}; in a table, put the column beside the truth."
            )
        return [values[key] for key in self.scored]


def refuse_shuffled(truth: Column, request: Request) -> None:
    """Beside a Series of documents or queries, another in a different order would go to the wrong ones."""
    given = {**request.per_row, "ids": request.ids}
    given |= {f'by["{name}"]': data for name, data in _groupings(request.by).items()}
    common_length([truth, *(Column(data, name) for name, data in given.items() if family(data) == "pandas")])


def _groupings(by: Any) -> dict[str, Any]:
    if isinstance(by, Mapping) and not has_columns(by):
        return {"group": by}
    return {name: column.data for name, column in grouping_columns(by).items()}


def has_columns(by: Mapping[Any, Any]) -> bool:
    """Whether a mapping names several groupings, and does not lead from each id to its group."""
    return any(
        isinstance(one, Mapping) or (is_row(one) and not isinstance(one, tuple)) for one in by.values()
    )
