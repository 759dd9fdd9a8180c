"""Spark ML's vectors as it stores them, dense and sparse, are read without Spark."""

import pytest

import fmeasure as fm

VECTORS = [
    {"type": 1, "size": None, "indices": None, "values": [0.25, 0.5, 0.25]},
    {"type": 0, "size": 3, "indices": [2], "values": [1.0]},
    {"type": 0, "size": 3, "indices": [0, 2], "values": [0.75, 0.25]},
]


@pytest.mark.parametrize("table", ["dict", "pandas", "polars", "arrow", "parquet", "jsonl"], indirect=True)
@pytest.mark.parametrize("order", [1, -1])
def test_a_vector_is_a_score_for_each_class(table, order):
    report = fm.evaluate(data=table({"label": [1, 2, 2][::order], "probability": VECTORS[::order]}))
    assert report["accuracy"].value == pytest.approx(2 / 3)
    assert report["brier"].value == pytest.approx((0.375 + 0 + 1.125) / 3)
