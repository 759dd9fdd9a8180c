"""Groups, clusters, weights and counts, which in retrieval belong to whole queries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.types import Ints, Label
from fmeasure.core.units import Units
from fmeasure.inputs.column import Column
from fmeasure.inputs.containers import common_length, family, is_row
from fmeasure.inputs.gather import read_units
from fmeasure.inputs.labels import encode
from fmeasure.inputs.retrieval.long_tables import LongTable
from fmeasure.inputs.rows import Request

_NUMERIC = ("sample_weight", "count")


@dataclass(frozen=True, eq=False)
class Queries:
    """The queries to score, out of `every` one of the truth, and the tables that may describe them."""

    judged: Sequence[Label]
    every: Sequence[Label]
    tables: Sequence[LongTable]
    in_lists: bool

    def units(self, request: Request) -> tuple[Units, tuple[str, ...]]:
        """A unit for each query, and the names of the grouping columns."""
        given = {name: getattr(request, name) for name in (*_NUMERIC, "cluster")}
        named = {name: self.column(data, name) for name, data in given.items() if data is not None}
        by = {name: self.column(data, "by") for name, data in self._groupings(request.by).items()}
        return read_units(len(self.judged), named, list(by.values()), itemize=request.itemize), tuple(by)

    def column(self, data: Any, keyword: str) -> Column:
        """A value for each query, from a column's name, a mapping, or a list in the truth's order."""
        if isinstance(data, str):
            values = self._named(data, keyword)
        elif isinstance(data, Mapping) or (family(data) == "pandas" and self._indexed_by_query(data)):
            values = dict(data.items())
        else:
            values = self._listed(Column(data, keyword))
        for query in self.judged:
            if query not in values:
                alike = [key for key in values if str(key) == str(query)]
                hint = f" It has {quoted(alike[0])} ({type(alike[0]).__name__})." if alike else ""
                raise InputError(
                    f"{option(keyword)} has no value for the judged query {quoted(query)}.{hint}\n"
                    "Give one for every judged query; in a table, put the column beside the judgements."
                )
        return Column([values[query] for query in self.judged], keyword, locate=self._locate)

    def _locate(self, rows: Ints) -> tuple[int, str]:
        return int(rows[0]), f"query {quoted(self.judged[rows[0]])}"

    def _groupings(self, by: Any) -> dict[str, Any]:
        if by is None or isinstance(by, str):
            return {} if by is None else {by: by}
        if isinstance(by, Mapping) and any(map(_is_column, by.values())):
            return {str(name): data for name, data in by.items()}
        if isinstance(by, list | tuple) and by:
            if all(isinstance(name, str) and (self.tables or name == "query") for name in by):
                return {name: name for name in by}
            if all(map(_is_column, by)):
                return {f"group{place}": data for place, data in enumerate(by, 1)}
        return {str(getattr(by, "name", None) or "group"): by}

    def _named(self, name: str, keyword: str) -> Mapping[Label, Any]:
        for table in self.tables:
            if (place := table.header.find(name)) not in (None, table.query_place):
                return table.per_query(place, numeric=keyword in _NUMERIC)
            if place is not None:
                name = "query"
                break
        if name == "query" and keyword not in _NUMERIC:
            return dict(zip(self.judged, self.judged, strict=True))
        if self.tables:
            self.tables[0].header.require(name, keyword)
        raise InputError(
            f"{option(keyword)} is {quoted(name)}, but this input has no such column.\nPass "
            f"{option('by', 'query')} for the figures of each query; for anything else, a table with that "
            "column or, in Python, a mapping from each query to its value."
        )

    def _indexed_by_query(self, series: Any) -> bool:
        """Whether a Series' index holds query ids, and not the row numbers of some table."""
        index = series.index
        if self.in_lists or type(index).__name__ == "RangeIndex":
            return False
        return index.dtype.kind not in "iu" or len(index) <= len(self.every)

    def _listed(self, column: Column) -> Mapping[Label, Any]:
        if (size := common_length([column])) != len(self.every):
            raise InputError(
                f"{column.name} has {counted(size, 'value')}, but the truth has "
                f"{counted(len(self.every), 'query')}.\nPass one for each query, or a mapping."
            )
        return dict(zip(self.every, encode(column).tolist(), strict=True))


def _is_column(value: Any) -> bool:
    return isinstance(value, Mapping) or (is_row(value) and not isinstance(value, tuple))
