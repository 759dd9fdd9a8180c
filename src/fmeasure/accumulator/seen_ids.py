"""The ids of earlier batches. Each is kept as its fingerprint, which `inputs.ids` defines.

A row whose id the user named with `ids=` is left out if that id has come before. A repeat in a column that is
only taken for the ids because of its name is refused, as it is within one table.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.evidence import Observed
from fmeasure.core.types import Bools, Ints, Label
from fmeasure.core.units import Units
from fmeasure.inputs.ids import Fingerprints, repeats_unnamed_id
from fmeasure.kernels.grouping import add_at
from fmeasure.tasks.missing import LEFT_OUT

_DROPPED = -1
"""The checksum of a row whose truth is unknown, as it is if the row was dropped."""

_NO_HASH = 2**40
"""A fingerprint below this is all but sure to be a whole number, and so is the id itself."""


@dataclass(frozen=True, eq=False)
class BatchIds:
    """The ids of a batch.

    Attributes:
        numbers: Their fingerprints. Named ids have one for each row, dropped ones too, at its `Units.row`.
        facts: For named ids, each row's share of the facts, which outlasts a dropped row.
        column: For ids that the user did not name, the name of their column.
        spelled: The ids themselves, until the batch is added, so that a message can show one.
    """

    numbers: Ints
    facts: Mapping[str, Ints] = field(default_factory=dict)
    column: str = ""
    spelled: Fingerprints | None = None

    @classmethod
    def unnamed(cls, columns: Sequence[Column]) -> "BatchIds":
        """The ids in columns that were taken for them because of their names."""
        ids = Fingerprints.of(*columns)
        return cls(ids.numbers, column=columns[0].name, spelled=ids)

    @classmethod
    def named(cls, column: Column, read: Units, observed: Observed) -> tuple[Observed, "BatchIds"]:
        """Move each row's share of the facts from its unit to its id.

        `read` holds the units as they were read, before the task dropped any.
        """
        ids = Fingerprints.of(column)
        if not ids.present.all():
            raise column.fault(~ids.present, lambda row: "is empty or missing", "Give every row an id.")
        units, row = observed.units, observed.units.positions
        shares: dict[str, Ints] = {
            name: (read.n[row] if name in LEFT_OUT else units.n) * n for name, n in units.facts.items()
        }
        if "unanswered" in observed.facts.keys() - shares.keys() and observed.tally is not None:
            shares["unanswered"] = units.n * (observed.tally.pred < 0)
        facts = {name: add_at(row, share, len(ids.numbers)) for name, share in shares.items()}
        return observed.with_units(lambda units: replace(units, facts={})), cls(
            ids.numbers, facts, spelled=ids
        )

    def shown(self, place: int) -> Label:
        """The id at a place, or None if nothing is left of it but a hash."""
        if self.spelled is not None:
            return self.spelled.label(place)
        return int(self.numbers[place]) if -_NO_HASH < self.numbers[place] < _NO_HASH else None


@dataclass(frozen=True, eq=False)
class _Index:
    """A checksum for each of many fingerprints.

    Each run holds sorted fingerprints and their checksums, and is over twice as long as the next. So there
    are few runs to search, and a fingerprint is seldom copied.
    """

    runs: tuple[tuple[Ints, Ints], ...] = ()

    def find(self, numbers: Ints) -> tuple[Bools, Ints]:
        """Which of some sorted fingerprints are here, and the checksums of those."""
        known, checksums = np.zeros(len(numbers), bool), np.zeros(len(numbers), np.int64)
        for run, own in self.runs:
            place = run.searchsorted(numbers).clip(max=len(run) - 1)
            found = np.flatnonzero(run[place] == numbers)
            known[found], checksums[found] = True, own[place[found]]
        return known, checksums

    def with_run(self, numbers: Ints, checksums: Ints) -> "_Index":
        runs = list(self.runs)
        while runs and len(runs[-1][0]) <= 2 * len(numbers):
            numbers, checksums = map(np.concatenate, zip(runs.pop(), (numbers, checksums), strict=True))
            order = numbers.argsort(kind="stable")
            numbers, checksums = numbers[order], checksums[order]
        return _Index((*runs, (numbers, checksums))) if len(numbers) else self


@dataclass(frozen=True, eq=False)
class SeenIds:
    """All ids so far. `column` is as in `BatchIds`. `batches` holds named ids in their rows' order."""

    column: str = ""
    index: _Index = field(default_factory=_Index)
    batches: tuple[BatchIds, ...] = ()

    def added(self, ids: BatchIds, observed: Observed) -> tuple["SeenIds", Observed]:
        """The ids with those of a batch, and the batch's new rows, numbered on from the earlier ones."""
        if ids.column:
            return self._with_unnamed(ids), observed
        checksums = _checksums(observed, len(ids.numbers))
        numbers, first, place = np.unique(ids.numbers, return_index=True, return_inverse=True)
        known, earlier = self.index.find(numbers)
        earlier = np.where(known, earlier, checksums[first])[place]
        if (clash := (earlier != checksums) & (earlier != _DROPPED) & (checksums != _DROPPED)).any():
            name = ids.shown(int(clash.argmax()))
            raise InputError(
                f"{'An id' if name is None else f'The id {quoted(name)}'} comes twice, with different truths "
                f"({counted(int(clash.sum()), 'such row')}).\n"
                "An id names one row of the whole data set, not a place in a batch."
            )
        fresh = np.zeros(len(checksums), bool)
        fresh[first[~known]] = True
        kept = BatchIds(ids.numbers[fresh], {name: shares[fresh] for name, shares in ids.facts.items()})
        observed = observed if fresh.all() else _only(fresh, observed, kept.facts)
        row = np.cumsum(fresh) + (sum(len(run) for run, _ in self.index.runs) - 1)
        batches = [*self.batches, kept]
        while len(batches) > 1 and len(batches[-2].numbers) <= 2 * len(batches[-1].numbers):
            batches[-2:] = [_concatenated(batches[-2:])]
        index = self.index.with_run(numbers[~known], checksums[first[~known]])
        return SeenIds("", index, tuple(batches)), observed.with_units(
            lambda u: replace(u, row=row[u.positions])
        )

    def _with_unnamed(self, ids: BatchIds) -> "SeenIds":
        numbers = np.sort(ids.numbers)
        if (known := self.index.find(numbers)[0]).any():
            name = ids.shown(int((ids.numbers == numbers[known.argmax()]).argmax()))
            raise InputError(
                f"{quoted(ids.column)} repeats {'an id' if name is None else f'the id {quoted(str(name))}'} "
                f"from an earlier batch.\n{repeats_unnamed_id(ids.column)} "
                f"To count each id once, pass {option('ids', ids.column)}."
            )
        return SeenIds(
            self.column or ids.column, self.index.with_run(numbers, np.zeros(len(numbers), np.int8))
        )

    def as_batch(self) -> BatchIds | None:
        """The ids as if they had come in one batch, or None if no batch had any."""
        if self.column:
            numbers = np.concatenate([np.zeros(0, np.int64), *(run for run, _ in self.index.runs)])
            return BatchIds(numbers, column=self.column)
        return _concatenated(self.batches) if self.batches else None


def _concatenated(parts: Sequence[BatchIds]) -> BatchIds:
    facts = {
        name: np.concatenate([part.facts.get(name, np.zeros(len(part.numbers), np.int64)) for part in parts])
        for name in dict.fromkeys(name for part in parts for name in part.facts)
    }
    return BatchIds(np.concatenate([part.numbers for part in parts]), facts)


def _only(fresh: Bools, observed: Observed, shares: Mapping[str, Ints]) -> Observed:
    """Keep some rows, and count the facts again from the `shares` of those."""
    facts = dict(observed.facts)
    for name, own in shares.items():
        facts[name] = int(own.sum())
        if not facts[name] and name in (*LEFT_OUT, "unanswered"):
            del facts[name]
    return replace(observed, facts=facts).where(lambda units: fresh[units.positions])


def _checksums(observed: Observed, size: int) -> Ints:
    """A number for the truth of each row. It holds within this process only, so it is never stored."""
    if (tally := observed.tally) is not None:
        hashes = np.append(_hashes(tally.classes), 0)
        sums = add_at(tally.kind, hashes[tally.true] * tally.amount, len(tally.units))
    else:
        scored = observed.scored_rows
        if isinstance(scored.truth, Coded):
            codes, labels = scored.truth.dense()
            sums = _hashes(labels)[codes]
        else:
            sums = scored.truth @ _hashes(scored.columns or ())
    checksums = np.full(size, _DROPPED)
    checksums[observed.units.positions] = np.where(observed.units.n > 0, sums, _DROPPED)
    return checksums


def _hashes(labels: Sequence[Label]) -> Ints:
    # A small integer is its own hash, so {1, 4} and {2, 3} would have one sum.
    texts = (hex(label) if isinstance(label, int) else label for label in labels)
    return np.fromiter(map(hash, texts), np.int64, len(labels))
