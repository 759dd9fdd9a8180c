import io
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fmeasure as fm

TABLE = pd.DataFrame(
    {
        "query_id": ["q1", "q2", "q1", "q2", "q1"],
        "doc_id": ["é", "x", "b", "d", "c"],
        "relevance": [1, 0, 0, 1, 1],
        "score": [0.9, 0.7, 0.8, 0.6, 0.1],
        "rank": [1, 1, 2, 2, 3],
        "ideal": [1, 0, 0, 1, 1.5],
        "lang": ["en", "de", "en", "de", "en"],
        "traffic": [1, 3, 1, 3, 1],
    }
)
AP = {"en": (1 + 2 / 3) / 2, "de": 1 / 2}
MAP = pytest.approx(sum(AP.values()) / 2)


def mean_ap(*arguments, **options):
    return fm.evaluate(*arguments, **{"task": "retrieval"} | options)["average_precision"].value


def saved(frame, path):
    writers = {
        ".csv": lambda: frame.to_csv(path, index=False),
        ".txt": lambda: frame.to_csv(path, sep=";", decimal=","),
        ".tsv": lambda: frame.to_csv(path, sep="\t", index=False),
        ".jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        ".parquet": lambda: frame.to_parquet(path),
    }
    writers[path.suffix]()
    return path


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        lambda frame: frame.astype({"query_id": "category", "doc_id": object}),
        lambda frame: frame.assign(query_id=[1, 2, 1, 2, 1], doc_id=range(5)),
        lambda frame: pa.Table.from_pandas(pd.concat([frame, frame])).slice(5),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_dict("records"),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        duckdb.from_df,
        ".csv",
        ".txt",
        ".tsv",
        ".jsonl",
        ".parquet",
    ],
)
def test_one_table_in_any_form(form, tmp_path):
    data = saved(TABLE, tmp_path / f"table{form}") if isinstance(form, str) else form(TABLE)
    report = fm.evaluate(data=data, task="retrieval", by="lang", sample_weight="traffic")
    assert {name: group["average_precision"].value for name, group in report.groups.items()} == pytest.approx(
        AP
    )
    assert report["average_precision"].value == pytest.approx((AP["en"] + 3 * AP["de"]) / 4)


def test_named_columns_and_ranks():
    data = TABLE.rename(columns={"query_id": "search", "doc_id": "url", "relevance": "clicked"})
    task = fm.Retrieval(query="search", document="url")
    assert mean_ap("clicked", y_score="ideal", data=data, task=task) == 1
    assert mean_ap("clicked", "rank", data=data, task=task) == MAP
    assert mean_ap(data=TABLE.drop(columns="score")) == MAP
    report = fm.evaluate("clicked", data=data, task=task, by=["search", "lang"])
    assert list(report.groups) == [("q1", "en"), ("q2", "de")]
    assert report.to_dict()["columns"] == {
        "query": ["search"],
        "document": ["url"],
        "truth": ["clicked"],
        "score": ["score"],
    }


def test_judgements_and_run_in_two_tables(tmp_path, monkeypatch):
    run = TABLE[["query_id", "doc_id", "score"]]
    pairs = TABLE[TABLE.relevance > 0][["query_id", "doc_id"]]
    beir = saved(pairs.set_axis(["query-id", "corpus-id"], axis=1).assign(score=1), tmp_path / "beir.tsv")
    (trec := tmp_path / "qrels").write_text("q1 0 é 1\nq1 0 c 1\nq2 0 d 1\n", "utf-8")
    for qrels in (TABLE, pairs, beir, trec, {"q1": ["é", "c"], "q2": ["d"]}):
        assert mean_ap(qrels, y_score=run) == MAP
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(run.to_csv().encode())))
    assert mean_ap(data=fm.Files(trec, "-")) == MAP
    with pytest.raises(fm.InputError, match="swapped"):
        mean_ap(run, y_score=beir)


def test_ranks_without_a_header_beside_trec_judgements(tmp_path):
    (tmp_path / "qrels.tsv").write_text("1\t0\t7\t1\n")
    (tmp_path / "run.tsv").write_text("1\t8\t1\n1\t7\t2\n")
    files = fm.Files(tmp_path / "qrels.tsv", tmp_path / "run.tsv", header=False)
    assert mean_ap(y_pred="3", data=files, task=fm.Retrieval(query="1", document="2")) == 0.5


def test_models_in_columns_or_in_files_that_share_the_truth(tmp_path):
    gain = pytest.approx(1 - sum(AP.values()) / 2)
    options = {"task": "retrieval", "measure": "average_precision"}
    assert fm.compare(y_score=["score", "ideal"], data=TABLE, **options)["ideal"].difference.value == gain
    old, new = (
        saved(TABLE, tmp_path / "old.csv"),
        saved(TABLE.assign(score=TABLE.ideal), tmp_path / "new.csv"),
    )
    assert fm.compare(data=fm.Files(old, new, shared_truth=True), **options)["new"].difference.value == gain
    saved(TABLE[:-1], new)
    with pytest.raises(fm.InputError, match='judge query "q1" differently'):
        fm.compare(data=fm.Files(old, new, shared_truth=True), **options)


def test_empty_cells_of_an_outer_join(tmp_path):
    path = saved(
        TABLE.assign(score=[0.9, 0.7, 0.8, 0.6, None], relevance=[1, None, 0, 1, 1]), tmp_path / "t.csv"
    )
    with pytest.raises(fm.InputError, match=r'(?s)line 3: column "relevance" is missing.*missing="miss"'):
        mean_ap(data=path)
    assert mean_ap(data=path, missing="miss") == 0.5


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"doc_id": ["a", "x", "a", "d", "c"]}, {}, '{place}: the list for query "q1" repeats "a"'),
        ({"doc_id": ["a", "x", None, "d", "c"]}, {}, '{place}: column "doc_id" is missing'),
        ({"query_id": ["q1", "q2", None, "q2", "q1"]}, {}, '{place}: column "query_id" is .*missing'),
        ({"score": [1, 2, "high", 4, 5]}, {}, '{place}: column "score" holds "high"'),
        ({"score": [1, 2, None, 4, 5]}, {}, '{place}: column "score" is missing'),
        ({"lang": ["en", "de", "fr", "de", "en"]}, {"by": "lang"}, '{place}: column "lang" holds "fr"'),
        ({}, {"y_pred": "score"}, "no rank of its own"),
        ({"kept": [1, 0, 1, 0, 0]}, {"y_pred": "kept"}, "no rank of its own"),
        ({}, {"y_pred": "relevance"}, "both the truth and the model"),
        ({"qid": 1}, {}, "could be the query"),
        ({}, {"by": "language"}, 'no column "language"'),
    ],
)
def test_faults_name_their_place(tmp_path, on_disk, columns, options, words):
    data = saved(TABLE.assign(**columns), tmp_path / "t.csv") if on_disk else TABLE.assign(**columns)
    with pytest.raises(fm.InputError, match=words.format(place="line 4" if on_disk else "row 2")):
        mean_ap(data=data, **options)


def test_row_numbers_are_not_taken_for_query_ids():
    data = TABLE.assign(query_id=[1, 2, 1, 2, 1]).iloc[[4, 0, 1, 3, 2]]
    with pytest.raises(fm.InputError, match="by has 5 values, but the truth has 2 queries"):
        mean_ap(data=data, by=data["lang"])


def test_a_table_without_rows(tmp_path):
    for data in (TABLE[:0], pl.from_pandas(TABLE[:0]), saved(TABLE[:0], tmp_path / "t.csv")):
        with pytest.raises(fm.InputError, match="nothing to score"):
            mean_ap(data=data)
