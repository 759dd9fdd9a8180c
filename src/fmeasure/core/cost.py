"""What mistakes, alerts and reviews cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from numbers import Real

from fmeasure.core.errors import InputError, quoted

PRICES = ("miss", "false_alarm", "alert", "defer")
"""The prices that may be a number or a column."""


@dataclass(frozen=True)
class Cost:
    """The price of a miss, of a false alarm, of any alert, right or wrong, and of deferring to a person.

    Each is a number, or a column with a price for each row (a column name, with `data=`). In place of the
    first three, `matrix` maps (true class, predicted class) to a price, and other errors then cost 1.

    >>> Cost(miss=100, alert=5)
    Cost(miss=100, false_alarm=0, alert=5)
    """

    miss: object = 0
    false_alarm: object = 0
    alert: object = 0
    defer: object = None
    matrix: Mapping[tuple[object, object], object] | None = None

    def __post_init__(self) -> None:
        for name, price in self.fixed.items():
            _check_price(f"{name} cost", price)
        if self.matrix is None:
            return
        pairs = self.matrix if isinstance(self.matrix, Mapping) else {}
        if not pairs or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
            raise InputError(
                f"The cost matrix is {quoted(self.matrix)}. Map each (true, predicted) pair of classes to "
                'its price, as in {("urgent", "routine"): 50}.'
            )
        for pair, of_pair in pairs.items():
            _check_price(f"cost of {pair}", of_pair)
        if any(self.fixed.get(name, 1) for name in ("miss", "false_alarm", "alert")):
            raise InputError(
                "A cost matrix prices every error, so leave out those of a miss, a false alarm and an alert."
            )

    @property
    def _prices(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in PRICES if name != "defer" or self.defer is not None}

    @property
    def fixed(self) -> dict[str, float]:
        """The prices that are the same for every row."""
        return {name: float(price) for name, price in self._prices.items() if isinstance(price, Real)}

    @property
    def columns(self) -> dict[str, object]:
        """The prices that are given row by row."""
        return {name: price for name, price in self._prices.items() if not isinstance(price, Real)}

    def __repr__(self) -> str:
        given = self._prices | ({} if self.matrix is None else {"matrix": self.matrix})
        return f"Cost({', '.join(f'{name}={price!r}' for name, price in given.items())})"


def _check_price(name: str, price: object) -> None:
    if not (isinstance(price, Real) and 0 <= float(price) < inf):
        shown = f"{float(price):g}" if isinstance(price, Real) else quoted(price)
        raise InputError(f"The {name} is {shown}. A cost must be finite, and zero or more.")
