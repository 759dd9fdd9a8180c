"""From cells of rows, some of them labelled, to strata whose labelled rows stand for all their rows.

Nothing here reads a truth, so the strata do not depend on what the labels turned out to be.
"""

from collections.abc import Iterator
from math import exp
from typing import NamedTuple

import numpy as np

from fmeasure.core.types import Bools, Floats, Ints

LABELS_PER_BAND = 20
"""A band is halved only if each half keeps about this many labels."""

_UNEVEN = 16
"""A band is cut where a change in the rate of labels has this Poisson deviance: four standard errors."""

_IMPLAUSIBLE = 1e-4
"""A cell whose lack of labels has a smaller chance than this was passed over on purpose."""


class Strata(NamedTuple):
    """For each cell: its stratum, and what its labelled rows' weights and their squares are multiplied by."""

    stratum: Ints
    factor: Floats
    square_factor: Floats


def bands(rows: Ints, labelled: Ints) -> Ints:
    """Join fine bands of the score, given in order, into bands that each have enough labels.

    People label the high scores first. So a band is cut where the share of labelled rows changes most, if
    that is more than chance, and otherwise at the median of its labels.

    >>> bands(np.array([500, 500, 20, 20]), np.array([5, 5, 10, 10])).tolist()
    [0, 0, 1, 1]
    """

    def cuts(start: int, stop: int) -> Iterator[int]:
        below, found = rows[start:stop].cumsum(), labelled[start:stop].cumsum()
        share, side = found[-1] / below[-1], below[:-1] / below[-1]
        if stop - start < 2 or share in (0, 1):
            return
        seen, expected = (
            np.array([found[:-1], found[-1] - found[:-1]]),
            found[-1] * np.array([side, 1 - side]),
        )
        deviance = 2 * (seen * np.log(np.maximum(seen, 1) / expected)).sum(axis=0)
        cut = int(deviance.argmax())
        if deviance[cut] < _UNEVEN:
            cut = int(np.abs(found[:-1] - found[-1] / 2).argmin())
            if min(found[cut], found[-1] - found[cut]) < LABELS_PER_BAND:
                return
        yield from cuts(start, start + cut + 1)
        yield start + cut + 1
        yield from cuts(start + cut + 1, stop)

    return np.searchsorted(list(cuts(0, len(rows))), np.arange(len(rows)), side="right")


def too_thin(rows: Ints, labelled: Ints) -> Bools:
    """Which cells cannot show how they vary: they have under two labels, and some rows without one."""
    return labelled < np.minimum(rows, 2)


def passed_over(rows: Ints, labelled: Ints) -> Bools:
    """Of the cells of one decision, those that nothing can stand for.

    They are too thin, and either all the cells together are, or chance cannot explain it at the rate at which
    the other cells were labelled.
    """
    thin = too_thin(rows, labelled)
    if labelled.sum() < 2:
        return thin
    expected = rows * (labelled.sum() - labelled) / np.maximum(rows.sum() - rows, 1)
    chance = [exp(-mean) * (1 + mean * seen) for mean, seen in zip(expected, labelled, strict=True)]
    return thin & (np.array(chance) < _IMPLAUSIBLE)


def post_strata(rows: Ints, labelled: Ints, weight: Floats, z: float) -> Strata:
    """Reweight the cells of one decision, of which none was `passed_over`. `weight` is that of each cell.

    A cell's labelled rows take the weight of all its rows. Thin cells are collapsed into one stratum, with
    the nearest other cell if they have under two labels together. A cell without any label hands its weight U
    to that stratum, whose effective weight Σw² / Σw is raised by U / z². An interval allows for z² unseen
    errors of that weight, so it widens by as much as if all those rows were errors.
    """
    stratum, thin = np.arange(len(rows)), too_thin(rows, labelled)
    factor = rows / np.maximum(labelled, 1)
    square_factor = factor**2
    if thin.any():
        joined, first = thin.copy(), int(thin.argmax())
        for other in np.argsort(np.abs(stratum - first), kind="stable"):
            joined[other] |= labelled[joined].sum() < 2
        stratum[joined] = first
        seen, unseen = joined & (labelled > 0), weight[labelled == 0].sum()
        growth = 1 + unseen / weight[seen].sum()
        typical = growth * (weight[seen] ** 2 / labelled[seen]).sum() / weight[seen].sum()
        factor[seen] *= growth
        square_factor[seen] *= growth**2 * (1 + unseen / (z * z * typical))
    return Strata(stratum, factor, square_factor)
