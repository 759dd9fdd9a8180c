"""Keeping many batches small."""

from dataclasses import replace

import numpy as np

from fmeasure.core import rounding
from fmeasure.core.coded import Coded, in_order
from fmeasure.core.evidence import Observed
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.tally import condense
from fmeasure.core.units import Units, ones
from fmeasure.tasks.counting import tally_labels


def kinds_in(observed: Observed) -> int:
    return max(len(part.units) for part in observed.parts.values())


def condensed(observed: Observed, *, one_label: bool) -> Observed:
    """With the equal kinds of its tally merged. Queries stay apart, since their rankings do."""
    if observed.tally is None or observed.rankings is not None:
        return observed
    tally = observed.tally
    if not one_label or tally.units.apart:
        return replace(observed, tally=condense([tally])[0])
    true, pred = (Coded(side, (*tally.classes, None)) for side in (tally.true, tally.pred))
    return replace(observed, tally=tally_labels(true, [pred], tally.units.take(tally.kind), tally.classes)[0])


def in_natural_order(observed: Observed) -> Observed:
    """With the classes of its tally sorted, as one call sorts those that it finds in lists."""
    tally = observed.tally
    if tally is None:
        return observed
    classes = in_order(tally.classes)
    return replace(observed, tally=tally.relabel(classes))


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
    scores, cuts = scored.scores[:, 0], rounding.decisive_cuts(settings)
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
