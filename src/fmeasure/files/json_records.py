"""JSON Lines, a JSON array of rows, or a JSON object with a list for each column."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import islice

from fmeasure.core.errors import InputError, NoRows, quoted
from fmeasure.files.database import Database, file_literal, identifier, literal
from fmeasure.files.shard import Shard, aliased, sampled_lines
from fmeasure.files.unpacking import MAX_LINE, open_text, require_text, too_long
from fmeasure.inputs.cell_syntax import Cell
from fmeasure.inputs.names import is_usual

KEY_SAMPLE = 1000
"""The columns are the keys of this many first rows."""

_PIECE = 1 << 16
_GAP = re.compile(r"[\s,\ufeff]*")


class JsonRecords(Shard):
    """Every value is text, as in a CSV file. Rows that are not objects form one column, named 1."""

    def __init__(
        self, database: Database, local: str, name: str, *, one_a_line: bool, single_labels: bool
    ) -> None:
        self.name, self._database, self._original = name, database, local
        self._local, self._tidy, self.text_bytes = local, False, os.path.getsize(local)
        with open_text(local) as text:
            start = text.read(_PIECE).lstrip()
        self._array = start.startswith("[") and not (one_a_line and not start[1:].lstrip().startswith("{"))
        head = [value for _, value in islice(self.parsed_rows(), KEY_SAMPLE)]
        if not head:
            raise NoRows.of(name)
        self._bare = not isinstance(head[0], dict)
        self._whole: list[dict[str, Cell]] = []
        if len(head) == 1 and not (self._array or self._bare):
            self._whole = [] if one_a_line else _unpack(head[0])
            if single_labels and not self._whole:
                self._whole = _unpack(_longest_lists(head[0]))
        if self._whole:
            head = self._whole[:KEY_SAMPLE]
        keys = ["1"] if self._bare else [key for row in head if isinstance(row, dict) for key in row]
        self.columns = tuple(dict.fromkeys(keys))
        self._wary = False
        # DuckDB would take the keys Label and label for one.
        if self._bare or self._whole or len(set(map(str.lower, self.columns))) < len(self.columns):
            self._write_tidy_copy()

    def select(self, columns: Sequence[int]) -> str:
        return self._read(self._local, columns)

    def sample(self, columns: Sequence[int], share: float, row_bytes: float) -> str:
        if self._array and not self._tidy:
            return super().sample(columns, share, row_bytes)
        return self._read(sampled_lines(self._database, self._local, share, row_bytes), columns)

    def _read(self, path: str, columns: Sequence[int]) -> str:
        names = [self.columns[place] for place in columns]
        if self._tidy:
            names = [f"f{place}" for place in columns]
        kind = "JSON" if self.json_columns or self._wary else "VARCHAR"
        types = ", ".join(f"{literal(name)}: '{kind}'" for name in dict.fromkeys(names))
        layout = "array" if self._array and not self._tidy else "newline_delimited"
        options = f"format = '{layout}', records = true, hive_partitioning = false, compression = 'none'"
        if self._tidy:
            options += f", maximum_object_size = {2 * MAX_LINE}"
        scan = f"read_json({file_literal(path)}, {options}, columns = {{{types}}})"
        return f"SELECT {aliased([self._cell(identifier(name)) for name in names])} FROM {scan}"

    def _cell(self, column: str) -> str:
        """Python writes a missing value as a bare NaN, which DuckDB reads as the text "NaN".

        Telling the two apart slows the scan, so that waits until one of them has been met.
        """
        if self.json_columns:
            return column
        if self._wary:
            return f"CASE WHEN {column}::VARCHAR NOT IN ('NaN', 'nan') THEN {column} ->> '$' END"
        return f"CASE WHEN {column} IN ('NaN', 'nan') THEN error('NaN needs a closer look') ELSE {column} END"

    def typed(self) -> Shard:
        twin = copy(self)
        twin.json_columns = range(len(self.columns))
        return twin

    def place(self, row: int) -> str:
        found = None if self._whole else next(islice(self.parsed_rows(), row, None), None)
        if found is None:
            return super().place(row)
        return f"{self.name}, line {found[0]}" + (f", item {row + 1}" if self._array else "")

    def repair(self) -> bool:
        if self._wary and self._tidy:
            return False
        if self._wary:
            self._write_tidy_copy()
        self._wary = True
        return True

    def _write_tidy_copy(self) -> None:
        path = self._database.scratch()
        with open(path, "w", encoding="utf-8") as tidy:
            for line, row in ((1, row) for row in self._whole) if self._whole else self.parsed_rows():
                if not (self._bare or isinstance(row, dict)):
                    raise InputError(
                        f"{self.name}, line {line} holds {quoted(row)}, not an object with columns."
                    )
                values = [row] if self._bare else map(row.get, self.columns)
                print(json.dumps({f"f{place}": value for place, value in enumerate(values)}), file=tidy)
        self._local, self._tidy = path, True

    def parsed_rows(self) -> Iterator[tuple[int, Cell]]:
        """Each row with the line that it starts in."""
        decode = json.JSONDecoder(object_pairs_hook=_object).raw_decode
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


def _object(pairs: list[tuple[str, Cell]]) -> dict[str, Cell]:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {quoted(max(found, key=keys.count))} stands twice")
    return found


def _longest_lists(document: dict[str, Cell]) -> dict[str, Cell]:
    """The columns of an object that also holds other things, such as a model's name or a list of classes.

    They are its longest lists. If a list with a usual name for a model's output is shorter, none is taken.
    """
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    rows = max(map(len, lists.values()), default=0)
    outputs = [value for key, value in lists.items() if is_usual(key, "y_pred") or is_usual(key, "y_score")]
    if any(len(value) < rows for value in outputs):
        return {}
    return {key: value for key, value in lists.items() if len(value) == rows}


def _unpack(document: dict[str, Cell]) -> list[dict[str, Cell]]:
    """The rows of an object of columns: lists of one length, or pandas' mappings from an index to a value."""
    columns = list(document.values())
    if all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        return [{name: document[name][key] for name in document} for key in (columns or [()])[0]]
    if all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        if len(columns) == 1 and all(isinstance(row, dict) for row in columns[0]):
            return list(columns[0])
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return []
