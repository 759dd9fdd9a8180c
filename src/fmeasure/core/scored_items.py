"""Items that a model proposed with a score, such as spans, fields or documents, within their units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from fmeasure.core.coded import places
from fmeasure.core.scored import flagged
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Array, Bools, Floats, Ints, Label
from fmeasure.core.units import Units, renumbered
from fmeasure.kernels.grouping import add_at

NEVER = -np.inf
"""The score of a true item that no prediction matches. No threshold flags it, not even one of -inf."""


@dataclass(frozen=True, eq=False)
class ScoredItems:
    """All that is needed to count hits, false alarms and misses at any threshold.

    There is an entry for each proposed item, and for each true item that none of them matches. The task has
    matched them by falling score, so the hits that reach a threshold are as many as matching afresh would
    give. Unlike rows, items have no true negatives, and those of one unit were sampled together.

    Attributes:
        units: The documents or queries.
        classes: The types or fields.
        kind: The kind of unit that holds each entry.
        label: Its class. An entry whose class is NONE only marks its unit as unanswered.
        real: Whether it stands for a true item. If not, it is a false alarm whenever it is flagged.
        score: Its score, in float32 or float64: a finite number, or NEVER.

    >>> items = ScoredItems(
    ...     Units.of(1), ("PER",), np.zeros(3, int), np.zeros(3, int),
    ...     real=np.array([True, False, True]), score=np.array([0.9, 0.4, NEVER]),
    ... )
    >>> [count.item() for count in items.tally(items.reach(0.3)).counts()[:3]]
    [1, 1, 1]
    """

    units: Units
    classes: tuple[Label, ...]
    kind: Ints
    label: Ints
    real: Bools
    score: Floats

    @property
    def proposed(self) -> Bools:
        """Which entries the model proposed."""
        return self.score > NEVER

    def times_proposed(self) -> Ints:
        """Return how many items of each class were proposed, whatever the weights and groups."""
        return add_at(self.label, self.units.n[self.kind] * self.proposed, len(self.classes) + 1)[:-1]

    def reach(self, thresholds: float | Floats) -> Bools:
        """Return which entries are flagged by one threshold, or by one for each class."""
        each = np.ravel(thresholds)
        return flagged(self.score, each[self.label] if len(each) > 1 else each) & self.proposed

    def tally(self, flags: Bools) -> Tally:
        """Return the hits, misses and false alarms if the model keeps only some entries."""
        kept = np.flatnonzero(flags | self.real)
        label = self.label[kept]
        true, pred = (np.where(side[kept], label, NONE) for side in (self.real, flags))
        return Tally.of_pairs(self.units, self.classes, self.kind[kept], true, pred)

    def entries(self, chosen: Array) -> "ScoredItems":
        """The same units with only some of their entries."""
        kind, label = self.kind[chosen], self.label[chosen]
        return ScoredItems(self.units, self.classes, kind, label, self.real[chosen], self.score[chosen])

    def with_unanswered(self, kinds: Ints) -> "ScoredItems":
        """Mark some kinds as having no answer, so that every tally does."""
        size = len(kinds)
        return replace(
            self,
            kind=np.append(self.kind, kinds),
            label=np.append(self.label, np.full(size, NONE)),
            real=np.append(self.real, np.ones(size, bool)),
            score=np.append(self.score, np.full(size, NEVER, self.score.dtype)),
        )

    def with_units(self, units: Units) -> "ScoredItems":
        return replace(self, units=units)

    def take(self, kinds: Array) -> "ScoredItems":
        """Only some kinds, chosen by a mask or by indexes without repeats."""
        kind = renumbered(kinds, len(self.units))[self.kind]
        kept = np.flatnonzero(kind >= 0)
        return replace(self.entries(kept), units=self.units.take(kinds), kind=kind[kept])

    def relabel(self, classes: tuple[Label, ...], names: Sequence[Label] | None = None) -> "ScoredItems":
        """The same entries over other classes, matched by value or by new `names` for the present ones."""
        lookup = np.append(places(names or self.classes, classes), NONE)
        return replace(self, classes=classes, label=lookup[self.label])

    @staticmethod
    def concat(parts: "Sequence[ScoredItems]") -> "ScoredItems":
        """The kinds of several batches end to end."""
        classes = tuple(dict.fromkeys(label for part in parts for label in part.classes))
        starts = accumulate((len(part.units) for part in parts), initial=0)
        moved = [
            replace(part.relabel(classes), kind=part.kind + start)
            for part, start in zip(parts, starts, strict=False)
        ]
        kind, label, real, score = map(np.concatenate, zip(*(part._columns() for part in moved), strict=True))
        return ScoredItems(Units.concat([part.units for part in parts]), classes, kind, label, real, score)

    def _columns(self) -> tuple[Ints, Ints, Bools, Floats]:
        return self.kind, self.label, self.real, self.score
