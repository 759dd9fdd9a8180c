"""The work that users do most, which leads docs/performance.md. Most cases come from the fuller suites."""

from functools import partial

import numpy as np

import fmeasure as fm
from benchmarks import extraction, files, inference, labels, retrieval, scores, thresholds, verbs
from benchmarks.harness import Calls, Case
from benchmarks.label_peers import labels as random_labels


def printed_report(rows):
    """The peer is our own bare ROC AUC, so a ratio of 1/6 is six times as long."""
    true, score, _ = verbs.scored(rows)

    def ours():
        report = fm.evaluate(true, y_score=score)
        str(report)
        return report["roc_auc"].value

    return Calls(ours, {"our bare ROC AUC": partial(fm.roc_auc_score, true, score)})


def printed_comparison(rows):
    true, old, new = verbs.scored(rows)

    def ours():
        comparison = fm.compare(true, y_score={"old": old, "new": new}, measure="roc_auc")
        str(comparison)
        return comparison["new"].difference.value

    bare = fm.roc_auc_score(true, old)
    return Calls(ours, {"our bare ROC AUC": lambda: fm.roc_auc_score(true, new) - bare})


def by_week(rows):
    import pandas as pd
    from sklearn.metrics import f1_score

    true, pred = random_labels(rows, 2)
    times = np.datetime64("2026-01-05T00:00:00") + 30 * np.random.default_rng(0).permutation(rows)

    def ours():
        groups = fm.evaluate(true, pred, by=fm.Periods(times, "week")).groups
        return [group["f1"].value for group in groups.values()]

    def theirs():
        weeks = pd.DataFrame({"true": true, "pred": pred}).groupby(pd.Series(times).dt.to_period("W"))
        return [f1_score(week["true"], week["pred"]) for _, week in weeks]

    return Calls(ours, {"pandas and scikit-learn": theirs})


def cases():
    yield Case("macro F1, 10M rows, 20 classes", lambda: labels.f1(*random_labels(10**7, 20), "macro", 20), 8)
    yield Case("ROC AUC, 10M scores", partial(scores.area, "roc_auc", 10**7), 6)
    yield Case("best F1 threshold, 10M scores", partial(thresholds.best_f1, 10**7, "float64"), 5)
    yield Case("printed report with intervals, 10M scores", partial(printed_report, 10**7), 1 / 6)
    yield Case("printed ROC AUC comparison, 10M rows", partial(printed_comparison, 10**7), 1 / 10)
    for name, keys in {"1,000 groups": {"by": 1000}, "100,000 clusters": {"cluster": 100_000}}.items():
        yield Case(f"whole report, 1M rows, {name}", partial(inference.whole_report, 10**6, 10, **keys), 5)
    yield Case("command, 1,000-row CSV", files.small)
    yield Case("command, 5M scores in CSV", partial(files.scores, 5 * 10**6), 3)
    yield Case("command, two CSVs of 50,000 x 100 joined by id", partial(files.indicators, 50_000, 100), 3)
    yield Case("command, 10M labels in CSV", partial(files.labels, 10**7), 1 / 1.4)
    yield Case("F1 of probabilities, 1M rows", partial(verbs.f1_of_probabilities, 10**6), tolerance=1e-5)
    yield Case("F1 of lists of labels, 1M rows", partial(verbs.f1_of_label_lists, 10**6), 5)
    yield Case("entity F1, 1M tokens in lists", partial(extraction.entities, 10**6), 20)
    yield Case("entity F1, 1M tokens in lists, beside Rust", partial(extraction.entities_in_rust, 10**6))
    yield Case("sets, 20,000 documents of 10 fields", partial(extraction.sets, 20_000))
    yield Case("sets, 20,000 documents of 10 triples", partial(extraction.triples, 20_000))
    yield Case("retrieval, 1,000 queries x 1,000 in dicts", partial(retrieval.dicts, 1000, 1000, 50))
    yield Case("F1 by week, 1M distinct times", partial(by_week, 10**6))
