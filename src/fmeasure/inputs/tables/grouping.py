"""The one group-by that every engine runs, so that only distinct rows come back."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Floats
from fmeasure.core.units import Units
from fmeasure.inputs.column import Column
from fmeasure.inputs.numbers import read_counts, read_weights
from fmeasure.inputs.tables.plan import Field, Plan

Frame: TypeAlias = "nw.LazyFrame[Any]"

MAX_EXACT_ROWS = 20_000_000
MAX_EXACT_SCORES = 2_000_000
"""One model's binary scores are rounded only past both limits: so many rows, and so many distinct scores."""

MAX_HELD_SCORES = 400_000_000
"""Scores that cannot be rounded are refused past this many."""

CUT_POINTS = 1_000_000
_EDGE = 1e-12


@dataclass(frozen=True)
class Grouping:
    """Columns to group by, and to sum. With `cell`, the column `score` is the least in each cell of scores."""

    keys: tuple[str, ...]
    weight: str | None = None
    count: str | None = None
    score: str = ""
    cell: nw.Expr | None = None

    @classmethod
    def of(cls, plan: Plan, aliases: Mapping[Field, Sequence[str]]) -> "Grouping":
        """Group by all the columns of a plan but its weight and count."""
        keys = tuple(
            dict.fromkeys(a for field in plan.fields() if field.kind != "number" for a in aliases[field])
        )
        summed = (plan.named.get(keyword) for keyword in ("sample_weight", "count"))
        weight, count = (field and aliases[field][0] for field in summed)
        return cls(keys, weight, count)

    @property
    def order(self) -> list[str]:
        """The columns that tell the grouped rows apart."""
        return [*self.keys, *self._derived()]

    def _derived(self) -> dict[str, nw.Expr]:
        """A bad weight or count becomes a key, so that it comes back as it is. Good ones come back as 0."""
        derived = {} if self.cell is None else {"cell": self.cell}
        for name, column in (("bad_weight", self.weight), ("bad_count", self.count)):
            if column is not None:
                derived[name] = (
                    nw.when(_is_good(column, whole=name == "bad_count")).then(0.0).otherwise(_real(column))
                )
        return derived

    def apply(self, frame: Frame, *more: nw.Expr) -> Frame:
        terms = {}
        if self.count is not None:
            terms["n"] = (
                nw.when(_is_good(self.count, whole=True))
                .then(_real(self.count))
                .otherwise(0.0)
                .cast(nw.Int64)
            )
        if self.weight is not None:
            weight = _real(self.weight)
            terms["weight"] = weight if self.count is None else weight * _real(self.count)
            terms["square"] = terms["weight"] * weight
        if added := self._derived() | terms:
            frame = frame.with_columns(**added)
        least = [] if self.cell is None else [nw.col(self.score).min()]
        return frame.group_by(self.order).agg(
            nw.len().alias("rows"), *(nw.col(t).sum() for t in terms), *least, *more
        )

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


def _real(column: str) -> nw.Expr:
    return nw.col(column).cast(nw.Float64)


def _is_good(column: str, *, whole: bool) -> nw.Expr:
    value = _real(column)
    good = (value >= 0) & (value < (2.0**53 if whole else math.inf))
    return good & (value % 1 == 0) if whole else good


def with_rounding(
    grouping: Grouping,
    frame: Frame,
    score: str,
    settings: Settings,
    first_row: Callable[[Frame], tuple[Any, ...]],
) -> Grouping:
    """Group by cells of a score instead of by the score, if it has too many values to bring back."""
    value = _real(score)
    finite = nw.when(value.is_finite()).then(value)
    measured = frame.with_columns(finite=finite).select(
        nw.len(), low=nw.col("finite").min(), high=nw.col("finite").max()
    )
    rows, low, high = first_row(measured)
    if rows <= MAX_EXACT_ROWS:
        return grouping
    # The first rows usually settle it, which spares the engine a table of all the distinct scores.
    for part in (frame.head(2 * MAX_EXACT_SCORES), frame):
        if first_row(part.select(score).unique().select(nw.len()))[0] > MAX_EXACT_SCORES:
            keys = tuple(key for key in grouping.keys if key != score)
            return replace(
                grouping, keys=keys, score=score, cell=_cell(value, float(low), float(high), settings)
            )
    return grouping


def _cell(value: nw.Expr, low: float, high: float, settings: Settings) -> nw.Expr:
    """A number that never falls as the score rises, and that steps at the threshold.

    The steps are even in log-odds, or in the logarithm of size, so scores that crowd near 0 or 1 stay apart.
    """
    inside = value.clip(low, high)
    if low >= 0 and high <= 1:
        scaled = ((inside + _EDGE) / (1 - inside + _EDGE)).log()
        start, stop = (math.log((end + _EDGE) / (1 - end + _EDGE)) for end in (low, high))
    else:
        size = (inside.abs() + 1).log()
        scaled = nw.when(inside < 0).then(size * -1).otherwise(size)
        start, stop = (math.copysign(math.log1p(abs(end)), end) for end in (low, high))
    cell = (scaled * (CUT_POINTS / max(stop - start, _EDGE))).floor().cast(nw.Float64)
    threshold = settings.threshold if isinstance(settings.threshold, float | int) else 0.5
    if settings.logits and 0 < threshold < 1:
        threshold = math.log(threshold / (1 - threshold))
    for cut in sorted({float(threshold), float(np.float32(threshold))}):
        cell = cell + (value >= cut).cast(nw.Float64)
    return nw.when(~value.is_nan()).then(cell)


def cut_points(cells: Floats, least: Floats) -> Floats:
    """Each grouped row's score, rounded down to the least in its cell over all classes and groups."""
    _, place = np.unique(cells, return_inverse=True)
    lowest = np.full(place.max() + 1, np.inf, least.dtype)
    np.fmin.at(lowest, place, least)
    return np.where(np.isnan(least), least, lowest[place])
