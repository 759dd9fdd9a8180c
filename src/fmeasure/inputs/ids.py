"""Ids: how one is spelled, how rows are paired by them, and why none may stand twice.

Two ids are the same if their spellings are. So 7 in one table meets "7" and 7.0 in another.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import numeric_vector, to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import encode
from fmeasure.core.classes import SPACES, trimmed
from fmeasure.core.coded import Coded, places
from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.core.types import Array, Bools, Ints, Label
from fmeasure.inputs.cell_syntax import first_cell
from fmeasure.inputs.packed_text import Fields, packed_text
from fmeasure.kernels.conversion import as_integers
from fmeasure.kernels.grouping import scrambled

NO_IDS = "none"
"""As the value of `ids=`, this says that no column identifies the rows."""


_MOST_DIGITS = 20
"""The longest spelling of a 64-bit integer."""

WHOLE_FLOAT = r"^(-?[0-9]+)\.0$"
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
    return (re.sub(WHOLE_FLOAT, r"\1", text) if text.endswith(".0") else text) or None


def id_sql(column: str) -> str:
    """DuckDB's SQL for the spelling of the ids in a column, with NULL where one is missing or empty."""
    raw = f"{column}::VARCHAR"
    tidy = f"regexp_replace(nfc_normalize(trim({raw}, '{SPACES}')), '{WHOLE_FLOAT}', '\\1')"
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


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """A 64-bit number for each id, which depends on its spelling alone. Saved accumulators hold them.

    A whole number is its own fingerprint, even as text. That of any other id is a hash.

    Attributes:
        numbers: The fingerprints of the rows that have an id.
        present: Which rows those are.
        parts: Each column of the id, for every row.

    >>> Fingerprints.of(Column(["7", None, " -12.0"], "id")).numbers.tolist()
    [7, -12]
    """

    numbers: Ints
    present: Bools
    parts: Sequence[Array | Fields]

    @classmethod
    def of(cls, *columns: Column) -> "Fingerprints":
        """The ids that some columns make up together."""
        parts, filled = zip(*map(_packed_ids, columns), strict=True)
        present = reduce(np.logical_and, filled)
        words = (_text_fingerprints(p) if isinstance(p, Fields) else p.astype(np.uint64) for p in parts)
        numbers = reduce(lambda joint, word: scrambled(joint) + word, words).view(np.int64)
        return cls(numbers if present.all() else numbers[present], present, parts)

    def rows(self) -> Ints:
        """The row of each fingerprint."""
        return np.flatnonzero(self.present)

    def label(self, place: int) -> Label:
        """The id that has the fingerprint at a place."""
        row = self.rows()[place]
        cells = [part[row] if isinstance(part, Fields) else int(part[row]) for part in self.parts]
        return cells[0] if len(cells) == 1 else ", ".join(map(str, cells))


def _packed_ids(ids: Column) -> tuple[Array | Fields, Bools]:
    """Ids as integers or as their spellings, and which rows have one. Tidy ones need no Python object."""
    numbers = ids.data if isinstance(ids.data, np.ndarray) else numeric_vector(ids.data)
    if numbers is not None and numbers.ndim == 1 and numbers.dtype.kind in "iuf":
        present = np.ma.filled(numbers == numbers, False)
        whole = np.asarray(numbers if present.all() else np.where(present, numbers, 0))
        if whole.dtype.kind != "f":
            return whole, present
        if (integers := as_integers(whole)) is not None:
            return integers, present
    text = packed_text(ids.data)
    if text is None or not _is_spelled(text):
        coded = spelled_ids(ids)
        if coded.values is None:
            return coded.codes, np.ones(len(coded), bool)
        text = Fields.of(["" if value is None else str(value) for value in coded.values]).take(coded.codes)
    return text, text.sizes > 0


def _is_spelled(text: Fields) -> bool:
    """Whether `id_text` would leave every text as it is. False only calls for a closer look."""
    if not text.data.isascii():
        decoded = text.data.decode(errors="surrogatepass")
        if not unicodedata.is_normalized("NFC", decoded) or any(s in decoded for s in SPACES if s > " "):
            return False
    codes = np.frombuffer(text.data, np.uint8)
    last = codes[text.ends - 1]
    spaced = (text.initials() <= ord(" ")) | (last <= ord(" "))
    pointed = (last == ord("0")) & (codes[text.ends - 2] == ord("."))
    return not ((spaced | pointed) & (text.sizes > 0)).any()


def _text_fingerprints(text: Fields) -> Array:
    """The hash of each text; or the number, modulo 2**64, if it is spelled as Python spells an integer."""
    codes, negative = np.frombuffer(text.data, np.uint8), text.initials() == ord("-")
    first = codes[text.starts + negative]
    leading = ((first >= ord("1")) & (first <= ord("9"))) | ((first == ord("0")) & (text.sizes == 1))
    rows = np.flatnonzero(leading & (text.sizes > negative) & (text.sizes <= _MOST_DIGITS))
    starts, ends = text.starts[rows] + negative[rows], text.ends[rows]
    numbers, whole = np.zeros(len(rows), np.uint64), np.ones(len(rows), bool)
    for place in range(int((ends - starts).max(initial=0))):
        digit, within = codes[starts + place] - np.uint8(ord("0")), starts + place < ends
        whole &= ~within | (digit < 10)
        numbers = np.where(within, numbers * np.uint64(10) + digit, numbers)
    hashes = text.hashes()
    hashes[rows[whole]] = np.where(negative[rows], -numbers, numbers)[whole]
    return hashes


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


def first_repeat(*parts: Column) -> Repeat | None:
    """The first row whose id, of one column or several, an earlier row has. Rows without one repeat none."""
    ids = Fingerprints.of(*parts)
    if (ids.numbers[1:] > ids.numbers[:-1]).all():
        return None
    ordered = np.sort(ids.numbers)
    if (ordered[1:] != ordered[:-1]).all():
        return None
    again = np.ones(len(ordered), bool)
    again[np.unique(ids.numbers, return_index=True)[1]] = False
    for place in map(int, np.flatnonzero(again)):
        for earlier in np.flatnonzero(ids.numbers[:place] == ids.numbers[place]).tolist():
            if ids.label(earlier) == ids.label(place):  # Two ids may share a fingerprint.
                second, first = (parts[0].locate(ids.rows()[[row]])[1] for row in (place, earlier))
                return Repeat(ids.label(place), second, first)
    return None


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
        f"pass {option('cluster', name)} if such rows belong together. To report on several training runs, "
        f"name their column with {option('run')}. If the column is no id, pass {option('ids', NO_IDS)}."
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
