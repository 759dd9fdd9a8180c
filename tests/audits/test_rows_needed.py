"""`rows_needed`, and the advice that rests on it."""

import re

import numpy as np
import pytest
from scipy.stats import binom, binomtest

import fmeasure as fm

REPORT = fm.evaluate([1, 1], [1, 0], count=[92, 8])
MODELS = {"old": [1, 1, 0, 0], "new": [1, 0, 1, 0]}
COMPARISON = fm.compare([1] * 4, MODELS, count=[160, 10, 10, 20], measure="recall")


def test_the_power_is_that_of_the_binomial():
    n = REPORT.rows_needed("recall.low >= 0.9", assume=0.93, power=0.9)
    least = next(
        k for k in range(int(0.9 * n), n) if binomtest(k, n).proportion_ci(method="wilson").low >= 0.9
    )
    assert binom.sf(least - 1, n, 0.93) == pytest.approx(0.9, abs=0.02)


def test_a_perfect_model_needs_the_rows_of_wilsons_bound():
    assert fm.evaluate([1] * 5, [1] * 5).rows_needed("recall.low >= 0.9") == np.ceil(9 * 1.96**2)


def test_a_cap_mirrors_a_floor():
    report = fm.evaluate([0, 0, 1], [0, 1, 1], count=[95, 5, 50])
    assert report.rows_needed("fpr.high <= 0.1") == report.rows_needed("specificity.low >= 0.9")


def test_a_difference_needs_about_connors_number():
    z, power = 1.96, 0.8416
    connor = (z * 0.1**0.5 + power * (0.1 - 0.01**2) ** 0.5) ** 2 / 0.01**2
    assert COMPARISON["new"].rows_needed(0.01) == pytest.approx(connor, rel=0.04)
    assert COMPARISON["new"].rows_needed("recall.change.low >= -0.01", assume=0) == pytest.approx(
        connor, rel=0.04
    )


@pytest.mark.parametrize(
    ("truth", "predicted", "task", "measure"),
    [
        ([["a"], ["a", "b"]], [["a"], ["b"]], "multilabel", "micro_f1"),
        ([["B-A"], ["B-A", "B-B"]], [["B-A"], ["O", "B-B"]], "entities", "f1"),
        ([[(0, 1, "A")], [(0, 1, "A"), (2, 3, "B")]], [[(0, 1, "A")], [(2, 3, "B")]], "spans", "f1"),
        ([{"a": 1}, {"a": 1, "b": 2}], [{"a": 1}, {"b": 2}], "sets", "f1"),
        ([["d"], ["d", "e"]], [["d"], ["e"]], "retrieval", "recall@5"),
    ],
)
def test_at_even_odds_the_rows_needed_just_meet_the_bound(truth, predicted, task, measure):
    def report(times):
        return fm.evaluate(truth * times, predicted * times, task=task)

    needed = report(50).rows_needed(f"{measure}.low >= {report(500)[measure].low}", power=0.5)
    assert needed == pytest.approx(1000, rel=0.04)


def test_clusters_and_weights_raise_the_number():
    truth, predicted = [1] * 200, [1] * 180 + [0] * 20
    designs = {}, {"sample_weight": [1, 9] * 100}, {"cluster": np.arange(200) // 5}
    plain, *others = (
        fm.evaluate(truth, predicted, **own).rows_needed("recall.low >= 0.85") for own in designs
    )
    assert min(others) > 1.5 * plain


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: REPORT.rows_needed("recall.low >= 0.95"), "No number of rows"),
        (lambda: REPORT.rows_needed("recall.low >= 0.9", assume=0.9), "No number of rows"),
        (lambda: REPORT.rows_needed("recall.low >= 0.9", assume=93), "from 0 to 1"),
        (lambda: REPORT.rows_needed("recall.low >= 0.9", power=80), "For 80%"),
        (lambda: REPORT.rows_needed("recall >= 0.9"), "lower bound"),
        (lambda: REPORT.rows_needed("tp.low >= 9"), "is a total"),
        (lambda: REPORT.rows_needed("f1.change.low >= 0"), "compare"),
        (lambda: COMPARISON["new"].rows_needed(0), "No number of rows"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(fm.InputError, match=message):
        ask()


def test_a_failed_bound_and_an_inconclusive_verdict_say_what_would_settle_them():
    def words(result):
        return " ".join(str(result).split())

    assert 1600 < REPORT.rows_needed("recall.low >= 0.9") <= 1700
    assert "if the true value is 0.920, about 1,700 rows" in words(fm.check(REPORT, "recall.low >= 0.9"))
    assert "unlikely to help" in words(fm.check(REPORT, "recall.low >= 0.95"))
    assert "if the models are equally good" in words(fm.check(COMPARISON, "recall.change.low >= -0.01"))
    assert re.search(r"about 8,[012]00 rows in all would detect a true difference of 0.01", words(COMPARISON))
