"""The rows of a sheet that are no examples: units below the header, and totals at the foot.

Either would be scored as one more example, often as a class of its own that is always right.
"""

import re
from collections.abc import Sequence

from fmeasure.core.errors import InputError, listed
from fmeasure.files.table import Table
from fmeasure.tables.label_types import MISSING_WORDS, as_number

Row = Sequence[str]

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|all", re.IGNORECASE)
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_FEWEST_ROWS = 10
"""So many rows must hold numbers in a column, for a word above them to be taken for its unit."""


def refuse_margins(table: Table, used: Sequence[int]) -> None:
    """Refuse such a row, unless it lacks a value in a `used` column, and so falls under `missing`."""
    if len(table.shards) > 1 or not set(used) <= set(range(len(table.shards[0].columns))):
        return
    first_rows, last = table.shards[0].outer_rows()
    if len(first_rows) < 3:
        return

    def is_filled(row: Row) -> bool:
        return all(row[place].lower() not in MISSING_WORDS for place in used)

    if _holds_units(first_rows[0], first_rows[1:], used) and is_filled(first_rows[0]):
        raise InputError(
            f"{table.place(0)} holds {listed(first_rows[0])} above columns of numbers, so it looks like "
            "units or a second header.\nRemove that row. If it is an example, move it further down."
        )
    if _holds_totals(last, [row for row in first_rows if row != last]) and is_filled(last):
        ((rows,),) = table.rows([0], "SELECT count(*)")
        raise InputError(
            f"{table.place(rows - 1)} holds {listed(last)}, so it looks like the totals of the rows above.\n"
            "Remove that row. If it is an example, move it further up."
        )


def _holds_units(first: Row, others: Sequence[Row], used: Sequence[int]) -> bool:
    """Whether a row has no number in any column of numbers, which the `used` ones all are."""
    numeric = [place for place, cell in enumerate(others[0]) if as_number(cell) is not None]
    if len(others) < _FEWEST_ROWS or len(numeric) < 2 or not set(used) <= set(numeric):
        return False
    if any(as_number(first[place]) is not None or _INFINITY.fullmatch(first[place]) for place in numeric):
        return False
    return all(as_number(row[place]) is not None for row in others for place in numeric)


def _holds_totals(last: Row, others: Sequence[Row]) -> bool:
    """Whether a row is called a total, and has a number that reaches the sum of some rows above it."""
    title = next(filter(None, last), "")
    if not (others and _TOTAL.fullmatch(title)) or any(title in row for row in others):  # It is a class.
        return False
    for place, total in enumerate(map(as_number, last)):
        parts = [as_number(row[place]) or 0 for row in others]
        if total is not None and total > max(parts) > 0 and total >= 0.99 * sum(parts):  # It may be rounded.
            return True
    return False
