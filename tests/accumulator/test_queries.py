import pytest

import fmeasure as fm
from tests.accumulator.batching import assert_same

QRELS = {"q1": {"a": 2, "b": 1}, "q2": {"c": 1}, "q3": {"d": 0}, "q4": {"e": 1, "f": 3}, "q5": {"g": 1}}
RUN = {"q1": {"b": 0.9, "x": 0.7, "a": 0.5}, "q2": {"y": 0.7}, "q3": {"d": 0.1}, "q4": {"f": 0.2, "z": 0.4}}


def only(mapping, queries):
    return {query: mapping[query] for query in queries.split() if query in mapping}


@pytest.mark.parametrize("all_judgements", [False, True])
def test_a_query_counts_once(all_judgements, tmp_path):
    first, second = fm.Accumulator(task="retrieval"), fm.Accumulator(task="retrieval")
    for total, queries in ((first, "q1 q2"), (first, ""), (first, "q2 q3"), (second, "q4 q5 q1")):
        total.update(
            QRELS if all_judgements and queries else only(QRELS, queries), y_score=only(RUN, queries)
        )
    second.save(tmp_path / "second.npz")
    merged = first + fm.Accumulator.load(tmp_path / "second.npz")
    assert_same(merged.report(), fm.evaluate(QRELS, y_score=RUN, task="retrieval"))


@pytest.mark.parametrize(
    ("qrels", "run", "message"),
    [({"a": 2, "b": 1}, {"k": 0.95}, "different results"), ({"a": 2}, RUN["q1"], "different judgements")],
)
def test_a_query_in_pieces_is_refused(qrels, run, message):
    total = fm.Accumulator(task="retrieval")
    total.update(QRELS, y_score=RUN)
    with pytest.raises(fm.InputError, match=f'"q1" comes twice, with {message}'):
        total.update({"q1": qrels}, y_score={"q1": run})
    assert_same(total.report(), fm.evaluate(QRELS, y_score=RUN, task="retrieval"))


def test_queries_without_ids_all_count():
    total = fm.Accumulator(task="retrieval")
    for _ in range(3):
        total.update([["a"], ["b"]], [["a"], ["c", "b"]])
    report = total.report()
    assert (report.rows, report["reciprocal_rank"].value) == (6, 0.75)
