"""One side's flat records, and which of their keys are ids or settings and so no fields."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import joined
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import encode
from fmeasure.core.coded import Coded
from fmeasure.core.errors import quoted
from fmeasure.inputs.ids import as_text
from fmeasure.inputs.names import Header
from fmeasure.inputs.per_row import first_at
from fmeasure.inputs.rows import Request, is_key
from fmeasure.tables.label_types import as_number, type_keys
from fmeasure.tasks.sets.spellings import Untyped


@dataclass(frozen=True, eq=False)
class Records:
    """The records of the truth or of one model. `column.data` lists them, with None for a missing one."""

    column: Column
    from_file: bool = False
    untyped: Untyped = None

    @cached_property
    def header(self) -> Header:
        return keys_of(self.column)

    def values(self, name: object, keyword: str) -> Column:
        """Each record's value for the key that a setting names, typed as a table's column would be."""
        key = self.header.columns[self.header.require(name, keyword)]
        found = [record.get(key) if isinstance(record, Mapping) else None for record in self.column.data]
        column = replace(self.column, data=found, name=f"the key {quoted(key)}")
        if not self.from_file:
            return column
        if keyword in ("by", "ids") or is_key(keyword):
            return replace(column, data=type_keys(Coded(*encode(column).dense())))
        numbers = [as_number(as_text(cell)) if isinstance(cell, str) else None for cell in found]
        return replace(
            column, data=[cell if n is None else n for n, cell in zip(numbers, found, strict=True)]
        )

    def without(self, names: Collection[object]) -> list[Container]:
        """Copies of the records that lack some keys."""
        left_out = {self.header.columns[at] for at in map(self.header.find, names) if at is not None}
        return [
            {key: value for key, value in record.items() if key not in left_out}
            if isinstance(record, Mapping)
            else record
            for record in self.column.data
        ]

    def present(self) -> "Records":
        """The records that are not missing, each of which keeps its place for messages."""
        rows = np.flatnonzero([plain_label(record) is not None for record in self.column.data])
        locate = first_at(lambda row: self.column.locate(rows[row : row + 1])[1])
        kept = Column([self.column.data[row] for row in rows], self.column.name, locate=locate)
        return replace(self, column=kept)


def keys_of(column: Column) -> Header:
    """Every key that some record has. If one has an id, all must."""
    kinds = set(map(type, column.data))
    mappings = {kind for kind in kinds if issubclass(kind, Mapping)}
    records = column.data if mappings == kinds else [cell for cell in column.data if type(cell) in mappings]
    # Mostly the first record has them all, and a set shows that sooner than the keys can be put in order.
    keys = joined(records[:1] if records and len(set().union(*records)) == len(records[0]) else records)
    return Header(column.name, tuple(dict.fromkeys(keys)), from_file=False)


def has_other_ids(request: Request) -> bool:
    """Whether `ids=` gives the ids themselves, or several columns, and so names no key of the records."""
    return request.names_ids and request.id_name is None


def id_key_of(header: Header, request: Request) -> object:
    """The key that `ids=` names, or else the one with a usual name for an id, or None."""
    if request.id_name is not None:
        return request.id_name
    place = header.recognise("ids")
    return None if place is None else header.columns[place]


def grouping_keys(header: Header, request: Request) -> Sequence[str]:
    """The keys that `by=` names. Beside records in memory, a list of texts may be each document's group."""
    names = request.by_names
    are_keys = all(isinstance(name, str) and header.find(name) is not None for name in names)
    return names if are_keys or isinstance(request.by, str) or request.data is not None else []


def setting_keys(header: Header, request: Request) -> list[object]:
    """The keys that are no fields: the id, and those that settings name."""
    given = [id_key_of(header, request), *grouping_keys(header, request), *request.per_row.values()]
    return [name for name in given if isinstance(name, str)]
