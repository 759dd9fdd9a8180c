"""Input in which a class does not occur, or a query has no entry."""

import pytest

import fmeasure as fm


def test_numbered_scores_keep_their_labels_where_one_is_never_true():
    scores = [{0: 0.9, 1: 0.1, 2: 0.1}, {0: 0.1, 1: 0.9, 2: 0.1}]
    report = fm.evaluate([[0], [1]], y_score=scores, labels=[2, 1, 0], task="multilabel")
    assert (report["recall[0]"].value, report["fp[2]"].value) == (1, 0)


@pytest.mark.parametrize(
    ("truth", "run"),
    [
        ([["a"], ["b"]], {"y_pred": [None, ["b"]]}),
        ([["a"], ["b"]], {"y_score": [None, {"b": 0.5}]}),
        ([[1, 0], [0, 1]], {"y_score": [None, [0.1, 0.5]]}),
    ],
)
def test_a_query_whose_entry_is_none_is_unanswered_if_misses_are_allowed(truth, run):
    with pytest.raises(fm.InputError, match="None"):
        fm.evaluate(truth, **run, task="retrieval")
    assert fm.evaluate(truth, **run, task="retrieval", missing="miss")["reciprocal_rank"].value == 0.5
