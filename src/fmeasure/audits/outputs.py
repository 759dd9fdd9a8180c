"""What models say of rows whose truth is unknown: their decisions, and a fine band of their scores.

Rows that agree on these, and on the user's stratum, form a *cell*. A cell is named by values and not by
positions, so the cells of separate batches and partitions merge exactly.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import all_headers
from fmeasure.arrays.numbers import read_scores
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import deferred_kinds
from fmeasure.core.scored import probabilities
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE
from fmeasure.core.types import Floats, Ints, Label
from fmeasure.core.units import ones
from fmeasure.inputs.names import without_affixes
from fmeasure.inputs.rows import Rows
from fmeasure.inputs.sheet import DEFERRED
from fmeasure.kernels.grouping import add_at, distinct, sample_rows, scrambled
from fmeasure.tasks.classes.names import as_number
from fmeasure.tasks.task import Task

_LEAST_DOUBT = 2.0**-12
"""Rows that are less likely than this to be wrong share one band."""


class Output(NamedTuple):
    """The user's stratum of some rows, and the classes that each model names for them."""

    stratum: Label
    decisions: tuple[tuple[Label, ...], ...]


class Cells(NamedTuple):
    """Cell i holds the rows with `outputs[output[i]]` in `band[i]`, which rises with the score."""

    outputs: Sequence[Output]
    output: Ints
    band: Ints


def require_classes(task: Task, what: str) -> None:
    """Refuse a task whose outputs do not sort the rows into cells."""
    if not task.traits.negatives:
        raise InputError(
            f"{what} is for the tasks labels and multilabel, not for {task.name}.\nDraw at random within "
            f"strata of your own, and pass {option('strata')} and {option('sample_weight')}."
        )


def refuse_capacity(rows: Rows) -> None:
    """A rule with a capacity decides a row by all the others of its period, which a sample does not hold."""
    if rows.units.period is not None:
        raise InputError(
            f"A rule with a capacity for each {option('period')} needs all rows at once.\n"
            f"Apply it first, and pass its decisions as {option('y_pred')}."
        )


def decided(task: Task, rows: Rows, settings: Settings) -> list[Evidence]:
    """Each model's evidence with a kind for each row. Its truth is a stand-in that must not be read."""
    refuse_capacity(rows)
    size = len(rows.units)
    units = replace(rows.units, n=ones(size), weight=ones(size), square=ones(size), group=None)
    rows = replace(
        rows, truth=stand_in_truth(task, rows, settings), units=replace(units, row=np.arange(size))
    )
    settings = replace(
        settings,
        missing="miss" if settings.missing == "miss" else "error",
        ignore=(),
        exclude=(),
        prevalence=None,
    )
    return task.decide(task.settle(task.observe(rows, settings), settings), rows.source.models)


def stand_in_truth(task: Task, rows: Rows, settings: Settings) -> Column:
    """A truth that adds no class to those of the outputs, since a task cannot count without one."""
    size, exclusive = len(rows.units), task.traits.exclusive
    if rows.predictions and not (exclusive and settings.labels):
        return rows.predictions[0]
    if exclusive and settings.labels:
        label = settings.labels[0]
    else:
        width, headers = read_scores(rows.scores[0])[0].shape[1], all_headers(rows.scores[0])
        names = tuple(map(as_number, without_affixes(list(map(str, headers))))) if headers else None
        if not exclusive:
            return Column(np.zeros((size, width), bool), "y_true", names)
        if width > 1:
            label = names[0] if names else 0
        else:
            label = 1 if settings.pos_label is None else settings.pos_label
    return Column(Coded(np.zeros(size, np.int8), [label]), "y_true")


def cells_of(models: Sequence[Evidence], focus: Label = None) -> tuple[Cells, Ints]:
    """The cells, and that of each row. With several classes, bands may follow a `focus` class's score."""
    units = models[0].units
    columns = [units.stratum or Coded(np.zeros(len(units), np.int8), [None]), *map(decisions_of, models)]
    (*keys, band), cell = distinct([*(own.codes for own in columns), _bands(models[0], focus)])
    keys, output = distinct(keys)
    strata, *named = (Coded(key, own.values).tolist() for key, own in zip(keys, columns, strict=True))
    return Cells(list(map(Output, strata, zip(*named, strict=True))), output, band), cell


def decisions_of(model: Evidence) -> Coded:
    """The classes that a model names in each row, as tuples. Without a threshold it names none."""
    tally, size = model.tally, len(model.units)
    if tally is None:
        return Coded(np.zeros(size, np.int8), [()])
    if model.traits.exclusive:
        # A deferred row is tallied as its truth, which here is only a stand-in.
        decision = np.where(deferred_kinds(tally), len(model.classes), tally.pred.astype(np.int32))
        return Coded(decision, [*((label,) for label in (*model.classes, DEFERRED)), ()])
    kind, label = (column[tally.pred != NONE] for column in (tally.kind, tally.pred))
    hashes = scrambled(scrambled(label.astype(np.uint64) + np.uint64(1))).view(np.int64)
    (patterns,), place = distinct([add_at(kind, hashes, size)])
    shown = sample_rows(place, len(patterns))[place[kind]] == kind
    names: list[list[Label]] = [[] for _ in patterns]
    for pattern, column in zip(place[kind[shown]].tolist(), label[shown].tolist(), strict=True):
        names[pattern].append(model.classes[column])
    return Coded(place, [tuple(sorted(own, key=str)) for own in names])


def chances_of(model: Evidence) -> Floats | None:
    """A model's scores as probabilities, or None if they are none."""
    if model.scored is None or not model.has_probabilities:
        return None
    scores = model.scored.scores
    return probabilities(scores, exclusive=model.traits.exclusive) if model.settings.logits else scores


def _bands(model: Evidence, focus: Label) -> Ints:
    """Bands of the positive class's score; with more classes, of the chance that the decision is wrong."""
    scored, chances = model.scored, chances_of(model)
    if scored is not None and model.positive is not None:
        column = (scored.columns or ()).index(model.classes[model.positive])
        return _on_grid((scored.scores if scored.width == 1 or chances is None else chances)[:, column], 8)
    if scored is None or chances is None:
        return np.zeros(len(model.units), np.int8)
    if focus in (columns := list(map(str, scored.columns or ()))):
        doubt = chances[:, columns.index(focus)]
    elif model.traits.exclusive:
        doubt = 1 - chances.max(axis=1)
    else:
        doubt = np.minimum(chances, 1 - chances).sum(axis=1)
    return _on_grid(np.maximum(doubt, _LEAST_DOUBT), 1)


def _on_grid(values: Floats, digits: int) -> Ints:
    """Integers in the order of the values, with 2**digits steps to each power of two.

    >>> np.diff(_on_grid(np.array([-np.inf, -1, 0, 0.5, 0.7, 0.75, 1]), 1)).tolist()
    [256, 254, 252, 0, 1, 1]
    """
    with np.errstate(over="ignore", under="ignore"):
        bits = values.astype(np.float32).view(np.int32)
    steps = (bits & 0x7FFFFFFF) >> (23 - digits)
    return np.where(bits < 0, -steps, steps)
