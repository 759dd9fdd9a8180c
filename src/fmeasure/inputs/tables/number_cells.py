"""SQL that turns cells into numbers, and into NULL where they are none."""

from dataclasses import dataclass

from fmeasure.core.errors import InputError
from fmeasure.inputs.tables.cells import parse_cell
from fmeasure.inputs.tables.database import literal


@dataclass(frozen=True)
class Numbers:
    """The numbers in one column: one expression, or several if each cell is a list or a mapping of scores."""

    expressions: tuple[str, ...]
    expected: str = "a number"
    headers: tuple[str, ...] | None = None


def numbers(cell: str, sql_type: str, decimal_comma: bool, *, booleans: bool = False) -> Numbers:
    """1,234 and 1.234 count as fractions only where the file shows no sign that they may be thousands."""
    if sql_type != "VARCHAR":
        return Numbers((cell if sql_type == "FLOAT" else f"try_cast({cell} AS DOUBLE)",))

    def unless_thousands(mark: str, number: str) -> str:
        pattern = rf"'\s*[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*'"
        return f"CASE WHEN NOT regexp_full_match({cell}, {pattern}) THEN {number} END"

    point = f"try_cast({cell} AS DOUBLE)"
    comma = f"try_cast(translate({cell}, ',\u2212\xa0', '.- ') AS DOUBLE)"
    if decimal_comma:
        readings = [f"CASE WHEN contains({cell}, '.') THEN {unless_thousands('.', point)} ELSE {comma} END"]
    else:
        readings = [point, unless_thousands(",", comma)]
    if booleans:
        readings.append(f"CASE lower(trim({cell})) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END")
    return Numbers((f"coalesce({', '.join(readings)})",))


def listed_numbers(cell: str, first: object) -> Numbers | None:
    """A score for each class within each cell, if the first cell is of that shape."""
    try:
        value = (
            parse_cell(first) if isinstance(first, str) and first.lstrip().startswith(("[", "{")) else None
        )
    except InputError:
        return None
    if not value:
        return None
    if isinstance(value, dict):
        text = f"CASE WHEN json_valid({cell}) THEN {cell} ELSE replace({cell}, '''', '\"') END"
        mapping = f"({text})::JSON::MAP(VARCHAR, DOUBLE)"
        found = f"try(CASE WHEN cardinality({mapping}) = {len(value)} THEN {mapping} END)"
        keys = tuple(map(str, value))
        expressions = tuple(f"({found})[{literal(key)}]" for key in keys)
        return Numbers(expressions, "a mapping from the first row's classes to numbers", keys)
    # NumPy prints no commas.
    commas = rf"regexp_replace({cell}, '([\d.])\s+([\d-])', '\1,\2', 'g')"
    text = f"CASE WHEN contains({cell}, ',') THEN {cell} ELSE {commas} END"
    found = f"try_cast({text} AS DOUBLE[{len(value)}])"
    return Numbers(tuple(f"({found})[{n + 1}]" for n in range(len(value))), f"a list of {len(value)} numbers")
