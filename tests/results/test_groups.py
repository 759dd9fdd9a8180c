"""Bins, periods, the gap between groups, and the order in which groups are shown."""

import datetime
from math import isnan

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import recall_score, roc_auc_score

import fmeasure as fm
from studies.groups import GAPS, gap_coverage


@pytest.fixture(scope="module")
def table():
    """Ten weeks of rows. The error rate doubles in the last week."""
    rng, size = np.random.default_rng(0), 10_000
    time = pd.Timestamp("2025-12-15") + pd.to_timedelta(rng.integers(0, 70 * 86_400, size), unit="s")
    truth = rng.random(size) < 0.3
    pred = truth ^ (rng.random(size) < np.where(time >= "2026-02-16", 0.2, 0.1))
    columns = {"time": time, "age": rng.normal(40, 10, size), "shop": rng.choice(list("abc"), size)}
    return pd.DataFrame({"y": truth * 1, "p": pred * 1, **columns})


def sizes(report):
    return {name: group.rows for name, group in report.groups.items()}


@pytest.mark.parametrize(
    ("every", "pattern"),
    [("hour", "%Y-%m-%dT%H"), ("day", "%Y-%m-%d"), ("week", "%G-W%V"), ("month", "%Y-%m"), ("year", "%Y")],
)
def test_periods_are_those_of_pandas(table, every, pattern):
    expected = table.time.dt.strftime(pattern).value_counts().sort_index()
    report = fm.evaluate(table.y, table.p, by=fm.Periods(table.time, every))
    assert list(sizes(report).items()) == list(expected.items())


def test_bins_are_those_of_pandas_and_in_order(table):
    report = fm.evaluate("y", "p", data=table, by=fm.Bins("age", 10))
    parts = [part for _, part in table.groupby(pd.qcut(table.age, 10), observed=True)]
    recalls = [group["recall"].value for group in report.groups.values()]
    assert recalls == pytest.approx([recall_score(part.y, part.p) for part in parts])


def test_bins_count_repeated_rows_and_keep_equal_numbers_together():
    report = fm.evaluate([1] * 4, [1] * 4, by=fm.Bins([1, 2, 3, None], 2), count=[1, 1, 10, 4])
    assert sizes(report) == {"1: under 3": 2, "2: 3 and over": 10, None: 4}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_and_batches_have_the_groups_of_a_frame(table, tmp_path, suffix):
    by, path = [fm.Periods("time", "quarter"), fm.Bins("age", [30, 50]), "shop"], tmp_path / f"rows.{suffix}"
    getattr(table, f"to_{suffix}")(path, index=False)
    keys = [table.time.dt.quarter == 1, np.digitize(table.age, [30, 50]), "shop"]
    accumulator = fm.Accumulator()
    for part in table[:100], table[100:]:
        accumulator.update("y", "p", data=part, by=by)
    for report in accumulator.report(), *(fm.evaluate("y", "p", data=data, by=by) for data in (table, path)):
        assert list(sizes(report).values()) == table.groupby(keys).size().tolist()


def test_a_time_with_a_zone_is_taken_in_utc():
    zoned = datetime.datetime(2026, 3, 1, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
    for time in zoned, zoned.isoformat():
        assert sizes(fm.evaluate([1], [1], by=fm.Periods([time], "month"))) == {"2026-02": 1}


@pytest.mark.parametrize("time", ["03/04/2026", "yesterday", 1772323200, 2003010112, 45.5])
def test_an_ambiguous_time_is_refused(time):
    with pytest.raises(fm.InputError, match="cannot be read as a time"):
        fm.evaluate([1], [1], by=fm.Periods([time], "day"))


def test_bins_refuse_text_and_batches():
    with pytest.raises(fm.InputError, match='"old", which is no number'):
        fm.evaluate([1, 1], [1, 1], by=fm.Bins(["3", "old"], 2))
    with pytest.raises(fm.InputError, match="Give the edges"):
        fm.Accumulator().update([1, 1], [1, 1], by=fm.Bins([1, 2], 2))
    with pytest.raises(fm.InputError, match="rising edges"):
        fm.Bins("age", [30, 18])


def test_periods_print_in_order_and_only_the_changed_one_is_marked(table):
    report = fm.evaluate("y", "p", data=table, by=fm.Periods("time", "week"))
    lines = [line for line in str(report).splitlines() if line.startswith("202")]
    assert [line[:8] for line in lines] == sorted(set(table.time.dt.strftime("%G-W%V")))
    assert [line[:15] for line in lines if "(" in line] == ["2026-W08 (down)"]
    assert report.plot("groups").get_xticklabels()[0].get_text() == "2025-W51"


def test_a_group_of_one_wrong_row_does_not_lead():
    truth, pred = [1] * 401, [0] + [1] * 120 + [0] * 80 + [1] * 200
    report = fm.evaluate(
        truth, pred, by=["tiny"] + ["weak"] * 200 + ["good"] * 200, measures=["recall", "fn"]
    )
    header, *rows = str(report).split("Weakest group first")[1].splitlines()[1:5]
    assert [row.split()[0] for row in rows] == ["weak", "tiny", "good"]
    assert header.split()[1:3] == ["fn", "recall"]


def test_the_gap_is_largest_less_smallest_wherever_it_is_read(table, tmp_path):
    recalls = [recall_score(part.y, part.p) for _, part in table.groupby("shop")]
    report = fm.evaluate("y", "p", data=table, by="shop", measures=["recall.gap"])
    assert report["recall.gap"].value == pytest.approx(max(recalls) - min(recalls))
    assert "recall.gap" in str(report)
    report.save(tmp_path / "report.json")
    assert fm.Report.load(tmp_path / "report.json")["recall.gap"] == report["recall.gap"]
    compared = fm.compare("y", {"old": "p", "new": "q"}, data=table.assign(q=table.p), by="shop")
    for result in report, compared:
        assert fm.check(result, f"recall.gap <= {np.ptp(recalls) + 0.001}").passed
        assert not fm.check(result, f"recall.gap <= {np.ptp(recalls) - 0.001}").passed


def test_the_gap_of_two_groups_has_newcombes_interval():
    """Newcombe (1998), table II, example (a): 56/70 against 48/80."""
    pred = [1] * 56 + [0] * 14 + [1] * 48 + [0] * 32
    gap = fm.evaluate([1] * 150, pred, by=["a"] * 70 + ["b"] * 80)["recall.gap"]
    assert (gap.low, gap.high) == pytest.approx((0.0524, 0.3339), abs=0.006)


def test_a_group_without_a_value_leaves_the_gap_undefined():
    report = fm.evaluate([1, 0, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], by=list("aabbcc"))
    assert isnan(report["recall.gap"].value)
    assert 'group "c"' in report["recall.gap"].reason
    assert not fm.check(report, "recall.gap <= 0.5").passed


def test_a_gap_is_refused_where_it_means_nothing(table):
    report = fm.evaluate("y", "p", data=table, by="shop")
    with pytest.raises(fm.InputError, match="there are none"):
        fm.evaluate("y", "p", data=table)["recall.gap"]
    with pytest.raises(fm.InputError, match="only the good side"):
        fm.check(report, "recall.gap >= 0.0001")
    with pytest.raises(fm.InputError, match="not for tuning"):
        fm.choose_threshold("y", "age", data=table, by="shop", require="recall.gap <= 0.1")


def test_the_gap_among_many_equal_groups_reaches_zero():
    assert gap_coverage(*GAPS["30 equal groups of 50"], trials=60) >= 0.93


ZONES = ["", "Z", "+00:00", "-08:00", "+05:30"]


def routes(frame, folder):
    """The same table as each library and format holds it."""
    frame.to_csv(folder / "rows.csv", index=False)
    frame.to_parquet(folder / "rows.parquet")
    arrow = pa.Table.from_pandas(frame)
    yield from (frame, frame.convert_dtypes(dtype_backend="pyarrow"), frame.astype(object), arrow)
    yield from (pl.from_arrow(arrow), pl.from_arrow(arrow).lazy(), duckdb.from_arrow(arrow))
    yield from (frame.to_dict("list"), folder / "rows.csv", folder / "rows.parquet")


@pytest.mark.parametrize("form", ["naive", "Asia/Kolkata", *ZONES])
def test_every_route_gives_the_same_hours(form, tmp_path):
    seconds = np.random.default_rng(0).integers(0, 5 * 3600 * 1000, 200)
    time = pd.Series(pd.Timestamp("2026-02-28 22:00") + pd.to_timedelta(seconds, unit="ms"))
    if form in ZONES:
        time = time.dt.strftime("%Y-%m-%dT%H:%M:%S.%f") + form
    elif form != "naive":
        time = time.dt.tz_localize(form)
    time[7] = None
    expected = dict(pd.to_datetime(time, utc=True).dt.strftime("%Y-%m-%dT%H").value_counts()) | {None: 1}
    for data in routes(pd.DataFrame({"y": 1, "p": 1, "s": seconds / 2e7, "time": time}), tmp_path):
        for output in {"y_pred": "p"}, {"y_score": "s"}:
            assert sizes(fm.evaluate("y", **output, data=data, by=fm.Periods("time", "hour"))) == expected


@pytest.mark.parametrize("bins", [4, [0.25, 0.5, 0.75]])
def test_every_route_gives_the_same_bins_of_a_column_that_is_also_scored(bins, tmp_path):
    score = np.arange(400) / 400
    frame = pd.DataFrame(
        {"y": np.arange(400) % 3 == 0, "p": True, "s": score, "x": np.where(score < 0.1, np.nan, score)}
    )
    expected = [roc_auc_score(part.y, part.s) for _, part in frame.groupby(np.arange(400) // 100)]
    for data in routes(frame, tmp_path):
        groups = fm.evaluate("y", y_score="s", data=data, by=fm.Bins("s", bins)).groups
        assert [group["roc_auc"].value for group in groups.values()] == pytest.approx(expected)
        counts = list(sizes(fm.evaluate("y", "p", data=data, by=fm.Bins("x", bins))).values())
        assert counts == ([90, 90, 90, 90, 40] if bins == 4 else [60, 100, 100, 100, 40])


@pytest.mark.parametrize("bins", [2, [0.7]])
def test_a_float32_that_prints_as_an_edge_is_in_the_bin_that_starts_there(bins, tmp_path):
    frame = pd.DataFrame({"y": 1, "p": 1, "x": np.array([0.1, 0.6, 0.7, 0.9, np.nan] * 3, np.float32)})
    for data in routes(frame, tmp_path):
        if isinstance(data, dict) or (isinstance(data, pd.DataFrame) and data.x.dtype == object):
            continue  # These hold Python's floats.
        report = fm.evaluate("y", "p", data=data, by=fm.Bins("x", bins))
        assert sizes(report) == {"1: under 0.7": 6, "2: 0.7 and over": 6, None: 3}
