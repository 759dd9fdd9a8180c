"""Cross-fitting: each fold's rows are decided by the thresholds that the other folds choose.

Folds are stratified by the sampling stratum and by the true class. They depend on the seed, but not on the
order of the rows: within a stratum the units are sorted by their content, and then take their folds from a
shuffled sequence that holds each fold equally often. A row that counts for five takes five places in that
sequence, as five equal rows would.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.scored import ScoredRows
from fmeasure.core.types import Array, Ints, Numbers
from fmeasure.core.units import Units, is_ones, ones
from fmeasure.kernels.grouping import add_at, distinct, scrambled
from fmeasure.kernels.runtime import blockwise, in_threads
from fmeasure.kernels.sorting import descending
from fmeasure.thresholds.sweep import THREAD_CELLS

_NO_KINDS = np.empty(0, np.int64)
_LONGEST_SEQUENCE = 1 << 15
"""A larger stratum repeats its sequence of folds, so that billions of counted rows cost no more than this."""


class Fold(NamedTuple):
    """The kinds in one fold, and their units, which may be only some of a kind's."""

    kinds: Ints
    units: Units

    def of(self, rows: ScoredRows) -> ScoredRows:
        """Return this fold's part of some rows that have the same kinds as those that were split."""
        truth = rows.truth.take(self.kinds) if isinstance(rows.truth, Coded) else rows.truth[self.kinds]
        return replace(rows, units=self.units, truth=truth, scores=rows.scores[self.kinds])


@dataclass(frozen=True, eq=False)
class Folds:
    """Some rows split into `count` folds. No row is touched until a fold is read."""

    rows: ScoredRows
    count: int
    seed: int

    def __iter__(self) -> Iterator[Fold]:
        return iter(self._folds)

    def outside(self, left_out: int, rows: ScoredRows) -> ScoredRows:
        """Return the training set of one fold."""
        units, inside = self.rows.units, self._folds[left_out]
        n = units.n.copy()
        n[inside.kinds] -= inside.units.n
        kinds = np.flatnonzero(n)
        return Fold(
            kinds, units.take(kinds) if units.single else _with_counts(units.take(kinds), n[kinds])
        ).of(rows)

    def weight_outside(self, left_out: int) -> Numbers:
        """Return the weight that each kind has in the training set of one fold."""
        weight, inside = self.rows.units.weight.copy(), self._folds[left_out]
        weight[inside.kinds] -= inside.units.weight
        return weight

    @property
    def of_kinds(self) -> Ints | None:
        """The fold of each kind, or None if some kinds are divided among the folds."""
        return None if len(self._assignment.divided) else self._assignment.fold

    @cached_property
    def _assignment(self) -> "_Assignment":
        rows, strata, together = self.rows, _fold_strata(self.rows), _kept_together(self.rows.units)
        if together is None:
            return _assign(_sorted_by_content(rows), strata, rows.units.n, self.count, self.seed)
        fold = _assign_clusters(rows, together, strata, self.count, self.seed)
        return _Assignment(fold, _NO_KINDS, [_NO_KINDS] * self.count)

    @cached_property
    def _folds(self) -> list[Fold]:
        units, (fold, divided, shares) = self.rows.units, self._assignment

        def numbered(number: int) -> Fold:
            whole, partial = np.flatnonzero(fold == number), np.flatnonzero(shares[number])
            if not len(partial):
                return Fold(whole, units.take(whole))
            kinds, n = np.append(whole, divided[partial]), np.append(units.n[whole], shares[number][partial])
            return Fold(kinds, _with_counts(units.take(kinds), n))

        return in_threads(numbered, range(self.count), if_so=len(units) >= THREAD_CELLS)


def possible_folds(units: Units, folds: int) -> int:
    """Return as many folds as were asked for, or as there are rows or clusters; 0 if there is only one."""
    together = _kept_together(units)
    most = units.rows if together is None else len(together.values or ())
    return min(folds, most) if most > 1 else 0


def _kept_together(units: Units) -> Coded | None:
    """A cluster stays in one fold. So does a period, because its rows compete for its capacity."""
    return units.cluster if units.period is None else units.period


def dealt_by_score(units: Units) -> bool:
    """Whether, with one score a row, the counts in each fold follow from the classes' `fold_sequences`."""
    return _kept_together(units) is None and units.stratum is None and not (units.weighted or units.prices)


@dataclass(frozen=True, eq=False)
class FoldSequence:
    """The fold of each of a stratum's sorted units. Unit i is in fold `order[i % len(order)]`."""

    order: Ints
    folds: int

    def among_first(self, k: Ints) -> Ints:
        """Return how many of the first k units each fold has, with shape (folds, len(k))."""
        repeats, rest = np.divmod(k, len(self.order))
        counts: Ints = repeats * self._cumulative[:, -1:] + self._cumulative.take(rest, axis=1)
        return counts

    @cached_property
    def _cumulative(self) -> Ints:
        counts = np.zeros((self.folds, len(self.order) + 1), np.int32)
        counts[self.order, np.arange(1, len(self.order) + 1)] = 1
        return counts.cumsum(axis=1, out=counts)


def fold_sequences(sizes: Iterable[int], folds: int, seed: int) -> list[FoldSequence]:
    """Return a sequence for each stratum. Each starts where the last stopped, to keep the folds even."""
    random, start, sequences = np.random.default_rng(seed), 0, []
    for size in sizes:
        order = np.arange(start, start + max(1, min(size, _LONGEST_SEQUENCE // folds * folds))) % folds
        random.shuffle(order)
        sequences.append(FoldSequence(order.astype(np.uint8), folds))
        start = (start + size) % folds
    return sequences


class _Assignment(NamedTuple):
    """Where each kind goes.

    Attributes:
        fold: The fold of each kind that stays whole. For any other kind it is the number of folds.
        divided: The kinds of several units, which are divided among the folds.
        shares: For each fold, how many units it gets of each divided kind.
    """

    fold: Ints
    divided: Ints
    shares: Sequence[Ints]


def _assign(order: Ints, strata: Ints, n: Ints, folds: int, seed: int) -> _Assignment:
    """Assign kinds of `n` units each to folds, stratum by stratum, taking them in the given order."""
    ordered_strata = strata.take(order)
    order = order.take(ordered_strata.argsort(kind="stable"))
    members = np.split(order, np.bincount(ordered_strata).cumsum()[:-1])
    sizes = [ones(len(kinds)) if is_ones(n) else n[kinds] for kinds in members]
    sequences = fold_sequences((int(size.sum()) for size in sizes), folds, seed)
    fold, divided, shares = np.empty(len(n), np.uint8), [_NO_KINDS], [np.empty((folds, 0), np.int64)]
    for kinds, size, sequence in zip(members, sizes, sequences, strict=True):
        if is_ones(size):
            fold[kinds] = np.resize(sequence.order, len(kinds))
            continue
        ends, several = size.cumsum(), size != 1
        fold[kinds] = np.where(several, folds, sequence.order[(ends - 1) % len(sequence.order)])
        divided.append(kinds[several])
        ends, starts = ends[several], ends[several] - size[several]
        shares.append(sequence.among_first(ends) - sequence.among_first(starts))
    return _Assignment(fold, np.concatenate(divided), list(np.concatenate(shares, axis=1)))


def _assign_clusters(rows: ScoredRows, cluster: Coded, strata: Ints, folds: int, seed: int) -> Ints:
    """Return the fold of each kind. A cluster is assigned as one unit, in the first stratum of its rows."""
    clusters = len(cluster.values or ())
    first_stratum = np.full(clusters, strata.max())
    np.minimum.at(first_stratum, cluster.codes, strata)
    hashes = _content_hashes(rows) * rows.units.n
    keys = hashes * (rows.units.group_codes + 1), hashes
    order = np.lexsort([add_at(cluster.codes, key, clusters) for key in keys])
    return _assign(order, first_stratum, ones(clusters), folds, seed).fold[cluster.codes]


def _with_counts(units: Units, n: Ints) -> Units:
    """Return a copy that keeps n[i] units of kind i, with their share of its weight."""
    if not units.weighted:
        return replace(units, n=n, weight=n, square=n)
    share = n / np.maximum(units.n, 1)
    return replace(units, n=n, weight=units.weight * share, square=units.square * share)


def _fold_strata(rows: ScoredRows) -> Ints:
    """Number the sets of rows that every fold gets an equal part of.

    Such a set shares its sampling stratum and its rarest true label. Rarer labels have lower numbers, and
    rows without a true label come last. The sets of one sampling stratum have consecutive numbers, so that
    the stratum as a whole is spread evenly too.
    """
    truth = rows.truth_matrix
    width = truth.shape[1]
    rarest = np.full(len(truth), width, np.min_scalar_type(width))
    by_rarity = support(rows).argsort(kind="stable") if width > 1 else [0]
    for rank, column in reversed(list(enumerate(by_rarity))):
        np.putmask(rarest, truth[:, column], rank)
    stratum = rows.units.stratum
    return rarest if stratum is None else distinct([stratum.codes, rarest])[1]


def support(rows: ScoredRows) -> Ints:
    """Return how many true rows each column has, leaving out those without weight."""
    units = rows.units
    n = units.n * (units.weight > 0) if units.weighted else units.n
    return np.asarray(np.einsum("i,ij->j", n, rows.truth_matrix))


def _sorted_by_content(rows: ScoredRows) -> Ints:
    """Return the kinds by falling score if each has one; otherwise, and among ties, by their hashes."""
    key = rows.scores[:, 0] if rows.scores.shape[1] == 1 else _content_hashes(rows).astype(np.float64)
    key, order = descending(key)
    same = key[1:] == key[:-1]
    if same.any():
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        kinds = rows.take(order[tied])
        order[tied] = order[tied][np.lexsort((kinds.units.group_codes, _content_hashes(kinds), -key[tied]))]
    return order


def _content_hashes(rows: ScoredRows) -> Ints:
    """Return a 64-bit hash of the truth, scores, weight and prices of one unit of each kind."""
    units = rows.units
    # float32 forgets the rounding of a weight that was multiplied by a count.
    weight = [(units.weight / np.maximum(units.n, 1)).astype(np.float32)] if units.weighted else []
    hashes = np.zeros(len(units), np.uint64)
    segment = [] if units.segment is None else [units.segment.codes]
    for values in (rows.truth_matrix, rows.scores, *weight, *units.prices.values(), *segment):
        hashes = scrambled(hashes + blockwise(_row_hashes, values.reshape(len(units), -1), dtype=np.uint64))
    return hashes.view(np.int64)


def _row_hashes(matrix: Array) -> Array:
    bits = np.add(matrix, 0.0, dtype=np.float64).view(np.uint64)  # Adding 0 turns -0.0 into 0.0.
    bits ^= bits >> np.uint64(32)
    factors = scrambled(np.arange(1, matrix.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    return np.asarray(np.einsum("ij,j->i", bits, factors))
