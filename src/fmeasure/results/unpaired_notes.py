"""Notes on how two reports on different rows differ in more than the model, as in their mix of classes."""

from math import isnan
from typing import NamedTuple

import numpy as np

from fmeasure.core.classes import ClassFinder
from fmeasure.core.counts import Counts
from fmeasure.core.errors import listed, option, plural, quoted
from fmeasure.core.types import Bools, Floats, Label
from fmeasure.measures import pooled
from fmeasure.measures.binding import class_formula
from fmeasure.measures.counts import ShareFormula, ratio_or_zero
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import figure
from fmeasure.results.report import AnyReport
from fmeasure.results.report_layout import traits_of
from fmeasure.results.unpaired import grouping_of, have_class_tables, independent_difference, lost_groups

_WITHIN_CLASSES = ("roc_auc", "roc_auc_ovo", "balanced_accuracy")
"""These measures, and shares of one true class such as recall, do not depend on the mix."""

_POOLINGS = {"macro": pooled.macro, "weighted": pooled.weighted}


def unpaired_notes(
    measure: Measure, baseline: Label, old: AnyReport, name: Label, new: AnyReport
) -> list[str]:
    """What keeps two named reports from being alike in all but the model."""
    found = _class_mix_notes(measure, baseline, old, name, new) if have_class_tables(old, new) else []
    if lost := lost_groups(old, new):
        fix = "Add their rows, or make the baseline again without them."
        if len(lost) == len(old.groups):
            fix = (
                f"{baseline} is grouped by {listed(grouping_of(old))} and {name} by "
                f"{listed(grouping_of(new))}, and they share no group. Use the same columns, give bins their "
                "edges, or make the baseline again without groups."
            )
        found.append(
            f"{name} lacks these groups of {baseline}, so they are not compared, and they fail any check: "
            f"{listed(lost)}. {fix}"
        )
    if old.rows == new.rows and have_class_tables(old, new) and new.classes:
        supports = (Measure("support", label=str(label)) for label in new.classes)
        if all(old.of_class(each).value == new[each].value for each in supports):
            units = plural(new.heading["unit"])
            found.append(
                f"{baseline} and {name} have the same number of {units} in every class. If they are the "
                f"same {units}, compare the predictions themselves, which finds smaller differences."
            )
    return found


class _ClassTable(NamedTuple):
    """For each class: its true rows or items as a share of all, that share's margin, precision and recall."""

    share: Floats
    margin: Floats
    precision: Floats
    recall: Floats

    @staticmethod
    def of(report: AnyReport, classes: list[str], *, per_unit: bool) -> "_ClassTable":
        support, precision, recall = (
            [report.of_class(Measure(name, label=label)) for label in classes]
            for name in ("support", "precision", "recall")
        )
        columns = [[each.value for each in column] for column in (support, precision, recall)]
        true, *shares, margin = np.nan_to_num([*columns, [(each.high - each.low) / 2 for each in support]])
        total = report.rows if per_unit else true.sum() or 1
        return _ClassTable(true / total, margin / total, *shares)

    def counts_at(self, share: Floats, *, exclusive: bool) -> Counts:
        """The counts at another mix, if each class keeps its recall and its rate of false alarms."""
        tp = self.recall * share
        fp = ratio_or_zero(self.recall * self.share * (1 - self.precision), self.precision)
        fp = fp * ratio_or_zero(1 - share, 1 - self.share) if exclusive else fp
        return Counts(tp, fp, share - tp, np.maximum(1 - share - fp, 0))


def _class_mix_notes(
    compared: Measure, baseline: Label, old: AnyReport, name: Label, new: AnyReport
) -> list[str]:
    """A warning if the mix differs by more than chance, and that alone would move the measure noticeably.

    Noticeably is by a quarter of the width of the difference's interval, and by a third of the difference.
    It may move either way: a friendlier mix can also hide a drop.
    """
    if compared.name in _WITHIN_CLASSES:
        return []
    traits, classes = traits_of(new.heading), list(dict.fromkeys(map(str, (*old.classes, *new.classes))))
    per_unit = not traits.exclusive and not any("weighted" in side.definition for side in (old, new))
    before, after = (_ClassTable.of(side, classes, per_unit=per_unit) for side in (old, new))
    moved = np.abs(after.share - before.share)
    if not (moved > np.hypot(before.margin, after.margin)).any():
        return []
    measure, chosen = _of_counts(compared, old, classes)
    formula = class_formula(measure)
    pooling = _POOLINGS.get(measure.average or "", pooled.micro)(formula)
    at_old, at_new = (
        float(pooling(before.counts_at(share, exclusive=traits.exclusive).of(chosen)))
        for share in (before.share, after.share)
    )
    shown = compared if compared.name == "accuracy" and traits.exclusive else measure
    shift, change = at_new - at_old, independent_difference(old.of_class(shown), new.of_class(shown))
    margin = 0 if isnan(change.low) else (change.high - change.low) / 2
    if not abs(shift) >= max(margin / 2, abs(change.value) / 3, 1e-9):
        return []
    most = int(np.where(chosen & (chosen.sum() == 1), np.inf, moved).argmax())
    shares = [
        f"{table.share[most]:.3g}" if per_unit else f"{table.share[most]:.1%}" for table in (before, after)
    ]
    fix = f" To compare at one mix, evaluate both with the same {option('prevalence')}." * traits.exclusive
    return [
        f"The class mix differs: {quoted(classes[most])} is {shares[0]}{f' a {traits.unit}' * per_unit} in "
        f"{baseline} and {shares[1]} in {name}. That alone would change {shown} by about "
        f"{figure(shift, signed=True)}, with no change in the model.{fix}"
    ]


def _of_counts(measure: Measure, report: AnyReport, classes: list[str]) -> tuple[Measure, Bools]:
    """A measure that follows from the class table, and its classes. F1 stands in for any other."""
    positive = report.definition.get("positive")
    is_share = isinstance(measure.definition.formula, ShareFormula) and measure.reads == "predictions"
    if measure.name == "accuracy" and traits_of(report.heading).exclusive:
        measure = Measure("recall", average="micro")
    elif not is_share or measure.average == "samples":
        measure = Measure(
            "f", 1.0, average=None if positive or measure.label else "micro", label=measure.label
        )
    if measure.average is None and (label := measure.label or positive):
        return measure, np.arange(len(classes)) == ClassFinder(tuple(classes))(label)
    return measure, ~np.isin(classes, list(map(str, report.excluded)))
