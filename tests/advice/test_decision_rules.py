"""The messages of the rules beyond a threshold, followed to the right value."""

import numpy as np
import pytest
from scipy.special import expit

import fmeasure as fm

RANDOM = np.random.default_rng(0)
ODDS, DAY, AMOUNT = RANDOM.normal(-1, 2, 600), np.arange(600) % 6, RANDOM.lognormal(3, 1, 600)
Y, SCORES = RANDOM.random(600) < expit(ODDS), expit(ODDS)
CLASSES, MATRIX = np.arange(600) % 3, RANDOM.dirichlet([1, 1, 1], 600)
LOSS = fm.Cost(miss=AMOUNT, alert=5)


def refusal(call, *arguments, **keywords):
    with pytest.raises(fm.InputError) as caught:
        call(*arguments, **keywords)
    return " ".join(str(caught.value).split())


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"capacity": 5}, "go together"),
        ({"period": DAY}, "go together"),
        ({"capacity": 0.2, "period": DAY}, "whole number"),
        ({"capacity": 5, "period": DAY, "per": DAY}, "do not combine"),
        ({"per": DAY, "cost": LOSS, "rank": "expected_loss"}, "do not combine"),
        ({"capacity": 5, "period": DAY, "cost": fm.Cost(miss=5, defer=1)}, "do not combine"),
        ({"rank": "expected_loss", "cost": fm.Cost(miss=5, alert=1)}, "differs by row"),
        ({"rank": "loss"}, "Choose one of"),
        ({"defer": 0.1}, "True or False"),
        ({"defer": True, "maximize": "f1"}, "all rows or none"),
        ({"minimize": "defer_rate"}, "all rows or none"),
        ({"require": "defer_rate >= 0.1"}, "bad side"),
        ({"require": ["defer_rate <= 0.1", "alerts <= 9"]}, "Limit defer_rate"),
        ({"per": [None, *DAY[1:]]}, "Give every row one"),
    ],
)
def test_requests_without_a_clear_meaning(keywords, words):
    assert words in refusal(fm.choose_threshold, Y, SCORES, **keywords)


def test_several_classes_take_no_binary_rule():
    assert "is for two classes" in refusal(fm.choose_threshold, CLASSES, MATRIX, per=DAY)
    assert "goes with defer=True" in refusal(fm.choose_threshold, CLASSES, MATRIX, require="recall[0] >= 0.9")
    point = fm.choose_threshold(CLASSES, MATRIX, require="recall[0] >= 0.9", defer=True)
    assert np.mean([one in (0, None) for one in point.apply(MATRIX)[CLASSES == 0]]) >= 0.9
    assert "a column for each of" in refusal(point.apply, MATRIX[:, :2])
    assert "rule is for the classes" in refusal(fm.evaluate, Y, y_score=SCORES, threshold=point)
    assert "one label" in refusal(fm.choose_threshold, MATRIX > 0.3, MATRIX, task="multilabel", per=DAY)


def test_deferring_needs_a_price_or_a_limit():
    assert 'require="defer_rate<=0.1"' in refusal(fm.choose_threshold, Y, SCORES, defer=True)
    point = fm.choose_threshold(Y, SCORES, defer=True, require="defer_rate<=0.1")
    assert 0 < sum(one is None for one in point.apply(SCORES)) <= 60


def test_deferring_passes_no_check_that_does_not_limit_it():
    point = fm.choose_threshold(Y, SCORES, require="decided_accuracy >= 0.98")
    report = fm.evaluate(Y, y_score=SCORES, threshold=point)
    assert "defer_rate <= 0.2" in refusal(fm.check, report, "f1 >= 0.9")
    assert not fm.check(report, ["f1 >= 0.9", "defer_rate <= 0.2"]).passed


def test_a_rule_names_the_column_that_it_lacks():
    point = fm.choose_threshold(Y, SCORES, cost=LOSS, rank="expected_loss", capacity=5, period=DAY)
    assert "miss=" in refusal(point.apply, SCORES, period=DAY)
    assert "period=" in refusal(point.apply, SCORES, miss=AMOUNT)
    assert "period=" in refusal(fm.evaluate, Y, y_score=SCORES, threshold=point, cost=LOSS)
    assert "does not read" in refusal(point.apply, SCORES, period=DAY, miss=AMOUNT, alert=9)
    assert "all of a period" in refusal(point.apply, 0.9, period=1, miss=100)
    assert "chosen on probabilities" in refusal(point.apply, ODDS, period=DAY, miss=AMOUNT)
    saving = SCORES * AMOUNT - 5
    top = saving >= np.array([np.sort(saving[day == DAY])[-5] for day in DAY])
    assert (
        point.apply(SCORES, period=DAY, miss=AMOUNT).tolist() == (top & (saving >= point.threshold)).tolist()
    )


def test_dropped_rows_leave_no_capacity_to_the_others():
    truth = [None, *Y[1:].tolist()]
    assert "only periods" in refusal(
        fm.choose_threshold, truth, SCORES, capacity=5, period=DAY, missing="drop"
    )
    whole = DAY != 0
    point = fm.choose_threshold(Y[whole], SCORES[whole], capacity=5, period=DAY[whole])
    assert point.tuned["alerts"].value <= 25
    assert "only periods" in refusal(
        fm.evaluate, truth, y_score=SCORES, threshold=point, period=DAY, missing="drop"
    )


def test_segments_without_a_rule_are_sent_to_groups():
    assert "pass by= instead" in refusal(fm.evaluate, Y, SCORES > 0.5, per=DAY)
    assert "pass by= instead" in refusal(fm.evaluate, Y, y_score=SCORES, per=DAY)
    assert fm.evaluate(Y, y_score=SCORES, by=DAY).groups[0]["tp"].value == (Y & (SCORES >= 0.5))[::6].sum()


def test_a_cost_matrix_names_its_classes():
    assert "(true, predicted)" in refusal(fm.Cost, matrix=[[0, 1], [5, 0]])
    assert "leave out" in refusal(fm.Cost, miss=3, matrix={(1, 0): 5})
    assert "zero or more" in refusal(fm.Cost, matrix={(1, 0): -5})
    assert "cost matrix" in refusal(fm.evaluate, [0, 1], [1, 0], cost=fm.Cost(matrix={(2, 0): 5}))
    assert "costs nothing" in refusal(fm.evaluate, [0, 1], [1, 0], cost=fm.Cost(matrix={(1, 1): 5}))
    assert fm.evaluate([0, 1], [1, 0], cost=fm.Cost(matrix={(1, 0): 5}))["cost"].value == 6
