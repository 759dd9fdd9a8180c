"""Finding a task by its name, and giving it the options among a verb's keywords."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module

from fmeasure.core.errors import InputError, option, suggestion
from fmeasure.core.settings import require_choice
from fmeasure.inputs.rows import Request
from fmeasure.tables.hub_datasets import true_class_names
from fmeasure.tasks.infer_task import evident_task
from fmeasure.tasks.task import BUILT_IN, DEFINED, Task

ENTRY_POINTS = "fmeasure.tasks"
"""The group of entry points under which an installed package offers its tasks."""


def task_named(name: str) -> type[Task]:
    """The class of a task. A built-in one is imported alone, so that the command starts quickly."""
    if name not in tuple(DEFINED):
        if name in BUILT_IN:
            import_module(f"fmeasure.tasks.{name}.task")
        else:
            require_choice("task", name, tuple(task.name for task in every_task()))
    return DEFINED[name]


def every_task() -> list[type[Task]]:
    """The built-in tasks, and then those of installed packages and of the running program."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS):
        entry.load()
    return [task_named(name) for name in dict.fromkeys((*BUILT_IN, *DEFINED))]


def task_for(
    task: str | Task | None, request: Request, options: Mapping[str, object], shared: Iterable[str]
) -> Task:
    """The task that was asked for, or else the one that the data shows, with its options set.

    `options` holds the keywords that are not among the `shared` ones of every task. None means not given.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if not isinstance(task, Task):
        name = evident_task(request) if task is None else task
        if task is None and name == "labels":
            given.setdefault("any_shape", False)  # Only the user can say that a matrix is a mask.
        task = task_named(name)()
    if getattr(task, "id2label", False) is None and (names := true_class_names(request)):
        given.setdefault("id2label", names)
    for name in sorted(options.keys() - task.keywords()) if options else ():
        _refuse_foreign(name, name in given, task, shared)
    return replace(task, **given) if given else task


def _refuse_foreign(name: str, given: bool, task: Task, shared: Iterable[str]) -> None:
    """Refuse a keyword that no task has, or a value for an option of another task."""
    tasks = every_task()
    if not any(name in other.keywords() for other in tasks):
        known = [*shared, *(keyword for other in tasks for keyword in other.keywords())]
        raise TypeError(f"Unexpected keyword {name!r}.{suggestion(name, known)}")
    if given:
        raise InputError(f"{option(name)} is not an option of the task {task.name}. Check {option('task')}.")
