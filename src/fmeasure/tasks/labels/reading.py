"""Reading the rows of the task labels, whose cells may hold more than one plain label."""

from contextlib import suppress
from copy import copy
from dataclasses import replace

from fmeasure.arrays.containers import family
from fmeasure.core.errors import InputError
from fmeasure.core.settings import Settings
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tables.gather import as_files, gather
from fmeasure.tables.lists import ListsAsLabels
from fmeasure.tables.pipeline_output import PipelineScores
from fmeasure.tasks.labels.positions import by_position, has_positions


def read_rows(request: Request, settings: Settings, *, any_shape: bool, free_text: bool) -> Rows:
    """Read one label a row, or else what the options allow: a label at each position, or free text.

    Confidences and a pipeline's output come with predicted labels, which the user cannot leave out. Where
    the scores are to decide, those labels move into the scores, and only say whose the scores are.
    """
    by_scores = _decides_by_scores(request, settings)
    confidences = by_scores and settings.scores == "confidence"
    if confidences:
        request, settings = _with_predictions(request, settings)
    rows = _gathered(request, settings, any_shape=any_shape, free_text=free_text)
    if any_shape and has_positions(rows.truth):
        rows = by_position(rows, settings)
    if not (by_scores and (confidences or _is_piped(rows))) or len(rows.scores) != len(rows.predictions):
        return rows
    scores = (
        replace(own, predicted=labels)
        if isinstance(own, PipelineScores)
        else PipelineScores(**vars(own), confidences=True, predicted=labels)
        for own, labels in zip(rows.scores, rows.predictions, strict=True)
    )
    return replace(rows, predictions=(), scores=tuple(scores))


def _gathered(request: Request, settings: Settings, *, any_shape: bool, free_text: bool) -> Rows:
    """Read plain labels. If those are refused, try the other reading that the options allow."""
    try:
        return gather(request, "one_label", settings)
    except InputError as refusal:
        files = as_files(request.data)
        if files is not None and "-" in files.paths:  # Standard input cannot be read twice.
            raise
        if any_shape and isinstance(refusal, ListsAsLabels):
            if has_positions((rows := gather(request, "nested", settings)).truth):
                return rows
        elif free_text and files is not None and files.label_type is None:
            as_text = copy(files)  # An answer such as "1." is left for `normalize` to read.
            vars(as_text)["label_type"] = "text"
            return gather(replace(request, data=as_text), "one_label", settings)
        elif (piped := _pipeline_as_scores(request, settings)) is not None:
            return piped
        raise


def _with_predictions(request: Request, settings: Settings) -> tuple[Request, Settings]:
    """Ask for the predicted labels too, which a threshold would otherwise rule out."""
    needs = None if request.needs == "scores" else request.needs
    return replace(request, needs=needs), replace(settings, threshold=None)


def _is_piped(rows: Rows) -> bool:
    return any(isinstance(own, PipelineScores) for own in rows.scores)


def _decides_by_scores(request: Request, settings: Settings) -> bool:
    return settings.threshold is not None or request.needs == "scores"


def _pipeline_as_scores(request: Request, settings: Settings) -> Rows | None:
    """Where a table's scores were looked for in vain, they may lie in a column of a pipeline's output."""
    # An engine's job is too costly to run again on the chance.
    if request.y_pred or not (
        as_files(request.data) or family(request.data) or isinstance(request.data, dict | list)
    ):
        return None
    if not (request.y_score or _decides_by_scores(request, settings)):
        return None
    request, settings = _with_predictions(replace(request, y_pred=request.y_score, y_score=()), settings)
    with suppress(InputError):
        rows = gather(request, "one_label", settings)
        return rows if _is_piped(rows) else None
    return None
