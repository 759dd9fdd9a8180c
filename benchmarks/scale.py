"""Data larger than memory, and Spark. These take minutes, and 3 GB of disk."""

import os

import fmeasure as fm
from benchmarks.files import LABELS, SCORES, labels, report, written
from benchmarks.harness import Calls, Case


def spark(rows):
    from pyspark.ml.evaluation import MulticlassClassificationEvaluator
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    numbered = f"SELECT y_true[6:]::DOUBLE AS label, y_pred[6:]::DOUBLE AS prediction FROM ({LABELS})"
    frame = session.read.parquet(str(written(numbered, rows, "parquet")))

    def ours():
        found = fm.evaluate(data=frame).to_dict()["measures"]
        return [found[f"weighted_{name}"]["value"] for name in ("f1", "precision", "recall")]

    def evaluator():
        names = ("f1", "weightedPrecision", "weightedRecall")
        return [MulticlassClassificationEvaluator(metricName=name).evaluate(frame) for name in names]

    ours(), evaluator()  # The JVM compiles both on their first run.
    return Calls(ours, {"MulticlassClassificationEvaluator": evaluator})


def cases():
    yield Case("report, 100M-row CSV", lambda: labels(10**8), target=1 / 1.4, max_mb=500)
    yield Case(
        "report, 200M scores in Parquet",
        lambda: Calls(report("roc_auc", written(SCORES, 2 * 10**8, "parquet"))),
        target=None,
        max_mb=2000,
    )
    yield Case("label report, 20M rows in Spark", lambda: spark(2 * 10**7), target=2)
