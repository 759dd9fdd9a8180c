"""Counting a Spark or Dask table on its workers, for the tasks and scores that a group-by cannot count.

Each worker reads its rows chunk by chunk, by the same code that reads a frame in memory, and merges what it
observes as an accumulator does. The classes are settled on the driver, once.
"""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import head, is_row, to_list
from fmeasure.core.decision_rule import LabelThresholds, Threshold
from fmeasure.core.errors import InputError, NoRows, counted, listed
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.settings import Settings
from fmeasure.core.units import Units
from fmeasure.inputs.binning import need_all_rows
from fmeasure.inputs.ids import Unpaired, first_repeat, keep_once
from fmeasure.inputs.names import Header
from fmeasure.inputs.nested_paths import given_names
from fmeasure.inputs.rows import Request, Rows, Source
from fmeasure.tables.engine_source import EngineSource
from fmeasure.tables.engines import alias
from fmeasure.tables.frame_source import Chunk
from fmeasure.tables.partitions import Distributed, UnfitWorkers, joined_chunks, with_names
from fmeasure.tables.plan import Field, Plan
from fmeasure.tables.table_source import Fetched, refuse_repeat
from fmeasure.tasks.classes.mistaken_input import unscored
from fmeasure.tasks.task import Task
from fmeasure.verbs.partial_counts import Merger, PartialCount

MAX_FETCHED_SCORES = 50_000_000
"""Up to so many scores come back from the workers, for measures such as ROC AUC. Past it, decisions do."""

_LEAD_ROWS = 1000


@runtime_checkable
class SpansRows(Protocol):
    """A task whose units may span several rows of a table, as the queries of a long table do."""

    def id_column(self, request: Request, header: Header) -> int | None:
        """The column that names each row's unit, if the table has one."""


class Counted(NamedTuple):
    """What the workers observed. If the scores stand only for their decisions, `unscored` says why."""

    models: Sequence[Observed]
    source: Source
    unscored: str = ""

    def finished(self, evidence: list[Evidence]) -> list[Evidence]:
        """Settled evidence without the scores that only stood for decisions."""
        if not self.unscored:
            return evidence
        return [unscored(replace(model, tally=model.outcomes), self.unscored) for model in evidence]


@dataclass(frozen=True, eq=False)
class _Planner(Chunk):
    """A chunk without rows. `rows` is the whole table, and `plans` gets the plan that a task makes of it."""

    plans: list[Plan] = field(default_factory=list)

    def distinct_values(self, field: Field) -> Sequence[object]:
        self.classes[field] = self.rows.distinct_values(field)
        return self.classes[field]

    def fetch(self, plan: Plan, request: Request, settings: Settings) -> Fetched:
        self.plans.append(plan)
        return Fetched({}, 0)


@dataclass(frozen=True, eq=False)
class _Worker:
    """All that a worker is sent.

    Attributes:
        read: Reads the rows of a table under the user's request.
        chunk: Everything of a chunk but its rows.
        lead: The table's first rows. They stand before every chunk with a count of 0, so that what the form
            of the cells leaves open, such as whether [0, 1] is a row of flags, is decided alike in all.
    """

    read: Callable[[object], Rows]
    task: Task
    merger: Merger
    chunk: Chunk
    lead: Container = None

    def count_partition(self, chunks: Iterator[Container]) -> bytes:
        # A unit's rows may lie anywhere in the partition.
        if isinstance(self.task, SpansRows) and (every := list(chunks)):
            chunks = iter([joined_chunks(every)])
        return self.merger.all(map(self.count, chunks)).to_bytes()

    def pairs_rows(self, table: Container) -> bool:
        """Whether ids within the cells pair the truth of one row with the output of any other."""
        if self.task.form != "nested":
            return False
        try:
            return self.read(replace(self.chunk, rows=table)).ids is not None
        except InputError as error:
            return isinstance(error, Unpaired)

    def count(self, table: Container) -> PartialCount:
        header, size = self.chunk.headers[0], len(table)
        try:
            if isinstance(self.task, SpansRows):
                rows = self.read(with_names(table, header.columns))
            elif self.lead is None:
                rows = self.read(replace(self.chunk, rows=table))
            else:
                rows = self.read(replace(self.chunk, rows=joined_chunks([self.lead, table])))
                rows = replace(rows, units=_without_first(rows.units, len(self.lead)))
            models = self.task.observe(rows, self.merger.settings)
        except NoRows:
            return PartialCount()
        except InputError as error:
            # A row's number within a chunk would lead nowhere.
            return PartialCount.refused(InputError(re.sub(r"\bdata(, row \d+)", header.name, str(error))))
        return PartialCount(models, rows.source, size, self._layout(rows, models))

    def _layout(self, rows: Rows, models: Sequence[Observed]) -> str:
        words = []
        if self.task.form == "label_set" and len(getattr(rows.truth.data, "shape", (0,))) == 1:
            columns = [column.data for column in (rows.truth, *rows.predictions)]
            flags = _are_flags(columns, _LEAD_ROWS) and _are_flags(columns, None)  # Most lists soon show it.
            words.append("rows of 0/1 flags." if flags else "lists of labels.")
        for scored in (model.scored for model in models if model.scored):
            names = sorted(map(str, scored.columns or ()))
            words.append(
                f"{counted(scored.width, 'score')} a row{', for ' * bool(names)}{listed(names, len(names))}."
            )
        return " ".join(words)


def _are_flags(columns: Sequence[Container], rows: int | None) -> bool:
    cells = (cell for column in columns for cell in to_list(head(column, rows)))
    lists = [cell for cell in cells if cell is not None and is_row(cell)]
    lengths = set(map(len, lists))
    if len(lengths) != 1 or min(lengths) < 2:
        return False
    return all(item in (0, 1, None) or item != item for cell in lists for item in cell)


def _without_first(units: Units, rows: int) -> Units:
    own = np.arange(len(units)) >= rows
    n = units.n * own
    weight, square = (units.weight * own, units.square * own) if units.weighted else (n, n)
    return replace(units, n=n, weight=weight, square=square)


def count_on_workers(
    engine: Distributed, read: Callable[[object], Rows], task: Task, request: Request, settings: Settings
) -> Counted | None:
    """Count a table on its workers, or return None if its engine's group-by or the driver is to do that.

    `read` gives the task's rows of any table, under the request.
    """
    source = EngineSource(engine, request.data, given_names(request))
    if _needs_all_rows(source.headers[0], request, settings):
        return None
    try:
        return _count(engine, source, read, task, request, settings)
    except UnfitWorkers as error:
        warnings.warn(
            f"Spark's workers cannot run fmeasure ({error}), so every row is fetched to the driver. Install "
            "it on them, or set PYSPARK_PYTHON to a Python that has it before the session starts.",
            stacklevel=4,
        )
        return None


def _needs_all_rows(header: Header, request: Request, settings: Settings) -> bool:
    """Whether no chunk can be counted without the others, or counting would merge no rows.

    The weights of a partly labelled table follow from all its rows, as may groups that are not a column.
    """
    plain_groups = all(
        isinstance(name, str | int) and header.find(name) is not None for name in request.by_names
    )
    partly_labelled = settings.missing == "estimate" or header.find("audit_stratum") is not None
    return partly_labelled or bool(request.costs) or not plain_groups or need_all_rows(request.binnings)


def _count(
    engine: Distributed,
    source: EngineSource,
    read: Callable[[object], Rows],
    task: Task,
    request: Request,
    settings: Settings,
) -> Counted | None:
    planner = _Planner(source.headers, {}, source)
    worker = _Worker(read, task, Merger(task.form, settings, True), Chunk(source.headers, planner.classes))
    if isinstance(task, SpansRows):
        place = task.id_column(request, source.headers[0])
        return None if place is None else _count_by_id(engine, source.planned(None), alias(place), worker)
    with suppress(NoRows):
        read(planner)
    if not planner.plans:
        return None
    plan = planner.plans[-1]
    if task.form == "one_label" and not any(map(source.holds_matrix, plan.scores)):
        return None
    table = source.planned(plan)
    if not len(lead := engine.head(table, _LEAD_ROWS)):
        raise NoRows.of(engine.name)
    if worker.pairs_rows(lead):
        return None
    sample = worker.count(lead)
    scores = sum(map(_scores_in, sample.models))
    too_many = bool(scores) and scores / len(lead) * source.size() > MAX_FETCHED_SCORES
    reduces = too_many and (task.form == "nested" or _decides_row_by_row(plan, task, settings))
    if task.form == "one_label" and not reduces and source.can_group(plan):
        return None
    merger = replace(worker.merger, keeps_scores=not reduces)
    worker = replace(worker, merger=merger, lead=None if sample.faults else lead)
    total = _total(engine, table, worker, shrinks=reduces or not scores)
    refuse_repeat(source.repeated_id(plan.unique) if plan.unique else None, plan, request)
    why = (
        f"The table holds more than {MAX_FETCHED_SCORES:,} of them, so workers sent only what they decide.\n"
        "For measures such as ROC AUC, score a sample, or pass one class's scores as a column of numbers."
    )
    return Counted(total.models, total.source, why * reduces)


def _count_by_id(engine: Distributed, table: Container, column: str, worker: _Worker) -> Counted:
    """Bring the rows of each unit together first."""
    total = _total(engine, engine.gathered_by(table, column), worker, shrinks=False)
    ids = total.models[0].ranked.queries.tolist()
    if repeat := first_repeat(Column(ids, "the ids")):  # Two spellings of one id went to different workers.
        raise replace(repeat, place=engine.name, first_place="").refusal("the ids", keep_once())
    return Counted(total.models, total.source)


def _scores_in(model: Observed) -> int:
    return (model.scored.scores.size if model.scored else 0) + (len(model.items.score) if model.items else 0)


def _decides_row_by_row(plan: Plan, task: Task, settings: Settings) -> bool:
    """Whether a worker can tell what a row's scores decide. Several thresholds may be one for each model."""
    if isinstance(settings.threshold, LabelThresholds):
        return task.form == "label_set" and len(plan.scores) == 1
    return isinstance(settings.threshold, Threshold | None)


def _total(engine: Distributed, table: Container, worker: _Worker, *, shrinks: bool) -> PartialCount:
    """If merging `shrinks` the results, the workers do it, and the driver is sent a single one."""
    results = engine.counted(table, worker.count_partition, worker.merger.of_bytes if shrinks else None)
    total = worker.merger.all(map(PartialCount.from_bytes, results))
    total.raise_fault()
    if not total.models:
        raise NoRows.of(engine.name)
    return total
