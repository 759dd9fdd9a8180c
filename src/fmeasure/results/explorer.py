"""What the page needs to try other thresholds and prices: exact counts at as many thresholds as fit."""

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.rankings import top_k
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.scored import are_probabilities
from fmeasure.core.types import Floats
from fmeasure.measures.costs import cost, fixed_prices
from fmeasure.measures.unit_values import unanswered
from fmeasure.measures.views import View, class_view, has_scores, pooled_view
from fmeasure.render.interactive import Decided, Explorer
from fmeasure.results.estimates import Estimates
from fmeasure.results.report_layout import MOST_ROWS, group_name
from fmeasure.results.score_plots import cost_plot
from fmeasure.results.threshold_stops import (
    as_typed,
    counts_at,
    has_one_threshold,
    row_costs_at,
    row_prices,
    stops,
)

_MOST_LABELS = 100
_MOST_CELLS = 30_000
"""Labels times groups times thresholds. Each cell takes up to four numbers on the page."""

_FEWEST_THRESHOLDS = 100
"""Groups are left out if they would leave room for fewer."""


def explorer_of(report: Estimates) -> Explorer | None:
    """The counts of the positive class or of each label, in each group; or None if no threshold decides."""
    whole = report.evidence
    if not _follows_from_counts(whole) or _lost_a_class(report.grouped):
        return None
    classes = np.flatnonzero(whole.included).tolist() if whole.positive is None else [whole.positive]
    if not (classes and all(has_scores(whole, index) for index in classes)):
        return None
    logits, pooled = whole.settings.logits, len(classes) > _MOST_LABELS
    views = [class_view(index, calibrated=logits) for index in classes]
    views = [pooled_view(whole, calibrated=logits)] if pooled else views
    fits = 0 < len(report.groups) <= min(MOST_ROWS, _MOST_CELLS // (_FEWEST_THRESHOLDS * len(views)))
    evidence, groups = (report.grouped, list(report.groups.values())) if fits else (whole, [])
    in_use = [_threshold_in_use(whole, view) for view in views]
    room = _MOST_CELLS // (len(views) * max(len(groups), 1))
    thresholds = _thresholds(whole, in_use, room, rounded=bool(report.provenance.source.rounded))
    if not len(thresholds):
        return None

    swept = np.array([[counts_at(tally, thresholds) for tally in view.tallies(evidence)] for view in views])
    tp, fp, fn, tn = np.moveaxis(swept, 2, 0)
    units, fixed = evidence.scored_units, fixed_prices(whole)
    row_cost = [row_costs_at(evidence, view.classes, thresholds) for view in views if units.prices]
    priced = whole.scored is not None and whole.settings.prices is not None
    return Explorer(
        thresholds=thresholds,
        labels=[""] if pooled else [str(whole.classes[index]) for index in classes],
        in_use=in_use,
        groups=[group_name(group.by) for group in groups],
        weight=units.per_group(units.weight),
        negatives=(fp + tn)[0, :, 0] if whole.traits.negatives and not pooled else None,
        swept=Decided(tp, fp, fn, np.array(row_cost) if row_cost else None),
        reported=None if evidence.tally is None else _reported(evidence, views),
        prices={
            name: None if name in units.prices else fixed.get(name, 0.0)
            for name in ("miss", "false_alarm", "alert")
        },
        positive=whole.positive if whole.traits.exclusive else None,
        by=", ".join(report.provenance.source.by),
        plots=[] if priced else [cost_plot(thresholds[:0], thresholds[:0])],
    )


def _follows_from_counts(evidence: Evidence) -> bool:
    """Whether the page's few formulas give the library's figures at any threshold.

    They do not where the library does more than count: for rows without an answer, several runs, a cut by
    rank, or a partly labelled table, whose weights depend on the threshold.
    """
    return (
        has_one_threshold(evidence)
        and len(evidence.runs) == 1
        and evidence.settings.missing != "estimate"
        and top_k(evidence.settings.threshold) is None
        and not (evidence.traits.exclusive and len(evidence.classes) > 2)
        and not (evidence.items is not None and evidence.units.prices)
        and not (evidence.tally is not None and unanswered(evidence).any())
    )


def _lost_a_class(evidence: Evidence) -> bool:
    """Whether dropping rows may have left a class without any, which then still counts in averages."""
    if not evidence.emptied or evidence.tally is None:
        return bool(evidence.emptied)
    return bool((evidence.present & (evidence.counts.tp + evidence.counts.fn == 0)).any())


def _threshold_in_use(evidence: Evidence, view: View) -> float | None:
    if evidence.settings.threshold is None:
        return None
    columns = evidence.classes if evidence.scored is None else evidence.scored.columns or ()
    each = dict(
        zip(columns, np.broadcast_to(evidence.settings.rule.boundaries(columns), len(columns)), strict=True)
    )
    own = {float(each[evidence.classes[index]]) for index in view.classes}
    return own.pop() if len(own) == 1 else None


def _thresholds(evidence: Evidence, in_use: list[float | None], room: int, *, rounded: bool) -> Floats:
    """About `room` thresholds, taken in order of need: those in use, those of the curves, round ones.

    Scores that were `rounded` down to a grid tell only what is flagged at the points of that grid.
    """
    logits, positive = evidence.settings.logits, evidence.positive
    view = (
        pooled_view(evidence, calibrated=logits)
        if positive is None
        else class_view(positive, calibrated=logits)
    )
    tally = view.tally(evidence)
    wanted = [stops(evidence, positive).thresholds, _round_budgets(tally)]
    if rounded:
        wanted = [own[np.isin(own.astype(tally.scores.dtype), tally.scores)] for own in wanted]
    elif are_probabilities(wanted[0]):
        wanted = [np.arange(101) / 100, *wanted, np.arange(1001) / 1000]
    found = np.array([own for own in in_use if own is not None])
    for more in wanted:
        more = np.setdiff1d(more, found)
        size = min(len(more), max(room - len(found), 0))
        found = np.union1d(found, more[np.linspace(0, len(more) - 1, size).astype(int)])
    # With logits, a threshold outside 0 to 1 is no probability, and so is on another scale.
    return found[(found > 0) & (found <= 1) if logits else np.isfinite(found)]


def _round_budgets(tally: ScoreTally) -> Floats:
    """The lowest threshold that stays within each budget of alerts that has two significant digits."""
    budgets = np.append(np.arange(1, 10), np.outer(10.0 ** np.arange(10), np.arange(10, 100)))
    steps = np.searchsorted(tally.weight.cumsum(), budgets, side="right")
    return as_typed(tally.scores[np.unique(steps[steps > 0]) - 1])


def _reported(evidence: Evidence, views: list[View]) -> Decided:
    """The result's own decisions, which may have come as predictions and not from a threshold."""
    tally, counts = evidence.outcomes, evidence.counts
    tp, fp, fn = (np.array([side[:, view.classes].sum(axis=1) for view in views]) for side in counts[:3])

    def row_cost(view: View) -> Floats:
        own: Counts = tally.unit_counts(np.isin(np.arange(len(evidence.classes)), view.classes))
        return np.asarray(tally.units.per_group(cost(own, row_prices(tally.units)) * tally.units.weight))

    by_row = np.array(list(map(row_cost, views)))[..., None] if tally.units.prices else None
    return Decided(tp[..., None], fp[..., None], fn[..., None], by_row)
