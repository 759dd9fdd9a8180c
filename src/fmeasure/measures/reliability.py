"""The data behind a reliability diagram."""

from typing import NamedTuple

import numpy as np

from fmeasure.core.errors import InputError, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.types import Floats, Numbers
from fmeasure.kernels.grouping import add_at
from fmeasure.measures.calibration import DEFAULT_BINS, MAX_BINS, Bins, binned, isotonic
from fmeasure.measures.curves import scored_view
from fmeasure.measures.views import View

_DRAWS = 400
_CELLS = 512


class Band(NamedTuple):
    """At some scores, the range in which chance alone keeps the curve of a calibrated model."""

    predicted: Floats
    low: Floats
    high: Floats


class Reliability(NamedTuple):
    """The corners of the isotonic curve, from low scores to high, with its band and ECE's bins.

    The band holds at each score apart, at the evidence's level. It takes rows to be independent, so there is
    none with clusters.
    """

    predicted: Floats
    observed: Floats
    band: Band | None
    bins: Bins


def reliability(evidence: Evidence, index: int | None, bins: int = DEFAULT_BINS) -> Reliability:
    """How often the class with this index occurs at each probability, all groups as one.

    With None, it is how often each row's top class is its true one.
    """
    if not (isinstance(bins, int | np.integer) and 1 <= bins <= MAX_BINS):
        raise InputError(f"bins is {quoted(bins)}. Pass a whole number from 1 to {MAX_BINS:,}.")
    if index is None:
        view = View("top", tuple(range(len(evidence.classes))), calibrated=True)
    else:
        view = scored_view(evidence, index, calibrated=True)
    units, band = evidence.scored_rows.units, None
    tally = view.tally(evidence)
    squares = tally.weight
    if units.weighted:
        squares = add_at(tally.steps_of(view.rows(evidence).scores), units.square, len(tally))
    if units.cluster is None:
        band = _band(tally, squares, evidence.settings.level, evidence.settings.seed)
    return Reliability(*isotonic_curve(tally), band, binned(tally, bins))


def isotonic_curve(tally: ScoreTally) -> tuple[Floats, Floats]:
    """The scores at the corners of the isotonic fit, from low to high, and the share of positives at each."""
    pools = isotonic(tally.positive, tally.negative)
    corners = np.column_stack([pools.start, np.append(pools.start[1:], len(tally)) - 1]).ravel()
    corners, first = np.unique(corners, return_index=True)
    return tally.scores[corners[::-1]].astype(np.float64), pools.share[first[::-1] // 2]


def _band(tally: ScoreTally, squares: Numbers, level: float, seed: int) -> Band:
    """Draw outcomes that the scores predict perfectly, and fit the curve to each draw."""
    scores, weight = tally.scores, tally.weight
    starts = np.arange(len(tally))
    if len(tally) > _CELLS:
        # Cells are light as well as narrow, so that they hold neither a crowd nor a thin tail whole.
        running = weight.cumsum()
        way = running / running[-1] + (scores[0] - scores) / (scores[0] - scores[-1])
        starts = np.unique(np.searchsorted(way, np.linspace(0, 2, _CELLS, endpoint=False)))
    total, expected, squares = (np.add.reduceat(part, starts) for part in (weight, weight * scores, squares))
    chance = np.clip(expected / total, 0, 1)
    # Unequal weights vary like fewer rows of equal weight (Kish).
    rows = np.maximum(np.rint(total * (total / squares)), 1).astype(np.int64)
    curves = []
    for share in np.random.default_rng(seed).binomial(rows, chance, (_DRAWS, len(rows))) / rows:
        pools = isotonic(share * total, (1 - share) * total)
        curves.append(np.repeat(pools.share, np.diff(pools.start, append=len(rows))))
    low, high = np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return Band(chance[::-1], low[::-1], high[::-1])
