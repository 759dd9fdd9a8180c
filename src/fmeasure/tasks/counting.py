"""Tallies of rows with one label, and of rows with several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fmeasure.core.coded import Coded, shared_codes
from fmeasure.core.row_tallies import FlagTally, LabelTally, of_flagged
from fmeasure.core.tally import Tally
from fmeasure.core.types import Label
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import rows_repeat


def tally_labels(
    truth: Coded, predictions: Sequence[Coded], units: Units, classes: tuple[Label, ...] | None = None
) -> list[Tally]:
    """A tally for each model over shared kinds, with equal rows merged where that pays. None is no class."""
    columns = [truth, *predictions]
    keys = [column.codes for column in columns]
    if not units.apart and (units.keyed or rows_repeat(keys)):
        keys, units = units.condense(keys)
        columns = [Coded(key, column.values) for key, column in zip(keys, columns, strict=True)]
    else:
        columns, units = [column.owned() for column in columns], units.owned()
    if classes is None:
        classes, (true, *predicted) = shared_codes(columns)
    else:
        true, *predicted = (column.among(classes) for column in columns)
    return [LabelTally(units, classes, true, pred) for pred in predicted]


def tally_indicators(truth: Any, predicted: Any, units: Units, classes: tuple[Label, ...]) -> Tally:
    """A tally with a kind for each row of two boolean matrices: both CSR, or both arrays of our own."""
    if isinstance(truth, np.ndarray):
        return FlagTally(units, classes, truth, predicted)
    both = truth.astype(np.int8) + 2 * predicted.astype(np.int8)
    kind = np.arange(both.shape[0]).repeat(np.diff(both.indptr))
    return of_flagged(units, classes, kind, both.indices, both.data != 2, both.data != 1)
