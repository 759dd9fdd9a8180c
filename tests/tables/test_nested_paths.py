"""A name such as out.choices.0.text leads into nested cells, alike in every kind of table."""

import json

import pandas as pd
import pytest

import fmeasure as fm

IN_MEMORY = ["dict", "records", "pandas", "polars", "arrow"]
ENGINES = [
    "lazyframe",
    "relation",
    *(pytest.param(kind, marks=pytest.mark.integration) for kind in ("spark", "dask")),
]
every_kind = pytest.mark.parametrize("table", [*IN_MEMORY, "parquet", "jsonl", *ENGINES], indirect=True)


def answer(*texts, score=0.5, weight=1):
    return {
        "choices": [{"text": text} for text in texts],
        "p": score,
        "w": weight,
        "lang": (texts[:1] and "en") or "fr",
    }


COLUMNS = {
    "label": ["a", "b", "a", "b"],
    "out": [
        answer("a", "b", score=0.9),
        answer("b", score=0.1),
        answer("b", "a", weight=3),
        answer(score=0.2),
    ],
}


@every_kind
def test_keys_and_positions(table):
    data = table(COLUMNS)
    for path, accuracy in [
        ("out.choices.0.text", 0.5),
        ("out.choices.-1.text", 0.5),
        ("out.choices.1.text", 0.25),
    ]:
        assert fm.evaluate(y_pred=path, data=data, missing="miss")["accuracy"].value == accuracy
    with pytest.raises(fm.InputError, match="missing"):
        fm.evaluate(y_pred="out.choices.0.text", data=data)


@every_kind
def test_scores_weights_and_groups(table):
    data = table(COLUMNS)
    assert fm.evaluate(y_score="out.p", data=data, pos_label="a")["roc_auc"].value == 1
    report = fm.evaluate(
        y_pred="out.choices.0.text", data=data, missing="miss", sample_weight="out.w", by="out.lang"
    )
    assert report["accuracy"].value == pytest.approx(2 / 6)
    assert report.groups["en"]["accuracy"].value == pytest.approx(2 / 5)


@every_kind
def test_a_path_that_no_row_has_is_never_all_misses(table):
    with pytest.raises(fm.InputError, match=r'(keys|fields) "text"'):
        fm.evaluate(y_pred="out.choices.0.txt", data=table(COLUMNS), missing="miss")


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_cells_written_as_text(write, spell):
    frame = pd.DataFrame(
        {"label": COLUMNS["label"], "out": [*map(spell, COLUMNS["out"][:3]), "{'choices': ["]}
    )
    for data in (frame, write("p.csv", frame.to_csv(index=False))):
        assert fm.evaluate(y_pred="out.choices.0.text", data=data, missing="miss")["accuracy"].value == 0.5


def test_json_within_a_string_and_a_bare_nan(write):
    rows = [
        {"label": "a", "out": {"content": '{"answer": "a"}'}},
        {"label": "b", "out": {"content": {"answer": float("nan")}}},
    ]
    for data in (rows, write("p.jsonl", "\n".join(map(json.dumps, rows)))):
        report = fm.evaluate(y_pred="out.content.answer", data=data, missing="miss")
        assert (report["accuracy"].value, report["answer_rate"].value) == (0.5, 0.5)


def test_a_column_with_a_dot_in_its_name_comes_first(write):
    rows = [{"label": 1, "a": {"b": 0}, "a.b": 1}]
    for data in (rows, write("p.jsonl", json.dumps(rows[0]))):
        assert fm.evaluate(y_pred="a.b", data=data)["accuracy"].value == 1


def test_the_column_that_a_path_leads_into_takes_no_other_role():
    rows = [{"label": "a", "labels": {"new": "a"}}, {"label": "b", "labels": {"new": "a"}}]
    assert fm.evaluate(y_pred="labels.new", data=rows)["accuracy"].value == 0.5


def test_joined_files_lists_and_errors(write):
    truth = write("t.jsonl", '{"doc": {"n": 1, "tags": ["x"]}}\n{"doc": {"n": 2, "tags": ["y"]}}\n')
    run = write(
        "p.jsonl",
        '{"doc": {"n": 2}, "out": {"tags": ["x", "y"]}}\n{"doc": {"n": 1}, "out": {"tags": ["x"]}}\n',
    )
    options = {"data": fm.Files(truth, run), "ids": "doc.n", "task": "multilabel"}
    assert fm.evaluate("doc.tags", "out.tags", **options)["micro_f1"].value == 0.8
    assert len(fm.errors("doc.tags", "out.tags", **options)) == 1
