"""The paired permutation test: how often would the gap be as large if outputs were swapped at random?

The two models' outputs are swapped within each sampling unit (Fisher's randomisation test). No swaps are
sampled. If few units differ, every pattern of swaps is scored. Otherwise the gap is written as a sum of one
*shift* for each unit, whose sign a swap reverses, and the distribution of that sum is worked out.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.core.units import Units
from fmeasure.inference.contributions import Contributions
from fmeasure.inference.design import Design, denoised, sum_at
from fmeasure.inference.mean_influence import mean_terms
from fmeasure.inference.pooled_influence import values_after
from fmeasure.inference.wilson import normal_tail
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.measures.statistics import ClassStatistic, CountStatistic, MeanStatistic

MAX_UNITS_ENUMERATED = 12
MAX_SUMS = 1 << 14
TIE = 1e-9
"""Gaps that differ by less than this share are equal."""

_MAX_CELLS = 1 << 21
"""The most patterns of swaps, times classes, that are scored."""
_MAX_SUMS_BESIDE_NORMAL = 64


class Shifts(NamedTuple):
    """`n[i]` sampling units each add `shift[i]` to the gap in `slot[i]`, and would subtract it if swapped.

    A shift is measured from halfway between the two models, a point that no swap moves.
    """

    slot: Ints
    n: Numbers
    shift: Floats


def permutation_p_values(statistic: CountStatistic | MeanStatistic, models: Sequence[Evidence]) -> Floats:
    """Two-sided p-values of shape (groups, columns), for an old and a new canonical model."""
    gap = statistic.values(models[1]) - statistic.values(models[0])
    if isinstance(statistic, MeanStatistic):
        return _p_values_of_sums(_mean_shifts(statistic, models), gap)
    table = Contributions.of(models)
    middle = np.add(models[0].counts, models[1].counts) / 2
    old, new = np.array(table.counts)
    halves = denoised(new - old, table.weight) / 2
    p = _p_values_of_sums(_count_shifts(statistic, table, middle, halves), gap)
    for group, exact in _enumerated(statistic, table, middle, halves):
        p[group] = exact
    return p


def _count_shifts(statistic: CountStatistic, table: Contributions, middle: Floats, halves: Floats) -> Shifts:
    """`middle` holds the counts halfway between the models, and `halves` each entry's way to the new one."""
    here = np.array([count.ravel()[table.slot] for count in middle])
    ends = [Counts(*denoised(here + sign * halves, here)) for sign in (-1, 1)]
    if isinstance(statistic, ClassStatistic):
        old, new = map(statistic.of, ends)
        return Shifts(table.slot, table.n, denoised(new - old, np.abs(old)))
    old, new = (values_after(statistic, table, Counts(*middle), end) for end in ends)
    return Shifts(table.design.group, table.design.n, denoised(new - old, 1 + np.abs(old)))


def _mean_shifts(statistic: MeanStatistic, models: Sequence[Evidence]) -> Shifts:
    (units, before), (_, after) = map(statistic.per_unit, models)
    if units.weighted and units.cluster is None:
        # Units with equal values are merged here, so that it does not matter whether a reader merged them.
        plain = Units(units.n, units.weight, units.square, units.group, stratum=units.stratum)
        keys, units = plain.condense(
            [np.add(x, 0.0, dtype=np.float64).view(np.int64) for x in (before, after)]
        )
        before, after = (key.view(np.float64) for key in keys)
    design = Design.of(units, models[0])
    old, new = mean_terms(design, before), mean_terms(design, after)
    part, whole = (design.per_group(a + b)[design.group] / 2 for a, b in zip(old, new, strict=True))
    more, wider = (denoised(b - a, np.abs(a)) / 2 for a, b in zip(old, new, strict=True))
    shift = (
        2 * more if statistic.total else ratio_or_zero(2 * (more * whole - wider * part), whole**2 - wider**2)
    )
    return Shifts(design.group, design.n, shift)


def _p_values_of_sums(shifts: Shifts, gap: Floats) -> Floats:
    """The chance that the shifts, with random signs, add up to the gap. Exact up to `MAX_SUMS` sums."""
    slot, n, shift = (column[(shifts.shift != 0) & (shifts.n > 0)] for column in shifts)
    # The shifts add up to the gap only to second order. The smaller of the two is the safe one to test.
    total = sum_at(slot, gap.size, n, shift)
    reach = np.maximum(np.minimum(total * np.sign(gap.ravel()), np.abs(gap.ravel())), 0) * (1 - TIE)
    # Unequal weights leave a fraction of a unit. Whole units with the same variance take their place.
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

    With too many patterns, the largest sizes are enumerated and the sum of the rest is taken as normal.
    """
    room = np.log(n + 1).cumsum()
    all_fit = len(n) and room[-1] <= np.log(MAX_SUMS + 0.5)
    counted = len(n) if all_fit else int((room <= np.log(_MAX_SUMS_BESIDE_NORMAL + 0.5)).sum())
    sums, chances = np.zeros(1), np.ones(1)
    for each, times in zip(size[:counted].tolist(), n[:counted].tolist(), strict=True):
        net, chance = _coin_tosses(int(times))
        sums, chances = np.add.outer(sums, each * net).ravel(), np.outer(chances, chance).ravel()
    if counted == len(n):
        return float(chances[np.abs(sums) >= least].sum())
    size, n = size[counted:], n[counted:]
    # The sum moves in steps of twice the smallest size, so half a step is the continuity correction.
    return float(2 * chances @ normal_tail((least - size[-1] - sums) / np.sqrt(n @ (size * size))))


@lru_cache(maxsize=64)
def _coin_tosses(times: int) -> tuple[Floats, Floats]:
    """Heads less tails in some fair tosses, and the chance of each. Many groups need the same few."""
    heads = np.arange(times)
    ways = np.append(0, np.log((times - heads) / (heads + 1)).cumsum())
    chance = np.exp(ways - ways.max())
    return np.arange(-times, times + 1, 2.0), chance / chance.sum()


def _enumerated(
    statistic: CountStatistic, table: Contributions, middle: Floats, halves: Floats
) -> Iterator[tuple[int, Floats]]:
    """Each group in which few sampling units differ, with the p-value of each column by its definition."""
    design = table.design
    differs = table.per_unit(np.abs(halves).sum(axis=0)) > 0
    # Units of unequal weight that were merged cannot be told apart again.
    merged = design.per_group(differs * np.abs(design.n - np.rint(design.n))) > TIE
    few = (design.per_group(differs) < MAX_UNITS_ENUMERATED + 0.5) & ~merged
    links = np.flatnonzero((differs & few[design.group])[table.unit])
    links = links[np.argsort(design.group[table.unit[links]], kind="stable")]
    unit, entry = table.unit[links], links if table.entry is None else table.entry[links]
    groups, starts = np.unique(design.group[unit], return_index=True)
    for group, here in zip(groups.tolist(), starmap(slice, pairwise([*starts, len(links)])), strict=True):
        kinds, row = np.unique(unit[here], return_inverse=True)
        if np.prod(design.n[kinds] + 1) * table.classes <= _MAX_CELLS:
            own = np.zeros((4, len(kinds), table.classes))
            own[:, row, table.label[entry[here]]] = halves[:, entry[here]]
            yield group, _p_values_of_patterns(statistic, middle[:, group], own, design.n[kinds])


def _p_values_of_patterns(statistic: CountStatistic, middle: Floats, halves: Floats, n: Floats) -> Floats:
    """`middle` has shape (4, classes), and `halves` (4, kinds, classes) is what each unit adds to it."""
    nets, chances = zip(*(_coin_tosses(round(times)) for times in n.tolist()), strict=True)
    patterns = np.stack(np.meshgrid(*nets, indexing="ij"), axis=-1).reshape(-1, len(n))
    # The last pattern is the new model, and reading them backwards gives each one's counterpart.
    values = statistic.of(Counts(*denoised(middle[:, None] + patterns @ halves, middle[:, None])))
    gaps = np.abs(values - values[::-1])
    smaller = gaps < gaps[-1] - TIE * np.abs(values[-1])
    chance = reduce(np.multiply.outer, chances).ravel()
    return np.where(smaller.any(axis=0), chance @ ~smaller, np.where(gaps[-1] == gaps[-1], 1, np.nan))
