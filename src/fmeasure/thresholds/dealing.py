"""Dealing rows into folds: stratified, seeded, and whatever order the rows came in.

Units are lined up by what they hold, and each stratum is dealt from its own shuffled deck. So a row that
counts for five is dealt as five equal rows would be.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fmeasure.core.scored import ScoredRows
from fmeasure.core.types import Array, Floats, Ints
from fmeasure.core.units import Units, is_ones, ones
from fmeasure.kernels.grouping import add_at, scrambled
from fmeasure.kernels.runtime import in_threads
from fmeasure.kernels.sorting import descending
from fmeasure.thresholds.sweep import THREAD_CELLS

_NONE = np.empty(0, np.int64)
_MOST_CARDS = 1 << 15
"""A longer stratum goes through its deck again, so that billions of counted rows cost no more than these."""


@dataclass(frozen=True, eq=False)
class Deck:
    """The fold of each place in a line of units."""

    cards: Ints
    folds: int

    def before(self, places: Ints) -> Ints:
        """How many of the units before each place each fold has, with shape (folds, places)."""
        rounds, rest = np.divmod(places, len(self.cards))
        dealt: Ints = rounds * self._running[:, -1:] + self._running.take(rest, axis=1)
        return dealt

    @cached_property
    def _running(self) -> Ints:
        running = np.zeros((self.folds, len(self.cards) + 1), np.int32)
        running[self.cards, np.arange(1, len(self.cards) + 1)] = 1
        return running.cumsum(axis=1, out=running)


def decks(sizes: Iterable[int], folds: int, seed: int) -> list[Deck]:
    """A deck for each stratum. Each goes on where the last one stopped, so that the folds are even."""
    random, start, found = np.random.default_rng(seed), 0, []
    for size in sizes:
        cards = np.arange(start, start + max(1, min(size, _MOST_CARDS // folds * folds))) % folds
        random.shuffle(cards)
        found.append(Deck(cards.astype(np.uint8), folds))
        start = (start + size) % folds
    return found


def deal(rows: ScoredRows, folds: int, seed: int) -> list[ScoredRows]:
    """The rows of each fold. A cluster stays whole."""
    units, strata = rows.units, _strata(rows)
    if units.cluster is None:
        fold, several, shares = _dealt(_lined_up(rows), strata, units.n, folds, seed)
    else:
        fold, several, shares = _cluster_folds(rows, strata, folds, seed), _NONE, [_NONE] * folds

    def part(own: int) -> ScoredRows:
        whole, pieces = np.flatnonzero(fold == own), np.flatnonzero(shares[own])
        if not len(pieces):
            return rows.take(whole)
        taken = rows.take(np.concatenate([whole, several[pieces]]))
        return replace(taken, units=_only(taken.units, np.concatenate([units.n[whole], shares[own][pieces]])))

    return in_threads(part, range(folds), if_so=rows.scores.size >= THREAD_CELLS)


def _dealt(line: Ints, strata: Ints, n: Ints, folds: int, seed: int) -> tuple[Ints, Ints, Sequence[Ints]]:
    """The fold of each single unit; and the kinds of several, with how many of each go to each fold."""
    own = strata.take(line)
    line = line.take(own.argsort(kind="stable"))
    lines = np.split(line, np.bincount(own).cumsum()[:-1])
    fold, several, shares = np.empty(len(n), np.uint8), [_NONE], [np.empty((folds, 0), np.int64)]
    sizes = [ones(len(kinds)) if is_ones(n) else n[kinds] for kinds in lines]
    totals = (int(size.sum()) for size in sizes)
    for kinds, size, deck in zip(lines, sizes, decks(totals, folds, seed), strict=True):
        if is_ones(size):
            fold[kinds] = np.resize(deck.cards, len(kinds))
            continue
        ends, other = size.cumsum(), size != 1
        fold[kinds] = np.where(other, folds, deck.cards[(ends - 1) % len(deck.cards)])
        several.append(kinds[other])
        shares.append(deck.before(ends[other]) - deck.before(ends[other] - size[other]))
    return fold, np.concatenate(several), list(np.concatenate(shares, axis=1))


def _cluster_folds(rows: ScoredRows, strata: Ints, folds: int, seed: int) -> Ints:
    cluster = rows.units.cluster
    assert cluster is not None
    size = len(cluster.values or ())
    rarest = np.full(size, strata.max())
    np.minimum.at(rarest, cluster.codes, strata)
    prints = _fingerprints(rows) * rows.units.n
    line = np.lexsort(
        [add_at(cluster.codes, key, size) for key in (prints * (rows.units.group_codes + 1), prints)]
    )
    fold, _, _ = _dealt(line, rarest, ones(size), folds, seed)
    return fold[cluster.codes]


def _only(units: Units, n: Ints) -> Units:
    """So many of the units of each kind."""
    if not units.weighted:
        return replace(units, n=n, weight=n, square=n)
    share = n / np.maximum(units.n, 1)
    return replace(units, n=n, weight=units.weight * share, square=units.square * share)


def _strata(rows: ScoredRows) -> Ints:
    """The rank of each kind's rarest true column. Kinds without one come last."""
    assert isinstance(rows.truth, np.ndarray)
    width = rows.truth.shape[1]
    strata = np.full(len(rows.truth), width, np.min_scalar_type(width))
    rarest = support(rows).argsort(kind="stable") if width > 1 else [0]
    for rank, column in reversed(list(enumerate(rarest))):
        np.putmask(strata, rows.truth[:, column], rank)
    return strata


def support(rows: ScoredRows) -> Ints:
    """How many true rows that have any weight each column has."""
    assert isinstance(rows.truth, np.ndarray)
    units = rows.units
    n = units.n * (units.weight > 0) if units.weighted else units.n
    return np.asarray(np.einsum("i,ij->j", n, rows.truth))


def _lined_up(rows: ScoredRows) -> Ints:
    """The kinds by falling score if they have one; otherwise, and among ties, by all else that they hold."""
    key = rows.scores[:, 0] if rows.scores.shape[1] == 1 else _fingerprints(rows).astype(np.float64)
    key, line = descending(key)
    same = key[1:] == key[:-1]
    if same.any():
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        kinds = rows.take(line[tied])
        line[tied] = line[tied][np.lexsort((kinds.units.group_codes, _fingerprints(kinds), -key[tied]))]
    return line


def _fingerprints(rows: ScoredRows) -> Ints:
    """64 bits for what one unit of each kind holds, its group aside."""
    assert isinstance(rows.truth, np.ndarray)
    units = rows.units
    # float32 forgets the rounding of a weight that was multiplied by a count.
    weight = [(units.weight / np.maximum(units.n, 1)).astype(np.float32)] if units.weighted else []
    prints = np.zeros(len(units), np.uint64)
    for values in (rows.truth, rows.scores, *weight, *units.prices.values()):
        prints = scrambled(prints + _folded(values.reshape(len(units), -1)))
    return prints.view(np.int64)


def _folded(values: Floats | Array) -> Array:
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)
    bits ^= bits >> np.uint64(32)
    factors = scrambled(np.arange(1, values.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    return np.asarray(np.einsum("ij,j->i", bits, factors))
