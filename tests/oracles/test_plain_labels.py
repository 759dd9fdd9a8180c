"""The plain label functions beside scikit-learn, on seeded random input."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics

import fmeasure as fm

CLASS_MEASURES = [
    "f1_score",
    "fbeta_score",
    "precision_score",
    "recall_score",
    "jaccard_score",
    "precision_recall_fscore_support",
]
ALPHABETS = [
    np.arange(20, dtype=np.uint8),
    np.array([-1, 1, 0, 5], np.int8),
    np.array([10**12, 3, -7, 0]),
    np.array([0.0, 1.0, 2.0, 300.0]),
    np.array([False, True]),
    np.array(["b", "a", "B", "é", "long label", ""]),
]
VECTORS = [
    np.asarray,
    lambda column: column.tolist(),
    lambda column: column[:, None],
    lambda column: np.repeat(column, 2)[::2],
    lambda column: column.astype(column.dtype.newbyteorder(">")),
    lambda column: column.astype(object),
    pd.Series,
    lambda column: pd.Series(column).convert_dtypes(),
    lambda column: pd.Categorical(column, categories=np.unique(column)[::-1]),
    pl.Series,
    pa.array,
    lambda column: pa.chunked_array(
        [pa.array(half).dictionary_encode() for half in np.array_split(column, 2)]
    ),
]
MATRICES = [
    np.asarray,
    np.asfortranarray,
    lambda matrix: matrix.astype(bool),
    lambda matrix: matrix.astype(np.int8),
    lambda matrix: matrix.astype(np.float32),
    lambda matrix: matrix.tolist(),
    sparse.csr_matrix,
    sparse.coo_array,
    pd.DataFrame,
]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_weights(rng, rows):
    weights = pick(rng, [None, None, rng.random(rows), rng.integers(4, size=rows)])
    if weights is not None:
        weights[rng.integers(rows)] = 1
    return weights


def random_labels(rng, rows, most=20):
    alphabet = pick(rng, ALPHABETS)
    classes = alphabet[: rng.integers(1, min(most, len(alphabet)) + 1)]
    true, guess = rng.choice(classes, (2, rows))
    chosen = rng.permutation(alphabet)[: rng.integers(1, 6)].tolist()
    return true, np.where(rng.random(rows) < rng.random(), true, guess), pick(rng, [None, chosen])


def random_matrices(rng, rows):
    width = pick(rng, [2, 3, 7, 70])
    true, pred = (rng.random((2, rows, width)) < rng.random(width) ** 2).astype(np.int64)
    return true, pred, pick(rng, [None, rng.permutation(width)[: rng.integers(1, width + 1)].tolist()])


def assert_same(name, true, pred, containers=(np.asarray, np.asarray), **options):
    """Where scikit-learn gives a value and no warning, ours is the same, and has no warning either."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            expected = getattr(metrics, name)(true, pred, **options)
        except (Warning, ValueError):
            return False
        found = getattr(fm, name)(containers[0](true), containers[1](pred), **options)
    assert type(found) is type(expected)
    if isinstance(expected, str):
        assert found == expected
    elif isinstance(expected, dict):
        assert list(found) == list(expected)
        for key, value in expected.items():
            assert found[key] == pytest.approx(value, rel=1e-12, nan_ok=True)
    else:
        pairs = zip(found, expected, strict=True) if isinstance(expected, tuple) else [(found, expected)]
        for ours, theirs in pairs:
            if theirs is None:
                assert ours is None
            else:
                assert np.shape(ours) == np.shape(theirs)
                np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-12 * max(1, np.max(theirs)))
    return True


def class_options(rng, name, rows):
    options = {"sample_weight": random_weights(rng, rows), "zero_division": pick(rng, ["warn", 0, 1, np.nan])}
    if "fbeta" in name or "support" in name:
        # At 0 and infinity scikit-learn hides its warnings, so its default cannot be told from an explicit 0.
        options["beta"] = pick(rng, [0.5, 2] + ([] if options["zero_division"] == "warn" else [0, np.inf]))
    return options


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
def test_class_measures(both_paths, kind):
    rng, compared = np.random.default_rng([len(kind), len(both_paths)]), 0
    for _ in range(150):
        name, rows = pick(rng, CLASS_MEASURES), pick(rng, [1, 3, 10, 60, 60, 300] * 3 + [9000])
        options, averages = class_options(rng, name, rows), [None, "micro", "macro", "weighted"]
        if kind == "binary":
            true, pred, _ = random_labels(rng, rows, most=2)
            options["pos_label"] = pick(rng, [true[0], pred[0].item()])
        elif kind == "multiclass":
            true, pred, options["labels"] = random_labels(rng, rows)
            options["average"] = pick(rng, averages)
        else:
            true, pred, options["labels"] = random_matrices(rng, min(rows, 9000))
            options["average"] = pick(rng, [*averages, "samples"])
        containers = [pick(rng, MATRICES if kind == "multilabel" else VECTORS) for _ in range(2)]
        compared += assert_same(name, true, pred, containers, **options)
    assert compared > 100


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("accuracy_score", {"normalize": [True, False]}),
        ("balanced_accuracy_score", {"adjusted": [True, False]}),
        ("matthews_corrcoef", {}),
        ("cohen_kappa_score", {"weights": [None, "linear", "quadratic"], "labels": None}),
        ("confusion_matrix", {"normalize": [None, None, "true", "pred", "all"], "labels": None}),
        ("multilabel_confusion_matrix", {"samplewise": [False, False, True], "labels": None}),
    ],
)
def test_table_measures(both_paths, name, choices):
    rng, compared = np.random.default_rng([len(name), len(both_paths)]), 0
    for _ in range(40):
        rows = pick(rng, [2, 10, 60, 300] * 3 + [9000])
        several = name in ("accuracy_score", "multilabel_confusion_matrix") and rng.random() < 0.5
        true, pred, labels = (random_matrices if several else random_labels)(rng, rows)
        options = {key: labels if among is None else pick(rng, among) for key, among in choices.items()}
        containers = [pick(rng, MATRICES if several else VECTORS) for _ in range(2)]
        compared += assert_same(
            name, true, pred, containers, sample_weight=random_weights(rng, rows), **options
        )
    assert compared > 15


@pytest.mark.parametrize("make", [random_labels, random_matrices])
def test_classification_report_to_the_character(both_paths, make):
    rng, compared = np.random.default_rng(len(both_paths)), 0
    for _ in range(50):
        rows = pick(rng, [2, 8, 40, 200])
        true, pred, labels = make(rng, rows)
        options = class_options(rng, "", rows) | {"digits": pick(rng, [2, 2, 0, 4, 14])}
        if options["sample_weight"] is not None or options["zero_division"] is np.nan:
            options["digits"] = min(options["digits"], 4)
        containers = [pick(rng, [np.asarray, np.ndarray.tolist])] * 2
        options |= {"labels": labels, "output_dict": rng.random() < 0.3}
        compared += assert_same("classification_report", true, pred, containers, **options)
    assert compared > 30


@pytest.mark.parametrize("classes", [2, 20, 700, 50_000])
@pytest.mark.parametrize(
    "spell", [np.asarray, lambda codes: codes * 10**9 - 5, lambda codes: codes.astype("U5")]
)
def test_more_rows_than_a_chunk(both_paths, classes, spell):
    rng = np.random.default_rng(classes)
    true, guess = rng.integers(classes, size=(2, 40_000))
    true, pred = spell(true), spell(np.where(rng.random(40_000) < 0.6, true, guess))
    options = {"sample_weight": rng.random(40_000) if classes in (20, 700) else None, "zero_division": 0}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # scikit-learn takes many classes for a regression.
        expected = metrics.precision_recall_fscore_support(true, pred, **options)
    np.testing.assert_allclose(fm.precision_recall_fscore_support(true, pred, **options), expected, 1e-12)


@pytest.mark.parametrize("names", [["b", "a", "c"], [2, 0, 1]])
@pytest.mark.parametrize("labels", [None, [2, 0]])
def test_a_frame_is_reported_by_position(names, labels):
    true, pred = (
        pd.DataFrame(side, columns=names) for side in np.random.default_rng(0).random((2, 30, 3)) < 0.5
    )
    options = {"labels": labels, "zero_division": 0}
    assert assert_same("classification_report", true, pred, (pd.DataFrame, pd.DataFrame), **options)


@pytest.mark.parametrize(
    "make", [pd.Series, pd.array, pd.Categorical, pl.Series, pa.array, pd.DataFrame, tuple]
)
@pytest.mark.parametrize("labels", [[0, 1, 1], [0.0, 1.0, 1.0], [False, True, True]])
def test_classes_are_spelled_as_in_their_container(make, labels):
    assert assert_same("classification_report", make(labels), make(labels), (lambda data: data,) * 2)
