"""Tallies of rows, held in the form that rows come in. Their cells are listed when they are first read."""

from functools import cached_property

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.tally import NONE, Sums, Tally, outcome_of
from fmeasure.core.types import Array, Bools, Ints, Label, Numbers
from fmeasure.core.units import Units, is_ones, ones
from fmeasure.kernels.flags import FlagMatrix, column_sums, flagged_cells, row_sums


class _RowTally(Tally):
    """A hit has the same class on both sides, so one pass gives the counts and the occurrences.

    A `Tally` is frozen, so the fields that these fill in late are written to the instance's dict.
    """

    def sums(self, per_kind: Numbers, *, grouped: bool) -> Sums:
        if grouped or per_kind is not self.units.n:
            return self._sums(per_kind, grouped=grouped)
        if (kept := vars(self).get("_unweighted")) is None:
            kept = vars(self)["_unweighted"] = self._sums(per_kind, grouped=False)
        return kept

    def _sums(self, per_kind: Numbers, *, grouped: bool) -> Sums:
        return super().sums(per_kind, grouped=grouped)

    def occurrences(self) -> tuple[Ints, Ints]:
        tp, fp, fn = self.sums(self.units.n, grouped=False)
        return (tp + fn)[0], (tp + fp)[0]


class LabelTally(_RowTally):
    """Each kind has one cell: its true class, and the predicted one or NONE."""

    def __init__(self, units: Units, classes: tuple[Label, ...], true: Ints, pred: Ints) -> None:
        vars(self).update(
            units=units, classes=classes, true=true, pred=pred, amount=ones(len(true)), detail={}
        )

    @staticmethod
    def of(tally: Tally) -> "LabelTally":
        """Any tally whose kinds have one cell each."""
        return LabelTally(tally.units.take(tally.kind), tally.classes, tally.true, tally.pred)

    @cached_property
    def kind(self) -> Ints:
        return np.arange(len(self.true))

    @cached_property
    def outcome(self) -> Ints:
        return outcome_of(self.true, self.pred)

    @property
    def hits(self) -> Bools:
        found: Bools = self.true == self.pred
        return found

    def per_cell(self, per_kind: Array) -> Array:
        return per_kind

    def unit_counts(self, classes: Bools) -> Counts:
        chosen, hit = np.append(classes, False), self.hits
        true, pred = chosen.take(self.true), chosen.take(self.pred)
        tp, fp, fn = (flags.astype(np.int64) for flags in (true & hit, pred & ~hit, true & ~hit))
        return Counts.among(int(classes.sum()), tp, fp, fn)

    def with_units(self, units: Units) -> "LabelTally":
        tally = LabelTally(units, self.classes, self.true, self.pred)
        if units.n is self.units.n:
            vars(tally)["_unweighted"] = vars(self).get("_unweighted")
        return tally

    def _relabelled(self, classes: tuple[Label, ...], lookup: Ints) -> "LabelTally":
        return LabelTally(self.units, classes, lookup[self.true], lookup[self.pred])

    def cells(self, chosen: Array | slice) -> Tally:
        kind = chosen if isinstance(chosen, np.ndarray) and chosen.dtype.kind == "i" else self.kind[chosen]
        return Tally.of_pairs(self.units, self.classes, kind, self.true.take(kind), self.pred.take(kind))

    def take(self, kinds: Array) -> "LabelTally":
        return LabelTally(self.units.take(kinds), self.classes, self.true[kinds], self.pred[kinds])

    def condensed(self, *others: Tally) -> list[Tally]:
        if not all(isinstance(other, LabelTally) for other in others):
            return super().condensed(*others)
        (true, *predicted), units = self.units.condense([self.true, *(one.pred for one in (self, *others))])
        return [LabelTally(units, self.classes, true, pred) for pred in predicted]


class FlagTally(_RowTally):
    """Each kind is a row of two boolean matrices, both arrays or both CSR, with a column for each class."""

    _flags: tuple[FlagMatrix, FlagMatrix]

    def __init__(self, units: Units, classes: tuple[Label, ...], true: FlagMatrix, pred: FlagMatrix) -> None:
        vars(self).update(units=units, classes=classes, detail={}, _flags=(true, pred))

    def __getattr__(self, name: str) -> object:
        if name not in ("kind", "true", "pred", "outcome", "amount"):
            raise AttributeError(name)
        kind, label, *sides = flagged_cells(*self._flags)
        true, pred = ((label + 1) * side + NONE for side in sides)
        vars(self).update(vars(Tally.of_pairs(self.units, self.classes, kind, true, pred)))
        return vars(self)[name]

    def _sums(self, per_kind: Numbers, *, grouped: bool) -> Sums:
        if grouped or not (is_ones(per_kind) or per_kind.dtype.kind == "f"):
            return super()._sums(per_kind, grouped=grouped)
        tp, fp, fn = _as_outcomes(column_sums(*self._flags, None if is_ones(per_kind) else per_kind))
        return tp[None], fp[None], fn[None]

    def unit_counts(self, classes: Bools) -> Counts:
        chosen = (matrix if classes.all() else matrix[:, classes] for matrix in self._flags)
        return Counts.among(int(classes.sum()), *_as_outcomes(row_sums(*chosen)))

    def with_units(self, units: Units) -> "FlagTally":
        return FlagTally(units, self.classes, *self._flags)


def _as_outcomes(sums: Array | None) -> Sums:
    """tp, fp and fn from the sums of what both matrices flag, and each."""
    if sums is None:
        raise TypeError("A FlagTally holds only boolean matrices.")
    both, true, pred = sums
    return both, pred - both, true - both
