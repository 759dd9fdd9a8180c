"""All that is known of one model: first as observed, then with its classes settled."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeVar

import numpy as np

from fmeasure.core.coded import Coded, places
from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, option
from fmeasure.core.rankings import Rankings
from fmeasure.core.scored import ScoredRows
from fmeasure.core.scored_items import ScoredItems
from fmeasure.core.settings import Settings
from fmeasure.core.tally import Tally
from fmeasure.core.types import Array, Bools, Ints, Label, Numbers
from fmeasure.core.units import Units

T = TypeVar("T")

_PARTS = ("tally", "scored", "rankings", "items")


@dataclass(frozen=True, eq=False)
class Observed:
    """What a task saw, with labels as they were spelled, so that batches merge exactly.

    A model gives predictions (`tally`), scores (`scored`), ranked lists (`rankings`), or two of those. Code
    that needs one reads `outcomes`, `scored_rows` or `ranked`, which say what to pass if it is lacking.
    Beside a tally, `items` holds the scores of the spans, fields or documents that the model proposed.
    `facts` are counts that simply add up, such as rows dropped or tags repaired.
    """

    tally: Tally | None = None
    scored: ScoredRows | None = None
    rankings: Rankings | None = None
    facts: Mapping[str, int] = field(default_factory=dict)
    items: ScoredItems | None = None

    @property
    def parts(self) -> dict[str, Any]:
        return {name: part for name in _PARTS if (part := getattr(self, name)) is not None}

    @property
    def units(self) -> Units:
        """The units of the smallest part. All parts agree on the totals of each group."""
        return (self.tally or self.scored or self.items or self.ranked).units

    @property
    def outcomes(self) -> Tally:
        """The tally, for whatever cannot do without predictions."""
        if self.tally is None:
            raise InputError(
                "This needs predictions, and these scores are not probabilities, so 0.5 is no threshold "
                f"for them. Pass {option('threshold')}, or {option('logits', True)} if they are logits."
            )
        return self.tally

    @property
    def scored_rows(self) -> ScoredRows:
        """The scores, for whatever cannot do without them."""
        if self.scored is None:
            raise InputError(f"This needs a score for each row: pass {option('y_score')}.")
        return self.scored

    @property
    def scored_units(self) -> Units:
        """The units behind the scores, whether those are of rows or of items."""
        return (self.items or self.scored_rows).units

    @property
    def ranked(self) -> Rankings:
        """The rankings, for whatever cannot do without them."""
        if self.rankings is None:
            raise InputError(f"This needs ranked results: pass {option('task', 'retrieval')}.")
        return self.rankings

    def with_units(self, change: Callable[[Units], Units]) -> Self:
        return replace(
            self, **{name: part.with_units(change(part.units)) for name, part in self.parts.items()}
        )

    def where(self, chosen: Callable[[Units], Array]) -> Self:
        """Only the kinds that a function of the units picks."""
        return replace(self, **{name: part.take(chosen(part.units)) for name, part in self.parts.items()})

    @staticmethod
    def concat(batches: "Sequence[Observed]") -> "Observed":
        """Join batches that have the same parts. Scored items are kept only if every batch has them."""
        facts: Counter[str] = Counter()
        for batch in batches:
            facts.update(batch.facts)
        parts = {
            name: part.concat([getattr(batch, name) for batch in batches])
            for name, part in batches[0].parts.items()
            if name != "items" or all(batch.items is not None for batch in batches)
        }
        return Observed(**parts, facts=dict(facts))


@dataclass(frozen=True)
class Traits:
    """What a task declares of itself, which is all that formulas, inference and reports may know of it.

    Attributes:
        unit: What is sampled, in the singular: "row", "sentence" or "query".
        bare: What a measure such as `f1` means without a class or an average.
        exclusive: Whether a unit has exactly one true class.
        negatives: Whether true negatives exist.
        item: What a unit holds, in the singular: "label", "entity" or "document".
        class_noun: What a class is called, in the singular: "class", "type" or "field".
        has_classes: Whether items fall into classes. If not, class tables and confusions mean nothing, and
            mistakes have no true or predicted class.
        has_truth: Whether outputs are held to a truth. If not, each unit's one score is simply its value.
        headline: The measure that sums a model up. None leaves the choice of an F1 to the classes found.
        measures: The measures that a report shows unasked. None shows all the usual ones that apply.
        more_measures: The measures that a report shows unasked besides those.
        group_measures: The measures beside the headline in a table of groups, before precision and recall.
        mistake_order: The column of `Tally.detail` whose smallest values come first in a list of mistakes,
            after the items that have none. None puts the most confident first.
        scored_predictions: Whether scores stand within the predictions, as a span holds its own. `y_pred` and
            `y_score` then take the same thing.
        empty_is_zero: Whether a unit with nothing to score counts as 0 in a mean, rather than being left out.
        graded: Whether a unit is better or worse by degrees, so that a comparison counts the units whose
            measure rose or fell, rather than those that became wholly right or wrong.
    """

    unit: str
    bare: Literal["positive", "micro", "samples"] | None
    exclusive: bool = False
    negatives: bool = False
    item: str = "label"
    class_noun: str = "class"
    has_classes: bool = True
    has_truth: bool = True
    headline: str | None = None
    measures: tuple[str, ...] | None = None
    more_measures: tuple[str, ...] = ()
    group_measures: tuple[str, ...] = ()
    mistake_order: str | None = None
    scored_predictions: bool = False
    empty_is_zero: bool = False
    graded: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence(Observed):
    """Observations over their final classes, with groups and clusters numbered from 0.

    `included` marks the classes that enter averages, and `unlisted` names those that do not although the user
    did not exclude them: they are outside `labels`. `positive` is the index of the positive class, if there
    is one. `settings.threshold` is the threshold that made the tally, if one did. `unscored` says why
    scores that were given could not be used, and `strays` counts the answers that were no class.
    """

    traits: Traits
    settings: Settings
    classes: tuple[Label, ...]
    included: Bools
    positive: int | None = None
    unlisted: tuple[Label, ...] = ()
    notes: tuple[str, ...] = ()
    unscored: str = ""
    strays: Mapping[Label, int] = field(default_factory=dict)
    emptied: frozenset[tuple[Label, Label]] = frozenset()
    """The group (None without groups) and true class of the rows that were dropped."""
    errors_paired: bool = True
    """Whether misses were paired with false alarms, so that the tally tells what was taken for what."""
    division: int | None = None
    """If runs were divided into folds in several ways, this run's place in each tuple of `Units.fold`."""
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def keep(self, key: Hashable, make: Callable[[], T]) -> T:
        """Work something out from this evidence once, however many measures need it."""
        if key not in self._kept:
            self._kept[key] = make()
        found: T = self._kept[key]
        return found

    @property
    def runs(self) -> "tuple[Evidence, ...]":
        """The evidence of each training run. A fixed model has only its own."""
        return (self,)

    @property
    def counts(self) -> Counts:
        """The tally's counts, of shape (groups, classes)."""
        return self.keep("counts", self.outcomes.counts)

    @property
    def rows(self) -> Numbers:
        """How many rows, sentences, documents or queries each group has."""
        return self.keep("rows", lambda: self.units.per_group(self.units.n))

    @property
    def present(self) -> Bools:
        """Which classes each group has, of shape (groups, classes). Dropping its rows removes none."""
        if not self.emptied:
            return self.counts.present
        present = self.counts.present.copy()
        groups, labels = zip(*self.emptied, strict=True)
        row = np.zeros(len(groups), int) if self.units.group is None else places(groups, self.units.groups)
        column = places(labels, self.classes)
        present[row[column >= 0], column[column >= 0]] = True
        return present

    @property
    def classified(self) -> bool:
        """Whether there are predictions of classes, as there are not for bare scores or for rankings."""
        return self.tally is not None and self.traits.has_classes

    @property
    def has_probabilities(self) -> bool:
        """Whether there are scores that are probabilities, or logits that give them."""
        return self.scored is not None and (self.settings.logits or self.scored.within_unit)

    @property
    def fold_numbers(self) -> Ints:
        """For each value of `Units.fold`, its fold in this run's cross-validation, numbered from 0."""

        def number() -> Ints:
            values, place = self.units.keys["fold"].values or (), self.division
            own = [v[place] if place is not None and isinstance(v, tuple) else v for v in values]
            return Coded(np.arange(len(own)), own).dense()[0]

        return self.keep("fold numbers", number)

    def whole(self) -> "Evidence":
        """All groups as one."""
        return self if self.units.group is None else self.with_units(lambda units: replace(units, group=None))

    def only_group(self, group: int) -> "Evidence":
        return self.where(lambda units: units.group_codes == group).whole()
