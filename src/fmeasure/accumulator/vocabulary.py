"""The labels seen so far, which tell when a batch could make the report fail.

Settling all rows at each update would be far too slow, and only a new label can change how it ends.
"""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from fmeasure.arrays.labels import refuse_mixed
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded
from fmeasure.core.evidence import Observed
from fmeasure.core.limits import MAX_CLASSES, MAX_GROUPS, MAX_GROUPS_TIMES_CLASSES
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.kernels.grouping import sum_by


@dataclass(frozen=True)
class Vocabulary:
    """The true labels, predicted labels, groups and kinds of fact that batches have shown.

    `folds` holds each text label without regard to case, beside its side: 0 for true and 1 for predicted.
    """

    true: set[Label] = field(default_factory=set)
    pred: set[Label] = field(default_factory=set)
    groups: set[Label] = field(default_factory=set)
    folds: set[tuple[int, Label]] = field(default_factory=set)
    facts: set[str] = field(default_factory=set)

    def additions(self, observed: Observed) -> "Vocabulary":
        """What a batch holds that has not been seen yet."""
        tally, scored, group = observed.tally, observed.scored, observed.units.group
        true = pred = set[Label]()
        if tally is not None:
            true, pred = (
                _used(Coded(side, (*tally.classes, None))) - {None} for side in (tally.true, tally.pred)
            )
        elif scored is not None and isinstance(scored.truth, Coded):
            true = _used(scored.truth)
        true, pred = true - self.true, pred - self.pred
        groups = set() if group is None else _used(group) - self.groups
        facts = {name for name, n in observed.facts.items() if n} - self.facts
        return Vocabulary(true, pred, groups, set(_folds(true, pred)), facts)

    def refuse_mixed(self, new: "Vocabulary") -> None:
        """Refuse numbers after text, or text after numbers."""
        earlier = [*islice(self.true, 1), *islice(self.pred, 1)]
        refuse_mixed({"y_true": new.true, "y_pred": new.pred, "an earlier batch": earlier})

    def may_clash(self, new: "Vocabulary", settings: Settings) -> bool:
        """Whether what is new may be a second spelling of a class, a second tag scheme, or past a limit."""
        if new.facts and self.facts:
            return True
        classes = len(self.true) + len(new.true)
        classes += 0 if settings.labels else len(self.pred) + len(new.pred)
        groups = len(self.groups) + len(new.groups)
        crowded = classes > MAX_CLASSES or groups > MAX_GROUPS or groups * classes > MAX_GROUPS_TIMES_CLASSES
        if crowded and (new.true or new.pred or new.groups):
            return True
        if settings.case is not None:
            return False
        # With labels, two spellings of a stray answer only clash once the truth has that class too.
        late = settings.labels and any((1, key) in self.folds for side, key in new.folds if side == 0)
        twice = len(new.folds) < len(list(_folds(new.true, new.pred)))
        return bool(late or twice or not self.folds.isdisjoint(new.folds))

    def add(self, new: "Vocabulary") -> None:
        for name, values in vars(new).items():
            getattr(self, name).update(values)


def _used(column: Coded) -> set[Label]:
    return set(Coded(sum_by([np.asarray(column.codes)])[0][0], column.values).tolist())


def _folds(true: Set[Label], pred: Set[Label]) -> Iterable[tuple[int, Label]]:
    sides = enumerate((true, pred))
    return ((side, folded(label)) for side, labels in sides for label in labels if isinstance(label, str))
