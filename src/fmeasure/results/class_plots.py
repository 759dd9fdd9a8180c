"""The plots of a report's classes and groups: values with their intervals, and the confusion matrix."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fmeasure.core.errors import InputError, option
from fmeasure.core.estimate import EstimateJson
from fmeasure.core.types import Floats, Ints
from fmeasure.inputs.binning import are_periods
from fmeasure.kernels.grouping import add_at
from fmeasure.measures.counts import ratio
from fmeasure.measures.measure import Measure
from fmeasure.render.plots import Band, CurvePlot, IntervalPlot, Line, MatrixPlot, Point, shortened
from fmeasure.results.confusion import Confusion
from fmeasure.results.estimates import Estimates
from fmeasure.results.groups import lowest_value, period_shifts, surest_weakness
from fmeasure.results.report_layout import class_name, group_measure, group_name, interval_name
from fmeasure.results.result import PlotKind

_MOST_CLASSES = 25

Rank = Callable[[EstimateJson, bool], tuple[int, float, float]]


def class_plots(report: Estimates) -> dict[str, PlotKind]:
    evidence = report.evidence
    classified = evidence.classified and bool(evidence.classes)
    # Where a row has any number of independent labels, none is taken for another.
    confusable = evidence.errors_paired and (evidence.traits.exclusive or not evidence.traits.negatives)
    return {
        "classes": PlotKind(partial(_classes, report), classified and evidence.positive is None),
        "groups": PlotKind(partial(_groups, report), bool(report.groups)),
        "confusion": PlotKind(partial(_confusion, report), classified and confusable),
    }


def interval_plot(
    title: str,
    measure: str,
    rows: Sequence[tuple[str, EstimateJson]],
    level: float,
    rank: Rank = lowest_value,
) -> IntervalPlot:
    """Named estimates of one measure, sorted with the worst first and the undefined last."""
    higher_is_better = Measure.parse(measure).higher_is_better
    rows = sorted(rows, key=lambda row: rank(row[1], higher_is_better))
    value, low, high = _figures([estimate for _, estimate in rows])
    names, axis = [name for name, _ in rows], f"{measure}, with {interval_name(level)}"
    return IntervalPlot(title, axis, names, value, low, high, higher_is_better, measure=measure)


def _figures(estimates: Sequence[EstimateJson]) -> Floats:
    """The values, the lower bounds and the upper bounds, as three rows."""
    return (
        np.array([(one["value"], one["low"], one["high"]) for one in estimates], np.float64).reshape(-1, 3).T
    )


def require_groups(groups: Collection[object]) -> None:
    if not groups:
        raise InputError(f"There are no groups to plot: pass {option('by')}.")


def _classes(report: Estimates, measure: str | None = None) -> IntervalPlot:
    measure = measure or ("roc_auc" if report.evidence.tally is None else "f1")
    rows = [(str(label), report[f"{measure}[{label}]"].to_dict()) for label in report.classes]
    plot = interval_plot(f"{measure} by class", measure, rows, report.evidence.settings.level)
    return replace(plot, leads_to="class")


def _groups(report: Estimates, measure: str | None = None) -> IntervalPlot | CurvePlot:
    require_groups(report.groups)
    measure = measure or group_measure(report.headline)
    if are_periods(list(report.groups)):
        return _periods(report, measure)
    title = f"{measure} by {shortened(', '.join(report.provenance.source.by))}; dashed: all rows"
    rows = [(group_name(group.by), group[measure].to_dict()) for group in report.groups.values()]
    plot = interval_plot(title, measure, rows, report.evidence.settings.level, surest_weakness)
    return replace(plot, reference=report[measure].value, leads_to="group")


def _periods(report: Estimates, measure: str) -> CurvePlot:
    """A measure over time, with a point on each period that differs from the earlier ones."""
    periods = {str(name): group for name, group in report.groups.items() if name is not None}
    estimates, level = (
        [group[measure].to_dict() for group in periods.values()],
        report.evidence.settings.level,
    )
    figures = [(one, group.rows) for one, group in zip(estimates, periods.values(), strict=True)]
    shifts = period_shifts(measure, figures, level, clusters=report.evidence.units.cluster is not None)
    x, (value, low, high) = np.arange(len(periods)), _figures(estimates)
    marks = [Point(float(at), value[at], series=1) for at in np.flatnonzero(shifts)]
    return CurvePlot(
        f"{measure} over time" + ("; marked: unlike the earlier periods" if marks else ""),
        shortened(report.provenance.source.by[0]),
        measure,
        [Band(x, low, high, interval_name(level)), Line(x, value, dotted=True), *marks],
        x_range="data",
        y_range="data",
        x_names=list(periods),
    )


def _confusion(report: Estimates) -> MatrixPlot:
    """The matrix, shaded by each cell's share of its true class."""
    confusion = Confusion.of(report.evidence)
    size, shown = len(confusion.classes), _most_confused(confusion)
    position = np.full(size, -1)
    position[shown] = np.arange(len(shown))
    rows, columns = position[confusion.true], position[confusion.pred]
    inside = (rows >= 0) & (columns >= 0)
    counts = np.zeros((len(shown), len(shown)), dtype=confusion.count.dtype)
    counts[rows[inside], columns[inside]] = confusion.count[inside]
    support = add_at(confusion.true, confusion.count, size)[shown, None]
    title = "Confusions, shaded by share of the true class"
    if size > len(shown):
        title = f"Confusions: the {len(shown)} most confused of {size:,}"
    names = [class_name(confusion.classes[index]) for index in shown]
    return MatrixPlot(title, "prediction", "truth", names, counts, np.nan_to_num(ratio(counts, support)))


def _most_confused(confusion: Confusion) -> Ints:
    """The indexes of the classes to show: those in the largest confusions, and then the first others."""
    wrong = np.flatnonzero(confusion.true != confusion.pred)
    largest = wrong[np.argsort(-confusion.count[wrong], kind="stable")]
    in_pairs = np.column_stack([confusion.true[largest], confusion.pred[largest]]).ravel()
    ranked = np.concatenate([in_pairs, np.arange(len(confusion.classes))])
    first_mentions = np.sort(np.unique(ranked, return_index=True)[1])
    return np.sort(ranked[first_mentions[:_MOST_CLASSES]])
