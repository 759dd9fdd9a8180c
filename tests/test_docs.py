"""The manual's commands run, its guides show what they print, and its links lead somewhere.

Python examples outside the guides run as doctests.
"""

import multiprocessing
import re
import shlex
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

import fmeasure as fm
from docs import transcripts
from docs.transcripts import ROOT
from fmeasure.cli.main import run

PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SPARK_GUIDE = ROOT / "docs" / "guides" / "spark.md"
OUTDATED = "If the new output is right, run `python -m docs.transcripts`, and check the text around it."
COMMANDS = {
    page.name: lines
    for page in PAGES
    if (lines := re.findall(r"^fmeasure (.*examples/.*)$", page.read_text("utf-8"), re.MULTILINE))
}


@pytest.mark.parametrize("page", COMMANDS)
def test_a_pages_commands_run_in_order(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for line in COMMANDS[page]:
        assert (run(shlex.split(line, comments=True)), capsys.readouterr().err) == (0, ""), line


@pytest.mark.parametrize("page", sorted({*transcripts.PAGES} - {SPARK_GUIDE}), ids=lambda page: page.name)
def test_a_transcript_shows_what_it_prints_and_draws(page, tmp_path):
    assert transcripts.follow(page, tmp_path) == page.read_text("utf-8"), OUTDATED
    assert [name for name in transcripts.pictures(page) if not (tmp_path / name).exists()] == []


@pytest.mark.integration
def test_the_spark_guide_shows_what_it_prints(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    # The guide stops its session, which in this process would be the one that other tests share.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        followed = process.submit(transcripts.follow, SPARK_GUIDE, tmp_path).result()
    assert followed == SPARK_GUIDE.read_text("utf-8"), OUTDATED


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("f1 0.5\n", "rows 4\n\nf1 0.6\n\nnote\n"),
        ("...\n\nf1 0.6\n\n...\n", "...\n\nf1 0.6\n\n...\n"),
        ("...\n\nf1 0.5\n\n...\n", "...\n\nf1 0.6\n\n...\n"),
    ],
)
def test_an_outdated_figure_is_noticed_in_whole_and_in_shortened_output(shown, expected):
    assert transcripts.updated(shown, "rows 4\n\nf1 0.6\n\nnote\n") == expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_pages_have_every_public_name():
    text = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "api").glob("*.md"))
    documented = re.findall(r"^::: fmeasure\.(\w+)$", text, re.MULTILINE)
    assert sorted(documented) == sorted(set(fm.__all__) - {"__version__"})
