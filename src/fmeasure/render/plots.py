"""Descriptions of plots: the numbers and words to show, without any drawing.

There are three kinds of plot: `CurvePlot`, `IntervalPlot` and `MatrixPlot`. Results build them.
`drawing` draws them with Matplotlib, and `assets/plots.js` on the page.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fmeasure.core.errors import printable
from fmeasure.core.types import Floats, Numbers


@dataclass(frozen=True)
class Follows:
    """The figures that a layer shows, such as "threshold" and "cost", so that the page can move it.

    They are those of `label`, or else of whichever labels the reader has selected.
    """

    x: str
    y: str
    label: str | None = None


@dataclass(frozen=True, eq=False)
class Line:
    """A curve through points.

    Attributes:
        name: Its entry in the legend, if it has one.
        series: Lines and dots of the same series share a colour.
        steps: "post" holds each y until the next x, and "pre" since the x before. Without it, points are
            joined directly.
        emphasis: How the line stands out from the others.
        dotted: Whether each point is marked.
    """

    x: Numbers
    y: Numbers
    name: str = ""
    series: int = 0
    steps: Literal["pre", "post"] | None = None
    emphasis: Literal["weak", "normal", "strong"] = "normal"
    dotted: bool = False
    follows: Follows | None = None


@dataclass(frozen=True, eq=False)
class Guide:
    """A grey line to read the curves against, such as the diagonal. A `name` is written at its end."""

    x: Numbers
    y: Numbers
    name: str = ""


@dataclass(frozen=True)
class Point:
    """One marked point, such as the operating point on a curve."""

    x: float
    y: float
    series: int = 0
    follows: Follows | None = None


@dataclass(frozen=True, eq=False)
class Bubbles:
    """Points whose areas grow with their weights."""

    x: Numbers
    y: Numbers
    weight: Numbers
    name: str = ""
    series: int = 0


@dataclass(frozen=True, eq=False)
class Band:
    """The shaded area between two curves."""

    x: Numbers
    low: Numbers
    high: Numbers
    name: str = ""


@dataclass(frozen=True)
class Vertical:
    """A line across the plot at the threshold in use. On the page it moves with the threshold."""

    x: float
    name: str = ""


Layer = Line | Guide | Point | Bubbles | Band | Vertical

Range = Literal["unit", "from zero", "data"]
"""What an axis spans: 0 to 1, zero to the largest value, or just the values."""


@dataclass(frozen=True, eq=False)
class CurvePlot:
    """Layers on a pair of axes, in the order of drawing. `legend` is a place that they leave free.

    With `x_names`, the x values 0, 1, 2... stand for those names.
    """

    title: str
    x_label: str
    y_label: str
    layers: Sequence[Layer]
    x_range: Range = "unit"
    y_range: Range = "unit"
    legend: Literal["best", "upper left", "upper center", "lower center", "lower right"] = "best"
    x_names: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class IntervalPlot:
    """Named values with their intervals, a row for each, from the top down.

    `reference` is a value to hold them against: that of all rows, or zero for differences.
    `leads_to` is as in a `Table`. With it, `measure` names the values, so that the page can move them.
    """

    title: str
    x_label: str
    names: Sequence[str]
    value: Floats
    low: Floats
    high: Floats
    higher_is_better: bool
    reference: float | None = None
    leads_to: str = ""
    measure: str = ""


@dataclass(frozen=True, eq=False)
class MatrixPlot:
    """A square table of counts. `names` labels both its rows and its columns; `shade` runs from 0 to 1."""

    title: str
    x_label: str
    y_label: str
    names: Sequence[str]
    counts: Numbers
    shade: Floats


Plot = CurvePlot | IntervalPlot | MatrixPlot


def shortened(label: object, most: int = 28) -> str:
    """A user's label, cut in the middle to fit a title, a legend or an axis.

    >>> shortened("payment_failed_twice", 10)
    'payme…wice'
    """
    text = printable(str(label))
    return text if len(text) <= most else text[: most // 2] + "…" + text[1 - most // 2 :]
