"""From counts to a plain function's values: the averages, the positive class, and what 0/0 becomes."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, Literal, TypeAlias

import numpy as np

from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import refuse_mixed
from fmeasure.core.classes import is_binary
from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, UndefinedMeasureWarning, counted, listed, quoted, suggestion
from fmeasure.core.types import Floats, Label, Numbers
from fmeasure.measures.counts import CLASS_FORMULAS, ClassFormula, ratio
from fmeasure.measures.pooled import mean_terms
from fmeasure.sklearn_api.label_counts import ClassCounts, Indicators, Pairs

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted", "samples"]
ZeroDivision: TypeAlias = Literal["warn"] | float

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
            self.classes, self.counts = _positive(data, pos_label)
        else:
            self.classes, self.counts = counted_classes or data.by_class().of(data.labels)
        if average == "micro":
            self.counts = self.counts.pooled()
        elif average == "weighted":
            self.weights = CLASS_FORMULAS["support"](self.counts)

    def score(self, formulas: Mapping[str, ClassFormula], warn_for: Any = None) -> list[Any]:
        """Each formula's value, or values by class. One warning covers the names in `warn_for`, or all."""
        results, undefined = [], {}
        for name, formula in formulas.items():
            assert formula.share is not None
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
            results.append(values if self.average is None else self._mean(values, complete))
        if undefined:
            warn(self._explain(undefined), UndefinedMeasureWarning)
        return results

    def _mean(self, values: Floats, complete: bool) -> float:
        if self.weights is not None:
            part, whole = (term.sum(dtype=np.float64) for term in mean_terms(values, self.weights))
            # If no class that counts truly occurs, they all weigh the same.
            if whole or self.average == "samples":
                return float(ratio(part, whole))
        if complete:
            return float(np.add.reduce(values)) / len(values)
        return float(ratio(*(term.sum() for term in mean_terms(values, np.ones(1)))))

    def _explain(self, undefined: Mapping[str, Any]) -> str:
        def those(chosen: Any) -> str:
            if self.average == "samples":
                return f"{counted(int(chosen.sum()), 'row')} (first: row {chosen.argmax()})"
            found = self.classes if self.average == "micro" else list(compress(self.classes, chosen))
            return f"{'class' if len(found) == 1 else 'classes'} {listed(found)}"

        present, sentences = self.counts.present, []
        if not present.all():
            sentences.append(
                f"There is nothing to score for {those(~present)}: no true and no predicted label. "
                "The value is NaN, and is left out of averages."
            )
        for name, chosen in undefined.items():
            if (chosen := chosen & present).any():
                why = "predicted" if self.counts.fn[chosen].any() else "true"
                sentences.append(
                    f"{name.capitalize()} is 0/0 for {those(chosen)}, with nothing {why}; it counts as 0."
                )
        return " ".join([*sentences, "Pass zero_division= to choose the value."])


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the caller's own line, however deep in the package this is."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("fmeasure."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def _check_choices(average: object, zero_division: Any, pos_label: Label) -> None:
    if average not in _AVERAGES:
        raise InputError(f"average= is {quoted(average)}. Choose one of {listed(_AVERAGES)}.")
    if zero_division not in ("warn", 0, 1) and zero_division == zero_division:
        raise InputError(f'zero_division= is {quoted(zero_division)}. Choose one of "warn", 0, 1 and nan.')
    if average != "binary" and pos_label not in (None, 1):
        warn(
            f"pos_label is ignored with average={quoted(average)}. To score one class, pass labels=.",
            UserWarning,
        )


def _positive(data: Pairs | Indicators, pos_label: Label) -> ClassCounts:
    if isinstance(data, Indicators):
        raise InputError(f"Rows with several labels have no positive class.\n{_CHOOSE}")
    found = data.by_class()
    classes = found.classes
    if len(classes) > 2:
        raise InputError(f'average="binary" needs two classes, but there are {listed(classes)}.\n{_CHOOSE}')
    positive = positive_class(classes, pos_label, "the positive one")
    if positive not in classes:
        return found.of([positive])
    place = list(classes).index(positive)
    return ClassCounts([positive], found.counts.map(lambda count: count[place : place + 1]))


def positive_class(classes: Sequence[Label], pos_label: Label, wanted: str) -> Label:
    """The named class, or else 1. It may be absent only where the data hold a single class."""
    if pos_label is None and not is_binary(classes):
        raise InputError(f"The classes are {listed(classes)}. Name {wanted} with pos_label=.")
    positive = 1 if pos_label is None else plain_label(pos_label)
    if positive in classes:
        return positive
    if len(classes) > 1:
        raise InputError(
            f"The positive class, {quoted(positive)}, is not among the classes found: {listed(classes)}."
            f"{suggestion(str(positive), classes)} Name one of them with pos_label=."
        )
    refuse_mixed({"the data": classes, "pos_label=": [positive]})
    return positive
