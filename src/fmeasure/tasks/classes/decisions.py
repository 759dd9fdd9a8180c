"""Settling scores: their classes, and the decisions that a threshold or the largest column makes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fmeasure.core.classes import find_class
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.scored import ScoredRows, decisions
from fmeasure.core.settings import DEFAULT_THRESHOLD, Settings
from fmeasure.core.types import Bools, Floats, Label
from fmeasure.kernels.largest import largest
from fmeasure.tasks.classes.counting import tally_flags, tally_labels
from fmeasure.tasks.classes.score_columns import match_columns
from fmeasure.tasks.classes.spelling import spelled

Columns = tuple[Label, ...] | str | None
"""The class of each score column; or why they have none; or None for a single vector."""

_CONFIDENCES = (
    "Every score is from 0.5 to 1, like the confidence in a predicted label. "
    "Scores must be those of the positive class: take 1 - score where the other class is predicted."
)


def column_classes(observed: Observed, classes: Sequence[Label], settings: Settings) -> Columns:
    scored = observed.scored
    if scored is None or not isinstance(scored.truth, Coded):
        return scored.columns if scored else None
    if scored.scores.shape[1] == 1:
        return None
    try:
        return match_columns(scored.columns, scored.scores.shape[1], classes, settings)
    except InputError as error:
        return str(error)


def with_scores(
    evidence: Sequence[Evidence],
    observed: Sequence[Observed],
    columns: Sequence[Columns],
    respelled: Mapping[Label, Label],
) -> list[Evidence]:
    """Add each model's scores, with the class of each column."""
    first, raw = evidence[0], observed[0].scored
    assert raw is not None
    columns = [_vector_class(first) if found is None else found for found in columns]
    confident = any(map(_may_be_confidences, observed))
    if confident and first.tally is not None and first.positive is not None:
        tp, fp, fn, tn = first.counts.of(np.array([first.positive]))
        if (tp + fp).any() and (fn + tn).any():
            columns = [f"{_CONFIDENCES} If they already are, leave out {option('y_pred')}."]
    if unusable := next((why for why in columns if isinstance(why, str)), ""):
        if first.tally is None:
            raise InputError(unusable)
        note = "The scores are not used. " + unusable.replace("\n", " ")
        return [replace(model, unscored=unusable, notes=(note,)) for model in evidence]
    truth = _settled_truth(raw.truth, respelled, first.classes) if isinstance(raw.truth, Coded) else None
    scored = [
        replace(model.scored, truth=model.scored.truth if truth is None else truth, columns=tuple(names))
        for model, names in zip(observed, columns, strict=True)
        if model.scored is not None and names is not None
    ]
    notes = (_CONFIDENCES,) if confident else _by_position(raw.columns, scored[0].columns or ())
    return [replace(model, scored=rows, notes=notes) for model, rows in zip(evidence, scored, strict=True)]


def _may_be_confidences(model: Observed) -> bool:
    """The probability of whichever of two classes was predicted is never below a half."""
    scored = model.scored
    if scored is None or scored.scores.shape[1] > 1 or not isinstance(scored.truth, Coded):
        return False
    heads = scored.scores[:64], scored.scores
    return scored.units.rows >= 20 and all(part.min() >= 0.5 and part.max() <= 1 for part in heads)


def _by_position(headers: tuple[Label, ...] | None, classes: tuple[Label, ...]) -> tuple[str, ...]:
    """Names that played no part in the matching may mean another order."""
    pairs = list(zip(headers or (), classes, strict=False))
    if len(pairs) < 2 or all(
        not isinstance(header, str) or str(label).casefold() in header.casefold() for header, label in pairs
    ):
        return ()
    return (
        f"The score columns {listed(headers or ())} were taken in order, as the classes {listed(classes)}.",
    )


def _vector_class(evidence: Evidence) -> Columns:
    classes = evidence.classes
    if evidence.positive is not None:
        return (classes[evidence.positive],)
    if len(classes) > 2:
        return (
            f"One score a row fits two classes, but the classes are {listed(classes)}.\n"
            "Pass a score column for each class."
        )
    return (
        f"The scores need a positive class, and the classes are {listed(classes)}.\n"
        f"Name the class that high scores point to with {option('pos_label')}."
    )


def _settled_truth(truth: Coded, respelled: Mapping[Label, Label], classes: tuple[Label, ...]) -> Coded:
    if respelled and truth.values is not None:
        truth = Coded(truth.codes, spelled(truth.values, respelled))
    return truth.over(classes)


def with_own_thresholds(evidence: Sequence[Evidence], models: Sequence[str]) -> Sequence[Evidence]:
    """With one label a row, several thresholds are those of several models: by name, or in their order."""
    settings = evidence[0].settings
    given = settings.threshold
    if len(evidence) == 1 or not evidence[0].traits.exclusive or not isinstance(given, Mapping | tuple):
        return evidence
    pairs = zip(models, given, strict=False) if isinstance(given, tuple) else given.items()
    each = {str(name): threshold for name, threshold in pairs}
    if len(given) != len(models) or each.keys() != set(models):
        raise InputError(f"{option('threshold')} must be one for all, or one for each of {listed(models)}.")
    return [
        replace(found, settings=replace(settings, threshold=each[name]))
        for name, found in zip(models, evidence, strict=True)
    ]


def decide(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Give settled scores the tally of their decisions. Without a threshold, only probabilities get one."""
    first = evidence[0]
    scored = [model.scored for model in evidence if model.scored is not None]
    settings, truth, units = first.settings, scored[0].truth, scored[0].units
    binary = first.positive is not None or not isinstance(truth, Coded)
    if settings.threshold is not None and not binary:
        raise InputError(
            f"{option('threshold')} needs two classes, one of them positive, but the classes are "
            f"{listed(first.classes)}.\nLeave it out to predict the class with the largest score."
        )
    if settings.threshold is None and binary and all(model.has_probabilities for model in evidence):
        settings = replace(settings, threshold=DEFAULT_THRESHOLD)
        evidence = [replace(model, settings=settings) for model in evidence]
    if settings.threshold is not None:
        tallies = tally_flags(evidence, [rows.truth for rows in scored], list(map(_flags, evidence)), units)
    elif isinstance(truth, Coded) and all(rows.scores.shape[1] > 1 for rows in scored):
        predictions = [Coded(largest(rows.scores), rows.columns) for rows in scored]
        tallies = tally_labels(truth, predictions, units, first.classes)
    else:
        return list(evidence)
    return [replace(model, tally=tally) for model, tally in zip(evidence, tallies, strict=True)]


def _flags(evidence: Evidence) -> Bools:
    """What the threshold flags: a column for each label, or that of the positive class."""
    scored, settings, positive = evidence.scored, evidence.settings, evidence.positive
    assert scored is not None
    if positive is not None and not isinstance(settings.threshold, float):
        raise InputError(
            f"With one label a row, {option('threshold')} is one number, not one for each class."
        )
    thresholds = thresholds_of(scored, settings)
    flags = decisions(scored.scores, thresholds, logits=settings.logits, exclusive=positive is not None)
    return (
        flags
        if positive is None
        else flags[:, (scored.columns or ()).index(evidence.classes[positive]), None]
    )


def thresholds_of(scored: ScoredRows, settings: Settings) -> Floats:
    """The threshold of all columns, or of each."""
    threshold, columns = settings.threshold, scored.columns or ()
    if isinstance(threshold, Mapping):
        found = np.full(len(columns), np.nan)
        for name, value in threshold.items():
            found[find_class(name, columns, "The label of a threshold")] = value
        if lacking := [label for label, value in zip(columns, found, strict=True) if value != value]:
            raise InputError(f"{option('threshold')} has no value for {listed(lacking)}.")
        return found
    if isinstance(threshold, tuple) and len(threshold) != len(columns):
        raise InputError(f"There are {len(threshold)} thresholds for {len(columns)} score columns.")
    labels = settings.labels or columns
    if isinstance(threshold, tuple) and labels != columns and set(labels) == set(columns):
        raise InputError(
            f"{option('labels')} and the score columns stand in different orders, so a list of thresholds "
            "could follow either.\nPass a mapping from each label to its threshold."
        )
    return np.asarray(threshold, dtype=np.float64)
