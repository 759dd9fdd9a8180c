"""Drawing rows: the design, the routes, and what is refused."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import fmeasure as fm
from fmeasure.verbs import drawing
from studies.audits import Binary, Classes

TRUTH, OUTPUTS, _ = Binary(0.03).rows(np.random.default_rng(0), 6000)
SCORE = OUTPUTS["y_score"]
TABLE = pd.DataFrame({"id": np.arange(6000), "score": SCORE, "language": np.resize(["de", "en", "en"], 6000)})


def test_weights_are_the_inverse_of_each_rows_chance():
    score, seeds = SCORE[:400], 150
    total = np.zeros(400)
    for seed in range(seeds):
        chosen = fm.sample(y_score=score, threshold=0.1, n=100, seed=seed)
        assert len(set(chosen.rows)) == 100
        total[chosen.rows] += chosen.weight
    assert total.sum() == pytest.approx(400 * seeds)
    assert total.min() > 0
    assert [part.mean() / seeds for part in np.split(total[score.argsort()], 8)] == pytest.approx(
        [1] * 8, abs=0.1
    )


def test_strata_keep_decisions_and_the_users_strata_apart():
    chosen = fm.sample(data=TABLE, threshold=0.3, strata="language", n=200)
    parts = pd.DataFrame({"flag": SCORE >= 0.3, "language": TABLE.language})
    drawn = parts.iloc[chosen.rows].assign(weight=chosen.weight, stratum=chosen.stratum)
    assert (drawn.groupby("stratum").nunique() == 1).all(axis=None)
    totals = drawn.groupby(["flag", "language"]).weight.sum()
    assert totals.to_dict() == pytest.approx(parts.value_counts().to_dict())


def test_the_measure_moves_the_labels():
    flagged = {
        measure: (SCORE[fm.sample(y_score=SCORE, threshold=0.1, n=200, measure=measure).rows] >= 0.1).mean()
        for measure in ("precision", "recall")
    }
    assert flagged["recall"] < 0.4 < 0.7 < flagged["precision"] < 0.85


def test_two_models_are_sampled_where_they_differ():
    old, new = SCORE >= 0.3, SCORE >= 0.15
    chosen = fm.sample({"old": old, "new": new}, n=200)
    assert (old != new)[chosen.rows].mean() > 10 * (old != new).mean()


def test_all_rows_give_the_values_of_all_rows():
    truth, outputs, _ = Classes(4).rows(np.random.default_rng(1), 1000)
    scores = outputs["y_score"]
    chosen = fm.sample(y_score=scores, n=200)
    assert (sorted(chosen.rows), set(chosen.weight)) == (list(range(200)), {1})
    report = fm.evaluate(
        truth[chosen.rows], y_score=scores[chosen.rows], sample_weight=chosen.weight, strata=chosen.stratum
    )
    assert report["macro_f1"].value == pytest.approx(fm.evaluate(truth, y_score=scores)["macro_f1"].value)


def test_a_class_that_is_predicted_once_leaves_the_intervals():
    predicted = np.array([0] * 300 + [1] * 50 + [2])
    chosen = fm.sample(predicted, n=40)
    drawn = predicted[chosen.rows]
    assert fm.evaluate(drawn, drawn, sample_weight=chosen.weight, strata=chosen.stratum)["macro_f1"].low < 1


def test_every_route_draws_the_same_rows(tmp_path, monkeypatch):
    expected = fm.sample(y_score=SCORE, threshold=0.3, strata=TABLE.language, n=120, seed=5)
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    TABLE.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(drawing, "PIECE_ROWS", 1700)
    for data in (
        TABLE,
        tmp_path / "t.csv",
        tmp_path / "t.parquet",
        pl.from_pandas(TABLE).lazy(),
        duckdb.from_df(TABLE),
    ):
        chosen = fm.sample(data=data, threshold=0.3, strata="language", n=120, seed=5)
        assert chosen.rows.tolist() == expected.rows.tolist() == list(map(int, chosen.table()["id"]))
        assert chosen.stratum.tolist() == expected.stratum.tolist()
    assert set(fm.sample(y_score=SCORE, n=120, seed=6).rows) != set(expected.rows)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"n": 6001}, "more than the 6,000 rows"),
        ({"n": 0.5}, "how many rows"),
        ({"n": 20, "strata": np.arange(6000) % 50}, "needs two rows"),
        ({"measure": "roc_auc"}, "measure of the classes' counts"),
        ({"sample_weight": SCORE}, "no meaning for drawing"),
        ({"y_score": 100 * SCORE}, "Pass threshold"),
        ({"y_score": np.column_stack([SCORE, SCORE])}, "do not add up to 1"),
        ({"task": "entities"}, "labels and multilabel"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(fm.InputError, match=message):
        fm.sample(**{"y_score": SCORE, "n": 100} | keywords)
