import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import fmeasure as fm

TRUTH = ["urgent"] * 10 + ["other"] * 10
PREDICTED = ["urgent"] * 9 + ["other"] * 11


@pytest.fixture
def report():
    return fm.evaluate(TRUTH, PREDICTED)


@pytest.mark.parametrize(
    ("requirement", "passed"),
    [
        ("recall[urgent] >= 0.9", True),
        ("recall[urgent] > 0.9", False),
        ("recall[urgent].low >= 0.9", False),
        ("recall[urgent].high >= 0.95", True),
        ("recall[*] >= 90%", True),
        ("recall[*] >= 0.95", False),
        ("micro_support >= 20", True),
    ],
)
def test_requirements(report, requirement, passed):
    result = fm.check(report, [requirement])
    assert (result.passed, bool(result)) == (passed, passed)


@pytest.mark.parametrize(
    ("requirements", "words"),
    [
        (["recall[urgnet] >= 0.1"], "Did you mean"),
        (["recal[urgent] >= 0.1"], "not a measure"),
        (["macro_f1.change >= 0"], "compare"),
        (["fpr[urgent] <= 5"], "range"),
        ([], "no requirements"),
    ],
)
def test_a_mistyped_check_never_passes(report, requirements, words):
    with pytest.raises(fm.InputError, match=words):
        fm.check(report, requirements)


@pytest.mark.parametrize("requirement", ["f1 >= 0", "f1 <= 1", "f1.low >= 0", "recall[*] >= 0"])
def test_an_undefined_value_never_passes(requirement):
    result = fm.check(fm.evaluate([0, 0], [0, 0]), requirement)
    assert not result.passed
    assert "undefined" in str(result)


def test_a_withheld_bound_never_passes():
    result = fm.check(fm.evaluate(TRUTH, PREDICTED, cluster=[0, 1] * 10), "macro_f1.low >= 0")
    assert not result.passed
    assert "no interval" in str(result)


def test_every_group_must_pass():
    result = fm.check(fm.evaluate(TRUTH, PREDICTED, by=["a", "b"] * 10), "recall[urgent] >= 0.85")
    assert [(finding.by, finding.value) for finding in result.failures] == [({"group": "b"}, 0.8)]


def test_every_class_means_those_that_a_group_has_and_none_that_is_excluded():
    assert fm.check(fm.evaluate(TRUTH, TRUTH, by=TRUTH), "recall[*] >= 1").passed
    assert not fm.check(fm.evaluate(TRUTH, TRUTH, by=TRUTH), "recall[urgent] >= 1").passed
    assert fm.check(fm.evaluate(TRUTH, PREDICTED, exclude="urgent"), "recall[*] >= 1").passed


def test_change_against_a_baseline():
    result = fm.compare(TRUTH, {"old": TRUTH, "new": PREDICTED})
    assert fm.check(result, ["recall[urgent].change >= -0.1", "macro_f1.change.high >= 0"]).passed
    assert not fm.check(result, "macro_f1.change >= -0.01").passed
    assert not fm.check(result, "macro_f1.change.low >= -0.06").passed
    assert not fm.check(result, "accuracy >= 1").passed


@pytest.mark.parametrize("heading", ["", "[project]\nname = 'x'\n[tool.fmeasure]\n", "\ufeff"])
def test_requirements_from_toml(report, tmp_path, heading):
    path = tmp_path / "release.toml"
    path.write_text(heading + 'require = ["accuracy >= 0.9", "accuracy >= 0.99"]', encoding="utf-8")
    assert [finding.passed for finding in fm.check(report, path).findings] == [True, False]


@pytest.mark.parametrize(
    "text",
    ["require = [", 'requires = ["f1 > 0"]', 'require = ["mcc > 0"]\nreqiure = []', "require = [1]", ""],
)
def test_a_faulty_toml_file_never_passes(report, tmp_path, text):
    (tmp_path / "release.toml").write_text(text)
    with pytest.raises(fm.InputError, match=r"release\.toml"):
        fm.check(report, tmp_path / "release.toml")


def test_junit_has_a_case_for_each_finding():
    result = fm.check(fm.evaluate(["<a>", "b\x00"], ["<a>", "<a>"]), "recall[*] >= 0.5")
    suite = ElementTree.fromstring(result.to_junit().encode()).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    passed = [case.get("name") for case in suite.iter("testcase") if case.find("failure") is None]
    assert passed == ["recall[<a>] >= 0.5"]


def test_a_near_miss_shows_its_digits():
    report = fm.evaluate([1, 1], [1, 0], count=np.array([89_999, 10_001]))
    assert "0.89999" in str(fm.check(report, "recall >= 0.9"))


def test_a_failure_in_pytest_shows_the_table(tmp_path):
    (tmp_path / "test_release.py").write_text(
        "import fmeasure as fm\n"
        "def test_release():\n"
        "    assert fm.check(fm.evaluate([1, 1], [1, 0]), ['recall >= 0.9', 'precision >= 0.9']).passed\n"
    )
    shown = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True
    )
    lines = [line.split() for line in shown.stdout.splitlines()]
    assert ["FAIL", "recall", ">=", "0.9", "0.500"] in [line[:5] for line in lines]
    assert ["pass", "precision", ">=", "0.9", "1.000"] in [line[:5] for line in lines]


def test_a_mistyped_label_never_passes():
    truth, answers = ["a", "b"] * 10 + ["urgent"], ["a", "b"] * 10 + ["no idea"]
    with pytest.raises(fm.InputError, match='Did you mean "urgent"'):
        fm.evaluate(truth, answers, labels=["a", "b", "urgnet"])
    with pytest.raises(fm.InputError, match=r'"pressing".*"urgent"'):
        fm.check(fm.evaluate(truth, answers, labels=["a", "b", "pressing"]), "macro_f1 >= 0.9")
    assert not fm.check(fm.evaluate(truth, answers, labels=["a", "b"]), "recall[*] >= 0.9").passed
    assert fm.check(
        fm.evaluate(truth, answers, labels=["a", "b"], exclude="urgent"), "recall[*] >= 0.9"
    ).passed


def test_a_class_that_only_the_baseline_answers_is_no_class_of_the_new_model():
    result = fm.compare(["a", "b"] * 9, {"old": ["a", "c"] * 9, "new": ["a", "b"] * 9})
    assert fm.check(result, ["recall[*] >= 0.9", "f1[*].change >= 0"]).passed


@pytest.mark.parametrize("role", ["y_pred", "y_score"])
def test_a_group_whose_rows_were_all_dropped_never_passes(role):
    output = {role: [1, 0, 1, 0, np.nan, np.nan]}
    report = fm.evaluate([1, 0] * 3, **output, by=list("aaaabb"), missing="drop")
    assert (report.rows, report.groups["b"].rows, report["tp"].value) == (4, 0, 2)
    assert [finding.by for finding in fm.check(report, "f1 >= 0.9").failures] == [{"group": "b"}]
    assert "n/a" in str(report)


def test_a_saved_report_is_held_to_the_same(tmp_path):
    truth, scores = [1, 0] * 10, [9, 2] * 9 + [2, 9]
    fm.evaluate(truth, y_score=scores, by=["a"] * 18 + ["b"] * 2, measures="roc_auc[*]").save(
        tmp_path / "r.json"
    )
    saved = fm.Report.load(tmp_path / "r.json")
    assert [finding.by for finding in fm.check(saved, "roc_auc[*] >= 0.6").failures] == [{"group": "b"}] * 2
    with pytest.raises(fm.InputError, match="range"):
        fm.check(saved, "roc_auc <= 5")


def drop():
    """A model that loses 3 of 100 hits and 1 of 20 false alarms."""
    truth = [1] * 120 + [0] * 80
    old, new = ([1] * tp + [0] * (120 - tp) + [1] * fp + [0] * (80 - fp) for tp, fp in ((100, 20), (97, 19)))
    return fm.compare(truth, {"old": old, "new": new}, cost=fm.Cost(miss=10, false_alarm=1))


def test_a_gain_is_the_change_signed_so_that_more_is_better(tmp_path):
    gates = ["cost.gain >= 0", "cost.gain.low >= 0", "cost.gain.high >= 0", "recall.gain.low >= 0"]
    (tmp_path / "release.toml").write_text(f"require = {gates}")
    changes = drop()["new"].changes
    expected = [-29, -changes["cost"].high, -changes["cost"].low, changes["recall"].low]
    assert [finding.value for finding in fm.check(drop(), tmp_path / "release.toml").findings] == expected


@pytest.mark.parametrize("measure", ["f1", "recall[*]", "mcc", "fpr", "cost", "fn", "mean_cost"])
@pytest.mark.parametrize("contrast", [".change", ".gain"])
@pytest.mark.parametrize("bound", ["", ".low", ".high"])
def test_no_gate_on_a_change_passes_the_worst_model_against_the_best(measure, contrast, bound):
    truth = np.arange(200) % 2
    result = fm.compare(truth, {"old": truth, "new": 1 - truth}, cost=fm.Cost(miss=1, false_alarm=1))
    outcomes = []
    for operator in (">=", ">", "<=", "<"):
        try:
            outcomes.append(fm.check(result, f"{measure}{contrast}{bound} {operator} 0").passed)
        except fm.InputError:
            outcomes.append("refused")
    assert sorted(outcomes, key=str) == [False, False, "refused", "refused"]


def test_a_band_and_a_floor_on_volume_are_gates():
    assert fm.check(drop(), ["f1.change <= 0.2", "f1.gain >= -0.1", "alerts >= 10", "support <= 500"]).passed
    assert fm.check(drop(), ["recall[1] <= 0.99", "recall[*] >= 0.5"]).passed


def test_every_format_leads_with_the_verdict_and_shows_the_change_itself():
    result = fm.check(drop(), "recall.change.high >= 0")
    verdict = "Passed" if result.passed else "Failed"
    assert str(result).startswith(verdict)
    assert result.to_markdown().startswith(f"### {verdict}")
    assert "| 0.833 | 0.808 | -0.025 |" in result.to_markdown()
    assert "old 0.833, new 0.808, change -0.025" in result.to_junit()
    assert next(iter(result.to_dict())) == "passed"
    assert result.to_csv().startswith("passed,")
    (record,), change = result.records(), drop()["new"].changes["recall"]
    shown = [record[name] for name in ("old", "new", "change", "change_low", "change_high", "value")]
    assert shown == pytest.approx([100 / 120, 97 / 120, -3 / 120, change.low, change.high, change.high])


def test_each_group_shows_its_own_old_value():
    result = fm.compare(TRUTH, {"old": PREDICTED, "new": TRUTH}, by=["a", "b"] * 10)
    assert [row["old"] for row in fm.check(result, "recall[urgent] >= 0.9").records()] == [0.9, 1, 0.8]


@pytest.mark.parametrize("measure", ["micro_support", "support[1]"])
def test_what_describes_the_shared_truth_changes_by_exactly_nothing(measure):
    truth = [0, 1] * 20
    compared = fm.compare(truth, {"old": [1] * 40, "new": truth})
    (finding,) = fm.check(compared, f"{measure} >= 20").to_dict()["requirements"]
    assert finding["change"] == {"value": 0, "low": 0, "high": 0}


@pytest.mark.parametrize(
    ("table", "role"),
    [
        ({"query": ["a", "b"], "gold": [["x"], ["y"]]}, "y_pred"),
        ({"query": ["a", "a"], "doc": ["x", "y"], "gold": [1, 0]}, "y_score"),
    ],
)
def test_judgements_are_not_their_own_run(table, role):
    with pytest.raises(fm.InputError, match="both the truth and the model's output"):
        fm.evaluate("gold", **{role: "gold"}, data=table, task="retrieval")


def test_multilabel_rows_without_any_label_fail():
    assert not fm.check(fm.evaluate([[]] * 3, [[]] * 3, task="multilabel"), "micro_f1 >= 0.5")
