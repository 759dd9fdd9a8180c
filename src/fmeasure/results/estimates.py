"""Values and intervals, worked out for all groups and classes at once and only when they are read."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fmeasure.core.errors import InputError
from fmeasure.core.estimate import Estimate
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Numbers
from fmeasure.inference.intervals import Intervals, intervals
from fmeasure.measures.binding import BoundMeasure, bind
from fmeasure.measures.measure import EVERY_CLASS, THREE, Measure
from fmeasure.measures.statistics import ClassStatistic

Entry = dict[str, Any]
"""An estimate as it stands in JSON."""

_RANKED = ("precision@10", "recall@10", "f1@10", "ndcg@10", "ndcg", "r_precision", "reciprocal_rank")


def values_of(bound: BoundMeasure, evidence: Evidence) -> Numbers:
    return evidence.keep(("values", bound.key), lambda: bound.statistic.values(evidence))


def intervals_of(bound: BoundMeasure, evidence: Evidence) -> Intervals:
    return evidence.keep(("intervals", bound.key), lambda: intervals(bound.statistic, evidence))


def estimate(bound: BoundMeasure, evidence: Evidence, group: int) -> Estimate:
    value = values_of(bound, evidence)[group, bound.column].item()
    return Estimate(value, lambda: intervals_of(bound, evidence).at(group, bound.column))


def expand(measure: Measure, evidence: Evidence) -> dict[str, BoundMeasure]:
    """A measure by its name; for `[*]`, one for each class."""
    if measure.label != EVERY_CLASS:
        return {str(measure): bind(measure, evidence)}
    stem, labels = str(replace(measure, label=None)), [str(label) for label in evidence.classes]
    first = bind(replace(measure, label=labels[0]), evidence) if labels else None
    if first and isinstance(first.statistic, ClassStatistic):
        return {
            f"{stem}[{label}]": BoundMeasure(first.key, first.statistic, i) for i, label in enumerate(labels)
        }
    return {f"{stem}[{label}]": bind(replace(measure, label=label), evidence) for label in labels}


def headline(evidence: Evidence) -> str:
    """The one measure that best sums up a model."""
    if evidence.tally is None:
        return "roc_auc" if evidence.positive is not None else "macro_roc_auc"
    if evidence.positive is not None or evidence.traits.bare in ("micro", "samples"):
        return "f1"
    return "macro_f1"


def default_measures(evidence: Evidence) -> dict[str, BoundMeasure]:
    """All of the usual measures that mean something for this evidence."""
    found: dict[str, BoundMeasure] = {}
    for name in _usual(evidence):
        try:
            found |= expand(Measure.parse(name), evidence)
        except InputError:
            continue
    return found


def _usual(evidence: Evidence) -> Iterable[str]:
    yield from THREE
    if evidence.rankings is not None:
        yield from ("average_precision", *_RANKED)
        return
    for average in ("macro", "weighted", "micro", *("samples",) * evidence.traits.negatives):
        yield from (f"{average}_{name}" for name in THREE)
    yield from ("accuracy", "balanced_accuracy", "mcc", "specificity")
    yield from ("tp", "fp", "fn", "tn", "cost", "mean_cost")
    if evidence.scored is not None:
        average = "" if evidence.positive is not None else "macro_"
        yield from (f"{average}roc_auc", f"{average}average_precision", "brier", "log_loss")
        if evidence.positive is not None:
            yield from ("miscalibration", "discrimination", "uncertainty", "ece")
    yield from (f"{name}[*]" for name in (*THREE, "support"))


def entries(
    measures: dict[str, BoundMeasure], evidence: Evidence, groups: Iterable[int]
) -> list[dict[str, Entry]]:
    """Every measure of some groups as JSON. A group leaves out the classes that it does not have."""
    tables: dict[int, tuple[list[Any], ...]] = {}
    groups = list(groups)
    for bound in measures.values():
        if id(bound.statistic) not in tables:
            found = intervals_of(bound, evidence)
            arrays = values_of(bound, evidence), found.low, found.high
            tables[id(bound.statistic)] = tuple(json_lists(array[groups]) for array in arrays)
    grouped = evidence.units.group is not None
    rows: list[tuple[Any, ...]] = [
        (name, *tables[id(bound.statistic)], bound.column, grouped and _is_class(name, bound))
        for name, bound in measures.items()
    ]
    present = evidence.counts.present[groups].tolist() if evidence.tally else []
    return [
        {
            name: {"value": value[i][column], "low": low[i][column], "high": high[i][column]}
            for name, value, low, high, column, optional in rows
            if not optional or present[i][column]
        }
        for i in range(len(groups))
    ]


def _is_class(name: str, bound: BoundMeasure) -> bool:
    return name.endswith("]") and isinstance(bound.statistic, ClassStatistic)


def json_lists(array: Numbers) -> list[Any]:
    """Nested lists with None in place of NaN and infinities."""
    finite = np.isfinite(array)
    found: list[Any] = (array if finite.all() else np.where(finite, array, None)).tolist()  # type: ignore[call-overload]
    return found
