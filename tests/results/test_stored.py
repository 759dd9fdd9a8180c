"""A stored report or operating point either opens or is refused by name, however it was damaged."""

import json
from pathlib import Path

import pytest

import fmeasure as fm

SAMPLES = Path(__file__).parents[1] / "samples"
LOADERS = {"report-format-1.json": fm.Report.load, "operating-point-format-1.json": fm.OperatingPoint.load}
REMOVED = object()


def paths_in(value):
    """The way to every part of some JSON. Of the many measures and of a list, the first stands for all."""
    if isinstance(value, dict | list):
        keys = list(value) if isinstance(value, dict) else range(len(value))[:1]
        for key in keys[:1] if "precision" in value else keys:
            yield (key,)
            yield from ((key, *rest) for rest in paths_in(value[key]))


def changed(data, path, value):
    data = parent = json.loads(json.dumps(data))
    for key in path[:-1]:
        parent = parent[key]
    if value is REMOVED:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return json.dumps(data)


@pytest.mark.parametrize("sample", LOADERS)
@pytest.mark.parametrize(
    "value", [REMOVED, None, "x", -1, [], {"a": []}], ids=lambda value: type(value).__name__
)
def test_any_damage_is_refused_or_leaves_a_result_that_works(sample, value, tmp_path):
    data, file, refusals = json.loads((SAMPLES / sample).read_text()), tmp_path / "damaged.json", []
    for path in paths_in(data):
        file.write_text(changed(data, path, value))
        try:
            result = LOADERS[sample](file)
        except fm.InputError as error:
            refusals.append(str(error))
            continue
        reports = [result.tuned, result.held_out or result.tuned] if hasattr(result, "tuned") else [result]
        for shown in [result, *reports, *reports[0].groups.values()]:
            assert str(shown), path
            assert shown.to_csv(), path
        assert all(isinstance(found.value, int | float) for found in reports[0].measures.values()), path
    assert len(refusals) > 10
    assert all(message.startswith(str(file)) for message in refusals)


@pytest.mark.parametrize("figure", ["0.99", True, float("inf"), float("nan"), [0.99]])
def test_a_figure_that_is_no_number_cannot_pass_a_check(figure, tmp_path):
    data = json.loads((SAMPLES / "report-format-1.json").read_text())
    (tmp_path / "report.json").write_text(changed(data, ("measures", "macro_f1", "value"), figure))
    with pytest.raises(fm.InputError, match="damaged"):
        fm.Report.load(tmp_path / "report.json")


@pytest.mark.parametrize("change", [{"positive": "spam"}, {"scored": []}, {"headers": ["a", "b", "c"]}])
def test_a_point_whose_columns_contradict_its_classes_is_refused(change, tmp_path):
    data = json.loads((SAMPLES / "operating-point-format-1.json").read_text())
    (tmp_path / "point.json").write_text(json.dumps(data | change))
    with pytest.raises(fm.InputError, match="do not agree"):
        fm.OperatingPoint.load(tmp_path / "point.json")


def test_a_group_cannot_hide_behind_another_of_its_name(tmp_path):
    data = json.loads((SAMPLES / "report-format-1.json").read_text())
    (tmp_path / "report.json").write_text(changed(data, ("groups", 1, "by"), data["groups"][0]["by"]))
    with pytest.raises(fm.InputError, match="same name"):
        fm.Report.load(tmp_path / "report.json")


def test_another_kind_of_result_is_no_report(tmp_path):
    (tmp_path / "other.json").write_text(fm.compare([0, 1], {"a": [0, 1], "b": [1, 1]}).to_json())
    with pytest.raises(fm.InputError, match="is not a report"):
        fm.Report.load(tmp_path / "other.json")


def test_a_report_of_a_task_that_is_not_installed_opens(tmp_path):
    data = json.loads((SAMPLES / "report-format-1.json").read_text())
    (tmp_path / "report.json").write_text(changed(data, ("task",), "boxes"))
    assert str(fm.Report.load(tmp_path / "report.json")) == str(
        fm.Report.load(SAMPLES / "report-format-1.json")
    )


def test_strata_stand_in_the_heading_and_the_signature_and_are_stored(tmp_path):
    columns = {"sample_weight": [9, 9, 1, 1] * 5, "strata": ["low", "low", "high", "high"] * 5}
    report = fm.evaluate([0, 1, 1, 0] * 5, [0, 0, 1, 1] * 5, cluster=range(20), **columns)
    report.save(tmp_path / "report.json")
    for shown in (report, fm.Report.load(tmp_path / "report.json")):
        assert str(shown).startswith("20 rows in 20 clusters and 2 strata\n")
        assert "|strata:2|" in shown.signature
        assert fm.check(shown, "f1 >= 0").to_dict()["strata"] == 2
