"""JSON Lines, a JSON array of rows, or one JSON value that holds a whole table."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import islice

from fmeasure.core.errors import InputError, NoRows, quoted
from fmeasure.files.database import Database, file_literal, identifier, literal
from fmeasure.files.json_documents import KEY_SAMPLE, Columns, document_columns, load_document
from fmeasure.files.plain_text import MAX_LINE, open_text, require_text, rough_count, too_long
from fmeasure.files.shard import Expectation, Shard, aliased, unreadable
from fmeasure.inputs.cell_syntax import Cell, json_object

_PIECE = 1 << 16
_GAP = re.compile(r"[\s,\ufeff]*")


class JsonRecords(Shard):
    """Every value is text, as in a CSV file. Rows that are not objects form one column, named 1.

    Each time DuckDB fails, `repair` makes the next reading more careful: first it is *wary* of a bare NaN,
    and then it reads a *tidy* copy, in which Python has written each row with the keys f0, f1 and so on.
    """

    is_text = True

    def __init__(
        self, database: Database, local: str, name: str, expected: Expectation, *, one_a_line: bool
    ) -> None:
        self.name, self._database, self._original = name, database, local
        self._local, self.columns = local, ()
        self._wary = self._tidy = False
        with open_text(local) as text:
            start = text.read(_PIECE).lstrip()
        of_objects = start[1:].lstrip().startswith("{")
        self._array = start.startswith("[") and (of_objects or not one_a_line)
        # An array of rows is left to DuckDB, which need not hold it all.
        document = None if one_a_line or (self._array and of_objects) else load_document(local)
        whole = document_columns(document, name, expected)
        head = [] if whole else [value for _, value in islice(self.parsed_rows(), KEY_SAMPLE)]
        if len(head) == 1 and not self._array and document is None:
            if not one_a_line:
                whole = document_columns(head[0], name, expected)
            elif expected.form == "one_label" and isinstance(head[0], dict):  # Its lists must be columns.
                whole = document_columns(head[0], name, expected._replace(joined=False))
        if not (any(whole.values()) or head):
            raise NoRows.of(name)
        self._whole, self._bare = bool(whole), not (whole or isinstance(head[0], dict))
        if whole:
            self.columns = tuple(whole)
            if isinstance(document, dict | list):
                self._write_finite_columns(whole)
            else:
                self._write_tidy_copy(zip(*whole.values(), strict=True))
        else:
            self.add_columns(
                ["1"] if self._bare else (k for row in head if isinstance(row, dict) for k in row)
            )
        self.rough_rows = rough_count(self._local, "{" if self._array else "\n")

    def add_columns(self, keys: Iterable[str]) -> None:
        """Make columns of some keys too. A row that lacks a key has a missing value."""
        if self._whole:
            return
        self.columns = tuple(dict.fromkeys([*self.columns, *keys]))
        # DuckDB would take the keys Label and label for one.
        if self._bare or len(set(map(str.lower, self.columns))) < len(self.columns):
            self._write_tidy_copy(self._values())

    def select(self, columns: Sequence[int]) -> str:
        names = [f"f{place}" if self._tidy else self.columns[place] for place in columns]
        kind = "JSON" if self.json_columns or self._wary else "VARCHAR"
        types = ", ".join(f"{literal(name)}: '{kind}'" for name in dict.fromkeys(names))
        layout = "array" if self._array and not self._tidy else "newline_delimited"
        options = f"format = '{layout}', records = true, hive_partitioning = false, compression = 'none'"
        if self._tidy:
            options += f", maximum_object_size = {2 * MAX_LINE}"
        scan = f"read_json({file_literal(self._local)}, {options}, columns = {{{types}}})"
        return self._cells(list(map(identifier, names)), scan)

    def _cells(self, columns: Sequence[str], scan: str) -> str:
        """Python writes a missing value as a bare NaN, which DuckDB reads as the text "NaN".

        Telling the two apart slows the scan, so that waits until one of them has been met. The cells of a row
        are treated as a list, since DuckDB takes seconds to plan a condition for each of many columns.
        """
        row = f"[{', '.join(columns)}]"
        if self.json_columns:
            return f"SELECT {aliased(columns)} FROM {scan}"
        if self._wary:
            texts = f"[CASE WHEN x::VARCHAR NOT IN ('NaN', 'nan') THEN x ->> '$' END FOR x IN {row}]"
            cells = aliased([f"texts[{number}]" for number, _ in enumerate(columns, 1)])
            return f"SELECT {cells} FROM (SELECT {texts} AS texts FROM {scan})"
        doubt = f"list_contains({row}, 'NaN') OR list_contains({row}, 'nan')"
        check = f"CASE WHEN {doubt} THEN error('NaN needs a closer look') ELSE true END"
        return f"SELECT {aliased(columns)} FROM {scan} WHERE {check}"

    def typed(self) -> Shard:
        twin = copy(self)
        twin.json_columns = range(len(self.columns))
        return twin

    def place(self, row: int) -> str:
        found = None if self._whole and not self._array else next(islice(self.parsed_rows(), row, None), None)
        if found is None:
            return super().place(row)
        return f"{self.name}, line {found[0]}" + (f", item {row + 1}" if self._array else "")

    def repair(self) -> bool:
        if self._wary and self._tidy:
            return False
        if self._wary:
            self._write_tidy_copy(self._values())
        self._wary = True
        return True

    def _write_finite_columns(self, columns: Columns) -> None:
        """A quicker tidy copy, of a document that msgspec has read. It would write Infinity as null."""
        import msgspec

        row = msgspec.defstruct("Row", [f"f{place}" for place in range(len(columns))], gc=False)
        with self._database.new_file() as tidy:
            try:
                tidy.write(msgspec.json.Encoder().encode_lines(map(row, *columns.values())))
            except (ValueError, RecursionError) as error:
                raise unreadable(self.name, error) from None
        self._local, self._tidy = tidy.name, True

    def _write_tidy_copy(self, rows: Iterable[Iterable[Cell]]) -> None:
        with self._database.new_text_file() as tidy:
            for values in rows:
                print(json.dumps({f"f{place}": value for place, value in enumerate(values)}), file=tidy)
        self._local, self._tidy = tidy.name, True

    def _values(self) -> Iterator[Iterable[Cell]]:
        """The values of each row, in the order of the columns."""
        for line, row in self.parsed_rows():
            if not (self._bare or isinstance(row, dict)):
                raise InputError(f"{self.name}, line {line} holds {quoted(row)}, not an object with columns.")
            yield [row] if self._bare else map(row.get, self.columns)

    def parsed_rows(self) -> Iterator[tuple[int, Cell]]:
        """Each row with the line that it starts in."""
        decode = json.JSONDecoder(object_pairs_hook=json_object).raw_decode
        with open_text(self._original) as stream:
            text, line, open_array = stream.read(_PIECE), 1, self._array
            require_text(text, self.name, line)
            at, counted_to, ended = text.index("[") + 1 if self._array else 0, 0, False
            while True:
                at = gap.end() if (gap := _GAP.match(text, at)) else at
                line, counted_to = line + text.count("\n", counted_to, at), at
                if open_array and text.startswith("]", at):
                    at, open_array = at + 1, False
                    continue
                if ended and at == len(text):
                    break
                try:
                    value, end = decode(text, at)
                    complete = ended or end < len(text) - 30  # A number may go on in the next piece.
                except json.JSONDecodeError as error:
                    complete = False
                    if ended or ("\n" in text[error.pos :] and not error.msg.startswith("Unterminated")):
                        raise self._fault(
                            line, f"{error.msg}, near {quoted(text[error.pos :], 30)}"
                        ) from None
                except (ValueError, RecursionError) as error:
                    deep = isinstance(error, RecursionError)
                    raise self._fault(line, "it is nested too deeply" if deep else error) from None
                if complete:
                    if self._array and not open_array:
                        raise self._fault(
                            line, "more follows the array; name a file with a row a line .jsonl"
                        )
                    yield line, value
                    at = end
                elif len(text) - at > 8 * MAX_LINE:
                    raise too_long(self.name, line)
                else:
                    more = stream.read(max(_PIECE, 3 * (len(text) - at)))
                    text, at, counted_to, ended = text[at:] + more, 0, 0, not more
                    require_text(text, self.name, line)
        if open_array:
            raise self._fault(line, "the array is never closed")

    def _fault(self, line: int, reason: object) -> InputError:
        return InputError(f"{self.name}, line {line} is not valid JSON: {reason}.\nFix or remove that row.")
