"""Multilabel classification: any number of labels a row."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from typing import ClassVar

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.indicators import ordered_like, read_indicators
from fmeasure.core.classes import folded, trimmed
from fmeasure.core.coded import places
from fmeasure.core.errors import InputError, counted, listed, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.row_tallies import FlagTally
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Bools, Floats, Ints, Label
from fmeasure.inputs.rows import Form, Rows
from fmeasure.kernels.runtime import copied
from fmeasure.tasks.classes.mistaken_input import unscored
from fmeasure.tasks.classes.renaming import renamed
from fmeasure.tasks.classes.score_columns import match_columns, model_scores
from fmeasure.tasks.id2label import ID2LABEL, distinct_names, renaming_ids
from fmeasure.tasks.missing import Gaps, with_unanswered
from fmeasure.tasks.multilabel.gaps import Screened, screened
from fmeasure.tasks.task import Task

_IGNORED = "ignored_cells"
_ONLY_DECISIONS = (
    "With ignored cells, scores only make predictions: they are not ranked or searched for a threshold.\n"
    "For that, score each label by itself, with the same rows ignored."
)


@dataclass(frozen=True)
class Multilabel(Task):
    """Each row has a set of true labels, and a predicted set or a score for each label."""

    name: ClassVar[str] = "multilabel"
    traits: ClassVar[Traits] = Traits("row", None, negatives=True, class_noun="label")
    form: ClassVar[Form] = "label_set"
    ignores: ClassVar[bool] = True

    id2label: Container = field(default=None, metadata=ID2LABEL, repr=False, hash=False)

    def __post_init__(self) -> None:
        if self.id2label is not None:
            object.__setattr__(self, "id2label", distinct_names(self.id2label))

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        settings = renaming_ids(settings, self.id2label) if self.id2label else settings
        scores = model_scores(
            [ordered_like(rows.truth, own) for own in rows.scores], allow_nan=settings.missing == "drop"
        )
        matrices = [matrix for matrix, _ in scores]
        (_, gaps, ignored), classes, (truth, *predictions), named = _read(rows, matrices, settings)
        headers = scores[0][1] if scores and not (named or settings.labels) else None
        if headers and len(set(headers) - set(classes)) == len(classes) == len(headers):
            classes = headers  # A bare matrix takes the names of the score columns.
        dense, width = isinstance(truth, np.ndarray), len(classes)
        if ignored is not None:
            truth, ignored = _dense(truth), np.pad(ignored, ((0, 0), (0, width - ignored.shape[1])))
            predictions = [_dense(matrix) & ~ignored for matrix in predictions]
        if self.id2label and (unnamed := [c for c in classes if type(c) is int and c not in self.id2label]):
            raise InputError(
                f"{option('id2label')} has no name for {listed(unnamed)}. Name every label's id."
            )
        if (names := renamed(classes, settings)) != classes:
            classes = tuple(dict.fromkeys(names))
            truth, *predictions = (_merged(matrix, names, classes) for matrix in (truth, *predictions))
            if ignored is not None:
                ignored = _merged(ignored, names, classes) & ~truth
                predictions = [matrix & ~ignored for matrix in predictions]

        units, kept = gaps.emptied(rows.units.owned()), gaps.kept(rows.units)
        scored = []
        for column, (matrix, headers) in zip(rows.scores, scores, strict=True):
            names = _score_classes(
                headers, matrix.shape[1], classes, dense and len(classes) == width, settings
            )
            matrix = copied(matrix) if gaps.unscored is None else np.where(gaps.unscored[:, None], 0, matrix)
            if ignored is not None:
                # An ignored cell is neither true nor flagged, so it enters no count but the true negatives.
                never = 0 if settings.threshold is None and not settings.logits else -np.inf
                matrix[_arranged(ignored, classes, names, settings)] = never
            _refuse_unscored(truth, classes, names, column, settings)
            scored.append(ScoredRows(units, _arranged(truth, classes, names, settings), matrix, names))
        tallies = [FlagTally(units, classes, truth, matrix) for matrix in predictions]
        observed = []
        for model, (flags, rest) in enumerate(zip_longest(tallies, scored)):
            tally, facts, each = flags, gaps.facts(model, rows.units), {}
            if tally is not None and (unanswered := gaps.unanswered[model]) is not None:
                tally, each["unanswered"] = (
                    with_unanswered(tally, np.flatnonzero(unanswered)),
                    unanswered * 1,
                )
            if ignored is not None:
                each[_IGNORED] = ignored.sum(axis=1)
                facts[_IGNORED] = int(units.n @ each[_IGNORED])
            found = Observed(tally, rest, facts=facts)
            if each and units.row is not None:
                found = found.with_units(partial(replace, facts={**units.facts, **each}))
            observed.append(found if kept is None else found.where(lambda units: kept))
        return observed

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        evidence = super().settle(observed, settings)
        raw = observed[0].tally
        if raw is None or len(set(map(folded, raw.classes))) == len(raw.classes):
            return evidence
        return [replace(model, tally=model.tally and _rematched(model.tally)) for model in evidence]

    def decide(self, evidence: Sequence[Evidence], models: Sequence[str]) -> list[Evidence]:
        decided = super().decide(evidence, models)
        if not decided[0].facts.get(_IGNORED):
            return decided
        # Ignored cells would pass for true negatives, so the measures that read those are withheld.
        traits = replace(self.traits, negatives=False)
        decided = [replace(model, traits=traits, tally=model.outcomes) for model in decided]
        return [model if model.scored is None else unscored(model, _ONLY_DECISIONS) for model in decided]

    def require_scores(self, evidence: Evidence) -> None:
        if evidence.facts.get(_IGNORED):
            raise InputError(_ONLY_DECISIONS)

    def notes(self, facts: Mapping[str, int]) -> list[str]:
        if not facts.get(_IGNORED):
            return super().notes(facts)
        note = (
            f"Ignored: {counted(facts[_IGNORED], 'cell')}. Measures that need true negatives are not given."
        )
        return [*super().notes(facts), note]


def _read(
    rows: Rows, scores: Sequence[Floats], settings: Settings
) -> tuple[Screened, tuple[Label, ...], list[Container], bool]:
    """Screen the columns, and return `read_indicators` of them, with matrices that the user cannot change."""
    columns = [rows.truth, *rows.predictions]
    found = Screened(columns, Gaps([None] * len(rows.predictions)))
    if settings.missing != "error" or settings.ignore:
        found = screened(columns, scores, settings)
    try:
        classes, matrices, named = read_indicators(found.columns, settings.labels)
    except InputError:
        # Clean input is spared the search for missing values, which here gives the better message.
        screened(columns, scores, settings)
        raise
    return found, classes, list(map(deepcopy, matrices)), named


def _dense(matrix: Container) -> Bools:
    dense: Bools = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return dense


def _merged(matrix: Container, names: Sequence[Label], classes: tuple[Label, ...]) -> Container:
    """A column for each class, which is set where any of the columns with its name is."""
    from scipy.sparse import csr_array

    if len(names) == len(classes):
        return matrix
    cells = np.ones(len(names), bool), (np.arange(len(names)), places(names, classes))
    merged = matrix @ csr_array(cells, shape=(len(names), len(classes)))
    return np.ascontiguousarray(merged) if isinstance(merged, np.ndarray) else merged.sorted_indices()


def _rematched(tally: Tally) -> Tally:
    """Once two spellings are one class, a miss of one and a false alarm of the other are a hit."""
    from scipy.sparse import csr_array

    shape = (len(tally.units), len(tally.classes))
    truth, predicted = (
        csr_array((np.ones((side >= 0).sum(), bool), (tally.kind[side >= 0], side[side >= 0])), shape=shape)
        for side in (tally.true, tally.pred)
    )
    unanswered = tally.kind[(tally.true == NONE) & (tally.pred == NONE)]
    return with_unanswered(FlagTally(tally.units, tally.classes, truth, predicted), unanswered)


def _score_classes(
    headers: tuple[Label, ...] | None, width: int, classes: tuple[Label, ...], dense: bool, settings: Settings
) -> tuple[Label, ...]:
    """The label of each score column. Without names, they stand as the columns of a dense truth do."""
    positions = tuple(range(width))
    # Some of the classes may not occur in these rows, as in a small batch.
    numbered = set(classes) == set(positions) or {*classes, *(settings.labels or ())} <= set(positions)
    if headers == positions and not numbered:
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
    key = folded if settings.case == "fold" else trimmed
    classes = tuple({key(label): label for label in classes}.values())
    return match_columns(headers, width, classes, settings)


def _score_columns_of(classes: tuple[Label, ...], columns: tuple[Label, ...], settings: Settings) -> Ints:
    """The score column of each class, or -1."""
    key = folded if settings.case == "fold" else trimmed
    return places(map(key, classes), list(map(key, columns)))


def _refuse_unscored(
    truth: Container,
    classes: tuple[Label, ...],
    columns: tuple[Label, ...],
    scores: Column,
    settings: Settings,
) -> None:
    absent = np.flatnonzero(_score_columns_of(classes, columns, settings) < 0)
    if len(absent) and (lacking := [classes[i] for i in absent[_dense(truth[:, absent]).any(axis=0)]]):
        raise InputError(f"{scores.name} has no column for {listed(lacking)}. Score every true label.")


def _arranged(
    matrix: Container, classes: tuple[Label, ...], columns: tuple[Label, ...], settings: Settings
) -> Bools:
    """A matrix over the classes as an array with a column for each score column."""
    dense = _dense(matrix)
    if columns == classes:
        return dense
    place = _score_columns_of(classes, columns, settings)
    arranged = np.zeros((len(dense), len(columns)), dtype=bool)
    for label in np.flatnonzero(place >= 0):
        arranged[:, place[label]] |= dense[:, label]
    return arranged
