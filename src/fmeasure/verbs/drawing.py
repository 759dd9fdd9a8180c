"""The two passes of `sample` over a table: one counts its cells, and one fetches the drawn rows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.labels import encode
from fmeasure.audits.census import Census, rows_at
from fmeasure.audits.outputs import Cell, decided, decisions_of
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Ints
from fmeasure.inputs.rows import Rows, Source
from fmeasure.inputs.sheet import NO_CLASS
from fmeasure.measures.measure import Measure
from fmeasure.tables.pieces import Partitions, Place, blocks
from fmeasure.verbs.job import Job

Cells = dict[str, list[object]]


class Count(NamedTuple):
    """The cells of a piece, and the columns that they were read from."""

    census: Census
    source: Source


class Drawn(NamedTuple):
    """Drawn rows in the table's order: their numbers, strata, outputs and the user's own columns."""

    rows: Ints
    stratum: Ints
    outputs: dict[tuple[str, int], list[object]]
    theirs: Cells

    @staticmethod
    def joined(parts: "Sequence[Drawn]") -> "Drawn":
        outputs = {key: [cell for part in parts for cell in part.outputs[key]] for key in parts[0].outputs}
        theirs = {name: [cell for part in parts for cell in part.theirs[name]] for name in parts[0].theirs}
        rows, stratum = (np.concatenate([part[field] for part in parts]) for field in (0, 1))
        return Drawn(rows, stratum, outputs, theirs)


@dataclass(frozen=True, eq=False)
class Order:
    """For each piece: the size of its strata when it was counted, and the places to draw."""

    stratum_of: Mapping[Cell, int]
    pieces: Mapping[Place, Sequence[Ints]]
    only_scores: bool

    def take(self, place: Place, census: Census, cell: Ints) -> tuple[Ints, Ints]:
        """The drawn rows of a piece, and their strata."""
        sizes, wanted = self.pieces.get(place, (np.zeros(0, np.int64),) * 2)
        known = set(census.cells) <= self.stratum_of.keys() and place in self.pieces
        if not (known and np.array_equal(sizes, census.sizes(self.stratum_of, len(sizes)))):
            raise _changed()
        stratum = np.array([self.stratum_of[own] for own in census.cells], np.int32)[cell]
        rows = rows_at(stratum, wanted)
        return rows, stratum[rows]

    def outputs(self, models: Sequence[Evidence], rows: Ints) -> dict[tuple[str, int], list[object]]:
        """What each model says of some rows, by keyword and model."""
        found: dict[tuple[str, int], list[object]] = {}
        for number, model in enumerate(models):
            if not self.only_scores:
                named = decisions_of(model).take(rows).tolist()
                found["y_pred", number] = [_cell(own, model) for own in named]
            if model.scored is not None and model.scored.width == 1 and model.traits.exclusive:
                # As text, a float32 is the shortest number that lies on the same side of any threshold.
                found["y_score", number] = [float(str(score)) for score in model.scored.scores[rows, 0]]
        return found


def _cell(decision: Container, model: Evidence) -> object:
    if model.traits.exclusive:
        return decision[0] if decision else NO_CLASS
    return json.dumps(list(decision), ensure_ascii=False, default=str)


def _changed() -> InputError:
    return InputError(
        "The table's partitions held other rows when they were read a second time.\n"
        "Persist the table, or write it to files, and draw from that."
    )


def _decided(job: Job, rows: Rows) -> list[Evidence]:
    models = decided(job.task, rows, job.settings)
    scored = models[0].outcomes and models[0].scored
    pair = scored and scored.width == 2 and models[0].traits.exclusive and scored.within_unit
    if scored and pair and not job.settings.logits and np.abs(scored.scores.sum(axis=1) - 1).max() > 0.02:
        raise InputError(
            "The two score columns do not add up to 1, so they are not those of two classes.\nFor two "
            f"models, pass a mapping from their names, or {option('baseline')} on the command line."
        )
    return models


class InMemory:
    """Arrays, frames and files. Only the outputs are held, and they are decided a block at a time."""

    def __init__(self, job: Job, aim: Measure | None) -> None:
        self.job, self.focus, rows = job, aim and aim.label, job.rows()
        self.rows = replace(
            rows, truth=(*rows.predictions, *rows.scores)[0], units=replace(rows.units, row=None)
        )
        self.counted: list[tuple[Census, Ints]] = []

    def count(self) -> dict[Place, Count]:
        counts = {}
        for start, block in blocks(self.rows):
            if len(block.units):
                self.counted.append(Census.of(_decided(self.job, block), self.focus))
                counts[0, start] = Count(self.counted[-1][0], block.source)
        return counts

    def draw(self, order: Order) -> Drawn:
        parts = []
        for (start, block), found in zip(blocks(self.rows), self.counted, strict=True):
            rows, stratum = order.take((0, start), *found)
            parts.append(Drawn(start + rows, stratum, order.outputs(_decided(self.job, block), rows), {}))
        drawn, table = Drawn.joined(parts), self.rows
        if self.job.request.data is not None:
            return drawn._replace(theirs=table.other_cells(drawn.rows))
        theirs: Cells = {"row": drawn.rows.tolist()}
        ids = None if table.ids is None else encode(table.ids)
        for name, key in (("id", ids), ("stratum", table.units.stratum)):
            theirs |= {} if key is None else {name: list(key.take(drawn.rows).tolist())}
        return drawn._replace(theirs=theirs)


class InEngine:
    """Dask and Spark. The workers count their cells, and in a second pass send back only the drawn rows."""

    def __init__(self, job: Job, aim: Measure | None) -> None:
        self.job = bare = replace(job, request=replace(job.request, data=None))
        self.focus = aim and aim.label
        self.partitions = Partitions(
            job.request.data, lambda table: replace(bare, request=replace(bare.request, data=table)).rows()
        )

    def count(self) -> dict[Place, Count]:
        job, focus = self.job, self.focus
        return self.partitions.map(
            lambda _, rows: Count(Census.of(_decided(job, rows), focus)[0], rows.source)
        )

    def draw(self, order: Order) -> Drawn:
        job, focus = self.job, self.focus

        def of_piece(place: Place, piece: Rows) -> Drawn:
            models = _decided(job, piece)
            rows, stratum = order.take(place, *Census.of(models, focus))
            return Drawn(rows, stratum, order.outputs(models, rows), piece.other_cells(rows))

        found = self.partitions.map(of_piece)
        if found.keys() != order.pieces.keys():
            raise _changed()
        starts = np.cumsum([0, *(sizes.sum() for sizes, _ in order.pieces.values())])
        return Drawn.joined(
            [own._replace(rows=own.rows + at) for own, at in zip(found.values(), starts, strict=False)]
        )
