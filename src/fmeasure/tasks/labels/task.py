"""Binary and multiclass classification: one label a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import ClassVar

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.labels import blank_as_missing, read_labels
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.types import Bools, Floats, Label
from fmeasure.core.units import Units
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.kernels.runtime import copied
from fmeasure.tables.pipeline_output import PipelineScores
from fmeasure.tasks.classes.decisions import tally_labels
from fmeasure.tasks.classes.names import renamed_columns
from fmeasure.tasks.classes.score_columns import model_scores
from fmeasure.tasks.id2label import (
    ID2LABEL,
    distinct_names,
    named_settings,
    renaming_headers,
    with_named_columns,
    with_names,
)
from fmeasure.tasks.labels.confidences import class_signs, of_positive_class, settled_confidences
from fmeasure.tasks.labels.free_text import NORMALIZE_CHOICES, Normalize, TextReader, reading_notes
from fmeasure.tasks.labels.reading import read_rows
from fmeasure.tasks.missing import Gaps, Lacking, ignored_labels, screen
from fmeasure.tasks.task import Task, task_option


@dataclass(frozen=True)
class Labels(Task):
    """Each row has one true class, and a predicted class, a score, or a score for each class.

    When this task is named, a row may also have a class at each of many positions, as a mask or a tagged
    sentence has. Each position is then scored, and its row is its cluster.

    Args:
        id2label: The name of each class id: a mapping, a list, a `ClassLabel` or the path of a config.json.
        normalize: How text is read as a class: "strip", "casefold", "loose", a function, or "find", which
            takes the one class that an answer names and does not deny, and none if it names several.
        any_shape: Whether rows may have positions. It is false where the task was not named.

    >>> from fmeasure import evaluate
    >>> evaluate([0, 1], ["Ham.", "It is spam"], id2label=["ham", "spam"], normalize="find")["f1"].value
    1.0
    """

    name: ClassVar[str] = "labels"
    traits: ClassVar[Traits] = Traits("row", "positive", exclusive=True, negatives=True)
    form: ClassVar[Form] = "one_label"
    ignores: ClassVar[bool] = True

    id2label: Container = field(default=None, metadata=ID2LABEL, repr=False, hash=False)
    normalize: Normalize | None = task_option(  # noqa: RUF009
        None, "loose ignores case, quotes and stops; find takes the one class that an answer names."
    )
    any_shape: bool = field(default=True, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.id2label is not None:
            object.__setattr__(self, "id2label", distinct_names(self.id2label))
        if self.normalize is not None and not callable(self.normalize):
            require_choice("normalize", self.normalize, NORMALIZE_CHOICES)

    def check_batches(self, settings: Settings) -> None:
        if self.normalize == "find" and not (settings.labels or self.id2label):
            raise InputError(
                f"{option('normalize', 'find')} looks for the classes, and one batch may not show them all.\n"
                f"Name them with {option('labels')}."
            )

    def gather(self, request: Request, settings: Settings) -> Rows:
        return read_rows(request, settings, any_shape=self.any_shape, free_text=self.normalize is not None)

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        settings = self._named(settings)
        piped = [own for own in rows.scores if isinstance(own, PipelineScores)]
        # Where scores decide, the labels that came with them are read too, but are not counted.
        given = replace(
            rows, predictions=rows.predictions or tuple(p.predicted for p in piped if p.predicted)
        )
        truth, predictions, ignored = self._labels(given, settings)
        scores = model_scores(rows.scores, allow_nan=settings.missing == "drop")
        matrices = [matrix for matrix, _ in scores]
        lacking = list(map(_lacking, given.predictions, predictions))
        gaps = screen(_lacking(rows.truth, truth), lacking, matrices, settings, "row", ignored)
        units, kept = gaps.emptied(rows.units), gaps.kept(rows.units, truth)
        if (unscored := gaps.unscored) is not None:
            # A row that is left out keeps only its true class, and an ignored one not even that.
            truth = truth if ignored is None else _blanked(truth, ignored)
            predictions = [_blanked(column, unscored) for column in predictions]
            matrices = [np.where(unscored[:, None], 0, matrix) for matrix in matrices]

        facts: list[dict[str, int]] = [{} for _ in predictions or matrices]
        if self.normalize is not None:
            reader = TextReader(truth, self.normalize, settings)
            for model, column in enumerate(given.predictions):
                predictions[model], facts[model] = reader.answers(column, predictions[model], units.n)
            truth, gaps = reader.truth, _with_unread(gaps, predictions)
        before_renaming = predictions
        truth, *predictions = renamed_columns([truth, *predictions], settings)
        if piped[0].confidences if piped else settings.scores == "confidence":
            converted = of_positive_class(given, truth, predictions, matrices, units.n > 0, settings)
            many = converted is None or len(self.id2label or ()) > 2 or any(p.many_classes for p in piped)
            for own, labels in zip(facts, before_renaming, strict=True):
                own.update(class_signs(None if self.normalize else labels, many=many))
            matrices = converted or matrices

        predictions = predictions if rows.predictions else []
        if kept is not None:
            truth, *predictions = (column.take(kept) for column in (truth, *predictions))
            units, matrices = units.take(kept), [matrix[kept] for matrix in matrices]
        tallies = tally_labels(truth, predictions, units) if predictions else []
        scored = _scored_rows(truth, matrices, [headers for _, headers in scores], units) if scores else []
        return [
            Observed(tally, own, facts=gaps.facts(model, rows.units) | facts[model])
            for model, (tally, own) in enumerate(zip_longest(tallies, scored))
        ]

    def _labels(self, rows: Rows, settings: Settings) -> tuple[Coded, list[Coded], Bools | None]:
        """The truth and the predictions with names in place of ids, and the rows that are ignored."""
        free_text = bool(settings.labels or self.normalize)
        truth = blank_as_missing(read_labels(rows.truth))
        predictions = [blank_as_missing(read_labels(own, free_text=free_text)) for own in rows.predictions]
        ignored = ignored_labels(truth, settings)
        if not self.id2label:
            return truth, predictions, ignored
        truth = with_names(rows.truth, truth, self.id2label, ignored)
        # A class may be ignored by its id or by its name.
        if ignored is not None and (by_name := ignored_labels(truth, settings)) is not None:
            ignored = ignored | by_name
        pairs = zip(rows.predictions, predictions, strict=True)
        return truth, [with_names(column, own, self.id2label, ignored) for column, own in pairs], ignored

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        if self.id2label:
            observed = [with_named_columns(model, self.id2label) for model in observed]
            settings = renaming_headers(self._named(settings), self.id2label)
        return settled_confidences(super().settle(observed, settings))

    def notes(self, facts: Mapping[str, int]) -> list[str]:
        return [*super().notes(facts), *reading_notes(facts)]

    def _named(self, settings: Settings) -> Settings:
        return named_settings(settings, self.id2label) if self.id2label else settings


def _with_unread(gaps: Gaps, predictions: Sequence[Coded]) -> Gaps:
    """An answer in which `normalize` finds no class is a miss, whatever `missing` says."""
    unread = [column.missing() for column in predictions]
    if (unscored := gaps.unscored) is not None:
        unread = [None if rows is None else rows & ~unscored for rows in unread]
    return replace(gaps, unanswered=unread)


def _scored_rows(
    truth: Coded, matrices: Sequence[Floats], headers: Sequence[tuple[Label, ...] | None], units: Units
) -> list[ScoredRows]:
    """Each model's scores, in copies that the user cannot change."""
    truth, units = truth.owned(), units.owned()
    return [
        ScoredRows(units, truth, copied(own), names) for own, names in zip(matrices, headers, strict=True)
    ]


def _lacking(column: Column, labels: Coded) -> Lacking:
    return Lacking(column, labels.missing(), "is empty or missing")


def _blanked(labels: Coded, rows: Bools) -> Coded:
    """Return a copy in which some rows have no label."""
    codes, values = labels.dense() if labels.values is None else (labels.codes, labels.values)
    return Coded(np.where(rows, np.int64(len(values)), codes % np.int64(len(values))), (*values, None))
