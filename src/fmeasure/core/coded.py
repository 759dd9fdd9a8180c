"""A column of labels, held as integers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fmeasure.core.types import Array, Bools, Ints, Label
from fmeasure.kernels.grouping import distinct, value_range
from fmeasure.kernels.runtime import copied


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
        """A copy that the user cannot change later: a byte a row where the codes allow it."""
        span = value_range(self.codes) if len(self) > 10_000 else None
        narrow = span is not None and span.start >= -1 and span.stop <= 127
        return Coded(copied(self.codes, np.int8 if narrow else None), self.values)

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

    @staticmethod
    def concat(parts: "Sequence[Coded]") -> "Coded":
        """Join columns end to end, by label value."""
        if all(part.values is parts[0].values and part.codes.dtype != np.uint64 for part in parts):
            return Coded(np.concatenate([part.codes for part in parts], dtype=np.int64), parts[0].values)
        dense = [part.dense() for part in parts]
        values = tuple(dict.fromkeys(label for _, labels in dense for label in labels))
        index = {label: place for place, label in enumerate(values)}
        codes = [np.array([index[label] for label in labels], np.int64)[codes] for codes, labels in dense]
        return Coded(np.concatenate(codes), values)


def in_order(labels: Iterable[Label]) -> tuple[Label, ...]:
    """The distinct labels, sorted. Where types are mixed, numbers come first and None last."""
    found: list[Any] = list(dict.fromkeys(labels))
    try:
        return tuple(sorted(found))
    except TypeError:
        return tuple(sorted(found, key=_mixed_key))


def _mixed_key(label: Any) -> tuple[Any, ...]:
    if isinstance(label, tuple):
        return (2, tuple(map(_mixed_key, label)))
    return (3,) if label is None else (0, label) if isinstance(label, int | float) else (1, str(label))


def places(labels: Iterable[Label], among: Sequence[Label]) -> Ints:
    """Where each label stands in another sequence, or -1."""
    index = {label: place for place, label in enumerate(among)}
    return np.array([index.get(label, -1) for label in labels], dtype=np.int64)
