"""Plain batches, set aside to be counted many at a time.

Counting costs about as much for 256 rows as for 20,000. A batch waits here only if nothing could refuse it:
its labels are known to fit, and its scores are floats without NaN. Any other is read at once.
"""

from collections.abc import Set
from dataclasses import replace
from itertools import chain, count
from typing import Any

import numpy as np

from fmeasure.accumulator.batch import Batch, read_batch
from fmeasure.accumulator.decided_scores import decidable, is_float_matrix, largest_columns
from fmeasure.accumulator.state import AccumulatorState
from fmeasure.arrays.containers import family, to_numpy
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
        self._types: list[np.dtype[Any]] = []
        self._rows = 0
        self._runs: dict[int, int] = {}

    @staticmethod
    def serves(total: AccumulatorState) -> bool:
        layout = total.layout
        if layout.weighted or layout.by or layout.clustered or layout.identified or total.source != Source():
            return False
        if layout.indicators is None:
            return layout.task.form == "label" and not layout.headers
        positions = tuple(range(len(layout.indicators)))
        return layout.indicators == positions and layout.headers in (None, positions)

    def offer(self, y_true: Any, y_pred: Any, y_score: Any) -> bool:
        """Take a batch if it is plain, and say whether it was."""
        total = self._total
        layout = total.layout
        if (y_pred is not None) != layout.predictions or (y_score is not None) != bool(layout.width):
            return False
        true = self._labels(y_true, total.vocabulary.true if layout.predictions else total.scorable)
        if true is None:
            return False
        columns = [true]
        if layout.predictions:
            if (pred := self._labels(y_pred, total.vocabulary.pred)) is None or len(pred) != len(true):
                return False
            columns.append(pred)
        if layout.width:
            if (scores := self._scores(y_score, len(true))) is None:
                return False
            columns.append(scores)
        self._append(columns)
        return True

    def flush(self) -> None:
        """Count what waits, by the same task as any batch."""
        total, rows = self._total, self._rows
        self._runs.clear()
        if not rows:
            return
        layout, (true, *others) = total.layout, (block[:rows] for block in self._blocks)
        request = Request(true, tuple(others[: layout.predictions]), tuple(others[layout.predictions :]))
        if layout.width < 3 or layout.indicators or (layout.predictions and not total.keep_scores):
            batch = read_batch(replace(total.job, request=request), layout, keep_scores=total.keep_scores)
        else:
            # Only one column goes through the task, so that the matrix is not checked and copied again.
            request = replace(request, y_score=(others[-1][:, 0],))
            observed = read_batch(replace(total.job, request=request), layout, keep_scores=True).observed
            if observed.scored is not None and not total.holds_largest:
                observed = replace(observed, scored=replace(observed.scored, scores=others[-1]))
                self._blocks[-1] = self._blocks[-1][rows:]
            batch = Batch(layout, Source(), observed)
        total.add(batch)
        self._rows = 0

    def _labels(self, labels: Any, known: Set[Label]) -> Array | None:
        """A column of numbers that are all known, or a matrix of 0 and 1 as booleans."""
        if type(labels) is not np.ndarray and (labels := _of_tensor(labels)) is None:
            return None
        if not (labels.ndim and labels.dtype.kind in "iubf" and 0 < len(labels) <= _ROWS // 2):
            return None
        if indicators := self._total.layout.indicators:
            return as_flags(labels) if labels.shape[1:] == (len(indicators),) else None
        if labels.ndim != 1:
            return None
        if labels.dtype.kind in "iu":
            if id(known) not in self._runs:
                self._runs[id(known)] = self._safe_run(known)
            if labels.item(labels.argmin()) >= 0 and labels.item(labels.argmax()) < self._runs[id(known)]:
                return labels
        return labels if len(labels) <= _LOOKED_UP and set(labels.tolist()) <= known else None

    def _safe_run(self, known: Set[Label]) -> int:
        """How many of the labels 0, 1, 2 ... cannot be refused. With no scores to fit, new ones are fine."""
        total, most = self._total, MAX_CLASSES // 2
        seen = chain(total.vocabulary.true, total.vocabulary.pred, total.job.settings.labels or ())
        if total.layout.predictions and all(type(label) is int and 0 <= label < most for label in seen):
            return most
        return next(label for label in count() if label not in known)

    def _scores(self, scores: Any, rows: int) -> Array | None:
        """What is kept of scores that are fine, in the shape (rows, columns)."""
        total = self._total
        width = total.layout.width
        if type(scores) is not np.ndarray and family(scores) != "torch":
            return None
        if scores.shape != (rows, width) and (width > 1 or scores.shape != (rows,)):
            return None
        if total.holds_largest:
            if not is_float_matrix(scores):
                return None
            kept = largest_columns(scores)[:, None]
        else:
            if total.layout.indicators and not (total.keep_scores or getattr(scores, "is_cpu", True)):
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


def _of_tensor(data: Any) -> Array | None:
    """The quickest way from a tensor to an array; None where it does not apply."""
    try:
        return data.numpy(force=True) if family(data) == "torch" else None
    except TypeError:  # NumPy has no such type or layout.
        return None
