"""Ids: how one is spelled, how rows are paired by them, and why none may stand twice.

Two ids are the same if their spellings are. So 7 in one table meets "7" and 7.0 in another.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import encode
from fmeasure.core.classes import SPACES, trimmed
from fmeasure.core.coded import Coded, places
from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.core.types import Ints, Label
from fmeasure.inputs.cell_syntax import first_cell

NO_IDS = "none"
"""As the value of `ids=`, this says that no column identifies the rows."""

MAX_CHECKED_IDS = 20_000
"""Past this many rows, an id column that the user did not name is checked for repeats on a sample."""

_WHOLE_FLOAT = r"^(-?[0-9]+)\.0$"
"""pandas writes the id 7 as 7.0 once its column has held a NaN."""


def as_text(value: object) -> str:
    """A cell without the spaces around it, and with each accent in its composed form. None is empty."""
    value = value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
    return "" if value is None else str(trimmed(str(value)))


def id_text(value: object) -> str | None:
    """The spelling of an id, or None if it is missing or empty. `id_sql` is its twin.

    >>> [id_text(value) for value in (7, 7.0, " 7.0", "007", "", float("nan"))]
    ['7', '7', '7', '007', None, None]
    """
    text = as_text(plain_label(value))
    return (re.sub(_WHOLE_FLOAT, r"\1", text) if text.endswith(".0") else text) or None


def id_sql(column: str) -> str:
    """DuckDB's SQL for the spelling of the ids in a column, with NULL where one is missing or empty."""
    raw = f"{column}::VARCHAR"
    tidy = f"regexp_replace(nfc_normalize(trim({raw}, '{SPACES}')), '{_WHOLE_FLOAT}', '\\1')"
    # Most ids are ASCII and need no tidying, which is far quicker to see than to do.
    plain = f"strlen({raw}) = length({raw}) AND {raw} >= '!' AND right({raw}, 1) >= '!'"
    return f"CASE WHEN {plain} AND NOT suffix({raw}, '.0') THEN {raw} ELSE nullif({tidy}, '') END"


def read_key(column: Column) -> Coded:
    """A column of groups, clusters or strata. Text is tidied as a file's is, and empty text is missing.

    Bytes are not text: two that differ in a space are two keys.
    """
    coded = encode(column)
    if coded.values is None or _are_tidy(coded.values) or _holds_bytes(column):
        return coded
    if any(isinstance(key, Decimal) for key in coded.values):  # Too long for a float, so text as in a file.
        return Coded(coded.codes, [as_text(key) or None for key in coded.values])
    return Coded(coded.codes, [as_text(key) or None if isinstance(key, str) else key for key in coded.values])


def spelled_ids(ids: Column) -> Coded:
    """A column of ids in which those of the same spelling are equal. Plain integers stay as they are."""
    if isinstance(first_cell(ids.data), Mapping | list):  # Such as MongoDB's {"$oid": "65a1"}.
        ids = replace(ids, data=[cell and str(cell) for cell in to_list(ids.data)])
    coded = encode(ids)
    if coded.values is None or _are_tidy(coded.values) or _holds_bytes(ids):
        return coded
    return Coded(coded.codes, list(map(id_text, coded.values)))


def _are_tidy(values: Sequence[Label]) -> bool:
    """A quick test that all values are text which no spelling would change. False only calls for a look."""
    texts = [value for value in values if type(value) is str]
    joined = "\0".join(["", *texts, ""])
    marks = ("\0\0", "\0 ", " \0", "\t", "\r", "\n", ".0\0")
    return len(texts) == len(values) and joined.isascii() and not any(mark in joined for mark in marks)


def _holds_bytes(column: Column) -> bool:
    if isinstance(column.data, Coded):
        return isinstance(column.data.values, BinaryKeys)
    return isinstance(first_cell(column.data), bytes)


class BinaryKeys(list[Label]):
    """The values of a `Coded` that were bytes in a file, and so are not to be tidied as text."""


def joint_ids(parts: Sequence[Column]) -> Column:
    """One id for each row, from the columns that make it up together."""
    if len(parts) == 1:
        return parts[0]
    keys = zip(*(spelled_ids(part).tolist() for part in parts), strict=True)
    return replace(parts[0], data=[None if None in key else ", ".join(map(str, key)) for key in keys])


@dataclass(frozen=True)
class Repeat:
    """An id that stands in more than one row.

    Attributes:
        id: The id.
        place: Where it stands for the second time; or the table's name, if its rows have no order.
        first_place: Where it stands first, if that is known.
    """

    id: Label
    place: str
    first_place: str = ""

    def refusal(self, column: str, fix: str) -> InputError:
        """The error for this repeat in a column, which is named as in `Column.name`."""
        first = f" from {self.first_place}" if self.first_place else ""
        return InputError(f"{self.place}: {column} repeats {quoted(self.id)}{first}.\n{fix}")


def first_repeat(ids: Column) -> Repeat | None:
    """The first row whose id an earlier row has. Rows without an id repeat nothing."""
    coded = spelled_ids(ids)
    number = coded.numbered()
    if number.max(initial=-1) + 1 == len(number):
        return None
    first_row = np.unique(number, return_index=True)[1][number]
    again = first_row != np.arange(len(number))
    if (missing := coded.missing()) is not None:
        again &= ~missing
    if not again.any():
        return None
    row, place = ids.locate(np.flatnonzero(again))
    return Repeat(coded.label(row), place, ids.locate(first_row[row : row + 1])[1])


def refuse_repeated(ids: Column, fix: str = "") -> None:
    """Refuse an id that stands twice, since its row would count twice."""
    if repeat := first_repeat(ids):
        raise repeat.refusal(ids.name, fix or keep_once())


def keep_once() -> str:
    """What to do about repeats in a column that the user has named as the ids."""
    return f"Keep each row once. If the ids name customers or documents, pass them as {option('cluster')}."


def repeats_unnamed_id(name: str) -> str:
    """What to do about repeats in a column that was taken for the ids because of its name."""
    return (
        "Rows that share an id are not independent, so intervals would be too narrow. Keep each row once, or "
        f"pass {option('cluster', name)} if such rows belong together, as several runs on one example do. If "
        f"the column is no id, pass {option('ids', NO_IDS)}."
    )


def pair_by_id(truth: Column, other: Column, names: Sequence[str], *, may_lack: bool = False) -> Ints:
    """For each row of the truth, the row of another table that has the same id.

    `names` are those of the two tables. Missing, repeated and unmatched ids are refused; but with `may_lack`,
    an id of the truth that the other table lacks gets -1.

    >>> pair_by_id(Column([1, 2], "id"), Column(["2", "1.0"], "id"), ["gold", "run"]).tolist()
    [1, 0]
    """
    ours, theirs = _checked_spellings(truth), _checked_spellings(other)
    found, back = places(ours, theirs), places(theirs, ours)
    unmatched = [
        Unmatched(word, len(rows), [ids[row] for row in rows[:5]], column.locate(rows)[1])
        for word, column, ids, rows in (
            ("missing", truth, ours, np.flatnonzero(found < 0)),
            ("extra", other, theirs, np.flatnonzero(back < 0)),
        )
        if len(rows) and not (may_lack and word == "missing")
    ]
    if unmatched:
        raise unmatched_ids([one.sentence(*names) for one in unmatched])
    return found


def _checked_spellings(ids: Column) -> list[str]:
    coded = spelled_ids(ids)
    if (missing := coded.missing()) is not None:
        raise ids.fault(missing, lambda row: "is empty", "Give every row an id.")
    refuse_repeated(ids, one_row_each())
    return list(map(str, coded.tolist()))


def one_row_each() -> str:
    """What to do about repeats in a column that tables are joined by."""
    return f"Keep one row for each id, or name the columns that identify a row with {option('ids')}."


@dataclass(frozen=True)
class Unmatched:
    """The ids that are "missing" from a table or "extra" in it, against the truth's."""

    word: str
    number: int
    examples: Sequence[str]
    first_place: str

    def sentence(self, truth: str, other: str) -> str:
        """Say so of the table named `other`."""
        return (
            f"{other} has {counted(self.number, f'{self.word} id')} against {truth}, such as "
            f"{listed(self.examples)} (the first is in {self.first_place})."
        )


class Unpaired(InputError):
    """Records that their ids do not pair. Those of part of a table may find their partners in the rest."""


def unmatched_ids(sentences: Sequence[str]) -> InputError:
    """The error for tables whose ids differ."""
    fix = "Both files need the same ids: leaving rows out would change the score."
    return InputError("\n".join([*sentences, fix]))
