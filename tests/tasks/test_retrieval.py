import copy
import pickle
from collections import OrderedDict
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fmeasure as fm
from fmeasure.core.evidence import Observed
from fmeasure.measures.binding import bind_ranking
from fmeasure.measures.measure import Measure

QRELS = {"q1": {"a": 1, "b": 0, "c": 1}, "q2": {"d": 1}, "q3": {"e": 1}}
RUN = {"q1": {"a": 0.9, "b": 0.8, "c": 0.1}, "q2": {"x": 0.7, "d": 0.6}, "q3": {"e": 0.2}}
AP = {"q1": (1 + 2 / 3) / 2, "q2": 1 / 2, "q3": 1}
MAP = sum(AP.values()) / 3


def evaluate(y_true=QRELS, y_pred=None, **options):
    scores = {} if y_pred is not None else {"y_score": RUN}
    return fm.evaluate(y_true, y_pred, **{"task": "retrieval"} | scores | options)


def by_group(report, measure="average_precision"):
    return {name: group[measure].value for name, group in report.groups.items()}


def test_only_the_order_of_scores_matters():
    report = evaluate([1, 1, 0], y_score=[-0.5, -1.5, -4.0])
    assert (report["precision@2"].value, report["average_precision"].value, report.rows) == (1, 1, 1)


def test_ties_go_to_the_greater_id_and_the_report_says_so():
    run = {"q1": {"apple": 2.0, "mango": 2.0}, "q2": {"zebra": 2.0, "mango": 2.0}}
    report = evaluate({"q1": {"apple": 1}, "q2": {"zebra": 1}}, y_score=run, by="query")
    assert by_group(report, "precision@1") == {"q1": 0, "q2": 1}
    assert any("Tied scores" in note and "2 queries" in note for note in report.notes)


def test_a_tie_among_equals_decides_nothing():
    report = evaluate({"q": {"a": 1, "b": 1, "x": 0}}, y_score={"q": {"a": 2, "b": 2, "x": 1, "y": 1}})
    assert not any("Tied" in note for note in report.notes)


def test_integer_ids_tie_as_text_does():
    assert evaluate({1: [9]}, y_score={1: {10: 0.0, 9: -0.0}})["precision@1"].value == 1


def test_scores_are_not_rounded_to_float32():
    assert evaluate({"q": ["a"]}, y_score={"q": {"z": 1.0, "a": 1 + 1e-12}})["precision@1"].value == 1


def test_infinite_scores_rank_like_any_other():
    run = {"q": {"a": -np.inf, "b": np.inf, "c": np.inf, "d": 0}}
    assert evaluate({"q": ["a", "b"]}, y_score=run)["average_precision"].value == (1 / 2 + 2 / 4) / 2


def test_unanswered_queries_score_zero_and_unjudged_ones_are_left_out():
    report = evaluate({"q1": {"a": 1}, "q2": {"b": 1}}, y_score={"q1": {"a": 1.0}, "q9": {"c": 1.0}})
    assert (report["f1"].value, report.rows) == (0.5, 2)
    assert "Judged, but not answered by the run, and so scored 0: 1 query." in report.notes
    assert "Left out for lack of judgements: 1 query." in report.notes


def test_nothing_relevant_scores_zero_but_no_judgements_is_left_out():
    report = evaluate({"q0": {}, "q1": {"a": 1}, "q2": {"b": 0}}, {"q0": ["a"], "q1": ["a"], "q2": []})
    assert [report[name].value for name in ("f1", "precision", "recall@5", "ndcg")] == [0.5] * 4
    facts = report.evidence.facts
    assert (facts["unjudged"], facts["nothing_relevant"], facts["unanswered"]) == (1, 1, 1)


def test_a_run_without_any_hit_points_at_the_ids():
    assert any("spell document ids" in note for note in evaluate(y_score={"q1": {"A": 1}}).notes)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"y_true": {"q1": ["a", "c"], "q2": {"d"}, "q3": ("e",)}},
        {"y_true": {"q1": ["a", "c"], "q2": {"d"}, "q3": ["e"]}},
        {"y_true": {q: {d: bool(v) for d, v in judged.items()} for q, judged in QRELS.items()}},
        {"y_pred": {query: list(scores) for query, scores in RUN.items()}},
        {"y_pred": {np.str_(query): np.array(list(scores)) for query, scores in RUN.items()}},
        {"y_score": {q: OrderedDict(reversed(RUN[q].items())) for q in reversed(RUN)}},
        {"y_score": {q: {np.str_(d): np.float32(v) for d, v in RUN[q].items()} for q in RUN}},
        {"y_score": {q: {d: Decimal(v) for d, v in RUN[q].items()} for q in RUN}},
        {"y_true": list(QRELS.values()), "y_score": list(RUN.values())},
        {"y_true": [[1, 3], [4], [5]], "y_pred": np.array([[1, 2, 3], [9, 4, 8], [5, 6, 7]])},
        {"y_true": [[1, 0, 1], [0, 1], [1]], "y_score": [[0.9, 0.8, 0.1], [0.7, 0.6], [0.2]]},
        {"y_true": np.array([[1, 0, 1], [0, 1, 0], [1, 0, 0]]), "y_score": np.tile([3, 2, 1], (3, 1))},
    ],
)
def test_every_form_gives_the_same_figures(given):
    assert evaluate(**given)["average_precision"].value == pytest.approx(MAP)


def test_inputs_are_not_changed_and_not_read_again():
    qrels, run = copy.deepcopy((QRELS, RUN))
    report = evaluate(qrels, y_score=run)
    assert (qrels, run) == (QRELS, RUN)
    qrels["q1"].clear()
    run["q2"].clear()
    assert pickle.loads(pickle.dumps(report))["average_precision"].value == pytest.approx(MAP)


def test_a_threshold_cuts_each_list():
    report = evaluate(threshold=0.6)
    assert report["recall"].value == pytest.approx((1 / 2 + 1 + 0) / 3)
    assert report["precision"].value == pytest.approx((1 / 2 + 1 / 2 + 0) / 3)
    assert evaluate(threshold=0.65, logits=True)["alerts"].value == 3


def test_a_missing_score_can_be_a_miss():
    run = RUN | {"q2": {"x": 0.7, "d": None}, "q3": {"e": np.nan}}
    assert evaluate(y_score=run, missing="miss")["average_precision"].value == pytest.approx(AP["q1"] / 3)


def test_groups_weights_counts_and_clusters_belong_to_queries():
    kind = {"q3": "short", "q1": "long", "q2": "short", "unjudged": "other"}
    expected = pytest.approx({"long": AP["q1"], "short": 0.75})
    assert by_group(evaluate(by="query")) == pytest.approx(AP)
    for by in (kind, pd.Series(kind), ["long", "short", "short"], {"kind": kind}):
        assert by_group(evaluate(by=by)) == expected
    assert by_group(evaluate(by={"kind": kind, "query": "query"}))["short", "q2"] == AP["q2"]
    weights, mean = {"q1": 0, "q2": 3, "q3": 1}, (3 * AP["q2"] + AP["q3"]) / 4
    assert evaluate(sample_weight=weights)["average_precision"].value == pytest.approx(mean)
    assert evaluate(count=weights)["average_precision"].value == pytest.approx(mean)
    assert evaluate(count=weights).rows == 4
    assert "unit:cluster" in evaluate(cluster=kind).signature


def test_ids_name_queries_that_come_in_lists():
    report = evaluate(list(QRELS.values()), y_score=list(RUN.values()), ids=list(QRELS), by="query")
    assert by_group(report) == pytest.approx(AP)


def test_the_columns_of_a_shuffled_frame_are_paired_by_position():
    frame = pd.DataFrame({"truth": QRELS.values(), "run": RUN.values(), "name": list(QRELS)}).iloc[[2, 0, 1]]
    assert by_group(evaluate(frame["truth"], y_score=frame["run"], by=frame["name"])) == pytest.approx(AP)
    with pytest.raises(fm.InputError, match="indexes of y_true and y_score differ"):
        evaluate(frame["truth"], y_score=frame["run"].sort_index())


def test_queries_accumulate_in_batches():
    total = fm.Accumulator(task="retrieval")
    for query in QRELS:
        total.update({query: QRELS[query]}, y_score={query: RUN[query]})
    assert total.report()["average_precision"].value == pytest.approx(MAP)


def test_rankings_can_be_split_and_joined():
    evidence = evaluate().evidence
    parts = [evidence.where(lambda units, kinds=kinds: np.array(kinds)) for kinds in ([2], [1, 0])]
    rankings = Observed.concat(parts).rankings
    assert rankings.queries.tolist() == ["q3", "q2", "q1"]
    joined = replace(evidence, rankings=rankings)
    _, values = bind_ranking(Measure("average_precision")).per_unit(joined)
    assert values.tolist() == pytest.approx([AP["q3"], AP["q2"], AP["q1"]])


def test_models_are_compared_on_the_same_queries():
    qrels = {n: ["good"] for n in range(30)}
    old, new = (
        dict.fromkeys(range(size), ranked) for ranked, size in ((["bad", "good"], 20), (["good"], 30))
    )
    result = fm.compare(qrels, {"old": old, "new": new}, task="retrieval", measure="reciprocal_rank")
    assert result["new"].difference.value == pytest.approx(1 - 20 / 30 / 2)
    assert result["new"].verdict == "better"


def test_errors_lists_each_wrong_and_each_missed_document():
    run = {"q1": {"a": 0.5, "b": 0.5}, "q2": {"x": 0.7, "d": 0.9}, "q9": {"y": 1}}
    found = fm.errors(QRELS, y_score=run, task="retrieval").records()
    keys = ("true_document", "pred_document", "rank", "score", "relevance")
    assert [tuple(record[key] for key in keys) for record in found] == [
        ("c", None, None, None, 1),
        ("e", None, None, None, 1),
        (None, "b", 1, 0.5, 0),
        (None, "x", 2, 0.7, None),
    ]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=30))
def test_ranks_are_those_of_a_full_sort(rows):
    grades, scores = map(list, zip(*rows, strict=True))
    order = sorted(range(len(rows)), key=lambda row: (scores[row], str(row)), reverse=True)
    found = evaluate(grades, y_score=scores).evidence.rankings.found
    assert list(zip(found.rank.tolist(), found.relevance.tolist(), strict=True)) == [
        (rank, grades[row]) for rank, row in enumerate(order, 1) if grades[row]
    ]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (
            {"y_true": {301: ["a"], 302: ["b"]}, "y_pred": {"0301": ["a"], 302: ["b"]}},
            r'301 \(int\).*"0301" \(str\)',
        ),
        ({"y_true": {"051": ["a"], "60": ["b"]}, "y_pred": {"51": ["a"], "60": ["b"]}}, '"051".*"51"'),
        ({"y_score": {"other": {"a": 1}}}, "shares no query"),
        ({"y_score": {}}, "shares no query"),
        ({"y_true": {"q1": {}}}, "has no judgements"),
        ({"y_true": {"q": [1]}, "y_pred": {"q": ["01"]}}, r'1 \(int\).*"01" \(str\)'),
        ({"y_true": {"q": [1]}, "y_pred": {"q": ["d1"]}}, r'1 \(int\).*"d1" \(str\)'),
        ({"y_pred": {"q1": ["a", (7,)]}}, r'y_pred\["q1"\]\[1\].*tuple'),
        ({"y_pred": {"q1": ["a", "b", "a"]}}, r'y_pred\["q1"\]\[2\]: the list for query "q1" repeats "a"'),
        ({"y_true": {"q1": ["a", "a"]}}, 'the list for query "q1" repeats "a"'),
        ({"y_pred": {"q1": ["a", None]}}, "is missing"),
        ({"y_pred": {"q1": [0.9, 0.1]}}, "0.9, which is no id"),
        ({"y_pred": {"q1": [["a"]]}}, "which is no id"),
        ({"y_pred": {"q1": "abc"}}, "a list of documents"),
        (
            {"y_true": {"q": pd.Series({"a": 1, "b": 0})}, "y_score": {"q": pd.Series({"b": 0.9, "a": 0.1})}},
            r'indexes of y_true\["q"\] and y_score\["q"\] differ',
        ),
        ({"y_pred": RUN}, "scores go in y_score"),
        ({"y_score": {"q1": ["a", "b"]}}, "y_pred"),
        ({"y_score": {"q1": {"a": 1, "b": np.nan}}}, r'y_score\["q1"\]\["b"\]: the score is missing or NaN'),
        ({"y_score": {"q1": {"a": "0.5"}}}, '"0.5", which is not a number'),
        ({"y_score": {"q1": {"a": [1, 2]}}}, "not a number"),
        ({"y_score": {"q1": {"a": 2**60, "b": 2**60 + 1}}}, "cannot tell"),
        ({"y_true": {"q1": {"a": np.inf}}}, "finite"),
        ({"y_true": [1, 0], "y_score": [0.3, 0.2, 0.1]}, "2 values but y_score has 3"),
        ({"y_true": [["a"]], "y_pred": [["a"], ["b"]]}, "has 2"),
        ({"y_true": [["a"]], "y_pred": {0: ["a"]}}, "is a list, but"),
        ({"y_true": [["a"]] * 2, "y_pred": [["a"]] * 2, "ids": ["q", "q"]}, 'repeats "q"'),
        ({"y_pred": {"q1": ["a"]}, "y_score": RUN}, "not both"),
        ({"by": {"q1": "x", "q2": "y"}}, 'no value for the judged query "q3"'),
        ({"by": "country"}, "no such column"),
        ({"sample_weight": [1, 2]}, "2 values, but the truth has 3 queries"),
        ({"sample_weight": {"q1": 1, "q2": -1, "q3": 1}}, 'query "q2"'),
        ({"labels": ["a"]}, "no meaning for retrieval"),
        ({"missing": "drop"}, "would hide"),
    ],
)
def test_bad_input_is_refused_with_its_cause(given, words):
    with pytest.raises(fm.InputError, match=words):
        evaluate(**given)


@pytest.mark.parametrize("level", ["2", np.nan, None])
def test_the_relevance_level_is_a_number(level):
    with pytest.raises(fm.InputError, match="relevance_level"):
        fm.Retrieval(relevance_level=level)


def test_a_threshold_outside_zero_to_one_is_a_logit():
    run = {"q": {"a": 3.0, "b": 1.5}}
    report = fm.evaluate({"q": {"a": 1}}, y_score=run, task="retrieval", threshold=2, logits=True)
    assert (report["alerts"].value, report["recall"].value) == (1, 1)
