"""Multilabel classification: any number of labels a row."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, ClassVar

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.indicators import ordered_like, read_indicators
from fmeasure.core.classes import folded
from fmeasure.core.coded import places
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.row_tallies import FlagTally
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.tally import Tally
from fmeasure.core.types import Bools, Floats, Label
from fmeasure.core.units import Units
from fmeasure.inputs.rows import Form, Rows
from fmeasure.kernels.runtime import copied
from fmeasure.tasks.classes.score_columns import match_columns, model_scores
from fmeasure.tasks.extraction.documents import answers
from fmeasure.tasks.task import Task


@dataclass(frozen=True)
class Multilabel(Task):
    """Each row has a set of true labels, and a predicted set or a score for each label."""

    name: ClassVar[str] = "multilabel"
    traits: ClassVar[Traits] = Traits("row", None, negatives=True, class_noun="label")
    form: ClassVar[Form] = "labels"

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        scores = model_scores(
            [ordered_like(rows.truth, own) for own in rows.scores], allow_nan=settings.missing == "drop"
        )
        columns, units = [rows.truth, *rows.predictions], rows.units.owned()
        facts: list[dict[str, int]] = []
        if settings.missing != "error":
            columns, kept, facts = _answered(columns, [matrix for matrix, _ in scores], units, settings)
        classes, matrices, named = read_indicators(columns, settings.labels)
        if settings.missing == "drop":
            matrices, units = [matrix[kept] for matrix in matrices], units.take(kept)
            scores = [(matrix[kept], headers) for matrix, headers in scores]
        truth, *predictions = map(deepcopy, matrices)
        headers = scores[0][1] if scores and not (named or settings.labels) else None
        if headers and len(set(headers) - set(classes)) == len(classes) == len(headers):
            classes = headers  # A bare matrix takes the names of the score columns.
        tallies = [FlagTally(units, classes, truth, matrix) for matrix in predictions]
        scored = []
        for column, (matrix, headers) in zip(rows.scores, scores, strict=True):
            names = _score_classes(headers, matrix.shape[1], classes, isinstance(truth, np.ndarray), settings)
            scored.append(
                ScoredRows(units, _arranged(truth, classes, names, column, settings), copied(matrix), names)
            )
        return [
            Observed(tally, rest, facts=found or {})
            for tally, rest, found in zip_longest(tallies, scored, facts)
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
    return FlagTally(tally.units, tally.classes, truth, predicted)


def _answered(
    columns: list[Column], scores: Sequence[Floats], units: Units, settings: Settings
) -> tuple[list[Column], Bools, list[dict[str, int]]]:
    """Apply `missing`: the columns with every cell filled, the rows to keep, and each model's facts."""
    dropped, unanswered = np.zeros(len(units), dtype=bool), []
    if all(len(getattr(column.data, "shape", (0,))) == 1 for column in columns):
        given = answers(columns, len(units), settings, "row", lambda cell: [])
        dropped, unanswered = given.dropped, given.unanswered
        gaps = [dropped, *(dropped | missing for missing in unanswered)]
        columns = [_zero_filled(*pair) for pair in zip(given.columns, gaps, strict=True)]
    for matrix in scores:
        dropped = dropped | np.isnan(matrix).any(axis=1)

    def facts(**masks: Bools) -> dict[str, int]:
        return {name: int(units.n[mask].sum()) for name, mask in masks.items() if mask.any()}

    each = [facts(dropped=dropped, unanswered=missing) for missing in unanswered]
    return columns, ~dropped, each or [facts(dropped=dropped)] * (len(scores) or len(columns) - 1)


def _zero_filled(column: Column, gaps: Bools) -> Column:
    """Among rows of 0 and 1, no labels is a row of zeros; an empty list would make labels of the numbers."""
    rows = [row for row, gap in zip(column.data, gaps, strict=True) if not gap] if gaps.any() else []
    widths = {
        len(row) if isinstance(row, list | tuple | np.ndarray) and set(row) <= {0, 1} else 0 for row in rows
    }
    if len(widths) != 1 or (width := widths.pop()) < 2:
        return column
    return replace(
        column, data=[[0] * width if gap else row for row, gap in zip(column.data, gaps, strict=True)]
    )


def _score_classes(
    headers: tuple[Label, ...] | None, width: int, classes: tuple[Label, ...], dense: bool, settings: Settings
) -> tuple[Label, ...]:
    """The label of each score column. Without names, they stand as the columns of a dense truth do."""
    positions = tuple(range(width))
    if headers == positions and set(classes) != set(positions):
        headers = None  # A frame made from an array has its positions for names.
    if dense and classes == positions:
        settings = replace(settings, labels=None)  # They choose among positions, and do not order them.
    if dense and len(classes) == width and not headers:
        if settings.labels is None or len(settings.labels) != width:
            return classes
        if settings.labels != classes and set(settings.labels) == set(classes):
            raise InputError(
                f"{option('labels')} and the columns of y_true stand in different orders, so unnamed score "
                "columns could follow either.\nPass the scores as a frame with named columns."
            )
    if settings.case == "fold":
        classes = tuple({folded(label): label for label in classes}.values())
    return match_columns(headers, width, classes, settings)


def _arranged(
    truth: Any, classes: tuple[Label, ...], columns: tuple[Label, ...], scores: Column, settings: Settings
) -> Bools:
    """The truth as an array, with a column for each score column."""
    dense: Bools = truth if isinstance(truth, np.ndarray) else truth.toarray()
    if columns == classes:
        return dense
    key = folded if settings.case == "fold" else lambda label: label
    place = places(map(key, classes), list(map(key, columns)))
    if unscored := [classes[i] for i in np.flatnonzero(dense.any(axis=0) & (place < 0))]:
        raise InputError(f"{scores.name} has no column for {listed(unscored)}. Score every true label.")
    arranged = np.zeros((len(dense), len(columns)), dtype=bool)
    for label in np.flatnonzero(place >= 0):
        arranged[:, place[label]] |= dense[:, label]
    return arranged
