"""The order of scores under cross-validation.

Each fold was scored by another model, which has its own scale even if it gives probabilities. So scores are
ranked only within a fold, and an area or a curve is the mean of the folds' own (Forman and Scholz, 2010).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.scored import are_probabilities
from fmeasure.core.types import Bools, Ints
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
    return run.units.fold is None or run.keep(
        "folds can be ranked", lambda: not _is_unranked(run, scored_folds(run)).any()
    )


def ranked_groups(run: Evidence) -> Bools:
    """The same for each group. A mean over only some of its folds would leave out the rows of the others."""

    def work() -> Bools:
        folds, groups = run.fold_numbers.max() + 1, len(run.units.groups)
        part = run.scored_units.group_codes.astype(np.int64) * folds + scored_folds(run)
        return np.asarray(~_is_unranked(run, part, groups * folds).reshape(groups, folds).any(axis=1))

    return run.keep("groups can be ranked", work)


def _is_unranked(run: Evidence, part: Ints, parts: int = 0) -> Bools:
    """Which parts have rows, and nothing to rank them against. `part` is that of each scored kind."""
    sizes = np.bincount(part, minlength=parts)
    if (items := run.items) is not None:
        true = items.kind[items.real & (items.label >= 0)]
        ranked = np.bincount(part[true], minlength=len(sizes)) > 0
    else:
        positives = np.array([np.bincount(part, own, len(sizes)) for own in run.scored_rows.truth_matrix.T])
        ranked = np.count_nonzero((positives > 0) & (positives < sizes), axis=0) > 0
    return np.asarray((sizes > 0) & ~ranked)


def share_thresholds(run: Evidence) -> bool:
    """Whether one threshold means the same for all scores: they are those of one model, or probabilities."""
    if run.units.fold is None:
        return True
    if run.items is None:
        return run.has_probabilities
    return run.settings.logits or are_probabilities(run.items.score[run.items.proposed])
