"""Values with their intervals, a row each: of classes, of groups, and of differences between models."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fmeasure.core.errors import InputError, option
from fmeasure.core.estimate import Estimate
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import Measure
from fmeasure.render.plots.style import ACCENT, AS_TEXT, GUIDE, MAIN, finish, short
from fmeasure.results.comparison import Comparison
from fmeasure.results.report import Report
from fmeasure.results.report_layout import group_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMED = 30
"""With more rows than this, all are drawn but only the worst few are named."""
_WORST = 8

Rows = list[tuple[str, Estimate]]


def classes(report: Report, ax: "Axes", measure: str | None = None) -> None:
    measure = measure or ("roc_auc" if report.evidence.tally is None else "f1")
    rows = [(str(label), report[f"{measure}[{label}]"]) for label in report.classes]
    _rows(ax, rows, report, f"{measure}[{report.classes[0]}]" if rows else measure)
    finish(ax, f"{measure} by class", _axis(report, measure))


def groups(report: Report, ax: "Axes", measure: str | None = None) -> None:
    measure = measure or ("mean_cost" if report.headline == "cost" else report.headline)
    _require(report.groups)
    _rows(ax, [(group_name(group.by), group[measure]) for group in report.groups.values()], report, measure)
    ax.axvline(report[measure].value, color=GUIDE, linestyle="--", linewidth=1, zorder=0)
    finish(
        ax,
        f"{measure} by {short(', '.join(report.provenance.source.by))}; dashed: all rows",
        _axis(report, measure),
    )


def model_differences(comparison: Comparison, ax: "Axes") -> None:
    rows = [(str(name), found.difference) for name, found in comparison.items()]
    _changes(ax, rows, comparison, comparison.measure, "Each model")


def class_differences(comparison: Comparison, ax: "Axes", model: object = None) -> None:
    found = comparison[next(iter(comparison)) if model is None else model]
    rows = [(str(label), change) for label, change in found.classes.items()]
    if not rows:
        raise InputError("Changes by class need predicted classes, or scores with a threshold.")
    _changes(ax, rows, comparison, f"f1[{rows[0][0]}]", f"{short(found.name)}, by class,")


def group_differences(comparison: Comparison, ax: "Axes", model: object = None) -> None:
    found, measure = comparison[next(iter(comparison)) if model is None else model], comparison.measure
    _require(found.groups)
    rows = [
        (group_name(found.report.groups[name].by), changes[measure]) for name, changes in found.groups.items()
    ]
    _changes(ax, rows, comparison, measure, f"{short(found.name)}, by group,")


def _require(groups: Mapping[object, object]) -> None:
    if not groups:
        raise InputError(f"There are no groups to plot: pass {option('by')}.")


def _axis(report: Report, measure: str) -> str:
    return f"{measure}, with {report.evidence.settings.level * 100:.10g}% interval"


def _changes(ax: "Axes", rows: Rows, comparison: Comparison, measure: str, subject: str) -> None:
    baseline = comparison.reports[comparison.baseline]
    _rows(ax, rows, baseline, measure)
    ax.axvline(0, color=GUIDE, linewidth=1, zorder=0)
    name = measure if measure == comparison.measure else "f1"
    finish(ax, f"{subject} against {short(comparison.baseline)}", f"change in {_axis(baseline, name)}")


def _rows(ax: "Axes", rows: Rows, report: Report, measure: str) -> None:
    """The worst at the top, and the undefined at the bottom."""
    sign = 1 if bind(Measure.parse(measure), report.evidence).statistic.higher_is_better else -1
    value, low, high = np.array([(found.value, found.low, found.high) for _, found in rows]).reshape(-1, 3).T
    order = np.argsort(sign * value, kind="stable")
    value, low, high, place = value[order], low[order], high[order], np.arange(len(rows))
    many = len(rows) > _NAMED
    heavy = len(rows) > 1000  # As vectors, these would swell a page.
    ax.hlines(place, low, high, color=MAIN, linewidth=0.8 if many else 2, alpha=0.45, rasterized=heavy)
    ax.plot(value, place, "o", color=MAIN, markersize=2 if many else 5, rasterized=heavy)
    ax.set_ylim(max(len(rows), 1) - 0.4 + 0.02 * len(rows) * many, -0.6 - 0.02 * len(rows) * many)
    ax.grid(axis="x", color="#e6e6e6")
    ax.set_axisbelow(True)
    if not many:
        names = [
            short(rows[row][0]) + " (undefined)" * bool(np.isnan(v))
            for row, v in zip(order, value, strict=True)
        ]
        ax.set_yticks(place, names, fontsize="small" if len(rows) <= 16 else "x-small", **AS_TEXT)
        return
    ax.set_yticks([0, len(rows) - 1], ["worst", f"{len(rows):,}"])
    ax.plot(value[:_WORST], place[:_WORST], "o", color=ACCENT, markersize=3)
    worst = "\n".join(
        f"{short(rows[row][0], 20)}  {v:.3g}" for row, v in zip(order[:_WORST], value, strict=False)
    )
    corner: dict[str, Any] = {"x": 0.02, "ha": "left"} if sign > 0 else {"x": 0.98, "ha": "right"}
    box = {"facecolor": "white", "alpha": 0.85, "edgecolor": "none"}
    ax.text(
        **corner,
        y=0.03,
        s=f"The worst:\n{worst}",
        color=ACCENT,
        fontsize="x-small",
        transform=ax.transAxes,
        bbox=box,
        **AS_TEXT,
    )
