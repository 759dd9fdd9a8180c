"""The changes between two models, or recipes, that were scored on the same units."""

from dataclasses import dataclass, field
from functools import cached_property

from fmeasure.core.estimate import Change, Estimate, Interval
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Label
from fmeasure.inference.intervals import Intervals
from fmeasure.inference.paired import difference_intervals, p_values
from fmeasure.inference.recipe import Recipe
from fmeasure.inference.retraining import recipe_difference_intervals, recipe_p_values
from fmeasure.kernels.grouping import add_at
from fmeasure.measures.binding import BoundMeasure
from fmeasure.measures.measure import Measure
from fmeasure.measures.requirement import OF_THE_TRUTH
from fmeasure.measures.statistics import MeanStatistic
from fmeasure.results.report import Report
from fmeasure.results.sameness import same_outputs


@dataclass(frozen=True, eq=False)
class PairedChanges:
    """New minus old for any measure, as in `changes["recall[cat]"]`, on all rows or in one group."""

    old: Report = field(repr=False)
    new: Report = field(repr=False)

    def __getitem__(self, measure: str | Measure) -> Estimate:
        return self.of(measure).difference

    def of(self, measure: str | Measure) -> Change:
        return self._change(self.new.bind(measure))

    @cached_property
    def groups(self) -> "dict[Label, PairedChanges]":
        return {name: PairedChanges(self.old.groups[name], new) for name, new in self.new.groups.items()}

    @cached_property
    def classes(self) -> dict[Label, Change]:
        """The change in each class's F1, if there are predictions of classes."""
        if not (self.new.has_class_table and self.new.classes):
            return {}
        f1 = self.new.bind(f"f1[{self.new.classes[0]}]")
        return {label: self._change(f1._replace(column=i)) for i, label in enumerate(self.new.classes)}

    def test(self, measure: str) -> tuple[float, str]:
        """The two-sided p-value for no change in a measure, and the name of its test."""
        bound, test = self.new.bind(measure), recipe_p_values if self._of_recipes else p_values
        p, name = test(bound.statistic, self.old.evidence, self.new.evidence)
        return float(p[0, bound.column]), name

    @cached_property
    def identical(self) -> bool:
        return same_outputs(self.old.evidence, self.new.evidence)

    @property
    def fixed_pair(self) -> tuple[Evidence, Evidence] | None:
        """The evidence of the old model and of the new, unless either is a recipe."""
        return None if self._of_recipes else (self.old.evidence, self.new.evidence)

    def moved(self, measure: str) -> tuple[int, int] | tuple[None, None]:
        """How many units got better, and how many got worse."""
        old, new, statistic = self.old.evidence, self.new.evidence, self.new.bind(measure).statistic
        if new.tally is None or len(old.runs) + len(new.runs) > 2:
            return None, None
        if new.traits.graded and isinstance(statistic, MeanStatistic):
            (units, before), (_, after) = statistic.per_unit(old.runs[0]), statistic.per_unit(new.runs[0])
            gain = (after - before) * (1 if statistic.higher_is_better else -1)
        else:
            units, gain = new.tally.units, 1.0 * _flawless(new) - _flawless(old)
        return int(units.n[gain > 1e-12].sum()), int(units.n[gain < -1e-12].sum())

    @property
    def _of_recipes(self) -> bool:
        """Whether the variation of training counts."""
        return isinstance(self.old.grouped, Recipe) or isinstance(self.new.grouped, Recipe)

    def _change(self, bound: BoundMeasure) -> Change:
        before, after, group = self.old.value(bound), self.new.value(bound), self.new.group_index
        if bound.key.name in OF_THE_TRUTH and after == before:
            # The models share the truth, so this would not differ on any other rows either.
            return Change(before, after, Estimate(0.0, Interval(0.0, 0.0, "same truth")))
        difference = Estimate(after - before, lambda: self._intervals(bound).at(group, bound.column))
        return Change(before, after, difference)

    def _intervals(self, bound: BoundMeasure) -> Intervals:
        old, new = self.old.shared, self.new.shared
        method = recipe_difference_intervals if self._of_recipes else difference_intervals
        return new.keep(("change", bound.key, old), lambda: method(bound.statistic, old, new))


def _flawless(evidence: Evidence) -> Bools:
    """For each kind of unit, whether the model made no error in it."""
    tally = evidence.outcomes
    found: Bools = add_at(tally.kind, tally.amount * ~tally.hits, len(tally.units)) == 0
    return found
