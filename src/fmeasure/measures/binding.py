"""From a measure's name to the statistic that it means for some evidence."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.core.units import Units
from fmeasure.measures import pooled
from fmeasure.measures.catalogue import CATALOGUE, TableFormula, ValueFormula
from fmeasure.measures.counts import AmountFormula, ClassFormula, ShareFormula, f_formula
from fmeasure.measures.folds import within_folds
from fmeasure.measures.measure import EVERY_CLASS, Measure
from fmeasure.measures.ranking import COUNTED, counted_at, per_query
from fmeasure.measures.scores import bind_scores
from fmeasure.measures.statistics import (
    ClassStatistic,
    MeanStatistic,
    PooledStatistic,
    ScoreFormula,
    ScoreStatistic,
    Statistic,
)
from fmeasure.measures.unit_values import as_counted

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
    formula, of_scores = measure.definition.formula, measure.reads == "scores"
    if isinstance(formula, ValueFormula) or not evidence.traits.has_truth:
        return BoundMeasure(measure, _bind_values(measure, evidence))
    if evidence.rankings is not None and (
        measure.reads == "rankings" or (of_scores and measure.definition.ranked)
    ):
        return BoundMeasure(measure, bind_ranking(measure))
    if measure.reads == "rankings":
        if evidence.scored is not None and evidence.scored.scores.shape[1] > 1:
            return BoundMeasure(measure, bind_ranking(measure))
        raise InputError(
            evidence.unscored
            or f"{quoted(str(measure))} needs ranked results: pass {option('task', 'retrieval')}, or a "
            f"score for each class as {option('y_score')}."
        )
    if isinstance(formula, ScoreFormula):
        require_scores(evidence, measure)
        statistic = bind_scores(measure, formula, evidence)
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
