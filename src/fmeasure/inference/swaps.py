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
from fmeasure.inference.draws import sum_at
from fmeasure.inference.effects import denoised, over
from fmeasure.inference.entries import Entries
from fmeasure.inference.pooled import values_after
from fmeasure.inference.quantiles import normal_tail
from fmeasure.inference.ratios import mean_shares
from fmeasure.measures.statistics import ClassStatistic, MeanStatistic, PooledStatistic

_TIE = 1e-9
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
    (draws, old), (_, new) = (mean_shares(statistic, model) for model in models)
    part, whole = (draws.per_group(a + b)[draws.group] / 2 for a, b in zip(old, new, strict=True))
    more, wider = (denoised(b - a, np.abs(a)) / 2 for a, b in zip(old, new, strict=True))
    shift = 2 * more if statistic.total else over(2 * (more * whole - wider * part), whole**2 - wider**2)
    return Shifts(draws.group, draws.n, shift)


def _about_middle(entries: Entries, models: Sequence[Evidence]) -> tuple[Counts, Counts, Counts]:
    """The counts halfway between the models; then each entry's class, moved from there towards each model."""
    middle = Counts(*((old + new) / 2 for old, new in zip(*(model.counts for model in models), strict=True)))
    here = middle.map(lambda count: count.ravel()[entries.slot])
    halves = [(new - old) / 2 for old, new in zip(*entries.counts, strict=True)]
    old, new = (
        Counts(*(denoised(count + sign * half, count) for count, half in zip(here, halves, strict=True)))
        for sign in (-1, 1)
    )
    return middle, old, new


def swap_p_values(shifts: Shifts, gap: Floats, patterns: int) -> Floats:
    """Two-sided p-values, which are exact where the swaps give at most `patterns` different sums."""
    slot, n, shift = (column[(shifts.shift != 0) & (shifts.n > 0)] for column in shifts)
    # The shifts add up to the gap only to second order. The smaller of the two is the safe one to test.
    total = sum_at(slot, n * shift, gap.size)
    reach = np.maximum(np.minimum(total * np.sign(gap.ravel()), np.abs(gap.ravel())), 0) * (1 - _TIE)
    # Unequal weights leave a fraction of a draw. Whole draws with the same variance take their place.
    whole = np.ceil(n - _TIE)
    slot, n, size = _merged(slot, whole, np.abs(shift) * np.sqrt(n / whole))
    edges = np.searchsorted(slot, np.arange(gap.size + 1)).tolist()
    p = [
        _tail(size[start:stop], n[start:stop], least, patterns) if least > 0 else 1.0
        for (start, stop), least in zip(pairwise(edges), reach.tolist(), strict=True)
    ]
    return np.where(gap == gap, np.clip(p, np.finfo(float).tiny, 1).reshape(gap.shape), np.nan)


def _merged(slot: Ints, n: Floats, size: Floats) -> tuple[Ints, Floats, Floats]:
    """Equal sizes as one, in descending order within each slot."""
    order = np.lexsort((-size, slot))
    slot, size, first = slot[order], size[order], np.ones(len(slot), bool)
    first[1:] = (slot[1:] != slot[:-1]) | (size[1:] < size[:-1] * (1 - _TIE / 10))
    return slot[first], np.bincount(first.cumsum() - 1, n[order]), size[first]


def _tail(size: Floats, n: Floats, least: float, patterns: int) -> float:
    """The chance that the sizes, with random signs, add up to at least `least` either way.

    With too many patterns, the largest sizes are counted out and the sum of the rest is taken as normal.
    """
    room = np.log(n + 1).cumsum()
    counted = (
        len(n) if len(n) and room[-1] <= np.log(patterns + 1) else int((room <= np.log(_NODES + 1)).sum())
    )
    sums, chances = np.zeros(1), np.ones(1)
    for each, times in zip(size[:counted].tolist(), n[:counted].tolist(), strict=True):
        net, chance = _coin_tosses(int(times))
        sums, chances = np.add.outer(sums, each * net).ravel(), np.outer(chances, chance).ravel()
    if counted == len(n):
        return float(chances[np.abs(sums) >= least].sum())
    size, n = size[counted:], n[counted:]
    # The sum moves in steps of twice the smallest size, so half a step is the continuity correction.
    return float(2 * chances @ normal_tail((least - size[-1] - sums) / np.sqrt(n @ (size * size))))


def _coin_tosses(times: int) -> tuple[Floats, Floats]:
    """Heads less tails in some fair tosses, and the chance of each."""
    heads = np.arange(times)
    ways = np.append(0, np.log((times - heads) / (heads + 1)).cumsum())
    chance = np.exp(ways - ways.max())
    return np.arange(-times, times + 1, 2.0), chance / chance.sum()
