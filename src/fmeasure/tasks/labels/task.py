"""Binary and multiclass classification: one label a row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import ClassVar

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.labels import read_labels, refuse_missing
from fmeasure.core.coded import Coded
from fmeasure.core.errors import option
from fmeasure.core.evidence import Observed, Traits
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Ints
from fmeasure.core.units import Units
from fmeasure.inputs.rows import Form, Rows
from fmeasure.kernels.runtime import copied
from fmeasure.tasks.classes.counting import tally_labels
from fmeasure.tasks.classes.score_columns import model_scores
from fmeasure.tasks.task import Task


@dataclass(frozen=True)
class Labels(Task):
    """Each row has one true class, and a predicted class, a score, or a score for each class."""

    name: ClassVar[str] = "labels"
    traits: ClassVar[Traits] = Traits("row", "positive", exclusive=True, negatives=True)
    form: ClassVar[Form] = "label"

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        truth, units = read_labels(rows.truth), rows.units
        predictions = [read_labels(column, free_text=bool(settings.labels)) for column in rows.predictions]
        scores = model_scores(rows.scores, allow_nan=settings.missing == "drop")
        absent = _absent(rows.truth, truth, rows.predictions, predictions, settings)
        facts: dict[str, int] = {}
        if settings.missing == "drop":
            absent += [np.asarray(np.isnan(matrix).any(axis=1)) for matrix, _ in scores]
        if not units.single:
            absent.append(units.n == 0)
        if absent and (dropped := reduce(np.logical_or, absent)).any():
            facts = {"dropped": n} if (n := int(units.n[dropped].sum())) else {}
            kept, units = _without(units, dropped)
            truth = truth.take(kept)
            predictions = [column.take(kept) for column in predictions]
            scores = [(matrix[kept], headers) for matrix, headers in scores]

        tallies = tally_labels(truth, predictions, units) if predictions else []
        if scores:
            truth, units = truth.owned(), units.owned()
        scored = [ScoredRows(units, truth, copied(matrix), headers) for matrix, headers in scores]
        observed = []
        for model in range(max(len(tallies), len(scored))):
            tally = tallies[model] if tallies else None
            found = dict(facts)
            if tally and settings.missing == "miss" and (n := int(tally.units.n[tally.pred < 0].sum())):
                found["unanswered"] = n
            observed.append(Observed(tally, scored[model] if scored else None, facts=found))
        return observed


def _without(units: Units, dropped: Bools) -> tuple[Ints, Units]:
    """The rows that stay, and their units.

    A group that loses all its rows keeps a kind with no units, so that it is undefined rather than gone.
    """
    kept = np.flatnonzero(~dropped)
    if units.group is None or not len(kept):
        return kept, units.take(kept)
    codes = units.group.codes
    emptied = np.setdiff1d(codes[dropped & (units.n > 0)], codes[kept])
    rows = np.append(kept, np.full(len(emptied), kept[0]))
    left = units.take(rows)
    if not len(emptied):
        return rows, left
    n, weight, square = (
        column * (np.arange(len(rows)) < len(kept)) for column in (left.n, left.weight, left.square)
    )
    group = Coded(np.append(codes[kept], emptied), units.group.values)
    return rows, replace(left, n=n, weight=weight, square=square, group=group)


def _absent(
    truth_column: Column,
    truth: Coded,
    columns: Sequence[Column],
    predictions: Sequence[Coded],
    settings: Settings,
) -> list[Bools]:
    """The rows to drop for a missing label. Refuses the missing labels that `missing` does not allow."""
    drop = option("missing", "drop")
    checked = [(truth_column, truth, f"Fix those rows, or pass {drop}.")]
    if settings.missing != "miss":
        fix = f"Fix those rows, or pass {option('missing', 'miss')} to count them as misses, or {drop}."
        checked += [(column, coded, fix) for column, coded in zip(columns, predictions, strict=True)]
    absent = []
    for column, coded, fix in checked:
        if settings.missing != "drop":
            refuse_missing(column, coded, fix)
        elif (missing := coded.missing()) is not None:
            absent.append(missing)
    return absent
