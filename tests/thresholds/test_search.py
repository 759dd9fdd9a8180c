"""Every search against trying each threshold in turn."""

from itertools import product

import numpy as np
import pytest

import fmeasure as fm
from fmeasure.measures.requirement import Requirement
from fmeasure.results.operating_point import NoThresholdError
from fmeasure.thresholds import search

HIGHER = (
    "f1", "f2", "f0.5", "f0", "precision", "recall", "jaccard", "specificity", "npv", "tp", "tn", "accuracy",
    "balanced_accuracy", "mcc", "kappa", "macro_f1", "weighted_f1", "micro_f1", "macro_precision",
    "macro_npv", "f1_of_macro", "f1[0]", "precision[0]",
)  # fmt: skip
LOWER = ("alert_rate", "fpr", "fp", "fn", "alerts", "cost", "mean_cost")


@pytest.fixture(autouse=True)
def _rule_out_runs_of_a_few_scores(monkeypatch):
    monkeypatch.setattr(search, "_FIRST_CELLS", 0)
    monkeypatch.setattr(search, "_BRANCHES", 2)
    monkeypatch.setattr(search, "_FIRST_BOUNDS", 1)
    monkeypatch.setattr(search, "_CACHED_CELLS", 0)


def sample(seed, most=25):
    random = np.random.default_rng(seed)
    n = random.integers(1, most)
    y = (random.random(n) < random.uniform(0.1, 0.9)).astype(int)
    y[0] = 1
    scores = (random.normal(size=n) + random.uniform(-1, 2) * y).round(random.integers(0, 3))
    if seed % 5 == 0:
        scores[random.integers(n, size=3)] = random.choice([np.inf, -np.inf, -0.0], 3)
    more = {"cost": fm.Cost(miss=3, false_alarm=0.1, alert=0.7)}
    if seed % 2:
        more["sample_weight"] = np.append(0.3, random.choice([0, 0.1, 0.2, 0.3, 2], n - 1))
    if seed % 3 == 0:
        more["count"] = random.integers(1, 4, n)
    if seed % 4 < 2:
        more["cost"] = fm.Cost(miss=random.integers(0, 9, n) / 10, false_alarm=0.1, alert=random.random(n))
    return y, scores.astype(np.float32 if seed % 7 == 0 else float), more


def reports(y, scores, **more):
    """The report at every threshold, from the highest."""
    thresholds = sorted({np.inf, *np.ravel(scores).tolist()}, reverse=True)
    return [fm.evaluate(y, y_score=scores, threshold=threshold, **more) for threshold in thresholds]


def meets(report, texts):
    wanted = map(Requirement.parse, texts)
    return all(r.holds(getattr(report[r.measure], r.bound)) for r in wanted)


def highest_best(tried, measure, require=()):
    sign = -1 if measure in LOWER else 1
    merits = [(sign * r[measure].value, r.threshold) for r in tried if meets(r, require)]
    merits = [(-np.inf if merit != merit else merit, threshold) for merit, threshold in merits]
    return next((threshold for merit, threshold in merits if merit >= max(merits)[0] - 1e-11), None)


def goal(measure):
    return {"minimize" if measure in LOWER else "maximize": measure}


def chosen(y, scores, **keywords):
    """The threshold, in the precision of the scores."""
    try:
        threshold = fm.choose_threshold(y, scores, folds=0, **keywords).threshold
    except NoThresholdError:
        return None
    return float(np.float32(threshold)) if np.asarray(scores).dtype == np.float32 else threshold


@pytest.mark.parametrize("seed", range(30))
def test_any_measure(seed):
    y, scores, more = sample(seed)
    tried = reports(y, scores, **more)
    for measure in HIGHER + LOWER:
        assert chosen(y, scores, **goal(measure), **more) == highest_best(tried, measure), measure


@pytest.mark.parametrize("seed", range(30))
def test_requirements(seed):
    y, scores, more = sample(seed)
    tried = reports(y, scores, **more)
    for measure, require in [
        ("recall", ["precision >= 0.75"]),
        ("f1", ["alerts <= 4"]),
        ("precision", ["recall > 0.5", "fpr < 0.6"]),
        ("cost", ["recall[0] >= 0.5", "mcc > 0"]),
        ("recall", ["cost <= 9"]),
        ("f2", ["tp == 2"]),
    ]:
        found = chosen(y, scores, **goal(measure), require=require, **more)
        assert found == highest_best(tried, measure, require), require


@pytest.mark.parametrize("seed", range(8))
def test_requirements_on_the_reports_own_bounds(seed):
    random = np.random.default_rng(seed)
    y = random.random(150) < 0.5
    scores, more = (random.normal(size=150) + 2 * y) // 0.3, {"level": 0.9}
    if seed % 2:
        more["cluster"] = random.integers(0, 30, 150)
    if seed % 4 > 1:
        more["sample_weight"] = random.uniform(0.5, 2, 150)
    if seed > 3:
        more["count"] = random.integers(1, 3, 150)
    tried, found = reports(y, scores, **more), []
    for measure, require in [
        ("recall", ["precision.low >= 0.75"]),
        ("f1", ["fpr.high <= 0.2", "recall.high >= 0.5"]),
        ("precision", ["macro_f1.low >= 0.7"]),
        ("recall", ["precision.low >= 0.99"]),
    ]:
        found.append(chosen(y, scores, **goal(measure), require=require, **more))
        assert found[-1] == highest_best(tried, measure, require), require
    assert found[0] is not None
    assert found[-1] is None


@pytest.mark.parametrize("require", ["precision.low >= 0.7", "fpr.high <= 0.05", "precision.low >= 0.999"])
def test_screening_the_bounds_of_many_clusters_changes_nothing(require, monkeypatch):
    random = np.random.default_rng(0)
    y, cluster = random.random(2500) < 0.2, random.integers(0, 1300, 2500)
    scores = random.normal(size=len(y)) + 2 * y + random.normal(size=1300)[cluster] / 2

    def result():
        try:
            point = fm.choose_threshold(
                y, scores, maximize="recall", require=require, cluster=cluster, folds=2
            )
        except NoThresholdError as error:
            point = error.nearest
        return point.threshold, point.held_out["alerts"].value

    screened = result()
    monkeypatch.setattr(search, "_MANY_CLUSTERS", np.inf)
    assert screened == result()


@pytest.mark.parametrize("seed", range(10))
def test_the_nearest_has_the_least_shortfall(seed):
    random = np.random.default_rng(seed)
    y, scores = np.arange(40) % 2, random.random(40)
    with pytest.raises(NoThresholdError, match="At the nearest") as caught:
        fm.choose_threshold(y, scores, require=["precision >= 0.95", "recall >= 0.8"])

    def shortfall(report):
        return max(0, 0.95 - report["precision"].value) + max(0, 0.8 - report["recall"].value)

    assert shortfall(caught.value.nearest.tuned) == pytest.approx(min(map(shortfall, reports(y, scores))))


def test_a_dear_miss_does_not_hide_cheap_false_alarms():
    y, scores = [0, 0, 1, 0, 0, 1, 0], [7, 6, 5, 4, 3, 2, 1]
    for miss in (1e17, [1e17] * 7):
        assert chosen(y, scores, cost=fm.Cost(miss=miss, false_alarm=1)) == 2


def test_the_real_settings_on_many_rows(monkeypatch, both_paths):
    monkeypatch.undo()
    random = np.random.default_rng(0)
    y = random.random(100_000) < 0.1
    scores = random.normal(size=len(y)) + y
    order = np.argsort(-scores)
    tp, flagged = y[order].cumsum(), np.arange(1, len(y) + 1)
    assert chosen(y, scores) == scores[order][np.argmax(tp / (flagged + y.sum()))]
    best = np.argmax(tp * (tp >= 0.3 * flagged))
    assert chosen(y, scores, maximize="recall", require="precision >= 0.3") == scores[order][best]


def labelled(seed, rows=6):
    random = np.random.default_rng(seed)
    truth = random.random((rows, 3)) < 0.4
    truth[0] = True
    scores = (random.normal(size=truth.shape) + truth + [0, 1, -1]).round(seed % 2)
    weight = random.choice([0.1, 0.2, 0.3], rows) if seed % 3 == 0 else np.ones(rows)
    return truth, scores, weight


@pytest.mark.parametrize("seed", range(15))
def test_a_shared_threshold(seed):
    truth, scores, weight = labelled(seed, rows=9)
    truth[:, 2] &= seed % 4 > 0
    more = {
        "sample_weight": weight,
        "cost": fm.Cost(miss=weight * 9, alert=1),
        "exclude": [1] * (seed % 5 == 0),
    }
    tried = reports(truth, scores, **more)
    measures = "macro_f1 micro_f2 weighted_f1 macro_specificity micro_npv f1_of_macro f1[1] cost mean_cost"
    for measure in measures.split():
        assert chosen(truth, scores, **goal(measure), per_label=False, **more) == highest_best(tried, measure)
    for require in (
        ["micro_alerts <= 3"],
        ["recall[0] >= 0.5", "macro_precision >= 0.4"],
        ["recall[1].low > 0.2"],
    ):
        found = chosen(truth, scores, maximize="macro_f1", require=require, per_label=False, **more)
        assert found == highest_best(tried, "macro_f1", require)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("precision", [0, 0.5])
def test_a_threshold_for_each_label(seed, precision):
    truth, scores, weight = labelled(seed)
    thresholds = np.array(list(product(*([np.inf, *np.unique(column)[::-1]] for column in scores.T))))
    flags = scores >= thresholds[:, None]
    tp, fp, fn = (weight @ cells for cells in (flags & truth, flags & ~truth, ~flags & truth))
    allowed = (tp >= precision * np.maximum(tp + fp, 1e-3) - 1e-12).all(axis=1)

    def f(beta, tp, fp, fn):
        return (1 + beta**2) * tp / ((1 + beta**2) * tp + beta**2 * fn + fp)

    pooled = [count.sum(axis=1) for count in (tp, fp, fn)]
    for measure, merit in {
        "macro_f1": f(1, tp, fp, fn).mean(axis=1),
        "macro_f0.5": f(0.5, tp, fp, fn).mean(axis=1),
        "micro_f1": f(1, *pooled),
        "micro_f2": f(2, *pooled),
        "cost": -(2 * fn + fp).sum(axis=1),
    }.items():
        found = chosen(
            truth, scores, **goal(measure), per_label=True, min_support=1, sample_weight=weight,
            require=[f"precision[*] >= {precision}"] * bool(precision), cost=fm.Cost(miss=2, false_alarm=1),
        )  # fmt: skip
        if allowed.any():
            best = thresholds[np.argmax(allowed & (merit >= merit[allowed].max() - 1e-12))]
            assert found == dict(enumerate(best)), measure
        else:
            assert found is None


@pytest.mark.parametrize("clusters", [None, 1000])
def test_a_bound_on_the_alert_rate_is_searched_exactly(clusters):
    random = np.random.default_rng(3)
    y = random.random(2000) < 0.3
    scores, more = (random.normal(size=2000) + 2 * y).round(1), {"cluster": clusters and np.arange(2000) // 2}
    point = fm.choose_threshold(
        y, scores, maximize="recall", require="alert_rate.high <= 20%", folds=0, **more
    )
    allowed = [t for t in np.unique(scores) if fm.evaluate(y, scores >= t, **more)["alert_rate"].high <= 0.2]
    assert point.threshold == min(allowed)


@pytest.mark.parametrize("measure", ["alerts", "alert_rate"])
def test_clusters_of_independent_rows_barely_move_a_bound_on_alerts(measure):
    random = np.random.default_rng(3)
    y, flags = random.random(2000) < 0.3, random.random(2000) < 0.1
    alone, paired = (fm.evaluate(y, flags, cluster=key)[measure] for key in (None, np.arange(2000) // 2))
    assert (paired.low, paired.high) == pytest.approx((alone.low, alone.high), rel=0.03)
