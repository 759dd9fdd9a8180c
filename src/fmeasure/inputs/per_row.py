"""What a verb is given for each row beside its labels: groups, clusters, strata, weights and prices.

Documents and queries have ids, so their values may also come in a mapping from each id.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import common_length, family, is_row
from fmeasure.arrays.labels import encode, refuse_missing
from fmeasure.arrays.numbers import read_counts, read_weights
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.core.types import Array, Ints, Label
from fmeasure.core.units import Units
from fmeasure.inputs.ids import read_key
from fmeasure.inputs.packed_text import Fields
from fmeasure.inputs.rows import ROW_KEYWORDS, Request, is_key
from fmeasure.kernels.grouping import distinct


def model_columns(containers: Sequence[object], argument: str, models: Sequence[str]) -> tuple[Column, ...]:
    """A column for each model, named as the user would index it."""
    names = [f'{argument}["{model}"]' for model in models] if models else [argument]
    return tuple(map(Column, containers, names))


def grouping_columns(by: Container) -> dict[str, Column]:
    """One column, or several: in a mapping, a frame, or a list of columns."""
    if by is None:
        return {}
    if isinstance(by, Mapping):
        columns = dict(by)
    elif hasattr(by, "columns"):
        columns = {name: by[name] for name in getattr(by, "column_names", by.columns)}
    elif isinstance(by, list | tuple) and by and _is_column(by[0]):
        names = [getattr(data, "name", None) for data in by]
        if not all(names) or len(set(names)) < len(names):
            names = [f"group{place + 1}" for place in range(len(by))]
        columns = dict(zip(names, by, strict=True))
    else:
        return {str(getattr(by, "name", None) or "group"): Column(by, "by")}
    return {str(name): Column(data, f'by["{name}"]') for name, data in columns.items()}


def _is_column(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | tuple)


def read_units(size: int, named: Mapping[str, Column], by: Sequence[Column], *, itemize: bool) -> Units:
    """A unit for each row. `named` has a column for each entry of `Request.per_row`."""
    return with_keys(counted_units(size, named), named, by, itemize=itemize)


def counted_units(size: int, named: Mapping[str, Column]) -> Units:
    """A unit for each row, with the weight and the count in `named` but no key yet."""
    weight, count = named.get("sample_weight"), named.get("count")
    return Units.of(size, read_weights(weight) if weight else None, read_counts(count) if count else None)


def with_keys(units: Units, named: Mapping[str, Column], by: Sequence[Column], *, itemize: bool) -> Units:
    """Give units their groups, and the keys and prices in `named`. Rows without a group form their own."""
    if not (named or by or itemize):
        return units
    keys = {ROW_KEYWORDS[name].role: _key(column, name) for name, column in named.items() if is_key(name)}
    if by:
        keys["group"] = _groups(by)
    prices = {
        name: read_weights(column).astype(np.float64)
        for name, column in named.items()
        if name not in ROW_KEYWORDS
    }
    row: Array | None = (
        np.arange(len(units), dtype=np.int32 if len(units) < 2**31 else np.int64) if itemize else None
    )
    return replace(units.with_keys(keys), prices=prices, row=row)


def _key(column: Column, keyword: str) -> Coded:
    coded = read_key(column)
    refuse_missing(column, coded, ROW_KEYWORDS[keyword].if_missing)
    return coded


def _groups(by: Sequence[Column]) -> Coded:
    coded = [read_key(column) for column in by]
    if len(coded) == 1:
        return coded[0]
    found, place = distinct([column.codes for column in coded])
    names = [Coded(codes, column.values).tolist() for codes, column in zip(found, coded, strict=True)]
    return Coded(place, list(zip(*names, strict=True)))


def group_notes(groups: Sequence[Label]) -> list[str]:
    """A note if two groups differ only in letter case, since they may be meant as one."""
    seen: dict[tuple[int, Label], Label] = {}
    for group in groups:
        for column, name in enumerate(group if isinstance(group, tuple) else (group,)):
            if isinstance(name, str) and (first := seen.setdefault((column, folded(name)), name)) != name:
                return [f"The groups {listed([first, name])} differ only in letter case, and are kept apart."]
    return []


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

    def _column(self, data: Container, keyword: str) -> Column:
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

    def _indexed_by_id(self, data: Container) -> bool:
        """Whether this is a Series whose index holds ids, and not the row numbers of some table."""
        index = getattr(data, "index", None) if family(data) == "pandas" else None
        if index is None or self.positions or type(index).__name__ == "RangeIndex":
            return False
        return index.dtype.kind not in "iu" or len(index) <= len(self.every)

    def _looked_up(self, values: Mapping[Label, Container], keyword: str) -> list[Container]:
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


def _groupings(by: Container) -> dict[str, Container]:
    if isinstance(by, Mapping) and not has_columns(by):
        return {"group": by}
    return {name: column.data for name, column in grouping_columns(by).items()}


def has_columns(by: Mapping[Label, Container]) -> bool:
    """Whether a mapping names several groupings, and does not lead from each id to its group."""
    return any(
        isinstance(one, Mapping) or (is_row(one) and not isinstance(one, tuple)) for one in by.values()
    )


def taken(column: Column, rows: Ints) -> Column:
    """Some rows of a column, which still know where they stand in the source."""

    def locate(some: Ints) -> tuple[int, str]:
        row, place = column.locate(np.sort(rows[some]))
        return int(np.flatnonzero(rows == row)[0]), place

    return replace(column, data=taken_rows(column.data, rows), locate=locate)


def taken_rows(data: Container, rows: Ints) -> Container:
    """Some rows of a container, in one of its own kind if it can make one."""
    if isinstance(data, Coded | Fields) or family(data) in ("pandas", "arrow"):
        return data.take(rows)
    return data[rows] if hasattr(data, "shape") else list(map(data.__getitem__, rows.tolist()))
