"""Results as numbers for other tools: estimates, flat metrics, class tables, CSV and JUnit."""

import csv
import io
from math import isnan
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from sklearn import metrics

import fmeasure as fm

rng = np.random.default_rng(0)
AWKWARD = ["C++", "C#", "C", "<=50K", ">50K", "a/../b", "a.low", "a", "x]", "é" * 300, "é" * 301, "\x1b[31m"]
TRUTH, PREDICTED, OTHER = (rng.choice(AWKWARD, 300).tolist() for _ in range(3))
FLAGS = rng.integers(2, size=300)
SCORES = (FLAGS + rng.random(300) * 2) / 3


def every_result():
    report = fm.evaluate(TRUTH, PREDICTED, by=rng.choice(["a=b", "../c"], 300))
    return [
        report,
        report.confusion,
        fm.check(report, "macro_f1 >= 0.9"),
        fm.compare(TRUTH, {"old/1": PREDICTED, "new (2)": OTHER}),
        fm.choose_threshold(FLAGS, SCORES),
        fm.errors(TRUTH, PREDICTED),
        fm.evaluate({"q": {"a": 1}}, y_score={"q": {"a": 0.5, "b": 0.9}}, task="retrieval"),
    ]


def test_an_estimate_compares_and_rounds_as_its_value():
    report = fm.evaluate([1, 1, 1, 0], [1, 1, 0, 0])
    recall, precision = report["recall"], report["precision"]
    assert 0.6 < recall <= 2 / 3 <= recall < precision == 1
    assert np.float64(0.7) > recall == pytest.approx(0.6667, abs=1e-4)
    assert (round(recall, 2), round(recall), max(recall, precision)) == (0.67, 1, precision)
    undefined = fm.evaluate([0, 0], [0, 0])["recall"]
    assert not any([undefined >= 0, undefined <= 1, undefined == 0, undefined < recall])


def test_flat_metrics_keep_every_figure_apart():
    report = fm.evaluate(TRUTH, PREDICTED)
    flat = report.to_metrics()
    estimates = report.measures.values()
    assert len(flat) == 1 + sum(1 + (not isnan(one.low)) + (not isnan(one.high)) for one in estimates)
    assert flat["macro_f1"] == pytest.approx(metrics.f1_score(TRUTH, PREDICTED, average="macro"))
    assert flat["f1_C"] == pytest.approx(metrics.f1_score(TRUTH, PREDICTED, labels=["C"], average="macro"))
    assert (flat["rows"], flat["macro_f1.low"]) == (300, report["macro_f1"].low)


def test_every_result_gives_flat_metrics():
    report, confusion, check, comparison, point, errors, run = (one.to_metrics() for one in every_result())
    wrong = sum(true != pred for true, pred in zip(TRUTH, PREDICTED, strict=True))
    assert report["accuracy"] == check["accuracy"] == pytest.approx(1 - wrong / 300)
    assert (sum(confusion.values()), check["passed"], errors["total"]) == (300, 0, wrong)
    assert any(name.startswith("new _2_.macro_f1.change") for name in comparison)
    assert point["tuned.f1"] == pytest.approx(metrics.f1_score(FLAGS, point["threshold"] <= SCORES))
    assert "held_out.f1" in point
    assert run["reciprocal_rank"] == 0.5


@pytest.mark.integration
def test_mlflow_accepts_every_name():
    from mlflow.utils.validation import _validate_metric

    for result in every_result():
        for name, value in result.to_metrics().items():
            _validate_metric(name, value, timestamp=0, step=0)


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_the_class_table_of_a_report_and_of_its_file(backend, tmp_path):
    report = fm.evaluate(TRUTH, PREDICTED)
    report.save(tmp_path / "report.json")
    expected = metrics.precision_recall_fscore_support(TRUTH, PREDICTED, labels=report.classes)
    for source in (report, fm.Report.load(tmp_path / "report.json")):
        table = source.class_table(backend)
        assert np.asarray(table["class"]).tolist() == list(report.classes)
        for name, values in zip(("precision", "recall", "f1", "support"), expected, strict=True):
            assert np.asarray(table[name]) == pytest.approx(values)
        assert np.asarray(table["f1_low"])[0] == report[f"f1[{report.classes[0]}]"].low


def test_csv_quotes_other_delimiters_and_escapes_terminal_codes():
    text = fm.errors(["ok;=1+1;", "\x1b[2J", 'a,"b"\nc'], ["\x1b[2J", "ok;=1+1;", "\x1b[2J"]).to_csv()
    assert text.count('"ok;=1+1;"') == 2
    assert [row["true"] for row in csv.DictReader(io.StringIO(text))] == ["ok;=1+1;", "\\x1b[2J", 'a,"b"\nc']


def test_junit_holds_the_reason_and_the_notes():
    report = fm.evaluate([1, 1, 0, None], [1, 0, 0, 0], missing="drop")
    suite = fromstring(fm.check(report, "recall >= 0.9").to_junit()).find("testsuite")
    assert "found 0.500" in suite.find("testcase/failure").text
    assert "Dropped for a missing value: 1 row." in suite.find("system-out").text
