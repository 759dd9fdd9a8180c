"""From a measure's name to the statistic that it means for some evidence."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fmeasure.core.classes import ClassFinder, find_class
from fmeasure.core.errors import InputError, listed, on_command_line, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Floats
from fmeasure.core.units import Units
from fmeasure.measures import pooled
from fmeasure.measures.costs import unit_costs
from fmeasure.measures.counts import CLASS_FORMULAS, ClassFormula, f_formula
from fmeasure.measures.measure import EVERY_CLASS, RANK_MEASURES, SCORE_MEASURES, TABLE_MEASURES, Measure
from fmeasure.measures.statistics import ClassStatistic, MeanStatistic, PooledStatistic, Statistic

_POOLINGS = {"macro": pooled.macro, "micro": pooled.micro, "weighted": pooled.weighted}


class BoundMeasure(NamedTuple):
    """A statistic, and which of its columns was asked for. Equal keys mean the same statistic."""

    key: Measure
    statistic: Statistic
    column: int = 0


def bind(measure: Measure, evidence: Evidence) -> BoundMeasure:
    """What a measure means here, or an InputError that says why it means nothing."""
    name = measure.name
    ranked = name in RANK_MEASURES or name == "average_precision" or measure.at is not None
    if ranked and evidence.rankings is not None:
        from fmeasure.measures.ranking import bind_ranking

        return BoundMeasure(measure, bind_ranking(measure))
    if name in RANK_MEASURES or (measure.at is not None and name not in SCORE_MEASURES):
        raise InputError(f"{quoted(str(measure))} needs ranked results: pass {option('task', 'retrieval')}.")
    if name in SCORE_MEASURES:
        require_scores(evidence, measure)
        from fmeasure.measures.scores import bind_scores

        return BoundMeasure(measure, bind_scores(measure, evidence))
    if evidence.tally is None:
        raise InputError(
            f"{measure} needs predictions, and these scores are not probabilities, so 0.5 is no threshold "
            f"for them. Pass {option('threshold')}, or {option('logits', True)} if they are logits."
        )
    return bind_decisions(measure, evidence)


def require_scores(evidence: Evidence, wanted: object) -> None:
    if evidence.scored is None:
        advice = f"{wanted} needs a score for each row: pass {option('y_score')}."
        raise InputError(evidence.unscored or advice)


def bind_decisions(measure: Measure, evidence: Evidence) -> BoundMeasure:
    """A measure of predictions, which need not have been made yet."""
    if measure.name in TABLE_MEASURES:
        return BoundMeasure(measure, _bind_table(measure, evidence))
    return _bind_counts(measure, evidence)


def class_formula(measure: Measure) -> ClassFormula:
    """The count formula that a measure names, with its beta."""
    return CLASS_FORMULAS[measure.name] if measure.beta is None else f_formula(measure.beta)


def class_index(measure: Measure, evidence: Evidence) -> int:
    """The class that a measure without an average is about: the one it names, or the positive one."""
    if measure.label is not None:
        finder = evidence.keep("finder", lambda: ClassFinder(evidence.classes))
        return find_class(measure.label, evidence.classes, f"The class in {quoted(str(measure))}", finder)
    if evidence.positive is not None:
        return evidence.positive
    classes = evidence.classes
    averages = ", ".join(str(replace(measure, average=average)) for average in _POOLINGS)
    one = quoted(str(replace(measure, label=str(classes[-1])))) if classes else "none"
    if evidence.traits.exclusive and len(classes) <= 2:
        advice = f"Name it with {option('pos_label')}, or ask for an average ({averages})"
    else:
        advice = f"Ask for an average ({averages})"
    raise InputError(
        f"{measure} needs a positive class, and the classes are {listed(classes)}.\n"
        f"{advice} or for one class, as in {one}."
    )


def _bind_counts(measure: Measure, evidence: Evidence) -> BoundMeasure:
    formula, traits, average = class_formula(measure), evidence.traits, measure.average
    if formula.negatives and not traits.negatives:
        raise InputError(f"{measure} needs true negatives, which this task does not have.")
    if average is None and measure.label is None and traits.bare in ("micro", "samples"):
        average = traits.bare if formula.share else "micro"
    if average is None:
        return BoundMeasure(
            Measure(measure.name, measure.beta, label=EVERY_CLASS),
            ClassStatistic(formula),
            class_index(measure, evidence),
        )
    key, bounds = Measure(measure.name, measure.beta, average=average), measure.bounds
    if average != "samples":
        pooling, better = _POOLINGS[average](formula), formula.higher_is_better
        return BoundMeasure(
            key, PooledStatistic(pooling, evidence.included, formula, average, better, bounds)
        )
    if traits.exclusive:
        raise InputError(f"{measure} is for rows with several labels. With one label a row, use accuracy.")
    return BoundMeasure(key, MeanStatistic(partial(_unit_values, formula), formula.higher_is_better, bounds))


def _unit_values(formula: ClassFormula, evidence: Evidence) -> tuple[Units, Floats]:
    tally = evidence.tally
    assert tally is not None
    values = formula(evidence.keep("unit counts", lambda: tally.unit_counts(evidence.included)))
    # As in trec_eval, a query with nothing to score counts as 0.
    return tally.units, values if evidence.rankings is None else np.fmax(values, 0)


def _all_right(evidence: Evidence) -> tuple[Units, Floats]:
    assert evidence.tally is not None
    counts = evidence.tally.unit_counts(_every_class(evidence))
    return evidence.tally.units, 1.0 * (counts.fp + counts.fn == 0)


def _every_class(evidence: Evidence) -> Bools:
    return np.ones(len(evidence.classes), dtype=bool)


def _bind_table(measure: Measure, evidence: Evidence) -> Statistic:
    name, every = measure.name, _every_class(evidence)
    if measure.average or measure.label is not None:
        bare = replace(measure, average=None, label=None)
        raise InputError(f"{bare} describes the whole table, so it takes no class or average.")
    if name == "f_of_macro":
        assert measure.beta is not None
        return PooledStatistic(pooled.f_of_macro(measure.beta), evidence.included)
    if name in ("cost", "mean_cost"):
        _require_prices(name, evidence)
        return MeanStatistic(unit_costs, higher_is_better=False, bounds=measure.bounds, total=name == "cost")
    if evidence.traits.exclusive:
        if name == "accuracy":
            recall = CLASS_FORMULAS["recall"]
            return PooledStatistic(pooled.micro(recall), every, recall, "micro")
        return PooledStatistic(getattr(pooled, name), every, bounds=measure.bounds)
    if name == "accuracy" and evidence.traits.negatives:
        return MeanStatistic(_all_right)
    raise InputError(f"{name} is defined for one label a row. Here, ask for micro_f1 or macro_f1.")


def _require_prices(name: str, evidence: Evidence) -> None:
    if evidence.settings.prices is None:
        how = "--miss-cost, --false-alarm-cost or --alert-cost" if on_command_line.get() else "cost=Cost(...)"
        raise InputError(f"{name} needs prices: pass {how}.")
    binary = len(evidence.classes) <= 2 or evidence.settings.pos_label is not None
    if evidence.traits.exclusive and evidence.positive is None and binary and evidence.included.sum() > 1:
        raise InputError(
            f"A miss and an alert are those of the positive one of two classes, and the classes are "
            f"{listed(evidence.classes)}.\n"
            f"Name it with {option('pos_label')}, and both with {option('labels')}."
        )
