"""Groups made from a column of numbers or of times: `Bins` and `Periods`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from itertools import pairwise
from math import isfinite, nan
from numbers import Integral, Real

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.encoding import encode_vector
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.types import Label, Numbers
from fmeasure.inputs.rows import Rows
from fmeasure.kernels.grouping import add_at, distinct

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
            Equal numbers share a bin, so there may be fewer bins than were asked for.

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

    def names(self, values: Sequence[Label], rows: Numbers, column: str) -> list[Label]:
        """The bin of each value. `rows` says how many rows have that value."""
        numbers = np.array([_as_number(value, column) for value in values])
        known = ~np.isnan(numbers)
        if isinstance(self.bins, Integral):
            edges = _quantile_edges(numbers[known], rows[known], int(self.bins))
        else:
            edges = np.array(self.bins, dtype=np.float64)
        names: list[Label] = [*_bin_names(edges.tolist()), None]
        return Coded(np.where(known, np.searchsorted(edges, numbers, side="right"), -1), names).tolist()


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

    def names(self, values: Sequence[Label], rows: Numbers, column: str) -> list[Label]:
        """The period of each value."""
        name = cache(lambda *hour: PERIOD_NAMES[self.every](datetime(*hour)))
        times = (None if value is None else _as_time(value, column) for value in values)
        return [time and name(time.year, time.month, time.day, time.hour) for time in times]


Binnings = tuple[Bins | Periods | None, ...]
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
    columns = [one if how is None else _column_of(how) for one, how in zip(given, binnings, strict=True)]
    # Workers are sent the binnings, and need no copy of the data.
    binnings = tuple(how and replace(how, column=None) for how in binnings)
    if isinstance(by, dict):
        return dict(zip(by, columns, strict=True)), binnings
    return columns if given is by else columns[0], binnings


def _column_of(how: Bins | Periods) -> Container:
    """No period is shorter than an hour, so NumPy's times are cut to hours, of which there are far fewer."""
    column, dtype = how.column, getattr(how.column, "dtype", None)
    if isinstance(how, Bins) or not (isinstance(dtype, np.dtype) and dtype.kind == "M"):
        return column
    return column.dt.floor("h") if hasattr(column, "dt") else np.asarray(column).astype("datetime64[h]")


def binned(rows: Rows, binnings: Binnings) -> Rows:
    """Replace the values of the grouping columns by their bins and periods."""
    if not binnings or rows.units.group is None:
        return rows
    (used,), codes = distinct([rows.units.group.codes])
    groups = Coded(used, rows.units.group.values).tolist()
    sizes, several = add_at(codes, rows.units.n, len(groups)), len(rows.source.by) > 1
    parts = (group if isinstance(group, tuple) else (group,) for group in groups)
    columns: list[Sequence[Label]] = list(zip(*parts, strict=True)) if several or not groups else [groups]
    for at, how in enumerate(binnings[: len(columns)]):
        if how is not None:
            columns[at] = how.names(columns[at], sizes, rows.source.by[at])
    names: Sequence[Label] = list(zip(*columns, strict=True)) if len(columns) != 1 else columns[0]
    return replace(rows, units=replace(rows.units, group=encode_vector(list(names)).take(codes)))


def need_all_rows(binnings: Binnings) -> bool:
    """Whether each part of a table would get other bins, because their edges come from the rows."""
    return any(isinstance(how, Bins) and isinstance(how.bins, Integral) for how in binnings)


def are_periods(groups: Sequence[Label]) -> bool:
    """Whether groups are named as the periods of one length are. That of missing times may be among them."""
    names = [group for group in groups if group is not None]
    named = all(isinstance(name, str) and _PERIOD_NAME.fullmatch(name) for name in names)
    return named and len({len(str(name)) for name in names}) == 1


def _quantile_edges(numbers: Numbers, rows: Numbers, bins: int) -> Numbers:
    """Where bins start: at the numbers that have nearest to 1/bins, 2/bins... of the rows below them."""
    values, place = np.unique(numbers, return_inverse=True)
    if len(values) < 2:
        return values[:0]
    up_to = add_at(place, rows, len(values)).cumsum()
    before, wanted = up_to[:-1], up_to[-1] * np.arange(1, bins) / bins
    last = np.unique(np.searchsorted((before[:-1] + before[1:]) / 2, wanted))
    return np.array([_shortest_between(*values[at : at + 2].tolist()) for at in last])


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
