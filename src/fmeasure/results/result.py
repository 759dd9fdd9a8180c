"""What every result can do: show itself as text, Markdown, HTML, JSON, CSV or a frame."""

import csv
import io
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from math import isfinite
from typing import TYPE_CHECKING, Any, Literal

from fmeasure.arrays.containers import by_column
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.settings import require_choice
from fmeasure.render.blocks import Block, as_markdown, as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Backend = Literal["pandas", "polars", "pyarrow"]


class Result(ABC):
    """A result gives its data, its long table and its layout; every format follows from those."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as in the JSON, with None for what is undefined."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """The rows of one long table."""

    @abstractmethod
    def blocks(self) -> list[Block]:
        """The paragraphs and tables that a reader sees."""

    def table(self) -> dict[str, list[Any]]:
        """The long table, by column."""
        columns: dict[str, list[Any]] = by_column(self.records())
        return columns

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False, ensure_ascii=False, default=str)

    def to_markdown(self) -> str:
        return as_markdown(self.blocks())

    def to_html(self) -> str:
        """One page that needs no network. It takes the extra `plot`."""
        from fmeasure.render.html.page import page

        return page(self)

    def to_csv(self) -> str:
        """The long table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        columns = self.table()
        out = io.StringIO()
        rows = (columns, *zip(*columns.values(), strict=True))
        csv.writer(out).writerows([_inert(cell) for cell in row] for row in rows)
        return out.getvalue()

    def to_frame(self, backend: Backend | None = None) -> Any:
        """The long table as a frame of pandas, or of Polars or Arrow if that is asked for or all there is."""
        return frame(self.table(), backend)

    def plot(self, kind: str | None = None, ax: "Axes | None" = None, **settings: Any) -> "Axes":
        """Draw one plot, by default the most telling, and return its axes. It takes the extra `plot`."""
        from fmeasure.render.plots.catalogue import plot

        return plot(self, kind, ax, settings)

    def __str__(self) -> str:
        return as_text(self.blocks())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from fmeasure.render.html.fragment import fragment

        return fragment(self.blocks())


def json_value(value: Any) -> Any:
    """A user's value in strict JSON: None if it is missing, and text if JSON has no such type."""
    if isinstance(value, Mapping):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(json_value, value))
    value = value if isinstance(value, float) and value == value else plain_label(value)
    plain = value is None or isinstance(value, str | int) or (isinstance(value, float) and isfinite(value))
    return value if plain else json_value(value) if isinstance(value, tuple) else str(value)


def frame(columns: Mapping[str, Any], backend: Backend | None) -> Any:
    """Columns as a frame of a library that the user has."""
    choices = ("pandas", "polars", "pyarrow")
    installed = next(filter(find_spec, choices), "pandas")
    name = str(backend or installed)
    require_choice("backend", name, choices)
    library = import_module(name)
    if name == "pandas":
        return library.DataFrame(columns)
    columns = {key: _of_one_type(values) for key, values in columns.items()}
    return library.DataFrame(columns, strict=False) if name == "polars" else library.table(columns)


def _of_one_type(values: Any) -> Any:
    """Polars and Arrow cannot hold text beside numbers in a column."""
    types = set(map(type, values)) - {type(None)}
    if len(types) < 2 or types == {int, float}:
        return values
    return [None if value is None else str(value) for value in values]


def _inert(cell: Any) -> Any:
    if isinstance(cell, str) and (
        cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    ):
        return "'" + cell
    return cell


def stored_json(text: str | bytes, name: str, what: str, newest: int, keys: Sequence[str]) -> dict[str, Any]:
    """Parse what an earlier run stored, and refuse any other file or a format from a later release."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not {what}: it is not JSON ({error}).") from None
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise InputError(f"{name} is not {what}: it has no format number.")
    if not 1 <= data["format"] <= newest:
        raise InputError(
            f"{name} has format {data['format']}; this release reads up to {newest}. Upgrade fmeasure."
        )
    if lacking := [key for key in keys if key not in data]:
        raise InputError(f"{name} is not {what}: it has no {quoted(lacking[0])}.")
    return data
