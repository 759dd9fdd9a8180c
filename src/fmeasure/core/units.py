"""Who was sampled: the rows, sentences, documents or queries behind a tally."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.types import Array, Floats, Ints, Label, Numbers
from fmeasure.kernels.grouping import add_at, distinct, sample_rows, sum_by
from fmeasure.kernels.runtime import blockwise, copied


@dataclass(frozen=True, eq=False)
class Units:
    """For each kind of unit: how many there are, and the sum and the sum of squares of their weights.

    Without sample weights, `weight` and `square` are `n` itself. `apart` holds values that belong to single
    rows, such as an id or a cost; where there are any, kinds are never merged.
    """

    n: Ints
    weight: Numbers
    square: Numbers
    group: Coded | None = None
    cluster: Coded | None = None
    apart: Mapping[str, Array] = field(default_factory=dict)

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
    def keyed(self) -> bool:
        """Whether there are groups or clusters."""
        return self.group is not None or self.cluster is not None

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
        if self.group is None:
            return (
                np.array([len(self)])
                if values is self.n and self.single
                else np.add.reduce(values, keepdims=True)
            )
        return add_at(self.group.codes, values, len(self.groups))

    def owned(self) -> "Units":
        """The same units in memory that the user cannot change later."""
        if not (self.keyed or self.weighted):
            return self
        group, cluster = (
            None if key is None else Coded(key.codes.copy(), key.values) for key in (self.group, self.cluster)
        )
        weight = copied(self.weight) if self.weighted else self.weight
        return Units(self.n, weight, self.square, group, cluster, self.apart)

    def take(self, kinds: Array) -> "Units":
        n = self.n[kinds]
        n = ones(len(n)) if self.single else n
        weight, square = (self.weight[kinds], self.square[kinds]) if self.weighted else (n, n)
        group, cluster = (None if key is None else key.take(kinds) for key in (self.group, self.cluster))
        apart = {name: values[kinds] for name, values in self.apart.items()}
        return Units(n, weight, square, group, cluster, apart)

    def condense(self, keys: Sequence[Ints]) -> "tuple[list[Ints], Units]":
        """Merge the kinds that agree on every key, on their group and on their cluster."""
        if self.apart:
            return [key.astype(np.int64) for key in keys], self.owned()
        own = {name: key for name in ("group", "cluster") if (key := getattr(self, name)) is not None}
        sums = ([] if self.single else [self.n]) + ([self.weight, self.square] if self.weighted else [])
        found, n, sums = sum_by([*(key.codes for key in own.values()), *keys], sums)
        n = n if self.single else sums.pop(0)
        weight, square = sums or (n, n)
        coded = {name: Coded(found.pop(0), key.values) for name, key in own.items()}
        return found, Units(n, weight, square, coded.get("group"), coded.get("cluster"))

    def condense_by_sample(self, keys: Sequence[Ints]) -> "tuple[Units, Ints]":
        """Condense, and name for each merged kind one of the old kinds that went into it."""
        own = [key.codes for key in (self.group, self.cluster) if key is not None]
        found, place = distinct([*own, *keys])
        (merged_place,), merged = self.condense([place])
        return merged, sample_rows(place, len(found[0]))[merged_place]

    def settled(self) -> "Units":
        """The same units with groups, in their natural order, and clusters numbered from 0."""
        group = None if self.group is None else Coded(*self.group.dense())
        cluster = self.cluster
        if cluster is not None:
            place = cluster.numbered()
            cluster = Coded(place, range(place.max(initial=-1) + 1))
        return replace(self, group=group, cluster=cluster)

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
        group, cluster = (
            None if getattr(first, name) is None else Coded.concat([getattr(part, name) for part in parts])
            for name in ("group", "cluster")
        )
        apart = {name: np.concatenate([part.apart[name] for part in parts]) for name in first.apart}
        return Units(n, weight, square, group, cluster, apart)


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
