import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from sklearn import metrics

import fmeasure as fm

SAMPLE = Path(__file__).parents[1] / "samples" / "report-format-1.json"
AWKWARD = ["<b>x</b>", "a|b", "*em*", "_u_", "[red]x[/red]", "=1+1", "`c`", "&amp;", "{}", "$a^$", "猫"]


def test_json_is_strict_and_at_full_precision():
    report = fm.evaluate([0, 0, 1], [0, 1, 1], labels=[0, 1, 2], measures=["f2[1]"])
    data = json.loads(report.to_json(), parse_constant=pytest.fail)
    assert (data["format"], data["rows"]) == (2, 3)
    assert data["measures"]["f1[0]"]["value"] == 2 / 3
    assert data["measures"]["f2[1]"]["value"] == pytest.approx(5 / 6)
    assert data["measures"]["f1[2]"] == {"value": None, "low": None, "high": None}


def test_a_saved_report_opens_whole(tmp_path):
    report = fm.evaluate(list("aabbcc"), list("abbbca"), by=list("xyxyxy"))
    report.save(tmp_path / "report.json")
    opened = fm.Report.load(tmp_path / "report.json")
    assert (opened.to_dict(), str(opened), opened.to_csv()) == (
        report.to_dict(),
        str(report),
        report.to_csv(),
    )
    assert opened.groups["x"]["macro_f1"] == report.groups["x"]["macro_f1"]


@pytest.mark.parametrize("threshold", [0.5, np.inf, [0.3, -np.inf], {0: 0.3, 1: np.inf}])
def test_a_saved_report_keeps_any_threshold(threshold, tmp_path):
    report = fm.evaluate([[1, 1], [0, 0]], y_score=[[0.9, 0.4], [0.2, 0.1]], threshold=threshold)
    report.save(tmp_path / "report.json")
    assert fm.Report.load(tmp_path / "report.json").to_json() == report.to_json()


def test_groups_that_are_tuples_open_as_tuples(tmp_path):
    pairs = [("a", 1), ("b", 2)]
    fm.evaluate([0, 1], [0, 1], by={"pair": np.fromiter(pairs, dtype=object)}).save(tmp_path / "report.json")
    assert list(fm.Report.load(tmp_path / "report.json").groups) == pairs


def test_the_kept_sample_of_format_1_opens():
    opened = fm.Report.load(SAMPLE)
    assert opened.to_dict() == json.loads(SAMPLE.read_text())
    assert opened["f1[cat]"].value == 0.8
    assert list(opened.groups) == ["BR", "DE"]
    assert "macro_f1" in str(opened)
    assert fm.check(opened, "recall[*] >= 0").passed


def test_the_kept_sample_of_format_2_opens():
    """Three rows of weight 2 are flagged, two of them rightly. Of five of weight 10, one is a miss."""
    path = SAMPLE.with_name("report-format-2.json")
    opened = fm.Report.load(path)
    assert opened.to_dict() == json.loads(path.read_text())
    assert (opened.to_dict()["format"], opened.to_dict()["strata"]) == (2, 2)
    assert [opened[name].value for name in ("recall", "alert_rate")] == pytest.approx([4 / 14, 6 / 56])
    assert list(opened.groups) == ["BR", "DE"]


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "not JSON"), ("[]", "no format"), ('{"format": 3}', "Upgrade")]
)
def test_other_files_are_no_reports(tmp_path, text, cause):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(fm.InputError, match=cause):
        fm.Report.load(tmp_path / "other.json")


def test_labels_stay_text_in_markdown():
    tokens = MarkdownIt("commonmark").enable("table").parse(fm.evaluate(AWKWARD, AWKWARD).to_markdown())
    cells = [token.children for token in tokens if token.type == "inline"]
    assert set(AWKWARD) <= {cell[0].content for cell in cells if len(cell) == 1 and cell[0].type == "text"}


def test_labels_stay_text_in_a_terminal():
    text = str(fm.evaluate(*[[*AWKWARD, "\x1b[2Jgone", "two\nlines"]] * 2))
    assert "\x1b" not in text
    assert all(label in text for label in [*AWKWARD, "two\\nlines"])


def test_labels_stay_text_in_a_spreadsheet():
    report = fm.evaluate([0, 1, 1], [0, 1, 0], by=["=cmd()", "@x", "-1+1"])
    rows = list(csv.DictReader(io.StringIO(report.to_csv())))
    assert {row["group"] for row in rows} == {"", "'=cmd()", "'@x", "'-1+1"}


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_the_frame_is_one_long_table(backend):
    report = fm.evaluate([0, 1, 1], [0, 1, 0], by=[7, 7, None])
    frame = report.to_frame(backend)
    assert len(frame) == len(report.records())
    assert np.asarray(frame["value"])[list(report.measures).index("recall")] == 0.5


def test_rounding_never_shows_a_perfect_score():
    text = str(fm.evaluate([1, 1, 0], [1, 0, 0], count=[9999, 1, 100]))
    assert "recall 0.9999" in text


def test_the_weakest_group_comes_first():
    text = str(fm.evaluate([1, 1, 1, 1], [1, 1, 1, 0], by=["good", "good", "weak", "weak"]))
    assert text.index("\nweak") < text.index("\ngood")


def test_the_signature_names_what_decides_the_number():
    report = fm.evaluate(
        ["a", "b"], y_score=[0.9, 0.1], pos_label="a", threshold=0.25, cluster=[1, 2], seed=7
    )
    expected = {
        f"fmeasure:{fm.__version__}",
        "task:labels",
        "positive:a",
        "threshold:0.25",
        "unit:cluster",
        "seed:7",
    }
    assert expected <= set(report.signature.split("|"))


def test_a_wrong_value_is_a_confusion_of_its_own():
    true = [{"total": row, "vendor": "a"} for row in range(10)]
    found = [{"total": -1, "vendor": "a"}] * 4 + [{"vendor": "a"}] + true[5:]
    report = fm.evaluate(true, found, task="sets")
    # The totals have 5 hits among 10 true and 9 predicted values, and are one class of two.
    assert report.to_dict()["confusions"] == [
        {"true": "total", "pred": "total", "count": 4, "gain": pytest.approx((18 / 19 - 10 / 19) / 2)},
        {"true": "total", "pred": None, "count": 1, "gain": pytest.approx((12 / 20 - 10 / 19) / 2)},
    ]
    assert "Costliest confusion: total with a wrong value, 4 times" in str(report)


def test_a_wrong_boundary_is_a_confusion_of_its_own():
    report = fm.evaluate([["B-PER", "I-PER", "B-LOC"]], [["B-PER", "O", "B-LOC"]], task="entities")
    assert "PER with a wrong boundary, 1 time; fixing it adds 0.500" in str(report)


def test_confusions_are_ranked_by_what_fixing_them_gains():
    rng = np.random.default_rng(1)
    truth = rng.choice(4, 200, p=[0.6, 0.25, 0.1, 0.05])
    predicted = np.where(rng.random(200) < 0.7, truth, rng.integers(0, 5, 200))
    found = fm.evaluate(truth, predicted).to_dict()["confusions"]
    before = metrics.f1_score(truth, predicted, average="macro")
    gains = {
        (t, p): metrics.f1_score(
            truth, np.where((truth == t) & (predicted == p), t, predicted), average="macro"
        )
        - before
        for t, p in set(zip(truth, predicted, strict=True))
    }
    assert [cell["gain"] for cell in found] == pytest.approx(sorted(gains.values(), reverse=True)[:10])
    assert [cell["gain"] for cell in found] == pytest.approx(
        [gains[cell["true"], cell["pred"]] for cell in found]
    )


def test_the_confusion_matrix_shows_unanswered_rows():
    confusion = fm.evaluate(["a", "a", "b"], ["b", None, "b"], missing="miss").confusion
    assert confusion.classes == ("a", "b", None)
    assert np.asarray(confusion).tolist() == [[0, 1, 1], [0, 1, 0], [0, 0, 0]]
    assert confusion["a", "b"] == 1


def test_a_saved_report_finds_a_class_by_any_of_its_names(tmp_path):
    fm.evaluate([True, True, False], [True, False, False]).save(tmp_path / "report.json")
    saved = fm.Report.load(tmp_path / "report.json")
    assert [saved[f"recall[{name}]"].value for name in ("True", "true", "1")] == [0.5] * 3


def test_a_group_that_lacks_the_class_of_the_headline_still_prints():
    report = fm.evaluate(list("abcc"), list("abcc"), by=list("xxyy"), measures=["f1[a]"])
    assert "f1[a] n/a" in str(report.groups["y"])
