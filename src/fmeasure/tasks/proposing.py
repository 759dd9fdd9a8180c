"""Tasks whose models propose items with scores, so that a threshold can be chosen for them."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fmeasure.arrays.column import Container
from fmeasure.core.decision_rule import DecisionRule
from fmeasure.core.evidence import Observed
from fmeasure.core.settings import Settings
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tasks.registry import task_named
from fmeasure.tasks.task import BUILT_IN, DEFINED, Task


@dataclass(frozen=True)
class ProposingTask(Task):
    """A task such as spans or retrieval, whose threshold decides which of the proposed items are kept."""

    @abstractmethod
    def observe_items(self, rows: Rows, settings: Settings, *, by_rank: bool) -> Observed:
        """Count one model's rows with their `ScoredItems`, and refuse an item that has no score.

        With `by_rank`, which only a task with rankings is asked for, an item's score is minus its rank.
        """

    def cut_options(self, settings: Settings) -> dict[str, Any]:
        """What `cut` must know to read outputs as they were read here. A point saves it as JSON."""
        return stored_renaming(settings)

    @classmethod
    @abstractmethod
    def cut(cls, outputs: Container, rule: DecisionRule, options: Mapping[str, Any]) -> Container:
        """Return a model's outputs with only the items that a rule keeps."""


def renaming(options: Mapping[str, Any]) -> Settings:
    """The settings by which the classes are renamed, from a task's `cut_options`."""
    return Settings(rename=options.get("rename"), case=options.get("case"))


def proposing_task(name: str) -> type[ProposingTask] | None:
    """Return the task of this name if it proposes items. A saved result's may no longer be installed."""
    task = task_named(name) if name in BUILT_IN else DEFINED.get(name)
    return task if task is not None and issubclass(task, ProposingTask) else None


def as_predictions(request: Request) -> Request:
    """Return a request that reads a model's outputs as predictions, whichever keyword brought them."""
    needs = None if request.needs == "scores" else request.needs
    return replace(request, y_pred=request.y_pred or request.y_score, y_score=(), needs=needs)


def stored_renaming(settings: Settings) -> dict[str, Any]:
    """The new names of classes, as an operating point saves them."""
    if not settings.rename:
        return {}
    return {"rename": {str(old): new for old, new in settings.rename.items()}, "case": settings.case}
