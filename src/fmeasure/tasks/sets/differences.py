"""For `errors`: which predicted record was meant as which true one, where records are compared whole."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from fmeasure.core.errors import quoted
from fmeasure.core.tally import Outcome, Tally
from fmeasure.tasks.sets.alignment import MAX_PAIRED
from fmeasure.tasks.sets.values import Normalizer, as_value, normal

_LEFT_OVER = (Outcome.WRONG_VALUE, Outcome.MISSED, Outcome.SPURIOUS)


def with_differences(tally: Tally, normalize: Normalizer | None) -> Tally:
    """Put each wrong record beside the true one that is most like it, and say in which cells they differ.

    Records only change places among the mistakes of their document and field, so no count changes.
    """
    from scipy.optimize import linear_sum_assignment

    detail = {name: values.copy() for name, values in tally.detail.items()}
    true, pred = detail["true_value"], detail["pred_value"]
    mistakes = defaultdict(list)
    for cell in np.flatnonzero(np.isin(tally.outcome, _LEFT_OVER)).tolist():
        if {type(true[cell]), type(pred[cell])} - {type(None)} == {dict}:
            mistakes[tally.kind[cell], max(tally.true[cell], tally.pred[cell])].append(cell)
    differences = np.full(len(true), None)
    for cells in mistakes.values():
        # The cells with both sides come first, so the records that are paired move into those.
        cells.sort(key=lambda cell: tally.outcome[cell] != Outcome.WRONG_VALUE)
        sides = [[cell for cell in cells if side[cell] is not None] for side in (true, pred)]
        if not all(sides) or len(cells) > MAX_PAIRED:
            continue
        ours, theirs = (
            [_entries(side[cell], normalize) for cell in own]
            for side, own in zip((true, pred), sides, strict=True)
        )
        paired = linear_sum_assignment([[-len(one & other) for other in theirs] for one in ours])
        for cell, row, column in zip(cells, *paired, strict=False):
            keys = sorted({key for key, _ in ours[row] ^ theirs[column]})
            old, new = true[sides[0][row]], pred[sides[1][column]]
            differences[cell] = ", ".join(
                f"{key}: {_shown(old.get(key))} -> {_shown(new.get(key))}" for key in keys
            )
        for prefix, own, first in zip(("true_", "pred_"), sides, paired, strict=True):
            order = np.array(own)[[*first, *np.setdiff1d(np.arange(len(own)), first)]]
            for values in (values for name, values in detail.items() if name.startswith(prefix)):
                values[own] = values[order]
    return replace(tally, detail={"difference": differences, **detail}) if any(differences) else tally


def _entries(record: dict[str, object], normalize: Normalizer | None) -> set[tuple[str, object]]:
    forms = ((key, normal(as_value(value), normalize)) for key, value in record.items())
    return {(key, form) for key, form in forms if form != ""}


def _shown(value: object) -> str:
    return quoted(value) if value else "nothing"
