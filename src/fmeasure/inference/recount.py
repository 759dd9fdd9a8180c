"""The swap test by its definition, where so few draws differ that every way to swap them can be scored."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise, starmap

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.inference.effects import denoised
from fmeasure.inference.entries import Entries
from fmeasure.inference.swaps import TIE, coin_tosses, halfway
from fmeasure.measures.statistics import ClassStatistic, PooledStatistic

MAX_DRAWS = 12
_MAX_CELLS = 1 << 21
"""Ways to swap, times classes."""


def recounted(
    statistic: ClassStatistic | PooledStatistic, models: Sequence[Evidence]
) -> Iterator[tuple[int, Floats]]:
    """Each group in which few draws differ, with the p-value of each column."""
    entries = Entries.of(models)
    draws, (middle, halves) = entries.draws, halfway(entries, models)
    differs = entries.per_draw(np.abs(halves).sum(axis=0)) > 0
    # Units of unequal weight that were merged cannot be told apart again.
    merged = draws.per_group(differs * np.abs(draws.n - np.rint(draws.n))) > TIE
    few = (draws.per_group(differs) < MAX_DRAWS + 0.5) & ~merged
    links = np.flatnonzero((differs & few[draws.group])[entries.draw])
    links = links[np.argsort(draws.group[entries.draw[links]], kind="stable")]
    draw, entry = entries.draw[links], np.arange(len(entries.n))[entries.entry][links]
    groups, starts = np.unique(draws.group[draw], return_index=True)
    for each, here in zip(groups.tolist(), starmap(slice, pairwise([*starts, len(links)])), strict=True):
        kinds, row = np.unique(draw[here], return_inverse=True)
        if np.prod(draws.n[kinds] + 1) * entries.classes <= _MAX_CELLS:
            table = np.zeros((4, len(kinds), entries.classes))
            table[:, row, entries.slot[entry[here]] % entries.classes] = halves[:, entry[here]]
            own = np.array([count[each] for count in middle])
            yield each, _p_values(statistic, own, table, draws.n[kinds])


def _p_values(
    statistic: ClassStatistic | PooledStatistic, middle: Floats, halves: Floats, n: Floats
) -> Floats:
    """`middle` has shape (4, classes), and `halves` (4, kinds, classes) is what each draw adds to it."""
    nets, chances = zip(*(coin_tosses(round(times)) for times in n.tolist()), strict=True)
    patterns = np.stack(np.meshgrid(*nets, indexing="ij"), axis=-1).reshape(-1, len(n))
    # The last pattern is the new model, and reading them backwards gives each one's counterpart.
    values = statistic.of(Counts(*denoised(middle[:, None] + patterns @ halves, middle[:, None])))
    gaps = np.abs(values - values[::-1])
    smaller = gaps < gaps[-1] - TIE * np.abs(values[-1])
    chance = reduce(np.multiply.outer, chances).ravel()
    return np.where(smaller.any(axis=0), chance @ ~smaller, np.where(gaps[-1] == gaps[-1], 1, np.nan))
