"""scikit-learn's table of precision, recall and F1, to the character."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import family, is_frame, to_numpy
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Numbers
from fmeasure.measures.counts import CLASS_FORMULAS
from fmeasure.sklearn_api.averaging import Average, Averaging, ZeroDivision, warn
from fmeasure.sklearn_api.label_counts import ClassCounts, Indicators, Pairs, read_arguments
from fmeasure.sklearn_api.label_measures import precision_recall_f

_HEADERS = ("precision", "recall", "f1-score", "support")

_Row = tuple[str, Sequence[float]]
"""The name of a class or an average, and its precision, recall, F1 and support."""


def classification_report(
    y_true: Container,
    y_pred: Container,
    *,
    labels: Container = None,
    target_names: Container = None,
    sample_weight: Container = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> str | Any:
    """Precision, recall, F1 and support of each class and their averages, as text or as a dict.

    A class that is neither true nor predicted shows as nan, and is left out of the averages.

    >>> print(classification_report(["a", "a", "b"], ["a", "b", "b"]))
                  precision    recall  f1-score   support
    <BLANKLINE>
               a       1.00      0.50      0.67         2
               b       0.50      1.00      0.67         1
    <BLANKLINE>
        accuracy                           0.67         3
       macro avg       0.75      0.75      0.67         3
    weighted avg       0.83      0.67      0.67         3
    """
    if not (isinstance(digits, int | np.integer) and digits >= 0):
        raise InputError(f"digits= is {quoted(digits)}. Pass a whole number of zero or more.")
    labels = list(labels) if isinstance(labels, Iterator) else labels
    data = read_arguments(y_true, y_pred, sample_weight, labels)
    every = data.by_class()
    chosen, formulas = every.of(data.labels), precision_recall_f(1)
    if target_names is None:
        names = _own_names(data, chosen, y_true, y_pred, labels)
    else:
        names = _given_names(target_names, len(chosen.classes), labels)
    support = _support(data, every, chosen)
    values = Averaging(data, None, zero_division, None, chosen).score(formulas)
    columns = [np.asarray(column).tolist() for column in (*values, support)]
    rows: list[_Row] = list(zip(names, zip(*columns, strict=True), strict=False))

    complete = isinstance(data, Pairs) and set(chosen.classes) >= set(every.classes)
    averages: list[Average] = ["micro", "macro", "weighted"]
    averages += ["samples"] if isinstance(data, Indicators) else []
    summary: list[_Row] = []
    for average in averages:
        # The classes' rows have warned already; only the mean over rows can meet a new 0/0.
        means = Averaging(data, average, zero_division, None, chosen).score(
            formulas, None if average == "samples" else ()
        )
        name = "accuracy" if complete and average == "micro" else f"{average} avg"
        summary.append((name, [*means, support.sum().item()]))
    return _as_dict(rows, summary) if output_dict else _as_text(rows, summary, digits)


def _given_names(target_names: Container, classes: int, labels: Container) -> list[str]:
    if len(target_names) != classes:
        problem = f"target_names has {len(target_names)} names for {classes} classes."
        if labels is None:
            raise InputError(f"{problem} Say which classes they name with labels=.")
        warn(problem, UserWarning)
    return [str(name) for name in target_names]


def _own_names(
    data: Pairs | Indicators, chosen: ClassCounts, y_true: Container, y_pred: Container, labels: Container
) -> list[str]:
    classes: Sequence[Container] = chosen.classes
    if isinstance(data, Indicators):
        classes = labels if labels is not None else range(len(classes)) if is_frame(y_true) else classes
    elif isinstance(classes[0], int):
        # Whole numbers are spelled as they came: 1, 1.0 or True. The truth's type wins if it has every class.
        only_predicted = not CLASS_FORMULAS["support"](chosen.counts).all()
        sources = [labels] if labels is not None else [y_true, y_pred][: 1 + only_predicted]
        kinds = set(map(_dtype_kind, sources))
        classes = list(map(float if "f" in kinds else bool if kinds == {"b"} else int, classes))
    return [str(label) for label in classes]


def _dtype_kind(container: Container) -> str:
    """The kind of array that scikit-learn would make. It makes floats of nullable and boolean categories."""
    kind, dtype = to_numpy(container).dtype.kind, getattr(container, "dtype", None)
    extension = family(dtype) == "pandas" and (kind == "b" or getattr(dtype, "kind", "O") != "O")
    return "f" if extension else kind


def _support(data: Pairs | Indicators, every: ClassCounts, chosen: ClassCounts) -> Numbers:
    """The text shows a support in full, so its type and last digit are those that scikit-learn reaches."""
    support = CLASS_FORMULAS["support"](chosen.counts)
    if isinstance(data, Indicators):
        return support if data.weights is None else support.astype(np.float64)
    if data.weights is None:
        return support if every.counts.tp.any() else support.astype(np.float64)
    in_row_order = data._replace(prediction=data.truth).by_class().of(chosen.classes).counts.tp
    return np.asarray(chosen.counts.tp + (in_row_order - chosen.counts.tp), np.float64)


def _as_dict(rows: Sequence[_Row], summary: Sequence[_Row]) -> dict[str, dict[str, float] | float]:
    names = Counter([name for name, _ in rows] + list({"accuracy", *(name for name, _ in summary)}))
    if repeated := [name for name, times in names.items() if times > 1]:
        raise InputError(
            f"Two rows of the dict would be named {quoted(repeated[0])}, and one would overwrite the other.\n"
            "Rename the class with target_names=, or use fmeasure.evaluate."
        )
    return {
        name: float(values[0]) if name == "accuracy" else dict(zip(_HEADERS, map(float, values), strict=True))
        for name, values in (*rows, *summary)
    }


def _as_text(rows: Sequence[_Row], summary: Sequence[_Row], digits: int) -> str:
    width = max(len("weighted avg"), digits, *(len(name) for name, _ in rows))

    def line(name: str, cells: Sequence[object]) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def figures(row: _Row, blank: int = 0) -> str:
        name, (*shares, support) = row
        return line(name, [*[""] * blank, *(f"{value:.{digits}f}" for value in shares[blank:]), support])

    totals = (figures(row, blank=2 if row[0] == "accuracy" else 0) for row in summary)
    return "\n".join([line("", _HEADERS), "".join(map(figures, rows)), "".join(totals)])
