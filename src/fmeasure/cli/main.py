"""The entry point: it picks the subcommand, and turns every way of ending into an exit status."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Group, Parameter, UnknownOptionError

from fmeasure.cli.config import UnknownKey, fill_from_config
from fmeasure.cli.options import COMMANDS
from fmeasure.cli.task_options import likely_tasks, with_task_options
from fmeasure.core.errors import InputError, on_command_line, printable
from fmeasure.core.version import __version__
from fmeasure.kernels.cutover import expect_one_result
from fmeasure.tasks.registry import every_task
from fmeasure.tasks.task import Task

BAD_INPUT, CRASHED, INTERRUPTED, PIPE_CLOSED = 2, 70, 130, 141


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
        app.command(with_task_options(getattr(module, name), tasks), sort_key=place, group_parameters=own)
    return app


def _dispatch(arguments: Sequence[str]) -> int:
    def attempt(tasks: Sequence[type[Task]]) -> int:
        return int(_app(arguments, tasks)(list(arguments), exit_on_error=False, print_error=False) or 0)

    try:
        return attempt(likely_tasks(arguments))
    except (UnknownOptionError, UnknownKey):  # Nothing has run yet, and the option may be another task's.
        return attempt(every_task())


def run(arguments: Sequence[str]) -> int:
    """Run the command in this process, and return its exit status."""
    spelling = on_command_line.set(True)
    try:
        return _dispatch(arguments)
    except CycloptsError as error:
        return _refuse(f"{error}\nSee fmeasure --help.")
    except (InputError, ModuleNotFoundError) as error:
        return _refuse(str(error))
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        on_command_line.reset(spelling)


def _refuse(message: str) -> int:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return BAD_INPUT


def _end_in_order(number: int, frame: object) -> None:
    """By default these signals end Python at once, which would leave copies of the user's files behind."""
    sys.exit(128 + number)


def main() -> None:
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, a hangup stays ignored.
            signal.signal(number, _end_in_order)
    # Collecting while the libraries load, and again on the way out, is a tenth of a small run.
    gc.set_threshold(200_000)
    expect_one_result()
    try:
        status = run(sys.argv[1:])
        gc.freeze()
        sys.exit(status)
    except Exception:
        # Python's own status for a crash is 1, which a release script would read as a failed requirement.
        traceback.print_exc()
        sys.exit(CRASHED)
