"""The influence of each sampling unit on a statistic, and the variance that follows from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.inference.design import Design, denoised, sum_at
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures.counts import ratio_or_zero


@dataclass(frozen=True, eq=False)
class Effects:
    """`n[i]` sampling units, each of `size[i]`, have the effect `effect[i]` on one of a statistic's values.

    That value is the one in `column[i]` for the group of the design's `cell[i]`. An effect is the value with
    the unit less the value without it (the jackknife), or the linear approximation of that.
    """

    design: Design
    cell: Ints
    n: Numbers
    size: Numbers
    effect: Floats
    column: Ints | None = None
    columns: int = 1

    @staticmethod
    def of_units(design: Design, effect: Floats) -> "Effects":
        """The effects on a statistic with one column, given for each kind of sampling unit."""
        return Effects(design, design.cell, design.n, design.size, effect)

    @cached_property
    def _slot(self) -> Ints:
        return self.cell if self.column is None else self.cell * self.columns + self.column

    def _per_cell(self, *factors: Numbers) -> Floats:
        shape = len(self.design.cells.group), self.columns
        return sum_at(self._slot, shape[0] * shape[1], self.n, *factors).reshape(shape)

    def total(self, *factors: Numbers) -> Floats:
        """Sum a product of values of one sampling unit, for each group and column."""
        return self.design.over_strata(self._per_cell(*factors))

    @cached_property
    def _squares(self) -> Floats:
        return self._per_cell(self.effect, self.effect)

    @cached_property
    def variance(self) -> Floats:
        """Σe², or its stratified form."""
        effect, design = self.effect, self.design
        squares = self._squares
        if design.cells.stratum is None:
            return squares
        return design.stratified_variance(self._per_cell(effect), squares, self._per_cell(effect, self.size))

    def rising_share(self) -> Floats:
        """The share of Σe² that is due to the units which raise the statistic."""
        rising = np.maximum(self.effect, 0)
        return ratio_or_zero(self.total(rising, rising), self.design.over_strata(self._squares))

    @property
    def skew(self) -> Floats:
        """About Σe³ / Σe²: how fast the variance grows with the value.

        Each sign's effects are taken at their size-biased mean, Σe² / Σ|e|. Unlike Σe³, that reads no higher
        power of the weights than the second, so it is the same however far the rows were merged.
        """
        cubes, squares, side = [], [], np.empty(len(self.effect))
        for clip in (np.maximum, np.minimum):
            blockwise(partial(clip, 0), self.effect, out=side)
            squares.append(self.total(side, side))
            cubes.append(ratio_or_zero(squares[-1] ** 2, np.abs(self.total(side))))
        return ratio_or_zero(cubes[0] - cubes[1], squares[0] + squares[1])

    def minus(self, old: "Effects") -> "Effects":
        """The effects on a difference. Both list the same sampling units in the same order."""
        effect = blockwise(lambda new, old: denoised(new - old, np.abs(new)), self.effect, old.effect)
        return replace(self, effect=effect)


class Support(NamedTuple):
    """How many sampling units a statistic rests on, if each holds the amount x of the rows that it reads.

    Attributes:
        units: The number that hold any.
        effective: Kish's effective number, (Σx)² / Σx², which is smaller where they differ in size.
    """

    units: Floats
    effective: Floats

    @staticmethod
    def of(total: Callable[..., Floats], x: Numbers, design: Design) -> "Support":
        """`total` sums a product of values over the sampling units."""
        effective = ratio_or_zero(total(x) ** 2, total(x, x))
        return Support(total(x > 0) if design.clustered else effective, effective)

    def at_most(self, other: "Support") -> "Support":
        return Support(*map(np.minimum, self, other))


@dataclass(frozen=True, eq=False)
class Influence:
    """All that an interval needs to know of a statistic. Arrays have shape (groups, columns).

    Attributes:
        value: The statistic.
        effects: The effect of each sampling unit on it.
        support: How many sampling units it rests on.
        fall, rise: How far one unseen error or hit would lower or raise it, to first order.
        bias: By how much its expected value in a sample of this size exceeds the population's.
        rare_classes: For an average in which all classes weigh the same, the share that were barely seen.
        extremes: Its least and greatest value over all predictions, if whole units may fail together.
        whole_units: The effective number of sampling units that a perfect model would rest on, if that
            differs from the support's.
        graded: Whether it reads scores, on which two models differ a little for every row.
        of_items: Whether it ranks items, of which each sampling unit holds several, as a cluster holds rows.
        limits: Its range, if the sample shows one that the measure does not state.
        disagreement: How far one unseen disagreement moves a difference, if that is less than fall + rise.
    """

    value: Floats
    effects: Effects
    support: Support
    fall: Floats
    rise: Floats
    bias: Floats | float = 0.0
    rare_classes: Floats | float = 0.0
    extremes: tuple[Floats | float, Floats | float] | None = None
    whole_units: Floats | None = None
    graded: bool = False
    of_items: bool = False
    limits: tuple[Floats, Floats] | None = None
    disagreement: Floats | None = None

    @property
    def variance(self) -> Floats:
        return self.effects.variance

    def minus(self, old: "Influence") -> "Influence":
        """The influence on a difference between two models that were scored on the same units.

        An unseen disagreement is one hit that becomes an error, or the reverse. Its size is at least that for
        the old model against itself, so worse outputs never get a higher lower bound than identical ones.
        """
        effects, support = self.effects.minus(old.effects), self.support.at_most(old.support)
        turn = np.maximum(
            *(own.fall + own.rise if own.disagreement is None else own.disagreement for own in (self, old))
        )
        if self.graded:
            # An unseen row moves two models' scores nearly alike, as far as the rows that were seen do.
            both = self.effects.variance + old.effects.variance
            apart = ratio_or_zero(effects.variance, both) + ratio_or_zero(1, old.support.effective)
            turn = turn * np.where(both > 0, np.sqrt(np.minimum(apart, 1)), 1)
        rare = np.maximum(self.rare_classes, old.rare_classes)
        change, bias = self.value - old.value, self.bias - old.bias
        return Influence(change, effects, support, turn, turn, bias, rare, of_items=self.of_items)


FEWEST_RARE_CLASSES = 4
"""Fewer rare classes than this do not make a long tail."""


def share_of_rare_classes(true_rows: Floats, present: Bools, axis: int) -> Floats:
    """The share of classes with at most one true row. As Good and Turing saw, it tells how many have none."""
    rare = (present & (true_rows < 1.5)).sum(axis=axis)
    return ratio_or_zero(rare * (rare >= FEWEST_RARE_CLASSES), present.sum(axis=axis))
