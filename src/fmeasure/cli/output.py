"""Where a result goes, in which format, and what the user sees meanwhile."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Timer
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from fmeasure.core.atomic import write_atomically
from fmeasure.core.errors import InputError, quoted
from fmeasure.results.result import Result

_OUTPUT = Group("Output", sort_key=4)
_SUFFIXES = {".json": "json", ".md": "markdown", ".csv": "csv", ".html": "html", ".xml": "junit"}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where the result goes.

    Attributes:
        format: Default text, or what the name of the output file suggests. junit is for check.
        output: Write to this file, atomically, in place of standard output.
        show: Put this column of yours beside the mistakes on an HTML page. Repeatable.
    """

    format: Annotated[
        Literal["text", "json", "markdown", "csv", "html", "junit"] | None, Parameter(group=_OUTPUT)
    ] = None
    output: Annotated[str | None, Parameter(name=["--output", "-o"], group=_OUTPUT)] = None
    show: Annotated[list[str] | None, Parameter(group=_OUTPUT)] = None

    def __post_init__(self) -> None:
        if self.show and self._form != "html":
            raise InputError("--show is for a page. Add -o report.html, or list the mistakes with errors.")

    @contextmanager
    def working(self, inputs: Iterable[str | os.PathLike[str]]) -> Iterator[None]:
        """Refuse to overwrite an input before any work is done, and show progress if that takes long."""
        if self.output not in (None, "-"):
            refuse_overwriting(self.output, inputs)
        with _progress():
            yield

    @property
    def _form(self) -> str:
        return self.format or _SUFFIXES.get(Path(self.output or "").suffix.lower(), "text")

    def pieces(self, result: Result) -> Iterable[str]:
        """As `render`, but CSV is only made while it is written."""
        return result.csv_pieces() if self._form == "csv" else [self.render(result)]

    def render(self, result: Result) -> str:
        form = self._form
        if form != "text" and not hasattr(result, f"to_{form}"):
            raise InputError(f"--format {form} is for fmeasure check.")
        if form == "html":
            return result.to_html(self.show or ())
        text: str = str(result) if form == "text" else getattr(result, f"to_{form}")()
        return text if text.endswith("\n") else text + "\n"

    def write(self, text: str | Iterable[str]) -> None:
        pieces = [text] if isinstance(text, str) else text
        content = (piece.encode(errors="backslashreplace") for piece in pieces)
        if self.output not in (None, "-"):
            write_atomically(self.output, content)
        else:
            sys.stdout.buffer.writelines(content)
            sys.stdout.buffer.flush()


TO_SCREEN = Output()


def refuse_overwriting(target: str, inputs: Iterable[str | os.PathLike[str]]) -> None:
    if not Path(target).parent.is_dir():
        raise InputError(f"{quoted(target, 200)} cannot be written: its folder does not exist.")
    if os.path.isfile(target) and any(
        os.path.exists(path) and os.path.samefile(target, path) for path in inputs
    ):
        raise InputError(f"{quoted(target, 200)} is an input, and would be overwritten. Choose another name.")


@contextmanager
def _progress() -> Iterator[None]:
    """A spinner with the time so far, on a terminal, after the first second."""

    def start() -> None:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

        columns = SpinnerColumn(), "Reading and scoring", TimeElapsedColumn()
        shown = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        stack.enter_context(shown).add_task("")

    timer = Timer(1, start)
    with ExitStack() as stack:
        if sys.stderr.isatty():
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
                timer.join()
        else:
            yield
