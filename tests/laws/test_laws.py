"""What must hold for every measure on every task, whatever the data."""

import pickle
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fmeasure as fm
from tests.laws.cases import FORMULAS, KINDS, plain_case

OF_SCORES = ["roc_auc", "average_precision", "brier", "log_loss"]
OF_RANKS = ["precision@2", "recall@3", "f1@2", "ndcg", "ndcg@3", "reciprocal_rank", "r_precision"]
MEASURES = [
    *FORMULAS,
    *(f"{average}_{name}" for average in ("macro", "micro", "weighted", "samples") for name in FORMULAS),
    *["accuracy", "balanced_accuracy", "mcc", "kappa", "f1_of_macro", "ece", "miscalibration"],
    *(average + name for average in ("", "macro_") for name in OF_SCORES),
    *OF_RANKS,
    *["exact_match", "answer_rate", "mean"],
]
WITH_BOUNDS = ("value", "low", "high")


def law(kinds=KINDS):
    """Runs a test on a few seeded cases of each kind. It takes `kind` and a random generator, `rng`."""

    def decorate(test):
        seeded = given(rng=st.integers(0, 2**32).map(np.random.default_rng))(test)
        return pytest.mark.parametrize("kind", kinds)(settings(max_examples=3)(seeded))

    return decorate


def estimates(report):
    """Every measure that means something for this report, and each class's F1."""
    found = {}
    for name in [*MEASURES, *(f"f1[{label}]" for label in report.present)]:
        with suppress(fm.InputError):
            found[name] = report[name]
    assert len(found) > len(FORMULAS) or "mean" in found
    return found


def figures(found, fields):
    return {(name, field): getattr(estimate, field) for name, estimate in found.items() for field in fields}


def close_to(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True)


def assert_same(report, expected, fields=WITH_BOUNDS):
    wanted = estimates(expected)
    assert figures({name: report[name] for name in wanted}, fields) == close_to(figures(wanted, fields))


@law()
def test_any_split_then_merge_equals_the_whole(kind, rng):
    case, parts = plain_case(kind, rng), []
    for rows in np.split(np.arange(len(case)), np.sort(rng.integers(0, len(case), 3))):
        parts.append(fm.Accumulator(**case.options))
        parts[-1].update(**case.rows(rows).arguments(first=rows[0] if len(rows) else 0))
    assert_same(sum(pickle.loads(pickle.dumps(parts))).report(), case.evaluate())


@law()
def test_row_order_changes_nothing(kind, rng):
    case = plain_case(kind, rng)
    assert_same(case.rows(rng.permutation(len(case))).evaluate(), case.evaluate())


def renamed(value, names):
    """Cells with other names for their classes, wherever those stand: as labels, as keys or in tags."""
    if isinstance(value, list):
        return [renamed(item, names) for item in value]
    if isinstance(value, dict):
        return {renamed(key, names): renamed(item, names) for key, item in value.items()}
    if isinstance(value, str) and value[:2] in ("B-", "I-"):
        return value[:2] + names[value[2:]]
    return value if isinstance(value, float) else names.get(value, value)


@law([kind for kind in KINDS if kind not in ("answers", "values")])
def test_relabelling_changes_nothing(kind, rng):
    case = plain_case(kind, rng)
    # The new names sort in another order, unless the order of documents breaks ties between their scores.
    order = range(len(case.classes)) if kind == "retrieval-scores" else rng.permutation(len(case.classes))
    names = {label: f"new{number}" for label, number in zip(case.classes, order, strict=True)}
    before = case.evaluate()
    options = renamed(case.options, names)
    if (positive := before.to_dict()["positive"]) is not None:
        options["pos_label"] = names[positive]
    if kind == "class-scores":
        options["labels"] = list(names.values())  # The first of equal scores wins.
    after = replace(case, columns=renamed(case.columns, names), options=options).evaluate()
    names_in_measures = {f"f1[{old}]": f"f1[{new}]" for old, new in names.items()}
    expected = estimates(before)
    found = {name: after[names_in_measures.get(name, name)] for name in expected}
    assert figures(found, WITH_BOUNDS) == close_to(figures(expected, WITH_BOUNDS))


@law()
def test_integer_weights_equal_repeated_rows(kind, rng):
    case = plain_case(kind, rng)
    times = rng.integers(1, 5, len(case)).tolist()
    repeated = case.rows(np.repeat(np.arange(len(case)), times)).evaluate()
    assert_same(case.with_columns(sample_weight=times).evaluate(), repeated, ["value"])
    assert_same(case.with_columns(count=times).evaluate(), repeated)


@law()
def test_a_group_equals_a_filtered_call(kind, rng):
    case = plain_case(kind, rng)
    by = rng.choice(["x", "y"], len(case))
    report = case.with_columns(by=by.tolist()).evaluate()
    assert_same(report, case.evaluate())
    for name, group in report.groups.items():
        assert group.rows == (by == name).sum()
        assert_same(group, case.rows(np.flatnonzero(by == name)).evaluate())


@law(["binary-scores", "class-scores", "multilabel-scores"])
def test_a_curve_point_equals_a_single_call(kind, rng):
    case, measures = plain_case(kind, rng), [*FORMULAS, "accuracy", "mcc"]
    label = case.classes[1]
    truth = [label in cell if isinstance(cell, list) else label == cell for cell in case.columns["y_true"]]
    scores = [cell[label] if isinstance(cell, dict) else cell for cell in case.columns["y_score"]]
    table = case.evaluate().thresholds(measures, label)
    assert table["threshold"].tolist() == sorted(set(scores), reverse=True)
    for step, threshold in enumerate(table["threshold"]):
        report = fm.evaluate(truth, y_score=scores, threshold=threshold)
        assert [table[name][step] for name in measures] == close_to([report[name].value for name in measures])


@law(["scored-spans"])
def test_a_curve_point_of_scored_items_equals_a_call_on_those_that_reach_it(kind, rng):
    case, measures = plain_case(kind, rng), ["tp", "fp", "fn", "f2"]
    table, found = case.evaluate().thresholds(measures), case.columns["y_pred"]
    for step, threshold in enumerate(table["threshold"]):
        kept = [[span | {"score": None} for span in own if span["score"] >= threshold] for own in found]
        report = case.with_columns(y_pred=kept).evaluate()
        assert [table[name][step] for name in measures] == close_to([report[name].value for name in measures])


@law(["retrieval"])
def test_a_cut_off_equals_a_call_on_shorter_lists(kind, rng):
    case = plain_case(kind, rng)
    for k in (1, 2, 4):
        short = case.with_columns(y_pred=[ranked[:k] for ranked in case.columns["y_pred"]]).evaluate()
        for name in ("recall", "average_precision", "reciprocal_rank"):
            assert case.evaluate()[f"{name}@{k}"].value == close_to(short[name].value)


@law([kind for kind, (_, keyword, _) in KINDS.items() if keyword == "y_pred"])
def test_swapping_truth_and_prediction_inverts_beta(kind, rng):
    case = plain_case(kind, rng)
    truth, predicted = case.columns.values()
    if kind == "retrieval":
        truth = [list(judged) for judged in truth]  # Grades have no place in a ranked list.
    elif kind == "answers":
        truth = [gold[:1] for gold in truth]  # A model gives one answer.
    report = case.with_columns(y_true=truth).evaluate()
    swapped = case.with_columns(y_true=predicted, y_pred=truth).evaluate()
    for average in ("" if kind in ("retrieval", "answers") else "macro_", "micro_"):
        for ours, theirs in (("f1", "f1"), ("f2", "f0.5"), ("precision", "recall")):
            assert report[average + ours].value == close_to(swapped[average + theirs].value)


@law()
def test_an_interval_holds_its_value(kind, rng):
    for name, found in estimates(plain_case(kind, rng).evaluate()).items():
        assert np.isnan(found.low) or found.low - 1e-12 <= found.value <= found.high + 1e-12, name
