"""What mistakes and alerts cost."""

from dataclasses import dataclass
from math import inf
from numbers import Real

from fmeasure.core.errors import InputError


@dataclass(frozen=True)
class Cost:
    """The price of a miss, of a false alarm, and of any alert, right or wrong.

    Each is a number, or a column with a price for each row (a column name, with `data=`).

    >>> Cost(miss=100, alert=5)
    Cost(miss=100, false_alarm=0, alert=5)
    """

    miss: object = 0
    false_alarm: object = 0
    alert: object = 0

    def __post_init__(self) -> None:
        for name, price in self.fixed.items():
            if not 0 <= price < inf:
                raise InputError(f"The {name} cost is {price:g}. A cost must be finite, and zero or more.")

    @property
    def fixed(self) -> dict[str, float]:
        """The prices that are the same for every row."""
        return {name: float(price) for name, price in vars(self).items() if isinstance(price, Real)}

    @property
    def columns(self) -> dict[str, object]:
        """The prices that are given row by row."""
        return {name: price for name, price in vars(self).items() if not isinstance(price, Real)}
