"""The order of scores under cross-validation.

Each fold was scored by another model, which has its own scale even if it gives probabilities. So scores are
ranked only within a fold, and an area or a curve is the mean of the folds' own (Forman and Scholz, 2010).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.scored import are_probabilities
from fmeasure.measures.views import View, scored_folds


def within_folds(view: View, runs: Sequence[Evidence], wanted: object) -> list[View]:
    """The same question for each fold. `wanted` names what is refused if some fold cannot answer any."""
    if not all(map(can_rank_every_fold, runs)):
        items = runs[0].items is not None
        fault = f"has no true {runs[0].traits.item}" if items else "has rows that all have the same truth"
        raise InputError(
            f"{wanted} is the mean over the folds, and one fold {fault}.\nUse fewer folds, or stratified "
            f"ones. If the scores of all folds share a scale, leave out {option('fold')}."
        )
    return [replace(view, fold=fold) for fold in range(max(run.fold_numbers.max() + 1 for run in runs))]


def can_rank_every_fold(run: Evidence) -> bool:
    """Whether every fold has a true item or, of rows, both positives and negatives of some class."""
    return run.units.fold is None or run.keep("folds can be ranked", partial(_folds_are_mixed, run))


def _folds_are_mixed(run: Evidence) -> bool:
    folds = scored_folds(run)
    sizes = np.bincount(folds)
    if (items := run.items) is not None:
        true = items.kind[items.real & (items.label >= 0)]
        return bool(np.bincount(folds[true], minlength=len(sizes))[sizes > 0].all())
    positives = np.array([np.bincount(folds, own) for own in run.scored_rows.truth_matrix.T])
    return bool(((positives > 0) & (positives < sizes))[:, sizes > 0].any(axis=0).all())


def share_thresholds(run: Evidence) -> bool:
    """Whether one threshold means the same for all scores: they are those of one model, or probabilities."""
    if run.units.fold is None:
        return True
    if run.items is None:
        return run.has_probabilities
    return run.settings.logits or are_probabilities(run.items.score[run.items.proposed])
