"""transformers: `compute_metrics` for the Trainer. Nothing here imports the library."""

import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from traceback import walk_stack
from types import FrameType
from typing import TypeAlias, Unpack, cast

import numpy as np

from fmeasure.accumulator.accumulator import Accumulator
from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import to_numpy
from fmeasure.core.coded import in_order
from fmeasure.core.errors import InputError, listed, quoted
from fmeasure.core.types import Label
from fmeasure.integrations.one_measure import for_positive_class, in_model_order
from fmeasure.measures.measure import SCORE_MEASURES, THREE, Measure
from fmeasure.results.estimates import expand
from fmeasure.results.report import Report
from fmeasure.tasks.classes.names import renamed
from fmeasure.tasks.entities.task import Entities
from fmeasure.tasks.id2label import names_by_id
from fmeasure.tasks.registry import task_named
from fmeasure.tasks.task import Task
from fmeasure.verbs.job import Options
from fmeasure.verbs.keywords import settings_from

IdNames: TypeAlias = Mapping[int, str] | Sequence[str]
"""The name of each class id, as in a model's `config.id2label`."""

_DEFAULT_NAMES = ("LABEL_0", "LABEL_1")
_TAG = re.compile(r"[BIELSUM]-(.+)")


def compute_metrics(
    measures: str | Iterable[str] = (), *, id2label: IdNames | None = None, **options: Unpack[Options]
) -> "TrainerMetrics":
    """A function for `Trainer(compute_metrics=...)`, for sequence or token classification.

    It gives `measures`, or else precision, recall and F1; one with nothing to score is NaN. `id2label` is the
    model's, and names the classes. Tokens are scored as entities, or each by itself with `task="labels"`.
    The other options are those of `evaluate`, but scores are taken as logits. Those that may not be, as
    probabilities and the output of a model that has only one, are refused without `logits`.

    >>> metrics = compute_metrics(id2label={0: "ham", 1: "spam"}, pos_label="spam")
    >>> metrics((np.array([[0.0, 2.0], [1.0, 0.0]]), np.array([1, 1])))["recall"]
    0.5
    """
    return TrainerMetrics(measures, id2label, options)


class TrainerMetrics:
    """Takes all predictions at once or, for `batch_eval_metrics`, batch by batch. `report` is the latest."""

    def __init__(self, measures: str | Iterable[str], id2label: IdNames | None, options: Options) -> None:
        if options.get("task") is None and any(options.get(name) for name in Entities.keywords()):
            options = options | Options(task="entities")
        Accumulator(**options)  # Bad settings should fail now, and not after the first epoch.
        if id2label is not None and options.get("labels") is not None:
            raise InputError("id2label names the classes. To leave some out of the averages, pass exclude=.")
        self.report: Report | None = None
        self._measures = [
            Measure.parse(name) for name in ([measures] if isinstance(measures, str) else measures)
        ]
        self._names = None if id2label is None else _in_id_order(id2label)
        self._options = options
        self._evaluation: _Evaluation | None = None

    def __call__(self, prediction: Container, compute_result: bool = True) -> dict[str, float]:
        outputs, truth = prediction[0], prediction[1]
        # After a failure here, or an interruption of the Trainer's loop, the next evaluation starts afresh.
        evaluation, self._evaluation, loop = self._evaluation, None, _evaluation_loop()
        if evaluation is None or evaluation.loop is not loop:
            ranks = any(measure.name in SCORE_MEASURES for measure in self._measures)
            evaluation = _Evaluation(self._names, self._options, ranks, loop)
        # With eval_do_concat_batches=False, both are lists of batches.
        for output, true in (
            zip(outputs, truth, strict=True) if isinstance(truth, list) else [(outputs, truth)]
        ):
            if isinstance(true, tuple):
                raise InputError("The Trainer passed several label columns. Choose one with label_names=.")
            output = output[0] if isinstance(output, tuple | list) else output
            evaluation.add(_entry(output, "logits"), _entry(true, "labels"))
        if not compute_result:
            self._evaluation = evaluation
            return {}
        report = self.report = evaluation.finished().report(list(map(str, self._measures)))
        names = [name for measure in self._measures for name in expand(measure, report.evidence)]
        return {name: float(report[name].value) for name in names or self._default_measures(report)}

    def _default_measures(self, report: Report) -> list[str]:
        """Precision, recall and F1 under the report's own average, and accuracy where it has a meaning."""
        averages = [report.headline.removesuffix("f1")]
        if (
            averages == [""]
            and len(self._names or ()) == 2
            and report.evidence.traits.exclusive
            and self._options.get("pos_label") is None
        ):
            # Names such as "toxic" and "clean" do not say that id 1 is the class to find.
            averages = ["", "macro_"] if self._names == _DEFAULT_NAMES else ["macro_"]
        three = [average + name for average in averages for name in THREE]
        return [*three, "accuracy"] if report.evidence.traits.exclusive else three


@dataclass
class _Evaluation:
    """The batches of one pass over the evaluation set.

    Attributes:
        options: Those of the user; and once `total` exists, also the task, the scale and the classes' names.
        loop: The frame of the Trainer's loop that sends them, if a Trainer does.
        waiting: Batches whose scores may be logits or probabilities, until a later one shows which.
    """

    names: tuple[str, ...] | None
    options: Options
    keep_scores: bool
    loop: FrameType | None
    total: Accumulator | None = None
    of_entities: bool = False
    waiting: list[tuple[Container, Container]] = field(default_factory=list)

    def add(self, output: Container, truth: Container) -> None:
        if self.total is None:
            task = self._task(output, truth)
            logits = self._are_logits(task, output, truth)
            if logits is None:
                self.waiting.append((to_numpy(output).copy(), to_numpy(truth).copy()))
                return
            self._start(task, logits=logits)
        self._count(output, truth)

    def finished(self) -> Accumulator:
        if self.total is not None or not self.waiting:
            return self.total or Accumulator()
        scores = np.concatenate([output.ravel() for output, _ in self.waiting])
        output, truth = self.waiting[0]
        if not np.isin(scores, (0, 1)).all():
            why = (
                "The model has one output, which transformers trains by squared error"
                if output.size == len(output)
                else "Every output is from 0 to 1"
            )
            raise InputError(
                f"{why}, so these may not be logits.\nPass logits=True if they are, and logits=False if not. "
                "Outputs that are no probabilities either also need a cut, such as threshold=0.5."
            )
        return self._start(self._task(output, truth), logits=False)

    def _task(self, output: Container, truth: Container) -> Task:
        """The task that was named, or else the one that the shapes of a batch show."""
        task = self.options.get("task")
        if task is None:
            tagged = any(map(_TAG.fullmatch, self.names or ()))
            ids = output.ndim == 2 and not _are_scores(output)
            if output.ndim == 3 or (ids and self.names and (tagged or output.shape[1] != len(self.names))):
                task = "entities"
            else:
                task = "multilabel" if truth.ndim == 2 and truth.shape[1] > 1 else "labels"
        return task if isinstance(task, Task) else task_named(task)()

    def _are_logits(self, task: Task, output: Container, truth: Container) -> bool | None:
        """Whether the outputs are logits, or None if they may not be and that would change a figure."""
        if (given := self.options.get("logits")) is not None:
            return given
        if isinstance(task, Entities) or not _are_scores(output):
            return False
        one_each = prod(output.shape) == prod(truth.shape)
        if one_each and task.traits.exclusive:
            return None
        only_largest = not (one_each or self.keep_scores) and self.options.get("threshold") is None
        return True if only_largest or not ((output >= 0) & (output <= 1)).all() else None

    def _start(self, task: Task, *, logits: bool) -> Accumulator:
        options = in_model_order(self.options) | Options(task=task, logits=logits)
        # A model with one output has one name, but two classes.
        if self.names and len(self.names) > 1:
            options |= cast(Options, {"id2label": self.names})
            if isinstance(task, Entities) and (types := _entity_types(self.names, options)):
                options["labels"] = types
        self.total, self.options = Accumulator(keep_scores=self.keep_scores, **options), options
        self.of_entities = isinstance(task, Entities)
        while self.waiting:
            self._count(*self.waiting.pop(0))
        return self.total

    def _count(self, output: Container, truth: Container) -> None:
        if self.total is None:
            return
        if self.of_entities or not _are_scores(output):
            self.total.update(truth, output)
        elif prod(output.shape) == prod(truth.shape):
            self.total.update(truth, y_score=for_positive_class(output, self.options))
        else:
            self.total.update(truth, y_score=output)


def _evaluation_loop() -> FrameType | None:
    """The Trainer does not say when an evaluation begins, but each is one call of its `evaluation_loop`."""
    frames = (frame for frame, _ in walk_stack(inspect.currentframe()))
    return next((frame for frame in frames if frame.f_code.co_name == "evaluation_loop"), None)


def _entry(given: Container, key: str) -> Container:
    """The array in a mapping of a model's outputs or labels."""
    if not isinstance(given, Mapping):
        return given
    if key not in given and len(given) != 1:
        raise InputError(
            f"The Trainer passed {listed(given)}, and none is named {quoted(key)}. Choose one with "
            f"{'preprocess_logits_for_metrics' if key == 'logits' else 'label_names'}=."
        )
    return given[key] if key in given else next(iter(given.values()))


def _are_scores(output: Container) -> bool:
    return "float" in str(output.dtype)


def _in_id_order(id2label: IdNames) -> tuple[str, ...]:
    names = names_by_id(id2label)
    if names.keys() != set(range(len(names))):
        raise InputError(f"id2label has the keys {listed(names)}. Pass the name of each id from 0 up.")
    return tuple(names.values())


def _entity_types(tags: Sequence[str], options: Options) -> list[Label]:
    """The types that a model can tag, so that one without any entity in the data is still a class."""
    found = [_TAG.fullmatch(tag) for tag in tags if tag != "O"]
    types = [tag[1] for tag in found if tag]
    return list(in_order(renamed(types, settings_from(options)))) if all(found) else []
