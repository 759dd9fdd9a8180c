"""The command lines in the docs run, and their links lead somewhere. Python examples run as doctests."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from fmeasure.cli.main import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = {
    page.name: lines
    for page in PAGES
    if (lines := re.findall(r"^(?:\$ )?fmeasure (.*examples/.*)$", page.read_text("utf-8"), re.MULTILINE))
}


@pytest.mark.parametrize("page", COMMANDS)
def test_a_pages_commands_run_in_order(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for line in COMMANDS[page]:
        assert (run(shlex.split(line, comments=True)), capsys.readouterr().err) == (0, ""), line


def test_the_readme_shows_what_its_first_report_prints(monkeypatch, capsys):
    line, shown = re.search(
        r"^\$ fmeasure (.*)\n(.*?), \.\.\.", PAGES[0].read_text("utf-8"), re.MULTILINE
    ).groups()
    monkeypatch.chdir(ROOT)
    run(shlex.split(line))
    assert shown in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
