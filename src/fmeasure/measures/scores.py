"""From the name of a measure that reads scores to its statistic."""

from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import cast

import numpy as np

from fmeasure.core.errors import InputError, listed, option, plural, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.core.units import Units
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures import areas, calibration
from fmeasure.measures.calibration import Loss
from fmeasure.measures.measure import Measure
from fmeasure.measures.statistics import (
    MeanStatistic,
    MistakeSizes,
    ScoreFormula,
    ScoreStatistic,
    Statistic,
    weighted_mean,
)
from fmeasure.measures.views import (
    View,
    checked_probabilities,
    class_columns,
    class_matrices,
    class_positives,
    class_scores,
    class_view,
    true_classes,
    unscored_classes,
)

MAX_PAIRED_CLASSES = 1_000


def bind_scores(measure: Measure, formula: ScoreFormula, evidence: Evidence) -> Statistic:
    """What a measure of scores means here, or an InputError that says why it means nothing."""
    formula, loss = _with_number(measure, formula), formula.loss
    if evidence.items is not None:
        return _bind_items(measure, formula, evidence)
    # Only a Brier score summed over more than two classes can pass 1.
    bounds = (0, 1) if loss is calibration.squared_error else measure.bounds
    if formula.calibrated:
        checked_probabilities(evidence)
    of_one_row = loss is not None or (formula.slopes is not None and not formula.of_pairs)
    if measure.average == "samples" and (evidence.traits.exclusive or not of_one_row):
        raise InputError(f"{measure} is not defined here. Ask for {replace(measure, average='macro')}.")
    # Leaving out the column of a hard class must not raise an average.
    if (measure.average or formula.of_pairs) and (unscored := unscored_classes(evidence)):
        raise InputError(
            f"{measure} needs a score column for {listed(unscored)} too. Add it, or pass {option('exclude')}."
        )
    if loss is not None and measure.average != "weighted":
        return _bind_loss(measure, loss, evidence, bounds)
    if measure.average == "samples":
        return MeanStatistic(partial(_row_areas, cast(areas.Area, formula.value), _included(evidence)))
    views = _views(measure, formula, evidence)
    return ScoreStatistic(formula, views, measure.average, measure.higher_is_better, bounds)


def _bind_items(measure: Measure, formula: ScoreFormula, evidence: Evidence) -> Statistic:
    """A measure of scored items. Without a class or an average, it pools the classes."""
    if not formula.of_items or measure.average == "samples":
        raise InputError(
            f"{measure} is not defined for scored {plural(evidence.traits.item)}, since those that were "
            "never proposed have no score. Ask for average_precision or macro_average_precision."
        )
    average = "micro" if measure.average is None and measure.label is None else measure.average
    views = _views(replace(measure, average=average), formula, evidence)
    return ScoreStatistic(formula, views, average)


def _with_number(measure: Measure, formula: ScoreFormula) -> ScoreFormula:
    """The formula for the number after `@`, if there is one."""
    if measure.at is None:
        return formula
    spelled = quoted(str(measure))
    if formula.at is None:
        raise InputError(f"{spelled} takes no number after @. Ask for {replace(measure, at=None)}.")
    try:
        return formula.at(measure.at)
    except InputError as error:
        raise InputError(f"{spelled}: {error}") from None


def _included(evidence: Evidence) -> tuple[int, ...]:
    return tuple(np.flatnonzero(evidence.included).tolist())


def _is_whole_matrix(measure: Measure, evidence: Evidence) -> bool:
    """Whether a bare name is about competing columns, none of which is the positive one."""
    bare = measure.average is None and measure.label is None
    return (
        bare
        and evidence.positive is None
        and evidence.traits.exclusive
        and evidence.scored_rows.scores.shape[1] > 1
    )


def _views(measure: Measure, formula: ScoreFormula, evidence: Evidence) -> tuple[View, ...]:
    classes, calibrated = _included(evidence), formula.calibrated
    if formula.of_pairs:
        return _pairs(measure, evidence)
    if formula.of_top_class and _is_whole_matrix(measure, evidence):
        return (View("top", tuple(range(len(evidence.classes))), calibrated),)
    if measure.average is None:
        return (class_view(measure.class_index(evidence), calibrated=calibrated),)
    if measure.average != "micro":
        return tuple(class_view(index, calibrated=calibrated) for index in classes)
    if evidence.traits.exclusive and evidence.scored_rows.scores.shape[1] == 1:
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


def _row_areas(area: areas.Area, classes: tuple[int, ...], evidence: Evidence) -> tuple[Units, Floats]:
    return evidence.scored_rows.units, areas.row_areas(
        area, *class_matrices(evidence, classes, calibrated=False)
    )


def _bind_loss(measure: Measure, loss: Loss, evidence: Evidence, bounds: tuple[float, float]) -> Statistic:
    if _is_whole_matrix(measure, evidence):
        per_row = partial(_matrix_losses, loss)
        if loss is calibration.surprise:
            calibration.require_distributions(checked_probabilities(evidence))
        elif len(evidence.classes) > 2:
            bounds = measure.bounds
    else:
        classes = _included(evidence) if measure.average else (measure.class_index(evidence),)
        per_row = partial(_class_losses, loss, classes)

    def mistakes(evidence: Evidence) -> MistakeSizes:
        units, losses = per_row(evidence)
        wrong = blockwise(calibration.surprise_if_wrong, losses)
        mean = weighted_mean(units, wrong)
        typical = weighted_mean(units, np.square(wrong, out=wrong)) / mean
        return MistakeSizes(typical, typical, mean)

    return MeanStatistic(per_row, False, bounds, mistakes=mistakes if loss is calibration.surprise else None)


def _class_losses(loss: Loss, classes: tuple[int, ...], evidence: Evidence) -> tuple[Units, Floats]:
    """Each row's loss, as the mean over those of some classes that have scores."""
    units = evidence.scored_rows.units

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
    matrix, column = checked_probabilities(evidence), class_columns(evidence)[true_classes(evidence)]
    if loss is calibration.surprise:
        return evidence.scored_rows.units, calibration.multiclass_surprise(column, matrix)
    errors = calibration.multiclass_squared_error(column, matrix)
    return evidence.scored_rows.units, errors if len(evidence.classes) > 2 else errors / 2
