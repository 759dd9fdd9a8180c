"""The items of a column of documents once they are read, and the records that hold them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import objects
from fmeasure.core.coded import Coded
from fmeasure.core.tally import NONE
from fmeasure.core.types import Array, Bools, Ints
from fmeasure.kernels.grouping import distinct
from fmeasure.tasks.cells import place_of
from fmeasure.tasks.sets.values import (
    ABSENT,
    ValueTable,
    as_value,
    shown,
)


class Scored:
    """Stands for one item's value, to carry its score along. A dataclass would be read as a record."""

    __slots__ = ("content", "score")

    def __init__(self, content: Container, score: Container) -> None:
        self.content, self.score = content, score


@dataclass(frozen=True, eq=False)
class RecordTree:
    """The records of a column. The first are its documents, which have no parent, and a depth of 0."""

    document: Ints
    parent: Ints
    depth: Ints
    contents: Sequence[Container]

    @staticmethod
    def of(parent: Ints, contents: Sequence[Container]) -> "RecordTree":
        """Find each record's document and depth by climbing from parent to parent."""
        document, depth = np.arange(len(parent)), np.zeros_like(parent)
        while len(inner := np.flatnonzero(parent[document] != NONE)):
            document[inner] = parent[document[inner]]
            depth[inner] += 1
        return RecordTree(document, parent, depth, contents)


@dataclass(frozen=True, eq=False)
class FieldColumn:
    """The items of all documents end to end.

    A value has two parts, the *head* and the *tail*, such as a triple's subject and object, since parts
    repeat far more than pairs do. Most values are only a head, and their tail is ABSENT.

    Attributes:
        record: The record of `tree` that holds each item.
        given: The numbers in `table` of the heads and of the tails, as they came.
        head, tail: The numbers of their normal forms.
        scored: The `Scored` that stood for each item. It is empty if there were none.
    """

    column: Column
    table: ValueTable
    tree: RecordTree
    record: Ints
    fields: Coded
    given: tuple[Ints, Ints]
    head: Ints
    tail: Ints
    scored: Array

    @cached_property
    def document(self) -> Ints:
        return self.tree.document[self.record]

    @property
    def in_record(self) -> Bools:
        """Which items stand in a record that is to be aligned."""
        return np.asarray(self.tree.depth[self.record] > 0)

    def where(self, chosen: Bools) -> "FieldColumn":
        """Only some of the items."""
        if chosen.all():
            return self
        kept = np.flatnonzero(chosen)
        return replace(
            self,
            record=self.record[kept],
            fields=self.fields.take(kept),
            given=(self.given[0][kept], self.given[1][kept]),
            head=self.head[kept],
            tail=self.tail[kept],
            scored=self.scored[kept] if len(self.scored) else self.scored,
        )

    def place(self, item: int) -> str:
        """Where an item's document stands."""
        return place_of(self.column, self.tree.document[self.record[item]], "document")

    def value(self, item: int) -> object:
        """An item's value in plain Python types."""
        head, tail = (self.table.values[parts[item]] for parts in self.given)
        return shown(as_value(head if self.tail[item] == ABSENT else (head, tail)))

    def shown_values(self) -> Array:
        """The `value` of each item."""
        _, first, place = np.unique(
            self.given[0] * np.int64(len(self.table.values)) + self.given[1],
            return_index=True,
            return_inverse=True,
        )
        return objects(map(self.value, first.tolist()))[place]

    def shown_records(self) -> Array:
        """The record that holds each item, or None for an item of the document itself."""
        (used,), place = distinct([self.record])
        tree = self.tree
        return objects(shown(as_value(tree.contents[n])) if tree.depth[n] else None for n in used)[place]
