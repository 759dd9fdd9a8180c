"""A task defined in one file, with an option of its own, works in every verb and on the command line."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.metrics import f1_score

import fmeasure as fm
from fmeasure.arrays.labels import read_labels
from fmeasure.cli.main import run


@dataclass(frozen=True)
class Ratings(fm.Task):
    """Reviews with one to five stars, judged only as good or not."""

    name = "ratings"
    form = fm.Labels.form
    traits = replace(fm.Labels.traits, unit="review", headline="recall", measures=("recall", "f1"))

    good: int = fm.task_option(4, "the fewest stars of a good review.", int)

    def observe(self, rows, settings):
        def is_good(column):
            return replace(column, data=np.array(read_labels(column).tolist()) >= self.good)

        rows = replace(rows, truth=is_good(rows.truth), predictions=tuple(map(is_good, rows.predictions)))
        return fm.Labels().observe(rows, settings)


TRUE, OLD = np.random.default_rng(0).integers(1, 6, (2, 200))
F1 = {good: f1_score(good <= TRUE, good <= OLD) for good in (3, 4)}


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("label,pred\n" + "".join(f"{t},{p}\n" for t, p in zip(TRUE, OLD, strict=True)))
    return str(path)


def test_the_option_is_a_keyword_and_stands_in_the_signature():
    assert fm.evaluate(TRUE, OLD, task="ratings")["f1"].value == pytest.approx(F1[4])
    report = fm.evaluate(TRUE, OLD, task="ratings", good=3)
    assert report["f1"].value == pytest.approx(F1[3])
    assert "task:ratings|good:3" in report.signature
    assert "200 reviews" in str(report)


def test_the_other_verbs():
    task = Ratings(good=3)
    result = fm.compare(TRUE, {"old": OLD, "new": TRUE}, task=task, measure="f1")
    assert result["new"].fixed == len(fm.errors(TRUE, OLD, task=task)) == ((TRUE >= 3) != (OLD >= 3)).sum()
    assert fm.check(result, "f1.change.low > 0").passed
    assert 0.2 < fm.choose_threshold(TRUE, TRUE / 10, task=task).threshold <= 0.3


def test_the_accumulator(tmp_path):
    total = fm.Accumulator(task="ratings", good=3)
    for start in range(0, 200, 10):
        total.update(TRUE[start : start + 10], OLD[start : start + 10])
    total.save(tmp_path / "total")
    assert fm.Accumulator.load(tmp_path / "total").report()["f1"].value == pytest.approx(F1[3])


def test_the_command(table, capsys):
    assert run(["report", table, "--task", "ratings", "--good", "3", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["measures"]["f1"]["value"] == pytest.approx(F1[3])
    assert run(["report", "--help"]) == 0
    assert "--good" in capsys.readouterr().out
    assert run(["report", table, "--good", "3"]) == 2
    assert "--good is not an option of the task labels" in capsys.readouterr().err


def test_an_installed_package_offers_its_task_to_the_command(table, tmp_path):
    (package := tmp_path / "ratings-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: ratings\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[fmeasure.tasks]\nratings = test_new_task:Ratings\n")
    path = os.pathsep.join([str(tmp_path), os.path.dirname(__file__), *sys.path])
    line = ["-m", "fmeasure", "report", table, "--task", "ratings", "--good", "3", "--format", "json"]
    shown = subprocess.check_output([sys.executable, *line], env=os.environ | {"PYTHONPATH": path})
    assert json.loads(shown)["measures"]["f1"]["value"] == pytest.approx(F1[3])


def test_a_built_in_name_is_not_free():
    with pytest.raises(TypeError, match="already a task"):
        type("Mine", (fm.Task,), {"name": "spans"})
