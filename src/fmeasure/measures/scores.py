"""From the name of a measure that reads scores to its statistic."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.types import Floats
from fmeasure.core.units import Units
from fmeasure.kernels.runtime import blockwise, in_threads
from fmeasure.kernels.sorting import THREAD_ROWS
from fmeasure.measures import areas, calibration
from fmeasure.measures.binding import class_index
from fmeasure.measures.calibration import MAX_BINS, Loss
from fmeasure.measures.measure import Measure
from fmeasure.measures.pooled import defined_mean
from fmeasure.measures.statistics import MeanStatistic, Statistic
from fmeasure.measures.views import (
    View,
    checked_probabilities,
    class_columns,
    class_matrices,
    class_positives,
    class_scores,
    class_view,
    unscored_classes,
)

MAX_PAIRED_CLASSES = 1_000

Formula = Callable[[ScoreTally], float]

_AREAS: dict[str, Formula] = {
    "average_precision": areas.average_precision,
    "roc_auc": areas.roc_auc,
    "roc_auc_ovo": areas.roc_auc,
}
LOSSES: dict[str, Loss] = {"brier": calibration.squared_error, "log_loss": calibration.surprise}
_OF_ONE_ROW = ("average_precision", "roc_auc", *LOSSES)


@dataclass(frozen=True, eq=False)
class ScoreStatistic:
    """A formula on the `ScoreTally` of one view, or its mean over several views that leaves out NaN.

    `name` and `at` are the measure's. If `average` is `weighted`, a class weighs as much as its positives,
    and a pair of classes as much as its rows.
    """

    name: str
    at: float | None
    formula: Formula
    views: tuple[View, ...]
    average: str | None = None
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)

    def view_weight(self, tally: ScoreTally) -> float:
        """How much a view with this tally weighs in the mean."""
        if self.average != "weighted":
            return 1.0
        return sum(tally.totals) if self.name == "roc_auc_ovo" else tally.totals[0]

    def each(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """The value and the weight of each view, of shape (views, groups)."""
        assert evidence.scored is not None

        def work(view: View) -> list[tuple[float, float]]:
            return [(self.formula(tally), self.view_weight(tally)) for tally in view.tallies(evidence)]

        groups = len(evidence.units.groups)
        rows = len(evidence.scored.units) // groups
        found = evidence.keep(self, lambda: in_threads(work, self.views, if_so=rows >= THREAD_ROWS))
        values, weights = np.reshape(found, (len(self.views), groups, 2)).transpose(2, 0, 1)
        return values, weights

    def values(self, evidence: Evidence) -> Floats:
        return defined_mean(*self.each(evidence))[:, None]


def bind_scores(measure: Measure, evidence: Evidence) -> Statistic:
    """What a measure of scores means here, or an InputError that says why it means nothing."""
    name, formula = measure.name, _formula(measure)
    calibrated, bounds = name not in _AREAS, (0, 1) if name == "brier" else measure.bounds
    if calibrated:
        checked_probabilities(evidence)
    if measure.average == "samples" and (evidence.traits.exclusive or name not in _OF_ONE_ROW):
        raise InputError(f"{measure} is not defined here. Ask for {replace(measure, average='macro')}.")
    # Leaving out the column of a hard class must not raise an average.
    if (measure.average or name == "roc_auc_ovo") and (unscored := unscored_classes(evidence)):
        raise InputError(
            f"{measure} needs a score column for {listed(unscored)} too. Add it, or pass {option('exclude')}."
        )
    if name in LOSSES and measure.average != "weighted":
        return _bind_loss(measure, evidence, bounds)
    if measure.average == "samples":
        return MeanStatistic(partial(_row_areas, formula, _included(evidence)))
    views = _views(measure, evidence, calibrated)
    better = not calibrated or name == "discrimination"
    return ScoreStatistic(name, measure.at, formula, views, measure.average, better, bounds)


def _formula(measure: Measure) -> Formula:
    name, at, spelled = measure.name, measure.at, quoted(str(measure))
    if at is None:
        if name in LOSSES:
            return partial(calibration.mean_loss, loss=LOSSES[name])
        formula: Formula = _AREAS.get(name) or getattr(calibration, name)
        return formula
    if name == "roc_auc":
        if not 0 < at <= 1:
            raise InputError(f"{spelled}: the false positive rate after @ must be above 0 and at most 1.")
        return partial(areas.partial_roc_auc, max_fpr=at)
    if name == "ece":
        if not (at == int(at) and 1 <= at <= MAX_BINS):
            raise InputError(f"{spelled}: the bins after @ must be a whole number from 1 to {MAX_BINS:,}.")
        return partial(calibration.ece, bins=int(at))
    raise InputError(f"{spelled} takes no number after @. Ask for {replace(measure, at=None)}.")


def _included(evidence: Evidence) -> tuple[int, ...]:
    return tuple(np.flatnonzero(evidence.included).tolist())


def _is_whole_matrix(measure: Measure, evidence: Evidence) -> bool:
    """Whether a bare name is about competing columns, none of which is the positive one."""
    assert evidence.scored is not None
    bare = measure.average is None and measure.label is None
    return (
        bare
        and evidence.positive is None
        and evidence.traits.exclusive
        and evidence.scored.scores.shape[1] > 1
    )


def _views(measure: Measure, evidence: Evidence, calibrated: bool) -> tuple[View, ...]:
    assert evidence.scored is not None
    classes = _included(evidence)
    if measure.name == "roc_auc_ovo":
        return _pairs(measure, evidence)
    if measure.name == "ece" and _is_whole_matrix(measure, evidence):
        return (View("top", tuple(range(len(evidence.classes))), calibrated),)
    if measure.average is None:
        return (class_view(class_index(measure, evidence), calibrated=calibrated),)
    if measure.average != "micro":
        return tuple(class_view(index, calibrated=calibrated) for index in classes)
    if evidence.traits.exclusive and evidence.scored.scores.shape[1] == 1:
        raise InputError(
            f"{measure} needs a score column for each class. Ask for {replace(measure, average=None)}."
        )
    return (View("pooled", classes, calibrated),) if classes else ()


def _pairs(measure: Measure, evidence: Evidence) -> tuple[View, ...]:
    if not evidence.traits.exclusive:
        raise InputError(f"{measure} needs one label a row. Here, ask for macro_roc_auc.")
    if measure.label is not None or measure.average == "micro":
        raise InputError(f"{measure} is not defined. Ask for roc_auc_ovo or weighted_roc_auc_ovo.")
    classes = _included(evidence)
    if len(classes) > MAX_PAIRED_CLASSES:
        raise InputError(
            f"{measure} takes at most {MAX_PAIRED_CLASSES:,} classes, and there are {len(classes):,}. "
            "Ask for macro_roc_auc."
        )
    return tuple(View("pair", pair) for pair in permutations(classes, 2))


def _row_areas(area: Any, classes: tuple[int, ...], evidence: Evidence) -> tuple[Units, Floats]:
    assert evidence.scored is not None
    return evidence.scored.units, areas.row_areas(area, *class_matrices(evidence, classes, calibrated=False))


def _bind_loss(measure: Measure, evidence: Evidence, bounds: tuple[float, float]) -> Statistic:
    loss = LOSSES[measure.name]
    if not _is_whole_matrix(measure, evidence):
        classes = _included(evidence) if measure.average else (class_index(measure, evidence),)
        return MeanStatistic(partial(_class_losses, loss, classes), False, bounds)
    if measure.name == "log_loss":
        calibration.require_distributions(checked_probabilities(evidence))
    elif len(evidence.classes) > 2:
        bounds = measure.bounds
    return MeanStatistic(partial(_matrix_losses, loss), False, bounds)


def _class_losses(loss: Loss, classes: tuple[int, ...], evidence: Evidence) -> tuple[Units, Floats]:
    """Each row's loss, as the mean over those of some classes that have scores."""
    assert evidence.scored is not None
    units = evidence.scored.units

    def mean() -> Floats:
        total, scored = np.full(1, np.nan), 0
        for index in classes:
            if (scores := class_scores(evidence, index, calibrated=True)) is not None:
                losses = blockwise(loss, class_positives(evidence, index), scores)
                total = np.add(total, losses, out=losses) if scored else losses
                scored += 1
        return total if scored == 1 else np.broadcast_to(total, len(units)) / max(scored, 1)

    return units, evidence.keep(("losses", loss, classes), mean)


def _matrix_losses(loss: Loss, evidence: Evidence) -> tuple[Units, Floats]:
    assert evidence.scored is not None
    truth = evidence.scored.truth
    assert isinstance(truth, Coded)
    matrix, column = checked_probabilities(evidence), class_columns(evidence)[truth.codes]
    if loss is calibration.surprise:
        return evidence.scored.units, calibration.multiclass_surprise(column, matrix)
    errors = calibration.multiclass_squared_error(column, matrix)
    return evidence.scored.units, errors if len(evidence.classes) > 2 else errors / 2
