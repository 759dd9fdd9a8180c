"""The data behind curves: one class at every threshold, all groups as one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, option, plural, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.score_tally import ScoreTally
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.measures import pooled
from fmeasure.measures.binding import bind_decisions, class_formula, require_scores
from fmeasure.measures.counts import CLASS_FORMULAS
from fmeasure.measures.folds import within_folds
from fmeasure.measures.measure import Measure
from fmeasure.measures.views import View, class_view, has_scores, pooled_view

TABLE_COLUMNS = ("precision", "recall", "f1", "tp", "fp", "fn", "tn")

_OF_BOTH_SIDES = {
    "accuracy": pooled.micro(CLASS_FORMULAS["recall"]),
    "balanced_accuracy": pooled.balanced_accuracy,
    "mcc": pooled.mcc,
    "kappa": pooled.kappa,
}
_CACHED_STEPS = 1 << 14


class PrCurve(NamedTuple):
    """A point for each distinct score, from the highest. Recall is NaN without a positive.

    Average precision is the area under steps that hold each precision back to the recall before it.
    """

    score: Floats
    precision: Floats
    recall: Floats

    @classmethod
    def of(cls, tally: ScoreTally) -> "PrCurve":
        tp, flagged = tally.positive.cumsum(), tally.negative.cumsum()
        flagged += tp
        positives = tp[-1] + tally.unproposed if len(tp) else 0
        return cls(tally.scores, tp / flagged, tp / (positives or np.nan))

    @classmethod
    def mean(cls, curves: Sequence["PrCurve"]) -> "PrCurve":
        """The mean precision at each recall. Past the recall that a curve reaches, its precision is 0."""
        recall = np.unique(np.concatenate([curve.recall for curve in curves]))
        precision = sum(np.append(one.precision, 0)[one.recall.searchsorted(recall)] for one in curves)
        return cls(np.full(len(recall), np.nan), np.asarray(precision / len(curves)), recall)


class RocCurve(NamedTuple):
    """A point for each distinct score, from the highest, after one at (0, 0) whose score is infinite.

    `fpr` is NaN without a negative, and `recall` without a positive.
    """

    score: Floats
    fpr: Floats
    recall: Floats

    @classmethod
    def of(cls, tally: ScoreTally) -> "RocCurve":
        return cls.through(tally.scores, tally.positive.cumsum(), tally.negative.cumsum())

    @classmethod
    def through(cls, scores: Floats, tp: Numbers, fp: Numbers) -> "RocCurve":
        """The curve through some steps, of which the last flags every row."""
        curve = cls(np.empty(len(scores) + 1), np.empty(len(scores) + 1), np.empty(len(scores) + 1))
        curve.score[0], curve.score[1:] = np.inf, scores
        for rate, running in ((curve.fpr, fp), (curve.recall, tp)):
            rate[0], rate[1:] = 0, running
            rate /= rate[-1] or np.nan
        return curve

    @classmethod
    def mean(cls, curves: Sequence["RocCurve"]) -> "RocCurve":
        """The mean recall at each false positive rate: before and after the curves rise there."""
        fpr = np.unique(np.concatenate([curve.fpr for curve in curves]))
        before = sum(np.interp(-fpr, -curve.fpr[::-1], curve.recall[::-1]) for curve in curves)
        after = sum(np.interp(fpr, curve.fpr, curve.recall) for curve in curves)
        recall = np.stack([before, after], axis=1).ravel() / len(curves)
        return cls(np.full(len(recall), np.nan), fpr.repeat(2), recall)


def pr_curve(evidence: Evidence, index: int | None) -> PrCurve:
    """The precision-recall curve of the class with this index, or with None of all classes pooled."""
    view = scored_view(evidence, index)
    if folds := [tally for tally in _fold_tallies(view, evidence) if tally.totals[0]]:
        return PrCurve.mean(list(map(PrCurve.of, folds)))
    return PrCurve.of(view.tally(evidence))


def roc_curve(evidence: Evidence, index: int | None) -> RocCurve:
    """The ROC curve of the class with this index."""
    require_scored_rows(evidence, "A ROC curve")
    view = scored_view(evidence, index)
    if folds := [tally for tally in _fold_tallies(view, evidence) if all(tally.totals)]:
        return RocCurve.mean(list(map(RocCurve.of, folds)))
    return RocCurve.of(view.tally(evidence))


def _fold_tallies(view: View, evidence: Evidence) -> list[ScoreTally]:
    """Under cross-validation, a tally for each fold. Their mean curve has their mean area, and no scores."""
    if evidence.units.fold is None:
        return []
    return [fold.tally(evidence) for fold in within_folds(view, evidence.runs, "A curve")]


def threshold_table(
    evidence: Evidence, index: int | None, measures: Iterable[str | Measure] | None = None
) -> dict[str, Numbers]:
    """Count measures of one class against the rest at each `threshold`, from the highest.

    As everywhere, the thresholds for logits are probabilities.
    """
    tally = scored_view(evidence, index, calibrated=evidence.settings.logits).tally(evidence)
    counts = tally.counts()
    starts = range(0, len(tally) or 1, _CACHED_STEPS)
    blocks = [Counts(*(count[at : at + _CACHED_STEPS] for count in counts)) for at in starts]
    table: dict[str, Numbers] = {"threshold": tally.scores.astype(np.float64)}
    measures = measures or [name for name in TABLE_COLUMNS if name != "tn" or evidence.items is None]
    for measure in map(Measure.parse, [measures] if isinstance(measures, str) else measures):
        if evidence.items is not None:
            bind_decisions(measure, evidence)  # Refuses those that need true negatives.
        # Where a bare name is a mean over queries, the name must say that these counts are pooled.
        table[("micro_" if evidence.traits.bare == "samples" else "") + str(measure)] = np.concatenate(
            [_at_thresholds(measure, block) for block in blocks]
        )
    return table


def thinned(x: Numbers, y: Numbers, most: int = 500) -> Ints:
    """The indexes of at most `most` points of a curve, evenly spaced along it, with both of its ends.

    Both coordinates are taken to run from 0 to 1. A long jump keeps the points on either side of it.

    >>> thinned(np.array([0, 0, 0, 0, 0.01, 0.02, 1]), np.array([0, 0.01, 0.02, 1, 1, 1, 1]), most=6)
    array([0, 2, 3, 5, 6])
    """
    if most < 2:
        raise InputError(f"A curve needs at least 2 points, not {most}.")
    if len(x) <= most:
        return np.arange(len(x))
    across, up = (np.nan_to_num(np.abs(np.diff(coordinate))) for coordinate in (x, y))
    way = np.append(0, np.cumsum(across + up))
    stops = (most - 2) // 2
    after = np.searchsorted(way, np.linspace(0, way[-1], stops + 2)[1:-1]).clip(1, len(x) - 1)
    return np.unique(np.concatenate([[0, len(x) - 1], after - 1, after]))


def require_scored_rows(evidence: Evidence, wanted: str) -> None:
    """Refuse scored items where a score for every row and class is needed."""
    if evidence.items is not None:
        raise InputError(
            f"{wanted} is not defined for scored {plural(evidence.traits.item)}, since those that were never "
            "proposed have no score. Ask for the precision-recall curve."
        )


def scored_view(evidence: Evidence, index: int | None, *, calibrated: bool = False) -> View:
    """One class against the rest, or with None all classes pooled. Refuses a class that has no scores."""
    require_scores(evidence, "A curve")
    if index is None:
        return pooled_view(evidence, calibrated=calibrated)
    if not has_scores(evidence, index):
        raise InputError(f"The class {quoted(evidence.classes[index])} has no column in {option('y_score')}.")
    return class_view(index, calibrated=calibrated)


def _at_thresholds(measure: Measure, counts: Counts) -> Numbers:
    if measure == Measure(measure.name, measure.beta):
        if measure.name in CLASS_FORMULAS:
            return class_formula(measure)(counts)
        if measure.name in _OF_BOTH_SIDES:
            sides = (np.stack(pair).T for pair in zip(counts, counts[::-1], strict=True))
            return _OF_BOTH_SIDES[measure.name](Counts(*sides))
    raise InputError(
        f"{quoted(str(measure))} has no column in a table of thresholds. Ask for count measures "
        "without a class or an average, such as precision, f2, alerts or mcc."
    )
