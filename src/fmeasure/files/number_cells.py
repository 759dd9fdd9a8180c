"""SQL that turns cells into numbers, and into NULL where they are none; and fetching those numbers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fmeasure.core.errors import InputError
from fmeasure.core.types import Array
from fmeasure.files.database import Database, literal
from fmeasure.inputs.cell_syntax import parse_cell, spark_vector

_CALL = r"^\s*(?:tensor|array|np\.\w+)\((\[[^\]]*\]|[^,)]*)"


@dataclass(frozen=True)
class NumberSql:
    """An expression for a number, or for a list of `width` numbers. `expected` is what a cell should hold."""

    expression: str
    width: int | None = None
    expected: str = "a number"
    headers: tuple[str, ...] | None = None

    def as_list(self, value: str) -> str:
        """SQL for a value of the expression as a list of numbers, in which NULL stands for a bad cell."""
        if self.width is None:
            return f"[{value}]"
        return f"coalesce({value}, list_resize([]::FLOAT[], {self.width}))"

    def fetch(self, database: Database, table: str, column: str) -> Array:
        """A stored column of the expression's values, as a vector or a matrix with NaN for bad cells."""
        if self.width is None:
            return database.array(table, f"coalesce({column}, 'nan'::FLOAT)")
        numbers = database.array(table, f"coalesce(unnest({self.as_list(column)}), 'nan'::FLOAT)")
        return numbers.reshape(-1, self.width)


@dataclass(frozen=True)
class _PackedFlags(NumberSql):
    """A row of 0/1 columns as one text, with the character 31 after each cell.

    Such a text is quick to store and to join. If every cell is a bare 0 or 1, NumPy reads them all at once.
    Otherwise DuckDB splits the text again, and reads each cell x by the expression `number`.
    """

    number: str = "x"

    def as_list(self, value: str) -> str:
        cells = _if_length(f"string_split({value}, chr(31))[:-2]", self.width)
        return super().as_list(f"[{self.number} FOR x IN {cells}]")

    def fetch(self, database: Database, table: str, column: str) -> Array:
        if database.value(f"SELECT bool_and(strlen({column}) = 2 * {self.width}) FROM {table}"):
            rows = database.array(table, column)
            cells = np.frombuffer("".join(rows.tolist()).encode(), "<u2").reshape(len(rows), -1)
            zero, one = np.frombuffer(b"0\x1f1\x1f", "<u2")
            if ((flags := cells == one) | (cells == zero)).all():
                return np.asarray(flags)
        return super().fetch(database, table, column)


def numbers(cells: Mapping[str, str], decimal_mark: str, *, booleans: bool) -> NumberSql:
    """The numbers in some columns, given with their SQL types. A matrix is one list, however wide it is."""
    types = set(cells.values())
    if "VARCHAR" in types:
        values = [cell if kind == "VARCHAR" else f"{cell}::VARCHAR" for cell, kind in cells.items()]
    else:
        values = [cell if types == {"FLOAT"} else f"try_cast({cell} AS DOUBLE)" for cell in cells]
    one = values[0] if len(values) == 1 else "x"
    number = _from_text(one, decimal_mark, booleans=booleans) if "VARCHAR" in types else one
    if len(values) == 1:
        return NumberSql(number)
    if booleans and "VARCHAR" in types:
        packed = ", ".join(f"{value}, chr(31)" for value in values)
        return _PackedFlags(f"concat({packed})", len(values), number=number)
    return NumberSql(f"[{number} FOR x IN [{', '.join(values)}]]", len(values))


def _from_text(cell: str, decimal_mark: str, *, booleans: bool) -> str:
    """1,234 and 1.234 count as fractions only where the file shows no sign that they may be thousands."""

    def unless_thousands(mark: str, number: str) -> str:
        pattern = rf"'\s*[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*'"
        return f"CASE WHEN NOT regexp_full_match({cell}, {pattern}) THEN {number} END"

    point = f"try_cast({cell} AS DOUBLE)"
    comma = f"try_cast(translate({cell}, ',\u2212\xa0', '.- ') AS DOUBLE)"
    comma = comma if decimal_mark == "," else unless_thousands(",", comma)
    if decimal_mark == ".":
        readings = [point, comma]
    else:
        readings = [f"CASE WHEN contains({cell}, '.') THEN {unless_thousands('.', point)} ELSE {comma} END"]
    if booleans:
        readings.insert(0, f"CASE {cell} WHEN '0' THEN 0 WHEN '1' THEN 1 END")  # Faster than a cast.
        readings.append(f"CASE lower(trim({cell})) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END")
    return f"coalesce({', '.join(readings)})"


def listed_numbers(cell: str, first: object) -> NumberSql | None:
    """A score for each class within each cell, if the first cell is of that shape."""
    if isinstance(first, str) and re.match(_CALL, first):  # Such as tensor([0.2, 0.8], device='cuda:0').
        inner = f"regexp_extract({cell}, {literal(_CALL)}, 1)"
        within = re.split(_CALL, first)[1]
        return listed_numbers(inner, within) or NumberSql(f"try_cast({inner} AS DOUBLE)")
    structured = isinstance(first, str) and first.lstrip().startswith(("[", "{"))
    try:
        value = parse_cell(str(first)) if structured else None
    except InputError:
        return None
    if not value:
        return None
    if isinstance(value, dict) and (dense := spark_vector(value)):
        return NumberSql(_vector_sql(cell, len(dense)), len(dense), f"a vector of {len(dense)} numbers")
    if isinstance(value, dict):
        text = f"CASE WHEN json_valid({cell}) THEN {cell} ELSE replace({cell}, '''', '\"') END"
        keys = tuple(map(str, value))
        chosen = f"[m[key] FOR key IN [{', '.join(map(literal, keys))}]]"
        mapping = f"try(({text})::JSON::MAP(VARCHAR, DOUBLE))"
        found = f"[{chosen} FOR m IN [{mapping}] IF cardinality(m) = {len(keys)}][1]"
        return NumberSql(found, len(keys), "a mapping from the first row's classes to numbers", keys)
    # NumPy prints no commas.
    commas = rf"regexp_replace({cell}, '([\d.])\s+([\d-])', '\1,\2', 'g')"
    text = f"CASE WHEN contains({cell}, ',') THEN {cell} ELSE {commas} END"
    found = _if_length(f"try_cast({text} AS DOUBLE[])", len(value))
    return NumberSql(found, len(value), f"a list of {len(value)} numbers")


def _vector_sql(cell: str, width: int) -> str:
    """SQL for `spark_vector` of a cell of JSON, or NULL if its length is not `width`."""
    shape = literal('{"size": "INTEGER", "indices": ["INTEGER"], "values": ["DOUBLE"]}')
    sparse = f'[coalesce(v."values"[list_position(v.indices, i)], 0) FOR i IN range({width})]'
    dense = f'CASE WHEN v.indices IS NULL THEN v."values" ELSE {sparse} END'
    vector = f"try(from_json({cell}, {shape}))"
    return _if_length(f"[{dense} FOR v IN [{vector}] IF coalesce(v.size, len(v.values)) = {width}][1]", width)


def _if_length(items: str, length: int | None) -> str:
    """SQL for a list, or for NULL if it has another length."""
    return f"[l FOR l IN [{items}] IF len(l) = {length}][1]"
