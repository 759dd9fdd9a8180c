"""Areas under the precision-recall and ROC curves."""

from math import nan

import numpy as np

from fmeasure.core.score_tally import ScoreTally


def average_precision(tally: ScoreTally) -> float:
    """The mean, over the positives, of the precision at their own score; NaN without a positive."""
    tp, fp, _, _ = tally.counts()
    if not len(tally) or not tp[-1]:
        return nan
    return min(1.0, float((tally.positive * (tp / np.where(tp > 0, tp + fp, 1))).sum() / tp[-1]))


def roc_auc(tally: ScoreTally) -> float:
    """The chance that a positive outranks a negative, a tie counting half; NaN without both classes."""
    tp, fp, _, _ = tally.counts()
    if not len(tally) or not tp[-1] or not fp[-1]:
        return nan
    return min(1.0, float((tally.negative * ((tp - tally.positive / 2) / tp[-1])).sum() / fp[-1]))


def partial_roc_auc(tally: ScoreTally, max_fpr: float) -> float:
    """The ROC area up to a false positive rate, scaled as McClish does: 0.5 is chance and 1 is perfect."""
    tp, fp, _, _ = tally.counts()
    if not len(tally) or not tp[-1] or not fp[-1]:
        return nan
    limit = max_fpr * fp[-1]
    cut = min(int(np.searchsorted(fp, limit)), len(tally) - 1)
    area = (tally.negative[:cut] * (tp[:cut] - tally.positive[:cut] / 2)).sum()
    tp_before, width = (tp[cut - 1], limit - fp[cut - 1]) if cut else (0, limit)
    area += width * (tp_before + tally.positive[cut] * (width / tally.negative[cut]) / 2)
    chance = max_fpr**2 / 2
    return min(1.0, float(1 + (area / tp[-1] / fp[-1] - chance) / (max_fpr - chance)) / 2)
