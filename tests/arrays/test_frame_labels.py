"""What the index and the column names of a frame do and do not say about its rows and classes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import f1_score

import fmeasure as fm

DAYS = pd.date_range("2024-01-01", periods=4)
NUMBERS = pd.Index([3, 10, 7, 5])
SAME_KEYS = {
    "time units": (DAYS.as_unit("us"), DAYS.as_unit("ns")),
    "time zones": (DAYS.tz_localize("UTC"), DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")),
    "dates": (DAYS, pd.Index(DAYS.date)),
    "times as text": (DAYS, DAYS.astype(str)),
    "Arrow times": (DAYS, DAYS.astype("timestamp[ms][pyarrow]")),
    "durations": ((DAYS - DAYS[0]).as_unit("s"), (DAYS - DAYS[0]).as_unit("ns")),
    "floats": (NUMBERS, NUMBERS.astype(float)),
    "narrow integers": (NUMBERS, NUMBERS.astype("uint8")),
    "nullable integers": (NUMBERS, NUMBERS.astype("Int64")),
    "Arrow integers": (NUMBERS.astype("int64[pyarrow]"), NUMBERS.astype("int64[pyarrow]")),
    "objects": (NUMBERS, NUMBERS.astype(object)),
    "numbers as text": (NUMBERS, NUMBERS.astype(str)),
    "categories": (NUMBERS, NUMBERS.astype("category")),
    "Arrow text": (pd.Index(list("abcd"), dtype=object), pd.Index(list("abcd"), dtype="string[pyarrow]")),
    "levels": (
        pd.MultiIndex.from_arrays([[1, 1, 2, 2], DAYS.as_unit("s")], names=["shop", "day"]),
        pd.MultiIndex.from_arrays([DAYS, [1.0, 1.0, 2.0, 2.0]], names=["day", "shop"]),
    ),
}
ROWS = {
    "labels": [0, 1, 1, 0],
    "multilabel": [["a"], ["b", "c"], [], ["a", "c"]],
    "entities": [["B-X"], ["O"], ["B-Y"], ["B-Z"]],
    "spans": [[(0, n, "X")] for n in (1, 2, 3, 4)],
    "sets": [{"k": n} for n in range(4)],
}


@pytest.mark.parametrize("task", ROWS)
@pytest.mark.parametrize("keys", SAME_KEYS)
def test_shuffled_series_are_refused_whatever_the_types_of_their_keys(keys, task):
    true, pred = (pd.Series(ROWS[task], index=index) for index in SAME_KEYS[keys])
    assert fm.evaluate(true, pred, task=task)["micro_f1"].value == 1
    with pytest.raises(fm.InputError, match="same keys in another order"):
        fm.evaluate(true, pred.iloc[[1, 0, 3, 2]], task=task)


@pytest.mark.parametrize("keys", SAME_KEYS)
def test_a_fresh_index_is_paired_by_position(keys):
    for index in SAME_KEYS[keys]:
        assert fm.f1_score(pd.Series([0, 1, 1, 0], index=index), pd.Series([0, 1, 0, 0])) == pytest.approx(
            2 / 3
        )


UNNAMED = [pd.DataFrame, pl.DataFrame, lambda matrix: pl.Series(matrix).arr.to_struct()]


@pytest.mark.parametrize("frame", UNNAMED)
def test_automatic_names_do_not_override_labels(frame):
    true, order = np.array([2, 0, 1, 1, 2]), [2, 0, 1]
    scores = 0.1 + 0.7 * (true[:, None] == order)
    assert fm.evaluate(true, y_score=frame(scores), labels=order)["accuracy"].value == 1


def test_automatic_names_in_a_table_or_a_batch_do_not_override_labels(tmp_path):
    true, order = np.array([2, 0, 1, 1, 2]), [2, 0, 1]
    scores = pl.DataFrame(0.1 + 0.7 * (true[:, None] == order))
    table = scores.with_columns(label=true)
    table.write_parquet(tmp_path / "t.parquet")
    for data in (table, table.lazy(), tmp_path / "t.parquet"):
        assert fm.evaluate("label", y_score="column_*", data=data, labels=order)["accuracy"].value == 1
    for frame in (scores, pd.DataFrame(scores.to_numpy())):
        total = fm.Accumulator(labels=order)
        total.update(true, y_score=frame)
        assert total.report()["accuracy"].value == 1


def test_names_that_a_user_gave_win_over_labels():
    true = np.array([2, 0, 1, 1, 2])
    scores = pd.DataFrame(0.1 + 0.7 * np.eye(3)[true], columns=pd.Index([0, 1, 2]))
    assert fm.evaluate(true, y_score=scores, labels=[2, 0, 1])["accuracy"].value == 1


@pytest.mark.parametrize("frame", UNNAMED[:2])
def test_indicator_frames_without_names_are_read_as_arrays(frame):
    true, pred = np.random.default_rng(0).integers(0, 2, (2, 30, 3))
    each = f1_score(true, pred, average=None)
    for given in ({"y_pred": frame(pred)}, {"y_score": frame(0.1 + 0.8 * pred), "threshold": 0.5}):
        report = fm.evaluate(frame(true), labels=["c", "a", "b"], task="multilabel", **given)
        assert [report[f"f1[{name}]"].value for name in "cab"] == pytest.approx(each)
    assert fm.f1_score(frame(true), frame(pred), labels=[2, 0], average=None) == pytest.approx(each[[2, 0]])


@pytest.mark.parametrize("frame", UNNAMED[:2])
def test_automatic_names_in_another_order_are_matched_by_name(frame):
    true = frame(np.random.default_rng(0).integers(0, 2, (30, 3)))
    moved = true[[true.columns[place] for place in (2, 0, 1)]]
    for truth, output in ((true, moved), (moved, true)):
        assert fm.evaluate(truth, output)["micro_f1"].value == 1
        assert fm.evaluate(truth, y_score=output, threshold=0.5)["micro_f1"].value == 1
