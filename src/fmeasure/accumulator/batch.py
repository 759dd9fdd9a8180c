"""From the arguments of one update to a batch that is checked, counted and ours to keep."""

from collections.abc import Sized
from dataclasses import dataclass, replace

import numpy as np

from fmeasure.accumulator.batch_schema import Layout
from fmeasure.accumulator.decided_scores import Largest, decisions_only, reduced_on_device
from fmeasure.accumulator.seen_ids import SeenIds, roster_of
from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import family, is_frame
from fmeasure.arrays.indicators import read_indicators
from fmeasure.core.evidence import Observed
from fmeasure.core.types import Label
from fmeasure.inputs.rows import Request, Rows, Source
from fmeasure.verbs.job import Job


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows, or all that an accumulator has seen. With ids, `roster` names the rows."""

    layout: Layout
    source: Source
    observed: Observed
    seen_ids: SeenIds | None = None


def is_empty(request: Request) -> bool:
    """Whether no column has a row. Such a batch does not even show its task or its number of columns."""
    if request.data is not None:
        return is_frame(request.data) and len(request.data) == 0
    columns = [request.y_true, *request.y_pred, *request.y_score]
    return all(isinstance(c, Sized) and getattr(c, "shape", None) != () and _length(c) == 0 for c in columns)


def _length(column: Sized) -> int:
    return int(column.shape[0]) if family(column) == "sparse" else len(column)  # type: ignore[attr-defined]


def read_batch(job: Job, earlier: Layout | None, *, keep_scores: bool) -> Batch:
    """Count a batch. Only the choice between 0/1 rows and lists of labels depends on the earlier ones."""
    # Queries carry their own ids.
    itemize = job.request.ids is not None and job.task.traits.unit != "query"
    job = replace(job, request=replace(job.request, itemize=itemize))
    rows, largest, indicators = job.rows(), None, None
    if job.task.form == "labels":
        rows, indicators = _with_label_columns(rows, job, earlier)
    if rows.scores and not (keep_scores or rows.predictions):
        reduced = reduced_on_device(rows.scores[0].data, job.task, job.settings)
        largest = reduced if isinstance(reduced, Largest) else None
        rows = replace(rows, scores=(replace(rows.scores[0], data=largest.column if largest else reduced),))
    (observed,) = job.task.observe(rows, job.settings)
    scored, prices = observed.scored, job.settings.prices
    layout = Layout(
        task=job.task,
        predictions=observed.tally is not None,
        width=largest.width if largest else scored.scores.shape[1] if scored else 0,
        headers=scored.columns if scored else None,
        indicators=indicators,
        weighted=rows.units.weighted,
        by=rows.source.by,
        clustered=observed.units.cluster is not None,
        documents=observed.units.cluster is not None and job.request.cluster is None,
        identified=job.request.itemize,
        prices=None if prices is None else {**prices, **dict.fromkeys(job.request.costs)},
    )
    seen_ids = None
    if layout.identified:
        observed, seen_ids = roster_of(rows, observed)
    if scored and not (keep_scores or largest):
        # A list of thresholds follows the columns of the first batch.
        if earlier and observed.scored and not job.task.traits.exclusive:
            observed = replace(observed, scored=observed.scored.arranged(earlier.headers))
        observed = decisions_only(observed, job)
    return Batch(layout, rows.source, observed, seen_ids)


def _with_label_columns(
    rows: Rows, job: Job, earlier: Layout | None
) -> tuple[Rows, tuple[Label, ...] | None]:
    """The rows, and the columns of their 0/1 matrices; None if they are lists of labels."""
    columns = [rows.truth, *rows.predictions]
    truth = rows.truth.data
    bare = isinstance(truth, np.ndarray) or family(truth) in ("torch", "sparse")
    if bare and truth.ndim == 2 and rows.truth.headers is None:
        return rows, tuple(range(truth.shape[1]))
    classes, (matrix, *_), _ = read_indicators(columns, None)
    if not (isinstance(matrix, np.ndarray) or is_frame(truth) or rows.truth.headers):
        return rows, None
    if earlier and earlier.indicators is None and all(map(_names_zero_and_one, columns)):
        # Alone, [[0, 1]] is a row of a matrix. After lists, it is a row with the labels 0 and 1.
        first, *others = (replace(column, data=[{0, 1}] * len(truth)) for column in columns)
        return replace(rows, truth=first, predictions=tuple(others)), None
    return rows, classes


def _names_zero_and_one(column: Column) -> bool:
    return isinstance(column.data, list | tuple) and all(sorted(row) == [0, 1] for row in column.data)
