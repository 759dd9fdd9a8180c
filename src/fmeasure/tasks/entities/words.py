"""The words of sentences whose tags came from a table."""

from contextlib import suppress
from typing import Any

from fmeasure.arrays.containers import is_row
from fmeasure.core.errors import InputError
from fmeasure.core.types import Ints
from fmeasure.inputs.cell_syntax import is_structured, parse_cell
from fmeasure.inputs.names import loose
from fmeasure.inputs.rows import Rows


def read_words(rows: Rows, chosen: Ints) -> list[list[str]] | None:
    """The words of some rows, if the table has a column "tokens" or "words"."""
    context = rows.context(chosen)
    name = next((name for name in context if loose(name) in ("tokens", "words")), None)
    return None if name is None else list(map(_words, context[name]))


def _words(cell: Any) -> list[str]:
    if isinstance(cell, str):
        with suppress(InputError):
            cell = parse_cell(cell) if is_structured(cell) else cell
    return cell.split() if isinstance(cell, str) else list(map(str, cell)) if is_row(cell) else []
