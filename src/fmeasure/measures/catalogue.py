"""Every measure, with all that the rest of the package knows of it. To add a measure, add a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf

from fmeasure.core.errors import InputError
from fmeasure.core.evidence import Evidence
from fmeasure.measures import areas, calibration, costs, pooled, ranking, slopes
from fmeasure.measures.calibration import MAX_BINS, Loss
from fmeasure.measures.counts import CLASS_FORMULAS, ClassFormula
from fmeasure.measures.pooled import Pooling
from fmeasure.measures.ranking import RankFormula
from fmeasure.measures.statistics import MeanStatistic, PooledStatistic, ScoreFormula, Statistic
from fmeasure.measures.unit_values import (
    all_right,
    answered,
    deferred,
    every_class,
    exact_match,
    right_if_decided,
)


@dataclass(frozen=True)
class TableFormula:
    """A measure of all predictions at once, which takes no class or average. `bind` is given its beta."""

    bind: Callable[[Evidence, float], Statistic]


@dataclass(frozen=True)
class ValueFormula:
    """The mean of a number that was given for each unit, where there is no truth."""


@dataclass(frozen=True)
class Definition:
    """A row of the catalogue.

    Attributes:
        formula: Its type says what the measure reads: the counts of one class, all predictions, or scores.
            Inference derives the influence of a unit on counts by itself; a `ScoreFormula` brings its own.
        ranked: The measure's value for each query of a ranked run, if it has one.
        higher_is_better: The direction in which a model improves.
        directed: Whether that direction is known. If not, it only orders tables, and nothing is judged by it.
        bounds: The range that no value leaves, whatever the data.
        aliases: Other names that users may type.
    """

    formula: ClassFormula | TableFormula | ScoreFormula | ValueFormula | None = None
    ranked: RankFormula | None = None
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    aliases: tuple[str, ...] = ()
    directed: bool = True


def _of_counts(name: str, *aliases: str, ranked: bool = False) -> Definition:
    formula = CLASS_FORMULAS[name]
    bounds = (0, inf if formula.share is None else 1)
    return Definition(formula, ranking.COUNTED if ranked else None, formula.higher_is_better, bounds, aliases)


def _of_confusion(name: str, pooling: Pooling, bounds: tuple[float, float] = (0, 1)) -> Definition:
    """A measure of the confusion matrix, which exists only with one label a row."""

    def bind(evidence: Evidence, beta: float) -> Statistic:
        if not evidence.traits.exclusive:
            raise InputError(f"{name} is defined for one label a row. Here, ask for micro_f1 or macro_f1.")
        return PooledStatistic(pooling, every_class(evidence), bounds=bounds)

    return Definition(TableFormula(bind), bounds=bounds)


def _accuracy(evidence: Evidence, beta: float) -> Statistic:
    """With one label a row this is micro recall. With several, it is the share of rows with all right."""
    if evidence.traits.exclusive:
        recall = CLASS_FORMULAS["recall"]
        return PooledStatistic(pooled.micro(recall), every_class(evidence), recall, "micro")
    if not evidence.traits.negatives:
        raise InputError("accuracy is defined for one label a row. Here, ask for micro_f1 or macro_f1.")
    return MeanStatistic(all_right)


def _of_deferring(name: str, statistic: MeanStatistic) -> Definition:
    def bind(evidence: Evidence, beta: float) -> Statistic:
        if not evidence.traits.exclusive:
            raise InputError(
                f"{name} is defined for one label a row, because only such rows can be deferred."
            )
        return statistic

    return Definition(TableFormula(bind), higher_is_better=statistic.higher_is_better)


def _f_of_macro(evidence: Evidence, beta: float) -> Statistic:
    return PooledStatistic(pooled.f_of_macro(beta), evidence.included)


def _cost(*, total: bool) -> Definition:
    def bind(evidence: Evidence, beta: float) -> Statistic:
        costs.require_prices("cost" if total else "mean_cost", evidence)
        return MeanStatistic(costs.unit_costs, False, (0, inf), total, costs.mistake_prices)

    return Definition(TableFormula(bind), higher_is_better=False, bounds=(0, inf))


def _of_loss(loss: Loss, most: float) -> Definition:
    formula = ScoreFormula(partial(calibration.mean_loss, loss=loss), calibrated=True, loss=loss)
    return Definition(formula, higher_is_better=False, bounds=(0, most))


def _partial_roc_auc(max_fpr: float) -> ScoreFormula:
    if not 0 < max_fpr <= 1:
        raise InputError("the false positive rate after @ must be above 0 and at most 1.")
    value = partial(areas.partial_roc_auc, max_fpr=max_fpr)
    return ScoreFormula(value, slopes=partial(slopes.roc_slopes, max_fpr=max_fpr), two_sample=True)


def _ece(bins: float) -> ScoreFormula:
    if not (bins == int(bins) and 1 <= bins <= MAX_BINS):
        raise InputError(f"the bins after @ must be a whole number from 1 to {MAX_BINS:,}.")
    return ScoreFormula(partial(calibration.ece, bins=int(bins)), calibrated=True, of_top_class=True)


CATALOGUE: dict[str, Definition] = {
    **{name: _of_counts(name) for name in CLASS_FORMULAS},
    "precision": _of_counts("precision", "ppv", "p", ranked=True),
    "recall": _of_counts("recall", "sensitivity", "tpr", ranked=True),
    "f": _of_counts("f", ranked=True),
    "jaccard": _of_counts("jaccard", ranked=True),
    # All predictions at once.
    "accuracy": Definition(TableFormula(_accuracy)),
    "balanced_accuracy": _of_confusion("balanced_accuracy", pooled.balanced_accuracy),
    "mcc": _of_confusion("mcc", pooled.mcc, (-1, 1)),
    "kappa": _of_confusion("kappa", pooled.kappa, (-1, 1)),
    "f_of_macro": Definition(TableFormula(_f_of_macro)),
    "exact_match": Definition(TableFormula(lambda evidence, beta: MeanStatistic(exact_match))),
    "answer_rate": Definition(TableFormula(lambda evidence, beta: MeanStatistic(answered))),
    "defer_rate": _of_deferring("defer_rate", MeanStatistic(deferred, higher_is_better=False)),
    "decided_accuracy": _of_deferring("decided_accuracy", MeanStatistic(right_if_decided)),
    "cost": _cost(total=True),
    "mean_cost": _cost(total=False),
    # Any number for each unit.
    "mean": Definition(ValueFormula(), bounds=(-inf, inf), directed=False),
    "mean_score": Definition(ValueFormula(), bounds=(-inf, inf)),
    "mean_loss": Definition(ValueFormula(), higher_is_better=False, bounds=(-inf, inf)),
    # The order of scores.
    "average_precision": Definition(
        ScoreFormula(areas.average_precision, slopes=slopes.precision_slopes, of_items=True),
        RankFormula(ranking.average_precision),
        aliases=("auc_pr", "map"),
    ),
    "roc_auc": Definition(
        ScoreFormula(areas.roc_auc, slopes=slopes.roc_slopes, two_sample=True, at=_partial_roc_auc),
        aliases=("auc_roc",),
    ),
    "roc_auc_ovo": Definition(
        ScoreFormula(areas.roc_auc, slopes=slopes.roc_slopes, two_sample=True, of_pairs=True)
    ),
    # Scores as probabilities.
    "brier": _of_loss(calibration.squared_error, 2),
    "log_loss": _of_loss(calibration.surprise, inf),
    "ece": Definition(
        ScoreFormula(calibration.ece, calibrated=True, of_top_class=True, at=_ece), higher_is_better=False
    ),
    "miscalibration": Definition(
        ScoreFormula(calibration.miscalibration, calibrated=True), higher_is_better=False
    ),
    "discrimination": Definition(ScoreFormula(calibration.discrimination, calibrated=True), bounds=(0, 0.25)),
    "uncertainty": Definition(
        ScoreFormula(calibration.uncertainty, calibrated=True, of_prevalence=lambda p: p * (1 - p)),
        higher_is_better=False,
        bounds=(0, 0.25),
    ),
    # Ranked runs only.
    "ndcg": Definition(ranked=RankFormula(ranking.ndcg)),
    "r_precision": Definition(ranked=RankFormula(ranking.r_precision, at=None)),
    "reciprocal_rank": Definition(ranked=RankFormula(ranking.reciprocal_rank), aliases=("mrr",)),
    "hit_rate": Definition(ranked=RankFormula(ranking.hit_rate), aliases=("success",)),
    "interpolated_precision": Definition(ranked=RankFormula(ranking.interpolated_precision, at="recall")),
}

ALIASES = {alias: name for name, definition in CATALOGUE.items() for alias in definition.aliases}
