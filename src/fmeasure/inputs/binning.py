"""Groups made from a column of numbers or of times: `Bins` and `Periods`."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from math import inf, isfinite, nan
from numbers import Integral, Real
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import family
from fmeasure.arrays.encoding import encode_vector
from fmeasure.arrays.numbers import read_numbers
from fmeasure.arrays.precision import as_float32
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.scored import in_precision
from fmeasure.core.types import Array, Floats, Ints, Label
from fmeasure.core.units import is_ones
from fmeasure.inputs.cell_syntax import first_cell
from fmeasure.inputs.ids import read_key

if TYPE_CHECKING:
    from narwhals import Expr, Series
    from narwhals.dtypes import DType

MAX_BINS = 1000

PERIOD_NAMES: Mapping[str, Callable[[datetime], str]] = {
    "hour": lambda time: f"{time.date()}T{time.hour:02}",
    "day": lambda time: str(time.date()),
    "week": lambda time: "{}-W{:02}".format(*time.isocalendar()),
    "month": lambda time: f"{time.year:04}-{time.month:02}",
    "quarter": lambda time: f"{time.year:04}-Q{(time.month + 2) // 3}",
    "year": lambda time: f"{time.year:04}",
}
"""How a period of each length is named. The names of one length sort in the order of time."""

_PERIOD_NAME = re.compile(r"(19|20)\d\d(-(W\d\d|Q[1-4]|(0[1-9]|1[0-2])(-\d\d(T\d\d)?)?))?")


@dataclass(frozen=True, eq=False)
class Bins:
    """For `by=`: groups of rows with neighbouring numbers in one column.

    Attributes:
        column: The numbers, or with `data` the name of their column.
        bins: How many bins to make, each with about as many rows; or the numbers at which a new bin starts.
            Equal numbers share a bin, so there may be fewer bins than were asked for. A number meets an edge
            in its own precision, so the float32 that prints as 0.7 is in the bin that starts at 0.7.

    >>> from fmeasure import evaluate
    >>> list(evaluate([1, 1, 0, 1], [1, 0, 0, 1], by=Bins([19, 25, 40, 67], 2)).groups)
    ['1: under 40', '2: 40 and over']
    """

    column: Container
    bins: int | Sequence[float] = 5

    def __post_init__(self) -> None:
        if isinstance(self.bins, Integral):
            valid = 2 <= int(self.bins) <= MAX_BINS
        else:
            edges = [] if isinstance(self.bins, Real | str) else list(np.ravel(self.bins))
            valid = 0 < len(edges) < MAX_BINS and all(isinstance(e, Real) and isfinite(e) for e in edges)
            valid = valid and edges == sorted(set(edges))
        if not valid:
            raise InputError(
                f"Bins takes a number of bins from 2 to {MAX_BINS:,}, or rising edges such as [18, 30, 65], "
                f"not {quoted(self.bins)}."
            )

    @property
    def edges(self) -> list[float] | None:
        """The numbers at which a new bin starts, or None if they are to come from the rows."""
        return None if isinstance(self.bins, Integral) else np.ravel(self.bins).astype(float).tolist()

    def groups(self, column: Column, repeats: Ints, name: str) -> Coded:
        """The bin of each row, which stands for so many `repeats`. `name` is that of the column."""
        numbers = _numbers(as_float32(column, self.edges or ()), name)
        missing = np.isnan(numbers)
        edges = self.edges or _quantile_edges(numbers, repeats, int(np.ravel(self.bins)[0]))
        codes = np.searchsorted(in_precision(np.array(edges), numbers.dtype), numbers, side="right")
        codes[missing] = len(edges) + 1
        return Coded(codes, [*_bin_names(edges), None])

    def coarse(self, name: str, kind: "DType") -> "Expr":
        """A table's column with fewer distinct values and the same bins: each number as its bin's start."""
        import narwhals as nw

        if self.edges is None or not kind.is_numeric():
            return nw.col(name)
        number = nw.col(name).cast(nw.Float64)
        edges, known = [-inf, *self.edges], ~number.is_null() & ~number.is_nan()
        least = in_precision(np.array(edges), np.float32 if kind == nw.Float32 else np.float64).tolist()
        return nw.max_horizontal(
            nw.when(known & (number >= own)).then(edge) for own, edge in zip(least, edges, strict=True)
        )

    def coarse_sql(self, number: str, kind: str) -> str:
        """As `coarse`, in DuckDB's SQL for a file's column of some type."""
        if self.edges is None:
            return number
        edges = [*reversed(self.edges), -inf]
        least = in_precision(np.array(edges), np.float32 if kind == "FLOAT" else np.float64).tolist()
        starts = " ".join(
            f"WHEN {number} >= '{own}'::DOUBLE THEN '{edge}'::DOUBLE"
            for own, edge in zip(least, edges, strict=True)
        )
        return f"CASE WHEN isnan({number}) THEN NULL {starts} END"


@dataclass(frozen=True, eq=False)
class Periods:
    """For `by=`: a group for each calendar period.

    Attributes:
        column: Dates, times or ISO 8601 text, or with `data` the name of their column. A time with a zone is
            taken in UTC.
        every: "hour", "day", "week", "month", "quarter" or "year". Weeks start on Monday, as in ISO 8601.

    >>> from fmeasure import evaluate
    >>> list(evaluate([1, 0], [1, 0], by=Periods(["2026-03-09", "2026-03-08 23:59"], "week")).groups)
    ['2026-W10', '2026-W11']
    """

    column: Container
    every: str = "week"

    def __post_init__(self) -> None:
        if not isinstance(self.every, str) or self.every not in PERIOD_NAMES:
            raise InputError(f"A period is one of {listed(PERIOD_NAMES, 6)}, not {quoted(self.every)}.")

    def groups(self, column: Column, repeats: Ints, name: str) -> Coded:
        """The period of each row. `name` is that of the column."""
        data = column.data
        if (stored := utc_times(data)) is not None:
            data = stored.astype("datetime64[h]")
        elif (text := _series(data)) is not None:
            data = (
                text.alias("time").to_frame().select(time=self.coarse("time", text.dtype))["time"].to_native()
            )
        codes, times = read_key(replace(column, data=data)).dense()
        period = PERIOD_NAMES[self.every]
        return encode_vector([None if t is None else period(_as_time(t, name)) for t in times]).take(codes)

    def coarse(self, name: str, kind: "DType") -> "Expr":
        """A table's column with fewer distinct values and the same periods, as none is under an hour.

        A time with a zone keeps its minutes, because some zones are half an hour from UTC.
        """
        import narwhals as nw

        time = nw.col(name)
        if isinstance(kind, nw.Datetime):
            return time.dt.truncate("1m" if kind.time_zone else "1h")
        if kind != nw.String:
            return time
        clock = r"^\d{4}-\d\d-\d\d[T ]\d\d:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
        zoned = nw.concat_str(time.str.head(16), time.str.tail(6))
        otherwise = nw.when(time.str.contains(clock + r"[+-]\d\d:\d\d$")).then(zoned).otherwise(time)
        return nw.when(time.str.contains(clock + "Z?$")).then(time.str.head(13)).otherwise(otherwise)

    def coarse_sql(self, time: str, kind: str) -> str:
        """As `coarse`, in DuckDB's SQL for a file's column of some type."""
        if kind.startswith("TIMESTAMP"):
            return f"date_trunc('hour', make_timestamp(epoch_us({time})))"
        zone = f"ltrim({time}[14:], ':.0123456789')"
        kept = f"if({zone} IN ('', 'Z') OR suffix({zone}, '00'), 13, 16)"
        is_time = f"{time} LIKE '____-__-_____:__%' AND try_cast({time} AS TIMESTAMP) IS NOT NULL"
        return f"if({is_time}, left({time}, {kept}) || {zone}, {time})" if kind == "VARCHAR" else time


Binning: TypeAlias = Bins | Periods
Binnings: TypeAlias = tuple[Binning | None, ...]
"""For each grouping column, how its values become groups. None leaves them as they are."""


def parse_grouping(text: str) -> str | Bins | Periods:
    """Read the command's `--by`: a column, or one followed by `:5`, `:18,30,65` or `:week`."""
    column, _, how = text.rpartition(":")
    if column and how in PERIOD_NAMES:
        return Periods(column, how)
    if column and re.fullmatch(r"-?\d+(\.\d+)?(,-?\d+(\.\d+)?)*,?", how):
        return Bins(column, int(how) if how.isdigit() else [float(e) for e in how.rstrip(",").split(",")])
    return text


def without_binnings(by: Container) -> tuple[Container, Binnings]:
    """Split what was given as `by` into plain columns, and how each is to be binned."""
    given = list(by.values()) if isinstance(by, dict) else by if isinstance(by, list | tuple) else [by]
    # A longer list is one column of groups, and is not worth a look at every cell.
    if len(given) > MAX_BINS or not any(isinstance(one, Bins | Periods) for one in given):
        return by, ()
    binnings = tuple(one if isinstance(one, Bins | Periods) else None for one in given)
    columns = [one if how is None else how.column for one, how in zip(given, binnings, strict=True)]
    # Workers are sent the binnings, and need no copy of the data.
    binnings = tuple(how and replace(how, column=None) for how in binnings)
    if isinstance(by, dict):
        return dict(zip(by, columns, strict=True)), binnings
    return columns if given is by else columns[0], binnings


def binned(by: Sequence[Column], names: Sequence[str], binnings: Binnings, repeats: Ints) -> list[Column]:
    """The grouping columns, which have these `names`, with bins and periods in place of their values."""
    columns = list(by)
    for at, (column, name, how) in enumerate(zip(by, names, binnings, strict=False)):
        if how is not None:
            columns[at] = replace(column, data=how.groups(column, repeats, name))
    return columns


def need_all_rows(binnings: Binnings) -> bool:
    """Whether each part of a table would get other bins, because their edges come from the rows."""
    return any(isinstance(how, Bins) and how.edges is None for how in binnings)


def are_periods(groups: Sequence[Label]) -> bool:
    """Whether groups are named as the periods of one length are. That of missing times may be among them."""
    names = [group for group in groups if group is not None]
    named = all(isinstance(name, str) and _PERIOD_NAME.fullmatch(name) for name in names)
    return named and len({len(str(name)) for name in names}) == 1


def utc_times(data: Container) -> Array | None:
    """A column of a type for times as NumPy's times, in UTC if they have a zone. None for any other."""
    if isinstance(data, np.ndarray):
        return data if data.dtype.kind == "M" else None
    if (series := _series(data)) is None or not hasattr(series.dtype, "time_zone"):
        return None
    if series.dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return np.asarray(series.to_numpy())


def _series(data: Container) -> "Series[Container] | None":
    """A column of pandas, Polars or Arrow whose cells have one type, behind the interface of Narwhals."""
    if family(data) not in ("pandas", "polars", "arrow") or str(getattr(data, "dtype", "")) == "object":
        return None
    import narwhals as nw

    series = nw.from_native(data, series_only=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None


def _quantile_edges(numbers: Floats, repeats: Ints, bins: int) -> list[float]:
    """Where bins start: at the numbers that have nearest to 1/bins, 2/bins... of the rows below them."""
    known = len(numbers) - np.count_nonzero(np.isnan(numbers))  # NaN is sorted to the end.
    ordered = np.sort(numbers)[:known]
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if not len(starts):
        return []
    below, total = starts, known
    if not is_ones(repeats):
        up_to = repeats[np.argsort(numbers)[:known]].cumsum()
        below, total = up_to[starts - 1], up_to[-1]
    nearest = np.unique(np.searchsorted((below[:-1] + below[1:]) / 2, total * np.arange(1, bins) / bins))
    printed = ([float(str(number)) for number in ordered[start - 1 : start + 1]] for start in starts[nearest])
    return [_shortest_between(below, above) for below, above in printed]


def _shortest_between(below: float, above: float) -> float:
    """A number of few digits that parts two neighbours as `above` itself does."""
    rounded = (float(f"{above:.{digits}g}") for digits in range(1, 18))
    return next(edge for edge in rounded if below < edge <= above)


def _bin_names(edges: Sequence[float]) -> list[str]:
    """Each name starts with its bin's number, so that the names sort as the bins do."""
    texts = [repr(edge).removesuffix(".0") for edge in edges]
    between = [f"{start} to under {end}" for start, end in pairwise(texts)]
    ranges = [f"under {texts[0]}", *between, f"{texts[-1]} and over"] if texts else ["all"]
    return [f"{number:0{len(str(len(ranges)))}}: {text}" for number, text in enumerate(ranges, 1)]


def _numbers(column: Column, name: str) -> Floats:
    """A number for each row, or NaN. Only text is read value by value."""
    if not (isinstance(column.data, Coded) or isinstance(first_cell(column.data), str)):
        with suppress(InputError):
            if (numbers := read_numbers(column)).shape[1] == 1:
                return numbers[:, 0].astype(np.float32 if numbers.dtype == np.float32 else float, copy=False)
    codes, values = read_key(column).dense()
    return np.array([_as_number(value, name) for value in values], np.float64)[codes]


def _as_number(value: Label, column: str) -> float:
    try:
        return value if isinstance(value, float) else nan if value is None else float(str(value))
    except ValueError:
        raise InputError(
            f"The column {quoted(column)} of {option('by')} holds {quoted(value)}, which is no number, so it "
            "has no bin.\nLeave such a cell empty, or group by the column as it is."
        ) from None


def _as_time(value: Label, column: str) -> datetime:
    try:
        time = value
        if not isinstance(time, datetime):
            # Ten digits are seconds since 1970 far more often than a date and its hour.
            time = datetime.fromisoformat("" if str(value)[:9].isdigit() else str(value))
    except ValueError:
        raise InputError(
            f"The column {quoted(column)} of {option('by')} holds {quoted(value)}, which cannot be read as a "
            "time without guessing.\nWrite times as in 2026-03-09 or 2026-03-09T14:30:00, or pass a column "
            "of a date or time type."
        ) from None
    return time.astimezone(UTC) if time.tzinfo else time
