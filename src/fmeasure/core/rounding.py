"""Too many distinct scores: rounding them down to cut points, at each of which the counts stay exact.

A grid keeps the first `bits` binary digits of a score; between 0.5 and 1, where a confident model's
probabilities crowd, those of its distance from 1. Every grid holds the points of all coarser ones, so
rounding twice is the same as rounding once, and the result does not depend on how the rows were split.
"""

from collections.abc import Sequence
from math import inf, nextafter

import numpy as np
from numpy.typing import DTypeLike

from fmeasure.core.decision_rule import Threshold, least_at_or_above
from fmeasure.core.settings import Settings
from fmeasure.core.types import Floats

MAX_DISTINCT_SCORES = 4_000_000
"""Up to this many, the scores of a binary model are kept exactly."""

GRIDS = (20, 18, 16, 14, 12, 10, 8)
"""The bits of each grid, finest first. The first that meets the limit is used; the last always does."""


def rounded_down(scores: Floats, bits: int, cuts: Sequence[float] = ()) -> Floats:
    """Return each score as the greatest grid point or cut that it reaches, in the scores' own type.

    The cuts must be numbers of that type, as those of `decisive_cuts` are.

    >>> rounded_down(np.array([0.3, 0.35, 0.999]), 2, cuts=[0.33])
    array([0.25      , 0.33      , 0.99853516])
    """
    wide = scores.astype(np.float64)
    origin = (wide > 0.5) & (wide < 1)
    fraction, exponent = np.frexp(wide - origin)
    with np.errstate(over="ignore"):
        rounded: Floats = np.ldexp(np.floor(np.ldexp(fraction, bits)), exponent - bits) + origin
    for cut in cuts:
        rounded[(rounded < cut) & (cut <= wide)] = cut
    with np.errstate(over="ignore"):
        return rounded.astype(scores.dtype, copy=False)


def decisive_cuts(settings: Settings, dtype: DTypeLike = np.float64) -> tuple[float, ...]:
    """Return the scores of a type that rounding must not cross.

    They are the least score that each threshold flags, and the least that is too large to be a probability.
    """
    cuts = (Threshold(cut).least_flagged(logits=settings.logits, dtype=dtype) for cut in settings.cuts)
    return *cuts, least_at_or_above(nextafter(1, inf), dtype)
