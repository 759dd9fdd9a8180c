"""Reading the rows of the task labels, whose cells may hold more than one plain label."""

from contextlib import suppress
from dataclasses import replace

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import family
from fmeasure.core.errors import InputError
from fmeasure.core.settings import Settings
from fmeasure.files.paths import Files
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tables.gather import as_files, gather
from fmeasure.tables.lists import ListsAsLabels
from fmeasure.tables.pipeline_output import PipelineScores
from fmeasure.tasks.labels.positions import by_position, has_positions


def read_rows(request: Request, settings: Settings, *, any_shape: bool, free_text: bool) -> Rows:
    """Read one label a row, or else what the options allow: a label at each position, or free text."""
    if settings.scores == "confidence" and _decides_by_scores(request, settings):
        return _with_labels_in_scores(request, settings, any_shape=any_shape, free_text=free_text)
    try:
        rows = gather(request, "one_label", settings)
    except InputError as refusal:
        files = as_files(request.data)
        if files is not None and "-" in files.paths:  # Standard input cannot be read twice.
            raise
        if any_shape and isinstance(refusal, ListsAsLabels):
            rows = gather(request, "nested", settings)
            if not has_positions(rows.truth):
                raise
        elif free_text and files is not None and files.label_type is None:
            rows = gather(replace(request, data=_with_text_labels(files)), "one_label", settings)
        elif (piped := _pipeline_as_scores(request, settings)) is not None:
            rows = piped
        else:
            raise
    if any_shape and has_positions(rows.truth):
        return by_position(rows, settings)
    scores = [own for own in rows.scores if isinstance(own, PipelineScores)]
    if not (scores and _decides_by_scores(request, settings)):
        return rows
    # A pipeline's labels come with its scores, so the user cannot leave them out for a threshold.
    pairs = zip(scores, rows.predictions, strict=True)
    return replace(
        rows, predictions=(), scores=tuple(replace(own, predicted=labels) for own, labels in pairs)
    )


def _with_labels_in_scores(request: Request, settings: Settings, *, any_shape: bool, free_text: bool) -> Rows:
    """Read confidences with their predicted labels, which say whose they are but do not decide."""
    request = replace(request, needs=None if request.needs == "scores" else request.needs)
    rows = read_rows(request, replace(settings, threshold=None), any_shape=any_shape, free_text=free_text)
    if len(rows.scores) != len(rows.predictions):
        return rows
    scores = (
        replace(own, predicted=labels)
        if isinstance(own, PipelineScores)
        else PipelineScores(**vars(own), confidences=True, predicted=labels)
        for own, labels in zip(rows.scores, rows.predictions, strict=True)
    )
    return replace(rows, predictions=(), scores=tuple(scores))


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
    needs = None if request.needs == "scores" else request.needs
    as_predictions = replace(request, y_pred=request.y_score, y_score=(), needs=needs)
    with suppress(InputError):
        rows = gather(as_predictions, "one_label", replace(settings, threshold=None))
        return rows if any(isinstance(own, PipelineScores) for own in rows.scores) else None
    return None


def _with_text_labels(files: Files) -> Files:
    """Leave an answer such as "1." for `normalize` to read."""
    options: dict[str, Container] = {name: value for name, value in vars(files).items() if name != "paths"}
    options["label_type"] = "text"
    return Files(*files.paths, **options)
