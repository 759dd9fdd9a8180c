"""Retrieval in the forms that retrievers and RAG logs write. All hold the same two queries."""

import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import top_k_accuracy_score

import fmeasure as fm

GOLD = ["a", "c"]
IDS = [["b", "a"], ["c"]]
SCORES = [[0.9, 0.5], [0.7]]
PAIRS = [list(zip(*query, strict=True)) for query in zip(IDS, SCORES, strict=True)]


def mrr(*sides, **keywords):
    return fm.evaluate(*sides, task="retrieval", **keywords)["mrr"].value


def hits(make):
    return [[make(*pair) for pair in query] for query in PAIRS]


def write(folder, **texts):
    for name, text in texts.items():
        (folder / name.replace("_", ".")).write_text(text)
    return fm.Files(*(folder / name.replace("_", ".") for name in texts))


RUNS = {
    "ids": {"y_pred": IDS},
    "pairs": {"y_score": PAIRS},
    "pairs in order": {"y_pred": PAIRS},
    "distances": {"y_pred": hits(lambda document, score: (document, 1 - score))},
    "hits": {"y_score": hits(lambda document, score: {"_id": document, "_score": score, "text": "x"})},
    "hits without scores": {"y_pred": hits(lambda document, score: {"doc_id": document})},
    "hits with ranks": {
        "y_pred": [[{"id": "a", "rank": 2}, {"id": "b", "rank": 1}], [{"id": "c", "rank": 1}]]
    },
    "nested ids": {
        "y_pred": hits(lambda document, _: {"meta": {"source": document}}),
        "document": "meta.source",
    },
    "ids beside scores": {"y_pred": IDS, "y_score": SCORES},
}


@pytest.mark.parametrize("gold", [GOLD, [["a"], ["c"]], [[{"id": "a"}], [{"id": "c"}]]])
@pytest.mark.parametrize("form", RUNS)
def test_every_form_of_hits_gives_the_same_ranks(gold, form):
    assert mrr(gold, **RUNS[form]) == 0.75


@pytest.mark.parametrize("route", ["records", "pandas", "polars", "arrow", "jsonl", "csv", "parquet"])
@pytest.mark.parametrize("form", ["ids", "hits", "hits without scores", "ids beside scores"])
def test_a_row_for_each_query_on_every_route(route, form, tmp_path):
    frame = pd.DataFrame({"question": ["one", "two"], "gold_id": GOLD, **RUNS[form], "w": [3, 1]})
    path = tmp_path / f"log.{route}"
    data = {
        "records": lambda: frame.to_dict("records"),
        "pandas": lambda: frame,
        "polars": lambda: pl.DataFrame(frame.to_dict("list")),
        "arrow": lambda: pa.table(frame.to_dict("list")),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True) or path,
        "csv": lambda: frame.to_csv(path, index=False) or path,
        "parquet": lambda: frame.to_parquet(path) or path,
    }[route]()
    names = {name: name for name in RUNS[form]}
    assert mrr(data=data, **names) == 0.75
    assert mrr(data=data, sample_weight="w", **names) == (3 * 0.5 + 1) / 4
    assert fm.evaluate(data=data, task="retrieval", by="question", **names).groups["one"]["mrr"].value == 0.5


def test_a_log_is_read_by_its_usual_names(tmp_path):
    rows = [
        {"question": "one", "ground_truth": ["d1", "d2"], "retrieved": ["d1", "d9", "d2"]},
        {"question": "two", "ground_truth": ["d5"], "retrieved": ["d7", "d5", "d8"]},
    ]
    files = write(tmp_path, p_jsonl="\n".join(map(json.dumps, rows)))
    for names in ((), ("ground_truth", "retrieved")):
        report = fm.evaluate(*names, data=files, task="retrieval")
        assert (report["p@3"].value, report["recall@3"].value) == (0.5, 1)


@pytest.mark.parametrize(
    "run",
    [
        '{"t1":{"b":0.9,"a":0.5},"t2":{"c":0.7}}',
        '{"t1":[["b",0.9],["a",0.5]],"t2":[["c",0.7]]}',
        '{"t1":["b","a"],"t2":["c"]}',
        '{"t1":[{"docid":"b","score":2},{"docid":"a","score":1}],"t2":[{"docid":"c","score":1}]}',
        '[{"qid":"t2","hits":["c"]},{"qid":"t1","hits":["b","a"]}]',
    ],
)
@pytest.mark.parametrize("qrels", ['{"t1":{"a":1},"t2":{"c":1}}', '{"t1":"a","t2":"c"}'])
def test_json_with_a_key_for_each_query(qrels, run, tmp_path):
    assert mrr(data=write(tmp_path, qrels_json=qrels, run_json=run)) == 0.75


@pytest.mark.parametrize("numbers", [(1, 2, 1), (0, 1, 0), (0.9, 0.5, 0.7)])
def test_a_run_of_three_columns_without_a_header(numbers, tmp_path):
    run = "1\t22\t{}\n1\t11\t{}\n2\t33\t{}\n".format(*numbers)
    assert mrr(data=write(tmp_path, qrels_tsv="1\t0\t11\t1\n2\t0\t33\t1\n", run_tsv=run)) == 0.75


def test_whole_numbers_that_may_be_ranks_or_scores_are_refused(tmp_path):
    files = write(tmp_path, qrels_tsv="1\t0\t11\t1\n2\t0\t33\t1\n", run_tsv="1\t22\t2\n1\t11\t1\n2\t33\t1\n")
    with pytest.raises(fm.InputError, match="ranks or scores"):
        mrr(data=files)
    assert (mrr(data=files, y_score=3), mrr(data=files, y_pred=3)) == (0.75, 1)
    files = write(tmp_path, qrels_tsv="1\t0\t11\t1\n", run_tsv="1\t22\t1\n1\t11\t2\n")
    with pytest.raises(fm.InputError, match="holds ranks"):
        mrr(data=files, y_score=3)


def test_padding_is_no_document():
    ids, scores = np.array([[4, 7, -1], [2, -1, -1]]), np.array([[0.9, 0.5, -3e38], [0.7, -3e38, -3e38]])
    for run in ({"y_pred": ids}, {"y_pred": ids.tolist()}, {"y_pred": ids, "y_score": scores}):
        for gold in (np.array([7, 2]), np.array([[7, -1], [2, -1]]), [[7, -1], [2, -1]]):
            report = fm.evaluate(gold, task="retrieval", **run)
            assert [report[name].value for name in ("mrr", "precision", "recall")] == [0.75, 0.75, 1]


def test_distances_are_not_taken_for_scores():
    distances = [[0.1, 0.5], [0.3]]
    with pytest.raises(fm.InputError, match="as distances do"):
        mrr(GOLD, IDS, y_score=distances)
    assert mrr(GOLD, IDS) == mrr(GOLD, IDS, y_score=[[-0.1, -0.5], [-0.3]]) == 0.75


def test_lists_that_contradict_their_scores_are_refused():
    run = [[("x", 0.2), ("a", 0.9), ("y", 0.1)]]
    with pytest.raises(fm.InputError, match="not in the order of their scores"):
        mrr(["a"], run)
    assert mrr(["a"], y_score=run) == 1


def test_a_tuple_of_whole_numbers_is_still_an_id():
    assert mrr([[("a", 2)]], [[("a", 1), ("a", 2)]]) == 0.5


def test_joined_gold_ids_are_refused_until_their_separator_is_named(tmp_path):
    (path := tmp_path / "log.csv").write_text('gold_id,retrieved\na|z,"[""b"", ""a""]"\nc,"[""c""]"\n')
    with pytest.raises(fm.InputError, match="one document or several"):
        mrr(data=path)
    assert fm.evaluate(data=fm.Files(path, separator="|"), task="retrieval")["recall"].value == 0.75


def test_a_question_that_was_asked_twice():
    log = {"question": ["why", "why"], "relevant": [["a"], ["c"]], "retrieved": IDS}
    with pytest.raises(fm.InputError, match="a query of its own"):
        mrr(data=log)
    assert mrr(data=log, ids="none") == 0.75


def test_the_first_of_repeated_documents_is_kept_on_every_route(tmp_path):
    documents, scores = ["b", "b", "a", "b", "a"], [0.9, 0.8, 0.7, 0.6, 0.5]
    rows = list(zip(documents, scores, strict=True))[::-1]
    (trec := tmp_path / "run.txt").write_text("".join(f"q Q0 {one} 1 {score} x\n" for one, score in rows))
    table = pl.DataFrame({"query": "q", "doc": documents[::-1], "score": scores[::-1]})
    pairs = {"y_pred": {"q": documents}, "y_score": {"q": scores}}
    for run in ({"y_pred": {"q": documents}}, pairs, {"y_score": trec}, {"y_score": table}):
        with pytest.raises(fm.InputError, match="keep_first=True"):
            mrr({"q": "a"}, **run)
        report = fm.evaluate({"q": "a"}, task="retrieval", keep_first=True, **run)
        assert (report["mrr"].value, report["precision"].value) == (0.5, 0.5)


def test_hit_rate_and_the_aliases():
    report = fm.evaluate([["a", "z"], ["c"]], IDS, task="retrieval")
    names = ("hit_rate@1", "success@2", "map", "p@2", "mrr@1")
    assert [report[name].value for name in names] == [0.5, 1, (0.25 + 1) / 2, 0.5, 0.5]


def test_only_a_ranked_run_has_a_ranked_headline():
    report = fm.evaluate(GOLD, IDS, task="retrieval")
    assert report[report.headline].value == pytest.approx((1 / math.log2(3) + 1) / 2)
    assert fm.evaluate(GOLD, list(map(set, IDS)), task="retrieval").headline == "f1"
    assert fm.evaluate(GOLD, y_score=PAIRS, threshold=0.6, task="retrieval").headline == "f1"


def test_missed_documents_lead_the_mistakes():
    assert fm.errors([["a"], ["c", "z"]], IDS, task="retrieval")["outcome"] == ["missed", "spurious"]


def test_recall_at_k_of_class_scores_is_top_k_accuracy():
    random = np.random.default_rng(0)
    truth, scores, weight = random.integers(5, size=200), random.normal(size=(200, 5)), random.random(200)
    report = fm.evaluate(truth, y_score=scores, sample_weight=weight)
    expected = top_k_accuracy_score(truth, scores, k=2, sample_weight=weight)
    assert (report["recall@2"].value, report["p@2"].value) == pytest.approx((expected, expected / 2))
    tied = fm.evaluate(truth, y_score=scores.round(), by=truth % 2)
    for part in (tied, tied.groups[1]):
        assert part["recall@1"].value == pytest.approx(part["accuracy"].value)
    pair = fm.compare(truth, y_score={"a": scores, "b": -scores}, measure="recall@2")["b"]
    change = top_k_accuracy_score(truth, -scores, k=2) - top_k_accuracy_score(truth, scores, k=2)
    assert pair.difference.value == pytest.approx(change)


def test_precision_and_recall_at_k_of_label_scores():
    truth, scores = np.array([[1, 0, 1], [0, 1, 0]]), np.array([[0.9, 0.8, 0.1], [0.5, 0.1, 0.4]])
    report = fm.evaluate(truth, y_score=scores, task="multilabel")
    assert (report["precision@2"].value, report["recall@2"].value) == (0.25, 0.25)
    assert fm.evaluate(truth, y_score=scores, task="multilabel", exclude=[0])["recall@1"].value == 0


QUERIES = {f"q{n}": ["a"] for n in range(8)}
"""The relevant document is the nearest, so the right reciprocal rank is 1, and the reversed one 0.25."""


@pytest.mark.parametrize("numbers", [(1, 2, 3, 4), (0.1, 0.4, 0.4, 0.9, 1.3)])
def test_a_mapping_of_ranks_or_distances_is_not_ranked_backwards(numbers, tmp_path):
    run = {query: dict(zip("abcde", numbers, strict=False)) for query in QUERIES}
    files = write(tmp_path, qrels_json=json.dumps(QUERIES), run_json=json.dumps(run))
    log = [{"relevant": ["a"], "retrieved": entry} for entry in run.values()]
    for given in ({"y_true": QUERIES, "y_score": run}, {"data": files}, {"data": log}):
        with pytest.raises(fm.InputError, match=r"(?s)as distances do.*list of its ids, or negate"):
            mrr(**given)
    negated = {query: {document: -n for document, n in entry.items()} for query, entry in run.items()}
    assert mrr(QUERIES, y_score=negated) == mrr(QUERIES, {query: list(run[query]) for query in run}) == 1


def test_a_few_scores_may_rise():
    assert mrr({"q": ["a"]}, y_score={"q": {"c": 0.1, "b": 0.2, "a": 0.3}}) == 1


def nearest_first(name, numbers=(0.0, 0.4, 0.6, 0.9)):
    hits = list(enumerate(zip("abcd", numbers, strict=True), 1))
    return pd.DataFrame(
        {"query": query, "doc": document, "relevance": int(document == "a"), "rank": rank, name: number}
        for query in QUERIES
        for rank, (document, number) in hits
    )


@pytest.mark.parametrize("numbers", [(0.0, 0.4, 0.6, 0.9), (-0.9, -0.5, 0.2, 0.2)])
def test_a_column_of_distances_ranks_the_least_first(numbers):
    table = nearest_first("distance", numbers)[::-1]
    with pytest.raises(fm.InputError, match=r'name of distances.*y_pred="distance"'):
        mrr(data=table, y_score="distance")
    assert mrr(data=table, y_pred="distance") == 1
    point = fm.choose_threshold(y_score="distance", data=table, task="retrieval", cut="rank")
    assert (point.threshold, point.tuned["f1"].value) == ({"top": 1}, 1)


def test_ranks_that_contradict_the_scores_are_refused_until_one_is_named():
    table = nearest_first("score")
    with pytest.raises(fm.InputError, match="opposite orders"):
        mrr(data=table)
    assert (mrr(data=table, y_pred="rank"), mrr(data=table, y_score="score")) == (1, 0.25)
    assert mrr(data=table.assign(rank=5 - table["rank"])) == 0.25
