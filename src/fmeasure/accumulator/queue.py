"""Plain batches, set aside to be counted many at a time.

Counting costs about as much for 256 rows as for 20,000. A batch waits here only if nothing could refuse it:
its labels are known to fit, and its scores are floats without NaN. Any other is read at once.
"""

from collections.abc import Set
from dataclasses import replace
from itertools import chain, count

import numpy as np

from fmeasure.accumulator.batch import Batch, read_batch
from fmeasure.accumulator.compaction import decidable, is_float_matrix, largest_columns
from fmeasure.accumulator.state import AccumulatorState
from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import family, to_numpy
from fmeasure.arrays.precision import is_narrow
from fmeasure.core.limits import MAX_CLASSES
from fmeasure.core.types import Array, Label
from fmeasure.inputs.rows import Request, Source
from fmeasure.kernels.flags import as_flags

_ROWS = 1 << 17
_CELLS = 1 << 23
"""A block of scores is large enough for huge pages. Touching small ones would cost more than all else."""
_LOOKED_UP = 1 << 12
"""Past this many rows, looking each label up costs more than counting the batch."""
_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}


class Queue:
    """Copies of the batches that a total has not counted yet. Flush it before the total changes."""

    def __init__(self, total: AccumulatorState) -> None:
        self._total = total
        self._blocks: list[Array] = []
        """The truth, then the predictions if any, then the scores if any."""
        self._types: list[np.dtype[np.generic]] = []
        self._rows = 0
        self._safe_runs: dict[int, int] = {}
        """The result of `_safe_run` for each set of known labels, by its id."""

    @staticmethod
    def serves(total: AccumulatorState) -> bool:
        """Whether the batches of a state are bare arrays of labels and scores, with no other column."""
        schema = total.schema
        if schema.keywords or schema.by or schema.identified or total.source != Source():
            return False
        if total.job.settings.ignore or total.job.settings.rename:  # They change which labels are known.
            return False
        if any(getattr(schema.task, name) for name in schema.task.keywords() if name != "any_shape"):
            return False  # So do the options of a task.
        if total.job.settings.scores == "confidence":  # Reading those may refuse a score that is no NaN.
            return False
        if schema.indicators is None:
            return schema.task.form == "one_label" and not schema.headers
        positions = tuple(range(len(schema.indicators)))
        return schema.indicators == positions and schema.headers in (None, positions)

    def offer(self, y_true: Container, y_pred: Container, y_score: Container) -> bool:
        """Take a batch if it is plain, and say whether it was."""
        total = self._total
        schema = total.schema
        if (y_pred is not None) != schema.predictions or (y_score is not None) != bool(schema.width):
            return False
        true = self._labels(y_true, total.vocabulary.true if schema.predictions else total.scorable)
        if true is None:
            return False
        columns = [true]
        if schema.predictions:
            if (pred := self._labels(y_pred, total.vocabulary.pred)) is None or len(pred) != len(true):
                return False
            columns.append(pred)
        if schema.width:
            if (scores := self._scores(y_score, len(true))) is None:
                return False
            columns.append(scores)
        self._append(columns)
        return True

    def flush(self) -> None:
        """Count what waits, by the same task as any batch."""
        total, rows = self._total, self._rows
        self._safe_runs.clear()
        if not rows:
            return
        schema, (true, *others) = total.schema, (block[:rows] for block in self._blocks)
        request = Request(true, tuple(others[: schema.predictions]), tuple(others[schema.predictions :]))
        wide = schema.width > 2 and not schema.indicators and (total.keep_scores or not schema.predictions)
        batch = self._with_matrix(request) if wide else None
        batch = batch or read_batch(
            replace(total.job, request=request), schema, keep_scores=total.keep_scores
        )
        if batch is not None:
            total.add(replace(batch, schema=replace(schema, ambiguity=batch.schema.ambiguity)))
        self._rows = 0

    def _with_matrix(self, request: Request) -> Batch | None:
        """Count multiclass rows without checking and copying their scores again, which is slow.

        The task reads the first column only, and the block is then put in its place. If the task leaves rows
        out, the block no longer fits them, and the result is None.
        """
        total, (matrix,) = self._total, request.y_score
        job = replace(total.job, request=replace(request, y_score=(matrix[:, 0],)))
        batch = read_batch(job, total.schema, keep_scores=True)
        if batch is None or total.holds_largest:
            return batch
        scored = batch.observed.scored_rows
        if not scored.units.single or len(scored.units) != len(matrix):
            return None
        self._blocks[-1] = self._blocks[-1][len(matrix) :]
        return replace(batch, observed=replace(batch.observed, scored=replace(scored, scores=matrix)))

    def _labels(self, labels: Container, known: Set[Label]) -> Array | None:
        """A column of numbers that are all known, or a matrix of 0 and 1 as booleans."""
        if type(labels) is not np.ndarray and (labels := _of_tensor(labels)) is None:
            return None
        if not (labels.ndim and labels.dtype.kind in "iubf" and 0 < len(labels) <= _ROWS // 2):
            return None
        if indicators := self._total.schema.indicators:
            return as_flags(labels) if labels.shape[1:] == (len(indicators),) else None
        if labels.ndim != 1:
            return None
        if labels.dtype.kind in "iu":
            if id(known) not in self._safe_runs:
                self._safe_runs[id(known)] = self._safe_run(known)
            if (
                labels.item(labels.argmin()) >= 0
                and labels.item(labels.argmax()) < self._safe_runs[id(known)]
            ):
                return labels
        return labels if len(labels) <= _LOOKED_UP and set(labels.tolist()) <= known else None

    def _safe_run(self, known: Set[Label]) -> int:
        """How many of the labels 0, 1, 2 ... cannot be refused. With no scores to fit, new ones are fine."""
        total, most = self._total, MAX_CLASSES // 2
        seen = chain(total.vocabulary.true, total.vocabulary.pred, total.job.settings.labels or ())
        if total.schema.predictions and all(type(label) is int and 0 <= label < most for label in seen):
            return most
        return next(label for label in count() if label not in known)

    def _scores(self, scores: Container, rows: int) -> Array | None:
        """What is kept of scores that are fine, in the shape (rows, columns)."""
        total = self._total
        width = total.schema.width
        if type(scores) is not np.ndarray and family(scores) != "torch":
            return None
        if scores.shape != (rows, width) and (width > 1 or scores.shape != (rows,)):
            return None
        if total.job.settings.threshold is not None and is_narrow(scores):
            return None  # They are to be compared in their own precision.
        if total.holds_largest:
            if not is_float_matrix(scores):
                return None
            kept = largest_columns(scores)[:, None]
        else:
            if total.schema.indicators and not (total.keep_scores or getattr(scores, "is_cpu", True)):
                return None  # They are to be cut on their device.
            array = scores if type(scores) is np.ndarray else _of_tensor(scores)
            kept = (to_numpy(scores) if array is None else array).reshape(rows, width)
            if kept.dtype not in _FLOATS or not total.has_room(self._rows + rows):
                return None
            if not (total.keep_scores or decidable(kept, total.job.task, total.job.settings)):
                return None
        highest = kept.item(kept.argmax())  # To argmax, NaN is the largest of all.
        return kept if highest == highest else None

    def _append(self, columns: list[Array]) -> None:
        """Copy a batch into the blocks. If it has other types or does not fit, they are counted first."""
        blocks, size = self._blocks, len(columns[0])
        types = [column.dtype for column in columns]
        alike = types == self._types
        if not alike or self._rows + size > len(blocks[-1]):
            self.flush()
            if not alike or size > len(blocks[-1]):
                room = max(size, min(_ROWS, _CELLS // columns[-1][0].size))
                self._types = types
                blocks = self._blocks = [np.empty((room, *c.shape[1:]), c.dtype) for c in columns]
        start = self._rows
        for block, column in zip(blocks, columns, strict=True):
            block[start : start + size] = column
        self._rows = start + size


def _of_tensor(data: Container) -> Array | None:
    """The quickest way from a tensor to an array; None where it does not apply."""
    try:
        return data.numpy(force=True) if family(data) == "torch" else None
    except TypeError:  # NumPy has no such type or schema.
        return None
