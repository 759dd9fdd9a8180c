"""Files that each hold the truth must agree on it."""

from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded, shared_codes
from fmeasure.core.errors import quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools
from fmeasure.inputs.rows import Form


def require_same_truth(name: str, truth: Column, copy: Column, form: Form, settings: Settings) -> None:
    """Refuse the first row in which a copy differs from the truth in the file `name`."""
    differs = _differences(truth.data, copy.data, form, settings)
    if differs.any():

        def problem(row: int) -> str:
            theirs, ours = (c.data.label(row) if form == "label" else c.data[row] for c in (copy, truth))
            return f"holds {quoted(theirs)}, but the truth in {name} is {quoted(ours)}"

        raise copy.fault(
            differs, problem, "The files must agree on the truth. Check that they are of one test set."
        )


def _differences(ours: Any, theirs: Any, form: Form, settings: Settings) -> Bools:
    if isinstance(ours, np.ndarray):
        return np.asarray((ours != theirs).any(axis=1))
    if isinstance(ours, Coded):
        if settings.case != "keep":
            ours, theirs = (Coded(c.codes, list(map(folded, c.values or ()))) for c in (ours, theirs))
        one, other = shared_codes([ours, theirs])[1]
        return np.asarray(one != other)
    if form == "labels":
        ours, theirs = ([labels and set(labels) for labels in column] for column in (ours, theirs))
    return np.array([one != other and other is not None for one, other in zip(ours, theirs, strict=True)])
