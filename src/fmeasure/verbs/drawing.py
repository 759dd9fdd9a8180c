"""The two passes of `sample` over a table: one counts its cells, and one fetches the drawn rows."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import all_headers
from fmeasure.arrays.labels import encode
from fmeasure.audits.census import Census, drawn_places
from fmeasure.audits.outputs import Cells, decided, decisions_of
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, NoRows, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Ints, Label
from fmeasure.inputs.per_row import taken
from fmeasure.inputs.rows import Rows, Source
from fmeasure.inputs.sheet import NO_CLASS
from fmeasure.kernels.grouping import in_runs
from fmeasure.tables.gather import engine_of
from fmeasure.tables.partitions import Distributed, Place
from fmeasure.verbs.job import Job

T = TypeVar("T")

PIECE_ROWS = 1 << 18

Columns = dict[str, list[object]]
Outputs = dict[tuple[str, int], list[object]]
"""What models say of some rows, by keyword and by the number of the model."""


class Drawn(NamedTuple):
    """Drawn rows in the table's order: their numbers, strata, outputs and the user's own columns."""

    rows: Ints
    stratum: Ints
    outputs: Outputs
    theirs: Columns


class Strata(NamedTuple):
    """The `stratum` of each of the cells of a whole table."""

    cells: Cells
    stratum: Ints

    def of_cells(self, piece: Census) -> Ints:
        """The stratum of each cell of a piece."""
        if (place := piece.places_in(self.cells)) is None:
            raise _changed()
        return self.stratum[place]

    def sizes(self, piece: Census) -> Ints:
        """How many of a piece's rows lie in each stratum."""
        return np.bincount(self.of_cells(piece), piece.rows, self.stratum.max() + 1).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Pieces:
    """A table that is decided a piece at a time: in blocks in memory, or by the workers of Dask and Spark.

    Attributes:
        job: The job. That which is sent to workers lacks the table.
        table: The rows, of which only the outputs are held; or the table of Dask or Spark.
        focus: The class whose score the bands follow.
    """

    job: Job
    table: Rows | Container
    focus: Label

    @staticmethod
    def of(job: Job, focus: Label) -> "Pieces":
        if isinstance(engine_of(job.request.data), Distributed):
            return Pieces(job.with_data(None), job.request.data, focus)
        rows = job.rows()
        rows = replace(rows, truth=(*rows.predictions, *rows.scores)[0], units=replace(rows.units, row=None))
        return Pieces(job, rows, focus)

    def map(self, work: Callable[[Place, Rows], T]) -> dict[Place, T]:
        """Run a function on every piece that has rows."""
        if isinstance(engine := engine_of(self.table), Distributed):
            job = self.job  # The workers must not be sent the table itself.
            return engine.mapped(self.table, lambda place, chunk: work(place, job.rows_of(chunk)))
        return {(0, start): work((0, start), rows) for start, rows in _blocks(self.table) if len(rows.units)}

    def count(self) -> tuple[dict[Place, Census], Source]:
        """The cells of each piece, and the columns that they were read from."""
        job, focus = self.job, self.focus
        found = self.map(lambda _, rows: (Census.of(_decided(job, rows), focus)[0], rows.source))
        if not found:
            raise NoRows.of("the table")
        return {place: census for place, (census, _) in found.items()}, next(iter(found.values()))[1]

    def draw(
        self,
        counted: Mapping[Place, Census],
        strata: Strata,
        drawn: Ints,
        rng: np.random.Generator,
        *,
        only_scores: bool,
    ) -> Drawn:
        """Fetch so many rows from each stratum. Only those rows come back from the workers."""
        job, focus, on_workers = self.job, self.focus, not isinstance(self.table, Rows)
        sizes = np.array([strata.sizes(census) for census in counted.values()])
        starts = sizes.sum(axis=1).cumsum() - sizes.sum(axis=1)
        wanted = drawn_places(sizes, drawn, rng)
        plans = {place: (sizes[i], starts[i], wanted[i]) for i, place in enumerate(counted)}

        def of_piece(place: Place, piece: Rows) -> Drawn:
            models = _decided(job, piece)
            census, cell = Census.of(models, focus)
            if place not in plans or not np.array_equal(plans[place][0], strata.sizes(census)):
                raise _changed()
            (_, start, places), stratum = plans[place], strata.of_cells(census)[cell]
            rows = np.sort(in_runs(stratum, len(drawn))[places])
            theirs = piece.other_cells(rows) if on_workers else {}
            return Drawn(start + rows, stratum[rows], _outputs(models, rows, only_scores=only_scores), theirs)

        if (parts := self.map(of_piece)).keys() != plans.keys():
            raise _changed()
        rows, stratum, outputs, theirs = zip(*parts.values(), strict=True)
        found = Drawn(np.concatenate(rows), np.concatenate(stratum), _stacked(outputs), _stacked(theirs))
        if not isinstance(self.table, Rows):
            return found
        return found._replace(theirs=_own_columns(self.table, found.rows, of_arrays=job.request.data is None))


def _stacked(parts: Sequence[Mapping[T, list[object]]]) -> dict[T, list[object]]:
    return {key: [cell for part in parts for cell in part[key]] for key in parts[0]}


def _outputs(models: Sequence[Evidence], rows: Ints, *, only_scores: bool) -> Outputs:
    found: Outputs = {}
    for number, model in enumerate(models):
        if not only_scores:
            found["y_pred", number] = [_cell(own, model) for own in decisions_of(model).take(rows).tolist()]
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
    if scored and not (models[0].traits.exclusive or all_headers(rows.scores[0])):
        labels, positions = job.settings.labels or (), tuple(range(scored.width))
        if labels != positions and set(labels) == set(positions):
            raise InputError(
                f"The score columns may stand by position, or in the order of {option('labels')}.\n"
                f"Name each column after its label, as in p_{labels[0]}."
            )
    return models


def _own_columns(table: Rows, rows: Ints, *, of_arrays: bool) -> Columns:
    """The user's cells in some rows. Arrays have only the rows' numbers, and any ids and strata."""
    if not of_arrays:
        return table.other_cells(rows)
    keys = {"id": None if table.ids is None else encode(table.ids), "stratum": table.units.stratum}
    given = {name: list(key.take(rows).tolist()) for name, key in keys.items() if key is not None}
    return {"row": rows.tolist(), **given}


def _blocks(rows: Rows) -> Iterator[tuple[int, Rows]]:
    """Cut rows into blocks, each with its first row's number. Containers of other libraries stay whole."""
    size, sides = len(rows.units), (rows.predictions, rows.scores)
    if size <= PIECE_ROWS or not all(type(own.data) in (np.ndarray, Coded) for side in sides for own in side):
        yield 0, rows
        return
    for start in range(0, size, PIECE_ROWS):
        block = np.arange(start, min(start + PIECE_ROWS, size))
        predictions, scores = (tuple(taken(column, block) for column in side) for side in sides)
        yield start, replace(rows, predictions=predictions, scores=scores, units=rows.units.take(block))
