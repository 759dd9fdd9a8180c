"""Three or more models: their ranking, those that may be the best, and the winner's honest figure."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

import fmeasure as fm
from fmeasure.inference.selection import covariance_of, optimism

ROWS = 2000
RNG = np.random.default_rng(1)
TRUTH = (RNG.random(ROWS) < 0.4).astype(int)


def noisy(rate):
    return np.where(RNG.random(ROWS) < rate, 1 - TRUTH, TRUTH)


MODELS = {"poor": noisy(0.3), "good": noisy(0.1), "fair": noisy(0.2), "twin": noisy(0.1)}


def test_ranking_and_best():
    result = fm.compare(TRUTH, MODELS)
    assert result.ranking == sorted(MODELS, key=lambda name: -f1_score(TRUTH, MODELS[name]))
    assert set(result.best) == {"good", "twin"}
    first = result.reports[result.ranking[0]]["f1"]
    assert result.winner.low < first.low < result.winner.value < first.value < result.winner.high


def test_less_is_better_for_a_cost():
    result = fm.compare(TRUTH, MODELS, measure="fpr")
    assert result.ranking[-2:] == ["fair", "poor"]
    assert result.winner.value >= result.reports[result.ranking[0]]["fpr"].value


def test_the_order_of_the_models_changes_nothing():
    one, other = (fm.compare(TRUTH, dict(items)) for items in (MODELS.items(), reversed(MODELS.items())))
    assert (one.ranking, one.best, one.winner) == (other.ranking, other.best, other.winner)


def test_a_clear_winner_keeps_its_figure():
    result = fm.compare(TRUTH, {name: MODELS[name] for name in ("poor", "good", "fair")})
    assert (result.best, result.winner) == (["good"], result.reports["good"]["f1"])
    assert "good is the best of 3" in str(result)


def test_copies_of_one_model_add_no_optimism():
    result = fm.compare(TRUTH, dict.fromkeys("abc", MODELS["good"]))
    assert result.best == ["a", "b", "c"]
    assert result.winner.value == pytest.approx(f1_score(TRUTH, MODELS["good"]))


def test_thirty_models_print_as_one_table():
    text = str(fm.compare(TRUTH, {f"m{number}": noisy(0.2) for number in range(30)}))
    assert len(text.splitlines()) < 45
    assert "luck" in text


def test_the_correction_is_that_of_ten_fold_cross_fitting():
    hits = np.array([noisy(0.2) == TRUTH for _ in range(8)])
    held_out = []
    for _ in range(4000):
        held = RNG.random(ROWS) < 0.1
        held_out.append(hits[hits[:, ~held].sum(axis=1).argmax(), held].mean())
    values = hits.mean(axis=1)
    corrected = values.max() - optimism(values, np.cov(hits) / ROWS, seed=0)
    assert corrected == pytest.approx(np.mean(held_out), abs=0.002)


@pytest.mark.parametrize("design", ["cluster", "sample_weight", "strata"])
def test_the_covariance_follows_the_design(design):
    hits, key = np.array([model == TRUTH for model in MODELS.values()]), np.arange(ROWS) % 100
    effects = (hits - hits.mean(axis=1, keepdims=True)) / ROWS
    if design == "cluster":
        effects = effects.reshape(4, -1, 100).sum(axis=1)
    elif design == "strata":
        key = hits[0]
        effects = (
            hits - np.where(key, *(hits[:, key == side].mean(axis=1)[:, None] for side in (1, 0)))
        ) / ROWS
    else:
        effects = key * (hits - np.average(hits, axis=1, weights=key)[:, None]) / key.sum()
    result = fm.compare(TRUTH, MODELS, measure="accuracy", **{design: key})
    found = covariance_of(result.bound, [report.evidence for report in result.reports.values()])
    assert found == pytest.approx(effects @ effects.T, rel=0.03, abs=1e-9)


def test_without_a_variance_no_winner_is_promised():
    result = fm.compare(TRUTH, y_score={name: RNG.random(ROWS) for name in "abc"}, measure="ece")
    assert len(result.best) == 3
    assert np.isnan(result.winner.value)
    assert "cannot be told" in str(result)


@pytest.mark.parametrize("models", [2, 3, 8])
def test_verdict_interval_and_best_never_contradict_each_other(models):
    rng, disagreements = np.random.default_rng(models), 0
    for _ in range(60):
        truth, hard = rng.integers(3, size=60), rng.random(60)
        wrong = hard + 0.1 * rng.random((models, 60)) < rng.uniform(0.1, 0.35, (models, 1))
        result = fm.compare(truth, dict(enumerate((truth + wrong) % 3)))
        first = result.ranking[0]
        for name, own in result.items():
            decided = own.verdict != "inconclusive"
            shown = own.p_value < 0.05, not own.difference.low <= 0 <= own.difference.high
            assert all(shown) or not decided
            if first in (name, result.baseline):
                assert decided != ({name, result.baseline} <= set(result.best))
            if any(shown) and not decided:
                disagreements += 1
                assert "A verdict needs both" in " ".join(str(result).split())
    assert disagreements or models == 2


def test_a_p_value_alone_gives_no_verdict():
    # The new model is right on six more rows, so the exact test gives 2 / 2**6.
    truth = [1, 0] * 50
    old = [1 - label for label in truth[:6]] + truth[6:]
    result = fm.compare([*truth, 2], {"old": [*old, 2], "new": [*truth, 2]}, measure="macro_f1")
    own = result["new"]
    assert own.p_value == 2 / 2**6
    assert own.difference.low < 0 < own.difference.value
    assert "A verdict needs both" in " ".join(str(result).split())
    assert own.verdict == "inconclusive"
