"""A rule does not win a comparison by handing more rows to people."""

import numpy as np
import pytest

import fmeasure as fm

RANDOM = np.random.default_rng(0)
SCORE = RANDOM.beta(1, 2, 3000)
TRUTH = RANDOM.random(3000) < SCORE
NOISY = np.clip(SCORE + RANDOM.normal(0, 0.4, 3000), 0, 1)


def band(score, share):
    return fm.choose_threshold(TRUTH, score, require=f"defer_rate <= {share}", folds=0)


def compared(old, new, **keywords):
    scores, rules = ({"old": old[part], "new": new[part]} for part in (0, 1))
    return fm.compare(TRUTH, y_score=scores, threshold=rules, **keywords)


@pytest.mark.parametrize("measure", ["f1", "decided_accuracy"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("share", [0, 0.1])
def test_a_lead_that_comes_with_more_deferrals_is_inconclusive(measure, order, share):
    models = (SCORE, band(SCORE, share) if share else 0.5), (SCORE, band(SCORE, 0.6))
    result = compared(*models[::order], measure=measure)
    assert result["new"].p_value < 0.001
    assert result["new"].verdict == "inconclusive"
    assert sorted(result.best) == ["new", "old"]
    assert "defers more rows" in " ".join(str(result).split())


def test_reports_on_their_own_rows_are_held_to_the_same(tmp_path):
    rule = band(SCORE, 0.3)
    timid = (SCORE + np.mean(rule.threshold)) / 2
    reports = {
        name: fm.evaluate(TRUTH, y_score=score, threshold=rule)
        for name, score in (("old", SCORE), ("new", timid))
    }
    reports["new"].save(tmp_path / "new.json")
    for new in (reports["new"], tmp_path / "new.json"):
        difference = fm.compare(reports | {"new": new}, measure="f1")["new"]
        assert difference.p_value < 0.001
        assert difference.verdict == "inconclusive"


def test_rules_that_defer_as_many_rows_get_a_verdict():
    result = compared((NOISY, band(NOISY, 0.3)), (SCORE, band(SCORE, 0.3)), measure="decided_accuracy")
    assert result["new"].verdict == "better"


@pytest.mark.parametrize(("price", "verdict"), [(0.01, "better"), (5, "worse")])
def test_a_price_for_deferring_settles_it(price, verdict):
    cost = fm.Cost(miss=1, false_alarm=1, defer=price)
    result = compared((SCORE, 0.5), (SCORE, band(SCORE, 0.6)), measure="cost", cost=cost)
    assert result["new"].verdict == verdict
