"""An operating point reads new scores as it read those that chose it, on every route."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import fmeasure as fm
from fmeasure.cli.main import run

CHANCE = np.array([0.95, 0.8, 0.4, 0.3, 0.25, 0.1, 0.05])
TRUE = CHANCE > 0.35
TRUTH, ANSWER = (np.where(flag, "bad", "ok") for flag in (TRUE, CHANCE >= 0.5))
CONFIDENT = pd.DataFrame({"label": TRUTH, "pred": ANSWER, "score": np.maximum(CHANCE, 1 - CHANCE)})


@pytest.mark.parametrize("logits", [False, True])
def test_a_rule_for_confidences_is_not_applied_to_a_lone_score(logits, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = CONFIDENT.assign(score=logit(CONFIDENT.score)) if logits else CONFIDENT
    point = fm.choose_threshold(data=table, pos_label="bad", scores="confidence", logits=logits, folds=0)
    point.save("point.json")
    rest = 0 if logits else 1 - table.score
    both = pd.DataFrame({name: table.score.where(table.pred == name, rest) for name in ("ok", "bad")})
    for own in (point, fm.OperatingPoint.load("point.json")):
        with pytest.raises(fm.InputError, match='Pass a column for each of "bad", "ok", named after it'):
            own.apply(table.score)
        assert own.apply(both).tolist() == TRUE.tolist()
    table.join(both).to_csv("new.csv", index=False)
    assert run(["apply", "point.json", "new.csv"]) == 2
    assert "a lone score does not say which class" in capsys.readouterr().err
    assert run(["apply", "point.json", "new.csv", "--score", "ok", "--score", "bad", "-o", "out.csv"]) == 0
    assert pd.read_csv("out.csv").decision.tolist() == TRUTH.tolist()


def test_a_point_brings_its_kind_of_scores():
    point = fm.choose_threshold(data=CONFIDENT, pos_label="bad", scores="confidence", folds=0)
    assert fm.evaluate(data=CONFIDENT, threshold=point)["accuracy"].value == 1
    with pytest.raises(fm.InputError, match='pass scores="positive"'):
        fm.evaluate(TRUTH, y_score=CHANCE, threshold=point)
    assert fm.evaluate(TRUTH, y_score=CHANCE, threshold=point, scores="positive")["accuracy"].value == 1
    models, other = {"a": CHANCE, "b": CHANCE}, fm.choose_threshold(TRUTH, CHANCE, pos_label="bad", folds=0)
    with pytest.raises(fm.InputError, match="name it with scores="):
        fm.compare(TRUTH, y_score=models, threshold=[other, point])
    assert fm.compare(TRUTH, y_score=models, threshold=[other, point], scores="positive")["b"].identical


def test_columns_that_lost_their_names_stand_as_when_the_point_was_chosen():
    named = pd.DataFrame({"p_1": CHANCE, "p_0": 1 - CHANCE})
    point = fm.choose_threshold(1 * TRUE, named, folds=0)
    for scores in (named, named[["p_0", "p_1"]], named.to_numpy(), CHANCE):
        assert point.apply(scores).tolist() == TRUE.tolist()
        assert fm.evaluate(1 * TRUE, y_score=scores, threshold=point)["accuracy"].value == 1


def test_a_point_goes_with_the_id_of_its_positive_class():
    options = {"id2label": ["bad", "ok"], "pos_label": 0}
    table = {"label": 1 - TRUE, "score": CHANCE}
    point = fm.choose_threshold(data=table, test=table, folds=0, **options)
    assert point.test["f1"].value == fm.evaluate(data=table, threshold=point, **options)["f1"].value == 1
    with pytest.raises(fm.InputError, match='flags "bad", but the positive class is 1'):
        fm.evaluate(data=table, threshold=point, **options | {"pos_label": 1})


@pytest.mark.parametrize(
    ("truth", "options"),
    [
        (1 * TRUE, {"id2label": ["ok", "bad"]}),
        (1 * TRUE, {"rename": {0: "ok", 1: "bad"}, "pos_label": "bad"}),
        (1 * TRUE, {"rename": {0: 1, 1: 0}, "pos_label": 0}),
    ],
)
def test_a_point_knows_the_classes_by_their_ids_too(truth, options, tmp_path):
    point = fm.choose_threshold(truth, CHANCE, folds=0, **options)
    point.save(tmp_path / "point.json")
    by_id = pd.DataFrame({"p_0": 1 - CHANCE, "p_1": CHANCE})
    for own in (point, fm.OperatingPoint.load(tmp_path / "point.json")):
        for scores in (by_id.p_1, by_id, by_id[["p_1", "p_0"]], by_id.to_numpy()):
            assert own.apply(scores).tolist() == TRUE.tolist()
        with pytest.raises(fm.InputError, match='"p_0" is named after 0'):
            own.apply(by_id.p_0)


def test_a_point_whose_classes_swapped_names_asks_which_names_new_rows_have():
    truth, scores, swap = np.array([1, 1, 0, 0, 1, 0]), [0.9, 0.8, 0.7, 0.2, 0.6, 0.1], {0: 1, 1: 0}
    point = fm.choose_threshold(1 - truth, scores, rename=swap, folds=0)
    with pytest.raises(fm.InputError, match="to another class"):
        fm.evaluate(1 - truth, y_score=scores, threshold=point)
    for labels, rename in ((1 - truth, swap), (truth, {1: 1})):
        assert fm.evaluate(labels, y_score=scores, threshold=point, rename=rename)["f1"].value == 6 / 7
