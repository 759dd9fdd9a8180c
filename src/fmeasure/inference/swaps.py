"""The swap test: how often would the gap be as large if each draw's two outputs were swapped at random?

A swap turns the sign of what a draw adds to the gap. So the test needs only the sizes of those shifts, and
their distribution is counted out rather than sampled.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.inference.draws import draws_of, sum_at
from fmeasure.inference.effects import denoised, over
from fmeasure.inference.entries import Entries
from fmeasure.inference.pooled import values_after
from fmeasure.inference.quantiles import normal_tail
from fmeasure.inference.ratios import mean_share
from fmeasure.measures.statistics import ClassStatistic, MeanStatistic, PooledStatistic

MAX_SUMS = 1 << 14

TIE = 1e-9
"""Gaps that differ by less than this share are equal."""
_NODES = 64


class Shifts(NamedTuple):
    """`n[i]` draws each add `shift[i]` to the gap in `slot[i]`, and would take it away if swapped.

    A shift is measured from halfway between the two models, a point that no swap moves.
    """

    slot: Ints
    n: Numbers
    shift: Floats


def class_shifts(statistic: ClassStatistic, models: Sequence[Evidence]) -> Shifts:
    entries = Entries.of(models)
    old, new = map(statistic.of, _about_middle(entries, models)[1:])
    return Shifts(entries.slot, entries.n, denoised(new - old, np.abs(old)))


def pooled_shifts(statistic: PooledStatistic, models: Sequence[Evidence]) -> Shifts:
    entries = Entries.of(models)
    middle, *ends = _about_middle(entries, models)
    old, new = (values_after(statistic, entries, middle, end) for end in ends)
    return Shifts(entries.draws.group, entries.draws.n, denoised(new - old, 1 + np.abs(old)))


def mean_shifts(statistic: MeanStatistic, models: Sequence[Evidence]) -> Shifts:
    (units, before), (_, after) = map(statistic.per_unit, models)
    draws = draws_of(units, models[0])
    old, new = mean_share(draws, before), mean_share(draws, after)
    part, whole = (draws.per_group(a + b)[draws.group] / 2 for a, b in zip(old, new, strict=True))
    more, wider = (denoised(b - a, np.abs(a)) / 2 for a, b in zip(old, new, strict=True))
    shift = 2 * more if statistic.total else over(2 * (more * whole - wider * part), whole**2 - wider**2)
    return Shifts(draws.group, draws.n, shift)


def halfway(entries: Entries, models: Sequence[Evidence]) -> tuple[Counts, Floats]:
    """The counts halfway between the models, and what each entry adds to them on the way to the new one."""
    middle = np.add(models[0].counts, models[1].counts) / 2
    old, new = np.array(entries.counts)
    return Counts(*middle), denoised(new - old, entries.weight) / 2


def _about_middle(entries: Entries, models: Sequence[Evidence]) -> tuple[Counts, Counts, Counts]:
    """The counts halfway; then each entry's class, moved from there towards the old and the new model."""
    middle, halves = halfway(entries, models)
    here = np.array([count.ravel()[entries.slot] for count in middle])
    return middle, Counts(*denoised(here - halves, here)), Counts(*denoised(here + halves, here))


def swap_p_values(shifts: Shifts, gap: Floats) -> Floats:
    """Two-sided p-values, which are exact where the swaps give at most `MAX_SUMS` different sums."""
    slot, n, shift = (column[(shifts.shift != 0) & (shifts.n > 0)] for column in shifts)
    # The shifts add up to the gap only to second order. The smaller of the two is the safe one to test.
    total = sum_at(slot, gap.size, n, shift)
    reach = np.maximum(np.minimum(total * np.sign(gap.ravel()), np.abs(gap.ravel())), 0) * (1 - TIE)
    # Unequal weights leave a fraction of a draw. Whole draws with the same variance take their place.
    whole = np.ceil(n - TIE)
    slot, n, size = _merged(slot, whole, np.abs(shift) * np.sqrt(n / whole))
    edges = np.searchsorted(slot, np.arange(gap.size + 1)).tolist()
    p = [
        _tail(size[start:stop], n[start:stop], least) if least > 0 else 1.0
        for (start, stop), least in zip(pairwise(edges), reach.tolist(), strict=True)
    ]
    return np.where(gap == gap, np.clip(p, np.finfo(float).tiny, 1).reshape(gap.shape), np.nan)


def _merged(slot: Ints, n: Floats, size: Floats) -> tuple[Ints, Floats, Floats]:
    """Equal sizes as one, in descending order within each slot."""
    order = np.lexsort((-size, slot))
    slot, size, first = slot[order], size[order], np.ones(len(slot), bool)
    first[1:] = (slot[1:] != slot[:-1]) | (size[1:] < size[:-1] * (1 - TIE / 10))
    return slot[first], sum_at(first.cumsum() - 1, first.sum(), n[order]), size[first]


def _tail(size: Floats, n: Floats, least: float) -> float:
    """The chance that the sizes, with random signs, add up to at least `least` either way.

    With too many patterns, the largest sizes are counted out and the sum of the rest is taken as normal.
    """
    room = np.log(n + 1).cumsum()
    all_fit = len(n) and room[-1] <= np.log(MAX_SUMS + 0.5)
    counted = len(n) if all_fit else int((room <= np.log(_NODES + 0.5)).sum())
    sums, chances = np.zeros(1), np.ones(1)
    for each, times in zip(size[:counted].tolist(), n[:counted].tolist(), strict=True):
        net, chance = coin_tosses(int(times))
        sums, chances = np.add.outer(sums, each * net).ravel(), np.outer(chances, chance).ravel()
    if counted == len(n):
        return float(chances[np.abs(sums) >= least].sum())
    size, n = size[counted:], n[counted:]
    # The sum moves in steps of twice the smallest size, so half a step is the continuity correction.
    return float(2 * chances @ normal_tail((least - size[-1] - sums) / np.sqrt(n @ (size * size))))


def coin_tosses(times: int) -> tuple[Floats, Floats]:
    """Heads less tails in some fair tosses, and the chance of each."""
    heads = np.arange(times)
    ways = np.append(0, np.log((times - heads) / (heads + 1)).cumsum())
    chance = np.exp(ways - ways.max())
    return np.arange(-times, times + 1, 2.0), chance / chance.sum()
