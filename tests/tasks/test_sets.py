import json
from collections import Counter
from contextlib import suppress
from datetime import date
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fmeasure as fm

PAIRS = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xyz")), max_size=7)


def score(true, pred, normalize=None, **options):
    return fm.evaluate(true, pred, task=fm.Sets(normalize), **options)


def counts(report):
    return {name: tuple(report[f"{c}[{name}]"].value for c in ("tp", "fp", "fn")) for name in report.classes}


@given(st.lists(st.tuples(PAIRS, PAIRS), min_size=1, max_size=4))
def test_counts_are_those_of_multisets_in_any_form_and_order(documents):
    totals = [Counter(), Counter(), Counter()]
    for true, pred in (map(Counter, document) for document in documents):
        for total, items in zip(totals, (true & pred, pred - true, true - pred), strict=True):
            total.update(field for field, _ in items.elements())
    expected = {field: tuple(total[field] for total in totals) for total in totals for field in total}
    true, pred = zip(*documents, strict=True)
    mappings = [{field: [v for f, v in pairs[::-1] if f == field] for field in "cba"} for pairs in pred]
    assert counts(score(true, pred)) == counts(score(true, mappings)) == expected
    assert score(true, pred).to_dict()["errors"] == score(true, mappings).to_dict()["errors"]


@pytest.mark.parametrize(
    ("true", "pred", "expected"),
    [
        ({"a": "x", "b": None}, {"a": None, "b": "y"}, {"a": (0, 0, 1), "b": (0, 1, 0)}),
        ({"a": "x", "b": "", "c": []}, {"a": ["x", None], "d": float("nan"), "e": {}}, {"a": (1, 0, 0)}),
        ({"to": {"city": "x", "zip": 1}}, {"to": {"city": "x"}}, {"to.city": (1, 0, 0), "to.zip": (0, 0, 1)}),
        (
            {"rows": [{"n": 1, "p": 2}, {"n": 3, "p": 4}]},
            {"rows": [{"p": 2, "n": 1, "q": None}, {"n": 3, "p": 2}]},
            {"rows": (1, 1, 1)},
        ),
        ([("s", "r", "o"), ("s", "r", "p")], [["s", "r", "o"], ("p", "r", "s")], {"r": (1, 1, 1)}),
        (
            [("s", "r", "o")] * 2,
            [{"subject": "s", "relation": "r", "object": "o"}, {"head": "s", "type": "r", "tail": "o"}],
            {"r": (2, 0, 0)},
        ),
        (
            [("s", "r", "o"), ("s", "r", None)],
            [("r", "s"), ("s", "r", "o"), ("r", ["s", ""])],
            {"r": (2, 1, 0)},
        ),
        ([("s", "r", None), (None, "r", None)], [("r", "s")], {"r": (0, 1, 2)}),
        ([("PER", "Ann")], [{"type": "PER", "text": "Ann"}], {"PER": (1, 0, 0)}),
        ([{"n": 1, "p": 2}], [{"p": "2", "n": 1}], {"item": (1, 0, 0)}),
        ({"x", "y"}, ["x", "x"], {"item": (1, 1, 1)}),
        ({"Name": "x"}, {"name": "x"}, {"Name": (1, 0, 0)}),
    ],
)
def test_forms(true, pred, expected):
    assert counts(score([true], [pred])) == expected


@pytest.mark.parametrize(
    ("one", "other", "first_equal_under"),
    [
        (1, "1", 0),
        (1.0, 1, 0),
        (np.float32(0.1), 0.1, 0),
        (Decimal("12.50"), 12.5, 0),
        (Decimal("100"), 100, 0),
        (True, "true", 0),
        (Enum("Colour", {"RED": "red"}, type=str).RED, "red", 0),
        (date(2024, 1, 2), "2024-01-02", 0),
        ("caf\u00e9", "cafe\u0301", 0),
        (" a\n b", "a b", 1),
        ("STRASSE ", "stra\u00dfe", 2),
        ('"Acme, Inc."', "acme inc", 3),
        ("12.50", 12.5, 3),
        ("100.00", 100, 3),
        (True, 1, 4),
        ("007", 7, 4),
        ("100", 1, 4),
        ("1.5", 15, 4),
        ("-5", 5, 4),
        ("(5)", 5, 4),
        (".5", 5, 4),
        ("C++", "C", 4),
        (2**53 + 1, 2**53, 4),
    ],
)
def test_which_values_are_equal(one, other, first_equal_under):
    for level, normalize in enumerate([None, "strip", "casefold", "loose"]):
        assert score([{"v": one}], [{"v": other}], normalize)["f1"].value == (level >= first_equal_under)


def test_a_normaliser_sees_each_text_and_may_drop_it():
    def tidy(text):
        return None if text == "N/A" else text.lower()

    report = score([[("S", "r", "O")]], [[("s", "r", "o"), ("tax", "N/A")]], tidy)
    assert counts(report) == {"r": (1, 0, 0)}
    assert "normalize:tidy" in report.signature


def test_errors_are_named_and_show_their_values():
    true = {"d1": {"name": "Ann", "from": "Oslo", "age": 3}}
    pred = {"d1": {"name": "Anne", "to": "Oslo", "tax": [{"rate": 1}]}}
    found = {
        r["outcome"]: (r["id"], r["true_value"], r["pred_value"]) for r in fm.errors(true, pred, task="sets")
    }
    assert found == {
        "wrong value": ("d1", "Ann", "Anne"),
        "wrong type": ("d1", "Oslo", "Oslo"),
        "missed": ("d1", "3", None),
        "spurious": ("d1", None, {"rate": "1"}),
    }


def test_documents_are_matched_by_key_and_a_missing_one_is_all_misses():
    true, pred = {1: {"a": "x"}, 2: {"a": "y"}, 3: {"a": "z"}}, {3: {"a": "z"}, 1: {"a": "x"}}
    report = score(true, pred, by={3: "new", 2: "old", 1: "old"}, sample_weight={3: 5, 2: 1, 1: 1})
    assert counts(report) == {"a": (6, 0, 1)}
    assert counts(report.groups["old"]) == {"a": (1, 0, 1)}
    assert "lack of a prediction: 1 document" in report.notes[0]
    result = fm.compare(true, {"old": pred, "new": true}, task="sets")
    assert result["new"].difference.value == pytest.approx(1 - 0.8)
    assert (
        fm.compare(true, {"old": pred, "new": true}, task="sets", missing="drop")["new"].difference.value == 0
    )


def test_tables(tmp_path):
    rows = [
        {"gold": {"n": 1, "k": ["a", "b"]}, "pred": {"n": "1", "k": "a"}},
        {"gold": {"z": "x"}, "pred": None},
    ]
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for data in (tmp_path / "run.jsonl", pd.DataFrame(rows)):
        report = fm.evaluate("gold", "pred", data=data, task="sets")
        assert counts(report) == {"k": (1, 0, 1), "n": (1, 0, 0), "z": (0, 0, 1)}


def test_flat_records_in_two_files(tmp_path):
    def files(*sides):
        paths = [tmp_path / f"{name}.jsonl" for name in ("gold", "old", "new")[: len(sides)]]
        for path, records in zip(paths, sides, strict=True):
            path.write_text("\n".join(map(json.dumps, records)))
        return fm.Files(*paths)

    true = [{"id": 1, "vendor": "A", "total": 3, "lang": "en"}, {"id": 2, "vendor": "B", "lang": "de"}]
    pred = [{"id": "1", "vendor": "A", "total": 3.0, "tax": 1, "lang": "en"}]
    report = fm.evaluate(data=files(true, pred), task="sets", by="lang")
    assert counts(report) == {"tax": (0, 1, 0), "total": (1, 0, 0), "vendor": (1, 0, 1)}
    assert report.groups["de"]["recall"].value == 0
    assert fm.errors(data=files(true, pred), task="sets", by="lang")["id"] == [1, 2]
    result = fm.compare(data=files(true, pred, true), task="sets")
    assert result["new"].difference.value == pytest.approx(1 - 6 / 9)
    written = [[{"id": 1, "output": json.dumps({"total": 3, "tax": tax})}] for tax in (1, 2)]
    assert fm.evaluate(data=files(*written), task="sets")["f1"].value == 0.5
    wrapped = [{"id": 1, "text": "A bill", "output": {"total": 3}}]
    for sides, message in (
        ((true, pred * 2), "old.jsonl, line 2: .* repeats"),
        ((true, [*pred, {"vendor": "B"}]), "line 2: .* is empty"),
        ((pred, true), "1 extra id"),
        ((wrapped, wrapped), "y_true="),
    ):
        with pytest.raises(fm.InputError, match=message):
            fm.evaluate(data=files(*sides), task="sets")


def endless():
    mapping = {}
    mapping["self"] = mapping
    return mapping


@pytest.mark.parametrize(
    ("true", "pred", "message"),
    [
        ({"a": []}, {"a": [], "b": []}, '1 extra id against y_true, such as "b"'),
        ({"a": []}, [[]], "Key both by document id"),
        (pd.DataFrame({"m": [1], "n": [2]}), [[]], "is a table"),
        ([None], [[]], "document 0: y_true is missing"),
        ([[], []], [[], "no idea"], "document 1: y_pred holds .*not a list or a mapping"),
        ([("name", "Ann")], [("name", "Bob")], "items or documents"),
        ([[(1, 2, 3, 4)]], [[]], "neither a pair nor a triple"),
        ([[(None, "x")]], [[]], "name of a field"),
        ([{"a": object()}], [[]], "cannot be compared"),
        ([[], [("n", 10**4300)]], [[], []], "document 1: y_true holds a number longer than the limit"),
        ([{"n": [Decimal("1e999999999")]}], [[]], "limit of 4,300 digits"),
        ([endless()], [[]], "limit of 100 levels"),
    ],
)
def test_bad_input(true, pred, message):
    with pytest.raises(fm.InputError, match=message):
        score(true, pred)


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=2),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "a", ""]), inner)
    ),
    max_leaves=8,
)


@given(st.lists(JSON, max_size=2), st.sampled_from(["sets", "spans", fm.Sets("loose")]))
def test_any_json_equals_itself_or_is_refused(documents, task):
    with suppress(fm.InputError):
        report = fm.evaluate(documents, json.loads(json.dumps(documents)), task=task)
        assert report["fp"].value == report["fn"].value == 0


def test_thousands_of_documents_keep_their_own_records_and_fields():
    """Documents are read some hundreds at a time, and later ones bring new fields."""
    true = [{f"f{n // 700}": n, "rows": [{"x": n, "parts": [{"y": n}]}, {"x": -1}]} for n in range(2100)]
    pred = [{**own, "rows": [{"x": -1}, {"x": n, "parts": [{"y": n + n % 2}]}]} for n, own in enumerate(true)]
    report = fm.evaluate(true, pred, task="sets", align=True)
    hits = {name: report[f"tp[{name}]"].value for name in report.classes}
    assert hits == {"f0": 700, "f1": 700, "f2": 700, "rows.x": 4200, "rows.parts.y": 1050}
    assert report["exact_match"].value == 1 / 2
    with pytest.raises(fm.InputError, match="document 1500: y_pred holds 7"):
        fm.evaluate(true, [*pred[:1500], 7, *pred[1501:]], task="sets")
