"""A threshold decides scores as `>=` does in their own type, on every route."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

import fmeasure as fm

rng = np.random.default_rng(0)
TRUTH, ROUNDED = rng.integers(2, size=200), rng.integers(11, size=200) / 10
CUTS = [0.1, 0.2, 0.3, 0.7, 0.9]


def alerts_in_batches(truth, parts, **options):
    total = fm.Accumulator(**options)
    for true, scores in zip(np.split(truth, len(parts)), parts, strict=True):
        total.update(true, y_score=scores)
    return total.report()["alerts"].value


@pytest.mark.parametrize("cut", CUTS)
def test_float16(cut):
    scores = ROUNDED.astype(np.float16)
    expected = (scores >= cut).sum()
    assert fm.evaluate(TRUTH, y_score=scores, threshold=cut)["alerts"] == expected
    assert (
        fm.evaluate(data=pd.DataFrame({"label": TRUTH, "score": scores}), threshold=cut)["alerts"] == expected
    )
    assert alerts_in_batches(TRUTH, np.split(scores, 4), threshold=cut) == expected
    report = fm.evaluate(TRUTH, y_score=scores, threshold=cut)
    assert report["roc_auc"] == pytest.approx(metrics.roc_auc_score(TRUTH, scores))
    flags, matrix = TRUTH.reshape(-1, 2), scores.reshape(-1, 2)
    found = fm.evaluate(flags, y_score=matrix, threshold=[cut, 0.6])["micro_f1"]
    assert found == pytest.approx(metrics.f1_score(flags, matrix >= np.float16([cut, 0.6]), average="micro"))


def test_an_operating_point_decides_float16_as_a_report_does():
    point = fm.choose_threshold([1, 1, 0, 0], [0.9, 0.1, 0.05, 0.0])
    assert (point.threshold, point.apply(np.float16([0.1, 0.05])).tolist()) == (0.1, [True, False])


@pytest.mark.parametrize("keep_scores", [True, False])
@pytest.mark.parametrize("types", ["fdfd", "dffd", "fffd"])
@pytest.mark.parametrize("cut", [0.7, 0.9])
def test_float32_batches_beside_float64_ones(cut, types, keep_scores):
    parts = [part.astype(kind) for part, kind in zip(np.split(ROUNDED, 4), types, strict=True)]
    assert alerts_in_batches(TRUTH, parts, threshold=cut, keep_scores=keep_scores) == (cut <= ROUNDED).sum()


@pytest.mark.integration
@pytest.mark.parametrize("keep_scores", [True, False])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("cut", CUTS)
def test_tensors(cut, dtype, keep_scores):
    import torch

    scores = torch.tensor(ROUNDED).to(getattr(torch, dtype))
    expected = int((scores >= cut).sum())
    assert fm.evaluate(TRUTH, y_score=scores, threshold=cut)["alerts"] == expected
    assert alerts_in_batches(TRUTH, scores.split(50), threshold=cut, keep_scores=keep_scores) == expected
    total = fm.Accumulator(threshold=cut, keep_scores=keep_scores)
    for _ in range(2):
        total.update(TRUTH.reshape(-1, 2), y_score=scores.reshape(-1, 2))
    assert total.report()["alerts[0]"].value + total.report()["alerts[1]"].value == 2 * expected


def test_a_missing_score_does_not_widen_the_others():
    table = pd.DataFrame({"label": [1, 1, 0], "score": pd.array([0.7, None, 0.1], "Float32")})
    arrow = pa.Table.from_pandas(table)
    for data in (table, table.astype({"score": "float[pyarrow]"}), arrow, duckdb.from_arrow(arrow)):
        assert fm.evaluate(data=data, threshold=0.7, missing="drop")["recall"].value == 1
