"""Notes on where F1 misleads. Each speaks only when the data calls for it."""

from collections.abc import Callable

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.errors import listed, on_command_line
from fmeasure.core.rules.base import RowRule
from fmeasure.measures.counts import CLASS_FORMULAS
from fmeasure.measures.measure import Measure
from fmeasure.measures.views import checked_probabilities
from fmeasure.render.blocks import figure
from fmeasure.results.estimates import Estimates, companions, headline

SMALL_CLASS = 10


def cautions(report: Estimates) -> list[str]:
    evidence = report.evidence
    if not (evidence.classified and evidence.classes):
        return []
    return [note for caution in _CAUTIONS if (note := caution(report))]


def _majority(report: Estimates) -> tuple[object, float]:
    """The largest true class, and its share of the rows."""
    support = CLASS_FORMULAS["support"](report.evidence.counts)[0]
    return report.classes[support.argmax()], float(support.max() / (support.sum() or np.nan))


def _no_better_than_guessing(report: Estimates) -> str:
    evidence = report.evidence
    if not evidence.traits.exclusive or report["accuracy"].value == 1:
        return ""
    if evidence.positive is not None:
        tp, fp, fn, tn = evidence.counts.of(np.array([evidence.positive]))
        trivial = CLASS_FORMULAS["f"](Counts(tp + fn, fp + tn, 0 * fn, 0 * tn)).item()
        if trivial > 0 and report["f1"].value <= trivial + 0.005:
            return f"F1 is no better than flagging everything, which scores {figure(trivial)} on this data."
        return ""
    label, share = _majority(report)
    if report["accuracy"].value <= share + 0.005 and report["balanced_accuracy"].value < 0.8:
        return f"Accuracy is no better than always answering {listed([label])}, which scores {figure(share)}."
    return ""


def _accuracy_by_imbalance(report: Estimates) -> str:
    if not report.evidence.traits.exclusive:
        return ""
    (label, share), accuracy, macro = _majority(report), report["accuracy"].value, report["macro_f1"].value
    # The model removes less than half of the errors that always answering the largest class would make.
    if accuracy >= 0.8 and share >= 0.75 and 1 - accuracy > (1 - share) / 2 and accuracy - macro >= 0.1:
        return (
            f"Accuracy is {figure(accuracy)} mostly because {share:.1%} of rows are {listed([label])}; "
            f"macro F1 is {figure(macro)}."
        )
    return ""


def _precision_far_from_recall(report: Estimates) -> str:
    names = companions(headline(report.evidence))
    if not names:
        return ""
    precision, recall = (report[name].value for name in names)
    if not abs(precision - recall) >= 0.25:
        return ""
    fault = "misses" if precision > recall else "false alarms"
    return (
        f"Precision ({figure(precision)}) and recall ({figure(recall)}) are far apart: "
        f"F1 hides that most errors are {fault}."
    )


def _macro_far_from_micro(report: Estimates) -> str:
    macro, micro = report["macro_f1"].value, report["micro_f1"].value
    if report.evidence.positive is not None or not abs(macro - micro) >= 0.1:
        return ""
    weaker = "rare" if macro < micro else "common"
    return (
        f"Macro F1 ({figure(macro)}) and micro F1 ({figure(micro)}) are far apart: "
        f"the {weaker} classes do worse."
    )


def _small_classes(report: Estimates) -> str:
    evidence, tally = report.evidence, report.evidence.outcomes
    examples = tally.occurrences()[0]
    small = np.flatnonzero((examples > 0) & (examples < SMALL_CLASS) & evidence.included)
    if not len(small):
        return ""
    names = listed(tally.classes[i] for i in small)
    return f"Too small to judge, with fewer than {SMALL_CLASS} true examples: {names}."


def _better_threshold(report: Estimates) -> str:
    from fmeasure.thresholds.search import best_threshold

    evidence = report.evidence
    if evidence.scored is None or evidence.positive is None or evidence.settings.prices is not None:
        return ""
    if isinstance(evidence.settings.threshold, RowRule):  # A bare threshold would ignore its capacity.
        return ""
    now = report["f1"]
    threshold, best = best_threshold(evidence, Measure.parse("f1"))
    # The best of all thresholds flatters itself, so it must beat what chance allows the present one.
    if not (best >= now.value + 0.03 and best > now.high):
        return ""
    verb = "fmeasure threshold" if on_command_line.get() else "choose_threshold"
    return (
        f"A threshold of {threshold} would give F1 {figure(best)} on these rows, against "
        f"{figure(now.value)} now. For an honest estimate, use {verb}."
    )


def _miscalibrated(report: Estimates) -> str:
    evidence = report.evidence
    scored = evidence.scored
    if scored is None or not (evidence.traits.exclusive and evidence.has_probabilities):
        return ""
    weight = scored.units.weight
    # Kish's effective sample size, (Σw)² / Σw².
    rows = float(weight.sum()) ** 2 / (float(scored.units.square.sum()) or np.nan)
    if evidence.positive is not None:
        brier, excess = report["brier"].value, report["miscalibration"].value
        # Isotonic regression finds about rows ** (-2 / 3) of the Brier score even in calibrated scores.
        if (
            excess > max(0.005, brier * max(0.1, 5 * rows ** (-2 / 3)))
            and excess > 0.02 * report["uncertainty"].value + 2 / rows
        ):
            return (
                f"The scores are miscalibrated: recalibrating would take the Brier score from "
                f"{figure(brier)} to {figure(brier - excess)}. They are poor probabilities."
            )
        return ""
    if isinstance(evidence.settings.threshold, RowRule):  # Its accuracy is not that of the top class.
        return ""
    scores = checked_probabilities(evidence)
    claimed, right = float(scores.max(axis=1) @ weight / (weight.sum() or np.nan)), report["accuracy"].value
    if abs(claimed - right) > 0.05 + 1.5 / rows**0.5:
        return (
            f"The scores are miscalibrated: they claim {claimed:.0%} for the top class, "
            f"which is right {right:.0%} of the time."
        )
    return ""


_CAUTIONS: tuple[Callable[[Estimates], str], ...] = (
    _no_better_than_guessing,
    _accuracy_by_imbalance,
    _precision_far_from_recall,
    _macro_far_from_micro,
    _small_classes,
    _better_threshold,
    _miscalibrated,
)
