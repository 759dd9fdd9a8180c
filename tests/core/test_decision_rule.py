"""A rule decides alike on every route, in the scores' own precision."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import fmeasure as fm
from fmeasure.core import rounding
from fmeasure.core.decision_rule import LabelThresholds, ModelScores, Threshold, rule_from
from fmeasure.core.settings import Settings

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(0, 2, 400)
SCORES = (np.round(RANDOM.random(400) * 0.6 + 0.4 * TRUTH, 1)).astype(np.float32)
RECALL = (SCORES >= 0.7)[TRUTH == 1].mean()


def table():
    return pl.DataFrame({"label": TRUTH, "score": SCORES})


def written(folder, name):
    getattr(table(), f"write_{name}")(folder / f"scores.{name}")
    return folder / f"scores.{name}"


@pytest.mark.parametrize(
    "route",
    [
        lambda folder: table(),
        lambda folder: table().lazy(),
        lambda folder: table().to_arrow(),
        lambda folder: pd.DataFrame({"label": TRUTH, "score": SCORES}),
        lambda folder: duckdb.from_arrow(table().to_arrow()),
        lambda folder: written(folder, "csv"),
        lambda folder: written(folder, "parquet"),
    ],
    ids=["polars", "lazy", "arrow", "pandas", "duckdb", "csv", "parquet"],
)
def test_float32_scores_reach_the_threshold_that_they_print_as(route, tmp_path):
    assert (SCORES.astype(np.float64) >= 0.7)[TRUTH == 1].mean() < RECALL
    assert fm.evaluate(data=route(tmp_path), threshold=0.7)["recall"].value == pytest.approx(RECALL)
    missed = fm.errors(data=route(tmp_path), threshold=0.7, true=1)
    assert len(missed) == (SCORES < 0.7)[TRUTH == 1].sum()


def tensor(values):
    import torch

    return torch.tensor(values)


@pytest.mark.parametrize("keep_scores", [True, False])
@pytest.mark.parametrize("container", [np.asarray, pytest.param(tensor, marks=pytest.mark.integration)])
def test_batches_keep_the_precision_of_their_scores(container, keep_scores, tmp_path):
    binary = fm.Accumulator(threshold=0.7, keep_scores=keep_scores)
    multilabel = fm.Accumulator(task="multilabel", threshold=0.7, keep_scores=keep_scores)
    for rows in np.array_split(np.arange(400), 5):
        binary.update(container(TRUTH[rows]), y_score=container(SCORES[rows]))
        multilabel.update(
            container(TRUTH[rows].reshape(-1, 2)), y_score=container(SCORES[rows].reshape(-1, 2))
        )
    binary.save(tmp_path / "saved")
    assert fm.Accumulator.load(tmp_path / "saved").report()["recall"].value == pytest.approx(RECALL)
    assert multilabel.report()["micro_recall"].value == pytest.approx(RECALL)


@pytest.mark.parametrize("logits", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("threshold", [0.7, 0.1, 2.3, 1e-60, -1e300])
def test_rounding_changes_no_decision(threshold, dtype, logits):
    rule = Threshold(threshold)
    edge = dtype(rule.least_flagged(logits=logits, dtype=dtype))
    with np.errstate(over="ignore"):
        scores = np.array([np.nextafter(edge, -np.inf), edge, np.nextafter(edge, np.inf)], dtype)
    cuts = rounding.decisive_cuts(Settings(threshold=rule, logits=logits), dtype)
    for values in (scores, rounding.rounded_down(scores, 8, cuts)):
        assert rule.apply(ModelScores(values[:, None], logits=logits))[:, 0].tolist() == [False, True, True]


def test_a_rule_survives_its_plain_form_and_labels_may_stand_in_any_order():
    rules = [Threshold(0.3), LabelThresholds((0.1, 0.9)), LabelThresholds((0.1, 0.9), ("a", "b"))]
    assert [rule_from(rule.plain) for rule in rules] == rules
    assert rule_from({"b": 0.9, "a": 0.1}) == rules[2]
    assert rules[2].apply(ModelScores(np.array([[0.5, 0.5]]), ("b", "a"))).tolist() == [[False, True]]


@pytest.mark.parametrize("route", ["lazy", "parquet"])
def test_scores_that_an_engine_rounds_keep_their_precision(route, tmp_path, monkeypatch):
    monkeypatch.setattr("fmeasure.tables.group_by.MAX_EXACT_ROWS", 10)
    monkeypatch.setattr(rounding, "MAX_DISTINCT_SCORES", 8)
    report = fm.evaluate(data=table().lazy() if route == "lazy" else written(tmp_path, route), threshold=0.7)
    assert route == "parquet" or "rounded" in report.signature
    assert report["recall"].value == pytest.approx(RECALL)
