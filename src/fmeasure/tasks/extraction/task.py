"""What entities, spans and sets share: each unit holds any number of items, which are paired and counted."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import objects
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded, in_order, places
from fmeasure.core.errors import InputError, option, plural
from fmeasure.core.evidence import Observed
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Array, Ints, Label
from fmeasure.core.units import Units, ones
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tasks.cells import cells
from fmeasure.tasks.classes.renaming import of_one_type, renamed
from fmeasure.tasks.extraction.documents import gather_documents
from fmeasure.tasks.extraction.matching import Pairing
from fmeasure.tasks.missing import Gaps, filled, missing_cells, screen, with_unanswered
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
    """A task without true negatives, in which a model finds items.

    With `absent_is_miss`, a unit that has no prediction is all misses even without `missing="miss"`, since
    models write nothing for a document in which they find nothing.
    """

    form: ClassVar[Form] = "nested"
    absent_is_miss: ClassVar[bool] = True

    def gather(self, request: Request, settings: Settings) -> Rows:
        return gather_documents(request, settings)

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        if settings.threshold is not None:
            raise InputError(
                f"The task {self.name} has no scores to cut. Pass only the {plural(self.traits.item)} that "
                f"reach the threshold, and leave out {option('threshold')}."
            )
        columns, gaps = self._screened([rows.truth, *self.answers(rows)], settings)
        units, kept = gaps.emptied(rows.units.owned()), gaps.kept(rows.units)
        truth, *predictions = _renamed(self.items(columns, settings, itemize=units.row is not None), settings)
        named = (label for items in (truth, *predictions) for label in items.label.values or ())
        classes = in_order(label for label in named if label is not None)
        keys = class_keys(classes, settings)
        observed = []
        for model, predicted in enumerate(predictions):
            tally, of_pairs = self._tally(truth, predicted, units, classes, keys)
            if (unanswered := gaps.unanswered[model]) is not None:
                tally = with_unanswered(tally, np.flatnonzero(unanswered))
            facts = {**truth.facts, **predicted.facts, **of_pairs}
            totals = {name: _total(units, *fact) for name, fact in facts.items()}
            facts |= {name: (np.arange(len(units)), marked) for name, marked in gaps.marks(model).items()}
            tally = tally.with_units(_with_facts(units, facts))
            totals |= gaps.facts(model, rows.units)
            observed.append(Observed(tally if kept is None else tally.take(kept), facts=totals))
        return observed

    def answers(self, rows: Rows) -> Sequence[Column]:
        """Each model's column."""
        if not rows.predictions:
            raise InputError(f"The task {self.name} scores predictions. Pass them as {option('y_pred')}.")
        return rows.predictions

    def no_answer(self, true: Container, answers: Sequence[Container]) -> Container:
        """The prediction that finds nothing in a unit with this truth, to stand among a model's answers."""
        return []

    def pair_facts(self, truth: Items, predicted: Items, true: Ints, pred: Ints) -> Facts:
        """What to count of the items that were paired: `true[i]` of the truth with `pred[i]`."""
        return {}

    def _screened(self, columns: Sequence[Column], settings: Settings) -> tuple[list[Column], Gaps]:
        """Apply `missing`, and return the truth and the answers with something in every row."""
        if settings.missing == "error" and self.absent_is_miss:
            settings = replace(settings, missing="miss")
        truth, *answers = map(missing_cells, columns)
        gaps = screen(truth, answers, [], settings, self.traits.unit)
        whole = [filled(truth.column, truth.rows, lambda row: [])]
        for (column, _, _), unanswered in zip(answers, gaps.unanswered, strict=True):
            if (rows := gaps.unscored if unanswered is None else unanswered) is not None:
                column = filled(column, rows, self._blank_for(cells(whole[0]), cells(column)))
            whole.append(column)
        return whole, gaps

    def _blank_for(
        self, truth: Sequence[Container], answers: Sequence[Container]
    ) -> Callable[[int], Container]:
        return lambda row: self.no_answer(truth[row], answers)

    @abstractmethod
    def items(self, columns: Sequence[Column], settings: Settings, *, itemize: bool) -> list[Items]:
        """The items of the truth, and then those of each model."""

    @abstractmethod
    def pair(self, pairing: Pairing, unit: Ints, key: Ints, *identity: Ints) -> None:
        """Pair the items. Those with the same `key` are of one class."""

    def _tally(
        self, truth: Items, predicted: Items, units: Units, classes: tuple[Label, ...], keys: Ints
    ) -> tuple[Tally, Facts]:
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
        paired = (true != NONE) & (pred != NONE)
        facts = self.pair_facts(truth, predicted, true[paired], pred[paired] - len(truth.unit))
        if not truth.detail:
            return tally, facts
        detail = {}
        for side, chosen in (("true", true), ("pred", pred)):
            for name in truth.detail:
                values = np.concatenate([truth.detail[name], predicted.detail[name], objects([None])])
                detail[f"{side}_{name}"] = values[chosen]
        return replace(tally, detail=detail).cells(np.lexsort((identity[0][item], tally.kind))), facts


def _renamed(columns: list[Items], settings: Settings) -> list[Items]:
    if not settings.rename:
        return columns
    names = of_one_type([renamed(items.label.values or (), settings) for items in columns])
    return [
        replace(items, label=Coded(items.label.codes, own)) for items, own in zip(columns, names, strict=True)
    ]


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
