"""The things that were drawn independently, and what each adds to the counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.tally import Outcome, Tally, condense
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.inference.shares import typical
from fmeasure.kernels.grouping import add_at, distinct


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

    def per_group(self, values: Numbers) -> Floats:
        """Sum a value of one draw over all draws of each group."""
        return sum_at(self.group, self.n * values, self.groups)

    def holding(self, held: Floats) -> tuple[Floats, Floats]:
        """How many draws of each group hold something, and how many equal ones they are worth (Kish)."""
        total = self.per_group(held)
        return self.per_group(held > 0), total / typical(total, self.per_group(held * held), 1.0)


def sum_at(slot: Ints, values: Numbers, size: int) -> Floats:
    return values.sum(keepdims=True, dtype=np.float64) if size == 1 else np.bincount(slot, values, size)


@dataclass(frozen=True, eq=False)
class Entries:
    """A sparse table of draws by classes: the counts that one draw adds to a class, under each model.

    `slot` numbers the groups and classes as in a flattened (groups, classes) array.
    """

    draws: Draws
    classes: int
    draw: Ints
    label: Ints
    slot: Ints
    n: Numbers
    counts: tuple[Counts, ...]

    @staticmethod
    def of(models: Sequence[Evidence]) -> "Entries":
        return models[-1].keep(("entries", *models[:-1]), lambda: _entries(models))

    def per_draw(self, values: Numbers) -> Floats:
        return sum_at(self.draw, values, len(self.draws.n))

    def per_class(self, values: Numbers) -> Floats:
        """Sum a value of one draw's entry over all draws, for each group and class."""
        shape = self.draws.groups, self.classes
        return sum_at(self.slot, self.n * values, shape[0] * shape[1]).reshape(shape)


def draws_of(units: Units, evidence: Evidence) -> Draws:
    return evidence.keep(("draws", units), lambda: Draws.of(units))


def canonical(models: Sequence[Evidence]) -> Sequence[Evidence]:
    """Weighted kinds merged as far as they go, so that no result depends on how far batches merged them."""
    units = models[0].units
    if models[0].tally is None or not units.weighted or units.cluster is not None or units.apart:
        return models

    def merged() -> list[Evidence]:
        tallies = condense([model.tally for model in models if model.tally])
        return [replace(model, tally=tally) for model, tally in zip(models, tallies, strict=True)]

    return models[-1].keep(("canonical", *models[:-1]), merged)


def _entries(models: Sequence[Evidence]) -> Entries:
    tallies = [model.tally for model in models if model.tally]
    draws = draws_of(tallies[0].units, models[0])
    pieces = [piece for tally in tallies for piece in _pieces(tally, draws)]
    (draw, label), place = distinct([np.concatenate([piece[i] for piece in pieces]) for i in (0, 1)])
    places = np.split(place, np.cumsum([len(piece[0]) for piece in pieces[:-1]]))
    sums = [np.bincount(at, piece[2], len(draw)) * 1.0 for at, piece in zip(places, pieces, strict=True)]
    weight = draws.weight[draw]
    counts = (Counts(tp, fp, fn, weight - tp - fp - fn) for tp, fp, fn in zip(*[iter(sums)] * 3, strict=True))
    slot = label if draws.groups == 1 else draws.group[draw] * len(tallies[0].classes) + label
    return Entries(draws, len(tallies[0].classes), draw, label, slot, draws.n[draw], tuple(counts))


def _pieces(tally: Tally, draws: Draws) -> list[tuple[Ints, Ints, Floats]]:
    """The draw, class and mass of the cells that are hits, false positives and false negatives."""
    draw, mass = draws.of_kinds(tally.kind), draws.mass[tally.kind] * tally.amount
    hit = tally.outcome == Outcome.HIT
    sides = (tally.true, hit), (tally.pred, ~hit & (tally.pred >= 0)), (tally.true, ~hit & (tally.true >= 0))
    chosen = ((label, np.flatnonzero(cells)) for label, cells in sides)
    return [(draw[at], label[at], mass[at]) for label, at in chosen]
