"""A long list of mistakes fetches only the ids that it shows, and is written piece by piece."""

import csv

import pytest

import fmeasure as fm
from fmeasure.cli.main import run
from fmeasure.files.database import Database
from fmeasure.results import mistakes
from fmeasure.tables import file_source

ROWS = [(f"r{n}", "ab"[n % 2], "ab"[n % 3 % 2], str(n * 7 % 10 / 10), f"text {n}") for n in range(40)]
WRONG = [(name, text) for name, true, pred, _, text in ROWS if true != pred]


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(file_source, "_FEW_IDS", 10)
    (path := tmp_path / "p.csv").write_text("\n".join(["id,label,pred,score,text", *map(",".join, ROWS)]))
    return path


def test_only_the_ids_that_are_shown_are_fetched(path, monkeypatch):
    coded, sizes = Database.coded, []

    def watched(*arguments):
        sizes.append(len((found := coded(*arguments)).values))
        return found

    monkeypatch.setattr(Database, "coded", watched)
    found = fm.errors(data=path, pos_label="b", limit=9)
    assert found["id"] == [f"r{row}" for row in found["row"]] != sorted(found["id"])
    assert max(sizes) == 2


def test_csv_in_pieces_has_one_header_and_every_mistake(path, monkeypatch):
    monkeypatch.setattr(mistakes, "_PIECE", 4)
    out = path.with_name("out.csv")
    assert run(["errors", str(path), "-o", str(out)]) == 0
    written = [(row["id"], row["text"]) for row in csv.DictReader(out.read_text().splitlines())]
    assert sorted(written) == sorted(WRONG)
