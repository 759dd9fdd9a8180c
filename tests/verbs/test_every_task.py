"""Every verb on every task. In each, the old model is wrong on the last unit and the new one on none."""

import json
from typing import NamedTuple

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
    "answers": (["Paris", "red wine", "six"], "Rome"),
    "values": ([1.0, 1.0, 1.0], 0.25),
}
TIMES = 12


class Case(NamedTuple):
    task: str
    right: object
    old: object
    groups: object

    def arguments(self, outputs, rows=slice(None)):
        """The task values has no truth, and its outputs are scores."""
        if self.task == "values":
            return {"y_score": outputs if rows == slice(None) else outputs[rows]}
        return {"y_true": part(self.right, rows), "y_pred": part(outputs, rows)}

    def run(self, verb, outputs, **options):
        return verb(**self.arguments(outputs), task=self.task, **options)

    @property
    def measure(self):
        """Only this name of the mean says that more is better."""
        return "mean_score" if self.task == "values" else None


def part(units, rows):
    return dict(list(units.items())[rows]) if isinstance(units, dict) else units[rows]


@pytest.fixture(params=UNITS)
def case(request):
    task, (right, wrong) = request.param, UNITS[request.param]
    columns = right * TIMES, [*right[:2], wrong] * TIMES, ["g", "h"] * (3 * TIMES // 2)
    if task == "retrieval":
        columns = ({f"q{i}": item for i, item in enumerate(items)} for items in columns)
    return Case(task, *columns)


def assert_renders(result):
    assert json.loads(result.to_json())["format"] == (
        2 if isinstance(result, fm.OperatingPoint | fm.Report) else 1
    )
    assert len(result.to_frame()) == len(result.to_csv().splitlines()) - 1 > 0
    assert "|" in result.to_markdown()
    assert "<table>" in result._repr_html_()
    assert str(result)


def test_evaluate(case):
    perfect, report = (case.run(fm.evaluate, model, by=case.groups) for model in (case.right, case.old))
    assert perfect[perfect.headline].value == 1
    assert 0 < report[report.headline].low < report[report.headline].value < 1
    assert [group.rows for group in report.groups.values()] == [18, 18]
    assert report[f"{report.headline}.gap"].value == pytest.approx(0)
    assert report[report.headline].value in report.to_metrics().values()
    assert_renders(report)
    assert "<figure" in report.to_html()


def test_rows_needed(case):
    report = case.run(fm.evaluate, case.old)
    name = case.measure or report.headline
    near, far = (report.rows_needed(f"{name}.low >= {report[name].value - gap:.3f}") for gap in (0.03, 0.1))
    assert near > far > 0


def test_compare_and_check(case):
    models = {"old": case.old, "new": case.right}
    result = case.run(fm.compare, models, by=case.groups, measure=case.measure)
    changed = (None, None) if case.task == "values" else (TIMES, 0)  # A value is neither right nor wrong.
    assert (result["new"].verdict, result["new"].fixed, result["new"].broken) == ("better", *changed)
    assert fm.check(result, [f"{result.measure}.change > 0", f"{result.measure} >= 1"]).passed
    failed = fm.check(result.reports["old"], f"{result.measure} >= 1")
    assert len(failed.failures) == 3
    assert_renders(result)
    assert_renders(failed)


def test_compare_recipes(case):
    recipes = {"old": fm.Runs([case.old] * 3), "new": fm.Runs([case.right] * 3)}
    result = case.run(fm.compare, recipes, measure=case.measure)
    assert (result["new"].verdict, result.ranking[0]) == ("better", "new")
    assert_renders(result)


def test_compare_saved_reports(case, tmp_path):
    old, new = (case.run(fm.evaluate, model) for model in (case.old, case.right))
    (tmp_path / "old.json").write_text(old.to_json())
    result = fm.compare({"old": tmp_path / "old.json", "new": new}, measure=case.measure)
    assert result["new"].difference.value == pytest.approx(1 - old[old.headline].value)
    assert_renders(result)
    gate = f"{result.measure}.gain > 0"
    assert fm.check(new, gate, baseline=old).passed
    assert not fm.check(old, gate, baseline=new).passed


def test_errors(case):
    if case.task == "values":
        with pytest.raises(fm.InputError, match="no truth, and so no mistakes"):
            case.run(fm.errors, case.old)
        return
    found = case.run(fm.errors, case.old)
    assert len(set(found["row"])) == TIMES
    assert case.run(fm.errors, case.right, baseline=case.old, change="fixed").records() == found.records()
    assert len(case.run(fm.errors, case.old, baseline=case.old)) == 0
    assert_renders(found)


def test_slices(case):
    many = Case(case.task, *(repeated(units, 10) for units in case[1:]))
    shop = ["app", "web", "app", "web", "app", "app", "web", "web", "app"] * (10 * TIMES // 3)
    features = {"shop": dict(zip(many.right, shop, strict=True)) if case.task == "retrieval" else shop}
    (found,) = result = many.run(fm.slices, many.old, features=features, measure=case.measure)
    assert found["rule"] == 'shop = "app"'
    assert_renders(result)


def repeated(units, times):
    if isinstance(units, dict):
        return {f"{key}-{time}": unit for time in range(times) for key, unit in units.items()}
    return units * times


def test_accumulator(case, tmp_path):
    total = fm.Accumulator(task=case.task)
    for rows in (slice(5), slice(5, None)):
        total.update(**case.arguments(case.old, rows))
    total.save(tmp_path / "total")
    expected = case.run(fm.evaluate, case.old).measures
    found = fm.Accumulator.load(tmp_path / "total").report().measures
    assert list(found) == list(expected)
    for name, estimate in found.items():
        assert estimate.to_dict() == pytest.approx(expected[name].to_dict()), name


def test_sample(case):
    outputs = {"y_score" if case.task == "values" else "y_pred": {"old": case.old}}
    if case.task not in ("labels", "multilabel"):
        with pytest.raises(fm.InputError, match=case.task):
            fm.sample(**outputs, n=18, task=case.task)
        return
    assert fm.sample(**outputs, n=18, task=case.task).weight.sum() == pytest.approx(3 * TIMES)


def test_choose_threshold(case):
    task = case.task
    if task not in ("labels", "multilabel"):
        with pytest.raises(fm.InputError, match=f"{task}|no score|without scores"):
            fm.choose_threshold(None if task == "values" else case.right, case.old, task=task)
        return
    truth = np.arange(40) % 3 == 0 if task == "labels" else np.arange(80).reshape(40, 2) % 3 == 0
    point = fm.choose_threshold(truth, 0.1 + 0.2 * truth, task=task)
    assert point.held_out[point.measure].value == 1
    assert_renders(point)
