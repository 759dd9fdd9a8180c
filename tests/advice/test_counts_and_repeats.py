"""Tables of counts are known by their shape, and repeated ids are found in tables of any size."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import fmeasure as fm
from fmeasure.arrays.column import Column
from fmeasure.inputs.ids import Fingerprints

ROUTES = ["dict", "pandas", "polars", "arrow", "lazyframe", "relation", "csv", "parquet"]


@pytest.fixture(params=ROUTES)
def table(request, tmp_path):
    def of(frame):
        if request.param in ("csv", "parquet"):
            getattr(frame, f"to_{request.param}")(path := tmp_path / f"rows.{request.param}", index=False)
            return path
        arrow = pa.Table.from_pandas(frame, preserve_index=False)
        tables = {"dict": arrow.to_pydict(), "pandas": frame, "arrow": arrow, "polars": pl.from_arrow(arrow)}
        return (tables | {"lazyframe": tables["polars"].lazy(), "relation": duckdb.from_arrow(arrow)})[
            request.param
        ]

    return of


def examples(rows, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    label = rng.integers(0, classes, rows)
    pred = np.where(rng.random(rows) < 0.7, label, rng.integers(0, classes, rows))
    columns = {"region": rng.choice(["north", "south"], rows), "day": rng.integers(1, 300, rows)}
    return pd.DataFrame({"label": label, "pred": pred, **columns, "age": rng.integers(18, 80, rows)})


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("keys", ["label pred", "region label pred", "label pred day region"])
def test_counts_under_any_name_are_refused_until_they_are_named(table, keys, classes):
    rows = examples(20_000, classes)
    counts = rows.groupby(keys.split()).agg(tickets=("age", "size"), mean_age=("age", "mean")).reset_index()
    with pytest.raises(fm.InputError, match=r'(?s)table of counts.*count="tickets".*ids="none"'):
        fm.evaluate(data=table(counts))
    expected = f1_score(rows.label, rows.pred, average="macro")
    assert fm.evaluate(data=table(counts), count="tickets")["macro_f1"].value == pytest.approx(expected)
    assert fm.evaluate(data=table(counts), ids="none").rows == len(counts)


def test_counts_of_scores_are_refused_until_they_are_named(table):
    rows = examples(2000).assign(score=lambda rows: (rows.age // 10 + rows.pred) / 10)
    counts = rows.groupby(["score", "label"]).size().reset_index(name="visitors")
    with pytest.raises(fm.InputError, match='count="visitors"'):
        fm.evaluate(data=table(counts))
    found = fm.evaluate(data=table(counts), count="visitors")["roc_auc"].value
    assert found == pytest.approx(roc_auc_score(rows.label, rows.score))


def test_three_rows_are_counts_only_if_the_errors_are_few():
    pairs = {"label": [1, 1, 0], "pred": [1, 0, 0]}
    assert fm.evaluate(data=pairs | {"age": [31, 45, 27]}).rows == 3
    with pytest.raises(fm.InputError, match='count="total"'):
        fm.evaluate(data=pairs | {"total": [40, 3, 57]})


@pytest.mark.parametrize("classes", [2, 3, 50])
@pytest.mark.parametrize("rows", [10, 20, 100, 3000])
def test_ordinary_tables_are_hardly_ever_refused(rows, classes):
    refused = 0
    for seed in range(30):
        try:
            fm.evaluate(data=examples(rows, classes, seed), labels=range(classes))
        except fm.InputError as error:
            refused += "table of counts" in str(error)
    assert refused <= (rows == 10)


def test_a_later_batch_may_have_the_shape_of_counts():
    total = fm.Accumulator()
    total.update(data=examples(100)[["label", "pred", "age"]])
    total.update(data={"label": [1, 1, 0, 0], "pred": [1, 0, 1, 0], "age": [30, 41, 25, 60]})
    assert total.report().rows == 104


@pytest.mark.parametrize(
    ("spell", "first", "copy"),
    [
        (int, -7, -7),
        (float, -7.0, -7.0),
        (str, "-7", " -7.0"),
        ("ticket {}".format, "\u00c5", "A\u030a\u00a0"),
    ],
)
def test_one_repeat_among_many_ids_is_found(table, spell, first, copy):
    ids = [first, None, None, *map(spell, np.random.default_rng(0).permutation(25_000))]
    assert fm.evaluate(data=table(pd.DataFrame({"id": ids, "label": 1, "pred": 1}))).rows == len(ids)
    with pytest.raises(fm.InputError, match='column "id" repeats'):
        fm.evaluate(data=table(pd.DataFrame({"id": [*ids, copy], "label": 1, "pred": 1})))


@pytest.mark.parametrize("spell", [int, "ticket {}".format])
def test_one_repeat_among_many_batches_is_found(table, spell, tmp_path):
    def batch(numbers, spell=spell):
        return pd.DataFrame({"id": list(map(spell, numbers)), "label": 1, "pred": 1})

    total, late = fm.Accumulator(), fm.Accumulator()
    total.update(data=table(batch(range(45_000))))
    for start in range(45_000, 46_000, 100):
        total.update(data=batch(range(start, start + 100)))
    total.save(tmp_path / "total.npz")
    again = batch([50_000, 44_321], lambda number: str(spell(number)))
    late.update(data=again)
    for twin in total, fm.Accumulator.load(tmp_path / "total.npz"):
        with pytest.raises(fm.InputError, match=f'repeats the id "{spell(44_321)}"'):
            twin.update(data=again)
        with pytest.raises(fm.InputError, match="earlier batch"):
            late + twin
        assert twin.report().rows == 46_000


def test_fingerprints_stay_as_saved_accumulators_hold_them():
    def mixed(word):
        for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
            word = (word ^ (word >> 31)) * factor % 2**64
        return word

    def fingerprint(text):
        data, word = text.encode(), 0
        for start in range(0, len(data), 8):
            word = mixed((word + int.from_bytes(data[start : start + 8], "little")) % 2**64)
        return word

    texts, numbers = ["007", "-0", "-", "12a", "a ticket of the café"], [0, -5, 2**63 + 1]
    found = Fingerprints.of(Column([*texts, *map(str, numbers)], "id")).numbers.view(np.uint64)
    assert found.tolist() == [*map(fingerprint, texts), *(number % 2**64 for number in numbers)]
