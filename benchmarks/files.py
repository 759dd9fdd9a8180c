"""The command on files, as a whole process, beside scripts that do only part of its work."""

import json
import sys
from functools import cache
from pathlib import Path

import duckdb

from benchmarks.harness import Calls, Case, Command, scratch_folder

LABELS = """
    SELECT n AS id, 'class' || hash(n) % 20 AS y_true, 'class' || hash(n + (n % 4 = 0)::INT) % 20 AS y_pred
    FROM range({rows}) AS t(n)
"""
SCORES = """
    SELECT (hash(n) % 10 = 0)::INT AS y_true, 1 / (1 + exp(2 - 3 * y_true - ln(u / (1 - u)))) AS y_score
    FROM (SELECT n, (hash(n, 1) % 1000000000000 + 0.5)::DOUBLE / 1e12 AS u FROM range({rows}) AS t(n))
"""


@cache
def written(query, rows, suffix):
    path = scratch_folder() / f"{abs(hash(query))}-{rows}.{suffix}"
    duckdb.connect().execute(f"COPY ({query.format(rows=rows)}) TO '{path}'")
    return path


def report(measure, *arguments):
    program = Path(sys.executable).with_name("fmeasure")
    return Command(
        [program, "report", *arguments, "--format", "json"],
        lambda output: json.loads(output)["measures"][measure]["value"],
    )


def group_by(path):
    def accuracy(output):
        cells = json.loads(output)
        return sum(n for true, pred, n in cells if true == pred) / sum(n for *_, n in cells)

    query = f"SET enable_progress_bar = false; SELECT y_true, y_pred, count(*) FROM '{path}' GROUP BY ALL"
    return Command.python(
        f"import duckdb, json; print(json.dumps(duckdb.sql({query!r}).fetchall()))", accuracy
    )


def labels(rows, suffix="csv"):
    path = written(LABELS, rows, suffix)
    return Calls(report("accuracy", path), {"DuckDB group-by only": group_by(path)})


def small():
    ours = report("accuracy", written(LABELS, 1000, "csv"))
    return Calls(ours, {"import sklearn.metrics": Command.python("import sklearn.metrics")})


def joined(rows):
    truth = written(f"SELECT id, y_true FROM ({LABELS})", rows, "csv")
    predictions = written(f"SELECT id, y_pred FROM ({LABELS}) ORDER BY hash(id, 2)", rows, "csv")
    script = (
        "import pandas as pd; from sklearn.metrics import f1_score;"
        f"t = pd.read_csv('{truth}').merge(pd.read_csv('{predictions}'), on='id', validate='1:1');"
        "print(f1_score(t.y_true, t.y_pred, average='macro'))"
    )
    return Calls(
        report("macro_f1", truth, predictions), {"pandas and scikit-learn": Command.python(script, float)}
    )


def indicators(rows, width):
    def side(flipped):
        flags = (f"((hash(n, {k}) % 20 = 0) <> ({flipped.format(k)}))::INT AS tag{k}" for k in range(width))
        return f"SELECT n AS id, {', '.join(flags)} FROM range({{rows}}) AS t(n)"

    truth = written(side("false"), rows, "csv")
    predictions = written(side("hash(n, {}, 1) % 50 = 0") + " ORDER BY hash(n, -1)", rows, "csv")
    script = (
        "import pandas as pd; from sklearn.metrics import f1_score;"
        f"t, p = (pd.read_csv(path, index_col='id') for path in ('{truth}', '{predictions}'));"
        "print(f1_score(t, p.loc[t.index], average='macro'))"
    )
    ours = report("macro_f1", truth, predictions, "--task", "multilabel")
    return Calls(ours, {"pandas and scikit-learn": Command.python(script, float)})


def scores(rows):
    path = written(SCORES, rows, "csv")
    script = (
        f"import pandas as pd; from sklearn.metrics import roc_auc_score; t = pd.read_csv('{path}');"
        "print(roc_auc_score(t.y_true, t.y_score))"
    )
    return Calls(
        report("roc_auc", path), {"pandas and scikit-learn, ROC AUC only": Command.python(script, float)}
    )


def cases():
    yield Case("report, 1,000-row CSV", small, target=2)
    yield Case("report, 10M-row CSV", lambda: labels(10**7), target=1 / 1.4)
    yield Case("report, two 2M-row CSVs joined by id", lambda: joined(2 * 10**6))
    yield Case("report, two CSVs of 50,000 x 100 indicators joined by id", lambda: indicators(50_000, 100))
    yield Case("report, 5M scores in CSV", lambda: scores(5 * 10**6))
