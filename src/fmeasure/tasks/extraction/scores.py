"""The scores of extracted items: reading them, and cutting them at a threshold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, islice
from operator import itemgetter

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.classes import ClassFinder
from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DecisionRule, LabelThresholds, RulePerModel, Threshold
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.scored import flagged
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Floats, Ints
from fmeasure.tasks.cells import cells, with_text_parsed
from fmeasure.tasks.missing import filled, missing_cells

SCORE_KEYS = ("score", "confidence", "probability", "prob")
"""The keys under which an item may hold its score. The first that it has counts."""

KEEP_ALL = Threshold(-np.inf)
"""The threshold under which a task requires every item to have a score, and cuts none."""


def score_in(item: Mapping[Container, Container]) -> Container:
    """Return what a mapping holds as its score, or None."""
    for key in SCORE_KEYS:
        if (score := item.get(key)) is not None:
            return score
    return None


def scores_in(items: Sequence[Mapping[Container, Container]]) -> list[Container]:
    """Return the score of each of some mappings, without a Python step for each if all have the usual key."""
    try:
        return list(map(itemgetter(SCORE_KEYS[0]), items))
    except KeyError:
        return list(map(score_in, items))


def as_scores(values: Sequence[Container]) -> Floats:
    """Return scores as an array, with NaN for whatever is no finite number.

    float32 stays float32, so that the one which prints as 0.7 reaches a threshold of 0.7. No scores at all
    are float32 too, because joining them to another batch must not widen that.
    """
    kinds = set(map(type, values))
    if kinds <= {np.float32}:
        scores = np.array(values, np.float32)
    else:
        scores = np.array(values if kinds <= {float, np.float64} else list(map(_number, values)), np.float64)
    return np.where(np.isfinite(scores), scores, np.nan)


def _number(value: Container) -> float:
    value = plain_label(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return np.nan
    return float(value) if abs(value) < 1e308 else np.nan


def rule_of_each_model(settings: Settings, models: Sequence[str], size: int) -> Sequence[DecisionRule | None]:
    """Return the rule that cuts each of `size` models. Several numbers may be one for each model."""
    given = settings.threshold
    if given is not None and settings.logits:
        raise InputError(
            f"The scores of extracted items are cut as they are. Leave out {option('logits')}, and give "
            f"{option('threshold')} on their own scale."
        )
    if given is None or size == 1:
        return [None if given is None else settings.rule] * size
    if isinstance(given, LabelThresholds) and set(map(str, given.labels or models)) == set(models):
        given = RulePerModel(tuple(map(Threshold, given.values)), given.labels)
    return given.in_order_of(tuple(models)) if isinstance(given, RulePerModel) else [given] * size


def reaching(scores: Floats, classes: Coded, rule: DecisionRule) -> Bools:
    """Return which items reach the one threshold of a rule, or that of their class."""
    if isinstance(rule, Threshold):
        return flagged(scores, rule.value)
    if not isinstance(rule, LabelThresholds) or rule.labels is None:
        raise InputError(
            f"For extracted items, {option('threshold')} is one number, or a number for each type or field "
            "by its name."
        )
    codes, names = classes.dense()
    found = list(map(ClassFinder(rule.labels), names))
    if lacking := [name for name, place in zip(names, found, strict=True) if place is None]:
        raise InputError(
            f"{option('threshold')} has no value for {listed(lacking)}, only for {listed(rule.labels)}. Give "
            "each class that is predicted a threshold."
        )
    return flagged(scores, np.array(rule.values)[np.array(found, np.int64)][codes])


def cut_documents(outputs: Container, kept: Callable[[Column], list[Container]]) -> Container:
    """Return a model's documents, as a list or keyed as they were, with only the items that are `kept`."""
    keyed = isinstance(outputs, Mapping)
    column = with_text_parsed(Column(list(outputs.values()) if keyed else outputs, "y_score"))
    found = cut_column(column, kept).data
    return dict(zip(outputs, found, strict=True)) if keyed else found


def cut_column(column: Column, kept: Callable[[Column], list[Container]]) -> Column:
    """Cut each document of a column. A missing one stays as it is, so that it still counts as unanswered."""
    documents, missing = cells(column), missing_cells(column).rows
    found = kept(filled(replace(column, data=documents), missing, lambda row: []))
    return filled(replace(column, data=found), missing, documents.__getitem__)


def by_document(items: Sequence[Container], document: Ints, flags: Bools, size: int) -> list[Container]:
    """Return a list of the flagged items for each of `size` documents."""
    kept = compress(items, flags.tolist())
    return [list(islice(kept, length)) for length in np.bincount(document[flags], minlength=size).tolist()]
