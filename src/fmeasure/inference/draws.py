"""The things that were drawn independently: rows, sentences, queries, or clusters of them."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.core.units import Units, is_ones
from fmeasure.inference.shares import typical
from fmeasure.kernels.grouping import add_at, distinct

_MANY = 1 << 14


@dataclass(frozen=True, eq=False)
class Draws:
    """Kinds of draw: a cluster's units within one group or, without clusters, a kind of unit.

    A kind stands for `n` equal draws. Units of unequal weight become the number of equal ones, seldom whole,
    with the same sum and sum of squares; so units without weight are none. `mass` is the weight that each
    kind of unit has within one draw, and `place` its draw if there are clusters.
    """

    units: Units
    group: Ints
    n: Numbers
    mass: Numbers
    place: Ints | None = None

    @staticmethod
    def of(units: Units) -> "Draws":
        if units.cluster is not None:
            (group, _), place = distinct([units.group_codes, units.cluster.codes])
            n = 1.0 * (add_at(place, units.weight, len(group)) > 0)
            return Draws(units, group, n, units.weight.astype(np.float64), place)
        if not units.weighted:
            return Draws(units, units.group_codes, units.n, np.broadcast_to(1.0, len(units)))
        mass = typical(units.weight, units.square, 0.0)
        return Draws(units, units.group_codes, units.weight / np.where(mass > 0, mass, np.inf), mass)

    @property
    def groups(self) -> int:
        return len(self.units.groups)

    @cached_property
    def weight(self) -> Floats:
        """The weight of one draw of each kind."""
        return self.gather(self.mass)

    @property
    def size(self) -> Floats:
        """What totals hold fixed: the number of clusters or, without any, the weight."""
        return self.weight if self.place is None else self.n

    @cached_property
    def unit_weight(self) -> Floats:
        """The typical weight of one unit in each group."""
        return typical(self.units.per_group(self.units.weight), self.units.per_group(self.units.square), 1.0)

    def gather(self, values: Floats) -> Floats:
        """Sum a value of each kind of unit within its draw."""
        return values if self.place is None else add_at(self.place, values, len(self.n))

    def of_kinds(self, kinds: Ints) -> Ints:
        return kinds if self.place is None else self.place[kinds]

    def per_group(self, *factors: Numbers) -> Floats:
        """Sum a product of values of one draw over all draws of each group."""
        return sum_at(self.group, self.groups, self.n, *factors)

    def holding(self, held: Floats) -> tuple[Floats, Floats]:
        """How many draws of each group hold something, and how many equal ones they are worth (Kish)."""
        total = self.per_group(held)
        return self.per_group(is_held(held)), total / typical(total, self.per_group(held, held), 1.0)


def sum_at(slot: Ints, size: int, *factors: Numbers) -> Numbers:
    """Sum the product of some columns into slots, as floats."""
    columns = [column for column in factors if not is_ones(column)]
    if size != 1:
        return np.bincount(slot, reduce(np.multiply, columns or factors), size)
    if not columns:
        return np.array([float(len(slot))])
    total: Floats
    if len(slot) < _MANY:
        total = np.add.reduce(reduce(np.multiply, columns), keepdims=True, dtype=np.float64)
    else:  # Slower to start, but makes no array of the products.
        total = np.einsum(",".join("i" * len(columns)) + "->", *columns, dtype=np.float64)[None]
    return total


def is_held(amounts: Numbers) -> Numbers:
    """Whether each amount is more than nothing, as a factor."""
    return amounts if is_ones(amounts) else amounts > 0


def draws_of(units: Units, evidence: Evidence) -> Draws:
    return evidence.keep(("draws", units), lambda: Draws.of(units))
