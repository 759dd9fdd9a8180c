"""Ranked results, reduced to what a retrieval measure reads: where the documents that matter stand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import LabelThresholds
from fmeasure.core.types import Array, Bools, Floats, Ints
from fmeasure.core.units import Units, renumbered


class Placed(NamedTuple):
    """Judged documents and their ranks, from 1. Those of one query stand together, in the order of rank."""

    query: Ints
    rank: Ints
    relevance: Floats

    def where(self, chosen: Array) -> "Placed":
        return Placed(self.query[chosen], self.rank[chosen], self.relevance[chosen])

    def moved(self, new_query: Ints) -> "Placed":
        """The same documents under other query numbers; -1 leaves a query out."""
        query = new_query[self.query]
        return self._replace(query=query).where(query >= 0)


@dataclass(frozen=True, eq=False)
class Rankings:
    """A kind for each judged query.

    `ideal` holds the documents that are relevant or have a gain, in the best order. `found` holds those of
    them that were retrieved, where the model put them. A relevance of `level` or more is relevant.
    `queries` holds the ids, with None for a query that has only a position.
    """

    units: Units
    queries: Coded
    answered: Bools
    found: Placed
    ideal: Placed
    level: float

    def with_units(self, units: Units) -> "Rankings":
        return replace(self, units=units)

    def take(self, kinds: Array) -> "Rankings":
        """Only some queries, chosen by a mask or by indexes without repeats."""
        place = renumbered(kinds, len(self.units))
        units, queries, answered = self.units.take(kinds), self.queries.take(kinds), self.answered[kinds]
        return Rankings(
            units, queries, answered, self.found.moved(place), self.ideal.moved(place), self.level
        )

    def top(self, lengths: Ints) -> "Rankings":
        """The same queries with each one's list cut to a length."""
        found = self.found.where(self.found.rank <= lengths[self.found.query])
        return replace(self, answered=lengths > 0, found=found)

    @staticmethod
    def concat(parts: "Sequence[Rankings]") -> "Rankings":
        """The queries of several batches end to end."""
        starts = np.cumsum([0] + [len(part.units) for part in parts])

        def joined(lists: Sequence[Placed]) -> Placed:
            moved = [one._replace(query=one.query + start) for one, start in zip(lists, starts, strict=False)]
            return Placed(*map(np.concatenate, zip(*moved, strict=True)))

        return Rankings(
            Units.concat([part.units for part in parts]),
            Coded.concat([part.queries for part in parts]),
            np.concatenate([part.answered for part in parts]),
            joined([part.found for part in parts]),
            joined([part.ideal for part in parts]),
            parts[0].level,
        )


_TOP = ("top",)


def top_k_rule(k: int) -> LabelThresholds:
    """The rule that keeps the k best items of each unit. As `{"top": k}`, it cannot be taken for a score."""
    return LabelThresholds((k,), _TOP)


def top_k(rule: object) -> int | None:
    """How many items of each unit a rule keeps, if it is one that `top_k_rule` makes."""
    if (
        isinstance(rule, LabelThresholds)
        and rule.labels == _TOP
        and rule.values[0] >= 0 == rule.values[0] % 1
    ):
        return int(rule.values[0])
    return None


def ordinals(query: Ints) -> Ints:
    """1, 2, 3 ... along each run of equal query numbers.

    >>> ordinals(np.array([4, 4, 4, 0, 2, 2])).tolist()
    [1, 2, 3, 1, 1, 2]
    """
    place = np.arange(len(query))
    first = place.copy()
    first[1:] *= query[1:] != query[:-1]
    return place - np.maximum.accumulate(first) + 1
