"""Finding a task by its name or by the look of the data, and giving it its options."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from itertools import chain, islice

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import head, is_row, to_list
from fmeasure.arrays.indicators import is_matrix
from fmeasure.core.errors import InputError, option, suggestion
from fmeasure.core.settings import require_choice
from fmeasure.inputs.rows import Request
from fmeasure.tables.hub_datasets import true_class_names
from fmeasure.tasks.task import BUILT_IN, DEFINED, Task

ENTRY_POINTS = "fmeasure.tasks"
"""The group of entry points under which an installed package offers its tasks."""

_TAG = re.compile(r"[BIELSUM]-.|[BI]_.")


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
        name = _evident_task(request) if task is None else task
        if task is None and name == "labels":
            given.setdefault("any_shape", False)  # Only the user can say that a matrix is a mask.
        task = task_named(name)()
    if getattr(task, "id2label", False) is None and (names := true_class_names(request)):
        given.setdefault("id2label", names)
    for name in sorted(options.keys() - task.keywords()):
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


def _evident_task(request: Request) -> str:
    """Return "multilabel" for a matrix, several columns or lists of labels, and otherwise "labels"."""
    truth = request.y_true
    if request.data is not None or truth is None:
        return "multilabel" if isinstance(truth, list | tuple) and len(truth) > 1 else "labels"
    if isinstance(truth, Mapping):
        sides = (side for side in (truth, *request.y_pred) if isinstance(side, Mapping))
        cells = (cell for side in sides for cell in islice(side.values(), 1000))
        if not any(is_row(cell) or isinstance(cell, Mapping) for cell in cells):
            return "labels"
        raise InputError(
            f"y_true is a mapping. Pass {option('task', 'retrieval')} for queries, {option('task', 'sets')} "
            "for documents, or a list of labels."
        )
    matrix = is_matrix(Column(truth, "y_true"))
    listed = isinstance(truth, list | tuple) and len(truth) > 0 and isinstance(truth[0], list)
    if listed or (matrix and len(getattr(truth, "shape", (0,))) == 1):
        _refuse_other_tasks(head(truth, 1000))
    return "multilabel" if matrix else "labels"


def _refuse_other_tasks(rows: Container) -> None:
    """Scored as sets of labels, tags and spans would give a number that looks right and is not."""
    rows = [row for row in to_list(rows) if hasattr(row, "__iter__")]
    items = list(chain.from_iterable(rows))
    plain = dict.fromkeys(items) if set(map(type, items)) <= {str, int, bool, float} else {}
    for item in plain or items:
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
    labels = {label for label in plain if label == label} - {0, 1}  # NaN is a missing cell of a matrix.
    if labels and sum(map(len, map(set, rows))) < 0.95 * len(items):
        raise InputError(
            "The lists in y_true repeat their labels, as those of a sentence's tokens do. To score each "
            f"position, pass {option('task', 'labels')}. To score each list as a set, pass "
            f"{option('task', 'multilabel')}."
        )
