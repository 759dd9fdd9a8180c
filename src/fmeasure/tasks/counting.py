"""Tallies of rows with one label, and of rows with several."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from fmeasure.core.coded import Coded, in_order, places
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Ints, Label
from fmeasure.core.units import Units


def tally_labels(
    truth: Coded, predictions: Sequence[Coded], units: Units, classes: tuple[Label, ...] | None = None
) -> list[Tally]:
    """A tally for each model over shared kinds, each a distinct row. None is no class."""
    columns = [truth, *predictions]
    keys, units = units.condense([column.codes for column in columns])
    found = [Coded(key, column.values) for key, column in zip(keys, columns, strict=True)]
    if classes is None or any(column.values is None for column in found):
        found = [Coded(*column.dense()) for column in found]
    if classes is None:
        labels = in_order(chain.from_iterable(column.values or () for column in found))
        classes = labels[:-1] if labels and labels[-1] is None else labels
    true, *predicted = (_among(column, classes) for column in found)
    kind = np.arange(len(units))
    return [Tally.of_pairs(units, classes, kind, true, pred) for pred in predicted]


def _among(column: Coded, classes: tuple[Label, ...]) -> Ints:
    """The class of each row, or NONE."""
    values = tuple(column.values or ())
    if values == classes[: len(values)] and column.codes.min(initial=0) >= 0:
        return column.codes
    return places(values, classes).take(column.codes)


def tally_indicators(truth: Any, predicted: Any, units: Units, classes: tuple[Label, ...]) -> Tally:
    """A tally with a kind for each row of two 0/1 matrices, both dense or both CSR."""
    if isinstance(truth, np.ndarray):
        true, pred = (matrix.astype(bool, copy=False).ravel() for matrix in (truth, predicted))
        cells = np.flatnonzero(true | pred)
        kind = cells // len(classes)
        label, true, pred = (cells - kind * len(classes)).astype(np.int32), true[cells], pred[cells]
    else:
        both = (truth.astype(bool).astype(np.int8) + 2 * predicted.astype(bool).astype(np.int8)).tocoo()
        kind, label = both.row.astype(np.int64), both.col.astype(np.int64)
        true, pred = both.data != 2, both.data != 1
    return Tally.of_pairs(units, classes, kind, *((label + 1) * side + NONE for side in (true, pred)))
