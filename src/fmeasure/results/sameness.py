"""Whether two models that were scored on the same units gave the same outputs."""

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import deferred_kinds
from fmeasure.core.scored_items import ScoredItems
from fmeasure.core.tally import Tally
from fmeasure.core.types import Floats, Ints


def same_decisions(old: Evidence, new: Evidence) -> bool:
    """Whether every unit has the same hits and the same errors under both models."""
    if old.tally is None or new.tally is None:
        return old.tally is new.tally
    # Unequal totals settle nearly every case without a sort.
    if not all(np.allclose(*pair, rtol=1e-9) for pair in zip(old.counts, new.counts, strict=True)):
        return False
    return np.array_equal(_sorted_cells(old.tally), _sorted_cells(new.tally))


def same_scores(old: Evidence, new: Evidence) -> bool:
    """Whether both models give every row the same scores, and every relevant document the same rank."""
    if old.rankings is not None and new.rankings is not None:
        return all(map(np.array_equal, old.rankings.found, new.rankings.found))
    if old.items is not None and new.items is not None:
        return np.array_equal(_sorted_entries(old.items), _sorted_entries(new.items))
    if old.scored is None or new.scored is None:
        return old.scored is new.scored
    return np.array_equal(old.scored.scores, new.scored.arranged(old.scored.columns).scores)


def _sorted_entries(items: ScoredItems) -> Floats:
    entries = np.stack([items.score, items.real, items.label, items.kind])
    return np.asarray(entries[:, np.lexsort(entries)])


def _sorted_cells(tally: Tally) -> Ints:
    cells = np.stack(
        [
            tally.amount,
            tally.outcome,
            tally.pred,
            tally.true,
            tally.per_cell(deferred_kinds(tally)),
            tally.kind,
        ]
    )
    return np.asarray(cells[:, np.lexsort(cells)])
