"""Rows are merged or kept by their number and variety, and cells are listed late. Neither may show."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics

import fmeasure as fm

SHOWN = ("macro_f1", "weighted_recall", "micro_precision", "macro_specificity", "accuracy")


def figures(report):
    return [figure for name in SHOWN for figure in report[name].to_dict().values()]


def outputs(rows, classes, dtype):
    random = np.random.default_rng(rows)
    true = random.integers(classes, size=rows)
    pred = np.where(random.random(rows) < 0.7, true, random.integers(classes, size=rows))
    return true.astype(dtype), pred.astype(dtype)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("rows", "classes", "dtype"),
    [
        (300, 5, np.int64),
        (4097, 127, np.int8),
        (12_000, 128, np.uint8),
        (12_000, 256, np.uint8),
        (30_000, 3, np.int32),
        (30_000, 2000, np.int64),
        (30_000, 40_000, np.uint16),
    ],
)
def test_labels(both_paths, rows, classes, dtype, weighted):
    true, pred = outputs(rows, classes, dtype)
    weight = np.random.default_rng(0).random(rows) if weighted else None
    report = fm.evaluate(true, pred, sample_weight=weight)
    assert report.classes == tuple(np.union1d(true, pred))
    for average in ("macro", "weighted"):
        expected = metrics.f1_score(true, pred, average=average, sample_weight=weight)
        assert report[f"{average}_f1"].value == pytest.approx(expected)
    # A group is always merged, and so gives the same figures by another way.
    group = fm.evaluate(true, pred, sample_weight=weight, by=np.zeros(rows, int)).groups[0]
    assert figures(report) == pytest.approx(figures(group))
    assert fm.errors(true, pred)["row"] == np.flatnonzero(true != pred).tolist()


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("keyword", [None, "sample_weight", "count"])
def test_flags(both_paths, container, keyword):
    random = np.random.default_rng(1)
    true, pred = random.random((2, 500, 6)) < 0.4
    amounts = None if keyword is None else random.integers(1, 4, 500)
    options = {"exclude": [2]} | ({keyword: amounts} if keyword else {})
    report = fm.evaluate(container(true), container(pred), **options)
    for average in ("macro", "micro", "samples"):
        expected = metrics.f1_score(
            true, pred, labels=[0, 1, 3, 4, 5], average=average, sample_weight=amounts, zero_division=np.nan
        )
        assert report[f"{average}_f1"].value == pytest.approx(expected)
    group = fm.evaluate(true, pred, by=np.zeros(500, int), **options).groups[0]
    assert figures(report) == pytest.approx(figures(group))


@pytest.mark.parametrize("form", ["few labels", "many labels", "matrix", "sparse"])
def test_a_report_keeps_nothing_of_the_users_memory(form):
    if form.endswith("labels"):
        true, pred = outputs(200, 4, np.int64) if form == "few labels" else outputs(20_000, 3000, np.int16)
    else:
        true, pred = np.random.default_rng(2).random((2, 200, 4)) < 0.4
    true, pred = map(sparse.csr_array if form == "sparse" else np.asarray, (true, pred))
    weight = np.linspace(1, 2, true.shape[0])
    expected = fm.evaluate(true, pred, sample_weight=weight).to_dict()
    report = fm.evaluate(true, pred, sample_weight=weight)
    for array in (weight, *((true.indices, pred.indices) if form == "sparse" else (true, pred))):
        array[:] = 0
    assert pickle.loads(pickle.dumps(report)).to_dict() == expected
    assert report.to_dict() == expected


def test_unused_categories_are_no_classes():
    true, pred = (pd.Categorical(list(side), categories=list("zbax")) for side in ("aabb", "abbb"))
    assert fm.evaluate(true, pred).classes == ("a", "b")
