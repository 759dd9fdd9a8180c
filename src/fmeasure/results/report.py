"""The answer of `evaluate`."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress, islice
from typing import TYPE_CHECKING, TypeAlias

from fmeasure.core.decision_rule import PlainRule
from fmeasure.core.estimate import defined
from fmeasure.core.evidence import Evidence
from fmeasure.core.group_blocks import group_blocks
from fmeasure.core.row_decisions import DeferringTally
from fmeasure.core.types import Floats, Label, Numbers
from fmeasure.inference.recipe import Recipe
from fmeasure.measures.binding import BoundMeasure
from fmeasure.measures.costs import measures_against_deferring
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import Block, figure
from fmeasure.results.base_report import BaseReport
from fmeasure.results.class_plots import class_plots
from fmeasure.results.confusion import Confusion, costliest, error_kinds
from fmeasure.results.estimates import Estimates, json_estimates
from fmeasure.results.notes import data_notes, notes, shared_and_own, withheld
from fmeasure.results.provenance import Provenance
from fmeasure.results.report_layout import group_columns, report_blocks
from fmeasure.results.result import PlotKind
from fmeasure.results.sameness import same_outputs
from fmeasure.results.saved import REPORT_FORMAT, SavedReport
from fmeasure.results.schema import GroupJson, Heading, ReportJson, json_group, json_threshold

if TYPE_CHECKING:
    from fmeasure.measures.curves import PrCurve, RocCurve
    from fmeasure.measures.reliability import Reliability
    from fmeasure.render.interactive import PageExtras
    from fmeasure.results.mistakes import Relisting

MOST_STRAYS = 20


class Report(Estimates, BaseReport):
    """Every measure of one model, each with its interval, worked out as it is asked for.

    `report["macro_f1"]` is an `Estimate`. An unknown measure or class is an `InputError`.

    >>> from fmeasure import evaluate
    >>> report = evaluate([1, 1, 0, 0], [1, 0, 0, 0], by=["a", "b", "a", "b"])
    >>> report["recall"].value, report.groups["a"]["recall"].value
    (0.5, 1.0)
    """

    relist: "Relisting | None" = None
    """Lists the mistakes for the page, if the rows can be read again."""

    @property
    def heading(self) -> Heading:
        return self.provenance.heading(self.evidence)

    @property
    def threshold(self) -> PlainRule | None:
        """The threshold that turned scores into predictions, or None."""
        return self.shared.settings.plain_threshold

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.of(self.evidence)

    @cached_property
    def notes(self) -> list[str]:
        """What to know before trusting the figures. A healthy model on clean data has none."""
        return notes(self)

    @property
    def input_notes(self) -> list[str]:
        """The notes on what happened to the input on its way to the counts."""
        return data_notes(self)

    @property
    def has_class_table(self) -> bool:
        return self.grouped.classified

    @cached_property
    def _supported(self) -> Collection[Label]:
        if not self.has_class_table:
            return self.classes
        counts, group = self.shared.counts, self.group_index
        return list(compress(self.classes, counts.tp[group] + counts.fn[group] > 0))

    @property
    def limits_on_deferring(self) -> Collection[str]:
        return measures_against_deferring(self.evidence)

    @property
    def defer_rate(self) -> float:
        return self["defer_rate"].value if isinstance(self.shared.tally, DeferringTally) else 0.0

    def holds(self, measure: str) -> bool:
        return True

    @cached_property
    def signature(self) -> str:
        """All that must be the same for two reports to be comparable, in one line."""
        return self.provenance.signature(self.shared, self.headline, self[self.headline].method)

    def rows_needed(self, requirement: str, *, assume: float | None = None, power: float = 0.8) -> int:
        """How many rows in all, drawn as these were, a bound needs to meet a requirement.

        For other tasks it is sentences, documents or queries. If no number would do, this is an `InputError`.

        Args:
            requirement: A floor on a lower bound or a cap on an upper one, such as "recall.low >= 0.9".
            assume: The measure's true value. By default, that of this report.
            power: The probability with which the requirement is then to be met.
        """
        from fmeasure.results.rows_needed import for_requirement

        return for_requirement(requirement, assume, power, self.evidence)

    def thresholds(self, measures: Iterable[str] | None = None, label: Label = None) -> dict[str, Numbers]:
        """Count measures at every distinct score, from the highest, as columns beside `threshold`."""
        from fmeasure.measures.curves import threshold_table

        return threshold_table(self.evidence, self._curve_class(label), measures)

    def pr_curve(self, label: Label = None) -> "PrCurve":
        """The precision-recall curve of the positive class, of all scored items, or of one class."""
        from fmeasure.measures.curves import pr_curve

        return pr_curve(self.evidence, self._curve_class(label))

    def roc_curve(self, label: Label = None) -> "RocCurve":
        """The ROC curve of the positive class, or of one class against the rest."""
        from fmeasure.measures.curves import roc_curve

        return roc_curve(self.evidence, self._curve_class(label))

    def reliability(self, label: Label = None, bins: int = 10) -> "Reliability":
        """The data of a reliability diagram. Without a label or a positive class, of each row's top class."""
        from fmeasure.measures.curves import require_scored_rows
        from fmeasure.measures.reliability import reliability

        require_scored_rows(self.evidence, "A reliability diagram")
        return reliability(self.evidence, self.calibrated_class(label), bins)

    def _curve_class(self, label: Label) -> int | None:
        """The class that a curve is about. Where no class can be positive, None stands for all of them."""
        return None if label is None and not self.evidence.traits.negatives else self.scored_class(label)

    def eleven_point_curve(self) -> tuple[Floats, Floats]:
        """For retrieval: the recall levels 0, 0.1, ..., 1 and the mean interpolated precision at each."""
        from fmeasure.measures.ranking import eleven_point_curve

        return eleven_point_curve(self.evidence)

    def plots(self) -> dict[str, PlotKind]:
        from fmeasure.results.score_plots import score_plots

        return score_plots(self) | class_plots(self)

    def page_extras(self, show: Sequence[str]) -> "PageExtras":
        from fmeasure.render.interactive import PageExtras
        from fmeasure.results.everyday import prices_in_words, report_lead
        from fmeasure.results.explorer import explorer_of
        from fmeasure.results.mistakes import report_listing

        lead = report_lead(self._json({}))
        lead += prices_in_words(self.evidence) if lead else []
        return PageExtras(lead, explorer_of(self), report_listing(self.relist, self.grouped, show))

    def blocks(self) -> list[Block]:
        # The table of groups shows a few measures, of the thousands that each group may have.
        names = group_columns(self.headline, self.shared.traits, self.asked)
        return report_blocks(
            self._json({name: self.shown[name] for name in (*names, self.headline) if name in self.shown})
        )

    def to_dict(self) -> ReportJson:
        return self._json(self.shown)

    def _json(self, of_groups: Mapping[str, BoundMeasure]) -> ReportJson:
        evidence = self.evidence
        classes, classified = evidence.classes, evidence.classified and len(evidence.runs) == 1
        paired = classified and evidence.errors_paired
        own = slice(self.group_index, self.group_index + 1)
        facts, strays = (evidence.facts, evidence.strays) if self._group is None else ({}, {})
        gaps = {name: estimate.to_dict() for name, estimate in self.gaps.items()}
        return {
            "format": REPORT_FORMAT.newest,
            "signature": self.signature,
            **self.heading,
            "classes": list(classes),
            "excluded": self.excluded,
            "unlisted": self.unlisted,
            "positive": None if evidence.positive is None else classes[evidence.positive],
            "threshold": None if self.threshold is None else json_threshold(self.threshold),
            "headline": self.headline,
            "higher_is_better": Measure.parse(self.headline).higher_is_better,
            "asked": self.asked,
            "measures": json_estimates(self.shown, self.shared, own)[0] | gaps,
            "groups": self._json_groups(of_groups),
            "confusions": costliest(evidence) if paired else [],
            "errors": error_kinds(evidence) if paired and not evidence.traits.negatives else {},
            "facts": dict(facts),
            "strays": [{"answer": a, "count": n} for a, n in islice(strays.items(), MOST_STRAYS)],
            "area_bounds": {name: list(map(defined, pair)) for name, pair in self.area_bounds.items()},
            "notes": list(self.notes),
        }

    def _json_groups(self, measures: Mapping[str, BoundMeasure]) -> list[GroupJson]:
        if not (self.has_groups and measures):
            return []
        estimates = (
            own for one in group_blocks(self.grouped) for own in json_estimates(measures, one, slice(None))
        )
        groups = zip(self.grouped.units.groups, self.grouped.rows.tolist(), estimates, strict=True)
        return [
            {"by": json_group(self.provenance.by(name)), "rows": int(rows), "measures": own}
            for name, rows, own in groups
        ]

    @staticmethod
    def load(path: str | os.PathLike[str]) -> SavedReport:
        """Open a report's JSON. It has the measures that were stored, and can work out no others."""
        return REPORT_FORMAT.open(path, SavedReport)

    def __reduce__(self) -> tuple[object, ...]:
        # A copy of the evidence leaves behind all that was cached on it.
        uncached = self.grouped.with_units(lambda units: units)
        return type(self), (self.provenance, uncached, self._asked + self._gaps, self._group)


AnyReport: TypeAlias = Report | SavedReport


class RunsReport(Report):
    """Each measure is the mean over the runs. Curves and confusions belong to the reports in `runs`."""

    @cached_property
    def runs(self) -> dict[Label, Report]:
        """The report of each run, as a fixed model."""
        recipe = self.grouped
        named = zip(recipe.names if isinstance(recipe, Recipe) else (), recipe.runs, strict=True)
        return {name: Report(self.provenance, run, self._asked, self._group) for name, run in named}

    @cached_property
    def input_notes(self) -> list[str]:
        """What happened to the input of the runs on its way to the counts."""
        found = shared_and_own({f"run {name}": run.input_notes for name, run in self.runs.items()})
        first, *others = self.grouped.runs
        if others and all(same_outputs(first, run) for run in others):
            found.append("All runs have identical outputs. If training is random, one run was given again.")
        return found

    @cached_property
    def notes(self) -> list[str]:
        headline, training = self.headline, training_of(self.grouped)
        found = [
            "Figures are what this recipe achieves on average if it is trained again. Intervals allow for "
            f"the variation of {training}."
        ]
        if len(values := [run[headline].value for run in self.runs.values()]) > 1:
            found[0] += f" The runs' {headline} goes from {figure(min(values))} to {figure(max(values))}."
        return [*found, *self.input_notes, *withheld(self)]

    def plots(self) -> dict[str, PlotKind]:
        one_run = len(self.runs) == 1
        return {
            name: kind._replace(suits=kind.suits and (one_run or name in ("classes", "groups")))
            for name, kind in super().plots().items()
        }


def report_of(provenance: Provenance, evidence: Evidence, measures: str | Iterable[str]) -> Report:
    """The report of a recipe, or of a fixed model."""
    return (RunsReport if isinstance(evidence, Recipe) else Report)(provenance, evidence, measures)


def training_of(*models: Evidence) -> str:
    """How often some recipes were trained, as in "3 to 5 runs of 10 folds". Fixed models give no text."""
    recipes = [model for model in models if isinstance(model, Recipe)]
    if not recipes:
        return ""
    sizes = sorted({len(recipe.runs) for recipe in recipes})
    runs = " to ".join(map(str, dict.fromkeys((sizes[0], sizes[-1]))))
    folds = recipes[0].folds()
    return " of ".join([f"{runs} runs"] * (sizes[-1] > 1) + [f"{folds} folds"] * (folds > 0))
