"""One model against another: the change in any measure, a test and a verdict."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from typing import Generic, Literal, Protocol, TypeVar

from fmeasure.core.errors import InputError
from fmeasure.core.estimate import Estimate, Interval, defined
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Label, Numbers
from fmeasure.inference.intervals import Intervals
from fmeasure.inference.paired import difference_intervals, p_values
from fmeasure.inference.recipe import Recipe
from fmeasure.inference.retraining import recipe_difference_intervals, recipe_p_values
from fmeasure.kernels.grouping import add_at
from fmeasure.measures.binding import BoundMeasure, bind
from fmeasure.measures.costs import measures_against_deferring
from fmeasure.measures.measure import Measure
from fmeasure.measures.requirement import OF_THE_TRUTH
from fmeasure.measures.statistics import MeanStatistic
from fmeasure.results.estimates import values_of
from fmeasure.results.report import Report
from fmeasure.results.rows_needed import for_difference, for_requirement
from fmeasure.results.sameness import same_decisions, same_scores
from fmeasure.results.saved import SavedReport
from fmeasure.results.schema import ChangeJson, DifferenceJson, json_figures, json_group

AnyReport = TypeVar("AnyReport", bound=Report | SavedReport, covariant=True)


class Changes(Protocol):
    """New minus old for any measure, by the name that a report would take: `changes["recall[cat]"]`."""

    def __getitem__(self, measure: str | Measure) -> Estimate: ...


@dataclass(frozen=True, eq=False, repr=False)
class Difference(ABC, Generic[AnyReport]):
    """One model against the baseline. Each figure is worked out when it is first read.

    Attributes:
        name: The model's name.
        report, baseline: Its own report, and that of the model which it is held against.
        measure: What the test and the verdict are about.
        corrected: Gives the p-value of each model that meets this baseline, corrected for their number.
    """

    name: Label
    report: AnyReport
    baseline: AnyReport
    measure: str
    corrected: Callable[[], Mapping[Label, float]]

    @property
    @abstractmethod
    def changes(self) -> Changes:
        """The change in any measure."""

    @property
    @abstractmethod
    def groups(self) -> Mapping[Label, Changes]:
        """The changes within each of this model's groups."""

    @property
    @abstractmethod
    def classes(self) -> dict[Label, Estimate]:
        """The change in each class's F1."""

    @property
    @abstractmethod
    def _test(self) -> tuple[float, str]:
        """The p-value, and the name of its test."""

    @abstractmethod
    def _json_classes(self) -> list[ChangeJson]:
        """The old and new F1 of each class, and the change."""

    @property
    def difference(self) -> Estimate:
        """The compared measure, new minus old."""
        return self.changes[self.measure]

    @property
    def raw_p_value(self) -> float:
        """The two-sided p-value of this pair alone."""
        return self._test[0]

    @property
    def p_value(self) -> float:
        """The p-value after Holm's correction for the other models that meet the baseline."""
        return self.corrected()[self.name]

    @property
    def test(self) -> str:
        return self._test[1]

    @property
    def verdict(self) -> Literal["better", "worse", "higher", "lower", "inconclusive"]:
        change = self.difference.value
        if not (self.p_value < 1 - self.report.heading["level"] and change) or self.won_by_deferring:
            return "inconclusive"
        if not Measure.parse(self.measure).definition.directed:
            return "higher" if change > 0 else "lower"
        return "better" if (change > 0) == Measure.parse(self.measure).higher_is_better else "worse"

    @cached_property
    def won_by_deferring(self) -> bool:
        """Whether the model that is ahead also defers clearly more rows, at no charge in this measure.

        Deferred rows count as settled rightly, so such a lead does not show the better model.
        """
        measure, report = Measure.parse(self.measure), self.report
        charging = measures_against_deferring(report.evidence if isinstance(report, Report) else None)
        old, new = map(defer_rate, (self.baseline, report))
        if measure.reads != "predictions" or measure.name in charging or old == new:
            return False
        gain = self.difference.value * (1 if measure.higher_is_better else -1)
        if not gain * (new - old) > 0:
            return False
        return not (old and new and self.changes["defer_rate"].low < 0 < self.changes["defer_rate"].high)

    @property
    def fixed(self) -> int | None:
        """Units that only this model gets right; for retrieval, queries that improved."""
        return self._moved(1)

    @property
    def broken(self) -> int | None:
        """The reverse of `fixed`. Both are None for runs, different rows, and scores without a threshold."""
        return self._moved(-1)

    @property
    def identical(self) -> bool:
        """Whether this model and the baseline have the same hits, errors, scores and ranks in every unit."""
        return False

    def _moved(self, direction: int) -> int | None:
        """How many units got better (direction 1) or worse (-1)."""
        return None

    def rows_needed(self, difference: float | str, *, assume: float | None = None, power: float = 0.8) -> int:
        """How many rows in all, drawn as these were, the test needs to detect a true difference.

        The models are taken to disagree as often as they do here. In place of a difference, this also takes a
        requirement such as "f1.change.low >= -0.01", with the true change as `assume`.
        """
        if (pair := self.fixed_pair) is None:
            raise InputError("rows_needed is for two fixed models on the same rows. Compare one run of each.")
        old, new = pair
        if isinstance(difference, str):
            return for_requirement(difference, assume, power, new, old)
        if assume is not None:
            raise InputError(
                "assume goes with a requirement. A difference is itself the one that is assumed."
            )
        return for_difference(difference, power, self.measure, old, new, len(self.corrected()))

    @property
    def fixed_pair(self) -> tuple[Evidence, Evidence] | None:
        """The evidence of the baseline and of this model, if they are single runs on the same rows."""
        return None

    def old_value(self, measure: str | Measure, group: Label) -> float:
        """The baseline's value in one group. On other rows it may lack the group."""
        return self.baseline.groups[group][measure].value if group in self.baseline.groups else nan

    def to_dict(self) -> DifferenceJson:
        report, measure = self.report, self.measure
        classes = zip(report.classes, self._json_classes(), strict=False)
        return {
            "difference": self.difference.to_dict(),
            "p_value": defined(self.p_value),
            "raw_p_value": defined(self.raw_p_value),
            "test": self.test,
            "verdict": self.verdict,
            "fixed": self.fixed,
            "broken": self.broken,
            "identical": self.identical,
            "classes": [{"class": label, **entry} for label, entry in classes],
            "groups": [
                {
                    "by": json_group(group.by),
                    "rows": group.rows,
                    "old": defined(self.old_value(measure, name)),
                    "new": defined(group[measure].value),
                    "difference": self.groups[name][measure].to_dict(),
                }
                for name, group in report.groups.items()
            ],
        }

    def __repr__(self) -> str:
        test = f"p_value={self.p_value:.4g}, verdict={self.verdict!r}"
        return f"Difference({self.name!r}, {self.difference}, {test})"


def defer_rate(report: Report | SavedReport) -> float:
    """The share of a report's rows that were deferred, which is 0 for a model that cannot defer."""
    shown = report.shown if isinstance(report, Report) else report.measures
    return report["defer_rate"].value if "defer_rate" in shown else 0.0


@dataclass(frozen=True, eq=False)
class PairedChanges:
    """The changes between two models or recipes on the same units, in one of their groups."""

    old: Evidence = field(repr=False)
    new: Evidence = field(repr=False)
    group: int = 0

    def __getitem__(self, measure: str | Measure) -> Estimate:
        return self.estimate(bind(Measure.parse(measure), self.new))

    @property
    def of_recipes(self) -> bool:
        """Whether the variation of training counts."""
        return isinstance(self.old, Recipe) or isinstance(self.new, Recipe)

    def estimate(self, bound: BoundMeasure) -> Estimate:
        before, after = (values[bound.column].item() for values in self._values(bound))
        if bound.key.name in OF_THE_TRUTH and after == before:
            # The models share the truth, so this would not differ on any other rows either.
            return Estimate(0.0, Interval(0.0, 0.0, "same truth"))
        return Estimate(after - before, lambda: self._intervals(bound).at(self.group, bound.column))

    def json_changes(self, bound: BoundMeasure) -> list[ChangeJson]:
        """For each of a statistic's columns: the old value, the new one and their difference."""
        (old, new), bounds = self._values(bound), self._intervals(bound)
        rows = old, new, new - old, bounds.low[self.group], bounds.high[self.group]
        return [
            {"old": old, "new": new, "difference": {"value": change, "low": low, "high": high}}
            for old, new, change, low, high in zip(*(json_figures(row[None])[0] for row in rows), strict=True)
        ]

    def _values(self, bound: BoundMeasure) -> list[Numbers]:
        return [values_of(bound, model)[self.group] for model in (self.old, self.new)]

    def _intervals(self, bound: BoundMeasure) -> Intervals:
        old, new = self.old, self.new
        method = recipe_difference_intervals if self.of_recipes else difference_intervals
        return new.keep(("change", bound.key, old), lambda: method(bound.statistic, old, new))


class PairedDifference(Difference[Report]):
    """The difference between two models, or recipes, that were scored on the same units."""

    @cached_property
    def changes(self) -> PairedChanges:
        return PairedChanges(self.baseline.evidence, self.report.evidence)

    @cached_property
    def groups(self) -> dict[Label, PairedChanges]:
        old, new = self.baseline.grouped, self.report.grouped
        return {name: PairedChanges(old, new, group) for group, name in enumerate(self.report.groups)}

    @cached_property
    def classes(self) -> dict[Label, Estimate]:
        bound, labels = self._class_f1, enumerate(self.report.classes)
        return (
            {label: self.changes.estimate(bound._replace(column=i)) for i, label in labels} if bound else {}
        )

    @cached_property
    def identical(self) -> bool:
        old, new = self.baseline.evidence.runs, self.report.evidence.runs
        pairs = zip(old, new, strict=False)
        return len(old) == len(new) and all(same_scores(*pair) and same_decisions(*pair) for pair in pairs)

    @property
    def fixed_pair(self) -> tuple[Evidence, Evidence] | None:
        return None if self.changes.of_recipes else (self.baseline.evidence, self.report.evidence)

    @cached_property
    def bound(self) -> BoundMeasure:
        return bind(Measure.parse(self.measure), self.report.evidence)

    @property
    def _class_f1(self) -> BoundMeasure | None:
        evidence = self.report.evidence
        if not (evidence.classified and evidence.classes):
            return None
        return bind(Measure("f", 1.0, label=str(evidence.classes[0])), evidence)

    def _json_classes(self) -> list[ChangeJson]:
        return self.changes.json_changes(self._class_f1) if self._class_f1 else []

    @cached_property
    def _test(self) -> tuple[float, str]:
        test = recipe_p_values if self.changes.of_recipes else p_values
        p, name = test(self.bound.statistic, self.baseline.evidence, self.report.evidence)
        return float(p[0, self.bound.column]), name

    def _moved(self, direction: int) -> int | None:
        old, new, statistic = self.baseline.evidence, self.report.evidence, self.bound.statistic
        if new.tally is None or len(old.runs) + len(new.runs) > 2:
            return None
        if new.traits.graded and isinstance(statistic, MeanStatistic):
            (units, before), (_, after) = statistic.per_unit(old.runs[0]), statistic.per_unit(new.runs[0])
            gain = (after - before) * (1 if statistic.higher_is_better else -1)
        else:
            units, gain = new.tally.units, 1.0 * _flawless(new) - _flawless(old)
        return int(units.n[gain * direction > 1e-12].sum())


def _flawless(evidence: Evidence) -> Bools:
    """For each kind of unit, whether the model made no error in it."""
    tally = evidence.outcomes
    found: Bools = add_at(tally.kind, tally.amount * ~tally.hits, len(tally.units)) == 0
    return found
