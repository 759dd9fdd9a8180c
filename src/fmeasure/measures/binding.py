"""From a measure's name to the statistic that it means for some evidence."""

from dataclasses import replace
from functools import partial
from itertools import chain, permutations
from typing import NamedTuple, cast

import numpy as np

from fmeasure.core.errors import InputError, listed, option, plural, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.core.units import Units
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures import areas, calibration, pooled
from fmeasure.measures.calibration import Loss
from fmeasure.measures.catalogue import CATALOGUE, TableFormula, ValueFormula
from fmeasure.measures.counts import AmountFormula, ClassFormula, ShareFormula, f_formula
from fmeasure.measures.folds import within_folds
from fmeasure.measures.measure import EVERY_CLASS, Measure
from fmeasure.measures.ranking import COUNTED, counted_at, per_query
from fmeasure.measures.statistics import (
    ClassStatistic,
    MeanStatistic,
    MistakeSizes,
    PooledStatistic,
    ScoreFormula,
    ScoreStatistic,
    Statistic,
    weighted_mean,
)
from fmeasure.measures.unit_values import as_counted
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
_POOLINGS = {"macro": pooled.macro, "micro": pooled.micro, "weighted": pooled.weighted}


class BoundMeasure(NamedTuple):
    """A statistic, and which of its columns was asked for. Equal keys mean the same statistic."""

    key: Measure
    statistic: Statistic
    column: int = 0


def bind(measure: Measure, evidence: Evidence) -> BoundMeasure:
    """What a measure means here, or an InputError that says why it means nothing."""
    runs = evidence.runs
    evidence = runs[0]  # All runs have the same classes and the same kind of output.
    formula = measure.definition.formula
    if isinstance(formula, ValueFormula) or not evidence.traits.has_truth:
        return BoundMeasure(measure, _bind_values(measure, evidence))
    if evidence.rankings is not None and measure.reads == "scores" and measure.definition.ranked:
        return BoundMeasure(measure, bind_ranking(measure))
    if measure.reads == "rankings":
        if evidence.rankings is not None or (evidence.scored and evidence.scored.scores.shape[1] > 1):
            return BoundMeasure(measure, bind_ranking(measure))
        raise InputError(
            evidence.unscored
            or f"{quoted(str(measure))} needs ranked results: pass {option('task', 'retrieval')}, or a "
            f"score for each class as {option('y_score')}."
        )
    if isinstance(formula, ScoreFormula):
        require_scores(evidence, measure)
        statistic = _bind_scores(measure, formula, evidence)
        if evidence.units.fold is not None and isinstance(statistic, ScoreStatistic) and formula.of_order:
            each = [within_folds(view, runs, measure) for view in statistic.views]
            statistic = replace(statistic, views=tuple(chain(*each)), folds=max(map(len, each), default=0))
        return BoundMeasure(measure, statistic)
    if evidence.tally is None:
        raise InputError(
            f"{measure} needs predictions, and these scores are not probabilities, so 0.5 is no threshold "
            f"for them. Pass {option('threshold')}, or {option('logits', True)} if they are logits."
        )
    return bind_decisions(measure, evidence)


def _bind_values(measure: Measure, evidence: Evidence) -> MeanStatistic:
    if evidence.traits.has_truth:
        raise InputError(f"{measure} is that of a number for each example: pass {option('task', 'values')}.")
    if not isinstance(measure.definition.formula, ValueFormula) or measure != Measure(measure.name):
        raise InputError(f"{measure} needs a truth. Of plain values, ask for mean, mean_score or mean_loss.")
    return MeanStatistic(_given_values, measure.higher_is_better, measure.bounds)


def _given_values(evidence: Evidence) -> tuple[Units, Floats]:
    return evidence.scored_rows.units, evidence.scored_rows.scores[:, 0]


def require_scores(evidence: Evidence, wanted: object) -> None:
    if evidence.scored is None and evidence.items is None:
        advice = f"{wanted} needs a score for each row: pass {option('y_score')}."
        raise InputError(evidence.unscored or advice)


def bind_decisions(measure: Measure, evidence: Evidence) -> BoundMeasure:
    """A measure of predictions, which need not have been made yet."""
    formula = measure.definition.formula
    if not isinstance(formula, TableFormula):
        return _bind_counts(measure, evidence)
    if measure.average or measure.label is not None:
        bare = replace(measure, average=None, label=None)
        raise InputError(f"{bare} describes the whole table, so it takes no class or average.")
    return BoundMeasure(measure, formula.bind(evidence, 1.0 if measure.beta is None else measure.beta))


def class_formula(measure: Measure) -> ClassFormula:
    """The count formula that a measure names, with its beta."""
    formula = measure.definition.formula if measure.beta is None else f_formula(measure.beta)
    if not isinstance(formula, ShareFormula | AmountFormula):
        raise InputError(f"{measure} is not worked out from the counts of a class, as precision and F are.")
    return formula


def _bind_counts(measure: Measure, evidence: Evidence) -> BoundMeasure:
    formula, traits, average = class_formula(measure), evidence.traits, measure.average
    if formula.negatives and not traits.negatives:
        raise InputError(f"{measure} needs true negatives, which this task does not have.")
    if average is None and measure.label is None and traits.bare in ("micro", "samples"):
        average = traits.bare if formula.share else "micro"
    if average is None:
        key = Measure(measure.name, measure.beta, label=EVERY_CLASS)
        return BoundMeasure(key, ClassStatistic(formula), measure.class_index(evidence))
    key, bounds = Measure(measure.name, measure.beta, average=average), measure.bounds
    better = formula.higher_is_better
    if average != "samples":
        pooling = _POOLINGS[average](formula)
        return BoundMeasure(
            key, PooledStatistic(pooling, evidence.included, formula, average, better, bounds)
        )
    if traits.exclusive:
        raise InputError(f"{measure} is for rows with several labels. With one label a row, use accuracy.")
    return BoundMeasure(key, MeanStatistic(partial(_unit_values, formula), better, bounds))


def _unit_values(formula: ClassFormula, evidence: Evidence) -> tuple[Units, Floats]:
    evidence = as_counted(formula, evidence)
    tally = evidence.outcomes
    values = formula(evidence.keep("unit counts", lambda: tally.unit_counts(evidence.included)))
    return tally.units, np.fmax(values, 0) if evidence.traits.empty_is_zero else values


def bind_ranking(measure: Measure) -> MeanStatistic:
    """The mean over queries that a measure names, or an InputError that says why it names none."""
    formula, at, text = measure.definition.ranked, measure.at, quoted(str(measure))
    if measure.label is not None or measure.average not in (None, "samples"):
        bare = Measure(measure.name, measure.beta, at)
        raise InputError(f"{bare} is a mean over queries, so it takes no class or average.")
    if formula is None or (formula.at is None and at is not None):
        cut = [name for name, row in CATALOGUE.items() if row.ranked and row.ranked.at == "rank"]
        *most, last = ("f1" if name == "f" else name for name in cut)
        raise InputError(
            f"{text} is not a measure of ranked results. A cut-off goes with {', '.join(most)} and {last}."
        )
    if at is not None and formula.at == "recall" and at > 1:
        raise InputError(f"In {text}, the number after @ is a level of recall, from 0 to 1.")
    if at is not None and formula.at == "rank" and (at < 1 or at % 1):
        raise InputError(f"In {text}, the number after @ is a rank: a whole number of 1 or more.")
    value = partial(counted_at, formula=class_formula(measure)) if formula is COUNTED else formula.value
    return MeanStatistic(partial(per_query, value, np.inf if at is None else at))


def _bind_scores(measure: Measure, formula: ScoreFormula, evidence: Evidence) -> Statistic:
    """What a measure of scores means here, or an InputError that says why it means nothing."""
    formula, loss = _with_number(measure, formula), formula.loss
    if evidence.items is not None:
        return _bind_items(measure, formula, evidence)
    # Only a Brier score summed over more than two classes can pass 1.
    bounds = (0, 1) if loss is calibration.squared_error else measure.bounds
    if formula.calibrated:
        checked_probabilities(evidence)
    of_one_row = loss is not None or (formula.of_order and not formula.of_pairs)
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
