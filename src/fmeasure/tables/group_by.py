"""The one group-by that every engine runs, so that only distinct rows come back."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.numbers import read_counts, read_weights
from fmeasure.core import rounding
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Floats
from fmeasure.core.units import Units
from fmeasure.tables.plan import Field, Plan

Frame: TypeAlias = "nw.LazyFrame[Any]"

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
        """The columns that tell the grouped rows apart."""
        return [*self.keys, *self._faults()]

    def _faults(self) -> dict[str, nw.Expr]:
        """A bad weight or count becomes a key, so that it comes back as it is. Good ones come back as 0."""
        return {
            name: nw.when(_is_good(column, whole=name == "bad_count")).then(0.0).otherwise(_real(column))
            for name, column in (("bad_weight", self.weight), ("bad_count", self.count))
            if column is not None
        }

    @property
    def sums(self) -> list[str]:
        """The columns of `prepared` rows that are summed."""
        return ["n"] * (self.count is not None) + ["weight", "square"] * (self.weight is not None)

    def prepared(self, frame: Frame) -> Frame:
        """The rows, with all the columns of `order` and `sums`."""
        added = self._faults()
        if self.count is not None:
            count = nw.when(_is_good(self.count, whole=True)).then(_real(self.count)).otherwise(0.0)
            added["n"] = count.cast(nw.Int64)
        if self.weight is not None:
            weight = _real(self.weight)
            added["weight"] = weight if self.count is None else weight * _real(self.count)
            added["square"] = added["weight"] * weight
        frame = frame.with_columns(**added) if added else frame
        return self._rounded(frame) if self.bits else frame

    def apply(self, frame: Frame) -> Frame:
        """The distinct rows, each with its number of `rows` and its sums."""
        sums = (nw.col(name).sum() for name in self.sums)
        grouped = self.prepared(frame).group_by(self.order).agg(nw.len().alias("rows"), *sums)
        return grouped if self.count is None else grouped.with_columns(nw.col("n").cast(nw.Int64))

    def _rounded(self, frame: Frame) -> Frame:
        """The engine's side of `rounding.rounded_down`. Every step is exact, but for the logarithm.

        That may pick the next finer step just above a power of two, so `finish` rounds once more.
        """
        score, offset, step = _real(self.score), nw.col("offset"), nw.col("step")
        frame = frame.with_columns(shift=((score > 0.5) & (score < 1)).cast(nw.Float64))
        frame = frame.with_columns(offset=score - nw.col("shift"))
        size = nw.when(offset.is_finite() & (offset != 0)).then(offset.abs()).otherwise(1.0)
        exponent = (size.log() / math.log(2) - 1e-9).floor().cast(nw.Float64) + (1 - self.bits)
        frame = frame.with_columns(step=2.0 ** exponent.clip(lower_bound=-1074.0))
        point = nw.when(score.is_finite()).then((offset / step).floor() * step + nw.col("shift"))
        frame = frame.with_columns(point=point.otherwise(score))
        for cut in self.cuts:
            crossed = (nw.col("point") < cut) & (score >= cut)
            frame = frame.with_columns(point=nw.when(crossed).then(cut).otherwise(nw.col("point")))
        return frame.with_columns(nw.col("point").alias(self.score))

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

    def within_limits(
        self, frame: Frame, score: str, settings: Settings, fetch: Callable[[Frame], Array]
    ) -> "Grouping":
        """Round a score if it has too many values to bring back. `fetch` gives a frame's one column."""
        scores, most = frame.select(v=_real(score)), rounding.MAX_DISTINCT_SCORES
        if fetch(frame.select(v=nw.len()))[0] <= MAX_EXACT_ROWS:
            return self
        # The first rows usually settle it, which spares the engine a table of all the distinct scores.
        if all(fetch(s.unique().select(v=nw.len()))[0] <= most for s in (scores.head(2 * most), scores)):
            return self
        # A sample finds only some of the points that all rows reach, so it must stay far below the limit.
        sample, grids = fetch(scores.head(most // 4)), rounding.GRIDS
        fitting = (
            bits for bits in grids if len(np.unique(rounding.rounded_down(sample, bits))) <= most // 10
        )
        # Scores meet a threshold in their own precision, so rounded ones keep it.
        score_type = "float32" if frame.collect_schema()[score] == nw.Float32 else "float64"
        cuts = rounding.decisive_cuts(settings, score_type)
        return replace(self, score=score, bits=next(fitting, grids[-1]), cuts=cuts, score_type=score_type)


def _real(column: str) -> nw.Expr:
    return nw.col(column).cast(nw.Float64)


def _is_good(column: str, *, whole: bool) -> nw.Expr:
    value = _real(column)
    good = (value >= 0) & (value <= 2.0**53 if whole else value < math.inf)
    return good & (value % 1 == 0) if whole else good
