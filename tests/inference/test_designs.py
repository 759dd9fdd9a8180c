"""Samples that are not uniform: weights, strata, and the weight of what was not seen."""

import csv
import json
from math import isnan

import numpy as np
import pytest
from scipy import stats

import fmeasure as fm
from fmeasure.inference.intervals import influence_on
from fmeasure.measures.binding import bind

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

Z2 = stats.norm.ppf(0.975) ** 2


def table(counts, weights, strata=None, **options):
    """A binary report from the numbers and the weights of tp, fp, fn and tn."""
    return fm.evaluate(
        [1, 0, 1, 0], [1, 1, 0, 0], count=counts, sample_weight=weights, strata=strata, **options
    )


def wilson(hits, rows):
    return pytest.approx(tuple(stats.binomtest(hits, rows).proportion_ci(method="wilson")), abs=5e-4)


@pytest.mark.parametrize("strata", [None, [1, 1, 0, 0]])
def test_in_an_audit_an_unseen_miss_weighs_what_an_unflagged_row_does(strata):
    report = table([400, 100, 0, 500], [20, 20, 1980, 1980], strata)
    assert report["recall"].low == pytest.approx(8000 / (8000 + Z2 * 1980))
    assert report["precision"].interval[:2] == wilson(400, 500)
    for measure in ("recall", "f1", "macro_f1", "balanced_accuracy", "micro_recall", "mcc"):
        assert not fm.check(report, f"{measure}.low >= {0.995 if 'micro' in measure else 0.85}").passed, (
            measure
        )


@pytest.mark.parametrize("strata", [None, [1, 0, 1, 0]])
def test_with_sampled_negatives_an_unseen_false_alarm_weighs_what_a_negative_does(strata):
    report = table([170, 0, 30, 500], [1, 300, 1, 300], strata)
    assert report["precision"].low == pytest.approx(170 / (170 + Z2 * 300))
    assert report["recall"].interval[:2] == wilson(170, 200)


def test_a_perfect_sample_allows_for_either_design_until_it_is_named():
    def bounds(**options):
        report = table([200, 0, 0, 500], [1, 50, 50, 50], **options)
        return report["precision"].low, report["recall"].low

    heavy, light = 200 / (200 + Z2 * 50), 200 / (200 + Z2)
    assert bounds() == pytest.approx((heavy, heavy))
    assert bounds(sampled_by="truth") == pytest.approx((heavy, light))
    assert bounds(sampled_by="prediction") == pytest.approx((light, heavy))


def test_a_sample_drawn_for_another_model_may_lack_heavy_false_alarms():
    rng = np.random.default_rng(0)
    truth, weight = np.repeat([1, 0, 0], [150, 50, 200]), np.repeat([1.0, 80.0], 200)
    scores = np.append(rng.uniform(0.3, 1, 200), rng.uniform(0, 0.49, 200))
    banded = np.append(scores[:200], scores[200:] / 2)
    narrow = fm.evaluate(truth, y_score=banded, sample_weight=weight, strata=weight)["precision"]
    for wide in (
        fm.evaluate(truth, y_score=scores, sample_weight=weight, strata=weight),
        fm.evaluate(truth, scores >= 0.5, sample_weight=weight, strata=weight, sampled_by="other"),
    ):
        tp, alerts = wide["tp"].value, wide["alerts"].value
        assert wide["precision"].low < tp / (alerts + 3 * 80) < 0.6 < narrow.low


def test_light_rows_alone_cannot_show_that_a_model_is_better():
    rows = {"y_true": [1, 0, 0, 0], "count": [200, 20, 80, 100], "measure": "accuracy"}
    models = {"old": [1, 1, 0, 0], "new": [1, 0, 0, 0]}
    assert fm.compare(**rows, y_pred=models)["new"].verdict == "better"
    audit = fm.compare(**rows, y_pred=models, sample_weight=[1, 1, 1, 500])["new"]
    assert audit.difference.low < 0
    assert audit.verdict == "inconclusive"


@pytest.mark.parametrize("told", [False, True])
def test_the_worked_example_of_a_stratified_audit(reference_data, told):
    folder = reference_data / "stratified_audit"
    with (folder / "sample.csv").open(newline="") as file:
        truth, pred, weight = zip(*list(csv.reader(file))[1:], strict=True)
    report = fm.evaluate(truth, pred, sample_weight=np.array(weight, float), strata=pred if told else None)
    for measure, expected in json.loads((folder / "expected.json").read_text()).items():
        found = report[measure]
        assert found.value == pytest.approx(expected["value"], abs=1e-6)
        assert 0.85 <= (found.high - found.low) / (2 * Z2**0.5 * expected["standard_error"]) <= 1.35


@pytest.mark.parametrize("clustered", [False, True])
def test_a_groups_variance_is_that_of_a_domain_of_the_strata(clustered):
    rng = np.random.default_rng(0)
    cluster = np.arange(3000) // (3 if clustered else 1)
    stratum, group = (cluster % 3), rng.integers(2, size=3000)
    truth, weight = rng.integers(2, size=3000), np.array([1.0, 4, 9])[stratum]
    right = rng.random(3000) < np.array([0.5, 0.7, 0.95])[stratum]
    options = {
        "cluster": cluster if clustered else None,
        "by": group,
        "strata": stratum,
        "sample_weight": weight,
    }
    evidence = fm.evaluate(truth, np.where(right, truth, 1 - truth), **options).grouped
    (found,) = influence_on(bind(fm.Measure.parse("accuracy"), evidence).statistic, [evidence])
    for index in range(2):
        own = weight * (group == index)
        effects = np.bincount(cluster, own * (right - np.average(right, weights=own)) / own.sum())
        expected = sum(len(part) * part.var(ddof=1) for part in (effects[h::3] for h in range(3)))
        assert found.variance[index, 0] == pytest.approx(expected, rel=0.01 if clustered else 1e-9)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"strata": [0] * 59 + [1]}, "only one row"),
        (
            {"strata": np.arange(60) % 2, "sample_weight": np.arange(60) + 1},
            "weights differ within a stratum",
        ),
        ({"strata": np.arange(60) % 2, "cluster": np.arange(60) // 2}, "lies in several strata"),
        ({"strata": np.arange(60) > 57, "cluster": np.arange(60) // 2}, "only one cluster"),
    ],
)
def test_strata_that_give_no_variance_withhold_every_interval(options, reason):
    rng = np.random.default_rng(0)
    result = fm.compare(
        np.arange(60) % 3 == 0, y_score=dict(zip("ab", rng.random((2, 60)), strict=True)), **options
    )
    for measure in ("f1", "tp", "accuracy", "macro_f1", "roc_auc", "brier"):
        for found in (result.reports["b"][measure], result["b"].changes[measure]):
            assert isnan(found.low)
            assert reason in found.reason


def test_a_threshold_is_chosen_by_the_bound_that_its_report_gives():
    rng = np.random.default_rng(1)
    scores = rng.random(600)
    truth, band = rng.random(600) < scores**2, (scores * 3).astype(int)
    options = {"strata": band, "sample_weight": np.array([6.0, 2, 1])[band]}
    point = fm.choose_threshold(
        truth, scores, maximize="recall", require="precision.low >= 0.6", folds=0, **options
    )
    candidates = np.sort(scores[truth])
    met = [
        fm.evaluate(truth, y_score=scores, threshold=t, **options)["precision"].low >= 0.6 for t in candidates
    ]
    assert point.threshold == candidates[met][0]


def test_a_row_without_an_answer_is_no_true_negative():
    truth, pred = ["pos"] * 4 + ["neg"] * 6, ["pos"] * 4 + ["neg", "pos", None, None, "hm", "hm"]
    options = {
        "labels": ["neg", "pos"],
        "pos_label": "pos",
        "missing": "miss",
        "cost": fm.Cost(false_alarm=7),
    }
    report = fm.evaluate(truth, pred, **options)
    expected = {"specificity": 1 / 6, "fpr": 5 / 6, "tn": 1, "cost": 35, "precision": 0.8, "alert_rate": 0.5}
    assert {name: report[name].value for name in expected} == pytest.approx(expected)
    assert report["answer_rate"].value == 0.6
    assert report["specificity"].high < 0.7
    silent = fm.evaluate(list("abcabc"), [None] * 6, missing="miss")
    assert silent["macro_specificity"].value == silent["answer_rate"].value == 0


def test_no_bound_passes_what_one_unseen_miss_would_undo():
    band, truth = np.repeat([0, 1, 2], 200), np.zeros(600, int)
    truth[200:260] = truth[400:570] = 1
    options = {"sample_weight": np.array([4900, 70, 30])[band], "strata": band}
    seen, with_a_miss = (fm.evaluate(y, band == 2, **options) for y in (truth, np.append(1, truth[1:])))
    for measure in ("f1", "macro_f1", "mcc", "kappa", "balanced_accuracy", "accuracy"):
        assert seen[measure].low < with_a_miss[measure].value, measure


def test_an_audit_read_below_its_cut_allows_for_the_rows_in_between():
    scores = np.append(np.linspace(0.5, 1, 200), np.linspace(0, 0.2, 300))
    truth, weight = np.arange(500) % 200 >= 40 + 160 * (np.arange(500) >= 200), np.repeat([1, 90], [200, 300])
    at_cut, below = (
        fm.evaluate(truth, y_score=scores, threshold=t, sample_weight=weight) for t in (0.5, 0.3)
    )
    assert at_cut["precision"].interval[:2] == wilson(160, 200)
    assert below["precision"].low < 160 / (200 + 3 * 90)
    assert below["alerts"].high > 200 + 3 * 90


@pytest.mark.parametrize("odd_row", ["prediction", "truth"])
def test_a_class_of_one_row_does_not_hide_a_drop(odd_row):
    truth = np.repeat(list("abc"), 1000)
    new = np.where(np.arange(3000) % 2, truth, np.roll(truth, 1000))
    (new if odd_row == "prediction" else truth)[1] = "d"
    result = fm.compare(truth, {"old": truth, "new": new})
    assert not fm.check(result, "macro_f1.gain.high >= -0.1").passed


@pytest.mark.parametrize("measure", ["macro_fpr", "micro_specificity", "fpr[1]", "macro_npv"])
@pytest.mark.parametrize("task", ["labels", "multilabel"])
def test_no_answer_is_judged_as_the_worst_answer_is(task, measure):
    truth = np.array([1.0, 0] * 50 + [0] * 100)
    truth = (
        truth if task == "labels" else np.stack([truth, np.roll(truth, 1) * (np.arange(200) < 100)], axis=1)
    )
    silent, wrong = truth.copy(), truth.copy()
    silent[-40:], wrong[-40:] = np.nan, 1
    result = fm.compare(truth, {"old": truth, "silent": silent, "wrong": wrong}, missing="miss", task=task)
    found, expected = (result[name].changes[measure] for name in ("silent", "wrong"))
    assert found.value == pytest.approx(expected.value)
    assert found.interval[:2] == pytest.approx(expected.interval[:2], abs=0.01)


def test_dropping_rows_cannot_hide_a_low_answer_rate():
    with pytest.raises(fm.InputError, match='missing="miss"'):
        fm.check(fm.evaluate([1, 0, 1, 0], [1, 0, None, 0], missing="drop"), "answer_rate >= 0.99")
    assert fm.evaluate([1, 0, 1, 0], [1, 0, None, 0], missing="miss")["answer_rate"].value == 0.75


def test_false_alarms_do_not_pass_a_group_in_which_a_perfect_model_fails():
    truth, group = [1, 0] * 20 + [0] * 20, ["a"] * 40 + ["b"] * 20
    old = [*truth[:50], *[1] * 10]
    for new in (truth, old):
        result = fm.check(fm.compare(truth, {"old": old, "new": new}, by=group), "f1.gain >= 0")
        assert [finding.by for finding in result.failures] == [{"group": "b"}]


@pytest.mark.parametrize("false_alarms", [1, 2, 5])
@pytest.mark.parametrize("strata", [None, [1, 0, 1, 0]])
def test_few_heavy_false_alarms_have_the_exact_bound_of_a_ratio_of_poisson_counts(false_alarms, strata):
    found = table([140, false_alarms, 0, 3500], [1, 600, 1, 600], strata)["precision"]
    least = stats.binomtest(false_alarms, 140 + false_alarms).proportion_ci(method="exact").low
    # Paulson's quantile errs on the safe side, and the strata show that the positives do not vary.
    assert found.high == pytest.approx(1 / (1 + 600 * least / (1 - least)), abs=0.07)
