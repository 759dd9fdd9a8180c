"""CSV and its kin.

Python finds the delimiter and the header in the first lines. DuckDB's sniffer is never asked, because it
takes an id such as #4 for a comment and drops the row.

DuckDB then reads the file strictly. Only when that fails does Python walk through it, to name the faulty line
or to write a tidy copy. Both readers skip the same rows, so a row's number leads back to its line.
"""

import csv
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Literal

from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.files.database import Database, file_literal, literal
from fmeasure.files.shard import Shard, aliased
from fmeasure.files.unpacking import MAX_LINE, copy_text, lines, open_text
from fmeasure.inputs.names import is_usual

_DELIMITERS = "\t;,|"
_SAMPLE_ROWS = 200
_HEAD_CHARACTERS = 60_000
_SIMPLY_QUOTED = re.compile(r'^"[^"\n]*"$', re.MULTILINE)
_BLANK_END = re.compile(rb"(\r\n|\r(?!\n)|\n)[ \t\r\n]+\Z")
_SEP_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
_PLAIN_FRACTION = re.compile(r"[+-]?(?:(?:0[.,]|\.)\d+|\d+[.,](?:\d{1,2}|\d{4,}))(?:[eE][+-]?\d+)?")
_FRACTION = re.compile(r"-?\d\.\d+(e[+-]\d+)?")
_LONE_BACKSLASH = re.compile(r'(\\["\\])|\\')
_FIELD_LIMIT_LOCK = threading.Lock()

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
        if not any(fits.values()) and _is_spaced(spaced := _sample([s.strip() for s in head], " ")):
            delimiter, samples = " ", {" ": spaced}
    if not (sample := samples[delimiter]):
        raise InputError(f"There is nothing to score: {name} is empty.")
    line, first = _header(sample) if header else sample[0]
    shown = [field for _, fields in sample for field in fields if _PLAIN_FRACTION.fullmatch(field.strip())]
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
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    escape = "\\" if backslashes else None
    reader = csv.reader(
        lines, delimiter=delimiter, skipinitialspace=trim, strict=strict, quoting=quoting, escapechar=escape
    )
    line, batch = 1, list[Record]()
    while True:
        try:
            with _long_fields():
                for fields in islice(reader, _SAMPLE_ROWS):
                    batch.append((line, fields))
                    line = reader.line_num + 1
        except csv.Error:
            yield from batch
            raise csv.Error(line) from None
        if not batch:
            return
        yield from batch
        batch = []


@contextmanager
def _long_fields() -> Iterator[None]:
    """The limit on a field's length holds for the whole process, so it is raised only while reading."""
    with _FIELD_LIMIT_LOCK:
        limit = csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        try:
            yield
        finally:
            csv.field_size_limit(limit)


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


class Delimited(Shard):
    """Every column is text. Blank rows are skipped, except between the labels of a one-column file.

    Each time DuckDB fails, `repair` makes the next reading more careful. At first the scan looks only at the
    columns that are used; then it is *wary* and looks at all; and at last it reads a *tidy* copy.
    """

    def __init__(
        self,
        database: Database,
        local: str,
        name: str,
        delimiter: str | None,
        *,
        header: bool,
        unit: str = "line",
    ) -> None:
        self.name, self._database, self._original = name, database, local
        self.has_header, self._unit = header, unit
        head = _head(local, name)
        self._layout = layout = find_layout(head, name, delimiter, header=header)
        self._width = width = len(layout.first)
        self.columns = tuple(field.strip() if header else str(n) for n, field in enumerate(layout.first, 1))
        self.decimal_mark, self.text_bytes = layout.decimal_mark, os.path.getsize(local)
        self._local, self._wary, self._tidy = local, False, False
        plain = width > 1 and all(map(self._is_plain, head[layout.skip :]))
        # This reads the whole file, so it runs while DuckDB starts.
        self._quoted = ThreadPoolExecutor(1).submit(_holds, local, b'"') if plain else None
        self._backslashes = self._needs_backslashes(lambda: head)
        self._keep_empty = False
        self._label_lists: Sequence[int] = ()
        self._stray_quotes: dict[int, int] = {}
        # A row of indicators may well equal a header of numbers.
        self._repeatable = header and any(map(str.isalpha, "".join(self.columns)))
        # DuckDB does not check a header's quotes, and an odd one would swallow rows.
        names = head[layout.skip].replace(layout.delimiter, "\n")
        odd_header = header and '"' in _SIMPLY_QUOTED.sub("", names)
        aligned = layout.delimiter == " " and any(
            line.split() != line.rstrip("\n").split(" ") for line in head
        )
        if odd_header or aligned or (width == 1 and _ends_blank(local)):
            self._write_tidy_copy()
        elif layout.skip or _mixes_line_ends(local):
            with open_text(local) as text:
                for _ in range(layout.skip):
                    text.readline()
                self._local = copy_text(database, text)

    def expect_lists(self, columns: Sequence[int], *, of_labels: bool) -> None:
        """An empty cell is a list of no labels, and a row counts even if all its cells are such."""
        self._keep_empty = len(set(columns)) == self._width
        self._label_lists = columns if of_labels else ()

    def _cell(self, place: int) -> str:
        """SQL for the value in a column."""
        return f"coalesce(f{place}, '')" if place in self._label_lists else f"f{place}"

    def require_sound(self, columns: Sequence[int]) -> None:
        if stray := [self._stray_quotes[place] for place in columns if place in self._stray_quotes]:
            raise self._quote_fault(min(stray))

    def select(self, columns: Sequence[int]) -> str:
        query = self._read(self._local, columns, f"header = {self.has_header and not self._tidy}")
        return query if self._tidy else f"{query} WHERE {self._filter(columns)}"

    def _read(self, path: str, columns: Sequence[int], options: str) -> str:
        fields = ", ".join(f"f{place}: 'VARCHAR'" for place in range(self._width))
        options += ", auto_detect = false, hive_partitioning = false, compression = 'none'"
        options += f", columns = {{{fields}}}, quote = '\"', strict_mode = true"
        options += ", escape = '\\'" if self._backslashes and not self._tidy else ", escape = '\"'"
        if self._tidy:
            longest = min(os.path.getsize(path), 4 * MAX_LINE) + 1000
            options += f", delim = ',', max_line_size = {longest}, buffer_size = {longest}"
        else:
            options += f", delim = {literal(self._layout.delimiter)}"
        cells = aliased(list(map(self._cell, columns)))
        return f"SELECT {cells} FROM read_csv({file_literal(path)}, {options})"

    def _filter(self, used: Sequence[int]) -> str:
        """Skips blank rows, and fails on a row that needs a closer look.

        Looking at unused columns slows the scan by a sixth, so that waits until a row has been in doubt.
        """
        doubt, every = "error('a row needs a closer look')", range(self._width)
        seen, last = every if self._wary else used, max(used)
        cases = {}
        if self._may_stray():  # Two stray quotes would swallow the rows between them.
            cases[" OR ".join(f"contains(f{place}, chr(10))" for place in every)] = doubt
        name = self._layout.first[last] if self._repeatable else ""
        cases[f"f{last} >= '!'" + f" AND NOT suffix(f{last}, {literal(name)})" * bool(name)] = "true"
        if self._repeatable:
            trimmed = (f"trim(coalesce(f{place}, ''), ' \t\"\ufeff')" for place in seen)
            cases[f"[{', '.join(trimmed)}] = [{', '.join(literal(self.columns[p]) for p in seen)}]"] = doubt
        if self._width > 1 and not self._keep_empty:
            blank = f"trim(concat({', '.join(f'f{place}' for place in seen)}), ' \t') = ''"
            cases[blank] = "false" if len(set(seen)) == self._width else doubt
        return f"CASE {' '.join(f'WHEN {case} THEN {then}' for case, then in cases.items())} ELSE true END"

    def place(self, row: int) -> str:
        found = next(islice(self._rows(strict=False), row, None), None)
        return super().place(row) if found is None else self._at(found[0])

    def repair(self) -> bool:
        if self._tidy:
            return False
        if self._wary:
            self._write_tidy_copy()
        self._wary = True
        return True

    def _write_tidy_copy(self) -> None:
        if _holds(self._original, b"\\"):
            self._backslashes = self._needs_backslashes(lambda: lines(self._original, self.name))
        if self._may_stray():
            self._stray_quotes = self._find_stray_quotes()
        with self._database.new_text_file() as copy:
            writer = csv.writer(copy, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerows(map(self._checked, self._rows(strict=True)))
        self._local, self._tidy = copy.name, True

    def _needs_backslashes(self, text: Callable[[], Iterable[str]]) -> bool:
        """Whether some lines are a table only if a backslash escapes a quote."""

        def is_table(*, backslashes: bool) -> bool:
            body = islice(text(), self._layout.skip, None)
            rows = records(body, self._layout.delimiter, strict=True, backslashes=backslashes)
            try:
                return all(len(fields) == self._width or is_blank(fields) for _, fields in rows)
            except csv.Error:
                return False

        escapes = any('\\"' in line for line in text())
        return escapes and not is_table(backslashes=False) and is_table(backslashes=True)

    def _rows(self, *, strict: bool) -> Iterator[Record]:
        skip = self._layout.skip
        text = islice(lines(self._original, self.name), skip, None)
        found = records(
            text,
            self._layout.delimiter,
            strict=strict,
            quotes=not self._stray_quotes,
            trim=self._width > 1,
            backslashes=self._backslashes,
        )
        gap: list[Record] = []
        try:
            for line, fields in islice(found, int(self.has_header), None):
                if self._width == 1 and (not fields or (any(fields) and is_blank(fields))):
                    gap.append((line + skip, [""]))
                elif self._width == 1 or not is_blank(fields) or (self._keep_empty and len(fields) > 1):
                    if gap:
                        yield from gap
                        gap = []
                    yield line + skip, fields
        except csv.Error as error:
            raise self._quote_fault(error.args[0] + skip) from None

    def _checked(self, record: Record) -> list[str]:
        line, fields = record
        width = self._width
        if len(fields) != width:
            if (len(fields) < width and any(self.columns[len(fields) :])) or not is_blank(fields[width:]):
                raise InputError(
                    f"{self._at(line)} has {counted(len(fields), 'field')}, not {width} as in "
                    f"{self._unit} {self._layout.skip + 1}: {quoted(self._layout.delimiter.join(fields))}.\n"
                    f"Fix that row, and put quotes around values that hold {quoted(self._layout.delimiter)}. "
                    f"If that is not the delimiter, pass {option('delimiter')}."
                )
            fields = (fields + [""] * width)[:width]
        if (
            self._repeatable
            and self.columns[-1] in fields[-1]
            and tuple(field.strip().lstrip("\ufeff").strip('"') for field in fields) == self.columns
        ):
            raise InputError(
                f"{self._at(line)} repeats the header, {quoted(self._layout.delimiter.join(fields))}.\n"
                f"If this is a CoNLL file, pass {option('task', 'entities')}; if the table has no header, "
                f"{option('header', False)}. Otherwise keep only the first header."
            )
        return fields

    def _may_stray(self) -> bool:
        """Whether the file holds quotes, though its first lines need none."""
        return not self._backslashes and self._quoted is not None and self._quoted.result()

    def _is_plain(self, line: str) -> bool:
        return line.count(self._layout.delimiter) == self._width - 1 or line.isspace()

    def _find_stray_quotes(self) -> dict[int, int]:
        """Where each column first opens a quote, if the file's writer plainly knew nothing of quoting."""
        first: dict[int, int] = {}
        stray = False
        for number, line in islice(enumerate(lines(self._original, self.name), 1), self._layout.skip, None):
            if not self._is_plain(line):
                return {}
            if '"' in line:
                for place, field in enumerate(line.split(self._layout.delimiter)):
                    if (field := field.strip()).startswith('"'):
                        first.setdefault(place, number)
                        stray = stray or field.count('"') % 2 == 1 or not field.endswith('"')
        return first if stray else {}

    def _quote_fault(self, line: int) -> InputError:
        return InputError(
            f"{self._at(line)}: a quote is never closed, or text follows its closing quote.\n"
            'Close it, and write a quote within quotes as "".'
        )

    def _at(self, line: int) -> str:
        return f"{self.name}, {self._unit} {line}"


def _head(local: str, name: str) -> list[str]:
    head, size = [], 0
    for line in lines(local, name):
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and (len(head) > 40 or size > MAX_LINE):
            break
    return head


def _holds(local: str, byte: bytes) -> bool:
    with open(local, "rb", buffering=0) as stream:
        return any(byte in piece for piece in iter(lambda: stream.read(1 << 17), b""))


def _mixes_line_ends(local: str) -> bool:
    with open(local, "rb") as stream:
        head = stream.read(_HEAD_CHARACTERS).removesuffix(b"\r")
    return b"\r" in head and not head.count(b"\r") == head.count(b"\n") == head.count(b"\r\n")


def _ends_blank(local: str) -> bool:
    with open(local, "rb") as stream:
        stream.seek(max(0, os.path.getsize(local) - 200))
        return _BLANK_END.search(stream.read()) is not None
