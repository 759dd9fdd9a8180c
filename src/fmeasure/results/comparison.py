"""The answer of `compare`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from math import isnan, nan

import numpy as np

from fmeasure.core.errors import UnknownKey, listed, plural, quoted
from fmeasure.core.estimate import UNDEFINED, Estimate, Interval
from fmeasure.core.types import Floats, Label
from fmeasure.inference.paired import holm
from fmeasure.inference.selection import covariance_of, optimism
from fmeasure.inference.wilson import normal_quantile
from fmeasure.measures.binding import BoundMeasure
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import Block
from fmeasure.render.flat_metrics import Metric, estimate_metrics
from fmeasure.render.interactive import PageExtras
from fmeasure.render.long_table import flattened
from fmeasure.results.comparison_layout import comparison_blocks, comparison_plots, comparison_records
from fmeasure.results.difference import Changes, Difference
from fmeasure.results.estimates import companions
from fmeasure.results.everyday import comparison_lead
from fmeasure.results.notes import shared_and_own
from fmeasure.results.paired import PairedChanges
from fmeasure.results.provenance import with_parts
from fmeasure.results.report import AnyReport, Report, RunsReport, training_of
from fmeasure.results.result import PlotKind, Result
from fmeasure.results.rows_needed import advice_on_verdict
from fmeasure.results.schema import ComparisonJson, Heading, json_threshold
from fmeasure.results.unpaired import UnpairedChanges, refuse_incomparable
from fmeasure.results.unpaired_notes import unpaired_notes

FORMAT = 1


class Comparison(Result, Mapping[Label, Difference]):
    """Maps each model but the baseline to its `Difference`. `reports` has every model's own report.

    If it is `paired`, all were scored on the same units. If not, each one's rows were drawn independently,
    as last week's and this week's are.
    """

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, reports: Mapping[Label, AnyReport], measure: str | None, *, paired: bool) -> None:
        self.baseline, *others = reports
        self.reports, self.paired = reports, paired
        self.measure = str(Measure.parse(measure or reports[self.baseline].headline))
        self._paired = {name: own for name, own in reports.items() if paired and isinstance(own, Report)}
        if not paired:
            refuse_incomparable(reports)
            for name in others:  # What cannot be compared is refused now, and not when it is shown.
                self._changes(self.baseline, name).of(self.measure)
        self._differences = {name: self._against(self.baseline, name) for name in others}

    def _changes(self, old: Label, new: Label) -> Changes:
        if self.paired:
            return PairedChanges(self._paired[old], self._paired[new])
        wholes = self.reports[old], self.reports[new]
        return UnpairedChanges(*wholes, wholes)

    def _against(self, old: Label, new: Label) -> Difference:
        # The truly best of M models is missed only if one of the M - 1 others seems to beat it. So each
        # one-sided test against the leader is made at (1 - level) / (M - 1), or (1 - level) / 2 if less.
        rivals = len(self._defined) - 1
        limit = (1 - self._level) * (2 / max(rivals, 2) if self.ranking[0] in (old, new) else 1)
        reports, changes = (self.reports[new], self.reports[old]), self._changes(old, new)
        return Difference(new, *reports, changes, self.measure, self._level, self._corrected, limit)

    def __getitem__(self, name: Label) -> Difference:
        if name not in self._differences:
            raise UnknownKey(f"{quoted(name)} is not compared with the baseline. These are: {listed(self)}.")
        return self._differences[name]

    def __iter__(self) -> Iterator[Label]:
        return iter(self._differences)

    def __len__(self) -> int:
        return len(self._differences)

    @cached_property
    def ranking(self) -> list[Label]:
        """The names of all models, the best first and the undefined last. Ties keep their order."""
        figures, sign = self._figures, -1 if Measure.parse(self.measure).higher_is_better else 1
        return sorted(figures, key=lambda name: (isnan(figures[name].value), sign * figures[name].value))

    @cached_property
    def best(self) -> list[Label]:
        """The models that cannot be told from the best. They hold the truly best one at the set `level`.

        This is Hsu's comparison with the best. Bonferroni's bound stands in for Dunnett's quantile: it holds
        for any test and correlation, and takes M - 1 tests, not M².
        """
        return [*self._defined[:1], *(name for name in self._defined[1:] if not self._told_from_first(name))]

    @cached_property
    def _defined(self) -> list[Label]:
        return [name for name in self.ranking if not isnan(self._figures[name].value)]

    def _told_from_first(self, name: Label) -> bool:
        first = self.ranking[0]
        if self.baseline in (first, name):  # That pair's verdict is shown, and the two must agree.
            return self[first if name == self.baseline else name].verdict != "inconclusive"
        difference = self._against(first, name)
        return difference.raw_p_value < difference.raw_limit and not difference.won_by_deferring

    @cached_property
    def winner(self) -> Estimate:
        """What to expect of the first in `ranking`: its figure without the optimism of having been picked.

        The bound on the good side is its own. On the bad side its margin grows to Bonferroni's for all of
        `best`, which holds whichever was picked, and it reaches at least as far from the corrected value.
        """
        measure, contenders = Measure.parse(self.measure), [self._figures[name] for name in self.best]
        if len(contenders) < 2:
            return contenders[0] if contenders else UNDEFINED
        covariance, first, sign = self._covariance(), contenders[0], 1 if measure.higher_is_better else -1
        if covariance is None or not np.isfinite(covariance).all():
            reason = "without a variance, nothing shows how much of its lead is luck"
            return Estimate(nan, Interval(reason=reason))
        seed = self._paired[self.baseline].shared.settings.seed if self.paired else 0
        shift = optimism(np.array([sign * each.value for each in contenders]), covariance, seed)
        bad, good = (first.low, first.high)[::sign]
        margin, level = abs(first.value - bad), self._level
        joint = margin * normal_quantile(1 - (1 - level) / len(contenders)) / normal_quantile(level)
        corrected = first.value - sign * np.array([shift, max(margin + shift, joint)])
        value, bad = np.clip(corrected, *measure.bounds).tolist()
        low, high = (bad, good)[::sign]
        return Estimate(value, Interval(low, high, f"cross-fitted {first.method}", first.reason))

    def _covariance(self) -> Floats | None:
        """The covariance of the measure between the models in `best`, if it is known."""
        if self.paired:
            # In the order given, the models' tables are those that their difference has made already.
            given = [name for name in self._paired if name in self.best]
            found = covariance_of(self.bound, [self._paired[name].evidence for name in given])
            ranked = list(map(given.index, self.best))
            return None if found is None else found[np.ix_(ranked, ranked)]
        widths = np.array([self._figures[name].high - self._figures[name].low for name in self.best])
        return np.diag((widths / (2 * normal_quantile(self._level))) ** 2)

    @property
    def bound(self) -> BoundMeasure:
        """For a paired comparison, the statistic that its measure stands for."""
        return self._paired[self.baseline].bind(self.measure)

    @cached_property
    def _figures(self) -> dict[Label, Estimate]:
        return {name: report.of_class(self.measure) for name, report in self.reports.items()}

    def _corrected(self) -> Mapping[Label, float]:
        return self._holm

    @cached_property
    def _holm(self) -> dict[Label, float]:
        raw = np.array([difference.raw_p_value for difference in self.values()])
        return dict(zip(self, holm(raw).tolist(), strict=True))

    @property
    def heading(self) -> Heading:
        """What the last model was scored on. If the comparison is paired, so were all."""
        return list(self.reports.values())[-1].heading

    @cached_property
    def _level(self) -> float:
        return self.heading["level"]

    @cached_property
    def notes(self) -> list[str]:
        """What to know of the data and of the models' outputs, and why an interval is missing."""
        notes, baseline = [], self.baseline
        for name, own in () if self.paired else self.items():
            notes += unpaired_notes(Measure.parse(self.measure), baseline, own.baseline, name, own.report)
        notes += shared_and_own({str(name): report.input_notes for name, report in self.reports.items()})
        notes += [
            f"The outputs of {name} and {baseline} are identical in all that is scored. "
            "If they should differ, check that one model's were not given twice."
            for name, difference in self.items()
            if difference.identical
        ]
        fixed = [name for name, report in self._paired.items() if not isinstance(report, RunsReport)]
        if 0 < len(fixed) < len(self.reports):
            notes.append(f"Taken as fixed models, whose training adds no variation: {listed(fixed)}.")
        reasons = dict.fromkeys(own.difference.reason for own in self.values())
        return notes + [f"No interval for the difference: {why}." for why in reasons if why]

    @property
    def question(self) -> str:
        """What the verdicts are about, in a sentence."""
        units = plural(self.heading["unit"])
        if not self.paired:
            return (
                f"This compares results on different {units}, so a difference may come from the data as well "
                "as from the model."
            )
        if training := training_of(*(report.grouped for report in self._paired.values())):
            return (
                f"This compares the recipes: what each achieves on average if it is trained again. It allows "
                f"for the sampling of {units}, and for the variation of {training}."
            )
        return f"This compares these fixed models on more {units} like these. It does not cover retraining."

    @property
    def signature(self) -> str:
        """All that must be the same for two comparisons to be comparable, in one line."""
        first = next(iter(self.values()))
        interval = f"{first.difference.method or 'none'}@{self._level:g}"
        return (
            f"{with_parts(first.report.signature, measure=self.measure, interval=interval)}|test:{first.test}"
        )

    def to_dict(self) -> ComparisonJson:
        reports = {str(name): report for name, report in self.reports.items()}
        beside = companions(self.measure)
        shown = [name for name in beside if all(report.holds(name) for report in reports.values())]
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
            "thresholds": {
                name: None if report.threshold is None else json_threshold(report.threshold)
                for name, report in reports.items()
            },
            "model_rows": {name: report.rows for name, report in reports.items()},
            "models": {
                model: {name: report.of_class(name).to_dict() for name in (*shown, self.measure)}
                for model, report in reports.items()
            },
            "comparisons": {str(name): difference.to_dict() for name, difference in self.items()},
            "notes": list(self.notes),
        }

    def records(self) -> list[dict[str, object]]:
        return flattened(comparison_records(self.to_dict()))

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
        return comparison_blocks(self.to_dict(), self._advice())

    def _advice(self) -> str:
        """What would settle the first inconclusive verdict, if that can be told."""
        open_ones = (own for own in self.values() if own.verdict == "inconclusive" and not own.identical)
        if (first := next(open_ones, None)) is None:
            return ""
        pair = first.changes.fixed_pair
        if first.won_by_deferring:
            fewer, more = sorted((first.baseline.defer_rate, first.report.defer_rate))
            advice = (
                f"The model that is ahead defers more rows, {more:.1%} against {fewer:.1%}, and deferring "
                "alone gives such a lead. Compare rules that defer as many rows, or give deferring a price "
                "and compare the cost."
            )
        else:
            advice = advice_on_verdict(self.measure, *pair, len(self)) if pair else ""
        return advice and f"{first.name}: " * (len(self) > 1) + advice

    def page_extras(self, show: Sequence[str]) -> PageExtras:
        return PageExtras(comparison_lead(self.to_dict()))

    def plots(self) -> dict[str, PlotKind]:
        return comparison_plots(self.to_dict())
