import json
from pathlib import Path

import pytest

from fmeasure.cli.main import run

SCORES = (
    "label,score,amount\nfraud,0.9,50\nok,0.6,1\nfraud,0.4,20\nok,0.3,1\nok,0.2,1\nfraud,0.1,1\nok,0.05,1\n"
)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("scores.csv").write_text(SCORES)
    Path("test.csv").write_text("label,score,amount\nfraud,0.4,9\nfraud,0.39,7\nok,0.1,1\n")
    return lambda line: (run(line.split()), *capsys.readouterr())


def test_the_cheapest_threshold_is_tested_saved_and_used(command):
    line = "threshold scores.csv --positive fraud --miss-cost amount --alert-cost 2 --test test.csv"
    status, out, _ = command(f"{line} --save point.json --format json")
    point = json.loads(out)
    assert (status, point["threshold"]) == (0, 0.4)
    assert [point[name]["measures"]["cost"]["value"] for name in ("tuned", "test")] == [3 * 2 + 1, 2 + 7]
    costs = {other["name"]: other["measures"]["cost"] for other in point["alternatives"]}
    assert costs.pop("expected loss") >= 7
    assert costs == {"default": 2 * 2 + 21, "best f1": 7, "flag everything": 14, "flag nothing": 71}
    assert json.loads(Path("point.json").read_text()) == point
    report = json.loads(command("report test.csv --threshold point.json --format json")[1])
    assert report["measures"]["recall"]["value"] == 0.5
    text = command(line)[1]
    assert text.index("Held out") < text.index("optimistic") < text.index("On test.csv, 3 rows: cost 9")


def test_unmet_requirements_show_the_nearest_and_save_nothing(command):
    line = (
        "threshold scores.csv --positive fraud --require precision>=0.9 --require recall>=0.6 --save p.json"
    )
    status, out, err = command(line)
    assert (status, Path("p.json").exists()) == (1, False)
    assert 'The nearest: flag "fraud" when its score is at least 0.4' in out
    assert "precision is 0.6667" in err


@pytest.mark.parametrize(
    ("flag", "threshold"), [("--per-label", {"a": 0.9, "b": 0.2}), ("--no-per-label", 0.2)]
)
def test_multilabel_files(command, flag, threshold):
    Path("truth.csv").write_text("a,b\n1,0\n0,1\n0,0\n")
    Path("model.csv").write_text("b,a\n0.1,0.9\n0.2,0.5\n0.0,0.1\n")
    out = command(f"threshold truth.csv model.csv --task multilabel --min-support 1 {flag} --format json")[1]
    assert json.loads(out)["threshold"] == threshold


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "--positive"),
        ("--positive fraud --save scores.csv", "overwritten"),
        ("--positive fraud --test test.csv --save test.csv", "overwritten"),
        ("--positive fraud --save p.json -o p.json", "same file"),
        ("--positive fraud --pred score", "--score"),
        ("--positive fraud --folds 1", "--folds"),
        ("--positive fraud --miss-cost -1", "zero or more"),
        ("--task entities", "no scores to cut"),
    ],
)
def test_bad_usage(command, options, words):
    status, _, err = command(f"threshold scores.csv {options}")
    assert (status, Path("scores.csv").read_text()) == (2, SCORES)
    assert words in err
