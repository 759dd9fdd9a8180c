"""transformers: `compute_metrics` for the Trainer. Nothing here imports the library."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias, Unpack

import numpy as np

from fmeasure.accumulator.accumulator import Accumulator
from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import to_numpy
from fmeasure.arrays.labels import names_by_id
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed
from fmeasure.measures.measure import SCORE_MEASURES, THREE, Measure
from fmeasure.results.estimates import expand
from fmeasure.results.report import Report
from fmeasure.tasks.entities.tags import PADDING
from fmeasure.tasks.entities.task import Entities
from fmeasure.verbs.job import Options

IdNames: TypeAlias = Mapping[int, str] | Sequence[str]
"""The name of each class id, as in a model's `config.id2label`."""


def compute_metrics(
    measures: str | Iterable[str] = (), *, id2label: IdNames | None = None, **options: Unpack[Options]
) -> "TrainerMetrics":
    """A function for `Trainer(compute_metrics=...)`, for sequence or token classification.

    It gives `measures`, or else precision, recall and F1; one with nothing to score is NaN. `id2label` is the
    model's, and names the classes. Tokens are scored as entities, or each by itself with `task="labels"`.
    The other options are those of `evaluate`, but scores are taken as logits unless `logits=False`.

    >>> metrics = compute_metrics(id2label={0: "ham", 1: "spam"}, pos_label="spam")
    >>> metrics((np.array([[0.0, 2.0], [1.0, 0.0]]), np.array([1, 1])))["recall"]
    0.5
    """
    return TrainerMetrics(measures, id2label, options)


class TrainerMetrics:
    """Takes all predictions at once or, for `batch_eval_metrics`, batch by batch. `report` is the latest."""

    def __init__(self, measures: str | Iterable[str], id2label: IdNames | None, options: Options) -> None:
        Accumulator(**options)  # Bad settings should fail now, and not after the first epoch.
        if id2label is not None and options.get("labels") is not None:
            raise InputError("id2label names the classes. To leave some out of the averages, pass exclude=.")
        self.report: Report | None = None
        self._measures = [
            Measure.parse(name) for name in ([measures] if isinstance(measures, str) else measures)
        ]
        self._names = None if id2label is None else _in_id_order(id2label)
        self._options = options
        self._total: Accumulator | None = None

    def __call__(self, prediction: Container, compute_result: bool = True) -> dict[str, float]:
        outputs, truth = prediction[0], prediction[1]
        # After a failure, the next evaluation starts afresh.
        total, self._total = self._total, None
        # With eval_do_concat_batches=False, both are lists of batches.
        for output, true in (
            zip(outputs, truth, strict=True) if isinstance(truth, list) else [(outputs, truth)]
        ):
            if isinstance(true, tuple):
                raise InputError("The Trainer passed several label columns. Choose one with label_names=.")
            total = self._updated(total, output[0] if isinstance(output, tuple | list) else output, true)
        if not compute_result or total is None:
            self._total = total
            return {}
        report = self.report = total.report(list(map(str, self._measures)))
        names = [name for measure in self._measures for name in expand(measure, report.evidence)]
        return {name: float(report[name].value) for name in names or _default_measures(report)}

    def _updated(self, total: Accumulator | None, output: Container, true: Container) -> Accumulator:
        """Add a batch of model output. The first one shows the task, so the accumulator is made only then."""
        task, truth = self._options.get("task"), to_numpy(true)
        scores = "float" in str(output.dtype)
        if task is None and (output.ndim == 3 or (output.ndim == 2 and self._names and not scores)):
            task = "entities"
        if task == "entities" or isinstance(task, Entities):
            entities = task if isinstance(task, Entities) else Entities()
            entities = replace(entities, id2label=self._names or entities.id2label)
            total = total or Accumulator(**self._options | Options(task=entities))
            total.update(truth, output)
            return total
        if getattr(task, "name", task) == "labels" and truth.ndim == 2:
            truth, output = truth[truth != PADDING], output[true != PADDING]
        # A model with one output has one name, but two classes.
        names = self._names if self._names and len(self._names) > 1 else None
        if total is None:
            options = Options(logits=scores, labels=names) | self._options
            total = Accumulator(keep_scores=any(m.name in SCORE_MEASURES for m in self._measures), **options)
        if names and truth.shape[1:] in ((), (1,)):
            total.update(_named(truth, names), *((None, output) if scores else (_named(output, names),)))
        else:
            total.update(truth, *((None, output) if scores else (output,)))
        return total


def _in_id_order(id2label: IdNames) -> tuple[str, ...]:
    names = names_by_id(id2label)
    if names.keys() != set(range(len(names))):
        raise InputError(f"id2label has the keys {listed(names)}. Pass the name of each id from 0 up.")
    return tuple(names[place] for place in range(len(names)))


def _named(ids: Container, names: tuple[str, ...]) -> Coded:
    """A column of class ids as the names that they stand for."""
    codes = to_numpy(ids).ravel()
    if (unknown := ~np.isin(codes, np.arange(len(names)))).any():
        raise InputError(
            f"id2label has no name for {listed(np.unique(codes[unknown]).tolist())}. "
            "Pass the id2label of this model, and evaluate only rows that have a label."
        )
    return Coded(codes.astype(np.int64), names)


def _default_measures(report: Report) -> list[str]:
    """Precision, recall and F1 under the report's own average, and accuracy where it has a meaning."""
    average = report.headline.removesuffix("f1")
    three = [average + name for name in THREE]
    return [*three, "accuracy"] if report.evidence.traits.exclusive else three
