"""A scikit-learn classifier that chooses its own threshold."""

from collections.abc import Iterable
from math import inf, nextafter
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import common_length
from fmeasure.arrays.labels import read_classes
from fmeasure.arrays.numbers import read_weights
from fmeasure.core.classes import find_class, is_binary
from fmeasure.core.cost import Cost
from fmeasure.core.errors import InputError, counted, listed
from fmeasure.core.types import Array, Floats
from fmeasure.integrations.sklearn import cost_of_rows, fitted_folds, response_method
from fmeasure.measures.requirement import parse_requirements
from fmeasure.verbs.choose_threshold import choose_threshold, objective_measure
from fmeasure.verbs.evaluate import evaluate


class ThresholdClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A binary classifier that chooses its threshold on out-of-fold scores, and is then fitted to all rows.

    `maximize`, `minimize`, `require`, `cost` and `pos_label` are those of `choose_threshold`. A cost that
    differs by row names a column of X. Where no class is positive, the default is macro F1. After `fit`,
    `threshold_` applies to the scores of `estimator_`, and `operating_point_` says what to expect of it.

    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[x] for x in range(40)], ["ok"] * 30 + ["fraud"] * 10
    >>> model = ThresholdClassifier(LogisticRegression(), maximize="f2", pos_label="fraud").fit(X, y)
    >>> model.predict([[0], [39]]).tolist()
    ['ok', 'fraud']
    """

    def __init__(
        self,
        estimator: Any,
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        require: str | Iterable[str] = (),
        cost: Cost | None = None,
        pos_label: Any = None,
        cv: Any = 5,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.maximize = maximize
        self.minimize = minimize
        self.require = require
        self.cost = cost
        self.pos_label = pos_label
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Weights go to the estimator and the threshold; `groups` go to `cv`, and are the clusters."""
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        X, y, groups = indexable(X, y, groups)
        classes = np.unique(y)
        positive, maximize = self._goal(classes)
        params = {} if sample_weight is None else {"sample_weight": _weights(sample_weight, y)}
        splits = list(check_cv(self.cv, y, classifier=True).split(X, y, groups))
        models = fitted_folds(self.estimator, X, y, splits, self.n_jobs, **params)
        scores = [
            _scores(model, _safe_indexing(X, test), positive)
            for model, (_, test) in zip(models, splits, strict=True)
        ]
        rows = np.concatenate([test for _, test in splits])
        # A row that repeated folds score several times is still one observation.
        repeated = rows if len(np.unique(rows)) < len(rows) else None
        point = choose_threshold(
            y[rows], np.concatenate(scores), maximize=maximize, minimize=self.minimize, require=self.require,
            pos_label=read_classes(classes)[positive], case="keep", scores="positive",
            cost=self.cost and cost_of_rows(self.cost, _safe_indexing(X, rows), {}),
            sample_weight=params["sample_weight"][rows] if params else None,
            cluster=repeated if groups is None else np.asarray(groups)[rows],
        )  # fmt: skip
        self.estimator_ = clone(self.estimator).fit(X, y, **params)
        self.classes_, self._positive = classes, positive
        self.operating_point_, self.threshold_ = point, point.threshold
        return self

    def predict(self, X: Any) -> Array:
        """The positive class where its score reaches the threshold, and the other elsewhere."""
        second = self.decision_function(X) > 0
        predicted: Array = self.classes_[second.astype(np.intp)]
        return predicted

    def decision_function(self, X: Any) -> Floats:
        """The distance from the threshold, which is above 0 exactly where `classes_[1]` is predicted."""
        check_is_fitted(self, "threshold_")
        scores = _scores(self.estimator_, X, self._positive)
        if self.threshold_ == inf:  # Nothing is flagged, but the rows keep their order.
            return np.asarray(np.arctan(scores) - 2 if self._positive else 2 - np.arctan(scores))
        return np.asarray(
            scores - nextafter(self.threshold_, -inf) if self._positive else self.threshold_ - scores
        )

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(self.estimator_.feature_names_in_)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags

    def _goal(self, classes: Array) -> tuple[int, str | None]:
        """Return the index of the class to flag, and what to pass as `maximize`."""
        labels = read_classes(classes)
        objective = objective_measure(self.maximize, self.minimize)
        if len(labels) != 2:
            raise InputError(
                "Only binary classification is supported. "
                f"y has {counted(len(labels), 'class')}: {listed(labels)}."
            )
        if self.pos_label is not None:
            return find_class(read_classes([self.pos_label])[0], labels, "The positive class"), self.maximize
        if is_binary(labels):
            return 1, self.maximize
        if self.cost is not None:
            raise InputError(f"A cost needs a positive class. Name one of {listed(labels)} with pos_label=.")
        # Either class may be the flagged one, provided that no measure depends on which.
        named = [str(requirement.measure) for requirement in parse_requirements(self.require or ())]
        evaluate(labels, labels, case="keep", measures=[str(objective or "macro_f1"), *named])
        return 1, self.maximize if objective else "macro_f1"


def _weights(sample_weight: Any, y: Array) -> Floats:
    column = Column(
        sample_weight if hasattr(sample_weight, "__len__") else np.asarray(sample_weight), "sample_weight"
    )
    common_length([Column(y, "y"), column])
    return read_weights(column)


def _scores(model: Any, X: Any, positive: int) -> Floats:
    """The probability of one of the two classes, or else a margin that points to it."""
    if len(model.classes_) != 2:
        raise InputError("A training fold holds only 1 class. Pass a cv whose folds all have both.")
    if response_method(model, ("predict_proba", "decision_function")) == "predict_proba":
        return np.asarray(model.predict_proba(X), np.float64)[:, positive]
    margins = np.asarray(model.decision_function(X), np.float64)
    return margins if positive else -margins
