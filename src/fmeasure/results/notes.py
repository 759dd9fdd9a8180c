"""What a report says of its data, and of the figures that a rule decided or that are withheld."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from fmeasure.core.errors import counted, listed, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.results.cautions import cautions
from fmeasure.results.estimates import Estimates, intervals_of


def notes(report: Estimates) -> list[str]:
    """All notes of a report: on its input, on undefined values, on misleading ones and on withheld bounds."""
    return [*data_notes(report), *_undefined(report.evidence), *cautions(report), *withheld(report)]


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
        answered = 1 - (outside + evidence.facts.get("unanswered", 0)) / report.rows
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
    if evidence.scored is not None and evidence.positive is None and evidence.traits.has_truth:
        from fmeasure.measures.views import unscored_classes

        if lacking := unscored_classes(evidence):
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
    if report.groups and (reasons := intervals_of(bound, report.grouped).reasons) is not None:
        for reason, groups in sorted(Counter(filter(None, reasons[:, bound.column])).items()):
            yield f"No interval for {headline} in {counted(groups, 'group')}: {reason}."
