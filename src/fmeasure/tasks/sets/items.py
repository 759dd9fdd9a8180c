"""Reading each document, be it a mapping or a list, into items with a class and a value each."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress, count
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_row, joined, objects
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.tally import NONE
from fmeasure.core.types import Bools, Ints
from fmeasure.kernels.grouping import distinct
from fmeasure.tasks.cells import cells, place_of
from fmeasure.tasks.sets.field_column import FieldColumn, RecordTree, Scored
from fmeasure.tasks.sets.values import (
    ABSENT,
    EMPTY,
    NOTHING,
    Malformed,
    ValueTable,
    are_texts,
    as_name,
    deeper,
    is_model,
    unpacked,
)

UNNAMED = "item"
"""The class of items that name no field."""

_CLASS_KEYS = ("field", "relation", "predicate", "type", "label")
_ENDS = (("subject", "object"), ("head", "tail"))
_FORM = "Give each document a mapping of fields, or a list of strings, (field, value) pairs or triples."
_KINDS = _SINGLE, _MAPPING, _LIST = range(3)
_DOCUMENTS_AT_ONCE = 500
"""So many stay in the processor's cache from one pass over their values to the next."""


def read_fields(
    column: Column, table: ValueTable, *, align: bool, mark: Callable[[Container], Container] | None = None
) -> FieldColumn:
    """Take each document apart into the items that hold a value.

    A record in a list is one item. With `align`, each of its values is one, and the record joins the tree.
    `mark` copies a document with a `Scored` in the place of each value.
    """
    documents = cells(column)
    if documents and all(type(d) is tuple and len(d) in (2, 3) and isinstance(d[0], str) for d in documents):
        raise InputError(
            f"{column.name} holds tuples such as {quoted(documents[0])}, which may be items or documents.\n"
            "Put the items of each document in a list."
        )

    def read(start: int, stop: int) -> FieldColumn:
        some = documents[start:stop]
        contents = list(some if mark is None else map(mark, some))
        return _Walk(table, align, mark is not None, contents, [np.full(len(some), NONE)]).items(column)

    start, stop = 0, len(documents)
    try:
        return read(start, stop)
    except Malformed as error:
        problem = error
    # Documents are read together, so the first that is malformed is found by bisection.
    while stop - start > 1:
        middle, table = (start + stop) // 2, ValueTable()
        try:
            read(start, middle)
            start = middle
        except Malformed as error:
            stop, problem = middle, error
    raise InputError(f"{place_of(column, start, 'document')}: {column.name} holds {problem}.\n{_FORM}")


class _Nodes(NamedTuple):
    """Parts of documents, each with the record that holds it and the number of its path."""

    values: Sequence[Container]
    record: Ints
    path: Ints

    def where(self, chosen: Bools) -> "_Nodes":
        values = list(compress(self.values, chosen.tolist())) if chosen.any() else []
        return _Nodes(values, self.record[chosen], self.path[chosen])

    def by_kind(self) -> "list[_Nodes]":
        """The single values, the mappings and the lists."""
        types = {str} if are_texts(self.values) else set(map(type, self.values))
        if any(map(is_model, types)):
            return self._replace(values=list(map(unpacked, self.values))).by_kind()
        kinds = {own: _kind(own, self.values) for own in types}
        if len(set(kinds.values())) == 1:
            return [self if kind in kinds.values() else _NO_NODES for kind in _KINDS]
        found = np.frombuffer(bytes(map(kinds.__getitem__, map(type, self.values))), np.uint8)
        return [self.where(found == kind) for kind in _KINDS]

    def opened(self, contents: Iterable[Iterable[Container]]) -> "_Nodes":
        """The contents of these lists or mappings, end to end."""
        lengths = np.fromiter(map(len, self.values), np.int64, len(self.values))
        return _Nodes(joined(contents), self.record.repeat(lengths), self.path.repeat(lengths))

    def elements(self) -> "_Nodes":
        """What these lists hold. An array is made a list first, since `joined` would add it as a vector."""
        are_lists = set(map(type, self.values)) <= {list}
        return self.opened(self.values if are_lists else map(list, self.values))

    @staticmethod
    def concat(*parts: "_Nodes") -> "_Nodes":
        values, records, paths = zip(*parts, strict=True)
        return _Nodes(joined(values), np.concatenate(records), np.concatenate(paths))


_NO_NODES = _Nodes([], np.empty(0, np.int64), np.empty(0, np.int64))


def _kind(of_type: type, values: Sequence[Container]) -> int:
    """Whether the values of one type are single values, mappings or lists."""
    value = "" if of_type is str else next(value for value in values if type(value) is of_type)
    return _MAPPING if isinstance(value, Mapping) else _LIST if is_row(value) else _SINGLE


@dataclass(eq=False)
class _Walk:
    """Reads documents of any shape one level at a time, so that Python takes no step for most values.

    Attributes:
        records: The documents, and then the records within them that are to be aligned.
        parents: For each lot of records, the record that holds each.
        paths: Numbers each path from 1, given the path that it continues and the number of its last key in
            the table. Path 0 is that of a document itself.
        found: For each lot of items: their records, their paths, and the numbers of their heads and tails.
    """

    table: ValueTable
    align: bool
    is_scored: bool
    records: list[Container]
    parents: list[Ints]
    paths: dict[tuple[int, int], int] = field(default_factory=lambda: defaultdict(count(1).__next__))
    found: list[tuple[Ints, Ints, Ints, Ints]] = field(default_factory=list)
    scored: list[Scored] = field(default_factory=list)

    def items(self, column: Column) -> FieldColumn:
        size = len(self.records)
        for start in range(0, max(size, 1), _DOCUMENTS_AT_ONCE):
            rows = np.arange(start, min(start + _DOCUMENTS_AT_ONCE, size))
            self._read_documents(_Nodes(self.records[start : start + len(rows)], rows, 0 * rows))
        record, path, head, tail = map(np.concatenate, zip(*self.found, strict=True))
        self._split_pairs(head, tail)
        tree = RecordTree.of(np.concatenate(self.parents), self.records)
        fields, scored = Coded(path - 1, self._field_names()), objects(self.scored)
        forms = self.table.normalised(head), self.table.normalised(tail)
        found = FieldColumn(column, self.table, tree, record, fields, (head, tail), *forms, scored)
        return found.where((found.head != EMPTY) | (found.tail != ABSENT))

    def _read_documents(self, documents: _Nodes) -> None:
        others, mappings, lists = documents.by_kind()
        if others.values:
            raise Malformed(f"{quoted(others.values[0])}, which is not a list or a mapping")
        listed = lists.elements()
        if self.align:
            singles, records, rows = listed.by_kind()
            listed, mappings = _Nodes.concat(singles, rows), _Nodes.concat(mappings, self._added(records))
        self._keep_listed(listed)
        depth = 0
        while mappings.values:
            depth, mappings = deeper(depth), self._read_level(mappings)

    def _read_level(self, mappings: _Nodes) -> _Nodes:
        """Keep the values of some mappings, and return the mappings within them."""
        entries = mappings.opened(mapping.values() for mapping in mappings.values)
        keys, first = joined(mappings.values), list(mappings.values[0])
        # Records mostly have the same keys, and comparing those is quicker than looking each one up.
        repeats = len(mappings.values) if keys == first * len(mappings.values) else 1
        numbers = np.tile(self.table.numbered(keys[: len(keys) // repeats]), repeats)
        singles, nested, lists = entries._replace(path=self._under(entries.path, numbers)).by_kind()
        self._keep(singles)
        return _Nodes.concat(nested, *self._read_lists(lists)) if lists.values else nested

    def _read_lists(self, lists: _Nodes) -> list[_Nodes]:
        """Keep the elements of some lists, and return those that are records to be paired."""
        elements = lists.elements()
        if not (self.align and elements.values):
            self._keep(elements)
            return []
        singles, records, rows = elements.by_kind()
        nests = np.array(list(map(holds_records, rows.values)), bool)
        self._keep(_Nodes.concat(singles, rows.where(~nests)))
        return [self._added(records), *self._read_lists(self._added(rows.where(nests)))]

    def _added(self, records: _Nodes) -> _Nodes:
        """Make each node a record of its own."""
        start = len(self.records)
        self.records += records.values
        self.parents.append(records.record)
        return records._replace(record=np.arange(start, len(self.records)))

    def _under(self, path: Ints, keys: Ints) -> Ints:
        """Lengthen each path by a key, which is given by its number in the table."""
        (before, last), place = distinct([path, keys])
        steps = zip(before.tolist(), last.tolist(), strict=True)
        return np.fromiter(map(self.paths.__getitem__, steps), np.int64).take(place)

    def _field_names(self) -> list[str]:
        """The name of each path from 1 on, such as "to.city"."""
        names, values = [""], self.table.values
        for before, key in self.paths:
            name = as_name(values[key])
            names.append(f"{names[before]}.{name}" if before else name)
        return [unicodedata.normalize("NFC", name.strip()) for name in names[1:]]

    def _contents(self, nodes: _Nodes) -> Sequence[Container]:
        """The values of the nodes that are about to be kept as items."""
        if not self.is_scored:
            return nodes.values
        self.scored += nodes.values
        return [value.content for value in nodes.values]

    def _keep(self, nodes: _Nodes) -> None:
        """Make each node an item of its path."""
        head = self.table.numbered(self._contents(nodes))
        self.found.append((nodes.record, nodes.path, head, np.full_like(head, ABSENT)))

    def _keep_listed(self, nodes: _Nodes) -> None:
        """Make an item of each element of the documents that are lists. Each names its own class."""
        parts = self.table.numbered(_triples(self._contents(nodes)))
        head, name, tail = parts.reshape(-1, 3).T
        self.found.append((nodes.record, self._under(nodes.path, name), head, tail))

    def _split_pairs(self, head: Ints, tail: Ints) -> None:
        """A value that is a list of two equals the subject and the object of a triple."""
        items = np.flatnonzero(self.table.are(head, tuple) & (tail == ABSENT))
        whole = head[items]
        head[items] = self.table.mapped(whole, lambda row: row[0] if len(row) == 2 else row)
        tail[items] = self.table.mapped(whole, lambda row: row[1] if len(row) == 2 else NOTHING)


def holds_records(row: Container, depth: int = 0) -> bool:
    """A list in a list is one value, as a box of four numbers is, unless it holds records."""
    return any(
        holds_records(part, deeper(depth)) if is_row(part) else isinstance(unpacked(part), Mapping)
        for part in row
    )


def _triples(elements: Sequence[Container]) -> list[Container]:
    """The head, the class and the tail of each element of a document's list, end to end.

    Elements that are all written alike are taken apart together, which is several times quicker.
    """
    types = set(map(type, elements))
    sizes = set(map(len, elements)) if types <= {tuple, list} else set()
    if sizes == {3}:
        return joined(elements)
    if sizes == {2} or types == {str}:
        parts = [NOTHING, UNNAMED, NOTHING] * len(elements)
        if sizes:
            parts[1::3], parts[0::3] = (map(itemgetter(part), elements) for part in (0, 1))
        else:
            parts[0::3] = elements
        return parts
    layouts = set(map(tuple, elements)) if types == {dict} else set()
    if len(layouts) == 1 and are_texts(joined(map(dict.values, elements))):
        return joined(map(_record_reader(*layouts), elements))
    return joined(map(_triple, elements))


def _triple(item: Container) -> Sequence[Container]:
    if type(item) is dict or isinstance(item := unpacked(item), Mapping):
        return _record_reader(tuple([key for key, value in item.items() if value is not None]))(item)
    if not is_row(item) or isinstance(item, Set):
        return item, UNNAMED, NOTHING
    if len(item) not in (2, 3):
        raise Malformed(f"{quoted(item)}, which is neither a pair nor a triple")
    return tuple(item) if len(item) == 3 else (item[1], item[0], NOTHING)


@lru_cache(maxsize=256)
def _record_reader(keys: tuple[Container, ...]) -> Callable[[Container], Sequence[Container]]:
    """Turns a mapping that has values for these keys into its head, its class and its tail."""
    name = next((key for key in _CLASS_KEYS if key in keys), None)
    if name is None:
        return lambda record: (record, UNNAMED, NOTHING)
    rest = set(keys) - {name}
    if not rest:  # Alone, a key such as "label" holds a value. Beside empty ones, it names their class.
        return lambda record: (record, UNNAMED, NOTHING) if len(record) == 1 else ("", record[name], NOTHING)
    for first, last in _ENDS:
        if rest == {first, last}:
            return itemgetter(first, name, last)
    if rest in ({"value"}, {"text"}):
        (only,) = rest
        return lambda record: (record[only], record[name], NOTHING)
    return lambda record: ({key: record[key] for key in rest}, record[name], NOTHING)
