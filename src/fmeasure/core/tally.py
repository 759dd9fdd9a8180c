"""What happened in each kind of unit: the mergeable summary behind every count measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import accumulate

import numpy as np

from fmeasure.core.coded import naturally, places
from fmeasure.core.counts import Counts
from fmeasure.core.types import Array, Bools, Ints, Label, Numbers
from fmeasure.core.units import Units, is_ones, ones, renumbered
from fmeasure.kernels.agreement import outcome_sums
from fmeasure.kernels.dense import sum_type
from fmeasure.kernels.grouping import add_at, scrambled

Sums = tuple[Numbers, Numbers, Numbers]

NONE = -1
"""The class of the side of a cell that has none: the prediction of a miss, the truth of an invention."""


class Outcome(IntEnum):
    """How a true item and a predicted item met.

    All but a hit are a false negative of the true class and a false positive of the predicted one.
    """

    HIT = 0
    MISSED = 1
    SPURIOUS = 2
    WRONG_TYPE = 3
    WRONG_VALUE = 4
    WRONG_BOUNDARY = 5


@dataclass(frozen=True, eq=False)
class Tally:
    """Kinds of unit and their cells.

    Cell i says that each unit of kind `kind[i]` holds `amount[i]` items of class `true[i]`, predicted as
    class `pred[i]`, with that `outcome[i]`. A row with one label has one cell, and a sentence one per entity.
    `detail` says which item a cell is, such as a span's offsets; it is filled only to list mistakes.
    """

    units: Units
    classes: tuple[Label, ...]
    kind: Ints
    true: Ints
    pred: Ints
    outcome: Ints
    amount: Ints
    detail: Mapping[str, Array] = field(default_factory=dict)

    @staticmethod
    def of_pairs(units: Units, classes: tuple[Label, ...], kind: Ints, true: Ints, pred: Ints) -> "Tally":
        """A tally of single items whose outcome follows from their two classes."""
        return Tally(units, classes, kind, true, pred, outcome_of(true, pred), ones(len(kind)))

    @property
    def hits(self) -> Bools:
        """Which cells are hits."""
        found: Bools = self.outcome == Outcome.HIT.value
        return found

    @property
    def errors(self) -> Bools:
        """Which cells are errors. A cell with no class on either side only marks a missing answer."""
        found: Bools = ~self.hits & ((self.true != NONE) | (self.pred != NONE))
        return found

    def per_cell(self, per_kind: Array) -> Array:
        """For each cell, a value of its kind."""
        return per_kind[self.kind]

    def mass(self, per_kind: Numbers) -> Numbers:
        """The items in each cell, given how many units, or how much weight, each kind has."""
        if is_ones(per_kind):
            return self.amount
        return self.per_cell(per_kind) if is_ones(self.amount) else self.per_cell(per_kind) * self.amount

    def counts(self) -> Counts:
        """The counts of each group and class."""
        units = self.units
        sums = self.sums(units.weight, grouped=units.group is not None)
        return Counts.among(units.per_group(units.weight)[:, None], *sums)

    def occurrences(self) -> tuple[Ints, Ints]:
        """How often each class is true and how often it is predicted, whatever the weights and groups."""
        mass, slots = self.mass(self.units.n), len(self.classes) + 1
        return add_at(self.true, mass, slots)[:-1], add_at(self.pred, mass, slots)[:-1]

    def sums(self, per_kind: Numbers, *, grouped: bool) -> Sums:
        """tp, fp and fn of shape (groups, classes), given how many units or how much weight each kind has."""
        mass, units = self.mass(per_kind), self.units
        group = self.per_cell(units.group_codes) if grouped else None
        shape = len(units.groups) if grouped else 1, len(self.classes)
        counted = is_ones(mass) and per_kind.dtype.kind != "f"
        amounts: Numbers | None = None if counted else mass.astype(sum_type(per_kind), copy=False)
        return outcome_sums(self.hits, (self.true, self.pred), group, shape, amounts)

    def unit_counts(self, classes: Bools) -> Counts:
        """The counts within one unit of each kind, added over some classes."""
        chosen, hit = np.append(classes, False), self.hits
        true, pred = chosen[self.true], chosen[self.pred]
        tp, fp, fn = (
            add_at(self.kind, self.amount * cells, len(self.units))
            for cells in (true & hit, pred & ~hit, true & ~hit)
        )
        return Counts.among(int(classes.sum()), tp, fp, fn)

    def with_units(self, units: Units) -> "Tally":
        return Tally(units, self.classes, *self._columns(), self.detail)

    def relabel(self, classes: tuple[Label, ...], names: tuple[Label, ...] | None = None) -> "Tally":
        """The same cells over other classes, matched by value or by new `names` for the present ones.

        Classes may merge, and a predicted one that is not among the new becomes NONE.
        """
        if names is None and classes == self.classes:
            return self
        return self._relabelled(classes, np.append(places(names or self.classes, classes), NONE))

    def _relabelled(self, classes: tuple[Label, ...], lookup: Ints) -> "Tally":
        true, pred = lookup[self.true], lookup[self.pred]
        reopened = (self.outcome == Outcome.WRONG_TYPE) | (pred == NONE)
        outcome = np.where(reopened, outcome_of(true, pred), self.outcome)
        return Tally(self.units, classes, self.kind, true, pred, outcome, self.amount, self.detail)

    def cells(self, chosen: Array | slice) -> "Tally":
        """The same units with only some of their cells."""
        kind, true, pred, outcome, amount = (column[chosen] for column in self._columns())
        detail = {name: values[chosen] for name, values in self.detail.items()}
        return Tally(self.units, self.classes, kind, true, pred, outcome, amount, detail)

    def take(self, kinds: Array) -> "Tally":
        """Only some kinds, chosen by a mask or by indexes without repeats."""
        kind = renumbered(kinds, len(self.units))[self.kind]
        return replace(self.cells(kept := kind >= 0), units=self.units.take(kinds), kind=kind[kept])

    @staticmethod
    def concat(parts: "Sequence[Tally]") -> "Tally":
        """The kinds of several tallies end to end. Classes are sorted, unless the first has them all."""
        classes = tuple(dict.fromkeys(label for part in parts for label in part.classes))
        classes = classes if len(classes) == len(parts[0].classes) else naturally(classes)
        starts = accumulate((len(part.units) for part in parts), initial=0)
        kinds = [part.kind + start for part, start in zip(parts, starts, strict=False)]
        columns = zip(*(part.relabel(classes)._columns()[1:] for part in parts), strict=True)
        kind, true, pred, outcome, amount = map(np.concatenate, (kinds, *columns))
        return Tally(Units.concat([part.units for part in parts]), classes, kind, true, pred, outcome, amount)

    def condensed(self, *others: "Tally") -> "list[Tally]":
        """This and other models' tallies of the same units, with the kinds merged that are equal in all."""
        tallies = [self, *others]
        if not self.units.mergeable:
            return tallies
        merged, sample = self.units.condense_by_sample([key for one in tallies for key in _fingerprints(one)])
        return [tally.take(sample).with_units(merged) for tally in tallies]

    def _columns(self) -> tuple[Ints, Ints, Ints, Ints, Ints]:
        return self.kind, self.true, self.pred, self.outcome, self.amount


def outcome_of(true: Ints, pred: Ints) -> Ints:
    """How single items met, by their two classes."""
    outcome: Ints = (true != pred).view(np.int8) * np.int8(Outcome.WRONG_TYPE)
    for side, lacking in ((true, Outcome.SPURIOUS), (pred, Outcome.MISSED)):
        outcome += (side < 0).view(np.int8) * (np.int8(lacking) - outcome)
    return outcome


def _fingerprints(tally: Tally) -> list[Ints]:
    """128 bits for each kind that depend on its cells but not on their order."""
    slots = len(tally.classes) + 1
    cell = ((tally.true + np.int64(1)) * slots + tally.pred + 1) * len(Outcome) + tally.outcome + 1
    once = scrambled(scrambled(cell.view(np.uint64)))
    hashes = (words.view(np.int64) * tally.amount for words in (once, scrambled(once)))
    return [add_at(tally.kind, words, len(tally.units)) for words in hashes]
