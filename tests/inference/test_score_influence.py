"""An interval of one model reads the steps of its scores, and a comparison each row. They must agree."""

import numpy as np
import pytest

import fmeasure as fm
from fmeasure.inference.score_influence import score_influence
from fmeasure.measures.binding import bind

ROW = np.arange(600)
FORMS = {"distinct": np.float64, "float32": np.float32, "tied": np.round}


def scored(form, share):
    truth = share * len(ROW) > ROW
    return truth, FORMS[form](np.random.default_rng(0).normal(1.0 * truth))


def effects(report, measure, by_unit):
    statistic = bind(fm.Measure.parse(measure), report.grouped).statistic
    return score_influence(statistic, report.grouped, by_unit=by_unit).effects


@pytest.mark.parametrize("measure", ["roc_auc", "roc_auc@0.2", "average_precision"])
@pytest.mark.parametrize("share", [0.01, 0.5])
@pytest.mark.parametrize("form", FORMS)
def test_steps_and_rows_give_the_same_variance(both_paths, form, share, measure):
    truth, scores = scored(form, share)
    report = fm.evaluate(truth, y_score=scores, by=ROW % 2, count=1 + ROW % 3)
    by_row, by_step = (effects(report, measure, by_unit) for by_unit in (True, False))
    assert len(by_step.effect) != len(by_row.effect)
    assert by_step.variance == pytest.approx(by_row.variance, rel=1e-12)


@pytest.mark.parametrize("share", [0.01, 0.5])
@pytest.mark.parametrize("form", FORMS)
def test_the_variance_on_steps_is_that_of_delong_over_all_pairs(both_paths, form, share):
    truth, scores = scored(form, share)
    wins = (1 + np.sign(np.subtract.outer(scores[truth], scores[~truth], dtype=np.float64))) / 2
    expected = sum(placed.var(ddof=1) / len(placed) for placed in (wins.mean(axis=0), wins.mean(axis=1)))
    found = effects(fm.evaluate(truth, y_score=scores), "roc_auc", by_unit=False)
    assert found.variance.item() == pytest.approx(expected, rel=1e-12)


def test_effects_on_a_weighted_mean_over_folds_are_its_derivatives():
    random = np.random.default_rng(1)
    truth, fold = random.integers(3, size=len(ROW)), 1 * (ROW > 200)
    scores = random.normal(np.eye(3)[truth] * [0, 1, 2])

    def report(weight):
        return fm.evaluate(truth, y_score=scores, fold=fold, sample_weight=weight)

    plain, rows = report(None), ROW[::100]
    nudged = np.array([report(1 + 1e-5 * (row == ROW))["weighted_roc_auc"].value for row in rows])
    found = effects(plain, "weighted_roc_auc", True).effect[rows]
    assert found == pytest.approx((nudged - plain["weighted_roc_auc"].value) / 1e-5, rel=0.02, abs=5e-6)
