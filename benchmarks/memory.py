"""Work whose memory could follow the size of its input, and should not. Each is a whole process."""

import sys
from pathlib import Path

from benchmarks.files import written
from benchmarks.harness import Calls, Case, Command, scratch_folder

ROWS = """
    SELECT 'row-' || n AS id, 'c' || hash(n) % 5 AS label, 'c' || hash(n + (n % 5 = 0)::INT) % 5 AS pred
    FROM range({rows}) AS t(n)
"""
GROUPED = """
    SELECT hash(n) % 500 AS label, hash(n + (n % 5 = 0)::INT) % 500 AS pred, hash(n, 1) % GROUPS AS shop
    FROM range({rows}) AS t(n)
"""
THRESHOLDS = """
import numpy as np, fmeasure as fm
random = np.random.default_rng(0)
truth = random.random((2000, {labels}), np.float32) < 0.02
scores = random.random(truth.shape, np.float32)
scores[truth] += 0.4
print(fm.choose_threshold(truth, y_score=scores, task="multilabel"))
"""


def command(*arguments):
    return Command([Path(sys.executable).with_name("fmeasure"), *arguments])


def mistakes(*options):
    path = written(ROWS, 10**7, "csv")
    return Calls(command("errors", path, *options), {"report": command("report", path)})


def groups(number):
    return Calls(
        command("report", written(GROUPED.replace("GROUPS", str(number)), 500_000, "csv"), "--by", "shop")
    )


def thresholds():
    many, tenth = (Command.python(THRESHOLDS.format(labels=labels)) for labels in (10_000, 1000))
    return Calls(many, {"1,000 labels": tenth})


def cases():
    yield Case("errors --limit 10, 10M rows with ids", lambda: mistakes("--limit", "10"), 1 / 3, max_mb=1000)
    out = scratch_folder() / "mistakes.csv"
    yield Case("errors as CSV, 10M rows with ids", lambda: mistakes("-o", out), None, max_mb=1000)
    for number in (10_000, 20_000):
        yield Case(f"500 classes in {number:,} groups", lambda number=number: groups(number), max_mb=1000)
    yield Case("thresholds, 2,000 rows of 10,000 labels", thresholds, 1 / 10, max_mb=500)
