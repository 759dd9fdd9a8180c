"""Fitting the shared options to a subcommand: those that tasks declare are added, and idle ones hidden."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import make_dataclass
from functools import wraps
from typing import Annotated, Optional

from cyclopts import Parameter

from fmeasure.cli.options import NOT_FOR, TASK, Shared
from fmeasure.cli.output import Output
from fmeasure.core.errors import flag_of
from fmeasure.tasks.proposing import ProposingTask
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
    """The same subcommand, with the options of some tasks among its shared ones, and idle ones hidden."""
    signature = inspect.signature(command)
    if "shared" not in signature.parameters:
        return command
    declared: defaultdict[str, dict[type[Task], TaskOption]] = defaultdict(dict)
    for task in tasks:
        for name, declaration in task.command_line_options().items():
            declared[name][task] = declaration
    added = [(name, _annotation(name, by_task, command.__name__), None) for name, by_task in declared.items()]
    parameters, annotations = {**signature.parameters}, {**command.__annotations__}
    for name, base, more in (("shared", Shared, added), ("output", Output, [])):
        # What a subcommand has no use for is still parsed, so that the verb can say why it does not apply.
        idle = [key for key in NOT_FOR.get(command.__name__, ()) if key in base.__annotations__]
        more += [(key, Annotated[base.__annotations__[key], Parameter(show=False)], None) for key in idle]
        if more:
            namespace = {"__doc__": base.__doc__, "__module__": __name__}
            fitted = make_dataclass(name, more, bases=(base,), namespace=namespace, frozen=True, kw_only=True)
            parameters[name] = parameters[name].replace(annotation=fitted, default=fitted())
            annotations[name] = fitted

    @wraps(command)
    def wrapper(*arguments: object, **keywords: object) -> int:
        return command(*arguments, **keywords)

    # cyclopts reads both the signature and the annotations.
    vars(wrapper)["__signature__"] = signature.replace(parameters=list(parameters.values()))
    wrapper.__annotations__ = annotations
    return wrapper


def _annotation(name: str, by_task: dict[type[Task], TaskOption], command: str) -> object:
    """Tasks that have an option of the same name share it, and those that the subcommand takes explain it."""
    explaining: defaultdict[str, list[str]] = defaultdict(list)
    for task, declaration in by_task.items():
        if _takes(command, task):
            explaining[declaration.help].append(task.name)
    text = " ".join(f"{', '.join(names).capitalize()}: {words}" for words, names in explaining.items())
    kind = next(iter(by_task.values())).command_line
    parameter = Parameter(name=flag_of(name), group=TASK, help=text, show=bool(text))
    return Annotated[Optional[kind], parameter]  # noqa: UP045


def _takes(command: str, task: type[Task]) -> bool:
    """A sample is drawn from rows with classes, and a threshold cuts their scores or those of items."""
    if command not in ("sample", "threshold"):
        return True
    return task.traits.negatives or (command == "threshold" and issubclass(task, ProposingTask))
