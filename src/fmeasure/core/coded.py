"""A column of labels, held as integers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np

from fmeasure.core.types import Array, Bools, Ints, Label
from fmeasure.kernels.grouping import distinct, distinct_among, value_range
from fmeasure.kernels.runtime import copied

_FEW_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Coded:
    """Row i holds `values[codes[i]]`; without `values`, integer labels are their own codes.

    Values may repeat or go unused. A code of -1 reads the last value, as in any Python sequence.
    """

    codes: Ints
    values: Sequence[Label] | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def label(self, row: int) -> Label:
        code = int(self.codes[row])
        return code if self.values is None else self.values[code]

    def tolist(self) -> list[Label]:
        codes: list[Any] = self.codes.tolist()
        return codes if self.values is None else [self.values[code] for code in codes]

    def take(self, rows: Array) -> "Coded":
        return Coded(self.codes[rows], self.values)

    def owned(self) -> "Coded":
        """A copy that the user cannot change later, with signed codes. Many are as narrow as they can be."""
        if len(self) <= _FEW_ROWS:
            return Coded(self.codes.astype(np.int64), self.values)
        span = value_range(self.codes) if self.values is None else range(len(self.values))
        reach = max(-span.start, span.stop)
        fitting = (kind for kind in (np.int8, np.int16, np.int32) if reach <= np.iinfo(kind).max + 1)
        return Coded(copied(self.codes, np.dtype(next(fitting, np.int64))), self.values)

    def among(self, labels: tuple[Label, ...]) -> Ints:
        """Where each row's label stands among some labels, or -1."""
        codes, values = self.dense() if self.values is None else (self.codes, tuple(self.values))
        if values == labels[: len(values)] and None not in values[-1:]:
            return codes
        return places(values, labels).astype(np.min_scalar_type(-1 - len(labels))).take(codes)

    def over(self, classes: tuple[Label, ...]) -> "Coded":
        """The same labels as codes into some classes, which must hold them all."""
        own = self.values is None and classes == tuple(range(len(classes)))
        return Coded(self.codes if own else self.among(classes), classes)

    def missing(self) -> Bools | None:
        """Which rows have no label, or None if all have one."""
        if self.values is None or None not in self.values:
            return None
        found: Bools = np.array([value is None for value in self.values])[self.codes]
        return found if found.any() else None

    def dense(self) -> "tuple[Ints, tuple[Label, ...]]":
        """The same column as codes from 0 into its distinct labels, in their natural order."""
        (used,), place = distinct([self.codes])
        labels = Coded(used, self.values).tolist()
        if self.values is None:
            return place, tuple(labels)
        ordered = in_order(labels)
        return (place if list(ordered) == labels else places(labels, ordered)[place]), ordered

    def numbered(self) -> Ints:
        """As `dense`, for labels whose names do not matter, such as clusters and ids."""
        return distinct([self.codes])[1] if self.values is None else self.dense()[0]

    @staticmethod
    def concat(parts: "Sequence[Coded]") -> "Coded":
        """Join columns end to end, by label value."""
        if all(part.values is parts[0].values and part.codes.dtype != np.uint64 for part in parts):
            return Coded(np.concatenate([part.codes for part in parts], dtype=np.int64), parts[0].values)
        index: defaultdict[Label, int] = defaultdict(count().__next__)
        codes = []
        for part in parts:
            (used,), place = distinct([part.codes])
            labels = Coded(used, part.values).tolist()
            codes.append(np.fromiter(map(index.__getitem__, labels), np.int64, len(labels))[place])
        return Coded(np.concatenate(codes), tuple(index))


def shared_codes(columns: Sequence[Coded]) -> tuple[tuple[Label, ...], list[Ints]]:
    """The labels of some columns in natural order, a few perhaps unused, and each column as codes into them.

    A missing label has the code -1.
    """
    if all(column.values is None for column in columns):
        found, codes = distinct_among([column.codes for column in columns])
        return tuple(found.tolist()), codes
    columns = [Coded(*column.dense()) if column.values is None else column for column in columns]
    labels = in_order(chain.from_iterable(column.values or () for column in columns))
    labels = labels[:-1] if None in labels[-1:] else labels
    return labels, [column.among(labels) for column in columns]


def in_order(labels: Iterable[Label]) -> tuple[Label, ...]:
    """The distinct labels, sorted."""
    return naturally(dict.fromkeys(labels))


def naturally(labels: Collection[Any]) -> tuple[Label, ...]:
    """Sort labels. Where types are mixed, numbers come first and None last."""
    try:
        return tuple(sorted(labels))
    except TypeError:
        return tuple(sorted(labels, key=_mixed_key))


def _mixed_key(label: Any) -> tuple[Any, ...]:
    if isinstance(label, tuple):
        return (2, tuple(map(_mixed_key, label)))
    return (3,) if label is None else (0, label) if isinstance(label, int | float) else (1, str(label))


def places(labels: Iterable[Label], among: Sequence[Label]) -> Ints:
    """Where each label stands in another sequence, or -1."""
    index = {label: place for place, label in enumerate(among)}
    return np.array([index.get(label, -1) for label in labels], dtype=np.int64)
