"""A figure in a sentence or on a plot is in the unit that it is said to be in."""

import pytest

import fmeasure as fm
from fmeasure.render.plots import Vertical

TRUTH, PREDICTED = list("aaabbbccc"), list("abbbbbccc")


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({}, "2 rows"),
        ({"count": [10] * 9}, "20 rows"),
        ({"sample_weight": [10] * 9}, "a weight of 20"),
        ({"prevalence": {"a": 0.5}}, "a weight of 3"),
    ],
)
def test_the_weight_of_a_confusion_is_not_called_rows(options, size, tmp_path):
    report = fm.evaluate(TRUTH, PREDICTED, **options)
    report.save(tmp_path / "report.json")
    for shown in (report, fm.Report.load(tmp_path / "report.json")):
        assert f"Costliest confusion: a -> b, {size};" in str(shown)


def test_mistakes_with_counts_give_their_sum():
    count = [1, 20, 300, 1, 1, 1, 1, 1, 1]
    assert "2 mistakes (320 by count)" in str(fm.errors(TRUTH, PREDICTED, count=count, limit=1))
    assert "all 2 mistakes (320 by count)" in fm.evaluate(TRUTH, PREDICTED, count=count).to_html()
    assert "2 mistakes." in str(fm.errors(TRUTH, PREDICTED))


@pytest.mark.parametrize(("label", "marked"), [(None, [0.2]), (1, [0.2]), (0, [])])
def test_the_threshold_is_marked_only_on_the_scores_that_it_cuts(label, marked):
    report = fm.evaluate(
        [0, 0, 1, 1], y_score=[[0.9, 0.1], [0.7, 0.3], [0.6, 0.4], [0.1, 0.9]], threshold=0.2
    )
    layers = report.plots()["thresholds"].describe(label=label).layers
    assert [layer.x for layer in layers if isinstance(layer, Vertical)] == marked
