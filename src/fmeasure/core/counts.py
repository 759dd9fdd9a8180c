"""The four counts that every count formula reads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fmeasure.core.types import Array, Bools, Numbers


class Counts(NamedTuple):
    """Arrays of shape (..., classes). The leading axes may be groups, thresholds or resamples."""

    tp: Numbers
    fp: Numbers
    fn: Numbers
    tn: Numbers

    @classmethod
    def among(cls, total: Numbers | float, tp: Numbers, fp: Numbers, fn: Numbers) -> "Counts":
        """Counts whose true negatives are all that is left of a total."""
        tn = total - tp - fp - fn
        # Sums of weights leave a rounding residue, which must not pass for a negative row.
        return cls(
            tp, fp, fn, np.where(tn > total * 1e-14, tn, 0) if tn.dtype.kind == "f" else np.maximum(tn, 0)
        )

    @property
    def present(self) -> Bools:
        """Where there is something to score: the class occurs, or is predicted."""
        found: Bools = self.tp + self.fp + self.fn > 0
        return found

    def map(self, change: Callable[[Array], Array]) -> "Counts":
        return Counts(change(self.tp), change(self.fp), change(self.fn), change(self.tn))

    def of(self, classes: Array | slice) -> "Counts":
        """The counts of some classes, chosen by index or mask."""
        return self.map(lambda count: count[..., classes])

    def pooled(self) -> "Counts":
        """All classes added into one."""
        return self.map(lambda count: count.sum(axis=-1, keepdims=True))
