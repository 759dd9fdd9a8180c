"""A `Grouping` as Narwhals expressions, which every engine can run."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

from fmeasure.core import rounding
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array
from fmeasure.tables import group_by
from fmeasure.tables.group_by import Grouping

Frame: TypeAlias = "nw.LazyFrame[Any]"


def grouped(grouping: Grouping, frame: Frame) -> Frame:
    """The distinct rows, each with its number of `rows` and its sums."""
    sums = (nw.col(name).sum() for name in grouping.sums)
    merged = prepared(grouping, frame).group_by(grouping.order).agg(nw.len().alias("rows"), *sums)
    return merged if grouping.count is None else merged.with_columns(nw.col("n").cast(nw.Int64))


def prepared(grouping: Grouping, frame: Frame) -> Frame:
    """The rows, with all the columns that a grouping's `order` and `sums` name."""
    added = _faults(grouping)
    if grouping.count is not None:
        count = nw.when(_is_good(grouping.count, whole=True)).then(_real(grouping.count)).otherwise(0.0)
        added["n"] = count.cast(nw.Int64)
    if grouping.weight is not None:
        weight = _real(grouping.weight)
        added["weight"] = weight if grouping.count is None else weight * _real(grouping.count)
        added["square"] = added["weight"] * weight
    frame = frame.with_columns(**added) if added else frame
    return _rounded(grouping, frame) if grouping.bits else frame


def _faults(grouping: Grouping) -> dict[str, nw.Expr]:
    """A bad weight or count becomes a key, so that it comes back as it is. Good ones come back as 0."""
    return {
        name: nw.when(_is_good(column, whole=name == "bad_count")).then(0.0).otherwise(_real(column))
        for name, column in (("bad_weight", grouping.weight), ("bad_count", grouping.count))
        if column is not None
    }


def _rounded(grouping: Grouping, frame: Frame) -> Frame:
    """The engine's side of `rounding.rounded_down`. Every step is exact, but for the logarithm.

    That may pick the next finer step just above a power of two, so `Grouping.finish` rounds once more.
    """
    score, offset, step = _real(grouping.score), nw.col("offset"), nw.col("step")
    frame = frame.with_columns(shift=((score > 0.5) & (score < 1)).cast(nw.Float64))
    frame = frame.with_columns(offset=score - nw.col("shift"))
    size = nw.when(offset.is_finite() & (offset != 0)).then(offset.abs()).otherwise(1.0)
    exponent = (size.log() / math.log(2) - 1e-9).floor().cast(nw.Float64) + (1 - grouping.bits)
    frame = frame.with_columns(step=2.0 ** exponent.clip(lower_bound=-1074.0))
    point = nw.when(score.is_finite()).then((offset / step).floor() * step + nw.col("shift"))
    frame = frame.with_columns(point=point.otherwise(score))
    for cut in grouping.cuts:
        crossed = (nw.col("point") < cut) & (score >= cut)
        frame = frame.with_columns(point=nw.when(crossed).then(cut).otherwise(nw.col("point")))
    return frame.with_columns(nw.col("point").alias(grouping.score))


def within_limits(
    grouping: Grouping, frame: Frame, score: str, settings: Settings, fetch: Callable[[Frame], Array]
) -> Grouping:
    """Round a score if it has too many values to bring back. `fetch` gives a frame's one column."""
    scores, most = frame.select(v=_real(score)), rounding.MAX_DISTINCT_SCORES
    if fetch(frame.select(v=nw.len()))[0] <= group_by.MAX_EXACT_ROWS:
        return grouping
    # The first rows usually settle it, which spares the engine a table of all the distinct scores.
    if all(fetch(s.unique().select(v=nw.len()))[0] <= most for s in (scores.head(2 * most), scores)):
        return grouping
    # A sample finds only some of the points that all rows reach, so it must stay far below the limit.
    sample, grids = fetch(scores.head(most // 4)), rounding.GRIDS
    fitting = (bits for bits in grids if len(np.unique(rounding.rounded_down(sample, bits))) <= most // 10)
    # Scores meet a threshold in their own precision, so rounded ones keep it.
    score_type = "float32" if frame.collect_schema()[score] == nw.Float32 else "float64"
    cuts = rounding.decisive_cuts(settings, score_type)
    return replace(grouping, score=score, bits=next(fitting, grids[-1]), cuts=cuts, score_type=score_type)


def _real(column: str) -> nw.Expr:
    return nw.col(column).cast(nw.Float64)


def _is_good(column: str, *, whole: bool) -> nw.Expr:
    value = _real(column)
    good = (value >= 0) & (value <= 2.0**53 if whole else value < math.inf)
    return good & (value % 1 == 0) if whole else good
