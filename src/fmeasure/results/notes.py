"""What a report says of its data, of figures that are undefined or withheld, and of where F1 misleads."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from fmeasure.core.coded import places
from fmeasure.core.counts import Counts
from fmeasure.core.errors import counted, listed, on_command_line, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.rules.base import RowRule
from fmeasure.measures.counts import CLASS_FORMULAS
from fmeasure.measures.folds import ranked_groups
from fmeasure.measures.measure import Measure
from fmeasure.measures.views import View, unscored_classes
from fmeasure.render.blocks import figure
from fmeasure.results.estimates import Estimates, companions, headline, intervals_of

SMALL_CLASS = 10


def notes(report: Estimates) -> list[str]:
    """All notes of a report: on its input, on undefined values, on misleading ones and on withheld bounds."""
    cautions = (
        _no_better_than_guessing,
        _accuracy_by_imbalance,
        _precision_far_from_recall,
        _macro_far_from_micro,
        _small_classes,
        _better_threshold,
        _miscalibrated,
    )
    evidence = report.evidence
    warnings = [caution(report) for caution in cautions] if evidence.classified and evidence.classes else []
    return [*data_notes(report), *_undefined(evidence), *filter(None, warnings), *withheld(report)]


def data_notes(report: Estimates) -> list[str]:
    """What happened to the input on its way to the counts. A group leaves that to the whole report."""
    if report.by:
        return []
    provenance, evidence = report.provenance, report.evidence
    found = provenance.notes(evidence)
    if evidence.unlisted:
        found.append(f"Outside the labels, so left out of the averages: {listed(evidence.unlisted)}.")
    if evidence.settings.pos_label is not None and evidence.positive is None:
        found.append(
            f"A positive class needs two classes, and there are {len(evidence.classes):,}. If the others "
            f"are stray answers, name the two with {option('labels')}."
        )
    if strays := evidence.strays:
        outside = sum(strays.values())
        tally = evidence.outcomes
        unlisted = np.isin(tally.pred, places(evidence.unlisted, evidence.classes))
        others = evidence.facts.get("unanswered", 0) + tally.mass(tally.units.n)[unlisted].sum()
        answered = 1 - (outside + others) / report.rows
        commonest = ", ".join(
            f"{quoted(answer, 40)} ({times:,})" for answer, times in list(strays.items())[:5]
        )
        found.append(
            f"{answered:.1%} of rows were answered with one of the labels. Counted as misses: "
            f"{counted(outside, 'other answer')}, most often {commonest}."
        )
    if bounds := report.area_bounds:
        ranges = ", ".join(
            f"{name} is between {low:.6f} and {high:.6f}" for name, (low, high) in bounds.items()
        )
        found.append(
            f"There were too many scores to keep, so they were rounded down to {provenance.source.rounded} "
            f"binary digits. Counts are exact. For the unrounded scores, {ranges}."
        )
    if evidence.tally is None and evidence.traits.has_truth:
        found.append(
            "The scores are not probabilities, so they are only ranked. For precision, recall and F, pass "
            f"{option('threshold')}, or {option('logits', True)} if they are logits."
        )
    return found


def shared_and_own(each: Mapping[str, list[str]]) -> list[str]:
    """The notes that all models or runs have, once, and then the others under the name of their own."""
    shared = [note for note in next(iter(each.values())) if all(note in own for own in each.values())]
    return shared + [f"{name}: {note}" for name, own in each.items() for note in own if note not in shared]


def _undefined(evidence: Evidence) -> Iterator[str]:
    """The classes whose precision or recall is 0/0, or that have no scores, and what became of them."""
    averaged = evidence.scored is not None and evidence.positive is None and evidence.traits.has_truth
    if averaged and (lacking := unscored_classes(evidence)):
        yield f"No score column, so scores are averaged only if these are excluded: {listed(lacking)}."
    if not evidence.classified:
        return
    tp, fp, fn, _ = evidence.counts.map(lambda count: count[0])
    occurs, predicted = tp + fn > 0, tp + fp > 0
    cases = {
        "Nothing to score, so undefined and left out of the averages": ~occurs & ~predicted,
        "Never predicted, so precision is 0/0 and counts as 0": occurs & ~predicted,
        "Predicted but never true, so recall is 0/0 and counts as 0": ~occurs & predicted,
    }
    for text, classes in cases.items():
        if len(found := np.flatnonzero(classes & evidence.included)):
            yield f"{text}: {listed(evidence.classes[i] for i in found)}."
    if evidence.traits.exclusive and evidence.settings.labels is None and (~occurs & predicted).sum() > 2:
        yield f"If those are free-text answers, name the classes with {option('labels')}."
    if not evidence.classes:
        yield "Neither the truth nor the prediction holds anything, so there is nothing to score."


def withheld(report: Estimates) -> Iterator[str]:
    """Why measures have no interval, for the whole and for the groups."""
    names, headline = defaultdict(list), report.headline
    for name, bound in report.shown.items():
        # Only where a reader expects one: beside an F1, an area, or the headline.
        expected = name == headline or bound.key.beta == 1 or bound.key.name == "roc_auc"
        if expected and (reason := report.estimate(bound).reason):
            names[reason].append(name)
    for reason, measures in names.items():
        yield f"No interval for {listed(measures, most=4)}: {reason}."
    bound = report.shown[headline]
    if report.has_groups and (reasons := intervals_of(bound, report.grouped).reasons) is not None:
        for reason, groups in sorted(Counter(filter(None, reasons[:, bound.column])).items()):
            yield f"No interval for {headline} in {counted(groups, 'group')}: {reason}."
    runs = report.grouped.runs
    if report.has_groups and runs[0].units.fold is not None and (runs[0].scored or runs[0].items):
        ranked = np.all([ranked_groups(run) for run in runs], axis=0)
        if not ranked.all():
            yield (
                f"Areas under curves are undefined in {counted((~ranked).sum(), 'group')}, where some fold "
                "has no positives or no negatives. Use larger groups, or stratify the folds by group too."
            )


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
    apart = f"Precision ({figure(precision)}) and recall ({figure(recall)}) are far apart"
    # A mean over classes or queries may lean one way, and the errors of all rows together the other.
    evidence = report.evidence
    judged = evidence.included if evidence.positive is None else np.array([evidence.positive])
    _, fp, fn, _ = evidence.counts.of(judged).pooled()
    fault, more, fewer = ("misses", fn, fp) if precision > recall else ("false alarms", fp, fn)
    if more.item() > fewer.item() * (1 + 1e-9):
        return f"{apart}: F1 hides that most errors are {fault}."
    return f"{apart}, which F1 hides."


def _macro_far_from_micro(report: Estimates) -> str:
    macro, micro = report["macro_f1"].value, report["micro_f1"].value
    if report.evidence.positive is not None or not abs(macro - micro) >= 0.1:
        return ""
    apart = f"Macro F1 ({figure(macro)}) and micro F1 ({figure(micro)}) are far apart"
    # Micro F1 weighs a class by its predictions too. Weighted F1 shows how much is due to its true rows.
    if not (report["weighted_f1"].value - macro) / (micro - macro) >= 0.25:
        return f"{apart}: some classes are predicted much more or less often than they occur."
    return f"{apart}: the {'rare' if macro < micro else 'common'} classes do worse."


def _small_classes(report: Estimates) -> str:
    evidence, tally = report.evidence, report.evidence.outcomes
    examples = tally.occurrences()[0]
    small = np.flatnonzero((examples > 0) & (examples < SMALL_CLASS) & evidence.included)
    if not len(small):
        return ""
    names = listed(tally.classes[i] for i in small)
    return f"Too small to judge, with fewer than {SMALL_CLASS} true examples: {names}."


def _better_threshold(report: Estimates) -> str:
    evidence = report.evidence
    if evidence.scored is None or evidence.positive is None or evidence.settings.prices is not None:
        return ""
    if isinstance(evidence.settings.threshold, RowRule):  # A bare threshold would ignore its capacity.
        return ""
    from fmeasure.thresholds.search import best_threshold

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
    # The predictions may come from another rule, or be missing, so their accuracy is not the top class's.
    top = View("top", tuple(range(len(evidence.classes))), calibrated=True).rows(evidence)
    claimed, right = (float(own @ weight / (weight.sum() or np.nan)) for own in (top.scores, top.positives))
    if abs(claimed - right) > 0.05 + 1.5 / rows**0.5:
        return (
            f"The scores are miscalibrated: they claim {claimed:.0%} for the top class, "
            f"which is right {right:.0%} of the time."
        )
    return ""
