"""The answer of `compare`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Final, Literal

import numpy as np

from fmeasure.core.errors import InputError, UnknownKey, listed, quoted
from fmeasure.core.estimate import Estimate, defined
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Floats, Label, Numbers
from fmeasure.inference.intervals import Intervals
from fmeasure.inference.paired import difference_intervals, holm, p_values
from fmeasure.kernels.grouping import add_at
from fmeasure.measures.binding import BoundMeasure, bind
from fmeasure.measures.measure import Measure
from fmeasure.measures.statistics import MeanStatistic
from fmeasure.render.blocks import Block
from fmeasure.render.flat_metrics import Metric, estimate_metrics
from fmeasure.render.long_table import GroupCells, Record, flattened
from fmeasure.render.plots import IntervalPlot, shortened
from fmeasure.results.class_plots import interval_plot, require_groups
from fmeasure.results.comparison_layout import comparison_blocks
from fmeasure.results.estimates import companions, headline, values_of
from fmeasure.results.notes import data_notes
from fmeasure.results.provenance import Provenance
from fmeasure.results.report import Report
from fmeasure.results.report_layout import group_name
from fmeasure.results.result import PlotKind, Result
from fmeasure.results.sameness import same_decisions, same_scores
from fmeasure.results.schema import (
    ChangeJson,
    ComparisonJson,
    DifferenceJson,
    Heading,
    json_figures,
    json_group,
    json_threshold,
)

FORMAT = 1
_VERDICT: Final = ("p_value", "verdict", "fixed", "broken")


class Changes:
    """New minus old for any measure, by the name that a report would take: `changes["recall[cat]"]`."""

    def __init__(self, old: Evidence, new: Evidence, group: int = 0) -> None:
        self._old, self._new, self._group = old, new, group

    def __getitem__(self, measure: str | Measure) -> Estimate:
        return self.estimate(bind(Measure.parse(measure), self._new))

    def estimate(self, bound: BoundMeasure) -> Estimate:
        before, after = (values[bound.column].item() for values in self._values(bound))
        return Estimate(after - before, lambda: self._intervals(bound).at(self._group, bound.column))

    def json_changes(self, bound: BoundMeasure, columns: slice | list[int]) -> list[ChangeJson]:
        """For some of a statistic's columns: the old value, the new one and their difference."""
        (old, new), bounds = self._values(bound), self._intervals(bound)
        rows = old, new, new - old, bounds.low[self._group], bounds.high[self._group]
        figures = (json_figures(row[None, columns])[0] for row in rows)
        return [
            {"old": old, "new": new, "difference": {"value": change, "low": low, "high": high}}
            for old, new, change, low, high in zip(*figures, strict=True)
        ]

    def _values(self, bound: BoundMeasure) -> list[Numbers]:
        return [values_of(bound, model)[self._group] for model in (self._old, self._new)]

    def _intervals(self, bound: BoundMeasure) -> Intervals:
        old, new = self._old, self._new
        return new.keep(("change", bound.key), lambda: difference_intervals(bound.statistic, old, new))


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """One model against the baseline. Each figure is worked out when it is first read."""

    comparison: "Comparison"
    name: Label

    @property
    def report(self) -> Report:
        return self.comparison.reports[self.name]

    @cached_property
    def changes(self) -> Changes:
        return Changes(self._baseline.evidence, self.report.evidence)

    @cached_property
    def groups(self) -> dict[Label, Changes]:
        """The changes within each group."""
        return {
            name: Changes(self._baseline.grouped, self.report.grouped, i)
            for i, name in enumerate(self.report.groups)
        }

    @property
    def difference(self) -> Estimate:
        """The compared measure, new minus old."""
        return self.changes[self.comparison.measure]

    @property
    def raw_p_value(self) -> float:
        """The two-sided p-value of this pair alone."""
        return float(self._test[0][0, self.comparison.bound.column])

    @property
    def p_value(self) -> float:
        """The p-value after Holm's correction for the other models that meet the baseline."""
        raw = [difference.raw_p_value for difference in self.comparison.values()]
        return float(holm(np.array(raw))[list(self.comparison).index(self.name)])

    @property
    def test(self) -> str:
        return self._test[1]

    @property
    def verdict(self) -> Literal["better", "worse", "inconclusive"]:
        change = self.difference.value
        if not (self.p_value < 1 - self.report.evidence.settings.level and change):
            return "inconclusive"
        return "better" if (change > 0) == self.comparison.bound.statistic.higher_is_better else "worse"

    @property
    def fixed(self) -> int | None:
        """Units that only this model gets right; for retrieval, queries that improved."""
        return self._moved(1)

    @property
    def broken(self) -> int | None:
        """The reverse of `fixed`. Both are None for scores without a threshold."""
        return self._moved(-1)

    @cached_property
    def identical(self) -> bool:
        """Whether this model and the baseline have the same hits, errors, scores and ranks in every unit."""
        old, new = self._baseline.evidence, self.report.evidence
        return same_scores(old, new) and same_decisions(old, new)

    @cached_property
    def classes(self) -> dict[Label, Estimate]:
        """The change in each class's F1."""
        bound, labels = self._class_f1, enumerate(self.report.classes)
        return (
            {label: self.changes.estimate(bound._replace(column=i)) for i, label in labels} if bound else {}
        )

    @property
    def _class_f1(self) -> BoundMeasure | None:
        evidence = self.report.evidence
        if not (evidence.classified and evidence.classes):
            return None
        return bind(Measure("f", 1.0, label=str(evidence.classes[0])), evidence)

    @property
    def _baseline(self) -> Report:
        return self.comparison.reports[self.comparison.baseline]

    @cached_property
    def _test(self) -> tuple[Floats, str]:
        statistic = self.comparison.bound.statistic
        return p_values(statistic, self._baseline.evidence, self.report.evidence)

    def _moved(self, direction: int) -> int | None:
        """How many units got better (direction 1) or worse (-1)."""
        old, new, statistic = self._baseline.evidence, self.report.evidence, self.comparison.bound.statistic
        if new.tally is None:
            return None
        if new.traits.graded and isinstance(statistic, MeanStatistic):
            (units, before), (_, after) = statistic.per_unit(old), statistic.per_unit(new)
            gain = (after - before) * (1 if statistic.higher_is_better else -1)
        else:
            units, gain = new.tally.units, 1.0 * _flawless(new) - _flawless(old)
        return int(units.n[gain * direction > 1e-12].sum())

    def to_dict(self) -> DifferenceJson:
        report, bound = self.report, self.comparison.bound
        classes = self.changes.json_changes(self._class_f1, slice(None)) if self._class_f1 else []
        return {
            "difference": self.difference.to_dict(),
            "p_value": defined(self.p_value),
            "raw_p_value": defined(self.raw_p_value),
            "test": self.test,
            "verdict": self.verdict,
            "fixed": self.fixed,
            "broken": self.broken,
            "identical": self.identical,
            "classes": [{"class": c, **entry} for c, entry in zip(report.classes, classes, strict=False)],
            "groups": [
                {
                    "by": json_group(group.by),
                    "rows": group.rows,
                    **changes.json_changes(bound, [bound.column])[0],
                }
                for group, changes in zip(report.groups.values(), self.groups.values(), strict=True)
            ],
        }

    def __repr__(self) -> str:
        test = f"p_value={self.p_value:.4g}, verdict={self.verdict!r}"
        return f"Difference({self.name!r}, {self.difference}, {test})"


def _flawless(evidence: Evidence) -> Bools:
    """For each kind of unit, whether the model made no error in it."""
    tally = evidence.outcomes
    found: Bools = add_at(tally.kind, tally.amount * ~tally.hits, len(tally.units)) == 0
    return found


class Comparison(Result, Mapping[Label, Difference]):
    """Maps each model but the baseline to its `Difference`. `reports` has every model's own report."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, provenance: Provenance, models: Mapping[Label, Evidence], measure: str | None) -> None:
        self.provenance = provenance
        self.baseline, *others = models
        self.measure = str(Measure.parse(measure or headline(models[self.baseline])))
        self.reports = {name: Report(provenance, evidence, self.measure) for name, evidence in models.items()}
        self.bound: BoundMeasure = bind(Measure.parse(self.measure), self.reports[self.baseline].evidence)
        self._differences = {name: Difference(self, name) for name in others}

    def __getitem__(self, name: Label) -> Difference:
        if name not in self._differences:
            raise UnknownKey(f"{quoted(name)} is not compared with the baseline. These are: {listed(self)}.")
        return self._differences[name]

    def __iter__(self) -> Iterator[Label]:
        return iter(self._differences)

    def __len__(self) -> int:
        return len(self._differences)

    @cached_property
    def notes(self) -> list[str]:
        """What to know of the data, and why an interval is missing."""
        each = {name: data_notes(report) for name, report in self.reports.items()}
        common = [note for note in each[self.baseline] if all(note in notes for notes in each.values())]
        own = [f"{name}: {note}" for name, notes in each.items() for note in notes if note not in common]
        own += [
            f"The outputs of {name} and {self.baseline} are identical in all that is scored. "
            "If they should differ, check that one model's were not given twice."
            for name, difference in self.items()
            if difference.identical
        ]
        reasons = dict.fromkeys(found.difference.reason for found in self.values())
        return common + own + [f"No interval for the difference: {reason}." for reason in reasons if reason]

    @property
    def heading(self) -> Heading:
        return self.reports[self.baseline].heading

    @property
    def signature(self) -> str:
        first = next(iter(self.values()))
        own = self.provenance.signature(first.report.evidence, self.measure, first.difference.method)
        return f"{own}|test:{first.test}"

    def to_dict(self) -> ComparisonJson:
        names = [*companions(self.measure), self.measure]
        return {
            "format": FORMAT,
            "signature": self.signature,
            **self.heading,
            "measure": self.measure,
            "higher_is_better": self.bound.statistic.higher_is_better,
            "baseline": str(self.baseline),
            "thresholds": {
                str(name): None if report.threshold is None else json_threshold(report.threshold)
                for name, report in self.reports.items()
            },
            "models": {
                str(model): {name: report[name].to_dict() for name in names}
                for model, report in self.reports.items()
            },
            "comparisons": {str(name): difference.to_dict() for name, difference in self.items()},
            "notes": list(self.notes),
        }

    def records(self) -> list[dict[str, object]]:
        data = self.to_dict()
        records: list[Record] = []
        for model, result in data["comparisons"].items():
            old, new = (data["models"][name][self.measure]["value"] for name in (data["baseline"], model))
            whole = _record(model, self.measure, {"old": old, "new": new, "difference": result["difference"]})
            records.append(whole | {key: result[key] for key in _VERDICT})
            records += [_record(model, f"f1[{part['class']}]", part) for part in result["classes"]]
            records += [
                _record(model, self.measure, part) | {"by": GroupCells(part["by"])}
                for part in result["groups"]
            ]
        return flattened(records)

    def metrics(self) -> list[Metric]:
        data = self.to_dict()
        metrics = [Metric(("rows",), data["rows"])]
        for model, measures in data["models"].items():
            for name, estimate in measures.items():
                metrics += estimate_metrics((model, name), estimate)
        for model, result in data["comparisons"].items():
            metrics += estimate_metrics((model, self.measure, "change"), result["difference"])
            metrics.append(Metric((model, "p_value"), result["p_value"]))
        return metrics

    def blocks(self) -> list[Block]:
        return comparison_blocks(self.to_dict())

    def plots(self) -> dict[str, PlotKind]:
        first = next(iter(self.values()))
        return {
            "differences": PlotKind(partial(_model_plot, self)),
            "classes": PlotKind(partial(_class_plot, self), bool(first.classes)),
            "groups": PlotKind(partial(_group_plot, self), bool(first.groups)),
        }


def _record(model: str, measure: str, change: ChangeJson) -> dict[str, object]:
    difference = change["difference"]
    return {
        "model": model,
        "measure": measure,
        "old": change["old"],
        "new": change["new"],
        "difference": difference["value"],
        "low": difference["low"],
        "high": difference["high"],
    }


def _model_plot(comparison: Comparison) -> IntervalPlot:
    rows = [(str(name), model.difference) for name, model in comparison.items()]
    return _change_plot(comparison, "Each model", rows)


def _class_plot(comparison: Comparison, model: Label = None) -> IntervalPlot:
    chosen = comparison[next(iter(comparison)) if model is None else model]
    if not chosen.classes:
        raise InputError("Changes by class need predicted classes, or scores with a threshold.")
    rows = [(str(label), change) for label, change in chosen.classes.items()]
    return _change_plot(comparison, f"{shortened(chosen.name)}, by class,", rows, of_f1=True)


def _group_plot(comparison: Comparison, model: Label = None) -> IntervalPlot:
    chosen = comparison[next(iter(comparison)) if model is None else model]
    require_groups(chosen.groups)
    groups = zip(chosen.report.groups.values(), chosen.groups.values(), strict=True)
    rows = [(group_name(group.by), changes[comparison.measure]) for group, changes in groups]
    return _change_plot(comparison, f"{shortened(chosen.name)}, by group,", rows)


def _change_plot(
    comparison: Comparison, subject: str, rows: list[tuple[str, Estimate]], *, of_f1: bool = False
) -> IntervalPlot:
    """Changes in the compared measure, or in F1, against a line at zero."""
    return interval_plot(
        f"{subject} against {shortened(comparison.baseline)}",
        f"change in {'f1' if of_f1 else comparison.measure}",
        rows,
        level=comparison.heading["level"],
        higher_is_better=of_f1 or comparison.bound.statistic.higher_is_better,
        reference=0,
    )
