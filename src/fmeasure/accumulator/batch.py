"""From the arguments of one update to a batch that is checked, counted and ours to keep."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass, field, replace

import numpy as np

from fmeasure.accumulator.compaction import Largest, decisions_only, reduced_on_device
from fmeasure.accumulator.seen_ids import BatchIds
from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import family, is_frame, is_row, only_column, to_list
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.indicators import read_indicators
from fmeasure.audits.partial_truth import marked
from fmeasure.audits.sheet_checks import is_sheet
from fmeasure.core.errors import InputError, NoRows, counted, listed
from fmeasure.core.evidence import Observed
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.core.units import Units
from fmeasure.inputs.binning import need_all_rows
from fmeasure.inputs.rows import ROW_KEYWORDS, Request, Rows, Source
from fmeasure.tasks.classes.mistaken_input import refuse_one_hot
from fmeasure.tasks.multilabel.gaps import with_zeros_in_gaps
from fmeasure.tasks.task import Task
from fmeasure.verbs.job import Job


@dataclass(frozen=True)
class BatchSchema:
    """Which columns a batch came with. All batches of an accumulator must agree on it.

    Attributes:
        task: The task that read the batch.
        predictions: Whether there are predictions, given or already decided from multilabel scores.
        width: The number of score columns.
        headers: The names of the score columns, if they have any.
        indicators: The columns of a 0/1 matrix of labels. It is None for lists of labels.
        keywords: The per-row keywords that shape the units, such as "sample_weight" and "strata".
        by: The names of the grouping columns.
        documents: Whether the clusters are the documents of a file, which each file numbers for itself.
        identified: Whether the rows came with `ids`.
        prices: Each price of the cost, with None for one that differs by row.
        ambiguity: Why the rows cannot be scored unless the task is named, if they cannot. Batches may differ
            in this: one row with several labels shows that a truth is not one-hot, whenever it comes.
        scored_id: In records that 0.1.0 counted, a field that has the usual name of an id.
    """

    task: Task
    predictions: bool
    width: int
    headers: tuple[Label, ...] | None
    indicators: tuple[Label, ...] | None
    keywords: tuple[str, ...]
    by: tuple[str, ...]
    documents: bool
    identified: bool
    prices: Mapping[str, float | None] | None
    ambiguity: str = field(default="", compare=False)
    scored_id: str = field(default="", compare=False)

    def require_like(self, earlier: "BatchSchema") -> None:
        """Refuse a batch that one call could not have held together with the earlier ones."""
        if self == earlier:
            return
        if self.task != earlier.task:
            raise InputError(
                f"Earlier batches were read as {earlier.task}, but this one as {self.task}.\n"
                "Give every accumulator the same task, as in Accumulator(task=...)."
            )
        for (ours, our_words), (theirs, their_words) in zip(self._aspects(), earlier._aspects(), strict=True):
            if ours != theirs:
                raise InputError(
                    f"Earlier batches came with {their_words}, but this one with {our_words}.\n"
                    "Pass the same columns with every batch."
                )

    def _aspects(self) -> list[tuple[object, str]]:
        """Each thing that batches must agree on, with its wording. Named columns may come in any order."""

        def presence(name: str, given: bool) -> tuple[bool, str]:
            return given, name if given else f"no {name}"

        matrix, headers = self.indicators or (), self.headers or ()
        cost = f"the cost {dict(self.prices)}".replace("None", "a column") if self.prices else "no cost"
        return [
            presence("y_pred", self.predictions),
            (self.width, f"a y_score of {counted(self.width, 'column')}" if self.width else "no y_score"),
            (set(matrix), f"a 0/1 matrix of {listed(matrix)}" if matrix else "lists of labels"),
            (set(headers), f"the score columns {listed(headers)}" if headers else "unnamed score columns"),
            *(presence(keyword, keyword in self.keywords) for keyword in ROW_KEYWORDS),
            (self.by, f"by={listed(self.by)}" if self.by else "no by"),
            presence("document marks", self.documents),
            presence("ids", self.identified),
            (self.prices, cost),
        ]


@dataclass(frozen=True, eq=False)
class Batch:
    """The rows of one update, or all that an accumulator has seen."""

    schema: BatchSchema
    source: Source
    observed: Observed
    ids: BatchIds | None = None


def is_empty(request: Request) -> bool:
    """Whether it is plain, without reading it, that a batch has no rows. It may not even show its task."""
    if request.data is not None:
        table = request.data
        return (is_frame(table) or isinstance(table, list)) and isinstance(table, Sized) and len(table) == 0
    return all(map(_has_no_rows, (request.y_true, *request.y_pred, *request.y_score)))


def _has_no_rows(column: Container) -> bool:
    shape = getattr(column, "shape", None)
    return isinstance(column, Sized) and len(column) == 0 if shape is None else tuple(shape[:1]) == (0,)


def read_batch(job: Job, earlier: BatchSchema | None, *, keep_scores: bool) -> Batch | None:
    """Read and count a batch, or return None if it has no rows."""
    job.task.check_batches(job.settings)
    if need_all_rows(job.request.binnings):
        raise InputError(
            "Bins of equal size would differ from batch to batch. "
            'Give the edges, as in Bins("age", [18, 30, 65]).'
        )
    identified = job.request.names_ids and not job.task.keeps_ids
    job = replace(job, request=replace(job.request, itemize=identified, follows_batches=earlier is not None))
    try:
        rows = job.rows()
    except NoRows:
        return None
    largest = indicators = None
    if job.task.form == "label_set":
        rows, indicators = _with_label_columns(rows, earlier, job.settings)
    if not (keep_scores or rows.predictions) and is_sheet(rows):
        raise InputError(
            "A sheet's scores are cut by the report, as they were drawn. Leave out keep_scores=False."
        )
    rows, settings = marked(job.task, rows, job.settings)
    # Named columns stay whole until the task has read their names, which say what class each stands for.
    if rows.scores and not (keep_scores or rows.predictions or rows.scores[0].headers):
        reduced = reduced_on_device(rows.scores[0].data, job.task, job.settings)
        largest = reduced if isinstance(reduced, Largest) else None
        rows = replace(rows, scores=(replace(rows.scores[0], data=largest.column if largest else reduced),))
    (observed,) = job.task.observe(rows, settings)
    scored, prices = observed.scored, job.settings.prices
    schema = BatchSchema(
        task=job.task,
        predictions=observed.tally is not None,
        width=largest.width if largest else scored.width if scored else 0,
        headers=scored.columns if scored else None,
        indicators=indicators,
        keywords=keywords_of(observed.units),
        by=rows.source.by,
        documents=observed.units.cluster is not None and job.request.cluster is None,
        identified=identified and rows.ids is not None,
        prices=None if prices is None else {**prices, **dict.fromkeys(job.request.costs)},
        ambiguity=_ambiguity(observed),
    )
    ids, unnamed = None, job.request.ids is None and job.request.cluster is None and not job.task.keeps_ids
    if identified and rows.ids is not None:
        observed, ids = BatchIds.named(rows.ids, rows.units, observed)
    elif unnamed and (columns := rows.id_columns()):
        ids = BatchIds.unnamed(columns)
    if not keep_scores and observed.items is not None:
        observed = replace(observed, items=None)
    if scored and not (keep_scores or largest):
        # A list of thresholds follows the columns of the first batch.
        if earlier and not job.task.traits.exclusive:
            observed = replace(observed, scored=observed.scored_rows.arranged(earlier.headers))
        observed = decisions_only(observed, job.task, job.settings)
    return Batch(schema, rows.source, observed, ids)


def _ambiguity(observed: Observed) -> str:
    """What `evaluate` would say of these rows if they were all, and no task was named."""
    try:
        refuse_one_hot(observed)
    except InputError as error:
        return str(error)
    return ""


def keywords_of(units: Units) -> tuple[str, ...]:
    """The per-row keywords whose values some units carry. A batch without `count` simply counts once."""
    roles = {*units.keys, *(["weight"] if units.weighted else [])}
    return tuple(keyword for keyword, declared in ROW_KEYWORDS.items() if declared.role in roles)


def _with_label_columns(
    rows: Rows, earlier: BatchSchema | None, settings: Settings
) -> tuple[Rows, tuple[Label, ...] | None]:
    """Return multilabel rows, and the columns of their 0/1 matrices, or None if they are lists of labels."""
    truth = rows.truth.data
    bare = isinstance(truth, np.ndarray) or family(truth) in ("torch", "sparse")
    if bare and truth.ndim == 2 and rows.truth.headers is None:
        return rows, tuple(range(truth.shape[1]))
    # A missing cell has no form. Whether it is allowed is for the task to say.
    given = [column for column in map(_without_missing, (rows.truth, *rows.predictions)) if column]
    if not given:
        return rows, earlier.indicators if earlier else None
    try:
        found = read_indicators(given, None)
    except InputError:
        found = read_indicators([with_zeros_in_gaps(one, settings) for one in given], None)
    if not (found.from_arrays or is_frame(truth) or rows.truth.headers):
        return rows, None
    if earlier and earlier.indicators is None and all(map(_lists_zero_and_one, given)):
        # Alone, [[0, 1]] is a row of a matrix. After lists, it is a row with the labels 0 and 1.
        first, *others = (
            replace(column, data=[{0, 1} if is_row(cell) else cell for cell in column.data])
            for column in (rows.truth, *rows.predictions)
        )
        return replace(rows, truth=first, predictions=tuple(others)), None
    return rows, found.classes


def _without_missing(column: Column) -> Column | None:
    """A column of lists without its missing cells, or None if it has no others."""
    data = only_column(column.data)
    if len(getattr(data, "shape", (0,))) != 1:
        return column
    cells = to_list(data)
    present = [cell for cell in cells if is_row(cell) or plain_label(cell) is not None]
    if len(present) == len(cells):
        return column
    return replace(column, data=present) if present else None


def _lists_zero_and_one(column: Column) -> bool:
    return isinstance(column.data, list | tuple) and all(sorted(row) == [0, 1] for row in column.data)
