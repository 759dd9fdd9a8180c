"""The keywords that the verbs share, and the one way from them to evidence."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Literal, TypedDict

from fmeasure.core.cost import Cost
from fmeasure.core.errors import InputError, option, quoted, suggestion
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.inputs.encoding import plain_label
from fmeasure.inputs.labels import read_classes
from fmeasure.inputs.rows import Request, Rows, Source
from fmeasure.reports.about import About
from fmeasure.tasks.registry import task_for
from fmeasure.tasks.scoring import decide
from fmeasure.tasks.spelling import CaseClash
from fmeasure.tasks.task import Task


class Options(TypedDict, total=False):
    """The keywords of every verb; `evaluate` describes them."""

    task: str | Task | None
    data: Any
    labels: Iterable[Any] | None
    exclude: Any
    pos_label: Any
    threshold: Any
    cost: Cost | None
    sample_weight: Any
    count: Any
    by: Any
    cluster: Any
    ids: Any
    missing: Literal["error", "miss", "drop"]
    case: Literal["keep", "fold"] | None
    logits: bool
    level: float
    seed: int


_SETTINGS = {field.name for field in fields(Settings)}
_DATA = ("data", "sample_weight", "count", "by", "cluster", "ids")


@dataclass(frozen=True, eq=False)
class Job:
    """One call of a verb, with its arguments sorted and checked."""

    task: Task
    request: Request
    settings: Settings

    @classmethod
    def of(
        cls, options: Options, y_true: Any, y_pred: Any = None, y_score: Any = None, /, **more: Any
    ) -> "Job":
        """A job for one model. `more` sets other fields of the request, or those of several models."""
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        for name in options.keys() - Options.__annotations__.keys():
            raise TypeError(f"Unexpected keyword {name!r}.{suggestion(name, Options.__annotations__)}")
        cost = given.get("cost")
        if cost is not None and not isinstance(cost, Cost):
            raise InputError(f"cost is {quoted(cost)}. Pass prices as in cost=Cost(miss=10, false_alarm=1).")
        outputs = {"y_pred": y_pred, "y_score": y_score}
        columns: dict[str, Any] = {name: (value,) for name, value in outputs.items() if value is not None}
        columns |= {name: given.get(name) for name in _DATA}
        request = Request(y_true, costs=cost.columns if cost else {}, **columns | more)
        return cls(task_for(given.get("task"), request), request, settings_from(given))

    def rows(self) -> Rows:
        rows = self.task.gather(self.request, self.settings)
        if self.settings.threshold is not None and (rows.predictions or not rows.scores):
            raise InputError(
                f"{option('threshold')} turns scores into predictions. "
                f"Pass {option('y_score')} with it, and leave out {option('y_pred')}."
            )
        return rows

    def settle(self, observed: Sequence[Observed], source: Source) -> tuple[About, list[Evidence]]:
        try:
            evidence = self.task.settle(observed, self.settings)
        except CaseClash as clash:
            raise InputError(f"{_place(source, clash.column)}{clash}") from None
        return About(self.task, source), decide(evidence) if evidence[0].tally is None else evidence

    def run(self) -> tuple[About, list[Evidence]]:
        """Read, count and settle."""
        rows = self.rows()
        return self.settle(self.task.observe(rows, self.settings), rows.source)


def _place(source: Source, column: int) -> str:
    """Where the truth, or a model's predictions, came from."""
    names = source.columns.get("prediction" if column else "truth", ())
    model = f"model {quoted(source.models[column - 1])}" if column and source.models else ""
    where = ", ".join(filter(None, (source.name, f"column {quoted(names[0])}" if len(names) == 1 else model)))
    return f"{where}: " if where else ""


def settings_from(given: Mapping[str, Any]) -> Settings:
    """The settings among a verb's keywords. An operating point brings its own positive class and scale."""
    values = {name: value for name, value in given.items() if name in _SETTINGS and value is not None}
    threshold = values.get("threshold")
    if isinstance(threshold, str | os.PathLike):
        from fmeasure.reports.operating_point import OperatingPoint

        if not os.path.exists(threshold):
            raise InputError(
                f"{option('threshold')} is {quoted(os.fspath(threshold))}: neither a number such as 0.3 nor a file."
            )
        threshold = OperatingPoint.load(threshold)
    if threshold is not None and hasattr(threshold, "threshold"):
        values |= _of_point(threshold, values)
        threshold = threshold.threshold
    if threshold is not None:
        values["threshold"] = _thresholds(threshold)
    for name in ("labels", "exclude"):
        if name in values:
            values[name] = _labels(values[name])
    if "pos_label" in values:
        values["pos_label"] = plain_label(values["pos_label"])
        if isinstance(values["pos_label"], list | tuple | set):
            raise InputError(f"pos_label is {quoted(values['pos_label'])}. Name one class.")
    if given.get("cost") is not None:
        values["prices"] = given["cost"].fixed
    return Settings(**values)


def _of_point(point: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    given = values.get("pos_label")
    if (
        None not in (given, point.pos_label)
        and given != point.pos_label
        and str(given) != str(point.pos_label)
    ):
        raise InputError(
            f"The operating point flags {quoted(point.pos_label)}, but the positive class is {quoted(given)}."
        )
    return {"pos_label": point.pos_label, "logits": point.logits or values.get("logits", False)}


def _labels(labels: Any) -> tuple[Label, ...]:
    return read_classes([labels] if isinstance(labels, str) or not isinstance(labels, Iterable) else labels)


def _thresholds(threshold: Any) -> float | dict[Label, float] | tuple[float, ...]:
    def number(value: Any) -> float:
        value = plain_label(value)
        if not isinstance(value, Real) or value != value:
            raise InputError(f"{option('threshold')} holds {quoted(value)}, which is not a number.")
        return float(value)

    if hasattr(threshold, "items"):
        return {plain_label(label): number(value) for label, value in threshold.items()}
    if isinstance(threshold, Iterable) and getattr(threshold, "ndim", None) != 0:
        return tuple(map(number, threshold))
    return number(threshold)
