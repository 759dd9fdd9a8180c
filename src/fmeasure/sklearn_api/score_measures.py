"""Areas, curves and losses of scores, with scikit-learn's arguments and shapes."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import cast

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import common_length
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.indicators import is_matrix, read_indicators
from fmeasure.arrays.labels import read_classes, read_labels, refuse_missing, refuse_mixed
from fmeasure.arrays.numbers import read_scores
from fmeasure.core.coded import Coded, in_order, places
from fmeasure.core.errors import InputError, UndefinedMeasureWarning, counted, listed, quoted
from fmeasure.core.evidence import Evidence, Traits
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.scored import ScoredRows, are_probabilities
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.types import Bools, Floats, Ints, Label
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import sum_by, value_range
from fmeasure.measures import areas, calibration
from fmeasure.measures.binding import bind
from fmeasure.measures.curves import PrCurve, RocCurve
from fmeasure.measures.measure import AVERAGES, Measure
from fmeasure.measures.pooled import defined_mean
from fmeasure.measures.statistics import MeanStatistic, ScoreStatistic
from fmeasure.sklearn_api.averaging import Values, required_positive, warn
from fmeasure.sklearn_api.label_counts import checked_weights
from fmeasure.tasks.classes.score_columns import match_columns

_NO_AVERAGE_PRECISION = "Average precision is undefined without a positive"
_NO_ROC_AUC = "ROC AUC is undefined without both a positive and a negative"


def average_precision_score(
    y_true: Container,
    y_score: Container,
    *,
    average: str | None = "macro",
    pos_label: Label = None,
    sample_weight: Container = None,
    labels: Container = None,
) -> Values:
    """The mean, over the positives, of the precision at their own score.

    Without a positive it is NaN, with a warning, and left out of an average. A matrix of scores has a column
    for each class, in the order of `labels` or else sorted.

    >>> average_precision_score(["fraud", "ok", "ok", "fraud"], [0.9, 0.7, 0.5, 0.4], pos_label="fraud")
    0.75
    """
    _check_average(average)
    given = _ScoreInput(y_true, y_score, sample_weight, pos_label)
    if given.vector:
        return _warned_if_nan(areas.average_precision(_tally(given)), _NO_AVERAGE_PRECISION)
    evidence = given.evidence(labels)
    # As in scikit-learn, one label a row is a special case of several.
    evidence = replace(evidence, traits=replace(evidence.traits, exclusive=False))
    return _of_matrix("average_precision", None, average, evidence, _NO_AVERAGE_PRECISION)


def roc_auc_score(
    y_true: Container,
    y_score: Container,
    *,
    average: str | None = "macro",
    sample_weight: Container = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Container = None,
    pos_label: Label = None,
) -> Values:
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
    given = _ScoreInput(y_true, y_score, sample_weight, pos_label)
    if given.vector:
        area = areas.roc_auc if at is None else partial(areas.partial_roc_auc, max_fpr=at)
        return _warned_if_nan(area(_tally(given)), _NO_ROC_AUC)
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
    y_true: Container,
    y_score: Container,
    *,
    pos_label: Label = None,
    sample_weight: Container = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and the thresholds in ascending order; the first two end in an extra 1 and 0.

    Without a positive, recall is NaN, with a warning. `drop_intermediate` leaves out the points that lie
    between two others of the same recall.

    >>> precision_recall_curve([1, 0, 1], [0.9, 0.4, 0.4])
    (array([0.66666667, 1.        , 1.        ]), array([1. , 0.5, 0. ]), array([0.4, 0.9]))
    """
    tally = _tally(_ScoreInput(y_true, y_score, sample_weight, pos_label), rest=True)
    scores, precision, recall = PrCurve.of(tally)
    if recall[0] != recall[0]:
        _warn("Recall is undefined without a positive, so it is NaN at every threshold.")
    if drop_intermediate and len(tally) > 2:
        rises = tally.positive != 0
        kept = _with_ends(rises[1:-1] | rises[2:])
        scores, precision, recall = scores[kept], precision[kept], recall[kept]
    return np.append(precision[::-1], 1.0), np.append(recall[::-1], 0.0), scores[::-1].copy()


def roc_curve(
    y_true: Container,
    y_score: Container,
    *,
    pos_label: Label = None,
    sample_weight: Container = None,
    drop_intermediate: bool = True,
) -> tuple[Floats, Floats, Floats]:
    """False and true positive rates and the thresholds in descending order, after (0, 0) at infinity.

    The rate of a class that does not occur is NaN, with a warning. `drop_intermediate` leaves out the points
    that lie midway between their neighbours.

    >>> roc_curve([1, 0, 1], [0.9, 0.4, 0.4])
    (array([0., 0., 1.]), array([0. , 0.5, 1. ]), array([inf, 0.9, 0.4]))
    """
    tally = _tally(_ScoreInput(y_true, y_score, sample_weight, pos_label), rest=True)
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
    y_true: Container,
    y_proba: Container,
    *,
    sample_weight: Container = None,
    pos_label: Label = None,
    labels: Container = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The mean squared error of probabilities, summed over the classes; halved by default if there are two.

    >>> brier_score_loss([1, 0], [0.5, 0.0])
    0.125
    """
    if scale_by_half not in (True, False, "auto"):
        raise InputError(f'scale_by_half is {quoted(scale_by_half)}. Pass True, False or "auto".')
    given = _ScoreInput(y_true, y_proba, sample_weight, pos_label, "y_proba")
    scores = _probabilities(given)
    if given.vector:
        value = 2 * _mean_loss(given, calibration.squared_error(given.positives(), scores[:, 0]))
    else:
        value = _mean_loss(given, calibration.multiclass_squared_error(given.true_columns(labels), scores))
    return value / 2 if (scores.shape[1] <= 2 if scale_by_half == "auto" else scale_by_half) else value


def log_loss(
    y_true: Container,
    y_proba: Container,
    *,
    normalize: bool = True,
    sample_weight: Container = None,
    labels: Container = None,
    pos_label: Label = None,
) -> float:
    """The mean, or without `normalize` the sum, of minus the log of the probability given to the true class.

    A probability of 0 counts as the epsilon of its float type.

    >>> round(log_loss([1, 0], [0.5, 0.5]), 4)
    0.6931
    """
    given = _ScoreInput(y_true, y_proba, sample_weight, pos_label, "y_proba")
    scores = _probabilities(given)
    if given.vector:
        losses = calibration.surprise(given.positives(), scores[:, 0])
    else:
        calibration.require_distributions(scores)
        losses = calibration.multiclass_surprise(given.true_columns(labels), scores)
    total = 1 if normalize else len(given.scores) if given.weight is None else float(given.weight.sum())
    return _mean_loss(given, losses) * total


class _ScoreInput:
    """A truth, scores of shape (rows, columns) and weights, checked against each other."""

    def __init__(
        self,
        y_true: Container,
        y_score: Container,
        sample_weight: Container,
        pos_label: Label,
        name: str = "y_score",
    ) -> None:
        self.truth, self.name = Column(y_true, "y_true"), name
        columns = [self.truth, Column(y_score, name)]
        if sample_weight is not None:
            columns.append(Column(sample_weight, "sample_weight"))
        if not common_length(columns):
            raise InputError("There is nothing to score: y_true has no rows.")
        self.scores, self.headers = read_scores(columns[1])
        self.weight: Floats | None = None
        if sample_weight is not None:
            self.weight = checked_weights(columns[2]).astype(np.float64, copy=False)
        self.vector = self.scores.shape[1] == 1
        self.multilabel = not self.vector and is_matrix(self.truth)
        self.pos_label = None if pos_label is None else plain_label(pos_label)
        if not self.vector and self.pos_label not in (None, 1):
            raise InputError(
                f"pos_label= is for one score a row, and {name} has shape {self.scores.shape}.\n"
                f"Pass the positive class's column, as in {name}[:, 1]."
            )

    def positives(self, *, rest: bool = False) -> Bools:
        """Which rows are of the positive class. `rest` allows a named one to stand against several others."""
        if not self.vector:
            raise InputError(
                f"One label and one score a row are needed, and {self.name} has shape {self.scores.shape}.\n"
                f"Pass the positive class's column, as in {self.name}[:, 1]."
            )
        (truth, classes), pos_label = self._labels(), self.pos_label
        if len(classes) > 2 and not (rest and pos_label is not None):
            fix = "Name the positive one with pos_label=." if rest else "Pass a score column for each class."
            raise InputError(f"One score a row fits two classes, but y_true holds {listed(classes)}.\n{fix}")
        positive = required_positive(classes, pos_label, "the positive class, which high scores point to,")
        if positive not in classes:
            return np.zeros(len(truth), bool)
        if truth.values is None:
            return np.asarray(truth.codes == positive)
        return np.array([value == positive for value in truth.values]).take(truth.codes)

    def true_columns(self, labels: Container) -> Ints:
        """The score column of each row's one true class."""
        classes, truth = self._single_labels(_given_classes(labels))
        columns = self._columns(classes)
        return truth.codes if columns == classes else places(classes, columns)[truth.codes]

    def evidence(self, labels: Container) -> Evidence:
        """A matrix of scores, in the user's own memory, with a class for each column."""
        classes, truth = (self._indicators if self.multilabel else self._single_labels)(
            _given_classes(labels)
        )
        return Evidence(
            scored=ScoredRows(
                Units.of(len(self.scores), self.weight), truth, self.scores, self._columns(classes)
            ),
            traits=Traits("row", None, exclusive=not self.multilabel, negatives=True),
            settings=Settings(),
            classes=classes,
            included=np.ones(len(classes), bool),
        )

    def _labels(self) -> tuple[Coded, tuple[Label, ...]]:
        truth = read_labels(self.truth)
        refuse_missing(self.truth, truth, "Give every row a label, or leave those rows out.")
        span = value_range(truth.codes)
        codes = list(span) if span.stop - span.start <= 2 else sum_by([truth.codes])[0][0].tolist()
        if truth.values is None:
            return truth, tuple(codes)
        classes = in_order(truth.values[code] for code in codes)
        refuse_mixed({"y_true": classes})
        return truth, classes

    def _indicators(self, named: tuple[Label, ...] | None) -> tuple[tuple[Label, ...], Bools]:
        classes, (matrix,), *_ = read_indicators([self.truth], named)
        self._require_width(classes)
        matrix = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        columns = self._columns(classes)
        return classes, matrix if columns == classes else matrix[:, places(columns, classes)]

    def _single_labels(self, named: tuple[Label, ...] | None) -> tuple[tuple[Label, ...], Coded]:
        truth, found = self._labels()
        classes = found if named is None else named
        if unknown := set(found).difference(classes):
            raise InputError(
                f"y_true holds {listed(in_order(unknown))}, which labels= lacks. Name every class."
            )
        self._require_width(classes)
        return classes, truth.over(classes)

    def _require_width(self, classes: tuple[Label, ...]) -> None:
        if len(classes) != self.scores.shape[1]:
            raise InputError(
                f"{self.name} has {counted(self.scores.shape[1], 'column')}, but there are "
                f"{counted(len(classes), 'class')}: {listed(classes)}.\nPass a column for each class. "
                "If y_true lacks some, name them all with labels=, in the order of the columns."
            )

    def _columns(self, classes: tuple[Label, ...]) -> tuple[Label, ...]:
        """The class of each score column: as `evaluate` reads the headers, or else in the classes' order."""
        if self.headers is None:
            return classes
        return match_columns(self.headers, len(classes), classes, Settings(labels=classes))


def _given_classes(labels: Container) -> tuple[Label, ...] | None:
    named = None if labels is None else read_classes(labels)
    if named is not None and len(set(named)) < len(named):
        raise InputError(f"labels= names a class twice: {listed(named)}. Name each once.")
    return named


def _check_average(average: str | None) -> None:
    if average is not None:
        require_choice("average", average, AVERAGES)


def _tally(given: _ScoreInput, *, rest: bool = False) -> ScoreTally:
    return ScoreTally.of(given.positives(rest=rest), given.scores[:, 0], given.weight)


def _with_ends(inner: Bools) -> Ints:
    """The indexes of the chosen inner points, and of the first and the last."""
    return np.flatnonzero(np.concatenate([[True], inner, [True]]))


def _warn(message: str) -> None:
    warn(message, UndefinedMeasureWarning)


def _warned_if_nan(value: float, rule: str) -> float:
    if value != value:
        _warn(f"{rule}, so it is NaN.")
    return float(value)


def _of_matrix(name: str, at: float | None, average: str | None, evidence: Evidence, rule: str) -> Values:
    """An area for each column of a matrix, or their average. `rule` says when the area is undefined."""
    statistic = bind(Measure(name, at=at, average=average or "macro"), evidence).statistic
    if isinstance(statistic, MeanStatistic):
        units, values = statistic.per_unit(evidence)
        weights, undefined = units.weight, counted(int(np.isnan(values).sum()), "row")
    else:
        statistic = cast(ScoreStatistic, statistic)  # Every area but the mean over rows is one.
        values, weights = (part[:, 0] for part in statistic.each(evidence))
        lacking = [set(statistic.views[at].classes) for at in np.flatnonzero(values != values)]
        defined = {index for at in np.flatnonzero(values == values) for index in statistic.views[at].classes}
        undefined = listed(evidence.classes[index] for index in sorted(set().union(*lacking) - defined))
    if np.isnan(values).any():
        _warn(f"{rule}, so it is NaN for {undefined}{', which the average leaves out' if average else ''}.")
    return float(defined_mean(values, weights)) if average else values.copy()


def _mean_loss(given: _ScoreInput, losses: Floats) -> float:
    return float(
        losses.sum() / len(losses) if given.weight is None else np.average(losses, weights=given.weight)
    )


def _probabilities(given: _ScoreInput) -> Floats:
    if given.multilabel:
        raise InputError(
            "y_true must hold one label a row. For several, evaluate has macro_brier and macro_log_loss."
        )
    if not are_probabilities(given.scores):
        raise calibration.not_probabilities(
            given.scores, "If they are logits, apply a sigmoid or softmax first."
        )
    return given.scores
