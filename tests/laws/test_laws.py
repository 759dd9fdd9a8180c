"""What must hold for every measure, whatever the data."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fmeasure as fm
from fmeasure.measures.counts import CLASS_FORMULAS

FORMULAS = [name for name in CLASS_FORMULAS if name != "f"] + ["f1", "f2", "f0.5"]
TABLE = ["accuracy", "balanced_accuracy", "mcc", "kappa", "f1_of_macro"]
AREAS = ["roc_auc", "average_precision", "brier", "log_loss"]
AVERAGED = [f"{average}_{name}" for average in ("macro", "micro", "weighted") for name in FORMULAS]


@st.composite
def problems(draw):
    """The columns of a problem and all measures that it has. Classes are 0 to K - 1."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, classes = draw(st.integers(4, 40)), draw(st.integers(2, 5))
    kind = draw(st.sampled_from(["labels", "scores", "matrix", "multilabel"]))
    truth = rng.integers(0, classes, rows)
    if kind == "labels":
        return {"y_true": truth, "y_pred": rng.integers(0, classes, rows)}, AVERAGED + TABLE
    if kind == "scores":
        columns = {"y_true": truth % 2, "y_score": rng.integers(0, 11, rows) / 10}
        return columns, FORMULAS + AVERAGED + TABLE + AREAS + ["ece", "miscalibration"]
    if kind == "matrix":
        columns = {"y_true": truth, "y_score": rng.dirichlet(np.ones(classes), rows)}
        return columns, AVERAGED + TABLE + [f"macro_{name}" for name in AREAS]
    columns = {name: rng.random((rows, classes)) < 0.4 for name in ("y_true", "y_pred")}
    return columns, [*AVERAGED, "accuracy", *(f"samples_{name}" for name in FORMULAS), "f1[0]"]


def rows_of(columns, rows):
    return {name: column[rows] for name, column in columns.items()}


def size(columns):
    return len(columns["y_true"])


def assert_same(first, second, measures, fields=("value",)):
    for name in measures:
        for field in fields:
            ours, theirs = (getattr(report[name], field) for report in (first, second))
            assert ours == pytest.approx(theirs, rel=1e-9, abs=1e-12, nan_ok=True), (name, field)


WHOLE = ("value", "low", "high")
few = settings(max_examples=25)


@few
@given(problems(), st.lists(st.integers(0, 40), max_size=3))
def test_any_split_then_merge_equals_the_whole(problem, cuts):
    columns, measures = problem
    parts = []
    for rows in np.split(np.arange(size(columns)), sorted(cuts)):
        parts.append(fm.Accumulator())
        if len(rows):
            parts[-1].update(**rows_of(columns, rows))
    assert_same(sum(pickle.loads(pickle.dumps(parts))).report(), fm.evaluate(**columns), measures, WHOLE)


@few
@given(problems(), st.randoms())
def test_row_order_changes_nothing(problem, random):
    columns, measures = problem
    order = random.sample(range(size(columns)), size(columns))
    assert_same(fm.evaluate(**rows_of(columns, order)), fm.evaluate(**columns), measures, WHOLE)


@few
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=3), st.permutations("abcde"))
def test_relabelling_changes_nothing(pairs, names):
    truth, predicted = zip(*pairs, (2, 3), strict=True)
    numbered = fm.evaluate(truth, predicted)
    named = fm.evaluate([names[label] for label in truth], [names[label] for label in predicted])
    assert_same(named, numbered, AVERAGED + TABLE, WHOLE)
    assert named[f"f1[{names[2]}]"] == numbered["f1[2]"]


@few
@given(problems(), st.randoms())
def test_integer_weights_equal_repeated_rows(problem, random):
    columns, measures = problem
    times = np.array([random.randint(1, 4) for _ in range(size(columns))])
    repeated = fm.evaluate(**rows_of(columns, np.repeat(np.arange(size(columns)), times)))
    assert_same(fm.evaluate(**columns, sample_weight=times), repeated, measures)
    assert_same(fm.evaluate(**columns, count=times), repeated, measures, WHOLE)


@few
@given(problems(), st.randoms())
def test_a_group_equals_a_filtered_call(problem, random):
    columns, measures = problem
    by = np.array([random.choice("xy") for _ in range(size(columns))])
    report = fm.evaluate(**columns, by=by)
    assert_same(report, fm.evaluate(**columns), measures, WHOLE)
    for name, group in report.groups.items():
        assert group.rows == (by == name).sum()
        assert_same(group, fm.evaluate(**rows_of(columns, by == name)), measures, WHOLE)


@few
@given(st.lists(st.tuples(st.booleans(), st.integers(-5, 5)), min_size=2))
def test_a_curve_point_equals_a_single_call(rows):
    truth, scores = map(list, zip(*rows, (True, 0), strict=True))
    measures = [*FORMULAS, "accuracy", "mcc"]
    table = fm.evaluate(truth, y_score=scores).thresholds(measures)
    for step, threshold in enumerate(table["threshold"]):
        report = fm.evaluate(truth, y_score=scores, threshold=threshold)
        for name in measures:
            assert table[name][step] == pytest.approx(report[name].value, nan_ok=True), name


@few
@given(problems().filter(lambda problem: "y_pred" in problem[0]))
def test_swapping_truth_and_prediction_inverts_beta(problem):
    columns, _ = problem
    report, swapped = fm.evaluate(*columns.values()), fm.evaluate(*reversed(columns.values()))
    for average in ("macro", "micro"):
        for ours, theirs in (("f1", "f1"), ("f2", "f0.5"), ("precision", "recall")):
            expected = swapped[f"{average}_{theirs}"].value
            assert report[f"{average}_{ours}"].value == pytest.approx(expected, nan_ok=True)


@few
@given(problems())
def test_an_interval_holds_its_value(problem):
    columns, measures = problem
    report = fm.evaluate(**columns)
    for name in measures:
        found = report[name]
        assert np.isnan(found.low) or found.low - 1e-12 <= found.value <= found.high + 1e-12, name
