"""Names such as response.choices.0.text, which lead from a column into its cells."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from fmeasure.arrays.containers import is_row
from fmeasure.core.errors import InputError, counted, listed, quoted, suggestion
from fmeasure.inputs.cell_syntax import Cell, is_structured, parse_cell
from fmeasure.inputs.names import Header
from fmeasure.inputs.rows import Request


@dataclass(frozen=True)
class NestedPath:
    """A column's place, and the keys and positions that lead from each of its cells to a value.

    A position counts from 0, or from -1 for the last item. A row in which the path ends early has no value.

    >>> NestedPath("out.choices.0", 0, ("choices", "0")).follow('{"choices": ["yes", "no"]}')
    'yes'
    """

    name: str
    column: int
    steps: tuple[str, ...]

    def follow(self, cell: Cell) -> Cell:
        """The value that the path leads to in a cell, or None."""
        return reduce(_step, self.steps, parsed(cell))

    def dead_end(self, table: str, cell: Cell) -> InputError:
        """The error for a path that no row has. `cell` is an example from its column."""
        value, left = parsed(cell), list(self.steps)
        while left and (inner := _step(value, left[0])) is not None:
            value, left = inner, left[1:]
        reached = quoted(self.name.rsplit(".", len(left))[0], 200)
        if isinstance(value, Mapping):
            holds = f"has the keys {listed(value, most=20)}.{suggestion(''.join(left[:1]), value)}"
        elif isinstance(value, list | tuple):
            holds = f"is a list of {counted(len(value), 'item')}, numbered from 0."
        else:
            holds = f"is {quoted(value)}, which has no parts."
        return InputError(f"No row of {table} has a value at {quoted(self.name, 200)}.\n{reached} {holds}")


def given_names(request: Request) -> list[str]:
    """All the names that a request gives for the columns of its `data`."""
    entries = (request.y_true, *request.y_pred, *request.y_score, request.by, *request.per_row.values())
    entries += (request.ids,) * request.names_ids
    names = (name for entry in entries for name in (entry if isinstance(entry, list | tuple) else [entry]))
    return [str(name) for name in names if isinstance(name, str | int)]


def nested_paths(header: Header, names: Iterable[str]) -> Sequence[NestedPath]:
    """Those of some names that are no column, but start with one and a dot. The longest column is meant."""
    paths = []
    for name in dict.fromkeys(names):
        parts = name.split(".")
        if len(parts) == 1 or "*" in name or header.find(name) is not None:
            continue
        for cut in range(len(parts) - 1, 0, -1):
            if (column := header.find(".".join(parts[:cut]))) is not None:
                paths.append(NestedPath(name, column, tuple(parts[cut:])))
                break
    return paths


def position(step: str) -> int | None:
    """The position in a list that a step stands for, if it is a whole number."""
    digits = step.removeprefix("-")
    return int(step) if digits.isascii() and digits.isdigit() and len(digits) < 10 else None


def parsed(cell: Cell) -> Cell:
    """A cell whose list or mapping may be written as text. Text that is cut off has no value at any path."""
    if not (isinstance(cell, str) and is_structured(cell.strip())):
        return cell
    try:
        return parse_cell(cell.strip())
    except InputError:
        return cell


def _step(value: Cell, step: str) -> Cell:
    if isinstance(value, str):  # A model's answer is often JSON within a string.
        value = parsed(value)
    if type(value) is dict and step in value:
        return value[step]
    place = position(step)
    if isinstance(value, Mapping):
        return value.get(step, None if place is None else value.get(place))
    if not is_row(value) or isinstance(value, set | frozenset):
        return None
    if place is None:  # Arrow gives a map as a list of pairs.
        return next((pair[1] for pair in value if isinstance(pair, tuple) and pair[0] == step), None)
    return value[place] if -len(value) <= place < len(value) else None
