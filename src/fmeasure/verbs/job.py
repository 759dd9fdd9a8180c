"""The keywords that the verbs share, and the one way from them to evidence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypedDict

from fmeasure.arrays.column import Container
from fmeasure.audits.partial_truth import marked, reweighted
from fmeasure.audits.sheet_checks import with_sheet_design, with_sheet_threshold
from fmeasure.core.cost import Cost
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.inputs.binning import without_binnings
from fmeasure.inputs.per_row import group_notes
from fmeasure.inputs.rows import DATA_KEYWORDS, Request, Rows, Source
from fmeasure.inputs.runs import Runs
from fmeasure.results.provenance import Provenance
from fmeasure.tables.gather import engine_of
from fmeasure.tables.partitions import Distributed
from fmeasure.tasks.classes.mistaken_input import (
    refuse_joined_labels,
    refuse_one_hot,
    refuse_unshared_classes,
    without_confidences,
)
from fmeasure.tasks.classes.names import CaseClash
from fmeasure.tasks.classes.prevalence import at_prevalence, refuse_other_mix
from fmeasure.tasks.classes.score_columns import refuse_other_class
from fmeasure.tasks.registry import task_for
from fmeasure.tasks.task import Task
from fmeasure.verbs.keywords import settings_from


class Options(TypedDict, total=False):
    """The keywords of every verb; `evaluate` describes them. Any other is an option of the task."""

    task: str | Task | None
    data: Container
    labels: Iterable[Label] | None
    exclude: Container
    pos_label: Container
    threshold: Container
    cost: Cost | None
    sample_weight: Container
    count: Container
    by: Container
    cluster: Container
    strata: Container
    per: Container
    period: Container
    prevalence: float | Mapping[Container, float] | None
    sampled_by: Literal["truth", "prediction", "other"] | None
    ids: Container
    missing: Literal["error", "miss", "drop", "estimate"]
    case: Literal["keep", "fold"] | None
    scores: Literal["positive", "confidence"] | None
    rename: Mapping[Container, Label] | None
    ignore: Container
    logits: bool
    level: float
    seed: int


@dataclass(frozen=True, eq=False)
class Job:
    """One call of a verb, with its arguments sorted and checked.

    Attributes:
        inferred: Whether the task was taken from the look of the data, because the user named none.
        trusted: Whether to score input that looks mistaken: because it is only the first batches of the data,
            or because it came straight from an estimator.
    """

    task: Task
    request: Request
    settings: Settings
    inferred: bool = False
    trusted: bool = False

    @classmethod
    def of(
        cls,
        options: Options,
        y_true: Container,
        y_pred: Container = None,
        y_score: Container = None,
        /,
        **more: Container,
    ) -> "Job":
        """A job for one model. `more` sets other fields of the request, or those of several models."""
        given: dict[str, Container] = {name: value for name, value in options.items() if value is not None}
        cost = given.get("cost")
        if cost is not None and not isinstance(cost, Cost):
            raise InputError(f"cost is {quoted(cost)}. Pass prices as in cost=Cost(miss=10, false_alarm=1).")
        outputs = {"y_pred": y_pred, "y_score": y_score}
        columns: dict[str, Container] = {
            name: (value,) for name, value in outputs.items() if value is not None
        }
        if isinstance(y_pred, Runs) or isinstance(y_score, Runs):
            raise InputError("Runs is for evaluate and compare. Here, pass the output of one run.")
        columns |= {name: given.get(name) for name in DATA_KEYWORDS}
        columns["by"], columns["binnings"] = without_binnings(columns["by"])
        request = Request(y_true, costs=cost.columns if cost else {}, **columns | more)
        shared = Options.__annotations__
        of_task = {name: value for name, value in options.items() if name not in shared}
        task = task_for(given.get("task"), request, of_task, shared)
        return cls(task, request, settings_from(given), inferred="task" not in given)

    def rows(self) -> Rows:
        """Read the columns."""
        self.task.check(self.settings)
        request, rows = self.request, self.task.gather(self.request, self.settings)
        if self.settings.threshold is not None and (rows.predictions or not rows.scores):
            raise InputError(
                f"{option('threshold')} turns scores into predictions. "
                f"Pass {option('y_score')} with it, and leave out {option('y_pred')}."
            )
        return replace(rows, predictions=()) if request.needs == "scores" else rows

    def with_data(self, data: Container) -> "Job":
        """The same job on another table. With None, it can be sent to workers without a copy of the table."""
        return replace(self, request=replace(self.request, data=data))

    def rows_of(self, data: Container) -> Rows:
        """Read the same columns of another table."""
        return self.with_data(data).rows()

    def observe(self, rows: Rows) -> list[Observed]:
        """Count the rows, for each model."""
        observed = self.task.observe(*marked(self.task, rows, self.settings))
        if self.inferred:
            refuse_one_hot(observed[0])
        return observed

    def undecided(self, observed: Sequence[Observed], source: Source) -> list[Evidence]:
        """Settle the classes, and make no predictions of scores."""
        observed, settings, of_sample = reweighted(observed, self.settings)
        try:
            evidence = self.task.settle(observed, settings)
        except CaseClash as clash:
            raise InputError(f"{_place(source, clash.column)}{clash}") from None
        first = evidence[0]
        if first.scored is not None and first.positive is not None and first.scored.scores.shape[1] == 1:
            for header in source.columns.get("score", ()):
                refuse_other_class(
                    header, first.classes, first.classes[first.positive], first.settings.rename
                )
        if notes := [*of_sample, *group_notes(first.units.groups)]:
            evidence = [replace(own, notes=(*own.notes, *notes)) for own in evidence]
        if not self.trusted:
            for model in evidence:
                refuse_unshared_classes(model)
            if self.inferred:
                refuse_joined_labels(first)
            refuse_other_mix(first)
            evidence = without_confidences(evidence)
        return at_prevalence(with_sheet_design(evidence, self.settings, source))

    def settle(self, observed: Sequence[Observed], source: Source) -> tuple[Provenance, list[Evidence]]:
        """Settle the classes, and turn scores into predictions."""
        evidence = self.task.decide(with_sheet_threshold(self.undecided(observed, source)), source.models)
        return Provenance(self.task, source), with_sheet_design(evidence, self.settings, source)

    def run(self) -> tuple[Provenance, list[Evidence]]:
        """Read, count and settle. Spark and Dask do the first two on their workers."""
        if isinstance(engine := engine_of(self.request.data), Distributed):
            from fmeasure.verbs.on_workers import count_on_workers

            if counted := count_on_workers(
                engine, self.with_data(None).rows_of, self.task, self.request, self.settings
            ):
                if self.inferred:
                    refuse_one_hot(counted.models[0])
                provenance, evidence = self.settle(counted.models, counted.source)
                return provenance, counted.finished(evidence)
        rows = self.rows()
        return self.settle(self.observe(rows), rows.source)


def _place(source: Source, column: int) -> str:
    """Where the truth, or a model's predictions, came from."""
    names = source.columns.get("prediction" if column else "truth", ())
    model = f"model {quoted(source.models[column - 1])}" if column and source.models else ""
    where = ", ".join(filter(None, (source.name, f"column {quoted(names[0])}" if len(names) == 1 else model)))
    return f"{where}: " if where else ""
