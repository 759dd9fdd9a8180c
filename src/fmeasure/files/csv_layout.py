"""Splitting CSV and its kin in Python, and finding the delimiter and the header in the first lines.

DuckDB's sniffer is never asked, because it takes an id such as #4 for a comment and drops the row.
"""

import _csv
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import module_from_spec
from itertools import chain, islice, pairwise
from typing import NamedTuple

from fmeasure.core.errors import InputError
from fmeasure.files.plain_text import MAX_LINE
from fmeasure.inputs.names import is_usual

_DELIMITERS = "\t;,|"
_SAMPLE_ROWS = 200
_SEP_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
_PLAIN_FRACTION = re.compile(r"[+-]?(?:(?:0[.,]|\.)\d+|\d+[.,](?:\d{1,2}|\d{4,}))(?:[eE][+-]?\d+)?")
_FRACTION = re.compile(r"-?\d\.\d+(e[+-]\d+)?")
_LONE_BACKSLASH = re.compile(r'(\\["\\])|\\')

# The limit on a field's length belongs to the module, so a private copy leaves that of the process alone.
_private_csv = module_from_spec(_csv.__spec__)
_csv.__spec__.loader.exec_module(_private_csv)  # type: ignore[union-attr]
_private_csv.field_size_limit(MAX_LINE)

Record = tuple[int, list[str]]
"""The line in which a row starts, and its fields."""


class Layout(NamedTuple):
    """`skip` lines stand above the first row of the table, which is `first`: the header, if there is one."""

    delimiter: str
    skip: int
    first: tuple[str, ...]
    decimal_mark: str
    """The mark that 1.250 or 1,250 can be trusted to hold as a decimal one; empty if neither can."""


def find_layout(head: Sequence[str], name: str, delimiter: str | None, *, header: bool) -> Layout:
    """Read the layout from a file's first lines.

    >>> find_layout(["Run 3\\n", "label;score\\n", "cat;0,5\\n"], "a.csv", None, header=True)
    Layout(delimiter=';', skip=1, first=('label', 'score'), decimal_mark=',')
    """
    if head and (declared := _SEP_LINE.fullmatch(head[0])) and declared[1] != '"':
        head, delimiter = ["\n", *head[1:]], delimiter or declared[1]
    samples = {candidate: _sample(head, candidate) for candidate in delimiter or _DELIMITERS}
    if delimiter is None:
        fits = {candidate: _fit(sample) for candidate, sample in samples.items()}
        delimiter = max(fits, key=fits.__getitem__) if any(fits.values()) else ","
        if not any(fits.values()) and _is_spaced(spaced := _sample([s.strip() for s in head], " ")):
            delimiter, samples = " ", {" ": spaced}
    if not (sample := samples[delimiter]):
        raise InputError(f"There is nothing to score: {name} is empty.")
    line, first = _header(sample) if header else sample[0]
    cells = set(chain.from_iterable(fields for _, fields in sample))
    shown = [cell for cell in cells if _PLAIN_FRACTION.fullmatch(cell.strip())]
    # Semicolons are written where the comma is the decimal mark, and so the point stands between thousands.
    mark = "," if "," in "".join(shown) else "." if shown or delimiter != ";" else ""
    return Layout(delimiter, line - 1, tuple(first), mark)


def records(
    lines: Iterable[str],
    delimiter: str,
    *,
    strict: bool = False,
    quotes: bool = True,
    trim: bool = True,
    backslashes: bool = False,
) -> Iterator[Record]:
    """Every row of some lines. If `strict`, a misplaced quote raises `csv.Error` with its row's line.

    With `backslashes`, a quote within quotes is written \\", as Spark does.
    """
    if backslashes:  # Any other backslash stands for itself.
        lines = (_LONE_BACKSLASH.sub(lambda found: found[1] or "\\\\", line) for line in lines)
    reader = _private_csv.reader(
        lines,
        delimiter=delimiter,
        skipinitialspace=trim,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        escapechar="\\" if backslashes else None,
    )
    line = 1
    try:
        for fields in reader:
            yield line, fields
            line = reader.line_num + 1
    except _private_csv.Error:
        raise csv.Error(line) from None


def is_blank(fields: Sequence[str]) -> bool:
    return not "".join(fields).strip(" \t")


def _sample(head: Sequence[str], delimiter: str) -> list[Record]:
    filled = (record for record in records(head, delimiter) if not is_blank(record[1]))
    return list(islice(filled, _SAMPLE_ROWS))


def _usual_width(sample: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    widths = Counter(len(fields) for _, fields in sample)
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def _fit(sample: Sequence[Record]) -> float:
    """The share of rows that a delimiter cuts into the same number of fields."""
    width, rows = _usual_width(sample)
    return rows / len(sample) if width > 1 else 0


def _is_spaced(sample: Sequence[Record]) -> bool:
    """Whether spaces part the columns of some rows, and are not within labels such as "class 1".

    They do under a header with usual names, or if one column holds fractions, or if the first holds ids.
    """
    if _fit(sample) < 1:
        return False
    first, *rows = (fields for _, fields in sample)
    if (
        sum(any(is_usual(name, role) for name in first) for role in ("y_true", "y_pred", "y_score", "ids"))
        > 1
    ):
        return not re.fullmatch("(?i)pred(icted)? (labels?|tags)", " ".join(first))  # That is one name.
    columns = list(zip(*rows, strict=True))
    if any(all(map(_FRACTION.fullmatch, column)) for column in columns):
        return True
    ids = {name for name in (columns or [()])[0] if re.search(r"\d", name)}
    return len(ids) == len(rows) >= 4 and len(set(columns[-1])) < len(rows)


def _header(sample: Sequence[Record]) -> Record:
    """The first row that is no title. A title is clearly narrower than the table, or is set apart from it."""
    width, _ = _usual_width(sample)
    for (line, fields), (next_line, _) in pairwise(sample[:30]):
        filled = max(place for place, field in enumerate(fields, 1) if field.strip(" \t"))
        apart = next_line > line + 1 or fields[0].startswith("#")
        if not (filled == 1 < width or len(fields) < width - 1 or (apart and filled < width)):
            return line, fields
    return sample[0] if len(sample) > 2 else max(sample, key=lambda record: len(record[1]))
