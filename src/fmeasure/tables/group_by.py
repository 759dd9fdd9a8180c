"""The one group-by that every engine runs, so that only distinct rows come back.

Its expressions are in `group_expressions`, since plain labels in a file are grouped without Narwhals.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.numbers import read_counts, read_weights
from fmeasure.core import rounding
from fmeasure.core.types import Array, Floats
from fmeasure.core.units import Units
from fmeasure.tables.plan import Field, Plan

MAX_EXACT_ROWS = 20_000_000
"""Binary scores are rounded only past this many rows, and past the limit on distinct scores as well."""

MAX_HELD_SCORES = 400_000_000
"""Scores that cannot be rounded are refused past this many."""


@dataclass(frozen=True)
class Grouping:
    """Columns to group by, and to sum. With `bits`, `score` is rounded down, but not across `cuts`."""

    keys: tuple[str, ...]
    weight: str | None = None
    count: str | None = None
    score: str = ""
    bits: int = 0
    cuts: tuple[float, ...] = ()
    score_type: str = "float64"

    @classmethod
    def of(cls, plan: Plan, aliases: Mapping[Field, Sequence[str]]) -> "Grouping":
        """Group by all the columns of a plan but its weight and count."""
        keys = (alias for field in plan.fields() if field.kind != "number" for alias in aliases[field])
        summed = (plan.named.get(keyword) for keyword in ("sample_weight", "count"))
        weight, count = (None if field is None else aliases[field][0] for field in summed)
        return cls(tuple(dict.fromkeys(keys)), weight, count)

    @property
    def order(self) -> list[str]:
        """The columns that tell the grouped rows apart. Bad weights and counts are among them."""
        summed = {"bad_weight": self.weight, "bad_count": self.count}
        return [*self.keys, *(name for name, column in summed.items() if column is not None)]

    @property
    def sums(self) -> list[str]:
        """The columns that are summed: the count, and the weight and its square."""
        return ["n"] * (self.count is not None) + ["weight", "square"] * (self.weight is not None)

    def finish(self, points: Floats) -> Floats:
        """The rounded scores as points of the grid."""
        return rounding.rounded_down(points, self.bits, self.cuts).astype(self.score_type, copy=False)

    def units(
        self, plan: Plan, fetch: Callable[[str], Array], column: Callable[[Field, Array], Column]
    ) -> Units:
        """The units of the grouped rows. Bad weights and counts are refused as they are in memory."""
        if self.count is not None:
            read_counts(column(plan.named["count"], fetch("bad_count")))
        n = fetch("rows" if self.count is None else "n").astype(np.int64)
        if self.weight is None:
            return Units(n, n, n)
        read_weights(column(plan.named["sample_weight"], fetch("bad_weight")))
        return Units(n, fetch("weight"), fetch("square"))
