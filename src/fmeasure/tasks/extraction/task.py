"""What entities, spans and sets share: each unit holds any number of items, which are paired and counted."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import objects
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded, in_order, places
from fmeasure.core.errors import InputError, option, plural
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.scored_items import NEVER, ScoredItems
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Array, Bools, Floats, Ints, Label
from fmeasure.core.units import Units, ones
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tasks.cells import cells, gather_documents
from fmeasure.tasks.classes.names import of_one_type, renamed
from fmeasure.tasks.extraction.matching import Pairing
from fmeasure.tasks.extraction.scores import KEEP_ALL, reaching, rule_of_each_model
from fmeasure.tasks.missing import Gaps, filled, missing_cells, screen, with_unanswered
from fmeasure.tasks.proposing import ProposingTask, as_predictions
from fmeasure.tasks.task import Task

Facts = dict[str, tuple[Ints, Array]]
"""For each fact, some units and how much each adds to it."""

OUTSIDE = "O"
"""The tag of a token outside every entity. To rename a type to it removes that type's entities or spans."""


@dataclass(frozen=True, eq=False)
class Items:
    """One column's items: the unit and class of each, and numbers from 0 that say which item it is.

    `identity` is a span's start and end, or a value's code. `detail` shows items to a reader, and is filled
    only on request. A prediction's `facts` join those of the truth, and its `score` says how sure the model
    is of each item.
    """

    unit: Ints
    label: Coded
    identity: tuple[Ints, ...]
    detail: Mapping[str, Array] = field(default_factory=dict)
    facts: Facts = field(default_factory=dict)
    score: Floats | None = None

    def where(self, chosen: Bools) -> "Items":
        """Only some of the items."""
        kept = np.flatnonzero(chosen)
        return replace(
            self,
            unit=self.unit[kept],
            label=self.label.take(kept),
            identity=tuple(column[kept] for column in self.identity),
            detail={name: values[kept] for name, values in self.detail.items()},
            score=None if self.score is None else self.score[kept],
        )


class _Paired(NamedTuple):
    """One model's items paired with the truth's. It has `items` if it gave them scores."""

    tally: Tally
    facts: Facts
    items: ScoredItems | None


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
        if settings.threshold is not None and not self.traits.scored_predictions:
            raise InputError(
                f"The task {self.name} has no scores to cut. Pass only the {plural(self.traits.item)} that "
                f"reach the threshold, and leave out {option('threshold')}."
            )
        answers = self.answers(rows)
        columns, gaps = self._screened([rows.truth, *answers], settings)
        units = gaps.emptied(rows.units.owned())
        found = self.items(columns, settings, itemize=units.row is not None)
        truth, *predictions = self._renamed(found, settings)
        named = (label for items in (truth, *predictions) for label in items.label.values or ())
        classes = in_order(label for label in named if label is not None)
        paired = partial(self._paired, truth, units, classes, class_keys(classes, settings))
        observed = []
        rules = rule_of_each_model(settings, rows.source.models, len(predictions))
        for model, (predicted, rule) in enumerate(zip(predictions, rules, strict=True)):
            tally, facts, items = paired(predicted)
            if rule is not None and predicted.score is not None:
                flags = reaching(predicted.score, predicted.label, rule)
                # The counts follow from the scored items, but what each error is called needs a new pairing.
                if not flags.all():
                    tally = paired(predicted.where(flags)).tally
            if gaps.unanswered[model] is not None:
                facts |= self.unanswered_facts(answers[model])
            whole = Observed(tally, items=items)
            observed.append(with_facts(whole, truth.facts | predicted.facts | facts, gaps, model, rows.units))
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

    def unanswered_facts(self, answers: Column) -> Facts:
        """What to count of the units that a model's column leaves unanswered."""
        return {}

    def new_names(self, classes: Iterable[Label], settings: Settings) -> tuple[Label, ...]:
        """What `rename` makes of some classes."""
        return renamed(classes, settings)

    def _renamed(self, columns: list[Items], settings: Settings) -> list[Items]:
        if not settings.rename:
            return columns
        names = of_one_type([self.new_names(items.label.values or (), settings) for items in columns])
        pairs = zip(columns, names, strict=True)
        return [replace(items, label=Coded(items.label.codes, own)) for items, own in pairs]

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

    def _paired(
        self, truth: Items, units: Units, classes: tuple[Label, ...], keys: Ints, predicted: Items
    ) -> _Paired:
        sides, size = (truth, predicted), len(truth.unit)
        unit, *identity = map(
            np.concatenate, zip(*((side.unit, *side.identity) for side in sides), strict=True)
        )
        label = np.concatenate(
            [*(places(s.label.values or (), classes).take(s.label.codes) for s in sides), [NONE]]
        )
        pairing = Pairing(size, len(unit), predicted.score)
        self.pair(pairing, unit, keys[label[:-1]], *identity)
        true, pred, outcome = pairing.cells()
        item = np.where(true == NONE, pred, true)
        tally = Tally(units, classes, unit[item], label[true], label[pred], outcome, ones(len(item)))
        paired = (true != NONE) & (pred != NONE)
        facts = self.pair_facts(truth, predicted, true[paired], pred[paired] - size)
        items = None
        if predicted.score is not None:
            hit = np.zeros(len(unit), bool)
            hit[true[tally.hits]] = hit[pred[tally.hits]] = True
            is_true = np.arange(len(unit)) < size
            score = np.concatenate([np.full(size, NEVER, predicted.score.dtype), predicted.score])
            every = ScoredItems(units, classes, unit, label[:-1], hit | is_true, score)
            items = every.entries(np.flatnonzero(~(hit & is_true)))
        if truth.detail:
            tally = replace(tally, detail=_cell_details(truth, predicted, true, pred))
            tally = tally.cells(np.lexsort((identity[0][item], tally.kind)))
        return _Paired(tally, facts, items)


@dataclass(frozen=True)
class ScoredExtraction(Extraction, ProposingTask):
    """An extraction whose predicted items may have scores. With a threshold, `items` requires them."""

    def gather(self, request: Request, settings: Settings) -> Rows:
        """The outputs stand as `scores` if the user has said that they hold any, and else as predictions."""
        rows = self.gather_outputs(as_predictions(request), replace(settings, threshold=None))
        as_scores = request.needs == "scores" or (request.y_score and not request.y_pred)
        if as_scores or settings.threshold is not None:
            return replace(rows, predictions=(), scores=rows.predictions)
        return rows

    @abstractmethod
    def gather_outputs(self, request: Request, settings: Settings) -> Rows:
        """Read the truth, and each model's output as its predictions."""

    def answers(self, rows: Rows) -> Sequence[Column]:
        return rows.scores or super().answers(rows)

    def observe_items(self, rows: Rows, settings: Settings, *, by_rank: bool) -> Observed:
        return self.observe(rows, replace(settings, threshold=KEEP_ALL))[0]

    def decide(self, evidence: Sequence[Evidence], models: Sequence[str]) -> list[Evidence]:
        """The items were cut as they were read. This records each model's rule, and whether it has scores."""
        rules = rule_of_each_model(evidence[0].settings, models, len(evidence))
        unscored = f"This needs a score for every predicted {self.traits.item}, given as {option('y_score')}."
        traits = evidence[0].traits
        if all(model.items for model in evidence) and any(
            m.items and m.items.proposed.any() for m in evidence
        ):
            traits = replace(
                traits, more_measures=(*traits.more_measures, "average_precision", "macro_average_precision")
            )
        return [
            replace(model, settings=replace(model.settings, threshold=rule), traits=traits, unscored=unscored)
            for model, rule in zip(super().decide(evidence, models), rules, strict=True)
        ]


def _cell_details(truth: Items, predicted: Items, true: Ints, pred: Ints) -> dict[str, Array]:
    """What to show of each cell: the details of both its items, and then its score and its context."""

    def joined(name: str) -> Array:
        return np.concatenate([truth.detail[name], predicted.detail[name], objects([None])])

    names = [name for name in truth.detail if name != "context"]
    sides = {"true": true, "pred": pred}
    detail = {f"{side}_{name}": joined(name)[chosen] for side, chosen in sides.items() for name in names}
    if predicted.score is not None and len(predicted.score):
        scores = [*[None] * len(truth.unit), *predicted.score.tolist(), None]
        detail["score"] = objects(scores)[pred]
    if "context" in truth.detail:
        detail["context"] = joined("context")[np.where(pred == NONE, true, pred)]
    return detail


def removed_types(types: Sequence[Label], settings: Settings) -> Bools:
    """Which types `rename` maps to O."""
    removals = {old: new for old, new in (settings.rename or {}).items() if new == OUTSIDE}
    names = renamed(types, replace(settings, rename=removals))
    return np.array([bool(removals) and name == OUTSIDE for name in names], bool)


def class_keys(classes: Iterable[Label], settings: Settings) -> Ints:
    """A number for each class, the same for spellings that will be settled as one class."""
    same = [label if settings.case == "keep" else folded(label) for label in classes]
    return places(same, in_order(same))


def with_facts(observed: Observed, facts: Facts, gaps: Gaps, model: int, rows: Units) -> Observed:
    """Complete a model's tally: mark what it left unanswered, add up its facts, and leave out dropped rows.

    Itemized units carry their own facts, so that leaving out a repeated unit can leave out its facts.
    """
    tally, items, units = observed.outcomes, observed.items, observed.outcomes.units
    if (unanswered := gaps.unanswered[model]) is not None:
        tally = with_unanswered(tally, np.flatnonzero(unanswered))
        items = items and items.with_unanswered(np.flatnonzero(unanswered))
    totals = {name: _total(units, *fact) for name, fact in facts.items()} | gaps.facts(model, rows)
    if units.row is not None:
        each = {name: np.bincount(*fact, len(units)).astype(np.int64) for name, fact in facts.items()}
        units = replace(units, facts=each | {name: marked * 1 for name, marked in gaps.marks(model).items()})
    whole = Observed(tally.with_units(units), facts=totals, items=items and items.with_units(units))
    kept = gaps.kept(rows)
    return whole if kept is None else whole.where(lambda units: kept)


def marked(**marks: Bools) -> Facts:
    """Return facts that count the units with a mark. One that no unit has is left out."""
    return {name: (np.arange(len(own)), own) for name, own in marks.items() if own.any()}


def _total(units: Units, where: Ints, amounts: Array) -> int:
    if not units.single:
        return int(units.n[where] @ amounts)
    return int(np.count_nonzero(amounts) if amounts.dtype == bool else amounts.sum())
