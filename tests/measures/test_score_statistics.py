from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

import fmeasure as fm
from fmeasure.core.coded import Coded
from fmeasure.core.evidence import Evidence, Traits
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.units import Units
from fmeasure.kernels import sorting
from fmeasure.measures import areas, curves
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import SCORE_MEASURES, Measure
from fmeasure.measures.reliability import reliability

pytestmark = pytest.mark.filterwarnings("error")

OF_ONE_CLASS = [name for name in SCORE_MEASURES if name != "roc_auc_ovo"] + ["roc_auc@0.2", "ece@3"]


def evidence_of(truth, scores, weight=None, classes=(0, 1), columns=(1,), included=None, **settings):
    scores = np.asarray(scores).reshape(len(truth), -1)
    return Evidence(
        scored=ScoredRows(
            Units.of(len(truth), weight), Coded(np.array(truth, int), classes), scores, columns
        ),
        traits=Traits("row", "positive", exclusive=True, negatives=True),
        settings=Settings(**settings),
        classes=classes,
        included=np.array(included or [True] * len(classes)),
        positive=1 if len(classes) == 2 else None,
    )


def value(name, evidence):
    return bind(Measure.parse(name), evidence).statistic.values(evidence)[0, 0]


def calibrated(rows, seed=0):
    random = np.random.default_rng(seed)
    scores = random.random(rows).round(2)
    return (random.random(rows) < scores).astype(int), scores


def three_classes(rows=90):
    random = np.random.default_rng(1)
    return random.integers(0, 3, rows), random.dirichlet(np.ones(3), rows)


def test_ece_closes_its_last_bin():
    assert value("ece@5", evidence_of([1, 1, 1, 0], [0.85, 0.85, 1.0, 1.0])) == pytest.approx(0.175)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("bins", [1, 10, 100])
def test_ece_by_definition(bins, kind):
    truth, scores = calibrated(500)
    weight, place = np.arange(500.0), np.minimum(np.rint(scores * 100).astype(int) * bins // 100, bins - 1)
    expected = np.abs(np.bincount(place, weight * (truth - scores.astype(kind)))).sum() / weight.sum()
    assert value(f"ece@{bins}", evidence_of(truth, scores.astype(kind), weight)) == pytest.approx(expected)


def test_ece_of_a_matrix_judges_the_top_class():
    truth, scores = three_classes()
    top = evidence_of(scores.argmax(axis=1) == truth, scores.max(axis=1))
    assert value("ece", evidence_of(truth, scores, None, (0, 1, 2), (0, 1, 2))) == value("ece", top)


def test_logits_are_converted_for_calibration_only():
    truth, logits = [0, 0, 1, 1, 0], np.array([45.0, 50, 100, 130, -1])
    evidence = evidence_of(truth, logits, logits=True)
    assert value("roc_auc", evidence) == 1
    for name in ("brier", "log_loss", "ece", "miscalibration"):
        assert value(name, evidence) == value(name, evidence_of(truth, expit(logits)))
        with pytest.raises(fm.InputError, match=r"(?s)from -1\.0 to 130\.0.*logits=True"):
            value(name, evidence_of(truth, logits))


def test_the_other_of_two_classes_mirrors_the_column():
    truth, scores = calibrated(200)
    for name in OF_ONE_CLASS:
        mirrored = value(name, evidence_of(1 - truth, 1 - scores))
        assert value(f"{name}[0]", evidence_of(truth, scores)) == pytest.approx(mirrored)


def test_averages_leave_out_excluded_classes_and_refuse_others_without_a_column():
    truth, scores = three_classes()
    lacking = evidence_of(truth, scores[:, [2, 0]], None, (0, 1, 2), (2, 0))
    excluded = evidence_of(truth, scores, None, (0, 1, 2), (0, 1, 2), [True, False, True])
    pooled = (truth[:, None] == [0, 2]).ravel(), scores[:, [0, 2]].ravel()
    for name in OF_ONE_CLASS:
        each = [value(name, evidence_of(truth == c, scores[:, c])) for c in (0, 2)]
        assert np.isnan(value(f"{name}[1]", lacking))
        with pytest.raises(fm.InputError, match="score column for 1"):
            value(f"macro_{name}", lacking)
        for evidence in (replace(lacking, included=excluded.included), excluded):
            assert value(f"macro_{name}", evidence) == pytest.approx(np.mean(each))
            assert value(f"micro_{name}", evidence) == pytest.approx(value(name, evidence_of(*pooled)))
    scores[:, 1] = 0
    assert value("brier", lacking) == pytest.approx(((scores - np.eye(3)[truth]) ** 2).sum(axis=1).mean())
    given_to_truth = np.maximum(scores[np.arange(len(truth)), truth], np.finfo(float).eps)
    assert value("log_loss", lacking) == pytest.approx(-np.log(given_to_truth).mean())


def test_a_group_equals_a_filtered_call_and_counts_equal_repeated_rows():
    truth, scores = three_classes()
    by, count = np.arange(90) % 3, np.arange(90) % 4
    report = fm.evaluate(truth, y_score=scores, by=by, count=count)
    alone = fm.evaluate(truth.repeat(count * (by == 1)), y_score=scores.repeat(count * (by == 1), axis=0))
    names = [f"{average}_{name}" for average in ("macro", "micro", "weighted") for name in OF_ONE_CLASS]
    for name in [*names, "weighted_roc_auc_ovo", "brier", "log_loss", "ece"]:
        assert report.groups[1][name].value == pytest.approx(alone[name].value), name


def test_a_column_is_sorted_once(monkeypatch):
    calls, sort = [], sorting.sort_rows
    monkeypatch.setattr(sorting, "sort_rows", lambda *rows: calls.append(1) or sort(*rows))
    evidence = evidence_of(*calibrated(50))
    for name in OF_ONE_CLASS:
        value(name, evidence)
    for read in (curves.pr_curve, curves.roc_curve, curves.threshold_table, reliability):
        read(evidence, 1)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("roc_auc@0", "above 0"),
        ("roc_auc@10", "at most 1"),
        ("ece@2.5", "whole number"),
        ("ece@1e9", "1,000,000"),
        ("brier@3", "takes no number"),
        ("micro_roc_auc", "column for each class"),
        ("samples_roc_auc", "macro_roc_auc"),
        ("roc_auc_ovo[1]", "weighted_roc_auc_ovo"),
        ("roc_auc[7]", "not among the classes"),
    ],
)
def test_names_that_mean_nothing(name, message):
    with pytest.raises(fm.InputError, match=message):
        value(name, evidence_of([0, 1], [0.2, 0.8]))


def test_each_row_of_the_table_equals_a_single_call():
    truth, scores = calibrated(40)
    logits, weight = 6 * scores - 3, np.arange(1.0, 41)
    names = ["f2", "precision", "npv", "alerts", "tn", "accuracy", "balanced_accuracy", "mcc", "kappa"]
    table = curves.threshold_table(evidence_of(truth, logits, weight, logits=True), 1, names)
    assert len(table["threshold"]) == len(set(scores))
    for row, threshold in enumerate(table["threshold"].tolist()):
        report = fm.evaluate(truth, y_score=logits, sample_weight=weight, logits=True, threshold=threshold)
        assert [table[name][row] for name in names] == pytest.approx(
            [report[n].value for n in names], nan_ok=True
        )
    with pytest.raises(fm.InputError, match="count measures"):
        curves.threshold_table(evidence_of(truth, scores), 1, ["macro_f1"])


def test_curves_enclose_their_areas():
    truth, scores = calibrated(300)
    pr, roc = (curve(evidence_of(truth, scores), 1) for curve in (curves.pr_curve, curves.roc_curve))
    area = np.diff(pr.recall, prepend=0) @ pr.precision
    assert area == pytest.approx(metrics.average_precision_score(truth, scores))
    assert np.trapezoid(roc.recall, roc.fpr) == pytest.approx(metrics.roc_auc_score(truth, scores))


@pytest.mark.parametrize("most", [2, 3, 51, 200])
def test_a_thinned_curve_stays_close(most):
    scores = np.random.default_rng(0).random(20_000)
    _, x, y = curves.roc_curve(evidence_of(scores[::-1] < scores**9, scores), 1)
    kept = curves.thinned(x, y, most)
    assert (kept[0], kept[-1]) == (0, len(x) - 1)
    assert len(kept) <= most
    skipped = (np.diff(x[kept]) + np.diff(y[kept]))[np.diff(kept) > 1]
    assert skipped.max() <= 2 / (most // 2) + 1e-12


def test_the_reliability_curve_is_the_isotonic_fit():
    truth, scores = calibrated(3_000)
    weight = np.random.default_rng(2).random(3_000)
    found = reliability(evidence_of(truth, scores, weight), 1, bins=4)
    fitted = IsotonicRegression().fit_transform(scores, truth, sample_weight=weight)
    assert np.interp(scores, found.predicted, found.observed) == pytest.approx(fitted)
    assert found.bins.low.tolist() == [0, 0.25, 0.5, 0.75]
    assert found.bins.observed[0] == pytest.approx(np.average(truth, weights=weight * (scores < 0.25)))


@pytest.mark.parametrize(("rows", "weighted"), [(300, False), (3_000, True)])
def test_the_band_holds_calibrated_curves_at_its_level(rows, weighted):
    random = np.random.default_rng(3)
    scores, weight = random.random(rows), random.lognormal(size=rows) if weighted else None
    band = reliability(evidence_of(scores > 0.5, scores, weight, level=0.9), 1).band
    middle, inside = (band.predicted > 0.2) & (band.predicted < 0.8), []
    for _ in range(100):
        fit = IsotonicRegression().fit(scores, random.random(rows) < scores, weight)
        curve = fit.predict(band.predicted[middle])
        inside.append((band.low[middle] <= curve) & (curve <= band.high[middle]))
    assert 0.86 < np.mean(inside) < 0.95


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 2)), min_size=2, max_size=5))
def test_area_bounds_are_the_extremes_over_every_hidden_order(rows):
    positives, rounded = np.array([row[0] for row in rows]), np.array([float(row[1]) for row in rows])
    bounds = areas.area_bounds(ScoreTally.of(positives, rounded))
    scores = rounded + np.array(list(product(range(len(rows)), repeat=len(rows)))) / 10
    own, above = scores[:, positives, None], scores[:, None, :] >= scores[:, positives, None]
    if positives.any():
        ap = (above[..., positives].sum(axis=2) / above.sum(axis=2)).mean(axis=1)
        assert bounds.average_precision == pytest.approx((ap.min(), ap.max()))
        assert (
            areas.area_bounds(ScoreTally.of(positives, rounded, np.ones(len(rows))))[0][0] <= ap.min() + 1e-15
        )
    if positives.any() and not positives.all():
        auc = (1 + np.sign(own - scores[:, None, ~positives])).mean(axis=(1, 2)) / 2
        assert bounds.roc_auc == pytest.approx((auc.min(), auc.max()))
    else:
        assert np.isnan(bounds.roc_auc).all()


def test_area_bounds_of_many_rows_are_those_of_the_worst_and_best_order():
    truth, scores = calibrated(40_000)
    bounds = areas.area_bounds(ScoreTally.of(truth == 1, scores))
    worst = scores + (1 - truth) / 200 + np.arange(40_000) / 1e8
    expected = [metrics.average_precision_score(truth, order) for order in (worst, scores + truth / 200)]
    assert bounds.average_precision == pytest.approx(expected, abs=1e-8)
    assert bounds.average_precision[0] <= expected[0]
