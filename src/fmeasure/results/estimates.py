"""A model's values and intervals, worked out for all groups and classes at once and only when read."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Self, TypeVar

import numpy as np

from fmeasure.core.classes import find_class
from fmeasure.core.errors import InputError, UnknownKey, listed, option, quoted
from fmeasure.core.estimate import Estimate, EstimateJson
from fmeasure.core.evidence import Evidence
from fmeasure.core.group_blocks import group_blocks
from fmeasure.core.row_decisions import DeferringTally
from fmeasure.core.types import Label, Numbers
from fmeasure.inference.intervals import Intervals, intervals
from fmeasure.inference.recipe import Recipe, mean_values
from fmeasure.inference.retraining import recipe_intervals
from fmeasure.kernels.runtime import MIN_THREAD_ROWS, in_threads
from fmeasure.measures.binding import BoundMeasure, bind
from fmeasure.measures.measure import EVERY_CLASS, THREE, Measure
from fmeasure.measures.statistics import ClassStatistic, ScoreStatistic
from fmeasure.results.groups import gap
from fmeasure.results.provenance import Provenance
from fmeasure.results.schema import json_figures

T = TypeVar("T")


class Estimates:
    """The numbers of one model, for all rows or for one group. `Report` adds notes, formats and plots.

    Attributes:
        provenance: The task, and where the rows came from.
        grouped: The evidence of all rows, with their groups.
        shared: The evidence that figures are worked out from. A group shares it with all other groups, so
            that a measure is computed for all at once.
        group_index: This report's row in the arrays of those figures.
    """

    def __init__(
        self,
        provenance: Provenance,
        evidence: Evidence,
        measures: str | Iterable[str | Measure] | None = (),
        group: int | None = None,
    ) -> None:
        self.provenance = provenance
        self.grouped = evidence
        self._group = group
        asked = list(map(Measure.parse, (measures,) if isinstance(measures, str) else measures or ()))
        # Asking for a gap also shows the measure that it is the gap of.
        self._gaps = [measure for measure in asked if measure.gap]
        self._asked = [replace(measure, gap=False) for measure in asked]
        if isinstance(evidence.tally, DeferringTally):
            # Deferring raises every other measure, so these lead unless the user asked for others.
            self._asked = list(
                dict.fromkeys((*self._asked, Measure("decided_accuracy"), Measure("defer_rate")))
            )
        self.shared = evidence.whole() if group is None else evidence
        self.group_index = group or 0
        if group is None:
            # What cannot be worked out is refused now, and not when it is first shown.
            priced = evidence.settings.prices is not None and evidence.tally is not None
            for measure in (*self._asked, Measure("cost")) if priced else self._asked:
                expand(measure, self.shared)
            _ = self.gaps

    @cached_property
    def evidence(self) -> Evidence:
        """The tallies and scores of just this report's rows."""
        return self.shared if self._group is None else self.grouped.only_group(self._group)

    def __getitem__(self, measure: str | Measure) -> Estimate:
        measure, evidence = Measure.parse(measure), self.shared
        if measure.gap:
            return gap(
                measure, self.groups, evidence.settings.level, clusters=evidence.units.cluster is not None
            )
        return self.estimate(self.bind(measure))

    def bind(self, measure: str | Measure) -> BoundMeasure:
        # All groups share the evidence, so a check of each class in each group binds a measure only once.
        parsed = Measure.parse(measure)
        return self.shared.keep(("bound", parsed), lambda: bind(parsed, self.shared))

    def value(self, bound: BoundMeasure) -> float:
        value: float = values_of(bound, self.shared)[self.group_index, bound.column].item()
        return value

    def estimate(self, bound: BoundMeasure) -> Estimate:
        evidence, row = self.shared, self.group_index
        return Estimate(self.value(bound), lambda: intervals_of(bound, evidence).at(row, bound.column))

    @cached_property
    def shown(self) -> dict[str, BoundMeasure]:
        """The default measures, and those that were asked for."""
        shown = dict(self.shared.keep("defaults", lambda: _default_measures(self.shared)))
        for measure in self._asked:
            shown |= expand(measure, self.shared)
        return shown

    @property
    def measures(self) -> dict[str, Estimate]:
        return {name: self.estimate(bound) for name, bound in self.shown.items()} | self.gaps

    @cached_property
    def gaps(self) -> dict[str, Estimate]:
        """The gaps between groups that were asked for."""
        plain = (replace(measure, gap=False) for measure in self._gaps)
        return {f"{name}.gap": self[f"{name}.gap"] for one in plain for name in expand(one, self.shared)}

    @property
    def asked(self) -> list[str]:
        """The measures that the user named, with one for each class in place of `[*]`."""
        return [name for asked in self._asked for name in expand(asked, self.shared)]

    @property
    def headline(self) -> str:
        """The name of the measure that sums the model up: the first one asked for, or else its F1."""
        asked = (str(measure) for measure in self._asked if measure.label != EVERY_CLASS)
        return next(asked, headline(self.shared))

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.shared.classes

    @property
    def excluded(self) -> list[Label]:
        """The classes that stay out of the averages."""
        return [self.classes[i] for i in np.flatnonzero(~self.shared.included)]

    @property
    def unlisted(self) -> list[Label]:
        """The excluded classes that merely lie outside `labels`."""
        return list(self.shared.unlisted)

    @property
    def present(self) -> list[Label]:
        """The classes that are true or predicted in some of this report's rows."""
        if self.shared.tally is None:
            return list(self.classes)
        return [self.classes[i] for i in np.flatnonzero(self.shared.present[self.group_index])]

    def calibrated_class(self, label: Label) -> int | None:
        """As `scored_class`, but None for the top class of each row where several classes compete."""
        evidence = self.shared
        competing = evidence.traits.exclusive and evidence.scored is not None and evidence.scored.width > 1
        return None if label is None and evidence.positive is None and competing else self.scored_class(label)

    def scored_class(self, label: Label) -> int:
        """The index of a named class, or else of the positive one."""
        if label is not None:
            return find_class(label, self.classes, "The class")
        if self.shared.positive is None:
            raise InputError(f"A curve is about one class. Name one of {listed(self.classes)} with label=.")
        return self.shared.positive

    @property
    def rows(self) -> int:
        """How many rows, sentences, documents or queries were scored."""
        return int(self.shared.rows[self.group_index])

    @property
    def by(self) -> dict[str, Label]:
        """For the report of a group, its value in each grouping column."""
        return {} if self._group is None else self.provenance.by(self.grouped.units.groups[self._group])

    @property
    def has_groups(self) -> bool:
        return self._group is None and self.grouped.units.group is not None

    @cached_property
    def groups(self) -> Mapping[Label, Self]:
        """A report for each value of `by`; with several columns, for each tuple of values."""
        if not self.has_groups:
            return {}
        named = enumerate(self.grouped.units.groups)
        return _Groups(
            (name, type(self)(self.provenance, self.grouped, self._asked, at)) for at, name in named
        )

    @cached_property
    def area_bounds(self) -> dict[str, tuple[float, float]]:
        """If there were too many scores to keep exactly: what AP and ROC AUC are certain to lie between."""
        evidence = self.evidence
        if not self.provenance.source.rounded or evidence.scored is None or evidence.positive is None:
            return {}
        from fmeasure.measures.areas import area_bounds
        from fmeasure.measures.views import class_view

        return area_bounds(class_view(evidence.positive).tally(evidence))._asdict()


class _Groups(dict[Label, T]):
    def __missing__(self, name: Label) -> T:
        raise UnknownKey(f"{option('by')} has no group {quoted(name)}. The groups are {listed(self)}.")


def values_of(bound: BoundMeasure, evidence: Evidence) -> Numbers:
    """A measure's statistic, with a row for each group. The measure is the column `bound.column`."""

    def work() -> Numbers:
        return np.concatenate([mean_values(bound.statistic, block) for block in group_blocks(evidence)])

    return evidence.keep(("values", bound.key), work)


def intervals_of(bound: BoundMeasure, evidence: Evidence) -> Intervals:
    def work() -> Intervals:
        if isinstance(evidence, Recipe):
            return recipe_intervals(bound.statistic, evidence)
        return Intervals.concat([intervals(bound.statistic, block) for block in group_blocks(evidence)])

    return evidence.keep(("intervals", bound.key), work)


def expand(measure: Measure, evidence: Evidence) -> dict[str, BoundMeasure]:
    """A measure by its name; for `[*]`, one for each class."""
    if measure.label != EVERY_CLASS:
        return {str(measure): bind(measure, evidence)}
    stem, labels = str(replace(measure, label=None)), [str(label) for label in evidence.classes]
    first = bind(replace(measure, label=labels[0]), evidence) if labels else None
    if first and isinstance(first.statistic, ClassStatistic):
        return {f"{stem}[{label}]": first._replace(column=i) for i, label in enumerate(labels)}
    return {f"{stem}[{label}]": bind(replace(measure, label=label), evidence) for label in labels}


def headline(evidence: Evidence) -> str:
    """The one measure that best sums up a model: the task's own choice, or else the F1 that suits it."""
    if evidence.tally is None and evidence.traits.has_truth:
        return "roc_auc" if evidence.positive is not None else "macro_roc_auc"
    return evidence.traits.headline or ("f1" if evidence.positive is not None else "macro_f1")


def companions(name: str) -> list[str]:
    """The precision and recall that belong beside an F. Other measures have none.

    >>> companions("macro_f2"), companions("mcc")
    (['macro_precision', 'macro_recall'], [])
    """
    measure = Measure.parse(name)
    return [str(replace(measure, name=part, beta=None)) for part in THREE[:2] if measure.name == "f"]


def _default_measures(evidence: Evidence) -> dict[str, BoundMeasure]:
    """Those of the task's measures, or of the usual ones, that mean something for this evidence."""
    shown: dict[str, BoundMeasure] = {}
    for name in (*(evidence.traits.measures or _usual_measures(evidence)), *evidence.traits.more_measures):
        with suppress(InputError):
            shown |= expand(Measure.parse(name), evidence)
    # A task may name a headline without listing it among its measures.
    return shown | expand(Measure.parse(headline(evidence)), evidence)


def _usual_measures(evidence: Evidence) -> Iterable[str]:
    yield from THREE
    for average in ("macro", "weighted", "micro", *("samples",) * evidence.traits.negatives):
        yield from (f"{average}_{name}" for name in THREE)
    yield from ("accuracy", "balanced_accuracy", "mcc", "specificity")
    yield from ("tp", "fp", "fn", "tn", "cost", "mean_cost")
    if evidence.scored is not None:
        average = "" if evidence.positive is not None else "macro_"
        yield from (f"{average}roc_auc", f"{average}average_precision", "brier", "log_loss")
        if evidence.positive is not None:
            yield from ("miscalibration", "discrimination", "uncertainty", "ece")
    yield from (f"{name}[*]" for name in (*THREE, "support"))


def json_estimates(
    measures: Mapping[str, BoundMeasure], evidence: Evidence, groups: slice
) -> list[dict[str, EstimateJson]]:
    """Every measure of some groups as JSON. A group leaves out the classes that it does not have."""
    if evidence.scored and evidence.units.group is None and len(evidence.scored.units) >= MIN_THREAD_ROWS:
        # The measures of ranks share their work, so they stay in one thread. Each other one is a job itself.
        jobs = [[bound for bound in measures.values() if _reads_ranks(bound)]]
        jobs += [[bound] for bound in measures.values() if not _reads_ranks(bound)]
        in_threads(lambda job: [intervals_of(bound, evidence) for bound in job], jobs)
    # There may be millions of figures, so Python sees each only once: to put it in its place.
    parts = []
    for _, run in groupby(measures.items(), key=lambda named: id(named[1].statistic)):
        names, bounds = zip(*run, strict=True)
        cells, found = (groups, [bound.column for bound in bounds]), intervals_of(bounds[0], evidence)
        figures = [
            json_figures(own[cells]) for own in (values_of(bounds[0], evidence), found.low, found.high)
        ]
        kept = np.ones(figures[0].shape, bool)
        if evidence.units.group is not None and isinstance(bounds[0].statistic, ClassStatistic):
            kept = evidence.present[cells] | [not name.endswith("]") for name in names]
        parts.append((kept, np.broadcast_to(np.array(names, object), kept.shape), *figures))
    kept, *matrices = (np.hstack(side) for side in zip(*parts, strict=True))
    names, *flat = (matrix[kept].tolist() for matrix in matrices)
    estimates: list[EstimateJson] = [
        {"value": value, "low": low, "high": high} for value, low, high in zip(*flat, strict=True)
    ]
    edges = pairwise([0, *kept.sum(axis=1).cumsum().tolist()])
    return [dict(zip(names[start:end], estimates[start:end], strict=True)) for start, end in edges]


def _reads_ranks(bound: BoundMeasure) -> bool:
    return isinstance(bound.statistic, ScoreStatistic) and bound.statistic.formula.slopes is not None
