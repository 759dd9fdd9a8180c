"""Run the transcripts in the guides and the README. The tests compare their output with what the pages show.

`python -m docs.transcripts [PAGE ...]` writes the present output into the pages, and saves their pictures.

A page runs from top to bottom in an empty folder that holds a copy of examples/. Three kinds of fenced
block take part: `console` with `$` prompts, `pycon` with `>>>` prompts, and any with `title="NAME"`, which is
written to that file. In the output that a page shows, a paragraph `...` stands for omitted paragraphs.
"""

import contextlib
import difflib
import doctest
import io
import os
import re
import shlex
import shutil
import sys
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

from fmeasure.cli.main import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]
BLOCK = re.compile(r'^```(?P<kind>\w+)(?: title="(?P<file>.+?)")?\n(?P<body>.*?)^```$', re.M | re.S)
STEP = re.compile(
    r"^(?P<typed>\$ (?:.*\\\n)*.*\n|>>> .*\n(?:\.\.\. .*\n)*)(?P<shown>(?:(?!\$ |>>> ).*\n)*)", re.M
)


@dataclass
class Terminal:
    """Runs what a reader types, and keeps Python's names and the last exit status between steps."""

    names: dict = field(default_factory=dict)
    status: int = 0

    def output_of(self, typed):
        output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        with (
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(output),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", module="pyspark")
            if typed.startswith("$"):
                self._command(shlex.split(typed[2:].replace("\\\n", " ")))
            else:
                source = "".join(line[4:] for line in typed.splitlines(keepends=True))
                exec(compile(source, "<guide>", "single"), self.names)
        return re.sub(r"[ \r]+$", "", output.buffer.getvalue().decode(), flags=re.M)

    def _command(self, words):
        match words:
            case ["fmeasure", *arguments]:
                self.status = run(arguments)
            case ["echo", "$?"]:
                print(self.status)
            case ["head", "-n", count, path]:
                print(*Path(path).read_text("utf-8-sig").splitlines()[: int(count)], sep="\n")
            case _:
                raise ValueError(f"A transcript cannot run {shlex.join(words)}.")


def updated(shown, printed):
    """Return what a page should show of the printed output, leaving out the same paragraphs as before."""
    if doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS):
        return shown
    paragraphs = shown.strip("\n").split("\n\n")
    if "..." not in paragraphs:
        return printed

    def closest(old):
        candidates = printed.strip("\n").split("\n\n")
        return max(
            candidates, key=lambda new: difflib.SequenceMatcher(None, old, new[: len(old)], False).ratio()
        )

    return "\n\n".join(old if old == "..." else closest(old) for old in paragraphs) + "\n"


def follow(page, folder):
    """Run a page in a folder, and return its text with the present output."""
    terminal = Terminal()

    def step(found):
        return found["typed"] + updated(found["shown"], terminal.output_of(found["typed"]))

    def block(found):
        if found["file"]:
            Path(found["file"]).write_text(found["body"], "utf-8")
        if found["kind"] not in ("console", "pycon"):
            return found[0]
        return f"```{found['kind']}\n{STEP.sub(step, found['body'])}```"

    shutil.copytree(ROOT / "examples", folder / "examples")
    with contextlib.chdir(folder), contextlib.ExitStack() as stack:
        stack.callback(pyplot.close, "all")
        return BLOCK.sub(block, page.read_text("utf-8"))


def pictures(page):
    """The names of the pictures that a page shows. Its own code must save each."""
    return re.findall(r"\]\(pictures/(.+?)\)", page.read_text("utf-8"))


def refresh(page):
    with tempfile.TemporaryDirectory() as folder:
        page.write_text(follow(page, Path(folder)), "utf-8")
        for name in pictures(page):
            picture = Image.open(Path(folder, name)).convert("RGB").quantize(64)
            picture.save(page.parent / "pictures" / name, optimize=True)


if __name__ == "__main__":
    os.environ["PYSPARK_PYTHON"] = sys.executable
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(page)
