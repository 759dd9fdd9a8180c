"""scikit-learn: any measure as a scorer, and `ThresholdClassifier`. The library is imported on first need."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import isfinite
from typing import Any, Self, Unpack

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import headers_of, is_frame
from fmeasure.arrays.labels import encode, read_classes
from fmeasure.arrays.precision import as_float32, raw_cuts
from fmeasure.core.cost import Cost
from fmeasure.core.errors import InputError, import_extra, quoted
from fmeasure.core.types import Array, Floats
from fmeasure.integrations.one_measure import RANK_MEASURES, check_setup, value_of
from fmeasure.measures.measure import SCORE_MEASURES, Measure
from fmeasure.tasks.missing import ignored_labels
from fmeasure.verbs.job import Job, Options


def scorer(measure: str, **options: Unpack[Options]) -> "Scorer":
    """A measure as the `scoring` of `GridSearchCV` or `cross_validate`; it is negated if lower is better.

    A fold with nothing to score gives NaN. The options are the settings of `evaluate`. A cost that differs by
    row is named, as in `Cost(miss="amount")`: it is routed metadata, or else a column of X.

    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 4, ["ok", "ok", "ok", "fraud"]
    >>> scorer("cost", cost=Cost(miss=10), pos_label="fraud")(DummyClassifier().fit(X, y), X, y)
    -10.0
    """
    return Scorer(Measure.parse(measure), options)


class Scorer:
    """What scikit-learn calls with a fitted estimator and a fold."""

    def __init__(self, measure: Measure, options: Options) -> None:
        check_setup(measure, options, "a scorer")
        self._measure, self._options = measure, options
        self._requests: dict[str, bool | str | None] = dict.fromkeys(_price_names(options.get("cost")), True)
        self._requests["sample_weight"] = None

    def __call__(
        self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None, **metadata: Any
    ) -> float:
        job = self._job(X, y_true, sample_weight, metadata)
        if not self._reads_scores(job):
            return self._sign * self._of_predictions(job, estimator.predict(X))
        scores = self._scores(estimator, X, y_true, job)
        job = replace(job, request=replace(job.request, y_score=(scores.data,)))
        rows = replace(job.rows(), scores=(as_float32(scores, raw_cuts(job.settings)),))
        return self._sign * value_of(self._measure, job, rows)

    def _job(self, X: Any, y_true: Any, sample_weight: Any, metadata: Mapping[str, Any]) -> Job:
        cost = cost_of_rows(self._options.get("cost"), X, metadata)
        # To an estimator, "c" and "C" are two classes.
        exact = Options(case="keep") | self._options
        return Job.of(exact | Options(sample_weight=sample_weight, cost=cost), y_true)

    def _reads_scores(self, job: Job) -> bool:
        return self._measure.name in SCORE_MEASURES or job.settings.threshold is not None

    def _of_predictions(self, job: Job, y_pred: Any) -> float:
        job = replace(job, request=replace(job.request, y_pred=(y_pred,)))
        return value_of(self._measure, job, job.rows())

    # `TunedThresholdClassifierCV` takes a scorer apart into these three.
    @property
    def _sign(self) -> int:
        return 1 if self._measure.higher_is_better else -1

    @property
    def _kwargs(self) -> dict[str, object]:
        return {name: value for name, value in self._options.items() if name == "pos_label"}

    def _score_func(self, y_true: Any, y_pred: Any, sample_weight: Any = None, **metadata: Any) -> float:
        job = self._job(None, y_true, sample_weight, metadata)
        if self._reads_scores(job):
            raise InputError(
                f"{self!r} reads scores, so it cannot tune a threshold. Name a measure of counts."
            )
        return self._of_predictions(job, y_pred)

    def _scores(self, estimator: Any, X: Any, y_true: Any, job: Job) -> Column:
        """A score column for each class, under the class's name."""
        methods = ["predict_proba", "decision_function"]
        # An outlier detector has no `classes_`, and its margin is for the greater of the two true labels.
        own = estimator.classes_ if hasattr(estimator, "classes_") else _detected_classes(y_true)
        if job.settings.threshold is not None and hasattr(estimator, "operating_point_"):
            raise InputError("A ThresholdClassifier applies its own threshold. Leave out threshold=.")
        if 0 in job.settings.cuts and not job.settings.logits and all(hasattr(estimator, m) for m in methods):
            raise InputError(
                f"{type(estimator).__name__} gives probabilities and margins, and threshold=0 could be "
                "either. As a probability it would flag every row.\n"
                "For a margin of 0, pass threshold=0.5 with logits=True."
            )
        if job.settings.logits:
            methods = ["decision_function"]
        elif self._measure.name in RANK_MEASURES and len(own) == 2:
            methods.reverse()  # Probabilities that round to 0 or 1 would tie.
        elif self._measure.name in SCORE_MEASURES and self._measure.name not in RANK_MEASURES:
            methods = ["predict_proba"]
        elif any(map(_is_margin, job.settings.cuts)):
            methods.reverse()
        method = response_method(estimator, methods)
        scores, name = getattr(estimator, method)(X), f"the result of {method}"
        if job.task.form == "label_set":
            scores = of_each_label(scores, own) if isinstance(scores, list) else scores
            return Column(scores, name, headers=headers_of(Column(y_true, "y")))
        classes, scores = read_classes(own), np.asarray(scores)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores) if job.settings.logits else -scores, scores])
        if scores.shape[1] != len(classes) or (
            method == "decision_function" and len(classes) > 2 and _is_one_against_one(estimator)
        ):
            raise InputError(
                f'{name} does not have a column for each class. For an SVC, use the shape "ovr".'
            )
        # The model gives no chance to a class that its training fold lacked.
        truth = encode(Column(y_true, "y"))
        if (ignored := ignored_labels(truth, job.settings)) is not None:
            truth = truth.take(~ignored)
        unseen = [label for label in truth.dense()[1] if label not in (*classes, None)]
        lowest = 0 if method == "predict_proba" else -np.inf
        scores = np.pad(scores, ((0, 0), (0, len(unseen))), constant_values=lowest) if unseen else scores
        return Column(scores, name, headers=(*classes, *unseen))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing, say whether to score with weights, or give the name that they go by."""
        self._requests["sample_weight"] = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        request = import_extra("sklearn.utils.metadata_routing", "sklearn").MetadataRequest(owner=repr(self))
        for name, alias in self._requests.items():
            request.score.add_request(param=name, alias=alias)
        return request

    _get_metadata_request = get_metadata_routing  # What `TunedThresholdClassifierCV` of 1.7 calls.

    def _accept_sample_weight(self) -> bool:
        """scikit-learn asks this of each scorer in a dict of them."""
        return True

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options.items())
        return f"fmeasure.scorer({str(self._measure)!r}{options})"


def fitted_folds(estimator: Any, X: Any, y: Any, splits: object, n_jobs: int | None, **params: object) -> Any:
    """A clone of an estimator for each split, fitted to its training rows and not scored."""
    return import_extra("sklearn.model_selection", "sklearn").cross_validate(
        estimator, X, y, cv=splits, scoring=_unscored, params=params, n_jobs=n_jobs,
        return_estimator=True, error_score="raise",
    )["estimator"]  # fmt: skip


def _unscored(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    return 0.0


def response_method(estimator: Any, methods: Sequence[str]) -> str:
    """The first of some methods that an estimator has."""
    for method in methods:
        if hasattr(estimator, method):
            return method
    raise InputError(f"{type(estimator).__name__} gives no such scores: it needs {' or '.join(methods)}.")


def _is_margin(threshold: float) -> bool:
    """Whether a threshold is neither a probability nor the infinite one that flags all or nothing."""
    return isfinite(threshold) and not 0 <= threshold <= 1


def _is_one_against_one(estimator: Any) -> bool:
    """Three classes make three pairs, so the shape of such scores does not give them away."""
    if hasattr(estimator, "decision_function_shape"):
        return bool(estimator.decision_function_shape == "ovo")
    # A search's own parameters do not show what it has picked, so follow the fitted estimators inward.
    names = ("best_estimator_", "_final_estimator", "final_estimator_", "estimator_", "estimator")
    inner = next((found for name in names if (found := getattr(estimator, name, None)) is not None), None)
    combines = type(estimator).__name__.startswith("OneVs")  # These make a column for each class.
    return inner is not None and not combines and _is_one_against_one(inner)


def _detected_classes(y_true: Any) -> Array:
    found = np.unique(y_true)
    return np.array([-1, 1]) if set(found.tolist()) <= {-1, 1} else found


def of_each_label(outputs: list[Floats], classes: Iterable[Any]) -> Floats:
    """The probability of 1 from each output, some of which may have seen only one value."""
    return np.column_stack(
        [scores @ (np.asarray(own) == 1) for scores, own in zip(outputs, classes, strict=True)]
    )


def _price_names(cost: Cost | None) -> list[str]:
    prices = [] if cost is None else list(cost.columns.values())
    names = [price for price in prices if isinstance(price, str)]
    if len(names) < len(prices):
        raise InputError(
            'An array of costs would not fit the rows of a fold. Name it instead, as in Cost(miss="amount").'
        )
    return names


def cost_of_rows(cost: Cost | None, X: Any, metadata: Mapping[str, Any]) -> Cost | None:
    """A cost with its named prices looked up in the metadata, or else among the columns of X."""
    found = {}
    for name in _price_names(cost):
        if name not in metadata and not (is_frame(X) and name in getattr(X, "column_names", X.columns)):
            raise InputError(
                f"The cost {quoted(name)} is neither a column of X nor metadata that was passed."
            )
        found[name] = metadata[name] if name in metadata else X[name]
    return cost and replace(cost, **{price: found[str(name)] for price, name in cost.columns.items()})


def __getattr__(name: str) -> Any:
    if name != "ThresholdClassifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_extra("fmeasure.integrations.threshold_classifier", "sklearn").ThresholdClassifier
