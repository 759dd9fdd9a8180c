"""Curves over all thresholds."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from fmeasure.core.errors import InputError, option
from fmeasure.core.types import Label
from fmeasure.measures.binding import require_scores
from fmeasure.measures.curves import thinned
from fmeasure.measures.views import has_scores
from fmeasure.render.blocks import figure
from fmeasure.render.plots.style import ACCENT, COLOURS, GUIDE, MAIN, finish, legend, short, unit_square
from fmeasure.results.report import Report
from fmeasure.results.threshold_stops import Stops, has_one_threshold, stops

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES = 6


def precision_recall(report: Report, ax: "Axes", label: Label = None) -> None:
    if report.evidence.rankings is not None:
        ax.plot(*report.eleven_point_curve(), "o-", color=MAIN)
        title = "Interpolated precision, mean over queries"
    else:
        for colour, name, found, area in _curves(report, label, "average_precision"):
            flagged = found.values("alerts") > 0
            recall, precision = (found.values(measure)[flagged] for measure in ("recall", "precision"))
            # Each precision holds back to the recall before it, as in average precision.
            ax.step(
                np.append(recall, 0),
                np.append(precision, precision[-1:] if len(precision) else 0),
                where="post",
                color=colour,
                label=f"AP {area}: {short(name)}",
            )
            _mark(report, ax, name, "recall", "precision", colour)
        legend(ax, "best")
        title = _title(report, label, "Precision and recall")
    for f1 in (0.2, 0.4, 0.6, 0.8):
        recall = np.linspace(f1 / (2 - f1), 1, 60)
        precision = f1 * recall / (2 * recall - f1)
        ax.plot(recall, precision, color="#d0d0d0", linewidth=0.8, zorder=0)
        ax.text(1, precision[-1] - 0.012, f"F1 {f1}", color=GUIDE, fontsize="x-small", ha="right", va="top")
    unit_square(ax)
    finish(ax, title, "recall", "precision")


def roc(report: Report, ax: "Axes", label: Label = None) -> None:
    for colour, name, found, area in _curves(report, label, "roc_auc"):
        ax.plot(
            *(np.append(found.values(rate), 0) for rate in ("fpr", "recall")),
            color=colour,
            label=f"AUC {area}: {short(name)}",
        )
        _mark(report, ax, name, "fpr", "recall", colour)
    ax.plot([0, 1], [0, 1], color=GUIDE, linestyle=":", linewidth=1)
    legend(ax, "lower right")
    unit_square(ax)
    finish(ax, _title(report, label, "ROC"), "false positive rate", "recall")


def thresholds(report: Report, ax: "Axes", label: Label = None) -> None:
    found, pooled = _stops(report, label), label is None and report.evidence.positive is None
    for colour, (name, formula) in zip(
        COLOURS, {"F1": "f", "precision": "precision", "recall": "recall"}.items(), strict=False
    ):
        values = np.where((found.values("alerts") > 0) | (name != "precision"), found.values(formula), np.nan)
        ax.step(
            found.thresholds,
            values,
            where="pre",
            color=colour,
            label=name,
            linewidth=2 if name == "F1" else 1.2,
        )
    _mark_threshold(report, ax, found)
    legend(ax, "lower center")
    ax.set_ylim(-0.02, 1.02)
    finish(ax, ("Micro averages" if pooled else "Measures") + " at each threshold", "threshold")


def cost(report: Report, ax: "Axes") -> None:
    found = _stops(report, None)
    if found.cost is None:
        raise InputError(f"There is no cost to plot: pass {option('cost')}.")
    ax.step(found.thresholds, found.cost, where="pre", color=MAIN, label="cost")
    _mark_threshold(report, ax, found)
    legend(ax, "upper center")
    ax.set_ylim(bottom=0)
    finish(ax, "Cost at each threshold", "threshold", "total cost")


def reliability(report: Report, ax: "Axes", label: Label = None, bins: int = 10) -> None:
    found = report.reliability(label, bins)
    if found.band is not None:
        ax.fill_between(*found.band, color="#e3e3e3", linewidth=0, label="by chance, if calibrated")
    ax.plot([0, 1], [0, 1], color=GUIDE, linestyle=":", linewidth=1)
    kept = thinned(found.predicted, found.observed)
    ax.plot(found.predicted[kept], found.observed[kept], color=MAIN, label="isotonic fit")
    sizes = 10 + 90 * found.bins.weight / found.bins.weight.max()
    ax.scatter(found.bins.predicted, found.bins.observed, sizes, color=ACCENT, zorder=3, label=f"{bins} bins")
    legend(ax, "upper left")
    unit_square(ax)
    finish(ax, "Reliability", "predicted probability", "share of positives")


def _stops(report: Report, label: Label) -> Stops:
    evidence = report.evidence
    if label is None and not has_one_threshold(evidence):
        raise InputError(
            f"This plot needs {option('y_score')} and a positive class, or a class named by label=."
        )
    return stops(evidence, evidence.positive if label is None else report.scored_class(label))


def _each_class(report: Report, label: Label) -> list[Label]:
    evidence = report.evidence
    require_scores(evidence, "A curve")
    if label is not None or evidence.positive is not None:
        return [report.classes[evidence.positive or 0] if label is None else label]
    return [
        name
        for index, name in enumerate(report.classes)
        if has_scores(evidence, index) and evidence.included[index]
    ]


def _curves(report: Report, label: Label, area: str) -> Iterator[tuple[str, Label, Stops, str]]:
    """The curve of one class; or of each, keeping those with the least area where there are many."""
    areas = {name: report[f"{area}[{name}]"].value for name in _each_class(report, label)}
    weakest = sorted(areas, key=lambda name: np.nan_to_num(areas[name], nan=2))[:_MOST_CURVES]
    for colour, name in zip(COLOURS, weakest, strict=False):
        yield colour, name, stops(report.evidence, report.scored_class(name), raw=True), figure(areas[name])


def _title(report: Report, label: Label, title: str) -> str:
    number = len(_each_class(report, label))
    title += f": the {_MOST_CURVES} weakest of {number:,}" * (number > _MOST_CURVES)
    return title + "; dot: as predicted" * (report.evidence.tally is not None)


def _mark(report: Report, ax: "Axes", label: Label, x: str, y: str, colour: str) -> None:
    if report.evidence.tally is not None:
        point = (report[f"{measure}[{label}]"].value for measure in (x, y))
        ax.plot(*point, "o", color=colour, markeredgecolor="white", markersize=8, zorder=4)


def _mark_threshold(report: Report, ax: "Axes", found: Stops) -> None:
    threshold = report.threshold
    if isinstance(threshold, float) and threshold in found.thresholds and np.isfinite(threshold):
        ax.axvline(threshold, color=GUIDE, linestyle="--", linewidth=1, label=f"threshold {threshold:.4g}")
