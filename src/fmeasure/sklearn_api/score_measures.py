"""Areas, curves and losses, with scikit-learn's arguments and shapes."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from fmeasure.core.errors import InputError, UndefinedMeasureWarning, counted, listed, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.scored import are_probabilities
from fmeasure.core.settings import require_choice
from fmeasure.core.types import Bools, Floats, Ints
from fmeasure.measures import areas, calibration
from fmeasure.measures.curves import PrCurve, RocCurve
from fmeasure.measures.measure import AVERAGES, Measure
from fmeasure.measures.scores import ScoreStatistic, bind_scores, mean_of_views
from fmeasure.measures.statistics import MeanStatistic
from fmeasure.sklearn_api.averaging import warn
from fmeasure.sklearn_api.score_input import ScoreInput

_NO_AVERAGE_PRECISION = "Average precision is undefined without a positive"
_NO_ROC_AUC = "ROC AUC is undefined without both a positive and a negative"


def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    pos_label: Any = None,
    sample_weight: Any = None,
    labels: Any = None,
) -> Any:
    """The mean, over the positives, of the precision at their own score.

    Without a positive it is NaN, with a warning, and left out of an average. A matrix of scores has a column
    for each class, in the order of `labels` or else sorted.

    >>> average_precision_score(["fraud", "ok", "ok", "fraud"], [0.9, 0.7, 0.5, 0.4], pos_label="fraud")
    0.75
    """
    _check_average(average)
    given = ScoreInput(y_true, y_score, sample_weight, pos_label)
    if given.vector:
        return _single(areas.average_precision(_tally(given)), _NO_AVERAGE_PRECISION)
    evidence = given.evidence(labels)
    # As in scikit-learn, one label a row is a special case of several.
    evidence = replace(evidence, traits=replace(evidence.traits, exclusive=False))
    return _of_matrix("average_precision", None, average, evidence, _NO_AVERAGE_PRECISION)


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
    pos_label: Any = None,
) -> Any:
    """The chance that a positive outranks a negative, a tie counting half.

    Without both it is NaN, with a warning, and left out of an average. `max_fpr` gives McClish's partial
    area. With a column a class, `multi_class` sets them against the rest ("ovr") or each other ("ovo").

    >>> roc_auc_score([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1])
    0.75
    """
    _check_average(average)
    require_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    if max_fpr is not None and not (isinstance(max_fpr, Real) and 0 < max_fpr <= 1):
        raise InputError(f"max_fpr is {quoted(max_fpr)}. It must be above 0 and at most 1.")
    at = None if max_fpr in (None, 1) else float(max_fpr or 0)
    given = ScoreInput(y_true, y_score, sample_weight, pos_label)
    if given.vector:
        area = areas.roc_auc if at is None else partial(areas.partial_roc_auc, max_fpr=at)
        return _single(area(_tally(given)), _NO_ROC_AUC)
    if multi_class == "raise" and not given.multilabel:
        raise InputError(
            f'y_score has {counted(given.scores.shape[1], "column")}. Pass multi_class="ovr" or "ovo"; '
            "or, for two classes, the positive one's column, as in y_score[:, 1]."
        )
    paired = multi_class == "ovo" and not given.multilabel
    if paired and (at is not None or average not in ("macro", "weighted")):
        raise InputError('multi_class="ovo" takes average="macro" or "weighted", and no max_fpr.')
    name = "roc_auc_ovo" if paired else "roc_auc"
    return _of_matrix(name, at, average, given.evidence(labels), _NO_ROC_AUC)


def precision_recall_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and the thresholds in ascending order; the first two end in an extra 1 and 0.

    Without a positive, recall is NaN, with a warning. `drop_intermediate` leaves out the points that lie
    between two others of the same recall.

    >>> precision_recall_curve([1, 0, 1], [0.9, 0.4, 0.4])
    (array([0.66666667, 1.        , 1.        ]), array([1. , 0.5, 0. ]), array([0.4, 0.9]))
    """
    tally = _tally(ScoreInput(y_true, y_score, sample_weight, pos_label), rest=True)
    scores, precision, recall = PrCurve.of(tally)
    if recall[0] != recall[0]:
        _warn("Recall is undefined without a positive, so it is NaN at every threshold.")
    if drop_intermediate and len(tally) > 2:
        rises = tally.positive != 0
        kept = _with_ends(rises[1:-1] | rises[2:])
        scores, precision, recall = scores[kept], precision[kept], recall[kept]
    return _reversed(precision, 1.0), _reversed(recall, 0.0), scores[::-1].copy()


def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = True,
) -> tuple[Floats, Floats, Floats]:
    """False and true positive rates and the thresholds in descending order, after (0, 0) at infinity.

    The rate of a class that does not occur is NaN, with a warning. `drop_intermediate` leaves out the points
    that lie midway between their neighbours.

    >>> roc_curve([1, 0, 1], [0.9, 0.4, 0.4])
    (array([0., 0., 1.]), array([0. , 0.5, 1. ]), array([inf, 0.9, 0.4]))
    """
    tally = _tally(ScoreInput(y_true, y_score, sample_weight, pos_label), rest=True)
    scores, up, down = tally.scores, tally.positive, tally.negative
    tp, fp = up.cumsum(), down.cumsum()
    if not (tp[-1] and fp[-1]):
        _warn(
            f"y_true holds no {'negative' if tp[-1] else 'positive'}, so that rate is NaN at every threshold."
        )
    if drop_intermediate and len(tally) > 2:
        if sample_weight is not None:  # scikit-learn compares the rises of the rounded sums.
            up, down = np.diff(tp, prepend=0), np.diff(fp, prepend=0)
        kept = _with_ends((up[1:-1] != up[2:]) | (down[1:-1] != down[2:]))
        scores, tp, fp = scores[kept], tp[kept], fp[kept]
    curve = RocCurve.through(scores, tp, fp)
    return curve.fpr, curve.recall, curve.score


def brier_score_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The mean squared error of probabilities, summed over the classes; halved by default if there are two.

    >>> brier_score_loss([1, 0], [0.5, 0.0])
    0.125
    """
    if scale_by_half not in (True, False, "auto"):
        raise InputError(f'scale_by_half is {quoted(scale_by_half)}. Pass True, False or "auto".')
    given = ScoreInput(y_true, y_proba, sample_weight, pos_label, "y_proba")
    scores = _probabilities(given)
    if given.vector:
        value = 2 * _mean_loss(given, calibration.squared_error(given.positives(), scores[:, 0]))
    else:
        value = _mean_loss(given, calibration.multiclass_squared_error(given.true_columns(labels), scores))
    return value / 2 if (scores.shape[1] <= 2 if scale_by_half == "auto" else scale_by_half) else value


def log_loss(
    y_true: Any,
    y_proba: Any,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    pos_label: Any = None,
) -> float:
    """The mean, or without `normalize` the sum, of minus the log of the probability given to the true class.

    A probability of 0 counts as the epsilon of its float type.

    >>> round(log_loss([1, 0], [0.5, 0.5]), 4)
    0.6931
    """
    given = ScoreInput(y_true, y_proba, sample_weight, pos_label, "y_proba")
    scores = _probabilities(given)
    if given.vector:
        losses = calibration.surprise(given.positives(), scores[:, 0])
    else:
        calibration.require_distributions(scores)
        losses = calibration.multiclass_surprise(given.true_columns(labels), scores)
    total = 1 if normalize else len(given.scores) if given.weight is None else float(given.weight.sum())
    return _mean_loss(given, losses) * total


def _check_average(average: str | None) -> None:
    if average is not None:
        require_choice("average", average, AVERAGES)


def _tally(given: ScoreInput, *, rest: bool = False) -> ScoreTally:
    return ScoreTally.of(given.positives(rest=rest), given.scores[:, 0], given.weight)


def _reversed(values: Floats, last: float) -> Floats:
    found = np.empty(len(values) + 1)
    found[:-1], found[-1] = values[::-1], last
    return found


def _with_ends(inner: Bools) -> Ints:
    """The indexes of the chosen inner points, and of the first and the last."""
    kept = np.empty(len(inner) + 2, bool)
    kept[0], kept[1:-1], kept[-1] = True, inner, True
    return kept.nonzero()[0]


def _warn(message: str) -> None:
    warn(message, UndefinedMeasureWarning)


def _single(value: float, rule: str) -> float:
    if value != value:
        _warn(f"{rule}, so it is NaN.")
    return float(value)


def _of_matrix(name: str, at: float | None, average: str | None, evidence: Evidence, rule: str) -> Any:
    statistic = bind_scores(Measure(name, at=at, average=average or "macro"), evidence)
    if isinstance(statistic, MeanStatistic):
        units, values = statistic.per_unit(evidence)
        weights, undefined = units.weight, counted(int(np.isnan(values).sum()), "row")
    else:
        assert isinstance(statistic, ScoreStatistic)
        values, weights = (part[:, 0] for part in statistic.each(evidence))
        lacking = [set(statistic.views[at].classes) for at in np.flatnonzero(values != values)]
        defined = {index for at in np.flatnonzero(values == values) for index in statistic.views[at].classes}
        undefined = listed(evidence.classes[index] for index in sorted(set().union(*lacking) - defined))
    if np.isnan(values).any():
        _warn(f"{rule}, so it is NaN for {undefined}{', which the average leaves out' if average else ''}.")
    return float(mean_of_views(values, weights)) if average else values.copy()


def _mean_loss(given: ScoreInput, losses: Floats) -> float:
    return float(
        losses.sum() / len(losses) if given.weight is None else np.average(losses, weights=given.weight)
    )


def _probabilities(given: ScoreInput) -> Floats:
    if given.multilabel:
        raise InputError(
            "y_true must hold one label a row. For several, evaluate has macro_brier and macro_log_loss."
        )
    if not are_probabilities(given.scores):
        raise calibration.not_probabilities(
            given.scores, "If they are logits, apply a sigmoid or softmax first."
        )
    return given.scores
