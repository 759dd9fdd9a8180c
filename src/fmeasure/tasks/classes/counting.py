"""Tallies of rows with one label, and of rows with several."""

from collections.abc import Sequence

import numpy as np

from fmeasure.core.coded import Coded, shared_codes
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_tallies import FlagTally, LabelTally
from fmeasure.core.tally import Tally
from fmeasure.core.types import Bools, Label
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import rows_repeat


def tally_labels(
    truth: Coded, predictions: Sequence[Coded], units: Units, classes: tuple[Label, ...] | None = None
) -> list[Tally]:
    """A tally for each model over shared kinds, with equal rows merged where that pays. None is no class."""
    columns = [truth, *predictions]
    keys = [column.codes for column in columns]
    if units.mergeable and (units.keyed or rows_repeat(keys)):
        keys, units = units.condense(keys)
        columns = [Coded(key, column.values) for key, column in zip(keys, columns, strict=True)]
    else:
        columns, units = [column.owned() for column in columns], units.owned()
    if classes is None:
        classes, (true, *predicted) = shared_codes(columns)
    else:
        true, *predicted = (column.among(classes) for column in columns)
    return [LabelTally(units, classes, true, pred) for pred in predicted]


def tally_flags(
    models: Sequence[Evidence], truths: Sequence[Coded | Bools], flags: Sequence[Bools], units: Units
) -> list[Tally]:
    """The tally of each model's yes-or-no decisions, on each of its score columns or on the positive class.

    A truth is a matrix like the flags, or one label a row.
    """
    classes, positive = models[0].classes, models[0].positive
    if positive is None:
        columns = [model.scored.columns or () for model in models if model.scored]
        return [FlagTally(units, *own).relabel(classes) for own in zip(columns, truths, flags, strict=True)]
    sides = (classes[1 - positive] if len(classes) > 1 else None, classes[positive])
    truth, *predictions = (
        column if isinstance(column, Coded) else Coded(column[:, 0].view(np.int8), sides)
        for column in (truths[0], *flags)
    )
    return tally_labels(truth, predictions, units, classes)
