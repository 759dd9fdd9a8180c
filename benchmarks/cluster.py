"""Entities and multilabel rows on a Spark cluster of two executors, beside the same rows in memory.

    python -m benchmarks.cluster

It prints each F1 both ways, and the driver's memory at a tenth of the rows and at all. It takes minutes.
"""

import os
import sys
import time
import tracemalloc

import polars as pl
import psutil

import fmeasure as fm
from benchmarks.files import written

ROWS = 5_000_000
TAGS = "['O', 'O', 'O', 'B-PER', 'I-PER', 'B-LOC']"
TABLES = {
    "entities": f"""
        SELECT [{TAGS}[(hash(n, i) % 6 + 1)::INT] FOR i IN range(6)] AS y_true,
               [{TAGS}[(hash(n, i + 9 * (hash(i, n + 1) % 8 = 0)::INT) % 6 + 1)::INT]
                FOR i IN range(6)] AS y_pred
        FROM range({{rows}}) AS t(n)
    """,
    "multilabel": """
        SELECT ['tag' || i FOR i IN range(6) IF hash(n, i) % 4 = 0] AS y_true,
               ['tag' || i FOR i IN range(6) IF (hash(n, i) % 4 = 0) <> (hash(n, i + 9) % 9 = 0)] AS y_pred
        FROM range({rows}) AS t(n)
    """,
}


def session():
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.worker.timeout": "300",  # A busy machine is no lost worker.
        "spark.network.timeout": "300s",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.files.maxPartitionBytes": "4m",
        # Spark aborts any job that sends the driver more than this, which bounds the JVM's side.
        "spark.driver.maxResultSize": "4m",
    }
    return SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()


def figures(task, data):
    found = fm.evaluate(data=data, task=task)["micro_f1"]
    return found.value, found.low, found.high


def main():
    print("| task | rows | F1 and its interval | seconds | allocated | resident |\n|---|--:|---|--:|--:|--:|")
    on_spark = {}
    with session() as spark:
        for task, query in TABLES.items():
            for rows in (1000, ROWS // 10, ROWS):  # The first run pays for the imports.
                table, start = spark.read.parquet(str(written(query, rows, "parquet"))), time.perf_counter()
                tracemalloc.start()
                on_spark[task] = figures(task, table)
                peak, resident = tracemalloc.get_traced_memory()[1], psutil.Process().memory_info().rss
                tracemalloc.stop()
                cells = f"{time.perf_counter() - start:.0f} | {peak / 1e6:.1f} MB | {resident / 1e6:.0f} MB"
                print(f"| {task} | {rows:,} | {on_spark[task]} | {cells} |", flush=True)
    differs = False
    for task, query in TABLES.items():
        table = pl.read_parquet(written(query, ROWS, "parquet"))
        found = fm.evaluate(table["y_true"], table["y_pred"], task=task)["micro_f1"]
        in_memory = found.value, found.low, found.high
        differs |= max(abs(one - other) for one, other in zip(in_memory, on_spark[task], strict=True)) > 1e-12
        print(f"| {task}, in memory | {ROWS:,} | {in_memory} | | | |", flush=True)
    return int(differs)


if __name__ == "__main__":
    sys.exit(main())
