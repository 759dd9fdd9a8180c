"""The answer of `slices`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from fmeasure.core.errors import counted, listed, plural
from fmeasure.core.estimate import defined
from fmeasure.render.blocks import Block, Paragraph, Table, figure, span
from fmeasure.render.flat_metrics import Metric
from fmeasure.render.interactive import Listing, PageExtras
from fmeasure.render.plots import IntervalPlot
from fmeasure.results.report_layout import title
from fmeasure.results.result import PlotKind, Result
from fmeasure.results.schema import Heading
from fmeasure.slicing.confirmation import Finding

FORMAT = 1
_SKIPPED = {"id": "ids", "output": "the truth or a model's output"}


class Slice(TypedDict):
    """One slice. Its figures are those of the held-out rows, and None where they are undefined.

    Attributes:
        rule: Its conditions in words, which `errors` takes as `where`.
        rows: Its size in the whole table.
        held_out: How many of those rows were held out.
        rest: The measure on the rows outside it.
        rise: By how much the measure of all rows would improve if the slice were as good as the rest.
        p_value: For a difference from the rest, with Holm's correction.
    """

    rule: str
    columns: list[str]
    rows: int
    held_out: int
    value: float | None
    low: float | None
    high: float | None
    rest: float | None
    rise: float | None
    p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Slices(Result):
    """A sequence of the slices in which a measure is worse, the surest first. Each is a `Slice`, a dict.

    Attributes:
        overall: The measure on all held-out rows.
        held_out: How many rows were held out.
        findings: Each slice, with its size in the whole table.
        features: The columns that were searched.
        skipped: The other columns, each with what it was taken for: "id" or "output".
        listing: Gives the page its mistakes, with the user's columns that are named.
    """

    heading: Heading
    measure: str
    higher_is_better: bool
    overall: float
    held_out: int
    findings: Sequence[tuple[Finding, int]]
    features: Sequence[str]
    skipped: Mapping[str, str]
    notes: list[str]
    listing: Callable[[Sequence[str]], Listing | None] | None = None

    def __len__(self) -> int:
        return len(self.findings)

    def __iter__(self) -> Iterator[Slice]:
        for found, rows in self.findings:
            yield {
                "rule": str(found.rule),
                "columns": found.rule.columns,
                "rows": rows,
                "held_out": found.rows,
                **found.estimate.to_dict(),
                "rest": defined(found.rest),
                "rise": defined((found.rest - self.overall) * (1 if self.higher_is_better else -1)),
                "p_value": found.p_value,
            }

    def __getitem__(self, place: int) -> Slice:
        return list(self)[place]

    def records(self) -> list[dict[str, object]]:
        return [dict(found) for found in self]

    def table(self) -> dict[str, list[object]]:
        records = [{**found, "columns": ", ".join(found["columns"])} for found in self]
        return {name: [record[name] for record in records] for name in Slice.__annotations__}

    def to_dict(self) -> dict[str, object]:
        return {
            "format": FORMAT,
            **self.heading,
            "measure": self.measure,
            "overall": defined(self.overall),
            "held_out": self.held_out,
            "features": list(self.features),
            "skipped": dict(self.skipped),
            "slices": self.records(),
            "notes": self.notes,
        }

    def metrics(self) -> list[Metric]:
        """Rules change from run to run, so slices are named by their rank."""
        return [Metric(("slices",), len(self))] + [
            Metric((f"slice_{rank}", name), value)
            for rank, found in enumerate(self, 1)
            for name, value in found.items()
            if isinstance(value, int | float)
        ]

    def blocks(self) -> list[Block]:
        unit, searched = self.heading["unit"], counted(len(self.features), "column")
        held_out = f"{counted(self.held_out, unit)} that the search did not see"
        if self.findings:
            answer = f"{self.measure} is worse in {counted(len(self), 'slice')}, from a search of {searched}."
            meaning = (
                f"Figures are those of the {held_out}, where {self.measure} is {figure(self.overall)}. "
                "Rise is how much that would improve if the slice were as good as the rest."
            )
        else:
            answer = f"No slice was found in which {self.measure} is worse, in a search of {searched}."
            meaning = f"A small or slight weakness can go unconfirmed on the {held_out}."
        notes = [
            f"Not searched, because they look like {words}: {listed(names)}."
            for kind, words in _SKIPPED.items()
            if (names := [name for name in self.skipped if self.skipped[name] == kind])
        ]
        return [
            title(self.heading),
            Paragraph(answer, "answer"),
            *([self._shown_table()] if self.findings else []),
            Paragraph(meaning),
            *(Paragraph(note, "note") for note in (*notes, *self.notes)),
        ]

    def _shown_table(self) -> Table:
        interval = f"{100 * self.heading['level']:g}% interval"
        rows = [
            [
                found["rule"],
                f"{found['rows']:,}",
                figure(found["value"]),
                span(found["low"], found["high"]),
                figure(found["rest"]),
                figure(found["rise"], signed=True),
                "<0.001" if found["p_value"] < 0.001 else f"{found['p_value']:.3f}",
            ]
            for found in self
        ]
        return Table(
            ["slice", plural(self.heading["unit"]), self.measure, interval, "rest", "rise", "p"],
            rows,
            leads_to="slice",
        )

    def page_extras(self, show: Sequence[str]) -> PageExtras:
        weakest = [f"The model is most surely weak where {found.rule}." for found, _ in self.findings[:1]]
        return PageExtras(weakest, listing=self.listing(show) if self.listing else None)

    def __getstate__(self) -> dict[str, object]:
        # The rows do not travel with a pickled result.
        return vars(self) | {"listing": None}

    def plots(self) -> Mapping[str, PlotKind]:
        return {"slices": PlotKind(self._plot)} if self.findings else {}

    def _plot(self) -> IntervalPlot:
        names = [str(found.rule) for found, _ in self.findings]
        figures = np.array([(f.estimate.value, f.estimate.low, f.estimate.high) for f, _ in self.findings])
        order = np.argsort(figures[:, 0] * (1 if self.higher_is_better else -1))
        value, low, high = figures[order].T
        names = [names[place] for place in order]
        return IntervalPlot(
            "Weak slices", self.measure, names, value, low, high, self.higher_is_better, self.overall, "slice"
        )
