"""The options that tasks declare, as options of a subcommand."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import make_dataclass
from functools import wraps
from typing import Annotated, Optional

from cyclopts import Parameter

from fmeasure.cli.options import TASK, Shared
from fmeasure.core.errors import flag_of
from fmeasure.tasks.registry import every_task, task_named
from fmeasure.tasks.task import BUILT_IN, Task, TaskOption

Command = Callable[..., int]


def likely_tasks(arguments: Sequence[str]) -> list[type[Task]]:
    """The tasks whose options these arguments are likely to use. Importing all would slow the start."""
    words = {argument.removeprefix("--task=") for argument in arguments}
    if not words.isdisjoint(("--help", "-h")):
        return every_task()
    return [task_named(name) for name in BUILT_IN if name in words]


def with_task_options(command: Command, tasks: Iterable[type[Task]]) -> Command:
    """The same subcommand, with the options of some tasks among its shared ones."""
    declared: defaultdict[str, dict[str, TaskOption]] = defaultdict(dict)
    for task in tasks:
        for name, declaration in task.command_line_options().items():
            declared[name][task.name] = declaration
    signature = inspect.signature(command)
    if not declared or "shared" not in signature.parameters:
        return command
    added = [(name, _annotation(name, by_task), None) for name, by_task in declared.items()]
    namespace = {"__doc__": Shared.__doc__, "__module__": __name__}
    extended = make_dataclass(
        "Shared", added, bases=(Shared,), namespace=namespace, frozen=True, kw_only=True
    )

    @wraps(command)
    def wrapper(*arguments: object, **keywords: object) -> int:
        return command(*arguments, **keywords)

    # cyclopts reads both the signature and the annotations.
    parameters = {**signature.parameters}
    parameters["shared"] = parameters["shared"].replace(annotation=extended)
    vars(wrapper)["__signature__"] = signature.replace(parameters=list(parameters.values()))
    wrapper.__annotations__ = {**command.__annotations__, "shared": extended}
    return wrapper


def _annotation(name: str, by_task: dict[str, TaskOption]) -> object:
    """Tasks that have an option of the same name share it, and each explains it."""
    text = " ".join(f"{task.title()}: {declaration.help}" for task, declaration in by_task.items())
    flag = flag_of(name)
    kind = next(iter(by_task.values())).command_line
    return Annotated[Optional[kind], Parameter(name=flag, group=TASK, help=text)]  # noqa: UP045
