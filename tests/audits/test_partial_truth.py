"""`missing="estimate"`."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import fmeasure as fm
from studies.audits import Binary, judged

RNG = np.random.default_rng(0)
TRUTH = 1 * (RNG.random(3000) < 0.3)
PREDICTED, JUDGE = (np.where(RNG.random(3000) < right, TRUTH, 1 - TRUTH) for right in (0.85, 0.9))
TABLE = pd.DataFrame(
    {"label": np.where(np.arange(3000) < 300, TRUTH, np.nan), "pred": PREDICTED, "judge": JUDGE}
)


def test_each_cell_counts_at_the_share_of_its_labels():
    share = TABLE.groupby(["pred", "judge"]).label.transform("mean")
    tp = share[TABLE.pred == 1].sum()
    report = fm.evaluate(data=TABLE, missing="estimate", strata="judge")
    assert (report["tp"].value, report["recall"].value) == pytest.approx((tp, tp / share.sum()))


def test_every_route_gives_the_same_interval(tmp_path):
    table = TABLE.assign(
        score=np.clip(0.3 + 0.4 * PREDICTED + RNG.normal(0, 0.05, 3000), 0, 1), half=np.arange(3000) % 2
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    for outputs in ({"y_pred": "pred"}, {"y_score": "score"}, {"y_pred": "pred", "y_score": "score"}):
        columns = {**outputs, "strata": "judge", "by": "half"}
        batches = fm.Accumulator(missing="estimate")
        for start in range(2500, -1, -500):
            batches.update("label", data=table[start : start + 500], **columns)
        batches.save(tmp_path / "saved.npz")
        reports = [
            fm.evaluate(data=data, missing="estimate", **columns)
            for data in (table, tmp_path / "t.csv", duckdb.from_df(table))
        ]
        alone = fm.evaluate(data=table[1::2], missing="estimate", strata="judge", **outputs)
        for report in (*reports, fm.Accumulator.load(tmp_path / "saved.npz").report()):
            assert report["f1"].to_dict() == pytest.approx(reports[0]["f1"].to_dict())
            assert report.groups[1]["f1"].value == pytest.approx(alone["f1"].value)


def test_with_all_labels_or_all_but_one_the_interval_is_the_usual_one():
    usual = fm.evaluate(TRUTH, PREDICTED)["f1"].to_dict()
    for truth in (TRUTH, [None, *TRUTH[1:]]):
        found = fm.evaluate(truth, PREDICTED, missing="estimate", strata=JUDGE)["f1"]
        assert found.to_dict() == pytest.approx(usual, abs=5e-4)


def test_labels_that_follow_the_score_are_made_up_for():
    truth, outputs, _ = Binary(0.1).rows(rng := np.random.default_rng(1), 40_000)
    score = outputs["y_score"]
    human = np.where(rng.random(40_000) < np.where(score > 0.1, 0.3, 0.02), truth, np.nan)
    found, dropped = (
        fm.evaluate(human, y_score=score, missing=how)["recall"] for how in ("estimate", "drop")
    )
    assert found.low < fm.evaluate(truth, y_score=score)["recall"].value < found.high < dropped.low
    with pytest.raises(fm.InputError, match="in one band of the score"):
        fm.evaluate(np.where(score > 0.1, truth, np.nan), y_score=score, missing="estimate")


def test_a_small_cell_without_labels_widens_the_interval_by_all_its_rows():
    truth, predicted = [1] * 50 + [0] * 200 + [None] * 2250, [1] * 50 + [0] * 200 + [1] * 450 + [0] * 1800
    judge = ["a"] * 2440 + ["b"] * 60
    apart, together = (fm.evaluate(truth, predicted, missing="estimate", strata=own) for own in (judge, None))
    assert apart["fn"].high - together["fn"].high > 50
    assert "60 rows have no label" in apart.notes[0]


def test_ignored_rows_count_as_labelled():
    truth, predicted = [1, 1, 0, 0, 9, 9, 9, 9, *[None] * 8, 1, 1], [0] * 16 + [1, 1]
    assert fm.evaluate(truth, predicted, missing="estimate", ignore=9)["fn"].value == 4


def test_the_refusal_of_a_partly_labelled_table_leads_to_the_right_value():
    truth, predicted = [1, 1, 1, 0] + [1, 0, 0, 0] + [None] * 36, [1] * 4 + [0] * 40
    with pytest.raises(fm.InputError, match='\nPass missing="estimate"'):
        fm.evaluate(truth, predicted)
    assert fm.evaluate(truth, predicted, missing="estimate")["recall"].value == pytest.approx(3 / 13)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (
            {"data": TABLE.assign(label=TABLE.label.where(TABLE.pred == 1))},
            "predicted as 0, none has a truth",
        ),
        (
            {"data": TABLE.assign(label=TABLE.label.where(TABLE.judge == TABLE.pred)), "strata": "judge"},
            "none has",
        ),
        ({"data": TABLE.assign(pred=TABLE.pred.mask(TABLE.index == 999))}, "row 999"),
        ({"sample_weight": "judge"}, "does not go with sample_weight"),
        ({"cluster": "judge"}, "does not go with cluster"),
        ({"prevalence": 0.1}, "does not go with prevalence"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(**{"data": TABLE, "missing": "estimate"} | keywords)


def test_a_good_judge_narrows_an_interval_that_covers():
    coverage, ratio = judged(0.95, runs=200)
    assert min(coverage) >= 0.92
    assert ratio <= 0.7


def test_estimated_counts_print_as_whole_rows():
    human, predicted = [1] * 20 + [0] * 10 + [None] * 470, [1] * 17 + [0] * 13 + [1] * 100 + [0] * 370
    text = str(fm.evaluate(human, predicted, missing="estimate"))
    assert "tp 117, fp 0, fn 88, tn 295" in text  # Of the 383 unflagged rows, 3 in 13 are misses.
    assert [line.split()[-1] for line in text.splitlines() if line.startswith("macro ")] == ["500"]
