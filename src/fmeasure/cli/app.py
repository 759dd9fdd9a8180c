"""The parser of the command line: the subcommands, each with the options that apply to it."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import make_dataclass
from functools import wraps
from importlib import import_module
from typing import Annotated, Optional

from cyclopts import App, CycloptsError, Group, Parameter, UnknownOptionError

from fmeasure.cli.config import UnknownKey, fill_from_config
from fmeasure.cli.options import COMMANDS, NOT_FOR, TASK, Shared
from fmeasure.cli.output import Output
from fmeasure.core.errors import InputError, flag_of
from fmeasure.core.version import __version__
from fmeasure.tasks.proposing import ProposingTask
from fmeasure.tasks.registry import every_task, task_named
from fmeasure.tasks.task import BUILT_IN, Task, TaskOption

Command = Callable[..., int]


def dispatch(arguments: Sequence[str]) -> int:
    """Parse a command line, run its subcommand, and return the exit status."""

    def attempt(tasks: Sequence[type[Task]]) -> int:
        return int(_app(arguments, tasks)(list(arguments), exit_on_error=False, print_error=False) or 0)

    try:
        try:
            return attempt(_likely_tasks(arguments))
        except (UnknownOptionError, UnknownKey):  # Nothing has run yet, and the option may be another task's.
            return attempt(every_task())
    except CycloptsError as error:
        raise InputError(f"{error}\nSee fmeasure --help.") from None


def _app(arguments: Sequence[str], tasks: Sequence[type[Task]]) -> App:
    app = App(
        name="fmeasure",
        help="Precision, recall and F-measure, with intervals, from CSV, TSV, JSON Lines, Parquet, xlsx, "
        "CoNLL and TREC files.\n\nStart with: fmeasure report predictions.csv\n\n"
        "Exit status: 0 done or passed, 1 a requirement failed, 2 bad input or usage.",
        version=__version__,
        config=fill_from_config,
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=False, json_list=False),
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    own = Group("Options", sort_key=1)
    # Only the subcommand that runs is set up.
    for place, name in enumerate([name for name in arguments[:1] if name in COMMANDS] or COMMANDS):
        module = import_module("fmeasure.cli.apply" if name == "apply" else "fmeasure.cli.commands")
        app.command(_with_task_options(getattr(module, name), tasks), sort_key=place, group_parameters=own)
    return app


def _likely_tasks(arguments: Sequence[str]) -> list[type[Task]]:
    """The tasks whose options these arguments are likely to use. Importing all would slow the start."""
    words = {argument.removeprefix("--task=") for argument in arguments}
    if not words.isdisjoint(("--help", "-h")):
        return every_task()
    return [task_named(name) for name in BUILT_IN if name in words]


def _with_task_options(command: Command, tasks: Iterable[type[Task]]) -> Command:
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
