"""What the first lines of a delimited file show: its delimiter, and where its header stands.

DuckDB's sniffer is never asked, because it takes an id such as #4 for a comment and drops the row.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Literal

from fmeasure.core.errors import InputError
from fmeasure.files.unpacking import MAX_LINE

_DELIMITERS = "\t;,|"
_SAMPLE_ROWS = 200
_SEP_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
_PLAIN_FRACTION = re.compile(r"[+-]?(?:(?:0[.,]|\.)\d+|\d+[.,](?:\d{1,2}|\d{4,}))(?:[eE][+-]?\d+)?")

Record = tuple[int, list[str]]
"""The line in which a row starts, and its fields."""


@dataclass(frozen=True)
class Layout:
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
    if not (sample := samples[delimiter]):
        raise InputError(f"There is nothing to score: {name} is empty.")
    line, first = _header(sample) if header else sample[0]
    shown = [field for _, fields in sample for field in fields if _PLAIN_FRACTION.fullmatch(field.strip())]
    # Semicolons are written where the comma is the decimal mark, and so the point stands between thousands.
    mark = "," if "," in "".join(shown) else "." if shown or delimiter != ";" else ""
    return Layout(delimiter, line - 1, tuple(first), mark)


def records(
    lines: Iterable[str], delimiter: str, *, strict: bool = False, quotes: bool = True, trim: bool = True
) -> Iterator[Record]:
    """Every row of some lines. If `strict`, a misplaced quote raises `csv.Error` with its row's line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=trim, strict=strict, quoting=quoting)
    line = 1
    try:
        for fields in reader:
            yield line, fields
            line = reader.line_num + 1
    except csv.Error:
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


def _header(sample: Sequence[Record]) -> Record:
    """The first row that is no title. A title is clearly narrower than the table, or is set apart from it."""
    width, _ = _usual_width(sample)
    for (line, fields), (next_line, _) in pairwise(sample[:30]):
        filled = max(place for place, field in enumerate(fields, 1) if field.strip(" \t"))
        apart = next_line > line + 1 or fields[0].startswith("#")
        if not (filled == 1 < width or len(fields) < width - 1 or (apart and filled < width)):
            return line, fields
    return sample[0] if len(sample) > 2 else max(sample, key=lambda record: len(record[1]))
