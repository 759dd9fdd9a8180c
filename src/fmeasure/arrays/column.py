"""One argument or table column on its way in, and where its rows came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError
from fmeasure.core.types import Bools, Ints, Label

Container: TypeAlias = Any
"""Whatever a user passes, or a cell of it: a list, an array, a tensor, or a column or table of any library.

The libraries are optional and share no protocol, so a container's type is known only when it is inspected.
"""


@dataclass(frozen=True)
class Unfetched:
    """Single values that stay in a database until they are read: those of some rows, or with None all."""

    size: int
    fetch: Callable[[Ints | None], Coded]

    def __len__(self) -> int:
        return self.size


def _first_row(rows: Ints) -> tuple[int, str]:
    return int(rows[0]), f"row {rows[0]}"


@dataclass(frozen=True, eq=False)
class Column:
    """A user's container, or what a table reader made of a column: a `Coded`, an array or a list.

    `name` is how messages speak of it: `y_true`, or `column "label"`. `headers` names the columns of a
    matrix. `locate` picks, of some rows, the one that comes first in the source, and says where that is.
    `repeats` is how many rows of the source each row stands for, if an engine has already grouped them.
    """

    data: Container
    name: str
    headers: tuple[Label, ...] | None = None
    locate: Callable[[Ints], tuple[int, str]] = _first_row
    repeats: Ints | None = None

    def fault(self, bad: Bools, problem: Callable[[int], str], fix: str) -> InputError:
        """The error for some bad rows. `problem` says what is wrong with one, after the column's name."""
        rows = np.flatnonzero(bad)
        row, place = self.locate(rows)
        number = len(rows) if self.repeats is None else int(self.repeats[rows].sum())
        such = "1 such row" if number == 1 else f"{number:,} such rows"
        return InputError(f"{place}: {self.name} {problem(row)} ({such}).\n{fix}")
