"""CSV and its kin as a shard.

DuckDB reads the file strictly. Only when that fails does Python walk through it, to name the faulty line or
to write a tidy copy. Both readers skip the same rows, so a row's number leads back to its line.
"""

import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.files.csv_layout import Record, find_layout, is_blank, records
from fmeasure.files.database import Database, file_literal, literal
from fmeasure.files.plain_text import MAX_LINE, lines, open_text, rough_count
from fmeasure.files.shard import Shard, aliased

_HEAD_CHARACTERS = 60_000
_TAIL_BYTES = 2_000
_FIRST_ROWS = 200
_BYTE_ORDER_MARK = "\ufeff"
_SIMPLY_QUOTED = re.compile(r'^"[^"\n]*"$', re.MULTILINE)
_BLANK_END = re.compile(rb"(\r\n|\r(?!\n)|\n)[ \t\r\n]+\Z")


class Delimited(Shard):
    """Every column is text. Blank rows are skipped, except between the labels of a one-column file.

    Each time DuckDB fails, `repair` makes the next reading more careful. At first the scan looks only at the
    columns that are used; then it is *wary* and looks at all; and at last it reads a *tidy* copy.
    """

    is_text = True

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
        self.decimal_mark, self.rough_rows = layout.decimal_mark, rough_count(local, "\n")
        self._local, self._wary, self._tidy = local, False, False
        plain = width > 1 and all(map(self._is_plain, head[layout.skip :]))
        with ThreadPoolExecutor(1) as pool:  # The search reads the whole file, so DuckDB starts meanwhile.
            has_quotes = pool.submit(lambda: plain and _holds(local, b'"'))
            _ = database.connection
        self._needless_quotes = has_quotes.result()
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
        if odd_header or aligned or (width == 1 and _BLANK_END.search(_tail(local))):
            self._write_tidy_copy()
        elif layout.skip or _mixes_line_ends(local):
            with open_text(local) as text:
                for _ in range(layout.skip):
                    text.readline()
                self._local = database.copy(text)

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
        fields = ", ".join(f"f{place}: 'VARCHAR'" for place in range(self._width))
        scan = (
            f"SELECT {aliased(list(map(self._cell, columns)))} FROM read_csv({file_literal(self._local)}, "
            f"columns = {{{fields}}}, auto_detect = false, hive_partitioning = false, compression = 'none', "
            "strict_mode = true, quote = '\"'"
        )
        if self._tidy:
            longest = min(os.path.getsize(self._local), 4 * MAX_LINE) + 1000
            sizes = f"max_line_size = {longest}, buffer_size = {longest}"
            return f"{scan}, escape = '\"', delim = ',', header = false, {sizes})"
        escape, delimiter = "\\" if self._backslashes else '"', literal(self._layout.delimiter)
        dialect = f"escape = '{escape}', delim = {delimiter}, header = {self.has_header}"
        # With its default buffer, DuckDB gives a file of a few megabytes to one thread.
        buffer_size = min(max(os.path.getsize(self._local) // 8, 2_100_000), 8_000_000)
        return f"{scan}, {dialect}, buffer_size = {buffer_size}) WHERE {self._filter(columns)}"

    def _filter(self, used: Sequence[int]) -> str:
        """Skips blank rows, and fails on a row that needs a closer look.

        Looking at unused columns slows the scan by a sixth, so that waits until a row has been in doubt.
        """
        doubt, every = "error('a row needs a closer look')", range(self._width)
        seen, last = every if self._wary else used, max(used)
        cases = {}
        if self._may_stray():  # Two stray quotes would swallow the rows between them.
            cases[" OR ".join(f"contains(f{place}, chr(10))" for place in every)] = doubt
        # Most rows pass at once: a cell starts with no space or byte-order mark, and is not its header.
        # Those below the header and those above it are two cases, so that most need only two comparisons.
        name = self.columns[last] if self._repeatable else _BYTE_ORDER_MARK
        for low, high in (("!", min(name, _BYTE_ORDER_MARK)), (max(name + " ~", "!"), _BYTE_ORDER_MARK)):
            cases[f"f{last} >= {literal(low)} AND f{last} < {literal(high)}"] = "true"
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

    def outer_rows(self) -> tuple[Sequence[Sequence[str]], Sequence[str]]:
        def cells(fields: list[str]) -> list[str]:
            return [field.strip() for field in (fields + [""] * self._width)[: self._width]]

        tail = records(_tail(self._original).decode(errors="replace").splitlines(), self._layout.delimiter)
        last = [[], *(fields for _, fields in tail if not is_blank(fields))][-1]
        return [cells(fields) for _, fields in islice(self._rows(strict=False), _FIRST_ROWS)], cells(last)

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
        return not self._backslashes and self._needless_quotes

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


def _tail(local: str) -> bytes:
    with open(local, "rb") as stream:
        stream.seek(max(0, os.path.getsize(local) - _TAIL_BYTES))
        return stream.read()
