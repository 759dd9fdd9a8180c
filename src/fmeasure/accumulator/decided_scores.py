"""Keeping what scores decide, and not the scores.

A multiclass matrix becomes the number of its largest column. Binary scores that would be decided alike under
any choice of positive class are merged, and one of them stands for all. Multilabel scores become a tally.
"""

from dataclasses import replace
from functools import reduce
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from fmeasure.accumulator.batch_schema import Layout
from fmeasure.arrays.containers import family, to_numpy
from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DEFAULT_RULE, ModelScores, Threshold
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.scored import ScoredRows, are_probabilities
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Floats, Label
from fmeasure.core.units import Units
from fmeasure.inputs.rows import Source
from fmeasure.tasks.classes.counting import tally_labels
from fmeasure.tasks.task import Task
from fmeasure.verbs.job import Job

UNSCORED = "This accumulator keeps no scores. For measures that need them, leave out keep_scores=False."


class Largest(NamedTuple):
    """For each row of a matrix of `width` columns, which is the largest; NaN where the row holds one."""

    column: Floats
    width: int


def largest_columns(scores: Any) -> Floats:
    """The first largest column of each row of an array or tensor, as floats, so that NaN can stay NaN."""
    if isinstance(scores, np.ndarray) or (scores.is_cpu and scores.element_size() >= 4):
        scores = to_numpy(scores)
        columns: Floats = scores.argmax(axis=1).astype(np.float64)
        if scores.size and isnan(scores.item(scores.argmax())):  # To argmax, NaN is the largest of all.
            columns[np.isnan(scores).any(axis=1)] = np.nan
        return columns
    best, columns = scores.detach().max(dim=1)
    return to_numpy(columns.float().masked_fill(best.isnan(), np.nan)).astype(np.float64)


def is_float_matrix(scores: Any) -> bool:
    if type(scores) is np.ndarray:
        return scores.ndim == 2 and scores.dtype.kind == "f"
    return (
        family(scores) == "torch" and scores.ndim == 2 and scores.is_floating_point() and not scores.is_sparse
    )


def reduced_on_device(scores: Any, task: Task, settings: Settings) -> Any:
    """A matrix of scores cut down where it lies: to a `Largest`, or to stand-ins that decide as it does."""
    if task.form == "nested" or not is_float_matrix(scores):
        return scores
    if task.form == "label":
        return Largest(largest_columns(scores), scores.shape[1]) if scores.shape[1] > 2 else scores
    threshold = DEFAULT_RULE if settings.threshold is None and settings.logits else settings.threshold
    if family(scores) != "torch" or not isinstance(threshold, Threshold | None):
        return scores
    scores = scores.detach() if scores.element_size() >= 4 else scores.detach().float()
    usable = (scores >= 0) & (scores <= 1) if threshold is None else ~scores.isnan()
    if not usable.all():
        return scores
    dtype = np.float64 if scores.element_size() == 8 else np.float32
    flags = to_numpy(scores >= (threshold or DEFAULT_RULE).least_flagged(logits=settings.logits, dtype=dtype))
    return flags if threshold is None else np.where(flags, np.inf, -np.inf)


def decisions_only(observed: Observed, job: Job) -> Observed:
    """A batch without the scores that its decisions do not need."""
    scored = observed.scored
    assert scored is not None
    if observed.tally is not None:
        return replace(observed, scored=None)
    if not decidable(scored.scores, job.task, job.settings):
        raise InputError(
            f"These scores are not probabilities, so keep_scores=False would keep nothing of them.\n"
            f"Give the accumulator a {option('threshold')}, or {option('logits', True)} if they are logits."
        )
    if not isinstance(scored.truth, Coded):
        plain = Observed(scored=replace(scored, units=Units.of(len(scored.units))))
        _, (evidence,) = replace(job, settings=replace(job.settings, exclude=())).settle([plain], Source())
        assert evidence.tally is not None
        return Observed(evidence.tally.with_units(scored.units), facts=observed.facts)
    if scored.scores.shape[1] > 2:
        scored = replace(scored, scores=largest_columns(scored.scores)[:, None], columns=None)
    return replace(observed, scored=scored)


def decidable(scores: Floats, task: Task, settings: Settings) -> bool:
    """Whether scores of shape (rows, columns) make predictions."""
    competing = task.form == "label" and scores.shape[1] > 1
    given = settings.threshold is not None or settings.logits
    return competing or given or are_probabilities(scores)


def merged_decisions(scored: ScoredRows, width: int, settings: Settings) -> ScoredRows:
    """One row for all that agree in their truth and in all that a decision reads of their scores."""
    assert isinstance(scored.truth, Coded)
    scores = scored.scores
    keys: list[Array] = [scores[:, 0].astype(np.int64)] if width > 2 else []
    if width <= 2:
        rule = settings.threshold if isinstance(settings.threshold, Threshold) else DEFAULT_RULE
        flags = rule.apply(ModelScores(scores, logits=settings.logits, exclusive=True))
        traits = [*flags.T, scores[:, 0] < scores[:, -1], ((scores < 0) | (scores > 1)).any(axis=1)]
        keys = [reduce(lambda key, trait: 2 * key + trait, traits, np.zeros(len(scores), np.uint8))]
    units, sample = scored.units.condense_by_sample([scored.truth.codes, *keys])
    return replace(scored.take(sample), units=units)


def settle_largest(
    observed: Observed, layout: Layout, columns: tuple[Label, ...] | None, job: Job
) -> Evidence:
    """Settle rows that hold only their largest column, given the class of each column.

    Without those, the truth stands in for the predictions, and the evidence's scores say what they are.
    """
    rows = observed.scored
    assert rows is not None
    assert isinstance(rows.truth, Coded)
    if job.settings.threshold is not None:
        raise InputError(
            f"{option('threshold')} needs two classes, but y_score has {layout.width:,} columns.\n"
            "Leave it out to predict the class with the largest score."
        )
    predicted = rows.truth if columns is None else Coded(rows.scores[:, 0].astype(np.int64), columns)
    (tally,) = tally_labels(rows.truth, [predicted], rows.units)
    # A column is a class even if no row chose it, so one row of zeros stands in for the matrix.
    matrix = replace(rows.take(np.arange(1)), scores=np.zeros((1, layout.width)), columns=layout.headers)
    _, (evidence,) = job.settle([Observed(tally, matrix, facts=observed.facts)], Source())
    if evidence.scored is None:
        raise InputError(evidence.unscored)
    return evidence
