"""What happened in each kind of unit: the mergeable summary behind every count measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from fmeasure.core.coded import places
from fmeasure.core.counts import Counts
from fmeasure.core.types import Array, Bools, Ints, Label, Numbers
from fmeasure.core.units import Units, ones, renumbered
from fmeasure.kernels.grouping import add_at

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

    @classmethod
    def of_pairs(
        cls, units: Units, classes: tuple[Label, ...], kind: Ints, true: Ints, pred: Ints
    ) -> "Tally":
        """A tally of single items whose outcome follows from their two classes."""
        return cls(units, classes, kind, true, pred, _outcome(true, pred), ones(len(kind)))

    @property
    def hits(self) -> Bools:
        """Which cells are hits."""
        found: Bools = self.outcome == Outcome.HIT.value
        return found

    def mass(self, per_kind: Numbers) -> Numbers:
        """The items in each cell, given how many units, or how much weight, each kind has."""
        if per_kind.strides == (0,):
            return self.amount
        return per_kind[self.kind] if self.amount.strides == (0,) else per_kind[self.kind] * self.amount

    def counts(self) -> Counts:
        """The counts of each group and class."""
        units, slots = self.units, len(self.classes) + 1
        # Each class has a slot for its errors and then one for its hits.
        start = self.hits + np.int64(2)
        if units.group is not None:
            start += units.group.codes[self.kind] * (2 * slots)
        mass, size = self.mass(units.weight), 2 * slots * len(units.groups)
        true, pred = (
            add_at(start + side + side, mass, size).reshape(-1, slots, 2)[:, 1:]
            for side in (self.true, self.pred)
        )
        return Counts.among(units.per_group(units.weight)[:, None], true[..., 1], pred[..., 0], true[..., 0])

    def times(self, side: Ints) -> Ints:
        """How often each class stands on one side, `true` or `pred`, whatever the weights."""
        return add_at(side + 1, self.mass(self.units.n), len(self.classes) + 1)[1:]

    def unit_counts(self, classes: Bools) -> Counts:
        """The counts within one unit of each kind, added over some classes."""
        chosen, hit = np.append(classes, False), self.hits
        true, pred = chosen[self.true], chosen[self.pred]
        tp, fp, fn = (
            add_at(self.kind, self.amount * cells, len(self.units))
            for cells in (true & hit, pred & ~hit, true & ~hit)
        )
        return Counts.among(int(classes.sum()), tp, fp, fn)

    def relabel(self, classes: tuple[Label, ...], names: tuple[Label, ...] | None = None) -> "Tally":
        """The same cells over other classes, matched by value or by new `names` for the present ones.

        Classes may merge, and a predicted one that is not among the new becomes NONE.
        """
        names = self.classes if names is None else names
        if names == classes[: len(names)]:
            return replace(self, classes=classes)
        lookup = np.append(places(names, classes), NONE)
        true, pred = lookup[self.true], lookup[self.pred]
        reopened = (self.outcome == Outcome.WRONG_TYPE) | (pred == NONE)
        outcome = np.where(reopened, _outcome(true, pred), self.outcome)
        return replace(self, classes=classes, true=true, pred=pred, outcome=outcome)

    def cells(self, chosen: Array | slice) -> "Tally":
        """The same units with only some of their cells."""
        columns = (column[chosen] for column in self._columns())
        detail = {name: values[chosen] for name, values in self.detail.items()}
        kind, true, pred, outcome, amount = columns
        return Tally(self.units, self.classes, kind, true, pred, outcome, amount, detail)

    def take(self, kinds: Array) -> "Tally":
        """Only some kinds, chosen by a mask or by indexes without repeats."""
        kind = renumbered(kinds, len(self.units))[self.kind]
        return replace(self, units=self.units.take(kinds), kind=kind).cells(kind >= 0)

    @staticmethod
    def concat(parts: "Sequence[Tally]") -> "Tally":
        """The kinds of several tallies end to end, with their classes matched by value."""
        classes = tuple(dict.fromkeys(label for part in parts for label in part.classes))
        starts = np.cumsum([0] + [len(part.units) for part in parts])
        shifted = [
            replace(part.relabel(classes), kind=part.kind + start)._columns()
            for part, start in zip(parts, starts, strict=False)
        ]
        kind, true, pred, outcome, amount = map(np.concatenate, zip(*shifted, strict=True))
        return Tally(Units.concat([part.units for part in parts]), classes, kind, true, pred, outcome, amount)

    def __add__(self, other: "Tally") -> "Tally":
        return condense([Tally.concat([self, other])])[0]

    def _columns(self) -> tuple[Ints, ...]:
        return self.kind, self.true, self.pred, self.outcome, self.amount


_OF_PAIRS = np.array(
    [Outcome.HIT, Outcome.WRONG_TYPE, *[Outcome.SPURIOUS] * 2, *[Outcome.MISSED] * 4], dtype=np.int8
)


def _outcome(true: Ints, pred: Ints) -> Ints:
    differ, no_truth, no_answer = (flags.view(np.uint8) for flags in (true != pred, true < 0, pred < 0))
    return _OF_PAIRS.take(differ + 2 * no_truth + 4 * no_answer)


def condense(tallies: Sequence[Tally]) -> list[Tally]:
    """Merge the kinds whose cells are the same for every model. The tallies share their units."""
    units = tallies[0].units
    if units.apart:
        return list(tallies)
    prints = [key for tally in tallies for key in _fingerprints(tally)]
    merged, sample = units.condense_by_sample(prints)
    return [replace(tally.take(sample), units=merged) for tally in tallies]


def _fingerprints(tally: Tally) -> list[Ints]:
    """128 bits for each kind that depend on its cells but not on their order."""
    slots = len(tally.classes) + 1
    cell = (((tally.true + np.int64(1)) * slots + tally.pred + 1) * len(Outcome) + tally.outcome).astype(
        np.uint64
    )
    keys: list[Ints] = []
    for salt in (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03):
        mixed = (cell + np.uint64(1)) * np.uint64(salt)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
        key = np.zeros(len(tally.units), dtype=np.int64)
        np.add.at(key, tally.kind, mixed.view(np.int64) * tally.amount)
        keys.append(key)
    return keys
