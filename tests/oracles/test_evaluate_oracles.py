"""`evaluate` against scikit-learn, and against figures that others published."""

import csv
import json
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import fmeasure as fm
from fmeasure.cli.main import run


def rate(part, rest):
    """A rate from scikit-learn's table of [[tn, fp], [fn, tp]] for each class."""

    def oracle(truth, predicted, average, **options):
        table = metrics.multilabel_confusion_matrix(truth, predicted, **options)
        table = table.sum(axis=0, keepdims=True) if average == "micro" else table
        values = table[:, *part] / (table[:, *part] + table[:, *rest])
        return np.average(values, weights=table[:, 1].sum(axis=1) if average == "weighted" else None)

    return oracle


AVERAGED = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "f0.5": lambda *columns, **options: metrics.fbeta_score(*columns, beta=0.5, **options),
    "jaccard": metrics.jaccard_score,
    "specificity": rate((0, 0), (0, 1)),
    "fpr": rate((0, 1), (0, 0)),
    "npv": rate((0, 0), (1, 0)),
}
WHOLE_TABLE = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "kappa": metrics.cohen_kappa_score,
}


def close(expected):
    return pytest.approx(expected, abs=1e-12)


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(2, 6), st.booleans(), st.booleans())
def test_every_measure_agrees_with_scikit_learn(both_paths, seed, classes, weighted, multilabel):
    rng = np.random.default_rng(seed)
    if multilabel:
        # No row is empty, where scikit-learn would count 0 and we would leave it out.
        truth, predicted = (
            np.vstack([np.eye(classes), (rng.random((30, classes)) < 0.3) | np.eye(classes, dtype=bool)[[0]]])
            for _ in range(2)
        )
    else:
        truth, predicted = (np.append(np.arange(classes), rng.integers(0, classes, 30)) for _ in range(2))
    weight = rng.random(len(truth)) * 3 if weighted else None
    report = fm.evaluate(truth, predicted, sample_weight=weight)
    with warnings.catch_warnings(action="error"):
        for name, oracle in AVERAGED.items():
            samples = ["samples"] * (multilabel and oracle.__name__ != "oracle")
            for average in ["macro", "micro", "weighted", *samples]:
                expected = oracle(truth, predicted, average=average, sample_weight=weight)
                assert report[f"{average}_{name}"].value == close(expected), (average, name)
        for name in ["accuracy"] if multilabel else WHOLE_TABLE:
            assert report[name].value == close(WHOLE_TABLE[name](truth, predicted, sample_weight=weight))
    each = metrics.f1_score(truth, predicted, average=None, sample_weight=weight)
    assert [report[f"f1[{label}]"].value for label in range(classes)] == close(list(each))
    if not multilabel:
        assert report.confusion.matrix == close(
            metrics.confusion_matrix(truth, predicted, sample_weight=weight)
        )


def test_the_command_gives_yardsticks_macro_f1(reference_data, capsys):
    path = str(reference_data / "yardstick" / "hpc_cv.csv")
    assert run(["report", path, "--true", "obs", "--pred", "pred", "--format", "json"]) == 0
    assert round(json.loads(capsys.readouterr().out)["measures"]["macro_f1"]["value"], 4) == 0.5705


def test_yardsticks_label_figures(reference_data, published):
    columns = {
        "two_class_example": ("truth", "predicted", "Class1"),
        "hpc_cv": ("obs", "pred", None),
        "pathology": ("pathology", "scan", "abnorm"),
    }
    checked = 0
    for name, expected in published("yardstick").items():
        file, measure, *rest = name.split("/")
        if measure in (*AVERAGED, *WHOLE_TABLE):
            truth, predicted, positive = columns[file]
            weight = "weight" if "sample_weight" in rest else None
            path = reference_data / "yardstick" / f"{file}.csv"
            report = fm.evaluate(truth, predicted, data=path, pos_label=positive, sample_weight=weight)
            average = f"{rest[0]}_" if rest and rest[0] in ("macro", "micro", "weighted") else ""
            assert report[average + measure].value == expected, name
            checked += 1
    assert checked == 43


def test_tacred(reference_data, published):
    folder, expected = reference_data / "tacred", published("tacred")
    rows = [json.loads(line) for line in (folder / "cnn_masked.jsonl").read_text().splitlines()]
    with (folder / "gold_revised.csv").open() as file:
        revised = {row["id"]: row["relation"] for row in csv.DictReader(file)}
    truths = {
        "original": [row["label_true"] for row in rows],
        "revised": [revised[row["id"]] for row in rows],
    }
    systems = {
        "cnn_masked": [row["label_pred"] for row in rows],
        "tre": (folder / "tre.txt").read_text().split(),
    }
    for system, predicted in systems.items():
        for version, truth in truths.items():
            report = fm.evaluate(truth, predicted, exclude="no_relation")
            for name in ("precision", "recall", "f1"):
                figure = expected[f"{system}/{version}/micro_{name}_excluding_no_relation_pct"]
                assert 100 * report[f"micro_{name}"].value == figure
    files = fm.Files(folder / "gold_revised.csv", folder / "cnn_masked.jsonl")
    report = fm.evaluate("relation", "label_pred", data=files, exclude="no_relation")
    assert 100 * report["micro_f1"].value == expected["cnn_masked/revised/micro_f1_excluding_no_relation_pct"]
    report = fm.evaluate("label_true", "label_pred", data=folder / "cnn_masked.jsonl")
    for name in ("precision", "recall", "f1"):
        for average in ("micro", "macro", "weighted"):
            assert (
                report[f"{average}_{name}"].value
                == expected[f"cnn_masked/original/all_labels/{name}/{average}"]
            )


@pytest.mark.parametrize(
    ("reader", "file"),
    [
        ("DNN", "dnn"),
        ("cardio.", "cardiology_residents"),
        ("emerg.", "emergency_residents"),
        ("stud.", "medical_students"),
    ],
)
def test_the_ecg_papers_table(reference_data, published, reader, file):
    folder, expected = reference_data / "ecg_multilabel", published("ecg_multilabel")
    report = fm.evaluate(
        data=fm.Files(folder / "gold_standard.csv", folder / f"{file}.csv"), task="multilabel"
    )
    assert len(report.classes) == 6
    names = {"precision": "Precision", "recall": "Recall", "specificity": "Specificity", "f1": "F1 score"}
    for label in report.classes:
        for ours, theirs in names.items():
            assert report[f"{ours}[{label}]"].value == expected[f"{reader}/{label}/{theirs}"]
    if reader == "DNN":
        assert report["accuracy"].value == expected["DNN/accuracy"]
        for average in ("micro", "macro", "weighted"):
            assert report[f"{average}_f1"].value == expected[f"DNN/f1/{average}"]
