"""The tasks by name."""

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cache
from importlib import import_module
from typing import Any

from fmeasure.core.errors import InputError, option
from fmeasure.core.settings import require_choice
from fmeasure.inputs.rows import Request
from fmeasure.tasks.infer_task import evident_task
from fmeasure.tasks.task import Task

TASKS = ("labels", "multilabel", "entities", "spans", "sets", "retrieval")


@cache
def task_named(name: str) -> type[Task]:
    require_choice("task", name, TASKS)
    found: type[Task] = getattr(import_module(f"fmeasure.tasks.{name}.task"), name.title())
    return found


def task_for(task: str | Task | None, request: Request, options: Mapping[str, Any]) -> Task:
    """The task that was asked for; without one, labels, or multilabel for a matrix or lists of labels."""
    if not isinstance(task, Task):
        if task is None:
            task = "labels" if options else evident_task(request)
        task = task_named(task)()
    for name in options.keys() - {field.name for field in fields(task)} if options else ():
        raise InputError(f"{option(name)} is not an option of the task {task.name}. Check {option('task')}.")
    return replace(task, **options) if options else task
