"""Every verb on every task. In each, the old model is wrong on the last unit and the new one on none."""

import json

import numpy as np
import pytest

import fmeasure as fm

UNITS = {
    "labels": (["a", "b", "c"], "a"),
    "multilabel": ([["x", "y"], ["y"], ["x"]], ["y"]),
    "entities": ([["B-PER", "I-PER"], ["O", "B-LOC"], ["B-LOC", "O"]], ["B-PER", "O"]),
    "spans": ([[(0, 2, "PER")], [(1, 2, "LOC")], [(0, 1, "LOC")]], [(0, 1, "PER")]),
    "sets": ([{"name": "Ada"}, {"city": "Rio"}, {"city": "Oslo"}], {"city": "Bergen"}),
    "retrieval": ([["d1", "d2"], ["d2"], ["d3"]], ["d4"]),
}
TIMES = 12


@pytest.fixture(params=UNITS)
def case(request):
    task, (right, wrong) = request.param, UNITS[request.param]
    truth, old, groups = right * TIMES, [*right[:2], wrong] * TIMES, ["g", "h"] * (3 * TIMES // 2)
    if task == "retrieval":
        truth, old, groups = (
            {f"q{i}": item for i, item in enumerate(items)} for items in (truth, old, groups)
        )
    return task, truth, old, groups


def assert_renders(result):
    assert json.loads(result.to_json())["format"] == (
        2 if isinstance(result, fm.OperatingPoint | fm.Report) else 1
    )
    assert len(result.to_frame()) == len(result.to_csv().splitlines()) - 1 > 0
    assert "|" in result.to_markdown()
    assert "<table>" in result._repr_html_()
    assert str(result)


def test_evaluate(case):
    task, truth, old, groups = case
    perfect, report = (fm.evaluate(truth, model, task=task, by=groups) for model in (truth, old))
    assert perfect[perfect.headline].value == 1
    assert 0 < report[report.headline].low < report[report.headline].value < 1
    assert [group.rows for group in report.groups.values()] == [18, 18]
    assert_renders(report)
    assert "<figure" in report.to_html()


def test_compare_and_check(case):
    task, truth, old, groups = case
    result = fm.compare(truth, {"old": old, "new": truth}, task=task, by=groups)
    assert (result["new"].verdict, result["new"].fixed, result["new"].broken) == ("better", TIMES, 0)
    assert fm.check(result, [f"{result.measure}.change > 0", f"{result.measure} >= 1"]).passed
    failed = fm.check(result.reports["old"], f"{result.measure} >= 1")
    assert len(failed.failures) == 3
    assert_renders(result)
    assert_renders(failed)


def test_errors(case):
    task, truth, old, _ = case
    found = fm.errors(truth, old, task=task)
    assert len(set(found["row"])) == TIMES
    assert fm.errors(truth, truth, baseline=old, change="fixed", task=task).records() == found.records()
    assert len(fm.errors(truth, old, baseline=old, task=task)) == 0
    assert_renders(found)


def test_accumulator(case, tmp_path):
    task, truth, old, _ = case
    total = fm.Accumulator(task=task)
    for part in (slice(5), slice(5, None)):
        total.update(*(dict(list(c.items())[part]) if task == "retrieval" else c[part] for c in (truth, old)))
    total.save(tmp_path / "total")
    expected = fm.evaluate(truth, old, task=task).measures
    found = fm.Accumulator.load(tmp_path / "total").report().measures
    assert list(found) == list(expected)
    for name, estimate in found.items():
        assert estimate.to_dict() == pytest.approx(expected[name].to_dict()), name


def test_choose_threshold(case):
    task, truth, old, _ = case
    if task not in ("labels", "multilabel"):
        with pytest.raises(fm.InputError, match=f"{task}|no score|without scores"):
            fm.choose_threshold(truth, old, task=task)
        return
    truth = np.arange(40) % 3 == 0 if task == "labels" else np.arange(80).reshape(40, 2) % 3 == 0
    point = fm.choose_threshold(truth, 0.1 + 0.2 * truth, task=task)
    assert point.held_out[point.measure].value == 1
    assert_renders(point)
