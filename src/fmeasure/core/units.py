"""Who was sampled: the rows, sentences, documents or queries behind a tally."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.types import Array, Floats, Ints, Label, Numbers
from fmeasure.kernels.grouping import add_at, distinct, sample_rows, sum_by
from fmeasure.kernels.runtime import blockwise, copied

KEYS = ("group", "cluster", "stratum", "segment", "period", "fold")
"""The fields of `Units` that sort the units into sets. Only units that agree on all of them are merged."""


@dataclass(frozen=True, eq=False)
class Units:
    """The sampled units, with equal ones merged into one *kind*. Every array has an entry for each kind.

    Attributes:
        n: How many units are of this kind.
        weight: The sum of their sample weights, Σw. Without weights it is `n` itself.
        square: The sum of the squares of their sample weights, Σw². Without weights it is `n` itself.
        group: The group of `by=` that they belong to.
        cluster: The customer, patient or document that they were sampled with.
        stratum: The part of the population that they were drawn from.
        segment: The value of `per=`, by which a rule picks their threshold.
        period: The value of `period=`, within which a rule has a capacity.
        fold: The fold of a cross-validation that they were held out in.
        prices: The costs that differ by row, by the name of the price.
        row: The position of each unit in the input, kept only to list mistakes or to track ids.
        facts: What each unit adds to a count such as the tags repaired, kept only beside `row`.
    """

    n: Ints
    weight: Numbers
    square: Numbers
    group: Coded | None = None
    cluster: Coded | None = None
    stratum: Coded | None = None
    segment: Coded | None = None
    period: Coded | None = None
    fold: Coded | None = None
    prices: Mapping[str, Floats] = field(default_factory=dict)
    row: Ints | None = None
    facts: Mapping[str, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, size: int, weight: Floats | None = None, count: Ints | None = None) -> "Units":
        """A kind for each row. Rows that count once take no memory, and share that of their weights."""
        n = ones(size) if count is None else count.astype(np.int64)
        if weight is None:
            return cls(n, n, n)
        total = np.ascontiguousarray(weight) if count is None else weight * n
        return cls(n, total, blockwise(np.multiply, total, weight))

    def __len__(self) -> int:
        return len(self.n)

    @property
    def weighted(self) -> bool:
        return self.weight.dtype.kind == "f"

    @property
    def single(self) -> bool:
        """Whether each kind is known to be one unit."""
        return is_ones(self.n)

    @property
    def keys(self) -> dict[str, Coded]:
        """Those of the `KEYS` that were given, by name."""
        return {name: key for name in KEYS if (key := getattr(self, name)) is not None}

    @property
    def keyed(self) -> bool:
        """Whether any of the `KEYS` was given."""
        return bool(self.keys)

    @property
    def mergeable(self) -> bool:
        """Whether equal units may become one kind. They may not if each has its own price or position."""
        return self.row is None and not self.prices

    @property
    def positions(self) -> Ints:
        """The position of each kind in the input. Units that keep none are still in the input's order."""
        return np.arange(len(self)) if self.row is None else self.row

    def with_keys(self, keys: Mapping[str, Coded]) -> "Units":
        """Return a copy with exactly these of the `KEYS`."""
        group, cluster, stratum, segment, period, fold = map(keys.get, KEYS)
        return replace(
            self, group=group, cluster=cluster, stratum=stratum, segment=segment, period=period, fold=fold
        )

    @property
    def rows(self) -> int:
        return len(self) if self.single else int(self.n.sum())

    @property
    def groups(self) -> Sequence[Label]:
        """The name of each group of settled units. Without groups there is one, named None."""
        return (None,) if self.group is None or self.group.values is None else self.group.values

    @property
    def group_codes(self) -> Ints:
        return np.broadcast_to(np.int64(0), len(self)) if self.group is None else self.group.codes

    def per_group(self, values: Numbers) -> Numbers:
        """Sum a value of each kind within each group."""
        if self.group is not None:
            return add_at(self.group.codes, values, len(self.groups))
        return (
            np.array([len(values)], values.dtype) if is_ones(values) else np.add.reduce(values, keepdims=True)
        )

    def owned(self) -> "Units":
        """The same units in memory that the user cannot change later."""
        if not (self.keyed or self.weighted):
            return self
        keys = {name: Coded(key.codes.copy(), key.values) for name, key in self.keys.items()}
        return replace(self, weight=copied(self.weight) if self.weighted else self.weight).with_keys(keys)

    def take(self, kinds: Array) -> "Units":
        """Only some kinds, chosen by a mask or by indexes."""
        n = self.n[kinds]
        n = ones(len(n)) if self.single else n
        weight, square = (self.weight[kinds], self.square[kinds]) if self.weighted else (n, n)
        taken = Units(
            n,
            weight,
            square,
            prices={name: values[kinds] for name, values in self.prices.items()},
            row=None if self.row is None else self.row[kinds],
            facts={name: values[kinds] for name, values in self.facts.items()},
        )
        return taken.with_keys({name: key.take(kinds) for name, key in self.keys.items()})

    def condense(self, keys: Sequence[Ints]) -> "tuple[list[Ints], Units]":
        """Merge the kinds that agree on every key, and on their own `KEYS`."""
        if not self.mergeable:
            return [key.astype(np.int64) for key in keys], self.owned()
        own = self.keys
        sums = ([] if self.single else [self.n]) + ([self.weight, self.square] if self.weighted else [])
        found, n, sums = sum_by([*(key.codes for key in own.values()), *keys], sums)
        n = n if self.single else sums.pop(0)
        weight, square = sums or (n, n)
        coded = {name: Coded(found.pop(0), key.values) for name, key in own.items()}
        return found, Units(n, weight, square).with_keys(coded)

    def condense_by_sample(self, keys: Sequence[Ints]) -> "tuple[Units, Ints]":
        """Condense, and name for each merged kind one of the old kinds that went into it."""
        own = [key.codes for key in self.keys.values()]
        found, place = distinct([*own, *keys])
        (merged_place,), merged = self.condense([place])
        return merged, sample_rows(place, len(found[0]))[merged_place]

    def settled(self) -> "Units":
        """The same units with their keys numbered from 0: all but clusters in their natural order."""
        keys = {name: Coded(*key.dense()) for name, key in self.keys.items() if name != "cluster"}
        if self.cluster is not None:
            place = self.cluster.numbered()
            keys["cluster"] = Coded(place, range(place.max(initial=-1) + 1))
        return self.with_keys(keys)

    @staticmethod
    def concat(parts: "Sequence[Units]") -> "Units":
        """Join units that carry the same keys end to end."""
        first = parts[0]
        if all(part.single for part in parts):
            n = ones(sum(map(len, parts)))
        else:
            n = np.concatenate([part.n for part in parts])
        weight = square = n
        if any(part.weighted for part in parts):
            weight = np.concatenate([part.weight for part in parts], dtype=np.float64)
            square = np.concatenate([part.square for part in parts], dtype=np.float64)
        joined = Units(
            n,
            weight,
            square,
            prices={name: np.concatenate([part.prices[name] for part in parts]) for name in first.prices},
            row=None if first.row is None else np.concatenate([part.positions for part in parts]),
            facts={name: np.concatenate([part.facts[name] for part in parts]) for name in first.facts},
        )
        return joined.with_keys(
            {name: Coded.concat([part.keys[name] for part in parts]) for name in first.keys}
        )


def ones(size: int) -> Ints:
    """A read-only column of ones that takes no memory."""
    return np.ndarray((size,), np.int64, _ONE, strides=(0,))


_ONE = np.int64(1).tobytes()


def is_ones(column: Numbers) -> bool:
    """Whether a column is known to hold only ones, as one from `ones` does."""
    return column.strides == (0,) and (not len(column) or bool(column[0] == 1))


def renumbered(kinds: Array, size: int) -> Ints:
    """For each of `size` kinds, its place among those kept (a mask, or indexes without repeats), or -1."""
    place = np.full(size, -1)
    place[kinds] = np.arange(len(place[kinds]))
    return place
