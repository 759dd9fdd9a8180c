"""The report of a recipe: the mean of its runs, with intervals that allow for training again."""

from collections.abc import Iterable
from functools import cached_property

from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Label
from fmeasure.inference.recipe import Recipe
from fmeasure.render.blocks import figure
from fmeasure.results.notes import data_notes, shared_and_own, withheld
from fmeasure.results.provenance import Provenance
from fmeasure.results.report import Report
from fmeasure.results.result import PlotKind
from fmeasure.results.sameness import same_decisions, same_scores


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
        found = shared_and_own({f"run {name}": data_notes(run) for name, run in self.runs.items()})
        first, *others = self.grouped.runs
        if others and all(same_scores(first, run) and same_decisions(first, run) for run in others):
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
