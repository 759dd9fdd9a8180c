"""What each draw adds to the counts of each class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.tally import Tally
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.inference.draws import Draws, draws_of, sum_at
from fmeasure.kernels.grouping import add_at, distinct
from fmeasure.measures.costs import unit_costs
from fmeasure.measures.statistics import ClassStatistic, MeanStatistic, PooledStatistic, Statistic


@dataclass(frozen=True, eq=False)
class Entries:
    """A sparse table of draws by classes, of the counts that a draw adds to a class under each model.

    Most entries repeat, so each is kept once: `n` draws have it, and `draw[i]` has entry `entry[i]`. `slot`
    numbers the groups and classes as in a flattened (groups, classes) array, and `weight` is the draw's.
    """

    draws: Draws
    classes: int
    draw: Ints
    entry: Ints | slice
    slot: Ints
    n: Floats
    weight: Floats
    counts: tuple[Counts, ...]

    @staticmethod
    def of(models: Sequence[Evidence]) -> "Entries":
        return models[-1].keep(("entries", *models[:-1]), lambda: _entries(models))

    @property
    def label(self) -> Ints:
        return self.slot % self.classes

    def per_draw(self, values: Numbers) -> Floats:
        """Sum a value of each entry within each draw."""
        size = len(self.draws.n)
        return sum_at(self.draw, size, values[self.entry]) if values.any() else np.zeros(size)

    def per_class(self, values: Numbers) -> Floats:
        """Sum a value of each entry over all draws, for each group and class."""
        shape = self.draws.groups, self.classes
        return sum_at(self.slot, shape[0] * shape[1], self.n, values).reshape(shape)


def canonical(statistic: Statistic, models: Sequence[Evidence]) -> Sequence[Evidence]:
    """Kinds merged as far as they go. With weights, results would otherwise depend on how far they were.

    Prices that differ by row keep the rows apart, but only for the measures that read them.
    """
    units = models[0].units
    unmerged = units.weighted or (units.single and models[0].traits.exclusive)
    priced = units.prices and isinstance(statistic, MeanStatistic) and statistic.per_unit is unit_costs
    counted = isinstance(statistic, ClassStatistic | PooledStatistic | MeanStatistic)
    if models[0].tally is None or not (unmerged and counted) or units.cluster is not None or priced:
        return models

    def merged() -> list[Evidence]:
        first, *others = (model.tally for model in models if model.tally)
        tallies = first.with_units(replace(units, prices={}, row=None)).condensed(*others)
        return [replace(model, tally=tally) for model, tally in zip(models, tallies, strict=True)]

    return models[-1].keep(("canonical", *models[:-1]), merged)


def _entries(models: Sequence[Evidence]) -> Entries:
    tallies = [model.tally for model in models if model.tally]
    draws, classes = draws_of(tallies[0].units, models[0]), len(tallies[0].classes)
    pieces = [piece for tally in tallies for piece in _pieces(tally, draws)]
    (draw, label), place = distinct([np.concatenate([piece[i] for piece in pieces]) for i in (0, 1)])
    places = np.split(place, np.cumsum([len(piece[0]) for piece in pieces[:-1]]))
    slot = label if draws.groups == 1 else draws.group[draw] * classes + label
    sums = [add_at(at, piece[2], len(draw)) for at, piece in zip(places, pieces, strict=True)]
    weight, n = draws.weight[draw], draws.n[draw]
    entry: Ints | slice = slice(None)
    if not draws.units.weighted:
        (slot, weight, *sums), entry = distinct([slot, weight.astype(np.int64), *sums])
        n = np.bincount(entry, n)
    tp, fp, fn = (np.array(sums[outcome::3], np.float64) for outcome in range(3))
    counts = tuple(map(Counts, tp, fp, fn, weight - tp - fp - fn))
    return Entries(draws, classes, draw, entry, slot, 1.0 * n, 1.0 * weight, counts)


def _pieces(tally: Tally, draws: Draws) -> list[tuple[Ints, Ints, Numbers]]:
    """The draw, class and mass of the cells that are hits, false positives and false negatives."""
    draw, mass = draws.of_kinds(tally.kind), tally.mass(draws.mass)
    if not draws.units.weighted:
        mass = mass.astype(np.int64)
    hit = tally.hits
    sides = (tally.true, hit), (tally.pred, ~hit & (tally.pred >= 0)), (tally.true, ~hit & (tally.true >= 0))
    chosen = ((label, np.flatnonzero(cells & (mass > 0))) for label, cells in sides)
    return [(draw[at], label[at], mass[at]) for label, at in chosen]
