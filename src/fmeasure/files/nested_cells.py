"""Columns that stand within the cells of a file's other columns."""

import json
from collections.abc import Callable, Sequence
from copy import copy
from itertools import groupby

from fmeasure.files.database import Database, literal
from fmeasure.files.shard import Shard, Widened, aliased
from fmeasure.inputs.nested_paths import NestedPath, position


class NestedCells(Widened):
    """A shard with one more column for each of some paths."""

    def __init__(self, database: Database, shard: Shard, paths: Sequence[NestedPath]) -> None:
        super().__init__(shard, (path.name for path in paths))
        self._paths = dict(enumerate(paths, self._width))
        self._functions = {place: database.function(_in_python(path)) for place, path in self._paths.items()}

    def _sources(self, columns: Sequence[int]) -> list[int]:
        return [self._paths[place].column if place in self._paths else place for place in columns]

    def select(self, columns: Sequence[int]) -> str:
        sources = self._sources(columns)
        own = list(dict.fromkeys(sources))
        cells = [self._cell(p, f"part.c{own.index(s)}") for p, s in zip(columns, sources, strict=True)]
        return f"SELECT {aliased(cells)} FROM ({self._shard.select(own)}) AS part"

    def _cell(self, place: int, source: str) -> str:
        """DuckDB follows a path through plain JSON. Where it finds nothing, Python has a look.

        That covers cells as Python prints them, JSON within a string, and a bare NaN.
        """
        if place not in self._paths:
            return source
        text = f"{source}::VARCHAR"
        found = text
        for from_end, run in groupby(self._paths[place].steps, lambda step: (position(step) or 0) < 0):
            if from_end:
                path = "$" + "".join(f"[#{step}]" for step in run)
            else:
                path = "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in run)
            found = f"json_extract_string({found}, {literal(path)})"
        quick = f"[value FOR value IN [try({found})] IF value NOT IN ('NaN', 'nan')][1]"
        return f"coalesce({quick}, {self._functions[place]}({text}))"

    def typed(self) -> Shard:
        twin = copy(self)
        twin._shard = self._shard.typed()
        twin.json_columns = {place for place in range(self._width) if place in twin._shard.json_columns}
        return twin

    def require_sound(self, columns: Sequence[int]) -> None:
        self._shard.require_sound(self._sources(columns))


def _in_python(path: NestedPath) -> Callable[[str | None], str | None]:
    def follow(cell: str | None) -> str | None:
        value = path.follow(cell)
        return value if isinstance(value, str | None) else json.dumps(value)

    return follow
