"""The answer of `errors`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fmeasure.arrays.labels import encode
from fmeasure.core.coded import Coded
from fmeasure.core.errors import counted
from fmeasure.core.evidence import Evidence
from fmeasure.core.tally import Outcome, Tally
from fmeasure.core.types import Floats
from fmeasure.inputs.rows import Rows
from fmeasure.render.blocks import Block, Paragraph, Table
from fmeasure.results.provenance import Provenance
from fmeasure.results.report_layout import title
from fmeasure.results.result import Result, json_value

FORMAT = 1
_CHANGES = {None: "", "broken": " that the new model broke", "fixed": " that the new model fixed"}
_OUTCOMES = [outcome.name.lower().replace("_", " ") for outcome in Outcome]
_SHOWN, _CELL_WIDTH = 50, 60


@dataclass(frozen=True, eq=False, repr=False)
class Mistakes(Result):
    """A record for each mistake: its row from 0, its classes, its score and the user's other columns.

    `mistakes["row"]` is one column as a list, and iterating gives the records. `total` counts them before
    any limit. `change` is "broken" or "fixed" where they are those that a baseline does not share.
    """

    provenance: Provenance
    evidence: Evidence
    rows: Rows
    cells: Tally
    scores: Floats | None
    total: int
    change: str | None
    limit: int | None
    repeated: bool
    """Whether rows came with counts."""

    def __len__(self) -> int:
        return len(self.cells.kind)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.records())

    def __getitem__(self, name: str) -> list[Any]:
        return self.columns[name]

    @property
    def notes(self) -> list[str]:
        """What happened to the input, such as rows that were dropped."""
        return self.provenance.notes(self.evidence)

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        return self._columns(len(self))

    def _columns(self, most: int) -> dict[str, list[Any]]:
        cells, traits = self.cells.cells(slice(most)), self.evidence.traits
        rows, classes = cells.units.positions[cells.kind], (*cells.classes, None)
        columns: dict[str, list[Any]] = {"row": rows.tolist()}
        if self.rows.ids is not None:
            columns["id"] = encode(self.rows.ids).take(rows).tolist()
        if self.evidence.rankings is None:
            columns |= {side: Coded(getattr(cells, side), classes).tolist() for side in ("true", "pred")}
        if self.evidence.strays and traits.exclusive:
            answers = self.rows.predictions[0 if self.change == "fixed" else -1]
            columns["answer"] = encode(answers).take(rows).tolist()
        if not traits.exclusive:
            columns["outcome"] = Coded(cells.outcome, _OUTCOMES).tolist()
        if self.repeated:
            columns["count"] = cells.units.n[cells.kind].tolist()
        if self.scores is not None:
            columns["score"] = self.scores[:most].tolist()
        columns |= {name: values.tolist() for name, values in cells.detail.items()}
        if cells.units.group is not None and len(self.provenance.source.by) == 1:
            columns.setdefault(self.provenance.source.by[0], cells.units.group.take(cells.kind).tolist())
        for name, values in self.rows.context(rows).items():
            taken = name in columns and name not in self.provenance.source.by and columns[name] != values
            columns[f"{name} (input)" if taken else name] = values
        return columns

    def records(self) -> list[dict[str, Any]]:
        return [
            dict(zip(self.columns, values, strict=True))
            for values in zip(*self.columns.values(), strict=True)
        ]

    def table(self) -> dict[str, list[Any]]:
        return self.columns

    def to_dict(self) -> dict[str, Any]:
        records = json_value(self.records())
        heading = self.provenance.heading(self.evidence)
        return {"format": FORMAT, **heading, "total": self.total, "errors": records, "notes": self.notes}

    def blocks(self) -> list[Block]:
        shown = min(len(self), self.limit or _SHOWN)
        hits = bool(self.cells.hits.any())
        text = f"{counted(self.total, 'item' if hits else 'mistake')}" + _CHANGES[self.change]
        text += ", the most confident first" * (self.scores is not None and self.total > 1)
        text += f"; these are the first {shown:,}" * (shown < self.total)
        blocks: list[Block] = [title(self.provenance.heading(self.evidence)), Paragraph(text + ".", "answer")]
        if shown:
            columns = self._columns(shown)
            rows = [list(map(_cell, values)) for values in zip(*columns.values(), strict=True)]
            blocks.append(Table(list(columns), rows, names=len(columns)))
        return [*blocks, *(Paragraph(note, "note") for note in self.notes)]


def _cell(value: Any) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 3] + "..."
