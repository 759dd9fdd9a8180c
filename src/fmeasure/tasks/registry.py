"""The tasks by name, and the one case where the data names its own."""

import re
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cache
from importlib import import_module
from itertools import chain
from typing import Any

from fmeasure.core.errors import InputError, option
from fmeasure.core.settings import require_choice
from fmeasure.inputs.column import Column
from fmeasure.inputs.containers import to_list
from fmeasure.inputs.indicators import is_matrix
from fmeasure.inputs.rows import Request
from fmeasure.tasks.task import Task

TASKS = ("labels", "multilabel", "entities", "spans", "sets", "retrieval")

_TAG = re.compile(r"[BIELSUM]-.")


@cache
def task_named(name: str) -> type[Task]:
    require_choice("task", name, TASKS)
    found: type[Task] = getattr(import_module(f"fmeasure.tasks.{name}"), name.title())
    return found


def task_for(task: str | Task | None, request: Request, options: Mapping[str, Any]) -> Task:
    """The task that was asked for; without one, labels, or multilabel for a matrix or lists of labels."""
    if not isinstance(task, Task):
        if task is None:
            task = "labels" if options else _evident_task(request)
        task = task_named(task)()
    for name in options.keys() - {field.name for field in fields(task)} if options else ():
        raise InputError(f"{option(name)} is not an option of the task {task.name}. Check {option('task')}.")
    return replace(task, **options) if options else task


def _evident_task(request: Request) -> str:
    truth = request.y_true
    if request.data is not None or truth is None:
        return "multilabel" if isinstance(truth, list | tuple) and len(truth) > 1 else "labels"
    if isinstance(truth, Mapping):
        raise InputError(
            f"y_true is a mapping. Pass {option('task', 'retrieval')} for queries, {option('task', 'sets')} "
            "for documents, or a list of labels."
        )
    matrix = is_matrix(Column(truth, "y_true"))
    listed = isinstance(truth, list | tuple) and len(truth) > 0 and isinstance(truth[0], list)
    if listed or (matrix and len(getattr(truth, "shape", (0,))) == 1):
        _refuse_other_tasks(getattr(truth, "iloc", truth)[:1000])
    return "multilabel" if matrix else "labels"


def _refuse_other_tasks(rows: Any) -> None:
    """Scored as sets of labels, tags and spans would give a number that looks right and is not."""
    items = list(chain.from_iterable(row for row in to_list(rows) if hasattr(row, "__iter__")))
    if set(map(type, items)) <= {int, bool, float}:
        return
    for item in items:
        if isinstance(item, str) and _TAG.match(item):
            other = option("task", "entities")
        elif isinstance(item, tuple | list | Mapping):
            other = f"{option('task', 'spans')} or {option('task', 'sets')}"
        else:
            continue
        raise InputError(
            f"y_true holds lists with items such as {item!r}. Say what they are: pass {other}, or "
            f"{option('task', 'multilabel')} for plain labels."
        )
