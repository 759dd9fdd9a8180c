"""A value with its interval, and the change between two values."""

from collections.abc import Callable
from math import isnan, nan
from typing import NamedTuple, TypeAlias, TypedDict

Figure: TypeAlias = int | float | None
"""A count or a measure's value in JSON. None stands for one that is undefined or withheld."""


class EstimateJson(TypedDict):
    value: Figure
    low: Figure
    high: Figure


class Interval(NamedTuple):
    """Bounds and the name of their method. Where none can be given they are NaN, and `reason` says why."""

    low: float = nan
    high: float = nan
    method: str = ""
    reason: str = ""


class Estimate:
    """A measure's value and its confidence interval, which is worked out when it is first read.

    An undefined value is NaN. So are the bounds of a withheld interval, and then `reason` says why.
    It compares, rounds and formats as its value does; but equal estimates have equal bounds too.

    >>> estimate = Estimate(0.8, Interval(0.7, 0.9, "wilson"))
    >>> estimate, estimate >= 0.75
    (Estimate(value=0.8, low=0.7, high=0.9, method='wilson'), True)
    """

    __slots__ = ("_interval", "_value")

    def __init__(self, value: float, interval: Interval | Callable[[], Interval]) -> None:
        self._value = value
        self._interval = interval

    @property
    def value(self) -> float:
        return self._value

    @property
    def interval(self) -> Interval:
        if not isinstance(self._interval, Interval):
            self._interval = self._interval()
        return self._interval

    @property
    def low(self) -> float:
        return self.interval.low

    @property
    def high(self) -> float:
        return self.interval.high

    @property
    def method(self) -> str:
        return self.interval.method

    @property
    def reason(self) -> str:
        return self.interval.reason

    def to_dict(self) -> EstimateJson:
        """The value and its bounds, with None for what is undefined."""
        return {"value": defined(self.value), "low": defined(self.low), "high": defined(self.high)}

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __eq__(self, other: object) -> bool:
        return self.to_dict() == other.to_dict() if isinstance(other, Estimate) else self.value == other

    # Another estimate answers these through its own reflected method.
    def __lt__(self, other: "float | Estimate") -> bool:
        return self.value < other

    def __le__(self, other: "float | Estimate") -> bool:
        return self.value <= other

    def __gt__(self, other: "float | Estimate") -> bool:
        return self.value > other

    def __ge__(self, other: "float | Estimate") -> bool:
        return self.value >= other

    def __round__(self, ndigits: int | None = None) -> float:
        return round(self.value, ndigits)

    def __hash__(self) -> int:
        return hash(defined(self.value))

    def __reduce__(self) -> tuple[object, ...]:
        return Estimate, (self.value, self.interval)

    def __repr__(self) -> str:
        how = f"reason={self.reason!r}" if self.reason else f"method={self.method!r}"
        return f"Estimate(value={self.value:.4g}, low={self.low:.4g}, high={self.high:.4g}, {how})"


UNDEFINED = Estimate(nan, Interval())


class ChangeJson(TypedDict):
    old: Figure
    new: Figure
    difference: EstimateJson


class Change(NamedTuple):
    """A measure's value under an old and a new model, and their difference: new minus old."""

    old: float
    new: float
    difference: Estimate

    def to_dict(self) -> ChangeJson:
        return {"old": defined(self.old), "new": defined(self.new), "difference": self.difference.to_dict()}


def defined(number: float) -> float | None:
    """A number for strict JSON: None in place of NaN or an infinity."""
    return None if isnan(number - number) else number
