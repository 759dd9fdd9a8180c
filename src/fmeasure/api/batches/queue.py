"""Plain batches, set aside to be counted many at a time.

Counting costs about as much for 256 rows as for 20,000. A batch waits here only if nothing could refuse it:
its labels have all been accepted before, and its scores are floats without NaN. Any other is read at once.
"""

from collections.abc import Set
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from fmeasure.api.batches.batch import Batch
from fmeasure.api.batches.decisions import decidable, is_float_matrix, largest_columns
from fmeasure.api.batches.total import Total
from fmeasure.core.types import Array, Label
from fmeasure.inputs.containers import family, to_numpy
from fmeasure.inputs.rows import Request, Source

_ROWS = 1 << 17
_CELLS = 1 << 23
"""A block of scores is large enough for huge pages. Touching small ones would cost more than all else."""
_LOOKED_UP = 1 << 12
"""Past this many rows, looking each label up costs more than counting the batch."""


class Queue:
    """Copies of the batches that a total has not counted yet. Flush it before the total changes."""

    def __init__(self, total: Total) -> None:
        self._total = total
        self._blocks: list[Array] = []
        """The truth, then the predictions if any, then the scores if any."""
        self._rows = 0
        self._runs: dict[int, int] = {}

    @staticmethod
    def serves(total: Total) -> bool:
        layout = total.layout
        keyed = layout.weighted or layout.by or layout.clustered or layout.identified
        return layout.task.form == "label" and not (keyed or layout.headers) and total.source == Source()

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
        scores = others[-1] if layout.width and (total.keep_scores or not layout.predictions) else None
        # Only one column goes through the task, so that a matrix need not be checked and copied again.
        request = Request(
            true, tuple(others[: layout.predictions]), () if scores is None else (scores[:, 0],)
        )
        (observed,) = layout.task.observe(replace(total.job, request=request).rows(), total.job.settings)
        if observed.scored is not None and scores is not None and scores.shape[1] > 1:
            self._blocks[-1] = self._blocks[-1][rows:]  # The total keeps these rows where they are.
            observed = replace(observed, scored=replace(observed.scored, scores=scores))
        total.add(Batch(layout, Source(), observed))
        self._rows = 0

    def _labels(self, labels: Any, known: Set[Label]) -> Array | None:
        """A column of numbers, if all are known."""
        if type(labels) is not np.ndarray and (labels := _of_tensor(labels)) is None:
            return None
        if labels.ndim != 1 or not 0 < len(labels) <= _ROWS // 2:
            return None
        if labels.dtype.kind in "iu":
            if id(known) not in self._runs:
                self._runs[id(known)] = next(label for label in count() if label not in known)
            if labels.item(labels.argmin()) >= 0 and labels.item(labels.argmax()) < self._runs[id(known)]:
                return labels
        plain = labels.dtype.kind in "iubf" and len(labels) <= _LOOKED_UP
        return labels if plain and set(labels.tolist()) <= known else None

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
            kept = to_numpy(scores).reshape(rows, width)
            if kept.dtype not in (np.float32, np.float64) or not total.has_room(self._rows + rows):
                return None
            if not (total.keep_scores or decidable(kept, total.job.task, total.job.settings)):
                return None
        highest = kept.item(kept.argmax())  # To argmax, NaN is the largest of all.
        return kept if highest == highest else None

    def _append(self, columns: list[Array]) -> None:
        blocks, size = self._blocks, len(columns[0])
        alike = [block.dtype for block in blocks] == [column.dtype for column in columns]
        if not alike or self._rows + size > len(blocks[-1]):
            self.flush()
            if not alike or size > len(blocks[-1]):
                room = max(size, min(_ROWS, _CELLS // columns[-1][0].size))
                blocks = self._blocks = [np.empty((room, *c.shape[1:]), c.dtype) for c in columns]
        start = self._rows
        for block, column in zip(blocks, columns, strict=True):
            block[start : start + size] = column
        self._rows = start + size


def _of_tensor(labels: Any) -> Array | None:
    try:
        return labels.numpy(force=True) if family(labels) == "torch" else None
    except TypeError:  # NumPy has no such type or layout.
        return None
