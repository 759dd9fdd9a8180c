"""Keeping many batches small: merging equal rows, rounding scores, and keeping only what scores decide.

With `keep_scores=False`, a multiclass matrix becomes the index of its largest column, and multilabel scores
become a tally. Binary scores cannot be decided before the positive class is known, so those that would be
decided alike are merged, and one of them stands for all.
"""

from dataclasses import replace
from functools import reduce
from math import isnan
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import family, to_numpy
from fmeasure.core import rounding
from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DEFAULT_RULE, ModelScores, Threshold
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Observed
from fmeasure.core.row_tallies import FlagTally
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.scored import ScoredRows, are_probabilities
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Floats
from fmeasure.core.units import Units, ones
from fmeasure.tasks.classes.decisions import label_flags
from fmeasure.tasks.task import Task


def with_shared_ones(units: Units) -> Units:
    """Let the counts of units from a file or a pickle take no memory again, if they are all 1."""
    if not (units.n == 1).all():
        return units
    n = ones(len(units))
    return replace(units, n=n) if units.weighted else replace(units, n=n, weight=n, square=n)


def within_limit(scored: ScoredRows, bits: int, settings: Settings) -> tuple[ScoredRows, int]:
    """Round binary scores to the finest grid that meets the limit, and merge equal rows.

    `bits` is the coarsest grid that any of the rows are on already, or 0. The grid used is returned too.
    """
    labels = _true_labels(scored)
    scores, cuts = scored.scores[:, 0], rounding.decisive_cuts(settings, scored.scores.dtype)
    steps = ScoreTally.of(np.zeros(len(scores), dtype=bool), scores).scores
    for grid in (0, *rounding.GRIDS):
        if bits and not 0 < grid <= bits:
            continue
        steps = rounding.rounded_down(steps, grid, cuts) if grid else steps
        if np.count_nonzero(steps[1:] != steps[:-1]) < rounding.MAX_DISTINCT_SCORES:
            break
    scores = rounding.rounded_down(scores, grid, cuts) if grid else scores
    words = np.dtype(f"i{scores.itemsize}")
    (truth, merged), units = scored.units.condense([labels.codes, scores.view(words)])
    scores = merged.astype(words).view(scores.dtype)[:, None]
    return ScoredRows(units, Coded(truth, labels.values), scores, scored.columns), grid


class Largest(NamedTuple):
    """For each row of a matrix of `width` columns, which is the largest; NaN where the row holds one."""

    column: Floats
    width: int


def largest_columns(scores: Container) -> Floats:
    """The first largest column of each row of an array or tensor, as floats, so that NaN can stay NaN."""
    if isinstance(scores, np.ndarray) or (scores.is_cpu and scores.element_size() >= 4):
        scores = to_numpy(scores)
        columns: Floats = scores.argmax(axis=1).astype(np.float64)
        if scores.size and isnan(scores.item(scores.argmax())):  # To argmax, NaN is the largest of all.
            columns[np.isnan(scores).any(axis=1)] = np.nan
        return columns
    best, columns = scores.detach().max(dim=1)
    return to_numpy(columns.float().masked_fill(best.isnan(), np.nan)).astype(np.float64)


def is_float_matrix(scores: Container) -> bool:
    """Whether scores are a dense array or tensor of floats, with two dimensions."""
    if type(scores) is np.ndarray:
        return scores.ndim == 2 and scores.dtype.kind == "f"
    return (
        family(scores) == "torch" and scores.ndim == 2 and scores.is_floating_point() and not scores.is_sparse
    )


def reduced_on_device(scores: Container, task: Task, settings: Settings) -> Container:
    """Reduce a matrix of scores on the device that holds it, so that little is copied to the host.

    Competing columns become a `Largest`. Multilabel scores become extreme ones that the threshold decides
    alike. Any other scores are returned as they are.
    """
    if task.form == "nested" or not is_float_matrix(scores):
        return scores
    if task.form == "one_label":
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


def decisions_only(observed: Observed, task: Task, settings: Settings) -> Observed:
    """Return a batch without the scores that its decisions do not need."""
    if observed.tally is not None:
        return replace(observed, scored=None)
    if not task.traits.has_truth:
        raise InputError(f"The task {task.name} reads nothing but its scores. Leave out keep_scores=False.")
    scored = observed.scored_rows
    if not decidable(scored.scores, task, settings):
        raise InputError(
            f"These scores are not probabilities, so keep_scores=False would keep nothing of them.\n"
            f"Give the accumulator a {option('threshold')}, or {option('logits', True)} if they are logits."
        )
    if not isinstance(scored.truth, Coded):
        tally = FlagTally(scored.units, scored.columns or (), scored.truth, label_flags(scored, settings))
        return Observed(tally, facts=observed.facts)
    if scored.width > 2:
        scored = replace(scored, scores=largest_columns(scored.scores)[:, None], columns=None)
    return replace(observed, scored=scored)


def decidable(scores: Floats, task: Task, settings: Settings) -> bool:
    """Whether scores of shape (rows, columns) lead to predictions under these settings."""
    competing = task.form == "one_label" and scores.shape[1] > 1
    given = settings.threshold is not None or settings.logits
    return competing or given or are_probabilities(scores)


def merged_decisions(scored: ScoredRows, width: int, settings: Settings) -> ScoredRows:
    """Merge the rows that have the same truth and would be decided alike, whichever class is positive."""
    scores = scored.scores
    keys: list[Array] = [scores[:, 0].astype(np.int64)] if width > 2 else []
    if width <= 2:
        rule = settings.threshold if isinstance(settings.threshold, Threshold) else DEFAULT_RULE
        flags = rule.apply(ModelScores(scores, logits=settings.logits, exclusive=True))
        # Besides the flags, a decision reads which column is larger, and whether they are probabilities.
        bits = [*flags.T, scores[:, 0] < scores[:, -1], ((scores < 0) | (scores > 1)).any(axis=1)]
        if width == 1:
            # The check for confidences reads these: below a half, also in percent, and whether all are equal.
            bits += [scores[:, 0] < limit for limit in (0.5, 50, np.nextafter(100, np.inf), scores.max())]
        keys = [reduce(lambda key, bit: 2 * key + bit, bits, np.zeros(len(scores), np.uint8))]
    units, sample = scored.units.condense_by_sample([_true_labels(scored).codes, *keys])
    return replace(scored.take(sample), units=units)


def _true_labels(scored: ScoredRows) -> Coded:
    if not isinstance(scored.truth, Coded):
        raise TypeError("Only the scores of rows with one label each can be merged.")
    return scored.truth
