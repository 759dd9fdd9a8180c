"""Multilabel classification: any number of labels a row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from fmeasure.core.classes import folded
from fmeasure.core.coded import places
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.tally import Tally
from fmeasure.core.types import Floats, Label
from fmeasure.core.units import Units
from fmeasure.inputs.column import Column
from fmeasure.inputs.containers import headers_of
from fmeasure.inputs.indicators import read_indicators
from fmeasure.inputs.rows import Form, Rows
from fmeasure.tasks.counting import tally_indicators
from fmeasure.tasks.score_columns import match_columns, model_scores
from fmeasure.tasks.task import Task


@dataclass(frozen=True)
class Multilabel(Task):
    """Each row has a set of true labels, and a predicted set or a score for each label."""

    name: ClassVar[str] = "multilabel"
    traits: ClassVar[Traits] = Traits("row", None, negatives=True)
    form: ClassVar[Form] = "labels"

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        if settings.missing != "error":
            raise InputError(
                f"{option('missing')} is for one label a row. Give a row without labels an empty list or zeros."
            )
        classes, (truth, *predictions), named = read_indicators(
            [rows.truth, *rows.predictions], settings.labels
        )
        units, scores = rows.units.owned(), model_scores(rows.scores)
        headers = scores[0][1] if scores else None
        if (
            headers
            and not (named or settings.labels)
            and len(set(headers) - set(classes)) == len(classes) == len(headers)
        ):
            classes = headers  # A bare matrix takes the names of the score columns.
        tallies = [tally_indicators(truth, matrix, units, classes) for matrix in predictions]
        scored = [
            _scored(truth, classes, column, *read, units, settings)
            for column, read in zip(rows.scores, scores, strict=True)
        ]
        return [
            Observed(tallies[model] if tallies else None, scored[model] if scored else None)
            for model in range(max(len(tallies), len(scored)))
        ]

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        evidence = super().settle(observed, settings)
        raw = observed[0].tally
        if raw is None or len(set(map(folded, raw.classes))) == len(raw.classes):
            return evidence
        return [replace(model, tally=model.tally and _rematched(model.tally)) for model in evidence]


def _rematched(tally: Tally) -> Tally:
    """Once two spellings are one class, a miss of one and a false alarm of the other are a hit."""
    from scipy.sparse import csr_array

    shape = (len(tally.units), len(tally.classes))
    truth, predicted = (
        csr_array((np.ones((side >= 0).sum(), bool), (tally.kind[side >= 0], side[side >= 0])), shape=shape)
        for side in (tally.true, tally.pred)
    )
    return tally_indicators(truth, predicted, tally.units, tally.classes)


def _scored(
    truth: Any,
    classes: tuple[Label, ...],
    column: Column,
    scores: Floats,
    headers: tuple[Label, ...] | None,
    units: Units,
    settings: Settings,
) -> ScoredRows:
    dense, width = isinstance(truth, np.ndarray), scores.shape[1]
    if set(classes) == set(range(width)) and headers_of(column):
        headers = headers or tuple(range(width))  # Here a frame's numbers are names.
    if (
        dense
        and len(classes) == width
        and not headers
        and (settings.labels is None or classes == tuple(range(width)))
    ):
        columns = classes
    else:
        positions = dense and classes == tuple(
            range(width)
        )  # Then labels choose columns, and do not order them.
        columns = match_columns(
            headers, width, classes, replace(settings, labels=None) if positions else settings
        )
    truth = np.array(truth if dense else truth.astype(bool).toarray(), dtype=bool)
    if columns != classes:
        occurring = (label for label, occurs in zip(classes, truth.any(axis=0), strict=True) if occurs)
        if unscored := [label for label in occurring if label not in set(columns)]:
            raise InputError(f"{column.name} has no column for {listed(unscored)}. Score every true label.")
        truth = np.pad(truth, ((0, 0), (0, 1)))[:, places(columns, classes)]
    return ScoredRows(units, truth, scores.copy(), columns)
