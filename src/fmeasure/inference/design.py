"""The sampling design: what was drawn independently, from which strata, and the variance that follows.

A *sampling unit* is what was drawn independently: a row, sentence, document or query or, with `cluster=`, a
whole cluster of them. Units are taken to be drawn with replacement, so there is no finite-population factor.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.core.units import Units, is_ones
from fmeasure.kernels.grouping import add_at, distinct
from fmeasure.measures.counts import ratio_or_zero, typical_weight

EQUAL_WEIGHTS = 0.01
"""Weights whose coefficient of variation is below this are one weight, perhaps rounded in a file."""

AUDITED, ESTIMATED = "audited", "estimated"
"""The facts that count the rows of a sheet, and the rows whose missing truth was estimated."""

_MANY_TERMS = 1 << 14


class Cells(NamedTuple):
    """The pairs of a group and a stratum that occur. Without strata, the cells are the groups.

    `of_kind` is the cell of each kind of unit.
    """

    group: Ints
    stratum: Ints | None
    of_kind: Ints


@dataclass(frozen=True, eq=False)
class Design:
    """Kinds of sampling unit: the part of a cluster within one group or, without clusters, a kind of unit.

    Units of one kind with unequal weights count as Kish's effective number of equal ones, (Σw)² / Σw², each
    weighing Σw² / Σw. That keeps Σw and Σw², which is all that a linearised variance reads, so it does not
    matter how far a reader has merged the rows.

    Attributes:
        units: The units that the design is of.
        cells: The cells, within which variances are summed.
        cell: The cell of each kind of sampling unit.
        n: How many sampling units each kind stands for.
        unit_weight: For each kind of unit, the weight that it has within one sampling unit.
        cluster_of_kind: With clusters, the sampling unit that each kind of unit belongs to.
        two_phase: Whether the strata are cells of a larger sample, of whose rows the weights are counts.
    """

    units: Units
    cells: Cells
    cell: Ints
    n: Numbers
    unit_weight: Numbers
    cluster_of_kind: Ints | None = None
    two_phase: bool = False

    @staticmethod
    def of(units: Units, evidence: Evidence) -> "Design":
        two_phase = ESTIMATED in evidence.facts
        return evidence.keep(("design", units), lambda: replace(_design(units), two_phase=two_phase))

    @property
    def groups(self) -> int:
        return len(self.units.groups)

    @property
    def clustered(self) -> bool:
        return self.cluster_of_kind is not None

    @cached_property
    def group(self) -> Ints:
        """The group of each kind of sampling unit."""
        return self.cell if self.cells.stratum is None else self.cells.group[self.cell]

    @cached_property
    def weight(self) -> Floats:
        """The weight of one sampling unit of each kind."""
        return self.within_clusters(self.unit_weight)

    @property
    def size(self) -> Floats:
        """What a sample is taken to have a fixed amount of: clusters or, without any, weight."""
        return self.n if self.clustered else self.weight

    @cached_property
    def size_share(self) -> Floats:
        """The share of its group's size that one sampling unit of each kind has."""
        return ratio_or_zero(self.size, at_slots(self.group, self.per_group(self.size)))

    def within_clusters(self, values: Floats) -> Floats:
        """Sum a value of each kind of unit within its sampling unit."""
        if self.cluster_of_kind is None:
            return values
        return add_at(self.cluster_of_kind, values, len(self.n)).astype(np.float64, copy=False)

    def sampling_unit_of(self, kinds: Ints) -> Ints:
        return kinds if self.cluster_of_kind is None else self.cluster_of_kind[kinds]

    def per_group(self, *factors: Numbers) -> Floats:
        """Sum a product of values of one sampling unit over all those of each group."""
        return sum_at(self.group, self.groups, self.n, *factors)

    def column_per_group(self, *factors: Numbers) -> Floats:
        """`per_group`, with shape (groups, 1)."""
        return self.per_group(*factors)[:, None]

    def over_strata(self, table: Floats, combine: np.ufunc = np.add) -> Floats:
        """From a table with a row for each cell to one with a row for each group."""
        if self.cells.stratum is None:
            return table
        combined = np.zeros((self.groups, *table.shape[1:]))
        combine.at(combined, self.cells.group, table)
        return combined

    def stratified_variance(self, total: Floats, squares: Floats, by_size: Floats) -> Floats:
        """The variance of a statistic on which sampling units of size m have the effects e.

        The arguments are Σe, Σe² and Σe·m, with a row for each cell. The variance is summed within strata
        (Cochran, Sampling Techniques, section 5.3):

            v = Σ_h n_h / (n_h - 1) · Σ_i (e_i - m_i · ē_h)²,  where ē_h = Σ_i e_i / Σ_i m_i.

        A group is a domain: the inner sums run over the whole stratum, with e = 0 outside the group, since
        the design did not fix how many of a stratum's units fall into the group.

        In two phases the sizes N_h of the strata are themselves sampled, which adds Σ_h (Σ_i e_i)² / N_h
        (Cochran, section 12.3).
        """
        sizes, square_sizes = (column[self.cells.stratum, None] for column in self._stratum_sizes)
        mean, n = ratio_or_zero(total, sizes), np.maximum(ratio_or_zero(sizes**2, square_sizes), 2)
        within = squares - 2 * mean * by_size + mean**2 * square_sizes
        return self.over_strata(n / (n - 1) * denoised(within, squares) + self.two_phase * mean * total)

    @cached_property
    def strata_per_group(self) -> Floats:
        """How many strata each group draws on. Each takes a degree of freedom."""
        return self.over_strata(np.ones(len(self.cells.group)))

    @cached_property
    def _stratum_sizes(self) -> tuple[Floats, Floats]:
        """Σm and Σm² of each stratum."""
        units = self.units
        if units.cluster is None:
            return self._per_stratum(units.weight), self._per_stratum(units.square)
        clusters = np.bincount(self._clusters_in_strata[1], minlength=len(self._per_stratum(units.n)))
        return 1.0 * clusters, 1.0 * clusters

    @cached_property
    def _clusters_in_strata(self) -> list[Ints]:
        """The distinct pairs of a cluster and a stratum among the units that have any weight."""
        keys, kept = self.units.keys, self.units.weight > 0
        return distinct([keys[name].codes[kept] for name in ("cluster", "stratum")])[0]

    def _per_stratum(self, values: Numbers) -> Numbers:
        return np.bincount(self.units.keys["stratum"].codes, values)

    def faulty_strata(self, *, post_stratified: bool, counted: bool = False) -> dict[str, Bools]:
        """For each way in which the strata may give no variance, the groups that it affects.

        Post-strata are classes that were reweighted afterwards, so weights may differ within them. Where
        weights are `counted` rows, a lone row that weighs 1 is its whole stratum, which then does not vary.
        """
        if self.cells.stratum is None:
            return {}
        units, (sizes, square_sizes) = self.units, self._stratum_sizes
        weight, square, n = map(self._per_stratum, (units.weight, units.square, units.n * (units.weight > 0)))
        one = "cluster" if self.clustered else "row"
        faults = {
            f"a stratum has only one {one}, which cannot show how it varies; merge it with a similar one": (
                ((square_sizes if self.clustered else n) == 1) & ~(counted & (weight == 1))
            ),
            "the weights differ within a stratum, which contradicts it; correct them or drop the strata": (
                ~are_equal(n, weight, square) & (not (post_stratified or counted))
            ),
        }
        if self.clustered:
            cluster, stratum = self._clusters_in_strata
            shared = np.bincount(stratum, np.bincount(cluster)[cluster] > 1, len(sizes)) > 0
            faults["a cluster lies in several strata, so they were not drawn separately"] = shared
        return {why: self.over_strata(1.0 * bad[self.cells.stratum]) > 0 for why, bad in faults.items()}


def _design(units: Units) -> Design:
    cells = Cells(np.arange(len(units.groups)), None, units.group_codes)
    if units.stratum is not None:
        (group, stratum), of_kind = distinct([units.group_codes, units.stratum.codes])
        cells = Cells(group, stratum, of_kind)
    if units.cluster is not None:
        (cell, _), cluster = distinct([cells.of_kind, units.cluster.codes])
        n = 1.0 * (add_at(cluster, units.weight, len(cell)) > 0)
        return Design(units, cells, cell, n, units.weight, cluster)
    if not units.weighted:
        return Design(units, cells, cells.of_kind, units.n, np.broadcast_to(1.0, len(units)))
    each = typical_weight(units.weight, units.square, 0.0)
    return Design(units, cells, cells.of_kind, ratio_or_zero(units.weight, each), each)


def are_equal(n: Numbers, weight: Numbers, square: Numbers) -> Bools:
    """Whether n weights with this sum and sum of squares are all the same."""
    return np.asarray(n * square <= (1 + EQUAL_WEIGHTS**2) * weight * weight)


def sum_at(slot: Ints, size: int, *factors: Numbers) -> Numbers:
    """Sum the product of some columns into slots, as floats."""
    columns = [column for column in factors if not is_ones(column)]
    if size != 1:
        return add_at(slot, reduce(np.multiply, columns or factors).astype(np.float64, copy=False), size)
    if not columns:
        return np.array([float(len(slot))])
    total: Floats
    if len(slot) < _MANY_TERMS:
        total = np.add.reduce(reduce(np.multiply, columns), keepdims=True, dtype=np.float64)
    else:  # This makes no array of the products, but its last digit depends on how they lie in memory.
        total = np.einsum(",".join("i" * len(columns)) + "->", *columns, dtype=np.float64)[None]
    return total


def ranges_at(slot: Ints, size: int, values: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest value in each slot. An empty slot has inf and -inf."""
    least, greatest = np.full(size, np.inf), np.full(size, -np.inf)
    values = values.astype(np.float64, copy=False)  # With mixed types, `at` is many times slower.
    np.minimum.at(least, slot, values)
    np.maximum.at(greatest, slot, values)
    return least, greatest


def at_slots(slot: Ints, table: Numbers) -> Numbers:
    """A table's value for each slot, or one that broadcasts to them."""
    return table.ravel() if table.size == 1 else table.take(slot)


ROUNDING = 1e-13
"""A change this small beside its statistic is a rounding error."""


def denoised(change: Floats, scale: Floats | float) -> Floats:
    """Zero in place of rounding errors, and of the changes that leave nothing to score."""
    return np.where(np.abs(change) > ROUNDING * scale, change, 0)
