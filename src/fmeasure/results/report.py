"""The answer of `evaluate`."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fmeasure.core.classes import find_class
from fmeasure.core.errors import InputError, UnknownKey, listed, option, quoted
from fmeasure.core.estimate import Estimate
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Label, Numbers
from fmeasure.measures.binding import BoundMeasure, bind
from fmeasure.measures.measure import Measure
from fmeasure.results.confusion import Confusion, costliest, error_kinds
from fmeasure.results.estimates import (
    default_measures,
    entries,
    estimate,
    expand,
    headline,
    json_lists,
)
from fmeasure.results.notes import notes
from fmeasure.results.provenance import Provenance
from fmeasure.results.result import json_value
from fmeasure.results.saved import FORMAT, BaseReport, SavedReport

if TYPE_CHECKING:
    from fmeasure.measures.curves import PrCurve, RocCurve
    from fmeasure.measures.reliability import Reliability


class Report(BaseReport):
    """Every measure of one model, each with its interval, worked out as it is asked for.

    `report["macro_f1"]` is an `Estimate`. An unknown measure or class is an `InputError`.

    >>> from fmeasure import evaluate
    >>> report = evaluate([1, 1, 0, 0], [1, 0, 0, 0], by=["a", "b", "a", "b"])
    >>> report["recall"].value, report.groups["a"]["recall"].value
    (0.5, 1.0)
    """

    def __init__(
        self,
        provenance: Provenance,
        evidence: Evidence,
        measures: str | Iterable[str] | None = (),
        group: int | None = None,
    ) -> None:
        self.provenance = provenance
        self.grouped = evidence
        self._group = group
        self._asked = (measures,) if isinstance(measures, str) else tuple(measures or ())
        # A group reads its row of arrays that all groups share.
        self._shared = evidence.whole() if group is None else evidence
        priced = evidence.settings.prices is not None and evidence.tally is not None
        # What cannot be worked out is refused now, and not when it is first shown.
        for name in (*self._asked, *["cost"] * priced) if group is None else ():
            expand(Measure.parse(name), self._shared)

    @cached_property
    def evidence(self) -> Evidence:
        """The tallies and scores of just this report's rows."""
        return self._shared if self._group is None else self.grouped.only_group(self._group)

    def __getitem__(self, measure: str | Measure) -> Estimate:
        return estimate(bind(Measure.parse(measure), self._shared), self._shared, self._group or 0)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self._shared.classes

    @property
    def excluded(self) -> list[Label]:
        return [self.classes[i] for i in np.flatnonzero(~self._shared.included)]

    @property
    def unlisted(self) -> list[Label]:
        return list(self._shared.unlisted)

    @property
    def present(self) -> list[Label]:
        if self._shared.tally is None:
            return list(self.classes)
        return [self.classes[i] for i in np.flatnonzero(self._shared.counts.present[self._group or 0])]

    @property
    def by(self) -> dict[str, Label]:
        if self._group is None:
            return {}
        columns = self.provenance.source.by
        name: Any = self.grouped.units.groups[self._group]
        return dict(zip(columns, name if len(columns) > 1 else (name,), strict=True))

    @property
    def heading(self) -> dict[str, Any]:
        return self.provenance.heading(self.evidence)

    @property
    def rows(self) -> int:
        """How many rows, sentences, documents or queries were scored."""
        units = self._shared.units
        return int(self._shared.keep("rows", lambda: units.per_group(units.n))[self._group or 0])

    @property
    def threshold(self) -> Any:
        """The threshold that turned scores into predictions, or None."""
        return self._shared.settings.plain_threshold

    @property
    def headline(self) -> str:
        """The name of the measure that sums the model up: the first one asked for, or else its F1."""
        return next((str(Measure.parse(m)) for m in self._asked if "[*]" not in m), headline(self._shared))

    @cached_property
    def groups(self) -> "Mapping[Label, Report]":
        """A report for each value of `by`; with several columns, for each tuple of values."""
        if self._group is not None or self.grouped.units.group is None:
            return {}
        names = self.grouped.units.groups
        return _Groups(
            {name: Report(self.provenance, self.grouped, self._asked, i) for i, name in enumerate(names)}
        )

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.of(self.evidence)

    @cached_property
    def notes(self) -> list[str]:
        """What to know before trusting the figures. A healthy model on clean data has none."""
        return notes(self)

    @cached_property
    def signature(self) -> str:
        return self.provenance.signature(self._shared, self.headline, self[self.headline].method)

    @cached_property
    def shown(self) -> dict[str, BoundMeasure]:
        """The default measures, and those that were asked for."""
        found = dict(self._shared.keep("defaults", lambda: default_measures(self._shared)))
        for name in self._asked:
            found |= expand(Measure.parse(name), self._shared)
        return found

    def estimate(self, bound: BoundMeasure) -> Estimate:
        return estimate(bound, self._shared, self._group or 0)

    @property
    def measures(self) -> dict[str, Estimate]:
        return {name: self.estimate(bound) for name, bound in self.shown.items()}

    def thresholds(self, measures: Iterable[str] | None = None, label: Label = None) -> dict[str, Numbers]:
        """Count measures at every distinct score, from the highest, as columns beside `threshold`."""
        from fmeasure.measures.curves import TABLE_COLUMNS, threshold_table

        return threshold_table(self.evidence, self.scored_class(label), measures or TABLE_COLUMNS)

    def pr_curve(self, label: Label = None) -> "PrCurve":
        """The precision-recall curve of the positive class, or of one class against the rest."""
        from fmeasure.measures.curves import pr_curve

        return pr_curve(self.evidence, self.scored_class(label))

    def roc_curve(self, label: Label = None) -> "RocCurve":
        """The ROC curve of the positive class, or of one class against the rest."""
        from fmeasure.measures.curves import roc_curve

        return roc_curve(self.evidence, self.scored_class(label))

    def reliability(self, label: Label = None, bins: int = 10) -> "Reliability":
        """The data of a reliability diagram."""
        from fmeasure.measures.reliability import reliability

        return reliability(self.evidence, self.scored_class(label), bins)

    def eleven_point_curve(self) -> tuple[Floats, Floats]:
        """For retrieval: the recall levels 0, 0.1, ..., 1 and the mean interpolated precision at each."""
        from fmeasure.measures.ranking import eleven_point_curve

        return eleven_point_curve(self.evidence)

    def scored_class(self, label: Label) -> int:
        """The index of a named class, or else of the positive one."""
        if label is not None:
            return find_class(label, self.classes, "The class")
        if self._shared.positive is None:
            raise InputError(f"A curve is about one class. Name one of {listed(self.classes)} with label=.")
        return self._shared.positive

    def to_dict(self) -> dict[str, Any]:
        evidence = self.evidence
        classes, classified = evidence.classes, evidence.classified
        return {
            "format": FORMAT,
            "signature": self.signature,
            **self.heading,
            "classes": list(classes),
            "excluded": self.excluded,
            "unlisted": self.unlisted,
            "positive": None if evidence.positive is None else classes[evidence.positive],
            "threshold": json_value(self.threshold),
            "headline": self.headline,
            "higher_is_better": bind(Measure.parse(self.headline), evidence).statistic.higher_is_better,
            "asked": [name for asked in self._asked for name in expand(Measure.parse(asked), evidence)],
            "measures": entries(self.shown, self._shared, [self._group or 0])[0],
            "groups": self._group_entries(),
            "confusions": costliest(self.confusion, evidence) if classified else [],
            "errors": error_kinds(evidence) if classified and not evidence.traits.negatives else {},
            "facts": {} if self._group is not None else dict(evidence.facts),
            "strays": [{"answer": a, "count": n} for a, n in list(self.strays.items())[:20]],
            "area_bounds": {name: json_lists(np.array(pair)) for name, pair in self.area_bounds.items()},
            "notes": list(self.notes),
        }

    @cached_property
    def area_bounds(self) -> dict[str, tuple[float, float]]:
        """If there were too many scores to keep exactly: what AP and ROC AUC are certain to lie between."""
        if (
            not self.provenance.source.rounded
            or self.evidence.scored is None
            or self.evidence.positive is None
        ):
            return {}
        from fmeasure.measures.areas import area_bounds
        from fmeasure.measures.views import class_view

        return area_bounds(class_view(self.evidence.positive).tally(self.evidence))._asdict()

    @property
    def strays(self) -> Mapping[Label, int]:
        """How often each answer outside `labels` was given, the commonest first. Groups do not keep them."""
        return self._shared.strays if self._group is None else {}

    def _group_entries(self) -> list[dict[str, Any]]:
        if not self.groups:
            return []
        found = entries(self.shown, self.grouped, range(len(self.groups)))
        return [
            {"by": json_value(group.by), "rows": group.rows, "measures": measures}
            for group, measures in zip(self.groups.values(), found, strict=True)
        ]

    @staticmethod
    def load(path: str | os.PathLike[str]) -> SavedReport:
        """Open a report's JSON. It has the measures that were stored, and can work out no others."""
        return SavedReport.load(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, (
            self.provenance,
            self.grouped.with_units(lambda units: units),
            self._asked,
            self._group,
        )


class _Groups(dict[Label, Report]):
    def __missing__(self, name: Label) -> Report:
        raise UnknownKey(f"{option('by')} has no group {quoted(name)}. The groups are {listed(self)}.")
