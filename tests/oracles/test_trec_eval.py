"""Retrieval against trec_eval's published output, and against pytrec_eval.

Deliberate differences:
- Every judged query counts, as with trec_eval's -c.
- trec_eval's F parameter is beta squared.
- pytrec_eval ties scores that agree in float32, so the scores here are exact in it.
- Interpolated precision is the textbook's; trec_eval rounds the cut-off. See tests/measures/test_ranking.py.
"""

import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st

import fmeasure as fm

CUT = {"precision": "P", "recall": "recall", "ndcg": "ndcg_cut", "average_precision": "map_cut"}
WHOLE = {
    "precision": "set_P",
    "recall": "set_recall",
    "f1": "set_F",
    "average_precision": "map",
    "r_precision": "Rprec",
    "reciprocal_rank": "recip_rank",
    "ndcg": "ndcg",
    "support": "num_rel",
    "tp": "num_rel_ret",
    "alerts": "num_ret",
    "interpolated_precision@0": "iprec_at_recall_0.00",
}


def names(cuts):
    return WHOLE | {f"{ours}@{k}": f"{theirs}_{k}" for ours, theirs in CUT.items() for k in cuts}


@pytest.mark.parametrize(
    ("output", "qrels", "run", "level"),
    [
        ("out.test.aq", "qrels.test", "results.test", 1),
        ("out.test.aq.v9.0.8", "qrels.test", "results.test", 1),
        ("out.test.aq", "qrels.test.with-comments", "results.test", 1),
        ("out.test.aql", "qrels.rel_level", "results.test", 2),
        ("out.test.aqc", "qrels.test", "results.trunc", 1),
    ],
)
def test_published_values_of_each_query_and_of_all(reference_data, output, qrels, run, level):
    folder = reference_data / "trec_eval_test"
    printed = {
        (name, query): text
        for name, query, text in map(str.split, (folder / output).read_text().splitlines())
    }
    task = fm.Retrieval(relevance_level=level)
    report = fm.evaluate(data=fm.Files(folder / qrels, folder / run), task=task, by="query")
    assert list(report.groups) == ["301", "302", "303"]
    for query, found in {**report.groups, "all": report}.items():
        for ours, theirs in names([5, 10, 15, 20, 30, 100, 200, 500, 1000]).items():
            assert found[ours].value == pytest.approx(float(printed[theirs, query]), abs=5.0001e-5), (
                ours,
                query,
            )


documents = st.sampled_from(
    ["a", "b", "B", "d9", "d10", "d1", "é", "z", "long-document-1", "long-document-2"]
)
scores = st.integers(-4, 4).map(lambda n: n / 2) | st.floats(-9, 9, width=32, allow_subnormal=False)
queries = st.sampled_from(["1", "2", "10", "topic-with-a-long-name"])
# pytrec_eval crashes on some negative grades, which the published files cover.
judgements = st.dictionaries(documents, st.integers(0, 3), min_size=1)
runs = st.dictionaries(documents, scores, min_size=1)


def by_query(entries):
    return st.builds(lambda own, more: more | {"1": own}, entries, st.dictionaries(queries, entries))


def as_files(qrels, run, folder):
    (folder / "qrels").write_text(
        "".join(f"{q} 0 {d} {v}\n" for q in qrels for d, v in qrels[q].items()), "utf-8"
    )
    lines = sorted(f"{d} {q} Q0 {d} 0 {v!r} tag\n" for q in run for d, v in run[q].items())
    (folder / "run").write_text("".join(line.partition(" ")[2] for line in lines), "utf-8")
    return folder / "qrels", folder / "run"


def as_frames(qrels, run, folder):
    import pandas as pd

    return (
        pd.DataFrame([(q, *row) for q in side for row in side[q].items()], columns=["qid", "docno", name])[
            ::-1
        ]
        for side, name in ((qrels, "label"), (run, "score"))
    )


@pytest.mark.parametrize("form", [lambda qrels, run, folder: (qrels, run), as_files, as_frames])
@settings(max_examples=60)
@given(qrels=by_query(judgements), run=by_query(runs), level=st.integers(1, 3))
def test_agrees_with_pytrec_eval(tmp_path, form, qrels, run, level):
    wanted = names([1, 3, 20])
    expected = pytrec_eval.RelevanceEvaluator(qrels, wanted.values(), relevance_level=level).evaluate(run)
    truth, scored = form(qrels, run, tmp_path)
    report = fm.evaluate(truth, y_score=scored, task=fm.Retrieval(relevance_level=level), by="query")
    assert set(report.groups) == set(qrels)
    for query, group in report.groups.items():
        unanswered = dict.fromkeys(wanted.values(), 0) | {
            "num_rel": sum(v >= level for v in qrels[query].values())
        }
        values = expected.get(query, unanswered)
        assert {ours: group[ours].value for ours in wanted} == pytest.approx(
            {ours: values[theirs] for ours, theirs in wanted.items()}
        )


def test_beta_is_the_root_of_trec_evals_parameter():
    qrels, run = {"q": dict.fromkeys("abcde", 1)}, {"q": {"a": 3.0, "b": 2.0, "x": 1.0}}
    (expected,) = pytrec_eval.RelevanceEvaluator(qrels, ["set_F.4"]).evaluate(run)["q"].values()
    assert fm.evaluate(qrels, y_score=run, task="retrieval")["f2"].value == pytest.approx(expected)
