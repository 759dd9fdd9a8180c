"""What each sampling unit contributes to the counts of each class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.tally import Tally
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.inference.design import Design, sum_at
from fmeasure.inference.unseen import as_sampled_in
from fmeasure.kernels.dense import add_taken_at, sum_type, unpack
from fmeasure.kernels.grouping import add_at, distinct
from fmeasure.measures.statistics import CountStatistic, Statistic
from fmeasure.measures.unit_values import as_counted

_MOST_KEPT_NUMBERS = 1 << 19


@dataclass(frozen=True, eq=False)
class Contributions:
    """A sparse table of sampling units by classes. An *entry* is what a unit adds to the counts of a class.

    Most entries repeat, so each distinct one is kept once.

    Attributes:
        design: The sampling units.
        classes: The number of classes.
        unit, entry: The filled places of the table: the sampling unit `unit[i]` has the entry `entry[i]`.
            Where equal entries were not merged, that is entry i, and `entry` is None.
        cell, label: The cell of the design, and the class, that each entry belongs to.
        n: How many sampling units have each entry.
        weight: The weight of one of them.
        counts: For each model, the counts in each entry.
    """

    design: Design
    classes: int
    unit: Ints
    entry: Ints | None
    cell: Ints
    label: Ints
    n: Floats
    weight: Floats
    counts: tuple[Counts, ...]
    _sums: dict[bytes, Floats] = field(default_factory=dict, init=False)

    @staticmethod
    def of(models: Sequence[Evidence]) -> "Contributions":
        return models[-1].keep(("contributions", *models[:-1]), lambda: _contributions(models))

    @cached_property
    def slot(self) -> Ints:
        """The place of each entry's group and class in a flattened array of shape (groups, classes)."""
        design = self.design
        return self.label if design.groups == 1 else design.cells.group[self.cell] * self.classes + self.label

    @property
    def worth_keeping(self) -> bool:
        """Whether to keep working arrays for the next measure: a report has many, and a comparison few."""
        return len(self.counts) == 1 and len(self.design.n) + len(self.label) <= _MOST_KEPT_NUMBERS

    def per_place(self, values: Numbers) -> Numbers:
        """For each filled place of the table, a value of its entry."""
        return values if self.entry is None else values.take(self.entry)

    def per_unit(self, values: Numbers) -> Floats:
        """Sum a value of each entry within each sampling unit. The result must not be changed.

        Averages share many of their terms, and MCC and kappa share all, so a sum may be kept.
        """
        size = len(self.design.n)

        def summed() -> Floats:
            if not values.any():
                return np.zeros(size)
            if self.entry is None:
                return sum_at(self.unit, size, values)
            return add_taken_at(self.unit, values.astype(np.float64, copy=False), self.entry, size)

        if not self.worth_keeping:
            return summed()
        if (key := values.astype(np.float64).tobytes()) not in self._sums:
            self._sums[key] = summed()
        return self._sums[key]

    def per_class(self, values: Numbers) -> Floats:
        """Sum a value of each entry over all sampling units, for each group and class."""
        shape = self.design.groups, self.classes
        return sum_at(self.slot, shape[0] * shape[1], self.n, values).reshape(shape)


def canonical(statistic: Statistic, models: Sequence[Evidence]) -> Sequence[Evidence]:
    """The models as a count statistic counts them, with equal units merged as far as they go.

    The jackknife is not linear in the weights, so its result would otherwise depend on how far a reader had
    merged the rows. Without weights, merging only saves time.
    """
    if not isinstance(statistic, CountStatistic):
        return models
    models = [as_counted(statistic.formula, model) for model in models]
    units = models[0].units
    # Groups that were put together leave more kinds than there are combinations of classes.
    repeated = units.single or len(units) > len(units.groups) * len(models[0].classes) ** (len(models) + 1)
    if units.cluster is not None or not (units.weighted or (repeated and models[0].traits.exclusive)):
        return models

    def merged() -> list[Evidence]:
        first, *others = (model.outcomes for model in models)
        tallies = first.with_units(replace(units, prices={}, row=None)).condensed(*others)
        pairs = zip(models, tallies, strict=True)
        return [as_sampled_in(model, replace(model, tally=tally)) for model, tally in pairs]

    return models[-1].keep(("canonical", *models[:-1]), merged)


def _contributions(models: Sequence[Evidence]) -> Contributions:
    tallies = [model.outcomes for model in models]
    design, classes = Design.of(tallies[0].units, models[0]), len(tallies[0].classes)
    unit, label, sums = _outcome_sums(tallies, design)
    if design.units.weighted:
        entry, alike, n = None, unit, 1.0 * design.n.take(unit)
        cell, weight = design.cell, design.weight
    else:
        (cell, weight), alike = distinct([design.cell, design.weight.astype(np.int64)])
        (alike, label, *sums), entry = distinct([alike.take(unit), label, *sums])
        n = add_taken_at(entry, 1.0 * design.n, unit, len(label))
    cell, weight = cell.take(alike), 1.0 * weight.take(alike)
    outcomes = ([own.astype(np.float64, copy=False) for own in sums[outcome::3]] for outcome in range(3))
    counts = tuple(Counts(tp, fp, fn, weight - tp - fp - fn) for tp, fp, fn in zip(*outcomes, strict=True))
    return Contributions(design, classes, unit, entry, cell, label, n, weight, counts)


def filled_places(places: Sequence[Ints], design: Design, classes: int) -> tuple[Ints, Ints, list[Ints]]:
    """From lists of places in the flattened table: the units and classes filled, and each list among them."""
    (filled,), at = distinct([np.concatenate(places)])
    unit, label = unpack(filled, [range(len(design.n)), range(classes)])
    return unit, label, np.split(at, np.cumsum([len(own) for own in places[:-1]]))


def _outcome_sums(tallies: Sequence[Tally], design: Design) -> tuple[Ints, Ints, list[Numbers]]:
    """The pairs of a sampling unit and a class that any model fills, and each one's tp, fp and fn there."""
    places, masses = zip(*(own for tally in tallies for own in _by_outcome(tally, design)), strict=True)
    unit, label, at = filled_places(places, design, len(tallies[0].classes))
    return unit, label, [add_at(own, mass, len(unit)) for own, mass in zip(at, masses, strict=True)]


def _by_outcome(tally: Tally, design: Design) -> Iterator[tuple[Ints, Numbers]]:
    """For hits, false positives and false negatives: each cell's place in the flattened table, and weight."""
    unit = tally.kind if design.cluster_of_kind is None else tally.per_cell(design.cluster_of_kind)
    mass, hit = tally.mass(design.unit_weight), tally.hits
    for label, outcome in ((tally.true, hit), (tally.pred, ~hit), (tally.true, ~hit)):
        cells = np.flatnonzero(outcome & (mass > 0) & (label >= 0))
        place = unit.take(cells).astype(np.int64, copy=False)
        place *= len(tally.classes)
        place += label.take(cells)
        yield place, mass.take(cells).astype(sum_type(design.units.weight), copy=False)
