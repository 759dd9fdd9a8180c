import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fmeasure as fm


def models(*accuracies, rows=600, classes=4):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, classes, rows)
    return truth, [np.where(rng.random(rows) < p, truth, rng.integers(0, classes, rows)) for p in accuracies]


def test_difference_verdict_and_moved_rows():
    truth, (old, new) = models(0.6, 0.8)
    found = fm.compare(truth, {"old": old, "new": new})["new"]
    each = metrics.f1_score(truth, new, average=None) - metrics.f1_score(truth, old, average=None)
    assert found.difference.value == pytest.approx(each.mean())
    assert 0 < found.difference.low < found.difference.value < found.difference.high
    assert [change.value for change in found.classes.values()] == pytest.approx(list(each))
    assert found.verdict == "better"
    assert found.fixed == ((old != truth) & (new == truth)).sum()
    assert found.broken == ((old == truth) & (new != truth)).sum()
    assert fm.compare(truth, {"old": new, "new": old})["new"].verdict == "worse"


def test_a_model_against_itself():
    truth, (model,) = models(0.7)
    found = fm.compare(truth, {"old": model, "new": model})["new"]
    assert (found.difference.value, found.p_value, found.verdict) == (0, 1, "inconclusive")


def test_a_lower_loss_is_better():
    truth, (old, new) = models(0.6, 0.9, classes=2)
    result = fm.compare(truth, {"old": old, "new": new}, measure="cost", cost=fm.Cost(miss=3, false_alarm=1))
    assert result["new"].difference.value < 0
    assert result["new"].verdict == "better"


def test_several_models_get_holms_correction():
    truth, outputs = models(0.7, 0.76, 0.72)
    result = fm.compare(truth, dict(zip("abc", outputs, strict=True)))
    least, most = sorted(result.values(), key=lambda found: found.raw_p_value)
    assert least.p_value == pytest.approx(min(1, 2 * least.raw_p_value))
    assert most.p_value == pytest.approx(max(least.p_value, most.raw_p_value))


def test_a_class_that_only_one_model_predicts_does_not_lower_the_other():
    result = fm.compare(list("aabb"), {"old": list("aabb"), "new": list("aabc")})
    assert result.reports["old"]["macro_f1"].value == 1


def test_columns_of_a_table_and_groups():
    truth, (old, new) = models(0.6, 0.8)
    table = pd.DataFrame({"y": truth, "old": old, "new": new, "half": np.arange(600) // 300})
    result = fm.compare("y", ["old", "new"], data=table, by="half")
    alone = fm.compare(truth[300:], {"old": old[300:], "new": new[300:]})["new"].difference
    assert result["new"].groups[1]["macro_f1"].to_dict() == pytest.approx(alone.to_dict())
    assert json.loads(result.to_json())["comparisons"]["new"]["groups"][1]["by"] == {"half": 1}
    assert "new is better than old" in str(result)


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        ({"only": [0, 1]}, "two or more"),
        ([[0, 1], [1, 1]], "name each model"),
        ({"old": [0, 1], "new": [0, 1, 1]}, r'y_pred\["new"\]'),
        ({"old": pd.Series([0, 1]), "new": pd.Series([0, 1], index=[1, 0])}, "index"),
    ],
)
def test_refusals(outputs, words):
    with pytest.raises(fm.InputError, match=words):
        fm.compare([0, 1], outputs)


def test_each_model_may_have_its_own_threshold():
    truth, scores = [1, 1, 0, 0], {"old": [0.9, 0.6, 0.7, 0.1], "new": [0.4, 0.3, 0.2, 0.1]}
    for threshold in ({"new": fm.choose_threshold(truth, scores["new"]), "old": 0.8}, [0.8, 0.3]):
        result = fm.compare(truth, y_score=scores, threshold=threshold)
        assert result["new"].difference.value == pytest.approx(1 - 2 / 3)
    with pytest.raises(fm.InputError, match="one for each"):
        fm.compare(truth, y_score=scores, threshold={"old": 0.5})


@pytest.mark.parametrize(
    ("task", "truth", "one", "other"),
    [
        ("labels", [1, 1, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0]),
        ("multilabel", [["a"], ["a", "b"]], [["a"], ["b"]], [[], ["a", "b"]]),
        ("entities", [["B-X"], ["B-X"]], [["B-X"], ["O"]], [["O"], ["B-X"]]),
        ("spans", [[(0, 1, "X")], [(0, 1, "X")]], [[(0, 1, "X")], []], [[], [(0, 1, "X")]]),
        ("sets", [{"a"}, {"a"}], [{"a"}, set()], [set(), {"a"}]),
        ("retrieval", {"q": {"a": 1}}, {"q": ["a", "b"]}, {"q": ["b", "a"]}),
    ],
)
def test_outputs_are_called_identical_only_if_they_are_so_in_every_unit(task, truth, one, other):
    result = fm.compare(truth, {"old": one, "copy": one, "other": other}, task=task)
    assert (result["copy"].identical, result["other"].identical) == (True, False)
    assert "outputs of copy and old are identical" in str(result)
    assert "copy and old are identical" in str(fm.check(result, "micro_f1.gain >= 0"))


def test_equal_decisions_from_other_scores_are_not_identical_outputs():
    scores = {"old": [0.9, 0.2, 0.6], "copy": [0.9, 0.2, 0.6], "other": [0.7, 0.2, 0.8]}
    assert [model.identical for model in fm.compare([1, 0, 0], y_score=scores).values()] == [True, False]
