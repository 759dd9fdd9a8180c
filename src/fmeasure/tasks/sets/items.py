"""Extracted items, given for each document as a mapping or a list, as a class and a value each."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import compress, zip_longest
from operator import countOf
from typing import NamedTuple, TypeVar

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_row, joined
from fmeasure.arrays.encoding import encode_vector
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Bools, Ints
from fmeasure.kernels.grouping import distinct
from fmeasure.tasks.cells import cells, where
from fmeasure.tasks.sets.values import Malformed, Value, as_name, as_value, deeper, is_model, shown, unpacked

T = TypeVar("T")

UNNAMED = "item"
"""The class of items that name no field."""

_CLASS_KEYS = ("field", "relation", "predicate", "type", "label")
_ENDS = (("subject", "object"), ("head", "tail"))
_FORM = "Give each document a mapping of fields, or a list of strings, (field, value) pairs or triples."
_SINGLE, _MAPPING, _LIST = range(3)


@dataclass(frozen=True, eq=False)
class RecordTree:
    """The records of a column. The first are its documents, which have no parent, and a depth of 0."""

    document: Ints
    parent: Ints
    depth: Ints
    contents: Sequence[Container]

    @staticmethod
    def of_documents(documents: Sequence[Container]) -> "RecordTree":
        size = len(documents)
        return RecordTree(np.arange(size), np.full(size, -1), np.zeros(size, np.int64), documents)

    def with_children(self, parent: Ints, contents: Sequence[Container]) -> "RecordTree":
        return RecordTree(
            np.append(self.document, self.document[parent]),
            np.append(self.parent, parent),
            np.append(self.depth, self.depth[parent] + 1),
            [*self.contents, *contents],
        )


@dataclass(frozen=True, eq=False)
class FieldColumn:
    """The items of all documents end to end, each with the record of `tree` that holds it.

    A value of two parts, such as a triple's subject and object, has the first in `heads` and the second in
    `tails`, since parts repeat far more than pairs do. Any other value has the tail None. If all have,
    `tails` is empty. `given` holds the values as they came, before they were made text.
    """

    tree: RecordTree
    record: Ints
    fields: Coded
    heads: list[Value]
    tails: "list[Value | None]"
    given: Sequence[Container]

    @property
    def document(self) -> Ints:
        return self.tree.document[self.record]

    def shown(self) -> list[object]:
        """Each item's value in plain Python types."""
        parts = zip_longest(self.heads, self.tails)
        return [shown(head if tail is None else (head, tail)) for head, tail in parts]

    def shown_records(self) -> list[object]:
        """The record that holds each item, or None for an item of the document itself."""
        tree = self.tree
        pairs = zip(tree.contents, tree.depth.tolist(), strict=True)
        records = [shown(as_value(record)) if depth else None for record, depth in pairs]
        return [records[record] for record in self.record.tolist()]


def read_fields(column: Column, *, align: bool = False) -> FieldColumn:
    """Take each document apart into its items, with every value as the text that it is compared by.

    A record in a list is one item. With `align`, each of its values is one, and the record joins the tree.
    """
    documents = cells(column)
    if documents and all(type(d) is tuple and len(d) in (2, 3) and isinstance(d[0], str) for d in documents):
        raise InputError(
            f"{column.name} holds tuples such as {quoted(documents[0])}, which may be items or documents.\n"
            "Put the items of each document in a list."
        )
    tree = RecordTree.of_documents(documents)
    return _uniform_items(tree) or _Walk(column, tree, align).items()


def _named(codes: Ints, names: Sequence[object]) -> Coded:
    return Coded(codes, [unicodedata.normalize("NFC", str(name).strip()) for name in names])


def _uniform_items(tree: RecordTree) -> FieldColumn | None:
    """Flat dicts, pairs or triples throughout, read without a Python step for each text."""
    documents, kinds = tree.contents, set(map(type, tree.contents))
    tails: list[Container] = []
    if kinds == {dict}:
        fields, heads = joined(documents), joined(map(dict.values, documents))
    elif kinds == {list} and set(map(type, items := joined(documents))) <= {tuple, list}:
        sizes, parts = set(map(len, items)), joined(items)
        if sizes == {2}:
            fields, heads = parts[0::2], parts[1::2]
        elif sizes == {3}:
            heads, fields, tails = parts[0::3], parts[1::3], parts[2::3]
        else:
            return None
    else:
        return None
    try:
        texts = _texts(heads), _texts(tails)
    except Malformed:
        return None
    if not _are_texts(fields):
        return None
    coded, record = encode_vector(fields), tree.document.repeat(_lengths(documents))
    return FieldColumn(tree, record, _named(coded.codes, coded.values or ()), *texts, heads)


def _lengths(containers: Sequence[Container]) -> Ints:
    return np.fromiter(map(len, containers), np.int64, len(containers))


def _are_texts(values: list[Container]) -> bool:
    return countOf(map(type, values), str) == len(values)


def _texts(values: list[Container]) -> list[Container]:
    if _are_texts(values):
        return values
    if not set(map(type, values)) <= {str, int, float, bool, type(None)}:
        raise Malformed("more than single values")
    return [value if type(value) is str else as_value(value) for value in values]


class _Nodes(NamedTuple):
    """Parts of documents, each with the record that holds it and the number of its path."""

    values: list[Container]
    record: Ints
    path: Ints

    def where(self, chosen: Bools) -> "_Nodes":
        if chosen.all():
            return self
        values = list(compress(self.values, chosen.tolist())) if chosen.any() else []
        return _Nodes(values, self.record[chosen], self.path[chosen])

    def by_kind(self) -> "list[_Nodes]":
        """The single values, the mappings and the lists."""
        types = list(map(type, self.values))
        kinds = {kind: _kind(self.values[types.index(kind)]) for kind in set(types)}
        kind = np.frombuffer(bytes(map(kinds.__getitem__, types)), np.uint8)
        nodes = self._replace(values=list(map(unpacked, self.values))) if any(map(is_model, kinds)) else self
        return [nodes.where(kind == wanted) for wanted in (_SINGLE, _MAPPING, _LIST)]

    def opened(self, contents: list[Container]) -> "_Nodes":
        """What these mappings or lists hold, end to end."""
        lengths = _lengths(self.values)
        return _Nodes(contents, self.record.repeat(lengths), self.path.repeat(lengths))

    @staticmethod
    def concat(parts: "Sequence[_Nodes]") -> "_Nodes":
        values, records, paths = zip(*parts, strict=True)
        return _Nodes(joined(values), np.concatenate(records), np.concatenate(paths))


def _kind(value: Container) -> int:
    value = unpacked(value)
    return _MAPPING if isinstance(value, Mapping) else _LIST if is_row(value) else _SINGLE


@dataclass(eq=False)
class _Walk:
    """Reads documents of any shape one level at a time, so that few Python steps are taken for each value."""

    column: Column
    tree: RecordTree
    align: bool
    paths: list[str] = field(default_factory=lambda: [""])
    found: list[_Nodes] = field(default_factory=list)

    def items(self) -> FieldColumn:
        tree = self.tree
        others, mappings, lists = _Nodes(list(tree.contents), tree.document, tree.depth).by_kind()
        if others.values:
            raise self._fault(
                others.record[0], f"{quoted(others.values[0])}, which is not a list or a mapping"
            )
        listed = lists.opened(joined(map(list, lists.values)))
        if self.align:
            singles, records, rows = listed.by_kind()
            listed, mappings = _Nodes.concat([singles, rows]), _Nodes.concat([mappings, self._added(records)])
        items = self._each(class_and_value, listed)
        listed = listed._replace(values=[value for _, value in items])
        self.found.append(self._under(listed, [name for name, _ in items]))
        depth = 0
        while mappings.values:
            depth = self._each(deeper, mappings._replace(values=[depth]))[0]
            mappings = self._read_level(mappings)
        nodes = _Nodes.concat(self.found)
        values, fields = self._values(nodes), _named(nodes.path - 1, self.paths[1:])
        return FieldColumn(self.tree, nodes.record, fields, *_heads_and_tails(values), nodes.values)

    def _read_level(self, mappings: _Nodes) -> _Nodes:
        """Keep the values of some mappings, and return the mappings within them."""
        entries = mappings.opened(joined(mapping.values() for mapping in mappings.values))
        singles, nested, lists = self._under(entries, joined(mappings.values)).by_kind()
        self.found.append(singles)
        return _Nodes.concat([nested, *self._read_lists(lists)])

    def _read_lists(self, lists: _Nodes) -> list[_Nodes]:
        """Keep the elements of some lists, and return those that are records to be paired."""
        elements = lists.opened(joined(map(list, lists.values)))
        if not (self.align and elements.values):
            self.found.append(elements)
            return []
        singles, records, rows = elements.by_kind()
        # A list in a list is one value, as a box of four numbers is, unless it holds records.
        nests = np.array(self._each(_holds_records, rows), bool)
        self.found += [singles, rows.where(~nests)]
        return [self._added(records), *self._read_lists(self._added(rows.where(nests)))]

    def _added(self, records: _Nodes) -> _Nodes:
        """Make each node a record of its own."""
        start, self.tree = len(self.tree.parent), self.tree.with_children(records.record, records.values)
        return records._replace(record=np.arange(start, len(self.tree.parent)))

    def _under(self, nodes: _Nodes, keys: list[Container]) -> _Nodes:
        """Lengthen each node's path by a key."""
        coded = encode_vector(keys if _are_texts(keys) else self._each(as_name, nodes._replace(values=keys)))
        (paths, codes), place = distinct([nodes.path, coded.codes])
        start, names = len(self.paths), coded.values or ()
        for path, code in zip(paths.tolist(), codes.tolist(), strict=True):
            self.paths.append(f"{self.paths[path]}.{names[code]}" if path else str(names[code]))
        return nodes._replace(path=place.astype(np.int64) + start)

    def _values(self, nodes: _Nodes) -> list[Value]:
        try:
            return [value if type(value) is str else as_value(value) for value in nodes.values]
        except Malformed:
            return self._each(as_value, nodes)

    def _each(self, read: Callable[[Container], T], nodes: _Nodes) -> list[T]:
        """Read each node, and name the document of one that cannot be read."""
        results: list[T] = []
        try:
            results.extend(map(read, nodes.values))
        except Malformed as error:
            raise self._fault(nodes.record[len(results)], str(error)) from None
        return results

    def _fault(self, record: int, held: str) -> InputError:
        place = where(self.column, self.tree.document[record : record + 1], "document")[1]
        return InputError(f"{place}: {self.column.name} holds {held}.\n{_FORM}")


def _heads_and_tails(values: list[Value]) -> "tuple[list[Value], list[Value | None]]":
    if tuple not in set(map(type, values)):
        return values, []
    pairs = [value if type(value) is tuple and len(value) == 2 else None for value in values]
    heads = [pair[0] if pair else value for pair, value in zip(pairs, values, strict=True)]
    return heads, [pair and pair[1] for pair in pairs]


def _holds_records(row: Container, depth: int = 0) -> bool:
    return any(
        _holds_records(part, deeper(depth)) if is_row(part) else _kind(part) == _MAPPING for part in row
    )


def class_and_value(item: Container) -> tuple[Container, Container]:
    """The class and the value of an element of a document's list."""
    if type(item) is str:
        return UNNAMED, item
    if type(item) is tuple or type(item) is list or (is_row(item) and not isinstance(item, Set)):
        if len(item) not in (2, 3):
            raise Malformed(f"{quoted(item)}, which is neither a pair nor a triple")
        return (item[0], item[1]) if len(item) == 2 else (item[1], (item[0], item[2]))
    item = item if type(item) is dict else unpacked(item)
    return _of_record(item) if isinstance(item, Mapping) else (UNNAMED, item)


def _of_record(record: Mapping[Container, Container]) -> tuple[Container, Container]:
    """A mapping in a list is one item. It equals the pair or the triple that it spells out."""
    key = next((key for key in _CLASS_KEYS if record.get(key) is not None), None)
    if key is None or len(record) == 1:
        return UNNAMED, record
    rest = {other: value for other, value in record.items() if other != key and value is not None}
    for ends in _ENDS:
        if rest.keys() == set(ends):
            return record[key], tuple(rest[end] for end in ends)
    return record[key], rest[min(rest)] if rest.keys() in ({"value"}, {"text"}) else rest
