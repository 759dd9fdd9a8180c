"""Labels and keys that are nearly alike, and cells that wrap their value, on every route."""

from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

import fmeasure as fm

KINDS = ["dict", "records", "pandas", "polars", "arrow", "csv", "parquet", "jsonl", "lazyframe", "relation"]
every_kind = pytest.mark.parametrize("table", KINDS, indirect=True)
SPACED = {
    "label": [" >50K", " >50K", "low", "low ", ">50K"],
    "pred": [">50K", "low", "low\t", "low", " >50K"],
}


@every_kind
@pytest.mark.parametrize("case", [None, "keep", "fold"])
def test_spaces_around_a_label_make_no_class(table, case):
    for name in (" >50K", ">50K"):
        assert fm.evaluate(data=table(SPACED), pos_label=name, case=case)["f1"].value == 0.8


@every_kind
def test_settings_find_a_label_whatever_its_spaces(table):
    data = table(SPACED)
    assert fm.evaluate(data=data, labels=["low", ">50K"])["accuracy"].value == 0.8
    assert fm.evaluate(data=data, rename={">50K": "low"})["accuracy"].value == 1
    assert fm.evaluate(data=data, ignore="low")["accuracy"].value == pytest.approx(2 / 3)


def test_spaces_in_batches():
    accumulator = fm.Accumulator(pos_label=">50K")
    for true, pred in zip(*SPACED.values(), strict=True):
        accumulator.update([true], [pred])
    assert accumulator.report()["f1"].value == 0.8


@every_kind
@pytest.mark.parametrize("blank", ["", " "])
def test_an_empty_label_is_missing(table, blank):
    data = table({"label": ["a", "b", "b"], "pred": ["a", "b", blank]})
    with pytest.raises(fm.InputError, match="empty or missing"):
        fm.evaluate(data=data)
    assert fm.evaluate(data=data, missing="miss")["macro_f1"].value == pytest.approx(5 / 6)


@pytest.mark.parametrize("table", [kind for kind in KINDS if kind != "csv"], indirect=True)
@pytest.mark.parametrize("case", [None, "keep"])
def test_spaces_around_several_labels(table, case):
    data = table({"label": [["a", " b"], ["b"]], "pred": [["a ", "b"], ["a"]]})
    assert fm.evaluate(data=data, task="multilabel", case=case)["micro_f1"].value == pytest.approx(2 / 3)


@every_kind
@pytest.mark.parametrize(
    "form", ["[%s]", "[[%s]]", "tensor(%s)", "tensor([%s], device='cuda:0')", "np.float64(%s)"]
)
def test_a_wrapped_value(table, form):
    scores = [form % score for score in (0.9, 0.2, 0.4)]
    data = table({"label": [1, 0, 1], "pred": [form % label for label in (1, 0, 0)], "p": scores})
    assert fm.evaluate(data=data)["f1"].value == pytest.approx(2 / 3)
    if form != "[[%s]]":
        assert fm.evaluate(y_score="p", data=data)["roc_auc"].value == 1


@every_kind
def test_a_word_in_brackets_is_a_label(table):
    data = table({"label": ["[A]", "A"], "pred": ["A", "A"]})
    assert fm.evaluate(data=data)["accuracy"].value == 0.5


@pytest.mark.parametrize("table", [kind for kind in KINDS if kind != "csv"], indirect=True)
def test_a_flag_under_each_label(table):
    true, pred = [{"a": 1, "b": 0}, {"a": 0, "b": 1}], [{"b": 1, "a": 1}, {"b": 1, "a": 0}]
    report = fm.evaluate(data=table({"label": true, "pred": pred}), task="multilabel")
    assert (report["f1[a]"].value, report["f1[b]"].value) == pytest.approx((1, 2 / 3))
    scores = table({"label": true, "pred": [{"a": 0.9, "b": 0.6}, {"a": 0.1, "b": 0.8}]})
    with pytest.raises(fm.InputError, match="y_score"):
        fm.evaluate(data=scores, task="multilabel")
    report = fm.evaluate(y_score="pred", data=scores, task="multilabel", threshold=0.5)
    assert report["micro_f1"].value == 0.8


@every_kind
def test_a_table_of_counts(table):
    data = table({"true": [0, 0, 1, 1], "pred": [0, 1, 0, 1], "n": [60, 25, 5, 10]})
    with pytest.raises(fm.InputError, match='count="n"'):
        fm.evaluate(data=data)
    assert fm.evaluate(data=data, count="n")["f1"].value == 0.4


def test_mappings_from_ids_to_labels():
    truth = {"k1": "yes", "k2": "no", "k3": "yes"}
    assert fm.evaluate(truth, {"k3": "no", "k1": "yes", "k2": "no"})["accuracy"].value == pytest.approx(2 / 3)
    scores = {"k3": 0.8, "k2": 0.1, "k1": 0.7}
    assert fm.evaluate(truth, y_score=scores, pos_label="yes")["roc_auc"].value == 1
    with pytest.raises(fm.InputError, match="1 missing id"):
        fm.evaluate(truth, {"k1": "yes", "k2": "no"})
    with pytest.raises(fm.InputError, match="is a mapping, and the other is not"):
        fm.evaluate(truth, ["yes", "no", "yes"])


KEYS = {
    "large decimal": pa.array(
        [Decimal(f"12345678901234567890.00000{n}") for n in range(4)], pa.decimal128(38, 6)
    ),
    "fine decimal": pa.array([Decimal(f"1.0000000000000000000{n}") for n in range(4)], pa.decimal128(30, 20)),
    "time of day": pa.array(range(1000, 1004), pa.time64("ns")),
    "duration": pa.array(range(1000, 1004), pa.duration("ns")),
}


@pytest.mark.parametrize("key", KEYS)
def test_keys_that_differ_in_their_last_digit(key, tmp_path):
    arrow = pa.table({"label": [1, 0, 1, 0], "pred": [1, 0, 0, 0], "key": KEYS[key]})
    pyarrow.parquet.write_table(arrow, path := tmp_path / "p.parquet")
    frames = [
        arrow,
        pl.from_arrow(arrow),
        pl.from_arrow(arrow).lazy(),
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
    ]
    # DuckDB itself cuts Arrow's durations to microseconds.
    for data in (path, *frames, *[duckdb.connect().from_arrow(arrow)] * (key != "duration")):
        assert len(fm.evaluate(data=data, by="key", ids="key").groups) == 4


def test_a_long_decimal_is_no_label():
    with pytest.raises(fm.InputError, match="y_score"):
        fm.evaluate([0, 1], [Decimal("0.12345678901234567891"), Decimal("0.92345678901234567891")])


def test_a_full_width_digit_is_no_class_of_its_own(write, report, refusal):
    path = write("a.csv", "label,prediction\n\uff10,0\n0,0\n1,1\n1,0\n")
    assert "line 2" in refusal("report", path)
    assert report(path, "--label-type", "number")["accuracy"] == 0.75
