import numpy as np
import pandas as pd
import pytest

import fmeasure as fm

TRUTH = ["cat", "cat", "dog", "dog", "cat"]
PREDICTED = ["cat", "dog", "cat", "dog", "dog"]


@pytest.mark.parametrize("limit", [1, 7, 40, 500])
def test_a_limit_keeps_the_surest_and_breaks_ties_by_row(limit):
    random = np.random.default_rng(0)
    truth, scores = random.random(200) < 0.5, random.integers(0, 9, 200) / 8
    wrong = sorted(np.flatnonzero(truth != (scores >= 0.5)), key=lambda row: -abs(scores[row] - 0.5))
    assert fm.errors(truth, y_score=scores, limit=limit)["row"] == wrong[:limit]


def test_the_rows_behind_a_cell():
    assert fm.errors(TRUTH, PREDICTED)["row"] == [1, 2, 4]
    assert fm.errors(TRUTH, PREDICTED, true="cat", pred="dog")["row"] == [1, 4]
    assert fm.errors(TRUTH, PREDICTED, pred="cat")["row"] == [2]
    assert fm.errors(TRUTH, PREDICTED, true="dog", pred="dog")["row"] == [3]
    assert len(fm.errors(TRUTH, TRUTH)) == 0
    with pytest.raises(fm.InputError, match='Did you mean "cat"'):
        fm.errors(TRUTH, PREDICTED, true="cta")


def test_the_most_confident_mistakes_come_first():
    assert fm.errors([1, 0, 1, 0, 1], y_score=[0.4, 0.7, 0.05, 0.1, 0.9])["row"] == [2, 1, 0]
    matrix = [[0.1, 0.5, 0.4], [0.9, 0.05, 0.05], [0.2, 0.1, 0.7]]
    assert fm.errors([0, 1, 2], y_score=matrix)["score"] == [0.9, 0.5]
    assert fm.errors(list("abc"), list("bca"), y_score=[0.5, 0.9, 0.7], limit=2)["row"] == [1, 2]
    found = fm.errors(np.array([[1, 0], [0, 1]]), y_score=[[0.3, 0.6], [0.95, 0.9]], task="multilabel")
    assert list(zip(found["row"], found["outcome"], strict=True)) == [
        (1, "spurious"),
        (0, "missed"),
        (0, "spurious"),
    ]


def test_rows_keep_their_numbers_when_others_are_dropped():
    assert fm.errors([None, 1, 0], [1, 1, 1], missing="drop", ids=["a", "b", "c"]).records() == [
        {"row": 2, "id": "c", "true": 0, "pred": 1}
    ]


def test_the_users_other_columns_come_along():
    table = pd.DataFrame({"y": TRUTH, "p": PREDICTED, "text": list("vwxyz")})
    assert list(fm.errors("y", "p", data=table).to_frame()["text"]) == ["w", "x", "z"]


def test_a_stray_answer_is_shown_as_given():
    assert fm.errors(["a", "b"], ["a", "no idea"], labels=["a", "b"])["answer"] == ["no idea"]


def test_what_a_new_model_broke_and_fixed():
    old = ["dog", "fox", "dog", "dog", "cat"]
    assert fm.errors(TRUTH, PREDICTED, baseline=old)["row"] == [2, 4]
    assert fm.errors(TRUTH, PREDICTED, baseline=old, change="fixed")["row"] == [0]
    with pytest.raises(fm.InputError, match="baseline"):
        fm.errors(TRUTH, PREDICTED, change="fixed")


def test_dropped_and_counted_rows_are_told():
    found = fm.errors(["cat", None, "dog"], ["dog", "dog", "dog"], missing="drop", count=[5, 2, 1])
    assert found.records() == [{"row": 0, "true": "cat", "pred": "dog", "count": 5}]
    assert "Dropped for a missing value: 2 rows." in str(found)
    assert found.to_dict()["notes"][0] == "Dropped for a missing value: 2 rows."


def test_a_conll_mistake_has_its_line_and_sentence(tmp_path):
    path = tmp_path / "tags.conll"
    path.write_text("-DOCSTART- O O\n\nHi O O\n\n# note\nAnn B-PER B-ORG\nleft O O\n")
    (mistake,) = fm.errors(data=path, task="entities")
    assert (mistake["line"], mistake["sentence"], mistake["true_text"]) == (6, "Ann left", "Ann")
