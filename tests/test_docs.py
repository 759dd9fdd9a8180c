"""The command lines in the docs run, and their links lead somewhere. Python examples run as doctests."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from fmeasure.cli.main import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = sorted(
    {
        line
        for page in PAGES
        for line in re.findall(
            r"^(?:\$ )?fmeasure (.*examples/.*)$", page.read_text(encoding="utf-8"), re.MULTILINE
        )
    }
)


@pytest.mark.parametrize("line", COMMANDS)
def test_a_documented_command_runs(line, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    status = run(shlex.split(line, comments=True))
    assert (status, capsys.readouterr().err) == (0, "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
