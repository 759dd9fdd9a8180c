"""One model against another: the change in any measure, a test and a verdict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from fmeasure.core.errors import InputError
from fmeasure.core.estimate import Estimate, defined
from fmeasure.core.types import Label
from fmeasure.measures.measure import Measure
from fmeasure.results.paired import PairedChanges
from fmeasure.results.report import AnyReport
from fmeasure.results.rows_needed import for_difference, for_requirement
from fmeasure.results.schema import DifferenceJson, json_group
from fmeasure.results.unpaired import UnpairedChanges

Changes: TypeAlias = PairedChanges | UnpairedChanges
"""All that depends on whether two models were scored on the same rows."""


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """One model against the baseline. Each figure is worked out when it is first read.

    Attributes:
        name: The model's name.
        report, baseline: Its own report, and that of the model which it is held against.
        changes: New minus old for any measure, by the name that a report takes: `changes["recall[cat]"]`.
        measure: What the test and the verdict are about.
        level: The confidence level of the intervals and the test.
        corrected: Gives the p-value of each model that meets this baseline, corrected for their number.
        raw_limit: What `raw_p_value` must be below for a verdict. It is lower than 1 - level if one of the
            two leads a ranking of many, since it was then picked for looking the best.
    """

    name: Label
    report: AnyReport
    baseline: AnyReport
    changes: Changes
    measure: str
    level: float
    corrected: Callable[[], Mapping[Label, float]]
    raw_limit: float

    @cached_property
    def difference(self) -> Estimate:
        """The compared measure, new minus old."""
        return self.changes[self.measure]

    @property
    def groups(self) -> Mapping[Label, Changes]:
        """The changes within each of this model's groups."""
        return self.changes.groups

    @cached_property
    def classes(self) -> dict[Label, Estimate]:
        """The change in each class's F1."""
        return {label: change.difference for label, change in self.changes.classes.items()}

    @cached_property
    def _test(self) -> tuple[float, str]:
        return self.changes.test(self.measure)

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
    def significant(self) -> bool:
        """Whether the test finds a difference, once it allows for the number of models."""
        return self.p_value < 1 - self.level and self.raw_p_value < self.raw_limit

    @property
    def verdict(self) -> Literal["better", "worse", "higher", "lower", "inconclusive"]:
        """What the test and the interval both show. They are separate methods, and may disagree."""
        change, measure = self.difference, Measure.parse(self.measure)
        if not (self.significant and change.value) or change.low <= 0 <= change.high or self.won_by_deferring:
            return "inconclusive"
        if not measure.definition.directed:
            return "higher" if change.value > 0 else "lower"
        return "better" if (change.value > 0) == measure.higher_is_better else "worse"

    @cached_property
    def won_by_deferring(self) -> bool:
        """Whether the model that is ahead also defers clearly more rows, at no charge in this measure.

        Deferred rows count as settled rightly, so such a lead does not show the better model.
        """
        measure, old, new = Measure.parse(self.measure), self.baseline.defer_rate, self.report.defer_rate
        if old == new or measure.reads != "predictions" or measure.name in self.report.limits_on_deferring:
            return False
        gain = self.difference.value * (1 if measure.higher_is_better else -1)
        if not gain * (new - old) > 0:
            return False
        return not (old and new and self.changes["defer_rate"].low < 0 < self.changes["defer_rate"].high)

    @cached_property
    def _moved(self) -> tuple[int, int] | tuple[None, None]:
        return self.changes.moved(self.measure)

    @property
    def fixed(self) -> int | None:
        """Units that only this model gets right; for retrieval, queries that improved."""
        return self._moved[0]

    @property
    def broken(self) -> int | None:
        """The reverse of `fixed`. Both are None for runs, different rows, and scores without a threshold."""
        return self._moved[1]

    @property
    def identical(self) -> bool:
        """Whether this model and the baseline have the same hits, errors, scores and ranks in every unit."""
        return self.changes.identical

    def rows_needed(self, difference: float | str, *, assume: float | None = None, power: float = 0.8) -> int:
        """How many rows in all, drawn as these were, the test needs to detect a true difference.

        The models are taken to disagree as often as they do here. In place of a difference, this also takes a
        requirement such as "f1.change.low >= -0.01", with the true change as `assume`.
        """
        if (pair := self.changes.fixed_pair) is None:
            raise InputError("rows_needed is for two fixed models on the same rows. Compare one run of each.")
        old, new = pair
        if isinstance(difference, str):
            return for_requirement(difference, assume, power, new, old)
        if assume is not None:
            raise InputError(
                "assume goes with a requirement. A difference is itself the one that is assumed."
            )
        return for_difference(difference, power, self.measure, old, new, len(self.corrected()))

    def to_dict(self) -> DifferenceJson:
        return {
            "difference": self.difference.to_dict(),
            "p_value": defined(self.p_value),
            "raw_p_value": defined(self.raw_p_value),
            "test": self.test,
            "verdict": self.verdict,
            "fixed": self.fixed,
            "broken": self.broken,
            "identical": self.identical,
            "classes": [{"class": label, **own.to_dict()} for label, own in self.changes.classes.items()],
            "groups": [
                {"by": json_group(own.new.by), "rows": own.new.rows, **own.of(self.measure).to_dict()}
                for own in self.groups.values()
            ],
        }

    def __repr__(self) -> str:
        test = f"p_value={self.p_value:.4g}, verdict={self.verdict!r}"
        return f"Difference({self.name!r}, {self.difference}, {test})"
