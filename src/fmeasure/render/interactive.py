"""Descriptions of what a reader can explore on a page: other thresholds, and the mistakes.

Like blocks and plots they hold only numbers and plain text. The scripts in `assets` bring them to life.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fmeasure.core.types import Floats, Numbers
from fmeasure.render.plots import Plot


class Decided(NamedTuple):
    """What some decisions come to. `row_cost` is the part of their cost that rows' own prices make."""

    tp: Numbers
    fp: Numbers
    fn: Numbers
    row_cost: Numbers | None


@dataclass(frozen=True)
class Limit:
    """A requirement. `measure` is empty if it is on a bound, which only the library can work out."""

    text: str
    measure: str
    operator: str
    number: float


@dataclass(frozen=True, eq=False)
class Explorer:
    """Exact counts at some thresholds, from which the page works out every figure that it changes.

    Attributes:
        thresholds: In ascending order.
        labels: The positive class, or each label. Too many labels are pooled into one, named "".
        in_use: The threshold of each label in the result, or None if no threshold made its decisions.
        groups: The name of each group. Without groups, or with too many, there are none.
        weight: The weight of each group's rows, or one number for all rows.
        negatives: Likewise, that of the first label's negatives, where there are true negatives.
        swept: Arrays of shape (labels, groups, thresholds). Without groups, that axis has length 1.
        reported: The result's own decisions, if it has any, with shape (labels, groups, 1).
        prices: The price of a miss, a false alarm and an alert. None stands for one that differs by row.
        positive: For two classes, the place of the positive one in the confusion matrix.
        by: What the groups are called.
        limits: The requirements to hold each threshold to.
        plots: Plots that the result lacks, and that typed prices give a meaning.
    """

    thresholds: Floats
    labels: Sequence[str]
    in_use: Sequence[float | None]
    groups: Sequence[str]
    weight: Numbers
    negatives: Numbers | None
    swept: Decided
    reported: Decided | None
    prices: Mapping[str, float | None]
    positive: int | None
    by: str = ""
    limits: Sequence[Limit] = ()
    plots: Sequence[Plot] = ()


class Marked(NamedTuple):
    """A piece of a text, and whether it lies in the true item and in the predicted one."""

    text: str
    true: bool
    pred: bool


Cell = str | float | Sequence[Marked] | None


@dataclass(frozen=True, eq=False)
class Listing:
    """Mistakes to filter, search and sort.

    Attributes:
        header: The name of each column.
        columns: For each, a cell for each mistake.
        facets: What mistakes can be filtered by, such as "class": for each mistake, the values that it has.
            A table or plot whose `leads_to` names a facet links each of its rows to those mistakes.
        statement: Tells the reader which mistakes and columns the page holds, or why it holds none.
    """

    header: Sequence[str]
    columns: Sequence[Sequence[Cell]]
    facets: Mapping[str, Sequence[Sequence[str]]]
    statement: str


@dataclass(frozen=True, eq=False)
class PageExtras:
    """What a result's page has beyond its blocks and plots.

    Attributes:
        lead: The answer in everyday words, and then any sentences that support it.
        plotted: Which rows the plots, the controls and the mistakes are of, if that needs saying.
    """

    lead: Sequence[str] = ()
    explorer: Explorer | None = None
    listing: Listing | None = None
    plotted: str = ""
