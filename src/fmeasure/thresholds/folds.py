"""Cross-fitting: each fold's rows are decided by the thresholds that the other folds choose."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fmeasure.core.evidence import Evidence
from fmeasure.core.scored import ScoredRows, flagged
from fmeasure.core.types import Array, Bools, Floats
from fmeasure.core.units import Units
from fmeasure.kernels.runtime import in_threads
from fmeasure.thresholds.dealing import deal, decks
from fmeasure.thresholds.sweep import THREAD_CELLS, Ladder, Sweep


class Decided(NamedTuple):
    """Kinds of row, with their truth and their decisions as matrices like the scores."""

    units: Units
    truth: Bools
    flags: Bools


class Folds(NamedTuple):
    """A sweep with a fit for each fold, to the rows outside it, and the held-out decisions of its choice."""

    training: Sweep
    decide: Callable[[Floats], Decided]


def possible_folds(units: Units, folds: int) -> int:
    """As many folds as were asked for, if there are enough rows or clusters; 0 if there is only one."""
    most = units.rows if units.cluster is None else len(units.cluster.values or ())
    return min(folds, most) if most > 1 else 0


def split(rows: ScoredRows, whole: Sweep, evidence: Evidence, folds: int) -> Folds:
    """Deal the rows of a sweep into folds."""
    units, seed = rows.units, evidence.settings.seed
    if len(whole.ladders) == 1 and not (units.keyed or units.weighted or units.prices):
        return _of_counts(whole, folds, seed)
    parts = deal(rows, folds, seed)
    columns, many = range(len(whole.ladders)), rows.scores.size >= THREAD_CELLS
    own = in_threads(lambda part: [Ladder.of(part, c, evidence) for c in columns], parts, if_so=many)
    ladders = [Ladder(whole.ladders[c].scores, _of_others([fold[c] for fold in own])) for c in columns]

    def decide(thresholds: Floats) -> Decided:
        truth = np.concatenate([np.asarray(part.truth) for part in parts])
        flags = [flagged(part.scores, own) for part, own in zip(parts, thresholds, strict=True)]
        return Decided(Units.concat([part.units for part in parts]), truth, np.concatenate(flags))

    def training(fit: int) -> ScoredRows:
        return ScoredRows.concat(parts[:fit] + parts[fit + 1 :])

    return Folds(Sweep(whole.scores, ladders, training), decide)


def _of_others(folds: Sequence[Ladder]) -> Callable[[Floats], Array]:
    def at(thresholds: Floats) -> Array:
        # The whole less one fold would leave a residue of weights, and make a step where no row is.
        own = np.concatenate([fold.at(thresholds) for fold in folds], axis=1)
        others = np.zeros_like(own)
        own[:, :-1].cumsum(axis=1, out=others[:, 1:])
        others[:, -2::-1] += own[:, :0:-1].cumsum(axis=1)
        return others

    return at


def _of_counts(whole: Sweep, folds: int, seed: int) -> Folds:
    """The same folds as `deal` gives, where rows hold only a class and a score. No row is touched.

    A threshold flags the first so many of each class's line, and its deck says how many each fold has.
    """
    (ladder,), totals = whole.ladders, whole.totals[:, 0, :, 0]
    of_class = decks(totals[:, 0].tolist(), folds, seed)

    def held(counts: Array) -> Array:
        return np.stack([deck.before(places) for deck, places in zip(of_class, counts, strict=True)])

    def at(thresholds: Floats) -> Array:
        counts = ladder.at(thresholds)
        return np.asarray(counts - held(counts[:, 0]))

    def decide(thresholds: Floats) -> Decided:
        flags = held(ladder.at(thresholds[:, 0])[:, 0]).trace(axis1=1, axis2=2)
        n = np.concatenate([flags, totals[:, 0] - flags])
        cells = np.array([[True, True], [False, True], [True, False], [False, False]])[n > 0]
        return Decided(Units.of(len(cells), count=n[n > 0]), cells[:, :1], cells[:, 1:])

    def training(fit: int) -> ScoredRows:
        return ScoredRows.concat([p for i, p in enumerate(deal(whole.rows(0), folds, seed)) if i != fit])

    return Folds(Sweep(whole.scores, [Ladder(ladder.scores, at)], training), decide)
