"""Reading the arguments of the plain functions that take scores."""

from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import common_length
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.indicators import is_matrix, read_indicators
from fmeasure.arrays.labels import read_classes, read_labels, refuse_missing, refuse_mixed
from fmeasure.arrays.numbers import read_scores
from fmeasure.core.coded import Coded, in_order, places
from fmeasure.core.errors import InputError, counted, listed
from fmeasure.core.evidence import Evidence, Traits
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Floats, Ints, Label
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import sum_by, value_range
from fmeasure.sklearn_api.averaging import positive_class
from fmeasure.sklearn_api.label_counts import checked_weights

_SETTINGS = Settings()


class ScoreInput:
    """A truth, scores of shape (rows, columns) and weights, checked against each other."""

    def __init__(
        self, y_true: Any, y_score: Any, sample_weight: Any, pos_label: Any, name: str = "y_score"
    ) -> None:
        self.truth, self.name = Column(y_true, "y_true"), name
        columns = [self.truth, Column(y_score, name)]
        if sample_weight is not None:
            columns.append(Column(sample_weight, "sample_weight"))
        if not common_length(columns):
            raise InputError("There is nothing to score: y_true has no rows.")
        self.scores, self.headers = read_scores(columns[1])
        self.weight: Floats | None = None
        if sample_weight is not None:
            self.weight = checked_weights(columns[2]).astype(np.float64, copy=False)
        self.vector = self.scores.shape[1] == 1
        self.multilabel = not self.vector and is_matrix(self.truth)
        self.pos_label = None if pos_label is None else plain_label(pos_label)
        if not self.vector and self.pos_label not in (None, 1):
            raise InputError(
                f"pos_label= is for one score a row, and {name} has shape {self.scores.shape}.\n"
                f"Pass the positive class's column, as in {name}[:, 1]."
            )

    def positives(self, *, rest: bool = False) -> Bools:
        """Which rows are of the positive class. `rest` allows a named one to stand against several others."""
        if not self.vector:
            raise InputError(
                f"One label and one score a row are needed, and {self.name} has shape {self.scores.shape}.\n"
                f"Pass the positive class's column, as in {self.name}[:, 1]."
            )
        (truth, classes), pos_label = self._labels(), self.pos_label
        if len(classes) > 2 and not (rest and pos_label is not None):
            fix = "Name the positive one with pos_label=." if rest else "Pass a score column for each class."
            raise InputError(f"One score a row fits two classes, but y_true holds {listed(classes)}.\n{fix}")
        positive = positive_class(classes, pos_label, "the positive class, which high scores point to,")
        if positive not in classes:
            return np.zeros(len(truth), bool)
        if truth.values is None:
            return np.asarray(truth.codes == positive)
        return np.array([value == positive for value in truth.values]).take(truth.codes)

    def true_columns(self, labels: Any) -> Ints:
        """The score column of each row's one true class."""
        classes, truth = self._one_of(_named(labels))
        columns = self._columns(classes)
        return truth.codes if columns == classes else places(classes, columns)[truth.codes]

    def evidence(self, labels: Any) -> Evidence:
        """A matrix of scores, in the user's own memory, with a class for each column."""
        classes, truth = (self._indicators if self.multilabel else self._one_of)(_named(labels))
        return Evidence(
            scored=ScoredRows(
                Units.of(len(self.scores), self.weight), truth, self.scores, self._columns(classes)
            ),
            traits=Traits("row", None, exclusive=not self.multilabel, negatives=True),
            settings=_SETTINGS,
            classes=classes,
            included=np.ones(len(classes), bool),
        )

    def _labels(self) -> tuple[Coded, tuple[Label, ...]]:
        truth = read_labels(self.truth)
        refuse_missing(self.truth, truth, "Give every row a label, or leave those rows out.")
        span = value_range(truth.codes)
        codes = list(span) if span.stop - span.start <= 2 else sum_by([truth.codes])[0][0].tolist()
        if truth.values is None:
            return truth, tuple(codes)
        classes = in_order(truth.values[code] for code in codes)
        refuse_mixed({"y_true": classes})
        return truth, classes

    def _indicators(self, named: tuple[Label, ...] | None) -> tuple[tuple[Label, ...], Bools]:
        classes, (matrix,), _ = read_indicators([self.truth], named)
        self._require_width(classes)
        matrix = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        columns = self._columns(classes)
        return classes, matrix if columns == classes else matrix[:, places(columns, classes)]

    def _one_of(self, named: tuple[Label, ...] | None) -> tuple[tuple[Label, ...], Coded]:
        truth, found = self._labels()
        classes = found if named is None else named
        if unknown := set(found).difference(classes):
            raise InputError(
                f"y_true holds {listed(in_order(unknown))}, which labels= lacks. Name every class."
            )
        self._require_width(classes)
        return classes, truth.over(classes)

    def _require_width(self, classes: tuple[Label, ...]) -> None:
        if len(classes) != self.scores.shape[1]:
            raise InputError(
                f"{self.name} has {counted(self.scores.shape[1], 'column')}, but there are "
                f"{counted(len(classes), 'class')}: {listed(classes)}.\nPass a column for each class. "
                "If y_true lacks some, name them all with labels=, in the order of the columns."
            )

    def _columns(self, classes: tuple[Label, ...]) -> tuple[Label, ...]:
        """The class of each score column: the one that its header names, or else the one in its position."""
        by_name = {str(label): label for label in classes}
        named = [by_name.get(str(header)) for header in self.headers or ()]
        if set(named) == set(classes):
            return tuple(named)
        if any(name not in (None, label) for name, label in zip(named, classes, strict=False)):
            raise InputError(
                f"The columns of {self.name} are {listed(self.headers or ())}, but the classes are "
                f"{listed(classes)}.\nName each column after its class, or pass an array in that order."
            )
        return classes


def _named(labels: Any) -> tuple[Label, ...] | None:
    named = None if labels is None else read_classes(labels)
    if named is not None and len(set(named)) < len(named):
        raise InputError(f"labels= names a class twice: {listed(named)}. Name each once.")
    return named
