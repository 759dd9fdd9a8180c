"""Whole results of each verb, against the script that a user would write. Ours have intervals too."""

from functools import partial

import numpy as np

import fmeasure as fm
from benchmarks.harness import Calls, Case
from benchmarks.inference import outputs
from benchmarks.label_peers import indicators, names

SIZES = {"100k": 10**5, "10M": 10**7}


def scored(rows):
    rng = np.random.default_rng(7)
    true = rng.random(rows) < 0.15
    return true, *(1 / (1 + np.exp(2 - rng.normal(gap * true))) for gap in (2, 2.1))


def label_report(rows):
    from sklearn.metrics import classification_report

    true, pred = outputs(rows, 20, 0.8)
    return Calls(
        lambda: fm.evaluate(true, pred).to_dict()["measures"]["macro_f1"]["value"],
        {
            "scikit-learn": lambda: classification_report(true, pred, output_dict=True)["macro avg"][
                "f1-score"
            ]
        },
    )


def score_report(rows):
    from sklearn import metrics

    true, score, _ = scored(rows)
    of_scores = (
        metrics.roc_auc_score,
        metrics.average_precision_score,
        metrics.brier_score_loss,
        metrics.log_loss,
    )

    def ours():
        found = fm.evaluate(true, y_score=score).to_dict()["measures"]
        return [found[name]["value"] for name in ("f1", "roc_auc", "average_precision", "brier", "log_loss")]

    def theirs():
        f1 = metrics.classification_report(true, score >= 0.5, output_dict=True)["True"]["f1-score"]
        return [f1, *(measure(true, score) for measure in of_scores)]

    return Calls(ours, {"scikit-learn": theirs})


def f1_of_probabilities(rows):
    import torch
    from sklearn.metrics import f1_score
    from torcheval.metrics.functional import binary_f1_score

    true, score, _ = scored(rows)
    peers = {"scikit-learn": lambda: f1_score(true, score >= 0.5)}
    peers["torcheval"] = lambda: float(binary_f1_score(torch.from_numpy(score), torch.from_numpy(true)))
    return Calls(lambda: fm.evaluate(true, y_score=score)["f1"].value, peers)


def f1_of_class_scores(rows):
    import torch
    from sklearn.metrics import f1_score
    from torcheval.metrics.functional import multiclass_f1_score

    true, pred = outputs(rows, 20, 0.8)
    scores = np.random.default_rng(3).random((rows, 20), np.float32)
    scores[np.arange(rows), pred] += 1
    peers = {"scikit-learn": lambda: f1_score(true, scores.argmax(axis=1), average="macro")}
    pair = torch.from_numpy(scores), torch.from_numpy(true)
    peers["torcheval"] = lambda: float(multiclass_f1_score(*pair, num_classes=20, average="macro"))
    return Calls(lambda: fm.evaluate(true, y_score=scores)["macro_f1"].value, peers)


def f1_of_a_frame(rows):
    import pandas as pd
    from sklearn.metrics import f1_score

    frame = pd.DataFrame(dict(zip(("label", "prediction"), outputs(rows, 20, 0.8), strict=True)))
    return Calls(
        lambda: fm.evaluate(data=frame)["macro_f1"].value,
        {"scikit-learn": lambda: f1_score(frame["label"], frame["prediction"], average="macro")},
    )


def f1_of_label_lists(rows):
    from sklearn.metrics import f1_score
    from sklearn.preprocessing import MultiLabelBinarizer

    spelled = names(20)
    true, pred = ([spelled[row].tolist() for row in side] for side in indicators(rows, 20))

    def theirs():
        binarizer = MultiLabelBinarizer(sparse_output=True)
        return f1_score(binarizer.fit_transform(true), binarizer.transform(pred), average="macro")

    return Calls(lambda: fm.evaluate(true, pred)["macro_f1"].value, {"scikit-learn": theirs})


def label_comparison(rows):
    from sklearn.metrics import f1_score

    true, old, new = outputs(rows, 20, 0.8, 0.81)

    def ours():
        found = fm.compare(true, {"old": old, "new": new})["new"]
        assert found.difference.low < found.difference.high
        assert found.verdict
        return found.difference.value

    return Calls(
        ours,
        {"scikit-learn": lambda: f1_score(true, new, average="macro") - f1_score(true, old, average="macro")},
    )


def score_comparison(rows):
    from sklearn.metrics import roc_auc_score

    true, old, new = scored(rows)

    def ours():
        found = fm.compare(true, y_score={"old": old, "new": new}, measure="roc_auc")["new"]
        assert found.verdict
        return found.difference.value

    return Calls(ours, {"scikit-learn": lambda: roc_auc_score(true, new) - roc_auc_score(true, old)})


def release_check(rows):
    from sklearn.metrics import precision_recall_fscore_support

    true, pred = outputs(rows, 20, 0.8)

    def theirs():
        _, recall, f1, _ = precision_recall_fscore_support(true, pred)
        return f1.mean() >= 0.7 and recall.min() >= 0.5

    return Calls(
        lambda: fm.check(fm.evaluate(true, pred), ["macro_f1 >= 0.7", "recall[*] >= 0.5"]).passed,
        {"scikit-learn": theirs},
    )


def worst_mistakes(rows):
    import pandas as pd

    true, score, _ = scored(rows)

    def theirs():
        frame = pd.DataFrame({"true": true, "score": score})
        wrong = frame[frame["true"] != (frame["score"] >= 0.5)]
        return (wrong["score"] - 0.5).abs().sort_values(ascending=False).index[:50].tolist()

    return Calls(lambda: fm.errors(true, y_score=score, limit=50)["row"], {"pandas": theirs})


def page(rows):
    true, score, _ = scored(rows)
    report = fm.evaluate(true, y_score=score, cost=fm.Cost(miss=10, alert=1))
    report.to_dict()

    def ours():
        # Forget the figures at each threshold, so that every run works them out again.
        kept = report.evidence._kept
        for key in [key for key in kept if isinstance(key, tuple) and key[0] == "stops"]:
            del kept[key]
        assert len(report.to_html().encode()) < 2e6

    return Calls(ours)


def cases():
    work = {
        "report of 20 classes": label_report,
        "report of binary scores": score_report,
        "compare macro F1": label_comparison,
        "compare ROC AUC": score_comparison,
        "check": release_check,
        "errors, the worst 50": worst_mistakes,
    }
    for name, calls in work.items():
        for size, rows in SIZES.items():
            yield Case(
                f"{name}, {size} rows",
                partial(calls, rows),
            )
    one_value = {
        "probabilities": f1_of_probabilities,
        "20 class scores": f1_of_class_scores,
        "a pandas table": f1_of_a_frame,
        "lists of labels": f1_of_label_lists,
    }
    for name, calls in one_value.items():
        for size, rows in {"100k": 10**5, "1M": 10**6}.items():
            yield Case(f"evaluate F1 of {name}, {size} rows", partial(calls, rows), tolerance=1e-5)
    yield Case("page under 2 MB on top of a report, 10M scores", partial(page, 10**7), max_seconds=3)
