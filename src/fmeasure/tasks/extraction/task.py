"""What entities, spans and sets share: each unit holds any number of items, which are paired and counted."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import objects
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded, in_order, places
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Observed
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Array, Ints, Label
from fmeasure.core.units import Units, ones
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tasks.extraction.documents import Answers, answers, gather_documents
from fmeasure.tasks.extraction.matching import Pairing
from fmeasure.tasks.task import Task

Facts = dict[str, tuple[Ints, Array]]
"""For each fact, some units and how much each adds to it."""


@dataclass(frozen=True, eq=False)
class Items:
    """One column's items: the unit and class of each, and numbers from 0 that say which item it is.

    `identity` is a span's start and end, or a value's code. `detail` shows items to a reader, and is filled
    only on request. A prediction's `facts` join those of the truth.
    """

    unit: Ints
    label: Coded
    identity: tuple[Ints, ...]
    detail: Mapping[str, Array] = field(default_factory=dict)
    facts: Facts = field(default_factory=dict)


@dataclass(frozen=True)
class Extraction(Task):
    """A task without true negatives, in which a model finds items."""

    form: ClassVar[Form] = "nested"

    def gather(self, request: Request, settings: Settings) -> Rows:
        return gather_documents(request, settings)

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        if settings.threshold is not None:
            raise InputError(f"The task {self.name} has no scores to cut. Leave out {option('threshold')}.")
        given, units = self.answers(rows, settings), rows.units.owned()
        truth, *predictions = self.items(given.columns, settings, itemize=units.row is not None)
        named = (label for items in (truth, *predictions) for label in items.label.values or ())
        classes = in_order(label for label in named if label is not None)
        keys = class_keys(classes, settings)
        every, left_out = np.arange(len(units)), given.dropped | (units.n == 0)
        observed = []
        for predicted, unanswered in zip(predictions, given.unanswered, strict=True):
            missing = {"dropped": given.dropped, "unanswered": unanswered}
            facts = {**truth.facts, **predicted.facts}
            facts |= {name: (every, mask) for name, mask in missing.items() if mask.any()}
            tally = self._tally(truth, predicted, _with_facts(units, facts), classes, keys)
            totals = {name: _total(units, *fact) for name, fact in facts.items()}
            observed.append(Observed(tally.take(~left_out) if left_out.any() else tally, facts=totals))
        return observed

    def answers(self, rows: Rows, settings: Settings) -> Answers:
        """The columns to read. A document without a prediction is all misses unless it is to be dropped."""
        if not rows.predictions:
            raise InputError(f"The task {self.name} scores predictions. Pass them as {option('y_pred')}.")
        settings = replace(settings, missing="drop" if settings.missing == "drop" else "miss")
        return answers(
            [rows.truth, *rows.predictions], len(rows.units), settings, "document", lambda true: []
        )

    @abstractmethod
    def items(self, columns: Sequence[Column], settings: Settings, *, itemize: bool) -> list[Items]:
        """The items of the truth, and then those of each model."""

    @abstractmethod
    def pair(self, pairing: Pairing, unit: Ints, key: Ints, *identity: Ints) -> None:
        """Pair the items. Those with the same `key` are of one class."""

    def _tally(
        self, truth: Items, predicted: Items, units: Units, classes: tuple[Label, ...], keys: Ints
    ) -> Tally:
        sides = (truth, predicted)
        unit, *identity = map(
            np.concatenate, zip(*((side.unit, *side.identity) for side in sides), strict=True)
        )
        label = np.concatenate(
            [*(places(s.label.values or (), classes).take(s.label.codes) for s in sides), [NONE]]
        )
        pairing = Pairing(len(truth.unit), len(unit))
        self.pair(pairing, unit, keys[label[:-1]], *identity)
        true, pred, outcome = pairing.cells()
        item = np.where(true == NONE, pred, true)
        tally = Tally(units, classes, unit[item], label[true], label[pred], outcome, ones(len(item)))
        if not truth.detail:
            return tally
        detail = {}
        for side, chosen in (("true", true), ("pred", pred)):
            for name in truth.detail:
                values = np.concatenate([truth.detail[name], predicted.detail[name], objects([None])])
                detail[f"{side}_{name}"] = values[chosen]
        return replace(tally, detail=detail).cells(np.lexsort((identity[0][item], tally.kind)))


def class_keys(classes: Iterable[Label], settings: Settings) -> Ints:
    """A number for each class, the same for spellings that will be settled as one class."""
    same = [label if settings.case == "keep" else folded(label) for label in classes]
    return places(same, in_order(same))


def _total(units: Units, where: Ints, amounts: Array) -> int:
    if not units.single:
        return int(units.n[where] @ amounts)
    return int(np.count_nonzero(amounts) if amounts.dtype == bool else amounts.sum())


def _with_facts(units: Units, facts: Facts) -> Units:
    """Itemized units carry their own facts, so that leaving out a repeated unit can leave out its facts."""
    if units.row is None:
        return units
    each = {name: np.bincount(*fact, len(units)).astype(np.int64) for name, fact in facts.items()}
    return replace(units, facts=each)
