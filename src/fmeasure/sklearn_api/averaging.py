"""From counts to a plain function's values: the averages, the positive class, and what 0/0 becomes."""

import sys
import warnings
from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from typing import Any, Literal, TypeAlias

import numpy as np

from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import refuse_mixed
from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, UndefinedMeasureWarning, counted, listed, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Floats, Label, Numbers
from fmeasure.measures.counts import CLASS_FORMULAS, ClassFormula, ratio
from fmeasure.measures.pooled import defined_mean
from fmeasure.sklearn_api.label_counts import ClassCounts, Indicators, Pairs
from fmeasure.tasks.classes.names import absent_class, positive_index

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted", "samples"]
ZeroDivision: TypeAlias = Literal["warn"] | float
Values: TypeAlias = float | Any
"""A float, or with `average=None` an array. A plain union would make every typed caller check which."""

_AVERAGES = (None, "binary", "micro", "macro", "weighted", "samples")
_CHOOSE = 'Pass average="macro", "micro" or "weighted", or average=None for each class.'


class Averaging:
    """The counts that one average reads, and the formulas' values on them."""

    def __init__(
        self,
        data: Pairs | Indicators,
        average: Average | None,
        zero_division: ZeroDivision,
        pos_label: Label = None,
        counted_classes: ClassCounts | None = None,
    ) -> None:
        """`counted_classes` are the counts of the chosen classes, if the caller has them already."""
        _check_choices(average, zero_division, pos_label)
        self.average, self.zero_division = average, zero_division
        self.weights: Numbers | None = None
        self.classes: Sequence[Label] = ()
        self.counts: Counts
        if average == "samples":
            if isinstance(data, Pairs):
                raise InputError('average="samples" is for rows with several labels. Use accuracy_score.')
            self.counts, self.weights = data.by_row(), data.weights
        elif average == "binary":
            self.classes, self.counts = _positive_counts(data, pos_label)
        else:
            self.classes, self.counts = counted_classes or data.by_class().of(data.labels)
        if average == "micro":
            self.counts = self.counts.pooled()
        elif average == "weighted":
            self.weights = CLASS_FORMULAS["support"](self.counts)

    def score(
        self, formulas: Mapping[str, ClassFormula], warn_for: Collection[str] | None = None
    ) -> list[Values]:
        """Each formula's value, or values by class. One warning covers the names in `warn_for`, or all."""
        results, undefined = [], {}
        for name, formula in formulas.items():
            if formula.share is None:
                raise TypeError(f"{name} is an amount, and only shares are averaged.")
            part, whole = formula.share(self.counts)
            complete = np.count_nonzero(whole) == len(whole)
            if complete:
                values = part / whole
            elif self.zero_division == "warn":
                values = formula(self.counts)
                if warn_for is None or name in warn_for:
                    undefined[name] = whole == 0
            else:
                values = np.where(whole == 0, self.zero_division, ratio(part, whole))
            results.append(values if self.average is None else self._mean(values, complete=complete))
        if undefined:
            warn(self._explain(undefined), UndefinedMeasureWarning)
        return results

    def _mean(self, values: Floats, *, complete: bool) -> float:
        """The average of the classes' or rows' values. `complete` says that none of them came to 0/0."""
        if complete and self.weights is None:  # No rule for NaN applies, and this is several times as fast.
            return float(np.add.reduce(values)) / len(values)
        weights = np.ones(1) if self.weights is None else self.weights
        mean = float(defined_mean(values, weights))
        if mean != mean and self.average == "weighted":
            # As in scikit-learn: if no class that counts truly occurs, they all weigh the same.
            return float(defined_mean(values, np.ones(1)))
        return mean

    def _explain(self, undefined: Mapping[str, Bools]) -> str:
        """Word the warning, given the classes or rows for which each measure came to 0/0."""

        def describe(chosen: Bools) -> str:
            if self.average == "samples":
                return f"{counted(int(chosen.sum()), 'row')} (first: row {chosen.argmax()})"
            found = self.classes if self.average == "micro" else list(compress(self.classes, chosen))
            return f"{'class' if len(found) == 1 else 'classes'} {listed(found)}"

        present, sentences = self.counts.present, []
        if not present.all():
            sentences.append(
                f"There is nothing to score for {describe(~present)}: no true and no predicted label. "
                "The value is NaN, and is left out of averages."
            )
        for name, chosen in undefined.items():
            if (chosen := chosen & present).any():
                why = "predicted" if self.counts.fn[chosen].any() else "true"
                sentences.append(
                    f"{name.capitalize()} is 0/0 for {describe(chosen)}, with nothing {why}; it counts as 0."
                )
        return " ".join([*sentences, "Pass zero_division= to choose the value."])


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the caller's own line, however deep in the package this is."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("fmeasure."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def _check_choices(average: object, zero_division: object, pos_label: Label) -> None:
    if average not in _AVERAGES:
        raise InputError(f"average= is {quoted(average)}. Choose one of {listed(_AVERAGES)}.")
    if zero_division not in ("warn", 0, 1) and zero_division == zero_division:
        raise InputError(f'zero_division= is {quoted(zero_division)}. Choose one of "warn", 0, 1 and nan.')
    if average != "binary" and pos_label not in (None, 1):
        warn(
            f"pos_label is ignored with average={quoted(average)}. To score one class, pass labels=.",
            UserWarning,
        )


def _positive_counts(data: Pairs | Indicators, pos_label: Label) -> ClassCounts:
    """The counts of the positive class alone."""
    if isinstance(data, Indicators):
        raise InputError(f"Rows with several labels have no positive class.\n{_CHOOSE}")
    found = data.by_class()
    classes = tuple(found.classes)
    if len(classes) > 2:
        raise InputError(f'average="binary" needs two classes, but there are {listed(classes)}.\n{_CHOOSE}')
    positive = required_positive(classes, pos_label, "the positive one")
    if positive not in classes:
        return found.of([positive])
    place = classes.index(positive)
    return ClassCounts([positive], found.counts.map(lambda count: count[place : place + 1]))


def required_positive(classes: tuple[Label, ...], pos_label: Label, wanted: str) -> Label:
    """The positive class by the rule of `evaluate`, for a function that has no value without one.

    It may be absent from `classes` only if they are a single class. `wanted` words it for the refusal.
    """
    pos_label = None if pos_label is None else plain_label(pos_label)
    both = classes
    if len(classes) == 1:
        refuse_mixed({"the data": classes, "pos_label=": [] if pos_label is None else [pos_label]})
        both = (*classes, absent_class(classes[0], Settings(pos_label=pos_label)))
    place = positive_index(both, pos_label)
    if place is None:
        raise InputError(f"The classes are {listed(classes)}. Name {wanted} with pos_label=.")
    return both[place]
