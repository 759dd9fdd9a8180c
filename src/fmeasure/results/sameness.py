"""Whether two models that were scored on the same units gave the same outputs."""

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import deferred_kinds
from fmeasure.core.tally import Tally
from fmeasure.core.types import Array


def same_outputs(old: Evidence, new: Evidence) -> bool:
    """Whether each run has the same scores, ranks, hits and errors in every unit."""
    same = (_same_scores(*pair) and _same_decisions(*pair) for pair in zip(old.runs, new.runs, strict=True))
    return len(old.runs) == len(new.runs) and all(same)


def _same_scores(old: Evidence, new: Evidence) -> bool:
    if old.rankings is not None and new.rankings is not None:
        return all(map(np.array_equal, old.rankings.found, new.rankings.found))
    if old.items is not None and new.items is not None:
        return _same_in_any_order(
            *([own.score, own.real, own.label, own.kind] for own in (old.items, new.items))
        )
    if old.scored is None or new.scored is None:
        return old.scored is new.scored
    return np.array_equal(old.scored.scores, new.scored.arranged(old.scored.columns).scores)


def _same_decisions(old: Evidence, new: Evidence) -> bool:
    def cells(own: Tally) -> list[Array]:
        return [own.amount, own.outcome, own.pred, own.true, own.per_cell(deferred_kinds(own)), own.kind]

    if old.tally is None or new.tally is None:
        return old.tally is new.tally
    # Unequal totals settle nearly every case without a sort.
    same_totals = all(np.allclose(*pair, rtol=1e-9) for pair in zip(old.counts, new.counts, strict=True))
    return same_totals and _same_in_any_order(cells(old.tally), cells(new.tally))


def _same_in_any_order(*tables: list[Array]) -> bool:
    """Whether two tables, each given by its columns, hold the same rows."""
    old, new = (np.stack(columns)[:, np.lexsort(columns)] for columns in tables)
    return np.array_equal(old, new)
