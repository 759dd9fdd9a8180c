"""Rows that Dask and Spark draw on their workers are those that are drawn in memory."""

import numpy as np
import pandas as pd
import pytest

import fmeasure as fm

pytestmark = pytest.mark.integration

SCORE = np.random.default_rng(0).beta(0.3, 3, 6000)
TABLE = pd.DataFrame({"id": np.arange(6000), "score": SCORE, "language": np.resize(["de", "en", "en"], 6000)})


def sheet(data):
    chosen = fm.sample(data=data, strata="language", n=120)
    return chosen.rows.tolist(), chosen.table()


def test_dask():
    assert sheet(pytest.importorskip("dask.dataframe").from_pandas(TABLE, npartitions=4)) == sheet(TABLE)


def test_spark(spark):
    assert sheet(spark.createDataFrame(TABLE.to_dict("records")).select(*TABLE.columns)) == sheet(TABLE)
