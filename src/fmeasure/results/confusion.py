"""Which classes are taken for which, and what each confusion costs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from fmeasure.core.classes import find_class
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.limits import MAX_CONFUSION_CLASSES
from fmeasure.core.tally import NONE, Outcome
from fmeasure.core.types import Array, Floats, Ints, Label, Numbers
from fmeasure.kernels.grouping import add_at, sum_by
from fmeasure.measures.counts import CLASS_FORMULAS, ratio
from fmeasure.measures.pooled import macro
from fmeasure.render.blocks import Block, Table, amount
from fmeasure.render.flat_metrics import Metric
from fmeasure.results.report_layout import class_name
from fmeasure.results.result import Result
from fmeasure.results.schema import ConfusionJson

_MOST_CLASSES, _MOST_CELLS = 30, 50
"""With more classes than the first, the text lists only the largest cells."""


@dataclass(frozen=True, eq=False, repr=False)
class Confusion(Result):
    """The confusion matrix: truth down, predictions across. Only its non-empty cells are held.

    Where items are missed or invented, the last class is None. `confusion["cat", "dog"]` is one cell, and
    `confusion.matrix` the dense array.
    """

    classes: tuple[Label, ...]
    true: Ints
    pred: Ints
    count: Numbers

    @classmethod
    def of(cls, evidence: Evidence) -> "Confusion":
        if evidence.tally is None:
            raise InputError("A confusion matrix needs predictions, or scores with a threshold.")
        tally = evidence.outcomes
        if not evidence.errors_paired:
            raise InputError(
                "A threshold search counts errors, but does not find what was taken for what.\n"
                f"For a confusion matrix, pass the operating point to evaluate as {option('threshold')}."
            )
        # A cell with no class on either side only marks a row without an answer.
        if (marks := (tally.true == NONE) & (tally.pred == NONE)).any():
            tally = tally.cells(~marks)
        mass = tally.mass(tally.units.weight)
        # An error within the right class is a miss and an invention, so that the diagonal holds only hits.
        split = (tally.true == tally.pred) & ~tally.hits
        true = np.concatenate([tally.true, np.full(split.sum(), NONE)])
        pred = np.concatenate([np.where(split, NONE, tally.pred), tally.pred[split]])
        (true, pred), _, (count,) = sum_by([true, pred], [np.concatenate([mass, mass[split]])])
        lacking = bool((true == NONE).any() or (pred == NONE).any())
        classes = evidence.classes + (None,) * lacking
        return cls(classes, true % max(len(classes), 1), pred % max(len(classes), 1), count)

    @cached_property
    def matrix(self) -> Numbers:
        size = len(self.classes)
        if size > MAX_CONFUSION_CLASSES:
            raise InputError(
                f"A dense matrix of {size:,} classes is past the limit of {MAX_CONFUSION_CLASSES:,}. "
                "Use to_frame() for its non-empty cells."
            )
        return add_at(self.true * size + self.pred, self.count, size * size).reshape(size, size)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def __getitem__(self, cell: tuple[Label, Label]) -> float:
        true, pred = (find_class(label, self.classes, "The class") for label in cell)
        found: float = self.count[(self.true == true) & (self.pred == pred)].sum().item()
        return found

    def records(self) -> list[dict[str, object]]:
        cells = zip(self.true.tolist(), self.pred.tolist(), self.count.tolist(), strict=True)
        return [{"true": self.classes[t], "pred": self.classes[p], "count": count} for t, p, count in cells]

    def to_dict(self) -> dict[str, object]:
        return {"classes": list(self.classes), "cells": self.records()}

    def metrics(self) -> list[Metric]:
        cells = zip(self.true.tolist(), self.pred.tolist(), self.count.tolist(), strict=True)
        return [Metric((f"true[{self.classes[i]}]", f"pred[{self.classes[j]}]"), n) for i, j, n in cells]

    def blocks(self) -> list[Block]:
        names = list(map(class_name, self.classes))
        if len(names) > _MOST_CLASSES:
            largest = np.argsort(-self.count, kind="stable")[:_MOST_CELLS]
            rows = [[names[self.true[i]], names[self.pred[i]], amount(self.count[i].item())] for i in largest]
            return [Table(["truth", "prediction", "count"], rows, names=2, caption="The largest cells:")]
        rows = [[name, *map(amount, row)] for name, row in zip(names, self.matrix.tolist(), strict=True)]
        return [Table(["truth \\ prediction", *names], rows)]


def costliest(evidence: Evidence, most: int = 10) -> list[ConfusionJson]:
    """The confusions whose repair would add the most to macro F1, for evidence without groups.

    Repairing a confusion of n rows turns n misses of the true class into hits, and takes n false alarms from
    the predicted class. Only those two classes' terms of the macro average change. A wrong value or boundary
    is a confusion of a class with itself.
    """
    pooling = macro(CLASS_FORMULAS["f"])
    tally = evidence.outcomes
    wrong = np.flatnonzero(tally.errors)
    sides, _, (count,) = sum_by(
        [tally.true[wrong], tally.pred[wrong]], [tally.mass(tally.units.weight)[wrong]]
    )
    true, pred = sides
    counts = evidence.counts.map(lambda column: np.append(column[0], 0))
    included = np.append(evidence.included, False)
    before = [term * included for term in pooling.terms(counts)]
    after: list[Floats] = [np.full(len(count), term.sum()) for term in before]
    of_true, of_pred = counts.of(true), counts.of(pred)
    fp_left = np.where(np.isclose(of_pred.fp, count, 1e-12, 0), 0, of_pred.fp - count)
    own_fp, other_fp = np.where(true == pred, [fp_left, of_pred.fp], [of_true.fp, fp_left])
    true_after = of_true._replace(tp=of_true.tp + count, fp=own_fp, fn=of_true.fn - count)
    pred_after = of_pred._replace(fp=other_fp)
    for label, changed in ((true, true_after), (pred, pred_after)):
        for total, old, new in zip(after, before, pooling.terms(changed), strict=True):
            total += new * included[label] - old[label]
    gain = np.nan_to_num(ratio(*after) - ratio(*(term.sum() for term in before)))
    classes = (*evidence.classes, None)
    return [
        {"true": classes[true[i]], "pred": classes[pred[i]], "count": count[i].item(), "gain": float(gain[i])}
        for i in np.argsort(-gain, kind="stable")[:most]
        if gain[i] > 0
    ]


def error_kinds(evidence: Evidence) -> dict[str, float]:
    """How many errors there are of each kind, among the classes that are averaged."""
    tally = evidence.outcomes
    included = np.append(evidence.included, False)
    mass = tally.mass(tally.units.weight) * (included[tally.true] | included[tally.pred])
    totals = add_at(tally.outcome, mass, len(Outcome)).tolist()
    return {outcome.name.lower(): totals[outcome] for outcome in Outcome if outcome != Outcome.HIT}
