"""The answer of `errors`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fmeasure.arrays.labels import values_at
from fmeasure.core.coded import Coded
from fmeasure.core.errors import counted
from fmeasure.core.evidence import Evidence
from fmeasure.core.tally import Outcome, Tally
from fmeasure.core.types import Floats
from fmeasure.inputs.rows import Rows
from fmeasure.render.blocks import Block, Paragraph, Table
from fmeasure.render.long_table import as_csv, free_headers
from fmeasure.results.provenance import Provenance
from fmeasure.results.report_layout import title
from fmeasure.results.result import Result
from fmeasure.results.schema import json_value

FORMAT = 1
_CHANGES = {None: "", "broken": " that the new model broke", "fixed": " that the new model fixed"}
_OUTCOMES = [outcome.name.lower().replace("_", " ") for outcome in Outcome]
_SHOWN, _CELL_WIDTH = 50, 60
_PIECE = 200_000
"""So many mistakes are turned into CSV at a time."""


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

    def __iter__(self) -> Iterator[dict[str, object]]:
        return iter(self.records())

    def __getitem__(self, name: str) -> list[object]:
        return self.columns[name]

    @property
    def notes(self) -> list[str]:
        """What happened to the input, such as rows that were dropped."""
        return self.provenance.notes(self.evidence)

    @cached_property
    def columns(self) -> dict[str, list[object]]:
        return self._columns(slice(None))

    def _columns(self, part: slice, *, drops_copies: bool = True) -> dict[str, list[object]]:
        """Some of the mistakes: our own columns, and then the user's, but for those that only copy ours."""
        cells, traits = self.cells.cells(part), self.evidence.traits
        rows, classes = cells.units.positions[cells.kind], (*cells.classes, None)
        columns: dict[str, list[object]] = {"row": rows.tolist()}
        if self.rows.ids is not None:
            columns["id"] = values_at(self.rows.ids, rows)
        if traits.has_classes:
            columns |= {side: Coded(getattr(cells, side), classes).tolist() for side in ("true", "pred")}
        read = getattr(self.provenance.task, "normalize", None) and self.rows.predictions
        if (self.evidence.strays or read) and traits.exclusive:
            answers = self.rows.predictions[0 if self.change == "fixed" else -1]
            columns["answer"] = values_at(answers, rows)
        if not traits.exclusive:
            columns["outcome"] = Coded(cells.outcome, _OUTCOMES).tolist()
        if self.repeated:
            columns["count"] = cells.units.n[cells.kind].tolist()
        if self.scores is not None and "score" not in cells.detail:
            columns["score"] = self.scores[part].tolist()
        columns |= {name: values.tolist() for name, values in cells.detail.items()}
        theirs = self.rows.other_cells(rows)
        by = self.provenance.source.by
        if cells.units.group is not None and len(by) == 1:
            theirs = {by[0]: cells.units.group.take(cells.kind).tolist()} | theirs
        if drops_copies:
            theirs = {name: values for name, values in theirs.items() if columns.get(name) != values}
        headers = free_headers(theirs, columns, "{} (input)")
        return columns | {headers[name]: values for name, values in theirs.items()}

    def records(self) -> list[dict[str, object]]:
        return [
            dict(zip(self.columns, values, strict=True))
            for values in zip(*self.columns.values(), strict=True)
        ]

    def table(self) -> dict[str, list[object]]:
        return self.columns

    def csv_pieces(self) -> Iterator[str]:
        # A file's other columns are read again for each piece, so there are few pieces.
        size = max(_PIECE, len(self) // 16 + 1)
        for start in range(0, max(len(self), 1), size):
            # Whether a column is a copy cannot be told from one piece of several.
            columns = self._columns(slice(start, start + size), drops_copies=len(self) <= size)
            yield as_csv(columns, header=not start)

    def to_dict(self) -> dict[str, object]:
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
            columns = self._columns(slice(shown))
            rows = [list(map(_cell, values)) for values in zip(*columns.values(), strict=True)]
            blocks.append(Table(list(columns), rows, names=len(columns)))
        return [*blocks, *(Paragraph(note, "note") for note in self.notes)]


def _cell(value: object) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 3] + "..."
