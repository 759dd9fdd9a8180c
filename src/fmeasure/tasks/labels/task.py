"""Binary and multiclass classification: one label a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.labels import blank_as_missing, read_labels
from fmeasure.core.classes import name_key
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.types import Bools, Label
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.kernels.runtime import copied
from fmeasure.tables.pipeline_output import PipelineScores
from fmeasure.tasks.classes.decisions import tally_labels
from fmeasure.tasks.classes.renaming import renamed, renamed_columns
from fmeasure.tasks.classes.score_columns import model_scores
from fmeasure.tasks.id2label import ID2LABEL, distinct_names, id_names, named_settings, with_names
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
        answers = rows.predictions or [own.predicted for own in piped if own.predicted]
        free_text = bool(settings.labels or self.normalize)
        truth, units = _read_labels(rows.truth), rows.units
        predictions = [_read_labels(column, free_text=free_text) for column in answers]
        scores = model_scores(rows.scores, allow_nan=settings.missing == "drop")
        ignored = ignored_labels(truth, settings)
        if self.id2label:
            truth = with_names(rows.truth, truth, self.id2label, ignored)
            if ignored is not None and (by_name := ignored_labels(truth, settings)) is not None:
                ignored = ignored | by_name
            pairs = zip(answers, predictions, strict=True)
            predictions = [with_names(column, labels, self.id2label, ignored) for column, labels in pairs]
        lacking = map(_lacking, answers, predictions)
        matrices = [matrix for matrix, _ in scores]
        gaps = screen(_lacking(rows.truth, truth), list(lacking), matrices, settings, "row", ignored)
        kept = gaps.kept(units, truth)
        if (unscored := gaps.unscored) is not None:
            # A row that is left out keeps only its true class, and an ignored one not even that.
            truth = truth if ignored is None else _blanked(truth, ignored)
            predictions = [_blanked(column, unscored) for column in predictions]
            matrices = [np.where(unscored[:, None], 0, matrix) for matrix in matrices]
            units = gaps.emptied(units)
        facts: list[dict[str, int]] = [{} for _ in range(max(len(answers), len(scores)))]
        if self.normalize is not None:
            reader = TextReader(truth, self.normalize, settings)
            for model, column in enumerate(answers):
                predictions[model], facts[model] = reader.answers(column, predictions[model], units.n)
            truth, gaps = reader.truth, _with_unread(gaps, predictions)
        own_labels: Sequence[Coded | None] = [None] * len(answers) if self.normalize else predictions
        truth, *predictions = renamed_columns([truth, *predictions], settings)
        if piped[0].confidences if piped else settings.scores == "confidence":
            told = replace(rows, predictions=tuple(answers))
            converted = of_positive_class(told, truth, predictions, matrices, units.n > 0, settings)
            many = converted is None or len(self.id2label or ()) > 2 or any(p.many_classes for p in piped)
            facts = [
                known | class_signs(own, many=many) for known, own in zip(facts, own_labels, strict=True)
            ]
            matrices = converted or matrices
        predictions = predictions if rows.predictions else []
        if kept is not None:
            truth, *predictions = (column.take(kept) for column in (truth, *predictions))
            units, matrices = units.take(kept), [matrix[kept] for matrix in matrices]

        tallies = tally_labels(truth, predictions, units) if predictions else []
        if scores:
            truth, units = truth.owned(), units.owned()
        scored = [
            ScoredRows(units, truth, copied(matrix), headers)
            for matrix, (_, headers) in zip(matrices, scores, strict=True)
        ]
        return [
            Observed(
                tallies[model] if tallies else None,
                scored[model] if scored else None,
                facts=gaps.facts(model, rows.units) | facts[model],
            )
            for model in range(max(len(tallies), len(scored)))
        ]

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        return settled_confidences(self._settled_by_name(observed, settings))

    def _settled_by_name(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        if not self.id2label:
            return super().settle(observed, settings)
        # Score columns are numbered by id, whether by their position or in a name such as LABEL_1 or p_1.
        settings, names = self._named(settings), tuple(self.id2label.values())
        spellings = {
            old: name
            for old, name in id_names(self.id2label).items()
            if name_key(old, fold=False) not in names
        }
        rename = dict(zip(spellings, renamed(spellings.values(), settings), strict=True))
        observed = [_with_columns(model, names) for model in observed]
        return super().settle(observed, replace(settings, rename={**rename, **(settings.rename or {})}))

    def notes(self, facts: Mapping[str, int]) -> list[str]:
        return [*super().notes(facts), *reading_notes(facts)]

    def _named(self, settings: Settings) -> Settings:
        return named_settings(settings, self.id2label) if self.id2label else settings


def _with_columns(observed: Observed, names: tuple[Label, ...]) -> Observed:
    """Name the score columns in the order of the ids, unless they have names."""
    scored = observed.scored
    if scored is None or scored.width == 1 or scored.columns not in (None, tuple(range(scored.width))):
        return observed
    if scored.width != len(names):
        raise InputError(
            f"There are {scored.width:,} score columns, but {option('id2label')} has {len(names):,} names.\n"
            "Pass the id2label of the model that gave the scores."
        )
    return replace(observed, scored=replace(scored, columns=names))


def _with_unread(gaps: Gaps, predictions: Sequence[Coded]) -> Gaps:
    """An answer in which `normalize` finds no class is a miss, whatever `missing` says."""
    unread = [column.missing() for column in predictions]
    if (unscored := gaps.unscored) is not None:
        unread = [None if rows is None else rows & ~unscored for rows in unread]
    return replace(gaps, unanswered=unread)


def _read_labels(column: Column, *, free_text: bool = False) -> Coded:
    return blank_as_missing(read_labels(column, free_text=free_text))


def _lacking(column: Column, labels: Coded) -> Lacking:
    return Lacking(column, labels.missing(), "is empty or missing")


def _blanked(labels: Coded, rows: Bools) -> Coded:
    """Return a copy in which some rows have no label."""
    codes, values = labels.dense() if labels.values is None else (labels.codes, labels.values)
    return Coded(np.where(rows, np.int64(len(values)), codes % np.int64(len(values))), (*values, None))
