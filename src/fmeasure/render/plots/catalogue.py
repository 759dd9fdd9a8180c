"""Which plots a result has, by name."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fmeasure.core.errors import InputError, import_extra
from fmeasure.core.settings import require_choice
from fmeasure.render.plots import curves, intervals, matrix
from fmeasure.results.check import Check
from fmeasure.results.comparison import Comparison
from fmeasure.results.operating_point import OperatingPoint
from fmeasure.results.report import Report
from fmeasure.results.result import Result
from fmeasure.results.threshold_stops import has_one_threshold

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURE: dict[str, Any] = {"figsize": (5.4, 4.2), "layout": "constrained"}

_OF_REPORTS: dict[str, Callable[..., None]] = {
    "pr": curves.precision_recall,
    "roc": curves.roc,
    "thresholds": curves.thresholds,
    "cost": curves.cost,
    "reliability": curves.reliability,
    "classes": intervals.classes,
    "groups": intervals.groups,
    "confusion": matrix.confusion,
}
_OF_COMPARISONS: dict[str, Callable[..., None]] = {
    "differences": intervals.model_differences,
    "classes": intervals.class_differences,
    "groups": intervals.group_differences,
}


def subject(result: Result) -> Report | Comparison | None:
    """What a result's plots are drawn from. One that was opened from a file has no rows to draw."""
    if isinstance(result, OperatingPoint | Check):
        result = result.tuned if isinstance(result, OperatingPoint) else result.result
    return result if isinstance(result, Report | Comparison) else None


def kinds(result: Result) -> list[str]:
    """The plots that suit a result, the most telling first."""
    found = subject(result)
    if found is None:
        return []
    if isinstance(found, Comparison):
        first = next(iter(found.values()))
        return ["differences", *["classes"] * bool(first.classes), *["groups"] * bool(first.groups)]
    evidence = found.evidence
    scored, ranked, swept = evidence.scored, evidence.rankings is not None, has_one_threshold(evidence)
    classified = evidence.classified and bool(evidence.classes)
    suits = {
        "pr": scored is not None or ranked,
        "roc": scored is not None,
        "thresholds": swept,
        "cost": swept and evidence.settings.prices is not None,
        "reliability": evidence.positive is not None and evidence.has_probabilities,
        "classes": classified and evidence.positive is None,
        "groups": bool(found.groups),
        "confusion": classified and (evidence.traits.exclusive or not evidence.traits.negatives),
    }
    leading = ("cost", "thresholds") if isinstance(result, OperatingPoint) else ()
    return [kind for kind in dict.fromkeys([*leading, *suits]) if suits[kind]]


def plot(result: Result, kind: str | None, ax: "Axes | None", settings: dict[str, Any]) -> "Axes":
    found = subject(result)
    if found is None or not (kind or kinds(result)):
        raise InputError("There is nothing to plot: this result holds no rows to draw.")
    plots = _OF_COMPARISONS if isinstance(found, Comparison) else _OF_REPORTS
    kind = kind or kinds(result)[0]
    require_choice("kind", kind, tuple(plots))
    axes: Axes = ax or import_extra("matplotlib.pyplot", "plot").subplots(**FIGURE)[1]
    plots[kind](found, axes, **settings)
    return axes
