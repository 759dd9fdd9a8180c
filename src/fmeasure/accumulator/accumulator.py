"""The report of many batches, such as those of a training loop."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Self, Unpack, cast

from fmeasure.accumulator.batch import Batch, is_empty, read_batch
from fmeasure.accumulator.compaction import with_shared_ones
from fmeasure.accumulator.queue import Queue
from fmeasure.accumulator.state import AccumulatorState
from fmeasure.accumulator.storage import State, named_fields, read, reading, write
from fmeasure.arrays.column import Container
from fmeasure.core.cost import Cost
from fmeasure.core.errors import InputError, listed, quoted
from fmeasure.core.rules.base import RowRule
from fmeasure.core.settings import Settings
from fmeasure.inputs.rows import DATA_KEYWORDS
from fmeasure.results.provenance import Provenance
from fmeasure.results.report import Report
from fmeasure.tasks.task import Task
from fmeasure.verbs.job import Job, Options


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
        per_row = [name for name, value in options.items() if name in DATA_KEYWORDS and value is not None]
        job = None if per_row else Job.of(options, None)
        if job is None or job.request.costs:
            name = per_row[0] if per_row else "a cost for each row"
            raise TypeError(f"Pass {name} to update(), with the rows that it belongs to.")
        if isinstance(job.settings.threshold, RowRule) and not keep_scores:
            raise InputError("This operating point decides from whole scores. Leave out keep_scores=False.")
        # Without a task or an option of one, the first batch shows the task.
        chosen = any(options.get(name) is not None for name in ("task", *job.task.keywords()))
        self._restore(job.task if chosen else None, job.settings, bool(keep_scores), None)

    def update(
        self,
        y_true: Container = None,
        y_pred: Container = None,
        y_score: Container = None,
        *,
        cost: Cost | None = None,
        **columns: Container,
    ) -> None:
        """Add a batch. A refused one changes nothing, and the caller may reuse its arrays afterwards.

        Args:
            cost: Prices that differ by row. Prices that do not are a setting of the accumulator.
            columns: The keywords of `evaluate` that belong to rows: `data`, `sample_weight`, `count`, `by`,
                `cluster`, `strata`, `per`, `period` and `ids`. A row whose id has come before is left out, as
                the copies are that a distributed sampler pads with.
        """
        if columns:
            _refuse_settings(columns)
            columns = {name: column for name, column in columns.items() if column is not None}
        if not columns and cost is None and self._queue and self._queue.offer(y_true, y_pred, y_score):
            return
        total, task = self._counted(), self._task
        if task is None and total is not None and total.schema.task.form != "one_label":
            task = total.schema.task  # Alone, lists of one label each would pass for single labels.
        job = Job.of(cast(Options, {"task": task, "cost": cost, **columns}), y_true, y_pred, y_score)
        if is_empty(job.request):
            return
        if job.settings.cost_matrix:
            raise TypeError("Pass a cost matrix to Accumulator(), because it is the same for every row.")
        settings = self._settings if cost is None else replace(self._settings, prices=job.settings.prices)
        earlier = None if total is None else total.schema
        if batch := read_batch(replace(job, settings=settings), earlier, keep_scores=self._keep_scores):
            self._add(batch)

    def report(self, measures: str | Iterable[str] = ()) -> Report:
        """The report of all rows so far, with `measures` beside the defaults. More batches may follow."""
        total = self._counted()
        if total is None:
            raise InputError("There is nothing to score: the accumulator has no rows. Call update() first.")
        if self._task is None and total.schema.ambiguity:
            raise InputError(total.schema.ambiguity)
        evidence = total.evidence()
        return Report(Provenance(total.schema.task, total.source), evidence, measures)

    def reset(self) -> None:
        """Forget all rows, and keep the settings."""
        self._total: AccumulatorState | None = None
        self._queue: Queue | None = None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings and all rows so far to a file that later releases can open. It is no pickle."""
        write(path, self.__getstate__())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file from `save`. A damaged file, or one of another kind, is an `InputError`."""
        loaded = cls.__new__(cls)
        with reading(path):
            loaded._restore(*read(path))
        return loaded

    def __add__(self, other: "Accumulator") -> Self:
        """The rows of both in a new accumulator. Neither changes."""
        if not isinstance(other, Accumulator):
            return NotImplemented
        task = self._task or other._task
        ours, theirs = self._described(task), other._described(task)
        settings = self._settings
        if {ours["scores"], theirs["scores"]} == {None, "positive"}:
            # Both read a score alike. One vouches for that reading, which a saved file cannot do later.
            settings, theirs["scores"] = replace(settings, scores="positive"), ours["scores"]
        _require_same(ours, theirs)
        merged = self.__copy__()
        merged._task, merged._settings = task, settings
        if merged._total is not None:
            merged._total.job = replace(
                merged._total.job, settings=replace(merged._total.job.settings, scores=settings.scores)
            )
        if (total := other._counted()) is not None:
            if isinstance(self._settings.plain_threshold, tuple) and self._total is not None:
                order = "the order of the score columns, which the thresholds follow"
                _require_same({order: self._total.schema.headers}, {order: total.schema.headers})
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

    def __getstate__(self) -> State:
        total = self._counted()
        return self._task, self._settings, self._keep_scores, None if total is None else total.as_batch()

    def __setstate__(self, state: State) -> None:
        self._restore(*state)

    def _restore(self, task: Task | None, settings: Settings, keep_scores: bool, batch: Batch | None) -> None:
        self._task, self._settings, self._keep_scores = task, settings, keep_scores
        self.reset()
        if batch is not None:
            self._add(replace(batch, observed=batch.observed.with_units(with_shared_ones)))

    def _described(self, fallback: Task | None) -> dict[str, object]:
        """All that two accumulators must agree on. If one names its task, the other's rows must be of it."""
        task = self._task or (self._total.schema.task if fallback and self._total else fallback)
        return {"task": task, "keep_scores": self._keep_scores, **named_fields(self._settings)}

    def _counted(self) -> AccumulatorState | None:
        """The state, with every batch that waited in the queue counted."""
        if self._queue is not None:
            self._queue.flush()
        return self._total

    def _add(self, batch: Batch) -> None:
        total = self._total or AccumulatorState(batch, self._settings, keep_scores=self._keep_scores)
        total.add(batch)
        if total is not self._total:
            self._adopt(total)

    def _adopt(self, total: AccumulatorState) -> None:
        priced = total.job.settings.prices == self._settings.prices
        self._total, self._queue = total, Queue(total) if priced and Queue.serves(total) else None


def _refuse_settings(keywords: Iterable[str]) -> None:
    for name in keywords:
        if name not in DATA_KEYWORDS:
            raise TypeError(
                f"update() takes no keyword {name!r}, only cost and {listed(DATA_KEYWORDS, most=20)}. "
                "Give settings to Accumulator(...)."
            )


def _require_same(ours: Mapping[str, object], theirs: Mapping[str, object]) -> None:
    """Refuse to merge accumulators that judge their rows differently."""
    for name in ours:
        if ours[name] != theirs[name]:
            one, other = (quoted(settings[name], most=200) for settings in (ours, theirs))
            raise InputError(
                f"These accumulators differ in {'cost' if name == 'prices' else name}: {one} and {other}.\n"
                "Only accumulators with the same settings can be merged."
            )
