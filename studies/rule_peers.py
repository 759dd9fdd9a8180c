"""What our rules achieve on new rows, beside those of MAPIE and optimal-classification-cutoffs.

    python -m studies.rule_peers [RUNS]

Both sides choose on the same rows, and their decisions are scored on 50,000 others by the same few lines.
MAPIE's guarantee is one-sided, so its confidence level of 0.975 is that of our lower bound at the level 0.95.
"""

import sys
import warnings
from itertools import product

import numpy as np
from scipy.special import softmax
from sklearn.metrics import f1_score

import fmeasure as fm

NEW_ROWS, ACCURACY = 50_000, 0.95


def classes(random, rows, width, blur=0.0):
    """Imbalanced classes, and a model that is calibrated unless it has a `blur`: a bias for each class."""
    logits = random.normal(0, 2.5, (rows, width)) + np.linspace(2, -2, width)
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    return truth, softmax(logits + blur * np.sin(np.arange(width) * 2.0), axis=1)


def mapie_decisions(truth, scores, new, method):
    """The floor, or for two classes the band, that defers least at a guaranteed accuracy. NaN is deferred."""
    from mapie import risk_control as control

    right = control.BinaryRisk(lambda true, pred: pred == true, lambda true, pred: pred == pred, True)
    shared = {
        "confidence_level": 0.975,
        "best_predict_param_choice": control.abstention_rate,
        "fwer_method": method,
    }
    if scores.shape[1] > 2:
        controller = control.MultiClassificationLTTController(
            lambda rows: rows, [right], [ACCURACY], **shared
        )
    else:

        def band(rows, low, high):
            return np.where(rows[:, 1] >= high, 1, np.where(rows[:, 1] < low, 0, np.nan))

        pairs = np.array(list(product(np.linspace(0.05, 0.5, 10), np.linspace(0.5, 0.95, 10))))
        controller = control.BinaryClassificationController(
            band, right, ACCURACY, list_predict_params=pairs, **shared
        )
    controller.calibrate(scores, truth)
    return np.full(len(new), np.nan) if controller.best_predict_param is None else controller.predict(new)


def our_decisions(truth, scores, new):
    try:
        point = fm.choose_threshold(truth, scores, require=f"decided_accuracy.low >= {ACCURACY}", folds=0)
    except fm.NoThresholdError:
        return np.full(len(new), np.nan)
    return point.apply(new).astype(float)


def deciding(rows, width, runs):
    """Return each side's mean share of rows decided, and its share of runs under the accuracy."""
    random, found = np.random.default_rng(0), {}
    new_truth, new = classes(random, NEW_ROWS, width)
    for _ in range(runs):
        sample = *classes(random, rows, width), new
        sides = {
            "fmeasure": our_decisions(*sample),
            "MAPIE, Holm": mapie_decisions(*sample, "bonferroni_holm"),
        }
        if width > 2:
            sides["MAPIE, fixed sequence"] = mapie_decisions(*sample, "fixed_sequence")
        for name, decisions in sides.items():
            decided = decisions == decisions
            broken = (decisions == new_truth).sum() < ACCURACY * decided.sum()
            found.setdefault(name, []).append((decided.mean(), broken))
    return {name: np.mean(own, axis=0) for name, own in found.items()}


def macro_f1(rows, width, blur, runs):
    """Return each side's mean macro F1 on new rows."""
    from optimal_cutoffs import get_optimal_threshold

    random, found = np.random.default_rng(0), {}
    new_truth, new = classes(random, NEW_ROWS, width, blur)
    for _ in range(runs):
        truth, scores = classes(random, rows, width, blur)
        sides = {
            "fmeasure": fm.choose_threshold(truth, scores, folds=0).apply(new),
            "peer, coordinate ascent": get_optimal_threshold(truth, scores, method="coord_ascent").predict(
                new
            ),
            "peer, default": get_optimal_threshold(truth, scores).predict(new),
            "largest score": new.argmax(axis=1),
        }
        for name, predicted in sides.items():
            found.setdefault(name, []).append(f1_score(new_truth, predicted, average="macro"))
    return {name: np.mean(own) for name, own in found.items()}


def main(runs="20"):
    warnings.simplefilter("ignore")
    for rows, width in ((1_000, 2), (10_000, 2), (1_000, 10), (10_000, 10)):
        sides = deciding(rows, width, int(runs)).items()
        figures = (f"{name} decides {share:.1%} and breaks {broken:.0%}" for name, (share, broken) in sides)
        print(f"{rows:,} rows, {width} classes:", "; ".join(figures), flush=True)
    for rows, width, blur in ((1_000, 5, 0), (5_000, 10, 0), (5_000, 10, 1), (5_000, 30, 0), (5_000, 30, 1)):
        figures = (
            f"{name} {value:.4f}" for name, value in macro_f1(rows, width, blur, int(runs) // 4).items()
        )
        print(f"{rows:,} rows, {width} classes, blur {blur}:", "; ".join(figures), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
