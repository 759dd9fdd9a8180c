"""The answer of `compare`."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from math import isnan, nan
from typing import Final

import numpy as np

from fmeasure.core.errors import InputError, UnknownKey, listed, plural, quoted
from fmeasure.core.estimate import Estimate, Interval
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Label
from fmeasure.inference.paired import holm
from fmeasure.inference.selection import covariance_of
from fmeasure.inference.wilson import normal_quantile
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import Block, Paragraph
from fmeasure.render.flat_metrics import Metric, estimate_metrics
from fmeasure.render.interactive import PageExtras
from fmeasure.render.long_table import GroupCells, Record, flattened
from fmeasure.render.plots import IntervalPlot, shortened
from fmeasure.results.class_mix import class_mix_notes
from fmeasure.results.class_plots import interval_plot, require_groups
from fmeasure.results.comparison_layout import comparison_blocks
from fmeasure.results.difference import Difference, PairedDifference, defer_rate
from fmeasure.results.estimates import companions, headline
from fmeasure.results.everyday import comparison_lead
from fmeasure.results.leaderboard import not_told_from_first, ranked, without_optimism
from fmeasure.results.notes import data_notes, shared_and_own
from fmeasure.results.provenance import Provenance
from fmeasure.results.report import Report
from fmeasure.results.report_layout import group_name
from fmeasure.results.result import PlotKind, Result
from fmeasure.results.rows_needed import advice_on_verdict
from fmeasure.results.runs_report import RunsReport, report_of, training_of
from fmeasure.results.schema import ChangeJson, ComparisonJson, Heading, ThresholdJson, json_threshold
from fmeasure.results.unpaired import EitherReport, UnpairedDifference, of_class, refuse_incomparable

FORMAT = 1
_VERDICT: Final = ("p_value", "verdict", "fixed", "broken")


class Comparison(Result, Mapping[Label, Difference[EitherReport]]):
    """Maps each model but the baseline to its `Difference`. `reports` has every model's own report."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    paired: bool
    _seed = 0

    def __init__(self, reports: Mapping[Label, EitherReport], measure: str) -> None:
        self.baseline, *others = reports
        self.reports, self.measure = reports, str(Measure.parse(measure))
        self._differences = {name: self._against(self.baseline, name) for name in others}

    @abstractmethod
    def _against(self, old: Label, new: Label) -> Difference[EitherReport]:
        """One model against another."""

    @abstractmethod
    def _covariance(self, names: Sequence[Label]) -> Floats | None:
        """The covariance of the measure between some models, if it is known."""

    @abstractmethod
    def _own_notes(self) -> list[str]:
        """What to know of the data."""

    @property
    @abstractmethod
    def question(self) -> str:
        """What the verdicts are about, in a sentence."""

    @property
    @abstractmethod
    def signature(self) -> str:
        """All that must be the same for two comparisons to be comparable, in one line."""

    def __getitem__(self, name: Label) -> Difference[EitherReport]:
        if name not in self._differences:
            raise UnknownKey(f"{quoted(name)} is not compared with the baseline. These are: {listed(self)}.")
        return self._differences[name]

    def __iter__(self) -> Iterator[Label]:
        return iter(self._differences)

    def __len__(self) -> int:
        return len(self._differences)

    @cached_property
    def ranking(self) -> list[Label]:
        """The names of all models, the best first."""
        return ranked(self._figures, Measure.parse(self.measure))

    @cached_property
    def best(self) -> list[Label]:
        """The models that cannot be told from the best. They hold the truly best one at the set `level`."""
        defined = [name for name in self.ranking if not isnan(self._figures[name].value)]
        return not_told_from_first(defined, self._p_value_against_first, self.heading["level"])

    @cached_property
    def winner(self) -> Estimate:
        """What to expect of the first in `ranking`: its figure without the optimism of having been picked."""
        if not self.best:
            return Estimate(nan, Interval())
        covariance = self._covariance(self.best) if len(self.best) > 1 else None
        contenders = [self._figures[name] for name in self.best]
        return without_optimism(
            contenders, covariance, Measure.parse(self.measure), self.heading["level"], self._seed
        )

    @cached_property
    def _figures(self) -> dict[Label, Estimate]:
        return {name: of_class(report, Measure.parse(self.measure)) for name, report in self.reports.items()}

    def _p_value_against_first(self, name: Label) -> float:
        first = self.ranking[0]
        if self.baseline in (first, name):
            difference = self[first if name == self.baseline else name]
        else:
            difference = self._against(first, name)
        return nan if difference.won_by_deferring else difference.raw_p_value

    def _corrected(self) -> Mapping[Label, float]:
        return self._holm

    @cached_property
    def _holm(self) -> dict[Label, float]:
        raw = np.array([difference.raw_p_value for difference in self.values()])
        return dict(zip(self, holm(raw).tolist(), strict=True))

    @cached_property
    def notes(self) -> list[str]:
        """What to know of the data, and why an interval is missing."""
        reasons = dict.fromkeys(found.difference.reason for found in self.values())
        return self._own_notes() + [f"No interval for the difference: {why}." for why in reasons if why]

    @property
    def heading(self) -> Heading:
        """What the last model was scored on. Unless the comparison is unpaired, so were all."""
        return list(self.reports.values())[-1].heading

    def to_dict(self) -> ComparisonJson:
        reports = {str(name): report for name, report in self.reports.items()}
        beside = companions(self.measure)
        shown = [name for name in beside if all(_holds(report, name) for report in reports.values())]
        return {
            "format": FORMAT,
            "signature": self.signature,
            **self.heading,
            "measure": self.measure,
            "higher_is_better": Measure.parse(self.measure).higher_is_better,
            "question": self.question,
            "paired": self.paired,
            "baseline": str(self.baseline),
            "ranking": list(map(str, self.ranking)),
            "best": list(map(str, self.best)),
            "winner": self.winner.to_dict(),
            "thresholds": {name: _json_threshold(report) for name, report in reports.items()},
            "model_rows": {name: report.rows for name, report in reports.items()},
            "models": {
                model: {
                    name: of_class(report, Measure.parse(name)).to_dict() for name in (*shown, self.measure)
                }
                for model, report in reports.items()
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
        return [*metrics, *estimate_metrics(("winner",), data["winner"])] if len(self) > 1 else metrics

    def blocks(self) -> list[Block]:
        blocks = comparison_blocks(self.to_dict())
        # The first inconclusive verdict says what would settle it, just after the verdicts.
        open_ones = (own for own in self.values() if own.verdict == "inconclusive" and not own.identical)
        first = next(open_ones, None)
        if first and (advice := self._what_would_settle(first)):
            after = max(at for at, own in enumerate(blocks) if getattr(own, "role", "") == "answer")
            blocks.insert(after + 1, Paragraph(f"{first.name}: " * (len(self) > 1) + advice))
        return blocks

    def _what_would_settle(self, difference: Difference[EitherReport]) -> str | None:
        if difference.won_by_deferring:
            fewer, more = sorted(map(defer_rate, (difference.baseline, difference.report)))
            return (
                f"The model that is ahead defers more rows, {more:.1%} against {fewer:.1%}, and deferring "
                "alone gives such a lead. Compare rules that defer as many rows, or give deferring a price "
                "and compare the cost."
            )
        pair = difference.fixed_pair
        return advice_on_verdict(self.measure, *pair, len(self)) if pair else None

    def page_extras(self, show: Sequence[str]) -> PageExtras:
        return PageExtras(comparison_lead(self.to_dict()))

    def plots(self) -> dict[str, PlotKind]:
        first = next(iter(self.values()))
        return {
            "ranking": PlotKind(partial(_ranking_plot, self), len(self) > 1),
            "differences": PlotKind(partial(_model_plot, self)),
            "classes": PlotKind(partial(_class_plot, self), bool(first.classes)),
            "groups": PlotKind(partial(_group_plot, self), bool(first.groups)),
        }


class PairedComparison(Comparison):
    """Models, or recipes, that were scored on the same units."""

    paired = True
    reports: Mapping[Label, Report]

    def __init__(self, provenance: Provenance, models: Mapping[Label, Evidence], measure: str | None) -> None:
        first = next(iter(models.values()))
        self.provenance, self._seed, measure = provenance, first.settings.seed, measure or headline(first)
        super().__init__({name: report_of(provenance, own, measure) for name, own in models.items()}, measure)
        self.bound = bind(Measure.parse(measure), first)

    def _against(self, old: Label, new: Label) -> PairedDifference:
        return PairedDifference(new, self.reports[new], self.reports[old], self.measure, self._corrected)

    def _covariance(self, names: Sequence[Label]) -> Floats | None:
        return covariance_of(self.bound, [self.reports[name].evidence for name in names])

    def _own_notes(self) -> list[str]:
        notes = shared_and_own({str(name): _input_notes(report) for name, report in self.reports.items()})
        notes += [
            f"The outputs of {name} and {self.baseline} are identical in all that is scored. "
            "If they should differ, check that one model's were not given twice."
            for name, difference in self.items()
            if difference.identical
        ]
        fixed = [name for name, report in self.reports.items() if not isinstance(report, RunsReport)]
        if 0 < len(fixed) < len(self.reports):
            notes.append(f"Taken as fixed models, whose training adds no variation: {listed(fixed)}.")
        return notes

    @property
    def question(self) -> str:
        units = plural(self.heading["unit"])
        if training := training_of(*(report.grouped for report in self.reports.values())):
            return (
                f"This compares the recipes: what each achieves on average if it is trained again. It allows "
                f"for the sampling of {units}, and for the variation of {training}."
            )
        return f"This compares these fixed models on more {units} like these. It does not cover retraining."

    @property
    def signature(self) -> str:
        name, first = next(iter(self.items()))
        own = self.provenance.signature(self.reports[name].evidence, self.measure, first.difference.method)
        return f"{own}|test:{first.test}"


class UnpairedComparison(Comparison):
    """Reports whose rows were drawn independently, such as those of last week and of this."""

    paired = False

    def __init__(self, reports: Mapping[Label, EitherReport], measure: str | None) -> None:
        refuse_incomparable(reports)
        super().__init__(reports, measure or next(iter(reports.values())).headline)
        for difference in self.values():
            difference.changes[self.measure]  # What cannot be compared is refused now, not when it is shown.

    def _against(self, old: Label, new: Label) -> UnpairedDifference:
        return UnpairedDifference(new, self.reports[new], self.reports[old], self.measure, self._corrected)

    def _covariance(self, names: Sequence[Label]) -> Floats:
        widths = np.array([self._figures[name].high - self._figures[name].low for name in names])
        return np.diag((widths / (2 * normal_quantile(self.heading["level"]))) ** 2)

    def _own_notes(self) -> list[str]:
        notes = []
        for name in self:
            difference = self._against(self.baseline, name)
            notes += class_mix_notes(difference, self.baseline) + difference.notes(self.baseline)
        return notes + shared_and_own({str(name): _input_notes(one) for name, one in self.reports.items()})

    @property
    def question(self) -> str:
        return (
            f"This compares results on different {plural(self.heading['unit'])}, so a difference may come "
            "from the data as well as from the model."
        )

    @property
    def signature(self) -> str:
        name, first = next(iter(self.items()))
        own = {"measure": self.measure, "interval": f"square-and-add@{self.heading['level']:g}"}
        parts = (part.partition(":")[::2] for part in self.reports[name].signature.split("|"))
        return "|".join([*(f"{key}:{own.get(key, value)}" for key, value in parts), f"test:{first.test}"])


def _json_threshold(report: EitherReport) -> ThresholdJson | None:
    if isinstance(report, Report):
        return None if report.threshold is None else json_threshold(report.threshold)
    return report.threshold


def _holds(report: EitherReport, measure: str) -> bool:
    return isinstance(report, Report) or measure in report.measures


def _input_notes(report: EitherReport) -> list[str]:
    """A saved report does not tell the notes on its input from the others."""
    if isinstance(report, RunsReport):
        return report.input_notes
    return data_notes(report) if isinstance(report, Report) else report.notes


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


def _ranking_plot(comparison: Comparison) -> IntervalPlot:
    measure = Measure.parse(comparison.measure)
    return interval_plot(
        f"{measure} of each model",
        comparison.measure,
        [(str(name), of_class(report, measure)) for name, report in comparison.reports.items()],
        level=comparison.heading["level"],
        higher_is_better=measure.higher_is_better,
    )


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
    groups = chosen.report.groups
    rows = [(group_name(groups[name].by), own[comparison.measure]) for name, own in chosen.groups.items()]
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
        higher_is_better=of_f1 or Measure.parse(comparison.measure).higher_is_better,
        reference=0,
    )
