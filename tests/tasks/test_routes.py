"""Entities, spans, sets and retrieval give one answer in whatever form they come, with any keyword."""

import json

import duckdb
import pandas as pd
import polars as pl
import pytest

import fmeasure as fm
from fmeasure.cli import main

# Each of four units has one true item, and the model finds those of the first and the third.
FOUND = [True, False, True, False]
EXTRA = {
    "name": ["a", "b", "c", "d"],
    "land": ["US", "us", "US ", "DE"],
    "site": [1, 1, 2, 3],
    "w": [1.0, 2.0, 3.0, 4.5],
    "n": [2, 1, 3, 1],
    "band": ["x", "x", "y", "y"],
    "price": [10, 20, 30, 40],
}
KEYWORDS = {
    "by": ("land", 2 / 4),
    "cluster": ("site", 2 / 4),
    "strata": ("band", 2 / 4),
    "ids": ("name", 2 / 4),
    "sample_weight": ("w", 4 / 10.5),
    "count": ("n", 5 / 7),
}
"""The column that each keyword is given, and the recall that follows."""
CELLS = {
    "entities": ([["B-X", "O"]] * 4, [["B-X" if hit else "O", "O"] for hit in FOUND]),
    "spans": (
        [[{"start": 0, "end": 2, "label": "X"}]] * 4,
        [[{"start": 0, "end": 2 if hit else 1, "label": "X"}] for hit in FOUND],
    ),
    "sets": ([{"k": "v"}] * 4, [{"k": "v" if hit else "other"} for hit in FOUND]),
}
TABLES = ["dict", "records", "pandas", "polars", "duckdb", "csv", "jsonl", "parquet"]


def table(columns, form, path):
    frame = pd.DataFrame(columns)
    path = path.with_suffix(f".{form}")
    if form == "csv":
        frame.map(lambda cell: json.dumps(cell) if isinstance(cell, list | dict) else cell).to_csv(
            path, index=False
        )
    elif form == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif form in ("parquet", "duckdb"):
        frame.to_parquet(path)
    others = {"dict": columns, "records": frame.to_dict("records"), "pandas": frame}
    if form == "duckdb":
        return duckdb.read_parquet(str(path))
    return pl.DataFrame(columns) if form == "polars" else others.get(form, path)


def routes(task, folder):
    """Each form of the same data: its arguments, and what stands for one of the extra columns there."""
    by_name, in_order = (lambda name: name), EXTRA.get

    def keyed(name):
        return dict(zip(EXTRA["name"], EXTRA[name], strict=True))

    if task == "retrieval":
        true, pred = [["d"]] * 4, [["d" if hit else "e"] for hit in FOUND]
        qrels = {"qid": EXTRA["name"], "doc_id": ["d"] * 4, "relevance": [1] * 4}
        qrels |= {name: values for name, values in EXTRA.items() if name != "name"}
        run = {"qid": EXTRA["name"][::-1], "doc_id": [one for (one,) in pred][::-1], "score": [0.5] * 4}
        for form in TABLES[2:]:
            sides = {
                "y_true": table(qrels, form, folder / "qrels"),
                "y_score": table(run, form, folder / "run"),
            }
            yield form, sides, lambda name: "qid" if name == "name" else name
        (folder / "run.txt").write_text(
            "".join(f"{q} Q0 {d} 1 0.5 tag\n" for q, d in zip(run["qid"], run["doc_id"], strict=True))
        )
        yield (
            "TREC",
            {"data": fm.Files(folder / "qrels.csv", folder / "run.txt")},
            lambda name: "qid" if name == "name" else name,
        )
    else:
        true, pred = CELLS[task]
        for form in TABLES:
            yield form, {"data": table({"gold": true, "pred": pred} | EXTRA, form, folder / "t")}, by_name
        yield "text", {"y_true": list(map(json.dumps, true)), "y_pred": list(map(json.dumps, pred))}, in_order
    yield "lists", {"y_true": true, "y_pred": pred}, in_order
    sides = (dict(zip(EXTRA["name"], side, strict=True)) for side in (true, pred))
    yield (
        "mappings",
        dict(zip(("y_true", "y_pred"), sides, strict=True)),
        lambda name: None if name == "name" else keyed(name),
    )
    if task == "entities":
        sentences = (
            "".join(
                "\t".join(map(str, ["w", *extra, *tags])) + "\n" for tags in zip(ours, theirs, strict=True)
            )
            for ours, theirs, *extra in zip(true, pred, *EXTRA.values(), strict=True)
        )
        (folder / "t.conll").write_text(
            "\t".join(["token", *EXTRA, "gold", "pred"]) + "\n" + "\n".join(sentences)
        )
        yield "CoNLL", {"data": folder / "t.conll"}, by_name


def figures(report):
    def recall(own):
        return own["recall"].value, own["recall"].low, own["recall"].high

    return [
        report.rows,
        *recall(report),
        *(n for group in sorted(report.groups) for n in recall(report.groups[group])),
    ]


@pytest.mark.parametrize("keyword", KEYWORDS)
@pytest.mark.parametrize("task", [*CELLS, "retrieval"])
def test_a_keyword_means_the_same_on_every_route(task, keyword, tmp_path):
    column, recall = KEYWORDS[keyword]
    reports = {
        form: fm.evaluate(**arguments, task=task, **{keyword: given(column)})
        for form, arguments, given in routes(task, tmp_path)
    }
    for form, report in reports.items():
        assert report["recall"].value == pytest.approx(recall), form
        assert figures(report) == pytest.approx(figures(reports["lists"]), nan_ok=True), form
        if keyword == "by":
            assert {name: group["recall"].value for name, group in report.groups.items()} == {
                "US": 1,
                "us": 0,
                "DE": 0,
            }, form
            assert "differ only in letter case" in " ".join(report.notes), form


@pytest.mark.parametrize("task", CELLS)
def test_a_price_for_each_row_on_every_route(task, tmp_path):
    for form, arguments, given in routes(task, tmp_path):
        report = fm.evaluate(**arguments, task=task, cost=fm.Cost(miss=given("price"), false_alarm=0))
        assert report["cost"].value == 20 + 40, form


RECORDS = {"id": [1, 2, 3, 4], "vendor": ["A", "B", "C", "D"], "total": [1, 2, 3, 4]}
WRONG = {"id": [4, 3, 2, 1], "vendor": ["x"] * 4, "total": [9] * 4}
HALF = {"id": [4.0, 3.0, 1.0], "vendor": ["x", "C", "A"], "total": [None, 3, 1]}


def records(true, pred, form, folder):
    sides = [table(side, form, folder / name) for name, side in (("gold", true), ("run", pred))]
    return {"data": fm.Files(*sides)} if form in TABLES[-3:] else {"y_true": sides[0], "y_pred": sides[1]}


@pytest.mark.parametrize("form", TABLES[1:])
def test_the_id_of_a_record_pairs_it_and_is_never_scored(form, tmp_path):
    assert fm.evaluate(**records(RECORDS, WRONG, form, tmp_path), task="sets")["f1"].value == 0
    report = fm.evaluate(**records(RECORDS, HALF, form, tmp_path), task="sets")
    assert [report[name].value for name in ("tp", "fp", "fn")] == [4, 1, 4]


@pytest.mark.parametrize("keyword", KEYWORDS)
@pytest.mark.parametrize("form", TABLES[1:])
def test_a_key_that_a_keyword_names_is_no_field(form, keyword, tmp_path):
    column, recall = KEYWORDS[keyword]
    true, pred = RECORDS | {column: EXTRA[column]}, HALF
    if keyword == "ids":
        true, pred = {**true}, HALF | {"name": ["d", "c", "a"]}
        del true["id"], pred["id"]
    report = fm.evaluate(**records(true, pred, form, tmp_path), task="sets", **{keyword: column})
    assert report["recall"].value == pytest.approx(recall)
    assert report.classes == ("total", "vendor")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_table_that_holds_the_input_is_not_taken_for_records(form, tmp_path):
    true, pred = ({"id": [1], "text": ["A bill"], "answer": [answer]} for answer in "ab")
    with pytest.raises(fm.InputError, match="y_true="):
        fm.evaluate(**records(true, pred, form, tmp_path), task="sets")


def test_the_command_names_the_id(tmp_path, capsys):
    def recall(task, *files):
        assert main.run(["report", *map(str, files), "--task", task, "--id", "name", "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)["measures"]["recall"]["value"]

    true = table({"name": ["a", "b"], "k": [1, 2]}, "jsonl", tmp_path / "gold")
    assert recall("sets", true, table({"name": ["b", "a"], "k": [2, 3]}, "jsonl", tmp_path / "run")) == 0.5
    long = {"name": ["a", "b"], "doc_id": [1, 1], "relevance": [1, 0], "score": [1, 1]}
    assert recall("retrieval", table(long, "csv", tmp_path / "long")) == 0.5
    (tmp_path / "t.conll").write_text("token name gold pred\nx a B-A O\n\ny b B-A B-A\n")
    assert recall("entities", tmp_path / "t.conll") == 0.5
    (tmp_path / "t.conll").write_text("token name gold pred\nx a B-A O\n\ny a B-A B-A\n")
    with pytest.raises(fm.InputError, match='line 4: name repeats "a"'):
        fm.evaluate(data=tmp_path / "t.conll", task="entities", ids="name")


def test_an_id_within_a_document_is_no_field_wherever_the_document_stands(tmp_path):
    true = pd.DataFrame(RECORDS).to_dict("records")
    pred = pd.DataFrame(WRONG).to_dict("records")[::-1]
    ways = [
        {"y_true": {one["id"]: one for one in true}, "y_pred": {str(one["id"]): one for one in pred}},
        {"y_true": true, "y_pred": pred, "ids": RECORDS["id"]},
        {"y_true": true, "y_pred": pred, "ids": "none"},
        {"y_true": pd.Series(true), "y_pred": list(map(json.dumps, pred))},
    ]
    for number, extra in enumerate([{}, {"id": RECORDS["id"]}]):
        ways += [
            {"data": table({"gold": true, "pred": pred} | extra, form, tmp_path / str(number))}
            for form in TABLES
        ]
    for arguments in ways:
        assert fm.evaluate(**arguments, task="sets")["f1"].value == 0, arguments
    in_batches = fm.Accumulator(task="sets")
    for rows in (slice(2), slice(2, 4)):
        in_batches.update(true[rows], pred[rows])
    assert in_batches.report()["f1"].value == 0


def test_an_id_is_a_field_where_documents_have_other_ids(tmp_path):
    true, pred = [{"id": "R-1"}, {"id": "R-2"}], [{"id": "R-1"}, {"id": "R-7"}]
    ways = [{"y_true": true, "y_pred": pred, "ids": ["a", "b"]}]
    ways += [
        {"data": table({"id": ["a", "b"], "gold": true, "pred": pred}, form, tmp_path / "t")}
        for form in TABLES
    ]
    for arguments in ways:
        assert fm.evaluate(**arguments, task="sets")["f1[id]"].value == 0.5, arguments


def test_json_text_may_stand_among_parsed_documents():
    pred = [{"k": 1}, ' {"k": 2}', "", "{'k': 0}"]
    for container in (list, pd.Series):
        report = fm.evaluate([{"k": n} for n in (1, 2, 3, 4)], container(pred), task="sets")
        assert [report[name].value for name in ("tp", "fp", "fn")] == [2, 1, 2]


SPELLINGS = [[7, 8], [7.0, 8.0], ["7", "8"], ["7.0", "8.0"], [" 7", "8\xa0"]]


def spelled(ids, form, path, number):
    """Two queries with one document each, whose ids are the same."""
    if form == "mapping":
        return {one: {one: 1} for one in ids}
    if form == "TREC":
        path.write_text("".join(f"{one} 0 {one} 1{' 1 tag' * (number == 'score')}\n" for one in ids), "utf-8")
        return path
    return table({"qid": ids, "doc_id": ids, number: [1, 1]}, form, path)


@pytest.mark.parametrize("form", ["mapping", "TREC", *TABLES[2:]])
@pytest.mark.parametrize("ids", SPELLINGS, ids=str)
def test_queries_and_documents_match_by_their_spelling(ids, form, tmp_path):
    for other, plain in (("mapping", [7, 8]), ("TREC", [7, 8]), ("pandas", ["7", "8"])):
        for true, run in (((ids, form), (plain, other)), ((plain, other), (ids, form))):
            sides = spelled(*true, tmp_path / "qrels", "relevance"), spelled(*run, tmp_path / "run", "score")
            assert fm.evaluate(sides[0], y_score=sides[1], task="retrieval")["recall"].value == 1


@pytest.mark.parametrize("form", TABLES)
def test_two_spellings_of_one_id_in_one_table(form, tmp_path):
    columns = {"qid": ["1", "1.0"], "doc_id": ["7", "8"], "relevance": [0, 1], "score": [2, 1]}
    report = fm.evaluate(data=table(columns, form, tmp_path / "t"), task="retrieval")
    assert (report.rows, report["reciprocal_rank"].value) == (1, 0.5)
    with pytest.raises(fm.InputError, match='repeats "7"'):
        fm.evaluate(data=table(columns | {"doc_id": ["7", "7.0"]}, form, tmp_path / "t"), task="retrieval")


@pytest.mark.parametrize("keyword", ["sample_weight", "by", "cluster"])
@pytest.mark.parametrize(
    ("task", "rows"), [("retrieval", [["a"], ["b"]]), ("sets", [{"id": 1, "k": 1}, {"id": 2, "k": 1}])]
)
def test_a_shuffled_series_beside_the_truth_is_refused(task, rows, keyword):
    true = pd.Series(rows, index=["x", "y"])
    with pytest.raises(fm.InputError, match="another order"):
        fm.evaluate(true, true, task=task, **{keyword: pd.Series([1, 2], index=["y", "x"])})
