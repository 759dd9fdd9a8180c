from fractions import Fraction
from math import log2

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fmeasure as fm
from fmeasure.measures.ranking import eleven_point_curve


def scored(flags, missed=0, **options):
    """One query whose ranked documents are relevant as flagged."""
    truth = dict(enumerate([*map(int, flags), *[1] * missed]))
    return fm.evaluate({"q": truth}, {"q": list(range(len(flags)))}, task="retrieval", **options)


def best_precision(flags, relevant, level):
    hits = [sum(flags[:k]) for k in range(1, len(flags) + 1)]
    return max(
        (n / k for k, n in enumerate(hits, 1) if relevant and Fraction(n, relevant) >= level), default=0
    )


@settings(max_examples=60)
@given(st.lists(st.booleans(), min_size=1, max_size=40), st.integers(0, 5))
def test_interpolated_precision_is_the_best_at_any_recall_that_reaches_the_level(flags, missed):
    report = scored(flags, missed)
    expected = [best_precision(flags, sum(flags) + missed, Fraction(n, 10)) for n in range(11)]
    assert [report[f"interpolated_precision@{n / 10}"].value for n in range(11)] == pytest.approx(expected)
    assert report["interpolated_precision"].value == pytest.approx(sum(expected) / 11)
    levels, curve = eleven_point_curve(report.evidence)
    assert levels.tolist() == [n / 10 for n in range(11)]
    assert curve.tolist() == pytest.approx(expected)


def test_interpolated_precision_of_trec_topic_302(reference_data):
    folder = reference_data / "trec_eval_test"
    report = fm.evaluate(folder / "qrels.test", y_score=folder / "results.test", task="retrieval", by="query")
    assert report.groups["302"]["interpolated_precision@0.3"].value == pytest.approx(0.7059, abs=5e-5)


@settings(max_examples=40)
@given(st.lists(st.booleans(), min_size=1, max_size=12), st.integers(0, 3), st.integers(1, 15))
def test_measures_at_a_cut_off_follow_their_definitions(flags, missed, k):
    report, tp, relevant = scored(flags, missed), sum(flags[:k]), sum(flags) + missed
    assert report[f"f1@{k}"].value == pytest.approx(2 * tp / (k + relevant))
    assert report[f"f2@{k}"].value == pytest.approx(5 * tp / (k + 4 * relevant))
    assert report[f"jaccard@{k}"].value == pytest.approx(tp / (k + relevant - tp))
    assert report[f"reciprocal_rank@{k}"].value == pytest.approx(1 / (flags.index(True) + 1) if tp else 0)


def test_ndcg_takes_fractional_gains_and_no_negative_ones():
    report = fm.evaluate([-1, 0.5, 2], y_score=[3, 2, 1], task="retrieval")
    assert report["ndcg"].value == pytest.approx((0.5 / log2(3) + 2 / 2) / (2 + 0.5 / log2(3)))
    assert report["recall"].value == 1
    assert report["precision"].value == pytest.approx(1 / 3)


def test_a_relevance_level_of_zero_makes_judged_zeros_relevant():
    task = fm.Retrieval(relevance_level=0)
    report = fm.evaluate({"q": {"a": 0, "b": -1}}, {"q": ["x", "b", "a"]}, task=task)
    assert report["average_precision"].value == pytest.approx(1 / 3)
    assert report["ndcg"].value == 0


@pytest.mark.parametrize(
    ("measure", "words"),
    [
        ("precision@0", "whole number"),
        ("ndcg@2.5", "whole number"),
        ("interpolated_precision@10", "from 0 to 1"),
        ("r_precision@5", "cut-off goes with"),
        ("specificity@5", "cut-off goes with"),
        ("macro_ndcg", "mean over queries"),
        ("recall@5[relevant]", "mean over queries"),
    ],
)
def test_meaningless_measures_are_refused(measure, words):
    with pytest.raises(fm.InputError, match=words):
        scored([True])[measure]


def test_the_curve_needs_rankings():
    with pytest.raises(fm.InputError, match="needs ranked results"):
        eleven_point_curve(fm.evaluate([0, 1], [0, 1]).evidence)
