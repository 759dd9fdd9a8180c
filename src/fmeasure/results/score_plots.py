"""The plots of a report's scores: curves over all thresholds, and calibration."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Label
from fmeasure.measures.binding import require_scores
from fmeasure.measures.curves import pr_curve, roc_curve, thinned
from fmeasure.measures.folds import can_rank_every_fold, share_thresholds
from fmeasure.measures.ranking import eleven_point_curve
from fmeasure.measures.reliability import reliability
from fmeasure.measures.views import has_scores
from fmeasure.render.blocks import figure
from fmeasure.render.plots import (
    Band,
    Bubbles,
    CurvePlot,
    Follows,
    Guide,
    Layer,
    Line,
    Point,
    Vertical,
    shortened,
)
from fmeasure.results.estimates import Estimates
from fmeasure.results.result import PlotKind
from fmeasure.results.threshold_stops import Stops, has_one_threshold, stops

_MOST_CURVES = 6
_DIAGONAL = Guide(np.array([0, 1]), np.array([0, 1]))


def score_plots(report: Estimates) -> dict[str, PlotKind]:
    evidence = report.evidence
    if not evidence.traits.has_truth:
        return {}
    scored, ranked = evidence.scored is not None, evidence.rankings is not None
    one_threshold = share_thresholds(evidence) and has_one_threshold(evidence)
    curves = ranked or ((scored or evidence.items is not None) and can_rank_every_fold(evidence))
    return {
        "pr": PlotKind(partial(_ranked_precision if ranked else _precision_recall, report), curves),
        "roc": PlotKind(partial(_roc, report), scored and curves),
        "thresholds": PlotKind(partial(_thresholds, report), one_threshold),
        "cost": PlotKind(
            partial(_cost, report), one_threshold and scored and evidence.settings.prices is not None
        ),
        "reliability": PlotKind(
            partial(_reliability, report), evidence.traits.exclusive and evidence.has_probabilities
        ),
    }


def _precision_recall(report: Estimates, label: Label = None) -> CurvePlot:
    layers: list[Layer] = []
    for series, curve in enumerate(_class_curves(report, label, "average_precision")):
        recall, precision = _pr_points(report.evidence, report.scored_class(curve.label))
        # Each precision holds back to the recall before it, as in average precision.
        recall, precision = np.append(recall, 0), np.append(precision, precision[-1] if len(precision) else 0)
        name = f"AP {figure(curve.area)}: {shortened(curve.label)}"
        layers.append(Line(recall, precision, name, series, steps="post"))
        layers += _operating_point(report, curve.label, "recall", "precision", series)
    title = _title(report, label, "Precision and recall")
    return CurvePlot(title, "recall", "precision", [*layers, *_lines_of_equal_f1()])


def _pr_points(evidence: Evidence, index: int) -> tuple[Floats, Floats]:
    """Recall and precision at some points of the curve, by falling recall."""
    if evidence.units.fold is not None:
        _, precision, recall = pr_curve(evidence, index)
        kept = thinned(recall, precision)[::-1]
        return recall[kept], precision[kept]
    at = stops(evidence, index, raw=True)
    flagged = at.values("alerts") > 0
    return at.values("recall")[flagged], at.values("precision")[flagged]


def _roc_points(evidence: Evidence, index: int) -> tuple[Floats, Floats]:
    """The false positive rate and recall at some points of the curve."""
    if evidence.units.fold is not None:
        _, fpr, recall = roc_curve(evidence, index)
        kept = thinned(fpr, recall)
        return fpr[kept], recall[kept]
    at = stops(evidence, index, raw=True)
    return np.append(at.values("fpr"), 0), np.append(at.values("recall"), 0)


def _ranked_precision(report: Estimates, label: Label = None) -> CurvePlot:
    layers: list[Layer] = [Line(*eleven_point_curve(report.evidence), dotted=True), *_lines_of_equal_f1()]
    return CurvePlot("Interpolated precision, mean over queries", "recall", "precision", layers)


def _lines_of_equal_f1() -> Iterator[Guide]:
    """F1 = 2PR / (P + R) gives P = F1 R / (2R - F1), which is 1 at R = F1 / (2 - F1)."""
    for f1 in (0.2, 0.4, 0.6, 0.8):
        recall = np.linspace(f1 / (2 - f1), 1, 60)
        yield Guide(recall, f1 * recall / (2 * recall - f1), f"F1 {f1}")


def _roc(report: Estimates, label: Label = None) -> CurvePlot:
    layers: list[Layer] = []
    for series, curve in enumerate(_class_curves(report, label, "roc_auc")):
        fpr, recall = _roc_points(report.evidence, report.scored_class(curve.label))
        layers.append(Line(fpr, recall, f"AUC {figure(curve.area)}: {shortened(curve.label)}", series))
        layers += _operating_point(report, curve.label, "fpr", "recall", series)
    title = _title(report, label, "ROC")
    return CurvePlot(title, "false positive rate", "recall", [*layers, _DIAGONAL], legend="lower right")


def _thresholds(report: Estimates, label: Label = None) -> CurvePlot:
    at = _stops_of(report, label)
    precision = np.where(at.values("alerts") > 0, at.values("precision"), np.nan)
    curves = {"F1": at.values("f"), "precision": precision, "recall": at.values("recall")}
    layers: list[Layer] = []
    for series, (name, values) in enumerate(curves.items()):
        line = Line(at.thresholds, values, name, series, "pre", "strong" if name == "F1" else "weak")
        layers.append(replace(line, follows=Follows("threshold", name.lower())))
    positive = report.evidence.positive
    # The threshold in use is on the positive class's scores, and means nothing on those of the other.
    if label is None or positive in (None, report.scored_class(label)):
        layers += _threshold_line(report.evidence, at)
    pooled = label is None and positive is None
    title = f"{'Micro averages' if pooled else 'Measures'} at each threshold"
    return CurvePlot(title, "threshold", "", layers, x_range="data", legend="lower center")


def _cost(report: Estimates) -> CurvePlot:
    at = _stops_of(report, None)
    if at.cost is None:
        raise InputError(f"There is no cost to plot: pass {option('cost')}.")
    return cost_plot(at.thresholds, at.cost, *_threshold_line(report.evidence, at))


def cost_plot(thresholds: Floats, cost: Floats, *in_use: Vertical) -> CurvePlot:
    line = Line(thresholds, cost, "cost", steps="pre", follows=Follows("threshold", "cost"))
    layers: list[Layer] = [line, *in_use]
    return CurvePlot(
        "Cost at each threshold",
        "threshold",
        "total cost",
        layers,
        "data",
        "from zero",
        legend="upper center",
    )


def _reliability(report: Estimates, label: Label = None, bins: int = 10) -> CurvePlot:
    diagram = reliability(report.evidence, index := report.calibrated_class(label), bins)
    kept, binned = thinned(diagram.predicted, diagram.observed), diagram.bins
    layers: list[Layer] = [] if diagram.band is None else [Band(*diagram.band, "by chance, if calibrated")]
    layers += [
        _DIAGONAL,
        Line(diagram.predicted[kept], diagram.observed[kept], "isotonic fit"),
        Bubbles(binned.predicted, binned.observed, binned.weight, f"{bins} bins", series=1),
    ]
    title, share = (
        ("Reliability of the top class", "accuracy")
        if index is None
        else ("Reliability", "share of positives")
    )
    return CurvePlot(title, "predicted probability", share, layers, legend="upper left")


class _ClassCurve(NamedTuple):
    label: Label
    area: float


def _class_curves(report: Estimates, label: Label, area: str) -> Iterator[_ClassCurve]:
    """The curve of one class; or of each, keeping those with the least area where there are many."""
    areas = {name: report[f"{area}[{name}]"].value for name in _curve_classes(report, label)}
    for name in sorted(areas, key=lambda name: np.nan_to_num(areas[name], nan=np.inf))[:_MOST_CURVES]:
        yield _ClassCurve(name, areas[name])


def _curve_classes(report: Estimates, label: Label) -> list[Label]:
    """The named class, or else the positive one, or else all that have scores and are not excluded."""
    evidence = report.evidence
    require_scores(evidence, "A curve")
    if label is not None:
        return [label]
    if evidence.positive is not None:
        return [report.classes[evidence.positive]]
    return [name for i, name in enumerate(report.classes) if has_scores(evidence, i) and evidence.included[i]]


def _title(report: Estimates, label: Label, title: str) -> str:
    if (classes := len(_curve_classes(report, label))) > _MOST_CURVES:
        title += f": the {_MOST_CURVES} weakest of {classes:,}"
    if report.evidence.units.fold is not None:
        title += ", mean of the folds"
    return title if report.evidence.tally is None else f"{title}; dot: as predicted"


def _operating_point(report: Estimates, label: Label, x: str, y: str, series: int) -> list[Point]:
    if report.evidence.tally is None:
        return []
    at = report[f"{x}[{label}]"].value, report[f"{y}[{label}]"].value
    return [Point(*at, series, Follows(x, y, str(label)))]


def _stops_of(report: Estimates, label: Label) -> Stops:
    evidence = report.evidence
    if label is None and not has_one_threshold(evidence):
        raise InputError(
            f"This plot needs {option('y_score')} and a positive class, or a class named by label=."
        )
    return stops(evidence, evidence.positive if label is None else report.scored_class(label))


def _threshold_line(evidence: Evidence, at: Stops) -> list[Vertical]:
    """The line at the threshold in use, if that is one number on the plot's scale."""
    threshold = evidence.settings.plain_threshold
    if isinstance(threshold, float) and threshold in at.thresholds and np.isfinite(threshold):
        return [Vertical(threshold, f"threshold {threshold}")]
    return []
