"""The entry point, which turns every way of ending into an exit status.

It imports the libraries late, since `main` must set up the process before they load.
"""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence

from fmeasure.core.errors import InputError, on_command_line, printable

BAD_INPUT, CRASHED, INTERRUPTED, PIPE_CLOSED = 2, 70, 130, 141


def run(arguments: Sequence[str]) -> int:
    """Run the command in this process, and return its exit status."""
    from fmeasure.cli.app import dispatch

    spelling = on_command_line.set(True)
    try:
        return dispatch(arguments)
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
    # The idle threads of NumPy's OpenBLAS would spin for a tenth of a second, and slow the start.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    try:
        from fmeasure.kernels.cutover import expect_one_result

        expect_one_result()
        status = run(sys.argv[1:])
        gc.freeze()
        sys.exit(status)
    except Exception:
        # Python's own status for a crash is 1, which a release script would read as a failed requirement.
        traceback.print_exc()
        sys.exit(CRASHED)
