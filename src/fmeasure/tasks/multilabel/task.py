"""Multilabel classification: any number of labels a row."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from typing import ClassVar, NamedTuple

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.indicators import Indicators, moved_columns, ordered_like, read_indicators
from fmeasure.core.classes import folded, trimmed
from fmeasure.core.coded import places
from fmeasure.core.errors import InputError, counted, listed, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.row_tallies import FlagTally
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Bools, Floats, Label
from fmeasure.inputs.rows import Form, Rows
from fmeasure.kernels.runtime import copied
from fmeasure.tasks.classes.mistaken_input import unscored
from fmeasure.tasks.classes.names import class_key, renamed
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
        (_, gaps, ignored), found = _read(rows, [matrix for matrix, _ in scores], settings)
        classes = found.classes
        headers = scores[0][1] if scores and not (found.named or settings.labels) else None
        if headers and len(set(headers) - set(classes)) == len(classes) == len(headers):
            classes = headers  # A bare matrix takes the names of the score columns.
        if self.id2label and (unnamed := [c for c in classes if type(c) is int and c not in self.id2label]):
            raise InputError(
                f"{option('id2label')} has no name for {listed(unnamed)}. Name every label's id."
            )
        flags = _Flags.of(classes, found, ignored).renamed(settings)
        by_position = found.from_arrays and len(flags.classes) == len(classes)
        units, kept = gaps.emptied(rows.units.owned()), gaps.kept(rows.units)
        tallies = [FlagTally(units, flags.classes, flags.truth, matrix) for matrix in flags.predictions]
        scored = []
        for column, (matrix, headers) in zip(rows.scores, scores, strict=True):
            names = _score_classes(headers, matrix.shape[1], flags.classes, by_position, settings)
            matrix = copied(matrix) if gaps.unscored is None else np.where(gaps.unscored[:, None], 0, matrix)
            scored.append(ScoredRows(units, flags.beside(matrix, names, column, settings), matrix, names))
        observed = []
        for model, (tally, scored_rows) in enumerate(zip_longest(tallies, scored)):
            facts, each = gaps.facts(model, rows.units), {}
            if tally is not None and (unanswered := gaps.unanswered[model]) is not None:
                tally = with_unanswered(tally, np.flatnonzero(unanswered))
                each["unanswered"] = unanswered * 1
            if flags.ignored is not None:
                each[_IGNORED] = flags.ignored.sum(axis=1)
                facts[_IGNORED] = int(units.n @ each[_IGNORED])
            whole = Observed(tally, scored_rows, facts=facts)
            if each and units.row is not None:
                whole = whole.with_units(partial(replace, facts={**units.facts, **each}))
            observed.append(whole if kept is None else whole.where(lambda units: kept))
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


class _Flags(NamedTuple):
    """The truth, each model's predictions and the ignored cells, as matrices with a column for each class."""

    classes: tuple[Label, ...]
    truth: Container
    predictions: list[Container]
    ignored: Bools | None

    @staticmethod
    def of(classes: tuple[Label, ...], found: Indicators, ignored: Bools | None) -> "_Flags":
        """Copy the matrices that the user could still change."""
        pairs = zip(found.matrices, found.listed, strict=True)
        truth, *predictions = (matrix if from_lists else deepcopy(matrix) for matrix, from_lists in pairs)
        if ignored is None:
            return _Flags(classes, truth, predictions, None)
        ignored = np.pad(ignored, ((0, 0), (0, len(classes) - ignored.shape[1])))
        return _Flags(classes, _dense(truth), list(map(_dense, predictions)), ignored)

    def renamed(self, settings: Settings) -> "_Flags":
        """Follow `rename`, and clear the predictions of the cells that are then ignored.

        A merged class is ignored where one of its parts is, unless another is true.
        """
        names = renamed(self.classes, settings)
        classes = tuple(dict.fromkeys(names))
        merged = partial(moved_columns, place=places(names, classes), width=len(classes))
        truth, *predictions = map(merged, (self.truth, *self.predictions))
        if self.ignored is None:
            return _Flags(classes, truth, predictions, None)
        ignored = merged(self.ignored) & ~truth
        keys = [class_key(label, settings) for label in classes]
        if len(spellings := tuple(dict.fromkeys(keys))) < len(keys):  # These merge after the last batch.
            united = partial(moved_columns, place=(same := places(keys, spellings)), width=len(spellings))
            ignored = (united(ignored) & ~united(truth))[:, same]
        return _Flags(classes, truth, [matrix & ~ignored for matrix in predictions], ignored)

    def beside(self, scores: Floats, names: tuple[Label, ...], column: Column, settings: Settings) -> Bools:
        """Return the truth with the columns of some scores, and lower the scores of the ignored cells."""
        key = folded if settings.case == "fold" else trimmed
        place = places(map(key, self.classes), list(map(key, names)))
        if names == self.classes:
            place = np.arange(len(names))
        absent = np.flatnonzero(place < 0)
        if lacking := [self.classes[i] for i in absent[self.truth[:, absent].sum(axis=0) > 0]]:
            raise InputError(f"{column.name} has no column for {listed(lacking)}. Score every true label.")
        if self.ignored is not None:
            # An ignored cell is neither true nor flagged, so it enters no count but the true negatives.
            never = 0 if settings.threshold is None and not settings.logits else -np.inf
            scores[moved_columns(self.ignored, place, len(names))] = never
        return _dense(moved_columns(self.truth, place, len(names)))


def _read(rows: Rows, scores: Sequence[Floats], settings: Settings) -> tuple[Screened, Indicators]:
    """Apply `missing` and `ignore`, and read what is left of the truth and the predictions."""
    columns = [rows.truth, *rows.predictions]
    found = Screened(columns, Gaps([None] * len(rows.predictions)))
    if settings.missing != "error" or settings.ignore:
        found = screened(columns, scores, settings)
    try:
        return found, read_indicators(found.columns, settings.labels)
    except InputError:
        # Clean input is spared the search for missing values, which here gives the better message.
        screened(columns, scores, settings)
        raise


def _dense(matrix: Container) -> Bools:
    dense: Bools = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return dense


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
