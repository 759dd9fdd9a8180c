"""The report of many batches, such as those of a training loop."""

import os
from dataclasses import replace
from typing import Any, Self, Unpack

from fmeasure.accumulator.batch import Batch, is_empty, read_batch
from fmeasure.accumulator.batch_schema import named_fields, require_same_settings
from fmeasure.accumulator.compaction import single_again
from fmeasure.accumulator.queue import Queue
from fmeasure.accumulator.state import AccumulatorState
from fmeasure.core.cost import Cost
from fmeasure.core.errors import InputError
from fmeasure.core.settings import Settings
from fmeasure.results.provenance import Provenance
from fmeasure.results.report import Report
from fmeasure.tasks.task import Task
from fmeasure.verbs.job import PER_ROW, Job, Options


class Accumulator:
    """Takes rows batch by batch, and gives the report that one call of `evaluate` on all of them would.

    It takes the settings of `evaluate`; columns go to `update`. Before the first row, `report` is an
    `InputError`. With `keep_scores=False` it keeps only what scores decide, so memory does not grow with the
    rows, and measures such as ROC AUC are refused.

    >>> first, second = Accumulator(), Accumulator()
    >>> first.update(["cat", "cat"], ["cat", "dog"])
    >>> second.update(["dog", "dog"], ["dog", "dog"])
    >>> (first + second).report()["f1[dog]"].value
    0.8
    """

    def __init__(self, *, keep_scores: bool = True, **options: Unpack[Options]) -> None:
        given: dict[str, Any] = dict(options)
        job = Job.of(options, None) if given.get("data") is None else None
        if job is None or job.request.costs or any(given.get(name) is not None for name in PER_ROW):
            name = next((name for name in PER_ROW if given.get(name) is not None), "a cost for each row")
            raise TypeError(f"Pass {name} to update(), with the rows that it belongs to.")
        self._restore(None if given.get("task") is None else job.task, job.settings, bool(keep_scores), None)

    def update(
        self,
        y_true: Any = None,
        y_pred: Any = None,
        y_score: Any = None,
        *,
        data: Any = None,
        sample_weight: Any = None,
        count: Any = None,
        by: Any = None,
        cluster: Any = None,
        ids: Any = None,
        cost: Cost | None = None,
    ) -> None:
        """Add a batch. A refused one changes nothing, and the caller may reuse its arrays afterwards.

        A row whose id has come before is left out, as the copies are that a distributed sampler pads with.
        `cost` is for prices that differ by row. The other arguments are those of `evaluate`.
        """
        plain = data is sample_weight is count is by is cluster is ids is cost is None
        if plain and self._queue is not None and self._queue.offer(y_true, y_pred, y_score):
            return
        total = self._counted()
        task = self._task
        if task is None and total is not None and total.layout.task.form != "label":
            task = total.layout.task  # Alone, lists of one label each would pass for single labels.
        columns = Options(task=task, data=data, sample_weight=sample_weight, count=count, by=by, cost=cost)
        job = Job.of(columns | Options(cluster=cluster, ids=ids), y_true, y_pred, y_score)
        if is_empty(job.request):
            return
        settings = self._settings if cost is None else replace(self._settings, prices=job.settings.prices)
        earlier = None if total is None else total.layout
        self._add(read_batch(replace(job, settings=settings), earlier, keep_scores=self._keep_scores))

    def report(self, measures: Any = ()) -> Report:
        """The report of all rows so far, with `measures` beside the defaults. More batches may follow."""
        total = self._counted()
        if total is None:
            raise InputError("There is nothing to score: the accumulator has no rows. Call update() first.")
        evidence = total.evidence()
        assert total.source is not None
        return Report(Provenance(total.layout.task, total.source), evidence, measures)

    def reset(self) -> None:
        """Forget all rows, and keep the settings."""
        self._total: AccumulatorState | None = None
        self._queue: Queue | None = None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings and all rows so far to a file that later releases can open. It is no pickle."""
        from fmeasure.accumulator.storage import write

        write(path, self.__getstate__())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file from `save`. A damaged file, or one of another kind, is an `InputError`."""
        from fmeasure.accumulator.storage import read, reading

        loaded = cls.__new__(cls)
        with reading(path):
            loaded._restore(*read(path))
        return loaded

    def __add__(self, other: "Accumulator") -> Self:
        """The rows of both in a new accumulator. Neither changes."""
        if not isinstance(other, Accumulator):
            return NotImplemented
        task = self._task or other._task
        require_same_settings(self._described(task), other._described(task))
        merged = self.__copy__()
        merged._task = task
        if (total := other._counted()) is not None:
            if isinstance(self._settings.plain_threshold, tuple) and self._total is not None:
                order = "the order of the score columns, which the thresholds follow"
                require_same_settings({order: self._total.layout.headers}, {order: total.layout.headers})
            merged._add(total.as_batch())
        return merged

    def __radd__(self, other: int) -> Self:
        """`sum` starts from 0."""
        return self.__copy__() if isinstance(other, int) and other == 0 else NotImplemented

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin._restore(self._task, self._settings, self._keep_scores, None)
        if (total := self._counted()) is not None:
            twin._adopt(total.copy())
        return twin

    def __getstate__(self) -> tuple[Task | None, Settings, bool, Batch | None]:
        total = self._counted()
        return self._task, self._settings, self._keep_scores, None if total is None else total.as_batch()

    def __setstate__(self, state: tuple[Task | None, Settings, bool, Batch | None]) -> None:
        self._restore(*state)

    def _restore(self, task: Task | None, settings: Settings, keep_scores: bool, batch: Batch | None) -> None:
        self._task, self._settings, self._keep_scores = task, settings, keep_scores
        self.reset()
        if batch is not None:
            self._add(replace(batch, observed=batch.observed.with_units(single_again)))

    def _described(self, fallback: Task | None) -> dict[str, Any]:
        task = self._task or (self._total.layout.task if fallback and self._total else fallback)
        return {"task": task, "keep_scores": self._keep_scores, **named_fields(self._settings)}

    def _counted(self) -> AccumulatorState | None:
        if self._queue is not None:
            self._queue.flush()
        return self._total

    def _add(self, batch: Batch) -> None:
        total = self._total or AccumulatorState(batch.layout, self._settings, keep_scores=self._keep_scores)
        total.add(batch)
        if total is not self._total:
            self._adopt(total)

    def _adopt(self, total: AccumulatorState) -> None:
        priced = total.job.settings.prices == self._settings.prices
        self._total, self._queue = total, Queue(total) if priced and Queue.serves(total) else None
