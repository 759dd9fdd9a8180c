"""Keeping many batches small."""

from dataclasses import replace

import numpy as np

from fmeasure.core import rounding
from fmeasure.core.coded import Coded
from fmeasure.core.evidence import Observed
from fmeasure.core.row_tallies import LabelTally
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.units import Units, ones


def kinds_in(observed: Observed) -> int:
    return max(len(part.units) for part in observed.parts.values())


def condensed(observed: Observed, *, one_label: bool) -> Observed:
    """With the equal kinds of its tally merged. Queries stay apart, since their rankings do."""
    if observed.tally is None or observed.rankings is not None:
        return observed
    tally = LabelTally.of(observed.tally) if one_label and observed.units.mergeable else observed.tally
    return replace(observed, tally=tally.condensed()[0])


def single_again(units: Units) -> Units:
    """Units that were written out, with their column of ones taking no memory again."""
    if not (units.n == 1).all():
        return units
    n = ones(len(units))
    return replace(units, n=n) if units.weighted else replace(units, n=n, weight=n, square=n)


def within_limit(scored: ScoredRows, bits: int, settings: Settings) -> tuple[ScoredRows, int]:
    """Binary scores with equal rows merged, on the finest grid that meets the limit; and its bits.

    `bits` is the coarsest grid that any of the rows are on already, or 0.
    """
    assert isinstance(scored.truth, Coded)
    scores, cuts = scored.scores[:, 0], rounding.decisive_cuts(settings, scored.scores.dtype)
    steps = ScoreTally.of(np.zeros(len(scores), dtype=bool), scores).scores
    for grid in (0, *rounding.GRIDS):
        if bits and not 0 < grid <= bits:
            continue
        steps = rounding.rounded_down(steps, grid, cuts) if grid else steps
        if np.count_nonzero(steps[1:] != steps[:-1]) < rounding.MAX_DISTINCT_SCORES:
            break
    scores = rounding.rounded_down(scores, grid, cuts) if grid else scores
    words = np.dtype(f"i{scores.itemsize}")
    (truth, merged), units = scored.units.condense([scored.truth.codes, scores.view(words)])
    scores = merged.astype(words).view(scores.dtype)[:, None]
    return ScoredRows(units, Coded(truth, scored.truth.values), scores, scored.columns), grid
